//! Putting an agent's action or question to the person.

use tapdeck_core::commands::{AgentAccess, Command, PERSON_TIMEOUT};
use tapdeck_core::failure::{Code, Failure, Result};
use tapdeck_core::feed::Question;
use tokio::time::Instant;

use super::Run;
use crate::Role;
use crate::control;

impl Run<'_> {
    /// In approval mode, and before an agent destroys what is the person's.
    pub(super) async fn seek_consent(&mut self, command: &Command) -> Result<()> {
        let control = &self.session.control;
        control.admit(self.client.role)?;
        let status = control.status();
        let wipes = self.policy.agent == AgentAccess::WithConsent;
        let theirs = control.opener.role == Role::Person || status.consoles > 0;
        if !(self.client.role.is_agent() && status.approving
            || self.client.role == Role::Guarded && wipes && theirs)
        {
            return Ok(());
        }
        let refused =
            |message: String| Failure::new(Code::Unauthorized, message).reason("not_allowed");
        if status.consoles == 0 {
            return Err(refused(
                "This needs the person's consent, and no console is attached.".into(),
            )
            .hint("Ask them to run `tapdeck attach`."));
        }
        self.approved = self.preview_target(command).await;
        let question = Question {
            id: 0,
            by: self.client.name.clone(),
            text: self.line(),
            needs_approval: true,
            target: self.approved.map(|(_, element)| element),
        };
        let asked = Instant::now();
        let answer = self.ask(question, asked + PERSON_TIMEOUT).await?;
        self.deadline += asked.elapsed();
        if answer.allowed {
            Ok(())
        } else {
            Err(refused(format!("The person refused. {}", answer.note).trim_end().into()))
        }
    }

    pub async fn ask(
        &self,
        question: Question,
        deadline: Instant,
    ) -> Result<control::PersonsAnswer> {
        let (_waiting, answer) = self.session.control.ask(question);
        let answer = self.unless_cancelled(tokio::time::timeout_at(deadline, answer)).await?;
        answer.ok().and_then(Result::ok).ok_or_else(|| {
            Failure::failed("The person did not answer.").hint("Ask again, or go on without them.")
        })
    }
}
