//! The command table, from which the CLI, palette, scripts, MCP tools and manual are all derived.

mod action;
mod bind;
mod flags;
mod help;
mod table;
mod usage;

pub use action::{Action, Word};
pub use bind::{Dialect, Misfit, bind};
pub use flags::{COMMON, Flag, PLATFORM};
pub use help::{TARGETS, WAYS_IN, overview, reference};
pub use table::GROUPS;
pub use usage::{Kind, Param};

use crate::failure::{Failure, Result};
use crate::text;

#[derive(Debug)]
pub struct Command {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub about: &'static str,
    /// Tried in order, and the first that fits is taken.
    pub forms: &'static [Form],
    own_flags: &'static [Flag],
    /// Groups of flags that several commands take.
    shared_flags: &'static [&'static [Flag]],
    /// Set where agent-device reads free text: in a script, any flag but these and our `--timeout` is part of that text.
    pub script_flags: Option<&'static [&'static str]>,
    /// agent-device has no such command.
    pub ours: bool,
}

/// One way to call a command. See [`usage`] for the notation.
#[derive(Debug)]
pub struct Form {
    pub usage: &'static str,
    pub effect: Effect,
    /// agent-device has the command, but not this form.
    pub ours: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Changes the app. It needs control, answers with a delivery word and is recorded.
    Acts,
    /// Waits or asserts. It is recorded.
    Checks,
    /// Only looks, or manages the session.
    Reads,
    /// Only the person at a console may do it.
    Person,
    /// Runs in the `tapdeck` program itself and not in a session.
    Local,
}

pub fn all() -> impl Iterator<Item = &'static Command> {
    GROUPS.iter().flat_map(|(_, commands)| commands.iter())
}

pub fn find(name: &str) -> Result<&'static Command> {
    let named = |command: &&Command| command.names().any(|own| own.eq_ignore_ascii_case(name));
    all().find(named).ok_or_else(|| {
        let failure = Failure::invalid(format!("{} is not a command.", text::quote(name)));
        failure.hint("`tapdeck help` lists the commands.").suggest(name, all().flat_map(Command::names))
    })
}

impl Command {
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }

    /// Without those of every command.
    pub fn flags(&self) -> impl Iterator<Item = &'static Flag> + use<> {
        self.own_flags.iter().chain(self.shared_flags.iter().copied().flatten())
    }

    pub fn all_flags(&self) -> impl Iterator<Item = &'static Flag> {
        self.flags().chain(COMMON)
    }

    pub fn flag(&self, name: &str) -> Option<&'static Flag> {
        self.all_flags().find(|flag| flag.name == name)
    }

    pub fn has_effect(&self, effect: Effect) -> bool {
        self.forms.iter().any(|form| form.effect == effect)
    }
}
