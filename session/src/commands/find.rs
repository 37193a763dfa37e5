//! `find`: matching by part of a text, then handing over to another command.

use crate::run::{Found, Handled, Run, Stall, ambiguous};
use serde_json::json;
use tapdeck_backends::Scrutiny;
use tapdeck_core::commands::acting::{Press, TextEntry};
use tapdeck_core::commands::looking::{Find, FindBy, Pick, Then};
use tapdeck_core::commands::{Action, Operand};
use tapdeck_core::failure::Result;
use tapdeck_core::selector::{Selector, Term, TextKey};
use tapdeck_core::text;
use tapdeck_core::tree::{Node, States, Tree};

use super::{entry, pointer, reading};
use crate::Output;

pub async fn find(run: &mut Run<'_>, Find { by, query, pick, then }: &Find) -> Result<Handled> {
    let lists = *then == Then::List;
    let (tree, found) = loop {
        let tree = run.look(Scrutiny::Everything).await?;
        let mut found = matches(&tree, *by, query, !lists);
        if matches!(then, Then::Exists | Then::Wait) && matches!(by, None | Some(FindBy::Text)) {
            let echoes = tree.echoes_of(query, &run.session.entries.lock().texts);
            found.retain(|at| !echoes.iter().any(|echo| echo.contains(at)));
        }
        if !found.is_empty() || lists {
            break (tree, found);
        }
        let message = format!("Nothing has {} in its text.", text::quote(query));
        run.retry_after(Stall::absent_saying(
            vec![Term::Equals(TextKey::Text, query.into())].into(),
            message,
        ))
        .await?;
    };
    let chosen = || match (&found[..], pick) {
        (&[index], _) | (&[index, ..], Some(Pick::First)) | (&[.., index], Some(Pick::Last)) => {
            Ok(Found { tree: tree.clone(), index })
        }
        _ => Err(ambiguous(&text::quote(query), &tree, &found)),
    };
    match then {
        Then::List | Then::Exists | Then::Wait => {
            let nodes: Vec<_> = found.iter().map(|&at| tree.node_json(at)).collect();
            let lines = found
                .iter()
                .take(if lists { usize::MAX } else { 1 })
                .map(|&at| tree[at].to_string());
            Ok(Output::lines(lines, "No matches.")
                .with(json!({ "found": !nodes.is_empty(), "matches": nodes }))
                .into())
        }
        Then::Get(property) => Ok(reading::describe(&chosen()?, *property).into()),
        Then::Press => {
            let target = record_as(run, "press", &chosen()?, None)?;
            pointer::press(run, &Press::on(target)).await
        }
        Then::Focus => {
            let target = record_as(run, "focus", &chosen()?, None)?;
            entry::focus(run, &target).await
        }
        Then::Fill(text) => fill(run, &chosen()?, "", text).await,
        // Adding to a field is filling it with both texts, which replays without relying on the
        // focus.
        Then::Append(text) => {
            let field = chosen()?;
            fill(run, &field, field.node().raw_value(), text).await
        }
    }
}

async fn fill(run: &mut Run<'_>, field: &Found, kept: &str, text: &str) -> Result<Handled> {
    let target = record_as(run, "fill", field, Some(format!("{kept}{}", run.draft.text())))?;
    entry::fill(run, &target, &TextEntry::plain(format!("{kept}{text}"))).await
}

/// The script gets the command that `find` stands for. Gives that command's target.
fn record_as(
    run: &mut Run<'_>,
    command: &str,
    found: &Found,
    text: Option<String>,
) -> Result<Operand> {
    let reference = found.node().reference;
    let text = text.map(|text| (Action::TEXT, text));
    run.draft
        .replace(command, [(Action::TARGET, reference.to_string())].into_iter().chain(text))?;
    Ok(Operand { field: Some(Action::TARGET), ..reference.into() })
}

/// With `best_only`, whole matches rule out partial ones.
fn matches(tree: &Tree, by: Option<FindBy>, query: &str, best_only: bool) -> Vec<usize> {
    if let Some(selector) =
        Selector::parse(query).ok().filter(|_| by.is_none() && query.contains('='))
    {
        return selector.candidates(tree);
    }
    if by == Some(FindBy::Role) {
        return Selector::from(vec![Term::Equals(TextKey::Role, query.into())]).candidates(tree);
    }
    let wanted = text::fold(query);
    let texts = |node: &Node| {
        let all =
            [(FindBy::Label, &node.label), (FindBy::Value, &node.value), (FindBy::Id, &node.id)]
                .into_iter();
        all.filter(|(name, own)| {
            !own.is_empty() && by.is_none_or(|by| by == *name || by == FindBy::Text)
        })
        .map(|(_, own)| text::fold(own))
        .collect::<Vec<_>>()
    };
    let mut found: Vec<usize> = tree
        .indices()
        .filter(|&at| texts(&tree[at]).iter().any(|own| own.contains(&wanted)))
        .collect();
    let mut prefer = |better: &dyn Fn(usize) -> bool| {
        if best_only && found.iter().any(|&at| better(at)) {
            found.retain(|&at| better(at));
        }
    };
    prefer(&|at| !tree[at].is(States::INERT));
    prefer(&|at| texts(&tree[at]).contains(&wanted));
    tapdeck_core::selector::innermost(tree, &found)
}
