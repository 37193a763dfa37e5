//! A selection in a list, and the window of rows around it.

use std::ops::Range;

use crate::Intent;

#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    /// `None` follows the end of a stream.
    pub selected: Option<usize>,
    top: usize,
    height: usize,
}

impl Cursor {
    pub fn at(row: usize) -> Self {
        Self { selected: Some(row), ..Self::default() }
    }

    /// The row that commands apply to.
    pub fn row(&self, rows: usize) -> Option<usize> {
        let last = rows.checked_sub(1)?;
        Some(self.selected.map_or(last, |row| row.min(last)))
    }

    /// Returns whether the intent was a movement. In a stream, `Bottom` resumes following.
    pub fn steer(&mut self, intent: Intent, rows: usize, is_stream: bool) -> bool {
        let Some(by) = intent.rows(self.height) else { return false };
        let moved = self.row(rows).map(|row| row.saturating_add_signed(by).min(rows - 1));
        let resumes = is_stream && (intent == Intent::Bottom || by > 0 && self.row(rows) == moved);
        self.selected = if resumes { None } else { moved.or(self.selected) };
        true
    }

    /// Keeps the same rows in view when `count` were taken from above them.
    pub fn shift_up(&mut self, count: usize) {
        self.selected = self.selected.map(|row| row.saturating_sub(count));
        self.top = self.top.saturating_sub(count);
    }

    /// Moves the selection to where its row is now, and keeps it at the same height in the pane.
    pub fn follow_to(&mut self, row: usize) {
        self.top = row.saturating_sub(self.selected.unwrap_or(row).saturating_sub(self.top));
        self.selected = Some(row);
    }

    /// The rows to draw.
    pub fn window(&mut self, rows: usize, height: u16) -> Range<usize> {
        self.height = height.into();
        let row = self.row(rows).unwrap_or(0);
        let margin = self.height / 4;
        self.top = self
            .top
            .min(row.saturating_sub(margin))
            .max((row + margin + 1).saturating_sub(self.height))
            .min(rows.saturating_sub(self.height));
        self.top..(self.top + self.height).min(rows)
    }

    /// Selects the row drawn at this line of the pane.
    pub fn click(&mut self, line: u16, rows: usize) {
        self.selected =
            Some(self.top + usize::from(line)).filter(|&row| row < rows).or(self.selected);
    }
}
