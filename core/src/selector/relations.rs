//! Terms that place a node by what is around it.

use crate::geometry::Rect;
use itertools::Itertools;
use std::ops::Range;

use super::Relation;

use crate::tree::{States, Tree};

/// How far above a text the box may be that lays out its line.
pub(super) const DEEPEST_LINE: usize = 6;
/// A table's headers are among its first nodes.
const TABLE_HEAD: usize = 600;

/// The `candidates` in the row, card, dialog or section of one of these titles.
pub(super) fn within(tree: &Tree, candidates: &[usize], titles: &[usize]) -> Vec<usize> {
    titles.iter().flat_map(|&title| nearest_to(tree, candidates, title)).sorted().dedup().collect()
}

pub(super) fn share_a_line(one: Rect, other: Rect) -> bool {
    let overlap = one.bottom().min(other.bottom()) - one.y.max(other.y);
    overlap > 0.0 && overlap >= one.height.min(other.height) / 2.0
}

/// The `candidates` on the line of one of these titles, and never those of a card next to its own.
pub(super) fn beside(tree: &Tree, candidates: &[usize], titles: &[usize]) -> Vec<usize> {
    let on_the_line_of = |&title: &usize| {
        for scope in tree.lineage(title).take(DEEPEST_LINE + 1) {
            let near = in_range(candidates, tree.subtree(scope)).iter().copied();
            let near: Vec<usize> =
                near.filter(|&at| share_a_line(tree[at].rect, tree[title].rect)).collect();
            let is_card = tree[scope].is(States::ROW)
                && tree[scope].rect.height > 3.0 * tree[title].rect.height
                && tree[scope].role != "row"
                && tree.subtree(scope).any(|at| tree[at].is_control());
            if !near.is_empty() || is_card {
                return near;
            }
        }
        Vec::new()
    };
    titles.iter().flat_map(on_the_line_of).sorted().dedup().collect()
}

fn cell_of(tree: &Tree, index: usize) -> Option<(usize, usize)> {
    let cell = tree.lineage(index).find(|&at| tree[at].is_cell())?;
    let row = tree.lineage(cell).find(|&at| tree[at].role == "row")?;
    Some((cell, (row..=cell).filter(|&at| tree[at].is_cell()).count()))
}

fn table_of(tree: &Tree, index: usize) -> Option<usize> {
    tree.lineage(index).find(|&at| matches!(tree[at].role.as_str(), "table" | "grid" | "treegrid"))
}

fn is_header_of(tree: &Tree, header: usize, cell: usize) -> bool {
    let above = tree[header].rect;
    tree[header].role == "columnheader"
        && (above.x..above.right()).contains(&tree[cell].rect.center().x)
        && table_of(tree, header) == table_of(tree, cell)
}

/// The header above a node's cell, if it has one, and the cell's number in its row.
pub(super) fn column_of(tree: &Tree, index: usize) -> Option<(Option<&str>, usize)> {
    let (cell, number) = cell_of(tree, index)?;
    let is_above = |&at: &usize| !tree[at].label.is_empty() && is_header_of(tree, at, cell);
    let header =
        table_of(tree, cell).and_then(|table| tree.subtree(table).take(TABLE_HEAD).rfind(is_above));
    Some((header.map(|at| tree[at].label.as_str()), number))
}

/// `headers` are the nodes that read `wanted`, which may also be a number.
pub(super) fn keep_in_column(tree: &Tree, found: &mut Vec<usize>, wanted: &str, headers: &[usize]) {
    let headers: Vec<usize> =
        headers.iter().copied().filter(|&at| tree[at].role == "columnheader").collect();
    found.retain(|&at| {
        cell_of(tree, at).is_some_and(|(cell, number)| match &headers[..] {
            [] => wanted.parse() == Ok(number),
            headers => headers.iter().any(|&header| is_header_of(tree, header, cell)),
        })
    });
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
    let edges = |edge: fn(&Rect) -> f32| others.iter().map(move |&other| edge(&tree[other].rect));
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
