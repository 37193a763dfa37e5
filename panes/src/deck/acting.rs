//! Intents that become actions, and what the deck does with their answers.

use itertools::Itertools;
use tapdeck_core::commands::{Action, Category, Command, Dialect};
use tapdeck_core::failure::{Delivery, Result};
use tapdeck_core::feed::{Dialog, KeyRun};
use tapdeck_core::script::read_line;
use tapdeck_core::secrets::DOTS;
use tapdeck_core::selector::durable;
use tapdeck_core::tree::{Node, Ref, States, Tree};

use super::{Deck, Effect, Job, Mode};
use crate::Intent;
use crate::layout::Pane;
use crate::popups::menu::{Menu, MenuAction, MenuItem};
use crate::popups::prompt::{Prompt, PromptKind};

const MOST_HISTORY: usize = 500;

/// The answer to an action that has passed.
#[derive(Default)]
pub struct Finished {
    pub text: String,
    pub delivery: Option<Delivery>,
    /// The action as the session would write it, with no secret in it.
    pub line: Option<String>,
}

pub fn selector_for(tree: &Tree, index: usize) -> String {
    durable(tree, index, &|text| !text.contains(DOTS)).to_string()
}

impl Deck {
    pub(super) fn selected_node(&self) -> Option<&Node> {
        self.tree.selected().map(|at| &self.mirror.tree()[at])
    }

    pub(super) fn act(&mut self, name: &str, fields: &[(&str, &str)], job: Job) {
        match Action::new(name, fields.iter().copied()) {
            Ok(action) => self.run(action, job),
            Err(failure) => self.report(Err(failure)),
        }
    }

    pub(super) fn run_line(&mut self, line: &str, job: Job) {
        match read_line(line, &self.variables, Dialect::Typed) {
            Ok(action) => self.run(action, job),
            Err(failure) => self.report(Err(failure)),
        }
    }

    pub fn run(&mut self, action: Action, job: Job) {
        // The answer can arrive before the tree that shows where the focus went.
        if action
            .parse()
            .is_ok_and(|parsed| matches!(parsed.command, Command::Press(_) | Command::Focus(_)))
        {
            self.passed_over = self.selected_node().map(|node| node.reference);
            // A click chooses another field.
            if let (Job::Key, &Mode::Typing { into_field, .. }) = (job, &self.mode) {
                self.mode = Mode::Typing { into_field, run: self.new_key_run(None) };
            }
        }
        if self.is_export {
            return self.complain("This is an export; there is no device to act on.");
        }
        if self.mirror.past.is_some() && action.category() == Category::Acts {
            // What is on screen is not what the action would meet.
            if !matches!(job, Job::Line(_)) {
                return self.complain("This is a past moment. Esc returns to live.");
            }
            self.turn_to(None);
        }
        self.running += 1;
        self.effects.push(Effect::Run(Box::new(action), job));
    }

    pub fn finished(&mut self, job: Job, outcome: Result<Finished>) {
        self.running = self.running.saturating_sub(1);
        if let (Job::Palette, Ok(Finished { line: Some(line), .. })) = (job, &outcome) {
            self.history.retain(|earlier| earlier != line);
            self.history.push(line.into());
            self.history.drain(..self.history.len().saturating_sub(MOST_HISTORY));
            self.effects.push(Effect::Remember(line.into()));
        }
        match (job, outcome) {
            (Job::Line(id), outcome) => {
                self.line_finished(id, outcome.map(|finished| finished.text))
            }
            // The Script pane says all that there is to say, and the footer keeps its hints.
            (Job::Key | Job::Typing(_), Ok(Finished { delivery: Some(Delivery::Checked), .. })) => {
            }
            (Job::Key | Job::Typing(_), Ok(Finished { text, .. })) => {
                self.say(text.lines().take(2).filter(|line| !line.starts_with('!')).join(" · "))
            }
            (_, outcome) => self.report(outcome.map(|finished| finished.text)),
        }
    }

    /// Carries out an intent that acts on the app. Returns false for any other.
    pub(super) fn acting_intent(&mut self, intent: Intent) -> bool {
        let control = &self.mirror.status.control;
        match intent {
            Intent::Press => self.press_selected(),
            Intent::Fill => self.fill_selected(),
            Intent::Hints => self.start_hints(),
            Intent::Typing => self.start_typing(),
            Intent::Assert => self.offer_assertions(),
            Intent::ScrollDown => self.scroll_app("down", self.tree.selected()),
            Intent::ScrollUp => self.scroll_app("up", self.tree.selected()),
            Intent::Inspect => match self.selected_node().map(|node| node.reference) {
                Some(reference) if self.is_export || self.mirror.past.is_some() => {
                    self.inspect(reference, None)
                }
                selected => self.effects.extend(selected.map(Effect::FetchObstacle)),
            },
            Intent::Mock => self.effects.extend(self.network.selected().map(Effect::MockRequest)),
            Intent::Point => self.point(),
            Intent::Takeover if control.taken_over => self.open_prompt(Prompt::new(
                PromptKind::Note { answers: None },
                "Hand back, with a note for the agent",
                "",
            )),
            Intent::Takeover => self.act("takeover", &[], Job::Key),
            Intent::Stop => {
                self.act(if control.stopped { "resume" } else { "stop" }, &[], Job::Key)
            }
            Intent::Allow | Intent::Refuse => self.answer(intent == Intent::Allow),
            _ => return false,
        }
        true
    }

    pub(super) fn press_selected(&mut self) {
        match self.selected_node() {
            None => self.complain("No node is selected."),
            Some(node) if node.is(States::EDITABLE) || !node.choices().is_empty() => {
                self.fill_selected()
            }
            Some(node) => self.act("press", &[("target", &node.reference.to_string())], Job::Key),
        }
    }

    fn fill_selected(&mut self) {
        let Some(node) = self.selected_node().cloned() else {
            return self.complain("No node is selected.");
        };
        if !node.choices().is_empty() || node.role == "combobox" && !node.is(States::EDITABLE) {
            return self.open_palette(&format!("select {} ", node.reference));
        }
        if !node.holds_value() {
            return self.complain(format!("{} is not a field.", node.name()));
        }
        let title = format!("Fill {}", node.name());
        self.open_prompt(
            Prompt::new(PromptKind::Fill(node.reference), title, "")
                .concealed(node.is(States::PASSWORD)),
        );
    }

    fn start_typing(&mut self) {
        let tree = self.mirror.tree().clone();
        let has_field = tree.focused().is_some_and(|at| tree[at].is(States::EDITABLE));
        let field = self
            .selected_node()
            .filter(|node| node.is(States::EDITABLE) && self.passed_over != Some(node.reference))
            .map(|node| node.reference);
        let into_field =
            has_field || self.selected_node().is_some_and(|node| node.is(States::EDITABLE));
        let run = self.new_key_run(field);
        if let Some(field) = field {
            self.act("focus", &[("target", &field.to_string())], Job::Typing(run));
        }
        self.mode = Mode::Typing { into_field, run };
    }

    fn new_key_run(&mut self, field: Option<Ref>) -> KeyRun {
        self.key_runs += 1;
        KeyRun { id: self.key_runs, field }
    }

    /// Scrolls what holds the node, or else what the session finds likeliest.
    pub(super) fn scroll_app(&mut self, direction: &str, near: Option<usize>) {
        let tree = self.mirror.tree().clone();
        let container = near.and_then(|near| {
            tree.lineage(near)
                .find(|&at| at > 0 && tree[at].scroll().is_some_and(|scroll| scroll.range.y >= 1.0))
        });
        let container = container.map(|at| tree[at].reference.to_string());
        let fields: Vec<(&str, &str)> = [("direction", direction), ("amount", "0.5")]
            .into_iter()
            .chain(container.as_deref().map(|reference| ("in", reference)))
            .collect();
        self.act("scroll", &fields, Job::Key);
    }

    fn offer_assertions(&mut self) {
        let tree = self.mirror.tree();
        let mut lines = Vec::new();
        if let Some(at) =
            self.tree.selected().filter(|_| matches!(self.focus, Pane::Tree | Pane::Screen))
        {
            let (node, target, text) = (&tree[at], selector_for(tree, at), tree.text_of(at));
            let is = |predicate: &str| {
                Action::new("is", [("predicate", predicate), ("target", &target)])
            };
            lines.push(is(if tree.on_screen(at) { "visible" } else { "exists" }));
            lines.extend(
                (node.is_checkable())
                    .then(|| is(if node.is(States::CHECKED) { "checked" } else { "unchecked" })),
            );
            lines.extend(node.is(States::DISABLED).then(|| is("disabled")));
            let tells = !text.is_empty()
                && !text.contains(DOTS)
                && !node.is(States::PROXY)
                && !node.is_checkable()
                && (node.holds_value() || !target.contains("label="));
            lines.extend(tells.then(|| {
                Action::new("is", [("predicate", "text"), ("target", &target), ("text", &text)])
            }));
        }
        let mut lines: Vec<String> =
            lines.into_iter().flatten().map(|action| action.to_string()).collect();
        let offers =
            self.mirror.aftermath.assertions.iter().filter(|offer| *offer != "is error-free");
        lines.extend(offers.cloned().chain(["is error-free".into()]));
        let items = lines
            .into_iter()
            .map(|line| MenuItem { outcome: MenuAction::Line(line.clone()), text: line })
            .collect();
        self.mode = Mode::Menu(Menu::new(
            "Assert",
            "About the selected node, and what the last action did.",
            items,
        ));
    }

    fn answer(&mut self, yes: bool) {
        match self.mirror.status.control.questions.first() {
            Some(question) if yes && !question.needs_approval => {
                self.open_prompt(Prompt::new(
                    PromptKind::Note { answers: Some(question.id) },
                    format!("A note for {}", question.by),
                    "",
                ));
            }
            Some(question) => self.act(
                "answer",
                &[
                    ("verdict", if yes { "allow" } else { "refuse" }),
                    ("question", &question.id.to_string()),
                ],
                Job::Key,
            ),
            None if yes
                && let Some(line) =
                    self.mirror.status.dialog.as_ref().and_then(Dialog::answer_begins) =>
            {
                self.open_palette(line)
            }
            None => {
                self.act("alert", &[("action", if yes { "accept" } else { "dismiss" })], Job::Key)
            }
        }
    }
}
