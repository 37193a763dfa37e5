//! Holds a step to its notes: it acts only on what it was recorded on, and must cause what it caused.

use std::time::Duration;

use tapdeck_backends::{Scrutiny, Sensing};
use tapdeck_core::commands::Operand;
use tapdeck_core::failure::{Delivery, Failure, Result};
use tapdeck_core::notes::{Effect, Judgement, NO_EFFECT, Note, WRONG_TARGET};
use tapdeck_core::selector::Selector;
use tapdeck_core::streams::Level;
use tapdeck_core::tree::Diff;
use tokio::time::Instant;

use super::{Found, Run, Stall};

/// For an effect of which there is no sign, and of an app that is doing nothing.
const COMES_WITHIN: Duration = Duration::from_secs(5);
/// For one that the app is still working towards.
const ENDS_WITHIN: Duration = Duration::from_secs(30);
/// An app may try a failed write again.
const RETRIED_WITHIN: Duration = Duration::from_millis(500);
const TIMERS_AWAITED_MS: u32 = 3_000;
/// In a rehearsal, a step is over once the app has been quiet for this long.
const QUIET: Duration = Duration::from_millis(400);
const QUIET_WITHIN: Duration = Duration::from_secs(8);
const CHECK_EVERY: Duration = Duration::from_millis(10);
const ERRORS_LISTED: usize = 3;

impl Run<'_> {
    pub(super) fn target_note(&self, operand: &Operand) -> Option<&Selector> {
        self.sent.invocation.notes.iter().find_map(|note| match note {
            Note::Target(field, selector) if operand.field == Some(field) => Some(selector),
            _ => None,
        })
    }

    pub(super) fn check_target(&self, operand: &Operand, found: &Found) -> Result<(), Stall> {
        let Some(expected) = self.target_note(operand) else { return Ok(()) };
        let Found { tree, index } = found;
        if expected.matches(tree).contains(index) {
            return Ok(());
        }
        let row =
            tree.row_title(*index).map(|title| format!(" in {}", tapdeck_core::text::quote(title)));
        let message = format!(
            "{}{} is not what this step was recorded on, which was {expected}.",
            found.node().name(),
            row.unwrap_or_default()
        );
        Err(Stall::Wait(Failure::failed(message)
            .hint("If the app changed on purpose, delete the step's target note; in the console, N does that.")
            .reason(WRONG_TARGET)))
    }

    pub(super) async fn await_effects(&mut self) -> Result<()> {
        let started = Instant::now();
        for note in &self.sent.invocation.notes {
            if let Note::Effect(effect) = note {
                self.await_effect(effect, started).await?;
                self.session.notebook.lock().claim(effect);
                self.progress.delivery = Delivery::Checked;
            }
        }
        Ok(())
    }

    async fn await_effect(&mut self, effect: &Effect, started: Instant) -> Result<()> {
        let patience = self.sent.invocation.timeout.unwrap_or_default().max(COMES_WITHIN);
        let mut busy_at = Instant::now();
        loop {
            self.mark_seen();
            let judgement = self.judge(effect).await?;
            if matches!(judgement, Judgement::Met) {
                return Ok(());
            }
            let is_busy = matches!(judgement, Judgement::UnderWay)
                || self.session.latest_scene(|scene| scene.is_working())
                || busy_at.elapsed() > RETRIED_WITHIN / 2
                    && self.timers().await.has_pending_within(TIMERS_AWAITED_MS);
            if is_busy {
                busy_at = Instant::now();
            }
            if matches!(judgement, Judgement::Missing)
                && busy_at.elapsed() > RETRIED_WITHIN
                && self.session.has_come_early(effect)
            {
                return Ok(());
            }
            let allowed =
                if matches!(judgement, Judgement::Failed(_)) { RETRIED_WITHIN } else { patience };
            if busy_at.elapsed() > allowed
                || started.elapsed() > patience.max(ENDS_WITHIN)
                || self.backend().is_lost()
            {
                return Err(self.missed(effect, judgement));
            }
            self.next_news().await?;
        }
    }

    /// Returns when a request, a sign or the screen has news, or else after a moment.
    async fn next_news(&mut self) -> Result<()> {
        let (mut changed, mut stirred) =
            (self.session.store.changed.subscribe(), self.stirred.clone());
        let news = async {
            tokio::select! { _ = changed.changed() => {}, _ = stirred.changed() => {} }
        };
        self.unless_cancelled(async { drop(tokio::time::timeout(CHECK_EVERY * 2, news).await) })
            .await?;
        self.sleep(Duration::from_millis(1)).await
    }

    async fn judge(&mut self, effect: &Effect) -> Result<Judgement> {
        if let Some(judgement) = self.session.latest_scene(|scene| scene.judge(effect)) {
            return Ok(judgement);
        }
        let is_met = match effect {
            Effect::Tab => {
                self.progress.has_opened_tab
                    || self.session.follow_window(Some(self.client)).await.is_some()
            }
            Effect::Dialog => {
                if self.backend().traits().sensing != Sensing::Pushed {
                    self.look(Scrutiny::Content).await?;
                }
                self.backend().dialog().is_some()
            }
            _ => self.progress.delivery == Delivery::Checked || self.has_changed_screen().await?,
        };
        Ok(if is_met { Judgement::Met } else { Judgement::Missing })
    }

    async fn has_changed_screen(&mut self) -> Result<bool> {
        let Some(before) =
            self.progress.before.clone().filter(|_| self.backend().dialog().is_none())
        else {
            return Ok(true);
        };
        let after = self.look(Scrutiny::Everything).await?;
        // An answer to the step's own request may be drawn by code that has lost track of it.
        let has_asked = self.session.latest_scene(|scene| scene.has_own_answer());
        Ok(self.is_effect(&before, &after).await
            || has_asked && Diff::between(&before, &after).shows_effect(&before, &after))
    }

    fn missed(&self, effect: &Effect, judgement: Judgement) -> Failure {
        let wanted = match effect {
            Effect::Write { .. } => effect.to_string(),
            Effect::Socket { answer: None, .. } => format!("a message on a {effect}"),
            Effect::Socket { .. } => format!("a message and its answer on a {effect}"),
            Effect::Address(path) => format!("the address {path}"),
            Effect::Change => "a change of the screen".into(),
            Effect::Dialog | Effect::Tab | Effect::Download => format!("a {effect}"),
        };
        let mut instead = self.session.latest_scene(|scene| scene.happenings());
        let history = self.session.store.history();
        let errors = history.fresh_logs().filter(|line| {
            line.level == Level::Error && !line.text.starts_with("Failed to load resource")
        });
        instead.extend(
            errors
                .take(ERRORS_LISTED)
                .map(|line| format!("logged {}", line.text.lines().next().unwrap_or_default())),
        );
        let message = match judgement {
            Judgement::Failed(came) => {
                format!("The step should have caused {wanted}, and got {came}")
            }
            Judgement::UnderWay => {
                format!("The step should have caused {wanted}, which was not answered.")
            }
            _ if instead.is_empty() => {
                format!("The step should have caused {wanted}. Nothing came of it.")
            }
            _ => format!("The step should have caused {wanted}. This came instead:"),
        };
        Failure::failed(message)
            .hint("If the app changed on purpose, renew the step's notes with `replay --update` or N in the console, or delete that note.")
            .reason(NO_EFFECT)
            .detail("note", effect.to_string())
            .detail("candidates", instead)
    }

    /// Lets the app finish what the step began, as a person would before going on.
    pub(super) async fn let_app_finish(&mut self) -> Result<()> {
        let (started, mut busy_at) = (Instant::now(), Instant::now());
        let longest_timer =
            if self.session.notebook.lock().start.enters_text { TIMERS_AWAITED_MS } else { 1_000 };
        while busy_at.elapsed() < QUIET
            && started.elapsed() < QUIET_WITHIN
            && self.backend().dialog().is_none()
        {
            let is_talking = self.session.latest_scene(|scene| {
                scene.is_loading(&[])
                    || scene.last_message_at().is_some_and(|at| scene.until < at + 50)
            });
            if is_talking || self.timers().await.has_pending_within(longest_timer) {
                busy_at = Instant::now();
            }
            self.sleep(CHECK_EVERY * 2).await?;
        }
        Ok(())
    }
}
