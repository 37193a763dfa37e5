//! Gives each element its ref, and a new one when its row comes to stand for another item.

use compact_str::CompactString;
use rustc_hash::FxHashMap;

use super::{Key, Ref, States, Tree};

/// How many elements that left the tree are remembered, since a hidden one may come back.
const ABSENT_KEPT: usize = 50_000;

#[derive(Default)]
pub struct Refs {
    issued: u32,
    look: u64,
    known: FxHashMap<Key, Known>,
    /// The latest refs that ended while their element lived on, to say what they were.
    recycled: std::collections::VecDeque<(Ref, String)>,
    /// The field that the latest action has entered text into.
    edited: Option<Key>,
}

#[derive(Default)]
struct Known {
    reference: Ref,
    role: CompactString,
    label: CompactString,
    seen: u64,
    /// The refs inside this row are above this one; older ones were of the item before.
    floor: Ref,
    anchor: Option<Anchor>,
}

/// The text by which a row is known.
struct Anchor {
    text: CompactString,
    /// A button's label, which may also change when it is toggled.
    weak: bool,
    siblings: usize,
    /// Of all that the row said at the last look.
    wording: u64,
}

impl Known {
    fn describe(&self) -> String {
        format!("{} {}", self.role, crate::text::quote(&self.label))
    }
}

impl Refs {
    /// Completes a tree that a backend has read.
    pub fn assign(&mut self, mut tree: Tree) -> Tree {
        self.look += 1;
        tree.mark_rows();
        tree.conceal_codes();
        for row in self
            .edited
            .and_then(|field| tree.find_key(field))
            .into_iter()
            .flat_map(|field| tree.lineage(field))
        {
            self.known.entry(tree[row].key).and_modify(|known| known.anchor = None);
        }
        let mut floors = vec![Ref::default(); tree.nodes.len()];
        let mut recycled = vec![false; tree.nodes.len()];
        for index in tree.indices() {
            let inherited = tree.parent(index).map_or(Ref::default(), |parent| floors[parent]);
            let node = &mut tree.nodes[index];
            let known = self.known.entry(node.key).or_default();
            if known.reference <= inherited || recycled[index] {
                self.issued += 1;
                let mut renewed = Known { reference: Ref(self.issued), ..Known::default() };
                if known.reference != Ref::default() {
                    renewed.floor = renewed.reference;
                    self.recycled.push_back((known.reference, known.describe()));
                }
                *known = renewed;
            }
            known.seen = self.look;
            known.role.clone_from(&node.role);
            known.label.clone_from(&node.label);
            node.reference = known.reference;
            floors[index] = inherited.max(known.floor);
            for row in self.recycled_children(&tree, index) {
                recycled[row] = true;
            }
        }
        for parent in tree.indices() {
            self.anchor_children(&tree, parent);
        }
        self.forget_old(tree.nodes.len());
        tree
    }

    /// A row whose text changes as its field is edited is still the same item.
    pub fn expect_edit(&mut self, field: Option<Key>) {
        self.edited = field;
    }

    /// What a ref stood for, if it is still remembered.
    pub fn describe(&self, reference: Ref) -> Option<String> {
        let recycled =
            self.recycled.iter().find(|(old, _)| *old == reference).map(|(_, was)| was.clone());
        recycled.or_else(|| {
            self.known.values().find(|known| known.reference == reference).map(Known::describe)
        })
    }

    /// For a new connection to the device, whose keys say nothing of the old one's.
    pub fn forget_elements(&mut self) {
        self.known.clear();
    }

    pub fn was_issued(&self, reference: Ref) -> bool {
        (1..=self.issued).contains(&reference.0)
    }

    fn recycled_children(&mut self, tree: &Tree, parent: usize) -> Vec<usize> {
        let siblings = tree.children(parent).count();
        let (mut lost, mut reworded) = (Vec::new(), Vec::new());
        for row in tree.children(parent) {
            let Some(anchor) =
                self.known.get_mut(&tree[row].key).and_then(|known| known.anchor.as_mut())
            else {
                continue;
            };
            if tree.subtree(row).all(|at| tree[at].label != anchor.text) {
                lost.push(row);
                continue;
            }
            let wording = tree.wording(row);
            reworded.extend((wording != anchor.wording).then_some(row));
            (anchor.siblings, anchor.wording) = (siblings, wording);
        }
        // A toggle changes one label and leaves the list as long as it was. Recycling does neither.
        let alone = lost.len() == 1;
        let mut toggled = |row: usize| {
            let anchor = self.known.get_mut(&tree[row].key).and_then(|known| known.anchor.take());
            anchor.is_some_and(|anchor| alone && anchor.weak && anchor.siblings == siblings)
        };
        lost.retain(|&row| !toggled(row));
        // When a list turns its page, a row may keep its title by chance, such as a customer's
        // name.
        if !lost.is_empty() {
            lost.append(&mut reworded);
        }
        lost
    }

    fn anchor_children(&mut self, tree: &Tree, parent: usize) {
        let children = || tree.children(parent);
        let controls = children().filter(|&child| tree[child].is_control()).count();
        let rows = || {
            children().filter(|&child| {
                tree[child].is(States::ROW) || controls >= 3 && tree[child].is_control()
            })
        };
        let unanchored: Vec<usize> =
            rows().filter(|&row| self.known[&tree[row].key].anchor.is_none()).collect();
        if unanchored.is_empty() {
            return;
        }
        let siblings = children().count();
        let mut uses: FxHashMap<&str, u32> = FxHashMap::default();
        for at in rows().flat_map(|row| tree.row_head(row)) {
            *uses.entry(&tree[at].label).or_default() += 1;
        }
        for row in unanchored {
            let rank = |&at: &usize| {
                (uses[tree[at].label.as_str()] > 1, !tree[at].label.contains(char::is_alphabetic))
            };
            let title = tree.titles(row).min_by_key(rank).filter(|_| tree[row].is(States::ROW));
            let anchor = title.or_else(|| tree.row_head(row).min_by_key(rank));
            if let (Some(at), Some(known)) = (anchor, self.known.get_mut(&tree[row].key)) {
                known.anchor = Some(Anchor {
                    text: tree[at].label.clone(),
                    weak: title.is_none(),
                    siblings,
                    wording: tree.wording(row),
                });
            }
        }
    }

    fn forget_old(&mut self, present: usize) {
        self.recycled.drain(..self.recycled.len().saturating_sub(ABSENT_KEPT));
        if self.known.len() > present + 2 * ABSENT_KEPT {
            let mut looks: Vec<u64> = self.known.values().map(|known| known.seen).collect();
            let (_, &mut oldest_kept, _) = looks.select_nth_unstable(ABSENT_KEPT);
            self.known.retain(|_, known| known.seen > oldest_kept || known.seen == self.look);
        }
    }
}
