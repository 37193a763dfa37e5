//! Pressing and hovering.

use std::time::Duration;

use serde_json::json;
use tapdeck_backends::{Button, Input, Receipt, Scrutiny};
use tapdeck_core::failure::{Delivery, Failure, Result};
use tapdeck_core::geometry::Point;
use tapdeck_core::gesture::check_point;
use tapdeck_core::selector::Target;
use tapdeck_core::tree::{Key, States};

use crate::protocol::Output;
use crate::session::aim::Purpose;
use crate::session::finding::Found;
use crate::session::run::{Run, Stall};

const LONG_PRESS_MS: u64 = 800;
const LONGEST_HOLD_MS: u64 = 10_000;
pub const MOST_REPEATS: u32 = 200;

pub fn repeats(run: &Run<'_>) -> Result<u32> {
    let count = run.action.parsed("count").unwrap_or(1);
    (1..=MOST_REPEATS)
        .contains(&count)
        .then_some(count)
        .ok_or_else(|| Failure::invalid(format!("The count must be from 1 to {MOST_REPEATS}.")))
}

/// The point, and the element unless the command gave a bare point.
async fn spot(run: &mut Run<'_>, purpose: Purpose) -> Result<(Option<Found>, Point)> {
    if let Target::Point(mut point) = run.action.target("target")? {
        let screen = run.look(Scrutiny::Content).await?.screen.viewport;
        if run.action.has("percent") {
            point = screen.at(point.x / 100.0, point.y / 100.0);
        }
        check_point(point, screen)?;
        // On a canvas or a bare background, the place says more than the element.
        let is_named =
            |found: &Found| found.node().is_control() || found.node().role == "text" || found.node().role == "heading";
        if !(run.action.has("element")
            && run.try_find("target", Scrutiny::Everything).await.is_ok_and(|found| is_named(&found)))
        {
            return Ok((None, point));
        }
    }
    run.aim("target", purpose).await.map(|(found, point)| (Some(found), point))
}

pub fn held_back(found: &Found) -> Stall {
    Stall::Wait(
        Failure::failed(format!("{} slips away whenever input is sent to it.", found.node().name()))
            .hint("`wait stable` first, or press a point.")
            .reason("moving"),
    )
}

pub async fn press(run: &mut Run<'_>) -> Result<Output> {
    let action = &run.action;
    let default_hold = if action.name() == "longpress" { LONG_PRESS_MS } else { 0 };
    let hold = action.parsed("hold-ms").or(action.parsed("ms")).unwrap_or(default_hold);
    if hold > LONGEST_HOLD_MS {
        return Err(Failure::invalid(format!("A press lasts {LONGEST_HOLD_MS} ms at most.")));
    }
    let button = match action.text("button") {
        "secondary" => Button::Secondary,
        "middle" => Button::Middle,
        _ => Button::Primary,
    };
    let (double, jitter, interval) =
        (action.has("double-tap"), action.number("jitter-px"), action.parsed("interval-ms").unwrap_or(0));
    let input =
        |at: Point, target: Option<Key>| Input::Press { at, target, button, double, hold: Duration::from_millis(hold) };
    let mut output = Output::default();
    for repeat in 0..repeats(run)? {
        if repeat > 0 {
            run.unless_cancelled(tokio::time::sleep(Duration::from_millis(interval))).await?;
            run.deadline += Duration::from_millis(interval + hold + 50);
            run.checkpoint().await?;
        }
        let (found, point) = loop {
            let written = run.written.clone();
            let (found, point) = spot(run, Purpose::Press).await?;
            if repeat > 0 {
                run.written = written;
            }
            if let Some(found) =
                found.as_ref().filter(|found| found.node().role == "combobox" && !found.node().choices().is_empty())
            {
                return Err(Failure::failed(format!(
                    "{} opens a native list, which cannot be seen or pressed.",
                    found.node().name()
                ))
                .hint("Use `select TARGET OPTION`; `get attrs` lists the options."));
            }
            let wobble = if found.is_none() { jitter * [0.0, 1.0, -1.0][repeat as usize % 3] } else { 0.0 };
            match (
                run.send(input(point.offset(wobble, -wobble), found.as_ref().map(|found| found.node().key))).await?,
                &found,
            ) {
                (Receipt::HeldBack, Some(found)) => run.retry_after(held_back(found)).await?,
                _ => break (found, point),
            }
        };
        output = output.with(json!({ "x": point.x.round(), "y": point.y.round() }));
        if let Some(found) = found {
            output.data["ref"] = format!("e{}", found.node().reference.0).into();
            // Later presses go to this element, whatever its label has become.
            run.action.set("target", found.node().reference);
            confirm_focus(run, &found).await;
        }
    }
    Ok(output)
}

/// Pressing a text field has had its effect once the field has the focus.
async fn confirm_focus(run: &mut Run<'_>, found: &Found) {
    if found.node().is(States::EDITABLE)
        && let Ok(tree) = run.look(Scrutiny::Content).await
        && tree.focused_ref() == Some(found.node().reference)
    {
        run.delivery = Delivery::Checked;
    }
}

pub async fn hover(run: &mut Run<'_>) -> Result<Output> {
    let (_, point) = spot(run, Purpose::Hover).await?;
    run.send(Input::Hover(point)).await?;
    Ok(Output::default().with(json!({ "x": point.x.round(), "y": point.y.round() })))
}
