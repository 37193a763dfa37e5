//! What a request is for, and how it went.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Call, Outcome};
use crate::streams::Request;
use crate::text;

/// A GraphQL request's operation, and whether it is a mutation.
pub(super) fn operation_of(request: &Request) -> Option<(String, bool)> {
    static OPERATION: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(
            r"(?:^|[}\n])\s*(query|mutation|subscription)?\s*(\w*)\s*(?:\([^)]*\))?\s*\{\s*(\w*)",
        )
    });
    let sent = request.sent_text();
    if !sent.contains("\"query\"") && !sent.contains("\"operationName\"") {
        return None;
    }
    let json: Value = serde_json::from_str(sent).ok()?;
    let call = json.get(0).unwrap_or(&json);
    let named = call["operationName"]
        .as_str()
        .filter(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'));
    let Some(query) = call["query"].as_str() else {
        // A persisted operation does not say what it is.
        return named.map(|name| (name.into(), true));
    };
    let found = OPERATION.captures(query)?;
    let name = [named.unwrap_or_default(), &found[2], &found[3]]
        .into_iter()
        .find(|name| !name.is_empty())?;
    Some((name.into(), found.get(1).is_some_and(|kind| kind.as_str() == "mutation")))
}

/// Those that IANA's registry of methods calls safe.
const READING_METHODS: [&str; 9] =
    ["GET", "HEAD", "OPTIONS", "PRI", "PROPFIND", "QUERY", "REPORT", "SEARCH", "TRACE"];

pub(super) fn is_call_or_page(request: &Request) -> bool {
    request.is_call() || request.kind == "document"
}

pub(super) fn is_write(request: &Request) -> bool {
    !READING_METHODS.contains(&&*request.method)
        && is_call_or_page(request)
        // Until its socket is up, Engine.IO carries the same messages in requests.
        && !request.url.contains("transport=polling")
        && operation_of(request).is_none_or(|(_, is_mutation)| is_mutation)
}

#[derive(PartialEq)]
pub(super) enum Tracking {
    No,
    /// An app may as well have events or logs of its own.
    Perhaps,
    Yes,
}

pub(super) fn tracking_of(request: &Request, page: &str) -> Tracking {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(concat!(
            r"(?i)[/._-](?:(analytics?|telemetry|track(?:ing|er)?|collect|beacons?|rum|heartbeat|ping",
            r"|keep-?alive|pageviews?|vitals|envelope)|(events?|logs?|logging|metrics|stats|batch|capture",
            r"|traces?|presence|activity|usage))(?:[/._-]|$)",
            r"|(?:^|//[^/]+|/v\d)/[tei]/?$",
        ))
    });
    if request.method != "POST" || request.kind == "document" {
        return Tracking::No;
    }
    let address = request.url.split(['?', '#']).next().unwrap_or_default();
    // An app may itself be a tracker, or be about analytics.
    let origin = page.split_inclusive('/').take(3).collect::<String>();
    let address = address.strip_prefix(origin.trim_end_matches('/')).unwrap_or(address);
    let mut words = WORDS.captures_iter(address).peekable();
    match words.peek().is_some() {
        true if words.any(|word| word.get(1).is_some()) => Tracking::Yes,
        true => Tracking::Perhaps,
        false => Tracking::No,
    }
}

/// A host without its subdomains and port, near enough to tell an app's site from a stranger's.
pub(super) fn site_of(url: &str) -> &str {
    let host = url
        .split_once("://")
        .map_or("", |(_, rest)| rest)
        .split(['/', '?', '#'])
        .next()
        .unwrap_or_default();
    let host = host
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(host, |(host, _)| host);
    let is_numeric = host.ends_with(|c: char| c.is_ascii_digit() || c == ']');
    host.rmatch_indices('.')
        .nth(1)
        .filter(|_| !is_numeric)
        .map_or(host, |(dot, _)| &host[dot + 1..])
}

pub(super) fn is_authorized(request: &Request) -> bool {
    let mut headers = request.exchange.iter().flat_map(|exchange| &exchange.request_headers);
    headers.any(|(name, _)| name.eq_ignore_ascii_case("authorization"))
}

pub(super) fn outcome_of(request: &Request) -> Option<Outcome> {
    Some(match request.status? {
        status @ 400.. => Outcome::Refused(status),
        300..400 => Outcome::Redirect,
        _ if tells_of_error(request.answer_text()) => Outcome::Errors,
        _ => Outcome::Ok,
    })
}

/// Whether a JSON answer says at its top that it has failed.
pub(super) fn tells_of_error(body: &str) -> bool {
    let is_set = |value: &Value| match value {
        Value::Null | Value::Bool(false) => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        other => *other != 0,
    };
    let tells = |answer: &Value| {
        ["error", "errors"].iter().any(|name| is_set(&answer[name]))
            || ["ok", "success"].iter().any(|name| answer[name] == false)
            || ["status", "type"].iter().any(|name| {
                matches!(answer[name].as_str(), Some("error" | "fail" | "failed" | "failure"))
            })
    };
    ["error", "false", "fail"].iter().any(|sign| body.contains(sign))
        && serde_json::from_str::<Value>(body).is_ok_and(|json| {
            tells(
                json.get(0)
                    .filter(|first| first.get("data").or(first.get("errors")).is_some())
                    .unwrap_or(&json),
            )
        })
}

impl Call {
    pub(super) fn matches(&self, request: &Request) -> bool {
        request.method.eq_ignore_ascii_case(&self.method)
            && self.path.matches(&request.url)
            && self
                .operation
                .as_ref()
                .is_none_or(|wanted| operation_of(request).is_some_and(|(own, _)| own == *wanted))
    }
}
