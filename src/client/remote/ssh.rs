//! Both ends of `--host`: the user's own `ssh`, and the relay that it starts over there.

use std::io::{BufRead, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::Value;
use tapdeck_core::failure::{Code, Failure, Result};

use super::UNREACHABLE;
use crate::client::{connection, environment};
use crate::paths;

/// The first argument with which `ssh` starts us.
pub const RELAY: &str = "--relay";
/// It ends whatever the login scripts print.
const GREETING: &str = "tapdeck relay: ";
const LONGEST_BANNER: usize = 64_000;
/// `ssh host command` has none of these on its PATH.
const USUAL_FOLDERS: &str = "$HOME/.cargo/bin:$HOME/.local/bin:/opt/homebrew/bin:/usr/local/bin";

pub fn connect(host: &str, start_daemon: bool) -> Result<UnixStream> {
    // Later ones may come while the console has the terminal, where nothing can be asked.
    static HAS_CONNECTED: AtomicBool = AtomicBool::new(false);
    let may_ask = !HAS_CONNECTED.swap(true, SeqCst);
    let shared = format!("ControlPath={}/ssh-%C", paths::private_temp_dir()?.display());
    let options = [
        "ControlMaster=auto",
        &shared,
        "ControlPersist=60",
        "ServerAliveInterval=3",
        "ServerAliveCountMax=3",
        "ConnectTimeout=10",
        "Compression=yes",
        "RemoteCommand=none",
    ];
    let mut command = Command::new("sh");
    command.args([
        "-c",
        &format!("exec {} \"$@\"", paths::variable("TAPDECK_SSH").unwrap_or("ssh".into())),
        "ssh",
        "-T",
    ]);
    command.args(
        options
            .into_iter()
            .chain((!may_ask).then_some("BatchMode=yes"))
            .flat_map(|option| ["-o", option]),
    );
    command.args([
        "--",
        host,
        &format!("sh -c 'PATH=\"$PATH:{USUAL_FOLDERS}\"; exec tapdeck {RELAY} {start_daemon}'"),
    ]);
    if !may_ask {
        command.process_group(0);
    }
    let start = |mut command: Command| {
        let ((near, remote), errors) = (UnixStream::pair()?, tempfile::tempfile()?);
        let child = command
            .stdin(OwnedFd::from(remote.try_clone()?))
            .stdout(OwnedFd::from(remote))
            .stderr(errors.try_clone()?)
            .spawn()?;
        std::io::Result::Ok((near, errors, child))
    };
    let (stream, mut errors, mut child) = start(command).map_err(|error| {
        Failure::failed(format!("ssh did not start: {error}."))
            .hint("Install OpenSSH, or set TAPDECK_SSH.")
    })?;
    // Byte by byte, since what follows the greeting is the caller's to read.
    let banner =
        std::io::BufReader::with_capacity(1, (&stream).take(LONGEST_BANNER as u64)).split(b'\n');
    let greeting = banner
        .map_while(Result::ok)
        .find_map(|line| Some(String::from_utf8_lossy(&line).split_once(GREETING)?.1.to_owned()));
    let Some(greeting) = greeting else {
        drop(stream);
        let (is_missing, mut said) =
            (child.wait().is_ok_and(|status| status.code() == Some(127)), String::new());
        let _ = errors.rewind().and_then(|()| errors.read_to_string(&mut said));
        let hint = if is_missing {
            format!("Install tapdeck on {host}, and check that `ssh` is installed here.")
        } else {
            format!("Check that `ssh {host}` works.")
        };
        return Err(Failure::failed(format!(
            "Cannot reach {host}: {}",
            said.lines().last().unwrap_or("ssh gave no reason.")
        ))
        .hint(hint)
        .reason(UNREACHABLE));
    };
    std::thread::spawn(move || child.wait());
    serde_json::from_str::<Result<()>>(&greeting).unwrap_or(Ok(())).map(|()| stream)
}

/// Joins the standard streams to this machine's daemon. Programs there get this machine's
/// environment.
pub fn relay(start_daemon: bool) -> std::io::Result<()> {
    let connected =
        paths::state_dir(None).and_then(|state_dir| connection::dial(&state_dir, start_daemon));
    let connected = connected.and_then(|stream| {
        stream.ok_or_else(|| {
            Failure::new(Code::SessionNotFound, "No session is open on that machine.")
                .hint("Start one with `open`.")
        })
    });
    writeln!(std::io::stdout(), "{GREETING}{}", serde_json::json!(connected.as_ref().map(drop)))?;
    let Ok(mut daemon) = connected else { return Ok(()) };
    let mut answers = daemon.try_clone()?;
    std::thread::spawn(move || {
        let own = serde_json::json!(environment());
        for line in std::io::stdin().lines().map_while(Result::ok) {
            let mut call: Value = serde_json::from_str(&line).unwrap_or_default();
            // It stays JSON, so that the daemon can tell a client of another version so.
            if let Some(theirs) = call.pointer_mut("/op/run/0/environment") {
                *theirs = own.clone();
            }
            // Half a line is what a dropped connection leaves.
            if call.is_null() || daemon.write_all(format!("{call}\n").as_bytes()).is_err() {
                break;
            }
        }
        daemon.shutdown(std::net::Shutdown::Write)
    });
    std::io::copy(
        &mut std::io::BufReader::with_capacity(1 << 16, &mut answers as &mut dyn Read),
        &mut std::io::stdout(),
    )
    .map(drop)
}
