//! Turns the session's input into taps, strokes and keys.

use std::time::Duration;

use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::geometry::{Point, Rect};
use tapdeck_core::gesture;
use tapdeck_core::tree::{Key, Node, States};

use super::dumper::Reading;
use super::{Native, Tap, cannot, within};
use crate::{Backend, Input, Receipt, unsent};

const FOCUS_WITHIN: Duration = Duration::from_secs(3);
/// A finger keeps clear of a container's edges, where the system has gestures of its own.
const STROKE_SHARE: f32 = 0.7;
const MOST_STROKES_TO_REVEAL: usize = 20;
/// Slow, and with a rest at the end, so that the list stops where the finger does.
const SCROLL_TIMES_MS: [u64; 3] = [0, 400, 120];

impl Native {
    pub(super) async fn deliver(&self, input: Input<'_>) -> Result<Receipt> {
        self.obstruction().map_or(Ok(()), |failure| Err(unsent(failure)))?;
        let (reading, driver) = (self.dumper.last(), &self.driver);
        let node = |key: Key| reading.tree.find_key(key).map(|at| &reading.tree[at]);
        match input {
            Input::Press { at, target, button, double, hold } => {
                // A watcher's dump may have come since the target was measured.
                if target.is_some_and(|key| {
                    !reading.reached_at(at).any(|reached| reading.tree[reached].key == key)
                }) {
                    return Ok(Receipt::HeldBack);
                }
                if target.is_none() {
                    reading.check_measured()?;
                }
                reading.check_clear_of_keyboard(at)?;
                self.dumper
                    .touching(driver.tap(Tap {
                        at,
                        target: target.and_then(node),
                        button,
                        double,
                        hold,
                    }))
                    .await?;
            }
            Input::Focus(key) => {
                let Some((field, at)) = reading.point_on(key) else { return Ok(Receipt::HeldBack) };
                if !field.is(States::EDITABLE) {
                    return Err(cannot("A touch", "focus anything but a text field")
                        .hint("On a TV, use `tv-remote`."));
                }
                self.focus(field, at).await?;
            }
            Input::Fill { field, text, .. } => {
                let Some((field, at)) = reading.point_on(field) else {
                    return Ok(Receipt::HeldBack);
                };
                self.fill(field, at, text).await?;
            }
            Input::Type(text) | Input::Paste(Some(text)) => {
                driver.check_text(text).map_err(unsent)?;
                self.dumper.touching(driver.type_text(text)).await?;
            }
            Input::Paste(None) => self.dumper.touching(driver.key("Paste")).await?,
            Input::Key(name) => self.dumper.touching(driver.key(name)).await?,
            Input::Scroll { at, by } => {
                let scroller =
                    reading.reached_at(at).find(|&at| reading.tree[at].scroll().is_some());
                self.scroll(&reading, scroller.unwrap_or(0), by).await?;
            }
            Input::Fingers { poses, .. } => {
                for &finger in poses.iter().take(1).flat_map(|pose| &pose.fingers) {
                    reading.check_measured()?;
                    reading.check_clear_of_keyboard(finger)?;
                }
                self.dumper.touching(driver.stroke(poses)).await?;
            }
            Input::Hover(_)
            | Input::Choose { .. }
            | Input::Upload { .. }
            | Input::ChooseFiles(_) => {
                return Err(cannot("This device", "take input from a mouse or a file chooser"));
            }
        }
        Ok(Receipt::Delivered)
    }

    async fn fill(&self, field: &Node, at: Point, text: &str) -> Result<()> {
        if self.dumper.touching(self.driver.fill(field, at, text)).await? {
            return Ok(());
        }
        self.driver.check_text(text).map_err(unsent)?;
        if text.contains(['\n', '\r', '\t']) {
            return Err(cannot(
                "This device",
                "fill in a line break or tab, which it would press as a key",
            )
            .hint("`fill` the first line, then `type` the rest."));
        }
        let field = self.focus(field, at).await?;
        let entering = async {
            // A field that holds the words of its placeholder reads as empty.
            if !field.raw_value().is_empty()
                || !field.attribute("placeholder").is_empty()
                || field.is(States::MASKED)
            {
                self.driver.clear(&field).await?;
            }
            if text.is_empty() { Ok(()) } else { self.driver.type_afresh(text).await }
        };
        // The tap has been sent, whatever the driver says of the rest.
        self.dumper.touching(entering).await.map_err(|mut failure| {
            failure.details.remove("delivery");
            failure
        })
    }

    /// Keys go wherever the focus is, so none is sent until the field is seen to have it.
    async fn focus(&self, field: &Node, at: Point) -> Result<Node> {
        let focused = |reading: &Reading| {
            let now = reading.tree.find_key(field.key).map(|at| &reading.tree[at]);
            now.filter(|now| {
                now.is(States::FOCUSED) || reading.tree.screen.unreported.contains(States::FOCUSED)
            })
            .cloned()
        };
        if !field.is(States::FOCUSED) {
            self.dumper
                .touching(self.driver.tap(Tap { target: Some(field), ..Tap::at(at) }))
                .await?;
            within(FOCUS_WITHIN, || async { Ok(focused(&*self.dumper.fresh().await?).is_some()) })
                .await?;
        }
        focused(&self.dumper.last()).ok_or_else(|| {
            Failure::failed(
                "The field was tapped, but did not take the focus, so no text was sent.",
            )
            .hint("If the tap opened another field, fill that one.")
        })
    }

    async fn scroll(&self, reading: &Reading, container: usize, by: Point) -> Result<()> {
        if self.dumper.touching(self.driver.turn_wheel(by)).await? {
            return Ok(());
        }
        let area = reading.free_rect(container);
        let half =
            |wanted: f32, room: f32| wanted.clamp(-room * STROKE_SHARE, room * STROKE_SHARE) / 2.0;
        let (dx, dy, middle) = (half(by.x, area.width), half(by.y, area.height), area.center());
        reading.check_clear_of_keyboard(middle)?;
        let (from, to) = (middle.offset(dx, dy), middle.offset(-dx, -dy));
        let poses = gesture::line(from, to, SCROLL_TIMES_MS, reading.tree.screen.viewport)
            .map_err(unsent)?;
        self.dumper.touching(self.driver.stroke(&poses)).await
    }

    /// Brings an element towards the middle of what scrolls it, unless that is covered too.
    pub(super) async fn reveal(&self, key: Key) -> Result<()> {
        let mut last_rect = Rect::default();
        for _ in 0..MOST_STROKES_TO_REVEAL {
            let reading = self.dumper.last();
            let Some((scroller, by, rect)) =
                reading.way_to(key).filter(|(.., rect)| *rect != last_rect)
            else {
                break;
            };
            last_rect = rect;
            self.scroll(&reading, scroller, by).await?;
            self.dumper.fresh().await?;
        }
        Ok(())
    }
}

impl Reading {
    fn point_on(&self, key: Key) -> Option<(&Node, Point)> {
        let index = self.tree.find_key(key)?;
        let reaches = |&point: &Point| {
            self.reached_at(point).find(|&at| self.tree[at].is_control()) == Some(index)
        };
        Some((&self.tree[index], self.tree.visible_rect(index).spread().find(reaches)?))
    }

    /// The container to scroll, how far, and where the element is now.
    fn way_to(&self, key: Key) -> Option<(usize, Point, Rect)> {
        let index = self.tree.find_key(key).filter(|&at| !self.tree[at].is(States::INERT))?;
        let rect = self.tree[index].rect;
        self.tree.lineage(index).skip(1).find_map(|scroller| {
            let (area, sideways) =
                (self.free_rect(scroller), self.tree[scroller].scroll()?.range.x > 0.0);
            let (to, middle) = (rect.center(), area.center());
            let by = if sideways {
                Point::new(to.x - middle.x, 0.0)
            } else {
                Point::new(0.0, to.y - middle.y)
            };
            let is_far = by.x.abs() > area.width / 3.0 || by.y.abs() > area.height / 3.0;
            let is_free = !area.is_empty() && self.reached_at(middle).any(|at| at == scroller);
            (is_far && is_free && !rect.is_empty()).then_some((scroller, by, rect))
        })
    }

    fn check_clear_of_keyboard(&self, point: Point) -> Result<()> {
        if !self.keyboard.is_some_and(|keyboard| keyboard.contains(point)) {
            return Ok(());
        }
        let failure =
            Failure::failed(format!("({:.0}, {:.0}) is under the keyboard.", point.x, point.y));
        Err(unsent(
            failure
                .hint("`keyboard dismiss` hides it; `type` and `key` use it.")
                .reason("keyboard"),
        ))
    }

    fn check_measured(&self) -> Result<()> {
        match self.tree.screen.unmeasured {
            true => Err(cannot("This device", "say where anything is, so it takes no points")
                .hint("Use a ref or a selector.")),
            false => Ok(()),
        }
    }
}
