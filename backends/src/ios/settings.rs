//! A simulator's settings, clipboard, pushes and films.

use std::path::Path;
use std::time::Duration;

use base64::prelude::*;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tapdeck_core::commands::Action;
use tapdeck_core::failure::{Failure, Result};

use super::Ios;
use crate::native::{cannot, links, within};
use crate::{Answer, unsent};

const ENROLLMENT: &str = "com.apple.BiometricKit.enrollmentChanged";
/// The container's own record of whose it is.
const CONTAINER_RECORD: &str = ".com.apple.mobile_container_manager.metadata.plist";
const FILM_WAITS_FOR: Duration = Duration::from_secs(30);

pub struct Film {
    recorder: tokio::process::Child,
    /// Where simctl writes, so that a film which fails replaces no file.
    draft: String,
    path: String,
}

impl Ios {
    pub(super) async fn change_setting(&self, action: &Action) -> Result<Answer> {
        let (simctl, setting, state) = (self.simctl()?, action.text("setting"), action.text("state"));
        let sent = |_: String| Answer::default();
        match (setting, state) {
            ("appearance", _) => {
                let read = || simctl.run("ui", &["appearance"]);
                let wanted = if state == "dark" || state == "toggle" && read().await?.trim() != "dark" {
                    "dark"
                } else {
                    "light"
                };
                simctl.run("ui", &["appearance", wanted]).await?;
                Ok(Answer::default().confirmed(read().await?.trim() == wanted))
            }
            ("location", "set") => simctl
                .run("location", &["set", &format!("{},{}", action.text("latitude"), action.text("longitude"))])
                .await
                .map(sent),
            ("location" | "permission", _) => {
                let service = match (action.get("permission").unwrap_or("location"), action.text("mode")) {
                    (_, "limited") => {
                        return Err(crate::native::cannot("simctl", "give limited access")
                            .hint("Answer the app's prompt instead."));
                    }
                    (service, _) => service,
                };
                let verb = match state {
                    "grant" | "on" => "grant",
                    "reset" => "reset",
                    _ => "revoke",
                };
                let changed = simctl.run("privacy", &[verb, service, &self.followed()?.id]).await;
                changed.map(sent).map_err(|failure| {
                    failure.hint("Where simctl has no such permission, answer the app's prompt with `alert accept`.")
                })
            }
            ("faceid" | "touchid", "enroll" | "unenroll") => {
                simctl
                    .run("spawn", &["notifyutil", "-s", ENROLLMENT, if state == "enroll" { "1" } else { "0" }])
                    .await?;
                self.notify(ENROLLMENT).await
            }
            ("faceid" | "touchid", _) => {
                let (sensor, outcome) = (
                    if setting == "faceid" { "pearl" } else { "fingerTouch" },
                    if state == "match" { "match" } else { "nomatch" },
                );
                self.notify(&format!("com.apple.BiometricKit_Sim.{sensor}.{outcome}")).await
            }
            ("reset-keychain", _) => simctl.run("keychain", &["reset"]).await.map(sent),
            ("clear-app-state", _) => {
                let id = self.resolve(action.get("app")).await?.id;
                simctl.terminate(&id).await?;
                let container = simctl.run("get_app_container", &[&id, "data"]).await?;
                if !container.contains(&format!("/{}/", simctl.udid)) {
                    return Err(Failure::failed(format!("{id} has no data of its own on this simulator.")));
                }
                empty_container(Path::new(container.trim_end()))
                    .map_err(|error| Failure::failed(format!("The app's data cannot be removed: {error}.")))?;
                Ok(Answer::default().confirmed(true))
            }
            _ => Err(cannot("A simulator", &format!("set {setting}"))),
        }
    }

    pub(super) async fn notify(&self, name: &str) -> Result<Answer> {
        self.simctl()?.run("spawn", &["notifyutil", "-p", name]).await.map(|_| Answer::default())
    }

    pub(super) async fn clipboard(&self, action: &Action) -> Result<Answer> {
        let simctl = self.simctl()?;
        let Some(text) = action.get("text") else { return simctl.run("pbpaste", &[]).await.map(Answer::clipboard) };
        simctl.feed("pbcopy", &[], text).await?;
        Ok(Answer::default().confirmed(simctl.run("pbpaste", &[]).await? == text))
    }

    pub(super) async fn push(&self, action: &Action) -> Result<Answer> {
        if !links::json_object("payload", action.text("payload"))?.contains_key("aps") {
            return Err(unsent(
                Failure::invalid("The payload has no `aps`.").hint(r#"For example: {"aps":{"alert":"Hello"}}"#),
            ));
        }
        let id = self.resolve(action.get("app")).await?.id;
        self.simctl()?
            .feed("push", &[&id, "-"], action.text("payload").trim_start_matches('\u{feff}'))
            .await
            .map(|_| Answer::default())
    }

    /// With the status bar as Apple's own pictures show it, so that two screenshots can be compared.
    pub(super) async fn tidy_screenshot(&self) -> Result<Answer> {
        let simctl = self.simctl()?;
        simctl
            .run("status_bar", &["override", "--time", "9:41", "--batteryState", "charged", "--batteryLevel", "100"])
            .await?;
        let png = simctl.screenshot().await;
        simctl.run("status_bar", &["clear"]).await?;
        Ok(Answer::new(BASE64_STANDARD.encode(png?)))
    }

    pub(super) async fn start_film(&self, path: &str) -> Result<Answer> {
        let (simctl, mut film) = (self.simctl()?, self.film.lock().await);
        if film.is_some() {
            return Err(crate::already_filming());
        }
        let _ = std::fs::create_dir_all(Path::new(path).parent().unwrap_or(Path::new("/")));
        let draft = format!("{path}.{:08x}.mp4", std::process::id());
        let _ = std::fs::remove_file(&draft);
        let recorder = simctl.xcrun.follow(&simctl.words(&["io"], &["recordVideo", "--codec", "h264", &draft]))?;
        if !within(FILM_WAITS_FOR / 3, || async { Ok(Path::new(&draft).exists()) }).await? {
            return Err(Failure::failed("simctl did not begin the film.")
                .hint("Check the path, and that nothing else is recording this simulator."));
        }
        *film = Some(Film { recorder, draft, path: path.into() });
        Ok(Answer::new(format!("Filming to {path}")).with(json!({ "path": path })))
    }

    /// The file is playable only once the recorder has ended by itself.
    pub(super) async fn stop_film(&self) -> Result<Answer> {
        let Film { mut recorder, draft, path } = self.film.lock().await.take().ok_or_else(crate::not_filming)?;
        let _tether = recorder.stdin.take();
        recorder
            .id()
            .and_then(|id| Pid::from_raw(id as i32))
            .into_iter()
            .for_each(|process| _ = kill_process(process, Signal::INT));
        let has_ended = tokio::time::timeout(FILM_WAITS_FOR, recorder.wait()).await.is_ok();
        match has_ended
            && Path::new(&draft).metadata().is_ok_and(|file| file.len() > 0)
            && std::fs::rename(&draft, &path).is_ok()
        {
            true => Ok(Answer::new(format!("Saved {path}")).with(json!({ "path": path }))),
            false => {
                Err(Failure::failed(format!("simctl did not finish {path}."))
                    .hint(format!("What it wrote is in {draft}.")))
            }
        }
    }
}

fn empty_container(container: &Path) -> std::io::Result<()> {
    for entry in container.read_dir()? {
        match entry? {
            entry if entry.file_name() == CONTAINER_RECORD => {}
            entry if entry.file_type()?.is_dir() => std::fs::remove_dir_all(entry.path())?,
            entry => std::fs::remove_file(entry.path())?,
        }
    }
    ["Documents", "Library/Caches", "Library/Preferences", "SystemData", "tmp"]
        .into_iter()
        .try_for_each(|folder| std::fs::create_dir_all(container.join(folder)))
}
