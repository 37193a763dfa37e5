//! Emulators: starting and stopping them, and their console.

use std::process::Stdio;
use std::time::Duration;

use tapdeck_core::failure::{Failure, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::adb::{Adb, AdbServer, sdk_tool};
use crate::native::{cannot, within};
use crate::programs::complaint;
use crate::{Answer, Device, Environment, unsent};

const ANSWERS_WITHIN: Duration = Duration::from_secs(5);
const BOOTS_WITHIN: Duration = Duration::from_secs(240);
const STOPS_WITHIN: Duration = Duration::from_secs(30);

/// Sends one command to the console, and gives its answer.
pub async fn tell(adb: &Adb, command: &str) -> Result<String> {
    let port = adb.serial.strip_prefix("emulator-").and_then(|port| port.parse::<u16>().ok());
    let port = port.ok_or_else(|| cannot("A real device", "do that; only an emulator can"))?;
    let home = adb.server.environment.get("HOME").cloned().unwrap_or_default();
    let token = tokio::fs::read_to_string(format!("{home}/.emulator_console_auth_token"))
        .await
        .unwrap_or_default();
    let login =
        if token.trim().is_empty() { String::new() } else { format!("auth {}\n", token.trim()) };
    let (mut said, wire) = (Vec::new(), &adb.server.environment.wire);
    wire.sent("emulator", "console", command);
    let talking = async {
        let mut console = tokio::net::TcpStream::connect(("127.0.0.1", port)).await?;
        console.write_all(format!("{login}{command}\nquit\n").as_bytes()).await?;
        // `kill` may reset the connection.
        let _ = console.read_to_end(&mut said).await;
        std::io::Result::Ok(())
    };
    let silent = || {
        Failure::failed("The emulator's console does not answer.")
            .hint("It listens only on the machine that runs the emulator.")
    };
    tokio::time::timeout(ANSWERS_WITHIN, talking)
        .await
        .map_err(|_| silent())?
        .map_err(|_| unsent(silent()))?;
    let said = String::from_utf8_lossy(&said).replace('\r', "");
    wire.received("emulator", "console", &said);
    if let Some(refusal) = said.lines().find(|line| line.starts_with("KO")) {
        return Err(unsent(complaint("The emulator", refusal.as_bytes())));
    }
    // The greeting and the login each end in OK.
    Ok(said.split("OK\n").nth(1 + usize::from(!login.is_empty())).unwrap_or_default().trim().into())
}

pub async fn names(environment: &Environment) -> Vec<String> {
    let listed =
        async { sdk_tool("emulator", "emulator", environment)?.run(&["-list-avds"]).await }
            .await
            .unwrap_or_default();
    // It may print its own log lines among them.
    listed
        .lines()
        .map(str::trim)
        .filter(|name| !name.is_empty() && !name.contains(' '))
        .map(String::from)
        .collect()
}

/// The emulator outlives tapdeck, as one that the user had started would.
pub async fn boot(
    device: &Device,
    headless: bool,
    timeout: Option<Duration>,
    environment: &Environment,
) -> Result<Device> {
    let has_no_screen = headless || environment.get("SSH_CONNECTION").is_some();
    let arguments: Vec<&str> =
        ["-avd", &device.name].into_iter().chain(has_no_screen.then_some("-no-window")).collect();
    let mut command =
        sdk_tool("emulator", "emulator", environment).map_err(unsent)?.command(&arguments);
    command.kill_on_drop(false).process_group(0).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(|error| {
        unsent(
            Failure::failed(format!("The emulator did not start: {error}."))
                .hint("Start it from Android Studio to see why."),
        )
    })?;
    let ended = tokio::spawn(async move { child.wait().await });
    let server = AdbServer::of(environment)?;
    let running = || async {
        let listed = super::list(environment).await.ok()?;
        let found = listed.into_iter().find(|own| own.name == device.name && own.is_ready())?;
        let adb = Adb { server: server.clone(), serial: found.id.clone() };
        (adb.shell("getprop sys.boot_completed").await.ok()?.trim() == "1").then_some(found)
    };
    let limit = timeout.unwrap_or(BOOTS_WITHIN);
    within(limit, || async { Ok(ended.is_finished() || running().await.is_some()) }).await?;
    running().await.ok_or_else(|| {
        Failure::failed(format!(
            "{} {}.",
            device.name,
            if ended.is_finished() { "stopped while it started" } else { "is still starting" }
        ))
        .hint(format!("Run `emulator -avd {}` to see what it says.", device.name))
    })
}

pub async fn shut_down(device: &Device, environment: &Environment) -> Result<bool> {
    let adb = Adb { server: AdbServer::of(environment)?, serial: device.id.clone() };
    tell(&adb, "kill").await?;
    let is_usable =
        |listed: &super::adb::Listed| listed.serial == adb.serial && listed.state == "device";
    within(STOPS_WITHIN, || async { Ok(!adb.server.devices().await?.iter().any(is_usable)) }).await
}

pub async fn fold(adb: &Adb, pose: Option<&str>) -> Result<Answer> {
    let posture = match pose {
        Some("closed") => 1,
        Some("half-open") => 2,
        Some("open") => 3,
        _ => {
            return Err(unsent(Failure::invalid(
                "`fold` takes closed, half-open or open, and no keyframes.",
            )));
        }
    };
    tell(adb, &format!("posture {posture}")).await.map(|_| Answer::default())
}

/// Shake detectors want several strong turns of direction within a second.
pub async fn shake(adb: &Adb) -> Result<Answer> {
    for sideways in [30, -30].into_iter().cycle().take(10).chain([0]) {
        tell(adb, &format!("sensor set acceleration {sideways}:9.81:0")).await?;
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(Answer::default())
}
