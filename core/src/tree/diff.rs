//! What changed between two looks at the screen.

use rustc_hash::FxHashMap;

use super::{Key, Node, Ref, Shown, States, Tree};

/// `removed` indexes the earlier tree; the others index the later one.
#[derive(Clone, Debug, Default)]
pub struct Diff {
    pub added: Vec<usize>,
    pub removed: Vec<usize>,
    pub changed: Vec<usize>,
    /// Those that have another place among their siblings, or have been scrolled.
    pub moved: Vec<usize>,
    pub has_navigated: bool,
}

/// Any press moves the focus, even on a dead button, so that alone is no change.
const TELLING: States = States::DISABLED
    .union(States::SELECTED)
    .union(States::CHECKED)
    .union(States::MIXED)
    .union(States::EXPANDED)
    .union(States::TRANSPARENT)
    .union(States::INVALID)
    .union(States::ASCENDING)
    .union(States::DESCENDING);

fn differs(before: &Node, after: &Node) -> bool {
    before.label != after.label
        || before.raw_value() != after.raw_value()
        || (before.states ^ after.states).intersects(TELLING)
}

impl Diff {
    pub fn between(before: &Tree, after: &Tree) -> Self {
        let mut diff =
            Self { has_navigated: before.screen.url != after.screen.url, ..Self::default() };
        if std::ptr::eq(before, after) {
            return diff;
        }
        let pairs = before.nodes.iter().zip(&after.nodes);
        let aligned = pairs.take_while(|(old, new)| old.reference == new.reference).count();
        let mut unmatched: FxHashMap<Ref, usize> =
            before.indices().skip(aligned).map(|at| (before[at].reference, at)).collect();
        let mut previous = 0;
        for (index, node) in after.nodes.iter().enumerate() {
            let old = if index < aligned { Some(index) } else { unmatched.remove(&node.reference) };
            let Some(old) = old else {
                diff.added.push(index);
                continue;
            };
            if differs(&before[old], node) {
                diff.changed.push(index);
            }
            let offset =
                |node: &Node| node.scroll().map(|scroll| scroll.offset).unwrap_or_default();
            if old < previous || offset(&before[old]) != offset(node) {
                diff.moved.push(index);
            }
            previous = old;
        }
        diff.removed = unmatched.into_values().collect();
        diff.removed.sort_unstable();
        diff
    }

    /// Whether something changed that does not keep changing by itself.
    pub fn shows_effect(&self, before: &Tree, after: &Tree) -> bool {
        self.has_navigated || self.sites(before, after).next().is_some()
    }

    /// The nodes of the later tree at which such a change happened. What is gone has left its trace
    /// on the container that is still there.
    pub fn sites(&self, before: &Tree, after: &Tree) -> impl Iterator<Item = Key> {
        // What a full look finds gone after a skim may have gone long before.
        let removals_count = !before.screen.skimmed || after.screen.skimmed;
        let removed = self
            .removed
            .iter()
            .filter(move |&&at| removals_count && !before[at].is(States::TICKING));
        let containers = removed.map(|&at| {
            let kept = before.lineage(at).find(|outer| self.removed.binary_search(outer).is_err());
            before[kept.unwrap_or(at)].key
        });
        let present =
            self.added.iter().chain(&self.changed).chain(&self.moved).map(|&at| &after[at]);
        present.filter(|node| !node.is(States::TICKING)).map(|node| node.key).chain(containers)
    }

    pub fn is_empty(&self) -> bool {
        let lists = [&self.added, &self.removed, &self.changed, &self.moved];
        !self.has_navigated && lists.iter().all(|list| list.is_empty())
    }

    /// Keeps only what a snapshot would list.
    pub fn shown(mut self, before: &Tree, after: &Tree, shown: Shown) -> Self {
        self.added.retain(|&at| shown.includes(after, at));
        self.changed.retain(|&at| shown.includes(after, at));
        self.removed.retain(|&at| shown.includes(before, at));
        self
    }

    /// Up to `most` lines of each sort, marked `+`, `~` and `-`, with what is on screen first.
    pub fn lines(&self, before: &Tree, after: &Tree, most: usize) -> Vec<String> {
        let sorts = [
            ('+', &self.added, after, most),
            ('~', &self.changed, after, most),
            ('-', &self.removed, before, most / 8),
        ];
        let mut lines = Vec::new();
        for (mark, indices, tree, most) in sorts {
            let (near, far): (Vec<usize>, Vec<usize>) =
                indices.iter().partition(|&&at| tree.on_screen(at));
            // Naming a few of many removed nodes tells less than their count.
            let listed = if mark == '-' && indices.len() > most { 0 } else { most };
            lines.extend(
                near.iter().chain(&far).take(listed).map(|&at| format!("{mark} {}", tree[at])),
            );
            match indices.len().saturating_sub(listed) {
                0 => {}
                rest if listed == 0 => lines.push(format!("{mark} {rest} nodes")),
                rest => lines.push(format!("{mark} {rest} more")),
            }
        }
        lines
    }
}
