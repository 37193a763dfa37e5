//! `test`: many scripts, each in a session of its own.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tapdeck_core::commands::Action;
use tapdeck_core::commands::local::Test;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::script::Plan;

use super::player::{CommandLine, Player};
use super::report::{self, ScriptResult, ScriptVerdict};
use super::{Inputs, discover, refuse};
use crate::client::{Address, Client};
use crate::paths;
use crate::print::Printer;
use crate::runtime::on_interrupt;
use tapdeck_session::files;
use tapdeck_session::{Output, Pace, Role, RunOptions};

const MOST_RETRIES: u32 = 3;
const MOST_JOBS: usize = 64;

struct Suite<'a> {
    command_line: &'a CommandLine,
    test: &'a Test,
    printer: &'a Printer,
    inputs: Inputs,
    scripts: Vec<PathBuf>,
    artifacts: PathBuf,
    next: AtomicUsize,
    failed: AtomicBool,
    outcomes: Mutex<Vec<(usize, ScriptResult)>>,
}

pub fn test(command_line: &CommandLine, test: &Test, printer: &Printer) -> Result<Output> {
    let junit = test.reporter.as_deref().map(report::junit_path).transpose()?;
    let jobs = test.jobs;
    if !(1..=MOST_JOBS).contains(&jobs) {
        return Err(Failure::invalid(format!("--jobs must be from 1 to {MOST_JOBS}.")));
    }
    let suite = Suite {
        command_line,
        test,
        printer,
        inputs: Inputs::new(&test.env, command_line.parsed.device.named_platform)?,
        scripts: discover(&test.files)?,
        artifacts: paths::absolute(
            test.artifacts_dir.as_deref().unwrap_or(".tapdeck/test-artifacts"),
        )?
        .join(format!("{}-{}", files::timestamp(), std::process::id())),
        next: AtomicUsize::new(0),
        failed: AtomicBool::new(false),
        outcomes: Mutex::default(),
    };
    let address = Address::new(&command_line.parsed.session, "test", Role::Agent)?;
    let clients: Vec<Client> =
        (0..jobs.min(suite.scripts.len())).map(|_| Client::new(address.clone())).collect();
    let hangups: Vec<_> = clients.iter().map(|client| client.hangup.clone()).collect();
    on_interrupt(move || {
        for hangup in hangups {
            hangup.cancel();
        }
    });
    let started = Instant::now();
    std::thread::scope(|threads| {
        for client in clients {
            threads.spawn(|| suite.work(client));
        }
    });

    let mut outcomes = suite.outcomes.into_inner();
    outcomes.sort_by_key(|(place, _)| *place);
    let outcomes: Vec<ScriptResult> = outcomes.into_iter().map(|(_, outcome)| outcome).collect();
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
            let mut outcome = ScriptResult {
                path: path.clone(),
                verdict: ScriptVerdict::Passed,
                failures: Vec::new(),
                exports: Vec::new(),
                took: Duration::ZERO,
            };
            interrupted |= client.hangup.is_cancelled();
            outcome.verdict = match self.plan(path) {
                _ if interrupted => ScriptVerdict::Interrupted,
                _ if self.test.fail_fast && self.failed.load(SeqCst) => {
                    ScriptVerdict::Skipped("an earlier script failed")
                }
                Ok(None) => ScriptVerdict::Skipped("it is for another platform"),
                Ok(Some(plan)) => self.attempts(&plan, place, &mut client, &mut outcome),
                Err(failure) => {
                    outcome.failures.push(failure);
                    ScriptVerdict::Failed
                }
            };
            interrupted |= outcome.verdict == ScriptVerdict::Interrupted;
            outcome.took = started.elapsed();
            self.failed.fetch_or(outcome.verdict == ScriptVerdict::Failed, SeqCst);
            let mut outcomes = self.outcomes.lock();
            self.printer.progress(&outcome.line(outcomes.len() + 1, self.scripts.len()));
            outcomes.push((place, outcome));
        }
    }

    fn plan(&self, path: &Path) -> Result<Option<Plan>> {
        let mut plan = self.inputs.read(path)?;
        if self
            .command_line
            .parsed
            .device
            .named_platform
            .zip(plan.platform)
            .is_some_and(|(wanted, own)| !own.fits(wanted))
        {
            return Ok(None);
        }
        refuse(plan.diagnostics.iter().filter(|diagnostic| diagnostic.stops_a_run()))?;
        if plan.items.is_empty() {
            return Err(Failure::invalid("The script has no steps.")
                .hint("Record some, or leave the file out."));
        }
        // We close it ourselves, whatever happens.
        plan.drop_final_close();
        Ok(Some(plan))
    }

    fn attempts(
        &self,
        plan: &Plan,
        place: usize,
        client: &mut Client,
        outcome: &mut ScriptResult,
    ) -> ScriptVerdict {
        let retries = self.test.retries.or(plan.retries).unwrap_or(0).min(MOST_RETRIES);
        for attempt in 1..=1 + retries {
            client.address.session = format!("test-{}-{}-{attempt}", std::process::id(), place + 1);
            let deadline = self
                .command_line
                .parsed
                .timeout
                .or(plan.timeout_ms.map(Duration::from_millis))
                .map(|limit| Instant::now() + limit);
            // A lease ends by itself.
            let _hold = (!client.address.place.is_leased()).then(|| client.hold(true));
            let options =
                RunOptions { share_browser: true, pace: Pace::Replay, ..RunOptions::default() };
            let mut player = Player {
                client,
                command_line: self.command_line,
                options,
                deadline,
                records: true,
                steps: Vec::new(),
                tell: &mut |_| {},
            };
            let played = player.play(plan, 1);
            let interrupted = client.hangup.is_cancelled();
            if played.is_err() && !interrupted {
                let stem = outcome.path.file_stem().unwrap_or_default().to_string_lossy();
                let path =
                    self.artifacts.join(format!("{}-{stem}-attempt-{attempt}.tapdeck", place + 1));
                let export = Action::new("export", [("path", path.display().to_string())]);
                outcome.exports.extend(
                    export
                        .and_then(|export| client.run(export, RunOptions::default()).result)
                        .map(|_| path),
                );
            }
            client.discard_session();
            match played {
                _ if interrupted => return ScriptVerdict::Interrupted,
                Ok(_) => return ScriptVerdict::Passed,
                Err(halt) => outcome.failures.push(halt.into_divergence()),
            }
        }
        ScriptVerdict::Failed
    }
}
