//! Named options of commands.

use super::Kind;

#[derive(Debug)]
pub struct Flag {
    pub name: &'static str,
    pub short: Option<char>,
    pub kind: Kind,
    pub about: &'static str,
    /// It changes what the command does to the app, so the recorder writes it.
    pub recorded: bool,
    /// A script run by agent-device cannot use it.
    pub ours: bool,
    /// An agent has no use for it, or must not choose which browser or file a session uses.
    pub withheld: bool,
}

pub(super) const fn flag(name: &'static str, kind: Kind, about: &'static str) -> Flag {
    Flag { name, short: None, kind, about, recorded: true, ours: false, withheld: false }
}

pub(super) const fn switch(name: &'static str, about: &'static str) -> Flag {
    flag(name, Kind::Switch, about)
}

impl Flag {
    pub(super) const fn short(self, letter: char) -> Self {
        Self { short: Some(letter), ..self }
    }

    pub(super) const fn unrecorded(self) -> Self {
        Self { recorded: false, ours: true, ..self }
    }

    pub(super) const fn ours(self) -> Self {
        Self { ours: true, ..self }
    }

    pub(super) const fn withheld(self) -> Self {
        Self { withheld: true, ..self }
    }

    pub fn synopsis(&self) -> String {
        let short = self.short.map(|letter| format!("-{letter}, ")).unwrap_or_default();
        let value = match self.kind {
            Kind::Switch => "",
            Kind::Whole | Kind::Number => "N",
            Kind::Text | Kind::List => "TEXT",
            Kind::Path => "PATH",
            Kind::Target => "TARGET",
            Kind::Choice(choices) => choices,
        };
        format!("{short}--{} {value}", self.name).trim_end().into()
    }
}

pub const PLATFORM: Kind = Kind::Choice("web|android|ios|apple|macos|linux|harmonyos|vega");

/// The flags of every command.
pub const COMMON: &[Flag] = &[
    switch("json", "Print the answer as JSON").unrecorded().withheld(),
    flag(
        "session",
        Kind::Text,
        "The session to use (TAPDECK_SESSION); by default, this directory's",
    )
    .unrecorded()
    .withheld(),
    flag("platform", PLATFORM, "The kind of device").unrecorded(),
    flag("host", Kind::Text, "Use the sessions of this machine, over ssh (TAPDECK_HOST)")
        .unrecorded()
        .withheld(),
    flag(
        "remote",
        Kind::Text,
        "Use a device of the `tapdeck serve` at this address (TAPDECK_REMOTE)",
    )
    .unrecorded()
    .withheld(),
    flag("timeout", Kind::Whole, "How long to wait, in ms").ours(),
    switch("settle", "After an action, wait until the screen is quiet and print what changed")
        .unrecorded(),
    switch("no-record", "Leave this command out of the script").unrecorded(),
    flag("state-dir", Kind::Path, "Where sessions are kept (TAPDECK_STATE_DIR)")
        .unrecorded()
        .withheld(),
    switch("help", "Show this command's help").short('h').unrecorded(),
];
