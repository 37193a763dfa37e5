//! Plans the paths of fingers, so that every backend plays the same gesture.

use crate::failure::{Failure, Result};
use crate::geometry::{Point, Rect};

const FRAME_MS: u64 = 16;
const LONGEST_MS: u64 = 10_000;
/// Half the distance between two fingers, as a share of the screen's shorter side.
const FINGER_SPREAD: f32 = 0.15;
/// Chromium does not zoom while the fingers are closer than about this, so they are kept apart
/// where there is room.
const SMALLEST_PINCH: f32 = 128.0;

/// Where every finger is at one moment. They touch at the first pose and lift after the last.
#[derive(Clone, Debug, PartialEq)]
pub struct Pose {
    pub at_ms: u64,
    pub fingers: Vec<Point>,
}

/// A two-finger movement about a center.
#[derive(Clone, Copy, Debug)]
pub struct Transform {
    pub shift: Point,
    pub scale: f32,
    pub degrees: f32,
}

impl Default for Transform {
    fn default() -> Self {
        Self { shift: Point::default(), scale: 1.0, degrees: 0.0 }
    }
}

/// One finger that holds, moves and holds again, for these times in ms.
pub fn line(
    from: Point,
    to: Point,
    [before, moving, after]: [u64; 3],
    screen: Rect,
) -> Result<Vec<Pose>> {
    check_duration(before.saturating_add(moving).saturating_add(after))?;
    let mut poses = vec![Pose { at_ms: 0, fingers: vec![from] }];
    poses.extend(frames(moving).skip(1).map(|(at_ms, done)| Pose {
        at_ms: before + at_ms,
        fingers: vec![from.offset((to.x - from.x) * done, (to.y - from.y) * done)],
    }));
    if after > 0 {
        poses.push(Pose { at_ms: before + moving + after, fingers: vec![to] });
    }
    on_screen(poses, screen)
}

/// Whether the finger rests before it moves, long enough to pick something up.
pub fn holds_first(poses: &[Pose]) -> bool {
    poses.get(1).is_some_and(|second| second.at_ms > 300)
}

pub fn two_fingers(
    center: Point,
    transform: Transform,
    ms: u64,
    screen: Rect,
) -> Result<Vec<Pose>> {
    check_duration(ms)?;
    let Transform { shift, scale, degrees } = transform;
    if scale <= 0.0 {
        return Err(Failure::invalid("The scale must be above 0."));
    }
    // Start close together when spreading, so that the widest pose has the usual span.
    let radius = screen.width.min(screen.height) * FINGER_SPREAD / scale.max(1.0).sqrt();
    let poses = |radius: f32| {
        let pose = |(at_ms, done): (u64, f32)| {
            let middle = center.offset(shift.x * done, shift.y * done);
            let (sin, cos) = (degrees * done).to_radians().sin_cos();
            let reach = radius * (1.0 + (scale - 1.0) * done);
            Pose {
                at_ms,
                fingers: [-reach, reach].map(|arm| middle.offset(arm * cos, arm * sin)).into(),
            }
        };
        on_screen(frames(ms).map(pose).collect(), screen)
    };
    poses(radius.max(SMALLEST_PINCH / 2.0 / scale.min(1.0))).or_else(|_| poses(radius))
}

/// The time of each frame, with the share of the movement done by then.
fn frames(ms: u64) -> impl Iterator<Item = (u64, f32)> {
    let count = (ms / FRAME_MS).max(2);
    (0..=count).map(move |frame| (ms * frame / count, frame as f32 / count as f32))
}

fn check_duration(ms: u64) -> Result<()> {
    if ms > LONGEST_MS {
        return Err(Failure::invalid(format!("A gesture lasts {LONGEST_MS} ms at most.")));
    }
    Ok(())
}

fn on_screen(poses: Vec<Pose>, screen: Rect) -> Result<Vec<Pose>> {
    poses
        .iter()
        .flat_map(|pose| &pose.fingers)
        .try_for_each(|&finger| check_point(finger, screen))?;
    Ok(poses)
}

/// Devices drop input outside the screen without an error, so it is refused first.
pub fn check_point(point: Point, screen: Rect) -> Result<()> {
    if screen.contains(point) {
        return Ok(());
    }
    let (x, y) = (point.x.round(), point.y.round());
    let message = format!("({x}, {y}) is outside the {}x{} screen.", screen.width, screen.height);
    Err(Failure::invalid(message).hint("Keep every point of the input on the screen."))
}
