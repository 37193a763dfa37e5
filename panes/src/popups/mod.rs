//! What opens over the panes.

pub mod completion;
pub mod menu;
pub mod prompt;
mod sheet;
pub mod sheets;

use ratatui::prelude::*;
use ratatui::widgets::{Block, BorderType, Clear, Padding};

pub use self::sheet::Sheet;
pub use self::sheets::request_sheet;
use crate::Theme;
use crate::draw::{Canvas, span};

/// Clears `area`, frames it, and returns the inside.
pub fn open<'a>(
    buffer: &'a mut Buffer,
    area: Rect,
    theme: &'a Theme,
    title: &str,
    footer: &str,
) -> Canvas<'a> {
    // A wide character that starts just outside would spill over the border.
    for y in (area.y..area.bottom()).filter(|_| area.x > 0) {
        let cell = &mut buffer[(area.x - 1, y)];
        if Span::raw(cell.symbol()).width() > 1 {
            cell.set_char(' ');
        }
    }
    let mut block = Block::bordered()
        .border_type(BorderType::Rounded)
        .style(theme.base)
        .border_style(theme.accent)
        .padding(Padding::horizontal(1));
    block = block.title(span(format!(" {title} "), theme.accent.bold()));
    if !footer.is_empty() {
        block = block
            .title_bottom(Line::from(span(format!(" {footer} "), theme.faint)).right_aligned());
    }
    let inner = block.inner(area);
    Clear.render(area, buffer);
    block.render(area, buffer);
    Canvas { buffer, area: inner, theme, focused: true }
}

/// A box in the upper middle of `area`, of this size if there is room.
pub fn centered(area: Rect, width: u16, height: usize) -> Rect {
    let (width, height) = (width.min(area.width), height.min(area.height.into()) as u16);
    Rect::new(area.x + (area.width - width) / 2, area.y + (area.height - height) / 3, width, height)
}
