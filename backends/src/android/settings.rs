//! The device's settings and state. Each is read back where Android allows it.

use std::time::Duration;

use tapdeck_core::commands::device::{
    Appearance, Orientation, Permission, PermissionChange, Sensor, SensorEvent, Setting,
};
use tapdeck_core::failure::{Failure, Result};

use super::adb::words;
use super::input::keycode;
use super::{Android, emulator};
use crate::native::{cannot, within};
use crate::programs::complaint;
use crate::{Answer, unsent};

const TAKES_EFFECT_WITHIN: Duration = Duration::from_secs(2);
const ANIMATION_SCALES: [&str; 3] =
    ["window_animation_scale", "transition_animation_scale", "animator_duration_scale"];
/// An app declares only some of those under one name, depending on the release that it targets.
const PERMISSIONS: [(&str, &[&str]); 7] = [
    ("camera", &["CAMERA"]),
    ("microphone", &["RECORD_AUDIO"]),
    ("contacts", &["READ_CONTACTS", "WRITE_CONTACTS"]),
    ("calendar", &["READ_CALENDAR", "WRITE_CALENDAR"]),
    ("location", &["ACCESS_COARSE_LOCATION", "ACCESS_FINE_LOCATION"]),
    ("photos", &["READ_MEDIA_IMAGES", "READ_EXTERNAL_STORAGE"]),
    ("notifications", &["POST_NOTIFICATIONS"]),
];

/// `report` has what was granted at installation, and then a part for each user.
fn is_granted(report: &str, user: &str, permissions: &[&str]) -> bool {
    let mut parts = report.split(" User ");
    let mut relevant =
        parts.next().into_iter().chain(parts.filter(|part| part.starts_with(&format!("{user}:"))));
    relevant.any(|part| {
        permissions
            .iter()
            .any(|name| part.contains(&format!("android.permission.{name}: granted=true")))
    })
}

impl Android {
    /// Runs `change`, and waits for `query` to print `expected`.
    async fn set(&self, change: &str, query: &str, expected: &str) -> Result<Answer> {
        self.adb.shell(change).await?;
        let holds = || async { Ok(self.adb.run(query, &[]).await?.text().contains(expected)) };
        Ok(Answer::default().confirmed(within(TAKES_EFFECT_WITHIN, holds).await?))
    }

    pub(super) async fn change_setting(&self, setting: &Setting) -> Result<Answer> {
        let digit = |is_on: &bool| if *is_on { "1" } else { "0" };
        let verb = |is_on: &bool| if *is_on { "enable" } else { "disable" };
        let goes_offline = matches!(
            setting,
            Setting::Wifi(false) | Setting::Airplane(true) | Setting::Offline(true)
        );
        if goes_offline
            && self.adb.serial.contains([':', '.'])
            && !self.adb.serial.starts_with("127.")
        {
            return Err(unsent(
                Failure::failed("That would cut off adb, which reaches this device by Wi-Fi.")
                    .hint("Connect it by USB."),
            ));
        }
        match setting {
            Setting::Appearance(appearance) => {
                let is_dark = *appearance == Appearance::Dark
                    || *appearance == Appearance::Toggle
                        && !self.adb.shell("cmd uimode night").await?.contains("yes");
                let mode = if is_dark { "yes" } else { "no" };
                self.set(&format!("cmd uimode night {mode}"), "cmd uimode night", mode).await
            }
            Setting::Animations(is_on) => {
                let digit = digit(is_on);
                let changes =
                    ANIMATION_SCALES.map(|scale| format!("settings put global {scale} {digit}"));
                self.set(
                    &changes.join(" && "),
                    "settings get global animator_duration_scale",
                    digit,
                )
                .await
            }
            Setting::Wifi(is_on) => {
                self.set(
                    &format!("svc wifi {}", verb(is_on)),
                    "settings get global wifi_on",
                    digit(is_on),
                )
                .await
            }
            Setting::Airplane(is_on) | Setting::Offline(is_on) => {
                let verb = verb(is_on);
                self.set(
                    &format!("cmd connectivity airplane-mode {verb}"),
                    "cmd connectivity airplane-mode",
                    verb,
                )
                .await
            }
            Setting::Place { latitude, longitude } => {
                let place = format!("geo fix {longitude} {latitude}");
                emulator::tell(&self.adb, &place).await.map(|_| Answer::default())
            }
            Setting::Location(is_on) => {
                let mode = if *is_on { "3" } else { "0" };
                self.set(
                    &format!("settings put secure location_mode {mode}"),
                    "settings get secure location_mode",
                    mode,
                )
                .await
            }
            Setting::Biometric(
                Sensor::Fingerprint,
                event @ (SensorEvent::Match | SensorEvent::NonMatch),
            ) => {
                let finger = if *event == SensorEvent::Match { 1 } else { 9_999 };
                emulator::tell(&self.adb, &format!("finger touch {finger}"))
                    .await
                    .map(|_| Answer::default())
            }
            // Maestro's flows ask for this on either platform.
            Setting::ResetKeychain => {
                Ok(Answer::new("Android has no keychain to empty.").confirmed(true))
            }
            Setting::Permission(permission) => self.permit(permission).await,
            Setting::ClearAppState { app } => {
                match self
                    .adb
                    .shell(&words(["pm", "clear", &self.resolve(app.as_deref()).await?]))
                    .await?
                {
                    said if said.contains("Success") => Ok(Answer::default().confirmed(true)),
                    said => Err(complaint("pm clear", said.as_bytes())),
                }
            }
            Setting::Biometric(..) => Err(cannot("Android", &format!("set {setting}"))),
        }
    }

    async fn permit(
        &self,
        Permission { change, name: wanted, mode }: &Permission,
    ) -> Result<Answer> {
        let (package, grants) = (self.package()?, *change == PermissionChange::Grant);
        let known = PERMISSIONS
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(wanted))
            .filter(|_| mode.is_none());
        let names = PERMISSIONS.map(|(name, _)| name).join(", ");
        let (_, permissions) = known.ok_or_else(|| {
            unsent(Failure::invalid(format!(
                "Android has these permissions, and no modes: {names}."
            )))
        })?;
        // `pm` would act on user 0, whoever is in front.
        let user = self.adb.shell("am get-current-user").await.map_err(unsent)?;
        let mut outcomes = Vec::new();
        for permission in permissions.iter().map(|name| format!("android.permission.{name}")) {
            let pm = |verb: &str| words(["pm", verb, "--user", user.trim(), &package, &permission]);
            outcomes.push(self.adb.shell(&pm(if grants { "grant" } else { "revoke" })).await);
            if *change == PermissionChange::Reset {
                self.adb
                    .run(&format!("{} user-set user-fixed", pm("clear-permission-flags")), &[])
                    .await?;
            }
        }
        outcomes.into_iter().reduce(Result::or).transpose()?;
        // `pm` says nothing of a permission that the app does not ask for, or that a policy has
        // fixed.
        let report = self.adb.shell(&words(["dumpsys", "package", &package])).await?;
        match (grants, is_granted(&report, user.trim(), permissions)) {
            (true, true) => Ok(Answer::default().confirmed(true)),
            (false, false) => Ok(Answer::new(
                "Android stops an app that loses a permission; `open` starts it again.",
            )
            .confirmed(true)),
            _ => Err(Failure::failed(format!(
                "Android did not change the {wanted} permission of {package}."
            ))
            .hint(
                "Check that the app's manifest asks for it, and that no device policy fixes it.",
            )),
        }
    }

    pub(super) async fn turn(&self, orientation: Orientation) -> Result<Answer> {
        let turns = orientation.quarter_turns();
        let change = format!(
            "settings put system accelerometer_rotation 0 && settings put system user_rotation \
             {turns}"
        );
        self.set(&change, "dumpsys display | grep -m1 mCurrentOrientation", &format!("={turns}"))
            .await
    }

    pub(super) async fn keyboard(&self, dismisses: bool) -> Result<Answer> {
        let is_shown = self.windows().await.map_err(unsent)?.keyboard.is_some();
        if !dismisses || !is_shown {
            return Ok(Answer::keyboard(is_shown));
        }
        // Back is what every keyboard closes on, and it goes no further while one shows.
        self.press_key(keycode("back")?, false).await?;
        match within(TAKES_EFFECT_WITHIN, || async { Ok(self.windows().await?.keyboard.is_none()) })
            .await?
        {
            true => Ok(Answer::keyboard(false)),
            false => {
                Err(Failure::failed("The keyboard stays.").hint("Press the app's own Done button."))
            }
        }
    }

    /// Most builds have no shell for the clipboard, and say so with an exit code of 0.
    pub(super) async fn read_clipboard(&self) -> Result<String> {
        let ran = self.adb.run("cmd clipboard get text", &[]).await.map_err(unsent)?;
        if ran.code != 0 || !ran.errors.is_empty() || ran.text().starts_with("No shell command") {
            return Err(cannot("This build of Android", "share its clipboard with adb")
                .hint("`fill` puts text into a field."));
        }
        let text = ran.text();
        let text = text.strip_suffix('\n').unwrap_or(&text);
        Ok(if text == "null" { "" } else { text.strip_prefix("clipboard text: ").unwrap_or(text) }
            .into())
    }

    pub(super) async fn write_clipboard(&self, text: &str) -> Result<Answer> {
        // It fails if this build has no such command.
        self.read_clipboard().await?;
        self.adb
            .quietly(
                "cmd clipboard",
                &format!("{} >/dev/null", words(["cmd", "clipboard", "set", "text", text])),
            )
            .await?;
        Ok(Answer::default().confirmed(self.read_clipboard().await? == text))
    }
}
