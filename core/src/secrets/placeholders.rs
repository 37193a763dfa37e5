//! How a secret is named in a command and in a script.

use std::borrow::Cow;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};

use crate::text;

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"\{\{secret:([A-Za-z0-9_]+)\}\}"));

pub fn placeholder(name: &str) -> String {
    format!("{{{{secret:{name}}}}}")
}

/// The names in each `{{secret:NAME}}` of a text.
pub fn names_in(text: &str) -> Vec<&str> {
    if !text.contains("{{secret:") {
        return Vec::new();
    }
    PLACEHOLDER.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str())).collect()
}

pub fn replace_placeholders(text: &str, with: impl Fn(&str) -> String) -> Cow<'_, str> {
    if !text.contains("{{secret:") {
        return text.into();
    }
    PLACEHOLDER.replace_all(text, |found: &Captures| with(&found[1]))
}

/// Rewrites the text between the placeholders.
pub(super) fn around_placeholders(text: &str, rewrite: impl Fn(&str) -> String) -> String {
    let mut kept = PLACEHOLDER.find_iter(text);
    let pieces = PLACEHOLDER.split(text);
    pieces.map(|plain| rewrite(plain) + kept.next().map_or("", |found| found.as_str())).collect()
}

pub(super) fn variable_name(wanted_name: &str) -> String {
    let mut words =
        wanted_name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.join("_").to_uppercase();
    match name.chars().next() {
        None => "PASSWORD".into(),
        Some(first) if first.is_ascii_digit() || name.starts_with("AD_") => {
            format!("SECRET_{name}")
        }
        Some(_) => name,
    }
}
