//! A tree as the difference from an earlier one, to keep live updates and exports small.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Node, Ref, Screen, Tree};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Patch {
    pub screen: Screen,
    runs: Vec<Stretch>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Stretch {
    /// This range of the earlier tree's nodes.
    Keep(usize, usize),
    New(Node),
}

impl Patch {
    pub fn between(before: &Tree, after: &Tree) -> Self {
        let earlier: FxHashMap<Ref, usize> =
            before.indices().map(|at| (before[at].reference, at)).collect();
        let mut runs = Vec::new();
        for node in &after.nodes {
            let same = earlier.get(&node.reference).copied().filter(|&at| before[at] == *node);
            match (same, runs.last_mut()) {
                (Some(at), Some(Stretch::Keep(_, end))) if *end == at => *end += 1,
                (Some(at), _) => runs.push(Stretch::Keep(at, at + 1)),
                (None, _) => runs.push(Stretch::New(node.clone())),
            }
        }
        Self { screen: after.screen.clone(), runs }
    }

    pub fn apply(&self, before: &Tree) -> Tree {
        let nodes = self.runs.iter().flat_map(|run| match run {
            Stretch::Keep(start, end) => before.nodes.get(*start..*end).unwrap_or_default(),
            Stretch::New(node) => std::slice::from_ref(node),
        });
        Tree::new(self.screen.clone(), nodes.take(super::MOST_NODES).cloned().collect())
    }

    pub fn new_nodes_mut(&mut self) -> impl Iterator<Item = &mut Node> {
        self.runs.iter_mut().filter_map(|run| match run {
            Stretch::New(node) => Some(node),
            Stretch::Keep(..) => None,
        })
    }
}
