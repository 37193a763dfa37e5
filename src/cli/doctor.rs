//! `doctor`: what this machine has, or what one device can do.

use itertools::Itertools;
use serde_json::json;
use tapdeck_backends::native::checkup::{Checkup, Finding, Health};
use tapdeck_backends::react::DevServer;
use tapdeck_backends::{Environment, android, bridge, choice, ios, web};
use tapdeck_core::commands::{DeviceChoice, Invocation};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::platform::Platform;
use tapdeck_core::text::plural;

use crate::protocol::VERSION;
use tapdeck_session::Output;

pub fn run(invocation: &Invocation, app: Option<&str>) -> Result<Output> {
    if crate::client::Place::named_by(&invocation.session)? != crate::client::Place::Here {
        return Err(Failure::invalid("`doctor` checks the machine that it runs on.")
            .hint("Run it on the other machine itself, for instance through ssh."));
    }
    let Checkup(findings) = crate::runtime::block_on(async {
        let environment = crate::client::environment().into();
        let checks = examine(&invocation.device, app, &environment);
        Ok(android::doctor::leaving_no_server(&environment, checks).await)
    })?;
    let heading =
        format!("tapdeck {VERSION} on {} {}", std::env::consts::OS, std::env::consts::ARCH);
    let report = [heading].into_iter().chain(findings.iter().map(line)).join("\n");
    match findings.iter().filter(|finding| finding.status == Health::Failed).count() {
        0 => Ok(Output::new(report).with(json!({ "version": VERSION, "checks": findings }))),
        failed => Err(Failure::failed(format!("{} failed.\n{report}", plural(failed, "check")))
            .detail("checks", findings)),
    }
}

fn line(Finding { name, status, found, fix, ms }: &Finding) -> String {
    let mark = match status {
        Health::Ok => "ok  ",
        Health::Absent => "--  ",
        Health::Failed => "FAIL",
    };
    let fix = fix.as_ref().map(|fix| format!("\n{:18}{fix}", "")).unwrap_or_default();
    format!("{mark} {name:12} {found} ({ms} ms){fix}")
}

async fn examine(wanted: &DeviceChoice, app: Option<&str>, environment: &Environment) -> Checkup {
    let mut checkup = Checkup::default();
    // A WebDriverAgent alone needs no Xcode here.
    let platform =
        wanted.platform.filter(|_| wanted.named_platform.is_some() || wanted.name.is_some());
    let health = if platform.is_some() { Health::Failed } else { Health::Absent };
    let covers = |own: Platform| platform.is_none_or(|wanted| own.fits(wanted));
    if covers(Platform::Web) {
        checkup
            .get("browser", health, async {
                web::find_browser(environment).map(|path| ((), path.display().to_string()))
            })
            .await;
    }
    let has_adb = covers(Platform::Android)
        && android::doctor::check_server(&mut checkup, health, environment).await;
    let has_xcode =
        covers(Platform::Ios) && ios::doctor::check_xcode(&mut checkup, health, environment).await;
    if platform.is_some() && (has_adb || has_xcode) {
        let choosing = async {
            choice::choose(wanted, environment).await.map(|device| (device.clone(), device.name))
        };
        match checkup.get("choice", health, choosing).await {
            Some(device) if has_adb => {
                android::doctor::check_device(&mut checkup, &device, app, environment).await
            }
            Some(device) => ios::doctor::check_device(&mut checkup, &device, environment).await,
            None => {}
        }
    }
    if checkup.0.is_empty() || platform.is_none() {
        let daemon = bridge::Daemon::of(environment);
        let finding = async {
            match daemon.sessions().await {
                Ok(sessions) => Ok((
                    (),
                    format!("its daemon answers, with {}", plural(sessions.len(), "session")),
                )),
                Err(_) => {
                    daemon.program().map(|program| ((), program.path().display().to_string()))
                }
            }
        };
        checkup.get("agent-device", health, finding).await;
    }
    if platform.is_none() {
        checkup.wants("metro", DevServer::usual(environment).describe()).await;
        crate::console::check_terminal(&mut checkup).await;
    }
    checkup
}
