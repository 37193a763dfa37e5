//! What tapdeck knows about apps and scripts. Nothing here does I/O, awaits or reads a clock.

pub mod commands;
pub mod components;
pub mod failure;
pub mod feed;
pub mod geometry;
pub mod gesture;
pub mod keys;
pub mod notes;
pub mod platform;
pub mod ring;
pub mod script;
pub mod secrets;
pub mod selector;
pub mod streams;
pub mod text;
pub mod tree;
