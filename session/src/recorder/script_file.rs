//! The session's script and its file. Each step is written before its reply is sent, and an edit
//! made outside is taken in and never overwritten.

use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use tapdeck_core::platform::Platform;

use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::script::{Document, Edit, LARGEST_SCRIPT};

use crate::files;

const MOST_UNDOS: usize = 100;

pub struct ScriptFile {
    document: Document,
    path: PathBuf,
    /// In the session's own folder: where the script goes if its file cannot be written.
    home: PathBuf,
    /// The file as we last left or read it. `None` means that it is ours to create.
    stamp: Option<Stamp>,
    may_overwrite: bool,
    loaded: bool,
    /// The document holds more than the file does.
    unsaved: Option<Failure>,
    undo: Vec<Document>,
    /// Grows with every change.
    pub revision: u64,
}

type Stamp = (u64, u64, Option<std::time::SystemTime>);

fn stamp_of(path: &Path) -> Option<Stamp> {
    path.metadata().ok().map(|found| (found.ino(), found.len(), found.modified().ok()))
}

/// By the time that we look, an editor may have added to what we wrote, and that must still show as
/// an edit.
fn stamp_at_length(path: &Path, length: usize) -> Option<Stamp> {
    stamp_of(path).map(|(inode, found, modified)| {
        (inode, if path.is_file() { length as u64 } else { found }, modified)
    })
}

fn refuse_existing(path: &Path, force: bool) -> Result<()> {
    if path.exists() && !force {
        return Err(Failure::invalid(format!("{} already exists.", path.display()))
            .hint("Choose another name, or pass --force."));
    }
    Ok(())
}

impl ScriptFile {
    /// `chosen` is the user's own path, and whether it may be overwritten. Nothing is written until
    /// a first step.
    pub fn new(home: PathBuf, chosen: Option<(PathBuf, bool)>) -> Result<Self> {
        let (path, may_overwrite) = chosen.unwrap_or((home.clone(), false));
        refuse_existing(&path, may_overwrite)?;
        Ok(Self {
            document: Document::default(),
            path,
            home,
            stamp: None,
            may_overwrite,
            loaded: false,
            unsaved: None,
            undo: Vec::new(),
            revision: 0,
        })
    }

    pub fn write_header(&mut self, platform: Platform) {
        self.document.record(&format!("context platform={platform}"));
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn document(&mut self) -> &Document {
        let _ = self.take_in_outside_edit();
        &self.document
    }

    pub fn trouble(&self) -> Option<String> {
        self.unsaved.as_ref().map(Failure::message_and_hint)
    }

    /// Carries the recording on in another file.
    pub fn move_to(&mut self, path: &Path, force: bool) -> Result<()> {
        if path != self.path {
            refuse_existing(path, force)?;
            files::write_whole(path, self.document().contents().as_bytes(), force)?;
            (self.path, self.stamp, self.unsaved) = (path.into(), stamp_of(path), None);
            files::sync_soon(path);
        }
        Ok(())
    }

    /// Makes an existing script the one that is shown, run and added to.
    pub fn load(&mut self, path: &Path) -> Result<()> {
        if files::is_flow(path) {
            return Err(Failure::invalid(
                "The console edits .ad scripts, and this is a Maestro flow.",
            )
            .hint("Run it with `tapdeck replay`."));
        }
        let contents = files::read_text(path, LARGEST_SCRIPT)?;
        let own_path = self.path.clone();
        self.finish()?;
        if self.path != own_path {
            return Err(Failure::failed(format!(
                "Unsaved steps were put in {}.",
                self.path.display()
            ))
            .hint("Load the script again."));
        }
        self.document.load("");
        self.document.load(&contents);
        (self.path, self.stamp, self.loaded) = (path.into(), stamp_of(path), true);
        self.undo.clear();
        self.revision += 1;
        Ok(())
    }

    /// The step is kept in memory even if it cannot be written, and goes out with the next one that
    /// can.
    pub(super) fn record(&mut self, line: &str) -> (u64, Result<()>) {
        let readable = self.take_in_outside_edit();
        let (id, appended) = self.document.record(line);
        // Undoing an edit must not take later steps with it.
        for earlier in &mut self.undo {
            let _ = earlier.record(line);
        }
        let written = readable.and_then(|_| {
            match appended.filter(|_| self.stamp.is_some() && self.unsaved.is_none()) {
                Some(bytes) => self.append(&bytes),
                None => self.save(),
            }
        });
        (id, self.note(written))
    }

    /// Says whether it did, which it does not if the step's notes are no longer the `earlier` ones.
    pub fn revise_notes(&mut self, step: u64, earlier: &[String], notes: &[String]) -> bool {
        let is_readable = self.take_in_outside_edit().is_ok();
        if !is_readable || self.document.notes_of(step).is_none_or(|own| own != earlier) {
            return false;
        }
        for undone in self
            .undo
            .iter_mut()
            .filter(|undone| undone.notes_of(step).is_some_and(|own| own == earlier))
        {
            undone.set_notes(step, notes);
        }
        let written = match self
            .document
            .set_notes(step, notes)
            .filter(|_| self.stamp.is_some() && self.unsaved.is_none())
        {
            Some(bytes) => self.append(&bytes),
            None => self.save(),
        };
        let _ = self.note(written);
        true
    }

    /// Records at the very end, wherever new steps are going.
    pub(super) fn record_last(&mut self, line: &str) -> Result<()> {
        self.document.insert_before = None;
        self.record(line).1
    }

    /// Whether this session made the script, as opposed to loading it.
    pub(super) fn is_own(&self) -> bool {
        !self.loaded
    }

    pub fn edit(&mut self, edit: &Edit, undoable: bool) -> Result<()> {
        self.take_in_outside_edit()?;
        let before = self.document.clone();
        self.document.apply(edit)?;
        if matches!(edit, Edit::InsertBefore(_)) {
            return self.note(self.unsaved.clone().map_or(Ok(()), Err));
        }
        if undoable {
            self.remember(before);
        }
        let saved = self.save();
        self.note(saved)
    }

    /// Cannot be undone. A failure to save shows with the next step.
    pub(super) fn rewrite(&mut self, rewrite: impl Fn(&str) -> String) {
        for document in self.undo.iter_mut().chain([&mut self.document]) {
            document.rewrite_lines(&rewrite);
        }
        let saved = self.save();
        let _ = self.note(saved);
    }

    pub fn undo(&mut self) -> Result<()> {
        self.take_in_outside_edit()?;
        let earlier =
            self.undo.pop().ok_or_else(|| Failure::failed("There is nothing to undo."))?;
        self.document.restore(earlier);
        let saved = self.save();
        self.note(saved)
    }

    /// A last try to get everything on disk, in the session's own folder if need be.
    pub fn finish(&mut self) -> Result<()> {
        if self.unsaved.is_none() || self.take_in_outside_edit().and_then(|_| self.save()).is_ok() {
            self.unsaved = None;
            return Ok(());
        }
        let numbered = (2..).map(|count| self.home.with_file_name(format!("script-{count}.ad")));
        let free = [self.home.clone()].into_iter().chain(numbered).find(|path| !path.exists());
        (self.path, self.stamp) = (free.unwrap_or_default(), None);
        let saved = self.save().map_err(|failure| {
            failure.hint(format!("These steps could not be saved:\n{}", self.document.contents()))
        });
        self.note(saved)
    }

    /// Loads the file if another program has changed it, and returns whether one had.
    pub fn take_in_outside_edit(&mut self) -> Result<bool> {
        let found = stamp_of(&self.path);
        if self.stamp.is_none() || found == self.stamp {
            return Ok(false);
        }
        if found.is_none() {
            self.stamp = None;
            return Ok(false);
        }
        if self.unsaved.is_some() {
            return Err(Failure::failed(format!(
                "{} was edited while steps were waiting to be written to it.",
                self.path.display()
            ))
            .hint("Save this session's version with `session save-script PATH`."));
        }
        let contents = files::read_text(&self.path, LARGEST_SCRIPT)?;
        self.remember(self.document.clone());
        self.document.load(&contents);
        self.stamp = found;
        self.revision += 1;
        Ok(true)
    }

    fn remember(&mut self, document: Document) {
        self.undo.push(document);
        self.undo.drain(..self.undo.len().saturating_sub(MOST_UNDOS));
    }

    fn append(&mut self, bytes: &str) -> Result<()> {
        let appending = files::open_to_append(&self.path).and_then(|mut file| {
            let length = file.metadata()?.len();
            // Half a line would make the whole script unreadable.
            file.write_all(bytes.as_bytes()).inspect_err(|_| drop(file.set_len(length)))
        });
        let added = if appending.is_ok() { bytes.len() } else { 0 };
        self.stamp = stamp_at_length(
            &self.path,
            self.stamp.map_or(0, |(_, length, _)| length as usize) + added,
        );
        appending.map_err(|error| files::cannot("write", &self.path, &error))
    }

    fn save(&mut self) -> Result<()> {
        let contents = self.document.contents();
        files::write_whole(
            &self.path,
            contents.as_bytes(),
            self.stamp.is_some() || self.may_overwrite,
        )?;
        self.stamp = stamp_at_length(&self.path, contents.len());
        Ok(())
    }

    fn note(&mut self, written: Result<()>) -> Result<()> {
        self.revision += 1;
        self.unsaved = written.clone().err();
        files::sync_soon(&self.path);
        written
    }
}
