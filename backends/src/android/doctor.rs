//! Tries each capability on a device, and changes nothing there.

use std::sync::Arc;

use tapdeck_core::failure::Failure;
use tapdeck_core::text::{plural, size};

use super::adb::{Adb, AdbServer, refusal};
use super::{Android, emulator, logcat};
use crate::native::Driver;
use crate::native::checkup::{Checkup, Health, describe_picture, describe_tree};
use crate::react::DevServer;
use crate::{Device, Environment, Nowhere};

/// Runs `checks`, and stops the adb server if it was they who started it.
pub async fn leaving_no_server<T>(environment: &Environment, checks: impl Future<Output = T>) -> T {
    let Ok(server) = AdbServer::of(environment) else { return checks.await };
    let was_running = server.is_running().await;
    let checked = checks.await;
    if !was_running {
        let _ = server.ask("host:kill").await;
    }
    checked
}

pub async fn check_server(
    checkup: &mut Checkup,
    or_else: Health,
    environment: &Environment,
) -> bool {
    let asking = async {
        let server = AdbServer::of(environment)?;
        server.ensure().await?;
        let version =
            u32::from_str_radix(&server.ask("host:version").await?, 16).unwrap_or_default();
        Ok(((), format!("server version {version} at {}", server.address())))
    };
    checkup.get("adb", or_else, asking).await.is_some()
}

/// `app` is the one to measure, if not the one in front.
pub async fn check_device(
    checkup: &mut Checkup,
    device: &Device,
    app: Option<&str>,
    environment: &Environment,
) {
    let connecting = async {
        if !device.is_ready() {
            return Err(refusal(&device.state));
        }
        let adb = Adb { server: AdbServer::of(environment)?, serial: device.id.clone() };
        let android = Android::new(adb, device, Arc::new(Nowhere)).await?;
        let said = format!(
            "{}, Android {} (API {}), {}",
            android.facts.model,
            android.facts.release,
            android.facts.api,
            plural(android.facts.displays.len(), "display")
        );
        Ok((android, said))
    };
    let Some(android) = checkup.get("device", Health::Failed, connecting).await else { return };
    let adb = &android.adb;
    checkup
        .needs("awake", async {
            android.windows().await?.check_usable(false).map(|()| "and unlocked".into())
        })
        .await;
    let reading = async || android.dump().await.map(|dump| describe_tree(&dump));
    let has_helper = android.automation.set_helper(false).await;
    checkup.needs("tree", reading()).await;
    let helping = async {
        if !has_helper {
            return Err(Failure::failed("not installed").hint(
                "`tapdeck prepare android-helper` makes trees faster, and adds Unicode and two \
                 fingers.",
            ));
        }
        android.automation.set_helper(true).await;
        let read = reading().await?;
        android.automation.release().await.then_some(read).ok_or_else(|| {
            Failure::failed("It is installed, but did not serve a tree.")
                .hint("Run `tapdeck prepare android-helper` again.")
        })
    };
    checkup.wants("helper", helping).await;
    // Key 0 is no key, and still needs the right to inject.
    let injecting = async {
        let xiaomi = "Some makers need \"USB debugging (Security settings)\" in Developer options.";
        adb.quietly("input", "input keyevent 0")
            .await
            .map(|()| "accepted".into())
            .map_err(|failure| failure.hint(xiaomi))
    };
    checkup.needs("input", injecting).await;
    checkup.needs("picture", async { describe_picture(&android.capture().await?) }).await;
    let logging = async {
        let said = adb.shell("logcat -v threadtime -v epoch -v uid -t 50").await?;
        let lines =
            said.lines().filter_map(logcat::read).filter(|entry| entry.at.is_some()).count();
        (lines > 0).then(|| format!("{} read", plural(lines, "line"))).ok_or_else(|| {
            Failure::failed("No line could be read.").hint("Turn logging on in Developer options.")
        })
    };
    checkup.needs("logs", logging).await;
    let choosing = async {
        let front = android.windows().await?.activity.map(|(package, _)| package);
        let package = android.resolve(app.or(front.as_deref())).await?;
        Ok((package.clone(), package))
    };
    if let Some(package) = checkup.get("app", Health::Failed, choosing).await {
        let stopped =
            || Failure::failed("The app is not running.").hint("Start it, and run doctor again.");
        let measuring = async {
            android
                .read_usage(&package)
                .await?
                .map(|usage| {
                    format!("{:.1} s used, {}", usage.cpu_seconds, size(usage.resident_bytes))
                })
                .ok_or_else(stopped)
        };
        checkup.needs("cpu, memory", measuring).await;
        let drew = *android.last_frame.lock() > 0;
        checkup
            .wants("frames", async {
                drew.then(|| "timed".into()).ok_or_else(|| {
                    Failure::failed("None were timed; Android counts none for Flutter and games.")
                })
            })
            .await;
        let finding = async {
            let sockets = android.webview_sockets(&package).await?;
            sockets.first().cloned().ok_or_else(|| {
                Failure::failed("none is debuggable")
                    .hint("Call WebView.setWebContentsDebuggingEnabled(true) to see its requests.")
            })
        };
        checkup.wants("webview", finding).await;
    }
    checkup.wants("metro", DevServer::usual(environment).describe()).await;
    checkup
        .wants("clipboard", async { android.read_clipboard().await.map(|_| "readable".into()) })
        .await;
    checkup
        .wants("film", async {
            adb.shell("command -v screenrecord").await.map(|path| path.trim().into())
        })
        .await;
    if device.id.starts_with("emulator-") {
        checkup.wants("console", emulator::tell(adb, "avd name")).await;
    }
}
