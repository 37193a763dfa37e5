//! Selectors: agent-device's grammar, plus `within=`, `~=`, `nth=` and a few more keys.

mod lasting;
mod matching;
mod nearest;
mod parse;
mod places;
mod relations;
mod write;

use std::fmt;

use itertools::Itertools;
use regex::Regex;

pub use lasting::{looks_generated, varies};
pub use matching::{has_state, innermost};
pub use nearest::nearest;
pub use write::{durable, ranked, unsaid};

use crate::failure::{Failure, Result};
use crate::geometry::Point;
use crate::text;
use crate::tree::Ref;

/// What a command acts on.
#[derive(Clone, Debug)]
pub enum Target {
    Ref(Ref),
    Point(Point),
    Selector(Selector),
}

impl Target {
    pub fn parse(source: &str) -> Result<Self> {
        let source = source.trim();
        if source.starts_with('@') {
            // agent-device lets the element's label follow its ref.
            let word = source.split_whitespace().next().unwrap_or(source);
            let malformed =
                || Failure::invalid(format!("{word} is not a ref.")).hint("Refs look like @e12.");
            return Ref::parse(word).map(Self::Ref).ok_or_else(malformed);
        }
        let number =
            |word: &str| word.trim().parse::<f32>().ok().filter(|number| number.is_finite());
        match source.split_once(' ').and_then(|(x, y)| number(x).zip(number(y))) {
            Some((x, y)) => Ok(Self::Point(Point::new(x, y))),
            None => Selector::parse(source).map(Self::Selector),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ref(reference) => reference.fmt(f),
            Self::Point(point) => write!(f, "{} {}", point.x, point.y),
            Self::Selector(selector) => selector.fmt(f),
        }
    }
}

/// Alternatives, of which the first with a match decides. All terms of one must hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Selector {
    pub alternatives: Vec<Vec<Term>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Equals(TextKey, String),
    Matches(TextKey, Pattern),
    State(StateKey, bool),
    /// In the row, card, dialog or section that shows this text.
    Within(String),
    WithinLike(Pattern),
    /// On the same line as this text, for rows that only a layout makes.
    Beside(String),
    /// In the column with this header, or this number.
    Column(String),
    /// The other terms have exactly this many matches.
    Of(usize),
    /// From 1, in document order; from the end if negative.
    Nth(i32),
    /// Like `Nth`, from top to bottom and then left to right, among the innermost matches.
    Place(i32),
    Related(Relation, Selector),
    /// The spot to aim at, in pixels from the top left of the element.
    At(Point),
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum TextKey {
    Id,
    Role,
    Text,
    Label,
    Value,
    AppName,
    WindowTitle,
    Placeholder,
    /// A form field's name.
    Name,
    Href,
    /// The label, the value or the placeholder.
    Shows,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum StateKey {
    Visible,
    Hidden,
    Editable,
    Selected,
    Focused,
    Enabled,
    Hittable,
    Checked,
    Expanded,
    OnScreen,
    /// A button, field, link or anything else that takes input.
    Control,
    /// An editor of rich text or code.
    Editor,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Relation {
    Inside,
    Has,
    Above,
    Below,
    LeftOf,
    RightOf,
}

#[derive(Clone, Debug)]
pub struct Pattern(Regex);

impl Pattern {
    /// Ignores case, as every comparison of text does.
    pub fn new(source: &str) -> Result<Self> {
        let regex =
            regex::RegexBuilder::new(source).case_insensitive(true).size_limit(1 << 20).build();
        regex.map(Self).map_err(|error| {
            let error = error.to_string();
            let reason = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Failure::invalid(format!(
                "{} is not a regular expression: {reason}.",
                text::quote(source)
            ))
        })
    }

    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Term {
    /// Whether agent-device's grammar has it.
    pub fn is_portable(&self) -> bool {
        match self {
            Self::Equals(key, _) => !matches!(
                key,
                TextKey::Placeholder | TextKey::Shows | TextKey::Name | TextKey::Href
            ),
            Self::State(key, _) => !matches!(
                key,
                StateKey::Checked
                    | StateKey::Expanded
                    | StateKey::OnScreen
                    | StateKey::Control
                    | StateKey::Editor
            ),
            _ => false,
        }
    }
}

impl From<Vec<Term>> for Selector {
    fn from(terms: Vec<Term>) -> Self {
        Self { alternatives: vec![terms] }
    }
}

impl Selector {
    /// Whether it asks nothing about states, places or other elements.
    pub fn is_by_text_alone(&self) -> bool {
        self.alternatives
            .iter()
            .flatten()
            .all(|term| matches!(term, Term::Equals(..) | Term::Matches(..) | Term::At(_)))
    }

    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        self.alternatives.iter().flatten()
    }

    /// Whether it needs every rectangle to be up to date.
    pub fn measures(&self) -> bool {
        self.terms().any(|term| matches!(term, Term::Beside(_) | Term::Column(_)))
    }

    pub fn spot(&self) -> Option<Point> {
        self.terms().find_map(|term| if let Term::At(spot) = term { Some(*spot) } else { None })
    }

    pub fn with_spot(mut self, spot: Option<Point>) -> Self {
        for terms in &mut self.alternatives {
            terms.extend(spot.map(|spot| Term::At(Point::new(spot.x.round(), spot.y.round()))));
        }
        self
    }

    /// Whether it picks by position, which breaks when rows move.
    pub fn is_fragile(&self) -> bool {
        self.terms().any(|term| matches!(term, Term::Nth(_) | Term::Place(_)))
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let joined = |terms: &Vec<Term>| terms.iter().map(Term::to_string).join(" ");
        f.write_str(&self.alternatives.iter().map(joined).join(" || "))
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = |value: &str| {
            let plain = !value.is_empty()
                && value.chars().all(|c| c.is_alphanumeric() || "-_.:/".contains(c));
            if plain { value.to_owned() } else { text::quote(value) }
        };
        match self {
            Self::Equals(key, value) => write!(f, "{key}={}", word(value)),
            Self::Matches(key, pattern) => write!(f, "{key}~={}", text::quote(pattern.as_str())),
            Self::State(key, true) => write!(f, "{key}"),
            Self::State(key, false) => write!(f, "{key}=false"),
            Self::Within(shown) => write!(f, "within={}", word(shown)),
            Self::WithinLike(pattern) => write!(f, "within~={}", text::quote(pattern.as_str())),
            Self::Beside(shown) => write!(f, "beside={}", word(shown)),
            Self::Column(header) => write!(f, "column={}", word(header)),
            Self::Of(count) => write!(f, "of={count}"),
            Self::At(spot) => write!(f, "at={},{}", spot.x, spot.y),
            Self::Nth(place) => write!(f, "nth={place}"),
            Self::Place(place) => write!(f, "place={place}"),
            Self::Related(relation, other) => write!(f, "{relation}={}", word(&other.to_string())),
        }
    }
}
