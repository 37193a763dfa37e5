//! Shell completions and the man page, written from the command table.

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ValueHint};
use clap_complete::Shell;
use itertools::Itertools;
use roff::{Roff, bold, line_break, roman};
use tapdeck_core::commands::{self, COMMON, Flag, GROUPS, Kind, Spec};
use tapdeck_core::failure::{Failure, Result};

use crate::protocol::VERSION;

const NAME: &str = "tapdeck";

pub fn completions(shell: &str) -> Result<String> {
    let shell: Shell = shell.parse().map_err(Failure::invalid)?;
    let mut program = clap::Command::new(NAME)
        .disable_help_flag(true)
        .disable_help_subcommand(true)
        .args(COMMON.iter().map(|flag| option(flag).global(true)))
        .subcommands(commands::all().map(subcommand));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut program, NAME, &mut script);
    let script = String::from_utf8_lossy(&script);
    Ok(match shell {
        // With two colons, zsh would offer no flag after the first argument.
        Shell::Zsh => script.replace("'*::words:", "'*:words:"),
        // For fish, the generator leaves arguments out.
        Shell::Fish => commands::all().fold(script.into(), |script, command| {
            let (name, words) = (command.name, keywords(command).join(" "));
            format!(
                "{script}complete -c {NAME} -n '__fish_{NAME}_using_subcommand {name}' -a \
                 '{words}'\n"
            )
        }),
        _ => script.into(),
    })
}

/// A command's forms differ, so every word of them is offered at every place.
fn keywords(command: &Spec) -> Vec<&'static str> {
    command
        .forms
        .iter()
        .flat_map(|form| form.params())
        .flat_map(|param| param.kind.choices())
        .unique()
        .collect()
}

fn subcommand(command: &'static Spec) -> clap::Command {
    let words = Arg::new("words").num_args(0..);
    let words = match keywords(command) {
        none if none.is_empty() => words.value_hint(ValueHint::AnyPath),
        keywords => words.value_parser(PossibleValuesParser::new(keywords)),
    };
    clap::Command::new(command.name)
        .about(command.about)
        .args(command.flags().map(option))
        .arg(words)
}

fn option(flag: &'static Flag) -> Arg {
    let option = Arg::new(flag.name).long(flag.name).short(flag.short).help(flag.about);
    match flag.kind {
        Kind::Switch => option.action(ArgAction::SetTrue),
        Kind::Choice(_) => option.value_parser(PossibleValuesParser::new(flag.kind.choices())),
        Kind::Path => option.value_hint(ValueHint::AnyPath),
        _ => option.value_hint(ValueHint::Other),
    }
}

pub fn man_page() -> String {
    let mut page = Roff::new();
    let entry = |page: &mut Roff, term: &str, about: &str| {
        page.control("TP", []).text([bold(term)]).text([roman(about)]);
    };
    page.control("TH", ["TAPDECK", "1", "\"\"", &format!("{NAME} {VERSION}")]);
    page.control("SH", ["NAME"])
        .text([roman("tapdeck - a terminal console for an app on a device")]);
    page.control("SH", ["SYNOPSIS"]);
    for (usage, about) in commands::WAYS_IN.iter() {
        entry(&mut page, usage, about);
    }
    page.control("PP", []).text([roman(commands::TARGETS)]);
    page.control("SH", ["FLAGS OF EVERY COMMAND"]);
    for flag in COMMON.iter() {
        entry(&mut page, &flag.synopsis(), flag.about);
    }
    for (group, commands) in GROUPS {
        page.control("SH", [group.to_uppercase().as_str()]);
        for command in *commands {
            let usages = command.usages().flat_map(|usage| [bold(usage), line_break()]);
            page.control("PP", []).text(usages.collect::<Vec<_>>());
            page.control("RS", []).text([roman(format!("{}.", command.about))]);
            for flag in command.flags() {
                entry(&mut page, &flag.synopsis(), flag.about);
            }
            page.control("RE", []);
        }
    }
    page.render()
}
