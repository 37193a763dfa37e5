//! A page of text to scroll through.

use itertools::Itertools;
use ratatui::prelude::*;

use crate::draw::{span, wrap};
use crate::{Intent, Theme};

const WIDEST: u16 = 110;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Heading,
    Faint,
    Bad,
}

#[derive(Clone, Debug, Default)]
pub struct Sheet {
    pub(crate) title: String,
    pub(crate) footer: String,
    /// A label that stands in a column of its own, and the text beside it.
    entries: Vec<(String, String, Tone)>,
    /// What `copy` takes, if not the whole text.
    pub(crate) copied: Option<String>,
    pub(crate) request: Option<u64>,
    /// The entries broken into lines, and the width that they were broken for.
    lines: (u16, Vec<(String, String, Tone)>),
    top: usize,
    height: usize,
}

impl Sheet {
    pub fn new(title: impl Into<String>, text: &str) -> Self {
        let mut sheet =
            Self { title: title.into(), footer: "y copy · esc close".into(), ..Self::default() };
        if !text.is_empty() {
            sheet.add(text, Tone::Plain);
        }
        sheet
    }

    pub(crate) fn add(&mut self, text: impl Into<String>, tone: Tone) {
        if tone == Tone::Heading && !self.entries.is_empty() {
            self.entries.push((String::new(), String::new(), Tone::Plain));
        }
        self.entries.push((String::new(), text.into(), tone));
    }

    pub(crate) fn field(&mut self, label: impl Into<String>, text: impl Into<String>) {
        self.entries.push((label.into(), text.into(), Tone::Plain));
    }

    pub(crate) fn text(&self) -> String {
        let whole = || {
            self.entries
                .iter()
                .map(|(label, text, _)| format!("{label} {text}").trim_start().to_owned())
                .join("\n")
        };
        self.copied.clone().unwrap_or_else(whole)
    }

    pub(crate) fn scroll(&mut self, intent: Intent) {
        let movement = if intent == Intent::OpenRow { Intent::PageDown } else { intent };
        self.top = self.top.saturating_add_signed(movement.rows(self.height).unwrap_or(0));
    }

    fn break_lines(&mut self, width: u16) {
        let column = self
            .entries
            .iter()
            .map(|(label, ..)| label.chars().count() + 2)
            .max()
            .unwrap_or(0)
            .min(usize::from(width) / 3);
        let lines = self.entries.iter().flat_map(|(label, text, tone)| {
            let indent = if label.is_empty() {
                0
            } else {
                column.max(label.chars().count() + 1).min(usize::from(width) * 2 / 3)
            };
            let pieces = wrap(text, usize::from(width) - indent).into_iter().enumerate();
            pieces.map(move |(at, piece)| {
                (format!("{:indent$.indent$}", if at == 0 { label } else { "" }), piece, *tone)
            })
        });
        self.lines = (width, lines.collect());
    }

    pub(crate) fn draw(&mut self, buffer: &mut Buffer, area: Rect, theme: &Theme) {
        let width = area.width.clamp(5, WIDEST);
        if self.lines.0 != width - 4 {
            self.break_lines(width - 4);
        }
        let (count, frame) =
            (self.lines.1.len(), super::centered(area, width, self.lines.1.len() + 2));
        self.height = frame.height.saturating_sub(2).into();
        self.top = self.top.min(count.saturating_sub(self.height));
        let position = if count > self.height {
            format!("{}–{} of {count} · j/k · ", self.top + 1, self.top + self.height)
        } else {
            String::new()
        };
        let mut canvas = super::open(buffer, frame, theme, &self.title, &(position + &self.footer));
        for (line, (label, text, tone)) in
            self.lines.1.iter().skip(self.top).take(self.height).enumerate()
        {
            let style = match tone {
                Tone::Plain => Style::new(),
                Tone::Heading => theme.accent.bold(),
                Tone::Faint => theme.faint,
                Tone::Bad => theme.error,
            };
            canvas.row(line, vec![span(label, theme.role), span(text, style)], Vec::new(), false);
        }
    }
}
