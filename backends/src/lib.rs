//! The devices that tapdeck drives. A backend reports facts and delivers input. Waiting, matching
//! and refusing are the session's job, and nothing here knows of a terminal.

pub mod android;
pub mod bridge;
pub mod choice;
mod device;
mod devtools;
mod environment;
pub mod grid;
pub mod http;
pub mod ios;
pub mod native;
pub mod pictures;
pub mod programs;
pub mod react;
mod request;
mod sink;
pub mod web;
pub mod webdriver;
mod wire_log;

use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use tapdeck_core::commands::Capability;
use tapdeck_core::commands::acting::Button;
use tapdeck_core::failure::{Delivery, Failure, Result};
use tapdeck_core::feed::Dialog;
use tapdeck_core::geometry::{Point, Rect};
use tapdeck_core::gesture::Pose;
use tapdeck_core::streams::Millis;
use tapdeck_core::tree::{Key, Tree};

pub use self::device::Device;
pub use self::environment::{Environment, Variables};
pub use self::request::{Answer, DeviceRequest};
pub use self::sink::{Nowhere, SharedSink, Sink};
pub use self::wire_log::{WireLog, WireMessage};

#[async_trait]
pub trait Backend: Send + Sync {
    fn device(&self) -> Device;

    /// Whether it has a capability, or else why not. The `match` names every one.
    fn supports(&self, capability: Capability) -> Support;

    fn traits(&self) -> Traits;

    /// Why no input may be sent now, such as another app being in front.
    fn obstruction(&self) -> Option<Failure> {
        None
    }

    /// Reads the tree. `None` means that it is as it was at the last look.
    async fn look(&self, scrutiny: Scrutiny) -> Result<Option<Tree>>;

    /// Measures an element as it is now. `None` means that it is gone.
    async fn locate(&self, key: Key, approach: Approach) -> Result<Option<Placement>>;

    /// For each point, the elements that a press there would reach, the innermost first.
    async fn hit(&self, points: &[Point]) -> Result<Vec<Vec<Key>>>;

    async fn send(&self, input: Input<'_>) -> Result<Receipt>;

    /// All the text of an editor that has only part of it in the tree. This moves its caret.
    async fn read_editor(&self, _field: Key) -> Result<Option<String>> {
        Ok(None)
    }

    /// Whether a change at any of these elements may be the latest input's doing.
    async fn may_be_effect(&self, _changed: &[Key]) -> bool {
        true
    }

    /// When each of these elements last changed, where the device knows.
    async fn change_times(&self, elements: &[Key]) -> Vec<Option<Millis>> {
        vec![None; elements.len()]
    }

    async fn timers(&self) -> Timers {
        Timers::default()
    }

    /// Returns once all that the app has logged so far has been reported.
    async fn hear_out(&self) {}

    /// Frees an app that is stuck, for a command that is about to replace it.
    async fn revive(&self, _dismisses_dialog: bool) {}

    /// Runs a command that is wholly the device's business, such as `open` or `settings`.
    /// A failure that carries no delivery word counts as `maybeSent`.
    async fn perform(&self, request: DeviceRequest<'_>) -> Result<Answer>;

    /// A PNG.
    async fn screenshot(&self, framing: Framing) -> Result<Vec<u8>>;

    /// Starts or stops reporting pictures.
    async fn stream_pictures(&self, wanted: bool) -> Result<()>;

    /// Reports memory and CPU now.
    async fn sample(&self) -> Result<()>;

    /// A dialog that blocks the app until it is answered.
    fn dialog(&self) -> Option<Dialog> {
        None
    }

    /// Moves to a tab that the app has opened, and gives its number.
    async fn follow(&self) -> Option<u32> {
        None
    }

    /// Whether the device has gone for good, so that only a new backend can reach it.
    fn is_lost(&self) -> bool;

    /// It fails only if something is left that the user must end.
    async fn close(&self) -> Result<()>;
}

pub type Support = std::result::Result<(), &'static str>;

/// How a device behaves, where the session's shared rules must allow for that.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    pub sensing: Sensing,
    /// `open` goes to an address, where on other devices it starts an app.
    pub opens_addresses: bool,
    /// Otherwise the session makes a film of its pictures.
    pub films_itself: bool,
    /// Enter may be a soft keyboard's Next, which moves the focus to another field.
    pub enter_moves_focus: bool,
    /// A field whose text equals its placeholder looks empty.
    pub mistakes_text_for_placeholder: bool,
    /// Every container that scrolls says so.
    pub knows_scrollers: bool,
    pub reports_long_tasks: bool,
    /// A finger can stay down from one input to the next.
    pub holds_fingers: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Framing {
    pub whole_page: bool,
    /// Show iOS's status bar with a fixed time and battery.
    pub tidy_status_bar: bool,
}

/// The timers that the latest input has started, each by how long after that input it is set for.
#[derive(Debug, Default, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Timers {
    pub fired: Vec<f32>,
    pub pending: Vec<f32>,
    /// Otherwise they are those of the page's loading.
    pub has_input: bool,
    /// Of the timers that the page set while loading, the longest that has fired since the latest input,
    /// and those to come. An app may finish setting itself up in one.
    pub fired_since_load: f32,
    pub pending_since_load: Vec<f32>,
}

impl Timers {
    pub fn has_pending_within(&self, ms: u32) -> bool {
        self.pending.iter().any(|&own| own <= ms as f32)
    }
}

/// How the screen comes to be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sensing {
    /// The app tells of changes, and a look is cheap.
    Pushed,
    /// Each look is a whole dump, which may take seconds.
    Polled,
    /// A look disturbs somebody else, so only a command may take one.
    OnRequest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scrutiny {
    /// Enough to find a target. On a large screen, rectangles and what styles have hidden may be
    /// out of date.
    Content,
    /// As `Content`, but true of this element, of what is inside it, and of the containers around
    /// it.
    Around(Key),
    Everything,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Approach {
    /// Scroll the element to this part of its container first.
    pub reveal: Option<Edge>,
    /// Wait for a frame if that is the only way to know that it is at rest.
    pub prove_rest: bool,
}

#[derive(Clone, Copy, Debug, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Edge {
    Center,
    Start,
    End,
}

#[derive(Clone, Debug, Default)]
pub struct Placement {
    /// Where it can be pressed: one box for each line of a link, and a checkbox's label too.
    pub boxes: Vec<Rect>,
    /// The elements on which a press counts as a press on it.
    pub receivers: Vec<Key>,
    pub moving: bool,
    /// What a press in the middle of the first box would reach, if that came for free.
    pub at_middle: Vec<Key>,
}

#[derive(Debug)]
pub enum Input<'a> {
    /// With a `target`, the device holds the press back if it would reach anything else.
    Press {
        at: Point,
        target: Option<Key>,
        button: Button,
        double: bool,
        hold: Duration,
    },
    Hover(Point),
    Focus(Key),
    /// Replaces all the text of a field.
    Fill {
        field: Key,
        text: &'a str,
        /// For an editor that has changed the text when it was inserted.
        pasting: bool,
    },
    /// Types at the focus.
    Type(&'a str),
    /// A key by name, such as `Enter` or `Control+a`.
    Key(&'a str),
    /// Pastes this text, or else what the clipboard holds.
    Paste(Option<&'a str>),
    /// Picks one of a native picker's choices.
    Choose {
        picker: Key,
        choice: usize,
    },
    /// `at` is where to press if `control` only opens a file chooser.
    Upload {
        control: Key,
        at: Option<Point>,
        files: &'a [String],
    },
    /// Answers the file chooser that is open.
    ChooseFiles(&'a [String]),
    Scroll {
        at: Point,
        by: Point,
    },
    /// With `throw`, it is a touch even where the device has a mouse.
    Fingers {
        poses: &'a [Pose],
        throw: bool,
        part: StrokePart,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StrokePart {
    Whole,
    /// The fingers stay down afterwards.
    Beginning,
    /// They are down already.
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receipt {
    Delivered,
    /// The target moved away in the last instant, and the app received nothing.
    HeldBack,
}

pub fn now() -> Millis {
    jiff::Timestamp::now().as_millisecond()
}

/// Marks a failure as having happened before anything was sent.
pub fn unsent(failure: Failure) -> Failure {
    failure.detail("delivery", Delivery::NotSent)
}

pub fn no_dialog() -> Failure {
    unsent(Failure::failed("No dialog is open.").hint("`alert wait` waits for one."))
}

pub fn already_filming() -> Failure {
    Failure::invalid("A film is already being made; `record stop` ends it.")
}

pub fn not_filming() -> Failure {
    Failure::failed("Nothing is being filmed.").hint("`record start` begins a film.")
}

/// Empty if the value is not a string.
pub fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
