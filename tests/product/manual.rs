//! The manual's references are current, and its examples work.

use crate::support::*;

fn page(name: &str) -> String {
    std::fs::read_to_string(format!("{ROOT}/docs/{name}.md")).unwrap()
}

fn example(name: &str, language: &str) -> String {
    page(name)
        .split_once(&format!("```{language}\n"))
        .unwrap()
        .1
        .split_once("```")
        .unwrap()
        .0
        .into()
}

#[test]
fn generated_pages_are_current() {
    let user = User::new();
    assert!(
        page("commands") == user.ok("help --markdown")
            && page("keys") == user.ok("help --markdown keys"),
        "run `make docs`"
    );
}

#[test]
fn examples_run() {
    let user = User::new();
    example("tutorial", "console")
        .lines()
        .for_each(|line| _ = user.ok(line.strip_prefix("$ tapdeck ").unwrap()));
    user.write("example.ad", example("scripts", "ad"));
    user.ok("test example.ad");
    user.write("../config/keymap.toml", example("settings", "toml"));
    Terminal::open(&user, "")
        .see("Open the bundled shop")
        .send("\r")
        .see("Sign in")
        .send("x")
        .see("--double-tap");
}

#[test]
fn completions_complete_in_bash_and_the_man_page_has_every_command() {
    let user = User::new();
    user.write("tapdeck.bash", user.ok("completions bash"));
    let complete = |words: &str| {
        let script = format!(
            r#"source tapdeck.bash; COMP_WORDS=(tapdeck {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _tapdeck tapdeck "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"; echo "${{COMPREPLY[@]}}""#
        );
        String::from_utf8(user.program("bash").args(["-c", &script]).output().unwrap().stdout)
            .unwrap()
    };
    assert_eq!(complete("snap"), "snapshot\n");
    assert_eq!(complete("scroll bo"), "bottom\n");
    assert_eq!(complete("open --platform an"), "android\n");
    assert_has(user.ok("completions zsh") + &user.ok("completions fish"), "#compdef tapdeck");
    let page = user.ok("help --man").replace("\\-", "-");
    tapdeck_core::commands::all()
        .for_each(|command| assert_has(&page, &format!("\\fB{}", command.name)));
}

#[test]
fn doctor_gives_a_fix_for_all_that_is_missing_and_fails_on_broken_settings() {
    let user = User::new()
        .with("SSH_TTY", "test")
        .with("TERM", "xterm-kitty")
        .with("NO_COLOR", "")
        .with("TERM_PROGRAM", "");
    let checks = user.data("doctor")["checks"].take();
    let checks = checks.as_array().unwrap();
    let names: Vec<&str> = checks.iter().map(|check| check["name"].as_str().unwrap()).collect();
    assert_eq!(
        names,
        ["browser", "adb", "xcode", "agent-device", "metro", "settings", "graphics", "clipboard"]
    );
    checks
        .iter()
        .for_each(|check| assert!(check["status"] == "ok" || check["fix"].is_string(), "{check}"));
    assert_eq!(checks[6]["found"], "Kitty's protocol");
    user.write("../config/settings.toml", "theme = 'plaid'");
    assert_has(user.fails("doctor"), "settings.toml, line 1");
}
