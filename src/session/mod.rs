//! A session: one app on one device, with everything seen and done there.

mod aim;
mod commands;
mod consent;
mod control;
mod devices;
mod export;
mod feed;
mod finding;
mod history;
mod inspection;
mod log_file;
mod outcome;
mod pacing;
mod recording;
mod run;
mod secrecy;
mod store;
mod video;
mod watching;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use serde_json::json;
use tapdeck_backends::{Backend, Scrutiny};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::feed::Status;
use tapdeck_core::tree::{Refs, States, Tree};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::control::Control;
use self::devices::Claim;
pub use self::devices::{DEMO, Devices, choose as choose_device, phones, wants_web};
pub use self::feed::Feed;
use self::recording::Recording;
use self::store::Store;
use crate::files;
use crate::protocol::{Identity, Order, Output};

/// A look that takes longer means that the app is stuck.
const LOOK_WITHIN: Duration = Duration::from_secs(20);

pub struct Session {
    name: String,
    dir: PathBuf,
    devices: Arc<Devices>,
    /// Replaced when `open` follows a crash.
    backend: RwLock<Arc<dyn Backend>>,
    claim: Mutex<Option<Claim>>,
    store: Arc<Store>,
    recording: Arc<Mutex<Recording>>,
    refs: tokio::sync::Mutex<Refs>,
    /// Held by the action that is running. Waiters get it in order of arrival.
    turn: Arc<tokio::sync::Mutex<()>>,
    control: Control,
    audience: watch::Sender<watching::Audience>,
    video: Mutex<Option<video::Video>>,
    memory: Mutex<Memory>,
    pub closed: CancellationToken,
}

/// What one command leaves for a later one.
#[derive(Default)]
struct Memory {
    /// What the session was opened on.
    app: Option<String>,
    /// Where an agent may enter secrets.
    origin: String,
    /// For `snapshot --diff`.
    last_snapshot: Option<Arc<Tree>>,
    typing: Option<commands::Typing>,
    /// Why the last look failed.
    blindness: Option<String>,
    /// The fingerprints of the script before and after a far user's latest edit.
    adopted: Option<(u64, u64)>,
    /// How the device was reached: the values of [`ROUTE_FLAGS`].
    route: Route,
}

/// The flags of `open` that say how to reach a device.
pub const ROUTE_FLAGS: [&str; 5] = ["grid", "cdp", "via", "wda", "agent-device-session"];
type Route = [Option<String>; ROUTE_FLAGS.len()];

fn route_of(open: &tapdeck_core::commands::Action) -> Route {
    ROUTE_FLAGS.map(|flag| open.get(flag).map(String::from))
}

impl Session {
    /// Connects to the device that an `open` asks for. The `open` itself is run afterwards.
    pub async fn start(
        name: &str,
        home: &Path,
        order: &Order,
        opener: &Identity,
        devices: Arc<Devices>,
        stopped: watch::Sender<bool>,
    ) -> Result<Arc<Self>> {
        let dir = fresh_dir(home)?;
        let store = Arc::new(Store::new(dir.join("app.log")));
        let parts = async {
            let chosen = order.action.get("save-script").map(|path| (PathBuf::from(path), order.action.has("force")));
            let recording = Recording::new(dir.join("script.ad"), chosen)?;
            Ok::<_, Failure>((recording, devices.connect(name, order, store.clone()).await?))
        };
        let (mut recording, (backend, claim)) = parts.await.inspect_err(|_| drop(std::fs::remove_dir_all(&dir)))?;
        recording.begin(backend.device().platform);
        let session = Arc::new(Self {
            name: name.into(),
            backend: RwLock::new(backend),
            claim: claim.into(),
            recording: Arc::new(recording.into()),
            control: Control::new(opener.clone(), stopped, store.clone()),
            refs: Default::default(),
            turn: Default::default(),
            audience: Default::default(),
            video: Default::default(),
            memory: Memory { route: route_of(&order.action), ..Memory::default() }.into(),
            closed: CancellationToken::new(),
            dir,
            devices,
            store,
        });
        tokio::spawn(session.clone().keep_watch());
        Ok(session)
    }

    fn backend(&self) -> Arc<dyn Backend> {
        self.backend.read().clone()
    }

    pub fn has_opened(&self) -> bool {
        self.memory.lock().app.is_some()
    }

    /// Reads the screen now. Every tree that anyone sees comes from here.
    async fn look(&self, scrutiny: Scrutiny) -> Result<Arc<Tree>> {
        let looking = async {
            let mut refs = self.refs.lock().await;
            if let Some(tree) = self.backend().look(scrutiny).await? {
                let tree = refs.assign(tree);
                for field in tree.nodes().iter().filter(|node| node.is(States::PASSWORD)) {
                    self.store.secrets.write().glimpse(field.raw_value());
                }
                self.store.change(|history| history.see(Arc::new(tree)));
            }
            Ok(self.store.tree())
        };
        let stuck = || {
            Failure::failed("The app does not answer; it may be stuck.")
                .hint("Wait for it, or `close` the session and open it again.")
        };
        let seen = tokio::time::timeout(LOOK_WITHIN, looking).await.unwrap_or_else(|_| Err(stuck()));
        let blindness = seen.as_ref().err().map(Failure::message_and_hint);
        if std::mem::replace(&mut self.memory.lock().blindness, blindness.clone()) != blindness {
            self.store.announce();
        }
        seen
    }

    pub fn status(&self) -> Status {
        let backend = self.backend();
        let device = backend.device();
        let (script_path, unsaved) = {
            let recording = self.recording.lock();
            (recording.path().display().to_string(), recording.trouble())
        };
        let (app, blindness) = {
            let memory = self.memory.lock();
            (memory.app.clone().unwrap_or_default(), memory.blindness.clone())
        };
        let dialog = backend.dialog();
        let lacking = tapdeck_core::commands::all()
            .filter_map(|command| Some((command.name.into(), backend.lacks(command.name)?.into())));
        let status = Status {
            session: self.name.clone(),
            opened_by: self.control.opener.name.clone(),
            platform: device.platform.into(),
            device: device.name,
            trouble: unsaved
                .or(blindness.filter(|_| dialog.is_none()))
                .or(backend.obstruction().as_ref().map(Failure::message_and_hint)),
            lacking: lacking.collect(),
            sourceless: self.store.sourceless.lock().clone(),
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
        let released = self.backend().close().await;
        self.claim.lock().take();
        self.store.log_file.lock().flush();
        let (saved, path) = {
            let mut recording = self.recording.lock();
            (recording.finish(), recording.path().display().to_string())
        };
        saved?;
        let closed = format!("Closed {}. The script is {path}", self.name);
        released.map_err(|failure| Failure { message: format!("{closed}\n{failure}"), ..failure })?;
        Ok(Output::new(closed).with(json!({ "session": self.name, "scriptPath": path })))
    }

    /// Ends a session whose first `open` failed, and leaves nothing behind.
    pub async fn discard(&self) {
        let _ = self.backend().close().await;
        self.claim.lock().take();
        self.closed.cancel();
        let _ = std::fs::remove_dir_all(&self.dir);
    }
}

/// A folder for this run of the session, so that no earlier recording is overwritten.
fn fresh_dir(home: &Path) -> Result<PathBuf> {
    let stamp = files::timestamp();
    let mut names = (1..).map(|count| home.join(if count == 1 { stamp.clone() } else { format!("{stamp}-{count}") }));
    let dir = names.find(|dir| !dir.exists()).unwrap_or_default();
    files::make_dir(&dir).map(|()| dir)
}
