//! Draws the whole console.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::*;
use ratatui::widgets::{Block, BorderType, Paragraph, Wrap};
use rustc_hash::FxHashMap;
use strum::VariantArray;

use super::{Deck, Mode, WantedPicture};
use crate::draw::{Canvas, plain, span};
use crate::layout::{Pane, arrange};
use crate::{describe, popups};

/// A question must be read whole before it is answered. Wrapping at words wastes the end of each
/// line.
fn banner_height(length: usize, screen: Rect) -> u16 {
    let width = usize::from(screen.width).saturating_sub(2);
    let lines = if length <= width { 1 } else { length.div_ceil(width.saturating_sub(10).max(1)) };
    lines.min((screen.height / 2).max(1).into()) as u16
}

impl Deck {
    pub fn draw(&mut self, buffer: &mut Buffer) {
        let (theme, banner) = (self.theme, self.banner());
        buffer.set_style(buffer.area, theme.base);
        let banner = banner.map(|banner| plain(banner.replace('\n', " ")));
        let height = banner.as_ref().map_or(0, |banner| banner_height(banner.width(), buffer.area));
        let [header, alert, body, footer] =
            Layout::vertical([Length(1), Length(height), Fill(1), Length(1)]).areas(buffer.area);
        self.draw_header(&mut Canvas { buffer, area: header, theme: &theme, focused: false });
        if let Some(banner) = banner {
            Paragraph::new(banner)
                .wrap(Wrap { trim: true })
                .render(alert.inner(Margin::new(1, 0)), buffer);
            buffer.set_style(alert, theme.warning.reversed().bold());
        }
        let placed = arrange(
            body,
            self.arrangement,
            self.focus,
            self.zoomed,
            self.screen.shape(self.mirror.tree()),
        );
        self.areas =
            placed.iter().map(|&(pane, area)| (pane, self.draw_pane(buffer, pane, area))).collect();
        let hidden: Vec<Pane> = Pane::VARIANTS
            .iter()
            .copied()
            .filter(|pane| placed.iter().all(|(shown, _)| shown != pane))
            .collect();
        self.draw_footer(
            &mut Canvas { buffer, area: footer, theme: &theme, focused: false },
            &hidden,
        );
        match &mut self.mode {
            Mode::Prompt(prompt) if !prompt.is_search() => prompt.draw(buffer, body, &theme),
            Mode::Sheet(sheet) => sheet.draw(buffer, body, &theme),
            Mode::Menu(menu) => menu.draw(buffer, body, &theme),
            _ if !self.continuations.is_empty() => self.draw_continuations(buffer, body),
            _ => {}
        }
    }

    /// Returns the inside of its frame.
    fn draw_pane(&mut self, buffer: &mut Buffer, pane: Pane, area: Rect) -> Rect {
        let (theme, focused, mirror) = (self.theme, pane == self.focus, &self.mirror);
        let (badge, is_bad) = match pane {
            Pane::Tree if let Some(components) = &self.components => (components.badge(), false),
            Pane::Tree => (self.tree.badge(), false),
            Pane::Logs => self.logs.badge(mirror),
            Pane::Network => self.network.badge(),
            Pane::Perf => self.perf.badge(mirror),
            Pane::Screen | Pane::Script => Default::default(),
        };
        let (border, name) = if focused {
            (theme.accent, theme.accent.bold())
        } else {
            (theme.faint, Style::reset().patch(theme.base))
        };
        let shape =
            if focused && !theme.has_colour { BorderType::Thick } else { BorderType::Rounded };
        let mut block = Block::bordered().border_type(shape).border_style(border);
        let title = Line::from(vec![
            span(format!(" {} ", pane.number()), border),
            span(format!("{pane} "), name),
        ]);
        let room = usize::from(area.width).saturating_sub(title.width() + 4);
        if !badge.is_empty() && room > 0 {
            let fitted: String =
                badge.chars().skip(badge.chars().count().saturating_sub(room)).collect();
            block = block.title(
                Line::from(span(
                    format!(" {fitted} "),
                    if is_bad { theme.error } else { theme.warning },
                ))
                .right_aligned(),
            );
        }
        let inside = block.inner(area);
        block.title(title).render(area, buffer);

        let none = FxHashMap::default();
        let hints = if let Mode::Hints { labels, .. } = &self.mode { labels } else { &none };
        let canvas = &mut Canvas {
            buffer,
            area: inside,
            theme: &theme,
            focused: focused || pane == Pane::Tree && self.focus == Pane::Screen,
        };
        match pane {
            Pane::Tree if let Some(components) = &mut self.components => components.draw(canvas),
            Pane::Tree => self.tree.draw(canvas, mirror, hints),
            Pane::Screen => self.screen.draw(canvas, mirror, self.tree.selected(), hints),
            Pane::Logs => self.logs.draw(canvas, mirror, &self.zone),
            Pane::Network => self.network.draw(canvas, mirror),
            Pane::Perf => self.perf.draw(canvas, mirror),
            Pane::Script => self.script.draw(canvas, mirror),
        }
        inside
    }

    fn draw_continuations(&self, buffer: &mut Buffer, body: Rect) {
        let mut frame = popups::centered(body, 44, self.continuations.len() + 2);
        (frame.x, frame.y) = (body.right() - frame.width, body.bottom() - frame.height);
        let mut canvas = popups::open(buffer, frame, &self.theme, "Next key", "");
        for (line, binding) in self.continuations.iter().enumerate() {
            let last = binding.keys.rsplit(' ').next().unwrap_or_default();
            canvas.row(
                line,
                vec![
                    span(format!("{last:7}"), self.theme.accent.bold()),
                    plain(describe(&binding.command)),
                ],
                Vec::new(),
                false,
            );
        }
    }

    /// What the Screen pane showed a place for, when it was last drawn.
    pub fn wanted_picture(&self) -> Option<WantedPicture> {
        let is_placed = self.areas.iter().any(|(pane, _)| *pane == Pane::Screen)
            && !self.screen.frame.is_empty();
        let picture = self
            .mirror
            .picture()
            .filter(|_| is_placed && !self.screen.shows_wireframe(&self.mirror))?
            .clone();
        let (tree, viewport) = (self.mirror.tree(), self.mirror.tree().screen.viewport);
        let outline = self
            .tree
            .selected()
            .map(|at| tree.visible_rect(at).scale(1.0 / viewport.width, 1.0 / viewport.height));
        Some(WantedPicture {
            picture,
            area: self.screen.frame,
            outline: outline.filter(|rect| !rect.is_empty()),
        })
    }

    /// Whether anything is drawn over the picture, where terminal graphics would hide it.
    pub fn covers_picture(&self) -> bool {
        match &self.mode {
            Mode::Panes | Mode::Typing { .. } => !self.continuations.is_empty(),
            Mode::Prompt(prompt) => !prompt.is_search(),
            _ => true,
        }
    }
}
