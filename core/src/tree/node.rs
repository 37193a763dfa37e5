//! One element of the tree.

use std::fmt;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use crate::geometry::{Direction, Point, Rect};
use crate::secrets::{DOTS, SecretKind};
use crate::text;

/// A label or value is cut to this in a listing.
pub(super) const LONGEST_LISTED: usize = 2_000;

/// A backend's own name for an element, the same for as long as the element lives.
pub type Key = u64;

/// The number in `@e12`. It names one element, and is never given to another.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Ref(pub u32);

impl Ref {
    /// Reads `@e12`, also with the `~s3` pin that agent-device adds.
    pub fn parse(word: &str) -> Option<Self> {
        let number = word.strip_prefix("@e")?;
        number.split_once("~s").map_or(number, |(number, _)| number).parse().ok().map(Self)
    }
}

impl fmt::Display for Ref {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@e{}", self.0)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
    #[serde(transparent)]
    pub struct States: u32 {
        const DISABLED = 1;
        const EDITABLE = 1 << 1;
        const FOCUSED = 1 << 2;
        const SELECTED = 1 << 3;
        const CHECKED = 1 << 4;
        const MIXED = 1 << 5;
        const EXPANDED = 1 << 6;
        const COLLAPSED = 1 << 7;
        const PASSWORD = 1 << 8;
        /// Has no role that says so, but takes presses.
        const CLICKABLE = 1 << 9;
        /// Set aside by the app, such as the page behind a modal dialog.
        const INERT = 1 << 10;
        const TRANSPARENT = 1 << 11;
        /// Cuts off what overflows it.
        const CLIPS = 1 << 12;
        /// Placed regardless of the containers around it.
        const FLOATS = 1 << 13;
        /// One item of a list, table or set of cards.
        const ROW = 1 << 14;
        /// The label is made of the text inside.
        const NAMED_BY_CONTENT = 1 << 15;
        /// Its children are the pieces of one sentence.
        const PROSE = 1 << 16;
        /// Changes by itself, like a clock, so a change in it proves no action.
        const TICKING = 1 << 17;
        /// A password of which the device tells only the length, if that.
        const MASKED = 1 << 18;
        const REQUIRED = 1 << 19;
        const INVALID = 1 << 20;
        const ASCENDING = 1 << 21;
        const DESCENDING = 1 << 22;
        /// Takes the keys for an editor that draws the text itself, so its value is only a part.
        const PROXY = 1 << 23;
        /// A password that is good only once.
        const ONE_TIME = 1 << 24;
/// A field whose text is made of elements.
        const RICH = 1 << 25;
        /// Its id is the DOM's, and was not given to it for tests.
        const DOM_ID = 1 << 26;
        /// A button only by its attributes, which a script may move to another element.
        const ROVING = 1 << 27;
    }
}

impl States {
    /// The states that users see, with their names.
    pub const NAMED: [(Self, &str); 13] = [
        (Self::DISABLED, "disabled"),
        (Self::CHECKED, "checked"),
        (Self::MIXED, "mixed"),
        (Self::SELECTED, "selected"),
        (Self::EXPANDED, "expanded"),
        (Self::COLLAPSED, "collapsed"),
        (Self::FOCUSED, "focused"),
        (Self::CLICKABLE, "clickable"),
        (Self::INERT, "inert"),
        (Self::REQUIRED, "required"),
        (Self::INVALID, "invalid"),
        (Self::ASCENDING, "ascending"),
        (Self::DESCENDING, "descending"),
    ];

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        Self::NAMED
            .into_iter()
            .filter(move |(state, _)| self.contains(*state))
            .map(|(_, name)| name)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Node {
    #[serde(skip)]
    pub key: Key,
    #[serde(rename = "ref")]
    pub reference: Ref,
    pub depth: u16,
    /// An ARIA role, `text` for plain text or `generic` for a wrapper.
    pub role: CompactString,
    #[serde(skip_serializing_if = "CompactString::is_empty")]
    pub label: CompactString,
    #[serde(skip_serializing_if = "CompactString::is_empty")]
    pub value: CompactString,
    /// The test id.
    #[serde(skip_serializing_if = "CompactString::is_empty")]
    pub id: CompactString,
    /// The platform's own type, such as `EditText`.
    #[serde(skip_serializing_if = "CompactString::is_empty")]
    pub class: CompactString,
    pub rect: Rect,
    #[serde(skip_serializing_if = "States::is_empty")]
    pub states: States,
    /// Equal for elements made from one template, and 0 where nothing is known.
    pub template: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra: Option<Box<Extra>>,
}

/// What few nodes have.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extra {
    pub scroll: Option<Scroll>,
    /// The options of a native picker.
    pub choices: Vec<Choice>,
    /// Such as `placeholder`, `href` and `type`.
    pub attributes: Vec<(CompactString, CompactString)>,
    /// What a password field really holds. It is never serialised.
    #[serde(skip)]
    pub concealed: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    pub value: String,
    pub disabled: bool,
    pub selected: bool,
}

/// How far a container is scrolled from its top left, and how far it can be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scroll {
    pub offset: Point,
    pub range: Point,
}

impl Scroll {
    /// For a device that tells only which way a container scrolls: it is taken to be far from both
    /// ends.
    pub fn unbounded(sideways: bool) -> Self {
        const FAR: f32 = 1_000_000.0;
        let along =
            |length: f32| if sideways { Point::new(length, 0.0) } else { Point::new(0.0, length) };
        Self { offset: along(FAR), range: along(2.0 * FAR) }
    }

    /// How much further it can go this way.
    pub fn room(self, direction: Direction) -> f32 {
        match direction {
            Direction::Up => self.offset.y,
            Direction::Left => self.offset.x,
            Direction::Down => self.range.y - self.offset.y,
            Direction::Right => self.range.x - self.offset.x,
        }
    }

    pub fn has_room(self, direction: Direction) -> bool {
        self.room(direction) >= 1.0
    }
}

impl Node {
    pub fn is(&self, state: States) -> bool {
        self.states.intersects(state)
    }

    pub fn is_control(&self) -> bool {
        self.is(States::CLICKABLE | States::EDITABLE)
            || self.holds_value()
            || self.is_checkable()
            || matches!(
                self.role.as_str(),
                "button" | "link" | "tab" | "menuitem" | "option" | "treeitem"
            )
    }

    /// Its role says that it is one item among others.
    pub fn is_item(&self) -> bool {
        matches!(self.role.as_str(), "listitem" | "row" | "article")
    }

    pub fn is_cell(&self) -> bool {
        matches!(self.role.as_str(), "cell" | "gridcell" | "rowheader")
    }

    pub fn is_checkable(&self) -> bool {
        matches!(
            self.role.as_str(),
            "checkbox" | "radio" | "switch" | "menuitemcheckbox" | "menuitemradio"
        )
    }

    pub fn holds_value(&self) -> bool {
        matches!(self.role.as_str(), "textbox" | "searchbox" | "combobox" | "spinbutton" | "slider")
    }

    /// Whether it takes up room and can be seen. Styled checkboxes are often transparent inputs.
    pub fn is_drawn(&self) -> bool {
        !self.rect.is_empty() && (!self.is(States::TRANSPARENT) || self.is_checkable())
    }

    /// Whether a press does the same wherever on it it lands.
    pub fn is_pressed_as_a_whole(&self) -> bool {
        match self.role.as_str() {
            "slider" | "canvas" | "video" => false,
            "text" | "heading" => true,
            // Where the caret goes matters only if there is text.
            _ if self.is(States::EDITABLE) => self.value.is_empty() && !self.is(States::PROXY),
            _ if self.is(States::CLICKABLE) => !self.label.is_empty(),
            _ => self.is_control() || self.role.ends_with("cell") || self.role.ends_with("header"),
        }
    }

    /// What secret a field is for, to judge by its names.
    pub fn secret_kind(&self) -> Option<SecretKind> {
        let id = self.id.rsplit('/').next().unwrap_or_default();
        let names = [&self.label, id, self.attribute("name"), self.attribute("placeholder")];
        names.into_iter().filter(|name| !name.is_empty()).filter_map(SecretKind::named).max()
    }

    /// Hides the text of a field whose names say that it takes a password or a one-time code.
    pub fn conceal_if_named_secret(&mut self) {
        if let Some(kind @ (SecretKind::Password | SecretKind::OneTimeCode)) = self.secret_kind() {
            self.states.set(States::ONE_TIME, kind == SecretKind::OneTimeCode);
            let shown = self.value.clone();
            self.set_password(&shown);
        }
    }

    /// One of several fields that take one character each.
    pub fn is_code_box(&self) -> bool {
        self.is(States::EDITABLE) && self.attribute("maxlength") == "1"
    }

    /// Stores a password so that only comparisons can reach it.
    pub fn set_password(&mut self, password: &str) {
        self.states |= States::PASSWORD;
        self.value = if password.is_empty() { "" } else { DOTS }.into();
        self.extra_mut().concealed = password.into();
    }

    /// Like [`Self::set_password`], from the dots that a device shows. The last letter typed may be
    /// among them.
    pub fn set_masked(&mut self, shown: &str) {
        self.set_password(&"•".repeat(shown.chars().count()));
        self.states |= States::MASKED;
    }

    pub fn set_attribute(&mut self, name: &str, value: &str) {
        if !value.is_empty() {
            self.extra_mut().attributes.push((name.into(), value.into()));
        }
    }

    pub fn raw_value(&self) -> &str {
        match &self.extra {
            Some(extra) if !extra.concealed.is_empty() => &extra.concealed,
            _ => &self.value,
        }
    }

    pub fn extra_mut(&mut self) -> &mut Extra {
        self.extra.get_or_insert_default()
    }

    pub fn scroll(&self) -> Option<Scroll> {
        self.extra.as_ref()?.scroll
    }

    pub fn choices(&self) -> &[Choice] {
        self.extra.as_ref().map_or(&[], |extra| &extra.choices)
    }

    pub fn attributes(&self) -> &[(CompactString, CompactString)] {
        self.extra.as_ref().map_or(&[], |extra| &extra.attributes)
    }

    pub fn attribute(&self, name: &str) -> &str {
        self.attributes().iter().find(|(own, _)| own == name).map_or("", |(_, value)| value)
    }

    /// Ref, role and label: enough to tell a user which element is meant.
    pub fn name(&self) -> String {
        let mut name = format!("{} {}", self.reference, self.role);
        if !self.label.is_empty() {
            name.push(' ');
            name.push_str(&text::quote(&text::abridged(&self.label, LONGEST_LISTED)));
        } else if !self.id.is_empty() {
            name.push_str(&format!(" id={}", text::quote(&self.id)));
        }
        name
    }
}

/// The node's line in a snapshot.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name())?;
        if !self.value.is_empty() {
            write!(f, " = {}", text::quote(&text::abridged(&self.value, LONGEST_LISTED)))?;
        }
        self.states.names().try_for_each(|state| write!(f, " [{state}]"))
    }
}
