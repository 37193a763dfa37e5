//! What a person and an agent say to each other.

use super::{Arguments, Command};
use crate::failure::Result;

/// The commands that only the person at a console has.
#[derive(Clone, Debug)]
pub enum Supervision {
    TakeOver,
    HandBack { note: String },
    Stop,
    Resume,
    Approval(bool),
    Answer { allows: bool, note: String, question: Option<u64> },
    Point(String),
}

pub(crate) fn ask(arguments: &Arguments) -> Result<Command> {
    arguments.required("text").map(Command::Ask)
}

pub(crate) fn handback(arguments: &Arguments) -> Result<Command> {
    Ok(Command::Supervise(Supervision::HandBack {
        note: arguments.optional("text")?.unwrap_or_default(),
    }))
}

pub(crate) fn approval(arguments: &Arguments) -> Result<Command> {
    Ok(Command::Supervise(Supervision::Approval(arguments.keyword("state") == "on")))
}

pub(crate) fn answer(arguments: &Arguments) -> Result<Command> {
    Ok(Command::Supervise(Supervision::Answer {
        allows: arguments.keyword("verdict") == "allow",
        note: arguments.optional("text")?.unwrap_or_default(),
        question: arguments.optional("question")?,
    }))
}

pub(crate) fn point(arguments: &Arguments) -> Result<Command> {
    Ok(Command::Supervise(Supervision::Point(arguments.required("text")?)))
}
