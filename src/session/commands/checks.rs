//! `wait` and `is`.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tapdeck_backends::Scrutiny;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::secrets::DOTS;
use tapdeck_core::selector::{self, StateKey, Target, Term, TextKey};
use tapdeck_core::streams::{Level, RequestPattern};
use tapdeck_core::text::{self, quote};
use tapdeck_core::tree::{Diff, Node, States, Tree};
use tokio::time::Instant;

use crate::protocol::Output;
use crate::session::finding::{not_found, only_match};
use crate::session::run::{Run, Stall};

const QUIET_MS: u64 = 500;
const EVIDENCE_LISTED: usize = 5;

pub async fn wait(run: &mut Run<'_>) -> Result<Output> {
    if let Some(ms) = run.action.parsed("ms") {
        run.unless_cancelled(tokio::time::sleep(Duration::from_millis(ms))).await?;
        return Ok(Output::new(format!("Waited {ms} ms")).with(json!({ "waitedMs": ms })));
    }
    let predicate = match run.action.verb() {
        "stable" => return until_stable(run).await,
        "" => "exists",
        "text" => "shown",
        other => other,
    };
    let predicate = predicate.to_owned();
    until(run, &predicate).await
}

pub async fn is(run: &mut Run<'_>) -> Result<Output> {
    let predicate = run.action.text("predicate").to_owned();
    until(run, &predicate).await
}

async fn until(run: &mut Run<'_>, predicate: &str) -> Result<Output> {
    let mut ever_present = false;
    loop {
        let attempt = match predicate {
            "request" | "log" | "error-free" => in_streams(run, predicate).await,
            "shown" => text_shown(run).await,
            "exists" | "absent" | "hidden" => presence(run, predicate).await,
            _ => of_one_element(run, predicate).await,
        };
        match attempt {
            Ok(mut said) => {
                let never_matched = predicate == "absent" && !ever_present && run.action.name() == "wait";
                if never_matched {
                    said =
                        format!("{said} It never matched during this wait, so check the selector if it should have.");
                }
                let waited = run.started.elapsed().as_millis() as u64;
                return Ok(
                    Output::new(said).with(json!({ "pass": true, "waitedMs": waited, "neverMatched": never_matched }))
                );
            }
            Err(stall) => {
                ever_present = true;
                run.retry_after(stall).await?;
            }
        }
    }
}

fn unmet(message: String) -> Stall {
    Stall::Wait(Failure::failed(message).reason("predicate_failed"))
}

async fn text_shown(run: &mut Run<'_>) -> Result<String, Stall> {
    let wanted = &run.action.text("text").to_owned();
    let tree = run.look_at(|tree| tree.find_text(wanted)).await?;
    tree.find_text(wanted).map(|at| format!("Found {}", tree[at])).ok_or_else(|| {
        let failure = not_found(&vec![Term::Equals(TextKey::Text, wanted.into())].into());
        let is_half_a_selector =
            wanted.split(' ').next().is_some_and(|term| term.contains('=') && Target::parse(term).is_ok());
        let advice = if is_half_a_selector {
            r#" In a selector, a value with spaces needs quotes: 'label="Sign in"'."#
        } else {
            ""
        };
        Stall::Wait(Failure { message: format!("The text {} did not appear.{advice}", quote(wanted)), ..failure })
    })
}

/// These take any number of matches.
async fn presence(run: &mut Run<'_>, predicate: &str) -> Result<String, Stall> {
    let target = run.action.target("target")?;
    let tree = match predicate {
        "exists" => run.look_at(|tree| only_match(&target, tree)).await?,
        _ => run.look(Scrutiny::Everything).await?,
    };
    let mut found = match &target {
        Target::Selector(selector) => selector.matches(&tree),
        Target::Ref(reference) => {
            // The script needs a selector, which can be written only while the element is there.
            let earlier =
                run.session.store.history().moments.iter().rev().map(|moment| moment.tree.clone()).collect::<Vec<_>>();
            let snapshot = run.session.memory.lock().last_snapshot.clone();
            let mut trees = [tree.clone()].into_iter().chain(snapshot).chain(earlier);
            match trees.find_map(|tree| Some((tree.find(*reference)?, tree))) {
                Some((index, tree)) => run.write_selector("target", &crate::session::finding::Found { tree, index })?,
                None if run.written.text("target").starts_with('@') => {
                    drop(run.session.resolve(&target, tree.clone()).await?)
                }
                None => {}
            }
            tree.find(*reference).into_iter().collect()
        }
        Target::Point(_) => {
            return Err(Failure::invalid("A point cannot be waited for.").hint("Use a selector or a ref.").into());
        }
    };
    if predicate == "hidden" {
        found.retain(|&at| tree.on_screen(at));
    }
    match (predicate, found.first(), &target) {
        ("exists", Some(&at), _) => Ok(format!("Found {}", tree[at])),
        ("exists", None, Target::Selector(selector)) => Err(Stall::Wait(not_found(selector))),
        ("exists", None, _) => Err(unmet(format!("{target} is gone."))),
        (_, Some(&at), _) => {
            let failure = Failure::failed(format!(
                "{} is still {}.",
                tree[at].name(),
                if predicate == "hidden" { "on screen" } else { "there" }
            ));
            Err(Stall::Wait(failure.reason("wait_target_present").detail("matches", found.len())))
        }
        _ if let Some(obstruction) = run.backend.obstruction() => Err(Stall::Wait(obstruction)),
        _ if tree.screen.truncated => Err(unmet("The tree is truncated, so nothing can be proven absent.".into())),
        _ => Ok(format!("Nothing {}matches {target}.", if predicate == "hidden" { "on screen " } else { "" })),
    }
}

async fn of_one_element(run: &mut Run<'_>, predicate: &str) -> Result<String, Stall> {
    let mut found = run.try_find("target", Scrutiny::Everything).await?;
    run.write_selector("target", &found)?;
    if predicate.ends_with("checked") {
        found = found.narrowed(Node::is_checkable);
    }
    let (tree, node) = (&found.tree, found.node());
    if predicate == "text" {
        let (own, wanted) = (tree.text_of(found.index), run.action.text("text"));
        let shown = |text: &str| quote(if node.is(States::PASSWORD) { DOTS } else { text });
        return match own == wanted || !node.holds_value() && own == text::collapse(wanted) {
            true => Ok(format!("{} has the text {}.", node.name(), shown(wanted))),
            false if node.is(States::PASSWORD) => Err(unmet(format!("{} holds another password.", node.name()))),
            false => Err(unmet(format!("{} has the text {}, not {}.", node.name(), shown(&own), shown(wanted)))),
        };
    }
    let (key, wanted) = match predicate {
        "visible" => (StateKey::OnScreen, true),
        "unchecked" => (StateKey::Checked, false),
        "disabled" => (StateKey::Enabled, false),
        other => (other.parse().map_err(|_| Failure::invalid(format!("`is` has no {other}.")))?, true),
    };
    let asked = [
        (StateKey::Checked, States::CHECKED),
        (StateKey::Focused, States::FOCUSED),
        (StateKey::Enabled, States::DISABLED),
    ];
    if key == StateKey::OnScreen && tree.screen.unmeasured
        || asked.iter().any(|&(own, state)| own == key && tree.screen.unreported.contains(state))
    {
        return Err(Failure::unsupported(format!("This device does not say whether an element is {predicate}."))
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
        false if predicate == "visible" && node.is_drawn() => {
            Err(unmet(format!("{} is scrolled out of view.", node.name())))
        }
        false => Err(unmet(format!("{} is not {predicate}.", node.name()))),
    }
}

async fn in_streams(run: &mut Run<'_>, predicate: &str) -> Result<String, Stall> {
    run.stirred.mark_unchanged();
    super::diagnosis::catch_up(run).await;
    let (action, history) = (&run.action, run.session.store.history());
    let lacking = |message: String, evidence: Vec<String>| {
        Failure::failed(message).reason("predicate_failed").detail("candidates", evidence)
    };
    match predicate {
        "error-free" if history.errors == 0 => Ok("The app has logged no errors.".into()),
        "error-free" => {
            let errors = history.logs.iter().filter(|line| line.level == Level::Error).map(|line| line.text.clone());
            Err(lacking(
                format!("The app has logged {}.", text::plural(history.errors, "error")),
                errors.take(EVIDENCE_LISTED).collect(),
            )
            .into())
        }
        "log" => {
            let wanted = action.text("text").to_lowercase();
            let found = history.fresh_logs().find(|line| line.text.to_lowercase().contains(&wanted));
            found.map(|line| format!("Logged: {}", line.text)).ok_or_else(|| {
                let seen = history.fresh_logs().take(EVIDENCE_LISTED).map(|line| line.text.clone()).collect();
                Stall::Wait(lacking(
                    format!("Nothing with {} was logged since the last action.", quote(action.text("text"))),
                    seen,
                ))
            })
        }
        _ => {
            let (pattern, status) =
                (RequestPattern::new(action.text("method"), action.text("url"))?, action.parsed::<u16>("status"));
            let mut answered = history.fresh_requests().filter(|request| {
                request.status.is_some() && status.is_none_or(|status| request.status == Some(status))
            });
            answered
                .find(|request| pattern.matches(&request.method, &request.url))
                .map(|request| request.summary())
                .ok_or_else(|| {
                    let seen =
                        history.fresh_requests().take(EVIDENCE_LISTED).map(|request| request.summary()).collect();
                    let with = status.map(|status| format!(" with {status}")).unwrap_or_default();
                    Stall::Wait(lacking(format!("No {pattern} was answered{with} since the last action."), seen))
                })
        }
    }
}

async fn until_stable(run: &mut Run<'_>) -> Result<Output> {
    let quiet = Duration::from_millis(run.action.parsed("quiet").unwrap_or(QUIET_MS));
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
        .with(json!({ "waitedMs": run.started.elapsed().as_millis() as u64 })))
}

fn differs(before: &Tree, after: &Tree) -> bool {
    let diff = Diff::between(before, after);
    let moved = || before.nodes().iter().zip(after.nodes()).any(|(old, new)| old.rect != new.rect);
    diff.rearranged || diff.added.len() + diff.removed.len() + diff.changed.len() > 0 || moved()
}
