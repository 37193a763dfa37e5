//! The script as it grows, with what followed each step.

use ratatui::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use tapdeck_core::failure::Delivery;
use tapdeck_core::notes;
use tapdeck_core::script::Line;
use tapdeck_core::selector::Selector;
use tapdeck_core::streams::Step;

use crate::cursor::Cursor;
use crate::draw::{Canvas, plain, span};
use crate::mirror::Mirror;

#[derive(Default)]
pub struct ScriptPane {
    rows: Vec<Row>,
    pub cursor: Cursor,
    /// The row at which a range begins.
    pub range_start: Option<usize>,
    pub breakpoints: FxHashSet<u64>,
    /// The line that the debugger runs next.
    pub next: Option<u64>,
}

/// A line of the script, a step that was left out of it, or both.
#[derive(Clone, Copy, Default)]
pub struct Row {
    pub line: Option<u64>,
    position: usize,
    /// Its place among the script's steps, from 1.
    ordinal: Option<usize>,
    /// The latest journal entry for it.
    pub step: Option<u64>,
}

impl ScriptPane {
    pub fn list_rows(&mut self, mirror: &Mirror) {
        let kept = self.cursor.selected.and_then(|row| self.rows.get(row).copied());
        let mut latest: FxHashMap<u64, u64> = FxHashMap::default();
        // Failed steps are in no script, so each is listed under the line before it.
        let mut strays: FxHashMap<Option<u64>, Vec<u64>> = FxHashMap::default();
        let mut last_line = None;
        for step in mirror.steps.iter() {
            match step.line_id {
                Some(line) => {
                    latest.insert(line, step.number);
                    last_line = Some(line);
                }
                None if step.failure.is_some() => {
                    strays.entry(last_line).or_default().push(step.number)
                }
                None => {}
            }
        }
        let mut ordinal = 0;
        self.rows.clear();
        for (position, line) in
            mirror.script.lines().iter().enumerate().filter(|(_, line)| !line.is_note())
        {
            ordinal += usize::from(line.is_step());

            self.rows.push(Row {
                line: Some(line.id),
                position,
                ordinal: line.is_step().then_some(ordinal),
                step: latest.get(&line.id).copied(),
            });
            self.rows.extend(
                strays
                    .remove(&Some(line.id))
                    .into_iter()
                    .flatten()
                    .map(|step| Row { step: Some(step), ..Row::default() }),
            );
        }
        // Those whose line has gone go with it. Before the first step there was none.
        let first_step =
            self.rows.iter().position(|row| row.ordinal.is_some()).unwrap_or(self.rows.len());
        let early = strays.remove(&None).into_iter().flatten();
        self.rows.splice(
            first_step..first_step,
            early.map(|step| Row { step: Some(step), ..Row::default() }),
        );
        let same = |row: &Row| {
            kept.is_some_and(|kept| {
                if kept.line.is_some() { row.line == kept.line } else { row.step == kept.step }
            })
        };
        if let Some(row) = self.rows.iter().position(same) {
            self.cursor.selected = Some(row);
        }
        self.next = self.next.filter(|&line| mirror.script.position(line).is_some());
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn selected(&self) -> Option<Row> {
        self.cursor.row(self.rows.len()).map(|row| self.rows[row])
    }

    pub fn selected_line<'a>(&self, mirror: &'a Mirror) -> Option<&'a Line> {
        self.selected()
            .filter(|row| row.line.is_some())
            .and_then(|row| mirror.script.lines().get(row.position))
    }

    pub fn select_line(&mut self, line: u64) {
        self.cursor.selected = self.rows.iter().position(|row| row.line == Some(line));
    }

    fn range(&self) -> Option<std::ops::RangeInclusive<usize>> {
        let (start, end) = (
            self.range_start?.min(self.rows.len().checked_sub(1)?),
            self.cursor.row(self.rows.len())?,
        );
        Some(start.min(end)..=start.max(end))
    }

    /// The first and last step of the range, from 1.
    pub fn chosen_steps(&self) -> Option<(usize, usize)> {
        let ordinals =
            || self.range().into_iter().flatten().filter_map(|row| self.rows[row].ordinal);
        ordinals().min().zip(ordinals().max())
    }

    pub fn draw(&mut self, canvas: &mut Canvas, mirror: &Mirror) {
        if self.rows.is_empty() {
            return canvas.notice("Every action is recorded here.");
        }
        let theme = *canvas.theme;
        // Each row has room for a glimpse of its notes, and the chosen row gets them all at the foot.
        let chosen =
            self.cursor.selected.and_then(|row| self.rows.get(row)).filter(|_| canvas.focused);
        let mut foot = chosen.map(|&row| notes_of(row, mirror)).unwrap_or_default();
        foot.truncate(usize::from(canvas.area.height / 2));
        let height = canvas.area.height - foot.len() as u16;
        for (place, note) in foot.into_iter().enumerate() {
            canvas.row(
                usize::from(height) + place,
                vec![span(format!("    ↳ {note}"), theme.faint)],
                Vec::new(),
                false,
            );
        }
        let window = self.cursor.window(self.rows.len(), height);
        let steps = || self.rows[window.clone()].iter().filter_map(|row| mirror.step(row.step?));
        // Names are worth their room only once somebody else has acted.
        let by_width = steps()
            .map(|step| step.by.chars().count().min(12) + 1)
            .max()
            .filter(|_| steps().any(|step| step.by != "you"))
            .unwrap_or(0);
        for (place, at) in window.enumerate() {
            let row = self.rows[at];
            let (line, step) = (
                row.line.and_then(|_| mirror.script.lines().get(row.position)),
                row.step.and_then(|number| mirror.step(number)),
            );
            let gutter = match row.line {
                Some(line) if self.next == Some(line) => span("▶", theme.accent),
                Some(line) if self.breakpoints.contains(&line) => span("●", theme.error),
                Some(line) if mirror.script.insert_before == Some(line) => span("↥", theme.good),
                _ if self.range().is_some_and(|range| range.contains(&at)) => {
                    span("▌", theme.accent)
                }
                _ => plain(" "),
            };
            let by: String =
                step.map(|step| step.by.chars().take(12).collect()).unwrap_or_default();
            let ordinal = row.ordinal.map(|ordinal| ordinal.to_string()).unwrap_or_default();
            let mut left =
                vec![gutter, span(format!("{ordinal:>2} "), theme.faint), outcome(step, &theme)];
            left.extend((by_width > 0).then(|| {
                span(
                    format!("{by:by_width$}"),
                    if by == "you" { theme.faint } else { theme.reference },
                )
            }));
            let text = line
                .map(|line| line.text.trim())
                .or(step.map(|step| step.line.as_str()))
                .unwrap_or_default();
            let (command, rest) = text.split_at(text.find(' ').unwrap_or(text.len()));
            left.extend(if row.ordinal.is_some() {
                [span(command, theme.role), plain(rest)]
            } else {
                [span(command, theme.faint), span(rest, theme.faint)]
            });
            left.extend(
                (row.ordinal.is_some() && is_fragile(text))
                    .then(|| span(" fragile", theme.warning)),
            );
            let right = match step {
                Some(Step { failure: Some(failure), .. }) => {
                    left.push(span(format!("  {failure}"), theme.error));
                    Vec::new()
                }
                Some(step) => {
                    // Where room is short, trouble is what matters.
                    let phrases = step
                        .followed
                        .phrases()
                        .into_iter()
                        .filter(|(_, trouble)| *trouble || canvas.area.width >= 60);
                    phrases
                        .map(|(phrase, trouble)| {
                            span(
                                format!(" {phrase}"),
                                if trouble { theme.error } else { theme.faint },
                            )
                        })
                        .collect()
                }
                None => Vec::new(),
            };
            let glimpse =
                notes_of(row, mirror).into_iter().min_by_key(|note| !notes::is_effect(note));
            left.extend(
                glimpse
                    .filter(|_| step.is_none_or(|step| step.failure.is_none()))
                    .map(|note| span(format!("  ↳ {note}"), theme.faint)),
            );
            let is_shown_moment =
                mirror.past.as_ref().is_some_and(|past| Some(past.step) == row.step);
            canvas.row(
                place,
                left,
                right,
                is_shown_moment && !canvas.focused
                    || canvas.focused && self.cursor.row(self.rows.len()) == Some(at),
            );
        }
    }
}

fn notes_of(row: Row, mirror: &Mirror) -> Vec<&str> {
    let below =
        mirror.script.lines().iter().skip(row.position + 1).take_while(|_| row.line.is_some());
    below.map_while(|line| notes::body_of(&line.text)).collect()
}

fn is_fragile(line: &str) -> bool {
    let words = tapdeck_core::script::split(line).unwrap_or_default();
    words.iter().any(|word| Selector::parse(&word.text).is_ok_and(|selector| selector.is_fragile()))
}

fn outcome(step: Option<&Step>, theme: &crate::Theme) -> Span<'static> {
    match step {
        None => plain("  "),
        Some(Step { failure: Some(_), .. }) => span("✗ ", theme.error),
        Some(Step { duration_ms: None, .. }) => span("… ", theme.faint),
        Some(Step { delivery: Some(Delivery::Sent), .. }) => span("→ ", theme.warning),
        Some(_) => span("✓ ", theme.good),
    }
}
