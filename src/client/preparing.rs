//! Gives an action what only its client has: its files, secrets and environment.

use std::path::Path;

use tapdeck_backends::Variables;
use tapdeck_core::commands::device::DeviceCommand;
use tapdeck_core::commands::{Action, Command, Kind};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_session::{NamedSecret, Order, RunOptions, files};

use super::secrets;
use crate::paths;

const LARGEST_PAYLOAD: usize = 60_000;

/// `command` is the action as it is parsed.
pub fn order(
    mut action: Action,
    command: &Command,
    options: RunOptions,
    own_secrets: &[NamedSecret],
) -> Result<Order> {
    resolve_paths(&mut action)?;
    let secrets = secrets_named_in(&action, own_secrets)?;

    match command {
        Command::Upload { files, .. } => files.iter().try_for_each(|file| check_readable(file))?,

        Command::Device(DeviceCommand::StartFilm(filming)) => {
            action.set("path", film_path(&filming.path)?);
        }
        Command::Device(DeviceCommand::Push { payload, .. })
            if !payload.trim_start().starts_with('{') =>
        {
            action.set("payload", read_payload(payload)?);
        }
        _ => {}
    }
    if let Some(path) = action.get("capabilities") {
        if !action.has("grid") {
            return Err(
                Failure::invalid("--capabilities are for a grid.").hint("Name it with --grid URL.")
            );
        }
        action.set("capabilities", read_payload(path)?);
    }
    let environment = if action.can_run_alone() || command.starts_programs() {
        environment()
    } else {
        Variables::new()
    };
    Ok(Order { options, environment, secrets, ..Order::new(action) })
}

fn secrets_named_in(action: &Action, own: &[NamedSecret]) -> Result<Vec<NamedSecret>> {
    let names: Vec<&str> =
        action.fields().flat_map(|(_, value)| tapdeck_core::secrets::names_in(value)).collect();
    let all = if names.is_empty() { Vec::new() } else { [own, &secrets::known()?].concat() };
    Ok(all.into_iter().filter(|secret| names.contains(&secret.name.as_str())).collect())
}

fn check_readable(file: &str) -> Result<()> {
    let reading = std::fs::File::open(paths::absolute(file)?)
        .and_then(|mut file| std::io::Read::read(&mut file, &mut [0]));
    reading.map(drop).map_err(|error| files::cannot("read", Path::new(file), &error))
}

fn read_payload(path: &str) -> Result<String> {
    files::read_text(&paths::absolute(path)?, LARGEST_PAYLOAD)
}

/// It is checked before filming, since afterwards the film would be lost.
fn film_path(chosen: &str) -> Result<String> {
    const WEBM: &[u8] = b"\x1a\x45\xdf\xa3";
    let usual = format!("recording-{}.mp4", files::timestamp());
    let path = paths::absolute(if chosen.is_empty() { &usual } else { chosen })?;
    if !path.extension().is_some_and(|ending| {
        ["mp4", "mov", "webm"].iter().any(|own| ending.eq_ignore_ascii_case(own))
    }) {
        return Err(Failure::invalid("A film's name must end in .mp4, .mov or .webm."));
    }
    files::check_kind(&path, |signature| {
        signature.ends_with(b"ftyp") || signature.starts_with(WEBM)
    })?;
    Ok(path.display().to_string())
}

/// What the programs that the daemon starts for us may see.
pub fn environment() -> Variables {
    let all = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let here = paths::absolute(".").map(|here| ("PWD".into(), here.display().to_string()));
    all.filter(|(name, _)| !name.starts_with("TAPDECK_SECRET_") && !name.starts_with("AD_VAR_"))
        .chain(here)
        .collect()
}

/// The daemon has another working directory, so it is given only absolute paths.
fn resolve_paths(action: &mut Action) -> Result<()> {
    let mut failure = None;
    action.rewrite(|name, kind, value| match kind == Kind::Path || name == "files" {
        true => paths::absolute(value)
            .map_err(|error| failure = Some(error))
            .map(|path| path.display().to_string())
            .unwrap_or_default(),
        false => value.into(),
    });
    failure.map_or(Ok(()), Err)
}
