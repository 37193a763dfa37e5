//! Takes the notes of the step that is running.

use tapdeck_backends::now;
use tapdeck_core::commands::checking::Wait;
use tapdeck_core::commands::device::DeviceCommand;
use tapdeck_core::commands::{Category, Command, Operand, Secrecy};
use tapdeck_core::failure::Result;
use tapdeck_core::notes::{Effect, Note};
use tapdeck_core::selector::{self, Selector, Target};

use super::{Found, Run};
use crate::Pace;
use crate::notebook::{Entry, Start};

impl Run<'_> {
    fn takes_notes(&self) -> bool {
        let pace = self.sent.order.options.pace;
        pace == Pace::Rehearsal || pace == Pace::Live && self.is_recorded()
    }

    /// A wait is ready by itself, and leaving a page needs nothing of it but its effects.
    fn needs_ready_app(&self, command: &Command) -> bool {
        matches!(self.category(), Category::Acts | Category::Checks)
            && !matches!(
                command,
                Command::Wait(Wait::Time(_) | Wait::Stable(_))
                    | Command::Device(DeviceCommand::Close { .. } | DeviceCommand::AnswerDialog(_))
            )
    }

    pub(super) async fn begin_with_notes(&mut self, command: &Command) -> Result<()> {
        if !self.needs_ready_app(command) {
            return Ok(());
        }
        if self.sent.order.options.pace != Pace::Live && self.session.has_opened() {
            self.get_ready().await?;
        }
        let continues_typing = self.is_key_of_a_run()
            && matches!(command, Command::Type(_))
            && self.session.recorder.lock().typing().is_some();
        if self.takes_notes() && !continues_typing && !matches!(command, Command::Wait(_)) {
            self.draft.notes =
                self.observe_readiness().await.into_iter().map(Note::Ready).collect();
        }
        Ok(())
    }

    pub(super) fn note_start(&mut self) {
        let start = Start {
            at: now(),
            address: self.session.address(),
            first_request: self.session.store.history().requests.end(),
            enters_text: matches!(self.policy.secrecy, Secrecy::Entered { .. })
                || matches!(self.sent.invocation.command, Command::Key(_)),
        };
        self.session.notebook.lock().begin(start.clone());
        self.progress.start = Some(start);
    }

    /// Says whether the note or the selector rests on rectangles.
    pub(super) fn note_target(&mut self, operand: &Operand, Found { tree, index }: &Found) -> bool {
        let Some(field) = operand.field else { return false };
        let written = match Target::parse(self.draft.field(field)) {
            Ok(Target::Selector(selector)) => Some(selector),
            _ => None,
        };
        let secrets = self.session.store.secrets.read();
        let note = self
            .takes_notes()
            .then(|| {
                selector::unsaid(tree, *index, written.as_ref(), &|text| {
                    !secrets.are_spelled_in(text)
                })
            })
            .flatten();
        let measures = written.iter().chain(&note).any(Selector::measures);
        self.draft.notes.retain(|note| !matches!(note, Note::Target(own, _) if *own == field));
        self.draft.notes.splice(0..0, note.and_then(|note| Note::target(field, note)));
        measures
    }

    /// Enters the step in the notebook, under the line that holds it.
    pub(super) fn enter_in_notebook(&mut self, line: Option<u64>, is_new_line: bool) {
        let (Some(step), command) = (self.progress.step, &self.sent.invocation.command) else {
            return;
        };
        let notes_effects = !matches!(
            command,
            Command::Hover(_) | Command::Focus(_) | Command::Scroll(_)
        ) && !matches!(command, Command::Device(own) if !matches!(own, DeviceCommand::AnswerDialog(_)));
        let entry = Entry {
            step,
            line,
            is_recorded: is_new_line && self.takes_notes(),
            start: self.progress.start.clone(),
            notes_effects,
            prelude: std::mem::take(&mut self.draft.notes),
            ..Entry::default()
        };
        let entered =
            matches!(self.policy.secrecy, Secrecy::Entered { .. }).then(|| self.draft.text());
        self.session.notebook.lock().add(entry, entered);
    }

    pub(super) fn note_seen(&self, seen: Effect) {
        if let Some(step) = self.progress.step {
            self.session.notebook.lock().note_seen(step, seen);
        }
    }

    /// What changes from here on is what the next step may be waiting for.
    pub(super) fn finish_notes(&self) {
        if self.has_sent() || matches!(self.sent.invocation.command, Command::Is(_)) {
            self.session.notebook.lock().last_step = (now(), self.session.store.tree());
        }
        if matches!(self.sent.invocation.command, Command::Is(_)) {
            self.session.notebook.lock().noted_until = now();
        }
        if self.takes_notes() {
            self.session.write_notes(2);
        }
    }
}
