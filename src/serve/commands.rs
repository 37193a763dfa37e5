//! The commands of `POST /api/command`, which are agent-device-remote's.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tapdeck_core::commands::{self, Action, Category, Dialect, Word};
use tapdeck_core::failure::{Code, Failure, Result};
use tapdeck_core::platform::Platform;
use tapdeck_core::script::{self, StepRunner, Turn, Variables};
use tapdeck_core::text::quote;

use super::Server;
use super::leases::Lease;
use tapdeck_session::{Attachment, Output, Role};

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
pub struct PostedCommand {
    command: String,
    #[serde(default)]
    positionals: Vec<Value>,
    #[serde(default)]
    flags: Map<String, Value>,
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

impl PostedCommand {
    fn check(&self) -> Result<()> {
        let refused = || {
            Failure::new(
                Code::Unauthorized,
                format!("{} is not a command of this server.", quote(&self.command)),
            )
            .suggest(&self.command, ALLOWED)
        };
        ALLOWED.contains(&self.command.as_str()).then_some(()).ok_or_else(refused)
    }

    fn action(&self) -> Result<Action> {
        self.check()?;
        let mut positionals: Vec<String> = self.positionals.iter().map(text).collect();
        let own: &[&str] = match self.command.as_str() {
            "launch" => &["open"],
            "terminate" if positionals.is_empty() => {
                return Err(Failure::invalid("`terminate` needs its app."));
            }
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
        let word = |text: String, quoted: bool| Word {
            quoted: quoted && text.starts_with('-'),
            text,
            ..Word::default()
        };
        let words: Vec<Word> = own
            .iter()
            .map(|&name| word(name.into(), false))
            .chain(positionals.into_iter().map(|text| word(text, true)))
            .collect();
        let bare = commands::bind(&words, Dialect::Typed)?;
        let mut fields: Map<String, Value> =
            bare.fields().map(|(name, value)| (name.into(), value.into())).collect();
        fields.extend(self.flags.iter().map(|(name, value)| (flag_name(name), value.clone())));
        Action::from_json(bare.name(), &fields)
    }

    /// All are read before the first runs.
    fn steps(&self, platform: Platform) -> Result<StepRunner> {
        match self.command.as_str() {
            "batch" => {
                let steps = ["steps", "batchSteps"]
                    .into_iter()
                    .find_map(|name| self.flags.get(name))
                    .or(self.positionals.first())
                    .map(text);
                let steps: Vec<Self> =
                    serde_json::from_str(&steps.unwrap_or_default()).map_err(|_| {
                        Failure::invalid(
                            "`batch` needs flags.steps, a list of commands like this one.",
                        )
                    })?;
                let actions: Vec<Action> = steps.iter().map(Self::action).collect::<Result<_>>()?;
                check_steps(&actions.iter().collect::<Vec<_>>())?;
                Ok(StepRunner::of_commands(actions))
            }
            _ => {
                let script = self.flags.get("script").and_then(Value::as_str);
                let script = script.ok_or_else(|| {
                    Failure::invalid(
                        "`replay` takes the script's text as flags.script. The server's own files \
                         cannot be named.",
                    )
                })?;
                let given = self
                    .flags
                    .get("env")
                    .and_then(Value::as_object)
                    .into_iter()
                    .flatten()
                    .map(|(name, value)| (name.clone(), text(value)));
                let plan = script::read(
                    "script",
                    script,
                    Variables { given: given.collect(), ..Variables::default() },
                );
                crate::runner::refuse(
                    plan.diagnostics.iter().filter(|diagnostic| diagnostic.stops_a_run()),
                )?;
                if let Some(other) = plan.platform.filter(|&own| !platform.fits(own)) {
                    return Err(Failure::invalid(format!(
                        "The script is for {other}, and this lease is on {platform}."
                    ))
                    .hint("Take a lease on that platform."));
                }
                check_steps(&plan.actions())?;
                Ok(StepRunner::of_script(&plan, 1))
            }
        }
    }
}

fn check_steps(steps: &[&Action]) -> Result<()> {
    if let Some(nested) = steps.iter().find(|step| step.category() == Category::Local) {
        return Err(Failure::invalid(format!("`{}` cannot be a step.", nested.name()))
            .hint("Send it by itself."));
    }
    match steps.len() {
        1..=MOST_STEPS => Ok(()),
        _ => Err(Failure::invalid(format!("A request needs from 1 to {MOST_STEPS} steps."))),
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
    pub(super) async fn command(&self, lease: &Lease, command: &PostedCommand) -> Result<Value> {
        if !matches!(command.command.as_str(), "batch" | "replay") {
            return self.step(lease, command.action()?).await;
        }
        let (mut runner, mut results) = (command.steps(lease.platform())?, Vec::new());
        loop {
            let action = match runner.advance() {
                Turn::Run(step) => step.action,
                Turn::Skipped(_) | Turn::Retrying(..) => continue,
                Turn::Ended(Ok(())) => break,
                Turn::Ended(Err(halt)) => {
                    return Err(halt
                        .failure
                        .detail("step", halt.number)
                        .detail("partialResults", results));
                }
            };
            let name = action.name();
            let result = self.step(lease, action).await;
            runner.report(result.as_ref().map(|_| ""), None);
            if let Ok(data) = result {
                results.push(
                    json!({ "step": results.len() + 1, "command": name, "ok": true, "data": data }),
                );
            }
        }
        Ok(json!({ "total": results.len(), "executed": results.len(), "results": results }))
    }

    async fn step(&self, lease: &Lease, action: Action) -> Result<Value> {
        let ends_session = action.ends_session(Some(lease.platform()));
        let reply = self.run(lease, Role::Lessee, action.with("json", true)).await;
        let Output { mut text, mut data, file, delivery, .. } = reply.result?;
        // The server's own copy goes with the lease.
        if let Some((_, script)) = reply.script.filter(|_| ends_session) {
            (text, data) = ("Closed.".into(), json!({ "delivery": delivery, "script": script }));
        }
        // The lease goes on, and keeps its device.
        if ends_session {
            self.open_blank(lease).await?;
        }
        data["message"] = text.into();
        if let Some(Attachment::Text(contents) | Attachment::Png(contents)) = file {
            data["file"] = contents.into();
        }
        if !reply.notices.is_empty() {
            data["notices"] = reply.notices.into();
        }
        Ok(data)
    }
}
