//! Where tapdeck keeps things.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_session::files::{cannot, fingerprint, make_dir};

/// macOS allows 104 bytes for a socket's path.
const LONGEST_SOCKET_PATH: usize = 100;

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn xdg() -> Result<Xdg> {
    Xdg::new().map_err(|_| {
        Failure::failed("There is no home directory.").hint("Set HOME, or TAPDECK_STATE_DIR.")
    })
}

pub fn state_dir(chosen: Option<&str>) -> Result<PathBuf> {
    match chosen.map(String::from).or_else(|| variable("TAPDECK_STATE_DIR")) {
        Some(dir) => absolute(&dir),
        None => xdg().map(|xdg| xdg.state_dir().unwrap_or_else(|| xdg.data_dir()).join("tapdeck")),
    }
}

/// It holds a folder for each time that the session was opened.
pub fn session_home(state_dir: &Path, session: &str) -> PathBuf {
    state_dir.join("sessions").join(session)
}

pub fn config_dir() -> Result<PathBuf> {
    variable("TAPDECK_CONFIG_DIR")
        .map_or_else(|| Ok(xdg()?.config_dir().join("tapdeck")), |dir| absolute(&dir))
}

/// Also expands `~/`, which no shell does for the palette or for `--flag=~/file`.
pub fn absolute(path: &str) -> Result<PathBuf> {
    let path = match path.strip_prefix("~/") {
        Some(rest) => xdg()?.home_dir().join(rest),
        None => path.into(),
    };
    std::path::absolute(&path).map_err(|error| cannot("find", &path, &error))
}

pub fn socket(state_dir: &Path) -> Result<PathBuf> {
    let beside_state = state_dir.join("daemon.sock");
    if beside_state.as_os_str().len() <= LONGEST_SOCKET_PATH {
        return Ok(beside_state);
    }
    Ok(private_temp_dir()?
        .join(format!("{:016x}.sock", fingerprint(state_dir.as_os_str().as_encoded_bytes()))))
}

/// A short path that all of this user's daemons share.
pub fn private_temp_dir() -> Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let dir = PathBuf::from(format!("/tmp/tapdeck-{user}"));
    make_dir(&dir)?;
    if !dir
        .symlink_metadata()
        .is_ok_and(|found| found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0)
    {
        return Err(
            Failure::failed(format!("{} is not ours alone.", dir.display())).hint("Remove it.")
        );
    }
    Ok(dir)
}

pub fn check_owner_only(path: &Path) -> Result<()> {
    match path.metadata().is_ok_and(|found| found.mode() & 0o077 != 0) {
        true => Err(Failure::invalid(format!("Other users can read {}.", path.display()))
            .hint(format!("Run: chmod 600 {}", path.display()))),
        false => Ok(()),
    }
}
