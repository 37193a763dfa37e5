//! Follows a session of agent-device: its agent's steps, its log and its requests. None of this
//! takes a snapshot.

use std::io::SeekFrom;
use std::path::Path;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use serde_json::Value;
use tapdeck_core::failure::Result;
use tapdeck_core::feed::Stream;
use tapdeck_core::streams::{Body, Headers, Level, LogLine, Request};
use tokio::io::{AsyncReadExt, AsyncSeekExt};

use super::Bridge;
use super::wire::{DaemonCall, OUR_REQUESTS};
use crate::{now, text_of};

const ASKS_EVERY: Duration = Duration::from_millis(250);
/// Asking for requests queues behind the agent's own commands, so it is done only after one of
/// them.
const REQUESTS_FOLLOW_FOR: Duration = Duration::from_secs(4);
const REQUESTS_ASKED_EVERY: Duration = Duration::from_secs(1);
const EVENTS_AT_ONCE: u64 = 500;
const LOG_BYTES_AT_ONCE: u64 = 1 << 20;

#[derive(Default)]
struct Progress {
    event: u64,
    /// What each of the agent's requests did, until it ends.
    summaries: FxHashMap<String, String>,
    log_offset: u64,
    /// The number that the sink gave each request, and what was known of it.
    requests: FxHashMap<String, (u64, Value)>,
}

impl Bridge {
    pub(super) async fn watch(&self, folder: &str, since: jiff::Timestamp) {
        let (mut progress, mut asked) =
            (Progress::default(), Instant::now() - REQUESTS_ASKED_EVERY);
        loop {
            // Its last steps are still told after it has closed.
            let is_open = self.check_open().await.is_ok();
            let _ = self.read_events(&mut progress, since).await;
            if !is_open && self.has_ended.is_cancelled() {
                return self.sink.log(LogLine::new(
                    now(),
                    Level::Mark,
                    "The agent-device session has ended.",
                ));
            }
            if self.daemon.proxy().is_none() {
                let _ = self
                    .read_log(&Path::new(folder).join("app.log"), &mut progress.log_offset)
                    .await;
            }
            if is_open
                && self.has("network")
                && self.acted.lock().elapsed() < REQUESTS_FOLLOW_FOR
                && asked.elapsed() >= REQUESTS_ASKED_EVERY
            {
                let _ = self.read_requests(&mut progress).await;
                asked = Instant::now();
            }
            tokio::time::sleep(ASKS_EVERY).await;
        }
    }

    async fn read_events(&self, progress: &mut Progress, since: jiff::Timestamp) -> Result<()> {
        let page = match self
            .daemon
            .call(&self.address, DaemonCall::new("events", [EVENTS_AT_ONCE, progress.event]))
            .await
        {
            Ok(page) => page,
            Err(failure) => {
                progress.event = failure
                    .details
                    .get("earliestCursor")
                    .and_then(|cursor| text_of(cursor).parse().ok())
                    .unwrap_or(progress.event);
                return Err(failure);
            }
        };
        for event in page["events"].as_array().into_iter().flatten() {
            progress.event += 1;
            let (id, command) = (text_of(&event["requestId"]), text_of(&event["command"]));
            // An address keeps the events of its earlier sessions.
            if id.starts_with(OUR_REQUESTS)
                || text_of(&event["ts"]).parse().is_ok_and(|at: jiff::Timestamp| at < since)
            {
                continue;
            }
            match text_of(&event["kind"]) {
                "action.recorded" => {
                    progress.summaries.insert(id.into(), text_of(&event["summary"]).into());
                }
                "request.finished" => {
                    let line = progress
                        .summaries
                        .remove(id)
                        .map_or(command.into(), |summary| format!("{command}: {summary}"));
                    self.sink.foreign_step(
                        "agent",
                        &line,
                        (event["status"] == "error").then(|| text_of(&event["details"]["code"])),
                    );
                    *self.acted.lock() = Instant::now();
                }
                _ => {}
            }
        }
        Ok(())
    }

    async fn read_log(&self, path: &Path, offset: &mut u64) -> std::io::Result<()> {
        let mut file = tokio::fs::File::open(path).await?;
        // It has been cleared or rotated.
        if file.metadata().await?.len() < *offset {
            *offset = 0;
        }
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(*offset)).await?;
        file.take(LOG_BYTES_AT_ONCE).read_to_end(&mut bytes).await?;
        let is_full = bytes.len() as u64 == LOG_BYTES_AT_ONCE;
        bytes.truncate(
            bytes
                .iter()
                .rposition(|&byte| byte == b'\n')
                .map_or(if is_full { bytes.len() } else { 0 }, |end| end + 1),
        );
        *offset += bytes.len() as u64;
        for line in String::from_utf8_lossy(&bytes).lines() {
            // The third word is the level, in logcat's and in Apple's compact format.
            let level = match line.split_whitespace().nth(2).and_then(|word| word.split('/').next())
            {
                _ if line.starts_with("[agent-device][mark]") => Level::Mark,
                _ if line.contains("[com.apple.") => Level::Debug,
                Some("E" | "F") => Level::Error,
                Some("W") => Level::Warning,
                _ => Level::Info,
            };
            self.sink.log(LogLine::new(now(), level, line));
            self.sink.explain(Stream::Logs, "");
        }
        Ok(())
    }

    async fn read_requests(&self, progress: &mut Progress) -> Result<()> {
        let dump = self
            .call(DaemonCall::new("network", ["dump", "200"]).flag("networkInclude", "all"))
            .await?;
        let mut listed = FxHashMap::default();
        for entry in dump["entries"].as_array().into_iter().flatten().rev() {
            let name = format!(
                "{}{}{}{}",
                entry["metadata"]["requestId"], entry["timestamp"], entry["url"], entry["raw"]
            );
            let known = progress.requests.remove(&name);
            let number = known
                .as_ref()
                .map_or_else(|| self.sink.request(request_of(entry)), |(number, _)| *number);
            if known.is_some_and(|(_, earlier)| earlier["status"] != entry["status"]) {
                self.sink.amend_request(number, &mut |request| *request = request_of(entry));
            }
            listed.insert(name, (number, entry.clone()));
        }
        progress.requests = listed;
        Ok(())
    }
}

/// On the web an entry is the browser's record. Elsewhere it is what could be made of one line of
/// the log, its `raw`.
fn request_of(entry: &Value) -> Request {
    let headers = |name: &str| -> Headers {
        let fields = entry[name].as_object().into_iter().flatten();
        fields.map(|(name, value)| (name.clone(), text_of(value).into())).collect()
    };
    let body = |name: &str| match entry[name].as_str()? {
        cut if cut.ends_with("...<truncated>") => {
            Some(Body::Omitted("agent-device has cut it short".into()))
        }
        whole => Some(Body::from_bytes(whole.into())),
    };
    let (status, duration_ms) = (entry["status"].as_u64(), entry["durationMs"].as_f64());
    let url = text_of(&entry["url"]);
    let mut request = Request {
        at: time_of(text_of(&entry["timestamp"])).map_or(now(), |at| at.as_millisecond()),
        method: entry["method"].as_str().unwrap_or("?").into(),
        url: if entry["pathUnavailable"] == true {
            format!("{}/…", url.trim_end_matches('/'))
        } else {
            url.into()
        },
        kind: entry["metadata"]["resourceType"].as_str().unwrap_or("fetch").to_lowercase(),
        mime_type: text_of(&entry["metadata"]["mimeType"]).into(),
        status: status.map(|status| status as u16),
        duration_ms: duration_ms.map(|ms| ms as f32),
        unmeasured: duration_ms.is_none() && (status.is_some() || entry["raw"].is_string()),
        ..Request::default()
    };
    let exchange = request.exchange_mut();
    (exchange.request_headers, exchange.response_headers) =
        (headers("requestHeaders"), headers("responseHeaders"));
    (exchange.request_body, exchange.response_body) = (body("requestBody"), body("responseBody"));
    request
}

/// A device's log gives local time, and logcat no year.
fn time_of(written: &str) -> Option<jiff::Timestamp> {
    let zone = jiff::tz::TimeZone::system();
    let year = zone.to_datetime(jiff::Timestamp::now()).year();
    let local = |text: &str| zone.to_timestamp(text.parse().ok()?).ok();
    written.parse().ok().or_else(|| local(written)).or_else(|| local(&format!("{year}-{written}")))
}
