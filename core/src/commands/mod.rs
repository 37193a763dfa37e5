//! The command table, from which the CLI, palette, scripts, MCP tools and manual are all derived.

mod action;
mod bind;
mod capability;
mod flags;
mod help;
mod policy;
mod table;
mod typed;
mod usage;

pub use action::{Action, Word};
pub use bind::{Dialect, Misfit, bind};
pub use capability::Capability;
pub use flags::{COMMON, Flag, PLATFORM};
pub use help::{TARGETS, WAYS_IN, overview, reference};
pub use policy::{
    ACTION_TIMEOUT, AgentAccess, LesseeAccess, PERSON_TIMEOUT, Policy, Recorded, Secrecy,
};
pub use table::GROUPS;
pub use typed::{
    Annotation, Command, DeviceChoice, DeviceClass, FileChoice, Invocation, Operand, Route,
    SessionChoice, acting, checking, device, diagnosis, local, looking, pairing,
};
pub use usage::{Kind, Param};

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::failure::{Failure, Result};
use crate::text;

/// A command's entry in the table.
#[derive(Debug)]
pub struct Spec {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub about: &'static str,
    /// Tried in order, and the first that fits is taken.
    pub forms: &'static [Form],
    parse: Parser,
    own_flags: &'static [Flag],
    /// Groups of flags that several commands take.
    shared_flags: &'static [&'static [Flag]],
    /// Set where agent-device reads free text: in a script, any flag but these and our `--timeout`
    /// is part of that text.
    pub script_flags: Option<&'static [&'static str]>,
    /// agent-device has no such command.
    pub ours: bool,
}

type Parser = fn(&typed::Arguments) -> Result<Command>;

/// One way to call a command. See [`usage`] for the notation.
#[derive(Debug)]
pub struct Form {
    pub usage: &'static str,
    pub category: Category,
    /// agent-device has the command, but not this form.
    pub ours: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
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

pub fn all() -> impl Iterator<Item = &'static Spec> {
    GROUPS.iter().flat_map(|(_, commands)| commands.iter())
}

pub fn find(name: &str) -> Result<&'static Spec> {
    let named = |command: &&Spec| command.names().any(|own| own.eq_ignore_ascii_case(name));
    all().find(named).ok_or_else(|| {
        let failure = Failure::invalid(format!("{} is not a command.", text::quote(name)));
        failure
            .hint("`tapdeck help` lists the commands.")
            .suggest(name, all().flat_map(Spec::names))
    })
}

impl Spec {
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

    /// Whether it has an argument or a flag of this name.
    pub fn declares(&self, name: &str) -> bool {
        self.flag(name).is_some()
            || self.forms.iter().flat_map(Form::params).any(|param| param.name == name)
    }

    /// The rules of each of its forms, for lists that are made before any arguments are known.
    pub fn policies(&'static self) -> impl Iterator<Item = Policy> {
        self.forms
            .iter()
            .filter_map(move |form| Some(Action::example(self, form).parse().ok()?.policy()))
    }

    /// What a device must be able to do for it. All its forms need the same.
    pub fn needs(&self) -> Option<Capability> {
        // A session's status lists these again and again.
        static NEEDS: LazyLock<BTreeMap<&str, Capability>> = LazyLock::new(|| {
            all().filter_map(|spec| Some((spec.name, spec.policies().next()?.needs?))).collect()
        });
        NEEDS.get(self.name).copied()
    }

    pub fn has_category(&self, category: Category) -> bool {
        self.forms.iter().any(|form| form.category == category)
    }
}
