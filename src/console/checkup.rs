//! What `doctor` says of the terminal.

use tapdeck_backends::native::checkup::{Checkup, Health};
use tapdeck_core::failure::{Failure, Result};

use super::clipboard;
use super::settings::{Configuration, Graphics};
use crate::paths;

pub async fn check_terminal(checkup: &mut Checkup) {
    let reading = async {
        Ok((Configuration::current()?, format!("from {}", paths::config_dir()?.display())))
    };
    if let Some(configuration) = checkup.get("settings", Health::Failed, reading).await {
        checkup.wants("graphics", async { graphics(&configuration) }).await;
        checkup
            .wants("clipboard", async { clipboard::describe(configuration.settings.clipboard) })
            .await;
    }
}

fn graphics(configuration: &Configuration) -> Result<String> {
    let (drawn, fix) = match configuration.graphics() {
        Graphics::Wireframe => {
            ("a wireframe", "For pictures, unset NO_COLOR or change `graphics` in settings.toml.")
        }
        Graphics::Auto | Graphics::Blocks => (
            "half blocks",
            "For sharp pictures use Kitty, Ghostty, iTerm2, WezTerm or foot. In tmux, name its \
             protocol as `graphics` in settings.toml.",
        ),
        protocol => return Ok(format!("{protocol:?}'s protocol")),
    };
    Err(Failure::failed(format!("The screen is drawn as {drawn}.")).hint(fix))
}
