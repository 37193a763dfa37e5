//! Reads WebDriverAgent's JSON tree.

use itertools::Itertools;
use serde_json::Value;
use tapdeck_core::feed::Dialog;
use tapdeck_core::geometry::Rect;
use tapdeck_core::tree::{Node, Scroll, States};

use crate::native::{Dump, labels};
use crate::text_of;

/// The most that WebDriverAgent can be asked for. It drops deeper nodes without a word.
pub const DEEPEST: u16 = 62;

/// The role for an XCUIElementType, written without that prefix.
pub fn role_of(class: &str) -> &'static str {
    match class {
        "Button" | "Icon" | "Key" | "MenuButton" | "PopUpButton" => "button",
        "Link" => "link",
        "StaticText" => "text",
        "TextField" | "SecureTextField" | "TextView" => "textbox",
        "SearchField" => "searchbox",
        "Switch" | "Toggle" => "switch",
        "CheckBox" => "checkbox",
        "RadioButton" => "radio",
        "Slider" => "slider",
        "PickerWheel" | "Stepper" => "spinbutton",
        "Tab" => "tab",
        "MenuItem" => "menuitem",
        "Image" => "img",
        "Cell" => "listitem",
        "Table" | "CollectionView" => "list",
        "NavigationBar" => "navigation",
        "TabBar" => "tablist",
        "Toolbar" => "toolbar",
        "Alert" | "Sheet" => "alertdialog",
        "ActivityIndicator" | "ProgressIndicator" => "progressbar",
        "WebView" => "document",
        _ => "generic",
    }
}

fn node_of(element: &Value, depth: u16) -> Node {
    let (class, traits) = (
        text_of(&element["type"]).trim_start_matches("XCUIElementType"),
        text_of(&element["traits"]),
    );
    let is = |name: &str| element[name] == "1" || element[name] == true;
    let (value, placeholder) = (text_of(&element["value"]), text_of(&element["placeholderValue"]));
    // React Native writes the roles and states that iOS lacks into the value.
    let says = |word: &str| value.split(", ").any(|own| own == word);
    let role = match role_of(class) {
        "generic" | "button" if says("checkbox") => "checkbox",
        "generic" | "button" if says("radio button") => "radio",
        "text" if traits.contains("Header") => "heading",
        "generic" if traits.contains("Button") => "button",
        role => role,
    };
    let mut node = Node {
        depth,
        role: role.into(),
        class: class.into(),
        label: labels::readable(text_of(&element["label"])),
        id: text_of(&element["rawIdentifier"]).into(),
        rect: serde::Deserialize::deserialize(&element["rect"]).unwrap_or_default(),
        ..Node::default()
    };
    if node.holds_value() {
        node.set_attribute("placeholder", placeholder);
        if node.label.is_empty() {
            node.label = labels::readable(placeholder);
        }
        // An empty field gives its placeholder as its value.
        let value = if value == placeholder { "" } else { value };
        if class == "SecureTextField" { node.set_masked(value) } else { node.value = value.into() }
    }
    let scrolls = matches!(class, "ScrollView" | "Table" | "CollectionView" | "WebView");
    if scrolls {
        node.extra_mut().scroll = Some(Scroll::unbounded(false));
    }
    let states = [
        (States::DISABLED, !element["isEnabled"].is_null() && !is("isEnabled")),
        (States::EDITABLE, matches!(role, "textbox" | "searchbox")),
        (States::CHECKED, node.is_checkable() && (value == "1" || says("checked"))),
        (States::MIXED, node.is_checkable() && says("mixed")),
        (States::SELECTED, traits.contains("Selected") || role == "button" && value == "1"),
        (States::CLIPS, scrolls),
        (States::CLICKABLE, role == "listitem"),
        (States::TICKING, role == "progressbar" || traits.contains("UpdatesFrequently")),
    ];
    for (state, _) in states.into_iter().filter(|(_, holds)| *holds) {
        node.states |= state;
    }
    node
}

pub fn read(application: &Value) -> Dump {
    let mut dump = Dump::default();
    let root = node_of(application, 0);
    (dump.screen.viewport, dump.screen.url) = (root.rect, root.label.into());
    let children = |element: &'_ Value| element["children"].as_array().map_or(0, Vec::len);
    let mut open: Vec<(&Value, u16)> =
        (0..children(application)).rev().map(|at| (&application["children"][at], 1)).collect();
    while let Some((element, depth)) = open.pop() {
        let node = node_of(element, depth);
        let parent = dump.nodes.last().filter(|last| last.depth + 1 == depth);
        // React Native says each text twice.
        let is_echo = parent.is_some_and(|parent| {
            (&parent.class, &parent.label) == (&node.class, &node.label)
                && node.class == "StaticText"
        });
        match node.class.as_str() {
            "Keyboard" if !node.rect.intersection(root.rect).is_empty() => {
                dump.keyboard = Some(with_accessories(node.rect, &dump.nodes, root.rect))
            }
            "Keyboard" | "StatusBar" => {}
            // SwiftUI's switch is a whole row, of which only the switch inside takes a tap.
            "Switch"
                if let Some(row) = dump
                    .nodes
                    .iter_mut()
                    .rfind(|outer| outer.depth < depth)
                    .filter(|outer| outer.role == "switch") =>
            {
                row.rect = node.rect
            }
            _ if is_echo && children(element) == 0 && node.id.is_empty() => {}
            _ => {
                dump.screen.truncated |= depth >= DEEPEST;
                open.extend(
                    (0..children(element)).rev().map(|at| (&element["children"][at], depth + 1)),
                );
                // A bar is listed before the content that it is drawn over.
                dump.layers.push(
                    matches!(node.role.as_str(), "navigation" | "tablist" | "toolbar").into(),
                );
                dump.nodes.push(node);
            }
        }
    }
    labels::finish(&mut dump.nodes);
    if let Some(alert) = dump.nodes.iter().rposition(|node| node.role == "alertdialog") {
        let inside = labels::inside(&dump.nodes, alert);
        let (texts, end) =
            (inside.clone().filter(|node| node.role == "text"), alert + inside.count());
        let message = texts.take(2).map(|node| node.label.as_str()).join(" ");
        set_aside(&mut dump, message, alert..=end);
    }
    dump
}

/// Notes an alert, which takes every touch. Only the nodes in `own` are part of it.
pub fn set_aside(dump: &mut Dump, message: String, own: impl std::ops::RangeBounds<usize>) {
    for (_, node) in dump.nodes.iter_mut().enumerate().filter(|(at, _)| !own.contains(at)) {
        node.states |= States::INERT;
    }
    dump.dialog = Some(Dialog { kind: "alert".into(), message });
}

/// The keys' own frame leaves out the suggestions above them and the strip below.
fn with_accessories(keys: Rect, earlier: &[Node], screen: Rect) -> Rect {
    let holder = earlier.iter().rev().take_while(|node| node.depth > 1).map(|node| node.rect);
    let holder = holder
        .filter(|rect| {
            rect.bottom() >= keys.bottom() && rect.y <= keys.y && keys.y - rect.y < 120.0
        })
        .last();
    let whole = holder.unwrap_or(keys);
    if whole.width < screen.width {
        whole
    } else {
        Rect { height: screen.bottom() - whole.y, ..whole }
    }
}

/// Only WebDriver's active element says where the keyboard goes; `isFocused` is the focus of a TV.
pub fn mark_focus(dump: &mut Dump, focused: Option<Rect>) {
    let is_there = |node: &&mut Node| focused.is_some_and(|rect| node.rect.contains(rect.center()));
    let field = dump
        .nodes
        .iter_mut()
        .filter(|node| node.is(States::EDITABLE) && !node.is(States::INERT))
        .rfind(is_there);
    if let Some(field) = field {
        field.states |= States::FOCUSED;
    }
}
