//! One line of input, with suggestions under it.

use ratatui::crossterm::event::KeyEvent;
use ratatui::prelude::*;
use ratatui_textarea::TextArea;
use tapdeck_core::tree::Ref;

use super::completion::Suggestion;
use crate::cursor::Cursor;
use crate::draw::{Canvas, plain, span};
use crate::layout::Pane;
use crate::{Intent, Theme};

const WIDTH: u16 = 96;
const SUGGESTIONS_SHOWN: usize = 10;

/// What the line is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PromptKind {
    Palette,
    Search(Pane),
    Fill(Ref),
    EditLine(u64),
    Comment(u64),
    Load,
    /// The note that goes with handing back, or with an answer.
    Note {
        answers: Option<u64>,
    },
    Picker,
}

pub struct Prompt {
    pub kind: PromptKind,
    title: String,
    input: TextArea<'static>,
    pub suggestions: Vec<Suggestion>,
    /// No suggestion is chosen until an arrow key is pressed.
    cursor: Cursor,
    /// A usage, a count of matches or a mistake, and whether it is a mistake.
    pub remark: (String, bool),
}

impl Prompt {
    pub fn new(kind: PromptKind, title: impl Into<String>, text: &str) -> Self {
        let mut prompt = Self {
            kind,
            title: title.into(),
            input: TextArea::default(),
            suggestions: Vec::new(),
            cursor: Cursor::default(),
            remark: Default::default(),
        };
        prompt.input.set_cursor_line_style(Style::new());
        prompt.paste(text);
        prompt
    }

    pub fn concealed(mut self, conceals: bool) -> Self {
        if conceals {
            self.input.set_mask_char('•');
        }
        self
    }

    pub fn text(&self) -> &str {
        self.input.lines().first().map_or("", String::as_str)
    }

    pub fn set_text(&mut self, text: &str) {
        self.input.select_all();
        self.input.cut();
        self.paste(text);
    }

    pub fn paste(&mut self, text: &str) {
        self.input
            .insert_str(tapdeck_core::text::clean(text).trim_end_matches('\n').replace('\n', " "));
    }

    pub fn edit(&mut self, key: KeyEvent) {
        // Control-m and Control-j would start a second line.
        if self.input.input(key) && self.input.lines().len() > 1 {
            self.input.undo();
        }
    }

    pub fn suggest(&mut self, suggestions: Vec<Suggestion>) {
        (self.suggestions, self.cursor) = (suggestions, Cursor::default());
    }

    pub fn steer(&mut self, intent: Intent) {
        match self.cursor.selected {
            None if !self.suggestions.is_empty() => self.cursor.selected = Some(0),
            _ => {
                self.cursor.steer(intent, self.suggestions.len(), false);
            }
        }
    }

    pub fn chosen(&self) -> Option<&Suggestion> {
        self.suggestions.get(self.cursor.selected?)
    }

    /// A search takes only the bottom line, so that its pane stays in view.
    pub fn draw_in_footer(&self, canvas: &mut Canvas) {
        canvas.row(
            0,
            vec![span("/", canvas.theme.accent.bold())],
            vec![span(&self.remark.0, canvas.theme.faint)],
            false,
        );
        let width = canvas
            .area
            .width
            .saturating_sub(self.remark.0.chars().count() as u16 + 2)
            .max(canvas.area.width / 3);
        self.input.render(
            Rect { x: canvas.area.x + 1, width, ..canvas.area }.intersection(canvas.area),
            canvas.buffer,
        );
    }

    pub fn draw(&mut self, buffer: &mut Buffer, area: Rect, theme: &Theme) {
        let listed = self.suggestions.len().min(SUGGESTIONS_SHOWN);
        let has_remark = usize::from(!self.remark.0.is_empty());
        let mut frame = super::centered(area, WIDTH, 3 + has_remark + listed);
        // It sits low, so that the tree's matches stay in view.
        frame.y = area.bottom() - frame.height;
        let footer = if listed == 0 {
            "enter confirm · esc cancel"
        } else {
            "tab complete · ↑↓ choose · enter run · esc cancel"
        };
        let mut canvas = super::open(buffer, frame, theme, &self.title, footer);
        let Some(last) = canvas.area.height.checked_sub(1) else { return };
        canvas.row(last.into(), vec![span("› ", theme.accent.bold())], Vec::new(), false);
        self.input.render(
            Rect::new(
                canvas.area.x + 2,
                canvas.area.y + last,
                canvas.area.width.saturating_sub(2),
                1,
            )
            .intersection(canvas.area),
            canvas.buffer,
        );
        let room = last.saturating_sub(has_remark as u16);
        if has_remark > 0 && last > 0 {
            canvas.row(
                room.into(),
                vec![span(&self.remark.0, if self.remark.1 { theme.error } else { theme.faint })],
                Vec::new(),
                false,
            );
        }
        let chosen = self.cursor.selected;
        let window = if chosen.is_some() {
            self.cursor.window(self.suggestions.len(), room)
        } else {
            0..listed.min(room.into())
        };
        let column = self.suggestions[window.clone()]
            .iter()
            .map(|suggestion| suggestion.name.chars().count())
            .max()
            .unwrap_or(0)
            .min(40);
        for (line, row) in window.enumerate() {
            let Suggestion { name, about, keys, available, .. } = &self.suggestions[row];
            let name = format!("{name:column$}  ");
            let left = vec![
                if *available { plain(name) } else { span(name, theme.faint.crossed_out()) },
                span(about, theme.faint),
            ];
            canvas.row(line, left, vec![span(keys, theme.accent)], chosen == Some(row));
        }
    }
}
