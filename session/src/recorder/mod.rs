//! Decides what goes into the script. It takes steps from any source.

mod script_file;

use std::path::Path;

use serde::{Deserialize, Serialize};
use tapdeck_core::commands::Recorded;
use tapdeck_core::failure::{Delivery, Result};
use tapdeck_core::script::{Edit, escape_variables};
use tapdeck_core::secrets::Secrets;
use tapdeck_core::text;
use tapdeck_core::tree::Ref;

pub use self::script_file::ScriptFile;
use crate::files;

pub struct Recorder {
    pub script: ScriptFile,
    /// Nothing is written for a session whose first `open` fails.
    has_begun: bool,
    /// The latest action was a new step, so what the app does in answer belongs in the script too.
    pub follows_app: bool,
    /// With the line that holds it.
    typing: Option<(Typing, Option<u64>)>,
    /// The fingerprints of the script before and after the latest edit of a copy.
    adopted: Option<(u64, u64)>,
}

pub struct TakenStep<'a> {
    pub line: &'a str,
    pub source: StepSource,
    /// If it failed, how far its input got.
    pub failed: Option<Delivery>,
    /// Set if later keys may continue it.
    pub typing: Option<Typing>,
}

#[derive(Clone, Copy)]
pub enum StepSource {
    Order(Recorded),
    /// This line of the script itself is being run.
    Script(u64),
    /// The app did something that a replay must follow, such as opening a tab.
    App,
}

/// Keys typed one after another into one field, which make one step.
#[derive(Clone)]
pub struct Typing {
    pub field: Ref,
    /// `fill` for the boxes of a code, and else `type`.
    pub verb: &'static str,
    pub text: String,
    /// What the field held before the first key.
    pub old: String,
    /// The field has taken each key as it came, and added nothing.
    pub is_verbatim: bool,
    /// Its number in the journal, or 0 until it has one.
    pub step: u64,
}

impl Typing {
    pub fn begin(field: Ref, verb: &'static str, old: String) -> Self {
        Self { field, verb, old, text: String::new(), is_verbatim: true, step: 0 }
    }
}

/// A copy of the script on another machine, which its user has changed.
#[derive(Clone, Serialize, Deserialize)]
pub struct EditedCopy {
    /// The script's path in the session.
    pub of: String,
    /// The length and fingerprint of the script before the edit.
    pub base: (usize, u64),
    pub script: String,
}

impl Recorder {
    pub fn new(script: ScriptFile) -> Self {
        Self { script, has_begun: false, follows_app: false, typing: None, adopted: None }
    }

    pub fn begin(&mut self) {
        self.has_begun = true;
    }

    /// The typing that a next key may continue.
    pub fn typing(&self) -> Option<&Typing> {
        self.typing.as_ref().map(|(typing, _)| typing)
    }

    /// Gives the line that holds the step, if one does, and whether the script is on disk.
    pub fn take(
        &mut self,
        TakenStep { line, source, failed, typing }: TakenStep,
    ) -> (Option<u64>, Result<()>) {
        let continues = |(earlier, _): &(Typing, _)| {
            typing.as_ref().is_some_and(|now| now.step == earlier.step)
        };
        let continued = self.typing.take().filter(continues).and_then(|(_, line)| line);
        let (id, saved) = match (source, failed) {
            (StepSource::Script(id), _) => (Some(id), Ok(())),
            (_, Some(Delivery::NotSent)) => (None, Ok(())),
            _ if !self.wants(source, line) => (None, Ok(())),
            // It may have changed the app, so a reader must know of it, but it would fail a replay.
            (_, Some(delivery)) => {
                (None, self.script.record(&format!("# failed ({delivery}): {line}")).1)
            }
            (_, None) if let Some(id) = continued => {
                (continued, self.script.edit(&Edit::Replace(id, line.into()), false))
            }
            (_, None) => {
                let (id, saved) = self.script.record(line);
                (Some(id), saved)
            }
        };
        self.typing = typing.filter(|_| failed.is_none()).map(|typing| (typing, id));
        (id, saved)
    }

    fn wants(&mut self, source: StepSource, line: &str) -> bool {
        match source {
            _ if !self.has_begun => false,
            StepSource::Order(Recorded::Always) => true,
            StepSource::App => self.follows_app,
            StepSource::Order(Recorded::UnlessRepeated) => self.last_step() != Some(line),
            StepSource::Order(Recorded::Never) | StepSource::Script(_) => false,
        }
    }

    fn last_step(&mut self) -> Option<&str> {
        self.script.document().steps().next_back().map(|last| last.text.trim())
    }

    /// Ends a script that this session has made. If that cannot be written, closing tries once
    /// more.
    pub fn record_close(&mut self) {
        if self.script.is_own() && self.last_step().is_some_and(|last| last != "close") {
            let _ = self.script.record_last("close");
        }
    }

    /// Takes a new secret out of what was written before it was known, as when it first went into
    /// the wrong field.
    pub fn conceal(&mut self, secret: &str, secrets: &Secrets) {
        let entered = text::quote(&escape_variables(secret));
        if self.script.is_own()
            && secrets.are_spelled_in(secret)
            && self.script.document().contents().contains(&entered)
        {
            self.script.rewrite(|line| {
                if line.contains(&entered) { secrets.as_variables(line) } else { line.into() }
            });
        }
    }

    /// Takes in an edit of a copy, and keeps the steps that were recorded while it was made. A
    /// script that has changed in other ways meanwhile is first saved in `backups`.
    pub fn adopt(&mut self, copy: &EditedCopy, backups: &Path) -> Result<()> {
        let EditedCopy { of, base: (length, fingerprint), script } = copy;
        let (path, own) = (self.script.path().to_owned(), self.script.document().contents());
        // An edit comes again if the answer to it was lost.
        let edit = Some((*fingerprint, files::fingerprint(script.as_bytes())));
        if path.as_os_str() != of.as_str() || self.adopted == edit && own.starts_with(script) {
            return Ok(());
        }
        let since = own
            .split_at_checked(*length)
            .filter(|(base, _)| files::fingerprint(base.as_bytes()) == *fingerprint)
            .map(|(_, since)| since);
        if since.is_none() {
            files::write_whole(
                &backups.join(format!("replaced-{}.ad", files::timestamp())),
                own.as_bytes(),
                true,
            )?;
        }
        let gap = if script.ends_with('\n') || since.is_none_or(str::is_empty) { "" } else { "\n" };
        files::write_whole(
            &path,
            format!("{script}{gap}{}", since.unwrap_or_default()).as_bytes(),
            true,
        )?;
        self.adopted = edit;
        self.script.take_in_outside_edit().map(drop)
    }
}
