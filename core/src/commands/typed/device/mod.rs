//! Commands that are wholly the device's business, which a backend runs.

mod apps;
mod state;

pub use self::apps::*;
pub use self::state::*;
use super::diagnosis::{Mock, Perf};
use super::{Arguments, Command};
use crate::failure::Result;
use std::time::Duration;

#[derive(Clone, Debug)]
pub enum DeviceCommand {
    Open(Box<Open>),
    Close { app: Option<String> },
    Back(BackBy),
    Reload,
    AppState,
    Components { query: String },
    AnswerDialog(DialogAnswer),
    KeyboardStatus,
    DismissKeyboard,
    Tabs(Tabs),
    Mock(Mock),
    Unmock,
    Perf(Perf),
    StartFilm(Filming),
    StopFilm,

    Viewport(Viewport),
    Turn(Orientation),
    ReadClipboard,
    WriteClipboard(String),
    Setting(Setting),
    Cookies(Cookies),
    Storage(StorageArea, WebStorage),

    Apps { system_too: bool },
    Install(Install),
    Prepare(Prepare),
    Metro(Metro),
    HardwareButton(ButtonPress),
    RemoteButton(ButtonPress),
    Home,
    AppSwitcher,
    ActionButton,
    Push { app: String, payload: String },
    AppEvent(AppEvent),
    Fold { pose: Option<String>, has_keyframes: bool },
    Shake,
    DismissOverlay,
    DevMenu,
    Relayed(Relayed),
}

/// Commands that only agent-device runs. The bridge passes their words on as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relayed {
    Runtime,
    Audio,
    Trace,
    Debug,
    Artifacts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BackBy {
    /// The app's own way, and only while that app is in front.
    App,
    System,
}

#[derive(Clone, Debug)]
pub struct DialogAnswer {
    pub accepts: bool,
    pub text: Option<String>,
    pub record_as: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tabs {
    List,
    Switch(u32),
    /// The one in front, if none is named.
    Close(Option<u32>),
}

#[derive(Clone, Debug)]
pub struct Filming {
    /// The client chooses one if the user has not.
    pub path: String,
    pub fps: Option<u32>,
    pub high_quality: bool,
}

#[derive(Clone, Debug)]
pub struct ButtonPress {
    pub button: String,
    pub is_long: bool,
}

impl DeviceCommand {
    /// How long it may take in a healthy app, beyond a prompt answer.
    pub fn usual_length(&self) -> Duration {
        Duration::from_secs(match self {
            Self::Open(_) | Self::Reload | Self::Back(_) | Self::AnswerDialog(_) => 30,
            Self::Perf(Perf::Summary) => 0,
            Self::Perf(_) => 120,
            _ => 0,
        })
    }

    pub(super) fn input_file(&self) -> Option<&String> {
        match self {
            Self::Install(Install { source: InstallSource::File(path), .. }) => Some(path),
            Self::Prepare(prepare) => prepare.path.as_ref(),
            _ => None,
        }
    }

    /// Whether its effect may show on the screen, so that a slow look beforehand is worth its time.
    pub fn may_show(&self) -> bool {
        !matches!(
            self,
            Self::Install(_)
                | Self::Prepare(_)
                | Self::Setting(_)
                | Self::WriteClipboard(_)
                | Self::Close { .. }
        )
    }
}

pub(crate) fn back(arguments: &Arguments) -> Result<Command> {
    Ok(DeviceCommand::Back(if arguments.switch("system") { BackBy::System } else { BackBy::App })
        .into())
}

pub(crate) fn components(arguments: &Arguments) -> Result<Command> {
    Ok(DeviceCommand::Components { query: arguments.optional("query")?.unwrap_or_default() }.into())
}

pub(crate) fn alert(arguments: &Arguments) -> Result<Command> {
    match arguments.verb() {
        "get" => Ok(Command::ReadDialog),
        "wait" => Ok(Command::WaitForDialog),
        verb @ ("accept" | "dismiss") => {
            Ok(Command::Device(DeviceCommand::AnswerDialog(DialogAnswer {
                accepts: verb == "accept",
                text: arguments.optional("text")?,
                record_as: arguments.optional("record-as")?,
            })))
        }
        other => arguments.unknown(other),
    }
}

pub(crate) fn tabs(arguments: &Arguments) -> Result<Command> {
    let tabs = match arguments.verb() {
        "list" => Tabs::List,
        "switch" => Tabs::Switch(arguments.required("tab")?),
        "close" => Tabs::Close(arguments.optional("tab")?),
        other => return arguments.unknown(other),
    };
    Ok(DeviceCommand::Tabs(tabs).into())
}

pub(crate) fn record(arguments: &Arguments) -> Result<Command> {
    match arguments.verb() {
        "start" => Ok(Command::Device(DeviceCommand::StartFilm(Filming {
            path: arguments.optional("path")?.unwrap_or_default(),
            fps: arguments.optional("fps")?,
            high_quality: arguments.keyword("quality") == "high",
        }))),
        "stop" => Ok(DeviceCommand::StopFilm.into()),
        other => arguments.unknown(other),
    }
}

pub(crate) fn hardware_button(arguments: &Arguments) -> Result<Command> {
    let press = ButtonPress {
        button: arguments.required("button")?,
        is_long: arguments.verb() == "longpress",
    };
    Ok(DeviceCommand::HardwareButton(press).into())
}

pub(crate) fn tv_remote(arguments: &Arguments) -> Result<Command> {
    let is_held = arguments.milliseconds("duration-ms")?.is_some_and(|held| !held.is_zero());
    let is_long = is_held || arguments.verb() == "longpress";
    Ok(DeviceCommand::RemoteButton(ButtonPress { button: arguments.required("button")?, is_long })
        .into())
}

pub(crate) fn fold(arguments: &Arguments) -> Result<Command> {
    Ok(DeviceCommand::Fold {
        pose: arguments.optional("pose")?,
        has_keyframes: arguments.switch("keyframes"),
    }
    .into())
}

pub(crate) fn boot(arguments: &Arguments) -> Result<Command> {
    Ok(Command::Boot { headless: arguments.switch("headless") })
}
