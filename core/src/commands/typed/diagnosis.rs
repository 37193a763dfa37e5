//! Logs, requests, performance and the journal.

use super::device::DeviceCommand;
use super::{Arguments, Command};
use crate::failure::Result;

#[derive(Clone, Debug)]
pub enum Logs {
    Tail(Option<usize>),
    Mark(String),
    Clear,
    Path,
    /// agent-device's `start`, `stop` and `doctor`, of which there is no need here.
    Capture,
}

#[derive(Clone, Copy, Debug)]
pub struct Requests {
    pub limit: Option<usize>,
    pub include: Include,
}

/// How much of each request to print.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Include {
    #[default]
    Summary,
    Headers,
    Body,
    All,
}

#[derive(Clone, Debug)]
pub struct Mock {
    pub method: String,
    pub url: String,
    pub status: u32,
    pub body: String,
    pub content_type: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Perf {
    /// Frame times, memory and CPU as they are now.
    Summary,
    MemorySnapshot,
    StartCpu,
    StopCpu,
    ReportCpu,
    StartTrace,
    StopTrace,
}

#[derive(Clone, Copy, Debug)]
pub struct Events {
    pub limit: Option<usize>,
    pub cursor: Option<u64>,
}

pub(crate) fn logs(arguments: &Arguments) -> Result<Command> {
    Ok(Command::Logs(match arguments.verb() {
        "tail" => Logs::Tail(arguments.optional("limit")?),
        "mark" => Logs::Mark(arguments.optional("text")?.unwrap_or_default()),
        "clear" => Logs::Clear,
        "path" => Logs::Path,
        "start" | "stop" | "doctor" => Logs::Capture,
        other => return arguments.unknown(other),
    }))
}

pub(crate) fn network(arguments: &Arguments) -> Result<Command> {
    match arguments.verb() {
        "dump" | "log" => Ok(Command::Requests(Requests {
            limit: arguments.optional("limit")?,
            include: arguments.optional("include")?.unwrap_or_default(),
        })),
        "har" => Ok(Command::Har),
        "mock" => Ok(Command::Device(DeviceCommand::Mock(Mock {
            method: arguments.required("method")?,
            url: arguments.required("url")?,
            status: arguments.required("status")?,
            body: arguments.optional("body")?.unwrap_or_default(),
            content_type: arguments.optional("content-type")?,
        }))),
        "unmock" => Ok(DeviceCommand::Unmock.into()),
        other => arguments.unknown(other),
    }
}

pub(crate) fn perf(arguments: &Arguments) -> Result<Command> {
    let perf = match (arguments.keyword("area"), arguments.verb()) {
        ("frames", "") | ("memory", "" | "sample") => Perf::Summary,
        ("memory", "snapshot") => Perf::MemorySnapshot,
        ("cpu", "start") => Perf::StartCpu,
        ("cpu", "stop") => Perf::StopCpu,
        ("cpu", "report") => Perf::ReportCpu,
        ("trace", "start") => Perf::StartTrace,
        ("trace", "stop") => Perf::StopTrace,
        (_, other) => return arguments.unknown(other),
    };
    Ok(DeviceCommand::Perf(perf).into())
}

pub(crate) fn events(arguments: &Arguments) -> Result<Command> {
    Ok(Command::Events(Events {
        limit: arguments.optional("limit")?,
        cursor: arguments.optional("cursor")?,
    }))
}
