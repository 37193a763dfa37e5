//! How ready the app was for a person, and waiting until it is as ready for a replay.

use std::time::Duration;

use tapdeck_backends::{Scrutiny, Sensing, Timers, now};
use tapdeck_core::failure::Result;
use tapdeck_core::notes::{Note, Ready};
use tapdeck_core::streams::Millis;
use tapdeck_core::tree::{Diff, States, Tree};
use tokio::time::Instant;

use super::Run;

/// Whoever acts sooner than this after a step has waited for nothing.
const SHORTEST_WAIT: Millis = 25;
/// A longer timer ends a toast or a tooltip. After an entry it may also be a debounce.
const SHORT_TIMER_MS: f32 = 1_000.0;
const DEBOUNCE_MS: f32 = 2_500.0;
/// A change this soon after the action, or after an answer, comes with it.
const PROMPT_CHANGE: Millis = 150;
const TEXTS_TIMED: usize = 300;
const LONGEST_TEXT: usize = 60;
/// For a device that does not say when its screen changed.
const UNTIMED_MS: Millis = 2_000;
const READY_WITHIN: Duration = Duration::from_secs(15);
const SCRIPTS_WITHIN: Duration = Duration::from_secs(5);
/// What has not come this long after the last traffic, and twice as late as it did, will not come.
const QUIET: Millis = 700;
/// Messages closer together than this are parts of one answer.
const ONE_ANSWER: Millis = 200;
const LONGEST_CHATTER: Millis = 4_000;
const CHECK_EVERY: Duration = Duration::from_millis(10);

impl Run<'_> {
    /// What has last arrived or changed since the step before.
    pub(super) async fn observe_readiness(&mut self) -> Vec<Ready> {
        let (start, (since, early), noted_until) = {
            let notebook = self.session.notebook.lock();
            (notebook.start.clone(), notebook.last_step.clone(), notebook.noted_until)
        };
        if self.backend().dialog().is_some() || !self.session.has_opened() {
            return Vec::new();
        }
        let mut ready = self.session.latest_scene(|scene| scene.readiness(noted_until));
        if now() - since < SHORTEST_WAIT {
            return ready;
        }
        let longest = if start.enters_text { DEBOUNCE_MS } else { SHORT_TIMER_MS };

        let is_awaited = |&ms: &f32| {
            ms <= longest
                && ms as Millis >= SHORTEST_WAIT
                && (noted_until < start.at || start.at + ms as Millis > noted_until)
        };
        let timers = self.timers().await;
        let setup = Some(timers.fired_since_load).filter(|&ms| ms as Millis >= SHORTEST_WAIT);
        let fired = timers.fired.into_iter().filter(is_awaited).chain(setup).reduce(f32::max);
        ready.extend(fired.map(|ms| Ready::Timers(ms.ceil() as u32)));
        if now() - since > PROMPT_CHANGE {
            ready.extend(self.last_change(&early, start.at, since).await);
        }
        ready
    }

    async fn last_change(
        &mut self,
        early: &Tree,
        acted_at: Millis,
        since: Millis,
    ) -> Option<Ready> {
        let is_timed = self.backend().traits().sensing == Sensing::Pushed;
        let tree = if is_timed {
            self.look(Scrutiny::Content).await.ok()?
        } else {
            self.session.store.tree()
        };
        let diff = Diff::between(early, &tree);
        let (fresh, gone) = {
            let secrets = self.session.store.secrets.read();
            let tells = |tree: &Tree, at: usize| {
                is_news(tree, at) && secrets.hide(&tree[at].label) == tree[at].label
            };
            let fresh: Vec<usize> = diff
                .changed
                .iter()
                .chain(&diff.added)
                .copied()
                .filter(|&at| tells(&tree, at))
                .take(TEXTS_TIMED)
                .collect();
            let is_under_way = |&at: &usize| {
                let label = early[at].label.trim_end_matches(['.', '…']);
                (early[at].label.len() - label.len() > 1
                    || label.ends_with("ing") && !label.contains(' '))
                    && !early[at].is_control()
                    && tells(early, at)
            };
            (fresh, early.indices().filter(is_under_way).take(TEXTS_TIMED).collect::<Vec<_>>())
        };
        let keys: Vec<_> = fresh.iter().map(|&at| tree[at].key).collect();
        let times =
            self.answer_to(async { Ok(self.backend().change_times(&keys).await) }).await.ok()?;
        let answered =
            self.session.latest_scene(|scene| scene.last_answer_at()).filter(|&at| at > since);
        let timed = fresh.into_iter().zip(times).filter_map(|(at, time)| {
            Some((time.or((!is_timed).then_some(acted_at + UNTIMED_MS))?, at))
        });
        let mut late: Vec<(Millis, usize)> = timed
            .filter(|&(time, _)| {
                time > since + PROMPT_CHANGE
                    && answered.is_none_or(|answered| time > answered + PROMPT_CHANGE)
            })
            .collect();
        late.sort_by_key(|&(time, at)| (-time, at));
        let shown = late
            .into_iter()
            .take(5)
            .find(|&(_, at)| early.find_text(&tree[at].label, &[]).is_none());
        let shown = shown.map(|(time, at)| (&tree[at].label, true, time - acted_at));
        let gone = || {
            let gone = gone
                .iter()
                .map(|&at| &early[at].label)
                .take(5)
                .find(|label| tree.find_text(label, &[]).is_none());
            gone.map(|label| (label, false, (now() - acted_at).min(UNTIMED_MS)))
        };
        let (text, is_shown, ms) =
            shown.or_else(gone).filter(|&(.., ms)| ms < READY_WITHIN.as_millis() as Millis)?;
        Some(Ready::Text { text: text.to_string(), is_shown, ms: ms.max(0) as u32 })
    }

    pub(super) async fn timers(&self) -> Timers {
        self.answer_to(async { Ok(self.backend().timers().await) }).await.unwrap_or_default()
    }

    /// Never fails a step, unless it is cancelled.
    pub(super) async fn get_ready(&mut self) -> Result<()> {
        let wanted: Vec<&Ready> = self
            .sent
            .invocation
            .notes
            .iter()
            .filter_map(|note| if let Note::Ready(ready) = note { Some(ready) } else { None })
            .collect();
        let started = Instant::now();
        // One thing may lead to the next, so all must hold twice running.
        let mut has_held = wanted.is_empty();
        while started.elapsed() < READY_WITHIN
            && self.backend().dialog().is_none()
            && !self.session.is_stuck()
        {
            let address = self.session.address();
            let is_loading_scripts = started.elapsed() < SCRIPTS_WITHIN
                && self.session.latest_scene(|scene| scene.is_loading_scripts(&address));
            let holds = !is_loading_scripts
                && (wanted.is_empty() && has_held || self.is_ready(&wanted).await);
            if holds && has_held {
                break;
            } else if !holds {
                self.mark_seen();
                self.pause(CHECK_EVERY).await?;
            }
            has_held = holds;
        }
        self.extend_deadline(started.elapsed());
        Ok(())
    }

    async fn is_ready(&mut self, wanted: &[&Ready]) -> bool {
        let timers = self.timers().await;
        for ready in wanted {
            let (has_come, ms) = match ready {
                Ready::Timers(ms)
                    if timers
                        .pending
                        .iter()
                        .chain(&timers.pending_since_load)
                        .any(|&own| own <= *ms as f32) =>
                {
                    return false;
                }
                Ready::Timers(_) => continue,
                Ready::Request { open, .. }
                    if self.session.latest_scene(|scene| scene.is_loading(open)) =>
                {
                    return false;
                }
                Ready::Request { call, .. } => {
                    (self.session.latest_scene(|scene| scene.has_answered(call)), 0)
                }
                Ready::Socket { kind, ms } => {
                    let (from, last) = self
                        .session
                        .latest_scene(|scene| (scene.from, scene.last_received_at(kind)));
                    let is_due = now() > from + Millis::from(*ms) + LONGEST_CHATTER;
                    if last.is_some_and(|last| now() < last + ONE_ANSWER) && !is_due {
                        return false;
                    }
                    (last.is_some(), *ms)
                }
                Ready::Text { text, is_shown, ms } => {
                    let tree = self.look(Scrutiny::Content).await;
                    (tree.is_ok_and(|tree| tree.find_text(text, &[]).is_some() == *is_shown), *ms)
                }
            };
            if !has_come && self.may_yet_come(ms, &timers) {
                return false;
            }
        }
        true
    }

    fn may_yet_come(&self, ms: u32, timers: &Timers) -> bool {
        timers.has_pending_within(SHORT_TIMER_MS as u32)
            || self.session.latest_scene(|scene| {
                let due = scene.from + 2 * Millis::from(ms);
                let chatter = scene.last_message_at().map(|at| at.min(due + LONGEST_CHATTER));
                let last =
                    [scene.last_answer_at(), chatter].into_iter().flatten().fold(due, Millis::max);
                scene.until < last + QUIET
                    || scene.is_loading(&[]) && scene.until < due + LONGEST_CHATTER
            })
    }
}

/// Whether a text is the app's own word on how things stand, as opposed to its data.
fn is_news(tree: &Tree, at: usize) -> bool {
    let node = &tree[at];
    let is_data = |outer: usize| {
        tree[outer].is_item() || tree[outer].holds_value() || tree[outer].role == "tooltip"
    };
    (2..=LONGEST_TEXT).contains(&node.label.len())
        && node.label.contains(char::is_alphabetic)
        && !node.label.contains(|c: char| c.is_ascii_digit())
        && !node.is(States::TICKING)
        && !tapdeck_core::selector::varies(&node.label)
        && tree.on_screen(at)
        && !tree.lineage(at).any(is_data)
}
