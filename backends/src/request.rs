//! A command on its way to a backend, and the backend's answer.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};
use tapdeck_core::commands::Action;
use tapdeck_core::commands::device::DeviceCommand;

#[derive(Clone, Copy)]
pub struct DeviceRequest<'a> {
    pub command: &'a DeviceCommand,
    /// As `--timeout` gives it.
    pub timeout: Option<Duration>,
    written: &'a Action,
}

impl<'a> DeviceRequest<'a> {
    /// `written` is the action that `command` was parsed from.
    pub fn new(command: &'a DeviceCommand, timeout: Option<Duration>, written: &'a Action) -> Self {
        Self { command, timeout, written }
    }

    /// The command's name and keyword, for a message.
    pub(crate) fn words(&self) -> String {
        format!("{} {}", self.written.name(), self.written.verb()).trim_end().into()
    }

    pub(crate) fn name(&self) -> &'static str {
        self.written.name()
    }

    /// Whether it may change the app.
    pub(crate) fn acts(&self) -> bool {
        self.written.category() == tapdeck_core::commands::Category::Acts
    }

    /// Only for the bridge, which passes on flags that mean nothing to us.
    pub(crate) fn verbatim(&self) -> &'a Action {
        self.written
    }
}

#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub text: String,
    pub data: Value,
    /// The device was read back, and had the state that was asked for.
    pub confirmed: bool,
    /// A dialog holds the command back, so nothing on the screen is its effect.
    pub is_held: bool,
    /// What to write to the file that the command names.
    pub file: Option<String>,
    /// The id of the app that `open` has opened, on a device that has apps.
    pub opened: Option<String>,
    /// The film that is being made, or was saved.
    pub path: Option<PathBuf>,
}

impl Answer {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn keyboard(is_shown: bool) -> Self {
        let said = if is_shown { "The keyboard is showing." } else { "The keyboard is hidden." };
        Self::new(said).with(json!({ "visible": is_shown })).confirmed(true)
    }

    pub fn film(text: String, path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self { data: json!({ "path": path }), path: Some(path), ..Self::new(text) }
    }

    pub fn opened(self, app: Option<String>) -> Self {
        Self { opened: app, ..self }
    }

    pub fn clipboard(text: String) -> Self {
        Self::new(&text).with(json!({ "text": text }))
    }

    pub fn apps(apps: Vec<String>) -> Self {
        let none = "No apps were installed by a user; --all lists the system's.";
        Self::new(if apps.is_empty() { none.into() } else { apps.join("\n") })
            .with(json!({ "apps": apps }))
    }

    pub fn with(self, data: Value) -> Self {
        Self { data, ..self }
    }

    pub fn confirmed(self, confirmed: bool) -> Self {
        Self { confirmed, ..self }
    }
}
