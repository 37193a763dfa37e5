//! `wait` and `is`.

use std::time::Duration;

use super::{Arguments, Command, Operand};
use crate::failure::{Failure, Result};

const QUIET: Duration = Duration::from_millis(500);

#[derive(Clone, Debug)]
pub enum Wait {
    Time(Duration),
    /// Until the screen has been still for this long.
    Stable(Duration),
    Until(Condition),
}

#[derive(Clone, Debug)]
pub enum Condition {
    Presence(Presence, Operand),
    State(ElementState, Operand),
    HasText(Operand, String),
    /// Anywhere in the tree.
    TextShown(String),
    Answered {
        method: String,
        url: String,
        status: Option<u32>,
    },
    Logged(String),
    ErrorFree,
}

/// These take any number of matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Presence {
    Exists,
    Absent,
    Hidden,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum ElementState {
    Visible,
    Editable,
    Selected,
    Focused,
    Checked,
    Unchecked,
    Enabled,
    Disabled,
}

impl Condition {
    pub fn target(&self) -> Option<&Operand> {
        match self {
            Self::Presence(_, target) | Self::State(_, target) | Self::HasText(target, _) => {
                Some(target)
            }
            Self::TextShown(_) | Self::Answered { .. } | Self::Logged(_) | Self::ErrorFree => None,
        }
    }
}

pub(crate) fn wait(arguments: &Arguments) -> Result<Command> {
    if let Some(time) = arguments.milliseconds("ms")? {
        return Ok(Command::Wait(Wait::Time(time)));
    }
    let condition = match arguments.verb() {
        "stable" => {
            return Ok(Command::Wait(Wait::Stable(
                arguments.milliseconds("quiet")?.unwrap_or(QUIET),
            )));
        }
        "handback" => return Ok(Command::WaitForHandback),
        "" => Condition::Presence(Presence::Exists, arguments.operand("target")?),
        "absent" => Condition::Presence(Presence::Absent, arguments.operand("target")?),
        "text" => Condition::TextShown(awaited_text(arguments)?),
        "log" => Condition::Logged(awaited_text(arguments)?),
        "request" => Condition::Answered {
            method: arguments.required("method")?,
            url: arguments.required("url")?,
            status: arguments.optional("status")?,
        },
        other => return arguments.unknown(other),
    };
    Ok(Command::Wait(Wait::Until(condition)))
}

fn awaited_text(arguments: &Arguments) -> Result<String> {
    Some(arguments.required::<String>("text")?).filter(|text| !text.trim().is_empty()).ok_or_else(
        || {
            Failure::invalid("An empty text is always there, so this wait could not fail.")
                .hint("Check the variable that gives it.")
        },
    )
}

pub(crate) fn is(arguments: &Arguments) -> Result<Command> {
    Ok(Command::Is(match arguments.keyword("predicate") {
        "error-free" => Condition::ErrorFree,
        "text" => Condition::HasText(arguments.operand("target")?, arguments.required("text")?),
        other if let Ok(presence) = other.parse() => {
            Condition::Presence(presence, arguments.operand("target")?)
        }
        _ => Condition::State(arguments.required("predicate")?, arguments.operand("target")?),
    }))
}
