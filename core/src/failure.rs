//! How a command fails, and how far its input got.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// The error codes are agent-device's, so that its users' programs keep working.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    AmbiguousMatch,
    AppNotInstalled,
    CommandFailed,
    DeviceInUse,
    DeviceNotFound,
    InvalidArgs,
    ReplayDivergence,
    SessionNotFound,
    ToolMissing,
    Unauthorized,
    UnsupportedOperation,
    UnsupportedPlatform,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Delivery {
    /// Sent, and its effect was seen.
    Checked,
    /// Sent, and no effect was confirmed.
    Sent,
    /// Something failed part-way.
    MaybeSent,
    /// Nothing reached the device.
    NotSent,
}

/// The reasons of failures that are no fault of the app's.
pub mod interruption {
    pub const CANCELLED: &str = "cancelled";
    pub const TEST_TIMEOUT: &str = "test_timeout";
    pub const DEVICE_LOST: &str = "device_lost";
    pub const CONNECTION_LOST: &str = "connection_lost";
    pub const NOT_RECORDED: &str = "not_recorded";
    pub const STUCK: &str = "app_stuck";
    pub const ALL: [&str; 6] =
        [CANCELLED, TEST_TIMEOUT, DEVICE_LOST, CONNECTION_LOST, NOT_RECORDED, STUCK];
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub code: Code,
    pub message: String,
    /// What to try next.
    pub hint: Option<String>,
    #[serde(default)]
    pub details: Box<Map<String, Value>>,
}

impl Failure {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None, details: Box::default() }
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(Code::CommandFailed, message)
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidArgs, message)
    }

    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new(Code::UnsupportedOperation, message)
    }

    /// For what should never happen, and is no mistake of the user's.
    pub fn unexpected(message: impl Into<String>) -> Self {
        Self::failed(message)
            .hint("Try again. If it goes on, please report it, with what `tapdeck doctor` prints.")
    }

    pub fn cancelled() -> Self {
        Self::failed("Cancelled.").reason(interruption::CANCELLED)
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Replaces the hint if one of `known` is close to a mistyped word.
    pub fn suggest<'a>(self, word: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        Self { hint: crate::text::suggestion(word, known).or(self.hint), ..self }
    }

    pub fn message_and_hint(&self) -> String {
        format!("{self} {}", self.hint.as_deref().unwrap_or_default())
    }

    pub fn detail(mut self, key: &str, value: impl Serialize) -> Self {
        self.details.insert(key.into(), json!(value));
        self
    }

    /// A stable word for programs to branch on.
    pub fn reason(self, reason: &str) -> Self {
        self.detail("reason", reason)
    }

    pub fn has_reason(&self, reason: &str) -> bool {
        self.details.get("reason").is_some_and(|own| own == reason)
    }

    pub fn delivery(&self) -> Option<Delivery> {
        Delivery::deserialize(self.details.get("delivery")?).ok()
    }

    /// Names the failed step, as the session would record it.
    pub fn in_step(self, line: &str) -> Self {
        self.detail("command", line)
    }

    pub fn step_line(&self) -> Option<&str> {
        self.details.get("command")?.as_str()
    }

    /// The elements that the user may have meant, as snapshot lines.
    pub fn candidates(&self) -> impl Iterator<Item = &str> {
        let list = self.details.get("candidates").and_then(Value::as_array);
        list.into_iter().flatten().filter_map(Value::as_str)
    }

    /// The whole failure as a person or an agent reads it.
    pub fn report(&self) -> String {
        let delivery = self.delivery().map(|word| format!(", {word}")).unwrap_or_default();
        let mut report = format!("Error ({}{delivery}): {}", self.code, self.message);
        report.extend(self.candidates().map(|line| format!("\n  {line}")));
        report.extend(self.hint.iter().map(|hint| format!("\nHint: {hint}")));
        report
    }
}
