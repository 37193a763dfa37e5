//! Decides which step of a plan runs next. It sends nothing itself, so `replay`, `batch`, the
//! server and the console's debugger all use it, each with its own way to reach a session.

use super::{Item, Plan, Source, Task, maestro};
use crate::commands::Action;
use crate::failure::{Code, Failure, interruption};
use crate::text::quote;

/// A loop with no count is taken to be stuck after this many rounds.
const MOST_ROUNDS: u32 = 1_000;

/// Call [`Self::advance`] until it ends, and answer each [`Turn::Run`] with [`Self::report`].
pub struct StepRunner {
    /// What is left to do, the next thing last.
    stack: Vec<Work>,
    /// Run even after a failure.
    finally: Vec<Item>,
    /// Checks wait as long as actions do.
    is_patient: bool,
    /// The number of the plan's own step that is running, from 1.
    number: Option<usize>,
    running: Option<(Source, Action, StepRole)>,
    copied: String,
    halt: Option<Halt>,
}

pub enum Turn {
    Run(PlannedStep),
    /// An optional step has failed.
    Skipped(Source),
    /// A block has failed, and runs again.
    Retrying(Source, Halt),
    Ended(Result<(), Halt>),
}

pub struct PlannedStep {
    pub action: Action,
    pub source: Source,
    pub role: StepRole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepRole {
    Plain,
    /// Later steps use the text that it reads.
    Copies,
    /// It only decides whether a block runs.
    Condition,
}

/// The step at which a plan stopped.
#[derive(Clone, Debug)]
pub struct Halt {
    /// From 1. A step that cleans up afterwards has none.
    pub number: Option<usize>,
    pub source: Source,
    pub failure: Failure,
}

enum Work {
    Number(usize),
    Start(Item),
    Condition(Source, Action),
    /// Comes up after each round.
    Loop {
        source: Source,
        rounds: u32,
        times: Option<u32>,
        checks: Vec<Action>,
        items: Vec<Item>,
    },
    /// These two catch a failure of the work above them, and otherwise do nothing.
    Retry {
        source: Source,
        left: u32,
        items: Vec<Item>,
    },
    Optional(Source),
    Unwind(Halt, StepRole),
}

impl StepRunner {
    /// Runs a script from the step with this number, counted from 1.
    pub fn of_script(plan: &Plan, from: usize) -> Self {
        Self {
            finally: plan.finally.clone(),
            is_patient: true,
            ..Self::of_items(plan.items.clone(), from)
        }
    }

    /// Runs commands as each would run in the shell.
    pub fn of_commands(actions: Vec<Action>) -> Self {
        Self::of_items(actions.into_iter().map(Item::from).collect(), 1)
    }

    fn of_items(items: Vec<Item>, from: usize) -> Self {
        let numbered = items.into_iter().enumerate().skip(from.saturating_sub(1));
        Self {
            stack: numbered
                .rev()
                .flat_map(|(place, item)| [Work::Start(item), Work::Number(place + 1)])
                .collect(),
            finally: Vec::new(),
            is_patient: false,
            number: None,
            running: None,
            copied: String::new(),
            halt: None,
        }
    }

    pub fn advance(&mut self) -> Turn {
        loop {
            let turn = match self.stack.pop() {
                Some(work) => self.take_up(work),
                None if self.finally.is_empty() => {
                    Some(Turn::Ended(self.halt.take().map_or(Ok(()), Err)))
                }
                None => {
                    let finally = std::mem::take(&mut self.finally);
                    self.number = None;
                    self.schedule(&finally);
                    None
                }
            };
            if let Some(turn) = turn {
                return turn;
            }
        }
    }

    /// Takes the text that the step printed, or its failure. `written` is the step as the session
    /// would record it. Gives the step's source, fit to be shown.
    pub fn report(&mut self, outcome: Result<&str, &Failure>, written: Option<&str>) -> Source {
        let Some((source, action, role)) = self.running.take() else { return Source::default() };
        let source = without_password(source, &action, written);
        match outcome {
            Ok(text) if role == StepRole::Copies => self.copied = text.into(),
            Ok(_) => {}
            Err(failure) => self.fail(source.clone(), failure.clone(), role),
        }
        source
    }

    /// For a run that was cancelled, and cannot send anything more.
    pub fn skip_cleanup(&mut self) {
        self.finally.clear();
    }

    fn take_up(&mut self, work: Work) -> Option<Turn> {
        match work {
            Work::Number(number) => self.number = Some(number),
            Work::Start(item) => return self.start(item),
            Work::Condition(source, check) => {
                return Some(self.run(source, check.with("no-record", true), StepRole::Condition));
            }
            Work::Loop { rounds: 1.., items, .. } if items.is_empty() => {}
            Work::Loop { source, rounds: MOST_ROUNDS, times: None, .. } => {
                let stuck =
                    Failure::failed(format!("The loop has not ended after {MOST_ROUNDS} rounds."));
                self.fail(source, stuck.hint("Give it `times`."), StepRole::Plain);
            }
            Work::Loop { rounds, times: Some(times), .. } if rounds == times => {}
            Work::Loop { source, rounds, times, checks, items } => {
                let conditions: Vec<Work> = checks
                    .iter()
                    .rev()
                    .map(|check| Work::Condition(source.clone(), check.clone()))
                    .collect();
                self.stack.push(Work::Loop {
                    source,
                    rounds: rounds + 1,
                    times,
                    checks,
                    items: items.clone(),
                });
                self.schedule(&items);
                self.stack.extend(conditions);
            }
            Work::Retry { .. } | Work::Optional(_) => {}
            Work::Unwind(halt, role) => return self.unwind(halt, role),
        }
        None
    }

    fn start(&mut self, Item { source, optional, task }: Item) -> Option<Turn> {
        if optional {
            self.stack.push(Work::Optional(source.clone()));
        }
        match task {
            Task::Do(action) => return Some(self.run(source, action, StepRole::Plain)),
            Task::Copy(action) => return Some(self.run(source, action, StepRole::Copies)),
            Task::Repeat { times, checks, items } => {
                self.stack.push(Work::Loop { source, rounds: 0, times, checks, items });
            }
            Task::Retry { attempts, items } => {
                self.attempt(source, attempts.saturating_sub(1), items)
            }
        }
        None
    }

    fn attempt(&mut self, source: Source, left: u32, items: Vec<Item>) {
        if left > 0 {
            self.stack.push(Work::Retry { source, left, items: items.clone() });
        }
        self.schedule(&items);
    }

    fn schedule(&mut self, items: &[Item]) {
        self.stack.extend(items.iter().rev().cloned().map(Work::Start));
    }

    fn run(&mut self, source: Source, action: Action, role: StepRole) -> Turn {
        let mut action = if self.is_patient { action.patient() } else { action };
        if action.fields().any(|(_, value)| value.contains(maestro::COPIED)) {
            maestro::paste_copied(&mut action, &self.copied);
        }
        self.running = Some((source.clone(), action.clone(), role));
        Turn::Run(PlannedStep { action, source, role })
    }

    fn fail(&mut self, source: Source, failure: Failure, role: StepRole) {
        self.stack.push(Work::Unwind(Halt { number: self.number, source, failure }, role));
    }

    /// Drops work until something catches the failure.
    fn unwind(&mut self, halt: Halt, role: StepRole) -> Option<Turn> {
        while let Some(work) = self.stack.pop() {
            match work {
                _ if !is_the_apps_fault(&halt.failure) => {}
                Work::Loop { .. } if role == StepRole::Condition => return None,
                Work::Optional(source) => return Some(Turn::Skipped(source)),
                Work::Retry { source, left, items } => {
                    self.attempt(source.clone(), left - 1, items);
                    return Some(Turn::Retrying(source, halt));
                }
                _ => {}
            }
        }
        self.halt.get_or_insert(halt);
        None
    }
}

impl Halt {
    /// The failure as `replay` and `test` report it, with its place in the script.
    pub fn into_divergence(self) -> Failure {
        let Self { number, source, failure } = self;
        let message = format!("{}:{}: {}\n{failure}", source.file, source.line, source.text.trim());
        let cause = failure.code;
        let failure = Failure { code: Code::ReplayDivergence, message, ..failure }
            .detail("cause", cause)
            .detail("file", &*source.file)
            .detail("line", source.line);
        match number {
            Some(number) => failure.detail("step", number),
            None => failure,
        }
    }
}

/// Conditions, retries and optional steps pass over what the app did, and never over a lost device
/// or a cancel.
fn is_the_apps_fault(failure: &Failure) -> bool {
    matches!(failure.code, Code::CommandFailed | Code::AmbiguousMatch)
        && !interruption::ALL.iter().any(|reason| failure.has_reason(reason))
}

/// A line whose text the session has hidden is shown as the session wrote it.
fn without_password(source: Source, action: &Action, written: Option<&str>) -> Source {
    let is_hidden =
        |written: &str| !written.contains(quote(action.text(Action::TEXT)).trim_matches('"'));
    let spells_it = !source.text.contains("${") && !source.text.contains("{{secret:");
    match written {
        Some(written) if spells_it && is_hidden(written) => {
            Source { text: written.into(), ..source }
        }
        _ => source,
    }
}
