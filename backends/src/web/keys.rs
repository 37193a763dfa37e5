//! Key events, as a US keyboard makes them.

use serde_json::json;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::text;

use super::input::{CdpCall, insert};

const SHIFT: u8 = 8;

/// Each with its bit in an event's `modifiers` and its Windows key code.
const MODIFIERS: [(&str, u8, u32); 4] =
    [("Alt", 1, 18), ("Control", 2, 17), ("Meta", 4, 91), ("Shift", SHIFT, 16)];

const NAMED: [(&str, u32); 14] = [
    ("Backspace", 8),
    ("Tab", 9),
    ("Enter", 13),
    ("Escape", 27),
    ("PageUp", 33),
    ("PageDown", 34),
    ("End", 35),
    ("Home", 36),
    ("ArrowLeft", 37),
    ("ArrowUp", 38),
    ("ArrowRight", 39),
    ("ArrowDown", 40),
    ("Insert", 45),
    ("Delete", 46),
];

/// The character without and with Shift, the key's `code`, and its Windows key code.
const PUNCTUATION: [(char, char, &str, u32); 12] = [
    (' ', ' ', "Space", 32),
    (';', ':', "Semicolon", 186),
    ('=', '+', "Equal", 187),
    (',', '<', "Comma", 188),
    ('-', '_', "Minus", 189),
    ('.', '>', "Period", 190),
    ('/', '?', "Slash", 191),
    ('`', '~', "Backquote", 192),
    ('[', '{', "BracketLeft", 219),
    ('\\', '|', "Backslash", 220),
    (']', '}', "BracketRight", 221),
    ('\'', '"', "Quote", 222),
];

#[derive(Default)]
struct Stroke {
    key: String,
    code: String,
    key_code: u32,
    text: String,
    shifted: bool,
}

fn of_char(c: char) -> Stroke {
    let upper = c.to_ascii_uppercase();
    let (code, key_code, shifted) =
        match (")!@#$%^&*(".find(c), PUNCTUATION.iter().find(|key| key.0 == c || key.1 == c)) {
            _ if c.is_ascii_alphabetic() => (format!("Key{upper}"), upper as u32, c == upper),
            _ if c.is_ascii_digit() => (format!("Digit{c}"), c as u32, false),
            (Some(digit), _) => (format!("Digit{digit}"), 48 + digit as u32, true),
            (_, Some(&(plain, _, code, key_code))) => (code.into(), key_code, c != plain),
            _ => Default::default(),
        };
    Stroke { key: c.into(), code, key_code, text: c.into(), shifted }
}

fn of_name(written: &str) -> Result<Stroke> {
    let mut chars = written.chars();
    if let (Some(only), None) = (chars.next(), chars.next()) {
        return Ok(of_char(only));
    }
    if written == "Space" {
        return Ok(of_char(' '));
    }
    let function_keys = (1..=12).map(|number| (format!("F{number}"), 111 + number));
    let mut known =
        NAMED.into_iter().map(|(name, code)| (name.to_owned(), code)).chain(function_keys);
    let (key, key_code) = known
        .find(|(known, _)| known.eq_ignore_ascii_case(written))
        .ok_or_else(|| unknown(written))?;
    Ok(Stroke {
        code: key.clone(),
        text: if key == "Enter" { "\r" } else { "" }.into(),
        key,
        key_code,
        shifted: false,
    })
}

fn unknown(name: &str) -> Failure {
    let names = NAMED.map(|(name, _)| name).join(", ");
    Failure::invalid(format!("{} is not a key.", text::quote(name))).hint(format!(
        "Name one character, Space, F1 to F12 or one of {names}, after any of Control+, Shift+, \
         Alt+ and Meta+."
    ))
}

fn event(kind: &str, stroke: &Stroke, modifiers: u8) -> CdpCall {
    let mut params = json!({
        "type": kind,
        "key": stroke.key,
        "code": stroke.code,
        "windowsVirtualKeyCode": stroke.key_code,
        "modifiers": modifiers,
    });
    if kind == "keyDown" && modifiers & !SHIFT == 0 {
        params["text"] = stroke.text.as_str().into();
    }
    // On macOS these are menu commands, which a key event alone does not run.
    let edits = [("a", "selectAll"), ("c", "copy"), ("x", "cut"), ("v", "paste"), ("z", "undo")];
    if let Some((_, command)) = edits
        .iter()
        .find(|(key, _)| kind == "keyDown" && matches!(modifiers, 2 | 4) && *key == stroke.key)
    {
        params["commands"] = json!([command]);
    }
    ("Input.dispatchKeyEvent", params)
}

fn down_and_up(stroke: &Stroke, modifiers: u8) -> [CdpCall; 2] {
    let modifiers = modifiers | if stroke.shifted { SHIFT } else { 0 };
    [event("keyDown", stroke, modifiers), event("keyUp", stroke, modifiers)]
}

pub fn typing(text: &str) -> Vec<CdpCall> {
    let enter = of_name("Enter").unwrap_or_default();
    let text = text.replace("\r\n", "\n");
    let strokes = text.chars().flat_map(|c| match c {
        '\n' | '\r' => down_and_up(&enter, 0).into(),
        _ if c.is_control() || c.len_utf16() > 1 => vec![insert(&c.to_string())],
        _ => down_and_up(&of_char(c), 0).into(),
    });
    strokes.collect()
}

/// The events for a key such as `Escape` or `Control+Shift+k`.
pub fn chord(written: &str) -> Result<Vec<CdpCall>> {
    let split = written
        .strip_suffix("++")
        .map(|held| (held, "+"))
        .or_else(|| written.rsplit_once('+').filter(|_| written != "+"));
    let (held, last) = split.unwrap_or(("", written));
    let (mut events, mut releases, mut modifiers) = (Vec::new(), Vec::new(), 0);
    for name in held.split_terminator('+') {
        let &(key, bit, key_code) =
            MODIFIERS.iter().find(|(key, ..)| *key == name).ok_or_else(|| unknown(name))?;
        let stroke =
            Stroke { key: key.into(), code: format!("{key}Left"), key_code, ..Stroke::default() };
        releases.insert(0, event("keyUp", &stroke, modifiers));
        modifiers |= bit;
        events.push(event("rawKeyDown", &stroke, modifiers));
    }
    // Control+A is written with a capital and pressed without Shift.
    let last = match last.len() {
        1 if modifiers & SHIFT != 0 => last.to_uppercase(),
        1 if modifiers != 0 => last.to_lowercase(),
        _ => last.into(),
    };
    events.extend(down_and_up(&of_name(&last)?, modifiers).into_iter().chain(releases));
    Ok(events)
}
