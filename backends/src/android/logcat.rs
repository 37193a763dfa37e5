//! The app's part of logcat, followed across restarts and a pulled cable.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use rustc_hash::FxHashSet;
use tapdeck_core::streams::{LONGEST_LOG_LINE, Level, LogLine, Millis};
use tapdeck_core::text;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::okhttp::OkHttp;
use super::{Android, App};

/// The lines of one message come together, so one that is this late starts another.
const CONTINUES_WITHIN: Duration = Duration::from_millis(20);
const FIRST_APP_UID: u32 = 10_000;
const UIDS_PER_USER: u32 = 100_000;

#[derive(Debug, PartialEq)]
pub struct Entry<'a> {
    /// On the device's clock. Absent unless the format is `epoch`.
    pub at: Option<Millis>,
    pub uid: Option<u32>,
    pub pid: u32,
    pub tid: u32,
    pub level: Level,
    pub tag: &'a str,
    pub text: &'a str,
}

pub fn read(line: &str) -> Option<Entry<'_>> {
    static HEAD: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(
            r"(?-u)^ *(?:(\d+)\.(\d{3})|[\d-]+ [\d:.]+) +(?:(\w+) +)?(\d+) +(\d+) ([VDIWEFA]) ",
        )
    });
    let head = HEAD.captures(line)?;
    let rest = line[head.get_match().end()..].trim_end_matches(['\r', '\n']);
    let (tag, text) = rest.split_once(": ").or_else(|| Some((rest.strip_suffix(':')?, "")))?;
    let number = |group: usize| head.get(group)?.as_str().parse::<i64>().ok();
    let level = match &head[6] {
        "V" | "D" => Level::Debug,
        "I" => Level::Info,
        "W" => Level::Warning,
        _ => Level::Error,
    };
    // The first ten apps have a name that is short enough to be printed.
    let named = head
        .get(3)
        .and_then(|name| name.as_str().strip_prefix("u0_a")?.parse::<u32>().ok())
        .map(|app| FIRST_APP_UID + app);
    Some(Entry {
        at: number(1).zip(number(2)).map(|(seconds, ms)| seconds * 1_000 + ms),
        uid: named.or(number(3).map(|uid| uid as u32)),
        pid: number(4)? as u32,
        tid: number(5)? as u32,
        tag: tag.trim_end(),
        level,
        text,
    })
}

/// Picks out one app's lines, and what the system says about it.
#[derive(Default)]
pub struct AppFilter {
    package: String,
    uid: Option<u32>,
    pids: FxHashSet<u32>,
    /// The line whose stack may still be arriving, and its thread.
    open: Option<(LogLine, u32, Report)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Report {
    Plain,
    Crash,
    /// Of an ANR or a tombstone, which another process writes.
    Foreign,
}

impl AppFilter {
    pub fn new(package: &str, uid: Option<u32>, pids: impl IntoIterator<Item = u32>) -> Self {
        // The system's own uid is shared by much else.
        let uid = uid.map(|uid| uid % UIDS_PER_USER).filter(|&uid| uid >= FIRST_APP_UID);
        Self { package: package.into(), uid, pids: pids.into_iter().collect(), open: None }
    }

    pub fn is_apps(&self, entry: &Entry) -> bool {
        self.pids.contains(&entry.pid)
            || self.uid.is_some() && entry.uid.map(|uid| uid % UIDS_PER_USER) == self.uid
    }

    fn is_named_in(&self, text: &str) -> bool {
        !self.package.is_empty()
            && text
                .split(|c: char| !c.is_alphanumeric() && c != '.' && c != '_')
                .any(|word| word == self.package)
    }

    /// Returns the line that this entry shows to be complete.
    pub fn take(&mut self, entry: &Entry, at: Millis) -> Option<LogLine> {
        if let Some((line, _, report)) = self
            .open
            .as_mut()
            .filter(|(line, tid, _)| *tid == entry.tid && line.level == entry.level)
        {
            let is_stack = entry.text.starts_with(['\t', ' '])
                && entry.text.trim_start().starts_with(['a', '.'])
                || entry.text.starts_with("Caused by");
            if (is_stack || *report != Report::Plain) && line.detail.len() < LONGEST_LOG_LINE {
                let is_cause = *report == Report::Crash
                    && line.detail.lines().count() <= 1
                    && !is_stack
                    && !entry.text.starts_with("Process:");
                if is_cause
                    || entry.text.starts_with("Reason: ")
                    || entry.text.starts_with("signal ")
                {
                    line.text = format!("{} {}", line.text, entry.text);
                }
                line.detail = format!("{}\n{}", line.detail, entry.text.trim()).trim_start().into();
                return None;
            }
        }
        let (level, text, report) = self.judge(entry)?;
        self.open.replace((LogLine::new(at, level, text), entry.tid, report)).map(|(line, ..)| line)
    }

    fn judge(&mut self, entry: &Entry) -> Option<(Level, String, Report)> {
        let Entry { tag, text, level, .. } = *entry;
        let process_after =
            |start: &str| text.strip_prefix(start)?.split(':').next()?.parse::<u32>().ok();
        Some(match tag {
            "AndroidRuntime" if text.starts_with("FATAL EXCEPTION") && self.is_apps(entry) => {
                (Level::Error, "CRASH".into(), Report::Crash)
            }
            "DEBUG" if text.contains(">>> ") && self.is_named_in(text) => {
                (Level::Error, "NATIVE CRASH".into(), Report::Foreign)
            }
            _ if self.is_apps(entry) => (level, format!("{tag}: {text}"), Report::Plain),
            "ActivityManager" if text.starts_with("ANR in") && self.is_named_in(text) => {
                (Level::Error, "ANR, the app does not respond.".into(), Report::Foreign)
            }
            "ActivityManager" => {
                let started = process_after("Start proc ");
                // An id that another app is given is no longer ours.
                if let Some(pid) = started {
                    self.pids.remove(&pid);
                }
                let subject =
                    text.split(" for ").next().filter(|subject| self.is_named_in(subject))?;
                self.pids.extend(started);
                let is_news =
                    started.or(process_after("Killing ")).is_some() || text.contains("has died");
                is_news.then(|| (Level::Mark, subject.into(), Report::Plain))?
            }
            _ => return None,
        })
    }

    pub fn flush(&mut self) -> Option<LogLine> {
        self.open.take().map(|(line, ..)| line)
    }
}

/// Where the log has been read to, so that a new connection repeats nothing.
struct Mark {
    at: Millis,
    lines: usize,
}

impl Android {
    pub(super) async fn follow_log(&self) {
        let mut mark = Mark { at: self.facts.clock, lines: 0 };
        let mut okhttp = OkHttp::default();
        loop {
            self.read_log(&mut mark, &mut okhttp).await;
            tokio::time::sleep(Duration::from_millis(200)).await;
            self.adb.until_present().await;
            // A reverse port ends with the connection.
            self.reach_metro().await;
        }
    }

    async fn read_log(&self, mark: &mut Mark, okhttp: &mut OkHttp) {
        let command = format!(
            "exec:logcat -v threadtime -v epoch -v uid -T {}.{:03}",
            mark.at / 1_000,
            mark.at % 1_000
        );
        let Ok(stream) = self.adb.open(&command).await else { return };
        let (mut lines, mut repeats) =
            (BufReader::with_capacity(1 << 16, stream).split(b'\n'), mark.lines);
        let flush = || {
            if let Some(line) = self.log_filter.lock().flush() {
                self.sink.log(line);
            }
        };
        loop {
            let line = match tokio::time::timeout(CONTINUES_WITHIN, lines.next_segment()).await {
                Ok(line) => line,
                Err(_) => {
                    flush();
                    lines.next_segment().await
                }
            };
            let Ok(Some(line)) = line else { return flush() };
            let line = String::from_utf8_lossy(&line);
            let Some((at, entry)) = read(&line).and_then(|entry| Some((entry.at?, entry))) else {
                continue;
            };
            if at == mark.at && repeats > 0 {
                repeats -= 1;
                continue;
            }
            if at >= mark.at {
                (*mark, repeats) =
                    (Mark { at, lines: if at == mark.at { mark.lines + 1 } else { 1 } }, 0);
            }
            let is_twin = entry.tag == "ReactNativeJS"
                && self.app.lock().as_ref().is_some_and(|App { metro, .. }| metro.is_linked());
            let (mut log_filter, at) = (self.log_filter.lock(), at + self.facts.skew);
            // OkHttp's lines hold headers and bodies, which only the Network pane knows how to
            // mask.
            if is_twin || log_filter.is_apps(&entry) && okhttp.take(&entry, at, &self.sink) {
                continue;
            }
            if let Some(line) = log_filter.take(&entry, at) {
                self.sink.log(line);
            }
        }
    }
}
