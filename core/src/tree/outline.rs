//! The tree as users read it: filtered, indented, and printed as text or JSON.

use std::fmt::Write;

use serde_json::{Value, json};

use super::node::LONGEST_LISTED;
use super::{States, Tree};
use crate::text;

/// How many nodes beyond the screen a short snapshot lists.
const OFF_SCREEN_LISTED: usize = 12;
const DEEPEST_INDENT: usize = 24;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shown {
    Controls,
    /// Text and controls, without bare wrappers.
    #[default]
    Content,
    Everything,
}

impl Shown {
    pub fn includes(self, tree: &Tree, index: usize) -> bool {
        let node = &tree[index];
        match self {
            Self::Everything => true,
            _ if node.is(States::INERT) => false,
            // A clickable area around other controls is known by what is in it.
            _ if node.is(States::CLICKABLE) && node.label.is_empty() && !tree.is_leaf(index) => {
                !tree.subtree(index).skip(1).take(40).any(|at| !tree[at].label.is_empty())
            }
            _ if node.is_control() => true,
            Self::Controls => false,
            Self::Content if node.label.is_empty() => {
                let scrolls = index > 0 && node.scroll().is_some();
                let landmark = matches!(
                    node.role.as_str(),
                    "dialog" | "alertdialog" | "alert" | "menu" | "listbox" | "iframe"
                );
                (scrolls || landmark) && !tree.is_leaf(index)
            }
            Self::Content => {
                // A control's label already says what the text inside it says.
                let mut near = tree.lineage(index).skip(1).take(8);
                node.is_drawn() && !near.any(|at| tree[at].is(States::NAMED_BY_CONTENT))
            }
        }
    }
}

pub struct Outline<'a> {
    tree: &'a Tree,
    pub entries: Vec<Entry>,
    /// Say which row each node is in, for when the rows' own text is not listed.
    pub names_rows: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub index: usize,
    /// Its place in `entries`.
    pub parent: Option<usize>,
    pub depth: usize,
}

impl<'a> Outline<'a> {
    /// `indices` must ascend.
    pub fn of(tree: &'a Tree, indices: impl Iterator<Item = usize>, deepest: usize) -> Self {
        let mut entries: Vec<Entry> = Vec::new();
        let mut open: Vec<usize> = Vec::new();
        for index in indices {
            while open.pop_if(|last| !tree.subtree(entries[*last].index).contains(&index)).is_some()
            {
            }
            if open.len() <= deepest {
                entries.push(Entry { index, parent: open.last().copied(), depth: open.len() });
                open.push(entries.len() - 1);
            }
        }
        Self { tree, entries, names_rows: false }
    }

    pub fn json(&self) -> Vec<Value> {
        let nodes = self.entries.iter().enumerate().map(|(place, entry)| {
            let mut node = self.tree.node_json(entry.index);
            node["index"] = place.into();
            node["depth"] = entry.depth.into();
            if let Some(parent) = entry.parent {
                node["parentIndex"] = parent.into();
            }
            node
        });
        nodes.collect()
    }

    pub fn whole_text(&self) -> String {
        let mut text = self.heading();
        for entry in &self.entries {
            self.write(&mut text, entry.index, entry.depth);
        }
        text
    }

    /// What is on screen, then the start of what is not.
    pub fn short_text(&self) -> String {
        let mut text = self.heading();
        let seen = |entry: &&Entry| !self.tree.visible_rect(entry.index).is_empty();
        let (near, far): (Vec<&Entry>, Vec<&Entry>) = self.entries.iter().partition(seen);
        for entry in near.iter() {
            self.write(&mut text, entry.index, entry.depth);
        }
        if !far.is_empty() {
            let _ = write!(text, "\nOff screen, {}:", text::plural(far.len(), "node"));
            let first_near = near.first().map_or(0, |entry| entry.index);
            let start = far.partition_point(|entry| entry.index < first_near);
            let start = start.min(far.len().saturating_sub(OFF_SCREEN_LISTED));
            for entry in far[start..].iter().take(OFF_SCREEN_LISTED) {
                self.write(&mut text, entry.index, 1);
            }
            if far.len() > OFF_SCREEN_LISTED {
                text.push_str("\n  … scroll, or use `find` or --raw, for the rest");
            }
        }
        text
    }

    fn heading(&self) -> String {
        let screen = &self.tree.screen;
        let truncated =
            if screen.truncated { " [truncated: part of the app is not in this tree]" } else { "" };
        let title = text::quote(&text::abridged(&screen.title, LONGEST_LISTED));
        format!("{title} {}{truncated}", screen.url)
    }

    fn write(&self, text: &mut String, index: usize, depth: usize) {
        let _ = write!(
            text,
            "\n{:indent$}{}",
            "",
            self.tree[index],
            indent = depth.min(DEEPEST_INDENT) * 2
        );
        if let Some(title) = self.names_rows.then(|| self.tree.row_title(index)).flatten() {
            let _ = write!(text, " in {}", text::quote(title));
        }
    }
}

impl Tree {
    /// A node in the shape that agent-device gives it.
    pub fn node_json(&self, index: usize) -> Value {
        let node = &self[index];
        let mut json = json!({ "ref": format!("e{}", node.reference.0), "role": node.role });
        let round = |length: f32| (f64::from(length) * 100.0).round() / 100.0;
        let rect = node.rect;
        if !self.screen.unmeasured {
            json["rect"] = json!({
                "x": round(rect.x),
                "y": round(rect.y),
                "width": round(rect.width),
                "height": round(rect.height),
            });
        }
        for (name, text) in [
            ("label", &node.label),
            ("value", &node.value),
            ("identifier", &node.id),
            ("type", &node.class),
        ] {
            if !text.is_empty() || name == "value" && node.holds_value() {
                json[name] = text::abridged(text, LONGEST_LISTED).into();
            }
        }
        let states = [
            ("enabled", node.is_control() || node.is(States::DISABLED), !node.is(States::DISABLED)),
            ("checked", node.is_checkable() || node.is(States::CHECKED), node.is(States::CHECKED)),
            ("expanded", node.is(States::EXPANDED | States::COLLAPSED), node.is(States::EXPANDED)),
            ("editable", node.holds_value(), node.is(States::EDITABLE)),
            ("selected", node.is(States::SELECTED), true),
            ("focused", node.is(States::FOCUSED), true),
            ("clickable", node.is(States::CLICKABLE), true),
            ("scrollable", node.scroll().is_some(), true),
            ("inert", node.is(States::INERT), true),
            ("required", node.is(States::REQUIRED), true),
            ("invalid", node.is(States::INVALID), true),
            ("offscreen", self.visible_rect(index).is_empty(), true),
        ];
        for (name, _, value) in states.into_iter().filter(|(_, applies, _)| *applies) {
            json[name] = value.into();
        }
        if let Some(order) = (node.states & (States::ASCENDING | States::DESCENDING)).names().next()
        {
            json["sort"] = order.into();
        }
        json
    }
}
