//! What a person and an agent say to each other. None of it is recorded.

use tapdeck_backends::Sensing;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::feed::Question;

use crate::protocol::Output;
use crate::session::control::Answer;
use crate::session::run::{Run, Stall};

/// The commands that only the person has.
pub async fn direct(run: &mut Run<'_>) -> Result<Output> {
    let (control, action) = (&run.session.control, &run.action);
    let said = match action.name() {
        "takeover" => {
            control.take_over();
            // Input that is already on its way finishes first.
            if !*control.stopped.borrow() {
                drop(run.session.turn.lock().await);
            }
            match run.backend.sensing() {
                Sensing::OnRequest => {
                    "tapdeck's agents cannot act, but it cannot hold the agent that uses agent-device. Stop that one yourself."
                }
                _ => "You have control. Agents can read, but not act.",
            }
        }
        "handback" if control.hand_back("The person has handed back control.", action.text("text")) => "Handed back.",
        "handback" => {
            return Err(Failure::failed("You have not taken over.").hint("`point` sends the agent a note at any time."));
        }
        "stop" | "resume" => {
            control.stopped.send_replace(action.name() == "stop");
            if action.name() == "stop" { "Everything is stopped, in every session." } else { "Resumed." }
        }
        "approval" => {
            control.set_approving(action.text("state") == "on");
            if action.text("state") == "on" {
                "Each agent action now needs your yes."
            } else {
                "Agents act without asking."
            }
        }
        "answer" => {
            control.answer(
                action.parsed("question"),
                Answer { allowed: action.text("verdict") == "allow", note: action.text("text").into() },
            )?;
            "Answered."
        }
        _ => {
            control.tell_agents(format!("The person points at: {}", action.text("text")));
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
            Failure::failed("The person still has control.").hint("Wait again.").reason("human_control_active"),
        ))
        .await?;
    }
    Ok(Output::new("You may act."))
}

pub async fn ask(run: &mut Run<'_>) -> Result<Output> {
    let question = Question {
        id: 0,
        by: run.client.name.clone(),
        text: run.action.text("text").into(),
        needs_approval: false,
        target: None,
    };
    match run.ask(question, run.deadline).await? {
        Answer { allowed: true, note } => Ok(Output::new(format!("The person has answered. {note}").trim_end())
            .with(serde_json::json!({ "note": note }))),
        Answer { note, .. } => {
            Err(Failure::failed(format!("The person declined. {note}").trim_end()).reason("not_allowed"))
        }
    }
}
