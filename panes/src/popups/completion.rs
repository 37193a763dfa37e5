//! What the palette suggests: commands, keywords, flags, nodes, paths and earlier lines.

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use itertools::Itertools;
use strum::IntoEnumIterator;
use tapdeck_core::commands::{self, Category, Kind, Spec};
use tapdeck_core::text::quote;
use tapdeck_core::tree::Shown;

use crate::mirror::Mirror;
use crate::panes::tree::fuzzy;
use crate::{Binding, Intent};

const MOST: usize = 60;

#[derive(Clone, Debug, Default)]
pub struct Suggestion {
    pub name: String,
    pub about: String,
    pub keys: String,
    /// The whole line once it is taken.
    pub line: String,
    /// The line is ready to run.
    pub complete: bool,
    pub intent: Option<Intent>,
    pub available: bool,
}

impl Suggestion {
    pub fn new(name: impl Into<String>, about: impl Into<String>, line: String) -> Self {
        Self { name: name.into(), about: about.into(), line, available: true, ..Self::default() }
    }

    pub fn ready(self) -> Self {
        Self { complete: true, ..self }
    }
}

pub struct Sources<'a> {
    pub mirror: &'a Mirror,
    pub bindings: &'a [Binding],
    /// The newest last.
    pub history: &'a [String],
    /// The entries of the folder that the last word is in. Folders end in `/`.
    pub paths: &'a [String],
}

/// Keeps what is like the text, the best first.
pub fn rank(text: &str, all: impl Iterator<Item = Suggestion>) -> Vec<Suggestion> {
    let matcher = SkimMatcherV2::default().ignore_case();
    let score = |suggestion: &Suggestion| {
        let by_name = matcher.fuzzy_match(&suggestion.name, text).map(|score| {
            1_000 + score * 4 - (suggestion.name.len() * usize::from(!text.is_empty())) as i64
        });
        by_name.or_else(|| {
            suggestion
                .about
                .to_lowercase()
                .contains(&text.to_lowercase())
                .then_some(0)
                .filter(|_| text.len() > 2)
        })
    };
    let mut scored: Vec<(i64, Suggestion)> =
        all.filter_map(|suggestion| Some((score(&suggestion)?, suggestion))).collect();
    scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    scored.into_iter().map(|(_, suggestion)| suggestion).take(MOST * 4).collect()
}

pub fn split_last_word(line: &str) -> (&str, &str) {
    line.split_at(line.rfind(' ').map_or(0, |space| space + 1))
}

pub fn takes_path(command: &Spec) -> bool {
    let params = command.forms.iter().flat_map(|form| form.params());
    params
        .map(|param| (param.kind, param.name == "files"))
        .chain(command.flags().map(|flag| (flag.kind, false)))
        .any(|(kind, files)| kind == Kind::Path || files)
}

impl Sources<'_> {
    pub fn for_palette(&self, line: &str) -> Vec<Suggestion> {
        let line = line.trim_start();
        match line.split_once(' ').map(|(name, _)| commands::find(name)) {
            Some(Ok(command)) => self.arguments(command, line),
            _ => self.commands(line),
        }
    }

    pub fn for_path(&self, line: &str) -> Vec<Suggestion> {
        let (before, word) = split_last_word(line);
        let (folder, name) = word.split_at(word.rfind('/').map_or(0, |slash| slash + 1));
        let entries = self.paths.iter().filter(|entry| {
            entry.starts_with(name) && (name.starts_with('.') || !entry.starts_with('.'))
        });
        let written = |path: String| if path.contains(' ') { quote(&path) } else { path };
        entries
            .take(MOST)
            .map(|entry| {
                Suggestion::new(
                    entry,
                    "",
                    format!("{before}{}", written(format!("{folder}{entry}"))),
                )
            })
            .collect()
    }

    fn keys_for(&self, command: &str) -> String {
        let bound = |binding: &&Binding| binding.command.trim_end() == command;
        self.bindings.iter().find(bound).map(|binding| binding.keys.clone()).unwrap_or_default()
    }

    fn commands(&self, text: &str) -> Vec<Suggestion> {
        let earlier = self
            .history
            .iter()
            .rev()
            .take(MOST)
            .map(|line| Suggestion::new(line, "", line.clone()).ready());
        let commands = commands::all()
            .filter(|command| !command.has_category(Category::Local) && command.name != "ask")
            .map(|command| {
                let lacking = self
                    .mirror
                    .status
                    .lacking
                    .iter()
                    .find(|(name, _)| name == command.name)
                    .map(|(_, reason)| format!("Not here: {reason}"));
                let complete = command.forms.iter().all(|form| form.usage.is_empty());
                let suggestion = Suggestion::new(
                    command.name,
                    lacking.as_deref().unwrap_or(command.about),
                    format!("{} ", command.name),
                );
                Suggestion {
                    keys: self.keys_for(&format!(":{}", command.name))
                        + &self.keys_for(command.name),
                    available: lacking.is_none(),
                    complete,
                    ..suggestion
                }
            });
        let intents = Intent::iter()
            .filter(|intent| commands::find(intent.name()).is_err() && *intent != Intent::Palette)
            .map(|intent| Suggestion {
                keys: self.keys_for(intent.name()),
                intent: Some(intent),
                ..Suggestion::new(intent.name(), intent.about(), intent.name().into()).ready()
            });
        let (recent, older) = if text.is_empty() { (3, 0) } else { (0, MOST) };
        let mut ranked = rank(
            text,
            earlier.clone().take(recent).chain(commands).chain(intents).chain(earlier.take(older)),
        );
        ranked.sort_by_key(|suggestion| !suggestion.available);
        ranked
    }

    fn arguments(&self, command: &'static Spec, line: &str) -> Vec<Suggestion> {
        let (before, word) = split_last_word(line);
        let offer =
            |name: String, about: &str| Suggestion::new(&name, about, format!("{before}{name} "));
        if word.starts_with('-') {
            let flags = command.all_flags().filter(|flag| {
                !["json", "session", "platform", "state-dir", "help"].contains(&flag.name)
            });
            return rank(word, flags.map(|flag| offer(format!("--{}", flag.name), flag.about)));
        }
        let given: Vec<&str> = before.split_whitespace().skip(1).collect();
        let flag = given
            .last()
            .and_then(|last| command.flag(last.strip_prefix("--")?))
            .filter(|flag| flag.kind != Kind::Switch);
        let fitting = command.forms.iter().filter(|form| {
            form.params().zip(&given).all(|(param, word)| {
                !matches!(param.kind, Kind::Choice(_))
                    || param.kind.choices().any(|choice| choice == *word)
            })
        });
        let next = fitting
            .filter_map(|form| form.params().nth(given.len()))
            .map(|param| if param.name == "files" { Kind::Path } else { param.kind });
        let kinds: Vec<Kind> = flag.map_or_else(|| next.collect(), |flag| vec![flag.kind]);

        let keywords = kinds.iter().flat_map(|kind| kind.choices()).unique();
        let mut suggestions = rank(word, keywords.map(|keyword| offer(keyword.into(), "")));
        let tree = self.mirror.tree();
        if kinds.contains(&Kind::Target) && !word.contains('=') {
            let found = match word.strip_prefix('@') {
                None if !word.is_empty() => fuzzy(tree, word, Shown::Content),
                _ => tree
                    .indices()
                    .filter(|&at| {
                        Shown::Controls.includes(tree, at)
                            && tree[at].reference.to_string().starts_with(word)
                    })
                    .take(MOST)
                    .collect(),
            };
            suggestions.extend(found.into_iter().take(MOST).map(|at| {
                let row = tree.row_title(at).map(|title| format!("in {title}")).unwrap_or_default();
                Suggestion::new(tree[at].name(), row, format!("{before}{} ", tree[at].reference))
            }));
        }
        if command.name == "select"
            && let Some(picker) =
                given.first().and_then(|word| tree.find(tapdeck_core::tree::Ref::parse(word)?))
        {
            let options = tree[picker].choices().iter().map(|choice| {
                Suggestion::new(
                    &choice.label,
                    "",
                    format!("select {} {}", given[0], quote(&choice.label)),
                )
                .ready()
            });
            suggestions.extend(rank(word, options));
        }
        if kinds.contains(&Kind::Path) || takes_path(command) && word.contains('/') {
            suggestions.extend(self.for_path(line));
        }
        suggestions
    }
}
