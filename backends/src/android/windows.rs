//! What the window manager says that a dump does not: the screen's size, the keyboard, and whether
//! it is awake.

use std::sync::LazyLock;

use regex::Regex;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::geometry::Rect;
use tapdeck_core::text;

use super::hierarchy::corners;

/// A bare `dumpsys window` would begin with the state at the last ANR.
pub const QUERY: &str = "wm size; { dumpsys power; for part in displays windows policy; do \
                         dumpsys window $part; done; } | grep -E 'Wakefulness|Window \
                         #|mCurrentFocus|mFocusedApp|type=ime|ITYPE_IME|touchable \
                         region|isOnScreen|isKeyguardShowing|ingLockscreen'; true";

#[derive(Debug, Default, PartialEq)]
pub struct Windows {
    /// Unrotated.
    pub size: Option<(f32, f32)>,
    pub keyboard: Option<Rect>,
    /// The package and activity in front.
    pub activity: Option<(String, String)>,
    pub is_asleep: bool,
    pub is_locked: bool,
}

pub fn read(said: &str) -> Windows {
    static SIZE: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(r"(?:Physical|Override) size: (\d+)x(\d+)"));
    static ACTIVITY: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(r"(?:mFocusedApp|ResumedActivity)[=:].* u\d+ ([\w.]+)/([\w.$]+)")
    });
    static ASLEEP: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(r"(?:mWakefulness|getWakefulnessLocked\(\))=(?:Asleep|Dozing)")
    });
    let size = SIZE
        .captures_iter(said)
        .last()
        .and_then(|found| found[1].parse().ok().zip(found[2].parse().ok()));
    Windows {
        size,
        keyboard: keyboard(said).filter(|rect| !rect.is_empty()),
        activity: ACTIVITY.captures(said).map(|found| (found[1].into(), found[2].into())),
        is_asleep: ASLEEP.is_match(said),
        is_locked: [
            "isKeyguardShowing=true",
            "mShowingLockscreen=true",
            "mDreamingLockscreen=true",
        ]
        .iter()
        .any(|sign| said.contains(sign)),
    }
}

fn keyboard(said: &str) -> Option<Rect> {
    let sources = said.lines().filter(|line| {
        line.contains("InsetsSource") && (line.contains("type=ime") || line.contains("ITYPE_IME"))
    });
    let inset = sources
        .filter(|line| line.contains("visible=true"))
        .find_map(|line| line.split_once(" frame="));
    // The window's own frame is nearly the whole screen. A floating keyboard has no inset.
    let touchable = || {
        let window = said.split("Window #").find(|window| {
            window.lines().next().is_some_and(|head| head.contains(" InputMethod}"))
        })?;
        window
            .split_once("touchable region=SkRegion(")
            .filter(|_| window.contains("isOnScreen=true"))
            .map(|(_, region)| {
                let parts = region
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .split_inclusive(')')
                    .map(|part| corners(part.as_bytes()));
                parts.filter(|part| !part.is_empty()).reduce(Rect::union).unwrap_or_default()
            })
    };
    inset
        .map(|(_, frame)| corners(frame.as_bytes()))
        .filter(|rect| !rect.is_empty())
        .or_else(touchable)
}

impl Windows {
    /// `shows_app` is true where an app may be drawn over the lock screen.
    pub fn check_usable(&self, shows_app: bool) -> Result<()> {
        match self {
            Self { is_asleep: true, .. } => Err(Failure::failed("The device is asleep.")
                .hint("`hardware-button wake` wakes it.")
                .reason("asleep")),
            Self { is_locked: true, .. } if !shows_app => {
                Err(Failure::failed("The device is locked.")
                    .hint("Unlock it. If it has no PIN, `hardware-button menu` does.")
                    .reason("locked"))
            }
            _ => Ok(()),
        }
    }
}
