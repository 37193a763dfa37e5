//! The same commands through each of the ways in, and the commands that no peer has.

use serde_json::{Map, Value, json};
use tapdeck_core::commands::{self, Dialect};

use crate::support::{Agent, Served, Site, Terminal, User, words};
use crate::{output_of, pages, percentile, time};

const ROUNDS: usize = 21;

/// `{n}` counts the rounds.
const EVERYWHERE: [&str; 4] = [
    "press 'role=button label=Count'",
    "fill 'role=textbox label=Name' text{n}",
    "is exists 'label=\"Add {n}\"'",
    "snapshot",
];

const OTHERS: [&str; 16] = [
    "find 'Add 150' get text",
    "focus 'role=textbox label=Name'",
    "diff snapshot",
    "snapshot --json",
    "is absent label=Nothing",
    "reload",
    "tabs",
    "appstate",
    "logs tail 50",
    "network dump 50",
    "perf",
    "events",
    "session save-script saved.ad --force",
    "check saved.ad",
    "convert saved.ad --to playwright",
    "export bug{n}.tapdeck",
];

fn median(line: &str, mut run: impl FnMut(&str, usize)) -> String {
    let times =
        (1..=ROUNDS).map(|round| time(|| run(&line.replace("{n}", &round.to_string()), round)));
    format!("{:.1}", percentile(times.collect(), 50))
}

fn by_cli(user: &User, line: &str) -> String {
    median(line, |line, _| drop(output_of(user.command(line))))
}

/// Until the Script pane ticks the step. A snapshot is no step, and the Tree pane already shows it.
fn by_palette(user: &User, line: &str) -> String {
    if line == "snapshot" {
        return "–".into();
    }
    let mut console = Terminal::open(user, "attach");
    console.see("Item 1");
    median(line, |line, round| _ = console.palette(line).see(&format!(" {} ✓", round + 1)))
}

fn by_mcp(user: &User, line: &str) -> String {
    let mut agent = Agent::new(user, "bench");
    median(line, |line, _| {
        let action =
            commands::bind(&tapdeck_core::script::split(line).unwrap(), Dialect::Typed).unwrap();
        let fields: Map<_, _> =
            action.fields().map(|(name, value)| (name.into(), value.into())).collect();
        let reply = agent.start(action.name(), Value::Object(fields)).reply();
        assert_ne!(reply["isError"], true, "{reply}");
    })
}

fn by_http(site: &Site, url: &str, line: &str) -> String {
    let served = Served::by(User::new(), &format!("--allow-origin {}", site.url("")));
    let lease = served.lease("bench", "web");
    served.command(&lease, "open", &[url], json!({}));
    median(line, |line, _| {
        let words = words(line);
        let (status, reply) = served.command(
            &lease,
            &words[0],
            &words[1..].iter().map(String::as_str).collect::<Vec<_>>(),
            json!({}),
        );
        assert_eq!(status, 200, "{reply}");
    })
}

pub fn run(site: &Site) {
    let sizes = [200, 2_000].map(|rows| (rows, site.page(&pages::list(rows))));
    let on = |url: &str| {
        let user = User::new();
        user.ok(&format!("open {url}"));
        user.ok("snapshot");
        user
    };
    println!("| | Rows | CLI, ms | Palette | MCP | HTTP |\n|---|---|---|---|---|---|");
    for (rows, url) in &sizes {
        for line in EVERYWHERE {
            let cli = by_cli(&on(url), line);
            let (palette, mcp) = (by_palette(&on(url), line), by_mcp(&on(url), line));
            println!(
                "| `{}` | {rows} | {cli} | {palette} | {mcp} | {} |",
                words(line)[0],
                by_http(site, url, line)
            );
        }
    }
    println!("\n| Through the CLI | 200 rows, ms | 2,000 rows |\n|---|---|---|");
    let users = sizes.map(|(_, url)| on(&url));
    for line in OTHERS {
        println!(
            "| `{}` | {} | {} |",
            line.replace("{n}", ""),
            by_cli(&users[0], line),
            by_cli(&users[1], line)
        );
    }
}
