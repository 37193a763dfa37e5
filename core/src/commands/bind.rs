//! Fits the words of a line to one of a command's forms.

use std::ops::Range;

use itertools::Itertools;

use super::action::Fields;
use super::{Action, Flag, Form, Kind, Param, Spec, Word, find};
use crate::failure::{Failure, Result};
use crate::text;

/// A target spans this many words at most, which keeps fitting linear.
const LONGEST_TARGET: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// The shell or the palette.
    Typed,
    /// A script file, which means what it means to agent-device.
    Script,
}

/// A failure, and the part of the line that caused it.
#[derive(Clone, Debug)]
pub struct Misfit {
    pub span: Range<usize>,
    pub failure: Failure,
}

impl From<Misfit> for Failure {
    fn from(misfit: Misfit) -> Self {
        misfit.failure
    }
}

/// The first word names the command.
pub fn bind(words: &[Word], dialect: Dialect) -> Result<Action, Misfit> {
    let (name, rest) = words
        .split_first()
        .ok_or_else(|| Misfit { span: 0..0, failure: Failure::invalid("The line is empty.") })?;
    let command = find(&name.text).map_err(|failure| at(name, failure))?;
    let (mut positionals, flags) = split_flags(command, rest, dialect)?;
    if dialect == Dialect::Script {
        read_as_agent_device(command, &mut positionals);
    }
    let mut fitter = Fitter {
        command,
        words: &positionals,
        line_end: words.last().unwrap_or(name),
        furthest: None,
    };
    for form in forms_for(command, positionals.first()) {
        let params: Vec<Param> = form.params().collect();
        if let Some(mut fields) = fitter.fit(&params, 0) {
            fields.extend(flags);
            return Ok(Action { spec: command, form, fields });
        }
    }
    let misfit = fitter.furthest.map_or_else(
        || at(name, Failure::invalid("The arguments do not fit.")),
        |(_, misfit)| misfit,
    );
    let misfit =
        positionals.first().and_then(|word| unknown_keyword(command, word)).unwrap_or(misfit);
    Err(Misfit { failure: command.with_usage(misfit.failure), ..misfit })
}

/// Where every form begins with a keyword, a wrong one is told from those of all the forms.
fn unknown_keyword(command: &Spec, word: &Word) -> Option<Misfit> {
    let firsts: Vec<Param> = command.forms.iter().filter_map(|form| form.params().next()).collect();
    let mut keywords: Vec<&str> = Vec::new();
    for first in &firsts {
        first.kind.choices().next()?;
        let new: Vec<&str> =
            first.kind.choices().filter(|keyword| !keywords.contains(keyword)).collect();
        keywords.extend(new);
    }
    // `find` may begin with any text.
    if firsts.len() < 2
        || firsts[0].name == "by"
        || keywords.iter().any(|keyword| keyword.eq_ignore_ascii_case(&word.text))
    {
        return None;
    }
    let failure = Failure::invalid(format!(
        "`{}` takes one of {}, not {}.",
        command.name,
        keywords.join(", "),
        text::quote(&word.text)
    ));
    Some(at(word, failure.suggest(&word.text, keywords)))
}

fn at(word: &Word, failure: Failure) -> Misfit {
    Misfit { span: word.span.clone(), failure }
}

/// A keyword at the start commits to the forms that begin with it, so a typo after it is an error.
fn forms_for(command: &'static Spec, first: Option<&Word>) -> Vec<&'static Form> {
    let begins = |form: &&Form| {
        let keyword =
            form.params().next().filter(|param| param.name != "by").map(|param| param.kind);
        // `wait "log"` has always waited for that text, so quotes protect it from our keywords.
        let word = first.filter(|word| !(word.quoted && form.ours && command.name == "wait"));
        keyword.zip(word).is_some_and(|(kind, word)| {
            kind.choices().any(|choice| choice.eq_ignore_ascii_case(&word.text))
        })
    };
    let committed: Vec<&Form> = command.forms.iter().filter(begins).collect();
    let open = |form: &&Form| !(form.ours && command.name == "wait");
    if committed.is_empty() { command.forms.iter().filter(open).collect() } else { committed }
}

fn split_flags(
    command: &Spec,
    words: &[Word],
    dialect: Dialect,
) -> Result<(Vec<Word>, Fields), Misfit> {
    let allowed = command.script_flags.filter(|_| dialect == Dialect::Script);
    let (mut positionals, mut fields) = (Vec::new(), Fields::new());
    let mut words = words.iter();
    while let Some(word) = words.next() {
        if word.text == "--" && !word.quoted && allowed.is_none() {
            positionals.extend(words.by_ref().cloned());
            break;
        }
        let (written, attached) = word
            .text
            .split_once('=')
            .map_or((&*word.text, None), |(name, value)| (name, Some(value)));
        let flag = command.all_flags().find(|flag| is_written_as(flag, written));
        let flag = flag.filter(|flag| {
            allowed.is_none_or(|allowed| allowed.contains(&flag.name) || flag.name == "timeout")
        });
        let Some(flag) = flag.filter(|_| !word.quoted) else {
            if word.text.starts_with("--")
                && !word.quoted
                && allowed.is_none()
                && dialect_refuses(command, dialect)
            {
                return Err(at(word, unknown_flag(command, written)));
            }
            positionals.push(word.clone());
            continue;
        };
        let value = match attached {
            Some(value) => value,
            None if flag.kind == Kind::Switch => "true",
            None => {
                &words
                    .next()
                    .ok_or_else(|| at(word, Failure::invalid(format!("{written} needs a value."))))?
                    .text
            }
        };
        let value = if flag.kind == Kind::List {
            let mut items: Vec<String> = fields
                .get(flag.name)
                .and_then(|list| serde_json::from_str(list).ok())
                .unwrap_or_default();
            items.push(value.into());
            serde_json::Value::from(items).to_string()
        } else {
            accept(flag.kind, flag.name, value).map_err(|failure| at(word, failure))?
        };
        fields.insert(flag.name.into(), value);
    }
    Ok((positionals, fields))
}

/// In a script, agent-device drops whatever `snapshot` does not know, and whatever follows a ref or
/// a point.
fn dialect_refuses(command: &Spec, dialect: Dialect) -> bool {
    dialect == Dialect::Typed || !matches!(command.name, "snapshot" | "press" | "get")
}

fn is_written_as(flag: &Flag, written: &str) -> bool {
    match written.strip_prefix("--") {
        Some(long) => long == flag.name,
        None => flag.short.is_some_and(|letter| {
            written.strip_prefix('-').is_some_and(|rest| rest.chars().eq([letter]))
        }),
    }
}

fn unknown_flag(command: &Spec, written: &str) -> Failure {
    let failure =
        Failure::invalid(format!("`{}` has no flag {}.", command.name, text::quote(written)));
    match text::closest(written.trim_start_matches('-'), command.all_flags().map(|flag| flag.name))
    {
        Some(close) => failure.hint(format!("Did you mean --{close}?")),
        None => failure.hint(format!(
            "See `tapdeck help {}`. If it is text, put it after `--`.",
            command.name
        )),
    }
}

/// Where agent-device's script reader differs from what the usage suggests.
fn read_as_agent_device(command: &Spec, words: &mut Vec<Word>) {
    let is_ref = words.first().is_some_and(|word| word.text.starts_with('@'));
    let is_point =
        words.len() >= 2 && words[..2].iter().all(|word| word.text.parse::<f32>().is_ok());
    match command.name {
        "snapshot" => words.clear(),
        "press" if is_point => words.truncate(2),
        "fill" if is_point && words.len() == 2 => {
            words.push(Word { text: String::new(), ..words[1].clone() })
        }
        // `fill @e3 Email hello` names the label, then the text.
        "fill" if is_ref && words.len() > 2 => {
            words.remove(1);
        }
        // Only the first word is the selector, even if the next ones look like terms.
        "fill" if words.len() > 2 && Kind::Target.accept("", &words[0].text).is_ok() => {
            words[1].text = join(&words[1..]);
            words.truncate(2);
        }
        _ => {}
    }
}

fn join(words: &[Word]) -> String {
    words.iter().map(|word| word.text.as_str()).join(" ")
}

/// A variable that has no value yet could stand for anything.
fn accept(kind: Kind, name: &str, value: &str) -> Result<String> {
    kind.accept(name, value).or_else(|failure| {
        if value.contains(crate::script::UNSET) { Ok(value.into()) } else { Err(failure) }
    })
}

struct Fitter<'a> {
    command: &'a Spec,
    words: &'a [Word],
    line_end: &'a Word,
    /// The complaint from the attempt that got through the most words.
    furthest: Option<(usize, Misfit)>,
}

impl Fitter<'_> {
    fn fit(&mut self, params: &[Param], start: usize) -> Option<Fields> {
        let rest = &self.words[start..];
        let Some((param, later)) = params.split_first() else {
            if let Some(extra) = rest.first() {
                self.complain(
                    start,
                    extra,
                    Failure::invalid(format!(
                        "{} is one argument too many.",
                        text::quote(&extra.text)
                    )),
                );
            }
            return rest.is_empty().then(Fields::new);
        };
        for count in word_counts(param, later, rest) {
            let taken = &rest[..count];
            let value = match param.kind {
                Kind::List => {
                    serde_json::Value::from_iter(taken.iter().map(|word| word.text.as_str()))
                        .to_string()
                }
                _ => join(taken),
            };
            match accept(param.kind, &param.name, &value) {
                Ok(value) => {
                    if let Some(mut fields) = self.fit(later, start + count) {
                        fields.insert(param.name.clone(), value);
                        return Some(fields);
                    }
                }
                // A bad selector explains more than the word left over after its good start.
                Err(failure) if param.kind == Kind::Target => {
                    self.complain(start + count, &taken[0], failure)
                }
                Err(failure) => self.complain(start, &taken[0], failure),
            }
        }
        if !param.optional {
            if rest.is_empty() {
                let failure =
                    Failure::invalid(format!("`{}` needs its {}.", self.command.name, param.name));
                self.complain(start, self.line_end, failure);
            }
            return None;
        }
        let mut fields = self.fit(later, start)?;
        fields.extend(param.default().map(|keyword| (param.name.clone(), keyword.into())));
        Some(fields)
    }

    fn complain(&mut self, progress: usize, word: &Word, failure: Failure) {
        if self.furthest.as_ref().is_none_or(|(most, _)| progress > *most) {
            self.furthest = Some((progress, at(word, failure)));
        }
    }
}

/// How many of the words a parameter may take, the likeliest first.
fn word_counts(param: &Param, later: &[Param], words: &[Word]) -> Vec<usize> {
    let available =
        words.len().saturating_sub(later.iter().filter(|param| !param.optional).count());
    let most = available.max(1).min(words.len());
    match param.kind {
        _ if most == 0 => Vec::new(),
        Kind::Target if words[0].text.starts_with('@') && later.is_empty() => vec![most],
        Kind::Target if words[0].text.starts_with('@') => vec![1],
        Kind::Target if param.many_words => (1..=most.min(LONGEST_TARGET)).rev().collect(),
        Kind::Target => (1..=most.min(2)).collect(),
        // Leave the last word to an optional number that follows, as in `wait text Done 500`.
        _ if param.many_words && !later.is_empty() && most > 1 => vec![most - 1, most],
        _ if param.many_words => vec![most],
        _ => vec![1],
    }
}
