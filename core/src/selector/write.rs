//! Writes the selector most likely to find the same element next month.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{Relation, Selector, Term, TextKey};
use crate::text;
use crate::tree::{States, Tree};

/// How many texts near an element are tried for `within=`.
const TITLES_TRIED: usize = 12;
const ROWS_COMPARED: usize = 50;

/// The most durable selector that matches this node alone. `usable` can rule text out, such as
/// secrets.
pub fn durable(tree: &Tree, index: usize, usable: &dyn Fn(&str) -> bool) -> Selector {
    let unique =
        || proposals(tree, index, usable).filter(|selector| selector.candidates(tree) == [index]);
    // A namesake behind a dialog cannot be pressed, but `wait absent` would see it.
    let alone = unique()
        .find(|selector| super::matching::innermost(tree, &selector.matches(tree)) == [index]);
    alone.or_else(|| unique().next()).unwrap_or_else(|| by_position(tree, index, usable))
}

/// Ways to name a node, the best first, each with the number of elements it matches.
pub fn ranked(tree: &Tree, index: usize) -> Vec<(Selector, usize)> {
    let all =
        proposals(tree, index, &|_| true).take(8).chain([by_position(tree, index, &|_| true)]);
    let counted = all.filter_map(|selector| {
        let found = selector.candidates(tree);
        found.contains(&index).then_some((selector, found.len()))
    });
    let mut ranked: Vec<(Selector, usize)> = counted.collect();
    ranked.sort_by_key(|&(_, count)| count != 1);
    ranked
}

fn equals(key: TextKey, value: &str) -> Term {
    Term::Equals(key, value.into())
}

fn proposals<'a>(
    tree: &'a Tree,
    index: usize,
    usable: &'a dyn Fn(&str) -> bool,
) -> impl Iterator<Item = Selector> + 'a {
    let node = &tree[index];
    let good = move |text: &str| !text.is_empty() && usable(text);
    let id = lasting_id(tree, index).filter(|id| good(id)).map(|id| equals(TextKey::Id, id));
    let named = role_and_label(tree, index, usable);
    let has_label = named.len() > 1;
    let with =
        |base: &[Term], term: Term| base.iter().cloned().chain([term]).collect::<Vec<Term>>();

    let mut own: Vec<Vec<Term>> = id.iter().map(|id| vec![id.clone()]).collect();
    // Only one order may have a Cancel button today, and another one tomorrow.
    let in_item = tree.lineage(index).skip(1).take(8).any(|at| tree[at].is_item());
    let acts_on_item = node.role == "button" && in_item && tree.row_title(index).is_some();
    let last_resort = (has_label && acts_on_item).then(|| named.clone());
    if has_label {
        own.extend((!acts_on_item).then(|| named.clone()));
        own.extend(id.iter().map(|id| with(&named, id.clone())));
    } else if node.role != "generic"
        && node.role != "text"
        && !tree.lineage(index).any(|at| tree[at].is(States::ROW))
    {
        own.push(named.clone());
    }
    if good(node.attribute("placeholder")) {
        own.push(with(&named, equals(TextKey::Placeholder, node.attribute("placeholder"))));
    }

    // A test id that repeats in every row still outlasts a label.
    let bases: Vec<Vec<Term>> = id.map(|id| vec![id]).into_iter().chain([named]).collect();
    let titles = titles_near(tree, index).filter(move |&at| usable(&tree[at].label));
    let titled = titles.take(TITLES_TRIED).map(move |at| Term::Within(tree[at].label.to_string()));
    let parts = tree.lineage(index).skip(1).filter_map(move |at| {
        let term = match lasting_id(tree, at).filter(|id| good(id)) {
            Some(id) => equals(TextKey::Id, id),
            None if tree[at].is(States::ROW)
                || matches!(tree[at].role.as_str(), "generic" | "document") =>
            {
                return None;
            }
            None => equals(TextKey::Role, &tree[at].role),
        };
        Some(Term::Related(Relation::Inside, vec![term].into()))
    });
    let placed = titled.chain(parts.take(4)).chain(rows_by_field(tree, index, usable)).flat_map(
        move |place| bases.iter().map(|base| with(base, place.clone())).collect::<Vec<_>>(),
    );
    own.into_iter().chain(placed).chain(last_resort).map(Selector::from)
}

fn role_and_label(tree: &Tree, index: usize, usable: &dyn Fn(&str) -> bool) -> Vec<Term> {
    let node = &tree[index];
    let label = (!node.label.is_empty() && usable(&node.label))
        .then(|| equals(TextKey::Label, &node.label));
    [equals(TextKey::Role, &node.role)].into_iter().chain(label).collect()
}

fn by_position(tree: &Tree, index: usize, usable: &dyn Fn(&str) -> bool) -> Selector {
    let mut terms = role_and_label(tree, index, usable);
    let alike = Selector::from(terms.clone()).matches(tree);
    let place = super::matching::innermost(tree, &alike).iter().position(|&at| at == index);
    terms.push(match place {
        Some(place) => Term::Nth(place as i32 + 1),
        // A wrapper around its like cannot be told from it by position either.
        None => Term::Nth(i32::MAX),
    });
    terms.into()
}

/// Text that may name the node's row or section: the nearest container's first, and words before
/// numbers.
fn titles_near(tree: &Tree, index: usize) -> impl Iterator<Item = usize> {
    let mut searched = tree.subtree(index);
    let in_row = tree.lineage(index).find(|&at| tree[at].is(States::ROW));
    let scopes = tree.lineage(in_row.unwrap_or(index)).skip(usize::from(in_row.is_none()));
    let mut own = Some(index).filter(|_| in_row == Some(index));
    scopes.take_while(|&scope| tree.parent(scope).is_some()).take(8).flat_map(move |scope| {
        let whole = own.take().is_some();
        let mut titles: Vec<usize> =
            tree.row_head(scope).filter(|at| whole || !searched.contains(at)).collect();
        titles.retain(|&at| !tree[at].is(States::TICKING));
        titles.sort_by_cached_key(|&at| {
            let label = &tree[at].label;
            (
                tree[at].role == "button",
                !matches!(tree[at].role.as_str(), "heading" | "rowheader"),
                in_row == Some(scope) && is_category(tree, scope, at),
                !label.contains(char::is_alphabetic),
                looks_generated(label),
            )
        });
        searched = tree.subtree(scope);
        titles
    })
}

/// Whether a title stands in a column whose texts repeat, such as a status, which tomorrow another
/// row may have.
fn is_category(tree: &Tree, row: usize, title: usize) -> bool {
    let column = tree.children(row).position(|cell| tree.subtree(cell).contains(&title));
    let Some((list, column)) = tree.parent(row).zip(column) else { return false };
    let cells = tree
        .children(list)
        .take(ROWS_COMPARED)
        .filter_map(|other| tree.children(other).nth(column));
    !cells.filter_map(|cell| tree.row_head(cell).next()).map(|at| &tree[at].label).all_unique()
}

/// For a row that only a field's text tells from the others.
fn rows_by_field(tree: &Tree, index: usize, usable: &dyn Fn(&str) -> bool) -> Vec<Term> {
    let Some(row) = tree.lineage(index).skip(1).find(|&at| tree[at].is(States::ROW)) else {
        return Vec::new();
    };
    let tells = |&at: &usize| {
        at != index
            && tree[at].is(States::EDITABLE)
            && !tree[at].is(States::PASSWORD)
            && !tree[at].value.is_empty()
    };
    let values = tree
        .subtree(row)
        .filter(tells)
        .map(|at| tree[at].value.as_str())
        .filter(|value| usable(value));
    let inside = |value: &str| {
        let field = Term::Related(Relation::Has, vec![equals(TextKey::Value, value)].into());
        Term::Related(Relation::Inside, vec![equals(TextKey::Role, &tree[row].role), field].into())
    };
    values.take(TITLES_TRIED).map(inside).collect()
}

fn lasting_id(tree: &Tree, index: usize) -> Option<&str> {
    let id = tree[index].id.as_str();
    (!id.is_empty() && !looks_generated(id) && !counts_rows(tree, index, id)).then_some(id)
}

/// Whether an id such as `add-2` may be only a position: it is its row's, or the next row's follows
/// from it.
fn counts_rows(tree: &Tree, index: usize, id: &str) -> bool {
    let Some(start) = id.find(|c: char| c.is_ascii_digit()) else { return false };
    let (prefix, rest) = id.split_at(start);
    let (digits, suffix) =
        rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    let Ok(number) = digits.parse::<usize>() else { return false };
    let neighbours =
        [number.wrapping_sub(1), number + 1].map(|other| format!("{prefix}{other}{suffix}"));
    tree.lineage(index).filter(|&at| tree[at].is(States::ROW)).any(|row| {
        let Some(list) = tree.parent(row) else { return false };
        let place = tree
            .children(list)
            .take_while(|&at| at != row)
            .filter(|&at| tree[at].is(States::ROW))
            .count();
        number == place
            || number == place + 1
            || tree.subtree(list).any(|at| neighbours.iter().any(|id| tree[at].id == id))
    })
}

/// Whether a framework or a build seems to have made this id up.
pub fn looks_generated(id: &str) -> bool {
    static GENERATED: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(concat!(
            r"[:«_][rR]_?[0-9a-zA-Z]{1,8}[:»_]",
            r"|[0-9]{4,}",
            r"|^(?:ember|ext-gen|yui_|gwt-uid-|uid-?|v-|pv_id_|:)[0-9]",
            r"|^(?:mui|radix|headlessui|react-aria|react-select|rc|el-id|mat|cdk|ng|ion",
            r"|downshift|reka|base-ui|__BVID_)[-_].*[0-9]",
        ))
    });
    let is_hash = |word: &str| {
        let digits: Vec<bool> = word.chars().map(|c| c.is_ascii_digit()).collect();
        word.len() >= 5 && digits.windows(2).filter(|pair| pair[0] != pair[1]).count() >= 3
    };
    GENERATED.is_match(id) || id.split(|c: char| !c.is_ascii_alphanumeric()).any(is_hash)
}
