//! The command line: one command runs, prints its answer and exits.

mod doctor;

mod scripts;
mod shell;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::process::ExitCode;

use tapdeck_backends::native::builds::NEEDS_CONSENT;
use tapdeck_core::commands::device::DeviceCommand;
use tapdeck_core::commands::local::{HelpStyle, Local};
use tapdeck_core::commands::{self, Action, Command, Dialect, Invocation, Word};
use tapdeck_core::failure::{Code, Failure, Result};
use tapdeck_session::{files, imaging};

use crate::client::{Address, Client, Connection};
use crate::console::{self, Start};
use crate::print::Printer;
use crate::protocol::{Op, VERSION};
use crate::runner::{CommandLine, pictures};
use crate::{demo, mcp, paths, runner, serve};
use tapdeck_session::{Output, Role, RunOptions};

pub fn main(arguments: Vec<OsString>) -> ExitCode {
    let flags = || arguments.iter().take_while(|&argument| argument != "--");
    let mut printer = Printer::new(flags().any(|argument| argument == "--json"));
    let wants_help = flags().any(|argument| argument == "--help" || argument == "-h");
    let result =
        words(&arguments).and_then(|words| match words.first().map(|word| word.text.as_str()) {
            Some("--version" | "-V" | "version") => Ok(Output::new(format!("tapdeck {VERSION}"))
                .with(serde_json::json!({ "version": VERSION }))),
            name if wants_help => Ok(Output::new(
                name.and_then(|name| commands::find(name).ok())
                    .map_or_else(commands::overview, commands::Spec::help),
            )),
            _ => run(words, &mut printer),
        });
    printer.finish(result)
}

/// Moves the command to the front, since flags that every command takes may come before it.
fn words(arguments: &[OsString]) -> Result<Vec<Word>> {
    let texts = arguments.iter().map(|argument| {
        argument.to_str().ok_or_else(|| {
            Failure::invalid("An argument is not UTF-8 text.")
                .hint("Rename the file, or set the terminal to UTF-8.")
        })
    });
    let mut words: Vec<Word> = texts
        .map(|text| text.map(|text| Word { text: text.into(), ..Word::default() }))
        .collect::<Result<_>>()?;
    let mut leading = 0;
    while let Some(flag) = words.get(leading).and_then(|word| {
        commands::COMMON
            .iter()
            .find(|flag| word.text.split('=').next() == Some(&format!("--{}", flag.name)))
    }) {
        leading += if flag.kind == commands::Kind::Switch || words[leading].text.contains('=') {
            1
        } else {
            2
        };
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
    let command_line = CommandLine { parsed: action.parse()?, action };
    let CommandLine { action, parsed } = &command_line;
    match &parsed.command {
        _ if implied == Some("open") => {
            console::run(&parsed.session, Start::for_target(action, parsed))
        }
        Command::Local(local) => run_here(&command_line, local, printer),
        Command::DiffScreenshot(diff) => pictures::compare(diff, &mut client(parsed)?),
        Command::Screenshot(screenshot) if screenshot.in_terminal => show_screenshot(&command_line),
        Command::Device(DeviceCommand::Prepare(_)) => {
            prepare(action.clone(), &mut client(parsed)?, printer)
        }
        _ => printer.accept(client(parsed)?.run(action.clone(), RunOptions::default())),
    }
}

fn client(invocation: &Invocation) -> Result<Client> {
    let name = paths::variable("TAPDECK_CLIENT").unwrap_or("cli".into());
    Address::new(&invocation.session, &name, Role::Agent).map(Client::new)
}

fn run_here(command_line: &CommandLine, local: &Local, printer: &mut Printer) -> Result<Output> {
    let invocation = &command_line.parsed;
    let console = |start: Start| console::run(&invocation.session, start);
    match local {
        Local::Completions(shell) => shell::completions(shell).map(Output::new),
        Local::Help { style, topic } => help(*style, topic.as_deref()).map(Output::new),
        Local::Demo { only_serve: true } => demo::serve_until_interrupted(printer),
        Local::Demo { .. } if std::io::stdout().is_terminal() && std::io::stdin().is_terminal() => {
            console(Start::Demo)
        }
        Local::Demo { .. } => runner::demo(command_line, printer),
        Local::Attach { read_only } => console(Start::Attach { read_only: *read_only }),
        Local::View(file) => console(Start::View(file.clone())),
        Local::Doctor { app } => doctor::run(invocation, app.as_deref()),
        Local::Serve(serve) => serve::run(&invocation.session, serve, printer),
        Local::StopDaemon => stop_daemon(&client(invocation)?.address),
        Local::Replay(replay) => runner::replay(command_line, replay, printer),
        Local::Test(test) => runner::test(command_line, test, printer),
        Local::Check(check) => scripts::check(invocation, check, printer),
        Local::Convert(convert) => scripts::convert(invocation, convert, printer),
        Local::Batch(batch) => {
            runner::batch(batch, invocation.json, &mut client(invocation)?, printer)
        }
        Local::Mcp { only_print_config: true } => Ok(Output::new(mcp::config(&invocation.session))),
        Local::Mcp { .. } => mcp::run(&invocation.session),
    }
}

fn help(style: HelpStyle, topic: Option<&str>) -> Result<String> {
    match (style, topic) {
        (HelpStyle::Man, _) => Ok(shell::man_page()),
        (HelpStyle::Markdown, Some("keys")) => console::key_reference(),
        (HelpStyle::Markdown, _) => Ok(commands::reference()),
        (HelpStyle::Plain, Some(command)) => commands::find(command).map(commands::Spec::help),
        (HelpStyle::Plain, None) => Ok(commands::overview()),
    }
}

fn show_screenshot(CommandLine { action, parsed }: &CommandLine) -> Result<Output> {
    let png = pictures::capture(action.clone(), &mut client(parsed)?)?;
    if let Some(path) = &parsed.file.path {
        files::replace_its_like(&paths::absolute(path)?, &png)?;
    }
    console::print_picture(&imaging::decode(&png)?).map(|()| Output::default())
}

/// Asks before a download, where there is somebody to ask.
fn prepare(action: Action, client: &mut Client, printer: &mut Printer) -> Result<Output> {
    match printer.accept(client.run(action.clone(), RunOptions::default())) {
        Err(failure) if failure.has_reason(NEEDS_CONSENT) && std::io::stdin().is_terminal() => {
            printer.remark(&format!("{failure} Go ahead? [y/N]"));
            match std::io::stdin().lines().next() {
                Some(Ok(answer)) if answer.trim().to_lowercase().starts_with('y') => {
                    printer.accept(client.run(action.with("yes", true), RunOptions::default()))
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
        Err(failure) if failure.code == Code::SessionNotFound => {
            return Ok(Output::new("No daemon is running."));
        }
        connection => connection?,
    };
    connection.send(&address.call(Op::Stop))?;
    let stopped = connection.receive::<tapdeck_session::Reply>()?.result;
    if address.place == crate::client::Place::Here {
        let _ =
            std::fs::File::open(address.state_dir.join("daemon.lock")).and_then(|lock| lock.lock());
    }
    stopped
}
