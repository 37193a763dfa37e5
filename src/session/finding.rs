//! Finds the element that a command names, and names it for the script.

use std::sync::Arc;

use serde_json::Value;
use tapdeck_backends::Scrutiny;
use tapdeck_core::commands::{Action, Effect};
use tapdeck_core::failure::{Code, Failure, Result};
use tapdeck_core::selector::{self, Selector, Target};
use tapdeck_core::text;
use tapdeck_core::tree::{Node, Ref, States, Tree};

use super::Session;
use super::run::{Run, Stall};

const CANDIDATES_LISTED: usize = 10;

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
                let innermost = innermost.ok_or_else(|| {
                    Stall::Wait(
                        Failure::failed(format!("There is nothing at {target}."))
                            .hint("`screenshot --overlay-refs` shows where things are."),
                    )
                })?;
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
