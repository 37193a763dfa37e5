//! Who may act: taking over and handing back, stopping, asking, and telling agents what they
//! missed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;
use parking_lot::Mutex;
use tapdeck_core::failure::{Code, Failure, Result};
use tapdeck_core::feed::{self, Question};
use tapdeck_core::ring::{Ring, Weighed};
use tokio::sync::{oneshot, watch};

use super::store::Store;
use crate::{Identity, Role};

/// An agent that has been quiet for longer is no longer shown as present.
const PRESENT_FOR: Duration = Duration::from_secs(300);

pub struct Control {
    pub opener: Identity,
    /// Shared by every session.
    pub stopped: watch::Sender<bool>,
    state: Mutex<State>,
    store: Arc<Store>,
}

#[derive(Default)]
struct State {
    /// The steps that the person has taken since taking over.
    hold: Option<Vec<String>>,
    approving: bool,
    consoles: usize,
    /// Counts arrivals, so that a hold does not lapse after its console has come back.
    arrivals: u64,
    waiting: usize,
    agents: BTreeMap<String, Agent>,
    notices: Ring<Notice>,
    questions: Vec<(Question, oneshot::Sender<PersonsAnswer>)>,
    asked: u64,
}

struct Agent {
    seen: Instant,
    notices_read: u64,
}

struct Notice(String);

impl Weighed for Notice {
    const MOST_ITEMS: usize = 20;
}

pub struct PersonsAnswer {
    pub allowed: bool,
    pub note: String,
}

/// Counts an agent as waiting, and withdraws its question, for as long as it lives.
pub struct Waiting<'a> {
    control: &'a Control,
    question: u64,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.control.change(|state| {
            state.waiting -= 1;
            state.questions.retain(|(question, _)| question.id != self.question);
        });
    }
}

impl Control {
    pub fn new(opener: Identity, stopped: watch::Sender<bool>, store: Arc<Store>) -> Self {
        Self { opener, stopped, state: Mutex::default(), store }
    }

    fn change<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let result = change(&mut self.state.lock());
        self.store.announce();
        result
    }

    pub fn status(&self) -> feed::ControlStatus {
        let state = self.state.lock();
        feed::ControlStatus {
            taken_over: state.hold.is_some(),
            stopped: *self.stopped.borrow(),
            approving: state.approving,
            consoles: state.consoles,
            agents: state
                .agents
                .iter()
                .filter(|(_, agent)| agent.seen.elapsed() < PRESENT_FOR)
                .map(|(name, _)| name.clone())
                .collect(),
            waiting: state.waiting,
            questions: state.questions.iter().map(|(question, _)| question.clone()).collect(),
        }
    }

    pub fn admit(&self, role: Role) -> Result<()> {
        match role {
            Role::Watcher => Err(Failure::new(Code::Unauthorized, "This console only watches.")
                .hint("Attach without --read-only to act.")),
            Role::Person if *self.stopped.borrow() => {
                Err(Failure::new(Code::DeviceInUse, "Everything is stopped.")
                    .hint("`resume` first."))
            }
            _ if role.is_agent() && self.state.lock().hold.is_some() => Err(Failure::new(
                Code::DeviceInUse,
                "The person at the console has taken over the device.",
            )
            .hint("Reading still works. `wait handback` returns when it is your turn.")
            .reason("human_control_active")),
            _ => Ok(()),
        }
    }

    pub fn take_over(&self) {
        self.change(|state| state.hold = Some(state.hold.take().unwrap_or_default()));
    }

    pub fn note_step(&self, role: Role, line: &str) {
        if let Some(steps) = self.state.lock().hold.as_mut().filter(|_| role == Role::Person) {
            // Keys merged into one step arrive as that step, again and again.
            steps.pop_if(|last| {
                last.starts_with("type ") && line.starts_with(last.trim_end_matches('"'))
            });
            steps.push(line.into());
        }
    }

    /// Also answers calls for help. Returns whether anybody was held or waiting.
    pub fn hand_back(&self, how: &str, note: &str) -> bool {
        self.change(|state| {
            let asked: Vec<_> =
                state.questions.extract_if(.., |(question, _)| !question.needs_approval).collect();
            let steps = state.hold.take();
            let mattered = steps.is_some() || !asked.is_empty();
            if mattered {
                let note = (!note.is_empty()).then(|| format!("Their note: {note}"));
                let steps = steps
                    .filter(|steps| !steps.is_empty())
                    .map(|steps| format!("Their steps:\n  {}", steps.join("\n  ")));
                state
                    .notices
                    .push(Notice([how.into()].into_iter().chain(note).chain(steps).join("\n")));
            }
            for (_, reply) in asked {
                let _ = reply.send(PersonsAnswer { allowed: true, note: String::new() });
            }
            mattered
        })
    }

    pub fn set_approving(&self, approving: bool) {
        self.change(|state| state.approving = approving);
    }

    pub fn tell_agents(&self, notice: String) {
        self.change(|state| state.notices.push(Notice(notice)));
    }

    /// A newcomer is not told what other agents have heard, since it is no longer news.
    pub fn greet(&self, client: &Identity) {
        let mut state = self.state.lock();
        if client.role.is_agent() && !state.agents.contains_key(&client.name) {
            let notices_read =
                state.agents.values().map(|agent| agent.notices_read).max().unwrap_or(0);
            state.agents.insert(client.name.clone(), Agent { seen: Instant::now(), notices_read });
        }
    }

    /// What this client has not been told yet.
    pub fn notices_for(&self, client: &Identity) -> Vec<String> {
        if !client.role.is_agent() {
            return Vec::new();
        }
        self.change(|state| {
            let agent = Agent { seen: Instant::now(), notices_read: state.notices.end() };
            let read = state
                .agents
                .insert(client.name.clone(), agent)
                .map_or(0, |agent| agent.notices_read);
            state.notices.since(read).map(|(_, notice)| notice.0.clone()).collect()
        })
    }

    pub fn wait(&self) -> Waiting<'_> {
        self.change(|state| state.waiting += 1);
        Waiting { control: self, question: 0 }
    }

    pub fn ask(&self, question: Question) -> (Waiting<'_>, oneshot::Receiver<PersonsAnswer>) {
        let (reply, answer) = oneshot::channel();
        let mut waiting = self.wait();
        waiting.question = self.change(|state| {
            state.asked += 1;
            state.questions.push((Question { id: state.asked, ..question }, reply));
            state.asked
        });
        (waiting, answer)
    }

    /// Answers the question with this id, or else the oldest.
    pub fn answer(&self, id: Option<u64>, answer: PersonsAnswer) -> Result<()> {
        self.change(|state| {
            let place = state
                .questions
                .iter()
                .position(|(question, _)| id.is_none_or(|id| id == question.id));
            let (_, reply) = state.questions.remove(place.ok_or_else(|| {
                Failure::failed("No agent is waiting for that answer.")
                    .hint("It may have given up, or been answered in another console.")
            })?);
            let _ = reply.send(answer);
            Ok(())
        })
    }

    pub fn console_arrived(&self) {
        self.change(|state| {
            (state.consoles, state.arrivals) = (state.consoles + 1, state.arrivals + 1)
        });
    }

    /// Returns a mark for [`Self::lapse`].
    pub fn console_left(&self) -> u64 {
        self.change(|state| {
            state.consoles -= 1;
            // Nobody is left to allow an action. A call for help waits for the person to come back.
            state.questions.retain(|(question, _)| state.consoles > 0 || !question.needs_approval);
            state.arrivals
        })
    }

    /// Ends the hold, unless a console has been here since `mark`.
    pub fn lapse(&self, mark: u64, after: Duration) {
        let abandoned = {
            let state = self.state.lock();
            state.consoles == 0 && state.arrivals == mark && state.hold.is_some()
        };
        if abandoned {
            self.hand_back(
                &format!(
                    "The console has been gone for {} s, so the person's hold lapsed. You may act.",
                    after.as_secs_f32()
                ),
                "",
            );
        }
    }
}
