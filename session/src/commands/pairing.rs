//! What a person and an agent say to each other. None of it is recorded.

use crate::run::{Run, Stall};
use tapdeck_backends::Sensing;
use tapdeck_core::commands::pairing::Supervision;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::feed::Question;

use crate::Output;
use crate::control::PersonsAnswer;

/// The commands that only the person has.
pub async fn supervise(run: &mut Run<'_>, supervision: &Supervision) -> Result<Output> {
    let control = &run.session.control;
    let said = match supervision {
        Supervision::TakeOver => {
            control.take_over();
            // Input that is already on its way finishes first.
            if !*control.stopped.borrow() {
                drop(run.session.turn.lock().await);
            }
            match run.backend().traits().sensing {
                Sensing::OnRequest => {
                    "tapdeck's agents cannot act, but it cannot hold the agent that uses \
                     agent-device. Stop that one yourself."
                }
                Sensing::Pushed | Sensing::Polled => {
                    "You have control. Agents can read, but not act."
                }
            }
        }
        Supervision::HandBack { note }
            if control.hand_back("The person has handed back control.", note) =>
        {
            "Handed back."
        }
        Supervision::HandBack { .. } => {
            return Err(Failure::failed("You have not taken over.")
                .hint("`point` sends the agent a note at any time."));
        }
        Supervision::Stop => {
            control.stopped.send_replace(true);
            "Everything is stopped, in every session."
        }
        Supervision::Resume => {
            control.stopped.send_replace(false);
            "Resumed."
        }
        Supervision::Approval(is_on) => {
            control.set_approving(*is_on);
            if *is_on {
                "Each agent action now needs your yes."
            } else {
                "Agents act without asking."
            }
        }
        Supervision::Answer { allows, note, question } => {
            control.answer(*question, PersonsAnswer { allowed: *allows, note: note.clone() })?;
            "Answered."
        }
        Supervision::Point(text) => {
            control.tell_agents(format!("The person points at: {text}"));
            "The agent gets it with its next reply."
        }
    };
    Ok(Output::new(said))
}

pub async fn wait_for_handback(run: &mut Run<'_>) -> Result<Output> {
    let control = &run.session.control;
    let _waiting = control.wait();
    while control.status().taken_over {
        run.retry_after(Stall::Wait(
            Failure::failed("The person still has control.")
                .hint("Wait again.")
                .reason("human_control_active"),
        ))
        .await?;
    }
    Ok(Output::new("You may act."))
}

pub async fn ask(run: &mut Run<'_>, text: &str) -> Result<Output> {
    let question = Question {
        id: 0,
        by: run.client.name.clone(),
        text: text.into(),
        needs_approval: false,
        target: None,
    };
    match run.ask(question, run.deadline()).await? {
        PersonsAnswer { allowed: true, note } => {
            Ok(Output::new(format!("The person has answered. {note}").trim_end())
                .with(serde_json::json!({ "note": note })))
        }
        PersonsAnswer { note, .. } => {
            Err(Failure::failed(format!("The person declined. {note}").trim_end())
                .reason("not_allowed"))
        }
    }
}
