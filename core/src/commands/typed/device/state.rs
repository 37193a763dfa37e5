//! The device's screen, settings and stored data.

use std::fmt;

use super::{Arguments, Command, DeviceCommand};
use crate::failure::Result;

#[derive(Clone, Copy, Debug)]
pub struct Viewport {
    pub size: (u32, u32),
    pub touch: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Orientation {
    Portrait,
    LandscapeLeft,
    PortraitUpsideDown,
    LandscapeRight,
}

/// Each `bool` says whether it is to be on.
#[derive(Clone, Debug)]
pub enum Setting {
    Appearance(Appearance),
    Place { latitude: f64, longitude: f64 },
    Location(bool),
    Animations(bool),
    Wifi(bool),
    Airplane(bool),
    Offline(bool),
    Permission(Permission),
    ClearAppState { app: Option<String> },
    Biometric(Sensor, SensorEvent),
    ResetKeychain,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Appearance {
    Light,
    Dark,
    Toggle,
}

#[derive(Clone, Debug)]
pub struct Permission {
    pub change: PermissionChange,
    pub name: String,
    pub mode: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum PermissionChange {
    Grant,
    Deny,
    Reset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Sensor {
    FaceId,
    TouchId,
    Fingerprint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum SensorEvent {
    Match,
    NonMatch,
    Enroll,
    Unenroll,
}

#[derive(Clone, Debug)]
pub enum Cookies {
    List,
    Set { name: String, value: String, http_only: bool },
    Delete(String),
    Clear,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum StorageArea {
    #[default]
    Local,
    Session,
}

#[derive(Clone, Debug)]
pub enum WebStorage {
    List,
    Get(String),
    Set { name: String, value: String },
    Delete(String),
    Clear,
}

impl Orientation {
    /// Counter-clockwise, from upright.
    pub fn quarter_turns(self) -> u16 {
        match self {
            Self::Portrait => 0,
            Self::LandscapeLeft => 1,
            Self::PortraitUpsideDown => 2,
            Self::LandscapeRight => 3,
        }
    }
}

impl Setting {
    /// The first word after `settings`.
    pub fn name(&self) -> String {
        self.to_string().split(' ').next().unwrap_or_default().into()
    }
}

/// Its name and state, as they are typed.
impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = |is_on: &bool| if *is_on { "on" } else { "off" };
        match self {
            Self::Appearance(appearance) => write!(f, "appearance {appearance}"),
            Self::Place { .. } => write!(f, "location set"),
            Self::Location(is_on) => write!(f, "location {}", state(is_on)),
            Self::Animations(is_on) => write!(f, "animations {}", state(is_on)),
            Self::Wifi(is_on) => write!(f, "wifi {}", state(is_on)),
            Self::Airplane(is_on) => write!(f, "airplane {}", state(is_on)),
            Self::Offline(is_on) => write!(f, "offline {}", state(is_on)),
            Self::Permission(permission) => write!(f, "permission {}", permission.change),
            Self::ClearAppState { .. } => write!(f, "clear-app-state"),
            Self::Biometric(sensor, event) => write!(f, "{sensor} {event}"),
            Self::ResetKeychain => write!(f, "reset-keychain clear"),
        }
    }
}

pub(crate) fn viewport(arguments: &Arguments) -> Result<Command> {
    let size = (arguments.required("width")?, arguments.required("height")?);
    Ok(DeviceCommand::Viewport(Viewport { size, touch: arguments.switch("touch") }).into())
}

pub(crate) fn orientation(arguments: &Arguments) -> Result<Command> {
    Ok(DeviceCommand::Turn(arguments.required("orientation")?).into())
}

pub(crate) fn clipboard(arguments: &Arguments) -> Result<Command> {
    match arguments.verb() {
        "read" => Ok(DeviceCommand::ReadClipboard.into()),
        "write" => Ok(DeviceCommand::WriteClipboard(arguments.required("text")?).into()),
        other => arguments.unknown(other),
    }
}

pub(crate) fn settings(arguments: &Arguments) -> Result<Command> {
    let state = arguments.keyword("state");
    let is_on = state == "on";
    let setting = match arguments.keyword("setting") {
        "appearance" => Setting::Appearance(arguments.required("state")?),
        "location" if state == "set" => Setting::Place {
            latitude: arguments.required("latitude")?,
            longitude: arguments.required("longitude")?,
        },
        "location" => Setting::Location(is_on),
        "animations" => Setting::Animations(is_on),
        "wifi" => Setting::Wifi(is_on),
        "airplane" => Setting::Airplane(is_on),
        "offline" => Setting::Offline(is_on),
        "permission" => Setting::Permission(Permission {
            change: arguments.required("state")?,
            name: arguments.required("permission")?,
            mode: arguments.optional("mode")?,
        }),
        "clear-app-state" => Setting::ClearAppState { app: arguments.optional("app")? },
        "reset-keychain" => Setting::ResetKeychain,
        _ => Setting::Biometric(arguments.required("setting")?, arguments.required("state")?),
    };
    Ok(DeviceCommand::Setting(setting).into())
}

pub(crate) fn cookies(arguments: &Arguments) -> Result<Command> {
    let cookies = match arguments.verb() {
        "list" => Cookies::List,
        "set" => Cookies::Set {
            name: arguments.required("name")?,
            value: arguments.required("value")?,
            http_only: arguments.switch("http-only"),
        },
        "delete" => Cookies::Delete(arguments.required("name")?),
        "clear" => Cookies::Clear,
        other => return arguments.unknown(other),
    };
    Ok(DeviceCommand::Cookies(cookies).into())
}

pub(crate) fn storage(arguments: &Arguments) -> Result<Command> {
    let storage = match arguments.verb() {
        "list" => WebStorage::List,
        "get" => WebStorage::Get(arguments.required("name")?),
        "set" => WebStorage::Set {
            name: arguments.required("name")?,
            value: arguments.required("value")?,
        },
        "delete" => WebStorage::Delete(arguments.required("name")?),
        "clear" => WebStorage::Clear,
        other => return arguments.unknown(other),
    };
    Ok(DeviceCommand::Storage(arguments.optional("area")?.unwrap_or_default(), storage).into())
}
