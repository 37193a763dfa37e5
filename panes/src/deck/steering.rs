//! What each intent does, where that is only to change the view.

use strum::VariantArray;

use super::{Deck, Effect, Job, Mode};
use crate::Intent;
use crate::layout::Pane;
use crate::popups::menu::{Menu, MenuAction, MenuItem};
use crate::popups::sheets;

const LAYER_TITLES: [(&str, &str); 11] = [
    ("global", "Everywhere"),
    ("list", "In any list"),
    ("tree", "Tree"),
    ("components", "Tree, showing components"),
    ("screen", "Screen"),
    ("logs", "Logs"),
    ("network", "Network"),
    ("perf", "Perf"),
    ("script", "Script"),
    ("popup", "In a popup"),
    ("question", "When an agent or the app asks"),
];

impl Deck {
    pub fn intend(&mut self, intent: Intent) {
        if matches!(self.mode, Mode::Sheet(_) | Mode::Menu(_)) {
            return self.popup_intent(intent);
        }
        let pane_at =
            |offset: usize| Pane::VARIANTS[(self.focus as usize + offset) % Pane::VARIANTS.len()];
        match intent {
            Intent::Palette => self.open_palette(""),
            Intent::Search => self.open_search(),
            Intent::Help => self.show_help(),
            Intent::NextPane => self.focus = pane_at(1),
            Intent::PreviousPane => self.focus = pane_at(Pane::VARIANTS.len() - 1),
            Intent::FocusTree => self.focus = Pane::Tree,
            Intent::FocusScreen => self.focus = Pane::Screen,
            Intent::FocusLogs => self.focus = Pane::Logs,
            Intent::FocusNetwork => self.focus = Pane::Network,
            Intent::FocusPerf => self.focus = Pane::Perf,
            Intent::FocusScript => self.focus = Pane::Script,
            Intent::Zoom => self.zoomed = !self.zoomed,
            Intent::Layout => (self.arrangement, self.zoomed) = (self.arrangement.next(), false),
            Intent::Wireframe => self.screen.wireframe = !self.screen.wireframe,
            Intent::Escape => self.escape(),
            Intent::Sessions => self.effects.push(Effect::ListSessions),
            Intent::Mouse => self.effects.push(Effect::ToggleMouse),
            Intent::Redraw => self.effects.push(Effect::Redraw),
            Intent::Suspend => self.effects.push(Effect::Suspend),
            Intent::Cancel if self.running > 0 => {
                self.debugger.halt();
                self.effects.push(Effect::Cancel);
            }
            Intent::Quit | Intent::Cancel => self.quit(),
            Intent::Detach => self.effects.push(Effect::Quit { close: false }),
            Intent::Components if self.is_export => self.complain("An export has no components."),
            Intent::Components => {
                self.components = self.components.is_none().then(Default::default);
                self.effects.extend(self.components.is_some().then_some(Effect::FetchComponents));
            }
            Intent::Copy => self.copy_selected(),
            Intent::OpenRow => self.open_selected(),
            Intent::Pause => self.pause(),
            Intent::Detail if self.focus == Pane::Logs => self.logs.change_detail(&self.mirror),
            Intent::Detail => self.tree.change_detail(),
            _ if self.acting_intent(intent) || self.script_intent(intent) => {}
            _ => self.steer(self.focus, intent),
        }
    }

    pub(super) fn steer(&mut self, pane: Pane, intent: Intent) {
        match pane {
            Pane::Tree if let Some(components) = &mut self.components => components.steer(intent),
            Pane::Tree | Pane::Screen => self.tree.steer(intent),
            Pane::Logs if !self.logs.steer(intent, &self.mirror) => self.say("There is none."),
            Pane::Network => {
                self.network.cursor.steer(intent, self.network.len(), true);
            }
            Pane::Script if self.script.cursor.steer(intent, self.script.len(), true) => {
                self.follow_script_selection()
            }
            Pane::Logs | Pane::Script | Pane::Perf => {}
        }
    }

    /// A step that has run shows its moment, and anything else the present.
    pub(super) fn follow_script_selection(&mut self) {
        match self
            .script
            .selected()
            .and_then(|row| row.step)
            .filter(|_| self.script.cursor.selected.is_some())
        {
            Some(step) => self.effects.push(Effect::FetchMoment(step)),
            None if self.mirror.past.is_some() => self.turn_to(None),
            None => {}
        }
    }

    fn escape(&mut self) {
        if self.mirror.past.is_some() {
            self.script.cursor.selected = None;
            return self.turn_to(None);
        }
        match self.focus {
            Pane::Tree if self.components.take().is_some() || self.tree.clear_highlight() => {}
            Pane::Logs if !self.logs.filter.is_empty() => self.search(Pane::Logs, ""),
            Pane::Network if !self.network.filter.is_empty() => self.search(Pane::Network, ""),
            Pane::Script if self.script.range_start.take().is_some() => {}
            _ if self.zoomed => self.zoomed = false,
            _ => self.focus = Pane::Tree,
        }
    }

    fn show_help(&mut self) {
        let own = self.pane_layers().into_iter().rev().nth(2);
        // A popup names its keys on its own frame.
        let mut layers: Vec<_> =
            LAYER_TITLES.into_iter().filter(|(layer, _)| *layer != "popup").collect();
        layers.sort_by_key(|(layer, _)| Some(*layer) != own);
        self.show_sheet(sheets::help(&self.bindings, &layers));
    }

    /// The titles of the keymap's layers, in the order of the manual.
    pub fn layer_titles() -> &'static [(&'static str, &'static str)] {
        &LAYER_TITLES
    }

    fn quit(&mut self) {
        let (status, can_close) = (&self.mirror.status, !self.read_only && !self.is_export);
        let mut others = status.control.agents.clone();
        others.extend((status.control.consoles > 1).then(|| "another console".into()));
        if others.is_empty() && status.opened_by != "you" && !status.opened_by.is_empty() {
            others.push(status.opened_by.clone());
        }
        if others.is_empty() || !can_close {
            return self.effects.push(Effect::Quit { close: can_close });
        }
        let choices = [("Leave it running", false), ("Close it", true)];
        let items = choices.map(|(text, close)| MenuItem {
            text: text.into(),
            outcome: MenuAction::Effect(Effect::Quit { close }),
        });
        self.mode = Mode::Menu(Menu::new(
            "Close the session?",
            format!("It is also used by {}.", others.join(", ")),
            items.into(),
        ));
    }

    fn copy_selected(&mut self) {
        let tree = self.mirror.tree();
        self.effects.extend(match self.focus {
            Pane::Logs => self.logs.selected(&self.mirror).map(|line| {
                Effect::Copy(format!("{}\n{}", line.text, line.detail).trim_end().into())
            }),
            Pane::Network => self.network.selected().map(Effect::CopyRequest),
            Pane::Script => {
                self.script.selected_line(&self.mirror).map(|line| Effect::Copy(line.text.clone()))
            }
            Pane::Tree | Pane::Screen | Pane::Perf => {
                self.tree.selected().map(|at| Effect::Copy(super::acting::selector_for(tree, at)))
            }
        });
    }

    fn open_selected(&mut self) {
        match self.focus {
            Pane::Logs => {
                if let Some(sheet) =
                    self.logs.selected(&self.mirror).map(|line| sheets::log_line(line, &self.zone))
                {
                    self.show_sheet(sheet);
                }
            }
            Pane::Network => self.effects.extend(
                self.network.selected().map(|number| Effect::OpenRequest { number, reveal: false }),
            ),
            Pane::Tree if let Some(components) = &self.components => {
                if let Some(sheet) = components.selected().map(sheets::component) {
                    self.show_sheet(sheet);
                }
            }
            Pane::Tree | Pane::Screen | Pane::Perf | Pane::Script => {
                self.acting_intent(Intent::Inspect);
            }
        }
    }

    fn pause(&mut self) {
        match self.focus {
            Pane::Network => {
                self.network.paused_at =
                    self.network.paused_at.xor(Some(self.mirror.requests.end()));
                self.network.refilter(&self.mirror);
            }
            Pane::Perf => {
                self.perf.paused_at = self.perf.paused_at.xor(Some(self.perf.end(&self.mirror)))
            }
            Pane::Logs | Pane::Tree | Pane::Screen | Pane::Script => {
                self.logs.paused_at = self.logs.paused_at.xor(Some(self.mirror.logs.end()));
                self.logs.catch_up(&self.mirror);
            }
        }
    }

    /// Shows the agent what is selected.
    pub(super) fn point(&mut self) {
        let thing = match self.focus {
            Pane::Logs => self
                .logs
                .selected(&self.mirror)
                .map(|line| format!("the log line {}\n{}", line.text, line.detail)),
            Pane::Network => self
                .network
                .selected()
                .and_then(|number| self.mirror.requests.get(number))
                .map(|request| format!("the request {}", request.summary())),
            Pane::Script => self
                .script
                .selected_line(&self.mirror)
                .map(|line| format!("the step {}", line.text)),
            Pane::Tree | Pane::Screen | Pane::Perf => self.selected_node().map(ToString::to_string),
        };
        if let Some(thing) = thing {
            self.act("point", &[("text", thing.trim_end())], Job::Key);
        }
    }
}
