//! Installing builds, and the snapshot helper.

use std::path::{Path, PathBuf};

use serde_json::json;
use tapdeck_core::commands::device::{Install, Prepare};
use tapdeck_core::failure::{Failure, Result};
use tokio::io::AsyncReadExt;

use super::adb::words;
use super::{Android, helper, manifest};
use crate::native::{arguments, builds};
use crate::programs::{self, Program, complaint};
use crate::{Answer, http, unsent};

fn package_meant(wanted: &str, apk: &Path) -> Result<String> {
    let own = manifest::package_of(apk).ok_or_else(|| {
        Failure::invalid("The build has no manifest that names its app.")
            .hint("Check that it is whole.")
    })?;
    arguments::choose_app(wanted, &[(&own, "")]).map(String::from).map_err(|_| {
        Failure::invalid(format!("That build is {own}, not {wanted}."))
            .hint("Check the path, or use that id.")
    })
}

fn needs_reinstall(failure: &Failure) -> bool {
    ["UPDATE_INCOMPATIBLE", "VERSION_DOWNGRADE"].iter().any(|code| failure.message.contains(code))
}

impl Android {
    pub(super) async fn install(&self, install: &Install) -> Result<Answer> {
        let folder = programs::scratch().map_err(unsent)?;
        let build = builds::named_by(&install.source, folder.path(), self.environment()).await?;
        // Before anything is removed, so that a bad file loses no data.
        let apk = self.apk_of(&build, folder.path()).await.map_err(unsent)?;
        let package = install
            .app
            .as_deref()
            .map(|wanted| package_meant(wanted, &apk))
            .transpose()
            .map_err(unsent)?;
        if let Some(package) = package.as_ref().filter(|_| install.afresh) {
            self.send_apk(&apk)
                .await
                .or_else(|failure| if needs_reinstall(&failure) { Ok(()) } else { Err(failure) })?;
            self.adb.shell(&words(["pm", "uninstall", package])).await?;
        }
        self.send_apk(&apk).await?;
        if let Ok(own) = self.package() {
            self.filter_log_for(&own).await?;
        }
        let Some(package) = package else { return Ok(Answer::new("Installed.").confirmed(true)) };
        Ok(Answer::new(format!("Installed {package}."))
            .with(json!({ "package": package }))
            .confirmed(true))
    }

    /// An app bundle becomes one APK for every device.
    async fn apk_of(&self, build: &Path, folder: &Path) -> Result<PathBuf> {
        let mut start = [0; 2];
        let read = async { tokio::fs::File::open(build).await?.read_exact(&mut start).await }.await;
        if read.is_err() || start != *b"PK" {
            return Err(Failure::invalid(format!(
                "{} is not an .apk or .aab file.",
                build.display()
            ))
            .hint("Check the path."));
        }
        if !build.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("aab")) {
            return Ok(build.into());
        }
        let remedy = "Install it (`brew install bundletool`), or set TAPDECK_BUNDLETOOL_JAR.";
        let jar = ["TAPDECK", "AGENT_DEVICE"]
            .iter()
            .find_map(|tool| self.environment().get(&format!("{tool}_BUNDLETOOL_JAR")));
        let program = Program::find(
            if jar.is_some() { "java" } else { "bundletool" },
            &[],
            self.environment(),
            remedy,
        )?;
        let mut arguments: Vec<String> =
            jar.into_iter().flat_map(|jar| ["-jar".into(), jar.clone()]).collect();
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
        let unreadable = |error: std::io::Error| {
            unsent(
                Failure::failed(format!("Cannot read {}: {error}.", apk.display()))
                    .hint("Check the path and its permissions."),
            )
        };
        let mut file = tokio::fs::File::open(apk).await.map_err(unreadable)?;
        let size = file.metadata().await.map_err(unreadable)?.len();
        // `-t` admits the test-only builds that Android Studio makes.
        let mut stream =
            self.adb.open(&format!("exec:cmd package install -r -t -S {size}")).await?;
        let mut said = Vec::new();
        let _ = tokio::io::copy(&mut file, &mut stream).await;
        let _ = stream.read_to_end(&mut said).await;
        if String::from_utf8_lossy(&said).lines().any(|line| line.starts_with("Success")) {
            return Ok(());
        }
        let failure = complaint("The install", &said);
        Err(match needs_reinstall(&failure) {
            true => failure.hint(
                "It is signed differently or is older. `reinstall` replaces the app and its data.",
            ),
            false => failure.hint("Check that the build is whole, and is for this device."),
        })
    }

    pub(super) async fn install_helper(&self, prepare: &Prepare) -> Result<Answer> {
        let folder = programs::scratch().map_err(unsent)?;
        let apk = match &prepare.path {
            Some(path) => path.into(),
            None => {
                builds::fetch_helper(prepare, helper::DOWNLOAD, folder.path(), self.environment())
                    .await?
            }
        };
        if tokio::fs::read(&apk).await.map(|bytes| http::sha256(&bytes)).ok().as_deref()
            != Some(helper::SHA256)
        {
            return Err(unsent(
                Failure::invalid(
                    "That is not the snapshot helper of agent-device 0.21.36; its checksum \
                     differs.",
                )
                .hint("It is in that package, in android/snapshot-helper/dist."),
            ));
        }
        // Installing stops a copy that is running, which may be another tool's.
        self.automation.release().await;
        self.automation.check_free().await.map_err(unsent)?;
        self.send_apk(&apk).await?;
        self.automation.set_helper(true).await;
        Ok(Answer::new(format!(
            "Installed the helper. `adb uninstall {}` removes it.",
            helper::PACKAGE
        ))
        .confirmed(true))
    }
}
