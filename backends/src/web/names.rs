//! The accessible name of an element, after the W3C's Accessible Name and Description Computation.

use compact_str::CompactString;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use tapdeck_core::text;
use tapdeck_core::tree::Choice;

use super::dom_copy::{DomCopy, DomNode, Flags, Id};
use super::roles;

/// A name made of content stops here, which also keeps nested controls linear.
const LONGEST_NAME: usize = 1_000;
const DEEPEST_CONTENT: usize = 64;

pub struct Names<'a> {
    dom_copy: &'a DomCopy,
    labels: FxHashMap<Id, Vec<Id>>,
    /// Elements whose text only repeats the name of a field.
    pub repeating: FxHashSet<Id>,
}

pub struct Name {
    pub text: CompactString,
    pub from_content: bool,
}

/// Where a walk through content began, and what it may do.
#[derive(Clone, Copy)]
struct Walk {
    named: Id,
    /// References are followed once, and hidden content counts inside them.
    referenced: bool,
    depth: usize,
}

impl<'a> Names<'a> {
    pub fn new(dom_copy: &'a DomCopy) -> Self {
        let shown = |id: &Id| {
            dom_copy.get(*id).filter(|node| !node.is(Flags::UNRENDERED | Flags::INVISIBLE))
        };
        let mut labels: FxHashMap<Id, Vec<Id>> = FxHashMap::default();
        let mut repeating = FxHashSet::default();
        for (&label, control) in &dom_copy.controls {
            labels.entry(*control).or_default().push(label);
            if shown(control).is_some_and(|node| {
                node.filled("aria-label").is_none() && !dom_copy.labelled_by.contains_key(control)
            }) {
                repeating.insert(label);
            }
        }
        for labels in labels.values_mut() {
            labels.sort_unstable();
        }
        for (control, names) in &dom_copy.labelled_by {
            if let ([(name, _)], Some(control)) = (&names[..], shown(control))
                && matches!(
                    control.role,
                    "textbox"
                        | "searchbox"
                        | "combobox"
                        | "checkbox"
                        | "radio"
                        | "switch"
                        | "slider"
                        | "spinbutton"
                )
                && dom_copy.get(*name).is_some_and(|name| name.role == "generic")
            {
                repeating.insert(*name);
            }
        }
        repeating.retain(|&id| dom_copy.get(id).is_some_and(|node| node.test_id().is_none()));
        Self { dom_copy, labels, repeating }
    }

    pub fn labels_of(&self, control: Id) -> &[Id] {
        self.labels.get(&control).map_or(&[], Vec::as_slice)
    }

    pub fn of(&self, id: Id, element: &DomNode, may_use_content: bool) -> Name {
        let walk = Walk { named: id, referenced: false, depth: 0 };
        let mut text = CompactString::default();
        self.authored(id, element, walk, &mut text);
        if is_blank(&text) {
            self.native(id, element, walk, &mut text);
        }
        let from_content = may_use_content && is_blank(&text);
        if from_content {
            self.content(element, walk, &mut text);
        }
        if is_blank(&text) && (element.role != "generic" || may_use_content) {
            text.extend(
                ["title", "placeholder", "aria-placeholder"]
                    .into_iter()
                    .find_map(|name| element.filled(name)),
            );
        }
        Name {
            from_content: from_content && !is_blank(&text),
            text: text::collapse(&text).as_ref().into(),
        }
    }

    fn authored(&self, id: Id, element: &DomNode, walk: Walk, name: &mut CompactString) {
        let start = name.len();
        let references = self.dom_copy.labelled_by.get(&id).filter(|_| !walk.referenced);
        for (reference, hidden_text) in references.into_iter().flatten() {
            match hidden_text {
                Some(text) => name.push_str(text),
                None => self.part(*reference, Walk { referenced: true, depth: 0, ..walk }, name),
            }
            name.push(' ');
        }
        if is_blank(&name[start..]) {
            name.extend(element.filled("aria-label"));
        }
    }

    fn native(&self, id: Id, element: &DomNode, walk: Walk, name: &mut CompactString) {
        for label in self.labels_of(id).iter().filter_map(|&label| self.dom_copy.get(label)) {
            match label.filled("aria-label") {
                Some(text) => name.push_str(text),
                None => self.content(label, walk, name),
            }
            name.push(' ');
        }
        if !is_blank(name) {
            return;
        }
        let first_child = |tag: &str| {
            element
                .children
                .iter()
                .filter_map(|&child| self.dom_copy.get(child))
                .find(|child| child.tag == tag)
        };
        let caption = match element.tag.as_str() {
            "fieldset" => first_child("legend"),
            "table" => first_child("caption"),
            "figure" => first_child("figcaption"),
            _ => None,
        };
        match caption {
            Some(caption) => self.content(caption, walk, name),
            None => name.extend(element.filled("alt").or_else(|| button_text(element))),
        }
    }

    fn content(&self, element: &DomNode, walk: Walk, name: &mut CompactString) {
        name.push_str(element.before());
        for &child in element.children.iter().filter(|&&child| child != walk.named) {
            if name.len() > LONGEST_NAME || walk.depth > DEEPEST_CONTENT {
                return;
            }
            self.part(child, Walk { depth: walk.depth + 1, ..walk }, name);
        }
        name.push_str(element.after());
    }

    /// What one node adds to the name of another.
    fn part(&self, id: Id, walk: Walk, name: &mut CompactString) {
        let Some(node) = self.dom_copy.get(id) else { return };
        if node.is_text() {
            return name.push_str(&node.text);
        }
        let is_reference = walk.referenced && walk.depth == 0;
        let is_submenu = matches!(node.role, "menu" | "group" | "listbox" | "tree")
            && !walk.referenced
            && !node.has("aria-label");
        if node.is(Flags::UNRENDERED | Flags::INVISIBLE)
            || !is_reference && (node.says("aria-hidden", "true") || is_submenu)
        {
            return;
        }
        let mut own = CompactString::default();
        if id != walk.named
            && matches!(node.role, "textbox" | "searchbox" | "combobox" | "spinbutton" | "slider")
            && !node.says("type", "password")
        {
            own.push_str(&shown_value(node));
        }
        if is_blank(&own) {
            self.authored(id, node, walk, &mut own);
            own.extend(node.filled("alt").or_else(|| button_text(node)).filter(|_| is_blank(&own)));
        }
        let apart =
            !node.is(Flags::INLINE) || !is_blank(&own) || matches!(&*node.tag, "br" | "wbr");
        name.extend(apart.then_some(' '));
        let start = name.len();
        if is_blank(&own) {
            self.content(node, walk, name)
        } else {
            name.push_str(&own)
        }
        if is_blank(&name[start..]) {
            name.extend(node.filled("title"));
        }
        name.extend(apart.then_some(' '));
    }
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

fn button_text(input: &DomNode) -> Option<&str> {
    let default = match input
        .attribute("type")
        .filter(|_| input.tag == "input")?
        .to_ascii_lowercase()
        .as_str()
    {
        "file" => return Some("Choose File"),
        "submit" | "image" => "Submit",
        "reset" => "Reset",
        "button" => "",
        _ => return None,
    };
    Some(if input.text.is_empty() { default } else { &input.text })
}

pub fn choices(select: &DomNode) -> Vec<Choice> {
    serde_json::from_str(&select.text).unwrap_or_default()
}

/// What a field shows.
pub fn shown_value(field: &DomNode) -> String {
    match field.tag.as_str() {
        "select" => choices(field)
            .into_iter()
            .filter(|choice| choice.selected)
            .map(|choice| choice.label)
            .join(", "),
        "input" if field.role == "button" && !field.says("type", "file") => String::new(),
        "input" if field.says("type", "checkbox") || field.says("type", "radio") => String::new(),
        "input" | "textarea" | "progress" | "meter" => field.text.to_string(),
        _ if roles::is_rich_text(field) => field.text.replace('\u{a0}', " "),
        _ => field
            .filled("aria-valuetext")
            .or(field.filled("aria-valuenow"))
            .unwrap_or_default()
            .into(),
    }
}
