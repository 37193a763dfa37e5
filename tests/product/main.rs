//! The built binary, against real Chromium.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod aiming;
mod browser_prompts;
mod checks;
mod console;
mod delivery;
mod device;
mod endurance;
mod entry;
mod hangs;
mod layers;
mod litter;
mod manual;
mod notes;
mod pairing;
mod readiness;
mod released;
mod scripts;
mod secrets;
mod serving;
mod sessions;
mod streams;
#[path = "../support/mod.rs"]
mod support;
mod targets;
mod tokens;
mod tree;
mod widgets;
mod wire_log;
