//! Key sequences in layers, read from TOML. Commands are only names here.

use std::collections::BTreeMap;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use toml::Spanned;

const PRESET: &str = include_str!("../default.toml");
/// As a binding's value, frees the key.
const UNBOUND: &str = "none";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    code: KeyCode,
    modifiers: KeyModifiers,
}

impl From<KeyEvent> for Key {
    /// Shift is part of a character and of BackTab, and terminals differ on whether they also
    /// report it.
    fn from(KeyEvent { code, modifiers, .. }: KeyEvent) -> Self {
        let shifted = modifiers.contains(KeyModifiers::SHIFT);
        let code = match code {
            KeyCode::Char(c) if shifted => KeyCode::Char(c.to_ascii_uppercase()),
            KeyCode::Tab if shifted => KeyCode::BackTab,
            KeyCode::Char(_) | KeyCode::BackTab => code,
            _ => return Self { code, modifiers },
        };
        Self { code, modifiers: modifiers - KeyModifiers::SHIFT }
    }
}

impl Key {
    pub fn parse(name: &str) -> Option<Self> {
        let mut chars = name.chars();
        Some(match (chars.next(), chars.next()) {
            // crokey would read a capital as its small letter.
            (Some(only), None) => KeyEvent::from(KeyCode::Char(only)).into(),
            _ => {
                let combination = crokey::parse(name).ok().filter(|keys| keys.codes.len() == 1)?;
                KeyEvent::new(*combination.codes.first(), combination.modifiers).into()
            }
        })
    }
}

#[derive(Clone, Debug)]
pub struct Binding {
    pub layer: String,
    keys: Vec<Key>,
    /// The keys as the file names them.
    pub label: String,
    pub command: String,
}

#[derive(Clone, Debug, Default)]
pub struct Keymap {
    bindings: Vec<Binding>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct Mistake {
    pub line: usize,
    pub message: String,
}

pub enum Lookup<'a> {
    Command(&'a str),
    /// The keys so far begin these longer sequences.
    Prefix(Vec<&'a Binding>),
    Unbound,
}

/// Says what is wrong with a command's name, if anything.
pub type Check<'a> = &'a dyn Fn(&str) -> Result<(), String>;

impl Keymap {
    pub fn preset(check: Check) -> Result<Self, Mistake> {
        Self::default().with(PRESET, check)
    }

    /// A copy with a file's bindings in place of those for the same keys.
    pub fn with(&self, file: &str, check: Check) -> Result<Self, Mistake> {
        let mistake = |offset: usize, message: String| Mistake {
            line: file[..offset.min(file.len())].matches('\n').count() + 1,
            message,
        };
        let layers: BTreeMap<Spanned<String>, BTreeMap<Spanned<String>, String>> =
            toml::from_str(file).map_err(|error| {
                mistake(error.span().map_or(0, |span| span.start), error.message().into())
            })?;
        let mut entries: Vec<_> = layers
            .iter()
            .flat_map(|(layer, keys)| {
                keys.iter().map(move |(keys, command)| (layer, keys, command))
            })
            .collect();
        entries.sort_by_key(|(_, keys, _)| keys.span().start);

        let mut keymap = self.clone();
        for (written_layer, label, command) in entries {
            let layer = written_layer.get_ref().to_lowercase();
            if !self.bindings.is_empty()
                && self.bindings.iter().all(|binding| binding.layer != layer)
            {
                return Err(mistake(
                    written_layer.span().start,
                    format!("there is no layer [{layer}]"),
                ));
            }
            let at_line = |message| mistake(label.span().start, message);
            let keys: Option<Vec<Key>> =
                label.get_ref().split_whitespace().map(Key::parse).collect();
            let keys = keys
                .filter(|keys| !keys.is_empty())
                .ok_or_else(|| at_line(format!("`{}` is not a key", label.get_ref())))?;
            keymap.bindings.retain(|old| {
                old.layer != layer || !(old.keys.starts_with(&keys) || keys.starts_with(&old.keys))
            });
            if command != UNBOUND {
                check(command).map_err(at_line)?;
                let label = label.get_ref().clone();
                keymap.bindings.push(Binding { layer, keys, label, command: command.clone() });
            }
        }
        Ok(keymap)
    }

    pub fn bindings(&self) -> &[Binding] {
        &self.bindings
    }

    /// The first layer that knows the keys decides.
    pub fn look_up(&self, layers: &[&str], keys: &[Key]) -> Lookup<'_> {
        for layer in layers {
            let found: Vec<&Binding> = self
                .bindings
                .iter()
                .filter(|binding| binding.layer == *layer && binding.keys.starts_with(keys))
                .collect();
            match found.iter().find(|binding| binding.keys == keys) {
                Some(binding) => return Lookup::Command(&binding.command),
                None if !found.is_empty() => return Lookup::Prefix(found),
                None => {}
            }
        }
        Lookup::Unbound
    }
}
