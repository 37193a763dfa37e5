//! `wait` and `is`.

use crate::run::{Found, Run, Stall, only_match};
use std::sync::Arc;
use std::time::Duration;
use tapdeck_core::commands::Operand;
use tapdeck_core::commands::checking::{Condition, ElementState, Presence, Wait};
use tapdeck_core::feed::Stream;

use serde_json::json;
use tapdeck_backends::{Scrutiny, Sensing};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::secrets::DOTS;
use tapdeck_core::selector::{self, StateKey, Target, Term, TextKey};
use tapdeck_core::streams::{Level, Request, RequestPattern};
use tapdeck_core::text::{self, quote};
use tapdeck_core::tree::{Diff, Node, States, Tree};
use tokio::time::Instant;

use crate::Output;

const ANSWERED_WITHIN: Duration = Duration::from_secs(2);
const EVIDENCE_LISTED: usize = 5;

pub async fn wait(run: &mut Run<'_>, wait: &Wait) -> Result<Output> {
    match wait {
        Wait::Time(time) => {
            run.sleep(*time).await?;
            let ms = time.as_millis() as u64;
            Ok(Output::new(format!("Waited {ms} ms")).with(json!({ "waitedMs": ms })))
        }
        Wait::Stable(quiet) => until_stable(run, *quiet).await,
        Wait::Until(condition) => {
            let (said, had_to_wait) = until(run, condition).await?;
            let never_matched =
                matches!(condition, Condition::Presence(Presence::Absent, _)) && !had_to_wait;
            Ok(passed(run, said, never_matched))
        }
    }
}

pub async fn is(run: &mut Run<'_>, condition: &Condition) -> Result<Output> {
    let (said, _) = until(run, condition).await?;
    Ok(passed(run, said, false))
}

fn passed(run: &Run<'_>, mut said: String, never_matched: bool) -> Output {
    if never_matched {
        said.push_str(
            " It never matched during this wait, so check the selector if it should have.",
        );
    }
    Output::new(said)
        .with(json!({ "pass": true, "waitedMs": run.elapsed_ms(), "neverMatched": never_matched }))
}

/// Gives what was found, and whether the first attempt failed.
async fn until(run: &mut Run<'_>, condition: &Condition) -> Result<(String, bool)> {
    let mut had_to_wait = false;
    loop {
        let attempt = match condition {
            Condition::Presence(wanted, target) => presence(run, *wanted, target).await,
            Condition::State(wanted, target) => state(run, *wanted, target).await,
            Condition::HasText(target, wanted) => has_text(run, target, wanted).await,
            Condition::TextShown(wanted) => text_shown(run, wanted).await,
            Condition::Answered { method, url, status } => {
                answered(run, method, url, *status).await
            }
            Condition::Logged(wanted) => logged(run, wanted).await,
            Condition::ErrorFree => error_free(run).await,
        };
        match attempt {
            Ok(said) => return Ok((said, had_to_wait)),
            Err(stall) => run.retry_after(stall).await?,
        }
        had_to_wait = true;
    }
}

fn unmet(message: String) -> Stall {
    Stall::Wait(Failure::failed(message).reason("predicate_failed"))
}

async fn text_shown(run: &mut Run<'_>, wanted: &str) -> Result<String, Stall> {
    let entered = run.session.entries.lock().texts.clone();
    let tree = run.look_at(|tree| tree.find_text(wanted, &entered)).await?;
    tree.find_text(wanted, &entered).map(|at| format!("Found {}", tree[at])).ok_or_else(|| {
        let is_half_a_selector = wanted
            .split(' ')
            .next()
            .is_some_and(|term| term.contains('=') && Target::parse(term).is_ok());
        let advice = if tree.find_text(wanted, &[]).is_some() {
            " It is only in the field that it was entered in, which `is text` checks."
        } else if is_half_a_selector {
            r#" In a selector, a value with spaces needs quotes: 'label="Sign in"'."#
        } else {
            ""
        };
        let message = format!("The text {} did not appear.{advice}", quote(wanted));
        Stall::absent_saying(vec![Term::Equals(TextKey::Text, wanted.into())].into(), message)
    })
}

/// These take any number of matches.
async fn presence(run: &mut Run<'_>, wanted: Presence, operand: &Operand) -> Result<String, Stall> {
    let target = &operand.target;
    let tree = match wanted {
        Presence::Exists => run.look_at(|tree| only_match(target, tree)).await?,
        Presence::Absent | Presence::Hidden => run.look(Scrutiny::Everything).await?,
    };
    let mut found = match target {
        Target::Selector(selector) => selector.matches(&tree),
        Target::Ref(reference) => {
            // The script needs a selector, which can be written only while the element is there.
            let earlier = run
                .session
                .store
                .history()
                .moments
                .iter()
                .rev()
                .map(|moment| moment.tree.clone())
                .collect::<Vec<_>>();
            let snapshot = run.session.baselines.lock().all();
            let mut trees = [tree.clone()].into_iter().chain(snapshot).chain(earlier);
            match trees.find_map(|tree| Some((tree.find(*reference)?, tree))) {
                Some((index, tree)) => run.write_selector(operand, &Found { tree, index }),
                None if run.lacks_selector(operand) => {
                    run.session.resolve(target, tree.clone()).await?;
                }
                None => {}
            }
            tree.find(*reference).into_iter().collect()
        }
        Target::Point(_) => {
            return Err(Failure::invalid("A point cannot be waited for.")
                .hint("Use a selector or a ref.")
                .into());
        }
    };
    if wanted == Presence::Exists {
        found.retain(|&at| !is_echo(run, &tree, at, target));
    }
    if wanted == Presence::Hidden {
        found.retain(|&at| tree.on_screen(at));
    }
    match (wanted, found.first(), target) {
        (Presence::Exists, Some(&at), _) => Ok(format!("Found {}", tree[at])),
        (Presence::Exists, None, Target::Selector(selector)) => {
            Err(Stall::absent(selector.clone()))
        }
        (Presence::Exists, None, _) => Err(unmet(format!("{target} is gone."))),
        (_, Some(&at), _) => {
            let failure = Failure::failed(format!(
                "{} is still {}.",
                tree[at].name(),
                if wanted == Presence::Hidden { "on screen" } else { "there" }
            ));
            Err(Stall::Wait(failure.reason("wait_target_present").detail("matches", found.len())))
        }
        _ if let Some(obstruction) = run.backend().obstruction() => Err(Stall::Wait(obstruction)),
        _ if tree.screen.truncated => {
            Err(unmet("The tree is truncated, so nothing can be proven absent.".into()))
        }
        _ => Ok(format!(
            "Nothing {}matches {target}.",
            if wanted == Presence::Hidden { "on screen " } else { "" }
        )),
    }
}

/// Whether a selector matches this node only by text that the session has entered there.
fn is_echo(run: &Run<'_>, tree: &Tree, index: usize, target: &Target) -> bool {
    let Target::Selector(selector) = target else { return false };
    let node = &tree[index];
    let (key, text) = match node.holds_value() {
        true if node.label.is_empty() => (&[TextKey::Text][..], node.raw_value()),
        true => return false,
        false => (&[TextKey::Text, TextKey::Label][..], node.label.as_str()),
    };
    let is_by_text = |term: &Term| matches!(term, Term::Equals(own, _) | Term::Matches(own, _) if key.contains(own));
    let echoes = || tree.echoes_of(text, &run.session.entries.lock().texts);
    selector.terms().any(is_by_text) && echoes().iter().any(|echo| echo.contains(&index))
}

async fn only_element(run: &mut Run<'_>, target: &Operand) -> Result<Found, Stall> {
    let found = run.try_find(target, Scrutiny::Everything).await?;
    run.write_selector(target, &found);
    Ok(found)
}

async fn has_text(run: &mut Run<'_>, target: &Operand, wanted: &str) -> Result<String, Stall> {
    let found = only_element(run, target).await?;
    let node = found.node();
    let own = match node.is(States::PROXY) {
        true => super::editors::whole_text(run, &found).await?.unwrap_or_default(),
        false => found.tree.text_of(found.index),
    };
    if node.is(States::MASKED) {
        return Err(Failure::unsupported("This device does not tell what a password field holds.")
            .hint("Check what the app does with it.")
            .into());
    }
    if node.is(States::PASSWORD) && own == wanted {
        run.keep_checked_password_secret(node);
    }
    let shown = |text: &str| quote(if node.is(States::PASSWORD) { DOTS } else { text });
    match own == wanted || !node.holds_value() && own == text::collapse(wanted) {
        true => Ok(format!("{} has the text {}.", node.name(), shown(wanted))),
        false if node.is(States::PASSWORD) => {
            Err(unmet(format!("{} holds another password.", node.name())))
        }
        false => Err(unmet(format!(
            "{} has the text {}, not {}.",
            node.name(),
            shown(&own),
            shown(wanted)
        ))),
    }
}

async fn state(
    run: &mut Run<'_>,
    predicate: ElementState,
    target: &Operand,
) -> Result<String, Stall> {
    let (key, wanted) = match predicate {
        ElementState::Visible => (StateKey::OnScreen, true),
        ElementState::Editable => (StateKey::Editable, true),
        ElementState::Selected => (StateKey::Selected, true),
        ElementState::Focused => (StateKey::Focused, true),
        ElementState::Checked => (StateKey::Checked, true),
        ElementState::Unchecked => (StateKey::Checked, false),
        ElementState::Enabled => (StateKey::Enabled, true),
        ElementState::Disabled => (StateKey::Enabled, false),
    };
    let mut found = only_element(run, target).await?;
    match key {
        StateKey::Checked => found = found.narrowed(Node::is_checkable),
        // A button's text or wrapper is never disabled itself.
        StateKey::Enabled => {
            found = found.narrowed(Node::is_control);
            found.index = found.tree.control_of(found.index);
        }
        StateKey::OnScreen if is_echo(run, &found.tree, found.index, &target.target) => {
            return Err(unmet(format!(
                "{} only shows what was entered there.",
                found.node().name()
            )));
        }
        _ => {}
    }
    let (tree, node) = (&found.tree, found.node());
    let asked = [
        (StateKey::Checked, States::CHECKED),
        (StateKey::Focused, States::FOCUSED),
        (StateKey::Enabled, States::DISABLED),
    ];
    if key == StateKey::OnScreen && tree.screen.unmeasured
        || asked.iter().any(|&(own, state)| own == key && tree.screen.unreported.contains(state))
    {
        return Err(Failure::unsupported(format!(
            "This device does not say whether an element is {predicate}."
        ))
        .hint("Check what it shows instead, or `is exists`.")
        .into());
    }
    if key == StateKey::Checked && !node.is_checkable() && node.attribute("toggle").is_empty() {
        return Err(Failure::failed(format!("{} cannot be checked.", node.name()))
            .hint("Name the checkbox, radio or switch; a tab or option is `selected`.")
            .into());
    }
    if key == StateKey::Checked && node.is(States::MIXED) {
        return Err(unmet(format!("{} is partly checked.", node.name())));
    }
    match selector::has_state(key, tree, found.index) == wanted {
        true => Ok(format!("{} is {predicate}.", node.name())),
        false if predicate == ElementState::Visible && node.is_drawn() => {
            Err(unmet(format!("{} is scrolled out of view.", node.name())))
        }
        false => Err(unmet(format!("{} is not {predicate}.", node.name()))),
    }
}

/// Makes sure that all that the app has said so far has arrived.
async fn read_streams(run: &mut Run<'_>) {
    run.mark_seen();
    super::diagnosis::catch_up(run).await;
}

fn lacking(message: String, evidence: impl Iterator<Item = String>) -> Failure {
    let evidence: Vec<String> = evidence.take(EVIDENCE_LISTED).collect();
    Failure::failed(message).reason("predicate_failed").detail("candidates", evidence)
}

async fn error_free(run: &mut Run<'_>) -> Result<String, Stall> {
    read_streams(run).await;
    if let Some(reason) = run.session.store.sourceless.lock().get(&Stream::Logs) {
        return Err(Failure::unsupported(format!(
            "The app's log cannot be read in full. {reason}"
        ))
        .into());
    }
    // What the last action has asked for may yet fail.
    while run.session.store.history().awaits_answer(ANSWERED_WITHIN) {
        run.pause(Duration::from_millis(10)).await?;
        read_streams(run).await;
    }
    // An app that does not answer may be unable to tell of its errors.
    if run.backend().traits().sensing == Sensing::Pushed && run.backend().dialog().is_none() {
        run.look(Scrutiny::Content).await?;
    }
    let history = run.session.store.history();
    if history.errors == 0 {
        return Ok("The app has logged no errors.".into());
    }
    let errors =
        history.logs.iter().filter(|line| line.level == Level::Error).map(|line| line.text.clone());
    Err(lacking(format!("The app has logged {}.", text::plural(history.errors, "error")), errors)
        .into())
}

async fn logged(run: &mut Run<'_>, wanted: &str) -> Result<String, Stall> {
    read_streams(run).await;
    let (history, lowered) = (run.session.store.history(), wanted.to_lowercase());
    let found = history.fresh_logs().find(|line| line.text.to_lowercase().contains(&lowered));
    found.map(|line| format!("Logged: {}", line.text)).ok_or_else(|| {
        let message = format!("Nothing with {} was logged since the last action.", quote(wanted));
        Stall::Wait(lacking(message, history.fresh_logs().map(|line| line.text.clone())))
    })
}

async fn answered(
    run: &mut Run<'_>,
    method: &str,
    url: &str,
    status: Option<u32>,
) -> Result<String, Stall> {
    read_streams(run).await;
    let (history, pattern) = (run.session.store.history(), RequestPattern::new(method, url)?);
    let found = history.fresh_requests().find(|request| {
        request
            .status
            .is_some_and(|own| status.map_or(!request.failed(), |wanted| wanted == u32::from(own)))
            && pattern.matches(&request.method, &request.url)
    });
    found.map(Request::summary).ok_or_else(|| {
        let with =
            status.map(|status| format!(" with {status}")).unwrap_or(" without an error".into());
        let message = format!("No {pattern} was answered{with} since the last action.");
        Stall::Wait(lacking(message, history.fresh_requests().map(Request::summary)))
    })
}

async fn until_stable(run: &mut Run<'_>, quiet: Duration) -> Result<Output> {
    let (mut last, mut since) = (run.look(Scrutiny::Everything).await?, Instant::now());
    while since.elapsed() < quiet {
        run.retry_after(Stall::Wait(
            Failure::failed("The screen did not stop changing.")
                .hint("Wait for a text or an element instead.")
                .reason("wait_stable_timeout"),
        ))
        .await?;
        let tree = run.look(Scrutiny::Everything).await?;
        if !Arc::ptr_eq(&tree, &last) && differs(&last, &tree) {
            since = Instant::now();
        }
        last = tree;
    }
    Ok(Output::new(format!("The screen has been still for {} ms.", quiet.as_millis()))
        .with(json!({ "waitedMs": run.elapsed_ms() })))
}

fn differs(before: &Tree, after: &Tree) -> bool {
    let diff = Diff::between(before, after);
    let moved = || before.nodes().iter().zip(after.nodes()).any(|(old, new)| old.rect != new.rect);
    !diff.is_empty() || moved()
}
