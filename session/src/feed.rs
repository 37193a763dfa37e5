//! What one watcher has not been sent yet.

use std::sync::Arc;
use std::time::Duration;
use tapdeck_core::streams::Request;

use tapdeck_core::feed::{Aftermath, Picture, Status, Update};
use tapdeck_core::script::assertions;
use tapdeck_core::tree::{Diff, Patch, Tree};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::history::{History, Touched};
use super::pacing::Pacing;
use super::watching::Seat;
use crate::Role;
use crate::Session;

/// Changes that come faster than this share one batch.
const SHORTEST_GAP: Duration = Duration::from_millis(8);
const REQUESTS_COMPARED: u64 = 20;
const LOG_LINES_AT_ONCE: usize = 2_000;

pub struct Feed {
    session: Arc<Session>,
    changed: watch::Receiver<()>,
    stopped: watch::Receiver<bool>,
    /// For a console that can act: how long its hold outlives it.
    hold_lapses: Option<Duration>,
    wants_pictures: bool,
    pacing: Option<Pacing>,
    /// The client has received a picture.
    pub seen: Arc<tokio::sync::Notify>,
    sent: Sent,
    last_batch: Instant,
    _seat: Seat,
}

#[derive(Default)]
struct Sent {
    status: Option<Status>,
    tree: Arc<Tree>,
    secrets: usize,
    picture: Option<Picture>,
    script: Option<u64>,
    logs: u64,
    logs_cleared: u64,
    samples: u64,
    touched: Option<u64>,
    /// The step, tree and count of finished requests that the aftermath was worked out from.
    aftermath: (u64, usize, usize),
}

impl Feed {
    pub fn new(
        session: Arc<Session>,
        role: Role,
        wants_pictures: bool,
        is_paced: bool,
        hold_lapses_ms: u64,
    ) -> Self {
        let hold_lapses = (role == Role::Person).then(|| Duration::from_millis(hold_lapses_ms));
        if hold_lapses.is_some() {
            session.control.console_arrived();
        }
        let mut changed = session.store.changed.subscribe();
        changed.mark_changed();
        let (stopped, _seat) =
            (session.control.stopped.subscribe(), session.take_seat(wants_pictures));
        Self {
            session,
            changed,
            stopped,
            hold_lapses,
            wants_pictures,
            pacing: is_paced.then(Pacing::new),
            seen: Arc::default(),
            sent: Sent::default(),
            last_batch: Instant::now() - SHORTEST_GAP,
            _seat,
        }
    }

    /// The next batch, or nothing once the session has closed.
    pub async fn next(&mut self) -> Option<Vec<Update>> {
        loop {
            let rested =
                self.pacing.as_ref().and_then(Pacing::next_at).filter(|&at| at > Instant::now());
            let rest = sleep_until(rested.unwrap_or_else(Instant::now));
            tokio::select! {
                biased;
                () = self.session.closed.cancelled() => return None,
                () = self.seen.notified() => {
                    if let Some(pacing) = &mut self.pacing {
                        pacing.acknowledge();
                    }
                }
                _ = self.changed.changed() => {}
                _ = self.stopped.changed() => {}
                () = rest, if rested.is_some() => {}
            }
            if self.last_batch.elapsed() < SHORTEST_GAP {
                sleep_until(self.last_batch + SHORTEST_GAP).await;
            }
            self.changed.mark_unchanged();
            let mut updates = self.gather();
            if let Some((Update::Picture(picture), pacing)) =
                updates.last_mut().zip(self.pacing.as_mut())
            {
                *picture = pacing.fit(picture.clone()).await;
            }
            if !updates.is_empty() {
                self.last_batch = Instant::now();
                return Some(self.session.store.masked(updates));
            }
        }
    }

    fn gather(&mut self) -> Vec<Update> {
        let session = self.session.clone();
        let mut updates = Vec::new();
        {
            let script = &mut session.recorder.lock().script;
            let _ = script.take_in_outside_edit();
            if self.sent.script.replace(script.revision) != Some(script.revision) {
                updates.push(Update::Script(script.document().clone()));
            }
        }
        let status = session.status();
        if self.sent.status.as_ref() != Some(&status) {
            self.sent.status = Some(status.clone());
            updates.push(Update::Status(Box::new(status)));
        }
        let secrets = session.store.secrets.read().revision();
        if std::mem::replace(&mut self.sent.secrets, secrets) != secrets {
            // Nodes that were sent before may show the new secret.
            self.sent.tree = Arc::default();
        }
        let tree = session.store.tree();
        if !Arc::ptr_eq(&tree, &self.sent.tree) {
            updates.push(Update::Tree(Patch::between(&self.sent.tree, &tree)));
            self.sent.tree = tree;
        }
        updates.extend(self.aftermath().map(Update::Aftermath));
        self.gather_streams(&session.store.history(), &mut updates);
        updates
    }

    fn aftermath(&mut self) -> Option<Aftermath> {
        let store = &self.session.store;
        let (cause, requests) = {
            let mut history = store.history();
            let cause = history.cause.clone()?;
            // One that the app was making anyway would come whatever the action did.
            let is_news = |request: &&Request| {
                let mut earlier = history
                    .requests
                    .since(cause.first_request.saturating_sub(REQUESTS_COMPARED))
                    .take_while(|(number, _)| *number < cause.first_request);
                request.method != "GET" || earlier.all(|(_, other)| other.url != request.url)
            };
            let finished = history
                .fresh_requests()
                .filter(|request| request.is_call() && request.status.is_some())
                .filter(is_news);
            let requests: Vec<_> =
                finished.take(3).map(|request| request.without_exchange()).collect();
            let basis = (cause.step, Arc::as_ptr(&cause.after) as usize, requests.len());
            if std::mem::replace(&mut self.sent.aftermath, basis) == basis {
                return None;
            }
            history.count_changes();
            (cause, requests)
        };
        let diff = Diff::between(&cause.before, &cause.after);
        let entered = self.session.entries.lock().texts.clone();
        let secrets = store.secrets.read();
        let offers =
            assertions((&cause.before, &cause.after), &diff, &entered, requests.iter(), &|text| {
                secrets.hide(text) == text
            });
        let refs =
            |indices: &[usize]| indices.iter().map(|&at| cause.after[at].reference).collect();
        // On a new page everything is new, and marking it all would say nothing.
        let added = if diff.added.len() == cause.after.nodes().len() {
            Vec::new()
        } else {
            refs(&diff.added)
        };
        Some(Aftermath {
            added,
            changed: refs(&diff.changed),
            assertions: offers.iter().map(ToString::to_string).collect(),
        })
    }

    fn gather_streams(&mut self, history: &History, updates: &mut Vec<Update>) {
        let is_rested = self
            .pacing
            .as_ref()
            .is_none_or(|pacing| pacing.next_at().is_some_and(|at| at <= Instant::now()));
        let sent = &mut self.sent;
        if sent.logs < history.logs.end() || sent.logs_cleared != history.logs_cleared {
            let first = sent.logs.max(history.logs.first());
            let lines: Vec<_> = history
                .logs
                .since(first)
                .take(LOG_LINES_AT_ONCE)
                .map(|(_, line)| line.clone())
                .collect();
            (sent.logs, sent.logs_cleared) = (first + lines.len() as u64, history.logs_cleared);
            updates.push(Update::Logs { cleared: history.logs_cleared, first, lines });
            if sent.logs < history.logs.end() {
                self.changed.mark_changed();
            }
        }
        if sent.samples < history.samples.end() {
            updates.push(Update::Samples(
                history.samples.since(sent.samples).map(|(_, sample)| *sample).collect(),
            ));
            sent.samples = history.samples.end();
        }

        let mut touched: Vec<Touched> = match sent
            .touched
            .replace(history.touched.end())
            .filter(|&seen| seen >= history.touched.first())
        {
            Some(seen) => history.touched.since(seen).map(|(_, touched)| *touched).collect(),
            None => {
                let requests =
                    (history.requests.first()..history.requests.end()).map(Touched::Request);
                requests
                    .chain(history.steps.iter().map(|step| Touched::Step(step.number)))
                    .collect()
            }
        };
        touched.sort_unstable();
        touched.dedup();
        let (mut requests, mut steps) = (Vec::new(), Vec::new());
        for touched in touched {
            match touched {
                Touched::Request(number) => requests.extend(
                    history
                        .requests
                        .get(number)
                        .map(|request| (number, request.without_exchange())),
                ),
                Touched::Step(number) => steps.extend(history.steps.get(number - 1).cloned()),
            }
        }
        updates.extend((!requests.is_empty()).then_some(Update::Requests(requests)));
        updates.extend((!steps.is_empty()).then_some(Update::Steps(steps)));

        if let Some(picture) = history.picture.as_ref().filter(|&picture| {
            self.wants_pictures && is_rested && sent.picture.as_ref() != Some(picture)
        }) {
            sent.picture = Some(picture.clone());
            updates.push(Update::Picture(picture.clone()));
        }
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        if let Some(after) = self.hold_lapses {
            let (session, mark) = (self.session.clone(), self.session.control.console_left());
            tokio::spawn(async move {
                session.closed.run_until_cancelled(tokio::time::sleep(after)).await;
                session.control.lapse(mark, after);
            });
        }
    }
}
