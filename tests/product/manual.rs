//! The manual's references are current, and its examples work.

use crate::support::*;

fn page(name: &str) -> String {
    std::fs::read_to_string(format!("{ROOT}/docs/{name}.md")).unwrap()
}

fn example(name: &str, language: &str) -> String {
    page(name).split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0.into()
}

#[test]
fn generated_pages_are_current() {
    let user = User::new();
    assert!(
        page("commands") == user.ok("help --markdown") && page("keys") == user.ok("help --markdown keys"),
        "run `make docs`"
    );
}

#[test]
fn examples_run() {
    let user = User::new();
    example("tutorial", "console").lines().for_each(|line| _ = user.ok(line.strip_prefix("$ tapdeck ").unwrap()));
    user.write("example.ad", example("scripts", "ad"));
    user.ok("test example.ad");
    user.write("../config/keymap.toml", example("settings", "toml"));
    Terminal::open(&user, "").see("Open the bundled shop").send("\r").see("Sign in").send("x").see("--double-tap");
}
