//! The commands of `POST /api/command`, which are agent-device-remote's.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tapdeck_backends::Device;
use tapdeck_core::commands::{self, Action, Dialect, Effect, Word};
use tapdeck_core::failure::{Code, Failure, Result};
use tapdeck_core::script::{self, Task, Variables};
use tapdeck_core::text::quote;

use super::Server;
use super::leases::Lease;
use crate::protocol::{File, Output, Role};

const MOST_STEPS: usize = 1_000;
const ALLOWED: [&str; 47] = [
    "boot",
    "open",
    "close",
    "install",
    "reinstall",
    "launch",
    "terminate",
    "home",
    "back",
    "app-switcher",
    "press",
    "click",
    "tap",
    "long-press",
    "longpress",
    "focus",
    "type",
    "fill",
    "swipe",
    "scroll",
    "scrollintoview",
    "pinch",
    "snapshot",
    "diff",
    "find",
    "get",
    "is",
    "screenshot",
    "wait",
    "alert",
    "batch",
    "devices",
    "appstate",
    "apps",
    "session",
    "ensure-simulator",
    "clipboard",
    "settings",
    "logs",
    "network",
    "perf",
    "metrics",
    "trace",
    "push",
    "trigger-app-event",
    "keyboard",
    "replay",
];

#[derive(Deserialize)]
pub struct Command {
    command: String,
    #[serde(default)]
    positionals: Vec<Value>,
    #[serde(default)]
    flags: Map<String, Value>,
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

impl Command {
    fn check(&self) -> Result<()> {
        let refused = || {
            Failure::new(Code::Unauthorized, format!("{} is not a command of this server.", quote(&self.command)))
                .suggest(&self.command, ALLOWED)
        };
        ALLOWED.contains(&self.command.as_str()).then_some(()).ok_or_else(refused)
    }

    fn action(&self) -> Result<Action> {
        self.check()?;
        let mut positionals: Vec<String> = self.positionals.iter().map(text).collect();
        let own: &[&str] = match self.command.as_str() {
            "launch" => &["open"],
            "terminate" if positionals.is_empty() => return Err(Failure::invalid("`terminate` needs its app.")),
            "terminate" => &["close"],
            "long-press" => &["longpress"],
            "pinch" => &["gesture", "pinch"],
            "swipe" if positionals.len() == 1 => &["gesture", "swipe"],
            "ensure-simulator" => &["boot"],
            "metrics" => &["perf"],
            "trace" => &["perf", "trace"],
            "scrollintoview" => {
                let wanted = std::mem::take(&mut positionals).join(" ");
                let target = if wanted.starts_with('@') || wanted.contains('=') {
                    wanted
                } else {
                    format!("text={}", quote(&wanted))
                };
                return Action::new("scroll", [("direction", "down"), ("until", &target)]);
            }
            other => &[other],
        };
        // A positional that starts with a hyphen is still text.
        let word =
            |text: String, quoted: bool| Word { quoted: quoted && text.starts_with('-'), text, ..Word::default() };
        let words: Vec<Word> = own
            .iter()
            .map(|&name| word(name.into(), false))
            .chain(positionals.into_iter().map(|text| word(text, true)))
            .collect();
        let bare = commands::bind(&words, Dialect::Typed)?;
        let mut fields: Map<String, Value> = bare.fields().map(|(name, value)| (name.into(), value.into())).collect();
        fields.extend(self.flags.iter().map(|(name, value)| (flag_name(name), value.clone())));
        Action::from_json(bare.name(), &fields)
    }

    /// All are read before the first runs.
    fn steps(&self, platform: &str) -> Result<Vec<Action>> {
        let steps = match self.command.as_str() {
            "batch" => {
                let steps = ["steps", "batchSteps"]
                    .into_iter()
                    .find_map(|name| self.flags.get(name))
                    .or(self.positionals.first())
                    .map(text);
                let steps: Vec<Self> = serde_json::from_str(&steps.unwrap_or_default())
                    .map_err(|_| Failure::invalid("`batch` needs flags.steps, a list of commands like this one."))?;
                steps.iter().map(Self::action).collect::<Result<_>>()?
            }
            _ => {
                let script = self.flags.get("script").and_then(Value::as_str);
                let script = script.ok_or_else(|| {
                    Failure::invalid(
                        "`replay` takes the script's text as flags.script. The server's own files cannot be named.",
                    )
                })?;
                let given = self
                    .flags
                    .get("env")
                    .and_then(Value::as_object)
                    .into_iter()
                    .flatten()
                    .map(|(name, value)| (name.clone(), text(value)));
                let plan = script::read("script", script, Variables { given: given.collect(), ..Variables::default() });
                crate::runner::refuse(plan.diagnostics.iter().filter(|diagnostic| diagnostic.stops_a_run()))?;
                if let Some(other) = plan.platform.as_ref().filter(|&own| !Device::is_platform(platform, own)) {
                    return Err(Failure::invalid(format!(
                        "The script is for {other}, and this lease is on {platform}."
                    ))
                    .hint("Take a lease on that platform."));
                }
                plan.items
                    .into_iter()
                    .filter_map(|item| if let Task::Do(action) = item.task { Some(action.patient()) } else { None })
                    .collect::<Vec<_>>()
            }
        };
        if let Some(nested) = steps.iter().find(|step| step.effect() == Effect::Local) {
            return Err(Failure::invalid(format!("`{}` cannot be a step.", nested.name())).hint("Send it by itself."));
        }
        (1..=MOST_STEPS)
            .contains(&steps.len())
            .then_some(steps)
            .ok_or_else(|| Failure::invalid(format!("A request needs from 1 to {MOST_STEPS} steps.")))
    }
}

/// Flags come as on a command line, or as agent-device's daemon names them.
fn flag_name(name: &str) -> String {
    match name.trim_start_matches('-') {
        "i" | "snapshotInteractiveOnly" | "interactiveOnly" => "interactive",
        "d" | "snapshotDepth" => "depth",
        "s" | "snapshotScope" => "scope",
        "snapshotRaw" => "raw",
        "networkInclude" => "include",
        other => other,
    }
    .into()
}

impl Server {
    pub(super) async fn command(&self, lease: &Lease, command: &Command) -> Result<Value> {
        if !matches!(command.command.as_str(), "batch" | "replay") {
            return self.step(lease, command.action()?).await;
        }
        let (mut results, platform) = (Vec::new(), lease.platform());
        for (step, action) in (1..).zip(command.steps(&platform)?) {
            let name = action.name();
            let data = self
                .step(lease, action)
                .await
                .map_err(|failure| failure.detail("step", step).detail("partialResults", &results))?;
            results.push(json!({ "step": step, "command": name, "ok": true, "data": data }));
        }
        Ok(json!({ "total": results.len(), "executed": results.len(), "results": results }))
    }

    async fn step(&self, lease: &Lease, action: Action) -> Result<Value> {
        let ends_session = action.ends_session(&lease.platform());
        let reply = self.run(lease, Role::Lessee, action.with("json", true)).await;
        let Output { mut text, mut data, file } = reply.result?;
        // The server's own copy goes with the lease.
        if let Some((_, script)) = reply.script.filter(|_| ends_session) {
            (text, data) = ("Closed.".into(), json!({ "delivery": data["delivery"], "script": script }));
        }
        // The lease goes on, and keeps its device.
        if ends_session {
            self.open_blank(lease).await?;
        }
        data["message"] = text.into();
        file.into_iter().for_each(|(File::Text(contents) | File::Png(contents))| data["file"] = contents.into());
        if !reply.notices.is_empty() {
            data["notices"] = reply.notices.into();
        }
        Ok(data)
    }
}
