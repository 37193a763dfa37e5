//! Finds a point at which input will really reach its target.

use tapdeck_backends::{Approach, Edge, Placement, Scrutiny};
use tapdeck_core::commands::Operand;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::geometry::{Point, Rect};
use tapdeck_core::selector::Target;
use tapdeck_core::tree::{Key, Node, Ref, States};

use super::finding::Found;
use super::{Run, Stall};
use crate::Session;

/// Where the target is scrolled to, in turn, to get it out from under a sticky header or footer.
const EDGES: [Edge; 3] = [Edge::Center, Edge::End, Edge::Start];
/// A control that fills this much of the target may be pressed in its stead.
const FILLS: f32 = 0.7;

/// What the target must be fit for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AimFor {
    Press,
    /// It may be disabled.
    Hover,
    /// Keys need no pointer, so there is no frame to wait for.
    Focus,
    Fill,
}

impl Session {
    /// Why a node could not be pressed now, without scrolling or waiting.
    pub async fn obstacle(&self, reference: Ref) -> Option<String> {
        let trying = async {
            let found = self.resolve(&Target::Ref(reference), self.store.tree()).await?;
            check_state(&found, AimFor::Press)?;
            self.free_point(&found, Approach::default(), &Target::Ref(reference)).await
        };
        self.store.masked(trying.await.err().map(|stall| stall.into_failure().message))
    }

    async fn free_point(
        &self,
        found: &Found,
        approach: Approach,
        target: &Target,
    ) -> Result<Point, Stall> {
        let (backend, name) = (self.backend(), found.node().name());
        let wait =
            |reason: &str, message: String| Stall::Wait(Failure::failed(message).reason(reason));
        let placement = backend
            .locate(found.node().key, approach)
            .await?
            .ok_or_else(|| wait("gone", format!("{name} went away.")))?;
        if placement.moving {
            return Err(wait("moving", format!("{name} keeps moving.")));
        }
        if let Some(spot) = spot_of(target, found, &placement)? {
            let is_on_screen = found.tree.screen.viewport.contains(spot);
            let chain =
                if is_on_screen { backend.hit(&[spot]).await?.concat() } else { Vec::new() };
            return match chain.iter().find_map(|&key| found.tree.find_key(key)) {
                _ if chain.iter().any(|key| placement.receivers.contains(key)) => Ok(spot),
                Some(cover) => Err(wait(OUT_OF_REACH, describe_cover(found, cover))),
                None => Err(wait(OUT_OF_REACH, format!("That spot of {name} is off screen."))),
            };
        }
        let visible =
            placement.boxes.iter().map(|rect| rect.intersection(found.tree.screen.viewport));
        let visible: Vec<Rect> =
            visible.filter(|rect| rect.width >= 1.0 && rect.height >= 1.0).take(4).collect();
        let Some(first) = visible.first() else {
            let flat = placement.boxes.iter().all(|rect| rect.is_empty());
            return Err(wait(
                OUT_OF_REACH,
                format!("{name} {}.", if flat { "has no size" } else { "is off screen" }),
            ));
        };
        if placement.boxes.first().is_some_and(|whole| {
            whole.area() - first.area() < 1.0 && whole.contains(first.center())
        }) && reaches(found, &placement, &placement.at_middle)
        {
            return Ok(first.center());
        }
        let mut reached = Vec::new();
        for points in
            [vec![first.center()], visible.iter().flat_map(|rect| rect.spread()).collect()]
        {
            reached = backend.hit(&points).await?.into_iter().zip(points).collect();
            if let Some((_, point)) =
                reached.iter().find(|(chain, _)| reaches(found, &placement, chain))
            {
                return Ok(*point);
            }
        }
        let chain = reached.first().map_or(&[][..], |(chain, _)| chain);
        let Some(cover) = chain.iter().find_map(|&key| found.tree.find_key(key)) else {
            return Err(wait(OUT_OF_REACH, format!("{name} is covered.")));
        };
        let covered = Failure::failed(describe_cover(found, cover)).reason(OUT_OF_REACH);
        Err(Stall::Wait(if found.tree[cover].role == "keyboard" {
            covered.hint("`keyboard dismiss` hides it.")
        } else {
            covered
        }))
    }
}

const OUT_OF_REACH: &str = "out_of_reach";

/// The point that the target itself names, if it does.
fn spot_of(target: &Target, found: &Found, placement: &Placement) -> Result<Option<Point>, Stall> {
    let (offset, whole) = match (target, placement.boxes.first()) {
        (Target::Point(point), _) => return Ok(Some(*point)),
        (Target::Selector(selector), Some(whole)) if let Some(offset) = selector.spot() => {
            (offset, whole)
        }
        _ => return Ok(None),
    };
    if offset.x > whole.width || offset.y > whole.height {
        let message = format!(
            "{} is only {:.0}x{:.0}, so it has no spot at {},{}.",
            found.node().name(),
            whole.width,
            whole.height,
            offset.x,
            offset.y
        );
        return Err(Stall::Wait(
            Failure::failed(message).hint("Set the `viewport` that the step was recorded with."),
        ));
    }
    Ok(Some(offset.offset(whole.x, whole.y)))
}

/// Whether a press that reaches `chain` is one on the target, and not on another control inside it.
fn reaches(found: &Found, placement: &Placement, chain: &[Key]) -> bool {
    let Some(depth) = chain.iter().position(|key| placement.receivers.contains(key)) else {
        return false;
    };
    let Found { tree, index } = found;
    let mut inner = chain[..depth].iter().filter_map(|&key| tree.find_key(key)).map(|at| &tree[at]);
    inner.all(|node| {
        !node.is_control()
            || !node.is(States::DISABLED) && node.rect.area() >= FILLS * tree[*index].rect.area()
    })
}

fn describe_cover(found: &Found, cover: usize) -> String {
    let Found { tree, index } = found;
    let name = found.node().name();
    if tree.subtree(cover).contains(index) && !found.node().is(States::INERT) {
        return format!("{name} is cut off by its container, or takes no pointer input.");
    }
    // The outermost part that the target is not in says more than the bit of it that was hit.
    let outer = tree
        .lineage(cover)
        .take_while(|&at| !tree.subtree(at).contains(index))
        .last()
        .unwrap_or(cover);
    let telling = |&at: &usize| !tree[at].label.is_empty() || !tree[at].id.is_empty();
    let named = tree
        .lineage(cover)
        .take_while(|&at| at >= outer)
        .filter(telling)
        .last()
        .or_else(|| tree.subtree(outer).find(telling));
    match named.filter(|_| !tree.subtree(cover).contains(index)) {
        Some(named) => format!("{name} is covered by {}.", tree[named].name()),
        None if found.node().is(States::INERT) => format!("{name} is inert, or behind a dialog."),
        None => format!("{name} is covered by {}.", tree[cover].name()),
    }
}

fn check_state(found: &Found, purpose: AimFor) -> Result<(), Stall> {
    let node = found.node();
    let control = &found.tree[found.tree.control_of(found.index)];
    if purpose != AimFor::Hover && (node.is(States::DISABLED) || control.is(States::DISABLED)) {
        return Err(Stall::Wait(
            Failure::failed(format!("{} is disabled.", control.name()))
                .hint("Do first what enables it, or raise --timeout.")
                .reason("disabled"),
        ));
    }
    if purpose == AimFor::Fill && !node.is(States::EDITABLE) {
        let failure =
            |why: &str| Failure::failed(format!("{} {why}.", node.name())).reason("not_editable");
        return Err(match node.holds_value() {
            _ if !node.choices().is_empty() => {
                failure("is a list of options").hint("Use `select`.").into()
            }
            true => Stall::Wait(failure("is read-only")),
            false => failure("is not a text field").hint("`snapshot -i` lists the fields.").into(),
        });
    }
    Ok(())
}

impl Run<'_> {
    /// Waits until the element can be acted on, and gives the point for it.
    pub async fn aim(&mut self, operand: &Operand, purpose: AimFor) -> Result<(Found, Point)> {
        let mut edges = EDGES.into_iter();
        let mut reveal = None;
        loop {
            match self.try_aim(operand, purpose, reveal.take()).await {
                Ok(aimed) => return Ok(aimed),
                Err(Stall::Wait(failure))
                    if failure.has_reason(OUT_OF_REACH) && edges.len() > 0 =>
                {
                    reveal = edges.next()
                }
                Err(stall) => {
                    // Once it has come to rest or come back, it may need scrolling to again.
                    if !matches!(&stall, Stall::Wait(failure) if failure.has_reason(OUT_OF_REACH)) {
                        edges = EDGES.into_iter();
                    }
                    self.retry_after(stall).await?;
                }
            }
        }
    }

    /// The point for an element, if that can be reached without scrolling.
    pub async fn aim_in_place(
        &mut self,
        operand: &Operand,
        purpose: AimFor,
    ) -> Result<Option<Point>> {
        loop {
            match self.try_aim(operand, purpose, None).await {
                Ok((_, point)) => return Ok(Some(point)),
                Err(Stall::Wait(failure)) if failure.has_reason(OUT_OF_REACH) => return Ok(None),
                Err(stall) => self.retry_after(stall).await?,
            }
        }
    }

    async fn try_aim(
        &mut self,
        operand: &Operand,
        purpose: AimFor,
        reveal: Option<Edge>,
    ) -> Result<(Found, Point), Stall> {
        let named = self.try_find(operand, Scrutiny::Content).await?;
        let found = if purpose == AimFor::Fill {
            named.clone().narrowed(Node::holds_value).narrowed(|node| node.is(States::EDITABLE))
        } else {
            named.clone()
        };
        check_state(&found, purpose)?;
        let approach = Approach {
            reveal,
            prove_rest: reveal.is_some() || matches!(purpose, AimFor::Press | AimFor::Hover),
        };
        let aiming = async { Ok(self.session.free_point(&found, approach, &operand.target).await) };
        let point = self.answer_to(aiming).await??;
        // Scrolling, or the frame that we waited for, may have given the row to another item.
        if reveal.is_some() || self.stirred.has_changed().unwrap_or(false) {
            let now = self.try_find(operand, Scrutiny::Content).await?;
            if now.node().reference != named.node().reference {
                return Err(Stall::Wait(
                    Failure::failed(format!("{} keeps being replaced.", named.node().name()))
                        .hint("`wait stable` first, or raise --timeout.")
                        .reason("moving"),
                ));
            }
            check_state(&now.narrowed(|node| node.key == found.node().key), purpose)?;
        }
        self.write_selector(operand, &named);
        if self.note_target(operand, &named) && named.tree.screen.skimmed {
            let tree = self.look(Scrutiny::Everything).await?;
            if let Some(index) = tree.find(named.node().reference) {
                let measured = Found { tree, index };
                self.write_selector(operand, &measured);
                self.note_target(operand, &measured);
            }
        }
        Ok((found, point))
    }
}
