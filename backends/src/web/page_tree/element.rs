//! The node for one element: its role, name, value and states.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use tapdeck_core::tree::{Node, States};

use super::{Around, FrameDocument, is_bare, key, own_states};
use crate::web::dom_copy::{DomCopy, DomNode, Flags, Id};
use crate::web::{names, roles};

const KEPT_ATTRIBUTES: [&str; 6] = ["type", "name", "placeholder", "href", "multiple", "maxlength"];

pub(super) fn describe(
    document: &FrameDocument,
    id: Id,
    element: &DomNode,
    around: &Around,
) -> Node {
    let FrameDocument { dom_copy, names, .. } = document;
    // A label whose checkbox or file input is not drawn is all that a user has of that control.
    let control = dom_copy.controls.get(&id).and_then(|&control| dom_copy.get(control));
    let stands_for = control.filter(|control| {
        control.is(Flags::UNRENDERED | Flags::INVISIBLE)
            && matches!(control.role, "checkbox" | "radio" | "switch" | "button")
    });
    let source = stands_for.unwrap_or(element);
    let role = if around.decorative { "generic" } else { source.role };
    let mut node = Node {
        key: key(document.serial, id),
        depth: around.depth,
        role: role.into(),
        rect: around.place(element.rect),
        ..Node::default()
    };

    let invites = element.is(Flags::POINTER) && !around.has_pointer
        || element.has("onclick")
        || element.says("draggable", "true")
        || element.says("tabindex", "0") && role == "generic" && !element.is(Flags::SCROLLS);
    let clickable = invites
        && !node.is_control()
        && !around.in_control
        && control.is_none()
        && !matches!(&*element.tag, "html" | "body");
    node.states = own_states(around) | states_of(source, around.states);
    node.states.set(States::CLICKABLE, clickable);
    node.states
        .set(States::FOCUSED, around.has_focus && dom_copy.page.focused == id && role != "iframe");
    node.states.set(States::CLIPS, element.is(Flags::CLIPS) || role == "iframe");
    node.states.set(
        States::FLOATS,
        element.is(Flags::FIXED | Flags::MODAL)
            || element.is(Flags::ABSOLUTE) && around.loosely_clipped,
    );
    if !node.is_control() && !element.says("aria-disabled", "true") {
        node.states -= States::DISABLED;
    }

    if !around.decorative
        && (role != "generic" || clickable || !is_bare(element))
        && role != "document"
    {
        let name = names.of(id, element, clickable || roles::is_named_by_content(role));
        node.states.set(States::NAMED_BY_CONTENT, name.from_content);
        node.label = name.text;
    }
    node.id = element
        .test_id()
        .or(source.test_id())
        .or(element.filled("id"))
        .or(source.filled("id"))
        .unwrap_or_default()
        .into();
    node.states.set(States::DOM_ID, element.test_id().or(source.test_id()).is_none());
    node.states.set(
        States::ROVING,
        element.tag != "button" && element.says("role", "button") && element.says("tabindex", "0"),
    );
    if node.is(States::NAMED_BY_CONTENT)
        && node.label.contains(|c: char| c.is_ascii_digit())
        && let Some(count) = badge_in(dom_copy, element, 4)
    {
        node.set_attribute("count", count);
    }
    let class = element.attribute("class").and_then(|classes| classes.split_whitespace().next());
    node.template = class.map_or(0, |class| FxBuildHasher.hash_one(class) as u16 | 1);
    if role != "generic"
        && (!source.text.is_empty() || source.attributes().next().is_some() || node.holds_value())
    {
        add_value(&mut node, source);
    }
    if stands_for.is_some() || element.tag == "select" {
        node.extra_mut().attributes.push(("tag".into(), element.tag.clone()));
    }
    if role == "button" && (element.has("aria-pressed") || element.has("aria-checked")) {
        node.set_attribute("toggle", "true");
    }
    if node.rect.area() <= 1.0 && node.is_control() {
        node.rect = names
            .labels_of(id)
            .first()
            .and_then(|&label| dom_copy.get(label))
            .map_or(node.rect, |label| around.place(label.rect));
    }
    if let Some(scroll) =
        element.scroll.filter(|scroll| scroll.range.x >= 1.0 || scroll.range.y >= 1.0)
    {
        node.extra_mut().scroll = Some(scroll);
    }
    node
}

/// A number that has an element to itself, other than one that only stresses it.
fn badge_in<'a>(dom_copy: &'a DomCopy, element: &DomNode, levels: usize) -> Option<&'a str> {
    let children = element.children.iter().take(8).filter_map(|&child| dom_copy.get(child));
    let mut parts =
        children.filter(|child| !matches!(&*child.tag, "" | "b" | "strong" | "em" | "i" | "code"));
    parts.find_map(|part| match part.children[..] {
        [only] if let Some(text) = dom_copy.get(only).filter(|only| only.is_text()) => {
            Some(text.text.trim())
                .filter(|text| !text.is_empty() && !text.contains(char::is_alphabetic))
        }
        _ => badge_in(dom_copy, part, levels.checked_sub(1)?),
    })
}

fn states_of(element: &DomNode, inherited: States) -> States {
    let mut states = inherited & States::DISABLED;
    for (name, value) in element.attributes().filter(|(name, _)| name.starts_with("aria-")) {
        states |= match (name, value) {
            ("aria-disabled", "true") => States::DISABLED,
            ("aria-checked" | "aria-pressed", "true") if element.tag != "input" => States::CHECKED,
            ("aria-checked" | "aria-pressed", "mixed") => States::MIXED,
            ("aria-selected", "true") | ("aria-current", "page") => States::SELECTED,
            ("aria-required", "true") => States::REQUIRED,
            ("aria-invalid", "true" | "grammar" | "spelling") => States::INVALID,
            ("aria-sort", "ascending") => States::ASCENDING,
            ("aria-sort", "descending") => States::DESCENDING,
            ("aria-expanded", "true") => States::EXPANDED,
            ("aria-expanded", "false") => States::COLLAPSED,
            _ => States::empty(),
        };
    }
    let picked = if element.tag == "option" { States::SELECTED } else { States::CHECKED };
    let native = [
        (Flags::DISABLED, States::DISABLED),
        (Flags::CHECKED, picked),
        (Flags::INDETERMINATE, States::MIXED),
        (Flags::TICKING, States::TICKING),
        (Flags::PROXY, States::PROXY),
        (Flags::INVALID, States::INVALID),
    ];
    states.extend(native.into_iter().filter(|(flag, _)| element.is(*flag)).map(|(_, state)| state));
    if element.has("required") {
        states |= States::REQUIRED;
    }
    if element.tag == "details" {
        states |= if element.has("open") { States::EXPANDED } else { States::COLLAPSED };
    }
    states
}

fn add_value(node: &mut Node, field: &DomNode) {
    let takes_text = matches!(&*field.tag, "input" | "textarea") && node.holds_value()
        || roles::is_rich_text(field)
        || field.is(Flags::PROXY);
    node.states.set(
        States::EDITABLE,
        takes_text && !field.has("readonly") && !field.says("aria-readonly", "true"),
    );
    node.states.set(States::RICH, roles::is_rich_text(field));
    node.value = names::shown_value(field).into();
    if field.tag == "select" {
        node.extra_mut().choices = names::choices(field);
    }
    for (name, value) in field
        .attributes()
        .filter(|(name, _)| KEPT_ATTRIBUTES.contains(name) && field.tag != "button")
    {
        node.extra_mut().attributes.push((name.into(), value.into()));
    }
    if takes_text && field.tag == "input" {
        conceal_if_secret(node, field);
    }
}

/// A field that shows its password on request is still a password field.
fn conceal_if_secret(node: &mut Node, input: &DomNode) {
    let autofill = input.attribute("autocomplete").unwrap_or_default();
    let is_one_time = autofill.ends_with("one-time-code");
    if input.has("concealing") || autofill.ends_with("-password") || is_one_time {
        node.states.set(States::ONE_TIME, is_one_time);
        node.set_password(&input.text);
    } else if ["", "text", "tel", "number"].contains(&node.attribute("type")) {
        node.conceal_if_named_secret();
    }
}
