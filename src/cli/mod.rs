//! The command line: one command runs, prints its answer and exits.

mod batch;
mod doctor;
mod pictures;
mod print;
mod scripts;
mod shell;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::process::ExitCode;

use tapdeck_backends::native::builds::NEEDS_CONSENT;
use tapdeck_core::commands::{self, Action, Dialect, Word};
use tapdeck_core::failure::{Code, Failure, Result};

pub use self::print::Printer;
use crate::client::{Address, Client, Connection};
use crate::console::{self, Start};
use crate::protocol::{Manner, Op, Output, Role, VERSION};
use crate::{demo, files, mcp, runner, serve};

pub fn main(arguments: Vec<OsString>) -> ExitCode {
    let flags = || arguments.iter().take_while(|&argument| argument != "--");
    let mut printer = Printer::new(flags().any(|argument| argument == "--json"));
    let wants_help = flags().any(|argument| argument == "--help" || argument == "-h");
    let result = words(&arguments).and_then(|words| match words.first().map(|word| word.text.as_str()) {
        Some("--version" | "-V" | "version") => {
            Ok(Output::new(format!("tapdeck {VERSION}")).with(serde_json::json!({ "version": VERSION })))
        }
        name if wants_help => Ok(Output::new(
            name.and_then(|name| commands::find(name).ok()).map_or_else(commands::overview, commands::Command::help),
        )),
        _ => run(words, &mut printer),
    });
    printer.finish(result)
}

/// Moves the command to the front, since flags that every command takes may come before it.
fn words(arguments: &[OsString]) -> Result<Vec<Word>> {
    let texts = arguments.iter().map(|argument| {
        argument.to_str().ok_or_else(|| {
            Failure::invalid("An argument is not UTF-8 text.").hint("Rename the file, or set the terminal to UTF-8.")
        })
    });
    let mut words: Vec<Word> =
        texts.map(|text| text.map(|text| Word { text: text.into(), ..Word::default() })).collect::<Result<_>>()?;
    let mut leading = 0;
    while let Some(flag) = words.get(leading).and_then(|word| {
        commands::COMMON.iter().find(|flag| word.text.split('=').next() == Some(&format!("--{}", flag.name)))
    }) {
        leading += if flag.kind == commands::Kind::Switch || words[leading].text.contains('=') { 1 } else { 2 };
    }
    // An app's name is no command, and stays behind the flags that say so.
    let is_app = |word: &Word| {
        leading > 0
            && words[..leading].iter().any(|flag| flag.text.starts_with("--platform"))
            && commands::find(&word.text).is_err()
    };
    if words.get(leading).is_some_and(|word| !is_app(word)) {
        words[..=leading].rotate_right(1);
    }
    Ok(words)
}

fn run(mut words: Vec<Word>, printer: &mut Printer) -> Result<Output> {
    let first = words.first().map_or("--", |word| word.text.as_str());
    // No command has a dot, colon or slash in its name, and every address and file has.
    let implied = match first {
        _ if first.starts_with("--") => Some("open"),
        _ if first.ends_with(".tapdeck") => Some("view"),
        _ if first.contains(['.', ':', '/']) || first == "localhost" => Some("open"),
        _ => None,
    };
    words.splice(0..0, implied.map(|name| Word { text: name.into(), ..Word::default() }));
    let action = commands::bind(&words, Dialect::Typed)?;
    if implied == Some("open") {
        return console::run(&action, Start::for_target(action.clone()));
    }
    let client = || {
        Address::new(&action, &files::variable("TAPDECK_CLIENT").unwrap_or("cli".into()), Role::Agent).map(Client::new)
    };
    match (action.name(), action.verb()) {
        ("completions", _) => shell::completions(action.text("shell")).map(Output::new),
        ("help", _) if action.has("man") => Ok(Output::new(shell::man_page())),
        ("help", _) if action.has("markdown") => Ok(Output::new(if action.text("command") == "keys" {
            console::key_reference()?
        } else {
            commands::reference()
        })),
        ("help", _) => Ok(Output::new(
            action
                .get("command")
                .map(commands::find)
                .transpose()?
                .map_or_else(commands::overview, commands::Command::help),
        )),
        ("demo", _) if action.has("serve") => demo::serve_until_interrupted(printer),
        ("demo", _) if std::io::stdout().is_terminal() && std::io::stdin().is_terminal() => {
            console::run(&action, Start::Demo)
        }
        ("demo", _) => runner::demo(&action, printer),
        ("attach", _) => console::run(&action, Start::Attach),
        ("view", _) => console::run(&action, Start::View(action.text("file").into())),
        ("doctor", _) => doctor::run(&action),
        ("prepare", _) => prepare(action.clone(), &mut client()?, printer),
        ("serve", _) => serve::run(&action, printer),
        ("daemon", _) => stop_daemon(&client()?.address),
        ("replay", _) => runner::replay(&action, printer),
        ("test", _) => runner::test(&action, printer),
        ("check", _) => scripts::check(&action, printer),
        ("convert", _) => scripts::convert(&action, printer),
        ("batch", _) => batch::run(&action, &mut client()?, printer),
        ("mcp", _) => mcp::run(&action),
        ("diff", "screenshot") => pictures::compare(&action, &mut client()?),
        ("screenshot", _) if action.has("show") => pictures::show(&action, &mut client()?),
        _ => printer.accept(client()?.run(action, Manner::default())),
    }
}

/// Asks before a download, where there is somebody to ask.
fn prepare(action: Action, client: &mut Client, printer: &mut Printer) -> Result<Output> {
    match printer.accept(client.run(action.clone(), Manner::default())) {
        Err(failure) if failure.has_reason(NEEDS_CONSENT) && std::io::stdin().is_terminal() => {
            printer.remark(&format!("{failure} Go ahead? [y/N]"));
            match std::io::stdin().lines().next() {
                Some(Ok(answer)) if answer.trim().to_lowercase().starts_with('y') => {
                    printer.accept(client.run(action.with("yes", true), Manner::default()))
                }
                _ => Err(Failure::failed("Nothing was downloaded.")),
            }
        }
        answer => answer,
    }
}

/// Returns only once the daemon has gone.
fn stop_daemon(address: &Address) -> Result<Output> {
    let mut connection = match Connection::open(address, false) {
        Err(failure) if failure.code == Code::SessionNotFound => return Ok(Output::new("No daemon is running.")),
        connection => connection?,
    };
    connection.send(&address.call(Op::Stop))?;
    let stopped = connection.receive::<crate::protocol::Reply>()?.result;
    if address.place == crate::client::Place::Here {
        let _ = std::fs::File::open(address.state_dir.join("daemon.lock")).and_then(|lock| lock.lock());
    }
    stopped
}
