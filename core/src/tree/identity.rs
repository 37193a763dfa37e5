//! Tells which node of a dump is which of the dump before, where the platform names no elements.
//! When in doubt it says "a new one", since a refused ref costs less than a press on a stranger.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Key, Node, States, Tree};
use crate::geometry::Point;

#[derive(Default)]
pub struct Identities {
    issued: Key,
    last: Tree,
    prints: Vec<Print>,
}

/// Hashes by which siblings are told apart.
#[derive(Clone, Copy, Default)]
struct Print {
    /// Its role, class and id.
    shape: u64,
    /// Its shape, and the first label in it.
    title: u64,
    /// Its shape, and all that is in it.
    whole: u64,
}

fn hash(value: impl Hash) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(value)
}

fn prints_of(tree: &Tree) -> Vec<Print> {
    let mut prints = vec![Print::default(); tree.nodes.len()];
    let mut first_label = (usize::MAX, 0);
    for at in tree.indices().rev() {
        let node = &tree[at];
        let (shape, label) = (hash((&node.role, node.template, &node.id)), hash(&node.label));
        if !node.label.is_empty() {
            first_label = (at, label);
        }
        let title =
            hash((shape, tree.subtree(at).contains(&first_label.0).then_some(first_label.1)));
        let whole = tree
            .children(at)
            .fold(hash((shape, label)), |whole, child| hash((whole, prints[child].whole)));
        prints[at] = Print { shape, title, whole };
        // Where a list's rows have no node of their own, a control belongs to the text before it.
        let mut owner = 0;
        for child in tree.children(at).filter(|_| node.role == "list") {
            let Print { shape, title, whole } = prints[child];
            match tree[child].is_control() {
                true => {
                    prints[child] = Print {
                        shape: hash((shape, owner)),
                        title: hash((title, owner)),
                        whole: hash((whole, owner)),
                    }
                }
                false => owner = whole,
            }
        }
    }
    prints
}

/// Many apps show all their screens in one activity, so the heading at the top counts too.
fn screen_of(tree: &Tree) -> (&str, Option<&str>) {
    let is_title = |&at: &usize| {
        tree[at].role == "heading" && tree.lineage(at).all(|outer| tree[outer].scroll().is_none())
    };
    (&tree.screen.url, tree.indices().find(is_title).map(|at| tree[at].label.as_str()))
}

impl Identities {
    /// Gives every node its key, and every scroller the distance that its contents have travelled.
    /// Node 0 must be the only root. With `unprompted`, no input explains a change.
    pub fn assign(&mut self, tree: &mut Tree, unprompted: bool) {
        let prints = prints_of(tree);
        let mut earlier: Vec<Option<usize>> = vec![None; prints.len()];
        if let Some(root) = earlier.first_mut().filter(|_| !self.prints.is_empty()) {
            *root = Some(0).filter(|_| screen_of(&self.last) == screen_of(tree));
        }
        let reworded =
            self.last.nodes.iter().zip(&tree.nodes).filter(|(old, new)| old.label != new.label);
        let is_small_change = self.prints.len() == prints.len() && reworded.take(3).count() < 3;
        let sides = Sides {
            old: &self.last,
            old_prints: &self.prints,
            new: tree,
            new_prints: &prints,
            is_small_change,
        };
        for at in tree.indices().filter(|&at| !tree.is_leaf(at)) {
            if let Some(was) = earlier[at] {
                sides.match_children(was, at, &mut earlier);
            }
        }
        for at in tree.indices() {
            let Some(was) = earlier[at] else {
                self.issued += 1;
                tree.nodes[at].key = self.issued;
                continue;
            };
            let old = &self.last[was];
            if let Some((mut scroll, old_scroll)) = tree[at].scroll().zip(old.scroll()) {
                let travel = self.travel(tree, at, was, &earlier);
                scroll.offset = old_scroll.offset.offset(travel.x, travel.y);
                tree.nodes[at].extra_mut().scroll = Some(scroll);
            }
            let node = &mut tree.nodes[at];
            node.key = old.key;
            let reworded = old.label != node.label || old.value != node.value;
            if unprompted && reworded && !node.is_control()
                || old.is(States::TICKING) && (reworded || !unprompted)
            {
                node.states |= States::TICKING;
            }
        }
        self.last.clone_from(tree);
        self.prints = prints;
    }

    /// How far a container has scrolled, going by what is still in it.
    fn travel(
        &self,
        tree: &Tree,
        container: usize,
        was: usize,
        earlier: &[Option<usize>],
    ) -> Point {
        let (frame, old_frame) = (tree[container].rect, self.last[was].rect);
        let shifts =
            tree.subtree(container).skip(1).filter(|&at| tree.is_leaf(at)).filter_map(|at| {
                let (old, new) = (self.last[earlier[at]?].rect, tree[at].rect);
                // What the edge cuts off changes its size, and says nothing.
                ((old.width, old.height) == (new.width, new.height)).then(|| {
                    Point::new(
                        old.x - old_frame.x - new.x + frame.x,
                        old.y - old_frame.y - new.y + frame.y,
                    )
                })
            });
        let mut shifts: Vec<Point> = shifts.collect();
        shifts.sort_by(|a, b| (a.x + a.y).total_cmp(&(b.x + b.y)));
        let is_replaced = || tree.subtree(container).any(|at| earlier[at].is_none());
        match (shifts.get(shifts.len() / 2), tree[container].scroll()) {
            (Some(&median), _) => median,
            (None, Some(scroll)) if is_replaced() && scroll.range.x > 0.0 => {
                Point::new(frame.width, 0.0)
            }
            (None, _) if is_replaced() => Point::new(0.0, frame.height),
            (None, _) => Point::default(),
        }
    }
}

struct Sides<'a> {
    old: &'a Tree,
    old_prints: &'a [Print],
    new: &'a Tree,
    new_prints: &'a [Print],
    /// Two labels at most have changed, as when Play turns into Pause.
    is_small_change: bool,
}

impl Sides<'_> {
    fn match_children(&self, old_parent: usize, parent: usize, earlier: &mut [Option<usize>]) {
        if self.old_prints[old_parent].whole == self.new_prints[parent].whole {
            let pairs = self.old.children(old_parent).zip(self.new.children(parent));
            for (was, at) in pairs {
                earlier[at] = Some(was);
            }
            return;
        }
        let (old, new): (Vec<usize>, Vec<usize>) =
            (self.old.children(old_parent).collect(), self.new.children(parent).collect());
        let mut taken = FxHashSet::default();
        let traits: [fn(&Print) -> u64; 3] =
            [|print| print.whole, |print| print.title, |print| print.shape];
        for (pass, of) in traits.into_iter().enumerate() {
            let (olds, news) =
                (singles(&old, self.old_prints, of), singles(&new, self.new_prints, of));
            for &at in &new {
                let print = of(&self.new_prints[at]);
                if let (None, Some(Some(_)), Some(&Some(was))) =
                    (earlier[at], news.get(&print), olds.get(&print))
                    && (pass < 2 || self.may_have_become(was, at, true))
                    && taken.insert(was)
                {
                    earlier[at] = Some(was);
                }
            }
        }
        self.match_between_anchors(&old, &new, earlier);
    }

    /// Twins, such as the Add buttons of a list, are known only by the matched siblings on both
    /// sides of them.
    fn match_between_anchors(&self, old: &[usize], new: &[usize], earlier: &mut [Option<usize>]) {
        let place_of = |was: usize| old.binary_search(&was).unwrap_or_default();
        let anchors =
            new.iter().enumerate().filter_map(|(place, &at)| Some((place_of(earlier[at]?), place)));
        let anchors: Vec<(usize, usize)> = anchors.chain([(old.len(), new.len())]).collect();
        let mut taken: FxHashSet<usize> = anchors.iter().map(|&(old_place, _)| old_place).collect();
        let mut start = (0, 0);
        for end in anchors {
            let (olds, news) = (old.get(start.0..end.0).unwrap_or_default(), &new[start.1..end.1]);
            let pairs = || olds.iter().copied().zip(news.iter().copied());
            let mut changed = pairs()
                .filter(|&(was, at)| self.old_prints[was].whole != self.new_prints[at].whole);
            let fits = match (changed.next(), changed.next()) {
                (None, _) => true,
                // Beside twins, a changed text may be the title of another item.
                (Some((was, at)), None) => {
                    self.may_have_become(was, at, false)
                        && (news.len() == 1 || self.new[at].is_control())
                }
                _ => false,
            };
            if olds.len() == news.len() && fits && (start.0..end.0).all(|place| taken.insert(place))
            {
                for (was, at) in pairs() {
                    earlier[at] = Some(was);
                }
            }
            start = (end.0 + 1, end.1 + 1);
        }
    }

    /// Whether two nodes that say different things can be one element. `alone` if no sibling has
    /// its shape.
    fn may_have_become(&self, was: usize, at: usize, alone: bool) -> bool {
        let (old, new) = (&self.old[was], &self.new[at]);
        let around = || self.new.lineage(at).skip(1).map(|outer| &self.new[outer]);
        let in_scroller = || around().any(|outer| outer.scroll().is_some());
        match () {
            _ if self.old_prints[was].shape != self.new_prints[at].shape => false,
            _ if new.holds_value() => alone || old.rect == new.rect,
            _ if new.is_control() && !new.label.is_empty() => {
                are_kin(&old.label, &new.label)
                    || self.is_small_change && alone && !new.id.is_empty() && !in_scroller()
            }
            _ if self.new.is_leaf(at) => true,
            _ if alone && !new.is_control() && !in_scroller() => true,
            // It may be the one row of a list, now showing another item.
            _ => self.share_text(
                was,
                at,
                alone && around().next().is_some_and(|outer| outer.role != "list"),
            ),
        }
    }

    fn share_text(&self, was: usize, at: usize, numbers_aside: bool) -> bool {
        let print = |node: &Node| match numbers_aside {
            true => hash(node.label.replace(|c: char| c.is_ascii_digit(), "")),
            false => hash(node.label.as_str()),
        };
        let texts = |tree: &Tree, top: usize| -> FxHashSet<u64> {
            let titles = tree
                .subtree(top)
                .filter(|&at| !tree[at].label.is_empty() && tree[at].role != "button");
            titles.map(|at| print(&tree[at])).collect()
        };
        let (old, new) = (texts(self.old, was), texts(self.new, at));
        old.is_empty() && new.is_empty() || !old.is_disjoint(&new)
    }
}

/// For each value of a trait, the sibling that alone has it.
fn singles(
    siblings: &[usize],
    prints: &[Print],
    of: fn(&Print) -> u64,
) -> FxHashMap<u64, Option<usize>> {
    let mut found = FxHashMap::default();
    for &at in siblings {
        found.entry(of(&prints[at])).and_modify(|only| *only = None).or_insert(Some(at));
    }
    found
}

/// Follow and Following are kin. Order 1 and Order 12 are not, and nor are Save and Save and close.
fn are_kin(one: &str, other: &str) -> bool {
    let (one, other) = (one.to_lowercase(), other.to_lowercase());
    let (short, long) = if one.len() <= other.len() { (one, other) } else { (other, one) };
    let affix = long.strip_prefix(&short).or(long.strip_suffix(&short));
    !short.is_empty() && affix.is_some_and(|affix| matches!(affix, "" | "ing" | "ed" | "d" | "un"))
}
