//! No secret changes the recording of a step that did not use it.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tapdeck_core::text::quote;
use tapdeck_session::Role;

use crate::Bench;

const WORDS: [&str; 12] = [
    "password",
    "Reset",
    "admin",
    "cart",
    "1",
    "17",
    "1739",
    "fill",
    "role",
    "Administrator",
    "secret_sauce",
    "a",
];

fn word() -> impl Strategy<Value = String> {
    proptest::sample::select(&WORDS[..]).prop_map(String::from)
}

/// One of the app's words, or one with more after it, or one of its own.
fn secret() -> impl Strategy<Value = String> {
    prop_oneof![word(), (word(), "[0-9!]{1,4}").prop_map(|(word, more)| word + &more), "[a-z]{1,5}"]
}

fn phrase() -> impl Strategy<Value = String> {
    proptest::collection::vec(word(), 1..4).prop_map(|words| words.join(" "))
}

#[derive(Clone, Copy, Debug)]
enum Entry {
    Fill,
    Type,
    KeyByKey,
}

/// The steps that are recorded around the entry of a secret, without that entry's own.
async fn recording(phrases: &[String], secret: Option<(&str, Entry)>) -> Vec<String> {
    let buttons = phrases.iter().map(|phrase| ("button", phrase.as_str()));
    let fields = [("password", "Key"), ("textbox", "Note")];
    let bench = Bench::showing(&fields.into_iter().chain(buttons).collect::<Vec<_>>()).await;
    let use_the_app = async || {
        for (place, phrase) in phrases.iter().enumerate() {
            let phrase = quote(phrase);
            for line in [
                format!("press @e{}", place + 4),
                format!("wait text {phrase}"),
                format!("fill @e3 {phrase}"),
            ] {
                bench.run(Role::Agent, &line).await.unwrap();
            }
        }
    };
    use_the_app().await;
    bench.run(Role::Agent, "focus @e2").await.unwrap();
    let lines = match secret {
        None => Vec::new(),
        Some((secret, Entry::Fill)) => vec![format!("fill @e2 {}", quote(secret))],
        Some((secret, Entry::Type)) => vec![format!("type {}", quote(secret))],
        Some((secret, Entry::KeyByKey)) => {
            secret.chars().map(|key| format!("type '{key}'")).collect()
        }
    };
    for line in lines {
        bench.run(Role::Agent, &line).await.unwrap();
    }
    use_the_app().await;
    let mut steps = bench.steps();
    if secret.is_some() {
        let own = steps.iter().position(|step| step.ends_with(r#""${KEY}""#));
        steps.remove(own.unwrap());
    }
    steps
}

proptest! {
    #![proptest_config(Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(16),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn no_secret_changes_the_recording_of_a_step_that_did_not_use_it(
        phrases in proptest::collection::vec(phrase(), 1..5),
        secret in secret(),
        entry in proptest::sample::select(&[Entry::Fill, Entry::Type, Entry::KeyByKey][..]),
    ) {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_all().start_paused(true).build().unwrap();
        let with = runtime.block_on(recording(&phrases, Some((&secret, entry))));
        prop_assert_eq!(with, runtime.block_on(recording(&phrases, None)));
    }
}
