//! Splits a script line into words, as agent-device does.

use crate::commands::{Misfit, Word};
use crate::failure::Failure;

pub fn split(line: &str) -> Result<Vec<Word>, Misfit> {
    let mut words = Vec::new();
    let mut start = 0;
    // Once one `'` finds no partner, no later one can, and searching again would be quadratic.
    let mut quotes_left = true;
    loop {
        start = line.len() - line[start..].trim_start().len();
        let rest = &line[start..];
        let single = || single_quoted(rest, &mut quotes_left);
        let (text, length, quoted) = if rest.is_empty() {
            return Ok(words);
        } else if rest.starts_with('"') {
            double_quoted(rest).map_err(|failure| Misfit { span: start..line.len(), failure })?
        } else if let Some(word) = rest.starts_with('\'').then(single).flatten() {
            word
        } else {
            let length = rest.find(char::is_whitespace).unwrap_or(rest.len());
            (rest[..length].into(), length, false)
        };
        words.push(Word { text, quoted, span: start..start + length });
        start += length;
    }
}

fn double_quoted(rest: &str) -> Result<(String, usize, bool), Failure> {
    let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
    match strings.next() {
        Some(Ok(text)) => Ok((text, strings.byte_offset(), true)),
        Some(Err(error)) if !error.is_eof() => Err(Failure::invalid(
            "This text holds an escape or a character that JSON does not allow.",
        )
        .hint(r"Inside double quotes, write a backslash as \\ and a tab as \t.")),
        _ => Err(Failure::invalid("This quote is never closed.")
            .hint(r#"Add the closing ", or write one inside the text as \"."#)),
    }
}

fn single_quoted(rest: &str, quotes_left: &mut bool) -> Option<(String, usize, bool)> {
    let unescaped = |&(at, _): &(usize, &str)| {
        rest[..at].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 0
    };
    let close = quotes_left.then(|| rest.match_indices('\'').skip(1).find(unescaped)).flatten();
    *quotes_left = close.is_some();
    let (end, _) = close?;
    let ends_word = rest[end + 1..].chars().next().is_none_or(char::is_whitespace);
    ends_word.then(|| (rest[1..end].replace("\\'", "'"), end + 1, true))
}
