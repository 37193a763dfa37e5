//! Turns the copies of a page and its frames into the common tree.

mod element;

use compact_str::CompactString;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use tapdeck_core::geometry::{Point, Rect};
use tapdeck_core::text;
use tapdeck_core::tree::{Key, MOST_LEVELS, MOST_NODES, Node, Screen, States, Tree};

use self::element::describe;
use super::dom_copy::{DomCopy, DomNode, Flags, Id};
use super::names::Names;
use super::roles;

/// A clickable box with more text than this is a region and not a button, and gets no label.
const LONGEST_BUTTON_TEXT: usize = 100;
const MOST_HEADER_PARTS: usize = 8;

/// Tells apart the documents that a session has seen.
pub type Serial = u32;

pub fn key(document: Serial, id: Id) -> Key {
    Key::from(document) << 32 | Key::from(id)
}

pub fn split(key: Key) -> (Serial, Id) {
    ((key >> 32) as Serial, key as Id)
}

/// `frames` gives the document inside each `<iframe>`.
pub fn tree(
    main: Serial,
    documents: &FxHashMap<Serial, DomCopy>,
    frames: &FxHashMap<Key, Serial>,
) -> Tree {
    let Some(dom_copy) = documents.get(&main) else { return Tree::default() };
    let page = &dom_copy.page;
    let viewport = Rect::new(0.0, 0.0, page.width, page.height);
    let mut builder =
        Builder { documents, frames, nodes: Vec::with_capacity(dom_copy.len()), truncated: false };
    builder.document(main, Around { scale: 1.0, has_focus: true, ..Around::default() });
    let screen = Screen {
        viewport,
        title: page.title.clone(),
        url: page.url.clone(),
        truncated: builder.truncated,
        skimmed: page.skimmed,
        ..Screen::default()
    };
    Tree::new(screen, builder.nodes)
}

struct Builder<'a> {
    documents: &'a FxHashMap<Serial, DomCopy>,
    frames: &'a FxHashMap<Key, Serial>,
    nodes: Vec<Node>,
    truncated: bool,
}

struct FrameDocument<'a> {
    serial: Serial,
    dom_copy: &'a DomCopy,
    names: Names<'a>,
}

/// What an element takes from those around it.
#[derive(Clone, Copy, Default)]
struct Around {
    depth: u16,
    /// Where the copy's (0, 0) is on the screen, and how large its pixels are.
    origin: Point,
    scale: f32,
    states: States,
    behind_modal: bool,
    has_focus: bool,
    has_pointer: bool,
    in_control: bool,
    /// Inside `aria-hidden`, where only text counts.
    decorative: bool,
    /// Text here only repeats a field's name.
    silent: bool,
    /// A container clips, but an absolutely placed box would escape it.
    loosely_clipped: bool,
}

impl Around {
    fn place(&self, rect: Rect) -> Rect {
        rect.scale(self.scale, self.scale).offset(self.origin.x, self.origin.y)
    }
}

/// Text that runs on without a break.
#[derive(Default)]
struct TextRun {
    text: CompactString,
    first: Option<Id>,
    rect: Rect,
    ticking: bool,
}

impl<'a> Builder<'a> {
    fn document(&mut self, serial: Serial, around: Around) {
        let Some(dom_copy) = self.documents.get(&serial) else { return };
        self.truncated |= dom_copy.page.truncated;
        let document = FrameDocument { serial, dom_copy, names: Names::new(dom_copy) };
        let root = self.nodes.len();
        if let Some(element) = dom_copy.get(dom_copy.page.root) {
            self.element(
                &document,
                dom_copy.page.root,
                element,
                Around { behind_modal: !dom_copy.modals.is_empty(), ..around },
            );
        }
        if let Some(root) = self.nodes.get_mut(root) {
            root.rect =
                around.place(Rect::new(0.0, 0.0, dom_copy.page.width, dom_copy.page.height));
            root.extra_mut().attributes.push(("url".into(), dom_copy.page.url.as_str().into()));
        }
    }

    fn element(
        &mut self,
        document: &FrameDocument<'a>,
        id: Id,
        element: &'a DomNode,
        mut around: Around,
    ) {
        if element.is(Flags::UNRENDERED) || element.tag == "br" {
            return;
        }
        if self.nodes.len() >= MOST_NODES || around.depth >= MOST_LEVELS {
            self.truncated = true;
            return;
        }
        inherit(document, id, element, &mut around);
        let index = self.nodes.len();
        let listed =
            !(element.is(Flags::INVISIBLE) || element.is(Flags::BOXLESS) && is_bare(element));
        if listed {
            let node = describe(document, id, element, &around);
            around.in_control |= node.is_control() && !node.is(States::CLICKABLE);
            around.silent &= !node.is_control();
            around.states |= node.states & States::DISABLED;
            around.depth += 1;
            self.nodes.push(node);
        }
        let inner = inside(element, around);
        if let Some(&frame) = self.frames.get(&key(document.serial, id)).filter(|_| listed) {
            self.frame(
                frame,
                around.place(element.rect),
                Around {
                    has_focus: around.has_focus && document.dom_copy.page.focused == id,
                    ..inner
                },
            );
        } else if !roles::is_rich_text(element) || !element.text.is_empty() {
            let is_prose = self.contents(document, id, element, around.place(element.rect), inner);
            if listed && is_prose {
                self.nodes[index].states |= States::PROSE;
            }
        }
        if listed {
            self.tidy(index, element);
        }
    }

    fn frame(&mut self, serial: Serial, outer: Rect, around: Around) {
        let Some(page) = self.documents.get(&serial).map(|dom_copy| &dom_copy.page) else { return };
        // The difference in size is a border if it is the same both ways, and else a transform.
        let (spare_x, spare_y) =
            (outer.width - page.width * around.scale, outer.height - page.height * around.scale);
        let (scale, border) = if spare_x >= 0.0 && (spare_x - spare_y).abs() < 2.0 {
            (around.scale, spare_x / 2.0)
        } else {
            (outer.width / page.width.max(1.0), 0.0)
        };
        let origin = Point::new(outer.x + border, outer.y + border);
        let states =
            around.states | if around.behind_modal { States::INERT } else { States::empty() };
        self.document(
            serial,
            Around {
                depth: around.depth,
                origin,
                scale,
                states,
                has_focus: around.has_focus,
                ..Around::default()
            },
        );
    }

    /// Adds what is inside an element, and returns whether that is one sentence.
    fn contents(
        &mut self,
        document: &FrameDocument<'a>,
        id: Id,
        element: &'a DomNode,
        rect: Rect,
        around: Around,
    ) -> bool {
        let children = || {
            element
                .children
                .iter()
                .filter_map(|&child| Some((child, document.dom_copy.get(child)?)))
        };
        let speaks = !around.silent && !element.is(Flags::INVISIBLE);
        let is_prose =
            speaks && children().any(|(_, child)| child.is_text() && !child.text.trim().is_empty());
        let mut run = TextRun {
            text: element.before().into(),
            ticking: element.is(Flags::TICKING),
            ..TextRun::default()
        };
        // Generated text has no node, so it borrows its element's id with the top bit set.
        let mut spare_id = id | 1 << 31;
        for (child_id, child) in children() {
            if child.is_text() || is_prose && is_plain_inline(document, child_id, child, &around, 0)
            {
                run.take_in(document.dom_copy, child_id, child);
            } else if !child.is(Flags::UNRENDERED) {
                self.end_run(&mut run, key(document.serial, spare_id), rect, &around, speaks);
                spare_id |= 1 << 30;
                self.element(document, child_id, child, around);
            }
        }
        run.text.push_str(element.after());
        self.end_run(&mut run, key(document.serial, spare_id), rect, &around, speaks);
        is_prose
    }

    fn end_run(
        &mut self,
        run: &mut TextRun,
        spare_key: Key,
        owner: Rect,
        around: &Around,
        speaks: bool,
    ) {
        if run.text.is_empty() {
            return;
        }
        let TextRun { text, first, rect, ticking } =
            std::mem::replace(run, TextRun { ticking: run.ticking, ..TextRun::default() });
        let label = text::collapse(&text);
        if label.is_empty() || !speaks {
            return;
        }
        let mut states = own_states(around);
        states.set(States::TICKING, ticking);
        self.nodes.push(Node {
            key: first.map_or(spare_key, |first| key(split(spare_key).0, first)),
            depth: around.depth,
            role: "text".into(),
            label: label.as_ref().into(),
            rect: if rect.is_empty() { owner } else { around.place(rect) },
            states,
            ..Node::default()
        });
    }

    /// Folds away what only repeats the node at `index`, now that its descendants are known.
    fn tidy(&mut self, index: usize, element: &DomNode) {
        let (node, inner) = match &mut self.nodes[index..] {
            [node, inner @ ..] if !inner.is_empty() => (node, inner),
            _ => return,
        };
        if element.is(Flags::BOXLESS) || node.rect.is_empty() && !element.is(Flags::CLIPS) {
            let boxes = inner
                .iter()
                .take(50)
                .filter(|child| !child.rect.is_empty() && !child.is(States::FLOATS))
                .map(|child| child.rect);
            node.rect = boxes.reduce(Rect::union).unwrap_or(node.rect);
        }
        let mut kept = inner.len();
        if node.is(States::CLICKABLE)
            && node.is(States::NAMED_BY_CONTENT)
            && !roles::is_named_by_content(&node.role)
            && (node.label.len() > LONGEST_BUTTON_TEXT || inner.iter().any(Node::is_control))
        {
            node.label = "".into();
            node.states -= States::NAMED_BY_CONTENT;
        }
        if node.is(States::NAMED_BY_CONTENT) || node.is_control() && !node.label.is_empty() {
            let repeats = |child: &Node| {
                child.id.is_empty()
                    && !child.is_control()
                    && (child.label.is_empty() || child.label == node.label)
            };
            kept = if inner.iter().all(repeats) { 0 } else { kept };
            if inner.iter().take(50).any(|child| child.is(States::TICKING)) {
                node.states |= States::TICKING;
            }
        } else if let [only] = inner
            && only.role == "text"
            && only.id.is_empty()
            && node.label.is_empty()
            && !node.holds_value()
            && (node.role == "generic" && element.tag != "body"
                || roles::is_cell(&node.role)
                || matches!(&*node.role, "status" | "alert"))
        {
            // A wrapper around one block of text keeps its own key, and the innermost box.
            node.label = std::mem::take(&mut only.label);
            node.states |= only.states & States::TICKING;
            if node.role == "generic" {
                node.role = "text".into();
            }
            kept = 0;
        }
        if node.label.is_empty() && matches!(&*node.role, "columnheader" | "rowheader") {
            let leaves =
                inner.iter().filter(|child| !child.label.is_empty()).take(MOST_HEADER_PARTS);
            node.label = leaves.map(|child| child.label.as_str()).dedup().join(" ").into();
            node.states |= States::NAMED_BY_CONTENT;
        }
        if node.holds_value()
            && node.value.is_empty()
            && !node.is(States::PROXY)
            && !matches!(&*element.tag, "input" | "textarea")
            && !roles::is_rich_text(element)
        {
            node.value = inner
                .iter()
                .filter(|child| child.role == "text")
                .map(|child| child.label.as_str())
                .join(" ")
                .into();
        }
        self.nodes.truncate(index + 1 + kept);
    }
}

impl TextRun {
    fn take_in(&mut self, dom_copy: &DomCopy, id: Id, node: &DomNode) {
        if node.is(Flags::UNRENDERED | Flags::INVISIBLE) {
            return;
        }
        if !node.rect.is_empty() {
            self.rect = if self.rect.is_empty() { node.rect } else { self.rect.union(node.rect) };
        }
        if node.is_text() {
            self.first = self.first.or((!node.text.trim().is_empty()).then_some(id));
            return self.text.push_str(&node.text);
        }
        self.ticking |= node.is(Flags::TICKING);
        self.text.push_str(if node.tag == "br" { " " } else { node.before() });
        for &child in &node.children {
            if let Some(inner) = dom_copy.get(child) {
                self.take_in(dom_copy, child, inner);
            }
        }
        self.text.push_str(node.after());
    }
}

/// It has no role, id or name, and takes no input.
fn is_bare(element: &DomNode) -> bool {
    element.role == "generic"
        && element
            .attributes()
            .all(|(name, _)| matches!(name, "class" | "name" | "title" | "role" | "aria-hidden"))
}

/// Markup inside a sentence, such as `<b>`, that is read as part of it.
fn is_plain_inline(
    document: &FrameDocument,
    id: Id,
    node: &DomNode,
    around: &Around,
    depth: usize,
) -> bool {
    let plain = || {
        node.is(Flags::INLINE)
            && is_bare(node)
            && !node.is(Flags::TRANSPARENT)
            && (around.has_pointer || !node.is(Flags::POINTER))
    };
    let children =
        || node.children.iter().filter_map(|&child| Some((child, document.dom_copy.get(child)?)));
    node.is_text()
        || node.is(Flags::UNRENDERED)
        || depth < 8
            && plain()
            && !document.dom_copy.controls.contains_key(&id)
            && children().all(|(id, child)| is_plain_inline(document, id, child, around, depth + 1))
}

fn inherit(document: &FrameDocument, id: Id, element: &DomNode, around: &mut Around) {
    if element.is(Flags::MODAL) {
        // Of two modal dialogs, the later one is taken to be on top.
        around.behind_modal = document.dom_copy.modals.iter().any(|&other| other > id);
    }
    if element.is(Flags::TRANSPARENT) {
        around.states |= States::TRANSPARENT;
    }
    // Libraries hide the page behind their dialogs with `aria-hidden`, and everyone hides icons
    // with it.
    let hidden = element.says("aria-hidden", "true");
    if element.has("inert")
        || hidden && !around.in_control && holds_control(document.dom_copy, element, &mut 200)
    {
        around.states |= States::INERT;
    } else {
        around.decorative |= hidden;
    }
    around.silent |= document.names.repeating.contains(&id);
}

/// Looks at `budget` elements at most; anything larger is no icon.
fn holds_control(dom_copy: &DomCopy, element: &DomNode, budget: &mut u32) -> bool {
    *budget = budget.saturating_sub(1);
    *budget == 0
        || matches!(&*element.tag, "a" | "button" | "input" | "select" | "textarea")
        || element.role == "button"
        || element.tag != "svg"
            && element
                .children
                .iter()
                .filter_map(|&child| dom_copy.get(child))
                .any(|child| holds_control(dom_copy, child, budget))
}

/// What an element's children take from it.
fn inside(element: &DomNode, mut around: Around) -> Around {
    if let Some(scroll) = element.scroll {
        around.origin =
            around.origin.offset(-scroll.offset.x * around.scale, -scroll.offset.y * around.scale);
    }
    around.has_pointer = element.is(Flags::POINTER);
    around.loosely_clipped =
        !element.is(Flags::POSITIONED) && (around.loosely_clipped || element.is(Flags::CLIPS));
    // A disabled fieldset spares its legend, and the browser has said which of its fields are
    // disabled.
    if element.tag == "fieldset" {
        around.states -= States::DISABLED;
    }
    around
}

fn own_states(around: &Around) -> States {
    (around.states - States::DISABLED)
        | if around.behind_modal { States::INERT } else { States::empty() }
}
