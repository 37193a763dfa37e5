//! Reads a selector from text.

use crate::geometry::Point;
use strum::VariantNames;

use super::{Pattern, Relation, Selector, StateKey, Term, TextKey};
use crate::failure::{Failure, Result};
use crate::text;

const DEEPEST_RELATION: usize = 4;
const EXAMPLE: &str =
    r#"A selector looks like 'role=button label="Sign in"'; quote values that hold spaces."#;

impl Selector {
    pub fn parse(source: &str) -> Result<Self> {
        parse(source, 0)
    }
}

fn parse(source: &str, depth: usize) -> Result<Selector> {
    let mut alternatives = vec![Vec::new()];
    let mut rest = source.trim_start();
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix("||") {
            alternatives.push(Vec::new());
            rest = after.trim_start();
            continue;
        }
        let (word, after) = rest.split_at(word_length(rest)?);
        let last = alternatives.len() - 1;
        alternatives[last].push(term(word, depth)?);
        rest = after.trim_start();
    }
    if alternatives.iter().any(Vec::is_empty) {
        return Err(
            Failure::invalid("The selector, or one side of its `||`, is empty.").hint(EXAMPLE)
        );
    }
    Ok(Selector { alternatives })
}

/// A term runs to the next whitespace or `||` outside quotes.
fn word_length(source: &str) -> Result<usize> {
    let mut quote = None;
    let mut chars = source.char_indices();
    while let Some((at, c)) = chars.next() {
        match quote {
            _ if c == '\\'
                && (quote.is_some() || source[at + 1..].starts_with(['"', '\'', '\\'])) =>
            {
                _ = chars.next()
            }
            Some(open) if c == open => quote = None,
            Some(_) => {}
            None if c == '"' || c == '\'' => quote = Some(c),
            None if c.is_whitespace() || source[at..].starts_with("||") => return Ok(at),
            None => {}
        }
    }
    match quote {
        Some(open) => {
            Err(Failure::invalid(format!("A {open} in the selector is never closed."))
                .hint(EXAMPLE))
        }
        None => Ok(source.len()),
    }
}

fn term(word: &str, depth: usize) -> Result<Term> {
    let Some((key, written)) = word.split_once('=') else {
        return word.parse().map(|key| Term::State(key, true)).map_err(|_| unknown_key(word));
    };
    if written.is_empty() {
        return Err(Failure::invalid(format!("`{key}=` has no value."))
            .hint(format!("For an empty one, write {key}=\"\".")));
    }
    let value = unquote(written);
    if key.eq_ignore_ascii_case("within~") {
        return Pattern::new(&value).map(Term::WithinLike);
    }
    if let Some(key) = key.strip_suffix('~') {
        return Ok(Term::Matches(
            key.parse().map_err(|_| unknown_key(key))?,
            Pattern::new(&value)?,
        ));
    }
    if let Ok(key) = key.parse() {
        return Ok(Term::Equals(key, value));
    }
    if let Ok(state) = key.parse() {
        let wanted = text::fold(&value).parse();
        return wanted
            .map(|wanted| Term::State(state, wanted))
            .map_err(|_| Failure::invalid(format!("`{key}` is true or false.")));
    }
    if let Ok(relation) = key.parse() {
        if depth >= DEEPEST_RELATION {
            return Err(Failure::invalid(format!(
                "Selectors nest {DEEPEST_RELATION} deep at most."
            )));
        }
        return Ok(Term::Related(relation, parse(&value, depth + 1)?));
    }
    let position = || {
        let place = value.parse().ok().filter(|&place| place != 0);
        place.ok_or_else(|| {
            Failure::invalid(format!("`{key}` counts from 1, or from -1 at the end."))
        })
    };
    match key.to_lowercase().as_str() {
        "within" => Ok(Term::Within(value)),
        "at" => spot(&value).map(Term::At).ok_or_else(|| {
            Failure::invalid("`at` takes the pixels from the element's top left, as in at=40,25.")
        }),
        "beside" => Ok(Term::Beside(value)),
        "column" => Ok(Term::Column(value)),
        "of" => value.parse().map(Term::Of).map_err(|_| Failure::invalid("`of` takes a count.")),
        "nth" => position().map(Term::Nth),
        "place" => position().map(Term::Place),
        _ => Err(unknown_key(key)),
    }
}

fn spot(written: &str) -> Option<Point> {
    let pixels = |part: &str| part.trim().parse().ok().filter(|pixels| (0.0..1e7).contains(pixels));
    let (x, y) = written.split_once(',')?;
    Some(Point::new(pixels(x)?, pixels(y)?))
}

fn unknown_key(key: &str) -> Failure {
    let keys = [
        TextKey::VARIANTS,
        StateKey::VARIANTS,
        Relation::VARIANTS,
        &["within", "nth", "place", "at", "beside", "column", "of"],
    ]
    .concat();
    let failure = Failure::invalid(format!("{} is not a selector term.", text::quote(key)));
    failure.hint(EXAMPLE).suggest(key, keys.into_iter().filter(|_| key.len() > 2))
}

/// JSON's escapes and `\'` are read. Any other backslash stays, which suits regular expressions.
fn unquote(written: &str) -> String {
    let inside =
        ['"', '\''].into_iter().find_map(|quote| written.strip_prefix(quote)?.strip_suffix(quote));
    let Some(mut rest) = inside else { return written.into() };
    let mut units: Vec<u16> = Vec::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        units.extend(plain.encode_utf16());
        let hex = escape.get(1..5).filter(|hex| hex.bytes().all(|digit| digit.is_ascii_hexdigit()));
        let (unit, length) =
            match (escape.bytes().next(), hex.and_then(|hex| u16::from_str_radix(hex, 16).ok())) {
                (Some(b'u'), Some(unit)) => (unit, 5),
                (Some(same @ (b'"' | b'\'' | b'\\' | b'/')), _) => (same.into(), 1),
                (Some(b'b'), _) => (0x08, 1),
                (Some(b'f'), _) => (0x0c, 1),
                (Some(b'n'), _) => (b'\n'.into(), 1),
                (Some(b'r'), _) => (b'\r'.into(), 1),
                (Some(b't'), _) => (b'\t'.into(), 1),
                _ => (b'\\'.into(), 0),
            };
        units.push(unit);
        rest = &escape[length..];
    }
    units.extend(rest.encode_utf16());
    String::from_utf16_lossy(&units)
}
