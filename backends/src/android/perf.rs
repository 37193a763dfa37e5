//! Frames, CPU and memory. Nothing here resets a counter, since other tools read them too.

use serde_json::json;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::feed::Stream;
use tapdeck_core::streams::{Metric, Sample};
use tapdeck_core::text;

use super::Android;
use super::adb::words;
use crate::native::meter::Usage;
use crate::{Answer, now};

const TICKS_PER_SECOND: f64 = 100.0;

/// A line of `/proc/PID/stat`. The name in it may hold spaces and brackets.
pub fn read_stat(line: &str, page_bytes: u64) -> Option<Usage> {
    let fields: Vec<&str> = line.rsplit_once(')')?.1.split_whitespace().collect();
    let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
    Some(Usage {
        process: line.split(' ').next()?.parse().ok()?,
        cpu_seconds: (field(14)? + field(15)?) as f64 / TICKS_PER_SECOND,
        resident_bytes: field(24)? * page_bytes,
    })
}

/// When each frame was due, in ns since boot, and how long it took in ms. The columns differ
/// between releases.
pub fn read_frames(gfxinfo: &str) -> Vec<(u64, f32)> {
    let mut frames = Vec::new();
    for block in gfxinfo.split("---PROFILEDATA---") {
        let mut rows = block.trim().lines().map(|row| row.trim().split(',').collect::<Vec<_>>());
        let header = rows.next().unwrap_or_default();
        let columns = ["Flags", "IntendedVsync", "FrameCompleted"]
            .map(|name| header.iter().position(|own| *own == name));
        frames.extend(rows.filter_map(|row| {
            match columns.map(|column| row.get(column?)?.parse::<u64>().ok()) {
                [Some(0), Some(due), Some(done)] if done > due && done < i64::MAX as u64 => {
                    Some((due, (done - due) as f32 / 1e6))
                }
                _ => None,
            }
        }));
    }
    frames.sort_by_key(|&(due, _)| due);
    frames.dedup_by_key(|&mut (due, _)| due);
    frames
}

/// The number after a name, such as `Total frames rendered:`.
pub fn figure(report: &str, name: &str) -> Option<u64> {
    report.split_once(name)?.1.split_whitespace().next()?.parse().ok()
}

/// The rows of `dumpsys meminfo`, each with its proportional set size in bytes.
pub fn read_memory(meminfo: &str) -> Vec<(String, u64)> {
    let table = meminfo
        .split_once("------")
        .unwrap_or_default()
        .1
        .lines()
        .skip(1)
        .take_while(|row| !row.trim().is_empty());
    let read = |row: &str| {
        let words: Vec<&str> = row.split_whitespace().collect();
        let first = words.iter().position(|word| word.parse::<u64>().is_ok())?;
        Some((words[..first].join(" "), words[first].parse::<u64>().ok()? * 1_024))
    };
    table.filter_map(read).collect()
}

impl Android {
    pub(super) async fn take_sample(&self) -> Result<()> {
        let Some(app) = self.app.lock().clone() else { return Ok(()) };
        self.meter.report(&self.sink, || self.read_usage(&app.package)).await?;
        app.metro.sample().await;
        Ok(())
    }

    /// Reports the new frames on the way, to spare a round trip.
    pub(super) async fn read_usage(&self, package: &str) -> Result<Option<Usage>> {
        let (find, frames) =
            (words(["pidof", package]), words(["dumpsys", "gfxinfo", package, "framestats"]));
        let said = self
            .adb
            .run(&format!("p=$({find}) && cat /proc/${{p%% *}}/stat && {frames}"), &[])
            .await?
            .text();
        let (stat, gfxinfo) = said.split_once('\n').unwrap_or_default();
        let (frames, uptime) = (read_frames(gfxinfo), figure(gfxinfo, "Uptime:"));
        let mut reported = self.last_frame.lock();
        let new = frames.iter().filter(|(due, _)| *due > *reported).map(|&(due, value)| {
            let age = uptime.map_or(0, |uptime| uptime.saturating_sub(due / 1_000_000));
            Sample { at: now() - age as i64, metric: Metric::Frame, value }
        });
        self.sink.samples(
            &new.filter(|frame| frame.at >= self.facts.clock + self.facts.skew).collect::<Vec<_>>(),
        );
        *reported = frames.last().map_or(*reported, |&(due, _)| due);
        let draws_itself = figure(gfxinfo, "Total frames rendered:") == Some(0);
        self.sink.explain(
            Stream::Frames,
            if draws_itself { "Android counts none for Flutter and games" } else { "" },
        );
        Ok(read_stat(stat, self.facts.page_bytes))
    }

    /// It makes the app collect its garbage, so it runs only when asked for.
    pub(super) async fn memory_report(&self) -> Result<Answer> {
        let rows =
            read_memory(&self.adb.shell(&words(["dumpsys", "meminfo", &self.package()?])).await?);
        if rows.is_empty() {
            return Err(Failure::failed("The app is not running.").hint("`open` starts it."));
        }
        let lines: Vec<String> =
            rows.iter().map(|(name, bytes)| format!("{name:16} {}", text::size(*bytes))).collect();
        let sizes: serde_json::Map<_, _> =
            rows.into_iter().map(|(name, bytes)| (name, bytes.into())).collect();
        Ok(Answer::new(lines.join("\n")).with(json!({ "pssBytes": sizes })))
    }
}
