//! Ties a node to the row, line or section that it is in, by text that lasts.

use itertools::Itertools;

use super::lasting::{
    Lasting, is_destructive, is_item_verb, lasting_id, lasting_label, looks_generated,
};
use super::relations::{DEEPEST_LINE, column_of, share_a_line};
use super::{Relation, Term, TextKey};
use crate::text;
use crate::tree::{States, Tree};

/// How many texts near an element are tried.
const TITLES_TRIED: usize = 8;
const ROWS_COMPARED: usize = 50;
/// A row with more texts than this is a page.
const LARGEST_ROW: usize = 40;
const DEEPEST_IN_ROW: usize = 12;
const MOST_NODES_NEAR: usize = 5_000;

pub(super) struct Places<'a> {
    pub tree: &'a Tree,
    pub index: usize,
    pub usable: &'a dyn Fn(&str) -> bool,
}

impl Places<'_> {
    /// The terms of which one must be written even if the node has no namesake today, the best first.
    pub fn required(&self) -> Vec<Term> {
        let Self { tree, index, .. } = *self;
        let Some(row) = self.data_row() else {
            let is_alone = is_destructive(&tree[index].label)
                && tree[index].is_control()
                && !tree[index].label.contains(' ');
            return if is_alone { self.line(3) } else { Vec::new() };
        };
        let titles = self.titles_of_row(row);
        if titles.first().is_none_or(|&best| self.is_own(best)) || self.is_longest_link(&titles) {
            return Vec::new();
        }
        titles.into_iter().filter(|&at| !self.is_own(at)).filter_map(|at| self.within(at)).collect()
    }

    /// Every other way to place it.
    pub fn others(&self) -> Vec<Term> {
        let is_in_row = self.tree.lineage(self.index).any(|at| self.tree[at].is(States::ROW));
        // Outside a row, a button next to it is no name for their place.
        let (buttons, titles): (Vec<usize>, Vec<usize>) = self
            .titles_near()
            .take(TITLES_TRIED)
            .partition(|&at| !is_in_row && self.tree[self.tree.control_of(at)].role == "button");
        let [buttons, titles]: [Vec<Term>; 2] = [buttons, titles]
            .map(|near| near.into_iter().filter_map(|at| self.within(at)).collect());
        let (line, parts) = (self.line(DEEPEST_LINE), self.parts());
        // Far from a row, the text near a nameless thing is most likely another's.
        let is_nameless = self.tree[self.index].label.is_empty() && !is_in_row;
        let ranked = if is_nameless { [parts, line, titles] } else { [titles, line, parts] };
        [ranked.concat(), buttons, self.rows_by_field()].concat()
    }

    /// For a value in a table, which is named by where it stands and not by what it is.
    pub fn column(&self) -> Option<Term> {
        let (header, number) = column_of(self.tree, self.index)?;
        let header = header.filter(|header| (self.usable)(header) && !super::varies(header));
        Some(Term::Column(header.map_or(number.to_string(), String::from)))
    }

    /// The row around it that stands for one item of data, unlike an entry of a menu or a part of a
    /// form.
    fn data_row(&self) -> Option<usize> {
        let Self { tree, index, .. } = *self;
        let node = &tree[index];
        let mut around = tree
            .lineage(index)
            .take(DEEPEST_IN_ROW)
            .take_while(|&at| !tree[at].role.ends_with("dialog"));
        let row = around.find(|&at| {
            tree[at].is_item()
                || tree[at].is(States::ROW) && is_item_verb(&node.label) && node.is_control()
        })?;
        let is_chrome = |at: usize| {
            matches!(
                tree[at].role.as_str(),
                "navigation"
                    | "menu"
                    | "menubar"
                    | "tablist"
                    | "toolbar"
                    | "banner"
                    | "contentinfo"
            )
        };
        let is_page =
            tree.subtree(row).filter(|&at| !tree[at].label.is_empty()).nth(LARGEST_ROW).is_some();
        let siblings = || {
            tree.parent(row)
                .into_iter()
                .flat_map(|list| tree.children(list))
                .filter(|&at| at != row)
                .take(ROWS_COMPARED)
        };
        let has_namesake =
            |other: usize| tree.row_head(other).any(|at| tree[at].label == node.label);
        let is_form_field = node.holds_value()
            && !node.label.is_empty()
            && siblings().next().is_some()
            && !siblings().any(has_namesake);
        let is_header = tree.lineage(index).any(|at| tree[at].role == "columnheader");
        (!tree.lineage(row).any(is_chrome) && !is_page && !is_form_field && !is_header)
            .then_some(row)
    }

    /// Whether a title is the node's own text, or repeats it.
    fn is_own(&self, title: usize) -> bool {
        let Self { tree, index, .. } = *self;
        let (own, other) = (&tree[index].label, &tree[title].label);
        let is_part = tree.subtree(index).contains(&title) && !tree[index].is_item();
        is_part
            || !own.is_empty() && text::has_word(own, other)
            || !own.is_empty()
                && !is_item_verb(own)
                && text::has_word(other, own)
                && tree.subtree(title).contains(&index)
    }

    fn is_longest_link(&self, titles: &[usize]) -> bool {
        let own = &self.tree[self.index];
        own.role == "link"
            && !is_item_verb(&own.label)
            && own.label.contains(' ')
            && !super::varies(&own.label)
            && titles.iter().all(|&at| {
                self.tree[at].role != "link" || self.tree[at].label.len() <= own.label.len()
            })
    }

    fn titles_of_row(&self, row: usize) -> Vec<usize> {
        let tree = self.tree;
        // A button says what to do, unless its row begins with it.
        let first = tree.row_head(row).find(|&at| at != row && !tree[at].is_checkable());
        let is_title = |&at: &usize| {
            let control = &tree[tree.control_of(at).max(row)];
            !control.holds_value()
                && !is_item_verb(&control.label)
                && (control.role != "button" || Some(tree.control_of(at)) == first)
        };
        self.ranked(tree.row_head(row).filter(is_title).collect(), Some(row))
    }

    fn ranked(&self, mut titles: Vec<usize>, row: Option<usize>) -> Vec<usize> {
        let tree = self.tree;
        titles.retain(|&at| !tree[at].is(States::TICKING) && (self.usable)(&tree[at].label));
        titles.sort_by_cached_key(|&at| {
            let (label, role) = (&tree[at].label, tree[at].role.as_str());
            (
                !label.contains(char::is_alphabetic),
                role == "button" && row.is_none() || tree[at].is_checkable(),
                !matches!(role, "heading" | "rowheader"),
                row.is_some_and(|row| is_category(tree, row, at)),
                !matches!(lasting_label(tree, at), Lasting::Whole),
                role == "img",
                looks_generated(label),
            )
        });
        titles.truncate(TITLES_TRIED);
        titles
    }

    fn within(&self, title: usize) -> Option<Term> {
        match lasting_label(self.tree, title) {
            Lasting::Whole => Some(Term::Within(self.tree[title].label.to_string())),
            Lasting::Like(pattern) => Some(Term::WithinLike(pattern)),
            Lasting::Nothing => None,
        }
    }

    /// Text that may name the node's row or section, the nearest container's first.
    fn titles_near(&self) -> impl Iterator<Item = usize> {
        let Self { tree, index, .. } = *self;
        let in_row = tree.lineage(index).find(|&at| tree[at].is(States::ROW));
        let mut searched = if in_row == Some(index) { 0..0 } else { tree.subtree(index) };
        let scopes = tree.lineage(in_row.unwrap_or(index)).skip(usize::from(in_row.is_none()));
        scopes.take_while(|&scope| tree.parent(scope).is_some()).take(8).flat_map(move |scope| {
            // Another field's label says nothing of this one.
            let is_title =
                |at: &usize| !searched.contains(at) && !tree[tree.control_of(*at)].holds_value();
            let titles = tree.row_head(scope).filter(is_title).collect();
            searched = tree.subtree(scope);
            self.ranked(titles, in_row.filter(|&row| row == scope))
        })
    }

    /// The texts before it on its line, in the nearest box that has any.
    fn line(&self, levels: usize) -> Vec<Term> {
        let Self { tree, index, .. } = *self;
        let rect = tree[index].rect;
        let is_before = |&at: &usize| {
            let node = &tree[at];
            matches!(
                node.role.as_str(),
                "text" | "heading" | "link" | "cell" | "gridcell" | "rowheader"
            ) && node.rect.right() <= rect.x + 1.0
                && share_a_line(node.rect, rect)
                && node.label.contains(char::is_alphabetic)
                && matches!(lasting_label(tree, at), Lasting::Whole)
        };
        let scopes = tree.lineage(index).skip(1).take(levels).take_while(|&scope| scope > 0);
        let mut lines = scopes.map(|scope| {
            let near = index.saturating_sub(MOST_NODES_NEAR).max(scope)
                ..tree.subtree(scope).end.min(index + MOST_NODES_NEAR);
            self.ranked(near.filter(is_before).collect(), None)
        });
        let titles = lines.find(|titles| !titles.is_empty()).filter(|_| !tree.screen.unmeasured);
        titles.into_iter().flatten().map(|at| Term::Beside(tree[at].label.to_string())).collect()
    }

    /// The parts of the page around it that have an id or a role.
    fn parts(&self) -> Vec<Term> {
        let tree = self.tree;
        let parts = tree.lineage(self.index).skip(1).filter_map(|at| match lasting_id(tree, at) {
            Some(id) if (self.usable)(id) => Some(Term::Equals(TextKey::Id, id.into())),
            _ if tree[at].is(States::ROW)
                || matches!(tree[at].role.as_str(), "generic" | "document") =>
            {
                None
            }
            _ => Some(Term::Equals(TextKey::Role, tree[at].role.to_string())),
        });
        parts.take(4).map(|part| Term::Related(Relation::Inside, vec![part].into())).collect()
    }

    /// For a row that only a field's text tells from the others.
    fn rows_by_field(&self) -> Vec<Term> {
        let Self { tree, index, usable } = *self;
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
            let field = Term::Related(
                Relation::Has,
                vec![Term::Equals(TextKey::Value, value.into())].into(),
            );
            Term::Related(
                Relation::Inside,
                vec![Term::Equals(TextKey::Role, tree[row].role.to_string()), field].into(),
            )
        };
        values.take(TITLES_TRIED).map(inside).collect()
    }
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
