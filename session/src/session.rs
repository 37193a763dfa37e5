//! A session's parts, and its life from connecting to closing.

use crate::baselines::Baselines;
use crate::entries::Entries;
use crate::notebook::Notebook;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use serde_json::json;
use tapdeck_backends::{Backend, Scrutiny};
use tapdeck_core::commands::{self, Route, Spec};
use tapdeck_core::failure::{Failure, Result, interruption};
use tapdeck_core::feed::Status;
use tapdeck_core::tree::{Refs, Tree};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::control::Control;
use crate::recorder::{Recorder, ScriptFile};
use crate::store::Store;
use crate::video::Video;
use crate::watching::Audience;
use crate::{Connected, Connector, Identity, Output, ParsedOrder, files};

/// How many of the latest steps may still gain or lose a note.
pub(crate) const NOTES_REVISED: usize = 30;
/// A look that takes longer means that the app is stuck.
const LOOK_WITHIN: Duration = Duration::from_secs(20);

pub struct Session {
    pub(crate) name: String,
    pub(crate) dir: PathBuf,
    pub(crate) connector: Arc<dyn Connector>,
    /// Replaced when `open` follows a crash.
    device: RwLock<(Connected, Route)>,
    pub(crate) store: Arc<Store>,
    pub(crate) recorder: Mutex<Recorder>,
    pub(crate) refs: tokio::sync::Mutex<Refs>,
    /// Held by the action that is running. Waiters get it in order of arrival.
    pub(crate) turn: Arc<tokio::sync::Mutex<()>>,
    pub(crate) control: Control,
    pub(crate) audience: watch::Sender<Audience>,
    pub(crate) video: Mutex<Option<Video>>,
    pub(crate) baselines: Mutex<Baselines>,
    pub(crate) entries: Mutex<Entries>,
    pub(crate) notebook: Mutex<Notebook>,
    home: Mutex<Option<Home>>,
    /// Why the last look failed.
    blindness: Mutex<Option<String>>,
    pub closed: CancellationToken,
}

/// What the session was opened on.
#[derive(Clone, Default)]
pub(crate) struct Home {
    pub app: String,
    /// Where an agent may enter secrets.
    pub origin: String,
}

impl Session {
    /// Connects to the device that an `open` asks for. The `open` itself is run afterwards.
    pub async fn start(
        name: &str,
        home: &Path,
        order: &ParsedOrder,
        opener: &Identity,
        connector: Arc<dyn Connector>,
        stopped: watch::Sender<bool>,
    ) -> Result<Arc<Self>> {
        let open = order.invocation.command.as_open().cloned().unwrap_or_default();
        let dir = fresh_dir(home)?;
        let store = Arc::new(Store::new(dir.join("app.log")));
        let parts = async {
            let script = ScriptFile::new(
                dir.join("script.ad"),
                open.save_script.map(|path| (path.into(), open.force)),
            )?;
            if let Some(path) = &open.wire_log {
                store.wire.start(Path::new(path))?;
            }
            Ok::<_, Failure>((
                script,
                connector.connect(name, order, store.clone(), store.wire.log.clone()).await?,
            ))
        };
        let (mut script, connected) = parts.await.inspect_err(|_| {
            store.flush_wire_log();
            let _ = std::fs::remove_dir_all(&dir);
        })?;
        script.write_header(connected.backend.device().platform);
        let session = Arc::new(Self {
            name: name.into(),
            device: RwLock::new((connected, order.invocation.device.route.clone())),
            recorder: Recorder::new(script).into(),
            control: Control::new(opener.clone(), stopped, store.clone()),
            refs: Default::default(),
            turn: Default::default(),
            audience: Default::default(),
            video: Default::default(),
            baselines: Default::default(),
            entries: Default::default(),
            notebook: Default::default(),
            home: Default::default(),
            blindness: Default::default(),
            closed: CancellationToken::new(),
            dir,
            connector,
            store,
        });
        tokio::spawn(session.clone().keep_watch());
        Ok(session)
    }

    pub(crate) fn backend(&self) -> Arc<dyn Backend> {
        self.device.read().0.backend.clone()
    }

    /// How the device was reached.
    pub(crate) fn route(&self) -> Route {
        self.device.read().1.clone()
    }

    pub fn has_opened(&self) -> bool {
        self.home.lock().is_some()
    }

    pub(crate) fn home(&self) -> Home {
        self.home.lock().clone().unwrap_or_default()
    }

    pub(crate) fn settle_on(&self, home: Home) {
        *self.home.lock() = Some(home);
        self.recorder.lock().begin();
    }

    /// Replaces a backend whose device has gone.
    pub(crate) async fn reconnect(&self, order: &ParsedOrder) -> Result<()> {
        let _ = self.release_device().await;
        let wire = self.store.wire.log.clone();
        let connected = self.connector.connect(&self.name, order, self.store.clone(), wire).await?;
        *self.device.write() = (connected, order.invocation.device.route.clone());
        self.refs.lock().await.forget_elements();
        let filming = self.audience.borrow().picture_watchers > 0;
        self.backend().stream_pictures(filming).await
    }

    async fn release_device(&self) -> Result<()> {
        let released = self.backend().close().await;
        self.device.write().0.claim.take();
        self.store.flush_wire_log();
        released
    }

    /// Reads the screen now. Every tree that anyone sees comes from here.
    pub(crate) async fn look(&self, scrutiny: Scrutiny) -> Result<Arc<Tree>> {
        let looking = async {
            let mut refs = self.refs.lock().await;
            if let Some(tree) = self.backend().look(scrutiny).await? {
                refs.expect_edit(self.entries.lock().being_edited());
                let tree = refs.assign(tree);
                self.store.mask_passwords_in(&tree);
                self.store.change(|history| history.see(Arc::new(tree)));
            }
            Ok(self.store.tree())
        };
        let seen =
            tokio::time::timeout(LOOK_WITHIN, looking).await.unwrap_or_else(|_| Err(stuck()));
        self.note_sight(seen.as_ref().err());
        seen
    }

    /// Where the app is now. Empty on a phone.
    pub(crate) fn address(&self) -> String {
        let history = self.store.history();
        let latest = history.signs.iter().rev().find_map(|(_, sign)| sign.address());
        latest.unwrap_or(&history.tree.screen.url).into()
    }

    /// Whether the last look went unanswered.
    pub(crate) fn is_stuck(&self) -> bool {
        *self.blindness.lock() == Some(stuck().message_and_hint())
    }

    pub(crate) fn note_sight(&self, blindness: Option<&Failure>) {
        let blindness = blindness.map(Failure::message_and_hint);
        if std::mem::replace(&mut *self.blindness.lock(), blindness.clone()) != blindness {
            self.store.announce();
        }
    }

    pub fn status(&self) -> Status {
        let backend = self.backend();
        let device = backend.device();
        let (script_path, unsaved) = {
            let script = &self.recorder.lock().script;
            (script.path().display().to_string(), script.trouble())
        };
        let (app, blindness) = (self.home().app, self.blindness.lock().clone());
        let dialog = backend.dialog();
        let lacking = commands::all()
            .filter_map(|spec| Some((spec.name.into(), why_not(&*backend, spec)?.into())));
        let status = Status {
            session: self.name.clone(),
            opened_by: self.control.opener.name.clone(),
            platform: device.platform.to_string(),
            device: device.name,
            trouble: unsaved
                .or(blindness.filter(|_| dialog.is_none()))
                .or(backend.obstruction().as_ref().map(Failure::message_and_hint)),
            lacking: lacking.collect(),
            sourceless: self.store.sourceless.lock().clone(),
            reports_long_tasks: backend.traits().reports_long_tasks,
            control: self.control.status(),
            app,
            script_path,
            dialog,
        };
        self.store.masked(status)
    }

    pub async fn close(&self) -> Result<Output> {
        // First, so that those who wait hear of a close and not of a lost device.
        self.closed.cancel();
        let video = self.video.lock().take();
        if let Some(video) = video {
            let _ = video.finish().await;
        }
        let released = self.release_device().await;
        self.store.flush_log();
        self.write_notes(NOTES_REVISED);
        let (saved, path) = {
            let script = &mut self.recorder.lock().script;
            (script.finish(), script.path().display().to_string())
        };
        saved?;
        let closed = format!("Closed {}. The script is {path}", self.name);
        released
            .map_err(|failure| Failure { message: format!("{closed}\n{failure}"), ..failure })?;
        Ok(Output::new(closed).with(json!({ "session": self.name, "scriptPath": path })))
    }

    /// Ends a session whose first `open` failed, and leaves nothing behind.
    pub async fn discard(&self) {
        let _ = self.release_device().await;
        self.closed.cancel();
        let _ = std::fs::remove_dir_all(&self.dir);
    }
}

pub(crate) fn stuck() -> Failure {
    Failure::failed("The app does not answer; it may be stuck.")
        .hint("Wait for it. `reload` ends a page's script, and `close` the session.")
        .reason(interruption::STUCK)
}

/// Why a device cannot run a command of the table.
pub(crate) fn why_not(backend: &dyn Backend, spec: &Spec) -> Option<&'static str> {
    backend.supports(spec.needs()?).err()
}

/// A folder for this run of the session, so that no earlier recording is overwritten.
fn fresh_dir(home: &Path) -> Result<PathBuf> {
    let stamp = files::timestamp();
    let mut names = (1..).map(|count| {
        home.join(if count == 1 { stamp.clone() } else { format!("{stamp}-{count}") })
    });
    let dir = names.find(|dir| !dir.exists()).unwrap_or_default();
    files::make_dir(&dir).map(|()| dir)
}
