//! The console's copy of a session, live or as a past step left it.

use std::sync::Arc;

use tapdeck_core::feed::{Aftermath, Picture, Status};
use tapdeck_core::ring::Ring;
use tapdeck_core::script::Document;
use tapdeck_core::streams::{LogLine, Millis, Request, Sample, Step};
use tapdeck_core::tree::Tree;

#[derive(Default)]
pub struct Mirror {
    pub status: Status,
    pub live_tree: Arc<Tree>,
    pub live_picture: Option<Picture>,
    pub logs: Ring<LogLine>,
    pub logs_cleared: u64,
    pub requests: Ring<Request>,
    pub samples: Ring<Sample>,
    pub steps: Ring<Step>,
    pub script: Document,
    pub aftermath: Aftermath,
    pub past: Option<Past>,
}

pub struct Past {
    pub step: u64,
    pub until: Millis,
    pub tree: Arc<Tree>,
    pub picture: Option<Picture>,
}

impl Mirror {
    pub fn tree(&self) -> &Arc<Tree> {
        self.past.as_ref().map_or(&self.live_tree, |past| &past.tree)
    }

    pub fn picture(&self) -> Option<&Picture> {
        self.past.as_ref().map_or(self.live_picture.as_ref(), |past| past.picture.as_ref())
    }

    /// Nothing later than this is shown.
    pub fn until(&self) -> Millis {
        self.past.as_ref().map_or(Millis::MAX, |past| past.until)
    }

    pub fn step(&self, number: u64) -> Option<&Step> {
        self.steps.get(number.checked_sub(1)?)
    }
}
