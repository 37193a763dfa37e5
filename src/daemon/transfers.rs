//! Files of remote clients. The daemon opens no path that such a client names, only these.

use crate::protocol::RemoteOrder;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Component, Path, PathBuf};
use tapdeck_core::commands::device::Open;

use base64::prelude::*;
use tapdeck_core::commands::Kind;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::text;

use crate::protocol::{CHUNK, LARGEST_UPLOAD};
use tapdeck_session::files;
use tapdeck_session::{Order, Output};

/// One session's.
pub struct Transfers(PathBuf);

impl Transfers {
    pub fn of(state_dir: &Path, session: &str) -> Result<Self> {
        super::sessions::check_name(session)
            .map(|()| Self(state_dir.join("transfers").join(session)))
    }

    /// `name` is a folder and a file in it.
    fn path(&self, name: &str) -> Result<PathBuf> {
        match Path::new(name).components().collect::<Vec<_>>()[..] {
            [Component::Normal(folder), Component::Normal(file)] => {
                Ok(self.0.join(folder).join(file))
            }
            _ => Err(Failure::invalid("That does not name a transferred file.")),
        }
    }

    pub fn put(&self, name: &str, chunk: &str) -> Result<Output> {
        let (path, bytes) = (
            self.path(name)?,
            BASE64_STANDARD
                .decode(chunk)
                .map_err(|_| Failure::invalid("The upload is damaged.").hint("Send it again."))?,
        );
        let files = self
            .0
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .flat_map(|folder| folder.path().read_dir().into_iter().flatten().flatten());
        // Even an empty file takes a block.
        if files
            .filter_map(|file| file.metadata().ok())
            .map(|file| file.len().max(4_096))
            .sum::<u64>()
            + bytes.len() as u64
            > LARGEST_UPLOAD
        {
            return Err(Failure::invalid(format!(
                "A session's uploads may take {} in all.",
                text::size(LARGEST_UPLOAD)
            ))
            .hint("Close it, and open another."));
        }
        files::make_dir(path.parent().unwrap_or(&self.0))?;
        files::open_to_append(&path)
            .and_then(|mut file| file.write_all(&bytes))
            .map_err(|error| files::cannot("write", &path, &error))?;
        Ok(Output::default())
    }

    pub fn get(&self, name: &str, offset: u64) -> Result<Output> {
        let (path, mut chunk) = (self.path(name)?, Vec::new());
        let reading = std::fs::File::open(&path).and_then(|mut file| {
            file.seek(SeekFrom::Start(offset))
                .and_then(|_| file.take(CHUNK).read_to_end(&mut chunk))
        });
        reading
            .map(|_| Output::new(BASE64_STANDARD.encode(chunk)))
            .map_err(|error| files::cannot("read", &path, &error))
    }

    /// Puts our own paths in place of the client's. The script still gets the client's.
    pub fn localize(&self, order: &mut Order, remote: &RemoteOrder) -> Result<()> {
        let command = order.action.parse()?.command;
        if let Some(flag) = command.as_open().and_then(Open::flag_that_writes) {
            return Err(Failure::unsupported(format!("--{flag} names a file on another machine."))
                .hint("Leave it out."));
        }
        let (written, mut failure) = (order.action.clone(), None);
        let inputs = command.input_files();
        order.action.rewrite(|field, kind, value| {
            let name = match remote.uploads.get(value) {
                _ if kind != Kind::Path && field != "files" => return value.into(),
                Some(uploaded) => uploaded.clone(),
                None if inputs.iter().any(|input| input == value) => String::new(),
                None => {
                    format!("out/{}", Path::new(value).file_name().unwrap_or_default().display())
                }
            };
            self.path(&name)
                .map_err(|_| {
                    failure = Some(Failure::invalid(format!("{value} was not uploaded.")).hint(
                        "The server's own files cannot be named. POST /api/upload installs a \
                         build.",
                    ))
                })
                .unwrap_or_default()
                .display()
                .to_string()
        });
        order.as_written = Some(written);
        failure.map_or(Ok(()), Err)
    }

    /// What a command has used up.
    pub fn remove(&self, names: impl Iterator<Item = impl AsRef<str>>) {
        for path in names.filter_map(|name| self.path(name.as_ref()).ok()) {
            let _ = std::fs::remove_dir_all(path.parent().unwrap_or(&path));
        }
    }

    pub fn remove_all(&self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}
