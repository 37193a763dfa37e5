//! Runs scripts, by sending their actions to a session one at a time.

mod inputs;
mod player;
mod replay;
mod report;
mod suite;

use std::sync::mpsc;

use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::script::Diagnostic;
use tokio::signal::unix::{SignalKind, signal};

pub use self::inputs::{Inputs, discover};
pub use self::replay::{demo, replay};
pub use self::suite::test;

const MISTAKES_LISTED: usize = 20;

/// Fails if there are any mistakes, and lists them.
pub fn refuse<'a>(mut mistakes: impl Iterator<Item = &'a Diagnostic>) -> Result<()> {
    let Some(first) = mistakes.next() else { return Ok(()) };
    let others: Vec<String> =
        mistakes.take(MISTAKES_LISTED).map(|other| format!("{}: {}", other.place(), other.failure)).collect();
    let failure =
        Failure { message: format!("{}: {} Nothing was run.", first.place(), first.failure), ..first.failure.clone() };
    Err(failure.detail("file", &*first.source.file).detail("line", first.source.line).detail("candidates", others))
}

/// Calls `interrupted` at the first Ctrl-C or SIGTERM. A second one ends the program at once.
pub fn on_interrupt(interrupted: impl FnOnce() + Send + 'static) {
    let (listening, listens) = mpsc::channel::<()>();
    std::thread::spawn(move || -> std::io::Result<()> {
        tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(async {
            let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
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
