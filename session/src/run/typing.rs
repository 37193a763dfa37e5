//! Keys that follow one another in a field, and so make one step.

use tapdeck_core::commands::Action;
use tapdeck_core::failure::Result;
use tapdeck_core::secrets;
use tapdeck_core::selector;
use tapdeck_core::tree::{Node, States, Tree};

use super::{Found, Run};
use crate::recorder::Typing;

impl Run<'_> {
    /// Whether this is a key that a person typed at a console.
    pub fn is_key_of_a_run(&self) -> bool {
        self.sent.order.options.key_run.is_some()
    }

    pub fn keep_to_field(&self, tree: &Tree) -> Result<()> {
        let Some(key_run) = self.sent.order.options.key_run else { return Ok(()) };
        self.session.entries.lock().keep_to_field(key_run, tree)
    }

    /// `may_leave` is for a key that may send the focus elsewhere a moment later.
    pub fn follow_focus(&self, may_leave: bool) {
        if self.is_key_of_a_run() {
            let tree = self.session.store.tree();
            let field = tree.focused().map(|at| &tree[at]).filter(|node| node.is(States::EDITABLE));
            if may_leave || field.is_some() {
                self.session.entries.lock().follow_focus(field.filter(|_| !may_leave));
            }
        }
    }

    /// A password is one secret, however many commands have entered it.
    fn merges_in(&self, field: &Found) -> bool {
        let is_named = !secrets::names_in(self.draft.text()).is_empty();
        self.is_key_of_a_run()
            || field.node().is(States::PASSWORD) && self.is_recorded() && !is_named
    }

    /// The typing of the last step, if this command continues it.
    pub fn typing_so_far(&self, field: &Found, verb: &str) -> Option<Typing> {
        let typing = self.session.recorder.lock().typing().cloned()?;
        let start = field.tree.find(typing.field)?;
        let is_there = start == field.index || field.tree.code_boxes(start).contains(&field.index);
        (is_there && typing.verb == verb && self.merges_in(field)).then_some(typing)
    }

    /// Says what the typing in this field now comes to. If it has a step already, this command
    /// becomes part of that step.
    pub fn note_typing(&mut self, field: &Found, typing: &Typing) -> Result<()> {
        if !self.merges_in(field) && self.draft.typing.is_none() {
            return Ok(());
        }
        if typing.step > 0 {
            if let Some(earlier) =
                self.session.recorder.lock().typing().filter(|_| field.node().is(States::PASSWORD))
            {
                self.session.store.secrets.write().unname(&earlier.text);
            }
            self.progress.step = Some(typing.step);
            let target =
                (typing.verb == "fill").then(|| (Action::TARGET, typing.field.to_string()));
            self.draft.replace(
                typing.verb,
                target.into_iter().chain([(Action::TEXT, typing.text.clone())]),
            )?;
        }
        self.draft.typing = Some(typing.clone());
        Ok(())
    }

    /// For an entry that is about to fail, and has still changed the field.
    pub fn leaves_in_field(&mut self, field: &Node, held: &str) {
        let tree = self.session.store.tree();
        let secrets = self.session.store.secrets.read();
        if let Some(index) = tree.find(field.reference) {
            let target = selector::durable(&tree, index, &|text| !secrets.are_spelled_in(text));
            self.draft.comes_to(
                "fill",
                &[],
                &[(Action::TARGET, &target.to_string()), (Action::TEXT, held)],
            );
        }
    }

    pub fn note_altered_typing(&mut self) {
        if let Some(typing) = &mut self.draft.typing {
            typing.is_verbatim = false;
        }
    }

    /// For a key that the field has not taken as text. As a step of its own, it does the same in a
    /// replay, and nothing is read back.
    pub fn record_as_key(&mut self, key: &str) -> Result<()> {
        if self.draft.typing.take().is_some_and(|typing| typing.step > 0) {
            self.progress.step = None;
        }
        self.draft.replace("key", [("key", if key == " " { "Space" } else { key }.to_owned())])
    }
}
