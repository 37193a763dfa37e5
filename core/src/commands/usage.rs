//! The notation for a command's arguments.
//!
//! `NAME` is a value, whose kind follows from its name. `NAME...` takes several words. `a|b` is a
//! choice of keywords, stored as `action` unless written `name=a|b`. Brackets make anything
//! optional.

use itertools::Itertools;

use super::Form;
use crate::failure::{Failure, Result};
use crate::selector::Target;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A flag that takes no value.
    Switch,
    Whole,
    Number,
    Text,
    /// A file on the client's machine.
    Path,
    /// A ref, a selector or `x y`.
    Target,
    /// Words that stay separate, stored as a JSON array.
    List,
    /// Keywords with `|` between them.
    Choice(&'static str),
}

#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    pub kind: Kind,
    pub optional: bool,
    pub many_words: bool,
}

impl Form {
    pub fn params(&self) -> impl Iterator<Item = Param> {
        self.usage.split_whitespace().map(|word| {
            let optional = word.starts_with('[');
            let word = word.trim_matches(['[', ']']);
            let many_words = word.ends_with("...");
            let word = word.trim_end_matches("...");
            let (name, kind) = match word.split_once('=') {
                Some((name, choices)) => (name, Kind::Choice(choices)),
                None if word.starts_with(char::is_lowercase) => ("action", Kind::Choice(word)),
                None => (word, kind_of(word)),
            };
            Param { name: name.to_lowercase(), kind, optional, many_words }
        })
    }

    /// The usage as help shows it.
    pub fn synopsis(&self) -> String {
        let mut shown = self.usage.split_whitespace().map(|word| match word.split_once('=') {
            Some((name, choices)) => {
                format!("{}{choices}", if name.starts_with('[') { "[" } else { "" })
            }
            None if word.contains("TARGET") || word.contains("TEXT") => word.replace("...", ""),
            None => word.into(),
        });
        shown.join(" ")
    }
}

fn kind_of(name: &str) -> Kind {
    match name {
        "TARGET" | "SOURCE" | "DESTINATION" => Kind::Target,
        "PATH" | "FILE" => Kind::Path,
        "FILES" | "ARGS" | "POINTS" => Kind::List,
        "MS" | "TIMEOUT" | "QUIET" | "LIMIT" | "CURSOR" | "WIDTH" | "HEIGHT" | "TAB" | "STATUS"
        | "HOLD" | "MOVE" | "REST" => Kind::Whole,
        "X" | "Y" | "X1" | "Y1" | "X2" | "Y2" | "DX" | "DY" | "AMOUNT" | "DISTANCE" | "SCALE"
        | "DEGREES" | "LATITUDE" | "LONGITUDE" => Kind::Number,
        _ => Kind::Text,
    }
}

impl Kind {
    pub fn choices(self) -> impl Iterator<Item = &'static str> {
        let choices = if let Self::Choice(choices) = self { choices } else { "" };
        choices.split_terminator('|')
    }

    /// Some value of this kind.
    pub fn example(self) -> &'static str {
        match self {
            Self::Switch => "true",
            Self::Whole | Self::Number => "7",
            Self::Text | Self::Path => "example",
            Self::Target => "@e1",
            Self::List => r#"["example"]"#,
            Self::Choice(_) => self.choices().next().unwrap_or_default(),
        }
    }

    /// The value in the form in which it is stored, if it is of this kind.
    pub fn accept(self, name: &str, value: &str) -> Result<String> {
        let wrong = |wanted: &str| {
            Failure::invalid(format!("The {name} must be {wanted}, not {}.", text::quote(value)))
        };
        match self {
            Self::Whole if value.parse::<u32>().is_err() => Err(wrong("a whole number")),
            Self::Number if !value.parse::<f32>().is_ok_and(f32::is_finite) => {
                Err(wrong("a number"))
            }
            Self::Switch if value != "true" => Err(wrong("true")),
            Self::Path if value.is_empty() => Err(wrong("a path")),
            Self::List if serde_json::from_str::<Vec<String>>(value).is_err() => {
                Err(wrong("a list of strings"))
            }
            Self::Target => Target::parse(value).map(|_| value.trim().into()),
            Self::Choice(choices) => self
                .choices()
                .find(|choice| choice.eq_ignore_ascii_case(value))
                .map(String::from)
                .ok_or_else(|| {
                    wrong(&format!("one of {}", choices.replace('|', ", ")))
                        .suggest(value, self.choices())
                }),
            _ => Ok(value.into()),
        }
    }
}
