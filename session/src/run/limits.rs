//! How long a command waits for an app that does not answer.

use std::time::Duration;

use tapdeck_backends::{Input, Sensing};
use tapdeck_core::failure::Result;
use tokio::time::{Instant, sleep, timeout_at};

use super::Run;
use crate::session::stuck;

/// A first look at a very large page takes seconds.
const ANSWERS_WITHIN: Duration = Duration::from_secs(8);
/// Beyond a command's own timeout, and for an app that is known to be stuck.
const GRACE: Duration = Duration::from_secs(1);
const TIME_FOR_A_KEY: Duration = Duration::from_millis(20);

/// How long an input takes by its nature.
pub(super) fn length_of(input: &Input) -> Duration {
    match input {
        Input::Press { hold, .. } => *hold * 2,
        Input::Fingers { poses, .. } => {
            Duration::from_millis(poses.last().map_or(0, |last| last.at_ms)) * 2
        }
        Input::Type(text) => TIME_FOR_A_KEY * text.len().min(500) as u32,
        // Files may have to travel to a grid.
        Input::Upload { .. } | Input::ChooseFiles(_) => Duration::from_secs(60),
        _ => Duration::ZERO,
    }
}

impl Run<'_> {
    /// Waits for the device's answer. A phone's tools have limits of their own, and may take seconds
    /// when all is well.
    pub async fn answer_to<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.unless_cancelled(self.unless_stuck(Duration::ZERO, work)).await?
    }

    pub(super) async fn unless_stuck<T>(
        &self,
        length: Duration,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        if self.backend().traits().sensing != Sensing::Pushed {
            return work.await;
        }
        let has_limit = self.sent.invocation.timeout.is_some_and(|limit| !limit.is_zero());
        let least = if has_limit || self.session.is_stuck() { GRACE } else { ANSWERS_WITHIN };
        let until = (self.deadline + GRACE).max(Instant::now() + least) + length;
        timeout_at(until, work).await.unwrap_or_else(|_| {
            self.session.note_sight(Some(&stuck()));
            Err(stuck())
        })
    }

    /// Input that is on its way is let finish, even if its client has hung up, unless it is stuck.
    pub(super) async fn seeing_through<T>(
        &self,
        length: Duration,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let is_pushed = self.backend().traits().sensing == Sensing::Pushed;
        let giving_up = async {
            let reason = self.unless_cancelled(std::future::pending::<Result<T>>()).await;
            sleep(length.min(ANSWERS_WITHIN) + GRACE).await;
            reason?
        };
        tokio::select! {
            biased;
            done = self.unless_stuck(length, work) => done,
            reason = giving_up, if is_pushed => reason,
        }
    }
}
