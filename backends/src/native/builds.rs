//! Fetches a build from a URL or from EAS, and unpacks it.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tapdeck_core::commands::device::{InstallSource, Prepare};
use tapdeck_core::failure::{Failure, Result};

use crate::programs::{self, Program};
use crate::{Environment, http, text_of, unsent};

const LARGEST_UNPACKED: u64 = 8_000_000_000;

/// The reason of a failure that `--yes` cures.
pub const NEEDS_CONSENT: &str = "needs_consent";

/// The file that an install names, fetched into `folder` if need be.
pub async fn named_by(
    source: &InstallSource,
    folder: &Path,
    environment: &Environment,
) -> Result<PathBuf> {
    match source {
        InstallSource::Url(url) => fetch(url, folder, environment).await.map_err(unsent),
        InstallSource::File(path) => Ok(path.into()),
    }
}

/// Downloads a device's helper, once the user has agreed.
pub async fn fetch_helper(
    prepare: &Prepare,
    url: &str,
    folder: &Path,
    environment: &Environment,
) -> Result<PathBuf> {
    let own_copy = format!("or give a copy of that file: `prepare {} PATH`.", prepare.helper);
    if !prepare.may_download {
        let failure =
            Failure::failed(format!("This would download {url} and install it on the device."));
        return Err(failure
            .hint(format!("Pass --yes to allow that, {own_copy}"))
            .reason(NEEDS_CONSENT));
    }
    fetch(url, folder, environment)
        .await
        .map_err(|failure| failure.hint(format!("Check the network, {own_copy}")))
}

/// `source` is an HTTP address, or `eas:` and a build's id.
pub async fn address_of(source: &str, environment: &Environment) -> Result<url::Url> {
    let address = match source.strip_prefix("eas:") {
        Some(id) => eas_archive(id, environment).await?,
        None => source.into(),
    };
    let url = url::Url::parse(&address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| {
        Failure::invalid("The source must be an http or https address, or eas:BUILD_ID.")
            .hint("`install` takes a file.")
    })
}

async fn fetch(source: &str, folder: &Path, environment: &Environment) -> Result<PathBuf> {
    let url = address_of(source, environment).await?;
    let ending = [".aab", ".ipa", ".zip", ".tar.gz", ".apk"]
        .into_iter()
        .find(|ending| url.path().ends_with(ending));
    let path = folder.join(format!("build{}", ending.unwrap_or_default()));
    http::download(url.as_str(), &path, environment).await?;
    Ok(path)
}

async fn eas_archive(id: &str, environment: &Environment) -> Result<String> {
    if id.is_empty()
        || !id.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
        || id.starts_with('-')
    {
        return Err(Failure::invalid("That is not the id of an EAS build.")
            .hint("`eas build:list` shows the ids."));
    }
    let eas = Program::find("eas", &[], environment, "Install it: npm install --global eas-cli")?;
    let mut command = eas.command(&["build:view", id, "--json"]);
    // It reads the project that it is run in.
    command.current_dir(environment.get("PWD").map_or("/", String::as_str));
    let build: Value = serde_json::from_str(&eas.finish(command, "").await?).unwrap_or_default();
    let archive = ["applicationArchiveUrl", "buildUrl"]
        .into_iter()
        .find_map(|name| build["artifacts"][name].as_str());
    archive.map(String::from).ok_or_else(|| {
        Failure::failed(format!(
            "That build has no app to install; its status is {}.",
            text_of(&build["status"])
        ))
        .hint("Wait for it to finish, or choose another from `eas build:list`.")
    })
}

/// Puts a folder, such as an .app, into an archive that lasts as long as the folder that is
/// returned.
pub fn pack(folder: &Path) -> Result<(tempfile::TempDir, PathBuf)> {
    let (scratch, name) = (programs::scratch()?, folder.file_name().unwrap_or_default());
    let path = scratch.path().join(format!("{}.tar.gz", name.display()));
    let packing = || {
        let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(
            std::fs::File::create(&path)?,
            flate2::Compression::fast(),
        ));
        tar.follow_symlinks(false);
        tar.append_dir_all(name, folder)?;
        tar.into_inner()?.finish()
    };
    packing().map_err(|error| {
        Failure::failed(format!("Cannot pack {}: {error}.", folder.display()))
            .hint("Check the path and its permissions.")
    })?;
    Ok((scratch, path))
}

/// A link that leads out of a build would let it read this machine's files.
fn check_links(root: &Path) -> std::io::Result<()> {
    let (root, mut open) = (root.canonicalize()?, vec![root.to_owned()]);
    while let Some(folder) = open.pop() {
        for entry in folder.read_dir()? {
            let (kind, path) = entry.and_then(|entry| Ok((entry.file_type()?, entry.path())))?;
            if kind.is_symlink()
                && !path.canonicalize().is_ok_and(|target| target.starts_with(&root))
            {
                return Err(std::io::Error::other("it has a link that leads out of it"));
            }
            open.extend(kind.is_dir().then_some(path));
        }
    }
    Ok(())
}

/// Unpacks a zip or a tar.gz. Both libraries refuse entries that would land outside the folder.
pub async fn unpack(archive: &Path, folder: &Path) -> Result<()> {
    let (archive, folder) = (archive.to_owned(), folder.to_owned());
    let unpacking = move || -> std::io::Result<()> {
        let file = std::fs::File::open(&archive)?;
        let too_large = || std::io::Error::other("it unpacks to more than 8 GB");
        if archive.extension().is_some_and(|ending| ending == "gz") {
            tar::Archive::new(flate2::read::GzDecoder::new(file).take(LARGEST_UNPACKED))
                .unpack(&folder)?;
            return check_links(&folder);
        }
        let mut zip = zip::ZipArchive::new(file)?;
        zip.decompressed_size()
            .filter(|&size| size <= LARGEST_UNPACKED.into())
            .ok_or_else(too_large)?;
        zip.extract(&folder)?;
        check_links(&folder)
    };
    let unpacked =
        tokio::task::spawn_blocking(unpacking).await.map_err(std::io::Error::from).flatten();
    unpacked.map_err(|error| {
        Failure::invalid(format!("The build cannot be unpacked: {error}."))
            .hint("Check that the file is whole.")
    })
}
