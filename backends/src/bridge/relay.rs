//! Passes a command on to agent-device as its own CLI would, and shows what comes back.

use std::path::Path;

use heck::ToLowerCamelCase;
use serde_json::{Value, json};
use tapdeck_core::commands::device::{DeviceCommand, Install, InstallSource};
use tapdeck_core::commands::{Action, Command, Kind};
use tapdeck_core::failure::{Failure, Result};

use super::Bridge;
use super::wire::DaemonCall;
use crate::native::{arguments, builds, cannot};
use crate::{Answer, Environment, text_of, unsent};

/// These mean something only to tapdeck.
const OWN_FLAGS: [&str; 12] = [
    "wire-log",
    "save-script",
    "force",
    "via",
    "agent-device-session",
    "headed",
    "cdp",
    "wda",
    "yes",
    "launch-args",
    "headless",
    "record-as",
];

/// `open` carries these apart from its flags.
const RUNTIME_FLAGS: [&str; 4] = ["metro-host", "metro-port", "bundle-url", "launch-url"];
const LONG_PRESS_MS: u64 = 500;

pub async fn call_for(action: &Action, environment: &Environment) -> Result<DaemonCall<'static>> {
    let command = action.parse()?.command;
    let mut call = match &command {
        Command::Device(DeviceCommand::HardwareButton(press)) if press.is_long => {
            return Err(cannot("agent-device", "hold that button down"));
        }
        Command::Device(DeviceCommand::RemoteButton(press)) if press.is_long => {
            DaemonCall::new(action.name(), [&press.button]).flag("durationMs", LONG_PRESS_MS)
        }
        Command::Device(
            DeviceCommand::HardwareButton(press) | DeviceCommand::RemoteButton(press),
        ) => DaemonCall::new(action.name(), [&press.button]),
        Command::Device(DeviceCommand::Install(Install {
            source: InstallSource::Url(url),
            ..
        })) => {
            let url = builds::address_of(url, environment).await.map_err(unsent)?;
            DaemonCall {
                meta: json!({ "installSource": { "kind": "url", "url": url.as_str() } }),
                ..DaemonCall::bare("install_source")
            }
        }
        _ => DaemonCall::new(action.name(), action.positionals()),
    };
    for flag in action.spec.flags().filter(|flag| !OWN_FLAGS.contains(&flag.name)) {
        let Some(written) = action.get(flag.name) else { continue };
        let value: Value = match flag.kind {
            Kind::Switch => true.into(),
            Kind::Whole | Kind::Number => written.parse::<serde_json::Number>().ok().into(),
            _ => written.into(),
        };
        match flag.name {
            "all" => call.flags["appsFilter"] = "all".into(),
            "system" | "in-app" => call.flags["backMode"] = flag.name.into(),
            "template" => call.flags["perfTemplate"] = value,
            "no-test-ime" => call.flags["testIme"] = false.into(),
            name if action.name() == "open" && RUNTIME_FLAGS.contains(&name) => {
                call.runtime[name.to_lower_camel_case()] = value
            }
            name => call.flags[name.to_lower_camel_case()] = value,
        }
    }
    let arguments =
        command.as_open().map(arguments::launch_arguments).transpose()?.unwrap_or_default();
    Ok(if arguments.is_empty() { call } else { call.flag("launchArgs", arguments) })
}

pub fn answer_of(data: Value) -> Answer {
    let text = data["message"]
        .as_str()
        .or(data["text"].as_str())
        .map_or_else(|| format!("{data:#}"), String::from);
    let (opened, path) =
        (data["appBundleId"].as_str().map(String::from), data["path"].as_str().map(Into::into));
    Answer { opened, path, ..Answer::new(text) }.with(if data.is_object() {
        data
    } else {
        json!({ "result": data })
    })
}

impl Bridge {
    pub(super) async fn relay(&self, action: &Action) -> Result<Answer> {
        let (mut call, is_remote) =
            (call_for(action, &self.daemon.environment).await?, self.daemon.proxy().is_some());
        if is_remote && matches!(action.name(), "install" | "reinstall") {
            call.meta["uploadedArtifactId"] =
                self.daemon.upload(Path::new(action.text("path"))).await?;
        }
        if let Some(path) = action
            .get("out")
            .or(action.get("path").filter(|_| action.name() == "record"))
            .filter(|_| is_remote)
        {
            call.meta["clientArtifactPaths"] = json!({ "path": path, "outPath": path });
            *self.wanted_file.lock() = Some(path.into());
        }
        let data = self.act(call).await?;
        // The path is the one that the user gave, and never one that the proxy names.
        let artifact = data["artifacts"][0]["artifactId"].as_str().filter(|_| is_remote);
        if let Some((id, path)) =
            artifact.and_then(|id| Some((id, self.wanted_file.lock().take()?)))
        {
            let saving = tokio::fs::write(&path, self.daemon.artifact(id).await?).await;
            return saving.map(|()| Answer::new(format!("Saved {path}")).with(data)).map_err(
                |error| {
                    Failure::failed(format!("Cannot write {path}: {error}."))
                        .hint("Check the path and its permissions.")
                },
            );
        }
        Ok(answer_of(data))
    }

    pub(super) async fn capture(&self) -> Result<Vec<u8>> {
        let folder = crate::programs::scratch()?;
        let path = folder.path().join("screen.png");
        let call = DaemonCall {
            meta: json!({ "clientArtifactPaths": { "path": path } }),
            ..DaemonCall::new("screenshot", [path.display()])
        };
        self.check_open().await?;
        let data = self.call(call).await?;
        match self.daemon.proxy() {
            Some(_) => self.daemon.artifact(text_of(&data["artifacts"][0]["artifactId"])).await,
            None => tokio::fs::read(&path).await.map_err(|error| {
                Failure::unexpected(format!("agent-device left no picture: {error}."))
            }),
        }
    }
}
