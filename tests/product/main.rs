//! The built binary, against real Chromium.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

#[path = "../support/mod.rs"]
mod support;

mod aiming;
mod device;
mod entry;
mod tree;
