//! A connection to the daemon, which is started if a command needs one.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tapdeck_core::failure::{Failure, Result, interruption};

use super::{Address, Place, remote};
use crate::paths;
use crate::protocol::{Call, DAEMON_ARGUMENT, LARGEST_CALL, no_session};
use tapdeck_session::files;

const STARTS_WITHIN: Duration = Duration::from_secs(10);

pub struct Connection {
    stream: BufReader<UnixStream>,
}

/// Lets another thread cancel what a client is waiting for.
#[derive(Clone, Default)]
pub struct Hangup(Arc<Mutex<(Option<UnixStream>, bool)>>);

impl Hangup {
    /// The daemon sees the end of our input, stops waiting, and still answers.
    pub fn cancel(&self) {
        let (stream, cancelled) = &mut *self.0.lock();
        *cancelled = true;
        if let Some(stream) = stream.take() {
            let _ = stream.shutdown(Shutdown::Write);
        }
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.lock().1
    }

    pub fn reset(&self) {
        self.0.lock().1 = false;
    }

    pub fn attach(&self, connection: &Connection) -> Result<()> {
        let (stream, cancelled) = &mut *self.0.lock();
        *stream = connection.stream.get_ref().try_clone().ok();
        if *cancelled { Err(Failure::cancelled()) } else { Ok(()) }
    }
}

impl Connection {
    pub fn open(address: &Address, start_daemon: bool) -> Result<Self> {
        let stream = match address.place {
            Place::Here => dial(&address.state_dir, start_daemon)?
                .ok_or_else(|| no_session(&address.session))?,
            _ => remote::connect(address, start_daemon)?,
        };
        Ok(Self { stream: BufReader::with_capacity(1 << 16, stream) })
    }

    /// Whether both ends are still there. An empty write fails once either has hung up.
    pub fn is_open(&self) -> bool {
        self.stream.get_ref().write(&[]).is_ok()
    }

    pub fn send(&mut self, call: &Call) -> Result<()> {
        let mut line = serde_json::to_vec(call)
            .map_err(|error| Failure::invalid(format!("The command cannot be sent: {error}.")))?;
        if line.len() >= LARGEST_CALL {
            return Err(Failure::invalid("The command is larger than the limit of 16 MB.")
                .hint("Send less at once."));
        }
        line.push(b'\n');
        self.stream.get_mut().write_all(&line).map_err(|_| cut_off())
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut line = String::new();
        self.stream.read_line(&mut line).map_err(|_| cut_off())?;
        serde_json::from_str(&line).map_err(|_| cut_off())
    }
}

/// The daemon of this machine, if one runs or may be started.
pub fn dial(state_dir: &Path, start_daemon: bool) -> Result<Option<UnixStream>> {
    let socket = paths::socket(state_dir)?;
    match UnixStream::connect(&socket) {
        Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
            Err(files::cannot("reach", &socket, &error))
        }
        Err(_) if start_daemon => start(state_dir, &socket).map(Some),
        connected => Ok(connected.ok()),
    }
}

pub fn cut_off() -> Failure {
    Failure::failed("The connection to the daemon ended before it answered.")
        .hint(
            "The recording is kept. If the session is still there, `events` shows what ran; else \
             `tapdeck open` starts another.",
        )
        .reason(interruption::CONNECTION_LOST)
}

fn start(state_dir: &Path, socket: &Path) -> Result<UnixStream> {
    files::make_dir(state_dir)?;
    let program = std::env::current_exe()
        .map_err(|error| files::cannot("find", Path::new("tapdeck"), &error))?;
    let mut command = Command::new(&program);
    command.arg(DAEMON_ARGUMENT).arg(state_dir).current_dir("/").env_clear();
    command.envs(["TZ"].into_iter().filter_map(|name| Some((name, paths::variable(name)?))));
    let spawned = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
    let mut daemon = spawned.map_err(|error| files::cannot("start", &program, &error))?;
    let deadline = Instant::now() + STARTS_WITHIN;
    while Instant::now() < deadline {
        if let Ok(stream) = UnixStream::connect(socket) {
            std::thread::spawn(move || daemon.wait());
            return Ok(stream);
        }
        // It exits with success if another daemon won the race.
        if daemon.try_wait().is_ok_and(|status| status.is_some_and(|status| !status.success())) {
            let mut said = String::new();
            if let Some(mut errors) = daemon.stderr.take() {
                let _ = errors.read_to_string(&mut said);
            }
            return Err(serde_json::from_str(&said).unwrap_or_else(|_| {
                Failure::unexpected(format!("The daemon did not start: {}", said.trim()))
            }));
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Err(Failure::failed("The daemon did not start in time.")
        .hint(format!("See the log in {}.", state_dir.join("logs").display())))
}
