//! What a running app gives off (log lines, requests, samples) and what is done to it (steps).

mod requests;
mod steps;

use serde::{Deserialize, Serialize};

pub use self::requests::{
    Body, Descent, Exchange, Headers, LARGEST_BODY, Request, RequestPattern, SocketMessage, path_of,
};
pub use self::steps::{Followed, Step};
use crate::ring::Weighed;

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

pub const LONGEST_LOG_LINE: usize = 64_000;
/// A frame this long is a stutter that people notice.
pub const SLOW_FRAME_MS: f32 = 50.0;

pub fn clock(at: Millis, zone: &jiff::tz::TimeZone) -> String {
    let moment = jiff::Timestamp::from_millisecond(at).unwrap_or_default();
    zone.to_datetime(moment).strftime("%H:%M:%S%.3f").to_string()
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    #[default]
    Debug,
    Info,
    Warning,
    Error,
    /// Not from the app: an action, or `logs mark`.
    Mark,
}

impl Level {
    pub fn letter(self) -> char {
        match self {
            Self::Debug => 'D',
            Self::Info => 'I',
            Self::Warning => 'W',
            Self::Error => 'E',
            Self::Mark => '─',
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogLine {
    pub at: Millis,
    pub level: Level,
    pub text: String,
    /// The stack, and logged objects spelled out.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
}

impl LogLine {
    pub fn new(at: Millis, level: Level, text: impl Into<String>) -> Self {
        Self { at, level, text: text.into(), detail: String::new() }
    }
}

impl Weighed for LogLine {
    const MOST_ITEMS: usize = 200_000;

    fn bytes(&self) -> usize {
        self.text.len() + self.detail.len()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub at: Millis,
    pub metric: Metric,
    pub value: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Metric {
    /// The time from one frame to the next, in ms. An idle app draws none.
    Frame,
    /// A stretch of work that blocked the app's main thread, in ms.
    LongTask,
    /// In bytes.
    Memory,
    /// What JavaScript takes of that in a native app, in bytes.
    Heap,
    /// In percent of one core.
    Cpu,
}

impl Sample {
    pub fn is_slow_frame(&self) -> bool {
        self.metric == Metric::Frame && self.value >= SLOW_FRAME_MS
    }
}

impl Weighed for Sample {
    const MOST_ITEMS: usize = 50_000;
}
