//! The daemon's own log, and keeping the state directory from growing without end.

use std::path::Path;

use tracing_appender::non_blocking::WorkerGuard;
use tracing_appender::rolling::{Builder, Rotation};

use tapdeck_session::files;

/// For the apps' logs of all past sessions together. Scripts are never pruned.
const MOST_LOG_BYTES: u64 = 200_000_000;

/// The log names commands and their outcomes, and never their arguments.
pub fn start_log(state_dir: &Path) -> Option<WorkerGuard> {
    let dir = state_dir.join("logs");
    files::make_dir(&dir).ok()?;
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o077));
    let appender = Builder::new()
        .rotation(Rotation::DAILY)
        .filename_prefix("daemon")
        .filename_suffix("log")
        .max_log_files(3)
        .build(dir)
        .ok()?;
    let (writer, guard) = tracing_appender::non_blocking::NonBlockingBuilder::default()
        .buffered_lines_limit(1_000)
        .finish(appender);
    tracing_subscriber::fmt().with_writer(writer).init();
    Some(guard)
}

/// Browsers' profiles and remote clients' files outlive only a daemon that was killed.
pub fn remove_leftovers(state_dir: &Path) {
    for folder in ["profiles", "transfers"] {
        let _ = std::fs::remove_dir_all(state_dir.join(folder));
    }
}

/// Deletes the oldest logs until the rest fit.
pub fn prune_logs(state_dir: &Path) {
    let pattern =
        format!("{}/sessions/*/*/app.log*", glob::Pattern::escape(&state_dir.to_string_lossy()));
    let paths = glob::glob(&pattern).into_iter().flatten().flatten();
    let mut logs: Vec<_> = paths
        .filter_map(|path| {
            path.metadata().ok().map(|found| (found.modified().ok(), found.len(), path))
        })
        .collect();
    logs.sort_by(|a, b| b.cmp(a));
    let mut total = 0;
    for (_, size, path) in logs {
        total += size;
        if total > MOST_LOG_BYTES {
            let _ = std::fs::remove_file(path);
        }
    }
}
