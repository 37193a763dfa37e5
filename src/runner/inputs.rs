//! Finds script files, and reads them with the caller's variables.

use std::path::{Path, PathBuf};

use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::platform::Platform;
use tapdeck_core::script::{self, LARGEST_SCRIPT, Plan, Variables, maestro};
use tapdeck_core::{secrets, text};

use crate::client::known_secrets;
use tapdeck_session::NamedSecret;
use tapdeck_session::files;

#[derive(Clone)]
pub struct Inputs {
    /// A secret's variable holds its placeholder, so that the session knows it before it is used.
    pub variables: Variables,
    pub secrets: Vec<NamedSecret>,
    platform: Option<Platform>,
}

impl Inputs {
    /// `-e` wins over `AD_VAR_NAME` and `MAESTRO_NAME`, and those over named secrets.
    pub fn new(env: &[String], platform: Option<Platform>) -> Result<Self> {
        let named = known_secrets()?
            .into_iter()
            .map(|secret| (secrets::placeholder(&secret.name), secret.name));
        let variables = Variables {
            given: named.map(|(placeholder, name)| (name, placeholder)).collect(),
            ..Variables::default()
        };
        let mut inputs = Self { variables, secrets: Vec::new(), platform };
        for (name, value) in std::env::vars_os() {
            let name = name.to_str().and_then(|name| {
                name.strip_prefix("AD_VAR_").or(name.starts_with("MAESTRO_").then_some(name))
            });
            if let Some((name, value)) = name.zip(value.to_str()) {
                inputs.give(name, value);
            }
        }
        for pair in env {
            let (name, value) = pair
                .split_once('=')
                .filter(|(name, _)| !name.is_empty())
                .ok_or_else(|| Failure::invalid("-e takes KEY=VALUE."))?;
            inputs.give(name, value);
        }
        Ok(inputs)
    }

    pub fn give(&mut self, name: &str, value: &str) {
        let placeholder = secrets::placeholder(name);
        let is_secret = secrets::is_token_name(name)
            && !value.trim().is_empty()
            && secrets::names_in(&placeholder) == [name]
            && secrets::names_in(value).is_empty();
        if is_secret {
            self.secrets.insert(
                0,
                NamedSecret {
                    name: name.into(),
                    value: value.into(),
                    origins: Vec::new(),
                    any_field: false,
                },
            );
        }
        self.variables
            .given
            .insert(name.into(), if is_secret { placeholder } else { value.into() });
    }

    pub fn read(&self, path: &Path) -> Result<Plan> {
        Ok(self.read_text(path, &files::read_text(path, LARGEST_SCRIPT)?))
    }

    pub fn read_text(&self, path: &Path, script: &str) -> Plan {
        let name = path.display().to_string();
        let mut variables = self.variables.clone();
        variables.given.insert("AD_FILENAME".into(), name.clone());
        variables
            .given
            .extend(self.platform.map(|platform| ("AD_PLATFORM".into(), platform.to_string())));
        if !files::is_flow(path) {
            return script::read(&name, script, variables);
        }
        let load = |from: &str, include: &str| {
            let path = Path::new(from).with_file_name(include);
            let flow = files::read_text(&path, LARGEST_SCRIPT)?;
            Ok((path.canonicalize().unwrap_or(path).display().to_string(), flow))
        };
        maestro::read(&name, script, &variables, self.platform, &load)
    }
}

fn expand(pattern: &str) -> Vec<PathBuf> {
    glob::glob(pattern).into_iter().flatten().flatten().filter(|path| path.is_file()).collect()
}

/// The files that a Maestro workspace takes for its flows. `escaped` is the folder as a glob.
fn flows_of_workspace(folder: &str, escaped: &str) -> Result<Vec<PathBuf>> {
    let configs = ["config.yaml", "config.yml"].map(|name| Path::new(folder).join(name));
    let patterns = match configs.iter().find(|config| config.is_file()) {
        Some(config) => maestro::flow_patterns(
            &config.display().to_string(),
            &files::read_text(config, LARGEST_SCRIPT)?,
        )?,
        None => Vec::new(),
    };
    let matching = |pattern: &str| {
        // To Maestro, `**` also matches files.
        let pattern =
            pattern.strip_suffix("**").map_or(pattern.into(), |start| format!("{start}**/*"));
        expand(&format!("{escaped}/{}", pattern.trim_start_matches("./").replace("**.", "**/*.")))
    };
    let (excluded, included): (Vec<&str>, Vec<&str>) =
        patterns.iter().map(String::as_str).partition(|pattern| pattern.starts_with('!'));
    let excluded: Vec<PathBuf> =
        excluded.iter().flat_map(|pattern| matching(&pattern[1..])).collect();
    let mut flows = if included.is_empty() { matching("*") } else { Vec::new() };
    for pattern in included {
        let found = matching(pattern);
        if found.is_empty() && pattern != "*" {
            let message =
                format!("The flows {} of {folder}'s config name no file.", text::quote(pattern));
            return Err(
                Failure::invalid(message).hint("Use `*` and `**` with a path from that folder.")
            );
        }
        flows.extend(found);
    }
    flows.retain(|flow| !excluded.contains(flow));
    Ok(flows)
}

/// The scripts that files, folders and globs name. A folder gives every `.ad` file below it, but
/// only the flows directly in it or named by its config, since
/// Maestro keeps the parts of flows in subfolders.
pub fn discover(written: &[String]) -> Result<Vec<PathBuf>> {
    let is_script =
        |path: &PathBuf| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("ad"));
    let is_a_flow = |path: &PathBuf| {
        let flow = if files::is_flow(path) {
            files::read_text(path, LARGEST_SCRIPT).unwrap_or_default()
        } else {
            String::new()
        };
        // Steps without their header are a mistake to report. Settings, such as config.yaml, are no
        // flow.
        let flow = flow.trim_start_matches('\u{feff}');
        flow.starts_with("- ")
            || flow.lines().any(|line| line.starts_with("appId:") || line.starts_with("url:"))
    };
    let mut scripts: Vec<PathBuf> = Vec::new();
    for name in written {
        let mut found = match Path::new(name) {
            dir if dir.is_dir() => {
                let dir = glob::Pattern::escape(name.trim_end_matches('/'));
                expand(&format!("{dir}/**/*"))
                    .into_iter()
                    .filter(is_script)
                    .chain(flows_of_workspace(name, &dir)?.into_iter().filter(is_a_flow))
                    .collect()
            }
            file if file.exists() => vec![file.into()],
            _ => {
                expand(name).into_iter().filter(|path| is_script(path) || is_a_flow(path)).collect()
            }
        };
        if found.is_empty() {
            return Err(Failure::invalid(format!("{} names no script.", text::quote(name)))
                .hint("Give .ad files or Maestro flows, or a folder or glob of them."));
        }
        found.sort();
        scripts.extend(found);
    }
    let mut seen = std::collections::HashSet::new();
    scripts.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
    Ok(scripts)
}
