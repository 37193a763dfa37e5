//! Scrolling by an amount, to an end, or until something is on screen.

use crate::run::{AimFor, Evidence, Found, Handled, Run, Stall};
use std::sync::Arc;
use std::time::Duration;
use tapdeck_core::commands::{Operand, acting::Scroll};

use serde_json::json;
use tapdeck_backends::{Input, Scrutiny, Sensing};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::geometry::{Direction, Point};
use tapdeck_core::selector::Target;
use tapdeck_core::tree::{Key, States, Tree};
use tokio::time::Instant;

use super::sighted_scroll::{drift, likeliest_list};
use crate::Output;

/// Less than a whole screen, so that no row is skipped.
const SHARE: f32 = 0.75;
const MOST_PASSES: u32 = 200;
/// A feed without an end is left after this many tries to reach it.
const PASSES_TO_AN_END: u32 = 20;
/// How far each of those tries goes in a list that does not tell its length.
const SCREENS_TO_AN_END: f32 = 50.0;
const MOVES_WITHIN: Duration = Duration::from_millis(300);
/// Where nothing has room, only a list that draws itself can move, and does so within a few frames.
const REDRAWS_WITHIN: Duration = Duration::from_millis(100);
/// How long the end of a list is given to load more rows.
const GROWS_WITHIN: Duration = Duration::from_millis(1_000);

pub async fn scroll(run: &mut Run<'_>, scroll: &Scroll) -> Result<Handled> {
    let Scroll { direction, to_end, .. } = *scroll;
    if scroll.amount.is_some_and(|amount| amount <= 0.0) {
        return Err(Failure::invalid("The amount must be above 0.")
            .hint("Name the other direction instead."));
    }
    let chosen = match &scroll.container {
        Some(element) => Some(chosen_container(run, element).await?),
        None => None,
    };
    let until = scroll.until.as_ref().map(|until| &until.target);
    let passes = match (&until, to_end) {
        (Some(_), _) => scroll.most_passes.unwrap_or(MOST_PASSES),
        (None, true) => PASSES_TO_AN_END,
        (None, false) => 1,
    };
    // A skim knows every container and its offset, but not which rows are on screen.
    let scrutiny = if until.is_some() || run.sent.invocation.settle {
        Scrutiny::Everything
    } else {
        Scrutiny::Content
    };
    let mut tree = run.look(scrutiny).await?;
    let (mut moved, mut has_stopped, mut is_sighted) = (0.0, true, false);
    for pass in 0..=passes {
        if let Some(wanted) = &scroll.until
            && let Some(index) =
                matches(&tree, &wanted.target).into_iter().find(|&at| is_in_view(&tree, at))
        {
            let found = Found { tree, index };
            run.write_selector(wanted, &found);
            let output = Output::new(format!("{} is on screen.", found.node()))
                .with(json!({ "pixels": moved, "passes": pass }));
            return Ok(Handled {
                output,
                evidence: if moved > 0.0 { Evidence::Confirmed } else { Evidence::Unconfirmed },
            });
        }
        if pass == passes
            || pass > 0 && run.sent.invocation.timeout.is_some() && Instant::now() > run.deadline()
        {
            has_stopped = false;
            break;
        }
        run.checkpoint().await?;
        let holding = until.as_ref().and_then(|until| {
            matches(&tree, until).first().and_then(|&at| scroller_around(&tree, at, direction))
        });
        let container = chosen
            .and_then(|key| tree.find_key(key))
            .or(holding)
            .unwrap_or_else(|| likeliest_container(&tree, direction));
        let container_key = tree[container].key;
        let room = tree[container].scroll().map_or(0.0, |scroll| scroll.room(direction));
        if room < 1.0
            && run.backend().traits().knows_scrollers
            && !tree.nodes().is_empty()
            && (pass == 0 || is_sighted || until.is_some())
        {
            let (after, went) = scroll_by_sight(run, scroll, chosen).await?;
            (tree, moved, is_sighted) = (after, moved + went, went > 0.0);
            if is_sighted {
                continue;
            }
            if until.is_none() {
                break;
            }
        }
        let container = tree.find_key(container_key).unwrap_or(0);
        if room < 1.0 && (until.is_some() || to_end) {
            let grown = if until.is_some() {
                wait_for_room(run, tree[container].key, direction).await?
            } else {
                None
            };
            let Some(grown) = grown else { break };
            tree = grown;
            continue;
        }
        let share = scroll.amount.unwrap_or(SHARE) * direction.extent(tree.visible_rect(container));
        let distance =
            if to_end && until.is_none() { room } else { scroll.pixels.unwrap_or(share.round()) };
        let (after, went) =
            scroll_once(run, &tree, container, direction, distance, scrutiny).await?;
        // A list that draws itself may have taken the wheel from the page around it.
        let went = if went == 0.0 && run.backend().traits().knows_scrollers {
            drift(&tree, &after, container, direction, distance)
        } else {
            went
        };
        (tree, moved) = (after, moved + went);
        if went == 0.0 {
            break;
        }
    }
    run.finish_input();
    if moved > 0.0 {
        run.draft.comes_to("scroll", &["direction", "in"], &[("pixels", &moved.to_string())]);
    }
    let said = match until {
        Some(Target::Selector(selector)) => {
            let message = format!(
                "{selector} did not come on screen in {moved} px of scrolling {direction}."
            );
            return Err(run.give_up(Stall::absent_saying(selector.clone(), message)));
        }
        Some(other) => {
            return Err(Failure::failed(format!(
                "{other} did not come on screen in {moved} px of scrolling {direction}."
            ))
            .hint("Try the other direction, or name the list with --in."));
        }
        None if moved == 0.0
            && tree.nodes().iter().all(|node| node.scroll().is_none())
            && !run.backend().traits().knows_scrollers =>
        {
            String::new()
        }
        None if moved == 0.0 => format!("Nothing moved; there is no more to scroll {direction}."),
        None if to_end && !has_stopped => {
            format!("Moved {moved} px, and there is more to scroll {direction}.")
        }
        None => format!("Moved {moved} px."),
    };
    // Where there is nothing to measure, only the screen can tell.
    let evidence = match moved > 0.0 {
        true => Evidence::Confirmed,
        false if said.is_empty() => Evidence::OnScreen,
        false => Evidence::Unconfirmed,
    };
    Ok(Handled { output: Output::new(said).with(json!({ "pixels": moved })), evidence })
}

fn matches(tree: &Tree, target: &Target) -> Vec<usize> {
    match target {
        Target::Selector(selector) => selector.matches(tree),
        Target::Ref(reference) => tree.find(*reference).into_iter().collect(),
        Target::Point(_) => Vec::new(),
    }
}

/// A sliver at the edge is not what anybody scrolls for.
fn is_in_view(tree: &Tree, index: usize) -> bool {
    tree.on_screen(index)
        && tree.visible_rect(index).area()
            >= 0.5 * tree[index].rect.area().min(tree.screen.viewport.area() / 4.0)
}

/// The script names the container, since the row that was pointed at may scroll out of existence.
async fn chosen_container(run: &mut Run<'_>, element: &Operand) -> Result<Key> {
    let Found { tree, index } = run.find(element, Scrutiny::Everything).await?;
    let scrolls = |&at: &usize| tree[at].scroll().is_some();
    let around = || tree.lineage(index).take_while(|&at| at > 0);
    // A box that cuts off its rows and has no scroll bar may scroll them itself.
    let may_scroll =
        |&at: &usize| tree[at].is(States::CLIPS) && run.backend().traits().knows_scrollers;
    let container = around()
        .find(scrolls)
        .or_else(|| tree.subtree(index).find(scrolls))
        .or_else(|| around().chain(tree.subtree(index)).find(may_scroll))
        .unwrap_or(0);
    if container == 0 {
        run.draft.leave_out(element);
    } else {
        let mut container_itself = element.clone();
        if !matches!(element.target, Target::Selector(_)) {
            run.write_selector(element, &Found { tree: tree.clone(), index: container });
            container_itself = tree[container].reference.into();
        }
        if tree.visible_rect(container).is_empty() {
            run.aim(&container_itself, AimFor::Hover).await?;
        }
    }
    Ok(tree[container].key)
}

fn scroller_around(tree: &Tree, index: usize, direction: Direction) -> Option<usize> {
    let can = |&at: &usize| {
        tree[at].scroll().is_some_and(|scroll| scroll.has_room(direction))
            && !tree.visible_rect(at).is_empty()
    };
    tree.lineage(index).skip(1).find(can)
}

/// The largest thing in front that scrolls along this axis. A page with little to scroll gives way
/// to a list in it.
fn likeliest_container(tree: &Tree, direction: Direction) -> usize {
    let has_dialog = tree.nodes().iter().any(|node| node.is(States::INERT) && node.is_control());
    let weight = |at: usize| {
        let range = tree[at].scroll().filter(|_| !tree[at].is(States::INERT))?.range;
        let (range, visible) = (
            direction.extent(tapdeck_core::geometry::Rect::new(0.0, 0.0, range.x, range.y)),
            tree.visible_rect(at),
        );
        let weight = visible.area() * (range / direction.extent(visible)).min(1.0);
        (weight > 0.0).then_some(if at == 0 && has_dialog { 1.0 } else { weight })
    };
    tree.indices()
        .filter_map(|at| Some((weight(at)?, at)))
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(0, |(_, at)| at)
}

async fn wait_for_room(
    run: &mut Run<'_>,
    container: Key,
    direction: Direction,
) -> Result<Option<Arc<Tree>>> {
    let (earlier, deadline) =
        (run.session.store.tree().nodes().len(), Instant::now() + GROWS_WITHIN);
    while Instant::now() < deadline
        || (run.session.store.history().is_loading()
            || earlier == run.session.store.tree().nodes().len() && !run.has_sent())
            && Instant::now() < run.deadline()
    {
        run.pause(Duration::from_millis(50)).await?;
        let tree = run.look(Scrutiny::Everything).await?;
        let has_room = tree
            .find_key(container)
            .and_then(|at| tree[at].scroll())
            .is_some_and(|scroll| scroll.has_room(direction));
        if has_room || tree.nodes().len() != earlier {
            return Ok(Some(tree));
        }
    }
    Ok(None)
}

/// Returns the tree afterwards, and how far the container went.
async fn scroll_once(
    run: &mut Run<'_>,
    tree: &Tree,
    container: usize,
    direction: Direction,
    distance: f32,
    scrutiny: Scrutiny,
) -> Result<(Arc<Tree>, f32)> {
    let at = point_in(run, tree, container, direction).await?;
    let offset = |tree: &Tree, index: Option<usize>| {
        index.and_then(|at| tree[at].scroll()).map(|scroll| scroll.offset).unwrap_or_default()
    };
    let (start, room) = (
        offset(tree, Some(container)),
        tree[container].scroll().map_or(0.0, |scroll| scroll.room(direction)),
    );
    run.send(Input::Scroll { at, by: direction.step(distance) }).await?;
    let (deadline, mut last) = (Instant::now() + MOVES_WITHIN, 0.0);
    loop {
        let after = run.look(scrutiny).await?;
        let end = offset(&after, after.find_key(tree[container].key));
        let went = ((end.x - start.x).abs() + (end.y - start.y).abs()).round();
        if went + 1.0 >= distance.min(room)
            || went == last
                && (Instant::now() >= deadline
                    || went > 0.0 && run.backend().traits().sensing != Sensing::Pushed)
        {
            return Ok((after, went));
        }
        last = went;
        run.pause(Duration::from_millis(30)).await?;
    }
}

/// Turns the wheel where no container has room, and sees whether rows move all the same.
async fn scroll_by_sight(
    run: &mut Run<'_>,
    scroll: &Scroll,
    chosen: Option<Key>,
) -> Result<(Arc<Tree>, f32)> {
    let (before, direction) = (run.look(Scrutiny::Everything).await?, scroll.direction);
    let list = chosen
        .and_then(|key| before.find_key(key))
        .or_else(|| likeliest_list(&before))
        .unwrap_or(0);
    let visible = before.visible_rect(list);
    // At a container's end, the wheel would go on to turn whatever is around it.
    let is_real = |at: usize| before[at].scroll().is_some_and(|own| own.has_room(direction));
    if visible.is_empty() || before[list].scroll().is_some() && before.lineage(list).any(is_real) {
        return Ok((before, 0.0));
    }
    let share = if scroll.to_end { SCREENS_TO_AN_END } else { scroll.amount.unwrap_or(SHARE) };
    let distance = scroll.pixels.unwrap_or((share * direction.extent(visible)).round());
    run.send(Input::Scroll { at: visible.center(), by: direction.step(distance) }).await?;
    let (deadline, mut last) = (Instant::now() + REDRAWS_WITHIN, 0.0);
    loop {
        let after = run.look(Scrutiny::Everything).await?;
        let went = drift(&before, &after, list, direction, distance);
        if went + 1.0 >= distance || went == last && Instant::now() >= deadline {
            return Ok((after, went));
        }
        last = went;
        run.pause(Duration::from_millis(30)).await?;
    }
}

/// A point at which the wheel turns this container, and not one inside or on top of it.
async fn point_in(
    run: &Run<'_>,
    tree: &Tree,
    container: usize,
    direction: Direction,
) -> Result<Point> {
    let visible =
        if tree.nodes().is_empty() { tree.screen.viewport } else { tree.visible_rect(container) };
    let turns_it = |chain: &Vec<Key>| {
        let mut nodes = chain.iter().filter_map(|&key| tree.find_key(key));
        nodes.find(|&at| {
            at == container || tree[at].scroll().is_some_and(|scroll| scroll.has_room(direction))
        }) == Some(container)
    };
    for points in [vec![visible.center()], visible.spread().collect()] {
        if let Some(place) =
            run.answer_to(run.backend().hit(&points)).await?.iter().position(turns_it)
        {
            return Ok(points[place]);
        }
    }
    if container == 0 {
        return Ok(visible.center());
    }
    Err(Failure::failed(format!(
        "{} is covered, so it cannot be scrolled.",
        tree[container].name()
    ))
    .hint("Close what lies over it first."))
}
