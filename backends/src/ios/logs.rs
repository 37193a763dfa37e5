//! An app's part of the unified log, the requests that CFNetwork sums up in it, and its crash
//! reports.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use itertools::Itertools;
use regex::Regex;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;
use tapdeck_core::streams::{Level, LogLine, Request};
use tapdeck_core::text;

use crate::{SharedSink, now, text_of};

const MOST_CONNECTIONS: usize = 10_000;
const CRASHES_SOUGHT_EVERY: Duration = Duration::from_secs(1);
const FRAMES_LISTED: usize = 30;

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Entry {
    event_type: String,
    message_type: String,
    event_message: String,
    pub subsystem: String,
    sender_image_path: String,
    timestamp: String,
    #[serde(rename = "processID")]
    pub process: u32,
}

/// Nothing for the banner and for activities.
pub fn read(line: &[u8]) -> Option<Entry> {
    serde_json::from_slice(line).ok().filter(|entry: &Entry| entry.event_type == "logEvent")
}

impl Entry {
    pub fn into_line(self) -> LogLine {
        // Apple's frameworks log thousands of errors inside a healthy app. NSLog comes through
        // Foundation.
        let is_apples = self.subsystem.starts_with("com.apple.")
            || self.subsystem.is_empty()
                && self.sender_image_path.contains("/RuntimeRoot/")
                && !self.sender_image_path.ends_with("/Foundation");
        let level = match self.message_type.as_str() {
            _ if is_apples => Level::Debug,
            "Debug" => Level::Debug,
            "Error" | "Fault" => Level::Error,
            _ => Level::Info,
        };
        let at = jiff::Timestamp::strptime("%F %T%.f%z", &self.timestamp)
            .map_or(now(), |at| at.as_millisecond());
        LogLine::new(
            at,
            level,
            if self.subsystem.is_empty() {
                self.event_message
            } else {
                format!("{}: {}", self.subsystem, self.event_message)
            },
        )
    }
}

/// The URL that each connection was opened for.
#[derive(Default)]
pub struct Connections(FxHashMap<(u32, String), String>);

impl Connections {
    /// The log has no method, headers or body, and no URL for a connection that is used again.
    pub fn take(&mut self, entry: &Entry) -> Option<Request> {
        static OPENED: LazyLock<Regex> =
            LazyLock::new(|| text::pattern(r"^\[C(\d+) .*url: (https?://[^\s\]]+?),? "));
        let message = &entry.event_message;
        if let Some((_, [number, url])) = (entry.subsystem == "com.apple.network")
            .then(|| OPENED.captures(message))
            .flatten()
            .map(|found| found.extract())
        {
            if self.0.len() > MOST_CONNECTIONS {
                self.0.clear();
            }
            self.0.insert((entry.process, number.into()), url.into());
        }
        let (outcome, fields) = message
            .split_once(" summary for task ")
            .filter(|_| entry.subsystem == "com.apple.CFNetwork")?
            .1
            .split_once(" {")?;
        let field = |name: &str| {
            fields
                .trim_end_matches('}')
                .split(", ")
                .find_map(|field| field.strip_prefix(name)?.strip_prefix('='))
        };
        let url =
            url::Url::parse(self.0.get(&(entry.process, field("connection")?.into()))?).ok()?;
        let duration_ms =
            field("transaction_duration_ms").and_then(|ms| ms.parse::<f32>().ok()).unwrap_or(0.0);
        Some(Request {
            at: now() - duration_ms as i64,
            method: "?".into(),
            url: if field("reused") == Some("1") {
                format!("{}/…", url.origin().ascii_serialization())
            } else {
                url.into()
            },
            kind: "fetch".into(),
            status: field("response_status")
                .and_then(|status| status.parse().ok())
                .filter(|&status| status > 0),
            error: (outcome != "success").then(|| "The task failed.".into()),
            size: field("response_bytes").and_then(|size| size.parse().ok()).unwrap_or(0),
            duration_ms: Some(duration_ms),
            ..Request::default()
        })
    }
}

/// A report is a line of JSON, and then more JSON.
fn read_crash(report: &str, app: &str, udid: &str) -> Option<LogLine> {
    let (header, body) = report.split_once('\n')?;
    let (header, crash): (Value, Value) =
        (serde_json::from_str(header).ok()?, serde_json::from_str(body).ok()?);
    let thread = &crash["threads"][crash["faultingThread"].as_u64().unwrap_or(0) as usize];
    let mut frames =
        thread["frames"].as_array().into_iter().flatten().take(FRAMES_LISTED).map(|frame| {
            let image = text_of(
                &crash["usedImages"][frame["imageIndex"].as_u64().unwrap_or(0) as usize]["name"],
            );
            format!("at {} ({image})", frame["symbol"].as_str().unwrap_or("?"))
        });
    let text = format!(
        "CRASH {} {}",
        text_of(&crash["exception"]["type"]),
        text_of(&crash["exception"]["signal"])
    );
    (header["bundleID"] == app && body.contains(udid))
        .then(|| LogLine { detail: frames.join("\n"), ..LogLine::new(now(), Level::Error, text) })
}

fn reports(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|ending| ending == "ips"))
}

/// Reports those that appear from now on. They can land many seconds after the crash.
pub fn follow_crashes(
    folder: PathBuf,
    app: String,
    udid: String,
    sink: SharedSink,
) -> impl Future<Output = ()> {
    let mut seen: HashSet<PathBuf> = reports(&folder).collect();
    async move {
        loop {
            tokio::time::sleep(CRASHES_SOUGHT_EVERY).await;
            for path in reports(&folder).filter(|path| !seen.contains(path)).collect::<Vec<_>>() {
                // One that is still being written is read next time.
                let Some(report) = tokio::fs::read_to_string(&path).await.ok().filter(|report| {
                    report.trim().contains('\n') && report.trim_end().ends_with('}')
                }) else {
                    continue;
                };
                if let Some(line) = read_crash(&report, &app, &udid) {
                    sink.log(LogLine {
                        detail: format!("{}\n{}", path.display(), line.detail),
                        ..line
                    });
                }
                seen.insert(path);
            }
        }
    }
}
