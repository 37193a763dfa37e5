//! Finds the rows of lists, which `within=` and the check for recycled rows rest on.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

use super::{States, Tree};

/// A row's own text comes early, and a bound keeps nested lists linear.
const ROW_HEAD: usize = 60;
const LAYER_COVERS: f32 = 0.9;

impl Tree {
    pub(super) fn mark_rows(&mut self) {
        let mut rows = Vec::new();
        let mut lookalikes: FxHashMap<u64, u32> = FxHashMap::default();
        for parent in self.indices() {
            let mut unmarked = Vec::new();
            for child in self.children(parent) {
                match self[child].role.as_str() {
                    _ if self[child].is_item() => rows.push(child),
                    "generic" | "group" | "region" | "form" | "link"
                        if !self.is_leaf(child) && !self.is_layer(child) =>
                    {
                        unmarked.push(child)
                    }
                    _ => {}
                }
            }
            if unmarked.len() < 2 {
                continue;
            }
            lookalikes.clear();
            for &child in &unmarked {
                *lookalikes.entry(self.build(child)).or_default() += 1;
                *lookalikes.entry(self[child].template.into()).or_default() += 1;
            }
            rows.extend(unmarked.into_iter().filter(|&child| {
                let template = self[child].template;
                let repeated = lookalikes[&self.build(child)] >= 2
                    || template != 0 && lookalikes[&template.into()] >= 3;
                repeated && self.titles(child).next().is_some()
            }));
        }
        for row in rows {
            self.nodes[row].states |= States::ROW;
        }
    }

    /// The app and a dialog over it are often built alike, yet are not two rows.
    fn is_layer(&self, index: usize) -> bool {
        let (rect, screen) = (self[index].rect, self.screen.viewport);
        !screen.is_empty()
            && (rect.x - screen.x).abs() + (rect.y - screen.y).abs() < 1.0
            && rect.intersection(screen).area() >= LAYER_COVERS * screen.area()
    }

    /// Equal for siblings that are put together in the same way.
    fn build(&self, index: usize) -> u64 {
        let mut hasher = FxHasher::default();
        (&self[index].role, self[index].template).hash(&mut hasher);
        for child in self.children(index).take(8) {
            self[child].role.hash(&mut hasher);
        }
        hasher.finish()
    }

    /// The labelled nodes at the start of a row.
    pub(crate) fn row_head(&self, row: usize) -> impl Iterator<Item = usize> {
        self.subtree(row).take(ROW_HEAD).filter(|&at| !self[at].label.is_empty())
    }

    /// The nodes that may say what a row stands for. Buttons say what to do, and fields what to
    /// enter.
    pub(crate) fn titles(&self, row: usize) -> impl Iterator<Item = usize> {
        self.row_head(row).filter(|&at| self[at].role != "button" && !self[at].holds_value())
    }

    /// Changes when any of a row's titles does, other than a clock.
    pub(super) fn wording(&self, row: usize) -> u64 {
        let mut hasher = FxHasher::default();
        for at in self.titles(row).filter(|&at| !self[at].is(States::TICKING)) {
            self[at].label.hash(&mut hasher);
        }
        hasher.finish()
    }

    /// The text by which a reader tells this node's row from the others.
    pub fn row_title(&self, index: usize) -> Option<&str> {
        let row = self.lineage(index).skip(1).take(8).find(|&at| self[at].is(States::ROW))?;
        self.titles(row)
            .next()
            .filter(|&title| title != index)
            .map(|title| self[title].label.as_str())
    }

    /// Whether a node is a row, card, dialog or section.
    pub(crate) fn is_container(&self, index: usize) -> bool {
        self[index].is(States::ROW)
            || matches!(
                self[index].role.as_str(),
                "dialog"
                    | "alertdialog"
                    | "region"
                    | "form"
                    | "group"
                    | "radiogroup"
                    | "tabpanel"
                    | "menu"
                    | "navigation"
                    | "complementary"
                    | "toolbar"
                    | "listbox"
                    | "table"
                    | "grid"
                    | "iframe"
                    | "alert"
            )
    }
}
