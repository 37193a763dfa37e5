#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use tapdeck_keymaps::{Key, Keymap, Lookup};

fn with(file: &str) -> Result<Keymap, String> {
    Keymap::preset(&|_| Ok(()))
        .unwrap()
        .with(file, &|_| Ok(()))
        .map_err(|mistake| mistake.to_string())
}

fn command(keymap: &Keymap, layers: &[&str], keys: &[Key]) -> String {
    match keymap.look_up(layers, keys) {
        Lookup::Command(command) => command.into(),
        Lookup::Prefix(_) => "prefix".into(),
        Lookup::Unbound => "unbound".into(),
    }
}

#[test]
fn keys_match_however_the_terminal_reports_shift() {
    let keymap = with("").unwrap();
    let pressed = |code, modifiers| {
        command(&keymap, &["list", "global"], &[KeyEvent::new(code, modifiers).into()])
    };
    assert_eq!(pressed(KeyCode::Char('g'), KeyModifiers::NONE), "top");
    assert_eq!(pressed(KeyCode::Char('G'), KeyModifiers::NONE), "bottom");
    assert_eq!(pressed(KeyCode::Char('G'), KeyModifiers::SHIFT), "bottom");
    assert_eq!(pressed(KeyCode::BackTab, KeyModifiers::SHIFT), "previous-pane");
    assert_eq!(pressed(KeyCode::Char('d'), KeyModifiers::CONTROL), "half-page-down");
}

#[test]
fn a_users_file_replaces_frees_and_extends_bindings() {
    let keymap = with("[list]\n\"g g\" = \"top\"\nj = \"none\"\n[tree]\nk = \"fold\"").unwrap();
    let typed = |keys: &str| {
        command(
            &keymap,
            &["tree", "list"],
            &keys.split(' ').map(|key| Key::parse(key).unwrap()).collect::<Vec<_>>(),
        )
    };
    assert_eq!(
        ["g", "g g", "j", "k", "down"].map(typed),
        ["prefix", "top", "unbound", "fold", "down"]
    );
}

#[test]
fn a_mistake_names_its_line() {
    assert_eq!(
        with("[tree]\n\nctrl-nope = \"up\"").err().unwrap(),
        "line 3: `ctrl-nope` is not a key"
    );
    assert_eq!(with("\n[trea]\nx = \"up\"").err().unwrap(), "line 2: there is no layer [trea]");
    assert!(with("[tree]\nx = up").err().unwrap().starts_with("line 2"));
}
