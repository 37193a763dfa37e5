//! Clicks, drags and the wheel.

use ratatui::crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Margin, Position};

use super::{Deck, Job, Mode};
use crate::Intent;
use crate::layout::Pane;

const ROWS_PER_NOTCH: usize = 3;

impl Deck {
    pub fn mouse(&mut self, event: MouseEvent) {
        let cell = Position::new(event.column, event.row);
        let wheel = match event.kind {
            MouseEventKind::ScrollDown => Some((Intent::Down, "down")),
            MouseEventKind::ScrollUp => Some((Intent::Up, "up")),
            _ => None,
        };
        if !matches!(self.mode, Mode::Panes | Mode::Typing { .. }) {
            for (intent, _) in wheel.into_iter().cycle().take(ROWS_PER_NOTCH) {
                self.popup_intent(intent);
            }
            return;
        }
        let under = self
            .areas
            .iter()
            .copied()
            .find(|(_, inside)| inside.outer(Margin::new(1, 1)).contains(cell));
        let Some((pane, inside)) = under else { return };
        match (event.kind, wheel) {
            // A wheel sends notches faster than an app scrolls, and each would be a step.
            (_, Some((_, direction))) if pane == Pane::Screen && self.running == 0 => {
                self.scroll_app(
                    direction,
                    self.screen.point_at(cell).and_then(|point| self.mirror.tree().at_point(point)),
                );
            }
            (_, Some((intent, _))) if pane != Pane::Screen => {
                for _ in 0..ROWS_PER_NOTCH {
                    self.steer(pane, intent);
                }
            }
            (MouseEventKind::Down(MouseButton::Left), _) => {
                (self.focus, self.message, self.drag_start) =
                    (pane, None, Some(cell).filter(|_| pane == Pane::Screen));
                if inside.contains(cell) {
                    self.click_row(pane, cell.y - inside.y);
                }
            }
            (MouseEventKind::Up(MouseButton::Left), _) => {
                if let Some(start) = self.drag_start.take() {
                    self.touch(start, cell);
                }
            }
            _ => {}
        }
    }

    fn click_row(&mut self, pane: Pane, line: u16) {
        match pane {
            Pane::Tree if let Some(components) = &mut self.components => components.click(line),
            Pane::Tree => self.tree.cursor.click(line, self.tree.len()),
            Pane::Logs => self.logs.cursor.click(line, self.logs.len(&self.mirror)),
            Pane::Network => self.network.cursor.click(line, self.network.len()),
            Pane::Script => {
                self.script.cursor.click(line, self.script.len());
                self.follow_script_selection();
            }
            Pane::Screen | Pane::Perf => {}
        }
    }

    /// A press where the button went down and up in one cell, and else a swipe.
    fn touch(&mut self, start: Position, end: Position) {
        let Some((from, to)) = self.screen.point_at(start).zip(self.screen.point_at(end)) else {
            return;
        };
        let [x1, y1, x2, y2] =
            [from.x, from.y, to.x, to.y].map(|length| length.floor().to_string());
        if start != end {
            return self.act(
                "swipe",
                &[("x1", &x1), ("y1", &y1), ("x2", &x2), ("y2", &y2)],
                Job::Key,
            );
        }
        match self.screen.control_at(start) {
            Some(control) => self.act("press", &[("target", &control.to_string())], Job::Key),
            None => self.act(
                "press",
                &[("target", &format!("{x1} {y1}")), ("element", "true")],
                Job::Key,
            ),
        }
    }
}
