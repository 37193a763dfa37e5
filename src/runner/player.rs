//! Plays one plan through one client.

use std::path::Path;
use std::time::{Duration, Instant};

use tapdeck_core::commands::{Action, Command, Invocation};
use tapdeck_core::failure::Delivery;
use tapdeck_core::script::{Halt, Plan, PlannedStep, StepRole, StepRunner, Turn};
use tapdeck_session::{Reply, RunOptions};

use crate::client::Client;

/// The command that the user typed, as it is written and as it is parsed.
pub struct CommandLine {
    pub action: Action,
    pub parsed: Invocation,
}

pub struct Player<'a> {
    pub client: &'a mut Client,
    /// Its steps that choose a device take over the flags of this `replay` or `test`.
    pub command_line: &'a CommandLine,
    pub options: RunOptions,
    pub deadline: Option<Instant>,
    pub records: bool,
    /// The script line and the number in the journal of each step that has passed.
    pub steps: Vec<(usize, u64)>,
    /// Hears of each step that ends, and of what the person said.
    pub tell: &'a mut dyn FnMut(&str),
}

impl Player<'_> {
    /// Runs the plan from step `from` on, counted from 1. Gives how many steps ran.
    pub fn play(&mut self, plan: &Plan, from: usize) -> Result<usize, Box<Halt>> {
        let (mut runner, mut steps_run) = (StepRunner::of_script(plan, from), 0);
        loop {
            if self.client.hangup.is_cancelled() {
                runner.skip_cleanup();
            }
            match runner.advance() {
                Turn::Run(step) => steps_run += usize::from(self.step(plan, step, &mut runner)),
                Turn::Skipped(source) => {
                    (self.tell)(&format!(
                        "- {:>3}  {}  (optional, skipped)",
                        source.line,
                        source.text.trim()
                    ));
                }
                Turn::Retrying(source, halt) => {
                    (self.tell)(&format!("↻ {:>3}  {}", source.line, halt.into_divergence()))
                }
                Turn::Ended(ending) => return ending.map(|()| steps_run).map_err(Box::new),
            }
        }
    }

    /// Says whether it was a step of the script, and passed.
    fn step(
        &mut self,
        plan: &Plan,
        PlannedStep { mut action, source, role }: PlannedStep,
        runner: &mut StepRunner,
    ) -> bool {
        look_beside(Path::new(&*source.file), &mut action);
        let prints = role == StepRole::Plain
            && action.parse().is_ok_and(|parsed| matches!(parsed.command, Command::Get(..)));
        let reply = self.send(plan, action);
        let source = runner.report(reply.result.as_ref().map(|output| &*output.text), reply.line());
        let Some(output) = reply.result.ok().filter(|_| role != StepRole::Condition) else {
            return false;
        };
        self.steps.extend(output.step.map(|step| (source.line, step)));
        let word = output
            .delivery
            .filter(|&word| word != Delivery::Checked)
            .map(|word| format!("  ({word})"));
        (self.tell)(&format!(
            "✓ {:>3}  {}{}",
            source.line,
            source.text.trim(),
            word.unwrap_or_default()
        ));
        if prints {
            (self.tell)(&format!("       {}", output.text));
        }
        true
    }

    fn send(&mut self, plan: &Plan, mut action: Action) -> Reply {
        if action.can_run_alone() {
            if let Some(platform) = self.command_line.parsed.device.named_platform.or(plan.platform)
            {
                action.set("platform", platform);
            }
            for flag in action.spec.flags() {
                if let Some(value) = self.command_line.action.get(flag.name) {
                    action.set(flag.name, value);
                }
            }
        }
        if !self.records {
            action.set("no-record", true);
        }
        let budget_ms = self
            .deadline
            .map(|deadline| deadline.saturating_duration_since(Instant::now()).as_millis() as u64);
        let reply = run_step(self.client, action, RunOptions { budget_ms, ..self.options });
        self.deadline =
            self.deadline.map(|deadline| deadline + Duration::from_millis(reply.held_ms));
        for notice in &reply.notices {
            (self.tell)(notice);
        }
        reply
    }
}

/// Runs a step of a script. There, pictures that differ fail their comparison.
pub fn run_step(client: &mut Client, action: Action, options: RunOptions) -> Reply {
    match action.parse().map(|parsed| parsed.command) {
        Ok(Command::DiffScreenshot(diff)) => super::pictures::require_match(&diff, client).into(),
        _ => client.run(action, options),
    }
}

/// A file that a step names is looked for beside its script first.
pub fn look_beside(script: &Path, action: &mut Action) {
    action.rewrite(|name, _, value| {
        let beside = Some(script.with_file_name(value))
            .filter(|path| matches!(name, "files" | "payload" | "baseline") && path.exists());
        beside.map_or_else(|| value.into(), |path| path.display().to_string())
    });
}
