//! Requests, from the lines of OkHttp's logging interceptor.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;
use tapdeck_core::streams::{Body, LARGEST_BODY, Millis, Request};
use tapdeck_core::text;

use super::logcat::Entry;
use crate::SharedSink;

const MOST_THREADS: usize = 1_000;

/// A call runs on one thread from its request to the end of its answer.
#[derive(Default)]
pub struct OkHttp(FxHashMap<u32, LoggedCall>);

struct LoggedCall {
    number: u64,
    at: Millis,
    tag: String,
    is_answered: bool,
    /// A blank line has ended the headers.
    in_body: bool,
}

impl OkHttp {
    /// Returns whether the line was part of a request.
    pub fn take(&mut self, entry: &Entry, at: Millis, sink: &SharedSink) -> bool {
        static SENT: LazyLock<Regex> =
            LazyLock::new(|| text::pattern(r"^--> ([A-Z]+) (https?://\S+)"));
        static ANSWERED: LazyLock<Regex> =
            LazyLock::new(|| text::pattern(r"^<-- (\d{3}) .*\((\d+)ms(?:, (\d+)-byte)?"));
        let line = entry.text;
        if let Some((_, [method, url])) = line
            .starts_with("--> ")
            .then(|| SENT.captures(line))
            .flatten()
            .map(|found| found.extract())
        {
            if self.0.len() > MOST_THREADS {
                self.0.clear();
            }
            let number = sink.request(Request {
                at,
                method: method.into(),
                url: url.into(),
                kind: "fetch".into(),
                ..Request::default()
            });
            self.0.insert(
                entry.tid,
                LoggedCall {
                    number,
                    at,
                    tag: entry.tag.into(),
                    is_answered: false,
                    in_body: false,
                },
            );
            return true;
        }
        let Some(call) = self.0.get_mut(&entry.tid).filter(|call| call.tag == entry.tag) else {
            return false;
        };
        let mut ends = line.starts_with("<-- END HTTP");
        sink.amend_request(call.number, &mut |request| {
            if let Some(found) = ANSWERED.captures(line) {
                (request.status, request.duration_ms) =
                    (found[1].parse().ok(), found[2].parse().ok());
                request.size =
                    found.get(3).and_then(|size| size.as_str().parse().ok()).unwrap_or(0);
                // Only the shortest form gives the size here, and nothing follows it.
                (call.is_answered, call.in_body, ends) = (true, false, line.ends_with("body)"));
            } else if let Some(error) = line.strip_prefix("<-- HTTP FAILED: ") {
                (request.error, request.duration_ms, ends) =
                    (Some(error.into()), Some((at - call.at) as f32), true);
            } else if line.is_empty() && !call.in_body {
                call.in_body = true;
            } else if !ends && !line.starts_with("--> END") {
                call.add(line, request);
            }
        });
        if ends {
            self.0.remove(&entry.tid);
        }
        true
    }
}

impl LoggedCall {
    fn add(&self, line: &str, request: &mut Request) {
        let exchange = request.exchange.get_or_insert_default();
        let (headers, body) = match self.is_answered {
            true => (&mut exchange.response_headers, &mut exchange.response_body),
            false => (&mut exchange.request_headers, &mut exchange.request_body),
        };
        match (body, line.split_once(": ")) {
            (_, Some((name, value))) if !self.in_body => {
                if self.is_answered && name.eq_ignore_ascii_case("content-type") {
                    request.mime_type = value.split(';').next().unwrap_or_default().into();
                }
                headers.push((name.into(), value.into()));
            }
            (Some(Body::Text(text)), _) if text.len() < LARGEST_BODY => text.extend(["\n", line]),
            (body @ Some(_), _) => *body = Some(Body::Omitted("over the 1 MB limit".into())),
            (body, _) => *body = Some(Body::Text(line.into())),
        }
        if let Some(Body::Text(text)) = &exchange.response_body {
            request.size = text.len() as u64;
        }
    }
}
