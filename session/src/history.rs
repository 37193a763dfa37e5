//! Everything that has happened in a session, with each effect put down to the step that caused it.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;
use tapdeck_core::notes::Sign;

use tapdeck_backends::now;
use tapdeck_core::feed::Picture;
use tapdeck_core::ring::{Ring, Weighed};
use tapdeck_core::streams::{Followed, Level, LogLine, Millis, Request, Sample, Step};
use tapdeck_core::tree::{Diff, Shown, Tree};

/// What happens later than this after an action is no longer put down to it.
const FOLLOWS_WITHIN: Millis = 5_000;
const MOST_SIGNS: usize = 2_000;
const MOST_MOMENTS: usize = 300;
const MOST_NODES_IN_MOMENTS: usize = 300_000;

#[derive(Default)]
pub struct History {
    pub tree: Arc<Tree>,
    pub picture: Option<Picture>,
    pub logs: Ring<LogLine>,
    /// The number of the first line after the last `logs clear`.
    pub logs_cleared: u64,
    /// Since the last `logs clear`, also those that the ring has dropped.
    pub errors: usize,
    pub requests: Ring<Request>,
    pub samples: Ring<Sample>,
    pub signs: VecDeque<(Millis, Sign)>,
    /// Step `n` is at `n - 1`.
    pub steps: Ring<Step>,
    /// Which requests and steps changed, so that a watcher need not compare them all.
    pub touched: Ring<Touched>,
    pub moments: VecDeque<KeptMoment>,
    pub cause: Option<Cause>,
    /// The step behind each request that is still in flight.
    request_causes: HashMap<u64, u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Touched {
    Request(u64),
    Step(u64),
}

impl Weighed for Touched {
    const MOST_ITEMS: usize = 20_000;
}

/// The screen as a step left it.
#[derive(Clone)]
pub struct KeptMoment {
    pub step: u64,
    pub until: Millis,
    pub tree: Arc<Tree>,
    pub picture: Option<Picture>,
}

/// The latest action, and where the streams stood when it began.
#[derive(Clone)]
pub struct Cause {
    pub step: u64,
    pub at: Millis,
    pub before: Arc<Tree>,
    pub after: Arc<Tree>,
    pub first_log: u64,
    pub first_request: u64,
}

impl History {
    /// Returns the step's number. What happens next is put down to it if it `acts`.
    pub fn begin_step(&mut self, mut step: Step, acts: bool) -> u64 {
        let number = self.steps.end() + 1;
        (step.number, step.at) = (number, now());
        if acts {
            self.count_changes();
            let (before, after) = (self.tree.clone(), self.tree.clone());
            self.cause = Some(Cause {
                step: number,
                at: step.at,
                before,
                after,
                first_log: self.logs.end(),
                first_request: self.requests.end(),
            });
        }
        self.moments.push_back(KeptMoment {
            step: number,
            until: step.at,
            tree: self.tree.clone(),
            picture: self.picture.clone(),
        });
        let mut nodes: usize = self.moments.iter().map(|moment| moment.tree.nodes().len()).sum();
        while self.moments.len() > MOST_MOMENTS
            || nodes > MOST_NODES_IN_MOMENTS && self.moments.len() > 1
        {
            nodes -= self.moments.pop_front().map_or(0, |moment| moment.tree.nodes().len());
        }
        self.steps.push(step);
        self.touched.push(Touched::Step(number));
        number
    }

    pub fn amend_step(&mut self, number: u64, amend: impl FnOnce(&mut Step)) {
        self.steps.update(number - 1, amend);
        self.touched.push(Touched::Step(number));
    }

    /// Brings the latest action's count of changed nodes up to date. It is left until someone
    /// looks.
    pub fn count_changes(&mut self) {
        let Some(Cause { step, before, after, .. }) = &self.cause else { return };
        let diff = Diff::between(before, after).shown(before, after, Shown::Content);
        let Some(counted) = self.steps.get(step - 1).map(|step| step.followed) else { return };
        let followed = Followed {
            added: diff.added.len(),
            removed: diff.removed.len(),
            changed: diff.changed.len(),
            ..counted
        };
        if followed != counted {
            self.amend_step(*step, |step| step.followed = followed);
        }
    }

    fn recent_cause(&mut self) -> Option<&mut Cause> {
        self.cause.as_mut().filter(|cause| now() - cause.at < FOLLOWS_WITHIN)
    }

    /// Extends the moments from the latest action on, and counts an effect against it.
    fn follow(&mut self, count: Option<fn(&mut Followed)>) {
        let Some(step) = self.recent_cause().map(|cause| cause.step) else { return };
        for moment in self.moments.iter_mut().rev().take_while(|moment| moment.step >= step).take(8)
        {
            (moment.until, moment.tree, moment.picture) =
                (now(), self.tree.clone(), self.picture.clone());
        }
        if let Some(count) = count {
            self.amend_step(step, |step| count(&mut step.followed));
        }
    }

    pub fn see(&mut self, tree: Arc<Tree>) {
        if let Some(cause) = self.recent_cause() {
            cause.after = tree.clone();
        }
        self.tree = tree;
        self.follow(None);
    }

    pub fn show(&mut self, picture: Picture) {
        self.picture = Some(picture);
        self.follow(None);
    }

    pub fn log(&mut self, line: LogLine) {
        let is_error = line.level == Level::Error;
        self.errors += usize::from(is_error);
        self.logs.push(line);
        self.follow(is_error.then_some(|followed| followed.errors += 1));
    }

    pub fn sign(&mut self, sign: Sign) {
        self.signs.drain(..self.signs.len().saturating_sub(MOST_SIGNS));
        self.signs.push_back((now(), sign));
    }

    pub fn clear_logs(&mut self) {
        (self.logs_cleared, self.errors) = (self.logs.end(), 0);
        self.logs.restart_at(self.logs_cleared);
    }

    pub fn sample(&mut self, sample: Sample) {
        self.samples.push(sample);
        if sample.is_slow_frame() && self.cause.as_ref().is_some_and(|cause| cause.at <= sample.at)
        {
            self.follow(Some(|followed| followed.slow_frames += 1));
        }
    }

    pub fn begin_request(&mut self, request: Request) -> u64 {
        let number = self.requests.push(request);
        self.touched.push(Touched::Request(number));
        if self.request_causes.len() > Request::MOST_ITEMS {
            self.request_causes.retain(|&open, _| open + Request::MOST_ITEMS as u64 / 2 > number);
        }
        if let Some(step) = self.recent_cause().map(|cause| cause.step) {
            self.request_causes.insert(number, step);
        }
        self.follow(Some(|followed| followed.requests += 1));
        number
    }

    pub fn amend_request(&mut self, number: u64, amend: &mut dyn FnMut(&mut Request)) {
        let outcome = self.requests.update(number, |request| {
            amend(request);
            (request.failed(), !request.is_pending())
        });
        self.touched.push(Touched::Request(number));
        if let Some((failed, ended)) = outcome
            && (failed || ended)
            && let Some(step) = self.request_causes.remove(&number)
        {
            self.amend_step(step, |step| step.followed.failed_requests += usize::from(failed));
        }
    }

    /// The log lines since the latest action began.
    pub fn fresh_logs(&self) -> impl Iterator<Item = &LogLine> {
        self.logs
            .since(self.cause.as_ref().map_or(0, |cause| cause.first_log))
            .map(|(_, line)| line)
            .filter(|line| line.level != Level::Mark)
    }

    /// Whether the app still waits for something that it asked for since the latest action.
    pub fn is_loading(&self) -> bool {
        self.fresh_requests().any(|request| request.is_call() && request.is_pending())
    }

    /// The same, until the latest action is `patience` old. A stream that has begun does not count.
    pub fn awaits_answer(&self, patience: Duration) -> bool {
        let is_recent = |cause: &Cause| now() - cause.at < patience.as_millis() as Millis;
        self.cause.as_ref().is_some_and(is_recent)
            && self.fresh_requests().any(|request| {
                request.is_call() && request.is_pending() && request.status.is_none()
            })
    }

    pub fn fresh_requests(&self) -> impl Iterator<Item = &Request> {
        self.requests
            .since(self.cause.as_ref().map_or(0, |cause| cause.first_request))
            .map(|(_, request)| request)
    }
}
