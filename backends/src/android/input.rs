//! Touches, keys and text, through the helper where it runs and through `input` otherwise.

use itertools::Itertools;
use serde_json::{Value, json};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::geometry::Point;
use tapdeck_core::gesture::{Pose, holds_first};
use tapdeck_core::text::{self, shell_quote};
use tapdeck_core::tree::{Node, States};

use super::Android;
use crate::native::{Tap, cannot};
use crate::{Button, unsent};

/// Longer runs lose characters on slow devices.
const TYPED_AT_ONCE: usize = 8;
/// Erased from a password field that does not tell its length.
const LONGEST_PASSWORD: usize = 64;
const NEEDS_HELPER: &str = "`prepare android-helper` installs a helper that can.";

const KEYS: &[(&str, u16)] = &[
    ("home", 3),
    ("back", 4),
    ("up", 19),
    ("down", 20),
    ("left", 21),
    ("right", 22),
    ("select", 23),
    ("center", 23),
    ("ok", 23),
    ("volumeup", 24),
    ("volumedown", 25),
    ("power", 26),
    ("alt", 57),
    ("shift", 59),
    ("tab", 61),
    ("space", 62),
    ("enter", 66),
    ("backspace", 67),
    ("menu", 82),
    ("search", 84),
    ("mediaplaypause", 85),
    ("playpause", 85),
    ("medianext", 87),
    ("mediaprevious", 88),
    ("mediarewind", 89),
    ("mediafastforward", 90),
    ("pageup", 92),
    ("pagedown", 93),
    ("escape", 111),
    ("delete", 112),
    ("control", 113),
    ("meta", 117),
    ("movehome", 122),
    ("end", 123),
    ("mute", 164),
    ("info", 165),
    ("channelup", 166),
    ("channeldown", 167),
    ("guide", 172),
    ("captions", 175),
    ("appswitcher", 187),
    ("sleep", 223),
    ("wake", 224),
    ("paste", 279),
];

/// A key's code from its name, whatever its case and hyphens, or from `android-keycode:N`.
pub fn keycode(name: &str) -> Result<u16> {
    let plain = name.to_lowercase().replace(['-', '_'], "").replace("arrow", "");
    let code = match plain.as_bytes() {
        [letter @ b'a'..=b'z'] => Some(29 + u16::from(letter - b'a')),
        [digit @ b'0'..=b'9'] => Some(7 + u16::from(digit - b'0')),
        _ => plain.strip_prefix("androidkeycode:").and_then(|code| code.parse().ok()),
    };
    code.or_else(|| KEYS.iter().find(|(own, _)| *own == plain).map(|(_, code)| *code)).ok_or_else(
        || {
            let failure = Failure::invalid(format!("Android has no key {}.", text::quote(name)));
            unsent(
                failure
                    .hint("Any key can be written as android-keycode:N.")
                    .suggest(&plain, KEYS.iter().map(|(name, _)| *name)),
            )
        },
    )
}

pub fn check_text(text: &str) -> Result<()> {
    match text.chars().all(|c| matches!(c, ' '..='~' | '\n' | '\t')) {
        true => Ok(()),
        false => Err(cannot("Android's `input`", "type anything but ASCII")
            .hint("`fill` can, after `prepare android-helper`.")),
    }
}

/// `input` reads `%s` as a space and has no escape for it, so no call holds those two together.
fn typing_script(text: &str) -> String {
    let pieces = text.split_inclusive('%').flat_map(|piece| piece.as_bytes().chunks(TYPED_AT_ONCE));
    let mut calls = pieces.map(|piece| {
        format!("input text {}", shell_quote(&String::from_utf8_lossy(piece).replace(' ', "%s")))
    });
    calls.join(" &&\n")
}

fn place(point: Point) -> String {
    format!("{:.0} {:.0}", point.x.floor(), point.y.floor())
}

fn plan(poses: &[Pose]) -> Value {
    let (first, last) = (&poses[0], &poses[poses.len() - 1]);
    let kind = match first.fingers.len() {
        1 => "swipe",
        _ if poses.len() == 2 && first.fingers == last.fingers => "tap",
        _ => "transform",
    };
    let mut rising: Vec<&Pose> = poses.iter().collect();
    rising.dedup_by_key(|pose| pose.at_ms);
    let pointers = (0..first.fingers.len()).map(|finger| {
        let samples = rising.iter().map(|pose| {
            json!({
                "offsetMs": pose.at_ms,
                "x": pose.fingers[finger].x,
                "y": pose.fingers[finger].y,
            })
        });
        json!({ "pointerId": finger, "samples": samples.collect::<Value>() })
    });
    json!({
        "protocol": "android-touch-plan-v1",
        "kind": kind,
        "durationMs": last.at_ms,
        "pointers": pointers.collect::<Value>(),
    })
}

impl Android {
    pub(super) async fn touch(&self, tap: Tap<'_>) -> Result<()> {
        if tap.button != Button::Primary || !tap.hold.is_zero() {
            return self.draw(&tap.poses()).await;
        }
        let payload = json!({ "kind": "tap", "x": tap.at.x.floor(), "y": tap.at.y.floor() });
        if self.automation.inject("input", &payload).await? {
            return if tap.double {
                self.automation.inject("input", &payload).await.map(drop)
            } else {
                Ok(())
            };
        }
        // Started together, since one `input` can take longer than a double tap may.
        let once = format!("input tap {}", place(tap.at));
        self.adb
            .quietly(
                "input",
                &if tap.double { format!("{once} & sleep 0.1; {once}; wait") } else { once },
            )
            .await
    }

    pub(super) async fn draw(&self, poses: &[Pose]) -> Result<()> {
        let [first, _, ..] = poses else { return Ok(()) };
        if self.automation.inject("gesture", &plan(poses)).await? {
            return Ok(());
        }
        let last = &poses[poses.len() - 1];
        let (&[from], &[to]) = (&first.fingers[..], &last.fingers[..]) else {
            return Err(cannot("Android's `input`", "move more than one finger").hint(NEEDS_HELPER));
        };
        // It has no pause at the end, so a stroke that should not throw is made slower instead.
        let rests = from != to && poses[poses.len() - 2].fingers == last.fingers;
        let (verb, ms) = if from != to && holds_first(poses) {
            ("draganddrop", last.at_ms)
        } else {
            ("swipe", last.at_ms * if rests { 2 } else { 1 })
        };
        self.adb.quietly("input", &format!("input {verb} {} {} {ms}", place(from), place(to))).await
    }

    pub(super) async fn press_key(&self, code: u16, is_long: bool) -> Result<()> {
        if !is_long
            && self.automation.inject("input", &json!({ "kind": "key", "keyCode": code })).await?
        {
            return Ok(());
        }
        self.adb
            .quietly(
                "input",
                &format!("input keyevent {}{code}", if is_long { "--longpress " } else { "" }),
            )
            .await
    }

    pub(super) async fn press_named_key(&self, name: &str) -> Result<()> {
        match name {
            _ if name.len() == 1 => self.enter(name).await,
            // As a key among others, it moves the caret.
            "Home" => self.press_key(keycode("move-home")?, false).await,
            // Older releases send the keys without their modifiers, so Control+a would type an a.
            _ if name.contains('+') && self.facts.api < 33 => {
                Err(cannot("Android before 13", "hold a key down for another"))
            }
            _ if name.contains('+') => {
                let codes: Vec<String> = name
                    .split('+')
                    .map(|key| Ok(keycode(key)?.to_string()))
                    .collect::<Result<_>>()?;
                self.adb
                    .quietly("input", &format!("input keycombination {}", codes.join(" ")))
                    .await
            }
            _ => self.press_key(keycode(name)?, false).await,
        }
    }

    pub(super) async fn enter(&self, text: &str) -> Result<()> {
        if text.is_empty() { Ok(()) } else { self.adb.quietly("input", &typing_script(text)).await }
    }

    pub(super) async fn set_text(&self, at: Point, text: &str) -> Result<bool> {
        self.automation
            .inject(
                "input",
                &json!({ "kind": "fill", "x": at.x.floor(), "y": at.y.floor(), "text": text }),
            )
            .await
    }

    /// End goes only to the end of a line, so a text of several is also erased forwards.
    pub(super) async fn erase(&self, field: &Node) -> Result<()> {
        let held = field.raw_value();
        let count = match held {
            "" if field.is(States::MASKED) => LONGEST_PASSWORD,
            "" => field.attribute("placeholder").chars().count(),
            held => held.chars().count(),
        };
        let forwards = if held.contains('\n') || count > 30 { count } else { 0 };
        self.adb
            .quietly(
                "input",
                &format!("input keyevent 123{}{}", " 67".repeat(count), " 112".repeat(forwards)),
            )
            .await
    }
}
