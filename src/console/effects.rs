//! Does what the deck asks for.

use std::io::Write;
use std::time::Duration;
use tapdeck_core::feed::KeyRun;

use serde::de::DeserializeOwned;
use tapdeck_core::commands::{Action, Command, pairing::Supervision};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::streams::{Body, Request};
use tapdeck_panes::{Effect, Finished, Job, request_sheet};

use super::Console;
use crate::client::Client;
use crate::paths;
use crate::protocol::Op;
use tapdeck_session::files;
use tapdeck_session::{Pace, Role, RunOptions, ScriptOp};

const FOLDER_ENTRIES_READ: usize = 2_000;
const COMPONENTS_READ_EVERY: Duration = Duration::from_millis(500);
const LARGEST_HISTORY: u64 = 200_000;

fn fetch<T: DeserializeOwned>(client: &mut Client, op: Op) -> Result<T> {
    client.ask(op)?.read()
}

impl Console {
    pub(super) fn carry_out_effects(&mut self) -> std::io::Result<()> {
        loop {
            let effects = self.deck.take_effects();
            if effects.is_empty() {
                return Ok(());
            }
            effects.into_iter().try_for_each(|effect| self.carry_out(effect))?;
        }
    }

    fn carry_out(&mut self, effect: Effect) -> std::io::Result<()> {
        match effect {
            Effect::Run(action, job) => self.run_action(*action, job),
            Effect::Edit(edit) => self.edit_script(Ok(ScriptOp::Edit(edit))),
            Effect::RenewNotes(line) => self.edit_script(Ok(ScriptOp::RenewNotes(line))),
            Effect::Undo => self.edit_script(Ok(ScriptOp::Undo)),
            Effect::Load(path) => self.edit_script(paths::absolute(&path).map(ScriptOp::Load)),
            Effect::OpenRequest { number, reveal } => {
                let format = move |request: Request| {
                    request_sheet(number, &request, &jiff::tz::TimeZone::system())
                };
                self.with_request(number, reveal, format, |console, sheet| {
                    console.deck.show_sheet(sheet)
                });
            }
            // A request without its cookies would not repeat.
            Effect::CopyRequest(number) => self.with_request(
                number,
                self.may_reveal(),
                |request| request.as_curl(),
                |console, curl| console.copy(&curl),
            ),
            Effect::MockRequest(number) => {
                self.with_request(number, false, mock_of, |console, mock| match mock {
                    Ok(mock) => console.deck.run(mock, Job::Key),
                    Err(failure) => console.deck.report(Err(failure)),
                })
            }
            Effect::FetchMoment(step) => match &self.archive {
                Some(archive) => {
                    if let Some(moment) = archive.moment(step) {
                        self.deck.show_moment(moment);
                    }
                }
                None => self.link.at_once(
                    move |client| fetch(client, Op::Moment { step }),
                    |console, moment| match moment {
                        Ok(moment) => console.deck.show_moment(moment),
                        Err(failure) => console.deck.report(Err(failure)),
                    },
                ),
            },
            Effect::FetchObstacle(reference) => self.link.at_once(
                move |client| client.ask(Op::Obstacle(reference)),
                move |console, answer| {
                    console
                        .deck
                        .inspect(reference, answer.ok().map(|output| output.text).as_deref());
                },
            ),
            Effect::ListFolder(folder) => self.link.at_once(
                move |_| entries_of(&folder),
                |console, paths| console.deck.set_paths(paths),
            ),
            Effect::ListSessions => self.list_sessions(),
            Effect::FetchComponents if self.reads_components => {}
            Effect::FetchComponents => self.follow_components(Duration::ZERO),
            Effect::Open(open) => self.open(*open),
            Effect::Attach(name) => {
                let earlier = std::mem::replace(&mut self.link.address.session, name);
                if let Err(failure) = self.attach() {
                    self.link.address.session = earlier;
                    let _ = self.attach();
                    self.deck.report(Err(failure));
                }
            }
            Effect::Copy(text) => self.copy(&text),
            Effect::Remember(line) => self.remember(&line),
            Effect::Cancel => self.link.cancel(),
            Effect::OpenEditor => return self.open_editor(),
            Effect::ToggleMouse => {
                self.deck.say(if self.screen.has_mouse {
                    "The terminal has the mouse."
                } else {
                    "The console has the mouse."
                });
                return self.screen.capture_mouse(!self.screen.has_mouse);
            }
            Effect::Redraw => self.screen.forget(),
            Effect::Suspend => return self.screen.suspend(),
            Effect::Ring => return self.screen.send('\x07'),
            Effect::Quit { close } => self.leaving = Some(close),
        }
        Ok(())
    }

    fn run_action(&self, mut action: Action, job: Job) {
        if matches!(job, Job::Line(_)) {
            crate::runner::look_beside(self.deck.status().script_path.as_ref(), &mut action);
        }
        // Stopping an action must not wait behind it.
        let is_urgent = match action.parse().map(|parsed| parsed.command) {
            Ok(Command::Supervise(command)) => !matches!(command, Supervision::HandBack { .. }),
            _ => false,
        };
        let options = RunOptions {
            line: if let Job::Line(id) = job { Some(id) } else { None },
            // Another console counts its runs from the same number.
            key_run: if let Job::Typing(run) = job {
                Some(KeyRun { id: run.id ^ std::process::id().rotate_left(16), ..run })
            } else {
                None
            },
            pace: if let Job::Line(_) = job { Pace::Replay } else { Pace::Live },
            ..RunOptions::default()
        };
        let work =
            move |client: &mut Client| crate::runner::run_step(client, action, options).result;
        let finish = move |console: &mut Self, result: Result<tapdeck_session::Output>| {
            console.deck.finished(
                job,
                result.map(|output| Finished {
                    text: output.text,
                    delivery: output.delivery,
                    line: output.line,
                }),
            );
        };
        if is_urgent { self.link.at_once(work, finish) } else { self.link.in_turn(work, finish) }
    }

    fn edit_script(&mut self, op: Result<ScriptOp>) {
        if self.archive.is_some() {
            return self.deck.complain("This is an export, and cannot be changed.");
        }
        self.link.in_turn(
            |client| client.ask(Op::Script(op?)),
            |console, result| console.deck.report(result.map(|output| output.text)),
        );
    }

    fn may_reveal(&self) -> bool {
        self.link.address.identity.role == Role::Person
    }

    /// `prepare` runs off the loop, since a body can be large.
    fn with_request<T: Send + 'static>(
        &self,
        number: u64,
        reveal: bool,
        prepare: impl FnOnce(Request) -> T + Send + 'static,
        finish: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        let stored = self.archive.as_ref().and_then(|archive| archive.request(number));
        let work = move |client: &mut Client| {
            stored.map_or_else(|| fetch(client, Op::Request { number, reveal }), Ok).map(prepare)
        };
        self.link.at_once(work, |console, prepared| match prepared {
            Ok(prepared) => finish(console, prepared),
            Err(failure) => console.deck.report(Err(failure)),
        });
    }

    /// Reads them again and again, for as long as the pane shows them.
    fn follow_components(&mut self, after: Duration) {
        let read = move |client: &mut Client| {
            std::thread::sleep(after);
            client.run(Action::bare("components")?, RunOptions::default()).result?.read()
        };
        self.reads_components = true;
        self.link.at_once(read, |console, found| {
            console.reads_components = false;
            if console.deck.show_components(found) {
                console.follow_components(COMPONENTS_READ_EVERY);
            }
        });
    }

    fn copy(&mut self, text: &str) {
        let copied =
            self.clipboard.copy(text, self.configuration.settings.clipboard, &mut self.screen);
        self.deck.report(copied);
    }

    fn remember(&self, line: &str) {
        let path = self.link.history_path();
        if path.metadata().is_ok_and(|found| found.len() > LARGEST_HISTORY) {
            let _ =
                files::write_whole(&path, (self.deck.history.join("\n") + "\n").as_bytes(), true);
        } else {
            let _ = files::open_to_append(&path)
                .and_then(|mut file| file.write_all(format!("{line}\n").as_bytes()));
        }
    }

    fn open_editor(&mut self) -> std::io::Result<()> {
        if self.archive.is_some() || !self.may_reveal() {
            self.deck.complain("This console cannot change the script.");
            return Ok(());
        }
        self.input = None;
        if !self.screen.edit(self.deck.status().script_path.as_ref())? {
            self.deck.complain("The editor failed. Set VISUAL or EDITOR to one that works.");
        }
        self.edit_script(Ok(ScriptOp::Refresh));
        Ok(())
    }
}

fn mock_of(request: Request) -> Result<Action> {
    let status = request
        .status
        .ok_or_else(|| {
            Failure::failed("This request has no answer to repeat.")
                .hint("`network mock` takes any answer.")
        })?
        .to_string();
    let body = request
        .exchange
        .as_ref()
        .and_then(|exchange| exchange.response_body.as_ref())
        .map_or(Some(""), Body::text);
    let body = body.ok_or_else(|| {
        Failure::failed("This request's answer was not kept.")
            .hint("Write one with `network mock`.")
    })?;
    let mock = Action::new(
        "network",
        [
            ("action", "mock"),
            ("method", &request.method),
            ("url", request.path()),
            ("status", &status),
            ("body", body),
        ],
    )?;
    Ok(if request.mime_type == "application/json" {
        mock
    } else {
        mock.with("content-type", &request.mime_type)
    })
}

fn entries_of(folder: &str) -> Vec<String> {
    let entries = paths::absolute(if folder.is_empty() { "." } else { folder })
        .ok()
        .and_then(|folder| folder.read_dir().ok());
    let names =
        entries.into_iter().flatten().flatten().take(FOLDER_ENTRIES_READ).filter_map(|entry| {
            Some(
                entry.file_name().into_string().ok()?
                    + if entry.path().is_dir() { "/" } else { "" },
            )
        });
    let mut names: Vec<String> = names.collect();
    names.sort();
    names
}
