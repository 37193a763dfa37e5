//! Reads an action's fields as typed values.

use crate::tree::Ref;
use std::str::FromStr;
use std::time::Duration;

use serde::Deserialize;

use crate::commands::Action;
use crate::failure::{Failure, Result};
use crate::geometry::Point;
use crate::selector::Target;
use crate::text;

/// An argument that names an element or a point.
#[derive(Clone, Debug)]
pub struct Operand {
    /// Its place in the action, where the recorder puts a lasting selector. A target that a
    /// command has come upon by itself has none.
    pub field: Option<&'static str>,
    pub target: Target,
    pub annotation: Option<Annotation>,
}

/// What a script says that its step was recorded on.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Annotation {
    pub id: Option<String>,
    pub role: String,
    pub label: Option<String>,
}

impl From<Ref> for Operand {
    fn from(reference: Ref) -> Self {
        Self { field: None, target: Target::Ref(reference), annotation: None }
    }
}

pub struct Arguments<'a> {
    action: &'a Action,
    /// Flags that only some commands have may be asked for.
    is_shared: bool,
}

impl<'a> Arguments<'a> {
    pub fn of(action: &'a Action) -> Self {
        Self { action, is_shared: false }
    }

    pub fn shared(&self) -> Self {
        Self { action: self.action, is_shared: true }
    }

    fn get(&self, name: &str) -> Option<&'a str> {
        let spec = self.action.spec;
        debug_assert!(self.is_shared || spec.declares(name), "`{}` has no {name}", spec.name);
        self.action.get(name)
    }

    /// The form's keyword, such as `absent` in `wait absent`. Empty if it has none.
    pub fn verb(&self) -> &'a str {
        self.keyword("action")
    }

    /// One of the choices that the table lists. Empty if none was given.
    pub fn keyword(&self, name: &str) -> &'a str {
        self.get(name).unwrap_or_default()
    }

    /// For a keyword that the table has and its parser does not.
    pub fn unknown<T>(&self, keyword: &str) -> Result<T> {
        Err(Failure::unexpected(format!(
            "`{}` has no {}.",
            self.action.name(),
            text::quote(keyword)
        )))
    }

    pub fn switch(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn optional<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let read = |value: &str| {
            value.parse().map_err(|_| {
                Failure::invalid(format!("The {name} cannot be {}.", text::quote(value)))
            })
        };
        self.get(name).map(read).transpose()
    }

    pub fn required<T: FromStr>(&self, name: &str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| self.missing(name))
    }

    pub fn milliseconds(&self, name: &str) -> Result<Option<Duration>> {
        Ok(self.optional(name)?.map(Duration::from_millis))
    }

    pub fn point(&self, x: &str, y: &str) -> Result<Point> {
        Ok(Point::new(self.required(x)?, self.required(y)?))
    }

    pub fn list(&self, name: &str) -> Vec<String> {
        self.get(name).map(|_| self.action.list(name)).unwrap_or_default()
    }

    pub fn optional_operand(&self, field: &'static str) -> Result<Option<Operand>> {
        let Some(written) = self.get(field) else { return Ok(None) };
        Ok(Some(Operand {
            field: Some(field),
            target: Target::parse(written)?,
            annotation: self.annotation(field),
        }))
    }

    pub fn operand(&self, field: &'static str) -> Result<Operand> {
        self.optional_operand(field)?.ok_or_else(|| self.missing(field))
    }

    /// A step with two targets describes each under its name.
    fn annotation(&self, field: &str) -> Option<Annotation> {
        let all: serde_json::Value = serde_json::from_str(self.action.get(Action::EXPECT)?).ok()?;
        Some(Annotation::deserialize(all.get(field).unwrap_or(&all)).unwrap_or_default())
    }

    fn missing(&self, name: &str) -> Failure {
        Failure::invalid(format!("`{}` needs its {name}.", self.action.name()))
    }
}
