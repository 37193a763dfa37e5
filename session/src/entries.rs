//! What the session has entered into fields, and which field a person's keys are meant for.

use std::time::Duration;

use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::feed::KeyRun;
use tapdeck_core::tree::{EnteredText, Key, Node, Tree};
use tokio::time::Instant;

/// For this long after an entry, a row that changes around its field does so because of it.
const ECHOES_WITHIN: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Entries {
    pub texts: Vec<EnteredText>,
    edited: Option<(Key, Instant)>,
    key_run: KeyRun,
    /// The field of the run as it last was, since an app may draw it anew at each key.
    typed_into: Option<EnteredText>,
}

impl Entries {
    pub fn note(&mut self, field: &Node, text: &str) {
        self.edited = Some((field.key, Instant::now()));
        let entered = EnteredText::new(field, text);
        if !self.texts.iter_mut().any(|earlier| earlier.absorb(&entered)) {
            self.texts.push(entered);
        }
    }

    /// What a field shows after it has been away comes from the app.
    pub fn begin_action(&mut self, tree: &Tree) {
        self.edited = None;
        self.texts.retain(|entered| entered.field_in(tree).is_some());
    }

    pub fn being_edited(&self) -> Option<Key> {
        self.edited.filter(|(_, at)| at.elapsed() < ECHOES_WITHIN).map(|(field, _)| field)
    }

    /// Refuses a key of this run if the focus is not in the run's field.
    pub fn keep_to_field(&mut self, run: KeyRun, tree: &Tree) -> Result<()> {
        if self.key_run.id != run.id {
            (self.key_run, self.typed_into) = (run, None);
        }
        let Some(wanted) = self.key_run.field else { return Ok(()) };
        let field = tree.find(wanted).or_else(|| self.typed_into.as_ref()?.field_in(tree));
        let is_there = field.zip(tree.focused()).is_some_and(|(field, focused)| {
            tree.subtree(field).contains(&focused) || tree.code_boxes(field).contains(&focused)
        });
        if is_there {
            return Ok(());
        }
        let name = field.map_or(wanted.to_string(), |at| tree[at].name());
        Err(Failure::failed(format!("{name} does not have the focus, so the key was held back."))
            .hint("Press Esc, and choose the field again."))
    }

    /// The run goes on in the field that a key has left the focus in. `None` lets it go anywhere.
    pub fn follow_focus(&mut self, field: Option<&Node>) {
        self.key_run.field = field.map(|field| field.reference);
        self.typed_into = field.map(|field| EnteredText::new(field, ""));
    }
}
