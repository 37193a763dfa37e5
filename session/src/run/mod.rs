//! The one path that every command takes: check control, wait, send, look again, record.

mod aim;
mod consent;
mod draft;
mod finding;
mod limits;
mod noting;
mod outcome;
mod proving;
mod readiness;
mod secrecy;
mod typing;

use crate::notebook::Start;
use std::sync::Arc;
use std::time::Duration;

use tapdeck_backends::{Answer, Backend, DeviceRequest, Input, Receipt, Scrutiny, Sink};
use tapdeck_core::commands::device::DeviceCommand;
use tapdeck_core::commands::{Category, Command, Policy, Recorded, Secrecy};
use tapdeck_core::failure::{Code, Delivery, Failure, Result, interruption};
use tapdeck_core::feed::Dialog;
use tapdeck_core::selector::Selector;
use tapdeck_core::streams::{Level, LogLine, Step};
use tapdeck_core::tree::{Ref, Tree};
use tokio::sync::{OwnedMutexGuard, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub use self::aim::AimFor;
pub use self::draft::Draft;
pub use self::finding::{Found, ambiguous, only_match};
pub use self::outcome::{Evidence, Handled};
pub use self::secrecy::origin_of;
use crate::wire_file::Withholding;
use crate::{Identity, ParsedOrder, Reply, Role, Session, commands};

/// Styles and values change without a sign, so a wait also looks this often.
const POLL: Duration = Duration::from_millis(50);
/// How long `close` lets the running action finish.
const CLOSE_WAITS: Duration = Duration::from_secs(2);
const SHORTEST_PAUSE: Duration = Duration::from_millis(4);

/// One command on its way through a session. A handler gets its arguments typed, acts through
/// these methods, and returns what it has seen.
pub struct Run<'a> {
    pub session: &'a Arc<Session>,
    pub client: &'a Identity,
    /// As it was sent, with placeholders for secrets.
    pub sent: &'a ParsedOrder,
    /// The line that the script will get.
    pub draft: Draft,
    policy: Policy,
    progress: Progress,
    /// The field of the element that the person saw and allowed, and that element.
    approved: Option<(&'static str, Ref)>,
    deadline: Instant,
    started: Instant,
    /// How long `stop` has held it.
    held: Duration,
    cancel: &'a CancellationToken,
    turn: Option<OwnedMutexGuard<()>>,
    stirred: watch::Receiver<()>,
    withholding: Option<Withholding>,
}

/// How far a command has got.
struct Progress {
    delivery: Delivery,
    /// All its input has gone out, so a failure from here on has not cut it off.
    is_input_whole: bool,
    /// Its number in the journal, once it has one.
    step: Option<u64>,
    /// The screen just before the first input.
    before: Option<Arc<Tree>>,
    /// The dialog that was open already.
    earlier_dialog: Option<Dialog>,
    start: Option<Start>,
    has_opened_tab: bool,
}

/// Why one attempt did not succeed.
pub enum Stall {
    /// It may go better in a moment.
    Wait(Failure),
    /// The same, where nothing matches a selector. The last attempt lists what comes nearest.
    Absent(Selector, Failure),
    Stop(Failure),
}

impl Stall {
    pub fn absent(selector: Selector) -> Self {
        let message = format!("Nothing matches {selector}.");
        Self::absent_saying(selector, message)
    }

    pub fn absent_saying(selector: Selector, message: String) -> Self {
        let failure = Failure::failed(message)
            .reason("wait_target_absent")
            .detail("selector", selector.to_string());
        Self::Absent(selector, failure)
    }

    pub fn into_failure(self) -> Failure {
        let (Self::Wait(failure) | Self::Absent(_, failure) | Self::Stop(failure)) = self;
        failure
    }
}

impl From<Failure> for Stall {
    fn from(failure: Failure) -> Self {
        Self::Stop(failure)
    }
}

impl Session {
    pub async fn run(
        self: &Arc<Self>,
        sent: &ParsedOrder,
        client: &Identity,
        cancel: &CancellationToken,
    ) -> Reply {
        self.control.greet(client);
        let ParsedOrder { order, invocation } = sent;
        let (mut policy, started) = (invocation.policy(), Instant::now());
        if invocation.no_record || client.role == Role::Watcher {
            policy.recorded = Recorded::Never;
        }
        let written = order.as_written.as_ref().unwrap_or(&order.action).clone();
        let mut run = Run {
            session: self,
            draft: Draft::new(written, matches!(policy.secrecy, Secrecy::Entered { .. })),
            progress: Progress {
                delivery: Delivery::NotSent,
                is_input_whole: false,
                step: None,
                before: None,
                earlier_dialog: None,
                start: None,
                has_opened_tab: false,
            },
            approved: None,
            deadline: started + invocation.timeout.unwrap_or(policy.timeout),
            held: Duration::ZERO,
            turn: None,
            stirred: self.store.stirred.subscribe(),
            withholding: None,
            client,
            sent,
            policy,
            started,
            cancel,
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
    async fn handle(&mut self) -> Result<Handled> {
        let name = self.sent.order.action.name();
        if let Some(Err(reason)) = self.policy.needs.map(|needed| self.backend().supports(needed)) {
            return Err(Failure::unsupported(format!(
                "This device cannot run `{name}`: {reason}."
            ))
            .hint("`capabilities` lists what it can."));
        }
        let filled = self.fill_in_secrets()?;
        let (action, command) = match &filled {
            Some((action, invocation)) => (action, &invocation.command),
            None => (&self.sent.order.action, &self.sent.invocation.command),
        };
        match self.category() {
            Category::Person if self.client.role != Role::Person => {
                return Err(Failure::new(
                    Code::Unauthorized,
                    format!("Only the person at a console can `{name}`."),
                )
                .hint("Open one with `tapdeck attach`."));
            }
            Category::Acts => {
                self.seek_consent(command).await?;
                self.begin_with_notes(command).await?;
                self.make_way_for(command).await?;
                self.session.store.secrets.write().expect_typing("");
                self.session.entries.lock().begin_action(&self.session.store.tree());
                self.session.follow_window(Some(self.client)).await;
            }
            Category::Checks if self.client.role != Role::Watcher => {
                self.wait_out_stop().await?;
                self.begin_with_notes(command).await?;
            }
            Category::Checks | Category::Reads | Category::Person | Category::Local => {}
        }
        self.follow_if_free().await;
        commands::dispatch(self, command, action).await
    }

    fn category(&self) -> Category {
        self.sent.order.action.category()
    }

    pub fn backend(&self) -> Arc<dyn Backend> {
        self.session.backend()
    }

    pub fn is_recorded(&self) -> bool {
        self.policy.recorded != Recorded::Never
    }

    pub fn has_sent(&self) -> bool {
        self.progress.delivery != Delivery::NotSent
    }

    /// For `close`, which takes effect without any input.
    pub fn count_as_sent(&mut self) {
        self.progress.delivery = Delivery::Checked;
    }

    pub fn elapsed_ms(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }

    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    /// For time that the user has asked for, which is no waiting.
    pub fn extend_deadline(&mut self, by: Duration) {
        self.deadline += by;
    }

    /// The next input is judged against the screen as it is then, and not as it was at the first.
    pub fn compare_from_next_input(&mut self) {
        self.progress.before = None;
    }

    /// Makes the next pause wait for a change that is still to come.
    pub fn mark_seen(&mut self) {
        self.stirred.mark_unchanged();
    }

    pub async fn sleep(&self, time: Duration) -> Result<()> {
        self.unless_cancelled(tokio::time::sleep(time)).await
    }

    /// The commands that free a session cannot wait behind what is stuck.
    async fn make_way_for(&mut self, command: &Command) -> Result<()> {
        self.session.control.admit(self.client.role)?;
        self.wait_out_stop().await?;
        let backend = self.backend();
        if command.ends_session(Some(backend.device().platform)) {
            return tokio::time::timeout(CLOSE_WAITS, self.take_turn()).await.unwrap_or(Ok(()));
        }
        if let Command::Device(replacing @ (DeviceCommand::Reload | DeviceCommand::Open(_))) =
            command
        {
            self.unless_cancelled(backend.revive(matches!(replacing, DeviceCommand::Reload)))
                .await?;
        }
        self.take_turn().await
    }

    /// Says that no more input follows, so that a failure is not taken for a cut.
    pub fn finish_input(&mut self) {
        self.progress.is_input_whole = true;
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
                self.turn = Some(turn);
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

    /// Between two inputs of a long action, gives way to `stop`, `takeover` and a client that hung
    /// up.
    pub async fn checkpoint(&mut self) -> Result<()> {
        self.wait_out_stop().await?;
        self.session.control.admit(self.client.role)
    }

    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let budget = self
            .sent
            .order
            .options
            .budget_ms
            .map(|ms| self.started + self.held + Duration::from_millis(ms));
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => Err(Failure::cancelled()),
            () = self.session.closed.cancelled() => Err(closed()),
            () = tokio::time::sleep_until(budget.unwrap_or(self.started)), if budget.is_some() => {
                Err(out_of_time())
            }
            done = work => Ok(done),
        }
    }

    pub async fn look(&mut self, scrutiny: Scrutiny) -> Result<Arc<Tree>> {
        self.stirred.mark_unchanged();
        self.answer_to(self.session.look(scrutiny)).await
    }

    /// A tree that is true of the node which `pick` chooses in it. Only if there is none is
    /// everything reread.
    pub async fn look_at(&mut self, pick: impl Fn(&Tree) -> Option<usize>) -> Result<Arc<Tree>> {
        let picked = |tree: &Tree| pick(tree).map(|at| tree[at].key);
        let mut expected = picked(&self.session.store.tree());
        for _ in 0..2 {
            let tree = self.look(expected.map_or(Scrutiny::Content, Scrutiny::Around)).await?;
            match picked(&tree) {
                found if !tree.screen.skimmed || found.is_some() && found == expected => {
                    return Ok(tree);
                }
                None => break,
                found => expected = found,
            }
        }
        self.look(Scrutiny::Everything).await
    }

    /// Decides what a failed attempt means: `Ok` to try again, after a pause in which others may
    /// act.
    pub async fn retry_after(&mut self, stall: Stall) -> Result<()> {
        match stall {
            Stall::Stop(failure) => Err(failure),
            stall if Instant::now() >= self.deadline => {
                let waited = (self.started.elapsed() - self.held).as_millis();
                Err(self.give_up(stall).detail("waitedMs", waited as u64))
            }
            Stall::Wait(_) | Stall::Absent(..) => {
                // Once input has gone out, nobody else's may come between it and the rest.
                let gives_way = !self.has_sent() && self.turn.take().is_some();
                self.pause(POLL).await?;
                if gives_way {
                    self.take_turn().await?;
                    self.session.follow_window(Some(self.client)).await;
                } else if self.category() == Category::Checks {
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
            tokio::join!(
                tokio::time::sleep(SHORTEST_PAUSE),
                tokio::time::timeout(longest, stirred.changed())
            )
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
        let length = limits::length_of(&input);
        let receipt = self.seeing_through(length, self.backend().send(input)).await;
        self.end_sending(earlier, receipt.as_ref().map(|&receipt| receipt == Receipt::Delivered));
        receipt
    }

    /// Hands the whole command to the backend.
    pub async fn perform(&mut self, request: DeviceRequest<'_>) -> Result<Answer> {
        let backend = self.backend();
        if self.category() != Category::Acts {
            return self.device_answer(&*backend, request).await;
        }
        let earlier = self.begin_sending();
        let answer = self.device_answer(&*backend, request).await;
        self.end_sending(earlier, answer.as_ref().map(|_| true));
        answer
    }

    async fn device_answer(
        &self,
        backend: &dyn Backend,
        request: DeviceRequest<'_>,
    ) -> Result<Answer> {
        let length =
            if request.timeout.is_none() { request.command.usual_length() } else { Duration::ZERO };
        self.unless_cancelled(self.unless_stuck(length, backend.perform(request))).await?
    }

    fn begin_sending(&mut self) -> Delivery {
        self.progress.is_input_whole = false;
        self.session.recorder.lock().follows_app =
            self.is_recorded() && self.sent.order.options.line.is_none();
        let session = self.session;
        let store = &session.store;
        self.progress.before.get_or_insert_with(|| store.tree());
        if self.progress.step.is_none() {
            self.note_start();
            self.progress.earlier_dialog = self.backend().dialog();
            let (line, number) = (self.line(), self.enter_in_journal(true));
            store.log(LogLine::new(
                tapdeck_backends::now(),
                Level::Mark,
                format!("{number} {line}"),
            ));
        }
        std::mem::replace(&mut self.progress.delivery, Delivery::MaybeSent)
    }

    fn end_sending(&mut self, earlier: Delivery, arrived: Result<bool, &Failure>) {
        self.progress.delivery = match arrived {
            Ok(true) => Delivery::Sent,
            Ok(false) => earlier,
            Err(failure) if failure.delivery() == Some(Delivery::NotSent) => earlier,
            Err(_) => Delivery::MaybeSent,
        };
    }

    fn enter_in_journal(&mut self, acts: bool) -> u64 {
        let step = Step {
            by: self.client.name.clone(),
            line: self.line(),
            line_id: self.sent.order.options.line,
            ..Step::default()
        };
        *self.progress.step.get_or_insert_with(|| {
            self.session.store.change(|history| history.begin_step(step, acts))
        })
    }
}

fn closed() -> Failure {
    Failure::new(Code::SessionNotFound, "The session was closed.").hint("`open` starts another.")
}

fn out_of_time() -> Failure {
    Failure::failed("The test ran out of time.")
        .hint("Raise --timeout, or `context timeout=`.")
        .reason(interruption::TEST_TIMEOUT)
}
