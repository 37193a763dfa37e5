//! The one way in which the CLI, console, runner and MCP server reach a session.

mod connection;
mod preparing;
pub mod remote;
mod saving;
mod secrets;

use crate::protocol::SessionList;
use std::path::PathBuf;
use tapdeck_core::commands::device::DeviceCommand;

use tapdeck_core::commands::{Action, Category, Command, SessionChoice};
use tapdeck_core::failure::{Delivery, Failure, Result, interruption};
use tapdeck_core::text;

pub use self::connection::{Connection, Hangup, cut_off, dial};
pub use self::preparing::environment;
pub use self::remote::{Place, RELAY, relay};
pub use self::secrets::known as known_secrets;
use crate::paths;
use crate::protocol::{Call, OTHER_VERSION, Op, VERSION};
use tapdeck_session::files;
use tapdeck_session::{Identity, NamedSecret, Output, Reply, Role, RunOptions};

const LONGEST_SESSION_NAME: usize = 64;

/// Which session, in which daemon, and who is asking.
#[derive(Clone, Debug)]
pub struct Address {
    pub place: Place,
    pub state_dir: PathBuf,
    pub session: String,
    pub identity: Identity,
}

impl Address {
    pub fn new(choice: &SessionChoice, name: &str, role: Role) -> Result<Self> {
        let chosen = choice.name.clone().or_else(|| paths::variable("TAPDECK_SESSION"));
        let session = chosen.map_or_else(default_session, Ok)?;
        if !(1..=LONGEST_SESSION_NAME).contains(&session.len())
            || session.starts_with('.')
            || !session.chars().all(fits_session_name)
        {
            let failure =
                Failure::invalid(format!("{} cannot name a session.", text::quote(&session)));
            return Err(failure.hint(format!(
                "Use up to {LONGEST_SESSION_NAME} letters, digits, `-`, `_` and `.`."
            )));
        }
        Ok(Self {
            place: Place::named_by(choice)?,
            state_dir: paths::state_dir(choice.state_dir.as_deref())?,
            session,
            identity: Identity { name: name.into(), role, instance: 0 },
        })
    }

    pub fn call(&self, op: Op) -> Call {
        Call {
            version: VERSION.into(),
            session: self.session.clone(),
            client: self.identity.clone(),
            op,
        }
    }
}

fn fits_session_name(c: char) -> bool {
    c.is_alphanumeric() || "-_.".contains(c)
}

/// One for each git worktree, or else each directory.
fn default_session() -> Result<String> {
    let here = paths::absolute(".")?;
    let root = here.ancestors().find(|dir| dir.join(".git").exists()).unwrap_or(&here);
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let name: String = name
        .trim_start_matches('.')
        .chars()
        .filter(|&c| c.is_ascii() && fits_session_name(c))
        .take(32)
        .collect();
    Ok(format!("{name}-{:06x}", files::fingerprint(root.as_os_str().as_encoded_bytes()) >> 40))
}

pub struct Client {
    pub address: Address,
    pub hangup: Hangup,
    /// Secrets besides the named ones, such as a password given with `-e`.
    pub secrets: Vec<NamedSecret>,
    connection: Option<Connection>,
}

impl Client {
    pub fn new(address: Address) -> Self {
        Self { address, hangup: Hangup::default(), secrets: Vec::new(), connection: None }
    }

    /// Runs an action, and writes the file that it produces.
    pub fn run(&mut self, action: Action, options: RunOptions) -> Reply {
        let parsed = action.parse();
        let mut reply = self.fetch(action, options);
        reply.result = reply.result.and_then(|output| saving::save(&parsed?, output));
        reply
    }

    /// Runs an action, and leaves any file in the reply.
    pub fn fetch(&mut self, action: Action, options: RunOptions) -> Reply {
        let acts = action.category() == Category::Acts;
        let mut reply = self.send(action, options).unwrap_or_else(|failure| Err(failure).into());
        if let Err(failure) = &mut reply.result
            && acts
            && failure.delivery().is_none()
        {
            let delivery = if failure.has_reason(interruption::CONNECTION_LOST) {
                Delivery::MaybeSent
            } else {
                Delivery::NotSent
            };
            failure.details.insert("delivery".into(), delivery.to_string().into());
        }
        reply
    }

    fn send(&mut self, action: Action, options: RunOptions) -> Result<Reply> {
        let command = action.parse()?.command;
        let starts_daemon = action.can_run_alone() || matches!(command, Command::ListSessions);
        let order = preparing::order(action, &command, options, &self.secrets)?;
        let reply = self.exchange(Op::Run(Box::new(order), None), starts_daemon);
        let is_other_version =
            reply.result.as_ref().is_err_and(|failure| failure.has_reason(OTHER_VERSION));
        Ok(if is_other_version && matches!(command, Command::Device(DeviceCommand::Close { .. })) {
            self.exchange(Op::Close, false)
        } else {
            reply
        })
    }

    pub fn list_sessions(&mut self) -> Result<SessionList> {
        self.run(Action::new("session", [("action", "list")])?, RunOptions::default())
            .result?
            .read()
    }

    pub fn ask(&mut self, op: Op) -> Result<Output> {
        self.exchange(op, false).result
    }

    /// Cleans up, also after a cancel.
    pub fn close_session(&mut self) {
        self.hangup.reset();
        let _ = self.ask(Op::Close);
    }

    /// For a session whose recording nobody asked for.
    pub fn discard_session(&mut self) {
        self.close_session();
        let _ = std::fs::remove_dir_all(paths::session_home(
            &self.address.state_dir,
            &self.address.session,
        ));
    }

    fn exchange(&mut self, op: Op, starts_daemon: bool) -> Reply {
        if self.address.place == Place::Here {
            self.exchange_once(op, starts_daemon)
        } else {
            self.exchange_remote(op, starts_daemon)
        }
    }

    /// Has the daemon close the session once the returned connection ends, however this program
    /// does.
    pub fn hold(&self, erases: bool) -> Result<Connection> {
        let mut connection = Connection::open(&self.address, true)?;
        connection.send(&self.address.call(Op::Hold { erases }))?;
        connection.receive::<Reply>()?.result.map(|_| connection)
    }

    pub fn release(&self, mut hold: Connection) {
        let _ = hold.send(&self.address.call(Op::Seen));
    }

    fn exchange_once(&mut self, op: Op, starts_daemon: bool) -> Reply {
        let attempt = || {
            let mut connection = match self.connection.take().filter(Connection::is_open) {
                Some(connection) => connection,
                None => Connection::open(&self.address, starts_daemon)?,
            };
            self.hangup.attach(&connection)?;
            connection.send(&self.address.call(op))?;
            let reply = connection.receive()?;
            self.connection = Some(connection);
            Ok(reply)
        };
        attempt().unwrap_or_else(|failure| Err(failure).into())
    }
}
