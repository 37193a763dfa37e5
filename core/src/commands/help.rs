//! Help and the manual's reference, written from the table.

use std::fmt::Write;

use itertools::Itertools;

use super::{COMMON, Category, Flag, GROUPS, Spec};
use crate::failure::Failure;

pub const WAYS_IN: [(&str, &str); 3] = [
    ("tapdeck", "Open the console: this directory's session, or a picker"),
    (
        "tapdeck localhost:3000",
        "Open the console on an address, or on an app such as com.example.shop",
    ),
    ("tapdeck COMMAND …", "Run one command; `tapdeck help COMMAND` explains it"),
];
pub const TARGETS: &str =
    "A TARGET is a ref (@e12), a selector ('role=button label=\"Sign in\"') or a point (120 340).";

impl Spec {
    pub fn usages(&self) -> impl Iterator<Item = String> {
        self.forms.iter().map(|form| format!("{} {}", self.name, form.synopsis()).trim_end().into())
    }

    pub fn help(&self) -> String {
        let mut help = format!("{}.\n\nUsage:\n", self.about);
        let is_the_persons = self.has_category(Category::Person);
        help.extend(
            self.usages().map(|usage| {
                format!("  {}{usage}\n", if is_the_persons { ":" } else { "tapdeck " })
            }),
        );
        if is_the_persons {
            help.push_str(
                "\nOnly the console's palette runs it; `tapdeck attach` opens the console.\n",
            );
        }
        if !self.aliases.is_empty() {
            let _ = writeln!(help, "\nAlso called: {}", self.aliases.join(", "));
        }
        if self.forms.iter().any(|form| form.usage.contains("TARGET")) {
            let _ = writeln!(help, "\n{TARGETS}");
        }
        if self.flags().next().is_some() {
            let _ = write!(help, "\nFlags:\n{}", flag_lines(self.flags()));
        }
        help + "\n`tapdeck help` lists the flags that every command takes."
    }

    pub(super) fn with_usage(&self, failure: Failure) -> Failure {
        if failure.hint.is_some() {
            return failure;
        }
        failure.hint(format!("Usage: {}", self.usages().join("; ")))
    }
}

fn flag_lines<'a>(flags: impl IntoIterator<Item = &'a Flag>) -> String {
    flags.into_iter().fold(String::new(), |mut lines, flag| {
        let synopsis = flag.synopsis();
        let gap = if synopsis.len() > 22 { format!("\n{:26}", "") } else { "  ".into() };
        let _ = writeln!(lines, "  {synopsis:22}{gap}{}", flag.about);
        lines
    })
}

pub fn overview() -> String {
    let mut help = String::from("A terminal console for an app on a device.\n\nUsage:\n");
    help.extend(WAYS_IN.map(|(usage, about)| format!("  {usage:24} {about}\n")));
    for (group, commands) in GROUPS {
        let _ = writeln!(help, "\n{group}:");
        help.extend(
            commands.iter().map(|command| format!("  {:20} {}\n", command.name, command.about)),
        );
    }
    format!("{help}\nFlags of every command:\n{}", flag_lines(COMMON).trim_end())
}

fn flag_table<'a>(flags: impl IntoIterator<Item = &'a Flag>) -> String {
    let row =
        |flag: &Flag| format!("| `{}` | {} |\n", flag.synopsis().replace('|', "\\|"), flag.about);
    format!("\n| Flag | Meaning |\n|---|---|\n{}", flags.into_iter().map(row).collect::<String>())
}

/// The page `docs/commands.md`.
pub fn reference() -> String {
    let mut page = String::from(
        "# Commands\n\nGenerated from the command table by `make docs`. Each command works in the \
         shell as `tapdeck COMMAND`; those that use a session also work in the palette and in \
         scripts. A `TARGET` is a ref (`@e12`), a [selector](scripts.md#selectors) or a point \
         (`120 340`). [Platforms](platforms.md) says which devices run what.\n\n## Flags of every \
         command\n",
    );
    page.push_str(&flag_table(COMMON));
    for (group, commands) in GROUPS {
        let _ = writeln!(page, "\n## {group}");
        for command in *commands {
            let usages: String = command.usages().map(|usage| usage + "\n").collect();
            let _ = write!(
                page,
                "\n### {}\n\n{}.\n\n```\n{usages}```\n",
                command.names().join(", "),
                command.about
            );
            if command.flags().next().is_some() {
                page.push_str(&flag_table(command.flags()));
            }
        }
    }
    page.trim_end().into()
}
