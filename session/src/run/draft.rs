//! The line that a running command will leave in the script.

use tapdeck_core::commands::{Action, Operand};
use tapdeck_core::failure::Result;
use tapdeck_core::notes::Note;
use tapdeck_core::secrets::{self, DOTS, Secrets};

use crate::recorder::Typing;

/// It begins as the action that was sent. Refs become selectors in it, and secrets placeholders.
pub struct Draft {
    action: Action,
    /// Text for a field that has not been found yet may be a password.
    hides_text: bool,
    /// Set if this is typing that later keys may continue.
    pub(super) typing: Option<Typing>,
    /// Of its target and of the app's readiness.
    pub(super) notes: Vec<Note>,
    /// If the command fails from here on, this replays the input that has reached the app.
    so_far: Option<Action>,
}

impl Draft {
    pub(super) fn new(action: Action, enters_text: bool) -> Self {
        Self { action, hides_text: enters_text, typing: None, notes: Vec::new(), so_far: None }
    }

    /// For a command that has turned out to be another, as `find` does.
    pub fn replace<'a>(
        &mut self,
        name: &str,
        fields: impl IntoIterator<Item = (&'a str, String)>,
    ) -> Result<()> {
        self.action = Action::new(name, fields)?;
        self.hides_text = self.action.has(Action::TEXT);
        Ok(())
    }

    /// Says which command would send what has been sent so far, and not fail. It takes over the
    /// arguments in `kept`.
    pub fn comes_to(&mut self, name: &str, kept: &[&'static str], fields: &[(&str, &str)]) {
        let kept = kept.iter().filter_map(|&field| Some((field, self.action.get(field)?)));
        self.so_far = Action::new(name, kept.chain(fields.iter().copied())).ok();
    }

    /// The text that it enters, with placeholders for secrets.
    pub fn text(&self) -> &str {
        self.field(Action::TEXT)
    }

    pub fn leave_out(&mut self, operand: &Operand) {
        if let Some(field) = operand.field {
            self.action.take(field);
        }
    }

    /// Puts a placeholder for the token with which `start`, the first part of an address, ends.
    pub fn name_in_address(&mut self, start: &str, token: &str, variable: &str) {
        let before = &start[..start.len() - token.len()];
        // Enough of what leads up to it to tell it from the same letters elsewhere.
        let lead = &before[before.rfind(['?', '&', '#', '/']).unwrap_or(0)..];
        let named = format!("{lead}{}", secrets::placeholder(variable));
        self.action.rewrite(|_, _, text| text.replace(&format!("{lead}{token}"), &named));
    }

    /// Rewrites each file of an `upload`.
    pub fn rename_files(&mut self, rename: impl Fn(&str) -> String) {
        self.action.rewrite(|_, kind, value| match kind {
            tapdeck_core::commands::Kind::List => rename(value),
            _ => value.into(),
        });
    }

    pub(super) fn field(&self, field: &str) -> &str {
        self.action.text(field)
    }

    pub fn set(&mut self, field: &str, value: impl ToString) {
        self.action.set(field, value);
    }

    /// Once the field is known, and any password in the text has become a placeholder.
    pub(super) fn show_text(&mut self, is_shown: bool) {
        self.hides_text &= !is_shown;
    }

    /// The script line, with every secret as a variable.
    pub(super) fn line(&self, secrets: &Secrets) -> String {
        self.spell(&self.action, secrets)
    }

    pub(super) fn line_so_far(&self, secrets: &Secrets) -> Option<String> {
        self.so_far.as_ref().map(|action| self.spell(action, secrets))
    }

    fn spell(&self, action: &Action, secrets: &Secrets) -> String {
        let mut written = action.clone();
        written.rewrite(|field, _, text| {
            match field == Action::TEXT && self.hides_text && secrets::names_in(text).is_empty() {
                true => DOTS.into(),
                false => secrets.as_placeholders(text),
            }
        });
        written.to_string()
    }
}
