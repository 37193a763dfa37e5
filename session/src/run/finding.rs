//! Finds the element that a command names, and names it for the script.

use std::sync::Arc;

use tapdeck_backends::Scrutiny;
use tapdeck_core::commands::{Category, Command, Operand};
use tapdeck_core::failure::{Code, Failure, Result};
use tapdeck_core::selector::{self, Selector, Target};
use tapdeck_core::text;
use tapdeck_core::tree::{Node, Ref, States, Tree};

use super::{Run, Stall};
use crate::Session;

const CANDIDATES_LISTED: usize = 10;

#[derive(Clone)]
pub struct Found {
    pub tree: Arc<Tree>,
    pub index: usize,
}

impl Found {
    /// A field's text, or the whole code if it is one of its boxes.
    pub fn held_text(&self) -> String {
        match &self.tree.code_boxes(self.index)[..] {
            [] => self.node().raw_value().into(),
            boxes => boxes.iter().map(|&at| self.tree[at].raw_value()).collect(),
        }
    }

    pub fn node(&self) -> &Node {
        &self.tree[self.index]
    }

    /// The node itself if it passes `test`, else its only descendant that does. A test id is often
    /// on a wrapper.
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
    let lines: Vec<String> = listed
        .map(|&at| format!("{}  ←  {}", tree[at], selector::durable(tree, at, &|_| true)))
        .collect();
    Failure::new(Code::AmbiguousMatch, format!("{} elements match {what}.", found.len()))
        .hint("Use one of these refs, or the selector beside it.")
        .detail("matches", found.len())
        .detail("candidates", lines)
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
    pub(crate) async fn resolve(&self, target: &Target, tree: Arc<Tree>) -> Result<Found, Stall> {
        let index = match target {
            Target::Ref(reference) => match tree.find(*reference) {
                Some(index) => index,
                None => return Err(self.gone(*reference).await.into()),
            },
            Target::Selector(selector) => match selector.candidates(&tree)[..] {
                [only] => only,
                [] => return Err(Stall::absent(selector.clone())),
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
        Failure::failed(message)
            .hint("Take a new `snapshot`, or use a selector.")
            .reason("ref_gone")
    }
}

/// An annotation in a script says what its step was recorded on.
fn check_annotation(operand: &Operand, node: &Node) -> Result<(), Stall> {
    let Some(expected) = &operand.annotation else { return Ok(()) };
    let same = |wanted: &Option<String>, own: &str| {
        wanted.as_ref().map(|wanted| text::fold(wanted) == text::fold(own))
    };
    let role = Selector::from(vec![selector::Term::Equals(
        selector::TextKey::Role,
        expected.role.clone(),
    )]);
    let has_role = !role.matches(&Tree::new(Default::default(), vec![node.clone()])).is_empty();
    if same(&expected.id, &node.id)
        .unwrap_or_else(|| has_role && same(&expected.label, &node.label).unwrap_or(true))
    {
        return Ok(());
    }
    let message =
        format!("{} is not the element that the step's annotation describes.", node.name());
    Err(Stall::Wait(
        Failure::failed(message)
            .hint("If the app changed on purpose, remove the annotation.")
            .reason("identity_mismatch"),
    ))
}

impl Run<'_> {
    /// One attempt at finding the element that an argument names.
    pub async fn try_find(
        &mut self,
        operand: &Operand,
        scrutiny: Scrutiny,
    ) -> Result<Found, Stall> {
        let target = &operand.target;
        let tree = match scrutiny {
            _ if self.measures(operand) => self.look(Scrutiny::Everything).await?,
            Scrutiny::Everything => self.look_at(|tree| only_match(target, tree)).await?,
            _ => self.look(scrutiny).await?,
        };
        if let Some(obstruction) =
            self.backend().obstruction().filter(|_| self.category() == Category::Acts)
        {
            return Err(obstruction.into());
        }
        let found = match self.resolve(target, tree).await {
            Err(_) if scrutiny == Scrutiny::Content => {
                let tree = self.look(Scrutiny::Everything).await?;
                self.resolve(target, tree).await
            }
            found => found,
        }?;
        check_annotation(operand, found.node())?;
        self.check_target(operand, &found)?;
        if self.approved.is_some_and(|(field, allowed)| {
            operand.field == Some(field) && allowed != found.node().reference
        }) {
            return Err(Failure::failed(
                "The target is no longer the element that the person allowed.",
            )
            .hint("Send the action again.")
            .into());
        }
        Ok(found)
    }

    /// Whether finding it rests on rectangles, which a skim may have wrong.
    fn measures(&self, operand: &Operand) -> bool {
        self.target_note(operand).is_some_and(Selector::measures)
            || match &operand.target {
                Target::Point(_) => true,
                Target::Selector(selector) => selector.measures(),
                Target::Ref(_) => false,
            }
    }

    /// For a bare point, which is pressed whatever is there, unless a note says what should be.
    pub async fn vet_point(&mut self, operand: &Operand) -> Result<()> {
        loop {
            match self.try_find(operand, Scrutiny::Everything).await {
                Ok(found) => {
                    self.note_target(operand, &found);
                    return Ok(());
                }
                Err(stall) if self.target_note(operand).is_some() => {
                    self.retry_after(stall).await?
                }
                Err(_) => return Ok(()),
            }
        }
    }

    async fn resolve(&self, target: &Target, tree: Arc<Tree>) -> Result<Found, Stall> {
        self.answer_to(async { Ok(self.session.resolve(target, tree).await) }).await?
    }

    /// Waits for the element, and has the script name it by a selector.
    pub async fn find(&mut self, operand: &Operand, scrutiny: Scrutiny) -> Result<Found> {
        loop {
            match self.try_find(operand, scrutiny).await {
                Ok(found) => {
                    self.write_selector(operand, &found);
                    return Ok(found);
                }
                Err(stall) => self.retry_after(stall).await?,
            }
        }
    }

    /// A selector that the user wrote is kept, unless it shows a secret. Anything else is replaced
    /// by a durable one.
    pub fn write_selector(&mut self, operand: &Operand, Found { tree, index }: &Found) {
        let Some(field) = operand.field else { return };
        let secrets = self.session.store.secrets.read();
        let durable =
            |at: usize| selector::durable(tree, at, &|text| !secrets.are_spelled_in(text));
        let needs_spot = match self.sent.invocation.command {
            Command::Gesture(_) => true,
            Command::Press(_) | Command::LongPress(_) | Command::Hover(_) => {
                !tree[*index].is_pressed_as_a_whole()
            }
            _ => false,
        };
        match &operand.target {
            Target::Selector(_) if !secrets.are_spelled_in(self.draft.field(field)) => {}
            Target::Selector(written) => {
                self.draft.set(field, durable(*index).with_spot(written.spot()))
            }
            // A place in a nameless box is told by the nearest thing around it that has a name.
            Target::Point(point) if needs_spot => {
                let around =
                    tree.lineage(*index).filter(|&at| at > 0 && tree[at].rect.contains(*point));
                let mut named = around.map(|at| (tree[at].rect, durable(at)));
                if let Some((rect, selector)) = named.find(|(_, selector)| !selector.is_fragile()) {
                    self.draft.set(field, selector.with_spot(Some(point.offset(-rect.x, -rect.y))));
                }
            }
            Target::Point(_) | Target::Ref(_) => self.draft.set(field, durable(*index)),
        }
    }

    /// For a selector that was written before a secret was known, and may spell it.
    pub fn rewrite_selector_if_secret(&mut self, operand: &Operand, found: &Found) {
        let written = operand.field.map_or("", |field| self.draft.field(field));
        if self.session.store.secrets.read().are_spelled_in(written) {
            self.write_selector(operand, found);
        }
    }

    /// Whether the script still has a ref for this argument.
    pub fn lacks_selector(&self, operand: &Operand) -> bool {
        operand.field.is_some_and(|field| self.draft.field(field).starts_with('@'))
    }

    /// The element that the action would act on now, for the person to see.
    pub(super) async fn preview_target(
        &mut self,
        command: &Command,
    ) -> Option<(&'static str, Ref)> {
        let operand = command.target()?;
        let found = self.try_find(operand, Scrutiny::Everything).await.ok()?;
        self.write_selector(operand, &found);
        let is_secret =
            found.tree.subtree(found.index).any(|at| found.tree[at].is(States::PASSWORD))
                || matches!(command, Command::Fill(_, entry) if entry.record_as.is_some());
        self.draft.show_text(!is_secret);
        Some((operand.field?, found.node().reference))
    }

    /// The failure of a last attempt. If nothing matched, it lists what the user may have meant.
    pub fn give_up(&self, stall: Stall) -> Failure {
        let Stall::Absent(wanted, failure) = stall else { return stall.into_failure() };
        let tree = self.session.store.tree();
        let nearest: Vec<String> =
            selector::nearest(&tree, &wanted).into_iter().map(|at| tree[at].to_string()).collect();
        let hint = if nearest.is_empty() {
            "The screen is empty."
        } else {
            "Those are the nearest things on screen."
        };
        failure.detail("candidates", nearest).hint(hint)
    }
}
