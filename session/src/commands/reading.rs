//! Commands that read the tree.

use crate::run::{Found, Run, Stall};
use serde_json::json;
use std::ops::Range;
use std::sync::Arc;
use tapdeck_backends::{Scrutiny, Sensing};
use tapdeck_core::commands::Operand;
use tapdeck_core::commands::looking::{Property, Snapshot};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::selector::{Selector, Target, Term, TextKey};
use tapdeck_core::text;
use tapdeck_core::tree::{Diff, Outline, Ref, Shown, States, Tree};

use crate::Output;

pub async fn snapshot(run: &mut Run<'_>, wanted: &Snapshot) -> Result<Output> {
    let tree = run.look(Scrutiny::Everything).await?;

    let (shown, json) = (wanted.shown, run.sent.invocation.json);
    let scope = match &wanted.scope {
        Some(scope) => scope_of(run, &tree, scope, shown).await?,
        None => tree.indices(),
    };
    let earlier = run.session.baselines.lock().replace(run.client, tree.clone());
    if let Some(earlier) = earlier.filter(|_| wanted.only_changes) {
        let mut diff = Diff::between(&earlier, &tree).shown(&earlier, &tree, shown);
        diff.added.retain(|at| scope.contains(at));
        diff.changed.retain(|at| scope.contains(at));
        let nodes = |tree: &Tree, indices: &[usize]| {
            indices.iter().map(|&at| tree.node_json(at)).collect::<Vec<_>>()
        };
        let data = json!({
            "added": nodes(&tree, &diff.added),
            "changed": nodes(&tree, &diff.changed),
            "removed": nodes(&earlier, &diff.removed),
        });
        return Ok(
            Output::lines(diff.lines(&earlier, &tree, usize::MAX), "Nothing changed.").with(data)
        );
    }
    // Programs also get what the short text leaves out: containers, and whatever has an id or is
    // set aside.
    let for_programs = json && shown == Shown::Content;
    let telling = |at: usize| {
        at > 0
            && (tree[at].role != "generic"
                || !tree[at].id.is_empty()
                || tree[at].is(States::CLICKABLE))
    };
    let listed = scope.filter(|&at| shown.includes(&tree, at) || for_programs && telling(at));
    let mut outline = Outline::of(&tree, listed, wanted.depth.unwrap_or(usize::MAX));
    outline.names_rows = shown == Shown::Controls;
    if !json {
        return Ok(Output::new(if wanted.whole {
            outline.whole_text()
        } else {
            outline.short_text()
        }));
    }
    let screen = &tree.screen;
    let mut data = json!({
        "truncated": screen.truncated,
        "title": screen.title,
        "url": screen.url,
        "viewport": screen.viewport,
    });
    data["nodes"] = outline.json().into();
    Ok(Output { data, ..Output::default() })
}

/// The subtree of a ref, of a selector's first match, or of the first node that has the text: as all
/// that it says if any has, else as whole words, else as a part.
async fn scope_of(
    run: &Run<'_>,
    tree: &Arc<Tree>,
    scope: &str,
    shown: Shown,
) -> Result<Range<usize>> {
    if let Some(reference) = Ref::parse(scope) {
        let found = run.session.resolve(&Target::Ref(reference), tree.clone()).await;
        return found.map(|found| tree.subtree(found.index)).map_err(Stall::into_failure);
    }
    let wanted = text::fold(scope);
    let having = |test: &dyn Fn(&str) -> bool| -> Vec<usize> {
        let has = |&at: &usize| {
            [&tree[at].label, &tree[at].value, &tree[at].id]
                .into_iter()
                .any(|own| test(&text::fold(own)))
        };
        tree.indices().filter(has).collect()
    };
    let selector = Selector::parse(scope).ok().filter(|_| scope.contains('='));
    let ranks = match &selector {
        Some(selector) => vec![selector.matches(tree)],
        None => vec![
            having(&|own| own == wanted),
            tree.indices().filter(|&at| tree[at].role == wanted).collect(),
            having(&|own| text::has_word(own, &wanted)),
            having(&|own| own.contains(&wanted)),
        ],
    };
    let subtrees = || ranks.iter().flatten().map(|&at| tree.subtree(at));
    let telling = subtrees().find(|subtree| subtree.clone().any(|at| shown.includes(tree, at)));
    telling.or_else(|| subtrees().next()).ok_or_else(|| {
        let selector =
            selector.unwrap_or_else(|| vec![Term::Equals(TextKey::Text, scope.into())].into());
        run.give_up(Stall::absent_saying(
            selector,
            format!("Nothing matches the scope {}.", text::quote(scope)),
        ))
    })
}

pub async fn get(run: &mut Run<'_>, property: Property, target: &Operand) -> Result<Output> {
    let found = run.find(target, Scrutiny::Everything).await?;
    Ok(describe(&found, property))
}

pub fn describe(Found { tree, index }: &Found, property: Property) -> Output {
    let node = &tree[*index];
    if property == Property::Text {
        let text = if node.is(States::PASSWORD) {
            node.value.to_string()
        } else if node.is(States::PROXY) {
            tree.drawn_text_of(*index)
        } else {
            tree.text_of(*index)
        };
        return Output::new(&text)
            .with(json!({ "text": text, "ref": format!("e{}", node.reference.0) }));
    }
    let mut attributes = tree.node_json(*index);
    for (name, value) in node.attributes().iter() {
        attributes[name.as_str()] = value.as_str().into();
    }
    if !node.choices().is_empty() {
        attributes["options"] = json!(node.choices());
    }
    Output::new(format!("{attributes:#}")).with(json!({ "node": attributes }))
}

pub async fn dialog(run: &mut Run<'_>) -> Result<Output> {
    loop {
        if run.backend().traits().sensing != Sensing::Pushed {
            run.look(Scrutiny::Content).await?;
        }
        match run.backend().dialog() {
            Some(dialog) => return Ok(Output::new(dialog.to_string()).with(dialog)),
            None => {
                run.retry_after(Stall::Wait(
                    Failure::failed("No dialog is open.")
                        .hint("A dialog that the app draws itself is in `snapshot`."),
                ))
                .await?
            }
        }
    }
}
