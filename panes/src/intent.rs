//! The console's own commands, which keys and the palette name. Each doc comment is its help text.

use strum::{EnumMessage, IntoEnumIterator};
use tapdeck_core::commands;
use tapdeck_core::text;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::EnumIter,
    strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Intent {
    /// Run a command or a script line
    Palette,
    /// List the keys
    Help,
    /// Search or filter this pane
    Search,
    /// Press a control by typing its letters
    Hints,
    /// Pass keys to the app until Esc
    Typing,
    /// Add an assertion
    Assert,
    /// Take the device from agents, or hand it back
    Takeover,
    /// Stop everything in every session, or resume
    Stop,
    /// Show the selected thing to the agent
    Point,
    /// Allow what the agent asks
    Allow,
    /// Refuse what the agent asks
    Refuse,
    /// Focus the next pane
    NextPane,
    /// Focus the previous pane
    PreviousPane,
    /// Focus Tree
    FocusTree,
    /// Focus Screen
    FocusScreen,
    /// Focus Logs
    FocusLogs,
    /// Focus Network
    FocusNetwork,
    /// Focus Perf
    FocusPerf,
    /// Focus Script
    FocusScript,
    /// Enlarge this pane, or shrink it again
    Zoom,
    /// Change the layout
    Layout,
    /// Open an app, or switch session
    Sessions,
    /// Give the mouse to the terminal, or take it back
    Mouse,
    /// Go back one level, or return to live
    Escape,
    /// Repaint the terminal
    Redraw,
    /// Suspend to the shell
    Suspend,
    /// Cancel running work, or else quit
    Cancel,
    /// Leave, and keep the session running
    Detach,
    /// Close the session and leave
    Quit,

    /// Move down
    Down,
    /// Move up
    Up,
    /// Go to the top
    Top,
    /// Go to the bottom, and follow
    Bottom,
    /// Move half a page down
    HalfPageDown,
    /// Move half a page up
    HalfPageUp,
    /// Move a page down
    PageDown,
    /// Move a page up
    PageUp,

    /// Press the selected node
    Press,
    /// Fill the selected field
    Fill,
    /// Copy the selector, line or request
    Copy,
    /// Inspect the selected node
    Inspect,
    /// Scroll the app down
    ScrollDown,
    /// Scroll the app up
    ScrollUp,
    /// Fold, or go to the parent
    Fold,
    /// Unfold
    Unfold,
    /// Change how much is listed
    Detail,
    /// Switch between elements and React's components
    Components,
    /// Go to the next match
    NextMatch,
    /// Go to the previous match
    PreviousMatch,
    /// Point the failed step at this node
    Repair,
    /// Switch between picture and wireframe
    Wireframe,

    /// Open the selected row
    OpenRow,
    /// Go to the next error
    NextError,
    /// Go to the previous error
    PreviousError,
    /// Go to the next warning
    NextWarning,
    /// Go to the previous warning
    PreviousWarning,
    /// Freeze the view while capture goes on
    Pause,
    /// Mock this request with its answer
    Mock,
    /// Reveal headers and cookies
    Reveal,

    /// Run the next step
    Step,
    /// Run to a breakpoint or the end
    Run,
    /// Run up to this line
    RunToCursor,
    /// Make this the next step to run
    RunFromHere,
    /// Renew the step's notes from its last run, or drop its target note
    RenewNotes,
    /// Set or clear a breakpoint
    Breakpoint,
    /// Record new steps above this line, or at the end again
    RecordHere,
    /// Edit this line
    Edit,
    /// Delete this line
    Delete,
    /// Move this line down
    MoveDown,
    /// Move this line up
    MoveUp,
    /// Comment this step out, or back in
    Disable,
    /// Add a comment above this line
    Comment,
    /// Undo the last edit
    Undo,
    /// Start or drop a range of steps
    Range,
    /// Save the script, or the range, as a file
    Save,
    /// Load a script to run or extend
    Load,
    /// Open the script in $EDITOR
    Editor,
}

impl Intent {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// How far it moves in a list that shows this many rows, if it is a movement.
    pub(crate) fn rows(self, height: usize) -> Option<isize> {
        let page = height.max(2) as isize;
        Some(match self {
            Self::Down => 1,
            Self::Up => -1,
            Self::HalfPageDown => page / 2,
            Self::HalfPageUp => -page / 2,
            Self::PageDown => page,
            Self::PageUp => -page,
            Self::Top => isize::MIN,
            Self::Bottom => isize::MAX,
            _ => return None,
        })
    }

    pub fn about(self) -> &'static str {
        self.get_documentation().unwrap_or_default()
    }
}

/// A key binding, as help and hints show it.
#[derive(Clone, Debug)]
pub struct Binding {
    pub layer: String,
    pub keys: String,
    pub command: String,
}

/// Whether a keymap may bind this: an intent, or `:` and a script line.
pub fn check_command(command: &str) -> Result<(), String> {
    let Some(line) = command.strip_prefix(':') else {
        let suggestion = || {
            text::closest(command, Intent::iter().map(Intent::name))
                .map(|close| format!("; did you mean `{close}`?"))
        };
        return command.parse::<Intent>().map(drop).map_err(|_| {
            format!("`{command}` is not a console command{}", suggestion().unwrap_or_default())
        });
    };
    commands::find(line.split_whitespace().next().unwrap_or_default())
        .map(drop)
        .map_err(|failure| failure.message)
}

pub fn describe(command: &str) -> String {
    match command.parse::<Intent>() {
        Ok(intent) => intent.about().into(),
        Err(_) if command.ends_with(' ') => format!("{}…", command.replace(" {ref}", "")),
        Err(_) => command.replace(" {ref}", ""),
    }
}
