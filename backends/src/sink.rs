//! The way from a backend to its session.

use std::sync::Arc;
use tapdeck_core::notes::Sign;

use tapdeck_core::feed::{Picture, Stream};
use tapdeck_core::streams::{LogLine, Request, Sample};

/// Where a backend reports what happens. Calls must return at once.
pub trait Sink: Send + Sync {
    fn log(&self, line: LogLine);

    /// Returns a number for [`Self::amend_request`].
    fn request(&self, request: Request) -> u64;

    fn amend_request(&self, number: u64, amend: &mut dyn FnMut(&mut Request));

    fn samples(&self, samples: &[Sample]);

    fn picture(&self, picture: Picture);

    fn sign(&self, sign: Sign);

    /// The tree may have changed.
    fn stirred(&self);

    /// Says why a stream has no source and how to get one. An empty reason means that it has one.
    fn explain(&self, stream: Stream, reason: &str);

    /// What another tool has done on the device. It goes into the journal, and not into the script.
    fn foreign_step(&self, by: &str, line: &str, failure: Option<&str>);

    /// Masks the session's secrets, in text that a backend writes to a file itself.
    fn conceal(&self, text: &str) -> String;
}

/// For a visit to a device that no session watches.
pub struct Nowhere;

impl Sink for Nowhere {
    fn log(&self, _: LogLine) {}

    fn request(&self, _: Request) -> u64 {
        0
    }

    fn amend_request(&self, _: u64, _: &mut dyn FnMut(&mut Request)) {}

    fn samples(&self, _: &[Sample]) {}

    fn picture(&self, _: Picture) {}

    fn sign(&self, _: Sign) {}

    fn stirred(&self) {}

    fn explain(&self, _: Stream, _: &str) {}

    fn foreign_step(&self, _: &str, _: &str, _: Option<&str>) {}

    fn conceal(&self, text: &str) -> String {
        text.into()
    }
}

pub type SharedSink = Arc<dyn Sink>;
