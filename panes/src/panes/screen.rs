//! The app's picture, or a wireframe that puts its labels at their places.

use ratatui::prelude::*;
use rustc_hash::FxHashMap;
use tapdeck_core::feed::Stream;
use tapdeck_core::geometry::{self, Point};
use tapdeck_core::tree::{Ref, Shown, States, Tree};

use crate::draw::{Canvas, span};
use crate::mirror::Mirror;

/// A picture with two pixels to a cell, row by row.
#[derive(Clone, Debug, Default)]
pub struct Blocks {
    pub width: u16,
    pub pixels: Vec<Color>,
}

pub struct ScreenPane {
    pub wireframe: bool,
    pub blocks: Option<Blocks>,
    /// A cell's height over its width.
    pub cell_shape: f32,
    /// Where the app's screen was last drawn.
    pub frame: Rect,
    viewport: geometry::Rect,
    /// The controls of the wireframe, where they were last drawn.
    drawn: Vec<(Rect, Ref)>,
}

impl Default for ScreenPane {
    fn default() -> Self {
        Self {
            wireframe: false,
            blocks: None,
            cell_shape: 2.0,
            frame: Rect::ZERO,
            viewport: geometry::Rect::default(),
            drawn: Vec::new(),
        }
    }
}

impl ScreenPane {
    /// The width of the app's screen in cells, for each row of its height.
    pub fn shape(&self, tree: &Tree) -> f32 {
        let viewport = tree.screen.viewport;
        self.cell_shape * if viewport.is_empty() { 0.5 } else { viewport.width / viewport.height }
    }

    /// The place in the app that the middle of a cell shows.
    pub fn point_at(&self, cell: Position) -> Option<Point> {
        let share =
            |at: u16, start: u16, length: u16| (f32::from(at - start) + 0.5) / f32::from(length);
        let frame = self.frame;
        frame.contains(cell).then(|| {
            self.viewport
                .at(share(cell.x, frame.x, frame.width), share(cell.y, frame.y, frame.height))
        })
    }

    /// The cells that show a part of the app: one row through its middle.
    fn cells_of(&self, rect: geometry::Rect) -> Rect {
        let scaled = rect.scale(
            f32::from(self.frame.width) / self.viewport.width,
            f32::from(self.frame.height) / self.viewport.height,
        );
        let area = Rect::new(
            self.frame.x + scaled.x as u16,
            self.frame.y + scaled.center().y as u16,
            (scaled.width.round() as u16).max(1),
            1,
        );
        area.intersection(self.frame)
    }

    /// The control whose label is in this cell. In a wireframe, labels are wider than their
    /// controls.
    pub fn control_at(&self, cell: Position) -> Option<Ref> {
        self.drawn.iter().rfind(|(area, _)| area.contains(cell)).map(|(_, control)| *control)
    }

    pub fn shows_wireframe(&self, mirror: &Mirror) -> bool {
        self.wireframe || mirror.picture().is_none()
    }

    pub fn draw(
        &mut self,
        canvas: &mut Canvas,
        mirror: &Mirror,
        selected: Option<usize>,
        hints: &FxHashMap<Ref, String>,
    ) {
        let (tree, area) = (mirror.tree(), canvas.area);
        self.viewport = tree.screen.viewport;
        self.drawn.clear();
        if self.viewport.is_empty() && self.shows_wireframe(mirror) || area.is_empty() {
            self.frame = Rect::ZERO;
            return canvas.notice(mirror.status.why_no(Stream::Picture, "No picture yet."));
        }
        if self.shows_wireframe(mirror) {
            self.frame = area;
            self.draw_wireframe(canvas, tree, selected);
        } else {
            let width =
                ((f32::from(area.height) * self.shape(tree)).round() as u16).clamp(1, area.width);
            let height =
                ((f32::from(width) / self.shape(tree)).round() as u16).clamp(1, area.height);
            self.frame = Rect::new(area.x + (area.width - width) / 2, area.y, width, height);
            self.draw_blocks(canvas.buffer);
        }
        for at in tree.indices().filter(|_| !hints.is_empty()) {
            if let Some(hint) = hints.get(&tree[at].reference) {
                let cells = self.cells_of(tree.visible_rect(at));
                let style = Style::reset()
                    .patch(canvas.theme.base)
                    .patch(canvas.theme.warning)
                    .reversed()
                    .bold();
                if !cells.is_empty() {
                    canvas.buffer.set_stringn(
                        cells.x,
                        cells.y,
                        hint,
                        (self.frame.right() - cells.x).into(),
                        style,
                    );
                }
            }
        }
    }

    fn draw_blocks(&self, buffer: &mut Buffer) {
        let Some(blocks) = self.blocks.as_ref().filter(|blocks| blocks.width > 0) else { return };
        let rows = blocks.pixels.chunks_exact(2 * usize::from(blocks.width));
        for (y, pair) in (self.frame.y..self.frame.bottom()).zip(rows) {
            let (upper, lower) = pair.split_at(blocks.width.into());
            for (x, (&upper, &lower)) in
                (self.frame.x..self.frame.right()).zip(upper.iter().zip(lower))
            {
                buffer[(x, y)].set_char('▀').set_fg(upper).set_bg(lower);
            }
        }
    }

    fn draw_wireframe(&mut self, canvas: &mut Canvas, tree: &Tree, selected: Option<usize>) {
        let (theme, viewport) = (canvas.theme, self.viewport);
        let in_view = |&at: &usize| {
            !tree[at].rect.intersection(viewport).is_empty()
                && tree.on_screen(at)
                && Shown::Content.includes(tree, at)
        };
        let labelled =
            tree.indices().filter(in_view).filter(|&at| tree[at].is_control() || tree.is_leaf(at));
        let mut ends = vec![self.frame.x; self.frame.height.into()];
        for at in labelled {
            let (node, cells) = (&tree[at], self.cells_of(tree.visible_rect(at)));
            let inner = usize::from(cells.width).saturating_sub(2);
            let (text, style) = match node.role.as_str() {
                _ if node.is_checkable() => (
                    format!(
                        "[{}] {}",
                        if node.is(States::CHECKED) { 'x' } else { ' ' },
                        node.label
                    ),
                    theme.role,
                ),
                _ if node.holds_value() && node.value.is_empty() => {
                    (format!("[{:_<inner$}]", node.label), theme.faint)
                }
                _ if node.holds_value() => (format!("[{:_<inner$}]", node.value), theme.accent),
                "link" => (node.label.to_string(), theme.role.underlined()),
                _ if node.is_control() => (format!("[{:^inner$}]", node.label), theme.role),
                "heading" => (node.label.to_string(), Style::new().bold()),
                _ => (node.label.to_string(), Style::new()),
            };
            let style = if selected == Some(at) { theme.selection } else { style };
            let Some(end) = ends
                .get_mut(usize::from(cells.y.saturating_sub(self.frame.y)))
                .filter(|_| !cells.is_empty())
            else {
                continue;
            };
            // Text is wider in cells than on the app's screen, so it makes way for what came
            // before, and a control stays whole.
            let text = span(text, style);
            let x = if node.is_control() {
                cells
                    .x
                    .min(self.frame.right().saturating_sub(text.width() as u16))
                    .max(self.frame.x)
            } else {
                cells.x.max(*end)
            };
            if x < self.frame.right() {
                *end = canvas.buffer.set_span(x, cells.y, &text, self.frame.right() - x).0 + 1;
                self.drawn.extend(
                    (node.is_control() && node.is_pressed_as_a_whole())
                        .then_some((Rect::new(x, cells.y, *end - 1 - x, 1), node.reference)),
                );
            }
        }
    }
}
