//! A simulator's settings, clipboard and pushes.

use std::path::Path;

use tapdeck_core::commands::Action;
use tapdeck_core::failure::{Failure, Result};

use super::Ios;
use crate::native::{arguments, cannot};
use crate::{Answer, unsent};

const ENROLLMENT: &str = "com.apple.BiometricKit.enrollmentChanged";
/// The container's own record of whose it is.
const CONTAINER_RECORD: &str = ".com.apple.mobile_container_manager.metadata.plist";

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
                    return Err(Failure::failed(format!("{id} has no data of its own on this simulator."))
                        .hint("Name an app that `apps` lists."));
                }
                empty_container(Path::new(container.trim_end())).map_err(|error| {
                    Failure::failed(format!("The app's data cannot be removed: {error}."))
                        .hint("`reinstall` the app instead.")
                })?;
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
        if !arguments::json_object("payload", action.text("payload"))?.contains_key("aps") {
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
