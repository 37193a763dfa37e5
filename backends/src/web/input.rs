//! Delivers input as the browser's own mouse, touch and key events.

use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use serde_json::{Value, json};
use tapdeck_core::failure::{Delivery, Failure, Result};
use tapdeck_core::feed::Dialog;
use tapdeck_core::geometry::Point;
use tapdeck_core::gesture::Pose;

use tapdeck_core::tree::Key;
use tokio::time::{Instant, sleep, sleep_until};

use super::dom_copy::Id;
use super::probe::World;
use super::reading::or_gone;
use super::{Web, keys};
use crate::devtools;
use crate::{Button, Input, Receipt, StrokePart, unsent};

/// Longer text is inserted at once, as an input method would.
const MOST_KEYSTROKES: usize = 500;

/// A DevTools method and its parameters.
pub type CdpCall = (&'static str, Value);

fn mouse(kind: &str, at: Point, button: Option<Button>, clicks: u32) -> CdpCall {
    let (name, mask) = match button {
        None => ("none", 0),
        Some(Button::Primary) => ("left", 1),
        Some(Button::Secondary) => ("right", 2),
        Some(Button::Middle) => ("middle", 4),
    };
    let held = if kind == "mouseReleased" { 0 } else { mask };
    (
        "Input.dispatchMouseEvent",
        json!({
            "type": kind,
            "x": at.x,
            "y": at.y,
            "button": name,
            "buttons": held,
            "clickCount": clicks,
        }),
    )
}

fn touch(kind: &str, fingers: &[Point]) -> CdpCall {
    let points: Vec<Value> = fingers
        .iter()
        .enumerate()
        .map(|(id, at)| json!({ "id": id, "x": at.x, "y": at.y }))
        .collect();
    ("Input.dispatchTouchEvent", json!({ "type": kind, "touchPoints": points }))
}

pub fn insert(text: &str) -> CdpCall {
    ("Input.insertText", json!({ "text": text }))
}

/// A dialog or a new page that cuts the answer short is the input's own doing.
pub fn interrupted(failure: &Failure) -> bool {
    failure.has_reason(Dialog::REASON) || failure.has_reason(devtools::PAGE_GONE)
}

impl Web {
    pub(super) async fn deliver(&self, input: Input<'_>) -> Result<Receipt> {
        // A person who goes on with the page has closed its file chooser.
        if !matches!(input, Input::ChooseFiles(_)) {
            self.state.send_if_modified(|state| state.take_chooser().is_some());
        }
        match input {
            Input::Press { at, target, button, double, hold } => {
                return self.press(at, target, button, double, hold).await;
            }
            Input::Fill { field, text, pasting } => return self.fill(field, text, pasting).await,
            Input::ChooseFiles(files) => return self.choose_files(files).await,
            Input::Focus(element) => return self.ask(element, "focusOn", Value::Null).await,
            Input::Choose { picker, choice } => {
                return self.ask(picker, "choose", choice.into()).await;
            }
            Input::Upload { control, at, files } => return self.upload(control, at, files).await,
            Input::Hover(at) => {
                self.emit([mouse("mouseMoved", self.for_input(at).await?, None, 0)]).await?
            }
            Input::Type(text) if text.len() > MOST_KEYSTROKES => self.emit([insert(text)]).await?,
            Input::Type(text) => self.emit(keys::typing(text)).await?,
            Input::Key(chord) => self.emit(keys::chord(chord).map_err(unsent)?).await?,
            Input::Paste(text) => {
                if let Some(text) = text {
                    self.write_clipboard(text).await.map_err(unsent)?;
                }
                self.emit(keys::chord("Control+v")?).await?;
            }
            Input::Scroll { at, by } => self.scroll(self.for_input(at).await?, by).await?,
            Input::Fingers { poses, throw, part } => self.play(poses, throw, part).await?,
        }
        Ok(Receipt::Delivered)
    }

    /// Sends events back to back, since a lone mouse move is held until the next frame.
    pub(super) async fn emit(&self, events: impl IntoIterator<Item = CdpCall>) -> Result<()> {
        let session = self.session().map_err(unsent)?;
        let sent: Vec<_> = events
            .into_iter()
            .map(|(method, params)| self.cdp.call(&session, method, params))
            .collect();
        match self.unless_blocked(try_join_all(sent)).await {
            Err(_) if self.state.borrow().tab().is_ok_and(|tab| tab.crashed) => {
                Err(devtools::page_gone())
            }
            Err(failure) if !interrupted(&failure) => Err(failure),
            _ => Ok(()),
        }
    }

    /// For the rest of an input that has begun.
    pub(super) async fn emit_more(&self, events: impl IntoIterator<Item = CdpCall>) -> Result<()> {
        self.emit(events).await.map_err(|failure| failure.detail("delivery", Delivery::MaybeSent))
    }

    pub(super) async fn press(
        &self,
        at: Point,
        target: Option<Key>,
        button: Button,
        double: bool,
        hold: Duration,
    ) -> Result<Receipt> {
        let at = self.for_input(at).await?;
        let guarded = match target {
            Some(target) => or_gone(self.arm(target).await).map_err(unsent)?,
            None => Vec::new(),
        };
        if target.is_some() && guarded.is_empty() {
            return Ok(Receipt::HeldBack);
        }
        self.session().map_err(unsent)?;
        let by_touch = self.state.borrow().touch && button == Button::Primary;
        for clicks in 1..=1 + u32::from(double) {
            let (down, up) = match by_touch {
                true => (vec![touch("touchStart", &[at])], touch("touchEnd", &[])),
                false => (
                    vec![
                        mouse("mouseMoved", at, None, 0),
                        mouse("mousePressed", at, Some(button), clicks),
                    ],
                    mouse("mouseReleased", at, Some(button), clicks),
                ),
            };
            if hold.is_zero() {
                self.emit_more(down.into_iter().chain([up])).await?;
            } else {
                self.emit_more(down).await?;
                sleep(hold).await;
                self.emit_more([up]).await?;
            }
        }
        self.disarm(&guarded).await
    }

    /// Guards the target's frame, and those around it in case the press falls short of the frame.
    async fn arm(&self, target: Key) -> Result<Vec<World>> {
        let nesting = self.nesting(target).await?;
        let arming = nesting.iter().enumerate().map(|(level, (world, id, _))| {
            self.probe::<Value>(world, "arm", json!([(level == 0).then_some(id)]))
        });
        try_join_all(arming).await?;
        Ok(nesting.into_iter().map(|(world, ..)| world).collect())
    }

    pub(super) async fn disarm(&self, guarded: &[World]) -> Result<Receipt> {
        let disarming =
            guarded.iter().map(|world| self.probe::<String>(world, "disarm", json!([])));
        // The page answers nothing until a navigation ends, and one that has begun shows that the
        // input arrived.
        let outcomes = tokio::select! {
            biased;
            outcomes = join_all(disarming) => outcomes,
            () = self.until_leaving() => return Ok(Receipt::Delivered),
        };
        if outcomes.iter().any(|outcome| outcome.as_deref() == Ok("held")) {
            return Ok(Receipt::HeldBack);
        }
        match outcomes.into_iter().next() {
            Some(Ok(outcome)) if outcome == "armed" => {
                Err(Failure::failed("The input was sent, but the element did not receive it.")
                    .hint("Look at the screen before you try again."))
            }
            Some(Ok(outcome)) if outcome == "cut" => Err(Failure::failed(
                "The first press landed. The second would have reached another element, and was \
                 held back.",
            )
            .hint("Look at the screen before you try again.")),
            Some(Err(failure)) if !interrupted(&failure) => Err(failure),
            _ => Ok(Receipt::Delivered),
        }
    }

    pub(super) async fn home_of(&self, element: Key) -> Result<(World, Id)> {
        let (world, id, _) =
            self.nesting(element).await?.into_iter().next().ok_or_else(devtools::page_gone)?;
        Ok((world, id))
    }

    /// Has the probe do something to an element. It answers whether it could.
    async fn ask(&self, element: Key, function: &str, argument: Value) -> Result<Receipt> {
        let Ok((world, id)) = self.home_of(element).await else { return Ok(Receipt::HeldBack) };
        match self.probe(&world, function, json!([id, argument])).await {
            Ok(false) => Ok(Receipt::HeldBack),
            Err(failure) if !interrupted(&failure) => Err(failure),
            _ => Ok(Receipt::Delivered),
        }
    }

    async fn scroll(&self, at: Point, by: Point) -> Result<()> {
        let wheel =
            json!({ "type": "mouseWheel", "x": at.x, "y": at.y, "deltaX": by.x, "deltaY": by.y });
        self.emit([mouse("mouseMoved", at, None, 0), ("Input.dispatchMouseEvent", wheel)]).await
    }

    async fn play(&self, poses: &[Pose], throw: bool, part: StrokePart) -> Result<()> {
        let Some(first) = poses.first() else { return Ok(()) };
        let by_touch = throw || first.fingers.len() > 1 || self.state.borrow().touch;
        self.state.send_modify(|state| state.was_pinched |= first.fingers.len() > 1);
        let (zoom, held, start) =
            (self.zoom().await.map_err(unsent)?, Some(Button::Primary), Instant::now());
        let mut fingers = Vec::new();
        for (place, pose) in poses.iter().enumerate() {
            sleep_until(start + Duration::from_millis(pose.at_ms)).await;
            // DevTools magnifies input with the page, so the fingers of a pinch would run away.
            let shrink = zoom
                .zip(self.zoom().await.ok().flatten())
                .map_or(1.0, |(then, now)| then.scale / now.scale);
            let corner = zoom.map(|zoom| zoom.shown).unwrap_or_default();
            let on_glass =
                |at: &Point| Point::new((at.x - corner.x) * shrink, (at.y - corner.y) * shrink);
            fingers = pose.fingers.iter().map(on_glass).collect();
            self.emit_more(match (by_touch, place == 0 && part != StrokePart::End) {
                (true, true) => vec![touch("touchStart", &fingers)],
                (true, _) => vec![touch("touchMove", &fingers)],
                (false, true) => {
                    vec![
                        mouse("mouseMoved", fingers[0], None, 0),
                        mouse("mousePressed", fingers[0], held, 1),
                    ]
                }
                (false, _) => vec![mouse("mouseMoved", fingers[0], held, 0)],
            })
            .await?;
        }
        if part == StrokePart::Beginning {
            return Ok(());
        }
        self.emit_more([if by_touch {
            touch("touchEnd", &[])
        } else {
            mouse("mouseReleased", fingers[0], held, 1)
        }])
        .await
    }
}
