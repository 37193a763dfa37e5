//! Fields, and the parts of the tree that only show what they hold.

use itertools::Itertools;
use std::ops::Range;

use compact_str::CompactString;

use super::{Node, Ref, States, Tree};
use crate::text::{self, squeeze};

/// How far above its input an editor's frame may be.
const DEEPEST_PROXY: usize = 4;
/// Fewer boxes in a row are not a code.
const FEWEST_BOXES: usize = 3;
/// How many wrappers and dashes may stand between two boxes of a code.
const BETWEEN_BOXES: usize = 6;

/// What a session has put into a field.
#[derive(Clone, Debug)]
pub struct EnteredText {
    reference: Ref,
    /// A form that is drawn again has new elements with the same names.
    names: [CompactString; 3],
    squeezed: String,
}

fn names_of(field: &Node) -> [CompactString; 3] {
    [field.role.clone(), field.label.clone(), field.attribute("name").into()]
}

impl EnteredText {
    pub fn new(field: &Node, text: &str) -> Self {
        Self { reference: field.reference, names: names_of(field), squeezed: squeeze(text) }
    }

    /// Says whether it was for the same field.
    pub fn absorb(&mut self, later: &Self) -> bool {
        let is_same = self.reference == later.reference;
        if is_same && later.squeezed.contains(&self.squeezed) {
            self.squeezed.clear();
        }
        self.squeezed.extend(is_same.then_some(later.squeezed.as_str()));
        is_same
    }

    pub fn field_in(&self, tree: &Tree) -> Option<usize> {
        let is_its_like = |node: &Node| node.holds_value() && names_of(node) == self.names;
        tree.find(self.reference).or_else(|| tree.nodes().iter().position(is_its_like))
    }
}

impl Tree {
    /// The node inside which a field's text is drawn.
    pub fn surface_of(&self, field: usize) -> usize {
        let has_text = |&at: &usize| {
            let mut others = self.subtree(at).filter(|other| !self.subtree(field).contains(other));
            self[at].rect.area() > self[field].rect.area()
                && others.any(|other| self[other].role == "text")
        };
        let around = self.lineage(field).skip(1).take(DEEPEST_PROXY);
        let mut around = around.filter(|&at| self[field].is(States::PROXY) && at > 1);
        around.find(has_text).unwrap_or(field)
    }

    /// The lines that an editor has in view, from top to bottom. Spaces at their ends are not known.
    pub fn drawn_text_of(&self, field: usize) -> String {
        let surface = self.surface_of(field);
        let texts =
            self.subtree(surface).filter(|&at| self[at].role == "text" && self[at].is_drawn());
        let lines = texts.into_group_map_by(|&at| self[at].rect.center().y.round() as i32);
        let mut lines = lines
            .into_iter()
            .sorted()
            .map(|(_, pieces)| pieces.into_iter().map(|at| &self[at].label).join(" "));
        if surface == field { self[field].value.to_string() } else { lines.join("\n") }
    }

    /// The nodes that would show `wanted` only because it has been entered there.
    pub fn echoes_of(&self, wanted: &str, entered: &[EnteredText]) -> Vec<Range<usize>> {
        let (folded, wanted) = (text::fold(wanted), squeeze(wanted));
        let fields = entered.iter().filter(|entered| entered.squeezed.contains(&wanted));
        let echoes = fields.filter_map(|entered| entered.field_in(self)).map(|field| {
            let surface = self.subtree(self.surface_of(field));
            // A field's label is the app's own word, and so are the options of a list.
            match text::fold(&self[field].label).contains(&folded) {
                true => field + 1..surface.end,
                false if self[field].is(States::EDITABLE) => surface,
                false => field..field + 1,
            }
        });
        echoes.collect()
    }

    /// The boxes over which a code is spread, if this field is one of them.
    pub fn code_boxes(&self, field: usize) -> Vec<usize> {
        let next_box = |near: &mut dyn Iterator<Item = usize>| {
            let control = near.take(BETWEEN_BOXES).find(|&at| self[at].is_control());
            control.filter(|&at| self[at].is_code_box())
        };
        let start = Some(field).filter(|&at| self[at].is_code_box());
        let first = std::iter::successors(start, |&at| next_box(&mut (0..at).rev())).last();
        let boxes: Vec<usize> =
            std::iter::successors(first, |&at| next_box(&mut (at + 1..self.nodes.len()))).collect();
        if boxes.len() >= FEWEST_BOXES { boxes } else { Vec::new() }
    }

    /// Makes every box of a code a secret if one is, since often only the first says what it is.
    pub(super) fn conceal_codes(&mut self) {
        let mut at = 0;
        while at < self.nodes.len() {
            let boxes = self.code_boxes(at);
            at = boxes.last().unwrap_or(&at) + 1;
            let is_secret = |&at: &usize| {
                let names = text::fold(&format!("{} {}", self[at].label, self[at].id));
                self[at].is(States::PASSWORD) || names.contains("digit") || names.contains("code")
            };
            if boxes.iter().any(is_secret) {
                for at in boxes {
                    let node = &mut self.nodes[at];
                    let held = node.raw_value().to_owned();
                    node.states |= States::ONE_TIME;
                    node.set_password(&held);
                }
            }
        }
    }

    /// What the password fields hold. A code that is spread over boxes is one.
    pub fn passwords(&self) -> impl Iterator<Item = String> {
        let fields = self.indices().filter(|&at| self[at].is(States::PASSWORD));
        fields.filter(|&at| !self[at].is(States::MASKED)).map(|at| match &self.code_boxes(at)[..] {
            [] => self[at].raw_value().into(),
            boxes => boxes.iter().map(|&at| self[at].raw_value()).collect(),
        })
    }

    /// Whether this is among the app's own words, as opposed to the contents of a field.
    pub fn says(&self, word: &str) -> bool {
        let word = text::fold(word);
        let says =
            |said: &str| said.len() >= word.len() && text::has_word(&said.to_lowercase(), &word);
        let in_field = |at: usize| self.lineage(at).skip(1).any(|outer| self[outer].holds_value());
        says(&self.screen.title) || self.indices().any(|at| says(&self[at].label) && !in_field(at))
    }
}
