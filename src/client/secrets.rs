//! Secrets that the user has named, in the environment or in `secrets.toml`.

use std::collections::BTreeMap;

use serde::Deserialize;
use tapdeck_core::failure::{Failure, Result};

use crate::paths;
use tapdeck_session::NamedSecret;
use tapdeck_session::files;

const LARGEST_FILE: usize = 1_000_000;

#[derive(Deserialize)]
#[serde(untagged)]
enum Entry {
    Plain(String),
    Scoped {
        #[serde(default)]
        value: String,
        #[serde(default)]
        origins: Vec<String>,
        #[serde(default)]
        any_field: bool,
    },
}

/// The environment's value wins over the file's, and keeps what the file allows.
pub fn known() -> Result<Vec<NamedSecret>> {
    let mut secrets: BTreeMap<String, NamedSecret> = BTreeMap::new();
    for (name, entry) in from_file()? {
        let (value, origins, any_field) = match entry {
            Entry::Plain(value) => (value, Vec::new(), false),
            Entry::Scoped { value, origins, any_field } => (value, origins, any_field),
        };
        secrets.insert(
            name.to_uppercase(),
            NamedSecret { name: name.to_uppercase(), value, origins, any_field },
        );
    }
    for (variable, value) in std::env::vars_os() {
        if let Some((name, value)) = variable
            .to_str()
            .and_then(|name| name.strip_prefix("TAPDECK_SECRET_"))
            .zip(value.to_str())
        {
            let (origins, any_field) =
                secrets.remove(name).map(|own| (own.origins, own.any_field)).unwrap_or_default();
            secrets.insert(
                name.into(),
                NamedSecret { name: name.into(), value: value.into(), origins, any_field },
            );
        }
    }
    Ok(secrets.into_values().filter(|secret| !secret.value.is_empty()).collect())
}

fn from_file() -> Result<BTreeMap<String, Entry>> {
    let Some(path) =
        paths::config_dir().ok().map(|dir| dir.join("secrets.toml")).filter(|path| path.exists())
    else {
        return Ok(BTreeMap::new());
    };
    paths::check_owner_only(&path)?;
    let text = files::read_text(&path, LARGEST_FILE)?;
    // The parser's own message would quote the line, and with it the secret.
    toml::from_str(&text).map_err(|error| {
        let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
        Failure::invalid(format!("{}:{line} is not a secret's definition.", path.display()))
            .hint(r#"Write NAME = "value", or NAME = { value = "…", origins = ["https://…"] }."#)
    })
}
