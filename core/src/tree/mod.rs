//! The element tree that every platform is read into.

mod diff;
mod fields;
mod identity;
mod node;
mod outline;
mod patch;
mod refs;
mod rows;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use diff::Diff;
pub use fields::EnteredText;
pub use identity::Identities;
pub use node::{Choice, Extra, Key, Node, Ref, Scroll, States};
pub use outline::{Entry, Outline, Shown};
pub use patch::Patch;
pub use refs::Refs;

use crate::geometry::{Point, Rect};
use crate::text;

pub const MOST_NODES: usize = 100_000;
pub const MOST_LEVELS: u16 = 2_000;

/// Facts about the whole screen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Screen {
    pub viewport: Rect,
    pub title: String,
    pub url: String,
    /// Part of the app is missing from the tree, so nothing can be proven absent.
    pub truncated: bool,
    /// The device gives no rectangles. Those of the nodes only keep them apart.
    pub unmeasured: bool,
    /// States of which the device says nothing.
    pub unreported: States,
    /// It comes from a quick look, and may still list what a style alone has hidden.
    #[serde(skip)]
    pub skimmed: bool,
}

/// Nodes in document order. A node's descendants follow it directly, so a subtree is a range.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    pub screen: Screen,
    nodes: Vec<Node>,
    links: Vec<Relatives>,
}

#[derive(Clone, Copy, Debug)]
struct Relatives {
    parent: Option<u32>,
    end: u32,
}

impl std::ops::Index<usize> for Tree {
    type Output = Node;

    fn index(&self, index: usize) -> &Node {
        &self.nodes[index]
    }
}

impl Tree {
    /// The shape comes from each node's `depth`.
    pub fn new(screen: Screen, nodes: Vec<Node>) -> Self {
        let mut links: Vec<Relatives> = Vec::with_capacity(nodes.len());
        let mut open: Vec<u32> = Vec::new();
        for (index, node) in (0..).zip(&nodes) {
            while let Some(done) = open.pop_if(|last| nodes[*last as usize].depth >= node.depth) {
                links[done as usize].end = index;
            }
            links.push(Relatives { parent: open.last().copied(), end: nodes.len() as u32 });
            open.push(index);
        }
        Self { screen, nodes, links }
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn indices(&self) -> Range<usize> {
        0..self.nodes.len()
    }

    pub fn find(&self, reference: Ref) -> Option<usize> {
        self.nodes.iter().position(|node| node.reference == reference)
    }

    pub fn find_key(&self, key: Key) -> Option<usize> {
        self.nodes.iter().position(|node| node.key == key)
    }

    pub fn parent(&self, index: usize) -> Option<usize> {
        self.links[index].parent.map(|parent| parent as usize)
    }

    /// The node itself, then its parent, and so on up to the root.
    pub fn lineage(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |&at| self.parent(at))
    }

    /// The node and all its descendants.
    pub fn subtree(&self, index: usize) -> Range<usize> {
        index..self.links[index].end as usize
    }

    pub fn is_leaf(&self, index: usize) -> bool {
        self.subtree(index).len() == 1
    }

    pub fn children(&self, index: usize) -> impl Iterator<Item = usize> + Clone {
        let end = self.subtree(index).end;
        let inside = move |child: usize| (child < end).then_some(child);
        std::iter::successors(inside(index + 1), move |&child| inside(self.subtree(child).end))
    }

    pub fn focused(&self) -> Option<usize> {
        self.nodes.iter().rposition(|node| node.is(States::FOCUSED))
    }

    pub fn focused_ref(&self) -> Option<Ref> {
        self.focused().map(|at| self[at].reference)
    }

    /// The part of a node that no container or edge of the screen cuts off.
    pub fn visible_rect(&self, index: usize) -> Rect {
        let on_screen = self[index].rect.intersection(self.screen.viewport);
        if on_screen.is_empty() {
            on_screen
        } else {
            self.clips_around(index).fold(on_screen, Rect::intersection)
        }
    }

    fn clips_around(&self, index: usize) -> impl Iterator<Item = Rect> {
        let mut floating = false;
        self.lineage(index).filter_map(move |at| {
            // A floating box escapes the containers around it, but never its own frame.
            let clips = at != index
                && self[at].is(States::CLIPS)
                && (!floating || self[at].role == "iframe");
            floating = floating && !clips || self[at].is(States::FLOATS);
            clips.then_some(self[at].rect)
        })
    }

    /// Whether a node is on screen or could be scrolled there, unlike one in a folded panel.
    pub fn is_shown(&self, index: usize) -> bool {
        self[index].is_drawn() && self.clips_around(index).all(|clip| !clip.is_empty())
    }

    pub fn on_screen(&self, index: usize) -> bool {
        self[index].is_drawn() && !self.visible_rect(index).is_empty()
    }

    /// The control that a node is part of, or the node itself.
    pub fn control_of(&self, index: usize) -> usize {
        self.lineage(index).find(|&at| self[at].is_control()).unwrap_or(index)
    }

    /// The last node in document order at a point. Only the device knows what is really on top.
    pub fn at_point(&self, point: Point) -> Option<usize> {
        self.indices()
            .rfind(|&at| self[at].rect.contains(point) && self.visible_rect(at).contains(point))
    }

    /// What `get text` answers: a field's contents, else what the node and its descendants say.
    pub fn text_of(&self, index: usize) -> String {
        let node = &self[index];
        if node.holds_value() {
            return node.raw_value().into();
        }
        let mut pieces = Vec::new();
        let mut at = index;
        while at < self.subtree(index).end {
            let speaks = !self[at].label.is_empty()
                && (self.is_leaf(at) || self[at].is(States::NAMED_BY_CONTENT));
            if speaks {
                pieces.push(self[at].label.as_str());
            }
            at = if speaks { self.subtree(at).end } else { at + 1 };
        }
        if pieces.is_empty() { node.label.to_string() } else { pieces.join(" ") }
    }

    /// The first node that shows `wanted`, also as part of its text or across a sentence's pieces.
    /// What has only been entered into a field does not count.
    pub fn find_text(&self, wanted: &str, entered: &[EnteredText]) -> Option<usize> {
        let echoes = self.echoes_of(wanted, entered);
        let wanted = text::fold(wanted);
        let says = |text: &str| !text.is_empty() && text::fold(text).contains(&wanted);
        let drawn = || {
            self.indices()
                .filter(|at| self[*at].is_drawn() && !echoes.iter().any(|echo| echo.contains(at)))
        };
        drawn()
            .find(|&at| (says(&self[at].label) || says(&self[at].value)) && self.is_shown(at))
            .or_else(|| {
                // Markup splits a sentence with or without a space, so spaces cannot count here.
                let squeezed = wanted.replace(' ', "");
                drawn().filter(|&at| self[at].is(States::PROSE)).find(|&at| {
                    let pieces = self
                        .children(at)
                        .map(|child| &self[child])
                        .filter(|child| child.is_drawn());
                    let sentence: String =
                        pieces.map(|child| text::fold(&child.label).replace(' ', "")).collect();
                    sentence.contains(&squeezed) && self.is_shown(at)
                })
            })
    }
}
