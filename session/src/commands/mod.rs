//! The handler of each command.

mod checks;
mod codes;
mod device;
mod diagnosis;
mod editors;
mod entry;
mod find;
mod gestures;
mod lifecycle;
mod pairing;
mod pickers;
mod pictures;
mod pointer;
mod read_back;
mod reading;
mod scroll;
mod sighted_scroll;
mod verdict;

use tapdeck_backends::DeviceRequest;
use tapdeck_core::commands::{Action, Command};
use tapdeck_core::failure::{Failure, Result};

use crate::run::{Handled, Run};

/// `action` is what `command` was parsed from.
pub async fn dispatch(run: &mut Run<'_>, command: &Command, action: &Action) -> Result<Handled> {
    let output = match command {
        Command::Device(command) => {
            return device::perform(
                run,
                DeviceRequest::new(command, run.sent.invocation.timeout, action),
            )
            .await;
        }
        Command::Find(find) => return find::find(run, find).await,
        Command::Press(press) | Command::LongPress(press) => {
            return pointer::press(run, press).await;
        }
        Command::Hover(target) => return pointer::hover(run, target).await,
        Command::Focus(target) => return entry::focus(run, target).await,
        Command::Fill(target, text) => return entry::fill(run, target, text).await,
        Command::Type(text) => return entry::type_text(run, text).await,
        Command::Paste(text) => return entry::paste(run, text.as_deref()).await,
        Command::Key(press) => return entry::key(run, &press.key, press.repeats).await,
        Command::Enter => return entry::enter(run).await,
        Command::Select { target, option } => return pickers::select(run, target, option).await,
        Command::Upload { target, files } => {
            return pickers::upload(run, target.as_ref(), files).await;
        }
        Command::Scroll(scroll) => return scroll::scroll(run, scroll).await,
        Command::Swipe(gesture) | Command::Gesture(gesture) => {
            gestures::gesture(run, gesture).await
        }

        Command::SaveScript(range) => lifecycle::save_script(run, *range),
        Command::Export => lifecycle::export(run).await,
        Command::Capabilities => Ok(lifecycle::capabilities(run)),

        Command::Snapshot(snapshot) | Command::DiffSnapshot(snapshot) => {
            reading::snapshot(run, snapshot).await
        }
        Command::Get(property, target) => reading::get(run, *property, target).await,
        Command::ReadDialog | Command::WaitForDialog => reading::dialog(run).await,
        Command::Screenshot(screenshot) => pictures::screenshot(run, screenshot).await,

        Command::Wait(wait) => checks::wait(run, wait).await,
        Command::Is(condition) => checks::is(run, condition).await,

        Command::Logs(logs) => diagnosis::logs(run, logs).await,
        Command::Requests(requests) => diagnosis::requests(run, *requests).await,
        Command::Har => diagnosis::har(run).await,
        Command::Events(events) => Ok(diagnosis::events(run, *events)),

        Command::Ask(text) => pairing::ask(run, text).await,
        Command::WaitForHandback => pairing::wait_for_handback(run).await,
        Command::Supervise(supervision) => pairing::supervise(run, supervision).await,

        Command::Local(_)
        | Command::DiffScreenshot(_)
        | Command::ListSessions
        | Command::ListDevices
        | Command::Boot { .. }
        | Command::Shutdown => Err(Failure::invalid(format!(
            "`{}` runs from the shell, not in a session.",
            action.name()
        ))
        .hint("Leave the console with Q, and run it there.")),
    };
    output.map(Handled::from)
}
