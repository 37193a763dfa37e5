//! Swipes and gestures.

use std::time::Duration;
use tapdeck_backends::{Input, Scrutiny, StrokePart};
use tapdeck_core::commands::Operand;
use tapdeck_core::commands::acting::{Gesture, Motion, SwipePreset};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::geometry::{Point, Rect};
use tapdeck_core::gesture::{Pose, Transform, check_point, line, two_fingers};

use super::pointer::count_of;
use crate::Output;
use crate::run::{AimFor, Run};

const THROW_MS: u64 = 120;
const MOVE_MS: u64 = 500;
const DRAG_HOLD_MS: u64 = 800;
const TAP_HOLD_MS: u64 = 50;
/// Far enough for an app to take a press for a drag.
const LIFT: f32 = 12.0;
const FLING_DISTANCE: f32 = 180.0;

pub async fn gesture(run: &mut Run<'_>, gesture: &Gesture) -> Result<Output> {
    let screen = run.look(Scrutiny::Content).await?.screen.viewport;
    let Some(mut poses) = plan(run, &gesture.motion, screen).await? else {
        return Ok(Output::default());
    };
    let throw = !matches!(gesture.motion, Motion::Drag { .. } | Motion::Pan { .. });
    for repeat in 0..count_of(gesture.repeats)? {
        if repeat > 0 {
            run.sleep(gesture.repeats.pause).await?;
            run.checkpoint().await?;
        }
        run.send(Input::Fingers { poses: &poses, throw, part: StrokePart::Whole }).await?;
        if gesture.back_and_forth {
            let back: Vec<Vec<Point>> =
                poses.iter().rev().map(|pose| pose.fingers.clone()).collect();
            for (pose, fingers) in poses.iter_mut().zip(back) {
                pose.fingers = fingers;
            }
        }
    }
    Ok(Output::default())
}

/// `None` for a drag that could not be planned ahead, and has been made on the way.
async fn plan(run: &mut Run<'_>, motion: &Motion, screen: Rect) -> Result<Option<Vec<Pose>>> {
    let thrown = |from: Point, to: Point| line(from, to, [0, THROW_MS, 0], screen);
    let poses = match *motion {
        Motion::Throw { from, to, in_percent, ms } => {
            let place = |point: Point| match in_percent {
                true => screen.at(point.x.min(99.9) / 100.0, point.y.min(99.9) / 100.0),
                false => point,
            };
            line(place(from), place(to), [0, ms.unwrap_or(THROW_MS), 0], screen)
        }
        Motion::Across { preset, from: None } => {
            let (from, to) = across(preset, screen);
            thrown(from, to)
        }
        Motion::Across { preset, from: Some(ref element) } => {
            let ((_, start), (_, far)) =
                (run.aim(element, AimFor::Hover).await?, across(preset, screen));
            let sideways = matches!(preset, SwipePreset::Left | SwipePreset::Right);
            thrown(
                start,
                if sideways { Point::new(far.x, start.y) } else { Point::new(start.x, far.y) },
            )
        }
        Motion::Fling { direction, from, distance } => {
            let step = direction.step(distance.unwrap_or(FLING_DISTANCE));
            thrown(from, from.offset(step.x, step.y))
        }
        Motion::Pan { from, shift, two_fingers: false, ms } => {
            line(from, from.offset(shift.x, shift.y), [0, ms.unwrap_or(MOVE_MS), 0], screen)
        }
        Motion::Pan { from, shift, two_fingers: true, ms } => two_fingers(
            from,
            Transform { shift, ..Transform::default() },
            ms.unwrap_or(MOVE_MS),
            screen,
        ),
        Motion::Transform { center, shift, scale, degrees, ms } => {
            let center = match center {
                (Some(x), Some(y)) => Point::new(x, y),
                (None, None) => screen.center(),
                _ => return Err(Failure::invalid("A center needs both x and y.")),
            };
            two_fingers(center, Transform { shift, scale, degrees }, ms.unwrap_or(MOVE_MS), screen)
        }
        Motion::Drag { ref source, ref destination, hold, moving, rest } => {
            let times =
                [hold.unwrap_or(DRAG_HOLD_MS), moving.unwrap_or(MOVE_MS), rest.unwrap_or(0).max(1)];
            let Some((from, to)) = drag_ends(run, source, destination).await? else {
                return drag_and_scroll(run, source, destination, times, screen)
                    .await
                    .map(|()| None);
            };
            line(from, to, times, screen)
        }
        Motion::Tap { ref coordinates, hold } => {
            tap(coordinates, hold.unwrap_or(TAP_HOLD_MS), screen)
        }
    };
    poses.map(Some)
}

/// Both ends, if they can be in reach at once. Finding the second may scroll the first away.
async fn drag_ends(
    run: &mut Run<'_>,
    source: &Operand,
    destination: &Operand,
) -> Result<Option<(Point, Point)>> {
    run.aim(source, AimFor::Press).await?;
    for (end, purpose) in [(destination, AimFor::Hover), (source, AimFor::Press)] {
        run.aim(end, purpose).await?;
        let from = run.aim_in_place(source, AimFor::Press).await?;
        if let Some(ends) = from.zip(run.aim_in_place(destination, AimFor::Hover).await?) {
            return Ok(Some(ends));
        }
    }
    Ok(None)
}

/// Picks the source up, scrolls its destination into view, and puts it down there.
async fn drag_and_scroll(
    run: &mut Run<'_>,
    source: &Operand,
    destination: &Operand,
    [hold, moving, rest]: [u64; 3],
    screen: Rect,
) -> Result<()> {
    if !run.backend().traits().holds_fingers {
        return Err(Failure::failed("The two ends of the drag do not fit on the screen together.")
            .hint("Drag it part of the way, and `scroll`."));
    }
    let (_, from) = run.aim(source, AimFor::Press).await?;
    let lifted = from.offset(0.0, if from.y < screen.center().y { LIFT } else { -LIFT });
    let stroke = async |run: &mut Run<'_>, poses: &[Pose], part| {
        run.send(Input::Fingers { poses, throw: false, part }).await.map(drop)
    };
    stroke(run, &line(from, lifted, [hold, THROW_MS, 0], screen)?, StrokePart::Beginning).await?;
    run.extend_deadline(Duration::from_millis(hold + THROW_MS));
    match run.aim(destination, AimFor::Hover).await {
        Ok((_, to)) => {
            stroke(run, &line(lifted, to, [0, moving, rest], screen)?, StrokePart::End).await
        }
        Err(failure) => {
            // Escape cancels a drag, which would otherwise end on whatever is there now.
            run.send(Input::Key("Escape")).await?;
            stroke(run, &[Pose { at_ms: 0, fingers: vec![lifted] }], StrokePart::End)
                .await
                .and(Err(failure))
        }
    }
}

fn tap(coordinates: &[String], hold_ms: u64, screen: Rect) -> Result<Vec<Pose>> {
    let numbers: Option<Vec<f32>> = coordinates.iter().map(|number| number.parse().ok()).collect();
    let numbers =
        numbers.filter(|numbers| numbers.len() % 2 == 0 && (4..=10).contains(&numbers.len()));
    let numbers = numbers
        .ok_or_else(|| Failure::invalid("`gesture tap` takes 2 to 5 points, each as x y."))?;
    let fingers: Vec<Point> =
        numbers.chunks_exact(2).map(|pair| Point::new(pair[0], pair[1])).collect();
    for &finger in &fingers {
        check_point(finger, screen)?;
    }
    Ok([0, hold_ms.min(10_000)].map(|at_ms| Pose { at_ms, fingers: fingers.clone() }).into())
}

/// A swipe over most of the screen. As in agent-device, `left-edge` goes left from the right edge.
fn across(preset: SwipePreset, screen: Rect) -> (Point, Point) {
    let [x1, y1, x2, y2] = match preset {
        SwipePreset::Left => [0.85, 0.5, 0.15, 0.5],
        SwipePreset::Right => [0.15, 0.5, 0.85, 0.5],
        SwipePreset::Up => [0.5, 0.85, 0.5, 0.15],
        SwipePreset::Down => [0.5, 0.15, 0.5, 0.85],
        SwipePreset::LeftEdge => [0.99, 0.5, 0.15, 0.5],
        SwipePreset::RightEdge => [0.01, 0.5, 0.85, 0.5],
    };
    (screen.at(x1, y1), screen.at(x2, y2))
}
