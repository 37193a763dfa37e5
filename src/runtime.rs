//! Threads and signals, for the clients that need them.

use std::sync::mpsc;

use tapdeck_core::failure::{Failure, Result};
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};

pub fn cannot_start(error: &std::io::Error) -> Failure {
    Failure::failed(format!("tapdeck cannot start its threads: {error}."))
        .hint("End some programs, or raise `ulimit -n` and `ulimit -u`.")
}

/// Runs `work` on this thread, and does not wait for what it leaves running, such as a read of
/// standard input.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime =
        Builder::new_current_thread().enable_all().build().map_err(|error| cannot_start(&error))?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}

/// Calls `interrupted` at the first Ctrl-C or SIGTERM. A second one ends the program at once.
pub fn on_interrupt(interrupted: impl FnOnce() + Send + 'static) {
    let (listening, listens) = mpsc::channel::<()>();
    std::thread::spawn(move || -> std::io::Result<()> {
        Builder::new_current_thread().enable_io().build()?.block_on(async {
            let (mut interrupt, mut terminate) =
                (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
            drop(listening);
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            interrupted();
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            std::io::Result::Ok(())
        })?;
        std::process::exit(130)
    });
    let _ = listens.recv();
}
