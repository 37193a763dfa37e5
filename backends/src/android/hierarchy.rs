//! Reads the XML of `uiautomator dump`, of the snapshot helper and of Appium.

use std::borrow::Cow;
use std::hash::BuildHasher;

use itertools::Itertools;
use quick_xml::events::{BytesStart, Event};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::feed::Dialog;
use tapdeck_core::geometry::Rect;
use tapdeck_core::tree::{MOST_LEVELS, MOST_NODES, Node, Scroll, States};

use crate::native::{Dump, labels};

/// Their windows come up in the course of using any app.
const SYSTEM_DIALOGS: [&str; 9] = [
    "android",
    "systemui",
    "permissioncontroller",
    "packageinstaller",
    "intentresolver",
    "documentsui",
    "photopicker",
    "module",
    "gms",
];
/// Appium lists it beside the windows, as if it were the Settings app's.
const TOAST: &str = "android.widget.Toast";
/// The ids of a dialog's buttons, the likeliest first.
const ACCEPTING: [&str; 6] = [
    "button1",
    "permission_allow_all_button",
    "permission_allow_foreground_only_button",
    "permission_allow_button",
    "permission_allow_one_time_button",
    "aerr_close",
];
const DISMISSING: [&str; 4] =
    ["button2", "permission_deny_button", "permission_deny_and_dont_ask_again_button", "aerr_wait"];

#[derive(Debug, Default)]
pub struct Hierarchy {
    /// Its viewport is what the windows span.
    pub dump: Dump,
    /// Of the topmost window that was kept.
    pub package: String,
    pub is_sideways: bool,
}

/// The attributes of one element.
#[derive(Default)]
struct View<'a> {
    class: Cow<'a, str>,
    text: Cow<'a, str>,
    description: Cow<'a, str>,
    hint: Cow<'a, str>,
    id: Cow<'a, str>,
    package: Cow<'a, str>,
    rect: Rect,
    states: States,
    checkable: Option<bool>,
    scrollable: bool,
    heading: bool,
    shows_hint: bool,
    hidden: bool,
    layer: i32,
    window_type: i32,
    in_use: bool,
}

impl<'a> View<'a> {
    fn read(element: &'a BytesStart) -> Self {
        let mut view = Self::default();
        for (name, value) in attributes(element) {
            let number = || {
                str::from_utf8(value)
                    .ok()
                    .and_then(|number| number.parse().ok())
                    .unwrap_or_default()
            };
            match (name, value) {
                (b"enabled", b"false") => view.states |= States::DISABLED,
                (b"visible-to-user" | b"displayed", b"false") => view.hidden = true,
                (b"checkable", _) => view.checkable = Some(value == b"true"),
                // The helper has no `checkable`, and writes `checked` only where it applies.
                (b"checked", _) => {
                    view.checkable.get_or_insert(true);
                    view.states.set(States::CHECKED, value == b"true");
                }
                (_, b"") => {}
                (b"text", _) => view.text = unescaped(value),
                (b"content-desc", _) => view.description = unescaped(value),
                (b"hint", _) => view.hint = unescaped(value),
                (_, b"false") => {}
                (b"class", _) => view.class = unescaped(value),
                (b"resource-id", _) => view.id = unescaped(value),
                (b"package", _) => view.package = unescaped(value),
                (b"bounds", bounds) => view.rect = corners(bounds),
                (b"drawing-order" | b"window-layer", _) => view.layer = view.layer.max(number()),
                (b"window-type", _) => view.window_type = number(),
                (b"window-active" | b"window-focused", _) => view.in_use = true,
                (b"scrollable", _) => view.scrollable = true,
                (b"heading", _) => view.heading = true,
                (b"hint-showing" | b"showing-hint", _) => view.shows_hint = true,
                (b"clickable", _) => view.states |= States::CLICKABLE,
                (b"editable", _) => view.states |= States::EDITABLE,
                (b"focused", _) => view.states |= States::FOCUSED,
                (b"password", _) => view.states |= States::PASSWORD,
                (b"selected", _) => view.states |= States::SELECTED,
                _ => {}
            }
        }
        view
    }

    fn role(&self) -> &'static str {
        let class = self.class.rsplit('.').next().unwrap_or_default();
        let is = |endings: &[&str]| endings.iter().any(|ending| class.ends_with(ending));
        match () {
            _ if self.states.contains(States::EDITABLE)
                || is(&["EditText", "AutoCompleteTextView"]) =>
            {
                "textbox"
            }
            _ if is(&["RadioButton"]) => "radio",
            _ if is(&["Switch", "SwitchCompat", "ToggleButton"]) => "switch",
            _ if self.checkable == Some(true) || is(&["CheckBox"]) => "checkbox",
            // Compose puts a bare Button beside the label, inside the view that takes the press.
            _ if class == "Button"
                && self.states.is_empty()
                && self.text.is_empty()
                && self.description.is_empty() =>
            {
                "generic"
            }
            _ if is(&["Button", "Spinner"]) => "button",
            _ if is(&["SeekBar", "RatingBar"]) => "slider",
            _ if is(&["ProgressBar"]) => "progressbar",
            _ if is(&["RecyclerView", "ListView", "GridView"]) => "list",
            _ if is(&["WebView"]) => "document",
            _ if self.heading => "heading",
            _ if is(&["ImageView", "Image"]) && self.states.contains(States::CLICKABLE) => "button",
            _ if is(&["ImageView", "Image"]) => "img",
            _ if !self.text.is_empty() => "text",
            _ => "generic",
        }
    }

    fn into_node(self, depth: u16) -> Node {
        let role = if depth == 1 && self.class != TOAST { "window" } else { self.role() };
        let template = rustc_hash::FxBuildHasher.hash_one(&self.class) as u16 | 1;
        let mut node = Node {
            depth,
            role: role.into(),
            id: self.id.as_ref().into(),
            rect: self.rect,
            states: self.states,
            template,
            ..Node::default()
        };
        if node.holds_value() {
            node.label = labels::readable(if self.description.is_empty() {
                &self.hint
            } else {
                &self.description
            });
            node.set_attribute("placeholder", &self.hint);
            node.states.set(States::EDITABLE, role == "textbox");
            // An empty field gives its hint as its text.
            let value = if self.shows_hint || self.text == self.hint { "" } else { &self.text };
            match node.is(States::PASSWORD) {
                true if value.chars().nth(1).is_some() && !value.contains(['•', '●', '*']) => {
                    node.set_password(value);
                    node.states |= States::MASKED;
                }
                true => node.set_masked(value),
                false => node.value = value.into(),
            }
        } else {
            node.label = labels::readable(&self.text);
            match node.label.is_empty() {
                true => node.label = labels::readable(&self.description),
                false if self.description != self.text => {
                    node.set_attribute("description", &self.description)
                }
                false => {}
            }
        }
        if !matches!(role, "generic" | "text" | "heading") {
            node.states -= States::CLICKABLE;
        }
        node.states.set(
            States::TICKING,
            role == "progressbar"
                || self.class.ends_with("Chronometer")
                || self.class.ends_with("TextClock"),
        );
        if self.scrollable {
            node.extra_mut().scroll = Some(Scroll::unbounded(
                self.class.contains("Horizontal") || self.class.contains("Pager"),
            ));
            node.states |= States::CLIPS;
        }
        node.class = self.class.strip_prefix("android.widget.").unwrap_or(&self.class).into();
        node
    }
}

/// Android's XML writers put no space around `=`, and knowing that halves the time that a dump
/// takes to read. A value that holds a double quote stands in single ones.
fn attributes<'a>(element: &'a BytesStart) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
    let raw = element.attributes_raw();
    let (mut quotes, mut start) = (memchr::memchr2_iter(b'"', b'\'', raw), 0);
    std::iter::from_fn(move || {
        let open = quotes.next()?;
        let close = quotes.find(|&at| raw[at] == raw[open])?;
        let name = raw[std::mem::replace(&mut start, close + 1)..open]
            .trim_ascii_start()
            .strip_suffix(b"=")?;
        Some((name, &raw[open + 1..close]))
    })
}

fn unescaped(value: &[u8]) -> Cow<'_, str> {
    let text = str::from_utf8(value).map_or_else(|_| String::from_utf8_lossy(value), Cow::Borrowed);
    if !text.contains('&') {
        return text;
    }
    quick_xml::escape::unescape(&text).map(Cow::into_owned).map_or(text, Cow::Owned)
}

/// The first four numbers, as left, top, right and bottom.
pub fn corners(written: &[u8]) -> Rect {
    let words = written
        .split(|&byte| !byte.is_ascii_digit() && byte != b'-')
        .filter(|word| !word.is_empty());
    let mut numbers = words
        .filter_map(|word| str::from_utf8(word).ok()?.parse::<i32>().ok())
        .map(|number| number as f32);
    let [left, top, right, bottom] = std::array::from_fn(|_| numbers.next().unwrap_or_default());
    Rect::new(left, top, (right - left).max(0.0), (bottom - top).max(0.0))
}

/// About the least that a node takes in the XML.
const BYTES_PER_NODE: usize = 320;
const APP_WINDOW: i32 = 1;
const KEYBOARD_WINDOW: i32 = 2;

/// Whatever a tool prints after the XML is left unread.
pub fn read(xml: &[u8]) -> Result<Hierarchy> {
    let broken = |why: &dyn std::fmt::Display| {
        Failure::failed(format!("The device sent a broken tree: {why}.")).hint("Try again.")
    };
    let mut reader = quick_xml::Reader::from_reader(xml);
    let mut found = Hierarchy::default();
    found.dump.nodes.reserve((xml.len() / BYTES_PER_NODE).min(MOST_NODES));
    let (mut depth, mut skipped_from, mut top_layer) = (0_usize, usize::MAX, i32::MIN);
    loop {
        let event = reader.read_event().map_err(|error| broken(&error))?;
        let element = match &event {
            Event::Start(element) | Event::Empty(element) => element,
            Event::End(_) if depth <= 1 => break,
            Event::End(_) => {
                depth -= 1;
                continue;
            }
            Event::Eof => return Err(broken(&"it was cut off")),
            _ => continue,
        };
        if depth <= skipped_from {
            skipped_from = usize::MAX;
            let view = View::read(element);
            let dump = &mut found.dump;
            let mut is_kept = !view.hidden;
            if depth == 0 {
                let rotation = element.try_get_attribute("rotation").ok().flatten();
                found.is_sideways =
                    rotation.is_some_and(|turns| matches!(&*turns.value, b"1" | b"3"));
                // Appium sends only the window in front, which may be a small dialog, and the size
                // of the screen.
                let side = |name: &[u8]| {
                    attributes(element)
                        .find(|(own, _)| *own == name)
                        .and_then(|(_, value)| unescaped(value).parse().ok())
                };
                dump.screen.viewport = Rect::new(
                    0.0,
                    0.0,
                    side(b"width").unwrap_or_default(),
                    side(b"height").unwrap_or_default(),
                );
            } else if depth == 1 && view.class != TOAST {
                dump.screen.viewport = dump.screen.viewport.union(view.rect);
                if view.window_type == KEYBOARD_WINDOW {
                    let frame = element.try_get_attribute("window-bounds").ok().flatten();
                    dump.keyboard = Some(frame.map_or(view.rect, |frame| corners(&frame.value)));
                }
                // The status and navigation bars would only be noise.
                is_kept &= view.window_type <= APP_WINDOW
                    || view.in_use && view.window_type != KEYBOARD_WINDOW;
                if is_kept && (view.in_use || top_layer < i32::MAX && view.layer >= top_layer) {
                    (found.package, top_layer) = (
                        view.package.as_ref().into(),
                        if view.in_use { i32::MAX } else { view.layer },
                    );
                }
            }
            let fits = depth <= MOST_LEVELS.into() && dump.nodes.len() < MOST_NODES;
            dump.screen.truncated |= !fits;
            match is_kept && fits {
                _ if depth == 0 => {}
                true => {
                    dump.layers.push(view.layer);
                    dump.nodes.push(view.into_node(depth as u16));
                }
                false => skipped_from = depth,
            }
        }
        match event {
            Event::Start(_) => depth += 1,
            _ if depth == 0 => break,
            _ => {}
        }
    }
    found.finish();
    Ok(found)
}

impl Hierarchy {
    fn finish(&mut self) {
        let dump = &mut self.dump;
        labels::finish(&mut dump.nodes);
        dump.dialog = mark_dialog(&mut dump.nodes);
        let package = self.package.as_str();
        let is_googles = ["android", "com.android.", "com.google.android."]
            .iter()
            .any(|maker| package.starts_with(maker));
        let last_part = package.rsplit('.').next().unwrap_or_default();
        // Phone makers have permission prompts of their own.
        let is_prompt = last_part == "permissioncontroller" || package == "com.lbe.security.miui";
        let is_systems = is_prompt || is_googles && SYSTEM_DIALOGS.contains(&last_part);
        dump.front =
            Some(self.package.clone()).filter(|package| !is_systems && !package.is_empty());
        dump.screen.title.clone_from(&self.package);
    }
}

/// Finds a native alert or permission prompt, and marks the buttons that answer it.
fn mark_dialog(nodes: &mut [Node]) -> Option<Dialog> {
    let own: Vec<(usize, &str)> = nodes
        .iter()
        .enumerate()
        .filter(|(_, node)| node.id.starts_with("android:") || node.id.contains(":id/permission_"))
        .filter_map(|(at, node)| Some((at, node.id.split_once(":id/")?.1)))
        .collect();
    let first_of = |names: &[&str]| {
        names.iter().find_map(|name| own.iter().find(|(_, own)| own == name)).map(|&(at, _)| at)
    };
    let (accept, dismiss) = (first_of(&ACCEPTING), first_of(&DISMISSING));
    let window = nodes[..accept.or(dismiss)?].iter().rposition(|node| node.depth == 1)?;
    let texts =
        labels::inside(nodes, window).filter(|node| node.role == "text" || node.role == "heading");
    let message = texts.take(2).map(|node| node.label.as_str()).join(" ");
    nodes[window].role = "alertdialog".into();
    for (button, answer) in [(accept, "accept"), (dismiss, "dismiss")] {
        if let Some(button) = button {
            nodes[button].set_attribute("answer", answer);
        }
    }
    Some(Dialog {
        kind: if accept.and(dismiss).is_some() { "confirm" } else { "alert" }.into(),
        message,
    })
}
