//! Commands as types. An [`Action`] is parsed into one once, and nothing after that reads it by
//! name.

pub mod acting;
mod arguments;
pub mod checking;
mod choice;
pub mod device;
pub mod diagnosis;
pub mod local;
pub mod looking;
pub mod pairing;

use crate::failure::Failure;
use crate::notes::Note;
use std::time::Duration;

use self::acting::{Gesture, KeyPress, Press, Scroll, TextEntry};
pub(super) use self::arguments::Arguments;
pub use self::arguments::{Annotation, Operand};
use self::checking::{Condition, Wait};
pub use self::choice::{DeviceChoice, DeviceClass, Route, SessionChoice};
use self::device::DeviceCommand;
use self::diagnosis::{Events, Logs, Requests};
use self::local::Local;
use self::looking::{DiffScreenshot, Find, Property, Screenshot, Snapshot, StepRange};
use self::pairing::Supervision;
use super::Action;
use crate::failure::Result;
use crate::platform::Platform;

#[derive(Clone, Debug)]
pub enum Command {
    ListSessions,
    SaveScript(StepRange),
    ListDevices,
    Capabilities,
    Export,
    Boot {
        headless: bool,
    },
    Shutdown,

    Snapshot(Snapshot),
    DiffSnapshot(Snapshot),
    DiffScreenshot(DiffScreenshot),
    Get(Property, Operand),
    Find(Find),
    Screenshot(Screenshot),
    ReadDialog,

    Press(Press),
    LongPress(Press),
    Hover(Operand),
    Focus(Operand),
    Fill(Operand, TextEntry),
    Type(TextEntry),
    /// This text, or else what the clipboard holds.
    Paste(Option<String>),
    Key(KeyPress),
    /// The keyboard's Enter or Return.
    Enter,
    Select {
        target: Operand,
        option: String,
    },
    /// With no target, the files go to the chooser that is open.
    Upload {
        target: Option<Operand>,
        files: Vec<String>,
    },
    Scroll(Scroll),
    Swipe(Gesture),
    Gesture(Gesture),

    Wait(Wait),
    WaitForDialog,
    Is(Condition),

    Logs(Logs),
    Requests(Requests),
    Har,
    Events(Events),

    Ask(String),
    WaitForHandback,
    Supervise(Supervision),

    /// One that a backend runs.
    Device(DeviceCommand),
    /// One that runs in the `tapdeck` program itself.
    Local(Local),
}

/// A command, with the flags that many commands share.
#[derive(Clone, Debug)]
pub struct Invocation {
    pub command: Command,
    pub session: SessionChoice,
    pub device: DeviceChoice,
    pub file: FileChoice,
    pub timeout: Option<Duration>,
    pub settle: bool,
    pub no_record: bool,
    pub json: bool,
    pub notes: Vec<Note>,
}

/// Where the client puts the file that a command produces.
#[derive(Clone, Debug, Default)]
pub struct FileChoice {
    pub path: Option<String>,
    /// `None` if the command has no `--force`. It then replaces only a file of the same kind.
    pub force: Option<bool>,
}

impl Action {
    pub fn parse(&self) -> Result<Invocation> {
        let arguments = Arguments::of(self);
        let command = (self.spec.parse)(&arguments)?;
        let shared = arguments.shared();
        let file = FileChoice {
            path: shared.optional("path")?.or(shared.optional("out")?),
            force: self.spec.flag("force").map(|_| shared.switch("force")),
        };
        Ok(Invocation {
            session: SessionChoice::read(&shared)?,
            device: DeviceChoice::read(&shared, &command)?,
            timeout: shared.milliseconds("timeout")?,
            settle: shared.switch("settle"),
            no_record: shared.switch("no-record"),
            json: shared.switch("json"),
            notes: self.text(Self::NOTES).lines().map(Note::parse).collect::<Result<_>>()?,
            command,
            file,
        })
    }

    /// As [`Command::ends_session`].
    pub fn ends_session(&self, platform: Option<Platform>) -> bool {
        self.parse().is_ok_and(|parsed| parsed.command.ends_session(platform))
    }
}

impl Command {
    /// `close APP` only stops that app, except in a browser, where the page is all that there is.
    pub fn ends_session(&self, platform: Option<Platform>) -> bool {
        let Self::Device(DeviceCommand::Close { app }) = self else { return false };
        app.is_none() || platform.is_some_and(Platform::is_browser)
    }

    /// Whether the daemon needs its client's environment for it, even with a device at hand.
    pub fn starts_programs(&self) -> bool {
        matches!(self, Self::ListSessions | Self::Device(DeviceCommand::StartFilm(_)))
    }

    pub fn check_for_script(&self) -> Result<()> {
        match self {
            Self::DiffScreenshot(diff) if diff.baseline.is_none() => {
                Err(Failure::invalid("`diff screenshot` needs --baseline PATH."))
            }
            _ => Ok(()),
        }
    }

    pub fn as_open(&self) -> Option<&device::Open> {
        match self {
            Self::Device(DeviceCommand::Open(open)) => Some(open),
            _ => None,
        }
    }

    /// The element that it is about, where its first argument names one.
    pub fn target(&self) -> Option<&Operand> {
        match self {
            Self::Upload { target, .. } => target.as_ref(),
            Self::Press(Press { target, .. })
            | Self::LongPress(Press { target, .. })
            | Self::Get(_, target)
            | Self::Hover(target)
            | Self::Focus(target)
            | Self::Fill(target, _)
            | Self::Select { target, .. } => Some(target),
            Self::Is(condition) | Self::Wait(Wait::Until(condition)) => condition.target(),
            _ => None,
        }
    }

    /// The client's files that the device is to be given.
    pub fn input_files(&self) -> &[String] {
        match self {
            Self::Upload { files, .. } => files,
            Self::Device(command) => command.input_file().map_or(&[], std::slice::from_ref),
            _ => &[],
        }
    }
}

impl From<DeviceCommand> for Command {
    fn from(command: DeviceCommand) -> Self {
        Self::Device(command)
    }
}

impl From<Local> for Command {
    fn from(command: Local) -> Self {
        Self::Local(command)
    }
}
