//! Swipes and gestures.

use std::time::Duration;

use tapdeck_backends::{Input, Scrutiny};
use tapdeck_core::commands::Action;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::geometry::{Direction, Point, Rect};
use tapdeck_core::gesture::{Pose, Transform, check_point, line, two_fingers};

use super::pointer::repeats;
use crate::protocol::Output;
use crate::session::aim::Purpose;
use crate::session::run::Run;

const THROW_MS: u64 = 120;
const MOVE_MS: u64 = 500;
const DRAG_HOLD_MS: u64 = 800;
const TAP_HOLD_MS: u64 = 50;
const FLING_DISTANCE: f32 = 180.0;

pub async fn gesture(run: &mut Run<'_>) -> Result<Output> {
    let screen = run.look(Scrutiny::Content).await?.screen.viewport;
    let mut poses = match run.action.verb() {
        "drag" => drag(run, screen).await?,
        "swipe" if run.action.has("from") => {
            let (_, start) = run.aim("from", Purpose::Hover).await?;
            let (_, far) = across(run.action.text("preset"), screen);
            let sideways = matches!(run.action.text("preset").parse(), Ok(Direction::Left | Direction::Right));
            line(
                start,
                if sideways { Point::new(far.x, start.y) } else { Point::new(start.x, far.y) },
                [0, THROW_MS, 0],
                screen,
            )?
        }
        _ => plan(&run.action, screen)?,
    };
    let throw = !matches!(run.action.verb(), "drag" | "pan");
    for repeat in 0..repeats(run)? {
        if repeat > 0 {
            run.unless_cancelled(tokio::time::sleep(Duration::from_millis(run.action.parsed("pause-ms").unwrap_or(0))))
                .await?;
            run.checkpoint().await?;
        }
        run.send(Input::Fingers { poses: &poses, throw }).await?;
        if run.action.text("pattern") == "ping-pong" {
            let back: Vec<Vec<Point>> = poses.iter().rev().map(|pose| pose.fingers.clone()).collect();
            poses.iter_mut().zip(back).for_each(|(pose, fingers)| pose.fingers = fingers);
        }
    }
    Ok(Output::default())
}

/// Both ends must be in reach at once, and finding the second may scroll the first away.
async fn drag(run: &mut Run<'_>, screen: Rect) -> Result<Vec<Pose>> {
    let (source, destination) = (("source", Purpose::Press), ("destination", Purpose::Hover));
    run.aim(source.0, source.1).await?;
    let mut ends = (None, None);
    for (field, purpose) in [destination, source] {
        run.aim(field, purpose).await?;
        ends = (run.aim_in_place(source.0, source.1).await?, run.aim_in_place(destination.0, destination.1).await?);
        if ends.0.and(ends.1).is_some() {
            break;
        }
    }
    let (from, to) = ends.0.zip(ends.1).ok_or_else(|| {
        Failure::failed("The two ends of the drag do not fit on the screen together.").hint("Enlarge the `viewport`.")
    })?;
    let ms = |name: &str, default: u64| run.action.parsed(name).unwrap_or(default);
    line(from, to, [ms("hold", DRAG_HOLD_MS), ms("move", MOVE_MS), ms("rest", 0).max(1)], screen)
}

fn plan(action: &Action, screen: Rect) -> Result<Vec<Pose>> {
    let point = |x: &str, y: &str| match action.has("percent") {
        true => screen.at(action.number(x).min(99.9) / 100.0, action.number(y).min(99.9) / 100.0),
        false => Point::new(action.number(x), action.number(y)),
    };
    if action.has("x") != action.has("y") {
        return Err(Failure::invalid("A center needs both x and y."));
    }
    let origin = if action.has("x") { point("x", "y") } else { screen.center() };
    let (shift, ms) = (point("dx", "dy"), action.parsed("ms").unwrap_or(MOVE_MS));
    let thrown = [0, action.parsed("duration-ms").unwrap_or(THROW_MS), 0];
    match action.verb() {
        "" => line(point("x1", "y1"), point("x2", "y2"), thrown, screen),
        "swipe" => {
            let (from, to) = across(action.text("preset"), screen);
            line(from, to, thrown, screen)
        }
        "fling" => {
            let step = action
                .parsed("direction")
                .unwrap_or(Direction::Up)
                .step(action.parsed("distance").unwrap_or(FLING_DISTANCE));
            line(origin, origin.offset(step.x, step.y), thrown, screen)
        }
        "pan" if action.text("pointer-count") != "2" => {
            line(origin, origin.offset(shift.x, shift.y), [0, ms, 0], screen)
        }
        "tap" => {
            let numbers: Option<Vec<f32>> = action.list("points").iter().map(|number| number.parse().ok()).collect();
            let numbers = numbers.filter(|numbers| numbers.len() % 2 == 0 && (4..=10).contains(&numbers.len()));
            let numbers = numbers.ok_or_else(|| Failure::invalid("`gesture tap` takes 2 to 5 points, each as x y."))?;
            let fingers: Vec<Point> = numbers.chunks_exact(2).map(|pair| Point::new(pair[0], pair[1])).collect();
            fingers.iter().try_for_each(|&finger| check_point(finger, screen))?;
            Ok([0, action.parsed("hold-ms").unwrap_or(TAP_HOLD_MS).min(10_000)]
                .map(|at_ms| Pose { at_ms, fingers: fingers.clone() })
                .into())
        }
        _ => two_fingers(
            origin,
            Transform { shift, scale: action.parsed("scale").unwrap_or(1.0), degrees: action.number("degrees") },
            ms,
            screen,
        ),
    }
}

/// A swipe over most of the screen. As in agent-device, `left-edge` goes left from the right edge.
fn across(preset: &str, screen: Rect) -> (Point, Point) {
    let [x1, y1, x2, y2] = match preset {
        "left" => [0.85, 0.5, 0.15, 0.5],
        "right" => [0.15, 0.5, 0.85, 0.5],
        "up" => [0.5, 0.85, 0.5, 0.15],
        "down" => [0.5, 0.15, 0.5, 0.85],
        "left-edge" => [0.99, 0.5, 0.15, 0.5],
        _ => [0.01, 0.5, 0.85, 0.5],
    };
    (screen.at(x1, y1), screen.at(x2, y2))
}
