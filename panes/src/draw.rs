//! Putting text from apps on the screen without letting it break the layout.

use ratatui::prelude::*;
use ratatui::widgets::{Paragraph, Wrap};
use tapdeck_core::text;
use unicode_width::UnicodeWidthChar;

use crate::Theme;

/// More than any terminal line holds, so that a huge text costs no more than a long one.
const LONGEST_LINE: usize = 2_000;

/// What every pane draws with.
pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub area: Rect,
    pub theme: &'a Theme,
    pub focused: bool,
}

/// Terminals disagree on the width of joined emoji, so the joiners are dropped.
fn printable(text: &str) -> String {
    text::clean(text).replace('\t', "  ").replace(['\u{200d}', '\u{fe0f}'], "")
}

/// Any text as one safe piece of a line.
pub fn span(text: impl AsRef<str>, style: Style) -> Span<'static> {
    let text = text.as_ref();
    Span::styled(
        printable(&text[..text.floor_char_boundary(LONGEST_LINE)]).replace('\n', " ⏎ "),
        style,
    )
}

pub fn plain(text: impl AsRef<str>) -> Span<'static> {
    span(text, Style::new())
}

/// Breaks text into lines of at most `width` columns, at a space where one is near.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for paragraph in printable(text).split('\n') {
        let mut rest = paragraph;
        loop {
            let mut used = 0;
            let overflow = rest.char_indices().find(|(at, c)| {
                used += c.width().unwrap_or(0);
                used > width && *at > 0
            });
            let Some((end, _)) = overflow else { break };
            let end = rest[..end]
                .rfind(' ')
                .filter(|&space| space > end * 2 / 3)
                .map_or(end, |space| space + 1);
            lines.push(rest[..end].into());
            rest = &rest[end..];
        }
        lines.push(rest.into());
    }
    lines
}

impl Canvas<'_> {
    /// Draws a row, with `right` at its end. What does not fit of `left` is cut with a mark.
    pub fn row(&mut self, line: usize, left: Vec<Span>, right: Vec<Span>, selected: bool) {
        if line >= self.area.height.into() {
            return;
        }
        let area = Rect { y: self.area.y + line as u16, height: 1, ..self.area };
        let (left, right) = (Line::from(left), Line::from(right));
        let reserved =
            if right.width() == 0 { 0 } else { (right.width() as u16 + 1).min(area.width * 2 / 3) };
        let room = area.width - reserved;
        let cut = left.width() > room.into() && room > 0;
        let (end, _) = self.buffer.set_line(area.x, area.y, &left, room - u16::from(cut));
        if cut {
            self.buffer.set_string(end, area.y, "…", self.theme.faint);
        }
        let shown = reserved.saturating_sub(1);
        self.buffer.set_line(area.right() - shown, area.y, &right, shown);
        if selected {
            self.buffer.set_style(
                area,
                if self.focused { self.theme.selection } else { Style::new().bold().underlined() },
            );
        }
    }

    /// Says why a pane is empty.
    pub fn notice(&mut self, text: &str) {
        let area = self.area.inner(Margin::new(1, u16::from(self.area.height > 3)));
        Paragraph::new(span(text, self.theme.faint))
            .wrap(Wrap { trim: true })
            .render(area, self.buffer);
    }
}
