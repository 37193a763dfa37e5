//! Commands that run in the `tapdeck` program itself, and not in a session.

use std::time::Duration;

use super::{Arguments, Command};
use crate::failure::{Failure, Result};
use crate::script::convert::Format;

#[derive(Clone, Debug)]
pub enum Local {
    Demo { only_serve: bool },
    Attach { read_only: bool },
    View(String),
    Help { style: HelpStyle, topic: Option<String> },
    Completions(String),
    Doctor { app: Option<String> },
    Serve(Serve),
    StopDaemon,
    Replay(Replay),
    Test(Test),
    Check(Check),
    Convert(Convert),
    Batch(Batch),
    Mcp { only_print_config: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HelpStyle {
    Plain,
    Markdown,
    Man,
}

#[derive(Clone, Debug)]
pub struct Serve {
    pub port: Option<u32>,
    pub bind: Option<String>,
    pub allowed_origins: Vec<String>,
    pub allowed_hosts: Vec<String>,
    pub largest_upload: Option<u64>,
    pub leases: LeaseRules,
    pub tunnel: Option<TunnelChoice>,
}

#[derive(Clone, Copy, Debug)]
pub struct LeaseRules {
    pub most: usize,
    pub most_per_agent: usize,
    pub duration: Duration,
    pub grace: Duration,
    pub lifetime: Duration,
    pub allow_simulators: bool,
}

#[derive(Clone, Debug)]
pub struct TunnelChoice {
    pub hostname: Option<String>,
    pub name: Option<String>,
    pub credentials: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Replay {
    pub file: String,
    /// Each is `KEY=VALUE`.
    pub env: Vec<String>,
    pub from: Option<usize>,
    pub plan_digest: Option<String>,
    pub keep_session: bool,
    pub watch: bool,
    pub update: bool,
}

#[derive(Clone, Debug)]
pub struct Test {
    pub files: Vec<String>,
    pub env: Vec<String>,
    pub retries: Option<u32>,
    pub fail_fast: bool,
    pub jobs: usize,
    pub artifacts_dir: Option<String>,
    pub reporter: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub files: Vec<String>,
    pub env: Vec<String>,
    pub portable: bool,
}

#[derive(Clone, Debug)]
pub struct Convert {
    pub file: String,
    pub format: Option<Format>,
}

#[derive(Clone, Debug)]
pub struct Batch {
    pub steps: Option<String>,
    pub steps_file: Option<String>,
    pub most_steps: Option<usize>,
}

pub(crate) fn demo(arguments: &Arguments) -> Result<Command> {
    Ok(Local::Demo { only_serve: arguments.switch("serve") }.into())
}

pub(crate) fn attach(arguments: &Arguments) -> Result<Command> {
    Ok(Local::Attach { read_only: arguments.switch("read-only") }.into())
}

pub(crate) fn view(arguments: &Arguments) -> Result<Command> {
    Ok(Local::View(arguments.required("file")?).into())
}

pub(crate) fn help(arguments: &Arguments) -> Result<Command> {
    let style = match (arguments.switch("man"), arguments.switch("markdown")) {
        (true, _) => HelpStyle::Man,
        (_, true) => HelpStyle::Markdown,
        _ => HelpStyle::Plain,
    };
    Ok(Local::Help { style, topic: arguments.optional("command")? }.into())
}

pub(crate) fn completions(arguments: &Arguments) -> Result<Command> {
    Ok(Local::Completions(arguments.required("shell")?).into())
}

pub(crate) fn doctor(arguments: &Arguments) -> Result<Command> {
    Ok(Local::Doctor { app: arguments.optional("app")? }.into())
}

pub(crate) fn serve(arguments: &Arguments) -> Result<Command> {
    let limit = |flag: &str, usual: u64| match arguments.optional(flag)? {
        Some(0) => Err(Failure::invalid(format!("--{flag} must be above 0."))),
        given => Ok(given.unwrap_or(usual)),
    };
    let leases = LeaseRules {
        most: limit("max-leases", 4)? as usize,
        most_per_agent: limit("max-leases-per-agent", 2)? as usize,
        duration: Duration::from_secs(limit("lease-duration-secs", 1_800)?),
        grace: Duration::from_secs(arguments.optional("heartbeat-grace-secs")?.unwrap_or(90)),
        lifetime: Duration::from_secs(limit("max-lease-lifetime", 7_200)?),
        allow_simulators: arguments.switch("allow-simulators"),
    };
    Ok(Command::Local(Local::Serve(Serve {
        port: arguments.optional("port")?,
        bind: arguments.optional("bind")?,
        allowed_origins: arguments.list("allow-origin"),
        allowed_hosts: arguments.list("allow-host"),
        largest_upload: arguments.optional("max-upload-bytes")?,
        tunnel: tunnel(arguments)?,
        leases,
    })))
}

fn tunnel(arguments: &Arguments) -> Result<Option<TunnelChoice>> {
    let flags @ [hostname, name, credentials] =
        ["tunnel-hostname", "tunnel-name", "tunnel-credentials"];
    if !arguments.switch("tunnel") {
        return match flags.into_iter().find(|flag| arguments.switch(flag)) {
            Some(stray) => Err(Failure::invalid(format!("--{stray} needs --tunnel."))),
            None => Ok(None),
        };
    }
    Ok(Some(TunnelChoice {
        hostname: arguments.optional(hostname)?,
        name: arguments.optional(name)?,
        credentials: arguments.optional(credentials)?,
    }))
}

pub(crate) fn replay(arguments: &Arguments) -> Result<Command> {
    Ok(Command::Local(Local::Replay(Replay {
        file: arguments.required("file")?,
        env: arguments.list("env"),
        from: arguments.optional("from")?,
        plan_digest: arguments.optional("plan-digest")?,
        keep_session: arguments.switch("keep-session"),
        watch: arguments.switch("watch"),
        update: arguments.switch("update"),
    })))
}

pub(crate) fn test(arguments: &Arguments) -> Result<Command> {
    Ok(Command::Local(Local::Test(Test {
        files: arguments.list("files"),
        env: arguments.list("env"),
        retries: arguments.optional("retries")?,
        fail_fast: arguments.switch("fail-fast"),
        jobs: arguments.optional("jobs")?.unwrap_or(1),
        artifacts_dir: arguments.optional("artifacts-dir")?,
        reporter: arguments.optional("reporter")?,
    })))
}

pub(crate) fn check(arguments: &Arguments) -> Result<Command> {
    let (files, env) = (arguments.list("files"), arguments.list("env"));
    Ok(Local::Check(Check { files, env, portable: arguments.switch("portable") }).into())
}

pub(crate) fn convert(arguments: &Arguments) -> Result<Command> {
    Ok(Local::Convert(Convert {
        file: arguments.required("file")?,
        format: arguments.optional("to")?,
    })
    .into())
}

pub(crate) fn batch(arguments: &Arguments) -> Result<Command> {
    Ok(Command::Local(Local::Batch(Batch {
        steps: arguments.optional("steps")?,
        steps_file: arguments.optional("steps-file")?,
        most_steps: arguments.optional("max-steps")?,
    })))
}

pub(crate) fn mcp(arguments: &Arguments) -> Result<Command> {
    Ok(Local::Mcp { only_print_config: arguments.switch("print-config") }.into())
}
