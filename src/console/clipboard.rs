//! Copying to the clipboard of the machine that the person sits at.

use crossterm::Command;
use crossterm::clipboard::CopyToClipboard;
use tapdeck_core::failure::{Failure, Result};

use super::settings::ClipboardRoute;
use super::terminal::Screen;
use crate::paths;
use tapdeck_session::files;

/// Terminals drop longer OSC 52 sequences without a word.
const LONGEST_FOR_TERMINAL: usize = 74_000;

/// On X11 the text is on offer only for as long as this lives.
#[derive(Default)]
pub struct Clipboard(Option<arboard::Clipboard>);

/// Over SSH, the native clipboard belongs to the wrong machine.
fn tries_native(route: ClipboardRoute) -> bool {
    let is_remote =
        ["SSH_CONNECTION", "SSH_TTY"].into_iter().any(|name| paths::variable(name).is_some());
    route == ClipboardRoute::Native || route == ClipboardRoute::Auto && !is_remote
}

pub fn describe(route: ClipboardRoute) -> Result<String> {
    if tries_native(route) && arboard::Clipboard::new().is_ok() {
        return Ok("this machine's own".into());
    }
    Err(Failure::failed("Copies go through the terminal, by OSC 52, which it does not confirm.")
        .hint(
            "If `y` copies nothing, allow clipboard access in the terminal's settings, and in \
             tmux `set -g set-clipboard on`.",
        ))
}

impl Clipboard {
    /// Returns what to tell the person.
    pub fn copy(
        &mut self,
        text: &str,
        route: ClipboardRoute,
        screen: &mut Screen,
    ) -> Result<String> {
        let start = text.lines().next().unwrap_or_default();
        if tries_native(route) {
            self.0 = self.0.take().or_else(|| arboard::Clipboard::new().ok());
            if self.0.as_mut().is_some_and(|native| native.set_text(text).is_ok()) {
                return Ok(format!("Copied {start}"));
            }
        }
        if text.len() > LONGEST_FOR_TERMINAL {
            let path = std::env::temp_dir().join(format!(
                "tapdeck-copy-{}-{}.txt",
                std::process::id(),
                files::timestamp()
            ));
            files::write_whole(&path, text.as_bytes(), false)?;
            return Ok(format!(
                "Too long for the terminal's clipboard; saved to {}",
                path.display()
            ));
        }
        let mut sequence = String::new();
        let _ = CopyToClipboard::to_clipboard_from(text).write_ansi(&mut sequence);
        screen.send(sequence).map_err(|error| Failure::unexpected(error.to_string()))?;
        Ok(format!("Sent to the terminal's clipboard: {start}"))
    }
}
