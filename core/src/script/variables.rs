//! `${NAME}` and `${NAME:-fallback}`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::{secrets, text};

/// Stands in for a variable that has no value, so that the rest of its line can still be checked.
pub const UNSET: char = '\u{f8f0}';

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"\\\$\{|\$\{([A-Za-z_][A-Za-z0-9_.]*)(?::-((?:[^}\\]|\\.)*))?\}")
});
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"\\(.)"));

#[derive(Clone, Debug, Default)]
pub struct Variables {
    /// From the caller. They win over a script's `env` lines.
    pub given: BTreeMap<String, String>,
    /// From `env` lines.
    pub defaults: BTreeMap<String, String>,
    /// Leave every variable unexpanded, as `convert` needs.
    pub symbolic: bool,
    /// Take a name with no value for a secret that the session may know, as the console does.
    pub rest_are_secrets: bool,
}

impl Variables {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.given
            .get(name)
            .or_else(|| self.defaults.get(name))
            .map(String::as_str)
            .filter(|_| !self.symbolic)
    }

    /// Expands once, and adds the names that had no value to `unset`.
    pub fn expand(&self, text: &str, unset: &mut Vec<String>) -> String {
        if !text.contains("${") {
            return text.into();
        }
        let expanded = VARIABLE.replace_all(text, |found: &Captures| {
            let Some(name) = found.get(1).map(|name| name.as_str()) else { return "${".into() };
            let fallback = || {
                found
                    .get(2)
                    .map(|fallback| ESCAPE.replace_all(fallback.as_str(), "$1").into_owned())
            };
            let secret = || self.rest_are_secrets.then(|| secrets::placeholder(name));
            self.get(name).map(String::from).or_else(fallback).or_else(secret).unwrap_or_else(
                || {
                    unset.push(name.into());
                    format!("{UNSET}{name}{UNSET}")
                },
            )
        });
        expanded.into_owned()
    }
}

/// Text as a script must hold it: `${` stays literal, and a secret or an unset variable is
/// `${NAME}`.
pub fn escape_variables(text: &str) -> String {
    let escaped = text.replace("${", "\\${");
    let pieces = escaped.split(UNSET).enumerate();
    let named: String = pieces
        .map(|(at, piece)| if at % 2 == 1 { format!("${{{piece}}}") } else { piece.into() })
        .collect();
    secrets::replace_placeholders(&named, |name| format!("${{{name}}}")).into_owned()
}
