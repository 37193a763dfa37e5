//! The end of a command: looking again, choosing the delivery word, recording, and saying what followed.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use serde_json::json;
use tapdeck_backends::{Scrutiny, Sensing};
use tapdeck_core::commands::Effect;
use tapdeck_core::failure::{Delivery, Failure, Result, interruption};
use tapdeck_core::script::Edit;
use tapdeck_core::streams::{Level, Step};
use tapdeck_core::tree::{Diff, Shown};
use tokio::time::Instant;

use super::Session;
use super::run::Run;
use crate::protocol::{Identity, Output, Role};

/// How long an action with no effect yet is given before it is reported as only `sent`.
const EFFECT_WITHIN: Duration = Duration::from_millis(60);
/// A phone starts its transitions later, and tells of nothing.
const POLLED_EFFECT_WITHIN: Duration = Duration::from_millis(400);
const SETTLED_AFTER: Duration = Duration::from_millis(100);
/// Settling gives up this soon, so that a toast can still be checked or pressed afterwards.
const SETTLES_WITHIN: Duration = Duration::from_millis(1_500);
/// A slow page must not keep the answer to input that has been delivered.
const LOOKS_AGAIN_WITHIN: Duration = Duration::from_secs(5);
const CHANGES_LISTED: usize = 40;
const TROUBLES_LISTED: usize = 5;

impl Session {
    /// Moves to a window that the app has opened, and records that. The caller holds the turn.
    pub(super) async fn follow_window(&self, client: Option<&Identity>) -> Option<String> {
        let line = self.backend().follow().await?.to_string();
        let (line_id, _) = self.recording.lock().record(&line);
        let by = client.map_or("app", |client| &client.name).into();
        let step = Step {
            by,
            line: line.clone(),
            line_id: Some(line_id),
            delivery: Some(Delivery::Checked),
            duration_ms: Some(0),
            ..Step::default()
        };
        self.store.change(|history| history.begin_step(step, false));
        Some(line)
    }
}

impl Run<'_> {
    pub(super) async fn conclude(&mut self, mut handled: Result<Output>) -> Result<Output> {
        // The console keeps this in its history, in place of what was typed.
        if let Some(output) = handled.as_mut().ok().filter(|_| matches!(self.client.role, Role::Person | Role::Lessee))
        {
            output.data["line"] = self.line().into();
        }
        let effect = self.action.effect();
        if !matches!(effect, Effect::Acts | Effect::Checks) || self.session.closed.is_cancelled() && handled.is_ok() {
            return handled;
        }
        if effect == Effect::Checks {
            return self.record(&handled).and(handled);
        }
        // Written first, so that nothing that happens while we look can lose the step.
        let recorded = self.record(&handled);
        let result = match recorded.and(handled) {
            Ok(output) => Ok(self.report(output).await),
            Err(failure) => Err(failure.detail("delivery", self.delivery).detail("command", self.line())),
        };
        let delivery = self.delivery;
        self.amend(|step| step.delivery = Some(delivery));
        result
    }

    fn amend(&mut self, amend: impl FnOnce(&mut Step)) {
        let (number, took) = (self.enter_in_journal(false), self.started.elapsed().as_millis() as u64);
        self.session.store.change(|history| {
            history.amend_step(number, |step| {
                step.duration_ms = Some(took);
                amend(step);
            });
        });
    }

    fn record(&mut self, handled: &Result<Output>) -> Result<()> {
        let line = self.line();
        let wanted = !self.action.has("no-record") && self.order.manner.line.is_none() && self.session.has_opened();
        let merged = self
            .session
            .memory
            .lock()
            .typing
            .as_ref()
            .filter(|typing| self.step == Some(typing.step))
            .and_then(|typing| typing.line);
        let mut recording = self.session.recording.lock();
        let is_repeat = self.action.name() == "tabs"
            && recording.document().steps().next_back().is_some_and(|last| last.text == line);
        let (line_id, saved) = match handled {
            _ if !wanted || is_repeat => (self.order.manner.line, Ok(())),
            Ok(_) if let Some(id) = merged => (merged, recording.edit(&Edit::Replace(id, line.clone()), false)),
            Err(_) if self.delivery == Delivery::NotSent => (None, Ok(())),
            // It may have changed the app, so a reader must know of it, but it would fail a replay.
            Err(_) => (None, recording.record(&format!("# failed ({}): {line}", self.delivery)).1),
            Ok(_) => {
                let (id, saved) = recording.record(&line);
                (Some(id), saved)
            }
        };
        drop(recording);
        if handled.is_ok() {
            self.session.control.note_step(self.client.role, &line);
        }
        let failure = handled.as_ref().err().map(ToString::to_string);
        self.amend(|step| (step.line, step.line_id, step.failure) = (line, line_id, failure));
        let mut memory = self.session.memory.lock();
        memory.typing = memory.typing.take().filter(|typing| self.step == Some(typing.step) && handled.is_ok());
        memory.typing.iter_mut().for_each(|typing| typing.line = line_id);
        saved.map_err(|failure| {
            Failure { message: format!("The step ran, but is not yet in the script. {failure}"), ..failure }
                .reason(interruption::NOT_RECORDED)
        })
    }

    /// Looks for the action's effect, and puts the delivery word in front of what the handler said.
    async fn report(&mut self, mut output: Output) -> Output {
        let mut lines = Vec::new();
        let switched = self.session.follow_window(Some(self.client)).await;
        let settles = self.action.has("settle");
        if self.delivery == Delivery::Sent && output.data["value"].is_null() || settles {
            let _ = tokio::time::timeout(LOOKS_AGAIN_WITHIN, self.look_again(settles, output.data["value"].is_null()))
                .await;
        }
        if let Some(line) = switched.or(self.session.follow_window(Some(self.client)).await) {
            self.delivery = Delivery::Checked;
            lines.push(format!("A tab opened and is now in front (`{line}`)."));
            output.data["openedTab"] = true.into();
        }
        if let Some(dialog) = self.backend.dialog().filter(|dialog| self.earlier_dialog.as_ref() != Some(dialog)) {
            self.delivery = Delivery::Checked;
            lines.push(format!("A dialog opened: {dialog}. Answer it with `alert accept` or `alert dismiss`."));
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
        if self.delivery == Delivery::Sent && output.text.is_empty() {
            output.text = "No change was seen.".into();
        }
        let line = self.line();
        let headline = format!("{}: {line}", self.delivery);
        output.text = [headline, output.text].into_iter().filter(|part| !part.is_empty()).chain(lines).join("\n");
        output.data["delivery"] = json!(self.delivery);
        output.data["line"] = line.into();
        output
    }

    /// `judges` is false where the handler has read the effect back itself.
    async fn look_again(&mut self, settles: bool, judges: bool) -> Result<()> {
        let Some(before) = self.before.clone().filter(|_| self.compares || settles) else { return Ok(()) };
        let judges = judges && self.compares;
        // The handler may have looked already.
        let latest = self.session.store.tree();
        if judges
            && !settles
            && !Arc::ptr_eq(&before, &latest)
            && Diff::between(&before, &latest).shows_effect(&before, &latest)
        {
            self.delivery = Delivery::Checked;
            return Ok(());
        }
        let patience = match self.backend.sensing() {
            // Most hovers have no effect, and those that have one show it at once or much later.
            Sensing::Pushed if self.action.name() == "hover" => Duration::ZERO,
            Sensing::Pushed => EFFECT_WITHIN,
            Sensing::Polled | Sensing::OnRequest => POLLED_EFFECT_WITHIN,
        };
        let started = Instant::now();
        let (mut last, mut quiet_since) = (before.clone(), started);
        let mut scrutiny = Scrutiny::Content;
        loop {
            let tree = self.look(scrutiny).await?;
            if judges && self.delivery == Delivery::Sent && Diff::between(&before, &tree).shows_effect(&before, &tree) {
                self.delivery = Delivery::Checked;
            }
            if settles {
                if self.session.store.history().is_loading() || Diff::between(&last, &tree).shows_effect(&last, &tree) {
                    quiet_since = Instant::now();
                }
                last = tree;
            }
            let end =
                if settles { (quiet_since + SETTLED_AFTER).min(started + SETTLES_WITHIN) } else { started + patience };
            if scrutiny == Scrutiny::Everything || !settles && self.delivery == Delivery::Checked {
                return Ok(());
            }
            self.pause(end.saturating_duration_since(Instant::now())).await?;
            if Instant::now() >= end {
                scrutiny = Scrutiny::Everything;
            }
        }
    }

    fn changes(&self) -> Vec<String> {
        let (Some(before), after) = (&self.before, self.session.store.tree()) else { return Vec::new() };
        let mut diff = Diff::between(before, &after).shown(before, &after, Shown::Content);
        if self.action.name() == "scroll" {
            let was_on_screen = |at: usize| before.find(after[at].reference).is_some_and(|old| before.on_screen(old));
            diff.added = after
                .indices()
                .filter(|&at| after.on_screen(at) && Shown::Content.includes(&after, at) && !was_on_screen(at))
                .collect();
        }
        let moved = (before.screen.url != after.screen.url).then(|| format!("Now at {}", after.screen.url));
        moved.into_iter().chain(diff.lines(before, &after, CHANGES_LISTED)).collect()
    }

    /// Errors and failed requests since the action began.
    fn troubles(&self) -> Vec<String> {
        let history = self.session.store.history();
        if self.before.is_none() {
            return Vec::new();
        }
        let requests = history
            .fresh_requests()
            .filter(|request| request.failed())
            .map(|request| format!("{} {} {}", request.outcome(), request.method, request.url));
        // The browser also logs each failed request, which would say it twice.
        let errors = history
            .fresh_logs()
            .filter(|line| line.level == Level::Error && !line.text.starts_with("Failed to load resource"));
        requests
            .take(TROUBLES_LISTED)
            .chain(errors.take(TROUBLES_LISTED).map(|line| line.text.lines().next().unwrap_or_default().into()))
            .collect()
    }
}
