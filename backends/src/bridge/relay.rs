//! Passes a command on to agent-device as its own CLI would, and shows what comes back.

use std::path::Path;

use serde_json::{Value, json};
use tapdeck_core::commands::{Action, Kind};
use tapdeck_core::failure::{Failure, Result};

use super::Bridge;
use super::wire::Call;
use crate::{Answer, text_of};

/// These mean something only to tapdeck.
const OWN_FLAGS: [&str; 10] =
    ["save-script", "force", "via", "agent-device-session", "headed", "cdp", "wda", "yes", "launch-args", "headless"];

pub fn call_for(action: &Action) -> Call<'static> {
    let mut call = Call::new(action.name(), action.positionals());
    for (flag, value) in action
        .command
        .flags
        .iter()
        .filter(|flag| !OWN_FLAGS.contains(&flag.name))
        .filter_map(|flag| Some((flag, action.get(flag.name)?)))
    {
        let mut words = flag.name.split('-');
        let name = words
            .next()
            .into_iter()
            .map(String::from)
            .chain(words.map(|word| word[..1].to_uppercase() + &word[1..]))
            .collect::<String>();
        call = match (flag.name, flag.kind) {
            ("all", _) => call.flag("appsFilter", "all"),
            ("system" | "in-app", _) => call.flag("backMode", flag.name),
            ("template", _) => call.flag("perfTemplate", value),
            (_, Kind::Switch) => call.flag(&name, true),
            (_, Kind::Whole | Kind::Number) => {
                call.flag(&name, value.parse::<serde_json::Number>().ok().map(Value::Number))
            }
            _ => call.flag(&name, value),
        };
    }
    match shlex::split(action.text("launch-args")).filter(|arguments| !arguments.is_empty()) {
        Some(arguments) => call.flag("launchArgs", arguments),
        None => call,
    }
}

pub fn answer_of(data: Value) -> Answer {
    let text = data["message"].as_str().or(data["text"].as_str()).map_or_else(|| format!("{data:#}"), String::from);
    Answer::new(text).with(if data.is_object() { data } else { json!({ "result": data }) })
}

impl Bridge {
    pub(super) async fn relay(&self, action: &Action) -> Result<Answer> {
        let (mut call, is_remote) = (call_for(action), self.daemon.proxy().is_some());
        if is_remote && matches!(action.name(), "install" | "reinstall") {
            call.meta["uploadedArtifactId"] = self.daemon.upload(Path::new(action.text("path"))).await?;
        }
        if let Some(path) =
            action.get("out").or(action.get("path").filter(|_| action.name() == "record")).filter(|_| is_remote)
        {
            call.meta["clientArtifactPaths"] = json!({ "path": path, "outPath": path });
            *self.wanted_file.lock() = Some(path.into());
        }
        let data = self.act(call).await?;
        // The path is the one that the user gave, and never one that the proxy names.
        let artifact = data["artifacts"][0]["artifactId"].as_str().filter(|_| is_remote);
        if let Some((id, path)) = artifact.and_then(|id| Some((id, self.wanted_file.lock().take()?))) {
            let saving = tokio::fs::write(&path, self.daemon.artifact(id).await?).await;
            return saving
                .map(|()| Answer::new(format!("Saved {path}")).with(data))
                .map_err(|error| Failure::failed(format!("Cannot write {path}: {error}.")));
        }
        Ok(answer_of(data))
    }

    pub(super) async fn capture(&self) -> Result<Vec<u8>> {
        let folder = crate::programs::scratch()?;
        let path = folder.path().join("screen.png");
        let call = Call {
            meta: json!({ "clientArtifactPaths": { "path": path } }),
            ..Call::new("screenshot", [path.display()])
        };
        self.check_open().await?;
        let data = self.call(call).await?;
        match self.daemon.proxy() {
            Some(_) => self.daemon.artifact(text_of(&data["artifacts"][0]["artifactId"])).await,
            None => tokio::fs::read(&path)
                .await
                .map_err(|error| Failure::failed(format!("agent-device left no picture: {error}."))),
        }
    }
}
