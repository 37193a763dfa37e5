//! Sessions on another machine. Builds go there, scripts and films come here, and nothing is sent
//! twice.

mod lease;
mod ledger;
mod ssh;

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use tapdeck_backends::Answer;

use base64::prelude::*;
use tapdeck_backends::native::builds;

use tapdeck_core::commands::device::DeviceCommand;
use tapdeck_core::commands::{Category, Command, SessionChoice};
use tapdeck_core::failure::{Code, Delivery, Failure, Result, interruption};
use tapdeck_core::feed::Update;
use tapdeck_core::script::LARGEST_SCRIPT;
use tapdeck_core::text;

use self::ledger::Ledger;
pub use self::ssh::{RELAY, relay};
use super::{Address, Client};
use crate::paths;
use crate::protocol::{CHUNK, LARGEST_UPLOAD, Op, RemoteOrder};
use tapdeck_session::files;
use tapdeck_session::{Order, Output, Reply, ScriptOp};

const RECONNECTS_WITHIN: Duration = Duration::from_secs(20);
/// The reason of a failure to reach the other machine, which may pass.
pub const UNREACHABLE: &str = "unreachable";

#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    Here,
    /// A destination for `ssh`.
    Host(String),
    /// The address of `tapdeck serve`.
    Server(String),
}

impl Place {
    pub fn is_leased(&self) -> bool {
        matches!(self, Self::Server(_))
    }

    pub fn named_by(choice: &SessionChoice) -> Result<Self> {
        let flags = (choice.host.clone(), choice.server.clone());
        let chosen = if flags == (None, None) {
            (paths::variable("TAPDECK_HOST"), paths::variable("TAPDECK_REMOTE"))
        } else {
            flags
        };
        match chosen {
            (None, None) => Ok(Self::Here),
            (Some(host), None) if !host.is_empty() && !host.starts_with('-') => {
                Ok(Self::Host(host))
            }
            (None, Some(url)) if url.contains('@') => {
                Err(Failure::invalid("--remote takes no name or password.")
                    .hint("Put the token in TAPDECK_TOKEN."))
            }
            (None, Some(url)) if url.starts_with("http://") || url.starts_with("https://") => {
                Ok(Self::Server(url.trim_end_matches('/').into()))
            }
            (None, Some(_)) => {
                Err(Failure::invalid("--remote must begin with http:// or https://."))
            }
            _ => Err(Failure::invalid(
                "Give either --host with a name that ssh knows, or --remote with an http or https \
                 address.",
            )),
        }
    }

    /// As it is written on a command line, with a space in front.
    pub fn flag(&self) -> String {
        match self {
            Self::Here => String::new(),
            Self::Host(host) => format!(" --host {host}"),
            Self::Server(url) => format!(" --remote {url}"),
        }
    }
}

/// A stream on which the remote daemon answers.
pub fn connect(address: &Address, start_daemon: bool) -> Result<UnixStream> {
    match &address.place {
        Place::Server(url) => lease::connect(address, url),
        Place::Host(host) => ssh::connect(host, start_daemon),
        Place::Here => Err(Failure::invalid("This session is on this machine.")),
    }
}

/// Keeps the script's local copy up to date, and has the console show that one.
pub fn bring_home(address: &Address, updates: &mut [Update]) -> Result<()> {
    if matches!(address.place, Place::Server(_)) {
        for update in updates.iter_mut() {
            see_as_lessee(update, &lease::agent_of(address));
        }
    }
    if !updates.iter().any(|update| matches!(update, Update::Script(_) | Update::Status(_))) {
        return Ok(());
    }
    let mut ledger = Ledger::open(address)?;
    for update in updates.iter_mut() {
        if let Update::Status(status) = update {
            status.script_path = ledger.copy_of(&status.script_path).display().to_string();
            status.session.clone_from(&address.session);
        }
    }
    updates.iter().try_for_each(|update| {
        if let Update::Script(script) = update {
            ledger.take_script(&script.contents())
        } else {
            Ok(())
        }
    })
}

/// On a server, "you" is its owner.
fn see_as_lessee(update: &mut Update, agent: &str) {
    let rename = |name: &mut String| match name.as_str() {
        "you" => *name = "owner".into(),
        own if own == agent => *name = "you".into(),
        _ => {}
    };
    match update {
        Update::Steps(steps) => {
            for step in steps.iter_mut() {
                rename(&mut step.by);
            }
        }
        Update::Status(status) => {
            rename(&mut status.opened_by);
            status.control.agents.retain(|name| name != agent);
            // These are put to the owner, and the hold is theirs.
            status.control.questions.clear();
            if std::mem::take(&mut status.control.taken_over) {
                status.trouble = Some("The machine's owner has taken over the device.".into());
            }
        }
        _ => {}
    }
}

impl Client {
    pub(super) fn exchange_remote(&mut self, op: Op, starts_daemon: bool) -> Reply {
        let attempt = || match op {
            Op::Run(order, _) => self.run_remote(*order, starts_daemon),
            Op::Script(ScriptOp::Load(path)) => self.load_remote(&path),
            Op::Script(op) => {
                let edit = Ledger::open(&self.address)?.edited_copy()?;
                if let Some(edit) = edit {
                    self.exchange_once(Op::Script(ScriptOp::Adopt(edit.clone())), false).result?;
                    Ledger::open(&self.address)?.note_delivered(&edit);
                }
                Ok(self.exchange_once(Op::Script(op), false))
            }
            Op::Close => {
                let reply = self.exchange_once(Op::Close, false);
                self.take_home(reply, None)
            }
            op => Ok(self.exchange_once(op, false)),
        };
        attempt().unwrap_or_else(|failure| Err(failure).into())
    }

    fn run_remote(&mut self, mut order: Order, starts_daemon: bool) -> Result<Reply> {
        let invocation = order.action.parse()?;
        let chosen = order.action.take("save-script").map(PathBuf::from);
        if let Some(path) = &chosen {
            check_writable(path, invocation.file.force == Some(true))?;
        }
        let mut is_new_lease = false;
        if let Place::Server(url) = &self.address.place {
            match lease::answer_without_one(&self.address, url, &invocation.command)? {
                Some(answer) => return Ok(Ok(answer).into()),
                None => {
                    is_new_lease = order.action.can_run_alone()
                        && lease::ensure(&self.address, url, &invocation)?
                }
            }
        }
        if is_new_lease {
            self.connection = None;
        }
        // That machine's programs run in that machine's environment.
        order.environment.clear();
        let mut reply = self.deliver(order, &invocation.command, starts_daemon)?;
        if is_new_lease && reply.result.is_err() {
            self.exchange_once(Op::Close, false);
        }
        match &invocation.command {
            Command::Device(DeviceCommand::StartFilm(filming)) => {
                reply.result = reply.result.and_then(|_| self.note_film(&filming.path))
            }
            Command::Device(DeviceCommand::StopFilm) => {
                reply.result = reply.result.and_then(|output| self.fetch_film(output))
            }
            _ => {}
        }
        self.take_home(reply, chosen)
    }

    /// Sends an order with its files and any edit of the script, and learns its outcome even after
    /// a drop.
    fn deliver(&mut self, order: Order, command: &Command, starts_daemon: bool) -> Result<Reply> {
        let action = &order.action;
        let (id, is_step) =
            (fastrand::u64(..), matches!(action.category(), Category::Acts | Category::Checks));
        let uploads = command
            .input_files()
            .iter()
            .map(|path| Ok((path.clone(), self.upload(Path::new(&path))?)))
            .collect::<Result<_>>()?;
        // A test's script is the one that it runs.
        let wants_script = (is_step || matches!(command, Command::SaveScript(_) | Command::Export))
            && !order.options.share_browser;
        let edit = if wants_script { Ledger::open(&self.address)?.edited_copy()? } else { None };
        let remote = Some(RemoteOrder { id, uploads, edit: edit.clone(), wants_script });
        let mut reply = self.exchange_once(Op::Run(order.clone().into(), remote), starts_daemon);
        let was_cut = is_step
            && reply
                .result
                .as_ref()
                .is_err_and(|failure| failure.has_reason(interruption::CONNECTION_LOST));
        if was_cut {
            reply = self.ask_after(id).unwrap_or(reply);
        }
        if let Some(edit) = edit.filter(|_| reply.script.is_some()) {
            Ledger::open(&self.address)?.note_delivered(&edit);
        }
        // The drop ended a wait, and the remote side vouches that nothing reached the device.
        let only_waited = |failure: &Failure| {
            failure.has_reason(interruption::CANCELLED)
                && failure.delivery().is_none_or(|delivery| delivery == Delivery::NotSent)
        };
        match reply.result.as_ref().is_err_and(only_waited)
            && was_cut
            && !self.hangup.is_cancelled()
        {
            true => self.deliver(order, command, starts_daemon),
            false => Ok(reply),
        }
    }

    /// What became of an order whose answer was lost. Asking also keeps it from running if it has
    /// yet to arrive.
    fn ask_after(&mut self, id: u64) -> Option<Reply> {
        let deadline = Instant::now() + RECONNECTS_WITHIN;
        while Instant::now() < deadline && !self.hangup.is_cancelled() {
            match self.exchange_once(Op::Outcome(id), false).result {
                Ok(known) => return serde_json::from_value(known.data).ok(),
                Err(failure) if failure.code == Code::SessionNotFound => return None,
                Err(_) => std::thread::sleep(Duration::from_millis(250)),
            }
        }
        None
    }

    fn take_home(&mut self, mut reply: Reply, chosen: Option<PathBuf>) -> Result<Reply> {
        let mut ledger = Ledger::open(&self.address)?;
        if let Some((remote_path, contents)) = reply.script.take() {
            ledger.copy_of(&remote_path);
            if let Some(path) = chosen.filter(|_| reply.result.is_ok()) {
                ledger.move_copy(path);
            }
            ledger.take_script(&contents).map_err(|failure| {
                Failure {
                    message: format!(
                        "The step ran, but is not in this machine's copy of the script. {failure}"
                    ),
                    ..failure
                }
                .detail("delivery", "sent")
                .reason(interruption::NOT_RECORDED)
            })?;
        }
        match (&mut reply.result, &self.address.place) {
            (Ok(output), _) => ledger.name_the_copy(output),
            (Err(failure), Place::Server(_)) if failure.code == Code::SessionNotFound => {
                *failure = Failure {
                    details: failure.details.clone(),
                    ..lease::ended(&self.address.session)
                };
            }
            (Err(failure), Place::Host(host))
                if failure.code == Code::SessionNotFound && !ledger.remote_script.is_empty() =>
            {
                let hint = format!(
                    "Start one with `tapdeck open`. The last one's whole script is {host}:{}",
                    ledger.remote_script
                );
                failure.hint = Some(hint);
            }
            _ => {}
        }
        Ok(reply)
    }

    fn load_remote(&mut self, path: &Path) -> Result<Reply> {
        let script = files::read_text(path, LARGEST_SCRIPT)?;
        // Until the remote side has it, the feed must not write the old script into this file.
        let mut ledger = Ledger::open(&self.address)?;
        let (address, name) = (self.address.clone(), path.file_name().unwrap_or_default().into());
        let mut connection = super::Connection::open(&address, false)?;
        connection
            .send(&address.call(Op::Script(ScriptOp::LoadCopy { name, script: script.clone() })))?;
        let reply: Reply = connection.receive()?;
        if let Ok(Output { path: Some(remote_path), .. }) = &reply.result {
            ledger.adopt(&remote_path.to_string_lossy(), path.into(), &script);
        }
        Ok(reply)
    }

    /// Gives the name by which the remote daemon knows it. A folder goes as an archive.
    fn upload(&mut self, path: &Path) -> Result<String> {
        let packed = path.is_dir().then(|| builds::pack(path)).transpose()?;
        let path = packed.as_ref().map_or(path, |(_, archive)| archive);
        let cannot = |error: std::io::Error| files::cannot("read", path, &error);
        let mut file = std::fs::File::open(path).map_err(cannot)?;
        let size = file.metadata().map_err(cannot)?.len();
        if size > LARGEST_UPLOAD {
            return Err(Failure::invalid(format!(
                "{} is larger than the limit of {}.",
                path.display(),
                text::size(LARGEST_UPLOAD)
            ))
            .hint("Copy it to that machine, and run the command there."));
        }
        let name = format!(
            "{:016x}/{}",
            fastrand::u64(..),
            path.file_name().unwrap_or_default().display()
        );
        for _ in 0..size.div_ceil(CHUNK).max(1) {
            let mut chunk = Vec::new();
            (&mut file).take(CHUNK).read_to_end(&mut chunk).map_err(cannot)?;
            let sent = self
                .exchange_once(
                    Op::Put { name: name.clone(), chunk: BASE64_STANDARD.encode(chunk) },
                    true,
                )
                .result;
            sent.map_err(tapdeck_backends::unsent)?;
        }
        Ok(name)
    }

    /// Where the film goes is remembered here, so that no other machine chooses what is written on
    /// this one.
    fn note_film(&mut self, path: &str) -> Result<Output> {
        Ledger::open(&self.address)?.film = Some(path.into());
        Ok(Answer::film(format!("Filming to {path}"), path).into())
    }

    fn fetch_film(&mut self, stopped: Output) -> Result<Output> {
        let noted = Ledger::open(&self.address)?.film.take();
        let path = noted.map_or_else(
            || paths::absolute(&format!("recording-{}.mp4", files::timestamp())),
            Ok,
        )?;
        let remote_path = stopped.path.unwrap_or_default();
        self.download(
            &format!("out/{}", remote_path.file_name().unwrap_or_default().display()),
            &path,
        )
        .map_err(|failure| {
            failure.hint(format!(
                "Until `close`, the film is {} on that machine.",
                remote_path.display()
            ))
        })?;
        Ok(Answer::film(format!("Saved {}", path.display()), path).into())
    }

    /// Whole or not at all.
    fn download(&mut self, name: &str, path: &Path) -> Result<()> {
        let cannot = |error: std::io::Error| files::cannot("write", path, &error);
        let mut draft = files::draft_beside(path)?;
        for offset in (0..).step_by(CHUNK as usize) {
            let encoded =
                self.exchange_once(Op::Get { name: name.into(), offset }, false).result?.text;
            let chunk = BASE64_STANDARD
                .decode(encoded)
                .map_err(|_| Failure::unexpected("The download is damaged."))?;
            draft.write_all(&chunk).map_err(cannot)?;
            if (chunk.len() as u64) < CHUNK {
                break;
            }
        }
        draft.persist(path).map(drop).map_err(|failed| cannot(failed.error))
    }
}

/// Before the session opens, since afterwards every step would run and then fail to be saved.
fn check_writable(script: &Path, force: bool) -> Result<()> {
    if script.is_dir() || script.exists() && !force {
        return Err(files::cannot("write", script, &std::io::ErrorKind::AlreadyExists.into()));
    }
    files::draft_beside(script).map(drop)
}
