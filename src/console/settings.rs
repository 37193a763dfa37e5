//! The user's `settings.toml` and `keymap.toml`.

use std::fmt::Write;

use serde::Deserialize;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_keymaps::Keymap;
use tapdeck_panes::{Binding, Deck, Theme, check_command, describe};

use crate::paths;
use tapdeck_session::files;

const LARGEST_FILE: usize = 1_000_000;

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    theme: ThemeName,
    graphics: Graphics,
    pub mouse: bool,
    pub clipboard: ClipboardRoute,
    pub hold_lapse_seconds: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            theme: ThemeName::Terminal,
            graphics: Graphics::Auto,
            mouse: true,
            clipboard: ClipboardRoute::Auto,
            hold_lapse_seconds: 30,
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ThemeName {
    Terminal,
    Dark,
    Light,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Graphics {
    Auto,
    Kitty,
    Iterm2,
    Sixel,
    Blocks,
    Wireframe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ClipboardRoute {
    Auto,
    Native,
    Terminal,
}

pub struct Configuration {
    pub settings: Settings,
    pub keymap: Keymap,
    preset: Keymap,
    /// The two files as they were last read.
    read: [String; 2],
}

pub fn for_display(binding: &tapdeck_keymaps::Binding) -> Binding {
    Binding {
        layer: binding.layer.clone(),
        keys: binding.label.clone(),
        command: binding.command.clone(),
    }
}

impl Configuration {
    pub fn preset() -> Result<Self> {
        let preset = Keymap::preset(&check_command)
            .map_err(|mistake| Failure::unexpected(format!("The built-in keymap, {mistake}.")))?;
        Ok(Self {
            settings: Settings::default(),
            keymap: preset.clone(),
            preset,
            read: Default::default(),
        })
    }

    pub fn current() -> Result<Self> {
        let mut configuration = Self::preset()?;
        configuration
            .reload()
            .map_err(|mistake| Failure::invalid(mistake).hint("Mend that line, or remove it."))?;
        Ok(configuration)
    }

    /// Returns whether either file has changed. After a mistake, everything stays as it was.
    pub fn reload(&mut self) -> Result<bool, String> {
        let dir = paths::config_dir().map_err(|failure| failure.message)?;
        let read = |name: &str| match dir.join(name) {
            path if path.exists() => {
                files::read_text(&path, LARGEST_FILE).map_err(|failure| failure.message)
            }
            _ => Ok(String::new()),
        };
        let texts = [read("settings.toml")?, read("keymap.toml")?];
        if texts == self.read {
            return Ok(false);
        }
        self.read.clone_from(&texts);
        let [settings, keymap] = &texts;
        let at =
            |name: &str, line: usize, message: &str| format!("{name}, line {line}: {message}.");
        let parsed = toml::from_str(&settings.to_ascii_lowercase()).map_err(|error| {
            at(
                "settings.toml",
                settings[..error.span().map_or(0, |span| span.start)].matches('\n').count() + 1,
                error.message(),
            )
        })?;
        let keymap = self.preset.with(keymap, &check_command).map_err(|mistake| {
            at("keymap.toml", mistake.line, mistake.message.trim_end_matches(['.', '?']))
        })?;
        (self.settings, self.keymap) = (parsed, keymap);
        Ok(true)
    }

    pub fn bindings(&self) -> Vec<Binding> {
        self.keymap.bindings().iter().map(for_display).collect()
    }

    pub fn theme(&self) -> Theme {
        Theme::named(&format!("{:?}", self.settings.theme))
            .filter(|_| paths::variable("NO_COLOR").is_none())
            .unwrap_or_else(Theme::colourless)
    }

    /// Asking the terminal costs two seconds where it does not answer, so `auto` goes by what it
    /// calls itself.
    pub fn graphics(&self) -> Graphics {
        let names = ["TERM", "TERM_PROGRAM", "LC_TERMINAL"]
            .map(|name| paths::variable(name).unwrap_or_default().to_lowercase())
            .join(" ");
        let is = |terminals: &[&str]| terminals.iter().any(|terminal| names.contains(terminal));
        match self.settings.graphics {
            Graphics::Auto if paths::variable("NO_COLOR").is_some() => Graphics::Wireframe,
            Graphics::Auto if is(&["tmux", "screen"]) => Graphics::Blocks,
            Graphics::Auto if is(&["kitty", "ghostty"]) => Graphics::Kitty,
            Graphics::Auto if is(&["iterm", "wezterm"]) => Graphics::Iterm2,
            Graphics::Auto if is(&["foot", "mlterm", "contour"]) => Graphics::Sixel,
            Graphics::Auto => Graphics::Blocks,
            chosen => chosen,
        }
    }
}

/// The page `docs/keys.md`.
pub fn key_reference() -> Result<String> {
    let bindings = Configuration::preset()?.bindings();
    let mut page = String::from(
        "# Keys\n\nGenerated from `keymaps/default.toml` by `make docs`. `?` shows the same in \
         the console, and [Settings](settings.md#keymap) says how to change them.\n",
    );
    for (layer, title) in Deck::layer_titles() {
        let _ = write!(
            page,
            "\n## {title}\n\nLayer `[{layer}]`.\n\n| Key | Command | What it does \
             |\n|---|---|---|\n"
        );
        for Binding { keys, command, .. } in
            bindings.iter().filter(|binding| binding.layer == *layer)
        {
            let about = if command.starts_with(':') { "" } else { &describe(command) };
            let _ = writeln!(page, "| `{keys}` | `{command}` | {about} |");
        }
    }
    Ok(page.trim_end().into())
}
