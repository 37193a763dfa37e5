//! The handler of each command in the table.

mod checks;
mod diagnosis;
mod entry;
mod find;
mod gestures;
mod lifecycle;
mod pairing;
mod pickers;
mod pictures;
mod pointer;
mod reading;
mod scroll;
mod verdict;

use std::time::Duration;

use tapdeck_backends::{Scrutiny, Sensing};
use tapdeck_core::commands::Effect;
use tapdeck_core::failure::{Failure, Result};

pub use self::entry::Typing;
use super::run::Run;
use crate::protocol::Output;

pub async fn dispatch(run: &mut Run<'_>) -> Result<Output> {
    match (run.action.name(), run.action.verb().to_owned().as_str()) {
        ("open", _) => lifecycle::open(run).await,
        ("close", _) if run.action.ends_session(run.backend.device().platform) => lifecycle::close(run).await,
        ("session", _) => lifecycle::save_script(run),
        ("export", _) => lifecycle::export(run).await,
        ("capabilities", _) => Ok(lifecycle::capabilities(run)),

        ("snapshot", _) | ("diff", "snapshot") => reading::snapshot(run).await,
        ("components", _) => reading::components(run).await,
        ("get", _) => reading::get(run).await,
        ("alert", "get" | "wait") => reading::alert(run).await,
        ("find", _) => find::find(run).await,
        ("screenshot", _) => pictures::screenshot(run).await,
        ("record", _) if run.backend.sensing() == Sensing::Pushed => pictures::record(run).await,

        ("press" | "longpress", _) => pointer::press(run).await,
        ("hover", _) => pointer::hover(run).await,
        ("focus", _) => entry::focus(run).await,
        ("fill", _) => entry::fill(run).await,
        ("type" | "paste", _) => entry::type_text(run).await,
        ("key", _) | ("keyboard", "enter" | "return") => entry::key(run).await,
        ("select", _) => pickers::select(run).await,
        ("upload", _) => pickers::upload(run).await,
        ("scroll", _) => scroll::scroll(run).await,
        ("swipe" | "gesture", _) => gestures::gesture(run).await,

        ("wait", "handback") => pairing::wait_for_handback(run).await,
        ("wait", _) => checks::wait(run).await,
        ("is", _) => checks::is(run).await,

        ("logs", _) => diagnosis::logs(run).await,
        ("network", "dump" | "log" | "har") => diagnosis::network(run).await,
        ("perf", "" | "sample") => diagnosis::perf(run).await,
        ("events", _) => Ok(diagnosis::events(run)),

        ("ask", _) => pairing::ask(run).await,
        _ if run.action.effect() == Effect::Person => pairing::direct(run).await,
        _ => by_backend(run).await,
    }
}

async fn by_backend(run: &mut Run<'_>) -> Result<Output> {
    if run.action.number("latitude").abs() > 90.0 || run.action.number("longitude").abs() > 180.0 {
        return Err(Failure::invalid("A latitude is from -90 to 90, and a longitude from -180 to 180."));
    }
    if run.action.effect() == Effect::Acts {
        let is_cheap = run.backend.sensing() == Sensing::Pushed;
        let shows = !matches!(
            run.action.name(),
            "install" | "reinstall" | "install-from-source" | "prepare" | "settings" | "clipboard" | "close"
        );
        // Only to compare with afterwards. These commands must also work on a screen that cannot be read.
        let patience = Duration::from_secs(if is_cheap { 1 } else { 4 });
        run.compares = (is_cheap || shows)
            && tokio::time::timeout(patience, run.look(Scrutiny::Content)).await.is_ok_and(|seen| seen.is_ok());
        if run.action.name() == "back"
            && let Some(obstruction) = run.backend.obstruction().filter(|_| !run.action.has("system"))
        {
            return Err(obstruction.hint("`back --system` goes back in whatever app is in front."));
        }
    }
    super::secrecy::keep_argument_secret(run);
    let mut answer = run.perform().await?;
    answer.file = answer.file.map(|profile| run.session.store.secrets.read().hide_in_json(profile));
    Ok(answer.into())
}
