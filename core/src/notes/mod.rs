//! Notes: comment lines under a step that say what it acted on, what it must cause, and what the app
//! had done before it.

mod judging;
mod noting;
mod paths;
mod scene;
mod sockets;
mod writes;

use std::fmt;

use itertools::Itertools;

pub use self::judging::Judgement;
pub use self::paths::PathPattern;
pub use self::scene::{Scene, Sign};
use crate::failure::{Failure, Result};
use crate::script::{escape_variables, split};
use crate::selector::Selector;
use crate::text::quote;

/// The reasons of the failures that a note causes.
pub const WRONG_TARGET: &str = "target_mismatch";
pub const NO_EFFECT: &str = "effect_missing";

const PREFIX: &str = "tapdeck:";
/// The arguments that can name an element.
const TARGET_FIELDS: [&str; 3] = ["target", "source", "destination"];

#[derive(Clone, Debug, PartialEq)]
pub enum Note {
    /// The element in this argument must also match this.
    Target(&'static str, Selector),
    Effect(Effect),
    Ready(Ready),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Write {
        call: Call,
        outcome: Outcome,
    },
    /// The kinds of a message and of its answer. A kind that cannot be told is empty.
    Socket {
        sent: String,
        answer: Option<String>,
    },
    Address(PathPattern),
    Dialog,
    Tab,
    Download,
    Change,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub method: String,
    pub path: PathPattern,
    /// Of GraphQL.
    pub operation: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Ok,
    Redirect,
    /// Its status was good, and its body told of an error.
    Errors,
    Refused(u16),
}

/// `ms` is how long after the action before it the thing came.
#[derive(Clone, Debug, PartialEq)]
pub enum Ready {
    /// This was the last request to be answered, and only those were still open.
    Request {
        call: Call,
        open: Vec<PathPattern>,
    },
    /// The timers of up to this many ms that the last input started had fired.
    Timers(u32),
    Socket {
        kind: String,
        ms: u32,
    },
    Text {
        text: String,
        is_shown: bool,
        ms: u32,
    },
}

/// What follows the prefix, if the line is a note.
pub fn body_of(line: &str) -> Option<&str> {
    line.trim()
        .strip_prefix('#')?
        .trim_start()
        .strip_prefix(PREFIX)
        .filter(|body| body.starts_with(char::is_alphabetic))
}

fn kind_of(body: &str) -> String {
    body.split_whitespace().next().unwrap_or_default().to_lowercase()
}

pub fn is_target(body: &str) -> bool {
    TARGET_FIELDS.contains(&&*kind_of(body))
}

pub fn is_effect(body: &str) -> bool {
    kind_of(body) == "effect"
}

impl Note {
    pub fn target(field: &str, selector: Selector) -> Option<Self> {
        TARGET_FIELDS
            .into_iter()
            .find(|&own| own == field)
            .map(|field| Self::Target(field, selector))
    }

    pub fn line(&self) -> String {
        format!("# {PREFIX}{}", escape_variables(&self.to_string()))
    }

    /// `body` is what follows the prefix, with its variables expanded.
    pub fn parse(body: &str) -> Result<Self> {
        let (kind, rest) = body.split_once(char::is_whitespace).unwrap_or((body, ""));
        let kind = kind.to_lowercase();
        if let Some(field) = TARGET_FIELDS.into_iter().find(|&own| own == kind) {
            return Ok(Self::Target(field, Selector::parse(rest)?));
        }
        let words: Vec<String> = split(rest)?.into_iter().map(|word| word.text).collect();
        let first = words.first().map(|first| first.to_lowercase()).unwrap_or_default();
        let rest: Vec<&str> = words.iter().skip(1).map(String::as_str).collect();
        let note = match &*kind {
            "effect" => Effect::read(&first, &rest).map(Self::Effect),
            "ready" => Ready::read(&first, &rest).map(Self::Ready),
            _ => None,
        };
        note.ok_or_else(|| {
            Failure::invalid("This note cannot be read.")
                .hint("Write it as in `# tapdeck:effect POST /api/items/* ok`, or delete it.")
        })
    }
}

impl Call {
    fn read(method: &str, path: &str, operation: Option<&str>) -> Option<Self> {
        let path = PathPattern::read(path)?;
        Some(Self { method: method.to_uppercase(), path, operation: operation.map(String::from) })
    }
}

impl Effect {
    fn read(first: &str, rest: &[&str]) -> Option<Self> {
        Some(match (first, rest) {
            ("dialog", []) => Self::Dialog,
            ("tab", []) => Self::Tab,
            ("download", []) => Self::Download,
            ("change", []) => Self::Change,
            ("address", [path]) => Self::Address(PathPattern::read(path)?),
            ("socket", [sent, answer @ ..]) if answer.len() < 2 => Self::Socket {
                sent: (*sent).into(),
                answer: answer.first().map(|&answer| answer.into()),
            },
            (method, [path, outcome, operation @ ..]) if operation.len() < 2 => Self::Write {
                call: Call::read(method, path, operation.first().copied())?,
                outcome: match &*outcome.to_lowercase() {
                    "ok" => Outcome::Ok,
                    "redirect" => Outcome::Redirect,
                    "errors" => Outcome::Errors,
                    status => {
                        Outcome::Refused(status.parse().ok().filter(|&status| status >= 400)?)
                    }
                },
            },
            _ => return None,
        })
    }
}

impl Ready {
    fn read(first: &str, rest: &[&str]) -> Option<Self> {
        Some(match (first, rest) {
            ("timers", [ms]) => Self::Timers(ms.parse().ok()?),
            ("socket", [kind, ms]) => Self::Socket { kind: (*kind).into(), ms: ms.parse().ok()? },
            ("text" | "gone", [text, ms]) => {
                Self::Text { text: (*text).into(), is_shown: first == "text", ms: ms.parse().ok()? }
            }
            (method, [path, open @ ..]) => Self::Request {
                call: Call::read(method, path, None)?,
                open: match open {
                    [] => Vec::new(),
                    [but, open @ ..] if but.eq_ignore_ascii_case("except") => {
                        open.iter().map(|path| PathPattern::read(path)).collect::<Option<_>>()?
                    }
                    _ => return None,
                },
            },
            _ => return None,
        })
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Target(field, selector) => write!(f, "{field} {selector}"),
            Self::Effect(effect) => write!(f, "effect {effect}"),
            Self::Ready(ready) => write!(f, "ready {ready}"),
        }
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Write { call: Call { method, path, operation }, outcome } => {
                write!(f, "{method} {path} {outcome}")?;
                operation.iter().try_for_each(|operation| write!(f, " {operation}"))
            }
            Self::Socket { sent, answer } => write!(
                f,
                "socket {}",
                [sent].into_iter().chain(answer).map(|kind| quote(kind)).join(" ")
            ),
            Self::Address(path) => write!(f, "address {path}"),
            Self::Dialog => f.write_str("dialog"),
            Self::Tab => f.write_str("tab"),
            Self::Download => f.write_str("download"),
            Self::Change => f.write_str("change"),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ok => f.write_str("ok"),
            Self::Redirect => f.write_str("redirect"),
            Self::Errors => f.write_str("errors"),
            Self::Refused(status) => write!(f, "{status}"),
        }
    }
}

impl fmt::Display for Ready {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Request { call, open } if open.is_empty() => {
                write!(f, "{} {}", call.method, call.path)
            }
            Self::Request { call, open } => {
                write!(f, "{} {} except {}", call.method, call.path, open.iter().join(" "))
            }
            Self::Timers(ms) => write!(f, "timers {ms}"),
            Self::Socket { kind, ms } => write!(f, "socket {} {ms}", quote(kind)),
            Self::Text { text, is_shown, ms } => {
                write!(f, "{} {} {ms}", if *is_shown { "text" } else { "gone" }, quote(text))
            }
        }
    }
}
