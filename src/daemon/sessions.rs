//! The open sessions, and the commands that begin, end or list them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tapdeck_backends::{Environment, bridge, text_of, unsent};
use tapdeck_core::failure::{Failure, Result};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::client::no_session;
use crate::protocol::{Identity, Order, Output, Reply};
use crate::session::{Devices, Session};

const AGENT_DEVICE_ANSWERS_WITHIN: std::time::Duration = std::time::Duration::from_secs(1);

pub struct Sessions {
    state_dir: PathBuf,
    open: Mutex<BTreeMap<String, Arc<Session>>>,
    /// One `open` at a time for each name, so that two cannot both start a session.
    opening: Mutex<BTreeMap<String, Arc<tokio::sync::Mutex<()>>>>,
    pub devices: Arc<Devices>,
    /// The person has stopped everything.
    stopped: watch::Sender<bool>,
    pub stopping: CancellationToken,
}

impl Sessions {
    pub fn new(state_dir: &Path) -> Self {
        Self {
            state_dir: state_dir.into(),
            open: Mutex::default(),
            opening: Mutex::default(),
            devices: Arc::new(Devices::new(state_dir)),
            stopped: watch::Sender::default(),
            stopping: CancellationToken::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.live().is_empty()
    }

    pub fn get(&self, name: &str) -> Result<Arc<Session>> {
        self.live().get(name).cloned().ok_or_else(|| no_session(name))
    }

    fn live(&self) -> parking_lot::MutexGuard<'_, BTreeMap<String, Arc<Session>>> {
        let mut open = self.open.lock();
        open.retain(|_, session| !session.closed.is_cancelled());
        open
    }

    pub async fn run(&self, name: &str, order: Order, client: &Identity, cancel: &CancellationToken) -> Reply {
        let command = order.action.name();
        let reply = match (command, order.action.verb()) {
            ("session", "list") => Ok(self.list(&order.environment).await).into(),
            ("devices", _) => self.devices.list(&order).await.into(),
            ("boot" | "shutdown", _) => self.devices.power(name, &order).await.into(),
            ("open", _) => self.open(name, order, client, cancel).await,
            _ => match self.get(name) {
                Ok(session) => session.run(order, client, cancel).await,
                Err(_) if order.action.can_run_alone() => self.devices.visit(name, &order).await.into(),
                Err(failure) => Err(failure).into(),
            },
        };
        if let Err(failure) = &reply.result {
            tracing::info!(session = name, command, code = %failure.code, "failed");
        }
        reply
    }

    async fn open(&self, name: &str, order: Order, client: &Identity, cancel: &CancellationToken) -> Reply {
        let gate = {
            let mut opening = self.opening.lock();
            opening.retain(|_, gate| Arc::strong_count(gate) > 1);
            opening.entry(name.into()).or_default().clone()
        };
        let alone = gate.lock().await;
        if let Ok(session) = self.get(name) {
            drop(alone);
            return session.run(order, client, cancel).await;
        }
        let session = match self.start(name, &order, client).await {
            Ok(session) => session,
            Err(failure) => return Err(unsent(failure)).into(),
        };
        let reply = session.run(order, client, cancel).await;
        if session.has_opened() && !self.stopping.is_cancelled() {
            self.open.lock().insert(name.into(), session);
        } else {
            session.discard().await;
        }
        reply
    }

    async fn start(&self, name: &str, order: &Order, client: &Identity) -> Result<Arc<Session>> {
        if name.starts_with('.') || name.contains('/') || name.is_empty() {
            return Err(Failure::invalid("That cannot name a session."));
        }
        let state_dir = self.state_dir.clone();
        tokio::task::spawn_blocking(move || super::housekeeping::prune_logs(&state_dir));
        let home = self.state_dir.join("sessions").join(name);
        Session::start(name, &home, order, client, self.devices.clone(), self.stopped.clone()).await
    }

    async fn list(&self, environment: &Environment) -> Output {
        let asking = tokio::time::timeout(AGENT_DEVICE_ANSWERS_WITHIN, async {
            bridge::Daemon::of(environment).sessions().await
        });
        let mut theirs = asking.await.ok().and_then(Result::ok).unwrap_or_default();
        theirs.retain(|session| !text_of(&session["address"]).starts_with("tapdeck-"));
        let joinable = theirs.iter().map(|session| {
            format!("agent-device's {}  {}", text_of(&session["address"]), text_of(&session["platform"]))
        });
        let statuses: Vec<_> = self.live().values().map(|session| session.status()).collect();
        let lines = statuses
            .iter()
            .map(|status| format!("{}  {}  {}  {}", status.session, status.platform, status.app, status.script_path));
        let sessions = statuses.iter().map(|status| {
            serde_json::json!({ "name": status.session, "platform": status.platform, "device": status.device, "app": status.app, "scriptPath": status.script_path, "openedBy": status.opened_by, "consoles": status.control.consoles })
        });
        Output::lines(lines.chain(joinable), "No sessions are open.")
            .with(serde_json::json!({ "sessions": sessions.collect::<Vec<_>>(), "agentDeviceSessions": theirs }))
    }

    /// Returns a line for each, which says where its script is.
    pub async fn close_all(&self) -> Vec<String> {
        let sessions = std::mem::take(&mut *self.live());
        join_all(sessions.values().map(|session| session.close()))
            .await
            .into_iter()
            .map(|closed| closed.map_or_else(|failure| failure.report(), |output| output.text))
            .collect()
    }
}
