//! Comparing, quoting and cleaning text that comes from apps and users.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

/// Trims, and turns each run of whitespace into one space.
pub fn collapse(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    let mut after_space = false;
    let is_tidy = text.chars().all(|c| {
        let repeats = std::mem::replace(&mut after_space, c == ' ');
        !c.is_whitespace() || c == ' ' && !repeats
    });
    if is_tidy {
        return text.into();
    }
    text.split_whitespace().join(" ").into()
}

/// The form in which selectors compare text.
pub fn fold(text: &str) -> String {
    collapse(text).to_lowercase()
}

/// Whether `text` folds to `folded`. Most nodes differ at once, and cost no allocation.
pub fn folds_to(text: &str, folded: &str) -> bool {
    let differs = |(own, wanted): (u8, u8)| own.to_ascii_lowercase() != wanted;
    let plain_start = text.bytes().take_while(u8::is_ascii_graphic);
    !plain_start.zip(folded.bytes()).any(differs) && fold(text) == folded
}

/// Only the letters and digits, since editors, masks and encodings change all the rest.
pub fn squeeze(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether `word` stands in `text` with no letter or digit next to it.
pub fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(char::is_alphanumeric)
            && !text[at + word.len()..].starts_with(char::is_alphanumeric)
    })
}

/// Control characters, and the marks that reorder or break a terminal line.
pub(crate) fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Removes whole escape sequences and control characters, keeping line breaks and tabs.
pub fn clean(text: &str) -> Cow<'_, str> {
    static SEQUENCE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?:\x1b\[|\x{9b})[0-?]*[ -/]*[@-~]",
            r"|(?:\x1b[\]PX^_]|[\x{90}\x{98}\x{9d}-\x{9f}])",
            r"[^\x07\x1b\x{9c}\n]*(?:\x07|\x1b\\|\x{9c})?",
            r"|\x1b[ -/]*[0-~]",
        ))
    });
    let unwanted = |c: char| is_unsafe(c) && c != '\n' && c != '\t';
    if !text.contains(unwanted) {
        return text.into();
    }
    SEQUENCE.replace_all(text, "").replace(unwanted, "").into()
}

/// Escapes what JSON allows raw but a terminal would act on.
pub fn terminal_safe_json(json: String) -> String {
    let unwanted = |c: char| is_unsafe(c) && c != '\n';
    if !json.contains(unwanted) {
        return json;
    }
    json.chars().fold(String::new(), |mut safe, c| {
        if unwanted(c) {
            let _ = write!(safe, "\\u{:04x}", c as u32);
        } else {
            safe.push(c);
        }
        safe
    })
}

/// A JSON string, which scripts, selectors, YAML and JavaScript all read back unchanged.
pub fn quote(text: &str) -> String {
    terminal_safe_json(serde_json::Value::from(text).to_string())
}

/// One word for a POSIX shell.
pub fn shell_quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

pub(crate) const CUT_MARK: &str = "… [";

/// A long text as a listing shows it. The cut falls between words, so that it leaves no half of a
/// token.
pub fn abridged(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let in_token = |c: char| c.is_ascii_alphanumeric() || "-_.~+/=%".contains(c);
    let kept = text[..text.floor_char_boundary(bytes)].trim_end_matches(in_token).trim_end();
    let kept = if kept.is_empty() { &text[..text.floor_char_boundary(8)] } else { kept };
    format!("{kept}{CUT_MARK}{} bytes cut; `get text` has all]", text.len() - kept.len()).into()
}

/// Cuts to at most `bytes` and leaves a visible mark.
pub fn cut(text: &mut String, bytes: usize) {
    if text.len() > bytes {
        let kept = text.floor_char_boundary(bytes);
        let dropped = text.len() - kept;
        text.truncate(kept);
        let _ = write!(text, "{CUT_MARK}{dropped} bytes cut]");
    }
}

pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn size(bytes: u64) -> String {
    match bytes {
        0..1_000 => format!("{bytes} B"),
        1_000..1_000_000 => format!("{:.1} kB", bytes as f64 / 1e3),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

/// The known word that `typed` most likely misspells.
pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed: String = typed.chars().take(40).flat_map(char::to_lowercase).collect();
    let scored = known
        .into_iter()
        .map(|word| (strsim::damerau_levenshtein(&typed, &word.to_lowercase()), word));
    let (distance, word) = scored.min_by_key(|&(distance, _)| distance)?;
    (distance <= (typed.chars().count() / 3).max(1)).then_some(word)
}

/// The hint for a mistyped word, if one of `known` is close to it.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    closest(typed, known)
        .filter(|&close| close != typed)
        .map(|close| format!("Did you mean `{close}`?"))
}

/// Compiles a regular expression that is written in our source.
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("patterns in the source are valid")
}
