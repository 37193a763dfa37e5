//! Ranks what is on screen by how close it comes to a selector that matched nothing.

use super::{Selector, Term, TextKey};
use crate::text;
use crate::tree::{Node, Shown, Tree};

const LISTED: usize = 5;
/// Edit distance is quadratic, and the start of a label decides anyway.
const COMPARED_CHARS: usize = 48;

pub fn nearest(tree: &Tree, selector: &Selector) -> Vec<usize> {
    let wanted: Vec<(TextKey, String)> = selector
        .terms()
        .filter_map(|term| match term {
            Term::Equals(key, value) => Some((*key, head(value))),
            Term::Matches(key, pattern) => Some((*key, head(pattern.as_str()))),
            _ => None,
        })
        .collect();
    let controls: Vec<usize> = tree.indices().filter(|&at| tree[at].is_control()).collect();
    let rows = selector
        .terms()
        .filter_map(|term| if let Term::Within(shown) = term { Some(shown) } else { None });
    let in_row: Vec<usize> = rows
        .flat_map(|shown| {
            super::relations::within(tree, &controls, &super::matching::reading(tree, shown))
        })
        .collect();
    let listed =
        tree.indices().filter(|&at| Shown::Content.includes(tree, at) || !tree[at].id.is_empty());
    let mut scored: Vec<(f64, usize)> = listed
        .map(|at| {
            let likeness: f64 =
                wanted.iter().map(|(key, value)| likeness(&tree[at], *key, value)).sum();
            let merits = [
                (0.3, in_row.contains(&at)),
                (0.1, tree[at].is_control()),
                (0.05, tree.on_screen(at)),
            ];
            (
                likeness
                    + merits.into_iter().map(|(worth, has)| worth * f64::from(has)).sum::<f64>(),
                at,
            )
        })
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(LISTED).map(|(_, at)| at).collect()
}

fn head(text: &str) -> String {
    text::fold(&text.chars().take(COMPARED_CHARS).collect::<String>())
}

fn likeness(node: &Node, key: TextKey, wanted: &str) -> f64 {
    if key == TextKey::Role {
        return 0.4 * f64::from(node.role == wanted);
    }
    let texts = [&node.label, &node.id, &node.value]
        .into_iter()
        .filter(|own| !own.is_empty())
        .map(|own| head(own));
    let scores = texts.map(|own| {
        let overlaps =
            own.len().min(wanted.len()) >= 3 && (own.contains(wanted) || wanted.contains(&own));
        strsim::normalized_levenshtein(&own, wanted).max(0.75 * f64::from(overlaps))
    });
    scores.fold(0.0, f64::max)
}
