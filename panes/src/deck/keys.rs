//! Keys that a mode takes for itself, and the commands that all others are bound to.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use tapdeck_core::feed::KeyRun;

use super::{Deck, Effect, Job, Mode};
use crate::popups::menu::MenuAction;
use crate::{Binding, Intent};

impl Deck {
    /// The keymap layers that apply now, the first taking precedence.
    pub fn layers(&self) -> Vec<&'static str> {
        let layers = self.pane_layers();
        match self.mode {
            Mode::Sheet(_) | Mode::Menu(_) => layers
                .into_iter()
                .filter(|&layer| layer == "question")
                .chain(["popup", "list"])
                .collect(),
            _ => layers,
        }
    }

    /// Offers a key to the current mode. If that does not take it, it is for the keymap.
    pub fn take_key(&mut self, key: KeyEvent) -> bool {
        if !matches!(self.mode, Mode::Typing { .. }) || key.code == KeyCode::Esc {
            self.message = None;
        }
        self.continuations.clear();
        let cancels = key.code == KeyCode::Esc
            || key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL;
        match (&self.mode, key.code) {
            (Mode::Prompt(_), _) if cancels => self.cancel_prompt(),
            (Mode::Prompt(_), _) => self.prompt_key(key),
            (Mode::Hints { .. } | Mode::Typing { .. }, _) if cancels => self.mode = Mode::Panes,
            (Mode::Hints { .. }, KeyCode::Char(letter)) => self.type_hint(letter),
            (Mode::Hints { .. }, _) => {}
            (&Mode::Typing { into_field, run }, _) => self.pass_key(key, into_field, run),
            (Mode::Menu(menu), KeyCode::Char(key)) if let Some(outcome) = menu.by_shortcut(key) => {
                self.choose(outcome)
            }
            _ => return false,
        }
        true
    }

    /// Pasted text is never taken for keys.
    pub fn paste(&mut self, text: &str) {
        match &mut self.mode {
            Mode::Prompt(prompt) => {
                prompt.paste(text);
                self.prompt_changed();
            }
            &mut Mode::Typing { run, .. } => self.act("type", &[("text", text)], Job::Typing(run)),
            _ => self.say("Nothing here takes pasted text. Open the palette, or fill a field."),
        }
    }

    /// Shows which keys can follow the ones pressed so far.
    pub fn await_keys(&mut self, continuations: Vec<Binding>) {
        self.continuations = continuations;
    }

    /// Runs what a key is bound to: an intent, or `:` and a script line.
    pub fn command(&mut self, command: &str) {
        let Some(line) = command.strip_prefix(':') else {
            if let Ok(intent) = command.parse() {
                self.intend(intent);
            }
            return;
        };
        let line = match (line.contains("{ref}"), self.selected_node()) {
            (false, _) => line.into(),
            (true, Some(node)) => line.replace("{ref}", &node.reference.to_string()),
            (true, None) => return self.complain("No node is selected."),
        };
        if line.ends_with(' ') { self.open_palette(&line) } else { self.run_line(&line, Job::Key) }
    }

    pub(super) fn choose(&mut self, outcome: MenuAction) {
        self.mode = Mode::Panes;
        match outcome {
            MenuAction::Line(line) => self.run_line(&line, Job::Key),
            MenuAction::Repair(reference) => self.repair(reference),
            MenuAction::Effect(effect) => self.effects.push(effect),
        }
    }

    pub(super) fn popup_intent(&mut self, intent: Intent) {
        match (&mut self.mode, intent) {
            (_, Intent::Escape) => self.mode = Mode::Panes,
            // No popup may stand between the person and an agent.
            (
                _,
                Intent::Stop | Intent::Takeover | Intent::Allow | Intent::Refuse | Intent::Palette,
            ) => {
                self.mode = Mode::Panes;
                self.intend(intent);
            }
            (Mode::Sheet(_), Intent::RenewNotes) if self.debugger.has_failed() => {
                self.mode = Mode::Panes;
                self.renew_notes();
            }
            (Mode::Sheet(sheet), Intent::Copy) => self.effects.push(Effect::Copy(sheet.text())),
            (Mode::Sheet(sheet), Intent::Reveal) => self
                .effects
                .extend(sheet.request.map(|number| Effect::OpenRequest { number, reveal: true })),
            (Mode::Sheet(sheet), _) => sheet.scroll(intent),
            (Mode::Menu(menu), Intent::OpenRow) => {
                if let Some(outcome) = menu.selected() {
                    self.choose(outcome);
                }
            }
            (Mode::Menu(menu), _) => {
                menu.cursor.steer(intent, menu.items.len(), false);
                if let Some(MenuAction::Repair(reference)) = menu.selected() {
                    self.tree.select(reference);
                }
            }
            _ => {}
        }
    }

    fn pass_key(&mut self, key: KeyEvent, into_field: bool, run: KeyRun) {
        let held = [
            (KeyModifiers::CONTROL, "Control+"),
            (KeyModifiers::ALT, "Alt+"),
            (KeyModifiers::SHIFT, "Shift+"),
        ];
        let name = match key.code {
            KeyCode::Char(c) if into_field && (key.modifiers - KeyModifiers::SHIFT).is_empty() => {
                return self.act(
                    "type",
                    &[("text", &c.to_string()), ("timeout", "200")],
                    Job::Typing(run),
                );
            }
            KeyCode::Char(' ') => "Space".into(),
            KeyCode::Char(c) => c.into(),
            KeyCode::BackTab => "Tab".into(),
            KeyCode::F(number) => format!("F{number}"),
            other => format!("{other:?}"),
        };
        let chord: String = held
            .into_iter()
            .filter(|(modifier, _)| key.modifiers.contains(*modifier))
            .map(|(_, name)| name)
            .chain([&*name])
            .collect();
        self.act("key", &[("key", &chord)], Job::Typing(run));
    }
}
