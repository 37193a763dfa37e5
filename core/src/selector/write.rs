//! Writes the selector most likely to find the same element next month.

use super::lasting::{Lasting, lasting_id, lasting_label, varies};
use super::matching::innermost;
use super::places::Places;
use super::{Selector, StateKey, Term, TextKey};
use crate::tree::{States, Tree};

type Terms = Vec<Term>;

/// The most durable selector that matches this node alone. `usable` can rule text out, such as
/// secrets.
pub fn durable(tree: &Tree, index: usize, usable: &dyn Fn(&str) -> bool) -> Selector {
    let unique =
        || proposals(tree, index, usable).filter(|selector| selector.candidates(tree) == [index]);
    // A namesake behind a dialog cannot be pressed, but `wait absent` would see it.
    let alone = unique().find(|selector| innermost(tree, &selector.matches(tree)) == [index]);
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

/// What a node is, as far as the selector that found it does not say. With no selector, it was found
/// by a point.
pub fn unsaid(
    tree: &Tree,
    index: usize,
    written: Option<&Selector>,
    usable: &dyn Fn(&str) -> bool,
) -> Option<Selector> {
    let Some(written) = written else {
        return Some(durable(tree, index, usable))
            .filter(|whole| index > 0 && !whole.is_fragile())
            .or_else(|| Some(vec![role_of(tree, index)].into()));
    };
    let places = Places { tree, index, usable };
    let says = |test: &dyn Fn(&Term) -> bool| {
        written.alternatives.iter().all(|terms| terms.iter().any(test))
    };
    let is_test_id = !tree[index].is(States::DOM_ID);
    let is_named = says(&|term| match term {
        Term::Equals(key, _) | Term::Matches(key, _) => {
            matches!(key, TextKey::Label | TextKey::Text | TextKey::Shows)
                || *key == TextKey::Id && is_test_id
        }
        _ => matches!(term, Term::Column(_)),
    });
    let is_placed =
        says(&|term| matches!(term, Term::Within(_) | Term::WithinLike(_) | Term::Beside(_)));
    let mut ties = if is_placed { Vec::new() } else { places.required() };
    if written.is_fragile() && !is_placed {
        ties.extend(places.others().into_iter().filter(|tie| !matches!(tie, Term::Related(..))));
    }
    let label = label_of(tree, index, usable)
        .filter(|_| !is_value(&places) && (!is_named || written.is_fragile()));
    let traits: Terms = [role_of(tree, index)].into_iter().chain(label).collect();
    let fits = |terms: &Terms| Selector::from(terms.clone()).matches(tree).contains(&index);
    let tied = ties.into_iter().map(|tie| with(&traits, tie)).find(fits);
    let note = match tied {
        // Of things that are all alike, the third is the same one only while there are as many.
        _ if written.is_fragile() => {
            let terms = tied.unwrap_or(traits);
            let alike = innermost(tree, &Selector::from(terms.clone()).matches(tree)).len();
            Some(if alike > 1 { with(&terms, Term::Of(alike)) } else { terms })
        }
        Some(tied) => Some(tied),
        None => Some(traits).filter(|traits| traits.len() > 1),
    };
    note.map(Selector::from)
}

fn equals(key: TextKey, value: &str) -> Term {
    Term::Equals(key, value.into())
}

fn with(terms: &[Term], term: Term) -> Terms {
    terms.iter().cloned().chain([term]).collect()
}

fn role_of(tree: &Tree, index: usize) -> Term {
    equals(TextKey::Role, &tree[index].role)
}

fn label_of(tree: &Tree, index: usize, usable: &dyn Fn(&str) -> bool) -> Option<Term> {
    let label = &tree[index].label;
    match lasting_label(tree, index) {
        // An editor's hidden input is labelled with where the caret is.
        _ if !usable(label)
            || tree[index].is(States::PROXY) && label.contains(|c: char| c.is_ascii_digit()) =>
        {
            None
        }
        Lasting::Whole => Some(equals(TextKey::Label, label)),
        Lasting::Like(pattern) => Some(Term::Matches(TextKey::Label, pattern)),
        Lasting::Nothing => None,
    }
}

/// Whether its label is a value in a table, which will be another next time.
fn is_value(places: &Places) -> bool {
    let node = &places.tree[places.index];
    let is_shown_value = node.is_cell()
        || node.role == "text"
        || node.is(States::CLICKABLE)
            && places.tree.parent(places.index).is_some_and(|cell| places.tree[cell].is_cell())
            && !super::lasting::is_item_verb(&node.label);
    (is_shown_value || !node.label.contains(char::is_alphabetic) && !node.label.is_empty())
        && places.column().is_some()
        && !places.required().is_empty()
}

/// What a node has of its own, the most durable first: a test id, role and label, then a DOM id.
fn names(places: &Places) -> Vec<Terms> {
    let Places { tree, index, usable } = *places;
    let (node, role) = (&tree[index], vec![role_of(tree, index)]);
    let id = lasting_id(tree, index).filter(|id| usable(id)).map(|id| equals(TextKey::Id, id));
    let (test_id, dom_id) = if node.is(States::DOM_ID) { (None, id) } else { (id, None) };
    let mut names: Vec<Terms> = test_id.iter().map(|id| vec![id.clone()]).collect();
    if let Some(column) = places.column().filter(|_| is_value(places)) {
        names.push(with(&role, column));
        return names;
    }
    let labelled = label_of(tree, index, usable).map(|label| with(&role, label));
    // What a text says is its content, which an id names better.
    let is_content = !node.is_control() && node.role != "heading";
    names.extend(dom_id.iter().filter(|_| is_content).map(|id| vec![id.clone()]));
    // A list may give the role only to the item that its arrow keys are on.
    let is_roving = node.is(States::ROVING)
        && tree.lineage(index).any(|at| tree[at].is_item())
        && places.required().is_empty();
    names.extend(label_of(tree, index, usable).filter(|_| is_roving).map(|label| vec![label]));
    names.extend(labelled.clone());
    names.extend(dom_id.iter().filter(|_| !is_content).map(|id| vec![id.clone()]));
    names.extend(labelled.iter().zip(test_id.or(dom_id)).map(|(labelled, id)| with(labelled, id)));
    for (key, name) in
        [(TextKey::Placeholder, "placeholder"), (TextKey::Name, "name"), (TextKey::Href, "href")]
    {
        let own = node.attribute(name);
        let is_lasting = own.len() > 1
            && usable(own)
            && (key == TextKey::Placeholder
                || labelled.is_none() && !own.contains(|c: char| c.is_ascii_digit()));
        names.extend(
            (is_lasting && !varies(own))
                .then(|| with(labelled.as_ref().unwrap_or(&role), equals(key, own))),
        );
    }
    if labelled.is_none() && node.is(States::RICH | States::PROXY) {
        names.push(with(&role, Term::State(StateKey::Editor, true)));
    }
    names
}

fn proposals<'a>(
    tree: &'a Tree,
    index: usize,
    usable: &'a dyn Fn(&str) -> bool,
) -> impl Iterator<Item = Selector> + 'a {
    let (places, node) = (Places { tree, index, usable }, &tree[index]);
    let (names, required, role) = (names(&places), places.required(), vec![role_of(tree, index)]);
    let is_labelled = label_of(tree, index, usable).is_some();
    let mut bases = names.clone();
    bases.extend((!is_labelled).then(|| role.clone()));
    bases.extend(places.column().filter(|_| !is_labelled).map(|column| with(&role, column)));
    let placed = move |ties: Vec<Term>| {
        let bases = bases.clone();
        ties.into_iter().flat_map(move |tie| {
            bases.iter().map(|base| with(base, tie.clone())).collect::<Vec<_>>()
        })
    };
    // Among rows, or days of a calendar, a date or a count may be what tells it from its like.
    let exact = (!node.label.is_empty() && usable(&node.label) && !node.is(States::PROXY))
        .then(|| with(&role, equals(TextKey::Label, &node.label)));
    let is_in_row = tree.lineage(index).any(|at| tree[at].is(States::ROW));
    let is_telling =
        !is_labelled && !is_in_row && !matches!(node.role.as_str(), "generic" | "text");
    let own: Vec<Terms> = names.into_iter().chain(is_telling.then_some(role)).collect();
    let (first, last) = match required.is_empty() {
        true if is_in_row || !is_labelled => ([own, Vec::from_iter(exact)].concat(), Vec::new()),
        true => (own, Vec::from_iter(exact)),
        false => (placed(required).collect(), [own, Vec::from_iter(exact)].concat()),
    };
    let others = std::iter::once_with(move || placed(places.others())).flatten();
    first.into_iter().chain(others).chain(last).map(Selector::from)
}

fn by_position(tree: &Tree, index: usize, usable: &dyn Fn(&str) -> bool) -> Selector {
    let terms: Terms =
        [role_of(tree, index)].into_iter().chain(label_of(tree, index, usable)).collect();
    let alike = innermost(tree, &Selector::from(terms.clone()).matches(tree));
    // A wrapper around its like cannot be told from it by position either.
    let place = alike.iter().position(|&at| at == index).map_or(i32::MAX, |place| place as i32 + 1);
    with(&terms, Term::Nth(place)).into()
}
