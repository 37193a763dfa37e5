//! The one path that every command takes: check control, wait, send, look again, record.

use std::sync::Arc;
use std::time::Duration;

use tapdeck_backends::{Answer, Backend, Input, Receipt, Scrutiny, Sink};
use tapdeck_core::commands::{Action, Effect};
use tapdeck_core::failure::{Code, Delivery, Failure, Result, interruption};
use tapdeck_core::feed::Dialog;
use tapdeck_core::streams::{Level, LogLine, Step};
use tapdeck_core::tree::{Ref, Tree};
use tokio::sync::{OwnedMutexGuard, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{Session, commands};
use crate::protocol::{Identity, Order, Output, Reply, Role};

const WAIT_TIMEOUT_MS: u64 = 10_000;
/// How long a person may take to answer.
pub const PERSON_TIMEOUT_MS: u64 = 600_000;
/// Styles and values change without a sign, so a wait also looks this often.
const POLL: Duration = Duration::from_millis(50);
const SHORTEST_PAUSE: Duration = Duration::from_millis(4);

/// One command on its way through a session.
pub struct Run<'a> {
    pub session: &'a Arc<Session>,
    pub backend: Arc<dyn Backend>,
    pub client: &'a Identity,
    /// The action as the client sent it.
    pub order: Order,
    /// With secrets filled in.
    pub action: Action,
    /// As it will be recorded: with selectors for refs, and placeholders for secrets.
    pub written: Action,
    pub delivery: Delivery,
    /// Its number in the journal, once it has one.
    pub step: Option<u64>,
    /// The screen just before the first input.
    pub before: Option<Arc<Tree>>,
    /// Whether that screen is recent enough for a change in it to be put down to this action.
    pub compares: bool,
    /// The dialog that was open already.
    pub earlier_dialog: Option<Dialog>,
    /// The text goes to a field that is known not to take passwords, so it may be shown.
    pub text_is_public: bool,
    /// The element that the person saw and allowed.
    pub approved: Option<Ref>,
    pub deadline: Instant,
    pub started: Instant,
    cancel: &'a CancellationToken,
    turn: Option<OwnedMutexGuard<()>>,
    pub stirred: watch::Receiver<()>,
    held: Duration,
}

/// Why one attempt did not succeed.
pub enum Stall {
    /// It may go better in a moment.
    Wait(Failure),
    Stop(Failure),
}

impl From<Failure> for Stall {
    fn from(failure: Failure) -> Self {
        Self::Stop(failure)
    }
}

impl Session {
    pub async fn run(self: &Arc<Self>, order: Order, client: &Identity, cancel: &CancellationToken) -> Reply {
        let default_ms = match (order.action.name(), order.action.verb()) {
            ("ask", _) | ("wait", "handback") => PERSON_TIMEOUT_MS,
            ("wait", _) | (_, "wait") => WAIT_TIMEOUT_MS,
            _ if order.action.effect() == Effect::Acts => Action::TIMEOUT_MS,
            _ => 0,
        };
        self.control.greet(client);
        let started = Instant::now();
        let mut run = Run {
            session: self,
            backend: self.backend(),
            client,
            action: order.action.clone(),
            written: order.as_written.clone().unwrap_or_else(|| order.action.clone()),
            delivery: Delivery::NotSent,
            step: None,
            before: None,
            compares: true,
            earlier_dialog: None,
            text_is_public: false,
            approved: None,
            deadline: started + Duration::from_millis(order.action.parsed("timeout").unwrap_or(default_ms)),
            started,
            cancel,
            turn: None,
            stirred: self.store.stirred.subscribe(),
            held: Duration::ZERO,
            order,
        };
        let handled = run.handle().await;
        let result = run.conclude(handled).await;
        self.store.masked(Reply {
            result,
            notices: self.control.notices_for(client),
            held_ms: run.held.as_millis() as u64,
            script: None,
        })
    }
}

impl Run<'_> {
    async fn handle(&mut self) -> Result<Output> {
        let name = self.action.name();
        if let Some(reason) = self.backend.lacks(name) {
            return Err(Failure::unsupported(format!("This device cannot run `{name}`: {reason}."))
                .hint("`capabilities` lists what it can."));
        }
        self.fill_in_secrets()?;
        match self.action.effect() {
            Effect::Local => {
                return Err(Failure::invalid(format!("`{name}` runs from the shell, not in a session."))
                    .hint("Leave the console with Q, and run it there."));
            }
            Effect::Person if self.client.role != Role::Person => {
                return Err(Failure::new(Code::Unauthorized, format!("Only the person at a console can `{name}`."))
                    .hint("Open one with `tapdeck attach`."));
            }
            Effect::Acts => {
                self.seek_consent().await?;
                self.take_turn().await?;
                self.session.store.secrets.write().expect_typing("");
                self.session.follow_window(Some(self.client)).await;
            }
            Effect::Checks if self.client.role == Role::Watcher => self.action.set("no-record", true),
            Effect::Checks => self.wait_out_stop().await?,
            Effect::Reads | Effect::Person => {}
        }
        self.follow_if_free().await;
        commands::dispatch(self).await
    }

    async fn take_turn(&mut self) -> Result<()> {
        loop {
            self.session.control.admit(self.client.role)?;
            self.wait_out_stop().await?;
            let queued = Instant::now();
            let turn = self.unless_cancelled(self.session.turn.clone().lock_owned()).await?;
            self.deadline += queued.elapsed();
            self.session.control.admit(self.client.role)?;
            if !*self.session.control.stopped.borrow() {
                (self.turn, self.backend) = (Some(turn), self.session.backend());
                return Ok(());
            }
        }
    }

    /// Time spent stopped does not count against a timeout.
    async fn wait_out_stop(&mut self) -> Result<()> {
        let (mut stopped, since) = (self.session.control.stopped.subscribe(), Instant::now());
        if *stopped.borrow() {
            let resumed = async { drop(stopped.wait_for(|stopped| !stopped).await) };
            self.cancel.run_until_cancelled(self.session.closed.run_until_cancelled(resumed)).await;
            self.held += since.elapsed();
            self.deadline += since.elapsed();
        }
        self.unless_cancelled(async {}).await
    }

    /// Between two inputs of a long action, gives way to `stop`, `takeover` and a client that hung up.
    pub async fn checkpoint(&mut self) -> Result<()> {
        self.wait_out_stop().await?;
        self.session.control.admit(self.client.role)
    }

    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let budget = self.order.manner.budget_ms.map(|ms| self.started + self.held + Duration::from_millis(ms));
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => Err(Failure::cancelled()),
            () = self.session.closed.cancelled() => Err(Failure::new(Code::SessionNotFound, "The session was closed.").hint("`open` starts another.")),
            () = tokio::time::sleep_until(budget.unwrap_or(self.started)), if budget.is_some() => {
                Err(Failure::failed("The test ran out of time.").hint("Raise --timeout, or `context timeout=`.").reason(interruption::TEST_TIMEOUT))
            }
            done = work => Ok(done),
        }
    }

    pub async fn look(&mut self, scrutiny: Scrutiny) -> Result<Arc<Tree>> {
        self.stirred.mark_unchanged();
        self.unless_cancelled(self.session.look(scrutiny)).await?
    }

    /// A tree that is true of the node which `pick` chooses in it. Only if there is none is everything reread.
    pub async fn look_at(&mut self, pick: impl Fn(&Tree) -> Option<usize>) -> Result<Arc<Tree>> {
        let picked = |tree: &Tree| pick(tree).map(|at| tree[at].key);
        let mut expected = picked(&self.session.store.tree());
        for _ in 0..2 {
            let tree = self.look(expected.map_or(Scrutiny::Content, Scrutiny::Around)).await?;
            match picked(&tree) {
                found if !tree.screen.skimmed || found.is_some() && found == expected => return Ok(tree),
                None => break,
                found => expected = found,
            }
        }
        self.look(Scrutiny::Everything).await
    }

    /// Decides what a failed attempt means: `Ok` to try again, after a pause in which others may act.
    pub async fn retry_after(&mut self, stall: Stall) -> Result<()> {
        match stall {
            Stall::Stop(failure) => Err(failure),
            Stall::Wait(failure) if Instant::now() >= self.deadline => {
                let waited = (self.started.elapsed() - self.held).as_millis();
                Err(self.with_nearest(failure).detail("waitedMs", waited as u64))
            }
            Stall::Wait(_) => {
                // Once input has gone out, nobody else's may come between it and the rest.
                let gives_way = self.delivery == Delivery::NotSent && self.turn.take().is_some();
                self.pause(POLL).await?;
                if gives_way {
                    self.take_turn().await?;
                    self.session.follow_window(Some(self.client)).await;
                } else if self.action.effect() == Effect::Checks {
                    self.wait_out_stop().await?;
                    self.follow_if_free().await;
                }
                Ok(())
            }
        }
    }

    /// Returns when the screen stirs, or after `longest`.
    pub async fn pause(&mut self, longest: Duration) -> Result<()> {
        let mut stirred = self.stirred.clone();
        let pausing = async {
            tokio::join!(tokio::time::sleep(SHORTEST_PAUSE), tokio::time::timeout(longest, stirred.changed()))
        };
        self.unless_cancelled(pausing).await.map(drop)
    }

    async fn follow_if_free(&self) {
        if let Ok(_turn) = self.session.turn.try_lock() {
            self.session.follow_window(Some(self.client)).await;
        }
    }

    pub async fn send(&mut self, input: Input<'_>) -> Result<Receipt> {
        let earlier = self.begin_sending();
        let receipt = self.backend.send(input).await;
        self.end_sending(earlier, receipt.as_ref().map(|&receipt| receipt == Receipt::Delivered));
        receipt
    }

    /// Hands the whole command to the backend.
    pub async fn perform(&mut self) -> Result<Answer> {
        if self.action.effect() != Effect::Acts {
            return self.unless_cancelled(self.backend.perform(&self.action)).await?;
        }
        let earlier = self.begin_sending();
        let answer = self.unless_cancelled(self.backend.perform(&self.action)).await.flatten();
        self.end_sending(earlier, answer.as_ref().map(|_| true));
        if answer.as_ref().is_ok_and(|answer| answer.confirmed) {
            self.delivery = Delivery::Checked;
        }
        answer
    }

    fn begin_sending(&mut self) -> Delivery {
        let store = &self.session.store;
        self.before.get_or_insert_with(|| store.tree());
        if self.step.is_none() {
            self.earlier_dialog = self.backend.dialog();
            let (line, number) = (self.line(), self.enter_in_journal(true));
            store.log(LogLine::new(tapdeck_backends::now(), Level::Mark, format!("{number} {line}")));
        }
        std::mem::replace(&mut self.delivery, Delivery::MaybeSent)
    }

    fn end_sending(&mut self, earlier: Delivery, arrived: Result<bool, &Failure>) {
        self.delivery = match arrived {
            Ok(true) => Delivery::Sent,
            Ok(false) => earlier,
            Err(failure) if failure.delivery() == Some(Delivery::NotSent) => earlier,
            Err(_) => Delivery::MaybeSent,
        };
    }

    pub fn enter_in_journal(&mut self, acts: bool) -> u64 {
        let step = Step {
            by: self.client.name.clone(),
            line: self.line(),
            line_id: self.order.manner.line,
            ..Step::default()
        };
        *self.step.get_or_insert_with(|| self.session.store.change(|history| history.begin_step(step, acts)))
    }
}
