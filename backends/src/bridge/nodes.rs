//! Reads agent-device's snapshot, whose fields differ by platform.

use serde_json::Value;
use tapdeck_core::geometry::Rect;
use tapdeck_core::platform::Platform;
use tapdeck_core::secrets::SecretKind;
use tapdeck_core::tree::{Node, Scroll, States};

use crate::native::{Dump, labels};
use crate::text_of;

/// Where a node without a rectangle is taken to be, so that each has a place of its own.
const ROW: Rect = Rect::new(0.0, 0.0, 100.0, 10.0);

fn role_of(raw: &Value, platform: Platform) -> String {
    let (kind, class) = (text_of(&raw["kind"]), text_of(&raw["type"]));
    match (kind, crate::ios::source::role_of(class.trim_start_matches("XCUIElementType"))) {
        ("text", _) => "text",
        _ if platform.is_browser() => raw["role"].as_str().unwrap_or(class),
        // React Native's roles that iOS lacks.
        _ if let Some(role @ ("checkbox" | "radio" | "switch")) =
            raw["iosValueSemantics"]["role"].as_str() =>
        {
            role
        }
        (_, role) if role != "generic" => role,
        ("button" | "link" | "switch" | "checkbox" | "radio" | "slider" | "list" | "window", _) => {
            kind
        }
        ("radiobutton", _) => "radio",
        ("togglebutton", _) => "switch",
        ("text-field" | "text-view", _) => "textbox",
        ("search", _) => "searchbox",
        ("image", _) => "img",
        ("cell", _) => "listitem",
        ("menu-item", _) => "menuitem",
        _ if text_of(&raw["role"]).ends_with("button") => "button",
        _ => "generic",
    }
    .into()
}

pub fn read(snapshot: &Value, platform: Platform) -> Dump {
    let raws = snapshot["nodes"].as_array().map_or(&[][..], Vec::as_slice);
    let (mut dump, hides_focus) =
        (Dump::default(), matches!(platform, Platform::Web | Platform::Linux));
    dump.screen.unmeasured = raws.iter().all(|raw| raw["rect"].is_null());
    // GTK 4 says of every widget that it is disabled, or else of none.
    let tells_enabled =
        platform != Platform::Linux || raws.iter().any(|raw| raw["enabled"] == true);
    for (place, raw) in raws.iter().enumerate() {
        let parent = raw["parentIndex"].as_u64().and_then(|parent| dump.nodes.get(parent as usize));
        let mut node = Node {
            depth: parent.map_or(1, |parent| parent.depth.saturating_add(1)),
            role: role_of(raw, platform).into(),
            class: if platform.is_browser() { "" } else { text_of(&raw["type"]) }.into(),
            label: labels::readable(text_of(&raw["label"])),
            id: text_of(&raw["identifier"]).into(),
            rect: serde::Deserialize::deserialize(&raw["rect"]).unwrap_or_default(),
            ..Node::default()
        };
        if dump.screen.unmeasured {
            node.rect = ROW.offset(0.0, ROW.height * place as f32);
            node.set_attribute("handle", text_of(&raw["ref"]));
        }
        let is_field = matches!(node.role.as_str(), "textbox" | "searchbox");
        // An empty field on iOS gives its placeholder as its value.
        let is_empty =
            raw["hintShowing"].as_bool().unwrap_or(is_field && raw["value"] == raw["placeholder"]);
        let value = if is_empty { "" } else { text_of(&raw["value"]) };
        node.set_attribute("placeholder", text_of(&raw["placeholder"]));
        // The web and Linux do not say which fields are passwords.
        if is_field
            && (raw["password"] == true
                || node.class.contains("Secure")
                || text_of(&raw["role"]).contains("password")
                || hides_focus && SecretKind::is_asked_for_in(&node.label))
        {
            if node.label == value {
                node.label = "".into();
            }
            node.set_masked(value);
        } else if node.holds_value() || value != node.label {
            node.value = value.into();
        }
        let states = [
            (States::DISABLED, tells_enabled && raw["enabled"] == false),
            (States::EDITABLE, is_field || raw["editable"] == true),
            (States::CHECKED, raw["checked"] == true),
            (States::MIXED, raw["iosValueSemantics"]["checked"] == "mixed"),
            (States::SELECTED, raw["selected"] == true),
            (States::FOCUSED, raw["focused"] == true),
            (
                States::CLICKABLE,
                platform == Platform::Android && raw["hittable"] == true && !node.is_control(),
            ),
        ];
        for (state, _) in states.into_iter().filter(|(_, holds)| *holds) {
            node.states |= state;
        }
        let kind = text_of(&raw["kind"]);
        let is_sideways = kind == "horizontalscrollview";
        if !dump.screen.unmeasured
            && (is_sideways || matches!(kind, "scroll-area" | "list" | "collection" | "table"))
        {
            node.extra_mut().scroll = Some(Scroll::unbounded(is_sideways));
        }
        if node.class == "Keyboard" {
            dump.keyboard = Some(node.rect);
        }
        dump.screen.viewport = if node.depth <= 2 || dump.screen.unmeasured {
            dump.screen.viewport.union(node.rect)
        } else {
            dump.screen.viewport
        };
        dump.nodes.push(node);
    }
    labels::finish(&mut dump.nodes);
    dump.screen.truncated = snapshot["truncated"] == true;
    dump.screen.title =
        snapshot["appBundleId"].as_str().unwrap_or(text_of(&snapshot["appName"])).into();
    dump.screen.unreported.set(States::FOCUSED, hides_focus);
    dump.screen.unreported.set(
        States::CHECKED,
        !matches!(platform, Platform::Android | Platform::Ios | Platform::Apple | Platform::Macos),
    );
    dump.screen.unreported.set(States::DISABLED, !tells_enabled);
    dump
}
