//! The one way in which the CLI, console, runner and MCP server reach a session.

mod connection;
pub mod far;
mod secrets;

use std::path::{Path, PathBuf};

use base64::prelude::*;
use tapdeck_backends::Environment;
use tapdeck_core::commands::{Action, Effect, Kind};
use tapdeck_core::failure::{Code, Delivery, Failure, Result, interruption};
use tapdeck_core::text;

pub use self::connection::{Connection, Hangup, cut_off, dial};
pub use self::far::{Place, RELAY, relay};
pub use self::secrets::known as known_secrets;
use crate::files;
use crate::protocol::{Call, File, Identity, Manner, OTHER_VERSION, Op, Order, Output, Reply, Role, Secret, VERSION};

const LONGEST_SESSION_NAME: usize = 64;
const LARGEST_PAYLOAD: usize = 60_000;

/// Which session, in which daemon, and who is asking.
#[derive(Clone, Debug)]
pub struct Address {
    pub place: Place,
    pub state_dir: PathBuf,
    pub session: String,
    pub identity: Identity,
}

impl Address {
    /// Takes `--session` and `--state-dir` from the command line.
    pub fn new(command_line: &Action, name: &str, role: Role) -> Result<Self> {
        let chosen = command_line.get("session").map(String::from).or_else(|| files::variable("TAPDECK_SESSION"));
        let session = chosen.map_or_else(default_session, Ok)?;
        if !(1..=LONGEST_SESSION_NAME).contains(&session.len())
            || session.starts_with('.')
            || !session.chars().all(fits_session_name)
        {
            let failure = Failure::invalid(format!("{} cannot name a session.", text::quote(&session)));
            return Err(failure.hint(format!("Use up to {LONGEST_SESSION_NAME} letters, digits, `-`, `_` and `.`.")));
        }
        Ok(Self {
            place: Place::named_by(command_line)?,
            state_dir: files::state_dir(command_line.get("state-dir"))?,
            session,
            identity: Identity { name: name.into(), role },
        })
    }

    pub fn call(&self, op: Op) -> Call {
        Call { version: VERSION.into(), session: self.session.clone(), client: self.identity.clone(), op }
    }
}

fn fits_session_name(c: char) -> bool {
    c.is_alphanumeric() || "-_.".contains(c)
}

/// One for each git worktree, or else each directory.
fn default_session() -> Result<String> {
    let here = files::absolute(".")?;
    let root = here.ancestors().find(|dir| dir.join(".git").exists()).unwrap_or(&here);
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let name: String =
        name.trim_start_matches('.').chars().filter(|&c| c.is_ascii() && fits_session_name(c)).take(32).collect();
    Ok(format!("{name}-{:06x}", files::fingerprint(root.as_os_str().as_encoded_bytes()) >> 40))
}

pub fn no_session(name: &str) -> Failure {
    Failure::new(Code::SessionNotFound, format!("No session is open as {}.", text::quote(name)))
        .hint("Start one with `tapdeck open URL`; `tapdeck session list` shows the others.")
}

pub struct Client {
    pub address: Address,
    pub hangup: Hangup,
    /// Secrets besides the named ones, such as a password given with `-e`.
    pub secrets: Vec<Secret>,
    connection: Option<Connection>,
}

impl Client {
    pub fn new(address: Address) -> Self {
        Self { address, hangup: Hangup::default(), secrets: Vec::new(), connection: None }
    }

    /// Runs an action, and writes the file that it produces.
    pub fn run(&mut self, action: Action, manner: Manner) -> Reply {
        let mut saved = action.clone();
        let mut reply = self.fetch(action, manner);
        reply.result = reply.result.and_then(|output| resolve_paths(&mut saved).and_then(|()| save(&saved, output)));
        reply
    }

    /// Runs an action, and leaves any file in the reply.
    pub fn fetch(&mut self, action: Action, manner: Manner) -> Reply {
        let (name, acts) = (action.name(), action.effect() == Effect::Acts);
        let starts_daemon = action.can_run_alone() || name == "session" && action.verb() == "list";
        let mut reply = match order(action, manner, &self.secrets) {
            Ok(order) => self.exchange(Op::Run(Box::new(order)), starts_daemon),
            Err(failure) => Err(failure).into(),
        };
        if name == "close" && reply.result.as_ref().is_err_and(|failure| failure.has_reason(OTHER_VERSION)) {
            reply = self.exchange(Op::Close, false);
        }
        if let Err(failure) = &mut reply.result
            && acts
            && failure.delivery().is_none()
        {
            let delivery =
                if failure.has_reason(interruption::CONNECTION_LOST) { Delivery::MaybeSent } else { Delivery::NotSent };
            failure.details.insert("delivery".into(), delivery.to_string().into());
        }
        reply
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
        let _ = std::fs::remove_dir_all(files::session_home(&self.address.state_dir, &self.address.session));
    }

    fn exchange(&mut self, op: Op, starts_daemon: bool) -> Reply {
        if self.address.place == Place::Here {
            self.exchange_once(op, starts_daemon)
        } else {
            self.exchange_far(op, starts_daemon)
        }
    }

    /// Has the daemon close the session once the returned connection ends, however this program does.
    pub fn hold(&self) -> Result<Connection> {
        let mut connection = Connection::open(&self.address, true)?;
        connection.send(&self.address.call(Op::Hold))?;
        connection.receive::<Reply>()?.result.map(|_| connection)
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

fn order(mut action: Action, manner: Manner, own_secrets: &[Secret]) -> Result<Order> {
    let written_files = action.list("files");
    resolve_paths(&mut action)?;
    for (written, file) in written_files.iter().zip(action.list("files")) {
        let reading = std::fs::File::open(&file).and_then(|mut file| std::io::Read::read(&mut file, &mut [0]));
        reading.map_err(|error| files::cannot("read", Path::new(written), &error))?;
    }
    if action.name() == "record" && action.verb() == "start" {
        check_film(Path::new(action.text("path")))?;
    }
    let names: Vec<&str> = action.fields().flat_map(|(_, value)| tapdeck_core::secrets::names_in(value)).collect();
    let secrets = if names.is_empty() { Vec::new() } else { [own_secrets, &secrets::known()?].concat() };
    let secrets = secrets.into_iter().filter(|secret| names.contains(&secret.name.as_str())).collect();
    if let Some(path) = action.get("capabilities") {
        if !action.has("grid") {
            return Err(Failure::invalid("--capabilities are for a grid.").hint("Name it with --grid URL."));
        }
        action.set("capabilities", files::read_text(&files::absolute(path)?, LARGEST_PAYLOAD)?);
    }
    if action.name() == "push" && !action.text("payload").trim_start().starts_with('{') {
        action.set("payload", files::read_text(&files::absolute(action.text("payload"))?, LARGEST_PAYLOAD)?);
    }
    let environment = if action.starts_programs() { environment() } else { Environment::new() };
    Ok(Order { manner, environment, secrets, ..Order::new(action) })
}

/// Before filming, since afterwards the film would be lost.
fn check_film(path: &Path) -> Result<()> {
    const WEBM: &[u8] = b"\x1a\x45\xdf\xa3";
    if !path.extension().is_some_and(|ending| ["mp4", "mov", "webm"].iter().any(|own| ending.eq_ignore_ascii_case(own)))
    {
        return Err(Failure::invalid("A film's name must end in .mp4, .mov or .webm."));
    }
    files::check_kind(path, |signature| signature.ends_with(b"ftyp") || signature.starts_with(WEBM))
}

/// What the programs that the daemon starts for us may see.
pub fn environment() -> Environment {
    let all =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let here = files::absolute(".").map(|here| ("PWD".into(), here.display().to_string()));
    all.filter(|(name, _)| !name.starts_with("TAPDECK_SECRET_") && !name.starts_with("AD_VAR_")).chain(here).collect()
}

/// The daemon has another working directory, so it is given only absolute paths.
fn resolve_paths(action: &mut Action) -> Result<()> {
    if action.name() == "record" && action.verb() == "start" && !action.has("path") {
        action.set("path", format!("recording-{}.mp4", files::timestamp()));
    }
    let mut failure = None;
    action.rewrite(|name, kind, value| match kind == Kind::Path || name == "files" {
        true => files::absolute(value)
            .map_err(|error| failure = Some(error))
            .map(|path| path.display().to_string())
            .unwrap_or_default(),
        false => value.into(),
    });
    failure.map_or(Ok(()), Err)
}

fn save(action: &Action, mut output: Output) -> Result<Output> {
    let Some(file) = output.file.take() else { return Ok(output) };
    let (stem, ending) = match (action.name(), action.text("area")) {
        ("screenshot", _) => ("screenshot", "png"),
        ("export", _) => ("session", "tapdeck"),
        ("session", _) => ("script", "ad"),
        (_, "cpu") => ("cpu", "cpuprofile"),
        (_, "memory") => ("memory", "heapsnapshot"),
        _ => ("trace", "json"),
    };
    let chosen = action.get("path").or(action.get("out")).map(PathBuf::from);
    let fresh = || {
        let names = (1..).map(|count| {
            format!(
                "{stem}-{}{}.{ending}",
                files::timestamp(),
                if count == 1 { String::new() } else { format!("-{count}") }
            )
        });
        files::absolute(&names.into_iter().find(|name| !Path::new(name).exists()).unwrap_or_default())
    };
    let path = chosen.map_or_else(fresh, Ok)?;
    let bytes = file.into_bytes()?;
    match action.command.flag("force") {
        Some(_) => files::write_whole(&path, &bytes, action.has("force"))?,
        None => files::replace_its_like(&path, &bytes)?,
    }
    output.data["path"] = path.display().to_string().into();
    output.data["sizeBytes"] = bytes.len().into();
    output.text = format!("Saved {}\n{}", path.display(), output.text).trim_end().into();
    Ok(output)
}

impl File {
    pub fn into_bytes(self) -> Result<Vec<u8>> {
        match self {
            Self::Text(text) => Ok(text.into()),
            Self::Png(encoded) => {
                BASE64_STANDARD.decode(encoded).map_err(|_| Failure::unexpected("The daemon sent a damaged picture."))
            }
        }
    }
}
