//! One secret, and the places in a text at which it stands.

use std::ops::Range;

use regex::Regex;

use crate::text;

/// A value shorter than this may be a word or a number that anybody uses, and is masked only as a
/// whole word.
const UNMISTAKABLE: usize = 10;
/// The same, for one that mixes letters with digits or signs.
const UNMISTAKABLE_IF_MIXED: usize = 6;
/// Fewer of a secret's first letters than this give nothing away.
const SHORTEST_BEGINNING: usize = 4;
/// Of a longer value, such as a key file, this much is matched in every encoding and the rest as it
/// is.
const ENCODED_CHARS: usize = 256;

pub(super) struct Secret {
    /// One that was only seen in a field, perhaps half typed, holds no claim on a name.
    pub name: Option<String>,
    pub value: String,
    /// It is one of the app's own words, where masking it would only give it away.
    pub is_common: bool,
    encodings: Option<Regex>,
}

impl Secret {
    pub fn new(name: Option<String>, value: &str, was_shown: bool) -> Self {
        let is_common = was_shown || value.trim().chars().count() <= 2;
        Self { name, value: value.into(), is_common, encodings: encodings(value) }
    }

    /// Whether it can stand in a text only because somebody knows it.
    pub fn is_unmistakable(&self) -> bool {
        let is_mixed = self.value.contains(char::is_alphabetic)
            && self.value.contains(|c: char| !c.is_alphabetic() && !c.is_whitespace());
        let shortest = if is_mixed { UNMISTAKABLE_IF_MIXED } else { UNMISTAKABLE };
        !self.is_common && self.value.trim().chars().count() >= shortest
    }

    pub fn spans_in_words(&self, text: &str) -> Vec<Range<usize>> {
        if self.is_common {
            return Vec::new();
        }
        let mut spans =
            self.spans(text, if self.is_unmistakable() { |_, _| true } else { stands_alone });
        if text.contains(text::CUT_MARK) {
            spans.extend(beginnings(&self.value, SHORTEST_BEGINNING, text, |_, after| {
                after.starts_with(text::CUT_MARK)
            }));
        }
        spans
    }

    /// In logs and requests, a common word or a half-typed password is masked where it is a whole
    /// value.
    pub fn spans_as_value(&self, text: &str) -> Vec<Range<usize>> {
        let mut spans = beginnings(&self.value, SHORTEST_BEGINNING, text, is_whole_value);
        if self.is_common && self.value.chars().count() > 1 {
            spans.extend(self.spans(text, is_whole_value));
        }
        spans
    }

    fn spans(&self, text: &str, fits: fn(&str, &str) -> bool) -> Vec<Range<usize>> {
        let mut spans: Vec<Range<usize>> = match &self.encodings {
            Some(encodings) => encodings.find_iter(text).map(|found| found.range()).collect(),
            None => text.match_indices(&self.value).map(|(at, own)| at..at + own.len()).collect(),
        };
        spans.retain(|span| !span.is_empty() && fits(&text[..span.start], &text[span.end..]));
        spans
    }
}

/// Where the first `shortest` or more characters of a value stand.
pub(super) fn beginnings(
    value: &str,
    shortest: usize,
    text: &str,
    fits: fn(&str, &str) -> bool,
) -> Vec<Range<usize>> {
    let Some((last, c)) = value.char_indices().nth(shortest - 1) else { return Vec::new() };
    let spans = text.match_indices(&value[..last + c.len_utf8()]).map(|(at, _)| {
        let shared = text[at..].chars().zip(value.chars()).take_while(|(own, other)| own == other);
        at..at + shared.map(|(c, _)| c.len_utf8()).sum::<usize>()
    });
    spans.filter(|span| fits(&text[..span.start], &text[span.end..])).collect()
}

fn is_whole_value(before: &str, after: &str) -> bool {
    let next = after.trim_start_matches('\\');
    let is_quoted = ['"', '\''].into_iter().any(|quote| {
        before.ends_with(quote) && next.strip_prefix(quote).is_some_and(|on| !on.starts_with(':'))
    });
    let is_parted = (before.is_empty() || before.ends_with(['=', '\n']))
        && (after.is_empty() || after.starts_with(['&', '#', ';', '\r', '\n']));
    is_quoted && !before.ends_with("=\"") || is_parted
}

pub(super) fn stands_alone(before: &str, after: &str) -> bool {
    // `%22` and `\n` end in a letter or digit, yet separate words.
    let after_escape = matches!(before.as_bytes(), [.., b'%', _, _] | [.., b'\\', _]);
    (after_escape || !before.ends_with(char::is_alphanumeric))
        && !after.starts_with(char::is_alphanumeric)
}

/// Matches a value in any letter case, however each of its characters is escaped for JSON, a URL or HTML, also twice
/// over.
fn encodings(value: &str) -> Option<Regex> {
    const BACKSLASH: &str = r"(?:\\|%(?:25)*5[cC])";
    let mut source = String::new();
    for (place, c) in value.trim().chars().enumerate() {
        let plain = regex::escape(c.encode_utf8(&mut [0; 4]));
        if c.is_ascii_alphanumeric() || place >= ENCODED_CHARS {
            source.push_str(&plain);
            continue;
        }
        let percent: String =
            c.encode_utf8(&mut [0; 4]).bytes().map(|byte| format!("%(?:25)*{byte:02x}")).collect();
        let unicode: String = c
            .encode_utf16(&mut [0; 2])
            .iter()
            .map(|unit| format!("{BACKSLASH}+u{unit:04x}"))
            .collect();
        let other = match c {
            // Spaces are collapsed and control characters removed on the way to a screen.
            _ if c.is_whitespace() || text::is_unsafe(c) => format!(r"|\+|{BACKSLASH}+[bfnrt]| ?"),
            '&' | '<' | '>' | '"' | '\'' => "|&(?:amp|lt|gt|quot|apos|#x?[0-9a-f]+);".into(),
            _ => String::new(),
        };
        source.push_str(&format!("(?:{BACKSLASH}*(?:(?i-u:{percent}|{unicode})|{plain}{other}))"));
    }
    Regex::new(&format!("(?i){source}")).ok()
}
