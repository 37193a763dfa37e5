//! Single commands and whole flows. Our times and agent-browser's include starting the CLI.

use serde_json::json;
use tapdeck_backends::web::BROWSER_FLAGS;

use crate::support::{ROOT, Site, User, words};
use crate::{browser, node, output_of, pages, percentile, time};

const ROUNDS: usize = 21;
const FLOW_STEPS: usize = 100;
const SUITE_SCRIPTS: usize = 50;

/// The name of an operation, then tapdeck's line and agent-browser's. `playwright.mjs` knows it by
/// name.
type Operation = (&'static str, &'static str, &'static str);

const PRESS: Operation =
    ("press", "press 'role=button label=Count'", "find role button click --name Count --exact");
const FILL: Operation = (
    "fill",
    "fill 'role=textbox label=Name' text{n}",
    "find role textbox fill text{n} --name Name --exact",
);
const SNAPSHOT: Operation = ("snapshot after a change", "snapshot --force-full", "snapshot");
const OPEN: Operation =
    ("open and snapshot", "open {url}\nsnapshot --force-full", "open {url}\nsnapshot");
const OTHERS: [Operation; 9] = [
    (
        "hover",
        "hover 'role=button label=\"Add {1 or 2}\"'",
        "find role button hover --name 'Add {1 or 2}' --exact",
    ),
    ("select", "select 'role=combobox label=Size' {size}", "select select {size}"),
    ("type", "type abc", "keyboard type abc"),
    ("key", "key Backspace", "press Backspace"),
    ("scroll", "scroll down --pixels 100", "scroll down 100"),
    ("get text", "get text 'role=heading label=Bench'", "get text h1"),
    ("is visible", "is visible 'role=button label=Count'", "is visible button"),
    ("wait text", "wait text 'Item 150'", "wait --text 'Item 150'"),
    ("screenshot", "screenshot shot.png", "screenshot shot.png"),
];

/// Runs a line with one of the two CLIs.
type Cli<'a> = &'a dyn Fn(&str);

fn agent_browser(user: &User, line: &str) {
    let system = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
    let machine = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
    let mut command = user.program(&format!(
        "{ROOT}/tests/interop/node_modules/agent-browser/bin/agent-browser-{system}-{machine}"
    ));
    let sandbox = if rustix::process::geteuid().is_root() { "--no-sandbox," } else { "" };
    command.env("HOME", user.path("")).env("AGENT_BROWSER_EXECUTABLE_PATH", browser());
    command
        .env(
            "AGENT_BROWSER_ARGS",
            format!(
                "{sandbox}--disable-background-networking,--disable-component-update,\
                 --disable-sync"
            ),
        )
        .args(words(line));
    output_of(command);
}

fn filled_in(line: &str, round: usize, url: &str) -> String {
    line.replace("{n}", &round.to_string())
        .replace("{url}", url)
        .replace("{1 or 2}", ["1", "2"][round % 2])
        .replace("{size}", ["Large", "Small"][round % 2])
}

/// The median time of each operation, run back to back.
fn medians(
    cli: Cli,
    line_of: fn(&Operation) -> &str,
    url: &str,
    operations: &[Operation],
) -> Vec<f64> {
    let times = operations.iter().map(|operation| {
        cli(&format!("open {url}"));
        cli(&filled_in(line_of(&FILL), 1_000_000_000, url)
            .replace("text1000000000", &"x".repeat(ROUNDS)));
        let times = (0..if *operation == OPEN { 7 } else { ROUNDS }).map(|round| {
            if *operation == SNAPSHOT {
                cli(line_of(&PRESS));
            }
            time(|| filled_in(line_of(operation), round, url).lines().for_each(cli))
        });
        percentile(times.collect(), 50)
    });
    let times = times.collect();
    cli("close");
    times
}

const HEADING: &str = "| | tapdeck, ms | Playwright | agent-browser | Faster peer / tapdeck |";

fn row(label: &str, ours: f64, peers: [f64; 2]) -> String {
    format!(
        "| {label} | {ours:.1} | {:.1} | {:.1} | {:.1}x |",
        peers[0],
        peers[1],
        peers[0].min(peers[1]) / ours
    )
}

/// What it takes to start our CLI and have the daemon answer, with no work for the browser.
fn starting_the_cli(site: &Site) -> f64 {
    let user = User::on(site, "");
    percentile(
        (0..ROUNDS * 3).map(|_| time(|| drop(output_of(user.command("session list"))))).collect(),
        50,
    )
}

pub fn each(site: &Site) {
    let main = [SNAPSHOT, PRESS, FILL, OPEN];
    let cases = [
        ("10 rows", pages::list(10), &main[..]),
        ("200 rows", pages::list(200), &main),
        ("2,000 rows", pages::list(2_000), &main),
        ("wide table", pages::wide_table(), &main[..3]),
        ("deep nesting", pages::deep_nesting(), &main[..3]),
        ("animated", pages::animated(), &main[..3]),
        ("200 rows", pages::list(200), &OTHERS),
    ];
    let start = starting_the_cli(site);
    println!(
        "Starting the CLI takes {start:.1} ms.\n\n{HEADING} Floor |\n|---|---|---|---|---|---|"
    );
    for (page, html, operations) in cases {
        let (user, url) = (User::new(), site.page(&html));
        let ours = medians(
            &|line| drop(output_of(user.command(line))),
            |operation| operation.1,
            &url,
            operations,
        );
        let theirs =
            medians(&|line| agent_browser(&user, line), |operation| operation.2, &url, operations);
        let names: Vec<&str> = operations.iter().map(|operation| operation.0).collect();
        let [playwright, bare] = [false, true].map(|bare| {
            let input = json!({
                "browser": browser(),
                "url": url,
                "operations": names,
                "rounds": ROUNDS,
                "bare": bare,
            });
            serde_json::from_value::<Vec<f64>>(node(&user, "playwright.mjs", &input)).unwrap()
        });
        for (at, (name, lines, _)) in operations.iter().enumerate() {
            let floor = bare[at] + start * lines.lines().count() as f64;
            println!(
                "{} {floor:.1} |",
                row(&format!("{name}, {page}"), ours[at], [playwright[at], theirs[at]])
            );
        }
    }
}

/// The browser as tapdeck starts it.
fn bare_flags(user: &User) -> Vec<String> {
    let profile = format!("--user-data-dir={}", user.path("profile").display());
    let sandbox = rustix::process::geteuid().is_root().then_some("--no-sandbox");
    BROWSER_FLAGS
        .iter()
        .copied()
        .chain(["--headless", &profile])
        .chain(sandbox)
        .map(String::from)
        .collect()
}

/// From cold: each time includes starting and closing the browser.
pub fn flows(site: &Site) {
    let url = site.page(&pages::list(200));
    println!("{HEADING} Floor |\n|---|---|---|---|---|---|");
    for (label, scripts, steps) in
        [("100-step flow", 1, FLOW_STEPS), ("50 scripts of 10 steps", SUITE_SCRIPTS, 10)]
    {
        let script = |line_of: fn(&Operation) -> &str| {
            let body =
                (0..steps).map(|step| filled_in(line_of([&FILL, &PRESS][step % 2]), step, &url));
            [format!("open {url}")].into_iter().chain(body).collect::<Vec<_>>()
        };
        let median = |run: &dyn Fn(&User) -> f64| {
            percentile(
                (0..if scripts == 1 { 3 } else { 1 }).map(|_| run(&User::new())).collect(),
                50,
            )
        };
        let ours = median(&|user| {
            (0..scripts).for_each(|number| {
                user.write(
                    &format!("suite/{number}.ad"),
                    script(|operation| operation.1).join("\n") + "\nclose\n",
                )
            });
            time(|| {
                drop(output_of(user.command(if scripts == 1 {
                    "replay suite/0.ad"
                } else {
                    "test suite"
                })))
            })
        });
        let [playwright, floor] = ["playwright.mjs", "flow-floor.mjs"].map(|program| {
            median(&|user| {
                let flags = bare_flags(user);
                let input = json!({
                    "browser": browser(),
                    "flags": flags,
                    "url": url,
                    "scripts": scripts,
                    "steps": steps,
                });
                node(user, program, &input).as_f64().unwrap()
            })
        });
        // It keeps one browser and one context for the whole suite, which is its fastest way.
        let theirs = median(&|user| {
            time(|| {
                (0..scripts)
                    .flat_map(|_| script(|operation| operation.2))
                    .chain(["close".into()])
                    .for_each(|line| agent_browser(user, &line))
            })
        });
        println!("{} {floor:.1} |", row(label, ours, [playwright, theirs]));
    }
}
