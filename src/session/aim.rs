//! Finds a command's target, and a point at which input will really reach it.

use std::sync::Arc;

use serde_json::Value;
use tapdeck_backends::{Approach, Edge, Placement, Scrutiny};
use tapdeck_core::commands::{Action, Effect};
use tapdeck_core::failure::{Code, Failure, Result};
use tapdeck_core::geometry::{Point, Rect};
use tapdeck_core::selector::{self, Selector, Target};
use tapdeck_core::text;
use tapdeck_core::tree::{Key, Node, Ref, States, Tree};

use super::Session;
use super::run::{Run, Stall};

const CANDIDATES_LISTED: usize = 10;
/// Where the target is scrolled to, in turn, to get it out from under a sticky header or footer.
const EDGES: [Edge; 3] = [Edge::Center, Edge::End, Edge::Start];
/// A control that fills this much of the target may be pressed in its stead.
const FILLS: f32 = 0.7;

#[derive(Clone)]
pub struct Found {
    pub tree: Arc<Tree>,
    pub index: usize,
}

impl Found {
    pub fn node(&self) -> &Node {
        &self.tree[self.index]
    }

    /// The node itself if it passes `test`, else its only descendant that does. A test id is often on a wrapper.
    pub fn narrowed(self, test: impl Fn(&Node) -> bool) -> Self {
        let mut inside = self.tree.subtree(self.index).filter(|&at| test(&self.tree[at]));
        match (inside.next(), inside.next()) {
            (Some(only), None) => Self { index: only, ..self },
            _ => self,
        }
    }
}

/// What the target must be fit for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Press,
    /// It may be disabled.
    Hover,
    /// Keys need no pointer, so there is no frame to wait for.
    Focus,
    Fill,
}

pub fn ambiguous(what: &dyn std::fmt::Display, tree: &Tree, found: &[usize]) -> Failure {
    let listed = found.iter().take(CANDIDATES_LISTED);
    let lines: Vec<String> =
        listed.map(|&at| format!("{}  ←  {}", tree[at], selector::durable(tree, at, &|_| true))).collect();
    Failure::new(Code::AmbiguousMatch, format!("{} elements match {what}.", found.len()))
        .hint("Use one of these refs, or the selector beside it.")
        .detail("matches", found.len())
        .detail("candidates", lines)
}

pub fn not_found(selector: &Selector) -> Failure {
    Failure::failed(format!("Nothing matches {selector}."))
        .reason("wait_target_absent")
        .detail("selector", selector.to_string())
}

/// The target's node, if nothing but its own facts decides that it is the one.
pub fn only_match(target: &Target, tree: &Tree) -> Option<usize> {
    match target {
        Target::Ref(reference) => tree.find(*reference),
        Target::Selector(selector) if selector.is_by_text_alone() => {
            <[usize; 1]>::try_from(selector.candidates(tree)).ok().map(|[only]| only)
        }
        _ => None,
    }
}

impl Session {
    pub(super) async fn resolve(&self, target: &Target, tree: Arc<Tree>) -> Result<Found, Stall> {
        let index = match target {
            Target::Ref(reference) => match tree.find(*reference) {
                Some(index) => index,
                None => return Err(self.gone(*reference).await.into()),
            },
            Target::Selector(selector) => match selector.candidates(&tree)[..] {
                [only] => only,
                [] => return Err(Stall::Wait(not_found(selector))),
                ref several => return Err(ambiguous(selector, &tree, several).into()),
            },
            Target::Point(point) => {
                tapdeck_core::gesture::check_point(*point, tree.screen.viewport)?;
                let reached = self.backend().hit(&[*point]).await?.concat();
                let innermost = reached.iter().find_map(|&key| tree.find_key(key));
                let innermost =
                    innermost.ok_or_else(|| Stall::Wait(Failure::failed(format!("There is nothing at {target}."))))?;
                let text = tree
                    .children(innermost)
                    .find(|&child| tree[child].role == "text" && tree[child].rect.contains(*point));
                tree.control_of(text.unwrap_or(innermost))
            }
        };
        Ok(Found { tree, index })
    }

    async fn gone(&self, reference: Ref) -> Failure {
        let refs = self.refs.lock().await;
        let message = match refs.describe(reference) {
            Some(was) => format!("{reference} ({was}) is gone, or its row now shows another item."),
            None if refs.was_issued(reference) => format!("{reference} is gone."),
            None => format!("{reference} is not a ref of this session."),
        };
        Failure::failed(message).hint("Take a new `snapshot`, or use a selector.").reason("ref_gone")
    }

    /// Why a node could not be pressed now, without scrolling or waiting.
    pub(super) async fn obstacle(&self, reference: Ref) -> Option<String> {
        let trying = async {
            let found = self.resolve(&Target::Ref(reference), self.store.tree()).await?;
            check_state(&found, Purpose::Press)?;
            self.free_point(&found, Approach::default()).await
        };
        trying.await.err().map(|(Stall::Wait(failure) | Stall::Stop(failure))| failure.message)
    }

    async fn free_point(&self, found: &Found, approach: Approach) -> Result<Point, Stall> {
        let (backend, name) = (self.backend(), found.node().name());
        let wait = |reason: &str, message: String| Stall::Wait(Failure::failed(message).reason(reason));
        let placement = backend
            .locate(found.node().key, approach)
            .await?
            .ok_or_else(|| wait("gone", format!("{name} went away.")))?;
        if placement.moving {
            return Err(wait("moving", format!("{name} keeps moving.")));
        }
        let visible = placement.boxes.iter().map(|rect| rect.intersection(found.tree.screen.viewport));
        let visible: Vec<Rect> = visible.filter(|rect| rect.width >= 1.0 && rect.height >= 1.0).take(4).collect();
        let Some(first) = visible.first() else {
            let flat = placement.boxes.iter().all(|rect| rect.is_empty());
            return Err(wait(OUT_OF_REACH, format!("{name} {}.", if flat { "has no size" } else { "is off screen" })));
        };
        if placement
            .boxes
            .first()
            .is_some_and(|whole| whole.area() - first.area() < 1.0 && whole.contains(first.center()))
            && reaches(found, &placement, &placement.at_middle)
        {
            return Ok(first.center());
        }
        let mut reached = Vec::new();
        for points in [vec![first.center()], visible.iter().flat_map(|rect| rect.spread()).collect()] {
            reached = backend.hit(&points).await?.into_iter().zip(points).collect();
            if let Some((_, point)) = reached.iter().find(|(chain, _)| reaches(found, &placement, chain)) {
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

/// Whether a press that reaches `chain` is one on the target, and not on another control inside it.
fn reaches(found: &Found, placement: &Placement, chain: &[Key]) -> bool {
    let Some(depth) = chain.iter().position(|key| placement.receivers.contains(key)) else { return false };
    let Found { tree, index } = found;
    let mut inner = chain[..depth].iter().filter_map(|&key| tree.find_key(key)).map(|at| &tree[at]);
    inner.all(|node| {
        !node.is_control() || !node.is(States::DISABLED) && node.rect.area() >= FILLS * tree[*index].rect.area()
    })
}

fn describe_cover(found: &Found, cover: usize) -> String {
    let Found { tree, index } = found;
    let name = found.node().name();
    if tree.subtree(cover).contains(index) && !found.node().is(States::INERT) {
        return format!("{name} is cut off by its container, or takes no pointer input.");
    }
    // The outermost part that the target is not in says more than the bit of it that was hit.
    let outer = tree.lineage(cover).take_while(|&at| !tree.subtree(at).contains(index)).last().unwrap_or(cover);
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

fn check_state(found: &Found, purpose: Purpose) -> Result<(), Stall> {
    let node = found.node();
    let control = &found.tree[found.tree.control_of(found.index)];
    if purpose != Purpose::Hover && (node.is(States::DISABLED) || control.is(States::DISABLED)) {
        return Err(Stall::Wait(
            Failure::failed(format!("{} is disabled.", control.name()))
                .hint("Do first what enables it, or raise --timeout.")
                .reason("disabled"),
        ));
    }
    if purpose == Purpose::Fill && !node.is(States::EDITABLE) {
        let failure = |why: &str| Failure::failed(format!("{} {why}.", node.name())).reason("not_editable");
        return Err(match node.holds_value() {
            _ if !node.choices().is_empty() => failure("is a list of options").hint("Use `select`.").into(),
            true => Stall::Wait(failure("is read-only")),
            false => failure("is not a text field").hint("`snapshot -i` lists the fields.").into(),
        });
    }
    Ok(())
}

/// An annotation in a script says what its step was recorded on.
fn check_annotation(action: &Action, field: &str, node: &Node) -> Result<(), Stall> {
    let Some(annotation) = action.get(Action::EXPECT).and_then(|json| serde_json::from_str::<Value>(json).ok()) else {
        return Ok(());
    };
    let expected = annotation.get(field).unwrap_or(&annotation);
    let same = |key: &str, own: &str| expected[key].as_str().map(|wanted| text::fold(wanted) == text::fold(own));
    let role = Selector::from(vec![selector::Term::Equals(
        selector::TextKey::Role,
        expected["role"].as_str().unwrap_or_default().into(),
    )]);
    let has_role = !role.matches(&Tree::new(Default::default(), vec![node.clone()])).is_empty();
    if same("id", &node.id).unwrap_or_else(|| has_role && same("label", &node.label).unwrap_or(true)) {
        return Ok(());
    }
    let message = format!("{} is not the element that the step's annotation describes.", node.name());
    Err(Stall::Wait(
        Failure::failed(message)
            .hint("If the app changed on purpose, remove the annotation.")
            .reason("identity_mismatch"),
    ))
}

impl Run<'_> {
    /// One attempt at finding the element that `field` names.
    pub async fn try_find(&mut self, field: &str, scrutiny: Scrutiny) -> Result<Found, Stall> {
        let target = self.action.target(field)?;
        let tree = match scrutiny {
            Scrutiny::Everything => self.look_at(|tree| only_match(&target, tree)).await?,
            _ => self.look(scrutiny).await?,
        };
        if let Some(obstruction) = self.backend.obstruction().filter(|_| self.action.effect() == Effect::Acts) {
            return Err(obstruction.into());
        }
        let found = match self.session.resolve(&target, tree).await {
            Err(_) if scrutiny == Scrutiny::Content => {
                let tree = self.look(Scrutiny::Everything).await?;
                self.session.resolve(&target, tree).await
            }
            found => found,
        }?;
        check_annotation(&self.action, field, found.node())?;
        if field == "target" && self.approved.is_some_and(|approved| approved != found.node().reference) {
            return Err(Failure::failed("The target is no longer the element that the person allowed.")
                .hint("Send the action again.")
                .into());
        }
        Ok(found)
    }

    /// Waits for the element, and has the script name it by a selector.
    pub async fn find(&mut self, field: &str, scrutiny: Scrutiny) -> Result<Found> {
        loop {
            match self.try_find(field, scrutiny).await {
                Ok(found) => return self.write_selector(field, &found).map(|()| found),
                Err(stall) => self.retry_after(stall).await?,
            }
        }
    }

    /// Waits until the element can be acted on, and gives the point for it.
    pub async fn aim(&mut self, field: &str, purpose: Purpose) -> Result<(Found, Point)> {
        let mut edges = EDGES.into_iter();
        let mut reveal = None;
        loop {
            match self.try_aim(field, purpose, reveal.take()).await {
                Ok(aimed) => return Ok(aimed),
                Err(Stall::Wait(failure)) if failure.has_reason(OUT_OF_REACH) && edges.len() > 0 => {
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

    async fn try_aim(&mut self, field: &str, purpose: Purpose, reveal: Option<Edge>) -> Result<(Found, Point), Stall> {
        let named = self.try_find(field, Scrutiny::Content).await?;
        let found = if purpose == Purpose::Fill { named.clone().narrowed(Node::holds_value) } else { named.clone() };
        check_state(&found, purpose)?;
        let approach =
            Approach { reveal, prove_rest: reveal.is_some() || matches!(purpose, Purpose::Press | Purpose::Hover) };
        let point = self.unless_cancelled(self.session.free_point(&found, approach)).await??;
        // Scrolling, or the frame that we waited for, may have given the row to another item.
        if reveal.is_some() || self.stirred.has_changed().unwrap_or(false) {
            let now = self.try_find(field, Scrutiny::Content).await?;
            if now.node().reference != named.node().reference {
                return Err(Stall::Wait(
                    Failure::failed(format!("{} keeps being replaced.", named.node().name()))
                        .hint("`wait stable` first, or raise --timeout.")
                        .reason("moving"),
                ));
            }
            check_state(&now.narrowed(|node| node.key == found.node().key), purpose)?;
        }
        self.write_selector(field, &named)?;
        Ok((found, point))
    }

    /// A selector that the user wrote is kept, unless it shows a secret. Anything else is replaced by a durable one.
    pub fn write_selector(&mut self, field: &str, found: &Found) -> Result<()> {
        let secrets = self.session.store.secrets.read();
        if !matches!(self.action.target(field)?, Target::Selector(_)) || secrets.appear_in(self.written.text(field)) {
            self.written.set(field, selector::durable(&found.tree, found.index, &|text| !secrets.appear_in(text)));
        }
        Ok(())
    }

    /// The element that the action would act on now, for the person to see.
    pub async fn preview_target(&mut self) -> Option<Ref> {
        let found = self.try_find("target", Scrutiny::Everything).await.ok()?;
        self.write_selector("target", &found).ok()?;
        self.text_is_public = !found.tree.subtree(found.index).any(|at| found.tree[at].is(States::PASSWORD))
            && !self.action.has("record-as");
        Some(found.node().reference)
    }

    /// Adds what the user may have meant to a failure to find something.
    pub fn with_nearest(&self, failure: Failure) -> Failure {
        let wanted =
            failure.details.get("selector").and_then(Value::as_str).and_then(|wanted| Selector::parse(wanted).ok());
        let Some(wanted) = wanted else { return failure };
        let tree = self.session.store.tree();
        let nearest: Vec<String> =
            selector::nearest(&tree, &wanted).into_iter().map(|at| tree[at].to_string()).collect();
        let hint = if nearest.is_empty() { "The screen is empty." } else { "Those are the nearest things on screen." };
        failure.detail("candidates", nearest).hint(hint)
    }
}
