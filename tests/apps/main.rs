//! Records a flow on each third-party app as a person would, replays it unedited, and asks the app's
//! own server what happened. `make apps` installs and runs them.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod app;
mod proxy;
#[path = "../support/mod.rs"]
mod support;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use app::{App, Server};
use support::{ROOT, User, words};

/// How long a person takes between two steps.
const PACE: Duration = Duration::from_millis(1_200);
const ADDED_DELAY_MS: u64 = 300;

fn main() {
    let only: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let rounds = std::env::var("ROUNDS").map_or(3, |rounds| rounds.parse().unwrap());
    let all = glob::glob(&format!("{ROOT}/tests/apps/apps/*.toml"))
        .unwrap()
        .flatten()
        .map(|path| App::read(&path));
    let apps: Vec<App> = all.filter(|app| only.is_empty() || only.contains(&app.name)).collect();
    assert!(!apps.is_empty(), "no app is named {only:?}");
    println!(
        "| App | Done | Replays | Busy and slow | Other data | Fails with its write |\n|---|---|---|---|---|---|"
    );
    let scores: Vec<bool> = apps.iter().map(|app| score(app, rounds)).collect();
    assert!(scores.iter().all(|&is_full| is_full), "not every row is full");
}

/// Prints the app's row, and says whether it is full.
fn score(app: &App, rounds: usize) -> bool {
    let server = Server::start(app);
    let user = app.secrets.iter().fold(User::new(), |user, (name, value)| {
        user.with(&format!("TAPDECK_SECRET_{name}"), value)
    });
    if let Err(trouble) = record(app, &server, &user) {
        println!("| {} | no | | | | |", app.name);
        eprintln!("{}: {trouble}\n{}", app.name, user.run("snapshot").text());
        return false;
    }
    let passes = |condition: &str, among_other_data: bool| {
        server.reset(among_other_data);
        let replayed = user.run("replay flow.ad");
        let outcome = server.outcome();
        let is_right = replayed.ok && outcome == app.expected;
        if !is_right {
            let requests = user.run("network dump 20").text();
            eprintln!(
                "{}, {condition}: the server has {outcome:?}\n{}{requests}",
                app.name,
                replayed.text()
            );
        }
        user.run("close");
        is_right
    };
    let count = |condition: &str| (0..rounds).filter(|_| passes(condition, false)).count();
    let plain = count("plain");
    server.proxy.delay_ms.store(ADDED_DELAY_MS, Relaxed);
    let harsh = with_both_cores_busy(|| count("busy and slow"));
    server.proxy.delay_ms.store(0, Relaxed);
    let (other, fails) = (passes("other data", true), fails_with_its_write(app, &server, &user));
    let word = |holds: bool| if holds { "yes" } else { "no" };
    println!(
        "| {} | yes | {plain}/{rounds} | {harsh}/{rounds} | {} | {} |",
        app.name,
        word(other),
        word(fails)
    );
    plain == rounds && harsh == rounds && other && fails
}

/// A step's selector only stands for the person's eye: the command gets a ref. A `wait` is the person
/// looking, and is not recorded.
fn record(app: &App, server: &Server, user: &User) -> Result<(), String> {
    let run = |words: &[&str]| {
        let answer = support::Answer::from(user.command("").args(words).output().unwrap());
        if answer.ok { Ok(answer.out) } else { Err(format!("{words:?}: {}", answer.text())) }
    };
    server.reset(false);
    run(&["open", &format!("{}{}", server.url, app.start)])?;
    for line in app.flow.lines().filter(|line| !line.trim().is_empty()) {
        let mut step = words(line);
        if step[0] == "wait" {
            step.extend(["--no-record", "--timeout", "30000"].map(String::from));
        } else if step[1].contains('=') {
            run(&["wait", &step[1], "--no-record", "--timeout", "30000"])?;
            std::thread::sleep(PACE);
            let found: serde_json::Value =
                serde_json::from_str(&run(&["get", "attrs", &step[1], "--json"])?).unwrap();
            step[1] = format!("@{}", found["data"]["node"]["ref"].as_str().unwrap());
        } else {
            std::thread::sleep(PACE);
        }
        run(&step.iter().map(String::as_str).collect::<Vec<_>>())?;
    }
    std::thread::sleep(2 * PACE);
    match server.outcome() {
        outcome if outcome == app.expected => {
            std::fs::write(app.home().join("flow.ad"), user.keep("flow.ad")).unwrap();
            Ok(())
        }
        outcome => Err(format!("the server has {outcome:?}\n{}", user.noted_script())),
    }
}

/// The replay must get as far as the write, and must not pass.
fn fails_with_its_write(app: &App, server: &Server, user: &User) -> bool {
    server.reset(false);
    server.proxy.refuse(Some(&app.last_write));
    let replayed = user.run("replay flow.ad");
    let is_right = !replayed.ok && server.proxy.has_refused() && server.outcome() != app.expected;
    user.run("close");
    server.proxy.refuse(None);
    if !is_right {
        eprintln!("{}, with its write refused:\n{}", app.name, replayed.text());
    }
    is_right
}

fn with_both_cores_busy<T>(work: impl FnOnce() -> T) -> T {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|threads| {
        for _ in 0..2 {
            threads.spawn(|| {
                while !is_done.load(Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        let done = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        is_done.store(true, Relaxed);
        done.unwrap()
    })
}
