//! Our copy of one document, kept in step by the probe's reports.

use compact_str::CompactString;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use tapdeck_core::geometry::{Point, Rect};
use tapdeck_core::tree::Scroll;

use super::roles;

/// The probe's number for a DOM node.
pub type Id = u32;

bitflags::bitflags! {
    /// The same bits as in `probe/facts.js`.
    #[derive(Clone, Copy, Debug, Default)]
    pub struct Flags: u32 {
        const UNRENDERED = 1;
        const INVISIBLE = 2;
        const TRANSPARENT = 4;
        const INLINE = 8;
        const BOXLESS = 16;
        const POINTER = 32;
        const CLIPS = 64;
        const SCROLLS = 128;
        const FIXED = 256;
        const ABSOLUTE = 512;
        const POSITIONED = 1024;
        const DISABLED = 2048;
        const CHECKED = 4096;
        const INDETERMINATE = 8192;
        const MODAL = 16384;
        const TICKING = 32768; const PROXY = 65536; const INVALID = 131072;
    }
}

#[derive(Debug, Default)]
pub struct DomNode {
    /// Empty for text.
    pub tag: CompactString,
    pub role: &'static str,
    attributes: Vec<CompactString>,
    pub flags: Flags,
    /// A text node's text, or a field's value.
    pub text: CompactString,
    /// The `content` of `::before` and `::after`.
    generated: Option<Box<[String; 2]>>,
    pub children: Vec<Id>,
    /// With the scrolling of its containers added back.
    pub rect: Rect,
    pub scroll: Option<Scroll>,
}

impl DomNode {
    pub fn is_text(&self) -> bool {
        self.tag.is_empty()
    }

    pub fn is(&self, flags: Flags) -> bool {
        self.flags.intersects(flags)
    }

    pub fn attributes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.attributes.chunks_exact(2).map(|pair| (pair[0].as_str(), pair[1].as_str()))
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes().find(|(own, _)| *own == name).map(|(_, value)| value)
    }

    pub fn has(&self, name: &str) -> bool {
        self.attribute(name).is_some()
    }

    /// An attribute that is more than white space.
    pub fn filled(&self, name: &str) -> Option<&str> {
        self.attribute(name).filter(|value| !value.trim().is_empty())
    }

    pub fn says(&self, name: &str, value: &str) -> bool {
        self.attribute(name).is_some_and(|own| own.eq_ignore_ascii_case(value))
    }

    pub fn test_id(&self) -> Option<&str> {
        ["data-testid", "data-test-id", "data-test", "data-cy"]
            .into_iter()
            .find_map(|name| self.filled(name))
    }

    pub fn before(&self) -> &str {
        self.generated.as_ref().map_or("", |both| &both[0])
    }

    pub fn after(&self) -> &str {
        self.generated.as_ref().map_or("", |both| &both[1])
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Page {
    pub root: Id,
    pub focused: Id,
    pub title: String,
    pub url: String,
    pub width: f32,
    pub height: f32,
    pub truncated: bool,
    pub skimmed: bool,
}

/// The ids that name an element, each with its text if it is not rendered.
type Names = Vec<(Id, Option<String>)>;

#[derive(Deserialize)]
pub struct Report {
    fresh: bool,
    page: Page,
    #[serde(rename = "hasUnrelatedChanges")]
    has_unrelated_changes: bool,
    elements: Vec<(Id, CompactString, Vec<CompactString>)>,
    states: Vec<(Id, u32, CompactString, String)>,
    links: Vec<(Id, Id, Names)>,
    children: Vec<(Id, Vec<Id>)>,
    texts: Vec<(Id, CompactString)>,
    scrolls: Vec<(Id, [f32; 4])>,
    boxes: Vec<(Id, [f32; 4])>,
    gone: Vec<Id>,
    /// Elements that may hide a closed shadow root.
    pub peek: Vec<Id>,
}

#[derive(Debug, Default)]
pub struct DomCopy {
    pub reports: u64,
    pub page: Page,
    /// Since the latest input, the page has also changed by itself.
    pub has_unrelated_changes: bool,
    nodes: FxHashMap<Id, DomNode>,
    /// The control that each `<label>` is for.
    pub controls: FxHashMap<Id, Id>,
    pub labelled_by: FxHashMap<Id, Names>,
    /// The `<iframe>` elements, with the id of the frame in each once it is known.
    pub frames: FxHashMap<Id, String>,
    pub modals: FxHashSet<Id>,
}

impl DomCopy {
    pub fn get(&self, id: Id) -> Option<&DomNode> {
        self.nodes.get(&id)
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Returns whether anything changed.
    pub fn apply(&mut self, report: Report) -> bool {
        let lists = [
            report.elements.len(),
            report.states.len(),
            report.links.len(),
            report.children.len(),
            report.texts.len(),
        ];
        let changed = report.page != self.page
            || lists != [0; 5]
            || report.scrolls.len() + report.boxes.len() > 0;
        if report.fresh {
            *self = Self { reports: self.reports, ..Self::default() };
        }
        self.reports += 1;
        (self.page, self.has_unrelated_changes) = (report.page, report.has_unrelated_changes);
        for (id, tag, attributes) in report.elements {
            if matches!(&*tag, "iframe" | "frame") {
                self.frames.entry(id).or_default();
            }
            let node = self.nodes.entry(id).or_default();
            (node.tag, node.attributes) = (tag, attributes);
            node.role = roles::of(node);
            if !node.has("aria-labelledby") {
                self.labelled_by.remove(&id);
            }
        }
        for (id, flags, value, generated) in report.states {
            let node = self.nodes.entry(id).or_default();
            (node.flags, node.text) = (Flags::from_bits_truncate(flags), value);
            if node.is(Flags::PROXY) {
                node.role = roles::of(node);
            }
            node.generated = generated
                .split_once('\0')
                .map(|(before, after)| Box::new([css_text(before), css_text(after)]));
            if node.is(Flags::MODAL) {
                self.modals.insert(id)
            } else {
                self.modals.remove(&id)
            };
        }
        for (id, control, names) in report.links {
            if control == 0 {
                self.controls.remove(&id)
            } else {
                self.controls.insert(id, control)
            };
            if names.is_empty() {
                self.labelled_by.remove(&id)
            } else {
                self.labelled_by.insert(id, names)
            };
        }
        for (id, children) in report.children {
            self.nodes.entry(id).or_default().children = children;
        }
        for (id, text) in report.texts {
            self.nodes.entry(id).or_default().text = text;
        }
        for (id, [x, y, across, down]) in report.scrolls {
            self.nodes.entry(id).or_default().scroll =
                Some(Scroll { offset: Point::new(x, y), range: Point::new(across, down) });
        }
        for (id, [x, y, width, height]) in report.boxes {
            self.nodes.entry(id).or_default().rect = Rect::new(x, y, width, height);
        }
        for id in report.gone {
            self.nodes.remove(&id);
            self.controls.remove(&id);
            self.labelled_by.remove(&id);
            self.frames.remove(&id);
            self.modals.remove(&id);
        }
        changed
    }
}

/// The text of a computed `content`: its strings, or those after a `/`, without icon-font glyphs.
fn css_text(content: &str) -> String {
    let (mut text, mut quoted, mut calls) = (String::new(), false, 0);
    let mut chars = content.chars();
    while let Some(c) = chars.next() {
        match c {
            '"' => quoted = !quoted,
            '\\' if quoted => text.extend(
                chars.next().map(|escaped| if escaped.is_ascii_hexdigit() { ' ' } else { escaped }),
            ),
            _ if quoted && calls == 0 && !('\u{e000}'..='\u{f8ff}').contains(&c) => text.push(c),
            _ if quoted => {}
            '(' => calls += 1,
            ')' => calls -= 1,
            '/' if calls == 0 => text.clear(),
            _ => {}
        }
    }
    text
}
