//! Installing builds on a simulator.

use std::path::{Path, PathBuf};

use serde_json::json;
use tapdeck_core::commands::device::Install;
use tapdeck_core::failure::{Failure, Result};

use super::Ios;
use crate::native::builds;
use crate::{Answer, programs, unsent};

/// The path and id of the one app in a build, which is unpacked into `folder` if it is an archive.
pub async fn bundle_in(build: &Path, folder: &Path) -> Result<(String, String)> {
    let is_app = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "app");
    let mut apps = vec![build.to_owned()];
    if !build.is_dir() {
        builds::unpack(build, folder).await.map_err(unsent)?;
        let places = [folder.join("Payload"), folder.into()];
        apps = places
            .iter()
            .flat_map(|place| place.read_dir().into_iter().flatten().flatten())
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .map(|entry| entry.path())
            .filter(is_app)
            .collect();
    }
    let id_of = |app: &Path| {
        Some(
            plist::Value::from_file(app.join("Info.plist"))
                .ok()?
                .as_dictionary()?
                .get("CFBundleIdentifier")?
                .as_string()?
                .to_owned(),
        )
    };
    match &apps[..] {
        [app] if let Some(id) = id_of(app) => Ok((app.display().to_string(), id)),
        _ => Err(unsent(
            Failure::invalid(format!("{} does not hold exactly one app.", build.display()))
                .hint("Give a simulator build: an .app, or an .ipa, .zip or .tar.gz of one."),
        )),
    }
}

impl Ios {
    pub(super) async fn install(&self, install: &Install) -> Result<Answer> {
        let (simctl, folder) = (self.simctl()?, programs::scratch().map_err(unsent)?);
        let build = builds::named_by(&install.source, folder.path(), &self.environment).await?;
        let (app, id) = bundle_in(&build, folder.path()).await?;
        if let Some(wanted) =
            install.app.as_deref().filter(|&wanted| wanted.contains('.') && wanted != id)
        {
            return Err(unsent(
                Failure::invalid(format!("That build is {id}, not {wanted}."))
                    .hint("Name the app that the build holds, or leave the name out."),
            ));
        }
        // First over the old one, so that a build for the wrong machine costs no data.
        simctl.run("install", &[&app]).await?;
        if install.afresh {
            simctl.run("uninstall", &[&id]).await?;
            simctl.run("install", &[&app]).await?;
        }
        let is_listed = simctl.apps().await?.iter().any(|app| app.id == id);
        Ok(Answer::new(format!("Installed {id}."))
            .with(json!({ "bundleId": id }))
            .confirmed(is_listed))
    }
}
