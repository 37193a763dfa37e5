//! Lists that draw their own scrolling, and so tell of it only by where their rows are.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use tapdeck_core::geometry::Direction;
use tapdeck_core::tree::{States, Tree};

const FEWEST_ROWS: usize = 4;

/// The largest box that cuts off a list of rows.
pub fn likeliest_list(tree: &Tree) -> Option<usize> {
    let is_list = |&at: &usize| {
        let mut rows = tree.subtree(at).filter(|&row| !tree[row].label.is_empty());
        tree[at].is(States::CLIPS)
            && !tree[at].is(States::INERT)
            && rows.nth(FEWEST_ROWS - 1).is_some()
    };
    let lists: Vec<usize> = tree.indices().skip(1).filter(is_list).collect();
    let innermost = lists.iter().enumerate().filter(|&(place, &at)| {
        lists.get(place + 1).is_none_or(|next| !tree.subtree(at).contains(next))
    });
    innermost.map(|(_, &at)| at).max_by_key(|&at| tree.visible_rect(at).area() as u64)
}

/// Where each text that is on screen once is, along the way of the scroll.
fn places(tree: &Tree, list: usize, direction: Direction) -> FxHashMap<&str, i32> {
    let step = direction.step(1.0);
    let rows = tree.subtree(list).filter(|&at| {
        !tree[at].label.is_empty() && !tree[at].is(States::TICKING) && tree.on_screen(at)
    });
    let by_text = rows.map(|at| (tree[at].label.as_str(), tree[at].rect)).into_group_map();
    let single = by_text.into_iter().filter(|(_, rects)| rects.len() == 1);
    single
        .map(|(text, rects)| (text, (rects[0].x * step.x + rects[0].y * step.y).round() as i32))
        .collect()
}

/// How far the rows have gone. If none of them is left, that is the whole `distance`.
pub fn drift(before: &Tree, after: &Tree, list: usize, direction: Direction, distance: f32) -> f32 {
    let Some(now) = before.nodes().get(list).and_then(|list| after.find_key(list.key)) else {
        return 0.0;
    };
    let (old, new) = (places(before, list, direction), places(after, now, direction));
    let shifts = old.iter().filter_map(|(text, was)| Some(was - new.get(text)?));
    let commonest = shifts
        .filter(|&shift| shift > 0)
        .counts()
        .into_iter()
        .max_by_key(|&(shift, rows)| (rows, shift));
    let gone = old.keys().filter(|text| !new.contains_key(*text)).count();
    let come = new.keys().filter(|text| !old.contains_key(*text)).count();
    match commonest {
        Some((shift, rows)) if rows > 1 || gone > 0 => shift as f32,
        _ if gone.min(come) * 2 >= old.len().max(2) => distance,
        _ => 0.0,
    }
}
