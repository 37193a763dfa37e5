//! Plays one plan through one client.

use std::path::Path;
use std::time::{Duration, Instant};

use tapdeck_core::commands::Action;
use tapdeck_core::failure::{Code, Failure, Result, interruption};
use tapdeck_core::script::{Item, Plan, Source, Task, maestro};
use tapdeck_core::text::quote;

use crate::client::Client;
use crate::protocol::{Manner, Output};

/// A loop with no count is taken to be stuck after this many rounds.
const MOST_ROUNDS: u32 = 1_000;

pub struct Player<'a> {
    pub client: &'a mut Client,
    /// Flags of the `replay` or `test` command that its `open` steps take over.
    pub command_line: &'a Action,
    pub manner: Manner,
    pub deadline: Option<Instant>,
    pub records: bool,
    /// Hears of each step that ends, and of what the person said.
    pub tell: &'a mut dyn FnMut(&str),
    pub steps_run: usize,
    pub copied: String,
}

impl Player<'_> {
    /// Runs the items from step `from` on, counted from 1. A failure says which step it was.
    pub fn play(&mut self, plan: &Plan, from: usize) -> Result<()> {
        let mut steps = (1..).zip(&plan.items).skip(from - 1);
        let played = steps.try_for_each(|(step, item): (usize, &Item)| {
            self.item(plan, item).map_err(|failure| failure.detail("step", step))
        });
        let finished = if self.client.hangup.is_cancelled() { Ok(()) } else { self.items(plan, &plan.finally) };
        played.and(finished)
    }

    fn items(&mut self, plan: &Plan, items: &[Item]) -> Result<()> {
        items.iter().try_for_each(|item| self.item(plan, item))
    }

    fn item(&mut self, plan: &Plan, item: &Item) -> Result<()> {
        match self.task(plan, item) {
            Err(failure) if item.optional && is_the_apps_fault(&failure) => {
                (self.tell)(&format!("- {:>3}  {}  (optional, skipped)", item.source.line, item.source.text.trim()));
                Ok(())
            }
            result => result,
        }
    }

    fn task(&mut self, plan: &Plan, Item { source, task, .. }: &Item) -> Result<()> {
        match task {
            Task::Do(action) | Task::Copy(action) => {
                let output = self.send(plan, source, action.clone())?;
                let source = &without_password(source, action, &output.data["line"]);
                self.steps_run += 1;
                let word = output.data["delivery"]
                    .as_str()
                    .filter(|&word| word != "checked")
                    .map(|word| format!("  ({word})"));
                (self.tell)(&format!("✓ {:>3}  {}{}", source.line, source.text.trim(), word.unwrap_or_default()));
                if matches!(task, Task::Copy(_)) {
                    self.copied = output.text;
                } else if action.name() == "get" {
                    (self.tell)(&format!("       {}", output.text));
                }
            }
            Task::Repeat { times, checks, items } => {
                for _ in 0..times.unwrap_or(MOST_ROUNDS) {
                    match checks
                        .iter()
                        .try_for_each(|check| self.send(plan, source, check.clone().with("no-record", true)).map(drop))
                    {
                        Err(failure) if is_the_apps_fault(&failure) => return Ok(()),
                        checked => checked.and_then(|()| self.items(plan, items))?,
                    }
                    if items.is_empty() {
                        return Ok(());
                    }
                }
                if times.is_none() {
                    return Err(at(
                        source,
                        Failure::failed(format!("The loop has not ended after {MOST_ROUNDS} rounds."))
                            .hint("Give it `times`."),
                    ));
                }
            }
            Task::Retry { attempts, items } => {
                for _ in 1..*attempts {
                    match self.items(plan, items) {
                        Err(failure) if is_the_apps_fault(&failure) => {
                            (self.tell)(&format!("↻ {:>3}  {failure}", source.line))
                        }
                        result => return result,
                    }
                }
                self.items(plan, items)?;
            }
        }
        Ok(())
    }

    fn send(&mut self, plan: &Plan, source: &Source, action: Action) -> Result<Output> {
        let mut action = action.patient();
        if action.fields().any(|(_, value)| value.contains(maestro::COPIED)) {
            maestro::paste_copied(&mut action, &self.copied);
        }
        look_beside(Path::new(&*source.file), &mut action);
        if action.can_run_alone() {
            let inherited = action.command.flags().map(|flag| flag.name).chain(["platform"]);
            let given = inherited.filter_map(|name| Some((name, self.command_line.get(name)?)));
            plan.platform
                .iter()
                .map(|platform| ("platform", platform.as_str()))
                .chain(given)
                .for_each(|(name, value)| action.set(name, value));
        }
        if !self.records {
            action.set("no-record", true);
        }
        let budget_ms =
            self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()).as_millis() as u64);
        let reply = self.client.run(action.clone(), Manner { budget_ms, ..self.manner });
        self.deadline = self.deadline.map(|deadline| deadline + Duration::from_millis(reply.held_ms));
        reply.notices.iter().for_each(|notice| (self.tell)(notice));
        reply.result.map_err(|failure| {
            at(&without_password(source, &action, failure.details.get("command").unwrap_or_default()), failure)
        })
    }
}

/// A file that a step names is looked for beside its script first.
pub fn look_beside(script: &Path, action: &mut Action) {
    action.rewrite(|name, _, value| {
        let beside =
            Some(script.with_file_name(value)).filter(|path| matches!(name, "files" | "payload") && path.exists());
        beside.map_or_else(|| value.into(), |path| path.display().to_string())
    });
}

/// A line whose text the session has hidden is shown as the session wrote it.
fn without_password(source: &Source, action: &Action, written: &serde_json::Value) -> Source {
    let is_hidden = |written: &&str| !written.contains(quote(action.text("text")).trim_matches('"'));
    let spells_it = !source.text.contains("${") && !source.text.contains("{{secret:");
    let written = written.as_str().filter(|_| spells_it).filter(is_hidden);
    written.map_or_else(|| source.clone(), |written| Source { text: written.into(), ..source.clone() })
}

/// Conditions, retries and optional steps pass over what the app did, and never over a lost device or a cancel.
fn is_the_apps_fault(failure: &Failure) -> bool {
    failure.details.get("cause").is_some_and(|cause| cause == "COMMAND_FAILED" || cause == "AMBIGUOUS_MATCH")
        && !interruption::ALL.iter().any(|reason| failure.has_reason(reason))
}

fn at(source: &Source, failure: Failure) -> Failure {
    let message = format!("{}:{}: {}\n{failure}", source.file, source.line, source.text.trim());
    let cause = failure.code;
    Failure { code: Code::ReplayDivergence, message, ..failure }
        .detail("cause", cause)
        .detail("file", &*source.file)
        .detail("line", source.line)
}
