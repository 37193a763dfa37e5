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
        origins: Vec<String>,
    },
}

/// The environment's value wins over the file's, and keeps the file's origins.
pub fn known() -> Result<Vec<NamedSecret>> {
    let mut secrets: BTreeMap<String, NamedSecret> = BTreeMap::new();
    for (name, entry) in from_file()? {
        let (value, origins) = match entry {
            Entry::Plain(value) => (value, Vec::new()),
            Entry::Scoped { value, origins } => (value, origins),
        };
        secrets
            .insert(name.to_uppercase(), NamedSecret { name: name.to_uppercase(), value, origins });
    }
    for (variable, value) in std::env::vars_os() {
        if let Some((name, value)) = variable
            .to_str()
            .and_then(|name| name.strip_prefix("TAPDECK_SECRET_"))
            .zip(value.to_str())
        {
            let origins = secrets.remove(name).map(|secret| secret.origins).unwrap_or_default();
            secrets.insert(
                name.into(),
                NamedSecret { name: name.into(), value: value.into(), origins },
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
