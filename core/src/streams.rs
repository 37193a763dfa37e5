//! What a running app gives off (log lines, requests, samples) and what is done to it (steps).

use serde::{Deserialize, Serialize};

use crate::failure::Delivery;
use crate::ring::Weighed;
use crate::text;

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

pub const LONGEST_LOG_LINE: usize = 64_000;
pub const LARGEST_BODY: usize = 1_000_000;
/// A frame this long is a stutter that people notice.
pub const SLOW_FRAME_MS: f32 = 50.0;

pub fn clock(at: Millis, zone: &jiff::tz::TimeZone) -> String {
    let moment = jiff::Timestamp::from_millisecond(at).unwrap_or_default();
    zone.to_datetime(moment).strftime("%H:%M:%S%.3f").to_string()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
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

pub type Headers = Vec<(String, String)>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Request {
    pub at: Millis,
    pub method: String,
    pub url: String,
    /// What it was for: `document`, `fetch`, `image`, `websocket` and so on.
    pub kind: String,
    pub status: Option<u16>,
    /// Why no answer came.
    pub error: Option<String>,
    /// Absent while in flight.
    pub duration_ms: Option<f32>,
    /// Until the first byte of the answer.
    pub waited_ms: Option<f32>,
    pub size: u64,
    pub mime_type: String,
    pub redirected_to: Option<String>,
    pub mocked: bool,
    /// Left out of live updates, and fetched when someone looks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exchange: Option<Box<Exchange>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Exchange {
    pub request_headers: Headers,
    pub response_headers: Headers,
    pub request_body: Option<Body>,
    pub response_body: Option<Body>,
    pub messages: Vec<SocketMessage>,
    pub dropped_messages: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Body {
    Text(String),
    /// Not kept, and why.
    Omitted(String),
}

impl Body {
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        let size = bytes.len();
        match String::from_utf8(bytes) {
            _ if size > LARGEST_BODY => Self::too_large(size as u64),
            Ok(text) => Self::Text(text),
            Err(_) => Self::binary(size as u64),
        }
    }

    pub fn too_large(size: u64) -> Self {
        Self::Omitted(format!("{}, over the 1 MB limit", text::size(size)))
    }

    pub fn binary(size: u64) -> Self {
        Self::Omitted(format!("{} of binary data", text::size(size)))
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Omitted(_) => None,
        }
    }
}

impl std::fmt::Display for Body {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Omitted(reason) => write!(f, "[not kept: {reason}]"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SocketMessage {
    pub at: Millis,
    pub sent: bool,
    pub body: Body,
}

impl Request {
    pub fn failed(&self) -> bool {
        self.status.map_or(self.error.is_some(), |status| status >= 400)
    }

    /// Whether the app's own code asked for it, as opposed to a picture or a style sheet.
    pub fn is_call(&self) -> bool {
        matches!(self.kind.as_str(), "fetch" | "xhr")
    }

    pub fn exchange_mut(&mut self) -> &mut Exchange {
        self.exchange.get_or_insert_default()
    }

    pub fn without_exchange(&self) -> Self {
        Self {
            method: self.method.clone(),
            url: self.url.clone(),
            kind: self.kind.clone(),
            error: self.error.clone(),
            mime_type: self.mime_type.clone(),
            redirected_to: self.redirected_to.clone(),
            exchange: None,
            ..*self
        }
    }

    /// The URL without its origin, query or fragment.
    pub fn path(&self) -> &str {
        path_of(&self.url)
    }

    pub fn outcome(&self) -> String {
        match (self.status, &self.error) {
            (Some(status), _) => status.to_string(),
            (None, Some(_)) => "ERR".into(),
            (None, None) => "…".into(),
        }
    }

    pub fn summary(&self) -> String {
        let mut line = format!("{} {} {}", self.outcome(), self.method, self.url);
        line.extend(self.duration_ms.map(|ms| format!("  {ms:.0} ms  {}", text::size(self.size))));
        line.extend(self.error.as_ref().map(|error| format!("  {error}")));
        line
    }

    pub fn as_curl(&self) -> String {
        let quote = text::shell_quote;
        let mut words = vec![format!("curl --globoff -X {} --url {}", quote(&self.method), quote(&self.url))];
        if let Some(exchange) = &self.exchange {
            // curl works these out itself, and `:path` and its kin are HTTP/2 framing.
            let own = ["content-length", "host", "accept-encoding", "connection"];
            let headers = exchange.request_headers.iter();
            let kept = headers.filter(|(name, _)| !name.starts_with(':') && !own.contains(&&*name.to_lowercase()));
            words.extend(kept.map(|(name, value)| format!("-H {}", quote(&format!("{name}: {value}")))));
            let body = exchange.request_body.as_ref().and_then(Body::text);
            words.extend(body.map(|body| format!("--data-raw {}", quote(body))));
        }
        words.join(" \\\n  ")
    }
}

impl Weighed for Request {
    const MOST_ITEMS: usize = 10_000;

    fn bytes(&self) -> usize {
        let exchange = self.exchange.iter().flat_map(|exchange| {
            let messages = exchange.messages.iter().map(|message| &message.body);
            exchange.request_body.iter().chain(&exchange.response_body).chain(messages)
        });
        self.url.len() + exchange.filter_map(Body::text).map(str::len).sum::<usize>()
    }
}

fn path_of(url: &str) -> &str {
    let url = url.split(['?', '#']).next().unwrap_or(url);
    let after_scheme = url.split_once("://").map_or(url, |(_, rest)| rest);
    after_scheme.find('/').map_or("/", |start| &after_scheme[start..])
}

/// Names requests for `wait request` and `network mock`.
#[derive(Clone, Debug)]
pub struct RequestPattern {
    method: String,
    url: String,
    glob: regex::Regex,
}

impl RequestPattern {
    /// `url` is a whole path or a whole URL, in which `*` stands for anything.
    /// The query counts only if the pattern has one.
    pub fn new(method: &str, url: &str) -> crate::failure::Result<Self> {
        let origin = if url.starts_with('/') { "[a-z]+://[^/]*" } else { "" };
        let query = if url.contains('?') { "" } else { r"(\?.*)?" };
        let body = regex::escape(url).replace(r"\*", ".*");
        let glob = regex::Regex::new(&format!("^{origin}{body}{query}$"))
            .map_err(|_| crate::failure::Failure::invalid("The URL pattern is too long."))?;
        Ok(Self { method: method.to_uppercase(), url: url.into(), glob })
    }

    pub fn matches(&self, method: &str, url: &str) -> bool {
        (self.method == "ANY" || self.method == method) && self.glob.is_match(url)
    }
}

impl std::fmt::Display for RequestPattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.method, self.url)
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
        all.into_iter().filter(|(count, ..)| *count > 0).map(|(_, phrase, trouble)| (phrase, trouble)).collect()
    }
}
