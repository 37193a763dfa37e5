//! Commands that read the screen or the session.

use super::{Arguments, Command, Operand};
use crate::failure::Result;
use crate::tree::Shown;

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub shown: Shown,
    pub depth: Option<usize>,
    pub scope: Option<String>,
    /// Off-screen nodes are printed too.
    pub whole: bool,
    pub only_changes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Property {
    Text,
    Attrs,
}

#[derive(Clone, Debug)]
pub struct Find {
    pub by: Option<FindBy>,
    pub query: String,
    pub pick: Option<Pick>,
    pub then: Then,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum FindBy {
    Text,
    Label,
    Value,
    Role,
    Id,
}

/// Which of several matches to take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    First,
    Last,
}

/// What `find` does with its match.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Then {
    List,
    Get(Property),
    Exists,
    Wait,
    Press,
    Focus,
    Fill(String),
    Append(String),
}

#[derive(Clone, Debug)]
pub struct Screenshot {
    pub scale: Option<f32>,
    pub overlay_refs: bool,
    pub crop_on: Option<Operand>,
    pub whole_page: bool,
    pub tidy_status_bar: bool,
    pub in_terminal: bool,
}

#[derive(Clone, Debug)]
pub struct DiffScreenshot {
    pub baseline: Option<String>,
    /// A picture to compare in place of the screen.
    pub file: Option<String>,
    pub threshold: Option<f32>,
    pub out: Option<String>,
}

/// Steps count from 1, and both ends are included.
#[derive(Clone, Copy, Debug)]
pub struct StepRange {
    pub from: Option<usize>,
    pub to: Option<usize>,
}

impl Snapshot {
    /// What `snapshot` and `diff snapshot` share.
    fn read(arguments: &Arguments) -> Result<Self> {
        let shown = match (arguments.switch("raw"), arguments.switch("interactive")) {
            (true, _) => Shown::Everything,
            (_, true) => Shown::Controls,
            _ => Shown::Content,
        };
        Ok(Self {
            shown,
            depth: arguments.optional("depth")?,
            scope: arguments.optional("scope")?,
            whole: shown == Shown::Everything,
            only_changes: true,
        })
    }
}

pub(crate) fn snapshot(arguments: &Arguments) -> Result<Command> {
    let shared = Snapshot::read(arguments)?;
    let whole = shared.whole || arguments.switch("force-full");
    Ok(Command::Snapshot(Snapshot { whole, only_changes: arguments.switch("diff"), ..shared }))
}

pub(crate) fn diff(arguments: &Arguments) -> Result<Command> {
    match arguments.verb() {
        "snapshot" => Snapshot::read(arguments).map(Command::DiffSnapshot),
        "screenshot" => Ok(Command::DiffScreenshot(DiffScreenshot {
            baseline: arguments.optional("baseline")?,
            file: arguments.optional("file")?,
            threshold: arguments.optional("threshold")?,
            out: arguments.optional("out")?,
        })),
        other => arguments.unknown(other),
    }
}

pub(crate) fn get(arguments: &Arguments) -> Result<Command> {
    Ok(Command::Get(arguments.required("what")?, arguments.operand("target")?))
}

pub(crate) fn find(arguments: &Arguments) -> Result<Command> {
    let then = match arguments.verb() {
        "list" => Then::List,
        "get" => Then::Get(arguments.required("what")?),
        "exists" => Then::Exists,
        "wait" => Then::Wait,
        "" | "click" | "press" | "tap" => Then::Press,
        "focus" => Then::Focus,
        "fill" => Then::Fill(arguments.required("text")?),
        "type" => Then::Append(arguments.required("text")?),
        other => return arguments.unknown(other),
    };
    let pick = match (arguments.switch("first"), arguments.switch("last")) {
        (_, true) => Some(Pick::Last),
        (true, _) => Some(Pick::First),
        _ => None,
    };
    Ok(Command::Find(Find {
        by: arguments.optional("by")?,
        query: arguments.required("query")?,
        pick,
        then,
    }))
}

pub(crate) fn screenshot(arguments: &Arguments) -> Result<Command> {
    Ok(Command::Screenshot(Screenshot {
        scale: arguments.optional("scale")?,
        overlay_refs: arguments.switch("overlay-refs"),
        crop_on: arguments.optional_operand("crop-on")?,
        whole_page: arguments.switch("fullscreen"),
        tidy_status_bar: arguments.switch("normalize-status-bar"),
        in_terminal: arguments.switch("show"),
    }))
}

pub(crate) fn session(arguments: &Arguments) -> Result<Command> {
    match arguments.verb() {
        "list" => Ok(Command::ListSessions),
        "save-script" => Ok(Command::SaveScript(StepRange {
            from: arguments.optional("from")?,
            to: arguments.optional("to")?,
        })),
        other => arguments.unknown(other),
    }
}
