//! `test`: many scripts, each in a session of its own.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tapdeck_backends::Device;
use tapdeck_core::commands::Action;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::script::Plan;

use super::player::Player;
use super::report::{self, Outcome, Verdict};
use super::{Inputs, discover, refuse};
use crate::cli::Printer;
use crate::client::{Address, Client};
use crate::files;
use crate::protocol::{Manner, Output, Role};
use crate::runtime::on_interrupt;

const MOST_RETRIES: u32 = 3;
const MOST_JOBS: usize = 64;

struct Suite<'a> {
    command_line: &'a Action,
    printer: &'a Printer,
    inputs: Inputs,
    scripts: Vec<PathBuf>,
    artifacts: PathBuf,
    next: AtomicUsize,
    failed: AtomicBool,
    outcomes: Mutex<Vec<(usize, Outcome)>>,
}

pub fn test(command_line: &Action, printer: &Printer) -> Result<Output> {
    let junit = command_line.get("reporter").map(report::junit_path).transpose()?;
    let jobs = command_line.parsed("jobs").unwrap_or(1);
    if !(1..=MOST_JOBS).contains(&jobs) {
        return Err(Failure::invalid(format!("--jobs must be from 1 to {MOST_JOBS}.")));
    }
    let suite = Suite {
        command_line,
        printer,
        inputs: Inputs::new(command_line)?,
        scripts: discover(&command_line.list("files"))?,
        artifacts: files::absolute(command_line.get("artifacts-dir").unwrap_or(".tapdeck/test-artifacts"))?
            .join(format!("{}-{}", files::timestamp(), std::process::id())),
        next: AtomicUsize::new(0),
        failed: AtomicBool::new(false),
        outcomes: Mutex::default(),
    };
    let address = Address::new(command_line, "test", Role::Agent)?;
    let clients: Vec<Client> = (0..jobs.min(suite.scripts.len())).map(|_| Client::new(address.clone())).collect();
    let hangups: Vec<_> = clients.iter().map(|client| client.hangup.clone()).collect();
    on_interrupt(move || hangups.iter().for_each(crate::client::Hangup::cancel));
    let started = Instant::now();
    std::thread::scope(|threads| clients.into_iter().for_each(|client| drop(threads.spawn(|| suite.work(client)))));

    let mut outcomes = suite.outcomes.into_inner();
    outcomes.sort_by_key(|(place, _)| *place);
    let outcomes: Vec<Outcome> = outcomes.into_iter().map(|(_, outcome)| outcome).collect();
    let written = junit.map_or(Ok(()), |path| report::write_junit(&path, &outcomes));
    let summary = report::summary(&outcomes, started.elapsed(), printer);
    written.and(summary)
}

impl Suite<'_> {
    fn work(&self, mut client: Client) {
        client.secrets = self.inputs.secrets.clone();
        let mut interrupted = false;
        loop {
            let place = self.next.fetch_add(1, SeqCst);
            let Some(path) = self.scripts.get(place) else { return };
            let started = Instant::now();
            let mut outcome = Outcome {
                path: path.clone(),
                verdict: Verdict::Passed,
                failures: Vec::new(),
                exports: Vec::new(),
                took: Duration::ZERO,
            };
            interrupted |= client.hangup.is_cancelled();
            outcome.verdict = match self.plan(path) {
                _ if interrupted => Verdict::Interrupted,
                _ if self.command_line.has("fail-fast") && self.failed.load(SeqCst) => {
                    Verdict::Skipped("an earlier script failed")
                }
                Ok(None) => Verdict::Skipped("it is for another platform"),
                Ok(Some(plan)) => self.attempts(&plan, place, &mut client, &mut outcome),
                Err(failure) => {
                    outcome.failures.push(failure);
                    Verdict::Failed
                }
            };
            interrupted |= outcome.verdict == Verdict::Interrupted;
            outcome.took = started.elapsed();
            self.failed.fetch_or(outcome.verdict == Verdict::Failed, SeqCst);
            let mut outcomes = self.outcomes.lock();
            self.printer.progress(&outcome.line(outcomes.len() + 1, self.scripts.len()));
            outcomes.push((place, outcome));
        }
    }

    fn plan(&self, path: &Path) -> Result<Option<Plan>> {
        let mut plan = self.inputs.read(path)?;
        if self
            .command_line
            .get("platform")
            .zip(plan.platform.as_deref())
            .is_some_and(|(wanted, own)| !Device::is_platform(own, wanted))
        {
            return Ok(None);
        }
        refuse(plan.diagnostics.iter().filter(|diagnostic| diagnostic.stops_a_run()))?;
        if plan.items.is_empty() {
            return Err(Failure::invalid("The script has no steps.").hint("Record some, or leave the file out."));
        }
        // We close it ourselves, whatever happens.
        plan.drop_final_close();
        Ok(Some(plan))
    }

    fn attempts(&self, plan: &Plan, place: usize, client: &mut Client, outcome: &mut Outcome) -> Verdict {
        let retries = self.command_line.parsed("retries").or(plan.retries).unwrap_or(0).min(MOST_RETRIES);
        for attempt in 1..=1 + retries {
            client.address.session = format!("test-{}-{}-{attempt}", std::process::id(), place + 1);
            let deadline = self
                .command_line
                .parsed("timeout")
                .or(plan.timeout_ms)
                .map(|ms| Instant::now() + Duration::from_millis(ms));
            // A grid's session costs money, so it is given back even if we are killed.
            let _hold = self.command_line.has("grid").then(|| client.hold());
            let manner = Manner { share_browser: true, ..Manner::default() };
            let mut player = Player {
                client,
                command_line: self.command_line,
                manner,
                deadline,
                records: true,
                tell: &mut |_| {},
                steps_run: 0,
                copied: String::new(),
            };
            let played = player.play(plan, 1);
            let interrupted = client.hangup.is_cancelled();
            if played.is_err() && !interrupted {
                let stem = outcome.path.file_stem().unwrap_or_default().to_string_lossy();
                let path = self.artifacts.join(format!("{}-{stem}-attempt-{attempt}.tapdeck", place + 1));
                let export = Action::new("export", [("path", path.display().to_string())]);
                outcome
                    .exports
                    .extend(export.and_then(|export| client.run(export, Manner::default()).result).map(|_| path));
            }
            client.discard_session();
            match played {
                _ if interrupted => return Verdict::Interrupted,
                Ok(()) => return Verdict::Passed,
                Err(failure) => outcome.failures.push(failure),
            }
        }
        Verdict::Failed
    }
}
