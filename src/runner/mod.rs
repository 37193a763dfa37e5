//! Runs scripts, by sending their actions to a session one at a time.

mod batch;
mod comparison;
mod inputs;
pub mod pictures;
mod player;
mod replay;
mod report;
mod suite;
mod update;

use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::script::Diagnostic;

pub use self::batch::batch;
pub use self::inputs::{Inputs, discover};
pub use self::player::{CommandLine, look_beside, run_step};
pub use self::replay::{demo, replay};
pub use self::suite::test;

const MISTAKES_LISTED: usize = 20;

/// Fails if there are any mistakes, and lists them.
pub fn refuse<'a>(mut mistakes: impl Iterator<Item = &'a Diagnostic>) -> Result<()> {
    let Some(first) = mistakes.next() else { return Ok(()) };
    let others: Vec<String> = mistakes
        .take(MISTAKES_LISTED)
        .map(|other| format!("{}: {}", other.place(), other.failure))
        .collect();
    let failure = Failure {
        message: format!("{}: {} Nothing was run.", first.place(), first.failure),
        ..first.failure.clone()
    };
    Err(failure
        .detail("file", &*first.source.file)
        .detail("line", first.source.line)
        .detail("candidates", others))
}
