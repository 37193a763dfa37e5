//! The built binary, against real Chromium.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod aiming;
mod console;
mod device;
mod endurance;
mod entry;
mod layers;
mod manual;
mod pairing;
mod released;
mod scripts;
mod secrets;
mod serving;
mod sessions;
mod streams;
#[path = "../support/mod.rs"]
mod support;
mod tree;
mod wire_log;
