//! What a console asks of a session besides commands.

use std::sync::Arc;

use tapdeck_core::failure::{Code, Failure, Result};
use tapdeck_core::feed::Moment;
use tapdeck_core::streams::Request;
use tapdeck_core::tree::{Patch, Tree};

use super::Session;
use crate::files;
use crate::protocol::{EditedCopy, Op, Output, Role, ScriptOp};

impl Session {
    pub async fn serve_console(self: &Arc<Self>, op: Op, role: Role) -> Result<Output> {
        let needs_person = matches!(op, Op::Script(_) | Op::Request { reveal: true, .. });
        if needs_person && !matches!(role, Role::Person | Role::Lessee) {
            return Err(Failure::new(Code::Unauthorized, "This console only watches.")
                .hint("Attach without --read-only to do that."));
        }
        let answer = Output::default();
        match op {
            Op::Script(op) => self
                .edit_script(op)
                .map(|()| answer.with(serde_json::json!({ "scriptPath": self.recording.lock().path() }))),
            Op::Request { number, reveal } => Ok(answer.with(self.request(number, reveal)?)),
            Op::Moment { step } => {
                let moment = self.store.history().moments.iter().find(|moment| moment.step == step).cloned();
                let moment = moment.ok_or_else(|| {
                    Failure::failed("That moment is too far back to be kept.").hint("Choose a later step.")
                })?;
                let tree = self.store.masked(Patch::between(&Tree::default(), &moment.tree));
                Ok(answer.with(Moment { step, until: moment.until, tree, picture: moment.picture }))
            }
            Op::Obstacle(reference) => {
                Ok(Output::new(self.store.masked(self.obstacle(reference).await.unwrap_or_default())))
            }
            _ => Err(Failure::invalid("That is not a console's question.")),
        }
    }

    /// Its path, and all of it.
    pub fn script(&self) -> (String, String) {
        let mut recording = self.recording.lock();
        (recording.path().display().to_string(), recording.document().contents())
    }

    /// Takes in a far user's edit, and keeps the steps that were recorded while they made it.
    pub fn adopt(&self, EditedCopy { of, base: (length, fingerprint), script }: &EditedCopy) -> Result<()> {
        let mut recording = self.recording.lock();
        let (path, own) = (recording.path().to_owned(), recording.document().contents());
        // An edit comes again if the answer to it was lost.
        let edit = Some((*fingerprint, files::fingerprint(script.as_bytes())));
        if path.as_os_str() != of.as_str() || self.memory.lock().adopted == edit && own.starts_with(script) {
            return Ok(());
        }
        let since = own
            .split_at_checked(*length)
            .filter(|(base, _)| files::fingerprint(base.as_bytes()) == *fingerprint)
            .map(|(_, since)| since);
        if since.is_none() {
            files::write_whole(&self.dir.join(format!("replaced-{}.ad", files::timestamp())), own.as_bytes(), true)?;
        }
        let gap = if script.ends_with('\n') || since.is_none_or(str::is_empty) { "" } else { "\n" };
        files::write_whole(&path, format!("{script}{gap}{}", since.unwrap_or_default()).as_bytes(), true)?;
        self.memory.lock().adopted = edit;
        self.store.announce();
        recording.take_in_outside_edit().map(drop)
    }

    fn edit_script(&self, op: ScriptOp) -> Result<()> {
        let recording = || self.recording.lock();
        let edited = match op {
            ScriptOp::Edit(edit) => recording().edit(&edit, true),
            ScriptOp::Undo => recording().undo(),
            ScriptOp::Load(path) => recording().load(&path),
            ScriptOp::LoadCopy { name, script } => {
                let path = self.dir.join(format!(
                    "{:08x}-{}",
                    fastrand::u32(..),
                    name.file_name().unwrap_or_default().display()
                ));
                files::write_whole(&path, script.as_bytes(), false).and_then(|()| recording().load(&path))
            }
            ScriptOp::Adopt(edit) => self.adopt(&edit),
            ScriptOp::Refresh => recording().take_in_outside_edit().map(drop),
        };
        self.store.announce();
        edited
    }

    /// Revealing shows headers, cookies and tokens, but never what was typed as a secret.
    fn request(&self, number: u64, reveal: bool) -> Result<Request> {
        let request = self.store.history().requests.get(number).cloned();
        let request = request.ok_or_else(|| {
            Failure::failed("That request is too far back to be kept.").hint("Make the app send it again.")
        })?;
        Ok(if reveal { self.store.secrets.read().revealed(request) } else { self.store.masked(request) })
    }
}
