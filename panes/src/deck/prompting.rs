//! The palette, searches and every other line that the person types.

use itertools::Itertools;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use tapdeck_core::commands::Action;
use tapdeck_core::commands::{self, Dialect};
use tapdeck_core::script::{Edit, is_step, read_line};
use tapdeck_core::selector::{Selector, Target};

use super::{Deck, Effect, Job, Mode};
use crate::Intent;
use crate::layout::Pane;
use crate::popups::completion::{self, Sources, Suggestion};
use crate::popups::prompt::{Prompt, PromptKind};

const DEMO: &str = "tapdeck:demo";

impl Prompt {
    pub(crate) fn is_search(&self) -> bool {
        matches!(self.kind, PromptKind::Search(_))
    }
}

impl Deck {
    pub(super) fn open_prompt(&mut self, prompt: Prompt) {
        self.mode = Mode::Prompt(Box::new(prompt));
        self.prompt_changed();
    }

    pub(super) fn open_palette(&mut self, line: &str) {
        self.open_prompt(Prompt::new(PromptKind::Palette, "Command", line));
    }

    pub(super) fn open_search(&mut self) {
        let (pane, text) = match self.focus {
            Pane::Logs => (Pane::Logs, self.logs.filter.clone()),
            Pane::Network => (Pane::Network, self.network.filter.clone()),
            Pane::Tree | Pane::Screen | Pane::Perf | Pane::Script => (Pane::Tree, String::new()),
        };
        self.focus = pane;
        self.open_prompt(Prompt::new(PromptKind::Search(pane), "", &text));
    }

    pub fn open_picker(&mut self) {
        self.open_prompt(Prompt::new(PromptKind::Picker, "Open an app, or join a session", ""));
    }

    /// Returns whether the picker is still open.
    pub fn offer(&mut self, offers: Vec<super::Offer>) -> bool {
        let is_open =
            matches!(&self.mode, Mode::Prompt(prompt) if prompt.kind == PromptKind::Picker);
        let is_same = self
            .offers
            .iter()
            .map(|offer| (&offer.name, &offer.about))
            .eq(offers.iter().map(|offer| (&offer.name, &offer.about)));
        self.offers = offers;
        if is_open && !is_same {
            self.suggest();
        }
        is_open
    }

    pub fn set_paths(&mut self, paths: Vec<String>) {
        self.paths = paths;
        self.suggest();
    }

    pub(super) fn search(&mut self, pane: Pane, text: &str) {
        match pane {
            Pane::Logs => {
                self.logs.filter = text.into();
                self.logs.refilter(&self.mirror);
            }
            Pane::Network => {
                self.network.filter = text.into();
                self.network.refilter(&self.mirror);
            }
            _ if let Some(components) = &mut self.components => components.search(text),
            _ => self.tree.search(text),
        }
    }

    pub(super) fn cancel_prompt(&mut self) {
        let Mode::Prompt(prompt) = std::mem::take(&mut self.mode) else { return };
        match prompt.kind {
            PromptKind::Search(pane) => self.search(pane, ""),
            PromptKind::Picker if self.mirror.status.session.is_empty() => {
                self.effects.push(Effect::Quit { close: false })
            }
            _ => {
                self.tree.clear_highlight();
            }
        }
    }

    pub(super) fn prompt_key(&mut self, key: KeyEvent) {
        let Mode::Prompt(prompt) = &mut self.mode else { return };
        let movement = if key.code == KeyCode::Up { Intent::Up } else { Intent::Down };
        match (key.code, prompt.kind) {
            (KeyCode::Enter, _) | (KeyCode::Char('j'), _)
                if key.code == KeyCode::Enter || key.modifiers == KeyModifiers::CONTROL =>
            {
                return self.submit();
            }
            (KeyCode::Up | KeyCode::Down, PromptKind::Search(pane)) => {
                return self.steer(pane, movement);
            }
            (KeyCode::Up | KeyCode::Down, _) => return prompt.steer(movement),
            (KeyCode::Tab, _) => {
                let Some(line) = prompt
                    .chosen()
                    .or(prompt.suggestions.first())
                    .map(|suggestion| suggestion.line.clone())
                else {
                    return;
                };
                prompt.set_text(&line);
            }
            (KeyCode::Char('u'), _) if key.modifiers == KeyModifiers::CONTROL => {
                prompt.set_text("")
            }
            _ => prompt.edit(key),
        }
        self.prompt_changed();
    }

    pub(super) fn prompt_changed(&mut self) {
        let Mode::Prompt(prompt) = &self.mode else { return };
        let (kind, text) = (prompt.kind, prompt.text().to_owned());
        let command = text
            .split_whitespace()
            .next()
            .and_then(|name| commands::find(name).ok())
            .filter(|_| text.trim_start().contains(' '));
        let remark = match kind {
            PromptKind::Search(pane) => {
                self.search(pane, &text);
                match pane {
                    Pane::Logs => "words, !not".into(),
                    Pane::Network => "status:4 method:post type:fetch is:failed !not".into(),
                    _ => format!("{} found", self.tree.match_count()),
                }
            }
            PromptKind::Palette | PromptKind::EditLine(_) => {
                let matches = self.highlight_typed_selector(&text).map(|count| {
                    format!("{count} {} · ", if count == 1 { "match" } else { "matches" })
                });
                matches.unwrap_or_default()
                    + &command.map(|command| command.usages().join("; ")).unwrap_or_default()
            }
            PromptKind::Picker => {
                "Type an address or an app, such as localhost:3000 or com.example.shop".into()
            }
            _ => String::new(),
        };
        if kind == PromptKind::Load
            || kind == PromptKind::Palette && command.is_some_and(completion::takes_path)
        {
            let (_, word) = completion::split_last_word(&text);
            self.effects.push(Effect::ListFolder(
                word[..word.rfind('/').map_or(0, |slash| slash + 1)].into(),
            ));
        }
        if let Mode::Prompt(prompt) = &mut self.mode {
            prompt.remark = (remark, false);
        }
        self.suggest();
    }

    /// Returns how many elements it matches, if the line has a selector so far.
    fn highlight_typed_selector(&mut self, line: &str) -> Option<usize> {
        self.tree.clear_highlight();
        let whole = read_line(line, &self.variables, Dialect::Typed)
            .ok()
            .and_then(|action| Some(action.parse().ok()?.command.target()?.target.clone()));
        let words = tapdeck_core::script::split(line).ok()?;
        let first = || {
            words
                .iter()
                .skip(1)
                .filter(|word| word.text.contains('='))
                .find_map(|word| Selector::parse(&word.text).ok())
        };
        let selector =
            if let Some(Target::Selector(selector)) = whole { selector } else { first()? };
        self.tree.highlight(selector.candidates(self.mirror.tree()));
        Some(self.tree.match_count())
    }

    fn suggest(&mut self) {
        let Mode::Prompt(prompt) = &mut self.mode else { return };
        let sources = Sources {
            mirror: &self.mirror,
            bindings: &self.bindings,
            history: &self.history,
            paths: &self.paths,
        };
        prompt.suggest(match prompt.kind {
            PromptKind::Palette => sources.for_palette(prompt.text()),
            PromptKind::Load => sources.for_path(prompt.text()),
            PromptKind::Picker => {
                let sessions = self.offers.iter().map(|offer| {
                    Suggestion::new(&offer.name, offer.about.clone(), offer.name.clone())
                });
                let demo = Suggestion::new(DEMO, "Open the bundled shop", DEMO.into());
                completion::rank(prompt.text(), sessions.chain([demo]).map(Suggestion::ready))
            }
            _ => Vec::new(),
        });
    }

    fn submit(&mut self) {
        let Mode::Prompt(mut prompt) = std::mem::take(&mut self.mode) else { return };
        // What was typed runs as it is if it can. Otherwise the best suggestion is meant.
        let stands = match prompt.kind {
            PromptKind::Palette => {
                prompt.text().trim().contains(' ')
                    || read_line(prompt.text(), &self.variables, Dialect::Typed).is_ok()
            }
            _ => !prompt.text().is_empty(),
        };
        let offered = prompt.chosen().or(prompt.suggestions.first().filter(|_| !stands)).cloned();
        if let Some(intent) = offered.as_ref().and_then(|suggestion| suggestion.intent) {
            return self.intend(intent);
        }
        if let Some(suggestion) = offered {
            prompt.set_text(&suggestion.line);
            let is_ready = suggestion.complete
                || prompt.kind == PromptKind::Load && !suggestion.line.ends_with('/');
            if !is_ready {
                return self.open_prompt(*prompt);
            }
        }
        let text = prompt.text().to_owned();
        if matches!(prompt.kind, PromptKind::Palette | PromptKind::EditLine(_)) {
            let dialect =
                if prompt.kind == PromptKind::Palette { Dialect::Typed } else { Dialect::Script };
            let must_read = prompt.kind == PromptKind::Palette || is_step(&text);
            if let Some(failure) =
                read_line(&text, &self.variables, dialect).err().filter(|_| must_read)
            {
                prompt.remark = (failure.message_and_hint(), true);
                return self.mode = Mode::Prompt(prompt);
            }
            self.tree.clear_highlight();
        }
        match prompt.kind {
            PromptKind::Palette => self.run_line(&text, Job::Palette),
            PromptKind::Search(Pane::Tree) => self.tree.end_search(),
            PromptKind::Search(_) => {}
            PromptKind::Fill(field) => {
                self.act("fill", &[("target", &field.to_string()), ("text", &text)], Job::Key)
            }
            PromptKind::EditLine(id) => self.effects.push(Effect::Edit(Edit::Replace(id, text))),
            PromptKind::Comment(id) => self.effects.push(Effect::Edit(Edit::Comment(id, text))),
            PromptKind::Load => {
                self.script.next = None;
                self.effects.push(Effect::Load(text.trim().trim_matches('"').into()));
            }
            PromptKind::Note { answers: Some(id) } if !self.mirror.status.control.taken_over => {
                self.act(
                    "answer",
                    &[("verdict", "allow"), ("question", &id.to_string()), ("text", &text)],
                    Job::Key,
                );
            }
            PromptKind::Note { .. } => self.act("handback", &[("text", &text)], Job::Key),
            PromptKind::Picker => {
                let offered = self
                    .offers
                    .iter()
                    .find(|offer| offer.name == text)
                    .map(|offer| offer.effect.clone());
                let typed = || {
                    Action::new("open", [("app", text.trim())])
                        .ok()
                        .map(|open| Effect::Open(open.into()))
                };
                self.effects.extend(offered.or_else(typed));
            }
        }
    }
}
