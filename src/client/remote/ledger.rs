//! What this machine remembers about a remote session, between one command and the next.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tapdeck_core::failure::Result;
use tapdeck_core::script::LARGEST_SCRIPT;

use crate::client::Address;
use tapdeck_session::files;
use tapdeck_session::{EditedCopy, Output};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entries {
    pub film: Option<PathBuf>,
    /// The script's path there, which is new for each session, and its copy here.
    #[serde(rename = "far_script")]
    pub remote_script: String,
    copy: PathBuf,
    /// The length and fingerprint of the copy as we last wrote it.
    written: Option<(usize, u64)>,
}

/// Locked while it lives, and saved when it is dropped.
pub struct Ledger {
    entries: Entries,
    folder: PathBuf,
    _lock: std::fs::File,
}

fn measure(script: &str) -> (usize, u64) {
    (script.len(), files::fingerprint(script.as_bytes()))
}

pub fn folder_of(address: &Address) -> PathBuf {
    let place = files::fingerprint(address.place.flag().as_bytes());
    address.state_dir.join(format!("far/{:08x}/{}", place >> 32, address.session))
}

impl Ledger {
    pub fn open(address: &Address) -> Result<Self> {
        let folder = folder_of(address);
        files::make_dir(&folder)?;
        let locking =
            files::open_to_append(&folder.join("lock")).and_then(|lock| lock.lock().map(|()| lock));
        let lock = locking.map_err(|error| files::cannot("write", &folder, &error))?;
        let entries = std::fs::read(folder.join("ledger.json"))
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok());
        Ok(Self { entries: entries.unwrap_or_default(), folder, _lock: lock })
    }

    /// A script that is new to us gets a new file, so that no earlier recording is overwritten.
    pub fn copy_of(&mut self, remote_script: &str) -> &Path {
        if self.remote_script != remote_script {
            let name = format!(
                "{}-{:04x}.ad",
                files::timestamp(),
                files::fingerprint(remote_script.as_bytes()) >> 48
            );
            (self.entries.remote_script, self.entries.copy, self.entries.written) =
                (remote_script.into(), self.folder.join(name), None);
        }
        &self.copy
    }

    pub fn move_copy(&mut self, path: PathBuf) {
        (self.entries.copy, self.entries.written) = (path, None);
    }

    pub fn adopt(&mut self, remote_script: &str, path: PathBuf, script: &str) {
        (self.entries.remote_script, self.entries.copy, self.entries.written) =
            (remote_script.into(), path, Some(measure(script)));
    }

    /// What the user has changed in the copy, for the remote side to take in.
    pub fn edited_copy(&self) -> Result<Option<EditedCopy>> {
        let Some(base) = self.written.filter(|_| self.copy.exists()) else { return Ok(None) };
        let script = files::read_text(&self.copy, LARGEST_SCRIPT)?;
        Ok((measure(&script) != base).then(|| EditedCopy {
            of: self.remote_script.clone(),
            base,
            script,
        }))
    }

    /// Only once the remote side has the edit may the copy be written again.
    pub fn note_delivered(&mut self, edit: &EditedCopy) {
        if self.written == Some(edit.base) {
            self.entries.written = Some(measure(&edit.script));
        }
    }

    /// An edit that has yet to be sent is never overwritten.
    pub fn take_script(&mut self, script: &str) -> Result<()> {
        if self.written != Some(measure(script)) && self.edited_copy()?.is_none() {
            files::write_whole(&self.copy, script.as_bytes(), true)?;
            self.entries.written = Some(measure(script));
        }
        Ok(())
    }

    pub fn name_the_copy(&self, output: &mut Output) {
        let copy = self.copy.display().to_string();
        let rename = |holder: &mut serde_json::Value| {
            if holder["scriptPath"] == self.remote_script {
                holder["scriptPath"] = copy.as_str().into();
            }
        };
        if !self.remote_script.is_empty() {
            output.text = output.text.replace(&self.remote_script, &copy);
            rename(&mut output.data);
            for session in output
                .data
                .get_mut("sessions")
                .and_then(|sessions| sessions.as_array_mut())
                .into_iter()
                .flatten()
            {
                rename(session);
            }
        }
    }
}

impl std::ops::Deref for Ledger {
    type Target = Entries;

    fn deref(&self) -> &Entries {
        &self.entries
    }
}

impl std::ops::DerefMut for Ledger {
    fn deref_mut(&mut self) -> &mut Entries {
        &mut self.entries
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        let _ = files::write_whole(
            &self.folder.join("ledger.json"),
            &serde_json::to_vec(&self.entries).unwrap_or_default(),
            true,
        );
    }
}
