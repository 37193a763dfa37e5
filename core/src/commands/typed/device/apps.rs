//! Opening, installing and addressing apps.

use super::{Arguments, Command, DeviceCommand};
use crate::commands::DeviceChoice;
use crate::failure::Result;

#[derive(Clone, Debug, Default)]
pub struct Open {
    /// An app's id or name, a link, or a page's address.
    pub app: Option<String>,
    pub url: Option<String>,
    pub launch_url: Option<String>,
    pub launch_args: Option<String>,
    pub launch_console: Option<String>,
    pub relaunch: bool,
    pub metro: MetroChoice,
    pub headed: bool,
    /// A browser is to imitate a phone.
    pub as_phone: bool,
    pub save_script: Option<String>,
    /// `save_script` may be overwritten.
    pub force: bool,
    pub wire_log: Option<String>,
}

/// Where a React Native app loads from.
#[derive(Clone, Debug, Default)]
pub struct MetroChoice {
    pub host: Option<String>,
    pub port: Option<u32>,
    pub bundle_url: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Metro {
    Reload(MetroChoice),
    Attach,
}

#[derive(Clone, Debug)]
pub struct Install {
    pub app: Option<String>,
    pub source: InstallSource,
    /// The app and its data are removed first.
    pub afresh: bool,
}

#[derive(Clone, Debug)]
pub enum InstallSource {
    File(String),
    /// An HTTP address, or `eas:` and a build's id.
    Url(String),
}

#[derive(Clone, Debug)]
pub struct Prepare {
    pub helper: Helper,
    pub path: Option<String>,
    pub may_download: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Helper {
    AndroidHelper,
    IosRunner,
}

#[derive(Clone, Debug)]
pub struct AppEvent {
    pub name: String,
    pub payload: Option<String>,
}

impl Open {
    /// A flag that names a file for the session itself to write.
    pub fn flag_that_writes(&self) -> Option<&'static str> {
        let files = [
            ("save-script", &self.save_script),
            ("launch-console", &self.launch_console),
            ("wire-log", &self.wire_log),
        ];
        files.into_iter().find(|(_, path)| path.is_some()).map(|(flag, _)| flag)
    }

    /// What a browser goes to.
    pub fn address(&self) -> Option<&str> {
        self.url.as_deref().or(self.app.as_deref())
    }
}

impl MetroChoice {
    fn read(arguments: &Arguments) -> Result<Self> {
        Ok(Self {
            host: arguments.optional("metro-host")?,
            port: arguments.optional("metro-port")?,
            bundle_url: arguments.optional("bundle-url")?,
        })
    }
}

pub(crate) fn open(arguments: &Arguments) -> Result<Command> {
    Ok(Command::Device(DeviceCommand::Open(Box::new(Open {
        app: arguments.optional("app")?,
        url: arguments.optional("url")?,
        launch_url: arguments.optional("launch-url")?,
        launch_args: arguments.optional("launch-args")?,
        launch_console: arguments.optional("launch-console")?,
        relaunch: arguments.switch("relaunch"),
        metro: MetroChoice::read(arguments)?,
        headed: arguments.switch("headed"),
        as_phone: arguments.keyword("device").eq_ignore_ascii_case(DeviceChoice::EMULATED_PHONE),
        save_script: arguments.optional("save-script")?,
        force: arguments.switch("force"),
        wire_log: arguments.optional("wire-log")?,
    }))))
}

pub(crate) fn close(arguments: &Arguments) -> Result<Command> {
    Ok(DeviceCommand::Close { app: arguments.optional("app")? }.into())
}

pub(crate) fn list_apps(arguments: &Arguments) -> Result<Command> {
    Ok(DeviceCommand::Apps { system_too: arguments.switch("all") }.into())
}

fn from_file(arguments: &Arguments, afresh: bool) -> Result<Command> {
    let source = InstallSource::File(arguments.required("path")?);
    Ok(DeviceCommand::Install(Install { app: arguments.optional("app")?, source, afresh }).into())
}

pub(crate) fn install(arguments: &Arguments) -> Result<Command> {
    from_file(arguments, false)
}

pub(crate) fn reinstall(arguments: &Arguments) -> Result<Command> {
    from_file(arguments, true)
}

pub(crate) fn install_from_source(arguments: &Arguments) -> Result<Command> {
    let source = InstallSource::Url(arguments.required("url")?);
    Ok(DeviceCommand::Install(Install { app: None, source, afresh: false }).into())
}

pub(crate) fn prepare(arguments: &Arguments) -> Result<Command> {
    Ok(Command::Device(DeviceCommand::Prepare(Prepare {
        helper: arguments.required("action")?,
        path: arguments.optional("path")?,
        may_download: arguments.switch("yes"),
    })))
}

pub(crate) fn push(arguments: &Arguments) -> Result<Command> {
    Ok(DeviceCommand::Push {
        app: arguments.required("app")?,
        payload: arguments.required("payload")?,
    }
    .into())
}

pub(crate) fn trigger_app_event(arguments: &Arguments) -> Result<Command> {
    let event =
        AppEvent { name: arguments.required("event")?, payload: arguments.optional("payload")? };
    Ok(DeviceCommand::AppEvent(event).into())
}

pub(crate) fn metro(arguments: &Arguments) -> Result<Command> {
    match arguments.verb() {
        "reload" => Ok(DeviceCommand::Metro(Metro::Reload(MetroChoice::read(arguments)?)).into()),
        "attach" => Ok(DeviceCommand::Metro(Metro::Attach).into()),
        other => arguments.unknown(other),
    }
}

pub(crate) fn react_native(arguments: &Arguments) -> Result<Command> {
    match arguments.verb() {
        "dismiss-overlay" => Ok(DeviceCommand::DismissOverlay.into()),
        "dev-menu" => Ok(DeviceCommand::DevMenu.into()),
        other => arguments.unknown(other),
    }
}
