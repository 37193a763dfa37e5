//! A simulator's settings, clipboard and pushes.

use std::path::Path;

use tapdeck_core::commands::device::{
    Appearance, Permission, PermissionChange, Sensor, SensorEvent, Setting,
};
use tapdeck_core::failure::{Failure, Result};

use super::Ios;
use crate::native::{arguments, cannot};
use crate::{Answer, unsent};

const ENROLLMENT: &str = "com.apple.BiometricKit.enrollmentChanged";
/// The container's own record of whose it is.
const CONTAINER_RECORD: &str = ".com.apple.mobile_container_manager.metadata.plist";

impl Ios {
    pub(super) async fn change_setting(&self, setting: &Setting) -> Result<Answer> {
        let simctl = self.simctl()?;
        let sent = |_: String| Answer::default();
        match setting {
            Setting::Appearance(appearance) => {
                let read = || simctl.run("ui", &["appearance"]);
                let is_dark = *appearance == Appearance::Dark
                    || *appearance == Appearance::Toggle && read().await?.trim() != "dark";
                let wanted = if is_dark { "dark" } else { "light" };
                simctl.run("ui", &["appearance", wanted]).await?;
                Ok(Answer::default().confirmed(read().await?.trim() == wanted))
            }
            Setting::Place { latitude, longitude } => {
                simctl.run("location", &["set", &format!("{latitude},{longitude}")]).await.map(sent)
            }
            Setting::Location(true) => self.permit(PermissionChange::Grant, "location").await,
            Setting::Location(false) => self.permit(PermissionChange::Deny, "location").await,
            Setting::Permission(Permission { mode: Some(mode), .. }) if mode == "limited" => {
                Err(cannot("simctl", "give limited access")
                    .hint("Answer the app's prompt instead."))
            }
            Setting::Permission(permission) => {
                self.permit(permission.change, &permission.name).await
            }
            Setting::Biometric(sensor @ (Sensor::FaceId | Sensor::TouchId), event) => {
                self.simulate(*sensor, *event).await
            }
            Setting::ResetKeychain => simctl.run("keychain", &["reset"]).await.map(sent),
            Setting::ClearAppState { app } => {
                let id = self.resolve(app.as_deref()).await?.id;
                simctl.terminate(&id).await?;
                let container = simctl.run("get_app_container", &[&id, "data"]).await?;
                if !container.contains(&format!("/{}/", simctl.udid)) {
                    return Err(Failure::failed(format!(
                        "{id} has no data of its own on this simulator."
                    ))
                    .hint("Name an app that `apps` lists."));
                }
                empty_container(Path::new(container.trim_end())).map_err(|error| {
                    Failure::failed(format!("The app's data cannot be removed: {error}."))
                        .hint("`reinstall` the app instead.")
                })?;
                Ok(Answer::default().confirmed(true))
            }
            Setting::Animations(_)
            | Setting::Wifi(_)
            | Setting::Airplane(_)
            | Setting::Offline(_)
            | Setting::Biometric(Sensor::Fingerprint, _) => {
                Err(cannot("A simulator", &format!("set {}", setting.name())))
            }
        }
    }

    async fn permit(&self, change: PermissionChange, service: &str) -> Result<Answer> {
        let verb = match change {
            PermissionChange::Grant => "grant",
            PermissionChange::Deny => "revoke",
            PermissionChange::Reset => "reset",
        };
        let changed = self.simctl()?.run("privacy", &[verb, service, &self.followed()?.id]).await;
        changed.map(|_| Answer::default()).map_err(|failure| {
            failure.hint(
                "Where simctl has no such permission, answer the app's prompt with `alert accept`.",
            )
        })
    }

    async fn simulate(&self, sensor: Sensor, event: SensorEvent) -> Result<Answer> {
        let sensor = if sensor == Sensor::FaceId { "pearl" } else { "fingerTouch" };
        let outcome = match event {
            SensorEvent::Match => "match",
            SensorEvent::NonMatch => "nomatch",
            SensorEvent::Enroll | SensorEvent::Unenroll => {
                let state = if event == SensorEvent::Enroll { "1" } else { "0" };
                self.simctl()?.run("spawn", &["notifyutil", "-s", ENROLLMENT, state]).await?;
                return self.notify(ENROLLMENT).await;
            }
        };
        self.notify(&format!("com.apple.BiometricKit_Sim.{sensor}.{outcome}")).await
    }

    pub(super) async fn notify(&self, name: &str) -> Result<Answer> {
        self.simctl()?.run("spawn", &["notifyutil", "-p", name]).await.map(|_| Answer::default())
    }

    pub(super) async fn write_clipboard(&self, text: &str) -> Result<Answer> {
        let simctl = self.simctl()?;
        simctl.feed("pbcopy", &[], text).await?;
        Ok(Answer::default().confirmed(simctl.run("pbpaste", &[]).await? == text))
    }

    pub(super) async fn push(&self, app: &str, payload: &str) -> Result<Answer> {
        if !arguments::json_object("payload", payload)?.contains_key("aps") {
            return Err(unsent(
                Failure::invalid("The payload has no `aps`.")
                    .hint(r#"For example: {"aps":{"alert":"Hello"}}"#),
            ));
        }
        let id = self.resolve(Some(app)).await?.id;
        self.simctl()?
            .feed("push", &[&id, "-"], payload.trim_start_matches('\u{feff}'))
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
