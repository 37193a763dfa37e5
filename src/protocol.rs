//! What clients and the daemon say to each other: one JSON value a line.
//!
//! A client sends a [`Call`] and reads one [`Reply`]. After [`Op::Watch`] it reads updates instead.
//! Hanging up cancels a wait, but never input that is on its way.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tapdeck_backends::Environment;
use tapdeck_core::commands::Action;
use tapdeck_core::failure::Failure;
use tapdeck_core::script::Edit;
use tapdeck_core::secrets::{Mask, Secrets};
use tapdeck_core::tree::Ref;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const LARGEST_CALL: usize = 16_000_000;
pub const LARGEST_UPLOAD: u64 = 500 << 20;
/// How much of a file one call carries.
pub const CHUNK: u64 = 4 << 20;
pub const OTHER_VERSION: &str = "other_version";

/// These fields, and the ops `close` and `stop`, are the same in every version.
#[derive(Serialize, Deserialize)]
pub struct Call<O = Op> {
    pub version: String,
    pub session: String,
    #[serde(default)]
    pub client: Identity,
    pub op: O,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    pub role: Role,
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
    /// A client of `tapdeck serve`. It may edit its script, and the machine's owner can take over from it.
    Lessee,
}

impl Role {
    pub fn is_agent(self) -> bool {
        matches!(self, Self::Agent | Self::Guarded | Self::Lessee)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Op {
    Run(Box<Order>),
    Watch {
        pictures: bool,
        /// The client answers each picture with [`Op::Seen`], and gets no other until it has.
        paced: bool,
        hold_lapses_ms: u64,
    },
    Script(ScriptOp),
    /// One request with its headers and bodies.
    Request {
        number: u64,
        reveal: bool,
    },
    /// The screen as a step left it.
    Moment {
        step: u64,
    },
    /// Why a node cannot be pressed.
    Obstacle(Ref),
    Seen,
    /// Adds to a file of a far client's, in base64. `name` is a folder and a file in it.
    Put {
        name: String,
        chunk: String,
    },
    Get {
        name: String,
        offset: u64,
    },
    /// The reply to the far order with this id.
    Outcome(u64),
    /// Ends the session, and removes its files, when this connection ends.
    Hold,
    Close,
    Stop,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ScriptOp {
    Edit(Edit),
    Undo,
    /// Makes this file the session's script.
    Load(PathBuf),
    /// The same, for a file on another machine.
    LoadCopy {
        name: PathBuf,
        script: String,
    },
    Adopt(EditedCopy),
    /// Does nothing but take in what was edited outside.
    Refresh,
}

/// A far client's copy of the script, which its user has changed.
#[derive(Clone, Serialize, Deserialize)]
pub struct EditedCopy {
    /// The script's path in the daemon.
    pub of: String,
    /// The length and fingerprint of the script before the edit.
    pub base: (usize, u64),
    pub script: String,
}

/// What an order from another machine carries.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Far {
    pub id: u64,
    /// For each file that the action names, what it was uploaded as.
    pub uploads: std::collections::BTreeMap<String, String>,
    pub edit: Option<EditedCopy>,
    pub wants_script: bool,
}

/// An action, with what only its client knows.
#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    pub action: Action,
    #[serde(flatten)]
    pub manner: Manner,
    /// Sent only with commands that start programs.
    #[serde(default)]
    pub environment: Environment,
    #[serde(default)]
    pub secrets: Vec<Secret>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub far: Option<Far>,
    /// The action with a far client's own paths, for the script.
    #[serde(skip)]
    pub as_written: Option<Action>,
}

impl Order {
    pub fn new(action: Action) -> Self {
        Self {
            action,
            manner: Manner::default(),
            environment: Environment::new(),
            secrets: Vec::new(),
            far: None,
            as_written: None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Manner {
    /// The line of the session's script that is being run.
    pub line: Option<u64>,
    /// Keys that follow one another in a field become one step.
    pub merge_typing: bool,
    /// The time left for a test.
    pub budget_ms: Option<u64>,
    /// Use one browser for all the sessions that ask so, for as long as their clients stay connected.
    pub share_browser: bool,
    /// The port of the proxy that confines a lessee's browser.
    pub fence: Option<u16>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Secret {
    pub name: String,
    pub value: String,
    /// Where an agent may enter it, besides the app that the session was opened on.
    pub origins: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Reply {
    pub result: Result<Output, Failure>,
    /// What the person has told this agent since its last reply.
    #[serde(default)]
    pub notices: Vec<String>,
    /// How long `stop` held the command.
    #[serde(default)]
    pub held_ms: u64,
    /// For a far client: the script's path, and all of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub script: Option<(String, String)>,
}

impl From<Result<Output, Failure>> for Reply {
    fn from(result: Result<Output, Failure>) -> Self {
        Self { result, notices: Vec::new(), held_ms: 0, script: None }
    }
}

/// Files are masked where they are put together, since masking their text could break their format.
impl Mask for Reply {
    fn mask(&mut self, secrets: &Secrets) {
        self.notices.mask(secrets);
        match &mut self.result {
            Ok(output) => {
                output.text.mask(secrets);
                output.data.mask(secrets);
            }
            Err(failure) => failure.mask(secrets),
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Output {
    pub text: String,
    pub data: Value,
    /// The client writes it, so that the daemon never overwrites a file of the client's.
    pub file: Option<File>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum File {
    Text(String),
    /// In base64.
    Png(String),
}

impl Output {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// `empty` is the text when there are no lines.
    pub fn lines(lines: impl IntoIterator<Item = String>, empty: &str) -> Self {
        let lines: Vec<String> = lines.into_iter().collect();
        Self::new(if lines.is_empty() { empty.into() } else { lines.join("\n") })
    }

    pub fn with(self, data: impl Serialize) -> Self {
        Self { data: serde_json::json!(data), ..self }
    }

    pub fn file(file: File) -> Self {
        Self { file: Some(file), ..Self::default() }
    }
}

impl From<tapdeck_backends::Answer> for Output {
    fn from(answer: tapdeck_backends::Answer) -> Self {
        Self { text: answer.text, data: answer.data, file: answer.file.map(File::Text) }
    }
}
