//! The element tree, with a selection that stays on its element while the app moves.

use std::sync::Arc;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use ratatui::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use tapdeck_core::feed::Stream;
use tapdeck_core::selector::Selector;
use tapdeck_core::tree::{Entry, Outline, Ref, Shown, States, Tree};

use crate::Intent;
use crate::cursor::Cursor;
use crate::draw::{Canvas, plain, span};
use crate::mirror::Mirror;

const DEEPEST_INDENT: usize = 12;

#[derive(Default)]
pub struct TreePane {
    tree: Arc<Tree>,
    rows: Vec<Entry>,
    pub cursor: Cursor,
    shown: Shown,
    folded: FxHashSet<Ref>,
    /// What the search or the selector being typed matches, the best first.
    matches: Vec<Ref>,
    matched: FxHashSet<Ref>,
    /// Only the matches are listed.
    narrowed: bool,
}

impl TreePane {
    pub fn selected(&self) -> Option<usize> {
        self.rows.get(self.cursor.selected?).map(|row| row.index)
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn show(&mut self, tree: &Arc<Tree>) {
        let kept = self.selected().map(|at| self.tree[at].reference);
        let earlier = std::mem::replace(&mut self.tree, tree.clone());
        let row = self.cursor.selected.unwrap_or(0);
        let neighbours =
            self.rows.iter().skip(row).take(8).chain(self.rows.iter().take(row).rev().take(8));
        let neighbours: Vec<Ref> = neighbours.map(|row| earlier[row.index].reference).collect();
        self.list_rows();
        match kept.and_then(|kept| self.row_of(kept)) {
            Some(row) => self.cursor.follow_to(row),
            // On a new screen, start at its first control.
            None => {
                let near = neighbours
                    .into_iter()
                    .filter(|&near| earlier.find(near).is_some_and(|at| earlier[at].is_control()))
                    .find_map(|near| self.row_of(near));
                let first_control = || {
                    self.rows
                        .iter()
                        .position(|row| tree[row.index].is_control() && tree.on_screen(row.index))
                };
                self.cursor.selected =
                    near.or_else(first_control).or((!self.rows.is_empty()).then_some(0));
            }
        }
    }

    fn list_rows(&mut self) {
        let tree = &self.tree;
        let mut hidden_until = 0;
        let listed = tree.indices().filter(|&at| {
            if self.narrowed {
                return self.matched.contains(&tree[at].reference);
            }
            let listed = at >= hidden_until && self.shown.includes(tree, at);
            if listed && self.folded.contains(&tree[at].reference) {
                hidden_until = tree.subtree(at).end;
            }
            listed
        });
        self.rows = Outline::of(tree, listed, usize::MAX).entries;
    }

    fn refresh(&mut self) {
        self.show(&self.tree.clone());
    }

    fn row_of(&self, reference: Ref) -> Option<usize> {
        self.rows.iter().position(|row| self.tree[row.index].reference == reference)
    }

    /// Unfolds and lists whatever it takes to select the node.
    pub fn select(&mut self, reference: Ref) {
        let Some(index) = self.tree.find(reference) else { return };
        for outer in self.tree.lineage(index).skip(1) {
            self.folded.remove(&self.tree[outer].reference);
        }
        if !self.narrowed && !self.shown.includes(&self.tree, index) {
            self.shown = if Shown::Content.includes(&self.tree, index) {
                Shown::Content
            } else {
                Shown::Everything
            };
        }
        self.list_rows();
        self.cursor.selected = self.row_of(reference).or(self.cursor.selected);
    }

    pub fn highlight(&mut self, indices: Vec<usize>) {
        self.matches = indices.into_iter().map(|at| self.tree[at].reference).collect();
        self.matched = self.matches.iter().copied().collect();
    }

    /// Lists only what matches a selector, or else what is like the text.
    pub fn search(&mut self, query: &str) {
        let selector = Selector::parse(query).ok().filter(|_| query.contains('='));
        let found = selector.map_or_else(
            || fuzzy(&self.tree, query, self.shown),
            |selector| selector.matches(&self.tree),
        );
        self.highlight(found);
        self.narrowed = !query.trim().is_empty();
        self.refresh();
        if let Some(best) = self.matches.first().copied() {
            self.select(best);
        }
    }

    /// Lists everything again, with the selection where the search put it.
    pub fn end_search(&mut self) {
        let chosen = self.selected().map(|at| self.tree[at].reference);
        self.narrowed = false;
        self.refresh();
        if let Some(chosen) = chosen {
            self.select(chosen);
        }
    }

    /// Returns whether anything was highlighted.
    pub fn clear_highlight(&mut self) -> bool {
        self.matched.clear();
        !std::mem::take(&mut self.matches).is_empty()
    }

    pub fn match_count(&self) -> usize {
        self.matches.len()
    }

    pub fn steer(&mut self, intent: Intent) {
        let Some(row) = self.cursor.selected.and_then(|row| self.rows.get(row).copied()) else {
            return;
        };
        let reference = self.tree[row.index].reference;
        match intent {
            Intent::Fold if self.has_listed_children(self.cursor.selected.unwrap_or(0)) => {
                _ = self.folded.insert(reference)
            }
            Intent::Fold => self.cursor.selected = row.parent.or(self.cursor.selected),
            Intent::Unfold => _ = self.folded.remove(&reference),
            Intent::NextMatch | Intent::PreviousMatch if !self.matches.is_empty() => {
                let count = self.matches.len();
                let step = if intent == Intent::NextMatch { 1 } else { count - 1 };
                let next = self
                    .matches
                    .iter()
                    .position(|&found| found == reference)
                    .map_or(0, |at| (at + step) % count);
                return self.select(self.matches[next]);
            }
            _ => {
                self.cursor.steer(intent, self.rows.len(), false);
                return;
            }
        }
        self.refresh();
    }

    pub fn change_detail(&mut self) {
        self.shown = match self.shown {
            Shown::Content => Shown::Controls,
            Shown::Controls => Shown::Everything,
            Shown::Everything => Shown::Content,
        };
        self.refresh();
    }

    fn has_listed_children(&self, row: usize) -> bool {
        self.rows.get(row + 1).is_some_and(|next| next.parent == Some(row))
    }

    pub fn badge(&self) -> String {
        super::badge([
            (self.tree.screen.truncated, "truncated".into()),
            (!self.matches.is_empty(), format!("{} found", self.matches.len())),
            (self.shown == Shown::Controls, "controls".into()),
            (self.shown == Shown::Everything, "everything".into()),
        ])
    }

    pub fn draw(&mut self, canvas: &mut Canvas, mirror: &Mirror, hints: &FxHashMap<Ref, String>) {
        if self.rows.is_empty() {
            return canvas.notice(if self.narrowed {
                "Nothing matches."
            } else {
                mirror
                    .status
                    .trouble
                    .as_deref()
                    .unwrap_or(mirror.status.why_no(Stream::Tree, "Nothing is on screen yet."))
            });
        }
        let (theme, tree) = (*canvas.theme, self.tree.clone());
        let window = self.cursor.window(self.rows.len(), canvas.area.height);
        let ref_width = self.rows[window.clone()]
            .iter()
            .map(|row| tree[row.index].reference.to_string().len())
            .max()
            .unwrap_or(0);
        for (line, row) in window.enumerate() {
            let Entry { index, depth, .. } = self.rows[row];
            let node = &tree[index];
            let is_live = mirror.past.is_none();
            let mark = match hints.get(&node.reference) {
                Some(hint) => span(format!("{hint:2}"), theme.warning.reversed().bold()),
                None if is_live
                    && mirror.aftermath.added.binary_search(&node.reference).is_ok() =>
                {
                    span("+ ", theme.good)
                }
                None if is_live
                    && mirror.aftermath.changed.binary_search(&node.reference).is_ok() =>
                {
                    span("~ ", theme.warning)
                }
                None => plain("  "),
            };
            let fold = match self.folded.contains(&node.reference) && !self.narrowed {
                true => "▸ ",
                false if self.has_listed_children(row) => "▾ ",
                false => "",
            };
            let mut label = if tree.on_screen(index) && !node.is(States::DISABLED) {
                Style::new()
            } else {
                theme.faint
            };
            if self.matched.contains(&node.reference) && !self.narrowed {
                label = theme.warning.bold().underlined();
            }
            let mut spans = vec![
                mark,
                span(format!("{:ref_width$} ", node.reference.to_string()), theme.reference),
            ];
            spans.push(span(
                format!("{:indent$}{fold}", "", indent = depth.min(DEEPEST_INDENT) * 2),
                theme.faint,
            ));
            match node.role.as_str() {
                "text" => spans.push(span(&node.label, label)),
                role => {
                    spans.push(span(
                        format!("{role} "),
                        if node.is_control() { theme.role } else { theme.faint },
                    ));
                    spans.push(match (node.label.is_empty(), node.id.is_empty()) {
                        (false, _) => span(format!("\"{}\"", node.label), label),
                        (true, false) => span(
                            format!("#{}", node.id.rsplit(":id/").next().unwrap_or_default()),
                            label.patch(theme.faint),
                        ),
                        _ => span(if node.is_control() { "no name" } else { "" }, theme.warning),
                    });
                }
            }
            spans.extend(
                (!node.value.is_empty()).then(|| span(format!(" {}", node.value), theme.accent)),
            );
            spans.extend(
                (node.states - States::FOCUSED)
                    .names()
                    .map(|state| span(format!(" {state}"), theme.faint)),
            );
            let title = (self.narrowed || self.shown == Shown::Controls)
                .then(|| tree.row_title(index))
                .flatten();
            spans.extend(title.map(|title| span(format!(" in {title}"), theme.faint)));
            let caret = node.is(States::FOCUSED).then(|| span("◂", theme.accent));
            canvas.row(line, spans, caret.into_iter().collect(), Some(row) == self.cursor.selected);
        }
    }
}

/// The nodes whose text, role, id or row is like every word of the query, the best first.
pub fn fuzzy(tree: &Tree, query: &str, shown: Shown) -> Vec<usize> {
    let matcher = SkimMatcherV2::default().ignore_case();
    let score = |at: usize| {
        let node = &tree[at];
        let title = node.is_control().then(|| tree.row_title(at)).flatten().unwrap_or_default();
        // Every Android id starts with the same long package, in which any few letters can be
        // found.
        let id = node.id.rsplit(":id/").next().unwrap_or_default();
        // Its own text counts for more than where it is.
        let texts =
            [(node.label.as_str(), 4), (id, 3), (&node.value, 2), (&node.role, 2), (title, 2)];
        let word_score = |word: &str| {
            let heads = texts
                .iter()
                .filter(|(text, _)| text.len() >= word.len())
                .map(|(text, weight)| (&text[..text.floor_char_boundary(200)], weight));
            heads
                .filter_map(|(text, weight)| {
                    Some(matcher.fuzzy_match(text, word)? * weight - text.len() as i64 / 2)
                })
                .max()
        };
        let total: Option<i64> = query.split_whitespace().map(word_score).sum();
        Some((total? + 20 * i64::from(node.is_control()), at))
    };
    let mut scored: Vec<(i64, usize)> = tree
        .indices()
        .filter(|&at| !query.trim().is_empty() && shown.includes(tree, at))
        .filter_map(score)
        .collect();
    scored.sort_by_key(|&(score, _)| std::cmp::Reverse(score));
    scored.into_iter().map(|(_, at)| at).collect()
}
