//! The console: the terminal, the session's feed and the deck, joined by one loop.

mod archive;
mod checkup;
mod clipboard;
mod effects;
mod following;
mod inline;
mod link;
mod painter;
mod picker;
mod settings;
mod terminal;

use std::io::IsTerminal;
use std::time::Duration;

use crossterm::event::{Event, EventStream, KeyEventKind};
use futures_util::StreamExt;
use tapdeck_core::commands::{Action, Invocation, Route, SessionChoice};
use tapdeck_core::failure::{Code, Failure, Result};
use tapdeck_core::feed::Update;
use tapdeck_keymaps::{Key, Lookup};
use tapdeck_panes::Deck;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use self::archive::Archive;
pub use self::checkup::check_terminal;
use self::clipboard::Clipboard;
pub use self::inline::print as print_picture;
use self::link::Link;
use self::painter::Painter;
use self::settings::Configuration;
pub use self::settings::key_reference;
use self::terminal::Screen;
use crate::client::{Address, Client, Place};
use crate::paths;
use crate::protocol::Op;
use crate::runner::Inputs;
use tapdeck_session::DEMO;
use tapdeck_session::files;
use tapdeck_session::{Output, Role, RunOptions};

/// Changes from the app are drawn at most this often. A key is always drawn at once.
const FRAME: Duration = Duration::from_millis(12);
/// Beyond this many batches the feed waits, and the daemon skips ahead for it.
const QUEUED_MESSAGES: usize = 8;

pub enum Start {
    /// This directory's session, or else the picker.
    Whatever,
    Attach {
        read_only: bool,
    },
    Demo,
    Open(Box<Action>),
    Script(String),
    View(String),
}

impl Start {
    pub fn for_target(action: &Action, parsed: &Invocation) -> Self {
        let (device, open) =
            (&parsed.device, parsed.command.as_open().cloned().unwrap_or_default());
        let names_a_device = device.platform.is_some()
            || device.name.is_some()
            || open.as_phone
            || device.route != Route::default();
        match open.app {
            Some(path) if path.ends_with(".ad") && !path.contains("://") => Self::Script(path),
            None if !names_a_device => Self::Whatever,
            _ => Self::Open(Box::new(action.clone())),
        }
    }
}

/// What other threads send to the loop.
enum Message {
    /// From the feed with this number.
    Updates(u64, Vec<Update>),
    FeedEnded(u64),
    /// The end of some work, as what to do about it.
    Done(Box<dyn FnOnce(&mut Console) + Send>),
}

struct Console {
    deck: Deck,
    configuration: Configuration,
    link: Link,
    archive: Option<Archive>,
    painter: Painter,
    clipboard: Clipboard,
    screen: Screen,
    /// Dropped while another program has the terminal, or it would take that program's keys.
    input: Option<EventStream>,
    keys: Vec<Key>,
    reads_components: bool,
    /// Set when it is time to leave: whether to close the session.
    leaving: Option<bool>,
}

pub fn run(session: &SessionChoice, start: Start) -> Result<Output> {
    if !std::io::stdout().is_terminal() || !std::io::stdin().is_terminal() {
        return Err(Failure::invalid("The console needs a terminal.").hint(
            "Without one, use commands such as `tapdeck open URL` and `tapdeck snapshot`; see \
             `tapdeck help`.",
        ));
    }
    let role =
        if let Start::Attach { read_only: true } = start { Role::Watcher } else { Role::Person };
    let address = Address::new(session, "you", role)?;
    // Before the terminal is taken over, so that a failure is printed like any other.
    let archive = prepare(&start, &mut Client::new(address.clone()))?;
    crate::runtime::block_on(async {
        let (sender, messages) = mpsc::channel(QUEUED_MESSAGES);
        let mut console = Console::new(Link::new(address, sender), archive)?;
        match console.archive.as_ref().map(Archive::updates) {
            Some(updates) => {
                for update in updates {
                    console.deck.apply(update);
                }
            }
            None => match console.attach() {
                Err(failure)
                    if failure.code == Code::SessionNotFound
                        && matches!(start, Start::Whatever) =>
                {
                    console.list_sessions()
                }
                attached => attached?,
            },
        }
        let _watcher = console.watch_configuration();
        console.serve(messages).await.map_err(|error| {
            Failure::failed(format!("The terminal failed: {error}."))
                .hint("The session goes on; `tapdeck attach` joins it.")
        })?;
        console.leave()
    })
}

fn prepare(start: &Start, client: &mut Client) -> Result<Option<Archive>> {
    let mut run = |action: Action| client.run(action, RunOptions::default()).result.map(drop);
    match start {
        Start::View(path) => return Archive::read(&paths::absolute(path)?).map(Some),
        Start::Open(open) => run(*open.clone())?,
        Start::Demo => {
            run(Action::new("open", [("app", DEMO)])?)?;
            run(Action::new("viewport", [("width", "390"), ("height", "844")])?)?;
        }
        Start::Script(path) => {
            let path = paths::absolute(path)?;
            files::read_text(&path, tapdeck_core::script::LARGEST_SCRIPT)?;
            run(Action::new("open", [("app", "about:blank"), ("no-record", "true")])?)?;
            client.ask(Op::Script(tapdeck_session::ScriptOp::Load(path)))?;
        }
        // ssh may have to ask for a password, which it cannot once the console has the terminal.
        Start::Whatever | Start::Attach { .. } if client.address.place != Place::Here => {
            client.list_sessions()?;
        }
        Start::Whatever | Start::Attach { .. } => {}
    }
    Ok(None)
}

impl Console {
    fn new(link: Link, archive: Option<Archive>) -> Result<Self> {
        let mut configuration = Configuration::preset()?;
        let mistake = configuration.reload().err();
        let mut deck = Deck::new(
            configuration.theme(),
            configuration.bindings(),
            jiff::tz::TimeZone::system(),
        );
        (deck.read_only, deck.is_export) =
            (link.address.identity.role == Role::Watcher, archive.is_some());
        let variables = Inputs::new(&[], None).map(|inputs| inputs.variables).unwrap_or_default();
        deck.variables = tapdeck_core::script::Variables { rest_are_secrets: true, ..variables };
        deck.history = std::fs::read_to_string(link.history_path())
            .unwrap_or_default()
            .lines()
            .map(String::from)
            .collect();
        let screen = Screen::enter(configuration.settings.mouse).map_err(|error| {
            Failure::failed(format!("The terminal cannot be set up: {error}."))
                .hint("Check TERM, or use commands such as `tapdeck snapshot`.")
        })?;
        let painter = Painter::start(link.sender());
        let mut console = Self {
            deck,
            configuration,
            link,
            archive,
            painter,
            clipboard: Clipboard::default(),
            screen,
            input: None,
            keys: Vec::new(),
            reads_components: false,
            leaving: None,
        };
        console.configure();
        if let Some(mistake) = mistake {
            console.deck.complain(mistake);
        }
        Ok(console)
    }

    fn configure(&mut self) {
        (self.deck.theme, self.deck.bindings) =
            (self.configuration.theme(), self.configuration.bindings());
        let graphics = self.configuration.graphics();
        self.painter.use_graphics(graphics);
        self.deck
            .configure_screen(graphics == settings::Graphics::Wireframe, self.painter.cell_shape());
    }

    fn watch_configuration(&self) -> Option<notify::RecommendedWatcher> {
        let (dir, sender) = (paths::config_dir().ok()?, self.link.sender());
        files::make_dir(&dir).ok()?;
        let reload = |console: &mut Self| match console.configuration.reload() {
            Ok(false) => {}
            Ok(true) => {
                console.configure();
                let _ = console.screen.capture_mouse(console.configuration.settings.mouse);
                // The daemon hears of it only when a feed begins.
                if console.link.hold_lapses_ms.is_some_and(|told| told != console.hold_lapses_ms())
                    && console.link.watch(console.hold_lapses_ms()).is_ok()
                {
                    console.deck.forget_streams();
                }
                console.deck.say("Reloaded the keymap and settings.");
            }
            Err(mistake) => {
                console.deck.complain(format!("{mistake} The earlier ones stay in force."))
            }
        };
        files::watch(&dir, move |_| drop(sender.blocking_send(Message::Done(Box::new(reload)))))
            .ok()
    }

    fn attach(&mut self) -> Result<()> {
        self.deck.reset();
        self.link.watch(self.hold_lapses_ms())
    }

    fn hold_lapses_ms(&self) -> u64 {
        self.configuration.settings.hold_lapse_seconds.saturating_mul(1_000)
    }

    async fn serve(&mut self, mut messages: mpsc::Receiver<Message>) -> std::io::Result<()> {
        let (mut terminate, mut hangup, mut interrupt) = (
            signal(SignalKind::terminate())?,
            signal(SignalKind::hangup())?,
            signal(SignalKind::interrupt())?,
        );
        let (mut stale, mut drawn) = (true, Instant::now() - FRAME);
        while self.leaving.is_none() {
            let input = self.input.get_or_insert_default();
            tokio::select! {
                biased;
                _ = terminate.recv() => break,
                _ = hangup.recv() => break,
                _ = interrupt.recv() => break,
                event = input.next() => {
                    let Some(event) = event else { break };
                    self.take_event(event?)?;
                    (stale, drawn) = (true, Instant::now() - FRAME);
                }
                () = sleep_until(drawn + FRAME), if stale => {}
                Some(message) = messages.recv() => {
                    self.take_message(message)?;
                    stale = true;
                }
            }
            if stale && drawn.elapsed() >= FRAME {
                self.draw()?;
                (stale, drawn) = (false, Instant::now());
            }
        }
        Ok(())
    }

    fn take_event(&mut self, event: Event) -> std::io::Result<()> {
        match event {
            Event::Key(key) if key.kind == KeyEventKind::Release => {}
            Event::Key(key) if self.deck.take_key(key) => self.keys.clear(),
            Event::Key(key) => {
                self.keys.push(key.into());
                match self.configuration.keymap.look_up(&self.deck.layers(), &self.keys) {
                    Lookup::Prefix(continuations) => self
                        .deck
                        .await_keys(continuations.into_iter().map(settings::for_display).collect()),
                    Lookup::Command(command) => {
                        self.keys.clear();
                        self.deck.command(command);
                    }
                    Lookup::Unbound => self.keys.clear(),
                }
            }
            Event::Paste(text) => self.deck.paste(&text),
            Event::Mouse(mouse) => self.deck.mouse(mouse),
            _ => {}
        }
        self.carry_out_effects()
    }

    fn take_message(&mut self, message: Message) -> std::io::Result<()> {
        match message {
            Message::Updates(feed, updates) if feed == self.link.feed => {
                for update in updates {
                    self.deck.apply(update);
                }
            }
            Message::FeedEnded(feed) if feed == self.link.feed => {
                (self.leaving, self.link.has_ended) = (Some(false), true)
            }
            Message::Done(finish) => finish(self),
            Message::Updates(..) | Message::FeedEnded(_) => {}
        }
        self.carry_out_effects()
    }

    fn draw(&mut self) -> std::io::Result<()> {
        let (deck, painter) = (&mut self.deck, &mut self.painter);
        self.screen.draw(|buffer| {
            deck.draw(buffer);
            painter.paint(deck.wanted_picture(), deck.covers_picture(), buffer);
        })
    }

    /// Gives the terminal back, and says where things stand.
    fn leave(mut self) -> Result<Output> {
        self.input = None;
        drop(self.screen);
        let status = self.deck.status();
        if self.archive.is_some() || status.session.is_empty() {
            return Ok(Output::default());
        }
        let script = &status.script_path;
        let mut client = Client::new(self.link.address.clone());
        self.link.cancel();
        Ok(Output::new(match self.leaving {
            _ if self.link.has_ended && !std::path::Path::new(script).exists() => {
                "The session has ended, and its script went with its lease or test.".into()
            }
            _ if self.link.has_ended => format!("The session has ended. The script is {script}"),
            Some(true) => {
                let closed = client.run(Action::bare("close")?, Default::default()).result?;
                format!(
                    "{}\nReplay it with: tapdeck replay {script}{}",
                    closed.text,
                    client.address.place.flag()
                )
            }
            _ => format!(
                "The session {0} is still running; `tapdeck attach --session {0}{1}` joins \
                 it.\nThe script is {script}",
                status.session,
                client.address.place.flag()
            ),
        }))
    }
}
