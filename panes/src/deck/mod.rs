//! The whole console as a state machine.

mod acting;
mod debugger;
mod editing;
mod hints;
mod keys;
mod mouse;
mod prompting;
mod steering;
mod view;

pub use self::acting::Finished;
use std::sync::Arc;
use tapdeck_core::feed::KeyRun;

use jiff::tz::TimeZone;
use ratatui::layout::{Position, Rect};
use rustc_hash::FxHashMap;
use tapdeck_core::commands::Action;
use tapdeck_core::failure::Failure;
use tapdeck_core::failure::Result;
use tapdeck_core::feed::{Moment, Picture, Status, Update};
use tapdeck_core::script::{Edit, Variables};
use tapdeck_core::tree::{Ref, Tree};

use self::debugger::Debugger;
use crate::layout::{Arrangement, Pane};
use crate::mirror::{Mirror, Past};
use crate::panes::components::ComponentsPane;
use crate::panes::{
    logs::LogsPane, network::NetworkPane, perf::PerfPane, screen::ScreenPane, script::ScriptPane,
    tree::TreePane,
};
use crate::popups::{menu::Menu, prompt::Prompt, sheets};
use crate::{Binding, Blocks, Intent, Sheet, Theme};

/// Work for the program around the deck.
#[derive(Clone, Debug)]
pub enum Effect {
    /// Answer with [`Deck::finished`].
    Run(Box<Action>, Job),
    Edit(Edit),
    Undo,
    RenewNotes(u64),
    Load(String),
    /// Answer with [`Deck::show_sheet`].
    OpenRequest {
        number: u64,
        reveal: bool,
    },
    CopyRequest(u64),
    MockRequest(u64),
    /// Answer with [`Deck::show_moment`].
    FetchMoment(u64),
    /// Answer with [`Deck::inspect`].
    FetchObstacle(Ref),
    /// Answer with [`Deck::set_paths`].
    ListFolder(String),
    /// Answer with [`Deck::open_picker`].
    ListSessions,
    /// Answer with [`Deck::show_components`].
    FetchComponents,
    Open(Box<Action>),
    Attach(String),
    Copy(String),
    Remember(String),
    Cancel,
    OpenEditor,
    ToggleMouse,
    Redraw,
    Suspend,
    Ring,
    Quit {
        close: bool,
    },
}

/// Why an action is being run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Job {
    Key,
    Palette,
    /// Keys that follow one another become one step.
    Typing(KeyRun),
    /// The debugger, at this line of the script.
    Line(u64),
}

/// The picture that the Screen pane would like next.
#[derive(Clone, Debug, PartialEq)]
pub struct WantedPicture {
    pub picture: Picture,
    pub area: Rect,
    /// In shares of the picture's width and height.
    pub outline: Option<tapdeck_core::geometry::Rect>,
}

#[derive(Default)]
pub(crate) enum Mode {
    #[default]
    Panes,
    Prompt(Box<Prompt>),
    Sheet(Box<Sheet>),
    Menu(Menu),
    Hints {
        labels: FxHashMap<Ref, String>,
        typed: String,
    },
    /// `into_field` is false where keys are for the page as a whole.
    Typing {
        into_field: bool,
        run: KeyRun,
    },
}

/// A line of the picker: a session to join or a device to open.
pub struct Offer {
    pub name: String,
    pub about: String,
    pub effect: Effect,
}

pub struct Deck {
    pub theme: Theme,
    pub bindings: Vec<Binding>,
    pub variables: Variables,
    /// Palette lines, the newest last.
    pub history: Vec<String>,
    pub read_only: bool,
    pub is_export: bool,
    pub(crate) mirror: Mirror,
    /// The id of the latest run of keys.
    key_runs: u32,
    pub(crate) mode: Mode,
    pub(crate) focus: Pane,
    /// A line for the footer, and whether it tells of a failure.
    pub(crate) message: Option<(String, bool)>,
    pub(crate) running: usize,
    pub(crate) debugger: Debugger,
    zone: TimeZone,
    tree: TreePane,
    /// Shown in the Tree pane in place of the elements.
    pub(crate) components: Option<ComponentsPane>,
    screen: ScreenPane,
    logs: LogsPane,
    network: NetworkPane,
    perf: PerfPane,
    script: ScriptPane,
    arrangement: Arrangement,
    zoomed: bool,
    /// The inside of each pane, as last drawn.
    areas: Vec<(Pane, Rect)>,
    /// The bindings that the keys pressed so far may lead to.
    continuations: Vec<Binding>,
    drag_start: Option<Position>,
    /// The node that was selected when the app's focus last moved. It is the older choice of the
    /// two.
    passed_over: Option<tapdeck_core::tree::Ref>,
    paths: Vec<String>,
    offers: Vec<Offer>,
    effects: Vec<Effect>,
}

impl Deck {
    pub fn new(theme: Theme, bindings: Vec<Binding>, zone: TimeZone) -> Self {
        Self {
            theme,
            bindings,
            zone,
            variables: Variables::default(),
            history: Vec::new(),
            read_only: false,
            is_export: false,
            mirror: Mirror::default(),
            key_runs: 0,
            mode: Mode::Panes,
            focus: Pane::Tree,
            message: None,
            running: 0,
            debugger: Debugger::default(),
            tree: TreePane::default(),
            components: None,
            screen: ScreenPane::default(),
            logs: LogsPane::default(),
            network: NetworkPane::default(),
            perf: PerfPane::default(),
            script: ScriptPane::default(),
            arrangement: Arrangement::default(),
            zoomed: false,
            areas: Vec::new(),
            continuations: Vec::new(),
            drag_start: None,
            passed_over: None,
            paths: Vec::new(),
            offers: Vec::new(),
            effects: Vec::new(),
        }
    }

    /// Forgets one session, to show another.
    pub fn reset(&mut self) {
        (self.mirror, self.debugger, self.tree, self.script) = Default::default();
        (self.logs, self.network, self.perf, self.screen.blocks) = Default::default();
    }

    /// Makes room for a feed that starts over, and keeps the selection, filters and breakpoints.
    pub fn forget_streams(&mut self) {
        let Mirror { status, script, .. } = std::mem::take(&mut self.mirror);
        (self.mirror.status, self.mirror.script) = (status, script);
        self.logs.refilter(&self.mirror);
        self.network.refilter(&self.mirror);
    }

    /// Until the session next says how it is.
    pub fn set_trouble(&mut self, trouble: &str) {
        self.mirror.status.trouble = Some(trouble.into());
    }

    /// Returns whether the pane is still open, and so wants the components read again.
    pub fn show_components(
        &mut self,
        found: Result<tapdeck_core::components::Components, Failure>,
    ) -> bool {
        let Some(pane) = &mut self.components else { return false };
        pane.show(found);
        true
    }

    pub fn status(&self) -> &Status {
        &self.mirror.status
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    pub fn apply(&mut self, update: Update) {
        let mirror = &mut self.mirror;
        match update {
            Update::Status(status) => self.take_status(*status),
            Update::Tree(patch) => {
                let focused = mirror.live_tree.focused_ref();
                mirror.live_tree = Arc::new(patch.apply(&mirror.live_tree));
                self.tree.show(mirror.tree());
                if focused != mirror.live_tree.focused_ref() {
                    let tree = &self.mirror.live_tree;
                    let in_field = tree
                        .focused()
                        .is_some_and(|at| tree[at].is(tapdeck_core::tree::States::EDITABLE));
                    self.passed_over =
                        self.selected_node().filter(|_| in_field).map(|node| node.reference);
                }
            }
            Update::Picture(picture) => mirror.live_picture = Some(picture),
            Update::Logs { cleared, first, lines } => {
                if std::mem::replace(&mut mirror.logs_cleared, cleared) != cleared {
                    mirror.logs.restart_at(cleared);
                }
                for (number, line) in (first..).zip(lines) {
                    mirror.logs.put(number, line);
                }
                self.logs.catch_up(mirror);
            }
            Update::Requests(requests) => {
                for (number, request) in requests {
                    mirror.requests.put(number, request);
                }
                self.network.refilter(mirror);
            }
            Update::Samples(samples) => {
                for sample in samples {
                    mirror.samples.push(sample);
                }
            }
            Update::Steps(steps) => {
                for step in steps {
                    mirror.steps.put(step.number.saturating_sub(1), step);
                }
                self.script.list_rows(mirror);
            }
            Update::Script(script) => {
                let place = self.script.next.and_then(|line| mirror.script.position(line));
                mirror.script = script;
                self.script.list_rows(mirror);
                if let (Some(place), None) = (place, self.script.next) {
                    self.resume_pause(place);
                }
            }
            Update::Aftermath(mut aftermath) => {
                aftermath.added.sort_unstable();
                aftermath.changed.sort_unstable();
                mirror.aftermath = aftermath;
            }
        }
    }

    fn take_status(&mut self, status: Status) {
        let earlier = std::mem::replace(&mut self.mirror.status, status);
        let question = self.mirror.status.control.questions.first();
        if let Some(question) = question.filter(|&question| {
            earlier.control.questions.first() != Some(question) && !self.is_export
        }) {
            if let Some(target) = question.target {
                self.tree.select(target);
            }
            self.effects.push(Effect::Ring);
        }
    }

    pub fn say(&mut self, message: impl Into<String>) {
        self.message = Some((message.into(), false));
    }

    pub fn complain(&mut self, message: impl Into<String>) {
        self.message = Some((message.into(), true));
    }

    /// Shows how some work ended: in the footer, or in a sheet if there is more to read.
    pub fn report(&mut self, outcome: Result<String>) {
        match outcome {
            Ok(text) if text.is_empty() => {}
            Ok(text) if text.lines().count() > 2 => self.show_sheet(Sheet::new("Result", &text)),
            Ok(text) => self.say(text.replace('\n', " · ")),
            Err(failure) if failure.candidates().next().is_some() => {
                self.show_sheet(sheets::failure(&failure))
            }
            Err(failure) => self.complain(failure.message_and_hint()),
        }
    }

    /// Never takes the keys from something that the person is typing.
    pub fn show_sheet(&mut self, sheet: Sheet) {
        match self.mode {
            Mode::Panes | Mode::Sheet(_) => self.mode = Mode::Sheet(Box::new(sheet)),
            _ => self.say(sheet.text()),
        }
    }

    pub fn inspect(&mut self, reference: Ref, obstacle: Option<&str>) {
        let tree = self.mirror.tree().clone();
        if let Some(index) = tree.find(reference) {
            self.show_sheet(sheets::inspector(&tree, index, obstacle));
        }
    }

    /// Turns every pane back, unless the selection has moved on since this was asked for.
    pub fn show_moment(&mut self, Moment { step, until, tree, picture }: Moment) {
        if self.script.cursor.selected.is_some()
            && self.script.selected().is_some_and(|row| row.step == Some(step))
        {
            self.turn_to(Some(Past {
                step,
                until,
                tree: Arc::new(tree.apply(&Tree::default())),
                picture,
            }));
        }
    }

    fn turn_to(&mut self, past: Option<Past>) {
        self.mirror.past = past;
        self.tree.show(self.mirror.tree());
        (self.logs.cursor.selected, self.network.cursor.selected) = (None, None);
        self.network.refilter(&self.mirror);
    }

    pub fn set_blocks(&mut self, blocks: Blocks) {
        self.screen.blocks = Some(blocks);
    }

    /// `cell_shape` is a cell's height over its width.
    pub fn configure_screen(&mut self, wireframe: bool, cell_shape: f32) {
        (self.screen.wireframe, self.screen.cell_shape) = (wireframe, cell_shape);
    }

    pub(crate) fn key_for(&self, intent: Intent) -> Option<&str> {
        let layers = self.pane_layers();
        let bound = |layer: &&str| {
            self.bindings
                .iter()
                .find(|binding| binding.layer == *layer && binding.command == intent.name())
        };
        layers.iter().find_map(bound).map(|binding| binding.keys.as_str())
    }

    fn pane_layers(&self) -> Vec<&'static str> {
        let pane = match self.focus {
            Pane::Tree if self.components.is_some() => "components",
            Pane::Tree => "tree",
            Pane::Screen => "screen",
            Pane::Logs => "logs",
            Pane::Network => "network",
            Pane::Perf => "perf",
            Pane::Script => "script",
        };
        let is_asked =
            !self.mirror.status.control.questions.is_empty() || self.mirror.status.dialog.is_some();
        is_asked.then_some("question").into_iter().chain([pane, "list", "global"]).collect()
    }
}
