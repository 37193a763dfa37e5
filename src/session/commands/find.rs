//! `find`: matching by part of a text, then handing over to another command.

use serde_json::json;
use tapdeck_backends::Scrutiny;
use tapdeck_core::commands::Action;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::selector::{Selector, Term, TextKey};
use tapdeck_core::text;
use tapdeck_core::tree::{Node, States, Tree};

use super::reading;
use crate::protocol::Output;
use crate::session::finding::{Found, ambiguous, not_found};
use crate::session::run::{Run, Stall};

pub async fn find(run: &mut Run<'_>) -> Result<Output> {
    let action = run.action.clone();
    let (by, query, verb) = (action.text("by"), action.text("query"), action.verb());
    let (tree, mut found) = loop {
        let tree = run.look(Scrutiny::Everything).await?;
        let found = matches(&tree, by, query, verb != "list");
        if !found.is_empty() || verb == "list" {
            break (tree, found);
        }
        let failure = not_found(&vec![Term::Equals(TextKey::Text, query.into())].into());
        run.retry_after(Stall::Wait(Failure {
            message: format!("Nothing has {} in its text.", text::quote(query)),
            ..failure
        }))
        .await?;
    };
    if matches!(verb, "list" | "exists" | "wait") {
        let nodes: Vec<_> = found.iter().map(|&at| tree.node_json(at)).collect();
        let lines = found.iter().take(if verb == "list" { usize::MAX } else { 1 }).map(|&at| tree[at].to_string());
        return Ok(Output::lines(lines, "No matches.").with(json!({ "found": !nodes.is_empty(), "matches": nodes })));
    }
    if action.has("last") {
        found.reverse();
    }
    if found.len() > 1 && !action.has("first") && !action.has("last") {
        return Err(ambiguous(&text::quote(query), &tree, &found));
    }
    let found = Found { index: found[0], tree };
    if verb == "get" {
        return Ok(reading::describe(&found, action.text("what")));
    }
    let command = match verb {
        "fill" | "focus" | "type" => verb,
        _ => "press",
    };
    let rewritten = |from: &Action| {
        let text = from.get("text").map(|text| ("text", text.to_owned()));
        let common = ["settle", "no-record"].into_iter().filter_map(|name| Some((name, from.get(name)?.to_owned())));
        let name = if command == "type" { "fill" } else { command };
        Action::new(name, [("target", found.node().reference.to_string())].into_iter().chain(text).chain(common))
    };
    let (mut action, mut written) = (rewritten(&run.action)?, rewritten(&run.written)?);
    if command == "type" {
        // Adding to a field is filling it with both texts, which replays without relying on the focus.
        for action in [&mut action, &mut written] {
            action.set("text", format!("{}{}", found.node().raw_value(), action.text("text")));
        }
    }
    (run.action, run.written) = (action, written);
    Box::pin(super::dispatch(run)).await
}

/// With `best_only`, whole matches rule out partial ones.
fn matches(tree: &Tree, by: &str, query: &str, best_only: bool) -> Vec<usize> {
    if let Some(selector) = Selector::parse(query).ok().filter(|_| by.is_empty() && query.contains('=')) {
        return selector.candidates(tree);
    }
    if by == "role" {
        return Selector::from(vec![Term::Equals(TextKey::Role, query.into())]).candidates(tree);
    }
    let wanted = text::fold(query);
    let texts = |node: &Node| {
        let all = [("label", &node.label), ("value", &node.value), ("id", &node.id)].into_iter();
        all.filter(|(name, own)| !own.is_empty() && (*name == by || matches!(by, "" | "text")))
            .map(|(_, own)| text::fold(own))
            .collect::<Vec<_>>()
    };
    let mut found: Vec<usize> =
        tree.indices().filter(|&at| texts(&tree[at]).iter().any(|own| own.contains(&wanted))).collect();
    let mut prefer = |better: &dyn Fn(usize) -> bool| {
        if best_only && found.iter().any(|&at| better(at)) {
            found.retain(|&at| better(at));
        }
    };
    prefer(&|at| !tree[at].is(States::INERT));
    prefer(&|at| texts(&tree[at]).contains(&wanted));
    tapdeck_core::selector::innermost(tree, &found)
}
