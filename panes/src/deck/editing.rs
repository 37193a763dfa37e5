//! The Script pane's intents.

use tapdeck_core::script::Edit;

use super::debugger::Goal;
use super::{Deck, Effect};
use crate::Intent;
use crate::popups::prompt::{Prompt, PromptKind};

impl Deck {
    /// Carries out an intent that edits or runs the script. Returns false for any other.
    pub(super) fn script_intent(&mut self, intent: Intent) -> bool {
        match intent {
            Intent::Undo => self.effects.push(Effect::Undo),
            Intent::Editor => self.effects.push(Effect::OpenEditor),
            Intent::Load => self.open_prompt(Prompt::new(PromptKind::Load, "Load a script", "")),
            Intent::Range => {
                self.script.range_start =
                    self.script.range_start.xor(self.script.cursor.row(self.script.len()))
            }
            Intent::Save => {
                let range = self
                    .script
                    .chosen_steps()
                    .map(|(from, to)| format!("--from {from} --to {to} "))
                    .unwrap_or_default();
                self.script.range_start = None;
                self.open_palette(&format!("session save-script {range}"));
            }
            Intent::Step => self.debug(Goal::OneStep),
            Intent::Run => self.debug(Goal::End),
            Intent::RenewNotes => self.renew_notes(),
            Intent::Repair => {
                if let Some(reference) = self.selected_node().map(|node| node.reference) {
                    self.repair(reference);
                }
            }
            _ => return self.line_intent(intent),
        }
        true
    }

    /// Those that apply to the selected line.
    fn line_intent(&mut self, intent: Intent) -> bool {
        let (id, text) = self
            .script
            .selected_line(&self.mirror)
            .map(|line| (line.id, line.text.clone()))
            .unwrap_or_default();
        let edit = match intent {
            Intent::Delete => Some(Edit::Delete(id)),
            Intent::MoveDown => Some(Edit::MoveDown(id)),
            Intent::MoveUp => Some(Edit::MoveUp(id)),
            Intent::Disable => Some(Edit::ToggleComment(id)),
            Intent::RecordHere => Some(Edit::InsertBefore(
                Some(id).filter(|_| self.mirror.script.insert_before != Some(id)),
            )),
            Intent::Edit
            | Intent::Comment
            | Intent::Breakpoint
            | Intent::RunToCursor
            | Intent::RunFromHere => None,
            _ => return false,
        };
        if id == 0 {
            self.complain("This step failed, and is not in the script.");
            return true;
        }
        self.script.select_line(id);
        match intent {
            Intent::Edit => {
                self.open_prompt(Prompt::new(PromptKind::EditLine(id), "Edit the line", &text))
            }
            Intent::Comment => self.open_prompt(Prompt::new(
                PromptKind::Comment(id),
                "A comment above the line",
                "",
            )),
            Intent::Breakpoint if !self.script.breakpoints.remove(&id) => {
                self.script.breakpoints.insert(id);
            }
            Intent::RunToCursor => self.debug(Goal::Before(id)),
            Intent::RunFromHere => self.pause_at(Some(id)),
            _ => self.effects.extend(edit.map(Effect::Edit)),
        }
        if self.mirror.past.is_some() {
            self.turn_to(None);
        }
        true
    }
}
