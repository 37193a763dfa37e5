//! The six panes. Each keeps its own selection, and builds only the rows that it draws.

use itertools::Itertools;

pub mod components;
pub mod logs;
pub mod network;
pub mod perf;
pub mod screen;
pub mod script;
pub mod tree;

/// Whether `text` holds `wanted`, which is in lower case.
fn mentions(text: &str, wanted: &str) -> bool {
    if !wanted.is_ascii() {
        return text.to_lowercase().contains(wanted);
    }
    wanted.is_empty()
        || text
            .as_bytes()
            .windows(wanted.len())
            .any(|piece| piece.eq_ignore_ascii_case(wanted.as_bytes()))
}

/// Whether every word of a filter holds, and none that starts with `!`.
fn passes(filter: &str, holds: impl Fn(&str) -> bool) -> bool {
    filter.split_whitespace().all(|word| {
        word.strip_prefix('!').map_or_else(|| holds(word), |word| word.is_empty() || !holds(word))
    })
}

/// Joins the parts that apply, for a pane's frame.
fn badge(parts: impl IntoIterator<Item = (bool, String)>) -> String {
    parts.into_iter().filter(|(applies, _)| *applies).map(|(_, part)| part).join(" · ")
}
