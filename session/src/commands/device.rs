//! Commands that a backend runs, and the few of those that the session has a part in.

use std::time::Duration;

use tapdeck_backends::{Answer, DeviceRequest, Scrutiny, Sensing};
use tapdeck_core::commands::Category;
use tapdeck_core::commands::device::{BackBy, DeviceCommand, Setting};
use tapdeck_core::commands::diagnosis::Perf;
use tapdeck_core::failure::{Failure, Result};

use super::{diagnosis, lifecycle, pictures};
use crate::run::{Evidence, Handled, Run};

pub async fn perform(run: &mut Run<'_>, request: DeviceRequest<'_>) -> Result<Handled> {
    let backend = run.backend();
    let films = !backend.traits().films_itself;
    match request.command {
        DeviceCommand::Open(open) => lifecycle::open(run, open, request).await,
        _ if run.sent.invocation.command.ends_session(Some(backend.device().platform)) => {
            lifecycle::close(run).await
        }
        DeviceCommand::StartFilm(filming) if films => {
            pictures::start_film(run, filming).map(Handled::from)
        }
        DeviceCommand::StopFilm if films => pictures::stop_film(run).await.map(Handled::from),
        DeviceCommand::Perf(Perf::Summary) => {
            diagnosis::perf(run, request).await.map(Handled::from)
        }
        DeviceCommand::Setting(Setting::Place { latitude, longitude })
            if latitude.abs() > 90.0 || longitude.abs() > 180.0 =>
        {
            Err(Failure::invalid("A latitude is from -90 to 90, and a longitude from -180 to 180."))
        }
        _ => hand_over(run, request).await,
    }
}

async fn hand_over(run: &mut Run<'_>, request: DeviceRequest<'_>) -> Result<Handled> {
    let acts = run.sent.order.action.category() == Category::Acts;
    let can_compare = acts && look_beforehand(run, request.command).await;
    if let DeviceCommand::Back(BackBy::App) = request.command
        && let Some(obstruction) = run.backend().obstruction()
    {
        return Err(obstruction.hint("`back --system` goes back in whatever app is in front."));
    }
    match request.command {
        DeviceCommand::Mock(mock) => run.session.store.secrets.write().note_invented(&mock.body),
        DeviceCommand::Reload => run.session.entries.lock().texts.clear(),
        _ => run.keep_argument_secret(),
    }
    let mut answer = run.perform(request).await?;
    answer.file = answer.file.map(|profile| run.session.store.secrets.read().hide_in_json(profile));
    Ok(handled(answer, can_compare))
}

/// Only to compare with afterwards, so the command also runs on a screen that cannot be read.
/// Says whether it got a look.
async fn look_beforehand(run: &mut Run<'_>, command: &DeviceCommand) -> bool {
    let is_cheap = run.backend().traits().sensing == Sensing::Pushed;
    let patience = Duration::from_secs(if is_cheap { 1 } else { 4 });
    (is_cheap || command.may_show())
        && tokio::time::timeout(patience, run.look(Scrutiny::Content))
            .await
            .is_ok_and(|seen| seen.is_ok())
}

/// `can_compare` says that the last look is recent enough for a change to be put down to the
/// command.
pub fn handled(answer: Answer, can_compare: bool) -> Handled {
    let evidence = match (answer.confirmed, can_compare && !answer.is_held) {
        (true, _) => Evidence::Confirmed,
        (false, true) => Evidence::OnScreen,
        (false, false) => Evidence::Unconfirmed,
    };
    Handled { output: answer.into(), evidence }
}
