//! Keeps what each step did, and writes the lasting part of it under that step's line.

use std::collections::VecDeque;
use std::sync::Arc;

use tapdeck_backends::now;
use tapdeck_core::notes::{Effect, Note, Scene};
use tapdeck_core::streams::Millis;
use tapdeck_core::text::squeeze;
use tapdeck_core::tree::Tree;

use crate::Session;

const MOST_ENTRIES: usize = 2_000;
const MOST_TEXTS: usize = 100;
/// How many requests before and after a step show what the app does anyway.
const REQUESTS_COMPARED: u64 = 1_000;
/// What the app does later can still show a step's write to be routine, but hardly after this.
const REVISED_WITHIN: Millis = 60_000;

/// Where the streams stood when an action began.
#[derive(Clone, Default)]
pub struct Start {
    pub at: Millis,
    pub first_request: u64,
    pub address: String,
    pub enters_text: bool,
}

#[derive(Default)]
pub struct Entry {
    /// Its number in the journal.
    pub step: u64,
    pub line: Option<u64>,
    /// The line is a new one, and so gets its notes unasked.
    pub is_recorded: bool,
    /// Absent for a check.
    pub start: Option<Start>,
    pub notes_effects: bool,
    /// Its target and readiness.
    pub prelude: Vec<Note>,
    /// A dialog, a tab, or for a press a change of the screen.
    pub seen: Option<Effect>,
    /// The notes as we last left them. If the line has others, its user has had their say.
    pub written: Vec<String>,
}

#[derive(Default)]
pub struct Notebook {
    entries: VecDeque<Entry>,
    entered: Vec<String>,
    /// When the last step that could have had a readiness note ended, and what it left on screen.
    pub last_step: (Millis, Arc<Tree>),
    /// What had come by this time has been noted, or was there before the latest action.
    pub noted_until: Millis,
    /// The latest action, also if it has no entry.
    pub start: Start,
    /// The latest entry of text, and the noted effects that have come since.
    typing: Option<(Start, Vec<Effect>)>,
}

impl Notebook {
    pub fn begin(&mut self, start: Start) {
        if start.enters_text {
            self.typing = Some((start.clone(), Vec::new()));
        }
        (self.noted_until, self.start) = (start.at - 1, start);
    }

    /// What has counted for one step cannot count for a later one.
    pub fn claim(&mut self, effect: &Effect) {
        if let Some((_, claimed)) = &mut self.typing
            && !claimed.contains(effect)
        {
            claimed.push(effect.clone());
        }
    }

    /// Keys that continue a step are that step.
    pub fn add(&mut self, entry: Entry, entered: Option<&str>) {
        let continues = self.entries.back().is_some_and(|last| last.step == entry.step);
        if let Some(text) = entered {
            self.entered.pop_if(|_| continues);
            self.entered.drain(..self.entered.len().saturating_sub(MOST_TEXTS));
            self.entered.push(squeeze(text));
        }
        if !continues {
            self.entries.drain(..self.entries.len().saturating_sub(MOST_ENTRIES));
            self.entries.push_back(entry);
        }
    }

    pub fn note_seen(&mut self, step: u64, seen: Effect) {
        if let Some(entry) = self.entries.iter_mut().rfind(|entry| entry.step == step) {
            entry.seen = Some(seen);
        }
    }
}

impl Session {
    fn scene<T>(
        &self,
        notebook: &Notebook,
        start: &Start,
        next: Option<&Start>,
        read: impl FnOnce(&Scene) -> T,
    ) -> T {
        let (secrets, history) = (self.store.secrets.read(), self.store.history());
        let end = next.map_or(history.requests.end(), |next| next.first_request);
        let first =
            start.first_request.saturating_sub(REQUESTS_COMPARED).max(history.requests.first());
        let near = history
            .requests
            .since(first)
            .take_while(|(number, _)| *number < end + REQUESTS_COMPARED);
        let requests: Vec<_> = near.map(|(_, request)| request).collect();
        let place = |number: u64| (number.saturating_sub(first) as usize).min(requests.len());
        read(&Scene {
            from: start.at,
            until: next.map_or_else(now, |next| next.at),
            requests: &requests,
            own_requests: place(start.first_request)..place(end),
            signs: &history.signs.iter().collect::<Vec<_>>(),
            address: &start.address,
            entered: &notebook.entered,
            is_secret: &|part| secrets.are_spelled_in(part),
        })
    }

    /// What the app has done since the latest action began.
    pub(crate) fn latest_scene<T>(&self, read: impl FnOnce(&Scene) -> T) -> T {
        let notebook = self.notebook.lock();
        self.scene(&notebook, &notebook.start, None, read)
    }

    pub(crate) fn has_come_early(&self, effect: &Effect) -> bool {
        let notebook = self.notebook.lock();
        notebook.typing.as_ref().is_some_and(|(start, claimed)| {
            !claimed.contains(effect)
                && self.scene(&notebook, start, None, |scene| scene.has_saved_by_itself(effect))
        })
    }

    fn notes_at(&self, notebook: &Notebook, place: usize) -> Vec<String> {
        let entry = &notebook.entries[place];
        let mut effects = Vec::new();
        if let Some(start) = entry.start.as_ref().filter(|_| entry.notes_effects) {
            let later =
                notebook.entries.range(place + 1..).filter_map(|later| later.start.as_ref());
            let next = later
                .chain([&notebook.start])
                .find(|next| next.at > start.at || next.first_request > start.first_request);
            effects = self.scene(notebook, start, next, |scene| scene.effects());
        }
        if entry.seen == Some(Effect::Tab) {
            effects.retain(|effect| !matches!(effect, Effect::Address(_)));
        }
        let is_only_sign = |seen: &Effect| *seen != Effect::Change || effects.is_empty();
        let seen = entry.seen.clone().filter(is_only_sign);
        let effects = effects.iter().cloned().chain(seen).map(Note::Effect);
        entry.prelude.iter().cloned().chain(effects).map(|note| note.line()).collect()
    }

    /// The notes of each step in the journal, as they would be written now.
    pub fn notes(&self) -> Vec<(u64, Vec<String>)> {
        let notebook = self.notebook.lock();
        let places = 0..notebook.entries.len();
        places
            .map(|place| (notebook.entries[place].step, self.notes_at(&notebook, place)))
            .collect()
    }

    /// Those of the last time that a line of the script ran, if it got as far as acting.
    pub(crate) fn notes_of_last_run(&self, line: u64) -> Option<Vec<String>> {
        let notebook = self.notebook.lock();
        let place = notebook.entries.iter().rposition(|entry| entry.line == Some(line))?;
        notebook.entries[place].start.is_some().then(|| self.notes_at(&notebook, place))
    }

    /// Brings the notes of the latest steps up to date. A failure to save shows with the next step.
    pub(crate) fn write_notes(&self, how_many: usize) {
        let mut notebook = self.notebook.lock();
        for place in (0..notebook.entries.len()).rev().take(how_many) {
            let entry = &notebook.entries[place];
            let is_old =
                entry.start.as_ref().is_some_and(|start| start.at + REVISED_WITHIN < now());
            if is_old && place + 2 < notebook.entries.len() {
                break;
            }
            let Some(line) = entry.line.filter(|_| entry.is_recorded) else { continue };
            let notes = self.notes_at(&notebook, place);
            if notes != entry.written
                && self.recorder.lock().script.revise_notes(line, &entry.written, &notes)
            {
                notebook.entries[place].written = notes;
                self.store.announce();
            }
        }
    }
}
