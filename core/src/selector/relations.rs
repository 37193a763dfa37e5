//! Terms that place a node by what is around it.

use std::ops::Range;

use super::Relation;
use crate::text;
use crate::tree::{States, Tree};

/// The `candidates` in the row, card, dialog or section that shows this whole text.
pub(super) fn within(tree: &Tree, candidates: &[usize], shown: &str) -> Vec<usize> {
    let shown = text::fold(shown);
    let titles = tree.indices().filter(|&at| text::folds_to(&tree[at].label, &shown));
    let mut found: Vec<usize> =
        titles.flat_map(|title| nearest_to(tree, candidates, title)).collect();
    found.sort_unstable();
    found.dedup();
    found
}

/// Climbs from the title until there are candidates, and never out of the title's own container.
fn nearest_to(tree: &Tree, candidates: &[usize], title: usize) -> Vec<usize> {
    let mut branch = title;
    for scope in tree.lineage(title).take_while(|&scope| tree.parent(scope).is_some()) {
        let is_container = tree.is_container(scope);
        // A section's own name covers all its rows. Other text speaks only for its own.
        let names_section = is_container && (scope == title || tree[title].role == "heading");
        let reachable = |&candidate: &usize| {
            let mut between = tree.lineage(candidate).take_while(|&at| at != scope);
            names_section
                || !between.any(|at| tree[at].is(States::ROW) || is_other_row(tree, at, branch))
        };
        let near = in_range(candidates, tree.subtree(scope));
        if !near.is_empty() || is_container {
            return near.iter().copied().filter(reachable).collect();
        }
        branch = scope;
    }
    Vec::new()
}

/// Two rows are too few to be told as a list once one of them has lost its button.
fn is_other_row(tree: &Tree, node: usize, branch: usize) -> bool {
    node != branch
        && tree.parent(node) == tree.parent(branch)
        && tree.parent(node).is_some_and(|parent| !tree[parent].is(States::ROW))
        && tree[node].template == tree[branch].template
        && !tree.is_leaf(node)
        && tree.titles(node).next().is_some()
}

fn in_range(sorted: &[usize], range: Range<usize>) -> &[usize] {
    &sorted[sorted.partition_point(|&at| at < range.start)
        ..sorted.partition_point(|&at| at < range.end)]
}

pub(super) fn keep_related(
    tree: &Tree,
    found: &mut Vec<usize>,
    relation: Relation,
    others: &[usize],
) {
    let edges = |edge: fn(&crate::geometry::Rect) -> f32| {
        others.iter().map(move |&other| edge(&tree[other].rect))
    };
    let (topmost, lowest) = (
        edges(|rect| rect.y).fold(f32::MAX, f32::min),
        edges(|rect| rect.y).fold(f32::MIN, f32::max),
    );
    let (leftmost, rightmost) = (
        edges(|rect| rect.x).fold(f32::MAX, f32::min),
        edges(|rect| rect.x).fold(f32::MIN, f32::max),
    );
    found.retain(|&at| match relation {
        Relation::Inside => {
            tree.lineage(at).skip(1).any(|outer| others.binary_search(&outer).is_ok())
        }
        Relation::Has => !in_range(others, at + 1..tree.subtree(at).end).is_empty(),
        Relation::Above => tree[at].rect.y < lowest,
        Relation::Below => tree[at].rect.y > topmost,
        Relation::LeftOf => tree[at].rect.x < rightmost,
        Relation::RightOf => tree[at].rect.x > leftmost,
    });
}
