//! The end of a command: looking again, choosing the delivery word, recording, and saying what
//! followed.

use std::sync::Arc;
use std::time::Duration;
use tapdeck_core::notes::Effect;

use itertools::Itertools;
use serde_json::json;
use tapdeck_backends::{Scrutiny, Sensing};
use tapdeck_core::commands::{Category, Command};
use tapdeck_core::failure::{Delivery, Failure, Result, interruption};

use tapdeck_core::streams::{Level, Step};
use tapdeck_core::tree::{Diff, Shown, Tree};
use tokio::time::Instant;

use super::Run;
use crate::Session;
use crate::recorder::{StepSource, TakenStep, Typing};
use crate::{Identity, Output, Pace, Role};

/// How long an action with no effect yet is given before it is reported as only `sent`.
const EFFECT_WITHIN: Duration = Duration::from_millis(60);
/// A phone starts its transitions later, and tells of nothing.
const POLLED_EFFECT_WITHIN: Duration = Duration::from_millis(400);
const SETTLED_AFTER: Duration = Duration::from_millis(100);
/// Settling gives up this soon, so that a toast can still be checked or pressed afterwards.
const SETTLES_WITHIN: Duration = Duration::from_millis(1_500);
/// A slow page must not keep the answer to input that has been delivered.
const LOOKS_AGAIN_WITHIN: Duration = Duration::from_secs(5);
const SITES_JUDGED: usize = 2_000;
const CHANGES_LISTED: usize = 40;
const TROUBLES_LISTED: usize = 5;

/// What a handler gives back.
#[derive(Default)]
pub struct Handled {
    pub output: Output,
    pub evidence: Evidence,
}

/// What a handler knows of its action's effect.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Evidence {
    /// It has seen the effect.
    Confirmed,
    /// It has not, and a change on the screen would prove nothing.
    Unconfirmed,
    /// A change on the screen is to be waited for.
    #[default]
    OnScreen,
    /// Only a change that shows at once counts.
    OnScreenAtOnce,
}

impl Handled {
    pub fn confirmed_if(is_confirmed: bool, output: Output) -> Self {
        Self {
            output,
            evidence: if is_confirmed { Evidence::Confirmed } else { Evidence::OnScreen },
        }
    }

    pub fn unconfirmed(output: Output) -> Self {
        Self { output, evidence: Evidence::Unconfirmed }
    }
}

impl From<Output> for Handled {
    fn from(output: Output) -> Self {
        Self { output, evidence: Evidence::OnScreen }
    }
}

impl Session {
    /// Moves to a window that the app has opened, and records that. The caller holds the turn.
    pub(crate) async fn follow_window(&self, client: Option<&Identity>) -> Option<String> {
        let line = format!("tabs switch {}", self.backend().follow().await?);
        let taken = TakenStep { line: &line, source: StepSource::App, failed: None, typing: None };
        let (line_id, _) = self.recorder.lock().take(taken);
        let by = client.map_or("app", |client| &client.name).into();
        let step = Step {
            by,
            line: line.clone(),
            line_id,
            delivery: Some(Delivery::Checked),
            duration_ms: Some(0),
            ..Step::default()
        };
        self.store.change(|history| history.begin_step(step, false));
        Some(line)
    }
}

impl Run<'_> {
    pub(super) async fn conclude(&mut self, mut handled: Result<Handled>) -> Result<Output> {
        // The console keeps this in its history, in place of what was typed.
        if matches!(self.client.role, Role::Person | Role::Lessee) {
            handled = handled
                .map(|handled| Handled { output: handled.output.of_step(self.line()), ..handled });
        }
        let output = |handled: Handled| handled.output;
        match self.category() {
            Category::Reads | Category::Person | Category::Local => return handled.map(output),
            _ if self.session.closed.is_cancelled() && handled.is_ok() => {
                return handled.map(output);
            }
            Category::Checks => {
                let recorded = self.record(handled.as_ref().err());
                self.finish_notes();
                return recorded
                    .and(handled)
                    .map(|handled| Output { step: self.progress.step, ..handled.output });
            }
            Category::Acts => {}
        }
        if handled.as_ref().is_ok_and(|handled| handled.evidence == Evidence::Confirmed) {
            self.progress.delivery = Delivery::Checked;
        }
        if handled.is_err() {
            self.show_text_if_plain();
            if self.progress.delivery == Delivery::Sent && !self.progress.is_input_whole {
                self.progress.delivery = Delivery::MaybeSent;
            }
        }
        // Written first, so that nothing that happens while we look can lose the step.
        let recorded = self.record(handled.as_ref().err());
        let reported = match recorded.and(handled) {
            Ok(handled) => self.prove(handled).await,
            Err(failure) => Err(failure),
        };
        let result = reported.map_err(|failure| {
            failure.detail("delivery", self.progress.delivery).in_step(&self.line())
        });
        let delivery = self.progress.delivery;
        self.amend(|step| step.delivery = Some(delivery));
        result
    }

    async fn prove(&mut self, handled: Handled) -> Result<Output> {
        let output = self.report(handled).await;
        self.finish_notes();
        if let Err(failure) = self.await_effects().await {
            self.amend(|step| step.failure = Some(failure.to_string()));
            return Err(failure);
        }
        if self.sent.order.options.pace == Pace::Rehearsal {
            self.let_app_finish().await?;
        }
        Ok(Output { step: self.progress.step, ..output.delivered(self.progress.delivery) })
    }

    fn amend(&mut self, amend: impl FnOnce(&mut Step)) {
        let (number, took) = (self.enter_in_journal(false), self.elapsed_ms());
        self.session.store.change(|history| {
            history.amend_step(number, |step| {
                step.duration_ms = Some(took);
                amend(step);
            });
        });
    }

    fn record(&mut self, failure: Option<&Failure>) -> Result<()> {
        let line = self.line();
        let typing = self.draft.typing.take().zip(self.progress.step);
        let (line_id, saved) = self.session.recorder.lock().take(TakenStep {
            line: &line,
            source: self
                .sent
                .order
                .options
                .line
                .map_or(StepSource::Order(self.policy.recorded), StepSource::Script),
            failed: failure.map(|_| self.progress.delivery),
            typing: typing.map(|(typing, step)| Typing { step, ..typing }),
        });
        let is_new_line = self.sent.order.options.line.is_none();
        let (mut line_id, mut saved) = (line_id, saved);
        let so_far = self.draft.line_so_far(&self.session.store.secrets.read());
        if let Some(line) = so_far.filter(|_| is_new_line && failure.is_some() && self.has_sent()) {
            let source = StepSource::Order(self.policy.recorded);
            (line_id, saved) = self.session.recorder.lock().take(TakenStep {
                line: &line,
                source,
                failed: None,
                typing: None,
            });
        }
        if failure.is_none() {
            self.session.control.note_step(self.client.role, &line);
        }
        let failure = failure.map(ToString::to_string);
        self.amend(|step| (step.line, step.line_id, step.failure) = (line, line_id, failure));
        self.enter_in_notebook(line_id, is_new_line);
        saved.map_err(|failure| {
            let remedy = failure.hint.clone().unwrap_or_default();
            Failure {
                message: format!("The step ran, but is not yet in the script. {failure}"),
                ..failure
            }
            .hint(format!("Do not repeat it; it is kept, and written with the next step. {remedy}"))
            .reason(interruption::NOT_RECORDED)
        })
    }

    /// Looks for the action's effect, and puts the delivery word in front of what the handler said.
    async fn report(&mut self, Handled { mut output, evidence }: Handled) -> Output {
        let mut lines = Vec::new();
        let switched = self.session.follow_window(Some(self.client)).await;
        let settles = self.sent.invocation.settle;
        if self.progress.delivery == Delivery::Sent && evidence != Evidence::Unconfirmed || settles
        {
            let _ =
                tokio::time::timeout(LOOKS_AGAIN_WITHIN, self.look_again(settles, evidence)).await;
            let is_press = matches!(
                self.sent.invocation.command,
                Command::Press(_) | Command::LongPress(_) | Command::Find(_)
            );
            if is_press
                && evidence == Evidence::OnScreen
                && self.progress.delivery == Delivery::Checked
            {
                self.note_seen(Effect::Change);
            }
        }
        if let Some(line) = switched.or(self.session.follow_window(Some(self.client)).await) {
            (self.progress.delivery, self.progress.has_opened_tab) = (Delivery::Checked, true);
            self.note_seen(Effect::Tab);
            lines.push(format!("A tab opened and is now in front (`{line}`)."));
            output.data["openedTab"] = true.into();
        }
        if let Some(dialog) = self
            .backend()
            .dialog()
            .filter(|dialog| self.progress.earlier_dialog.as_ref() != Some(dialog))
        {
            if evidence != Evidence::Unconfirmed {
                self.progress.delivery = Delivery::Checked;
            }
            self.note_seen(Effect::Dialog);
            lines.push(format!("A dialog opened: {dialog}. {}", dialog.advice()));
            output.data["dialog"] = json!(dialog);
        }
        if settles {
            let changes = self.changes();
            lines.extend(changes.iter().cloned());
            output.data["changes"] = changes.into();
        }
        let troubles = self.troubles();
        if !troubles.is_empty() {
            lines.extend(troubles.iter().map(|trouble| format!("! {trouble}")));
            output.data["troubles"] = troubles.into();
        }
        if self.progress.delivery == Delivery::Sent && output.text.is_empty() {
            output.text = "No change was seen.".into();
        }
        let line = self.line();
        let headline = format!("{}: {line}", self.progress.delivery);
        output.text = [headline, output.text]
            .into_iter()
            .filter(|part| !part.is_empty())
            .chain(lines)
            .join("\n");
        output.delivered(self.progress.delivery).of_step(line)
    }

    async fn look_again(&mut self, settles: bool, evidence: Evidence) -> Result<()> {
        let Some(before) = self.progress.before.clone() else { return Ok(()) };
        let judges = evidence != Evidence::Unconfirmed;
        // The handler may have looked already.
        let latest = self.session.store.tree();
        if judges
            && !settles
            && !Arc::ptr_eq(&before, &latest)
            && self.is_effect(&before, &latest).await
        {
            self.progress.delivery = Delivery::Checked;
            return Ok(());
        }
        let patience = match self.backend().traits().sensing {
            Sensing::Pushed if evidence == Evidence::OnScreenAtOnce => Duration::ZERO,
            Sensing::Pushed => EFFECT_WITHIN,
            Sensing::Polled | Sensing::OnRequest => POLLED_EFFECT_WITHIN,
        };
        let started = Instant::now();
        let (mut last, mut quiet_since) = (before.clone(), started);
        let mut scrutiny = Scrutiny::Content;
        loop {
            let tree = self.look(scrutiny).await?;
            if judges
                && self.progress.delivery == Delivery::Sent
                && self.is_effect(&before, &tree).await
            {
                self.progress.delivery = Delivery::Checked;
            }
            if settles {
                if self.session.store.history().is_loading()
                    || Diff::between(&last, &tree).shows_effect(&last, &tree)
                {
                    quiet_since = Instant::now();
                }
                last = tree;
            }
            let end = if settles {
                (quiet_since + SETTLED_AFTER).min(started + SETTLES_WITHIN)
            } else {
                started + patience
            };
            if scrutiny == Scrutiny::Everything
                || !settles && self.progress.delivery == Delivery::Checked
            {
                return Ok(());
            }
            self.pause(end.saturating_duration_since(Instant::now())).await?;
            if Instant::now() >= end {
                scrutiny = Scrutiny::Everything;
            }
        }
    }

    pub(super) async fn is_effect(&self, before: &Tree, after: &Tree) -> bool {
        let diff = Diff::between(before, after);
        let sites: Vec<_> = diff.sites(before, after).take(SITES_JUDGED).collect();
        diff.has_navigated || !sites.is_empty() && self.backend().may_be_effect(&sites).await
    }

    fn changes(&self) -> Vec<String> {
        let (Some(before), after) = (&self.progress.before, self.session.store.tree()) else {
            return Vec::new();
        };
        let mut diff = Diff::between(before, &after).shown(before, &after, Shown::Content);
        if let Command::Scroll(_) = self.sent.invocation.command {
            let was_on_screen = |at: usize| {
                before.find(after[at].reference).is_some_and(|old| before.on_screen(old))
            };
            diff.added = after
                .indices()
                .filter(|&at| {
                    after.on_screen(at) && Shown::Content.includes(&after, at) && !was_on_screen(at)
                })
                .collect();
        }
        let moved =
            (before.screen.url != after.screen.url).then(|| format!("Now at {}", after.screen.url));
        moved.into_iter().chain(diff.lines(before, &after, CHANGES_LISTED)).collect()
    }

    /// Errors and failed requests since the action began.
    fn troubles(&self) -> Vec<String> {
        let history = self.session.store.history();
        if self.progress.before.is_none() {
            return Vec::new();
        }
        let requests = history
            .fresh_requests()
            .filter(|request| request.failed())
            .map(|request| format!("{} {} {}", request.outcome(), request.method, request.url));
        // The browser also logs each failed request, which would say it twice.
        let errors = history.fresh_logs().filter(|line| {
            line.level == Level::Error && !line.text.starts_with("Failed to load resource")
        });
        requests
            .take(TROUBLES_LISTED)
            .chain(
                errors
                    .take(TROUBLES_LISTED)
                    .map(|line| line.text.lines().next().unwrap_or_default().into()),
            )
            .collect()
    }
}
