//! The names of keys, as the web's `KeyboardEvent.key` has them.

use itertools::Itertools;

const NAMES: [(&str, &[&str]); 19] = [
    ("Alt", &["option"]),
    ("Control", &["ctrl"]),
    ("Meta", &["cmd", "command"]),
    ("Shift", &[]),
    ("Space", &[]),
    ("Backspace", &[]),
    ("Tab", &[]),
    ("Enter", &["return"]),
    ("Escape", &["esc"]),
    ("PageUp", &[]),
    ("PageDown", &[]),
    ("End", &[]),
    ("Home", &[]),
    ("ArrowLeft", &["left"]),
    ("ArrowUp", &["up"]),
    ("ArrowRight", &["right"]),
    ("ArrowDown", &["down"]),
    ("Insert", &[]),
    ("Delete", &[]),
];

/// Spells `ctrl+return` as `Control+Enter`. Other names are left for the device to judge.
pub fn canonical(chord: &str) -> String {
    let mut spelled = chord.split('+').map(|key| {
        let mut known = NAMES.iter();
        let found = known.find(|(name, aliases)| {
            aliases.iter().chain([name]).any(|own| own.eq_ignore_ascii_case(key))
        });
        found.map_or(key, |(name, _)| name)
    });
    spelled.join("+")
}
