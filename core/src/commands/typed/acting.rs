//! Input that the session aims: presses, text, keys, scrolls and gestures.

use std::time::Duration;

use super::device::DeviceCommand;
use super::{Arguments, Command, Operand};
use crate::failure::Result;
use crate::geometry::{Direction, Point};

const LONG_PRESS: Duration = Duration::from_millis(800);

#[derive(Clone, Debug)]
pub struct Press {
    pub target: Operand,
    pub button: Button,
    pub double: bool,
    pub hold: Duration,
    pub repeats: Repeats,
    /// How far repeated presses of a point may stray, in pixels.
    pub jitter: f32,
    /// A point is in percent of the screen.
    pub in_percent: bool,
    /// A point stands for the element there.
    pub as_element: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Button {
    #[default]
    Primary,
    Secondary,
    Middle,
}

#[derive(Clone, Copy, Debug)]
pub struct Repeats {
    pub count: u32,
    pub pause: Duration,
}

#[derive(Clone, Debug)]
pub struct TextEntry {
    pub text: String,
    /// Type key by key, with this pause.
    pub delay: Option<Duration>,
    /// Keep the text secret, as this variable.
    pub record_as: Option<String>,
}

#[derive(Clone, Debug)]
pub struct KeyPress {
    pub key: String,
    pub repeats: Repeats,
}

#[derive(Clone, Debug)]
pub struct Scroll {
    pub direction: Direction,
    pub to_end: bool,
    /// A share of the container.
    pub amount: Option<f32>,
    pub pixels: Option<f32>,
    pub until: Option<Operand>,
    pub most_passes: Option<u32>,
    pub container: Option<Operand>,
}

#[derive(Clone, Debug)]
pub struct Gesture {
    pub motion: Motion,
    pub repeats: Repeats,
    /// Every second repeat goes back.
    pub back_and_forth: bool,
}

/// Times are in ms.
#[derive(Clone, Debug)]
pub enum Motion {
    Throw {
        from: Point,
        to: Point,
        in_percent: bool,
        ms: Option<u64>,
    },
    Across {
        preset: SwipePreset,
        from: Option<Operand>,
    },
    Fling {
        direction: Direction,
        from: Point,
        distance: Option<f32>,
    },
    Pan {
        from: Point,
        shift: Point,
        two_fingers: bool,
        ms: Option<u64>,
    },
    Drag {
        source: Operand,
        destination: Operand,
        hold: Option<u64>,
        moving: Option<u64>,
        rest: Option<u64>,
    },
    Transform {
        center: (Option<f32>, Option<f32>),
        shift: Point,
        scale: f32,
        degrees: f32,
        ms: Option<u64>,
    },
    Tap {
        coordinates: Vec<String>,
        hold: Option<u64>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum SwipePreset {
    Left,
    Right,
    Up,
    Down,
    LeftEdge,
    RightEdge,
}

impl Press {
    /// One plain press.
    pub fn on(target: Operand) -> Self {
        Self {
            target,
            button: Button::Primary,
            double: false,
            hold: Duration::ZERO,
            repeats: Repeats::ONCE,
            jitter: 0.0,
            in_percent: false,
            as_element: false,
        }
    }
}

impl Repeats {
    pub const ONCE: Self = Self { count: 1, pause: Duration::ZERO };

    fn read(arguments: &Arguments, pause: &str) -> Result<Self> {
        Ok(Self {
            count: arguments.optional("count")?.unwrap_or(1),
            pause: arguments.milliseconds(pause)?.unwrap_or_default(),
        })
    }
}

impl TextEntry {
    pub fn plain(text: String) -> Self {
        Self { text, delay: None, record_as: None }
    }

    fn read(arguments: &Arguments) -> Result<Self> {
        Ok(Self {
            text: arguments.required("text")?,
            delay: arguments.milliseconds("delay-ms")?,
            record_as: arguments.optional("record-as")?,
        })
    }
}

pub(crate) fn press(arguments: &Arguments) -> Result<Command> {
    Ok(Command::Press(Press {
        target: arguments.operand("target")?,
        button: arguments.optional("button")?.unwrap_or_default(),
        double: arguments.switch("double-tap"),
        hold: arguments.milliseconds("hold-ms")?.unwrap_or_default(),
        repeats: Repeats::read(arguments, "interval-ms")?,
        jitter: arguments.optional("jitter-px")?.unwrap_or_default(),
        in_percent: arguments.switch("percent"),
        as_element: arguments.switch("element"),
    }))
}

pub(crate) fn longpress(arguments: &Arguments) -> Result<Command> {
    let hold = arguments.milliseconds("ms")?.unwrap_or(LONG_PRESS);
    Ok(Command::LongPress(Press { hold, ..Press::on(arguments.operand("target")?) }))
}

pub(crate) fn hover(arguments: &Arguments) -> Result<Command> {
    arguments.operand("target").map(Command::Hover)
}

pub(crate) fn focus(arguments: &Arguments) -> Result<Command> {
    arguments.operand("target").map(Command::Focus)
}

pub(crate) fn fill(arguments: &Arguments) -> Result<Command> {
    Ok(Command::Fill(arguments.operand("target")?, TextEntry::read(arguments)?))
}

pub(crate) fn type_text(arguments: &Arguments) -> Result<Command> {
    TextEntry::read(arguments).map(Command::Type)
}

pub(crate) fn paste(arguments: &Arguments) -> Result<Command> {
    arguments.optional("text").map(Command::Paste)
}

pub(crate) fn key(arguments: &Arguments) -> Result<Command> {
    let repeats = Repeats { count: arguments.optional("count")?.unwrap_or(1), ..Repeats::ONCE };
    Ok(Command::Key(KeyPress { key: arguments.required("key")?, repeats }))
}

pub(crate) fn keyboard(arguments: &Arguments) -> Result<Command> {
    match arguments.verb() {
        "enter" | "return" => Ok(Command::Enter),
        "dismiss" => Ok(DeviceCommand::DismissKeyboard.into()),
        "" | "status" | "get" => Ok(DeviceCommand::KeyboardStatus.into()),
        other => arguments.unknown(other),
    }
}

pub(crate) fn select(arguments: &Arguments) -> Result<Command> {
    Ok(Command::Select {
        target: arguments.operand("target")?,
        option: arguments.required("option")?,
    })
}

pub(crate) fn upload(arguments: &Arguments) -> Result<Command> {
    Ok(Command::Upload {
        target: arguments.optional_operand("target")?,
        files: arguments.list("files"),
    })
}

pub(crate) fn scroll(arguments: &Arguments) -> Result<Command> {
    let (direction, to_end) = match arguments.keyword("direction") {
        "top" => (Direction::Up, true),
        "bottom" => (Direction::Down, true),
        _ => (arguments.required("direction")?, false),
    };
    Ok(Command::Scroll(Scroll {
        direction,
        to_end,
        amount: arguments.optional("amount")?,
        pixels: arguments.optional("pixels")?,
        until: arguments.optional_operand("until")?,
        most_passes: arguments.optional("max-passes")?,
        container: arguments.optional_operand("in")?,
    }))
}

pub(crate) fn swipe(arguments: &Arguments) -> Result<Command> {
    let motion = Motion::Throw {
        from: arguments.point("x1", "y1")?,
        to: arguments.point("x2", "y2")?,
        in_percent: arguments.switch("percent"),
        ms: arguments.optional("duration-ms")?,
    };
    let back_and_forth = arguments.keyword("pattern") == "ping-pong";
    Ok(Command::Swipe(Gesture {
        motion,
        repeats: Repeats::read(arguments, "pause-ms")?,
        back_and_forth,
    }))
}

pub(crate) fn gesture(arguments: &Arguments) -> Result<Command> {
    let motion = match arguments.verb() {
        "pan" => Motion::Pan {
            from: arguments.point("x", "y")?,
            shift: arguments.point("dx", "dy")?,
            two_fingers: arguments.keyword("pointer-count") == "2",
            ms: arguments.optional("ms")?,
        },
        "fling" => Motion::Fling {
            direction: arguments.required("direction")?,
            from: arguments.point("x", "y")?,
            distance: arguments.optional("distance")?,
        },
        "swipe" => Motion::Across {
            preset: arguments.required("preset")?,
            from: arguments.optional_operand("from")?,
        },
        "drag" => Motion::Drag {
            source: arguments.operand("source")?,
            destination: arguments.operand("destination")?,
            hold: arguments.optional("hold")?,
            moving: arguments.optional("move")?,
            rest: arguments.optional("rest")?,
        },
        "pinch" | "rotate" | "transform" => Motion::Transform {
            center: (arguments.optional("x")?, arguments.optional("y")?),
            shift: Point::new(
                arguments.optional("dx")?.unwrap_or(0.0),
                arguments.optional("dy")?.unwrap_or(0.0),
            ),
            scale: arguments.optional("scale")?.unwrap_or(1.0),
            degrees: arguments.optional("degrees")?.unwrap_or(0.0),
            ms: arguments.optional("ms")?,
        },
        "tap" => Motion::Tap {
            coordinates: arguments.list("points"),
            hold: arguments.optional("hold-ms")?,
        },
        other => return arguments.unknown(other),
    };
    Ok(Command::Gesture(Gesture {
        motion,
        repeats: Repeats::read(arguments, "pause-ms")?,
        back_and_forth: false,
    }))
}
