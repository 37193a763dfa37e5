//! What a session tells those who watch it, live or from an export.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::failure::Failure;
use crate::script::Document;
use crate::streams::{LogLine, Millis, Request, Sample, Step};
use crate::tree::{Patch, Ref};

/// Items come with the numbers that they have in the session's rings.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Update {
    Status(Box<Status>),
    Tree(Patch),
    Picture(Picture),
    /// `cleared` is the number of the first line after the last `logs clear`.
    Logs {
        cleared: u64,
        first: u64,
        lines: Vec<LogLine>,
    },
    Requests(Vec<(u64, Request)>),
    Samples(Vec<Sample>),
    Steps(Vec<Step>),
    Script(Document),
    Aftermath(Aftermath),
}

/// A JPEG or PNG of the screen, in base64.
pub type Picture = Arc<str>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    pub session: String,
    pub platform: String,
    pub device: String,
    /// What was opened.
    pub app: String,
    pub opened_by: String,
    pub script_path: String,
    pub dialog: Option<Dialog>,
    /// Why the device cannot be seen or the script cannot be written.
    pub trouble: Option<String>,
    /// Commands that the device cannot run, with the reason.
    pub lacking: Vec<(String, String)>,
    /// Why a pane has no source, and how to get one.
    pub sourceless: BTreeMap<Stream, String>,
    pub reports_long_tasks: bool,
    pub control: ControlStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Stream {
    Tree,
    Picture,
    Logs,
    Requests,
    Frames,
    Samples,
}

impl Status {
    /// What to show for an empty stream.
    pub fn why_no<'a>(&'a self, stream: Stream, otherwise: &'a str) -> &'a str {
        self.sourceless.get(&stream).map_or(otherwise, String::as_str)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dialog {
    /// `alert`, `confirm`, `prompt` or `beforeunload`, or what a browser asks for by itself.
    pub kind: String,
    pub message: String,
}

impl Dialog {
    pub const REASON: &str = "dialog_open";
    pub const FILE_CHOOSER: &str = "file-chooser";
    pub const PASSKEY: &str = "passkey";
    pub const SIGN_IN: &str = "sign-in";

    /// What to type in the palette to accept it, if a yes is not enough.
    pub fn answer_begins(&self) -> Option<&'static str> {
        match &*self.kind {
            Self::FILE_CHOOSER => Some("upload chooser "),
            Self::SIGN_IN | "prompt" => Some("alert accept "),
            _ => None,
        }
    }

    pub fn advice(&self) -> &'static str {
        match &*self.kind {
            Self::FILE_CHOOSER => "Answer it with `upload chooser FILE` or `alert dismiss`.",
            Self::SIGN_IN => "Answer it with `alert accept NAME:PASSWORD` or `alert dismiss`.",
            _ => "Answer it with `alert accept` or `alert dismiss`.",
        }
    }

    /// Why a command cannot run now.
    pub fn in_the_way(&self) -> Failure {
        Failure::failed(format!("A dialog is open: {self}."))
            .hint(self.advice())
            .reason(Self::REASON)
            .detail("dialog", self)
    }
}

impl std::fmt::Display for Dialog {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind, crate::text::quote(&self.message))
    }
}

/// The keys that a person types from one `t` to the next Esc.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyRun {
    pub id: u32,
    /// The field that they are meant for, if one was chosen.
    pub field: Option<Ref>,
}

/// Who may act, and who is waiting for whom.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ControlStatus {
    pub taken_over: bool,
    pub stopped: bool,
    pub approving: bool,
    pub consoles: usize,
    /// Agents heard from lately.
    pub agents: Vec<String>,
    /// Agents blocked in `wait handback` or `ask`.
    pub waiting: usize,
    pub questions: Vec<Question>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    pub id: u64,
    pub by: String,
    pub text: String,
    /// An action that waits for a yes or no, as opposed to a call for help.
    pub needs_approval: bool,
    pub target: Option<Ref>,
}

/// What the latest action did, for marks in the tree and for assertions on offer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Aftermath {
    pub added: Vec<Ref>,
    pub changed: Vec<Ref>,
    /// Script lines that would check it.
    pub assertions: Vec<String>,
}

/// The screen as a step left it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Moment {
    pub step: u64,
    pub until: Millis,
    pub tree: Patch,
    pub picture: Option<Picture>,
}

/// A whole session in one file, as `export` writes it and `view` opens it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Export {
    pub tapdeck_export: u32,
    pub status: Status,
    pub script: Document,
    pub steps: Vec<Step>,
    pub dropped_logs: u64,
    pub logs: Vec<LogLine>,
    pub requests: Vec<Request>,
    pub samples: Vec<Sample>,
    /// Each tree is a patch on the one before. The last moment is the time of the export.
    pub moments: Vec<Moment>,
}

impl Export {
    pub const VERSION: u32 = 1;
}
