//! Reads agent-device's `.ad` format.

use crate::notes::{self, Note};
use itertools::Itertools;
use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use super::{Diagnostic, Item, Plan, Severity, Source, Task, Variables, split};
use crate::commands::{Action, Category, Dialect, Kind, Misfit, Word, bind};
use crate::failure::{Failure, Result};
use crate::selector::Target;
use crate::text;

const ANNOTATIONS: [&str; 2] = ["agent-device:target-v1", "agent-device:targets-v1"];

/// Reads a whole script, and reports every mistake in it.
pub fn read(file: &str, script: &str, variables: Variables) -> Plan {
    let mut reader = Reader {
        plan: Plan::default(),
        variables,
        source: Source::default(),
        annotation: None,
        in_header: true,
        takes_notes: false,
    };
    let file: Arc<str> = file.into();
    for (index, line) in script.trim_start_matches('\u{feff}').lines().enumerate() {
        reader.source = Source { file: file.clone(), line: index + 1, text: line.into() };
        reader.read(line);
    }
    reader.expect_no_annotation();
    Plan { env: reader.variables.defaults, ..reader.plan }
}

/// Reads one line, as the palette takes it.
pub fn read_line(line: &str, variables: &Variables, dialect: Dialect) -> Result<Action> {
    let mut unset = Vec::new();
    let words = expand(split(line)?, variables, &mut unset);
    match unset.into_iter().next() {
        Some(misfit) => Err(misfit.failure),
        None => Ok(bind(&words, dialect)?),
    }
}

/// The text after an annotation's tag, if the line is one.
pub(super) fn annotation_of(line: &str) -> Option<&str> {
    let comment = line.trim().strip_prefix('#')?.trim_start();
    let (tag, json) = comment.split_once(char::is_whitespace).unwrap_or((comment, ""));
    ANNOTATIONS.contains(&tag).then_some(json)
}

/// Whether the line is a step, and not blank, a comment or part of the header.
pub fn is_step(line: &str) -> bool {
    let first = line.trim_start_matches('\u{feff}').split_whitespace().next();
    first.is_some_and(|word| {
        !word.starts_with('#') && !["env", "context"].contains(&&*word.to_lowercase())
    })
}

fn expand(mut words: Vec<Word>, variables: &Variables, unset: &mut Vec<Misfit>) -> Vec<Word> {
    for word in words.iter_mut().skip(1) {
        let mut names = Vec::new();
        let expanded = variables.expand(&word.text, &mut names);
        // A variable's value is data, even if it looks like a flag.
        word.quoted |= expanded != word.text && !word.text.starts_with('-');
        word.text = expanded;
        unset.extend(
            names.iter().map(|name| Misfit { span: word.span.clone(), failure: no_value(name) }),
        );
    }
    words
}

fn no_value(name: &str) -> Failure {
    Failure::invalid(format!("The variable {name} has no value."))
        .hint(format!("Pass -e {name}=…, or set TAPDECK_SECRET_{name} if it is a secret."))
}

struct Reader {
    plan: Plan,
    variables: Variables,
    source: Source,
    annotation: Option<(Source, String)>,
    in_header: bool,
    /// The lines since the last step have all been notes.
    takes_notes: bool,
}

impl Reader {
    fn read(&mut self, line: &str) {
        if is_step(line) {
            let steps = self.plan.items.len();
            self.step(line);
            (self.in_header, self.takes_notes) = (false, self.plan.items.len() > steps);
            return;
        }
        self.expect_no_annotation();
        if let Some(body) = notes::body_of(line) {
            return self.note(body);
        }
        // A step that is commented out keeps its notes to itself.
        self.takes_notes &= line.trim().is_empty();
        let (keyword, rest) =
            line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
        let read = match (annotation_of(line), &*keyword.to_lowercase()) {
            (Some(json), _) => self.annotate(json),
            (None, "env") => self.define(rest.trim_start()),
            (None, "context") if self.in_header => {
                rest.split_whitespace().try_for_each(|pair| self.set_context(pair))
            }
            _ => Ok(()),
        };
        if let Err(failure) = read {
            self.report(Severity::Error, 0..line.len(), failure);
        }
    }

    fn step(&mut self, line: &str) {
        let annotation = self.annotation.take();
        let mut unset = Vec::new();
        let bound = split(line).and_then(|words| {
            let words = expand(words, &self.variables, &mut unset);
            Ok((bind(&words, Dialect::Script)?, words))
        });
        for misfit in unset {
            self.report(Severity::Unset, misfit.span, misfit.failure);
        }
        let (mut action, words) = match bound {
            Ok(bound) => bound,
            Err(misfit) => {
                return self.report(
                    Severity::Error,
                    misfit.span,
                    explain_comment(line, misfit.failure),
                );
            }
        };
        if matches!(action.category(), Category::Local | Category::Person) {
            let failure = Failure::invalid(format!("`{}` cannot run in a script.", action.name()))
                .hint("Remove this line.");
            return self.report(Severity::Error, words[0].span.clone(), failure);
        }
        if let Err(failure) = action.parse().and_then(|parsed| parsed.command.check_for_script())
            && !line.contains("${")
        {
            return self.report(Severity::Error, 0..line.len(), failure);
        }
        self.advise(&action, &words);
        if let Some((_, json)) = annotation {
            action.set(Action::EXPECT, json);
        }
        self.plan.items.push(Item {
            source: self.source.clone(),
            optional: false,
            task: Task::Do(action),
        });
    }

    fn note(&mut self, body: &str) {
        let (whole, mut unset) = (0..self.source.text.len(), Vec::new());
        let body = self.variables.expand(body, &mut unset).replace('\n', " ");
        if !self.takes_notes {
            return;
        }
        if let Err(failure) = Note::parse(&body) {
            return self.report(Severity::Error, whole, failure);
        }
        if let Some(name) = unset.first() {
            self.report(Severity::Unset, whole, no_value(name));
        }
        if let Some(Item { task: Task::Do(action), .. }) = self.plan.items.last_mut() {
            let notes = action.text(Action::NOTES).lines().chain([&*body]).join("\n");
            action.set(Action::NOTES, notes);
        }
    }

    fn advise(&mut self, action: &Action, words: &[Word]) {
        let whole = words[0].span.start..words.last().map_or(0, |word| word.span.end);
        let span_of = |value: &str| {
            words
                .iter()
                .skip(1)
                .find(|word| value.starts_with(&word.text))
                .map_or(whole.clone(), |word| word.span.clone())
        };
        for (name, value) in
            action.fields().filter(|(name, _)| action.kind_of(name) == Some(Kind::Target))
        {
            let advice = match Target::parse(value) {
                Ok(Target::Ref(reference)) => Failure::invalid(format!(
                    "{reference} names an element only in the session where it was seen."
                ))
                .hint(format!("Use a selector for the {name}; `y` in the console copies one.")),
                Ok(Target::Selector(selector)) if selector.is_fragile() => {
                    Failure::invalid("This picks by position, which breaks when rows move.")
                        .hint("Give the element a test id.")
                }
                _ => continue,
            };
            self.report(Severity::Warning, span_of(value), advice);
        }
        if let Some(comment) = words.iter().find(|word| word.text == "#" && !word.quoted) {
            let advice = Failure::invalid("This `#` and what follows are part of the text.")
                .hint(COMMENT_HINT);
            self.report(Severity::Warning, comment.span.start..whole.end, advice);
        }
        let is_in_text = |word: &&Word| {
            let name = word.text.strip_prefix("--").filter(|_| !word.quoted);
            name.is_some_and(|name| action.spec.flag(name).is_some() && !action.has(name))
        };
        if let Some(flag) =
            words.iter().find(is_in_text).filter(|_| action.spec.script_flags.is_some())
        {
            let advice =
                Failure::invalid("In a script this is part of the text, as it is to agent-device.");
            self.report(
                Severity::Warning,
                flag.span.clone(),
                advice.hint("Remove it, or put it in quotes."),
            );
        }
        let protected = |word: &&Word| {
            word.quoted && action.spec.flags().any(|flag| word.text == format!("--{}", flag.name))
        };
        let quoted_flag = words
            .iter()
            .find(protected)
            .map(|word| format!("agent-device reads {} as a flag despite its quotes", word.text));
        let alias = (words[0].text != words[0].text.to_lowercase())
            .then(|| "agent-device wants commands in lower case".to_owned());
        if let Some(reason) = action.unportable().or(quoted_flag).or(alias) {
            self.report(
                Severity::Portability,
                whole,
                Failure::invalid(format!("{reason}."))
                    .hint("Rewrite this step, or run it with tapdeck."),
            );
        }
    }

    fn annotate(&mut self, json: &str) -> Result<()> {
        let describes =
            |target: &Value| target["role"].is_string() && target["verification"].is_string();
        let parsed = serde_json::from_str::<Value>(json).unwrap_or_default();
        if !(describes(&parsed)
            || describes(&parsed["source"]) && describes(&parsed["destination"]))
        {
            return Err(Failure::invalid(
                "This annotation is not JSON with a `role` and a `verification`.",
            )
            .hint("Remove it; annotations are optional."));
        }
        self.annotation = Some((self.source.clone(), json.into()));
        Ok(())
    }

    fn expect_no_annotation(&mut self) {
        if let Some((source, _)) = self.annotation.take() {
            let failure = Failure::invalid("An annotation must be directly above its step.")
                .hint("Move it there, or remove it.");
            self.plan.diagnostics.push(Diagnostic {
                severity: Severity::Error,
                span: 0..source.text.len(),
                source,
                failure,
            });
        }
    }

    fn define(&mut self, definition: &str) -> Result<()> {
        if !self.in_header {
            return Err(
                Failure::invalid("`env` comes after a step.").hint("Move it above the first step.")
            );
        }
        let usage = "Write env KEY=VALUE, with a key of capitals, digits and `_` that does not \
                     start with AD_.";
        let is_key = |key: &str| {
            key.starts_with(|c: char| !c.is_ascii_digit())
                && !key.starts_with("AD_")
                && key.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
        };
        let (key, value) = definition
            .split_once('=')
            .filter(|(key, _)| is_key(key))
            .ok_or_else(|| Failure::invalid("This is not a variable's definition.").hint(usage))?;
        let value = match value.starts_with('"') {
            true => serde_json::from_str(value).map_err(|_| {
                Failure::invalid("The value is not one JSON string.")
                    .hint("Close its quote, and escape quotes inside it.")
            })?,
            false => value.to_owned(),
        };
        match self.variables.defaults.insert(key.into(), value) {
            Some(_) => Err(Failure::invalid(format!("{key} is defined twice."))
                .hint("Remove one of the definitions.")),
            None => Ok(()),
        }
    }

    fn set_context(&mut self, pair: &str) -> Result<()> {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        let value = value.to_lowercase();
        let repeated = match &*key.to_lowercase() {
            "platform" if let Ok(platform) = value.parse() => {
                self.variables.defaults.insert("AD_PLATFORM".into(), value.clone());
                self.plan.platform.replace(platform).is_some()
            }
            "timeout" => value
                .parse()
                .ok()
                .filter(|&ms| ms >= 1)
                .is_some_and(|ms| self.plan.timeout_ms.replace(ms).is_some()),
            "retries" => {
                value.parse().is_ok_and(|count| self.plan.retries.replace(count).is_some())
            }
            _ => false,
        };
        match repeated {
            true => Err(Failure::invalid(format!("The context gives {} twice.", text::quote(key)))
                .hint("Remove one of them.")),
            false => Ok(()),
        }
    }

    fn report(&mut self, severity: Severity, span: Range<usize>, failure: Failure) {
        self.plan.diagnostics.push(Diagnostic {
            severity,
            source: self.source.clone(),
            span,
            failure,
        });
    }
}

const COMMENT_HINT: &str = "A comment needs a line of its own.";

fn explain_comment(line: &str, failure: Failure) -> Failure {
    if line.contains(" # ") {
        failure.hint(COMMENT_HINT)
    } else if line.contains(['“', '”', '‘', '’']) {
        failure.hint("The line has curly quotes; scripts use straight ones.")
    } else {
        failure
    }
}
