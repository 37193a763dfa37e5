//! A script being recorded and edited. Lines that no edit touches stay byte for byte.

use crate::notes;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::ad::{annotation_of, is_step};
use crate::failure::{Failure, Result};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Document {
    lines: Vec<Line>,
    issued: u64,
    has_bom: bool,
    /// New steps go above this line, and not at the end.
    pub insert_before: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    /// Stays with the line when it moves or is edited.
    pub id: u64,
    pub text: String,
    ending: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Edit {
    Delete(u64),
    MoveUp(u64),
    MoveDown(u64),
    Replace(u64, String),
    /// Turns a step into a comment, or back.
    ToggleComment(u64),
    /// Adds a comment above a line.
    Comment(u64, String),
    InsertBefore(Option<u64>),
    /// Replaces the notes under a step.
    Notes(u64, Vec<String>),
}

impl Line {
    pub fn is_step(&self) -> bool {
        is_step(&self.text)
    }

    pub fn is_note(&self) -> bool {
        notes::body_of(&self.text).is_some()
    }
}

impl Document {
    /// Takes new contents. Lines that are still there keep their ids.
    pub fn load(&mut self, contents: &str) {
        let mut earlier: rustc_hash::FxHashMap<String, Vec<u64>> = Default::default();
        for line in self.lines.drain(..).rev() {
            earlier.entry(line.text).or_default().push(line.id);
        }
        self.has_bom = contents.starts_with('\u{feff}');
        for whole in contents.strip_prefix('\u{feff}').unwrap_or(contents).split_inclusive('\n') {
            let (text, ending) = whole.split_at(whole.trim_end_matches(['\r', '\n']).len());
            let id = earlier.get_mut(text).and_then(Vec::pop).unwrap_or_else(|| self.next_id());
            self.lines.push(Line { id, text: text.into(), ending: ending.into() });
        }
        self.insert_before = self.insert_before.filter(|&id| self.position(id).is_some());
    }

    /// Goes back to an earlier state, without ever giving out an id again.
    pub fn restore(&mut self, earlier: Self) {
        *self = Self { issued: self.issued.max(earlier.issued), ..earlier };
    }

    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    pub fn steps(&self) -> impl DoubleEndedIterator<Item = &Line> {
        self.lines.iter().filter(|line| line.is_step())
    }

    pub fn position(&self, id: u64) -> Option<usize> {
        self.lines.iter().rposition(|line| line.id == id)
    }

    pub fn contents(&self) -> String {
        let lines = self.lines.iter().flat_map(|line| [line.text.as_str(), &line.ending]);
        self.has_bom.then_some("\u{feff}").into_iter().chain(lines).collect()
    }

    pub fn rewrite_lines(&mut self, rewrite: impl Fn(&str) -> String) {
        for line in &mut self.lines {
            line.text = rewrite(&line.text);
        }
    }

    pub fn notes_of(&self, step: u64) -> Option<Vec<&str>> {
        let at = self.position(step).filter(|&at| self.lines[at].is_step())?;
        Some(
            self.lines[at + 1..self.end_of_notes(at)]
                .iter()
                .map(|note| note.text.as_str())
                .collect(),
        )
    }

    /// Replaces the notes under a step. Gives the bytes to append if the file only grew at its end.
    pub fn set_notes(&mut self, step: u64, notes: &[String]) -> Option<String> {
        let at = self.position(step)?;
        let end = self.end_of_notes(at);
        let kept = self.lines[at + 1..end]
            .iter()
            .zip(notes)
            .take_while(|(own, note)| own.text == **note)
            .count();
        let appends = at + 1 + kept == self.lines.len()
            && self.lines.last().is_some_and(|last| !last.ending.is_empty());
        self.lines.drain(at + 1 + kept..end);
        for (place, note) in notes.iter().enumerate().skip(kept) {
            self.insert(at + 1 + place, note);
        }
        appends.then(|| notes[kept..].iter().flat_map(|note| [note, self.newline()]).collect())
    }

    fn end_of_notes(&self, at: usize) -> usize {
        at + 1 + self.lines[at + 1..].iter().take_while(|line| line.is_note()).count()
    }

    /// Adds a step. Returns its id, and the bytes to append if the file only grew at its end.
    pub fn record(&mut self, text: &str) -> (u64, Option<String>) {
        let before =
            self.insert_before.and_then(|id| self.position(id)).map(|at| self.block(at).start);
        // A step after the closing `close` could never run.
        let closing = || {
            self.steps()
                .next_back()
                .filter(|last| last.text.trim() == "close")
                .and_then(|last| self.position(last.id))
        };
        let place = before.or_else(closing).unwrap_or(self.lines.len());
        let appends = place == self.lines.len()
            && self.lines.last().is_none_or(|last| !last.ending.is_empty());
        let id = self.insert(place, text);
        (id, appends.then(|| format!("{text}{}", self.lines[place].ending)))
    }

    pub fn apply(&mut self, edit: &Edit) -> Result<()> {
        let find = |id: &u64| {
            self.position(*id).ok_or_else(|| {
                Failure::invalid("That line is no longer in the script.")
                    .hint("Choose the line again.")
            })
        };
        let one_line = |text: &str| text.replace(['\r', '\n'], " ");
        match edit {
            Edit::Delete(id) => {
                let block = self.block(find(id)?);
                if self.insert_before == Some(*id) {
                    self.insert_before = self.lines.get(block.end).map(|line| line.id);
                }
                self.lines.drain(block);
            }
            Edit::MoveUp(id) => self.swap_at(self.block(find(id)?).start)?,
            Edit::MoveDown(id) => self.swap_at(self.block(find(id)?).end)?,
            Edit::Replace(id, text) => self.replace(find(id)?, one_line(text)),
            Edit::ToggleComment(id) => {
                let at = find(id)?;
                let text = &self.lines[at].text;
                let toggled = text
                    .trim_start()
                    .strip_prefix('#')
                    .map_or_else(|| format!("# {text}"), |rest| rest.trim_start().into());
                let start = self.block(at).start;
                self.lines[at].text = toggled;
                self.lines.drain(start..at);
            }
            Edit::Comment(id, text) => {
                self.insert(self.block(find(id)?).start, &format!("# {}", one_line(text)));
            }
            Edit::InsertBefore(id) => self.insert_before = *id,
            Edit::Notes(id, notes) => {
                find(id)?;
                self.set_notes(*id, &notes.iter().map(|note| one_line(note)).collect::<Vec<_>>());
            }
        }
        Ok(())
    }

    /// The steps in `range` (from 0) under the script's header, as a script of their own.
    pub fn excerpt(&self, range: Range<usize>) -> Result<String> {
        let steps: Vec<usize> =
            (0..self.lines.len()).filter(|&at| self.lines[at].is_step()).collect();
        let chosen = steps.get(range.start..range.end.min(steps.len())).unwrap_or_default();
        let (Some(&first), Some(&last)) = (chosen.first(), chosen.last()) else {
            return Err(Failure::invalid(format!(
                "That range is empty; the script has steps 1 to {}.",
                steps.len()
            ))
            .hint("Give --from a step that is not after --to."));
        };
        let lines = self.lines[..self.block(steps[0]).start]
            .iter()
            .chain(&self.lines[self.block(first).start..self.block(last).end]);
        Ok(lines.flat_map(|line| [line.text.as_str(), self.newline()]).collect())
    }

    /// A step together with its annotation and notes.
    fn block(&self, at: usize) -> Range<usize> {
        let at = self.lines[..=at].iter().rposition(|line| !line.is_note()).unwrap_or(0);
        let annotates = |at: usize| {
            annotation_of(&self.lines[at].text).is_some()
                && self.lines.get(at + 1).is_some_and(Line::is_step)
        };
        match at.checked_sub(1) {
            _ if annotates(at) => at..self.end_of_notes(at + 1),
            Some(above) if annotates(above) => above..self.end_of_notes(at),
            _ => at..self.end_of_notes(at),
        }
    }

    /// Swaps the blocks on either side of `boundary`.
    fn swap_at(&mut self, boundary: usize) -> Result<()> {
        let in_header = |line: &Line| {
            !line.is_step()
                && !line.text.trim().is_empty()
                && !line.text.trim_start().starts_with('#')
        };
        let neighbours = boundary.checked_sub(1).and_then(|above| self.lines.get(above..=boundary));
        if neighbours.is_none_or(|pair| pair.iter().any(in_header)) {
            return Err(Failure::invalid("The line cannot move further."));
        }
        let (upper, lower) = (self.block(boundary - 1), self.block(boundary));
        self.end_line(lower.end - 1);
        self.lines[upper.start..lower.end].rotate_left(upper.len());
        Ok(())
    }

    /// An annotation or a target note describes the old step, so it goes with it.
    fn replace(&mut self, at: usize, text: String) {
        let (block, is_step) = (self.block(at), self.lines[at].is_step());
        self.lines[at].text = text;
        if is_step {
            let describes_target =
                |line: &mut Line| notes::body_of(&line.text).is_some_and(notes::is_target);
            self.lines.extract_if(at + 1..block.end, describes_target).for_each(drop);
            self.lines.drain(block.start..at);
        }
    }

    fn insert(&mut self, place: usize, text: &str) -> u64 {
        if let Some(above) = place.checked_sub(1) {
            self.end_line(above);
        }
        let line = Line { id: self.next_id(), text: text.into(), ending: self.newline().into() };
        self.lines.insert(place, line);
        self.issued
    }

    fn end_line(&mut self, at: usize) {
        if !self.lines[at].ending.ends_with('\n') {
            self.lines[at].ending = self.newline().into();
        }
    }

    fn newline(&self) -> &'static str {
        if self.lines.first().is_some_and(|line| line.ending == "\r\n") { "\r\n" } else { "\n" }
    }

    fn next_id(&mut self) -> u64 {
        self.issued += 1;
        self.issued
    }
}
