//! Installing builds, and the snapshot helper.

use std::path::{Path, PathBuf};

use serde_json::json;
use tapdeck_core::commands::Action;
use tapdeck_core::failure::{Failure, Result};
use tokio::io::AsyncReadExt;

use super::adb::words;
use super::{Android, helper};
use crate::native::builds;
use crate::programs::{self, Program, complaint};
use crate::{Answer, http, unsent};

impl Android {
    pub(super) async fn install(&self, action: &Action) -> Result<Answer> {
        let folder = programs::scratch().map_err(unsent)?;
        let build = builds::named_by(action, folder.path(), self.environment()).await?;
        // Before anything is removed, so that a bad file loses no data.
        let apk = self.apk_of(&build, folder.path()).await.map_err(unsent)?;
        let package = self.resolve(action.get("app")).await.ok().filter(|_| action.has("app"));
        if let Some(package) = package.filter(|_| action.name() == "reinstall") {
            self.send_apk(&apk).await.or_else(|failure| {
                // These are what a reinstall is for.
                let is_curable =
                    ["UPDATE_INCOMPATIBLE", "VERSION_DOWNGRADE"].iter().any(|code| failure.message.contains(code));
                if is_curable { Ok(()) } else { Err(failure) }
            })?;
            self.adb.shell(&words(["pm", "uninstall", &package])).await?;
        }
        self.send_apk(&apk).await?;
        if let Ok(own) = self.package() {
            self.sift_for(&own).await?;
        }
        let Some(wanted) = action.get("app") else { return Ok(Answer::new("Installed.").confirmed(true)) };
        let package = self.resolve(Some(wanted)).await.map_err(|_| {
            Failure::failed(format!("The build was installed, but it is not {wanted}."))
                .hint("`apps` lists the installed ones.")
        })?;
        Ok(Answer::new(format!("Installed {package}.")).with(json!({ "package": package })).confirmed(true))
    }

    /// An app bundle becomes one APK for every device.
    async fn apk_of(&self, build: &Path, folder: &Path) -> Result<PathBuf> {
        let mut start = [0; 2];
        let read = async { tokio::fs::File::open(build).await?.read_exact(&mut start).await }.await;
        if read.is_err() || start != *b"PK" {
            return Err(
                Failure::invalid(format!("{} is not an .apk or .aab file.", build.display())).hint("Check the path.")
            );
        }
        if !build.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("aab")) {
            return Ok(build.into());
        }
        let remedy = "Install it (`brew install bundletool`), or set TAPDECK_BUNDLETOOL_JAR.";
        let jar = ["TAPDECK", "AGENT_DEVICE"]
            .iter()
            .find_map(|tool| self.environment().get(&format!("{tool}_BUNDLETOOL_JAR")));
        let program =
            Program::find(if jar.is_some() { "java" } else { "bundletool" }, &[], self.environment(), remedy)?;
        let mut arguments: Vec<String> = jar.into_iter().flat_map(|jar| ["-jar".into(), jar.clone()]).collect();
        let set = folder.join("build.apks");
        arguments.extend([
            "build-apks".into(),
            format!("--bundle={}", build.display()),
            format!("--output={}", set.display()),
            "--mode=universal".into(),
        ]);
        program.run(&arguments).await?;
        builds::unpack(&set, folder).await.map(|()| folder.join("universal.apk"))
    }

    async fn send_apk(&self, apk: &Path) -> Result<()> {
        let unreadable =
            |error: std::io::Error| unsent(Failure::failed(format!("Cannot read {}: {error}.", apk.display())));
        let mut file = tokio::fs::File::open(apk).await.map_err(unreadable)?;
        let size = file.metadata().await.map_err(unreadable)?.len();
        // `-t` admits the test-only builds that Android Studio makes.
        let mut stream = self.adb.open(&format!("exec:cmd package install -r -t -S {size}")).await?;
        let mut said = Vec::new();
        let _ = tokio::io::copy(&mut file, &mut stream).await;
        let _ = stream.read_to_end(&mut said).await;
        match String::from_utf8_lossy(&said).lines().any(|line| line.starts_with("Success")) {
            true => Ok(()),
            false => Err(complaint("The install", &said)
                .hint("If it is signed differently or is older, `reinstall` replaces the app and its data.")),
        }
    }

    pub(super) async fn install_helper(&self, action: &Action) -> Result<Answer> {
        let folder = programs::scratch().map_err(unsent)?;
        let apk = match action.get("path") {
            Some(path) => path.into(),
            None => builds::fetch_helper(action, helper::DOWNLOAD, folder.path(), self.environment()).await?,
        };
        if tokio::fs::read(&apk).await.map(|bytes| http::sha256(&bytes)).ok().as_deref() != Some(helper::SHA256) {
            return Err(unsent(
                Failure::invalid("That is not the snapshot helper of agent-device 0.21.36; its checksum differs.")
                    .hint("It is in that package, in android/snapshot-helper/dist."),
            ));
        }
        // Installing stops a copy that is running, which may be another tool's.
        self.automation.release().await;
        self.automation.check_free().await.map_err(unsent)?;
        self.send_apk(&apk).await?;
        self.automation.set_helper(true).await;
        Ok(Answer::new(format!("Installed the helper. `adb uninstall {}` removes it.", helper::PACKAGE))
            .confirmed(true))
    }
}
