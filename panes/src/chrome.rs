//! The lines above and below the panes.

use ratatui::prelude::*;
use tapdeck_core::feed::ControlStatus;
use tapdeck_core::text::plural;

use crate::Intent;
use crate::deck::{Deck, Mode};
use crate::draw::{Canvas, plain, span};
use crate::layout::Pane;

impl Deck {
    pub(crate) fn draw_header(&self, canvas: &mut Canvas) {
        let (theme, status, screen) =
            (*canvas.theme, &self.mirror.status, &self.mirror.tree().screen);
        let mut left = vec![span(" tapdeck ", theme.accent.reversed().bold()), plain(" ")];
        if status.session.is_empty() {
            return canvas.row(0, left, Vec::new(), false);
        }
        left.push(span(
            if screen.title.is_empty() { &status.app } else { &screen.title },
            Style::new().bold(),
        ));
        left.push(span(
            format!(" · {} {}x{}", status.device, screen.viewport.width, screen.viewport.height),
            theme.faint,
        ));
        let script = status.script_path.rsplit('/').next().unwrap_or_default();
        let mut right = vec![match &self.mirror.past {
            Some(past) => {
                span(format!(" ◀ PAST, step {} ", past.step), theme.warning.reversed().bold())
            }
            None if self.is_export => span(" EXPORT ", theme.accent.reversed()),
            None if self.read_only => span(" WATCHING ", theme.accent.reversed()),
            None => span(format!("● REC {script}"), theme.error),
        }];
        right.extend(who_has_control(&status.control).filter(|_| !self.is_export).map(
            |(text, urgent)| {
                span(
                    format!("  {text}"),
                    if urgent { theme.warning.bold() } else { theme.reference },
                )
            },
        ));
        right.push(plain(" "));
        canvas.row(0, left, right, false);
    }

    /// What needs the person's attention before anything else.
    pub(crate) fn banner(&self) -> Option<String> {
        let status = &self.mirror.status;
        let key = |intent: Intent| self.key_for(intent).unwrap_or(intent.name());
        if self.is_export {
            return None;
        }
        if let Some(question) = status.control.questions.first() {
            let (verb, yes, no) = if question.needs_approval {
                ("wants to", "allow", "refuse")
            } else {
                ("asks:", "done", "decline")
            };
            return Some(format!(
                "[{} {yes}, {} {no}] {} {verb} {}",
                key(Intent::Allow),
                key(Intent::Refuse),
                question.by,
                question.text
            ));
        }
        let dialog = status.dialog.as_ref().map(|dialog| {
            format!(
                "[{} accept, {} dismiss] The app shows {dialog}",
                key(Intent::Allow),
                key(Intent::Refuse)
            )
        });
        let stopped = status
            .control
            .stopped
            .then(|| format!("Everything is stopped. {} resumes.", key(Intent::Stop)));
        stopped.or(dialog).or(status.trouble.clone())
    }

    pub(crate) fn draw_footer(&self, canvas: &mut Canvas, hidden: &[Pane]) {
        let theme = *canvas.theme;
        let pair = |key: &str, word: &str| {
            [span(format!(" {key}"), theme.accent.bold()), span(format!(" {word} "), theme.faint)]
        };
        let bound =
            |(intent, word): &(Intent, &str)| self.key_for(*intent).map(|key| pair(key, word));
        let always: Vec<Span> = [(Intent::Palette, "command"), (Intent::Help, "help")]
            .iter()
            .filter_map(bound)
            .flatten()
            .collect();
        let left: Vec<Span> = match (&self.mode, &self.message) {
            (Mode::Prompt(prompt), _) if prompt.is_search() => {
                return prompt.draw_in_footer(canvas);
            }
            (Mode::Hints { .. }, _) => [
                vec![
                    span(" HINTS ", theme.warning.reversed()),
                    plain(" Type a control's letters to press it. "),
                ],
                pair("esc", "cancel").into(),
            ]
            .concat(),
            (Mode::Typing { .. }, None | Some((_, false))) => [
                vec![span(" TYPING ", theme.warning.reversed()), plain(" Keys go to the app. ")],
                pair("esc", "done").into(),
            ]
            .concat(),
            (_, Some((message, is_bad))) => {
                vec![span(format!(" {message}"), if *is_bad { theme.error } else { Style::new() })]
            }
            _ if self.running > 0 => [
                vec![span(" Working… ", theme.warning)],
                bound(&(Intent::Cancel, "cancel")).into_iter().flatten().collect(),
            ]
            .concat(),
            _ => {
                let tabs = hidden
                    .iter()
                    .filter(|_| {
                        hidden.len() + 1 < <Pane as strum::VariantArray>::VARIANTS.len()
                            || canvas.area.width > 60
                    })
                    .map(|pane| pair(&pane.number().to_string(), &pane.to_string()));
                let mut room = usize::from(canvas.area.width)
                    .saturating_sub(always.iter().map(Span::width).sum::<usize>() + 1);
                let all = self.likely_intents().iter().filter_map(bound).chain(tabs);
                all.take_while(|pair| {
                    room.checked_sub(pair[0].width() + pair[1].width())
                        .map(|left| room = left)
                        .is_some()
                })
                .flatten()
                .collect()
            }
        };
        let is_long = left.iter().map(Span::width).sum::<usize>() + 22 > canvas.area.width.into()
            && self.message.is_some();
        canvas.row(0, left, if is_long { Vec::new() } else { always }, false);
    }

    /// The few keys that matter now.
    fn likely_intents(&self) -> &'static [(Intent, &'static str)] {
        use Intent::*;
        match self.focus {
            _ if self.mirror.past.is_some() => {
                &[(Escape, "back to live"), (Up, "earlier"), (Down, "later"), (NextPane, "pane")]
            }
            Pane::Tree if self.components.is_some() => {
                &[(OpenRow, "props and state"), (Search, "search"), (Components, "elements")]
            }
            _ if self.is_export => &[
                (FocusScript, "then ↑↓ to step through"),
                (OpenRow, "open"),
                (Search, "search"),
                (NextPane, "pane"),
                (Quit, "quit"),
            ],
            Pane::Tree if self.debugger.has_failed() => {
                &[(Repair, "point the failed step here"), (Press, "press"), (Search, "search")]
            }
            Pane::Tree => &[
                (Press, "press"),
                (Fill, "fill"),
                (Assert, "assert"),
                (Hints, "hints"),
                (Search, "search"),
                (NextPane, "pane"),
                (Copy, "copy selector"),
                (Inspect, "inspect"),
                (Quit, "quit"),
            ],
            Pane::Screen => &[
                (Hints, "hints"),
                (Wireframe, "wireframe"),
                (ScrollDown, "scroll"),
                (Zoom, "zoom"),
                (NextPane, "pane"),
            ],
            Pane::Logs => &[
                (OpenRow, "open"),
                (NextError, "next error"),
                (Search, "filter"),
                (Detail, "level"),
                (Pause, "pause"),
                (Bottom, "follow"),
                (Zoom, "zoom"),
            ],
            Pane::Network => &[
                (OpenRow, "open"),
                (Search, "filter"),
                (Copy, "copy as curl"),
                (Mock, "mock"),
                (Bottom, "follow"),
                (Zoom, "zoom"),
            ],
            Pane::Perf => &[(Pause, "pause"), (Zoom, "zoom"), (NextPane, "pane")],
            Pane::Script => &[
                (Up, "look back"),
                (Step, "step"),
                (Run, "run"),
                (Edit, "edit"),
                (Delete, "delete"),
                (Undo, "undo"),
                (Save, "save"),
                (Load, "load"),
                (Breakpoint, "breakpoint"),
            ],
        }
    }
}

/// Also says whether it is out of the ordinary.
fn who_has_control(control: &ControlStatus) -> Option<(String, bool)> {
    let waiting =
        (control.waiting > 0).then(|| format!("{} waiting", plural(control.waiting, "agent")));
    let state = match control {
        ControlStatus { stopped: true, .. } => Some("STOPPED".into()),
        ControlStatus { taken_over: true, .. } => Some("you have control".into()),
        ControlStatus { approving: true, .. } => Some("approving".into()),
        _ => None,
    };
    let urgent = state.is_some() || waiting.is_some();
    let agents = (!control.agents.is_empty() && waiting.is_none())
        .then(|| format!("with {}", control.agents.join(", ")));
    let parts: Vec<String> = state.into_iter().chain(agents).chain(waiting).collect();
    (!parts.is_empty()).then(|| (parts.join(" · "), urgent))
}
