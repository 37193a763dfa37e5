//! Where the transports report what passes between us and a device, for `open --wire-log`.

use std::fmt::Display;
use std::sync::{Arc, OnceLock};

/// One message, before any secret in it is masked.
pub struct WireMessage {
    /// Such as `devtools` or `adb`.
    pub protocol: &'static str,
    pub is_outgoing: bool,
    /// What it is. It holds nothing of the user's or the app's.
    pub topic: String,
    pub payload: String,
}

type Listener = Box<dyn Fn(WireMessage) + Send + Sync>;

/// It costs nothing until it is turned on, which its clones then are too.
#[derive(Clone, Default)]
pub struct WireLog(Arc<OnceLock<Listener>>);

impl WireLog {
    /// The listener must return at once. Only the first one counts.
    pub fn turn_on(&self, listener: impl Fn(WireMessage) + Send + Sync + 'static) {
        self.0.get_or_init(|| Box::new(listener));
    }

    pub(crate) fn sent(&self, protocol: &'static str, topic: impl Display, payload: impl Display) {
        self.report(protocol, true, &topic, &payload);
    }

    pub(crate) fn received(
        &self,
        protocol: &'static str,
        topic: impl Display,
        payload: impl Display,
    ) {
        self.report(protocol, false, &topic, &payload);
    }

    fn report(
        &self,
        protocol: &'static str,
        is_outgoing: bool,
        topic: &dyn Display,
        payload: &dyn Display,
    ) {
        if let Some(listener) = self.0.get() {
            listener(WireMessage {
                protocol,
                is_outgoing,
                topic: topic.to_string(),
                payload: payload.to_string(),
            });
        }
    }
}

/// Shows bytes as their text, or by their number if they are none.
pub(crate) struct Bytes<'a>(pub &'a [u8]);

impl Display for Bytes<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match str::from_utf8(self.0) {
            Ok(text) => f.write_str(text),
            Err(_) => write!(f, "[{} bytes]", self.0.len()),
        }
    }
}
