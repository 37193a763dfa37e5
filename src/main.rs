//! tapdeck: a terminal console for an app on a device.

mod cli;
mod client;
mod console;
mod daemon;
mod demo;
mod mcp;
mod paths;
mod print;
mod protocol;
mod runner;
mod runtime;
mod serve;

use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    match &arguments[..] {
        [first, state_dir] if first == protocol::DAEMON_ARGUMENT => {
            daemon::main(state_dir.as_ref()).map_or_else(
                |failure| {
                    // The client that started us reads this.
                    eprintln!("{}", serde_json::json!(failure));
                    ExitCode::FAILURE
                },
                |()| ExitCode::SUCCESS,
            )
        }
        [first, starts_daemon] if first == client::RELAY => {
            client::relay(starts_daemon == "true").map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
        }
        _ => cli::main(arguments),
    }
}
