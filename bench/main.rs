//! `make bench`: tapdeck beside its peers, on the same pages and browser, in one run.
//! Name sections to run only those: `make bench ONLY=commands`.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

mod android;
mod commands;
mod console;
mod interfaces;
mod pages;
mod scale;
#[path = "../tests/standins/mod.rs"]
mod standins;
#[path = "../tests/support/mod.rs"]
mod support;

use std::process::Command;
use std::time::Instant;

use serde_json::Value;
use support::{BINARY, ROOT, Site, User};

fn main() {
    let only: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let site = Site::new();
    let sections = [
        ("commands", commands::each as fn(&Site)),
        ("flows", commands::flows),
        ("interfaces", interfaces::run),
        ("scale", scale::run),
        ("console", console::run),
        ("ssh", console::over_ssh),
        ("mcp", mcp),
        ("android", android::run),
    ];
    for (name, run) in sections {
        if only.is_empty() || only.iter().any(|wanted| wanted == name) {
            println!("\n## {name}\n");
            run(&site);
        }
    }
}

/// In ms.
fn time(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64() * 1e3
}

fn percentile(mut times: Vec<f64>, percent: usize) -> f64 {
    times.sort_by(f64::total_cmp);
    times[(times.len() - 1) * percent / 100]
}

fn browser() -> String {
    tapdeck_backends::web::find_browser(&std::env::vars().collect()).unwrap().display().to_string()
}

#[track_caller]
fn output_of(mut command: Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?} failed: {}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into()
}

/// Runs one of the JavaScript halves, which takes and gives JSON.
fn node(user: &User, script: &str, input: &Value) -> Value {
    let mut command = user.program("node");
    command.arg(format!("{ROOT}/bench/{script}")).arg(input.to_string());
    serde_json::from_str(&output_of(command)).unwrap()
}

fn mcp(_: &Site) {
    let user = User::new();
    let rows = node(
        &user,
        "mcp.mjs",
        &serde_json::json!({ "tapdeck": BINARY, "browser": browser(), "dir": user.path("") }),
    );
    println!(
        "| Server | Tool list, bytes | Calls | Bytes sent and received | Time, ms \
         |\n|---|---|---|---|---|"
    );
    for row in rows.as_array().unwrap() {
        println!(
            "| {} | {} | {} | {} | {} |",
            row["name"].as_str().unwrap(),
            row["list"],
            row["calls"],
            row["bytes"],
            row["ms"]
        );
    }
}
