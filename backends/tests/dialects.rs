//! The readers, on what the tools' sources say that they print and no capture shows.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use serde_json::json;
use tapdeck_backends::android::{adb, hierarchy};
use tapdeck_backends::bridge::nodes;
use tapdeck_backends::ios::source;
use tapdeck_core::tree::{Node, States};

fn summary(nodes: &[Node]) -> Vec<(&str, &str, bool)> {
    nodes
        .iter()
        .map(|node| (node.role.as_str(), node.label.as_str(), node.is(States::CHECKED)))
        .collect()
}

#[test]
fn android_trees_may_use_either_quote_and_leave_checkable_out() {
    let xml = r#"<hierarchy><node package="shop" bounds="[0,0][400,800]">
        <node text='No "tea" here' checkable="false" checked="false" bounds="[0,0][9,9]"/>
        <node text="Ann's" checked="false" bounds="[0,0][9,9]"/>
        <node text="Rye" checked="true" bounds="[0,0][9,9]"/></node></hierarchy>"#;
    assert_eq!(
        summary(&hierarchy::read(xml.as_bytes()).unwrap().dump.nodes[1..]),
        [
            ("text", "No \"tea\" here", false),
            ("checkbox", "Ann's", false),
            ("checkbox", "Rye", true)
        ]
    );
}

#[test]
fn appiums_toast_is_no_app_and_its_dialog_is_not_the_screen() {
    let xml = r#"<hierarchy width="400" height="800"><android.widget.FrameLayout package="shop" bounds="[40,300][360,500]"/>
        <android.widget.Toast class="android.widget.Toast" package="com.android.settings" text="Saved" bounds="[0,0][0,0]"/></hierarchy>"#;
    let dump = hierarchy::read(xml.as_bytes()).unwrap().dump;
    assert_eq!((dump.front.as_deref(), dump.screen.viewport.height), (Some("shop"), 800.0));
    assert_eq!(summary(&dump.nodes[1..]), [("text", "Saved", false)]);
}

#[test]
fn a_serial_may_hold_a_space_and_a_state_several_words() {
    let listed = adb::read_list(
        "List of devices attached\nadb-R5CX (2)._adb-tls-connect._tcp device product:a \
         model:Pixel_9 device:b\n0A1B no permissions (user in plugdev group)\n",
    );
    let listed: Vec<_> = listed.iter().map(|device| (&*device.serial, &*device.state)).collect();
    assert_eq!(
        listed,
        [("adb-R5CX (2)._adb-tls-connect._tcp", "device"), ("0A1B", "no permissions")]
    );
}

#[test]
fn agent_devices_checkables_placeholders_and_scrolled_lists_are_read() {
    let rect = json!({ "x": 0, "y": 0, "width": 9, "height": 9 });
    let snapshot = json!({
        "visibility": { "partial": true },
        "nodes": [ { "type": "Other", "label": "Seeds", "checked": true, "iosValueSemantics": { "role": "checkbox" }, "rect": rect }, { "kind": "radiobutton", "label": "Rye", "rect": rect }, { "type": "TextField", "label": "Email", "value": "you@shop", "placeholder": "you@shop", "rect": rect }, ],
    });
    let dump = nodes::read(&snapshot, "ios".parse().unwrap());
    assert_eq!(
        summary(&dump.nodes),
        [("checkbox", "Seeds", true), ("radio", "Rye", false), ("textbox", "Email", false)]
    );
    assert_eq!((dump.nodes[2].value.as_str(), dump.screen.truncated), ("", false));
}

#[test]
fn ios_switch_rows_react_native_checkboxes_and_shown_passwords_are_read() {
    let rect = |x: u32, width: u32| json!({ "x": x, "y": 0, "width": width, "height": 40 });
    let application = json!({
        "type": "Application",
        "rect": rect(0, 400),
        "children": [ { "type": "Switch", "label": "Sliced", "value": "1", "rect": rect(0, 400), "children": [{ "type": "Switch", "rect": rect(340, 50) }] }, { "type": "Other", "label": "Seeds", "value": "checkbox, unchecked", "rect": rect(0, 400) }, { "type": "TextField", "label": "Password", "value": "hunter2", "rect": rect(0, 400) }, ],
    });
    let nodes = source::read(&application).nodes;
    assert_eq!(
        summary(&nodes),
        [("switch", "Sliced", true), ("checkbox", "Seeds", false), ("textbox", "Password", false)]
    );
    assert_eq!(nodes[0].rect.x, 340.0, "only the switch itself takes a tap");
    assert!(nodes[2].is(States::PASSWORD) && !nodes[2].value.contains("hunter2"));
}
