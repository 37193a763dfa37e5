//! What a console asks of a session besides commands.

use std::path::PathBuf;
use tapdeck_core::notes;

use serde::{Deserialize, Serialize};
use tapdeck_core::failure::{Code, Failure, Result};
use tapdeck_core::feed::Moment;
use tapdeck_core::script::Edit;
use tapdeck_core::streams::Request;
use tapdeck_core::tree::{Patch, Tree};

use crate::{EditedCopy, Role, Session, files};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ScriptOp {
    Edit(Edit),
    Undo,
    /// Replaces a step's notes with what its last run did.
    RenewNotes(u64),
    /// Makes this file the session's script.
    Load(PathBuf),
    /// The same, for a file on another machine.
    LoadCopy {
        name: PathBuf,
        script: String,
    },
    Adopt(EditedCopy),
    /// Does nothing but take in what was edited outside.
    Refresh,
}

fn require_owner(role: Role) -> Result<()> {
    match role {
        Role::Person | Role::Lessee => Ok(()),
        Role::Watcher | Role::Agent | Role::Guarded => {
            Err(Failure::new(Code::Unauthorized, "This console only watches.")
                .hint("Attach without --read-only to do that."))
        }
    }
}

/// A step that has run gets the effects that it had. One that was refused loses its target note.
fn renewed(own: Vec<&str>, fresh: Option<Vec<String>>) -> Vec<String> {
    let is_effect = |note: &str| notes::body_of(note).is_some_and(notes::is_effect);
    let is_target = |note: &str| notes::body_of(note).is_some_and(notes::is_target);
    let kept = own
        .into_iter()
        .filter(|note| if fresh.is_some() { !is_effect(note) } else { !is_target(note) })
        .map(String::from);
    kept.chain(fresh.iter().flatten().filter(|note| is_effect(note)).cloned()).collect()
}

impl Session {
    /// Its path, and all of it.
    pub fn script(&self) -> (String, String) {
        let script = &mut self.recorder.lock().script;
        (script.path().display().to_string(), script.document().contents())
    }

    pub fn adopt(&self, copy: &EditedCopy) -> Result<()> {
        let adopted = self.recorder.lock().adopt(copy, &self.dir);
        self.store.announce();
        adopted
    }

    /// Gives the script's path afterwards.
    pub fn edit_script(&self, op: ScriptOp, role: Role) -> Result<PathBuf> {
        require_owner(role)?;
        let fresh =
            if let ScriptOp::RenewNotes(line) = op { self.notes_of_last_run(line) } else { None };
        let mut recorder = self.recorder.lock();
        let edited = match op {
            ScriptOp::RenewNotes(line) => {
                let notes =
                    renewed(recorder.script.document().notes_of(line).unwrap_or_default(), fresh);
                recorder.script.edit(&Edit::Notes(line, notes), true)
            }
            ScriptOp::Edit(edit) => recorder.script.edit(&edit, true),
            ScriptOp::Undo => recorder.script.undo(),
            ScriptOp::Load(path) => {
                recorder.follows_app = false;
                recorder.script.load(&path)
            }
            ScriptOp::LoadCopy { name, script } => {
                let name = name.file_name().unwrap_or_default().display();
                let path = self.dir.join(format!("{:08x}-{name}", fastrand::u32(..)));
                files::write_whole(&path, script.as_bytes(), false)
                    .and_then(|()| recorder.script.load(&path))
            }
            ScriptOp::Adopt(copy) => recorder.adopt(&copy, &self.dir),
            ScriptOp::Refresh => recorder.script.take_in_outside_edit().map(drop),
        };
        self.store.announce();
        edited.map(|()| recorder.script.path().into())
    }

    /// The screen as a step left it.
    pub fn moment(&self, step: u64) -> Result<Moment> {
        let moment =
            self.store.history().moments.iter().find(|moment| moment.step == step).cloned();
        let moment = moment.ok_or_else(|| {
            Failure::failed("That moment is too far back to be kept.").hint("Choose a later step.")
        })?;
        let tree = self.store.masked(Patch::between(&Tree::default(), &moment.tree));
        Ok(Moment { step, until: moment.until, tree, picture: moment.picture })
    }

    /// Revealing shows headers, cookies and tokens, but never what was typed as a secret.
    pub fn request(&self, number: u64, reveal: bool, role: Role) -> Result<Request> {
        if reveal {
            require_owner(role)?;
        }
        let request = self.store.history().requests.get(number).cloned();
        let request = request.ok_or_else(|| {
            Failure::failed("That request is too far back to be kept.")
                .hint("Make the app send it again.")
        })?;
        Ok(if reveal {
            self.store.secrets.read().revealed(request)
        } else {
            self.store.masked(request)
        })
    }
}
