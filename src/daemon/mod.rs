//! The process that keeps sessions alive while clients come and go.

mod connection;
mod devices;
mod housekeeping;
mod outcomes;
mod sessions;
mod transfers;

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tapdeck_core::failure::{Failure, Result};
use tokio::net::UnixListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;

use self::sessions::Sessions;
use crate::paths;
use tapdeck_session::files;

const EXITS_WHEN_EMPTY_FOR: Duration = Duration::from_secs(3);
const PREDECESSOR_LEAVES_WITHIN: Duration = Duration::from_secs(8);
/// Reading a tree recurses once for each of its levels.
const STACK_BYTES: usize = 32 << 20;

pub fn main(state_dir: &Path) -> Result<()> {
    // Leaves the terminal's process group, so that closing the terminal does not end us.
    let _ = rustix::process::setsid();
    let socket = paths::socket(state_dir)?;
    let Some(_lock) = claim(state_dir, &socket)? else { return Ok(()) };
    let _log = housekeeping::start_log(state_dir);
    housekeeping::remove_leftovers(state_dir);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .thread_stack_size(STACK_BYTES)
        .enable_all()
        .build();
    let runtime = runtime.map_err(|error| crate::runtime::cannot_start(&error))?;
    let served = runtime.block_on(serve(Arc::new(Sessions::new(state_dir)), &socket));
    runtime.shutdown_timeout(Duration::from_secs(1));
    served
}

/// The lock that makes us this directory's only daemon, or nothing if another one answers.
fn claim(state_dir: &Path, socket: &Path) -> Result<Option<std::fs::File>> {
    let path = state_dir.join("daemon.lock");
    let lock =
        files::open_to_append(&path).map_err(|error| files::cannot("write", &path, &error))?;
    let deadline = Instant::now() + PREDECESSOR_LEAVES_WITHIN;
    while lock.try_lock().is_err() {
        if std::os::unix::net::UnixStream::connect(socket).is_ok() || Instant::now() > deadline {
            return Ok(None);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(Some(lock))
}

fn listen(socket: &Path) -> Result<UnixListener> {
    let _ = std::fs::remove_file(socket);
    let listening = UnixListener::bind(socket).and_then(|listener| {
        std::fs::set_permissions(socket, PermissionsExt::from_mode(0o600)).map(|()| listener)
    });
    listening.map_err(|error| files::cannot("listen on", socket, &error))
}

async fn serve(sessions: Arc<Sessions>, socket: &Path) -> Result<()> {
    let mut listener = listen(socket)?;
    let mut terminated =
        signal(SignalKind::terminate()).map_err(|error| Failure::unexpected(error.to_string()))?;
    let mut connections = JoinSet::new();
    tracing::info!(version = crate::protocol::VERSION, "started");
    loop {
        let is_empty = connections.is_empty() && sessions.is_empty();
        tokio::select! {
            Ok((stream, _)) = listener.accept() => {
                connections.spawn(connection::serve(stream, sessions.clone()));
            }
            Some(ended) = connections.join_next() => {
                if let Err(error) = ended {
                    tracing::error!(panicked = error.is_panic(), "a connection failed");
                }
            }
            _ = terminated.recv() => break,
            () = sessions.stopping.cancelled() => break,
            () = tokio::time::sleep(EXITS_WHEN_EMPTY_FOR), if is_empty => {
                // A client may have connected in the last instant.
                let _ = std::fs::remove_file(socket);
                let late = tokio::time::timeout(Duration::from_millis(20), listener.accept()).await;
                let Ok(Ok((stream, _))) = late else { return Ok(()) };
                connections.spawn(connection::serve(stream, sessions.clone()));
                listener = listen(socket)?;
            }
        }
    }
    let _ = std::fs::remove_file(socket);
    sessions.stopping.cancel();
    sessions.close_all().await;
    let _ = tokio::time::timeout(Duration::from_secs(1), connections.join_all()).await;
    tracing::info!("stopped");
    Ok(())
}
