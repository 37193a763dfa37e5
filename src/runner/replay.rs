//! `replay`: one script, once or at every save.

use super::update::Update;
use crate::protocol::SessionSummary;
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::json;
use tapdeck_core::commands::local::Replay;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::script::{Diagnostic, LARGEST_SCRIPT};
use tapdeck_core::text::plural;
use tokio_util::sync::CancellationToken;

use super::player::{CommandLine, Player};
use super::{Inputs, refuse};
use crate::client::{Address, Client};
use crate::paths;
use crate::print::Printer;
use crate::runtime::on_interrupt;
use tapdeck_session::files;
use tapdeck_session::{Output, Pace, Role, RunOptions};

const NAME: &str = "replay";
/// An editor's save is several file events in a row.
const SAVE_SETTLES: Duration = Duration::from_millis(80);

pub fn replay(command_line: &CommandLine, replay: &Replay, printer: &Printer) -> Result<Output> {
    let path = Path::new(&replay.file);
    let mut client = Client::new(Address::new(&command_line.parsed.session, NAME, Role::Agent)?);
    let (woken, wakes) = mpsc::channel();
    // Cleaning up resets the client's own mark.
    let interrupted = CancellationToken::new();
    let (hangup, wake, interrupt) = (client.hangup.clone(), woken.clone(), interrupted.clone());
    on_interrupt(move || {
        interrupt.cancel();
        hangup.cancel();
        let _ = wake.send(());
    });
    let read = || files::read_text(path, LARGEST_SCRIPT);
    if !replay.watch {
        return once(command_line, replay, &read()?, &mut client, printer);
    }
    let _watcher =
        files::watch(paths::absolute(&replay.file)?.parent().unwrap_or(path), move |_| {
            woken.send(()).unwrap_or(())
        })?;
    let (home, mut script) = (client.address.clone(), read()?);
    while !interrupted.is_cancelled() {
        client.address = home.clone();
        let played = once(command_line, replay, &script, &mut client, printer);
        printer.progress(&played.map_or_else(|failure| failure.report(), |output| output.text));
        printer.progress(&format!("Watching {}. Ctrl-C stops.", path.display()));
        let played = script.clone();
        while script == played && !interrupted.is_cancelled() && wakes.recv().is_ok() {
            while wakes.recv_timeout(SAVE_SETTLES).is_ok() {}
            script = read().unwrap_or(script);
        }
    }
    if find_session(&mut Client::new(client.address.clone()))
        .is_some_and(|session| is_left_over(&session))
    {
        client.close_session();
    }
    Ok(Output::default())
}

/// Replays the demo's script in a session of its own.
pub fn demo(command_line: &CommandLine, printer: &Printer) -> Result<Output> {
    let mut client = Client::new(Address::new(&command_line.parsed.session, NAME, Role::Agent)?);
    client.address.session = format!("demo-{}", std::process::id());
    let replay = Replay { file: "checkout.ad".into(), ..Replay::default() };
    let played = once(command_line, &replay, crate::demo::SCRIPT, &mut client, printer);
    client.discard_session();
    played
}

fn find_session(client: &mut Client) -> Option<SessionSummary> {
    client
        .list_sessions()
        .ok()?
        .sessions
        .into_iter()
        .find(|session| session.name == client.address.session)
}

fn is_left_over(session: &SessionSummary) -> bool {
    session.opened_by == NAME && session.consoles == 0
}

fn once(
    command_line: &CommandLine,
    replay: &Replay,
    script: &str,
    client: &mut Client,
    printer: &Printer,
) -> Result<Output> {
    let (path, invocation) = (Path::new(&replay.file), &command_line.parsed);
    let mut inputs = Inputs::new(&replay.env, invocation.device.named_platform)?;
    inputs.variables.given.insert("AD_SESSION".into(), client.address.session.clone());
    let mut plan = inputs.read_text(path, script);
    refuse(plan.diagnostics.iter().filter(|diagnostic| Diagnostic::stops_a_run(diagnostic)))?;
    client.secrets = inputs.secrets;
    let digest = format!("{:016x}", files::fingerprint(script.as_bytes()));
    let from = replay.from.unwrap_or(1);
    if !(1..=plan.items.len()).contains(&from) {
        return Err(Failure::invalid(format!(
            "{} has {}.",
            path.display(),
            plural(plan.items.len(), "step")
        ))
        .hint(if plan.items.is_empty() {
            "Record some first."
        } else {
            "Steps count from 1."
        }));
    }
    if replay.plan_digest.as_ref().is_some_and(|given| *given != digest) {
        return Err(Failure::invalid(
            "The script has changed since that digest, so its steps may have other numbers.",
        )
        .hint("Leave out --plan-digest."));
    }

    let ends_closed = plan.actions().last().is_some_and(|last| last.ends_session(plan.platform));
    let update = replay.update.then(|| Update::prepare(path, &mut plan)).transpose()?;
    let mut existing = find_session(client);
    let starts_afresh = from == 1 && plan.begins_with_open();
    let is_named =
        invocation.session.name.is_some() || paths::variable("TAPDECK_SESSION").is_some();
    // Somebody's own session is neither the clean start that a script expects, nor ours to close.
    let steps_aside = starts_afresh
        && !is_named
        && !replay.keep_session
        && existing.as_ref().is_some_and(|session| !is_left_over(session));
    if steps_aside {
        client.address.session.push_str("-replay");
        existing = find_session(client);
    }
    if starts_afresh && existing.as_ref().is_some_and(is_left_over) {
        client.close_session();
    }
    if replay.keep_session {
        plan.drop_final_close();
    }
    let is_ours = starts_afresh && existing.as_ref().is_none_or(is_left_over);
    let hold = (is_ours && !replay.keep_session && !client.address.place.is_leased())
        .then(|| client.hold(false));
    let is_the_recording = existing.is_some_and(|session| {
        Path::new(&session.script_path).canonicalize().ok() == path.canonicalize().ok()
    });

    let started = Instant::now();
    let deadline = invocation.timeout.map(|limit| started + limit);
    let mut tell = |line: &str| printer.progress(line);
    let mut player = Player {
        client,
        command_line,
        options: RunOptions {
            pace: if replay.update { Pace::Rehearsal } else { Pace::Replay },
            ..RunOptions::default()
        },
        steps: Vec::new(),
        deadline,
        records: !is_the_recording,
        tell: &mut tell,
    };
    let (played, passed) = (player.play(&plan, from), player.steps);
    if let Some(Ok(hold)) = hold {
        client.release(hold);
    }
    let session = client.address.session.clone();
    let steps = played.map_err(|halt| {
        if client.hangup.is_cancelled() && starts_afresh {
            client.close_session();
        }
        let step =
            halt.number.filter(|_| !client.hangup.is_cancelled() && find_session(client).is_some());
        let flag = if steps_aside { format!(" --session {session}") } else { String::new() };
        let resume = step.map(|step| {
            format!(
                "The session is still open: `tapdeck attach{flag}` shows it, and `--from \
                 {step}{flag}` goes on from here (it counts steps, not lines)."
            )
        });
        let failure = halt.into_divergence();
        let hint = failure.hint.iter().cloned().chain(resume).join(" ");
        Failure { hint: Some(hint).filter(|hint| !hint.is_empty()), ..failure }
            .detail("planDigest", digest)
            .detail("session", &session)
    })?;
    inputs.variables.defaults.clone_from(&plan.env);
    let change = update
        .map(|update| update.write((path, script), &passed, &inputs.variables, client))
        .transpose();
    let is_flow = path.extension().is_some_and(|ending| ending != "ad") && starts_afresh;
    if (steps_aside || is_flow || replay.update && ends_closed) && !replay.keep_session {
        client.close_session();
    }
    let took = started.elapsed();
    let summary = format!("Replayed {} in {:.1} s.", plural(steps, "step"), took.as_secs_f32());
    let change = change?;
    let summary = match &change {
        None => summary,
        Some(change) if change.is_empty() => format!("{summary} Its notes are up to date."),
        Some(change) => format!("{summary} Updated {}:\n{}", path.display(), change.join("\n")),
    };
    Ok(Output::new(summary).with(
        json!({ "replayed": steps, "durationMs": took.as_millis() as u64, "session": session, "change": change }),
    ))
}
