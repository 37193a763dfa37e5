//! The built binary, against real Chromium.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod aiming;
mod console;
mod device;
mod endurance;
mod entry;
mod manual;
mod pairing;
mod scripts;
mod secrets;
mod serving;
mod sessions;
mod streams;
#[path = "../support/mod.rs"]
mod support;
mod tree;
