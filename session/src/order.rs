//! What a session is asked to do, and by whom.

use serde::{Deserialize, Serialize};
use tapdeck_backends::{Environment, Variables, WireLog};
use tapdeck_core::commands::{Action, Invocation};
use tapdeck_core::failure::Result;
use tapdeck_core::feed::KeyRun;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    pub role: Role,
    /// Tells apart programs that stay connected and go by the same name.
    #[serde(default)]
    pub instance: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    /// A console.
    Person,
    /// A console that only watches.
    Watcher,
    /// The CLI.
    #[default]
    Agent,
    /// An agent whose use of secrets and of destructive commands is restricted.
    Guarded,
    /// A client of `tapdeck serve`. It may edit its script, and the machine's owner can take over
    /// from it.
    Lessee,
}

impl Role {
    pub fn is_agent(self) -> bool {
        matches!(self, Self::Agent | Self::Guarded | Self::Lessee)
    }
}

/// An action, with what only its sender knows.
#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    pub action: Action,
    #[serde(flatten)]
    pub options: RunOptions,
    /// Sent only with commands that start programs.
    #[serde(default)]
    pub environment: Variables,
    #[serde(default)]
    pub secrets: Vec<NamedSecret>,
    /// The action with its sender's own paths, for the script.
    #[serde(skip)]
    pub as_written: Option<Action>,
}

pub struct ParsedOrder {
    pub order: Order,
    pub invocation: Invocation,
}

impl Order {
    pub fn new(action: Action) -> Self {
        Self {
            action,
            options: RunOptions::default(),
            environment: Variables::new(),
            secrets: Vec::new(),
            as_written: None,
        }
    }

    pub fn parse(self) -> Result<ParsedOrder> {
        Ok(ParsedOrder { invocation: self.action.parse()?, order: self })
    }

    pub fn environment(&self, wire: WireLog) -> Environment {
        Environment { variables: self.environment.clone(), wire }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunOptions {
    /// The line of the session's script that is being run.
    pub line: Option<u64>,
    /// Keys that follow one another in a field become one step.
    pub key_run: Option<KeyRun>,
    pub pace: Pace,
    /// The time left for a test.
    pub budget_ms: Option<u64>,
    /// Use one browser for all the sessions that ask so, for as long as their clients stay
    /// connected.
    pub share_browser: bool,
    /// The port of the proxy that confines a lessee's browser.
    pub fence: Option<u16>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pace {
    /// Somebody is using the app, and notes are taken of what they do.
    #[default]
    Live,
    /// A script is running, as fast as the app is ready.
    Replay,
    /// A script is running, and each step is let finish so that notes can be taken of it.
    Rehearsal,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct NamedSecret {
    pub name: String,
    pub value: String,
    /// Where an agent may enter it, besides the app that the session was opened on.
    pub origins: Vec<String>,
    /// An agent may also enter it in a field that is not meant for a secret.
    #[serde(default)]
    pub any_field: bool,
}
