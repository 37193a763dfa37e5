//! The journal: what was done to the app, and what followed.

use serde::{Deserialize, Serialize};

use super::Millis;
use crate::failure::Delivery;
use crate::ring::Weighed;
use crate::text;

/// One entry of the journal: an action or a check, refused ones included.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Step {
    pub number: u64,
    pub at: Millis,
    pub by: String,
    /// As it is written in a script.
    pub line: String,
    /// The line of the session's script that it made or ran.
    pub line_id: Option<u64>,
    pub delivery: Option<Delivery>,
    pub failure: Option<String>,
    pub duration_ms: Option<u64>,
    pub followed: Followed,
}

impl Weighed for Step {
    const MOST_ITEMS: usize = 100_000;

    fn bytes(&self) -> usize {
        self.line.len()
    }
}

/// What happened between an action and the next one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Followed {
    pub added: usize,
    pub removed: usize,
    pub changed: usize,
    pub requests: usize,
    pub failed_requests: usize,
    pub errors: usize,
    pub slow_frames: usize,
}

impl Followed {
    /// Short phrases, each with whether it tells of trouble.
    pub fn phrases(&self) -> Vec<(String, bool)> {
        let all = [
            (self.added, format!("+{}", self.added), false),
            (self.removed, format!("-{}", self.removed), false),
            (self.changed, format!("~{}", self.changed), false),
            (self.requests, format!("{} req", self.requests), false),
            (self.failed_requests, format!("{} failed", self.failed_requests), true),
            (self.errors, text::plural(self.errors, "error"), true),
            (self.slow_frames, format!("{} slow", self.slow_frames), true),
        ];
        all.into_iter()
            .filter(|(count, ..)| *count > 0)
            .map(|(_, phrase, trouble)| (phrase, trouble))
            .collect()
    }
}
