//! Against real apps and peers from npm, and ffmpeg. `make interop` installs and runs them.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod android;
mod apps;
mod bridge;
mod conformance;
mod editors;
mod grid;
mod ios;
mod peers;
mod react;
mod ssh;
#[path = "../standins/mod.rs"]
mod standins;
#[path = "../support/mod.rs"]
mod support;

use serde_json::Value;
use support::{ROOT, User};

fn browser() -> String {
    tapdeck_backends::web::find_browser(&std::env::vars().collect()).unwrap().display().to_string()
}

/// Runs a script from this folder, which takes and gives JSON.
#[track_caller]
fn node(user: &User, script: &str, input: &Value) -> Value {
    user.write("input.json", input.to_string());
    let output = user
        .program("node")
        .arg(format!("{ROOT}/tests/interop/{script}"))
        .arg("input.json")
        .output()
        .unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}
