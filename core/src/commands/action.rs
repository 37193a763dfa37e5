//! A command with its arguments: what every client sends, and what a script line means.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use heck::ToKebabCase;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{ACTION_TIMEOUT, Category, Form, Kind, Spec, find};
use crate::failure::{Failure, Result};
use crate::selector::Target;
use crate::text;

/// Arguments and flags by name. Each has been checked against its kind.
pub(super) type Fields = BTreeMap<String, String>;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Wire", into = "Wire")]
pub struct Action {
    pub spec: &'static Spec,
    pub(super) form: &'static Form,
    pub(super) fields: Fields,
}

#[derive(Serialize, Deserialize)]
struct Wire {
    command: String,
    fields: Fields,
}

/// One token of a command line.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word {
    pub text: String,
    /// Quotes keep it from being read as a flag.
    pub quoted: bool,
    /// Where it stands in its line, in bytes.
    pub span: std::ops::Range<usize>,
}

impl Action {
    /// The field in which a script's annotation travels: JSON that describes the expected target.
    pub const EXPECT: &str = "expect";
    /// The field in which a step's notes travel, one a line.
    pub const NOTES: &str = "notes";
    /// The field for the text that a command enters.
    pub const TEXT: &str = "text";
    /// The field for the element that a command is about.
    pub const TARGET: &str = "target";

    /// Builds an action from named arguments, as MCP and `batch` give them.
    pub fn new<K: Into<String>, V: Into<String>>(
        name: &str,
        fields: impl IntoIterator<Item = (K, V)>,
    ) -> Result<Self> {
        let command = find(name)?;
        let fields: Fields =
            fields.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let mut best: Option<(usize, Failure)> = None;
        for form in command.forms {
            match fit(command, form, &fields) {
                Ok(fields) => return Ok(Self { spec: command, form, fields }),
                Err((fitted, failure)) if best.as_ref().is_none_or(|(most, _)| fitted > *most) => {
                    best = Some((fitted, failure))
                }
                Err(_) => {}
            }
        }
        let failure = best
            .map_or_else(|| Failure::invalid("The arguments do not fit."), |(_, failure)| failure);
        Err(command.with_usage(failure))
    }

    /// A command with no arguments.
    pub fn bare(name: &str) -> Result<Self> {
        Self::new::<&str, &str>(name, [])
    }

    /// The form with a made-up value for each argument that it needs.
    pub fn example(spec: &'static Spec, form: &'static Form) -> Self {
        let needed = form.params().filter(|param| !param.optional || param.default().is_some());
        Self {
            spec,
            form,
            fields: needed.map(|param| (param.name, param.kind.example().into())).collect(),
        }
    }

    /// Like [`Self::new`], from JSON values. Names may be in camel case.
    pub fn from_json(
        name: &str,
        input: &serde_json::Map<String, serde_json::Value>,
    ) -> Result<Self> {
        use serde_json::Value;
        let given =
            input.iter().filter(|(_, value)| !matches!(value, Value::Null | Value::Bool(false)));
        Self::new(
            name,
            given.map(|(name, value)| {
                (
                    name.to_kebab_case(),
                    value.as_str().map_or_else(|| value.to_string(), String::from),
                )
            }),
        )
    }

    pub fn name(&self) -> &'static str {
        self.spec.name
    }

    pub fn category(&self) -> Category {
        self.form.category
    }

    /// Whether it chooses a device for itself, and so needs no session.
    pub fn can_run_alone(&self) -> bool {
        self.spec.flag("serial").is_some() && self.category() != Category::Local
    }

    /// The form's keyword, such as `absent` in `wait absent`.
    pub fn verb(&self) -> &str {
        self.text("action")
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        debug_assert!(is_declared(name), "no command has a {name}");
        self.fields.get(name).map(String::as_str)
    }

    /// Empty if it was not given.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn parsed<T: FromStr>(&self, name: &str) -> Option<T> {
        self.get(name)?.parse().ok()
    }

    pub fn number(&self, name: &str) -> f32 {
        self.parsed(name).unwrap_or_default()
    }

    pub fn list(&self, name: &str) -> Vec<String> {
        serde_json::from_str(self.text(name)).unwrap_or_default()
    }

    pub fn target(&self, name: &str) -> Result<Target> {
        Target::parse(self.text(name))
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        debug_assert!(is_declared(name), "no command has a {name}");
        self.fields.insert(name.into(), value.to_string());
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.set(name, value);
        self
    }

    /// A check in a script waits as long as an action does, where in the shell it answers at once.
    pub fn patient(self) -> Self {
        match self.parse() {
            Ok(parsed) if parsed.timeout.is_none() && parsed.policy().waits_in_scripts => {
                self.with("timeout", ACTION_TIMEOUT.as_millis())
            }
            _ => self,
        }
    }

    pub fn keep_notes(&mut self, keep: impl Fn(&str) -> bool) {
        let kept = self.text(Self::NOTES).lines().filter(|note| keep(note)).join("\n");
        self.set(Self::NOTES, kept);
    }

    pub fn take(&mut self, name: &str) -> Option<String> {
        self.fields.remove(name)
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.fields.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The arguments as they stand on a command line, without the flags.
    pub fn positionals(&self) -> Vec<String> {
        let given = self.form.params().filter(|param| self.has(&param.name));
        given
            .flat_map(|param| {
                if param.kind == Kind::List {
                    self.list(&param.name)
                } else {
                    vec![self.text(&param.name).into()]
                }
            })
            .collect()
    }

    pub fn kind_of(&self, name: &str) -> Option<Kind> {
        let param = self.form.params().find(|param| param.name == name);
        param.map(|param| param.kind).or_else(|| Some(self.spec.flag(name)?.kind))
    }

    /// Rewrites every value, and every item of a list.
    pub fn rewrite(&mut self, mut change: impl FnMut(&str, Kind, &str) -> String) {
        for (name, value) in self.fields.clone() {
            let changed = match self.kind_of(&name).unwrap_or(Kind::Text) {
                Kind::List => {
                    let items =
                        self.list(&name).into_iter().map(|item| change(&name, Kind::List, &item));
                    serde_json::Value::from_iter(items).to_string()
                }
                kind @ (Kind::Text | Kind::Target | Kind::Path) => change(&name, kind, &value),
                _ => continue,
            };
            self.fields.insert(name, changed);
        }
    }

    /// Why agent-device could not run this as a script line.
    pub fn unportable(&self) -> Option<String> {
        if self.spec.ours || self.form.ours {
            let verb = self
                .form
                .params()
                .next()
                .filter(|_| self.form.ours)
                .map(|first| self.text(&first.name).to_owned());
            return Some(format!(
                "agent-device has no `{}`",
                format!("{} {}", self.name(), verb.unwrap_or_default()).trim_end()
            ));
        }
        let is_param = |name: &str| self.form.params().any(|param| param.name == name);
        self.fields().find_map(|(name, value)| {
            if !is_param(name) && self.spec.flag(name).is_some_and(|flag| flag.ours) {
                return Some(format!("agent-device's scripts cannot use --{name} here"));
            }
            let Ok(Target::Selector(selector)) = Target::parse(value) else { return None };
            let term = selector
                .terms()
                .find(|term| !term.is_portable())
                .filter(|_| self.kind_of(name) == Some(Kind::Target))?;
            Some(format!("agent-device's selectors have no `{term}`"))
        })
    }
}

/// Catches a misspelt name in tests, where code works on the syntax and not on a typed command.
fn is_declared(name: &str) -> bool {
    static NAMES: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
        let params =
            super::all().flat_map(|spec| spec.forms).flat_map(Form::params).map(|param| param.name);
        let flags = super::all().flat_map(Spec::all_flags).map(|flag| flag.name.into());
        params.chain(flags).chain([Action::EXPECT.into(), Action::NOTES.into()]).collect()
    });
    NAMES.contains(name)
}

/// The checked fields if they fit the form, else how many did and what is wrong.
fn fit(command: &Spec, form: &Form, given: &Fields) -> Result<Fields, (usize, Failure)> {
    let mut fields = Fields::new();
    for param in form.params() {
        match (given.get(&param.name), param.default()) {
            (Some(value), _) => {
                let value = param
                    .kind
                    .accept(&param.name, value)
                    .map_err(|failure| (fields.len(), failure))?;
                fields.insert(param.name, value);
            }
            (None, Some(keyword)) => {
                fields.insert(param.name, keyword.into());
            }
            (None, None) if param.optional => {}
            (None, None) => {
                return Err((
                    fields.len(),
                    Failure::invalid(format!("`{}` needs its {}.", command.name, param.name)),
                ));
            }
        }
    }
    for (name, value) in given {
        if !fields.contains_key(name) {
            let kind = command
                .flag(name)
                .map(|flag| flag.kind)
                .or((name == Action::EXPECT || name == Action::NOTES).then_some(Kind::Text));
            let unknown = || {
                Failure::invalid(format!("`{}` takes no {} here.", command.name, text::quote(name)))
            };
            let value = kind.ok_or_else(unknown).and_then(|kind| kind.accept(name, value));
            let value = value.map_err(|failure| (fields.len(), failure))?;
            fields.insert(name.clone(), value);
        }
    }
    Ok(fields)
}

impl super::Param {
    /// An optional keyword with no alternative is implied.
    pub(super) fn default(&self) -> Option<&'static str> {
        match self.kind {
            Kind::Choice(keyword) if self.optional && !keyword.contains('|') => Some(keyword),
            _ => None,
        }
    }
}

impl PartialEq for Action {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name() && self.fields == other.fields
    }
}

impl TryFrom<Wire> for Action {
    type Error = Failure;

    fn try_from(wire: Wire) -> Result<Self> {
        Self::new(&wire.command, wire.fields)
    }
}

impl From<Action> for Wire {
    fn from(action: Action) -> Self {
        Self { command: action.name().into(), fields: action.fields }
    }
}

/// The action as a script line. Secrets' placeholders become variables, and other `${` are escaped.
impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quote = |value: &str| text::quote(&crate::script::escape_variables(value));
        let written = |kind: Kind, name: &str, value: &str| match kind {
            Kind::List => self.list(name).iter().map(|item| quote(item)).join(" "),
            Kind::Target
                if !matches!(Target::parse(value), Ok(Target::Ref(_) | Target::Point(_))) =>
            {
                quote(value)
            }
            Kind::Text | Kind::Path => quote(value),
            _ if value.contains(char::is_control) => quote(value),
            _ => value.into(),
        };
        f.write_str(self.name())?;
        let params: Vec<_> = self.form.params().collect();
        for param in &params {
            if let Some(value) = self.get(&param.name) {
                write!(f, " {}", written(param.kind, &param.name, value))?;
            }
        }
        let in_scripts =
            |name: &str| self.spec.script_flags.is_none_or(|allowed| allowed.contains(&name));
        for flag in self.spec.all_flags().filter(|flag| flag.recorded && in_scripts(flag.name)) {
            match self.get(flag.name).filter(|_| params.iter().all(|param| param.name != flag.name))
            {
                None => {}
                Some(_) if flag.kind == Kind::Switch => write!(f, " --{}", flag.name)?,
                Some(value) if flag.kind == Kind::Target => {
                    write!(f, " --{} {}", flag.name, quote(value))?
                }
                Some(value) => {
                    write!(f, " --{} {}", flag.name, written(flag.kind, flag.name, value))?
                }
            }
        }
        Ok(())
    }
}
