//! What a script asks for, whichever format it was written in.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::commands::Action;
use crate::failure::Failure;
use crate::platform::Platform;

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub platform: Option<Platform>,
    pub timeout_ms: Option<u64>,
    pub retries: Option<u32>,
    /// The variables that the script itself defines.
    pub env: BTreeMap<String, String>,
    pub items: Vec<Item>,
    /// Run even after a failure.
    pub finally: Vec<Item>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub source: Source,
    /// A failure is reported, and the script goes on.
    pub optional: bool,
    pub task: Task,
}

#[derive(Clone, Debug)]
pub enum Task {
    Do(Action),
    /// Keeps the text that the action reads, for [`super::maestro::COPIED`].
    Copy(Action),
    /// Runs the items up to `times` times, as long as every check passes first.
    Repeat {
        times: Option<u32>,
        checks: Vec<Action>,
        items: Vec<Item>,
    },
    Retry {
        attempts: u32,
        items: Vec<Item>,
    },
}

/// Where something is written.
#[derive(Clone, Debug, Default)]
pub struct Source {
    pub file: Arc<str>,
    /// From 1.
    pub line: usize,
    /// The whole line, with variables unexpanded so that it is safe to print.
    pub text: Arc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    /// A variable with no value: a warning to `check`, and an error to a run.
    #[serde(rename = "warning")]
    Unset,
    Warning,
    /// Fine for us, but agent-device could not run it.
    Portability,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    pub source: Source,
    /// In bytes of the source's text.
    pub span: Range<usize>,
    pub failure: Failure,
}

impl From<Action> for Item {
    fn from(action: Action) -> Self {
        Self { source: Source::default(), optional: false, task: Task::Do(action) }
    }
}

impl Diagnostic {
    /// From 1, in characters.
    pub fn column(&self) -> usize {
        self.source.text.get(..self.span.start).map_or(0, |before| before.chars().count()) + 1
    }

    pub fn place(&self) -> String {
        format!("{}:{}:{}", self.source.file, self.source.line, self.column())
    }

    pub fn stops_a_run(&self) -> bool {
        matches!(self.severity, Severity::Error | Severity::Unset)
    }
}

impl Plan {
    /// Leaves the session open at the end.
    pub fn drop_final_close(&mut self) {
        let platform = self.platform;
        self.items
            .pop_if(|last| matches!(&last.task, Task::Do(action) if action.ends_session(platform)));
    }

    /// Whether it starts by opening its app, and so does not go on from a session's state.
    pub fn begins_with_open(&self) -> bool {
        self.actions()
            .first()
            .and_then(|first| first.parse().ok())
            .is_some_and(|first| first.command.as_open().is_some())
    }

    /// Every action, with those inside loops and conditions.
    pub fn actions(&self) -> Vec<&Action> {
        fn collect<'a>(items: &'a [Item], into: &mut Vec<&'a Action>) {
            for item in items {
                match &item.task {
                    Task::Do(action) | Task::Copy(action) => into.push(action),
                    Task::Repeat { items, .. } | Task::Retry { items, .. } => collect(items, into),
                }
            }
        }
        let mut actions = Vec::new();
        collect(&self.items, &mut actions);
        collect(&self.finally, &mut actions);
        actions
    }
}
