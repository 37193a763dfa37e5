//! Pressing and hovering.

use crate::run::{AimFor, Evidence, Found, Handled, Run, Stall};
use std::time::Duration;
use tapdeck_core::commands::Operand;
use tapdeck_core::commands::acting::{Press, Repeats};

use serde_json::json;
use tapdeck_backends::{Input, Receipt, Scrutiny};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::geometry::Point;
use tapdeck_core::gesture::check_point;
use tapdeck_core::selector::Target;
use tapdeck_core::tree::States;

use crate::Output;

const LONGEST_HOLD: Duration = Duration::from_secs(10);
const MOST_REPEATS: u32 = 200;

pub fn count_of(Repeats { count, .. }: Repeats) -> Result<u32> {
    match count {
        1..=MOST_REPEATS => Ok(count),
        _ => Err(Failure::invalid(format!("The count must be from 1 to {MOST_REPEATS}."))),
    }
}

/// The point, and the element unless the command gave a bare point.
async fn spot(run: &mut Run<'_>, press: &Press, purpose: AimFor) -> Result<(Option<Found>, Point)> {
    if let Target::Point(mut point) = press.target.target {
        let screen = run.look(Scrutiny::Content).await?.screen.viewport;
        if press.in_percent {
            point = screen.at(point.x / 100.0, point.y / 100.0);
        }
        check_point(point, screen)?;
        let element = Operand { target: Target::Point(point), ..press.target.clone() };
        if !press.as_element {
            if !run.has_sent() {
                run.vet_point(&element).await?;
            }
            return Ok((None, point));
        }
        return run.aim(&element, purpose).await.map(|(found, point)| (Some(found), point));
    }
    run.aim(&press.target, purpose).await.map(|(found, point)| (Some(found), point))
}

pub fn held_back(found: &Found) -> Stall {
    Stall::Wait(
        Failure::failed(format!(
            "{} slips away whenever input is sent to it.",
            found.node().name()
        ))
        .hint("`wait stable` first, or press a point.")
        .reason("moving"),
    )
}

pub async fn press(run: &mut Run<'_>, press: &Press) -> Result<Handled> {
    if press.hold > LONGEST_HOLD {
        return Err(Failure::invalid(format!(
            "A press lasts {} ms at most.",
            LONGEST_HOLD.as_millis()
        )));
    }
    let (mut press, mut handled) = (press.clone(), Handled::default());
    for repeat in 0..count_of(press.repeats)? {
        if repeat > 0 {
            run.sleep(press.repeats.pause).await?;
            run.extend_deadline(press.repeats.pause + press.hold + Duration::from_millis(50));
            run.checkpoint().await?;
        }
        let (found, point) =
            press_once(run, &press, press.jitter * [0.0, 1.0, -1.0][repeat as usize % 3]).await?;
        handled = at_point(point).into();
        if let Some(found) = found {
            handled.output.data["ref"] = format!("e{}", found.node().reference.0).into();
            // Later presses go to this element, whatever its label has become.
            let has_spot = match &press.target.target {
                Target::Selector(selector) => selector.spot().is_some(),
                other => matches!(other, Target::Point(_)),
            };
            if !has_spot {
                press.target = found.node().reference.into();
            }
            handled = Handled::confirmed_if(has_focused_field(run, &found).await, handled.output);
        }
    }
    Ok(handled)
}

/// A bare point is moved by `wobble`.
async fn press_once(
    run: &mut Run<'_>,
    press: &Press,
    wobble: f32,
) -> Result<(Option<Found>, Point)> {
    let Press { button, double, hold, .. } = *press;
    loop {
        let (found, point) = spot(run, press, AimFor::Press).await?;
        let node = found.as_ref().map(Found::node);
        if let Some(list) =
            node.filter(|node| node.role == "combobox" && !node.choices().is_empty())
        {
            return Err(Failure::failed(format!(
                "{} opens a native list, which cannot be seen or pressed.",
                list.name()
            ))
            .hint("Use `select TARGET OPTION`; `get attrs` lists the options."));
        }
        let at = if found.is_none() { point.offset(wobble, -wobble) } else { point };
        let input = Input::Press { at, target: node.map(|node| node.key), button, double, hold };
        match (run.send(input).await?, &found) {
            (Receipt::HeldBack, Some(found)) => run.retry_after(held_back(found)).await?,
            _ => return Ok((found, point)),
        }
    }
}

/// Pressing a text field has had its effect once the field has the focus.
async fn has_focused_field(run: &mut Run<'_>, found: &Found) -> bool {
    found.node().is(States::EDITABLE)
        && run
            .look(Scrutiny::Content)
            .await
            .is_ok_and(|tree| tree.focused_ref() == Some(found.node().reference))
}

pub async fn hover(run: &mut Run<'_>, target: &Operand) -> Result<Handled> {
    let (_, point) = spot(run, &Press::on(target.clone()), AimFor::Hover).await?;
    run.send(Input::Hover(point)).await?;
    // Most hovers have no effect, and those that have one show it at once or much later.
    Ok(Handled { output: at_point(point), evidence: Evidence::OnScreenAtOnce })
}

fn at_point(point: Point) -> Output {
    Output::default().with(json!({ "x": point.x.round(), "y": point.y.round() }))
}
