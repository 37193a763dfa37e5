//! Tries each capability on a simulator, and what tends to go wrong over SSH.

use std::sync::Arc;

use tapdeck_core::failure::Failure;
use tapdeck_core::text::plural;

use super::simctl::{Simctl, xcrun};
use super::{Ios, logs};
use crate::native::Driver;
use crate::native::checkup::{Checkup, Health, describe_picture, describe_tree};
use crate::programs::Program;
use crate::react::DevServer;
use crate::{Device, Environment, Nowhere};

pub async fn check_xcode(
    checkup: &mut Checkup,
    or_else: Health,
    environment: &Environment,
) -> bool {
    let finding = async {
        let only_the_tools = "Install Xcode, then run: sudo xcode-select -s \
                              /Applications/Xcode.app && sudo xcodebuild -runFirstLaunch";
        let path = xcrun(environment)?
            .run(&["--find", "simctl"])
            .await
            .map_err(|failure| failure.hint(only_the_tools))?;
        Ok(((), path.trim().into()))
    };
    checkup.get("xcode", or_else, finding).await.is_some()
}

pub async fn check_device(checkup: &mut Checkup, device: &Device, environment: &Environment) {
    if environment.variables.contains_key("SSH_CONNECTION") {
        let asking = async {
            let owner = Program::find("stat", &[], environment, "")?
                .run(&["-f", "%Su", "/dev/console"])
                .await?;
            (environment.get("USER").map(String::as_str) == Some(owner.trim()))
                .then(|| "this user is logged in at the screen".into())
                .ok_or_else(|| {
                    Failure::failed(
                        "This user is not logged in at the Mac's screen. Simulators run, but \
                         WebDriverAgent may not.",
                    )
                    .hint(
                        "Turn on automatic login in System Settings, under Users & Groups, and \
                         restart.",
                    )
                })
        };
        checkup.wants("ssh", asking).await;
    }
    let connecting = async {
        let not_booted = || {
            Failure::failed(format!("It is {}.", device.state))
                .hint("`tapdeck boot --platform ios` starts a simulator.")
        };
        device.is_ready().then_some(()).ok_or_else(not_booted)?;
        Ok((Simctl::of(device, environment)?, device.id.clone()))
    };
    let Some(simctl) = checkup.get("simulator", Health::Failed, connecting).await else { return };
    checkup.needs("apps", async { Ok(plural(simctl.apps().await?.len(), "app")) }).await;
    checkup.needs("picture", async { describe_picture(&simctl.screenshot().await?) }).await;
    let logging = async {
        let said =
            simctl.run("spawn", &["log", "show", "--style", "ndjson", "--last", "20s"]).await?;
        let count = said.lines().filter_map(|line| logs::read(line.as_bytes())).count();
        (count > 0)
            .then(|| format!("{} read", plural(count, "line")))
            .ok_or_else(|| Failure::unexpected("No line could be read."))
    };
    checkup.needs("logs", logging).await;
    checkup
        .needs("clipboard", async { simctl.run("pbpaste", &[]).await.map(|_| "readable".into()) })
        .await;
    let ios = Ios::new(device.clone(), Some(simctl), None, environment, Arc::new(Nowhere));
    let measuring = async {
        ios.read_usage(std::process::id())
            .await?
            .map(|_| "readable".into())
            .ok_or_else(|| Failure::unexpected("`ps` cannot be read."))
    };
    checkup.needs("cpu, memory", measuring).await;
    if checkup
        .needs("runner", async {
            ios.start_wda().await.map(|_| "on loopback, with its picture port closed".into())
        })
        .await
    {
        checkup.needs("tree", async { Ok(describe_tree(&ios.dump().await?)) }).await;
    }
    let _ = ios.close().await;
    checkup.wants("metro", DevServer::usual(environment).describe()).await;
}
