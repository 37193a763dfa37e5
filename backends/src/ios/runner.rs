//! Installs WebDriverAgent on a simulator, and runs it for as long as a session lasts.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use socket2::{Domain, Socket, Type};
use tapdeck_core::commands::device::Prepare;
use tapdeck_core::failure::{Code, Failure, Result};

use super::simctl::Simctl;
use crate::native::{builds, within};
use crate::webdriver::WebDriver;
use crate::{Environment, programs, unsent};

pub const ID: &str = "com.facebook.WebDriverAgentRunner.xctrunner";
const RELEASE: &str = "https://github.com/appium/WebDriverAgent/releases/download/v16.7.0";
const STARTS_WITHIN: Duration = Duration::from_secs(60);

pub struct Runner {
    pub server: WebDriver,
    /// Stops the runner when its input closes, so also if we are killed.
    stopper: tokio::process::Child,
    _picture_port: Vec<Socket>,
}

pub fn missing() -> Failure {
    Failure::new(Code::ToolMissing, "The tree and input need WebDriverAgent.")
        .hint("Run `tapdeck prepare ios-runner`, or pass --wda URL to `open`.")
}

pub async fn install(simctl: &Simctl, prepare: &Prepare, environment: &Environment) -> Result<()> {
    let machine = if cfg!(target_arch = "aarch64") { "arm64" } else { "x86_64" };
    let folder = programs::scratch()?;
    let zip = match &prepare.path {
        Some(path) => PathBuf::from(path),
        None => {
            builds::fetch_helper(
                prepare,
                &format!("{RELEASE}/WebDriverAgentRunner-Build-Sim-{machine}.zip"),
                folder.path(),
                environment,
            )
            .await?
        }
    };
    let (app, id) = super::install::bundle_in(&zip, folder.path()).await?;
    if id != ID {
        return Err(unsent(
            Failure::invalid(format!("That is {id}, and not WebDriverAgent's runner."))
                .hint(format!("Get the simulator's zip from {RELEASE}.")),
        ));
    }
    check_free(simctl).await?;
    simctl.run("install", &[&app]).await.map(drop)
}

async fn check_free(simctl: &Simctl) -> Result<()> {
    match simctl.process_of(ID).await? {
        None => Ok(()),
        Some(_) => Err(Failure::new(
            Code::DeviceInUse,
            "Another tool is running WebDriverAgent on this simulator.",
        )
        .hint(format!(
            "Share it with --wda http://127.0.0.1:8100, or stop it: xcrun simctl terminate {} {ID}",
            simctl.udid
        ))),
    }
}

/// The picture port ignores USE_IP and would show the screen to the network. The runner carries on
/// if it is taken, so we take it on every address, and never listen.
fn occupy_port() -> std::io::Result<(u16, Vec<Socket>)> {
    let four = Socket::new(Domain::IPV4, Type::STREAM, None)?;
    four.bind(&SocketAddr::from((Ipv4Addr::UNSPECIFIED, 0)).into())?;
    let port = four.local_addr()?.as_socket().map_or(0, |address| address.port());
    let six = Socket::new(Domain::IPV6, Type::STREAM, None).and_then(|six| {
        six.set_only_v6(true)?;
        six.bind(&SocketAddr::from((Ipv6Addr::UNSPECIFIED, port)).into()).map(|()| six)
    });
    Ok((port, [four].into_iter().chain(six).collect()))
}

impl Runner {
    pub async fn start(simctl: &Simctl) -> Result<Self> {
        check_free(simctl).await?;
        let no_port = |error: std::io::Error| {
            Failure::failed(format!("No port is free for WebDriverAgent: {error}."))
                .hint("Close some programs, then try again.")
        };
        let (picture_port, held) = occupy_port().map_err(no_port)?;
        let port = std::net::TcpListener::bind("127.0.0.1:0")
            .and_then(|free| free.local_addr())
            .map_err(no_port)?
            .port();
        let runner = Self {
            server: WebDriver::at(&format!("http://127.0.0.1:{port}"), simctl.xcrun.wire())?,
            stopper: simctl.xcrun.run_when_dropped(&simctl.words(&["terminate"], &[ID]))?,
            _picture_port: held,
        };
        let mut launch = simctl.xcrun.command(&simctl.words(&["launch"], &[ID]));
        launch
            .env("SIMCTL_CHILD_USE_IP", "127.0.0.1")
            .env("SIMCTL_CHILD_USE_PORT", port.to_string());
        launch.env("SIMCTL_CHILD_MJPEG_SERVER_PORT", picture_port.to_string());
        simctl.xcrun.finish(launch, "").await?;
        if !within(STARTS_WITHIN, || async { Ok(runner.server.status().await.is_ok()) }).await? {
            return Err(Failure::failed("WebDriverAgent did not start.").hint(
                "It needs iOS 17 or later. Over SSH, turn on automatic login for this user and \
                 restart the Mac.",
            ));
        }
        for loopback in ["127.0.0.1", "::1"] {
            let connecting = tokio::time::timeout(
                Duration::from_millis(300),
                tokio::net::TcpStream::connect((loopback, picture_port)),
            );
            if connecting.await.is_ok_and(|connected| connected.is_ok()) {
                return Err(Failure::failed(
                    "WebDriverAgent opened its picture port to the network, so it was stopped.",
                )
                .hint(
                    "Please report this. Behind a firewall, start it yourself and pass --wda URL.",
                ));
            }
        }
        Ok(runner)
    }

    pub async fn stop(mut self) {
        let _ = self.stopper.wait().await;
    }
}
