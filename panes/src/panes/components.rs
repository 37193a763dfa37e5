//! React's components, which the Tree pane can show in place of the elements.

use tapdeck_core::components::{Component, Components};
use tapdeck_core::failure::Failure;

use crate::Intent;
use crate::cursor::Cursor;
use crate::draw::{Canvas, plain, span};

const DEEPEST_INDENT: usize = 12;

pub struct ComponentsPane {
    all: Vec<Component>,
    /// Those that match the search.
    rows: Vec<usize>,
    query: String,
    cursor: Cursor,
    notice: String,
    truncated: bool,
}

impl Default for ComponentsPane {
    fn default() -> Self {
        Self {
            all: Vec::new(),
            rows: Vec::new(),
            query: String::new(),
            cursor: Cursor::at(0),
            notice: "Reading…".into(),
            truncated: false,
        }
    }
}

impl ComponentsPane {
    pub fn show(&mut self, found: Result<Components, Failure>) {
        self.notice = found
            .as_ref()
            .map_or_else(Failure::message_and_hint, |_| "No component matches.".into());
        Components { components: self.all, truncated: self.truncated } = found.unwrap_or_default();
        self.search(&self.query.clone());
    }

    pub fn search(&mut self, query: &str) {
        self.query = query.into();
        self.rows = (0..self.all.len()).filter(|&at| self.all[at].matches(query)).collect();
    }

    pub fn selected(&self) -> Option<&Component> {
        Some(&self.all[*self.rows.get(self.cursor.row(self.rows.len())?)?])
    }

    pub fn badge(&self) -> String {
        super::badge([(self.truncated, "truncated".into()), (true, "components".into())])
    }

    pub fn steer(&mut self, intent: Intent) {
        self.cursor.steer(intent, self.rows.len(), false);
    }

    pub fn click(&mut self, line: u16) {
        self.cursor.click(line, self.rows.len());
    }

    pub fn draw(&mut self, canvas: &mut Canvas) {
        if self.rows.is_empty() {
            return canvas.notice(&self.notice);
        }
        let (theme, window) =
            (*canvas.theme, self.cursor.window(self.rows.len(), canvas.area.height));
        // React Native nests hundreds deep, so only the depth among the rows in view is drawn.
        let shallowest =
            window.clone().map(|row| self.all[self.rows[row]].depth).min().unwrap_or(0);
        for (line, row) in window.enumerate() {
            let component = &self.all[self.rows[row]];
            let spans = vec![
                plain(" ".repeat(1 + (component.depth - shallowest).min(DEEPEST_INDENT))),
                span(component.title(), theme.role),
                span(format!(" {}", component.fields().join(" ")), theme.faint),
            ];
            let renders = (component.renders > 0)
                .then(|| span(format!("↻{}", component.renders), theme.warning));
            canvas.row(
                line,
                spans,
                renders.into_iter().collect(),
                Some(row) == self.cursor.row(self.rows.len()),
            );
        }
    }
}
