//! A short list of choices, each with a key of its own.

use ratatui::prelude::*;
use tapdeck_core::tree::Ref;

use crate::cursor::Cursor;
use crate::draw::{plain, span, wrap};
use crate::{Effect, Theme};

const WIDTH: u16 = 84;
const SHORTCUTS: &str = "123456789";

pub struct Menu {
    title: String,
    intro: String,
    pub items: Vec<MenuItem>,
    pub cursor: Cursor,
}

pub struct MenuItem {
    pub text: String,
    pub outcome: MenuAction,
}

#[derive(Clone)]
pub enum MenuAction {
    /// A script line to run.
    Line(String),
    /// The node that a failed step should have meant.
    Repair(Ref),
    Effect(Effect),
}

impl Menu {
    pub fn new(title: &str, intro: impl Into<String>, items: Vec<MenuItem>) -> Self {
        Self { title: title.into(), intro: intro.into(), items, cursor: Cursor::at(0) }
    }

    pub fn selected(&self) -> Option<MenuAction> {
        self.cursor.row(self.items.len()).map(|row| self.items[row].outcome.clone())
    }

    pub fn by_shortcut(&self, key: char) -> Option<MenuAction> {
        self.items.get(SHORTCUTS.find(key)?).map(|item| item.outcome.clone())
    }

    pub fn draw(&mut self, buffer: &mut Buffer, area: Rect, theme: &Theme) {
        let width = WIDTH.min(area.width);
        let intro = if self.intro.is_empty() {
            Vec::new()
        } else {
            wrap(&format!("{}\n", self.intro), usize::from(width).saturating_sub(4))
        };
        let frame = super::centered(area, width, intro.len() + self.items.len() + 2);
        let mut canvas =
            super::open(buffer, frame, theme, &self.title, "number or enter choose · esc close");
        for (line, text) in intro.iter().enumerate() {
            canvas.row(line, vec![plain(text)], Vec::new(), false);
        }
        let window = self
            .cursor
            .window(self.items.len(), canvas.area.height.saturating_sub(intro.len() as u16));
        for (line, row) in window.enumerate() {
            let shortcut =
                span(format!("{}  ", SHORTCUTS.get(row..=row).unwrap_or(" ")), theme.accent.bold());
            canvas.row(
                intro.len() + line,
                vec![shortcut, plain(&self.items[row].text)],
                Vec::new(),
                self.cursor.selected == Some(row),
            );
        }
    }
}
