//! The open sessions, and the commands that begin, end or list them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tapdeck_backends::{WireLog, bridge, text_of, unsent};
use tapdeck_core::commands::{Category, Command};
use tapdeck_core::failure::{Failure, Result};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::devices::Devices;
use super::outcomes::Outcomes;
use super::transfers::Transfers;
use crate::paths;
use crate::protocol::{RemoteOrder, SessionList, SessionSummary, no_session};
use tapdeck_session::{Identity, Order, Output, Reply};
use tapdeck_session::{ParsedOrder, Session};

const AGENT_DEVICE_ANSWERS_WITHIN: std::time::Duration = std::time::Duration::from_secs(1);

pub struct Sessions {
    state_dir: PathBuf,
    open: Mutex<BTreeMap<String, Arc<Session>>>,
    /// One `open` at a time for each name, so that two cannot both start a session.
    opening: Mutex<BTreeMap<String, Arc<tokio::sync::Mutex<()>>>>,
    pub devices: Arc<Devices>,
    pub outcomes: Outcomes,
    /// The person has stopped everything.
    stopped: watch::Sender<bool>,
    pub stopping: CancellationToken,
}

/// It becomes the name of a folder.
pub fn check_name(name: &str) -> Result<()> {
    match name.starts_with('.') || name.contains('/') || name.is_empty() {
        true => Err(Failure::invalid("That cannot name a session.")
            .hint("Use letters, digits, `-` and `_`.")),
        false => Ok(()),
    }
}

impl Sessions {
    pub fn new(state_dir: &Path) -> Self {
        Self {
            state_dir: state_dir.into(),
            open: Mutex::default(),
            opening: Mutex::default(),
            devices: Arc::new(Devices::new(state_dir)),
            outcomes: Outcomes::default(),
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

    pub async fn run(
        &self,
        name: &str,
        order: Order,
        client: &Identity,
        cancel: &CancellationToken,
    ) -> Reply {
        let command = order.action.name();
        let reply = match order.parse() {
            Ok(order) => self.route(name, &order, client, cancel).await,
            Err(failure) => Err(failure).into(),
        };
        if let Err(failure) = &reply.result {
            tracing::info!(session = name, command, code = %failure.code, "failed");
        }
        reply
    }

    async fn route(
        &self,
        name: &str,
        parsed: &ParsedOrder,
        client: &Identity,
        cancel: &CancellationToken,
    ) -> Reply {
        match (&parsed.invocation.command, self.get(name)) {
            (Command::ListSessions, _) => Ok(self.list(name, &parsed.order).await).into(),
            (Command::ListDevices, _) => self.devices.list(parsed).await.into(),
            (Command::Boot { .. }, _) => self.devices.boot(parsed).await.into(),
            (Command::Shutdown, _) => self.devices.shut_down(name, parsed).await.into(),
            (command, _) if command.as_open().is_some() => {
                self.open(name, parsed, client, cancel).await
            }
            (_, Ok(session)) => session.run(parsed, client, cancel).await,
            (Command::Device(command), _) if parsed.order.action.can_run_alone() => {
                self.devices.visit(name, parsed, command).await.into()
            }
            (_, Err(failure)) => Err(failure).into(),
        }
    }

    pub fn transfers(&self, name: &str) -> Result<Transfers> {
        Transfers::of(&self.state_dir, name)
    }

    /// Runs an order from another machine at most once, and keeps its reply in case the connection
    /// has dropped.
    pub async fn run_remote(
        &self,
        name: &str,
        mut order: Order,
        remote: RemoteOrder,
        client: &Identity,
        cancel: &CancellationToken,
    ) -> Reply {
        let earlier = self.get(name).ok();
        let is_upload = order
            .action
            .parse()
            .is_ok_and(|parsed| matches!(parsed.command, Command::Upload { .. }));
        let is_step = matches!(order.action.category(), Category::Acts | Category::Checks);
        let mut preparing = || {
            let outcome = is_step
                .then(|| {
                    self.outcomes.begin(name, remote.id).ok_or_else(|| {
                        Failure::failed("This order came too late, or twice.")
                            .hint("`events` shows whether it ran.")
                    })
                })
                .transpose()?;
            let transfers = self.transfers(name)?;
            transfers.localize(&mut order, &remote)?;
            if let Some((session, edit)) = earlier.as_ref().zip(remote.edit.as_ref()) {
                session.adopt(edit)?;
            }
            Ok((outcome, transfers))
        };
        let (outcome, transfers) = match preparing() {
            Ok(prepared) => prepared,
            Err(failure) => return Err(unsent(failure)).into(),
        };
        let mut reply = self.run(name, order, client, cancel).await;
        reply.script = self
            .get(name)
            .ok()
            .or(earlier.clone())
            .filter(|_| remote.wants_script)
            .map(|session| session.script());
        // A page reads a file only when its form is sent.
        transfers.remove(remote.uploads.values().filter(|_| !is_upload));
        if earlier.is_some_and(|session| session.closed.is_cancelled()) {
            transfers.remove_all();
        }
        if let Some(outcome) = outcome {
            outcome.send_replace(serde_json::json!(reply));
        }
        reply
    }

    /// Closes a session, also one that is still opening, and may leave nothing of it.
    pub async fn abandon(&self, name: &str, erases: bool) {
        let (gate, Ok(transfers)) = (self.gate(name), self.transfers(name)) else { return };
        let _alone = gate.lock().await;
        if let Ok(session) = self.get(name) {
            let _ = session.close().await;
        }
        transfers.remove_all();
        if erases {
            let _ = std::fs::remove_dir_all(paths::session_home(&self.state_dir, name));
        }
    }

    fn gate(&self, name: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut opening = self.opening.lock();
        opening.retain(|_, gate| Arc::strong_count(gate) > 1);
        opening.entry(name.into()).or_default().clone()
    }

    async fn open(
        &self,
        name: &str,
        order: &ParsedOrder,
        client: &Identity,
        cancel: &CancellationToken,
    ) -> Reply {
        let gate = self.gate(name);
        let alone = gate.lock().await;
        if let Ok(session) = self.get(name) {
            drop(alone);
            return session.run(order, client, cancel).await;
        }
        // A grid may keep us waiting for minutes.
        let starting = Box::pin(self.start(name, order, client));
        let started = if order.invocation.device.route.grid.is_some() {
            cancel.run_until_cancelled(starting).await
        } else {
            Some(starting.await)
        };
        let session = match started.unwrap_or_else(|| Err(Failure::cancelled())) {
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

    async fn start(
        &self,
        name: &str,
        order: &ParsedOrder,
        client: &Identity,
    ) -> Result<Arc<Session>> {
        check_name(name)?;
        let state_dir = self.state_dir.clone();
        tokio::task::spawn_blocking(move || super::housekeeping::prune_logs(&state_dir));
        let home = paths::session_home(&self.state_dir, name);
        Session::start(name, &home, order, client, self.devices.clone(), self.stopped.clone()).await
    }

    async fn list(&self, name: &str, order: &Order) -> Output {
        // A lessee sees only its own.
        let only = order.options.fence.map(|_| name);
        let asking = tokio::time::timeout(AGENT_DEVICE_ANSWERS_WITHIN, async {
            bridge::Daemon::of(&order.environment(WireLog::default())).sessions().await
        });
        let mut theirs = asking.await.ok().and_then(Result::ok).unwrap_or_default();
        theirs.retain(|session| {
            only.is_none() && !text_of(&session["address"]).starts_with("tapdeck-")
        });
        let joinable = theirs.iter().map(|session| {
            format!(
                "agent-device's {}  {}",
                text_of(&session["address"]),
                text_of(&session["platform"])
            )
        });
        let statuses: Vec<_> = self
            .live()
            .iter()
            .filter(|(name, _)| only.is_none_or(|only| only == *name))
            .map(|(_, session)| session.status())
            .collect();
        let lines = statuses.iter().map(|status| {
            format!(
                "{}  {}  {}  {}",
                status.session, status.platform, status.app, status.script_path
            )
        });
        let output = Output::lines(lines.chain(joinable), "No sessions are open.");
        let sessions = statuses.into_iter().map(|status| SessionSummary {
            name: status.session,
            platform: status.platform,
            device: status.device,
            app: status.app,
            script_path: status.script_path,
            opened_by: status.opened_by,
            consoles: status.control.consoles,
            taken_over: status.control.taken_over,
        });
        output.with(SessionList { sessions: sessions.collect(), agent_device_sessions: theirs })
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
