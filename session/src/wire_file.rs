//! The file of `open --wire-log`: what passed between us and the device, with secrets masked.
//!
//! Messages wait in a queue for a moment, since one may hold a password that the session learns of
//! only by reading it.

use std::path::Path;
use std::sync::Arc;

use jiff::tz::TimeZone;
use parking_lot::Mutex;
use serde_json::Value;
use tapdeck_backends::{WireLog, WireMessage, now};
use tapdeck_core::failure::Result;
use tapdeck_core::secrets::{DOTS, Secrets, is_token_header};
use tapdeck_core::streams::{Millis, clock};
use tapdeck_core::text;
use tokio::sync::Notify;

use crate::files;
use crate::log_file::LogFile;

const HEADING: &str = "wire log of tapdeck";
/// A larger payload is given by its size alone, and a smaller one is cut once it is masked.
const LARGEST_PAYLOAD: usize = 1_000_000;
const LONGEST_SHOWN: usize = 4_000;
const MOST_QUEUED_BYTES: usize = 16_000_000;
/// In these fields DevTools and WebDriver carry base64 or raw headers, which no mask could read.
const OPAQUE_FIELDS: [&str; 7] =
    ["data", "bytes", "body", "chunk", "file", "headersText", "requestHeadersText"];

#[derive(Default)]
pub struct WireFile {
    /// What the transports report to.
    pub log: WireLog,
    queue: Arc<Mutex<Queue>>,
    /// With the revision of the secrets that it is masked for.
    file: Mutex<Option<LogFile>>,
    pub queued: Arc<Notify>,
}

#[derive(Default)]
struct Queue {
    messages: Vec<(Millis, WireMessage)>,
    bytes: usize,
    dropped: usize,
    /// How many secrets are being entered.
    withholding: usize,
}

/// While it lives, payloads are left out. A secret goes key by key, or quoted for a shell, and no
/// mask would know it so.
pub struct Withholding(Arc<Mutex<Queue>>);

impl Drop for Withholding {
    fn drop(&mut self) {
        self.0.lock().withholding -= 1;
    }
}

impl Queue {
    fn push(&mut self, mut message: WireMessage) {
        if self.withholding > 0 || message.payload.len() > LARGEST_PAYLOAD {
            let why = if self.withholding > 0 {
                "a secret is being entered".into()
            } else {
                size_of(&message.payload)
            };
            message.payload = format!("[left out: {why}]");
        }
        self.bytes += message.topic.len() + message.payload.len();
        match self.bytes > MOST_QUEUED_BYTES {
            true => self.dropped += 1,
            false => self.messages.push((now(), message)),
        }
    }
}

impl WireFile {
    /// It replaces an earlier wire log at that path, and no other kind of file.
    pub fn start(&self, path: &Path) -> Result<()> {
        let mut file = self.file.lock();
        if file.as_ref().is_some_and(|own| own.path() == path) {
            return Ok(());
        }
        files::replace_its_like(
            path,
            format!("{HEADING} {}\n", env!("CARGO_PKG_VERSION")).as_bytes(),
        )?;
        *file = Some(LogFile::new(path.into()));
        let (queue, queued) = (self.queue.clone(), self.queued.clone());
        self.log.turn_on(move |message| {
            queue.lock().push(message);
            queued.notify_one();
        });
        Ok(())
    }

    pub fn withhold(&self) -> Withholding {
        self.queue.lock().withholding += 1;
        Withholding(self.queue.clone())
    }

    /// Writes what is queued, and masks in the earlier lines whatever has become a secret since.
    pub fn flush(&self, secrets: &Secrets) {
        let mut file = self.file.lock();
        let Some(file) = file.as_mut() else { return };
        file.mask_anew(secrets);
        let (messages, dropped) = {
            let mut queue = self.queue.lock();
            queue.bytes = 0;
            (std::mem::take(&mut queue.messages), std::mem::take(&mut queue.dropped))
        };
        let zone = TimeZone::system();
        for (at, message) in messages {
            file.append(&format!("{} {}", clock(at, &zone), describe(message, secrets)));
        }
        if dropped > 0 {
            file.append(&format!(
                "[{} came too fast to be written]",
                text::plural(dropped, "message")
            ));
        }
        file.flush();
    }
}

fn describe(
    WireMessage { protocol, is_outgoing, topic, payload }: WireMessage,
    secrets: &Secrets,
) -> String {
    let payload = match serde_json::from_str(&payload) {
        Ok(mut json @ (Value::Object(_) | Value::Array(_))) => {
            redact(&mut json, secrets);
            // What is set in a cookie has no telling name.
            if topic.ends_with("setCookie") { DOTS.into() } else { json.to_string() }
        }
        _ => secrets.hide_in_data(&payload).into_owned(),
    };
    let mut payload = text::clean(payload.trim_end()).replace('\n', "\\n");
    text::cut(&mut payload, LONGEST_SHOWN);
    format!("{} {protocol} {} {payload}", if is_outgoing { '>' } else { '<' }, topic.trim_start())
}

fn redact(json: &mut Value, secrets: &Secrets) {
    match json {
        Value::String(text) => *text = secrets.hide_in_data(text).into_owned(),
        Value::Array(items) => {
            for item in items {
                redact(item, secrets);
            }
        }
        Value::Object(fields) => {
            for (name, value) in fields {
                match value {
                    // DevTools' own, which ties a frame's messages to its tab.
                    _ if name == "sessionId" => {}
                    Value::String(opaque) if OPAQUE_FIELDS.contains(&name.as_str()) => {
                        *opaque = format!("[{}]", size_of(opaque));
                    }
                    _ if is_token_header(name) || name.to_lowercase().contains("cookie") => {
                        *value = DOTS.into()
                    }
                    _ => redact(value, secrets),
                }
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn size_of(text: &str) -> String {
    text::size(text.len() as u64)
}
