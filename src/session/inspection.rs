//! What a console asks of a session besides commands.

use std::sync::Arc;

use tapdeck_core::failure::{Code, Failure, Result};
use tapdeck_core::feed::Moment;
use tapdeck_core::streams::Request;
use tapdeck_core::tree::{Patch, Tree};

use super::Session;
use crate::protocol::{Op, Output, Role, ScriptOp};

impl Session {
    pub async fn serve_console(self: &Arc<Self>, op: Op, role: Role) -> Result<Output> {
        let needs_person = matches!(op, Op::Script(_) | Op::Request { reveal: true, .. });
        if needs_person && role != Role::Person {
            return Err(Failure::new(Code::Unauthorized, "This console only watches.")
                .hint("Attach without --read-only to do that."));
        }
        let answer = Output::default();
        match op {
            Op::Script(op) => self.edit_script(op).map(|()| answer),
            Op::Request { number, reveal } => Ok(answer.with(self.request(number, reveal)?)),
            Op::Moment { step } => {
                let moment = self.store.history().moments.iter().find(|moment| moment.step == step).cloned();
                let moment = moment.ok_or_else(|| Failure::failed("That moment is too far back to be kept."))?;
                let tree = self.store.masked(Patch::between(&Tree::default(), &moment.tree));
                Ok(answer.with(Moment { step, until: moment.until, tree, picture: moment.picture }))
            }
            Op::Obstacle(reference) => {
                Ok(Output::new(self.store.masked(self.obstacle(reference).await.unwrap_or_default())))
            }
            _ => Err(Failure::invalid("That is not a console's question.")),
        }
    }

    fn edit_script(&self, op: ScriptOp) -> Result<()> {
        let mut recording = self.recording.lock();
        let edited = match op {
            ScriptOp::Edit(edit) => recording.edit(&edit, true),
            ScriptOp::Undo => recording.undo(),
            ScriptOp::Load(path) => recording.load(&path),
        };
        self.store.announce();
        edited
    }

    /// Revealing shows headers, cookies and tokens, but never what was typed as a secret.
    fn request(&self, number: u64, reveal: bool) -> Result<Request> {
        let request = self.store.history().requests.get(number).cloned();
        let request = request.ok_or_else(|| Failure::failed("That request is too far back to be kept."))?;
        Ok(if reveal { self.store.secrets.read().revealed(request) } else { self.store.masked(request) })
    }
}
