//! Puts labels where a user expects them, since toolkits often put them on a child of the control.

use tapdeck_core::tree::{Node, Scroll, States};

/// A control with more inside it than this is a row or a card, and is known by its parts.
const MOST_PARTS: usize = 12;

/// Leaves out the glyphs of icon fonts, which read as nothing.
pub fn readable(text: &str) -> compact_str::CompactString {
    let is_glyph = |c: char| matches!(c, '\u{e000}'..='\u{f8ff}' | '\u{f0000}'..);
    match !text.is_ascii() && text.contains(is_glyph) {
        true => tapdeck_core::text::collapse(&text.replace(is_glyph, ""))
            .trim_matches([',', ' '])
            .into(),
        false => tapdeck_core::text::collapse(text).as_ref().into(),
    }
}

/// Completes what a reader cannot tell from one node alone.
pub fn finish(nodes: &mut [Node]) {
    name_controls(nodes);
    // After "show password", only its name says what a field holds.
    for node in
        nodes.iter_mut().filter(|node| node.is(States::EDITABLE) && !node.is(States::PASSWORD))
    {
        node.conceal_if_named_secret();
    }
    for at in 0..nodes.len() {
        if nodes[at].scroll().is_some() && runs_sideways(nodes, at) {
            nodes[at].extra_mut().scroll = Some(Scroll::unbounded(true));
        }
    }
}

/// Names each control that has one text inside it by that text.
fn name_controls(nodes: &mut [Node]) {
    for at in 0..nodes.len() {
        let Some((node, rest)) =
            nodes[at..].split_first_mut().filter(|(node, _)| node.is_control())
        else {
            continue;
        };
        let parts = &rest
            [..rest.iter().take(MOST_PARTS + 1).take_while(|part| part.depth > node.depth).count()];
        let mut labels = parts.iter().map(|part| &part.label).filter(|label| !label.is_empty());
        let only = labels.next().filter(|&first| labels.all(|other| other == first));
        let is_whole = parts.len() <= MOST_PARTS && !parts.iter().any(Node::is_control);
        if let Some(only) =
            only.filter(|&only| is_whole && (node.label.is_empty() || node.label == only))
        {
            node.label.clone_from(only);
            node.states |= States::NAMED_BY_CONTENT;
        }
        if node.role == "generic" && !node.label.is_empty() {
            node.role = "button".into();
            node.states -= States::CLICKABLE;
        }
    }
}

/// The descendants of a node.
pub fn inside(nodes: &[Node], at: usize) -> impl Iterator<Item = &Node> + Clone {
    nodes[at + 1..].iter().take_while(move |part| part.depth > nodes[at].depth)
}

/// Whether a container's children stand side by side.
fn runs_sideways(nodes: &[Node], at: usize) -> bool {
    let mut children =
        inside(nodes, at).filter(|part| part.depth == nodes[at].depth + 1 && !part.rect.is_empty());
    let Some(first) = children.next().map(|first| first.rect) else { return false };
    let mut others = children.peekable();
    others.peek().is_some()
        && others.all(|other| other.rect.x >= first.right() && other.rect.y < first.bottom())
}
