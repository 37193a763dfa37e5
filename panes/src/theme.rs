//! Styles by what they mean.

use std::collections::BTreeMap;

use ratatui::style::{Color, Style};
use tapdeck_core::streams::Level;

const THEMES: [(&str, &str); 3] = [
    ("terminal", include_str!("../../assets/themes/terminal.toml")),
    ("dark", include_str!("../../assets/themes/dark.toml")),
    ("light", include_str!("../../assets/themes/light.toml")),
];

#[derive(Clone, Copy, Debug)]
pub struct Theme {
    pub base: Style,
    pub selection: Style,
    pub accent: Style,
    pub faint: Style,
    pub reference: Style,
    pub role: Style,
    pub good: Style,
    pub warning: Style,
    pub error: Style,
    pub has_colour: bool,
}

impl Theme {
    pub fn named(name: &str) -> Option<Self> {
        let (_, file) = THEMES.iter().find(|(own, _)| own.eq_ignore_ascii_case(name))?;
        let roles: BTreeMap<String, String> = toml::from_str(file).ok()?;
        let colour = |role: &str| roles.get(role).and_then(|colour| colour.parse::<Color>().ok());
        let text = |role: &str| Style { fg: colour(role), ..Style::new() };
        Some(Self {
            base: Style { bg: colour("background"), ..text("text") },
            selection: colour("selection")
                .map_or(Style::new().fg(Color::Reset).reversed(), |colour| {
                    Style::new().bg(colour).bold()
                }),
            accent: text("accent"),
            faint: text("faint"),
            reference: text("reference"),
            role: text("role"),
            good: text("good"),
            warning: text("warning"),
            error: text("error"),
            has_colour: true,
        })
    }

    /// For `NO_COLOR`: reverse, bold and symbols carry the meaning.
    pub fn colourless() -> Self {
        let plain = Style::new();
        Self {
            base: plain,
            selection: plain.reversed(),
            accent: plain.bold(),
            faint: plain.dim(),
            reference: plain,
            role: plain,
            good: plain,
            warning: plain.bold(),
            error: plain.bold(),
            has_colour: false,
        }
    }

    pub fn of_level(&self, level: Level) -> Style {
        match level {
            Level::Debug => self.faint,
            Level::Info => Style::new(),
            Level::Warning => self.warning,
            Level::Error => self.error,
            Level::Mark => self.accent,
        }
    }
}
