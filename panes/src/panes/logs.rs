//! The app's log: following, filtered, with repeats folded.

use std::collections::VecDeque;

use jiff::tz::TimeZone;
use ratatui::prelude::*;
use tapdeck_core::feed::Stream;
use tapdeck_core::streams::{Level, LogLine, clock};
use tapdeck_core::text::plural;

use super::{badge, mentions, passes};
use crate::Intent;
use crate::cursor::Cursor;
use crate::draw::{Canvas, span};
use crate::mirror::Mirror;

/// Below this width the time gives way to the text.
const NARROWEST_WITH_TIME: u16 = 56;

const NOTICE_HEIGHT: u16 = 2;

#[derive(Default)]
pub struct LogsPane {
    rows: VecDeque<Row>,
    /// The number of the first line that has not been considered for a row.
    read: u64,
    errors: usize,
    pub cursor: Cursor,
    lowest: Level,
    pub filter: String,
    /// The number of the first line that is held back.
    pub paused_at: Option<u64>,
}

#[derive(Clone, Copy)]
struct Row {
    number: u64,
    count: u32,
    is_error: bool,
}

impl LogsPane {
    /// Takes in the lines that have arrived, and forgets those that are gone.
    pub fn catch_up(&mut self, mirror: &Mirror) {
        while let Some(gone) = self.rows.pop_front_if(|row| row.number < mirror.logs.first()) {
            self.errors -= if gone.is_error { gone.count as usize } else { 0 };
            self.cursor.shift_up(1);
        }
        let end = self.paused_at.unwrap_or(mirror.logs.end());
        let filter = self.filter.to_lowercase();
        for (number, line) in mirror.logs.since(self.read).take_while(|(number, _)| *number < end) {
            let wanted =
                line.level >= self.lowest && passes(&filter, |word| mentions(&line.text, word));
            if !wanted && (line.level != Level::Mark || !filter.is_empty()) {
                continue;
            }
            let is_error = line.level == Level::Error;
            self.errors += usize::from(is_error);
            let repeats = |row: &&mut Row| {
                mirror
                    .logs
                    .get(row.number)
                    .is_some_and(|last| last.text == line.text && last.level == line.level)
            };
            match self.rows.back_mut().filter(repeats) {
                Some(row) => row.count += 1,
                None => self.rows.push_back(Row { number, count: 1, is_error }),
            }
        }
        self.read = end;
    }

    pub fn refilter(&mut self, mirror: &Mirror) {
        *self = Self {
            lowest: self.lowest,
            filter: std::mem::take(&mut self.filter),
            paused_at: self.paused_at,
            ..Self::default()
        };
        self.catch_up(mirror);
    }

    pub fn len(&self, mirror: &Mirror) -> usize {
        self.rows.partition_point(|row| {
            mirror.logs.get(row.number).is_none_or(|line| line.at <= mirror.until())
        })
    }

    pub fn selected<'a>(&self, mirror: &'a Mirror) -> Option<&'a LogLine> {
        mirror.logs.get(self.rows[self.cursor.row(self.len(mirror))?].number)
    }

    pub fn change_detail(&mut self, mirror: &Mirror) {
        self.lowest = match self.lowest {
            Level::Debug => Level::Info,
            Level::Info => Level::Warning,
            Level::Warning => Level::Error,
            _ => Level::Debug,
        };
        self.refilter(mirror);
    }

    /// Returns false if it was a jump with nowhere to go.
    pub fn steer(&mut self, intent: Intent, mirror: &Mirror) -> bool {
        let count = self.len(mirror);
        let (level, forward) = match intent {
            Intent::NextError | Intent::PreviousError => {
                (Level::Error, intent == Intent::NextError)
            }
            Intent::NextWarning | Intent::PreviousWarning => {
                (Level::Warning, intent == Intent::NextWarning)
            }
            _ => {
                self.cursor.steer(intent, count, true);
                return true;
            }
        };
        // Both ways wrap around, so either key finds one from the end of the stream.
        let start =
            self.cursor.selected.unwrap_or(if forward { count.saturating_sub(1) } else { 0 });
        let mut around =
            (1..=count).map(|step| (start + if forward { step } else { count - step }) % count);
        let found = around.find(|&row| {
            mirror.logs.get(self.rows[row].number).is_some_and(|line| line.level == level)
        });
        self.cursor.selected = found.or(self.cursor.selected);
        found.is_some()
    }

    pub fn badge(&self, mirror: &Mirror) -> (String, bool) {
        let dropped = mirror.logs.first() - mirror.logs_cleared;
        let below = self.cursor.selected.map_or(0, |row| self.len(mirror).saturating_sub(row + 1));
        let parts = [
            (!self.filter.is_empty(), format!("/{}", self.filter)),
            (self.lowest != Level::Debug, format!("{}+", self.lowest)),
            (
                self.paused_at.is_some(),
                format!("paused, {} new", mirror.logs.end().saturating_sub(self.read)),
            ),
            (below > 0, format!("↓{below}")),
            (dropped > 0, format!("{dropped} dropped")),
            (self.errors > 0 && mirror.past.is_none(), plural(self.errors, "error")),
        ];
        (badge(parts), self.errors > 0)
    }

    pub fn draw(&mut self, canvas: &mut Canvas, mirror: &Mirror, zone: &TimeZone) {
        let (count, theme) = (self.len(mirror), *canvas.theme);
        if count == 0 {
            return canvas.notice(if mirror.logs.is_empty() {
                mirror.status.why_no(Stream::Logs, "The app has logged nothing.")
            } else {
                "No line matches."
            });
        }
        // The marks of actions are there even where the device has no log.
        if let Some(reason) = mirror
            .status
            .sourceless
            .get(&Stream::Logs)
            .filter(|_| canvas.area.height > NOTICE_HEIGHT)
        {
            canvas.area.height -= NOTICE_HEIGHT;
            Canvas {
                area: Rect { y: canvas.area.bottom(), height: NOTICE_HEIGHT, ..canvas.area },
                buffer: canvas.buffer,
                ..*canvas
            }
            .notice(reason);
        }
        for (place, at) in self.cursor.window(count, canvas.area.height).enumerate() {
            let row = self.rows[at];
            let Some(line) = mirror.logs.get(row.number) else { continue };
            let style = theme.of_level(line.level);
            let time = (canvas.area.width >= NARROWEST_WITH_TIME)
                .then(|| span(clock(line.at, zone) + " ", theme.faint));
            let mut spans: Vec<Span> = time
                .into_iter()
                .chain([
                    span(format!("{} ", line.level.letter()), style.bold()),
                    span(&line.text, style),
                ])
                .collect();
            if line.level == Level::Mark {
                let used: usize = spans.iter().map(Span::width).sum();
                let rule = usize::from(canvas.area.width).saturating_sub(used + 1);
                spans.extend(
                    (rule > 0).then(|| span(format!(" {}", "─".repeat(rule)), theme.faint)),
                );
            }
            let repeats = (row.count > 1).then(|| span(format!("×{}", row.count), theme.accent));
            let more = (!line.detail.is_empty()).then(|| span("▸", theme.faint));
            canvas.row(
                place,
                spans,
                repeats.into_iter().chain(more).collect(),
                canvas.focused && self.cursor.row(count) == Some(at),
            );
        }
    }
}
