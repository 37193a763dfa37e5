#![no_main]

#[path = "../../core/tests/parsers/invariants.rs"]
mod invariants;

libfuzzer_sys::fuzz_target!(|source: &str| invariants::selector(source));
