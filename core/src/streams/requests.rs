//! An app's requests, and the patterns that name them.

use serde::{Deserialize, Serialize};

use super::Millis;
use crate::failure::{Failure, Result};
use crate::ring::Weighed;
use crate::text;

pub const LARGEST_BODY: usize = 1_000_000;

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
    /// It is over, and its source tells neither its time nor its size.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unmeasured: bool,
    /// Until the first byte of the answer.
    pub waited_ms: Option<f32>,
    pub size: u64,
    pub mime_type: String,
    pub redirected_to: Option<String>,
    pub mocked: bool,
    #[serde(skip)]
    pub descent: Descent,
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

/// What led to a request or a message, as far as the app's own code shows it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Descent {
    #[default]
    Unknown,
    /// The latest input, by way of timers of this many ms in all.
    Input(u32),
    /// The loading of its page.
    Load,
    /// Something that was going on anyway, such as polling.
    Background,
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
    #[serde(skip)]
    pub descent: Descent,
}

impl Request {
    pub fn failed(&self) -> bool {
        self.status.map_or(self.error.is_some(), |status| status >= 400)
    }

    pub fn is_pending(&self) -> bool {
        self.duration_ms.is_none() && !self.unmeasured
    }

    /// When its answer was complete, or else had begun.
    pub fn answered_at(&self) -> Option<Millis> {
        let took = self.duration_ms.or(self.waited_ms).or(self.unmeasured.then_some(0.0));
        took.map(|ms| self.at + ms as Millis)
    }

    pub fn sent_text(&self) -> &str {
        self.exchange
            .as_ref()
            .and_then(|exchange| exchange.request_body.as_ref()?.text())
            .unwrap_or_default()
    }

    pub fn answer_text(&self) -> &str {
        self.exchange
            .as_ref()
            .and_then(|exchange| exchange.response_body.as_ref()?.text())
            .unwrap_or_default()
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
            (None, None) => if self.is_pending() { "…" } else { "?" }.into(),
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
        let mut words =
            vec![format!("curl --globoff -X {} --url {}", quote(&self.method), quote(&self.url))];
        if let Some(exchange) = &self.exchange {
            // curl works these out itself, and `:path` and its kin are HTTP/2 framing.
            let own = ["content-length", "host", "accept-encoding", "connection"];
            let headers = exchange.request_headers.iter();
            let kept = headers.filter(|(name, _)| {
                !name.starts_with(':') && !own.contains(&&*name.to_lowercase())
            });
            words.extend(
                kept.map(|(name, value)| format!("-H {}", quote(&format!("{name}: {value}")))),
            );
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

pub fn path_of(url: &str) -> &str {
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
    pub fn new(method: &str, url: &str) -> Result<Self> {
        if !url.starts_with(['/', '*']) && !url.starts_with("http") && !url.contains("://") {
            return Err(Failure::invalid(format!("{} would match no request.", text::quote(url)))
                .hint(
                    "Write a whole path such as /api/login, or a whole URL; * stands for anything.",
                ));
        }
        let origin = if url.starts_with('/') { "[a-z]+://[^/]*" } else { "" };
        let query = if url.contains('?') { "" } else { r"(\?.*)?" };
        let body = regex::escape(url).replace(r"\*", ".*");
        let glob = regex::Regex::new(&format!("^{origin}{body}{query}$")).map_err(|_| {
            Failure::invalid("The URL pattern is too long.").hint("Put * for the part that varies.")
        })?;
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
