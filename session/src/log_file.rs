//! A log on disk, for `grep` and `tail -f`.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use tapdeck_core::secrets::Secrets;

use jiff::tz::TimeZone;
use tapdeck_core::streams::{LogLine, clock};

use crate::files;

const ROTATES_AT: usize = 10_000_000;

/// A full disk loses lines here only; the session keeps them in memory.
pub struct LogFile {
    path: PathBuf,
    file: Option<BufWriter<File>>,
    written: usize,
    /// The revision of the secrets that every line is masked with.
    masked_with: usize,
    zone: TimeZone,
}

impl LogFile {
    pub fn new(path: PathBuf) -> Self {
        Self {
            file: files::open_to_append(&path).ok().map(BufWriter::new),
            path,
            written: 0,
            masked_with: 0,
            zone: TimeZone::system(),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A line as it stands in the file. Its further lines are indented, so that none can pose as an
    /// entry.
    pub fn format(&self, line: &LogLine) -> String {
        let whole = format!(
            "{} {} {}\n{}",
            clock(line.at, &self.zone),
            line.level.letter(),
            line.text,
            line.detail
        );
        whole.trim_end().replace('\n', "\n    ")
    }

    pub fn write(&mut self, line: &LogLine) {
        self.append(&self.format(line));
    }

    pub fn append(&mut self, text: &str) {
        if self.written > ROTATES_AT {
            self.flush();
            let _ = std::fs::rename(&self.path, self.rotated());
            *self = Self::new(self.path.clone());
        }

        self.written += text.len();
        if let Some(file) = &mut self.file {
            let _ = writeln!(file, "{text}");
        }
    }

    pub fn flush(&mut self) {
        if let Some(file) = &mut self.file {
            let _ = file.flush();
        }
    }

    /// In place, so that `tail -f` and our own handle keep following the file.
    pub fn mask_anew(&mut self, secrets: &Secrets) {
        if std::mem::replace(&mut self.masked_with, secrets.revision()) == secrets.revision() {
            return;
        }
        self.flush();
        for path in [self.path.clone(), self.rotated()] {
            if let Ok(log) = std::fs::read_to_string(&path)
                && let Cow::Owned(rewritten) = secrets.hide_values(&log)
            {
                let _ = std::fs::write(&path, rewritten);
            }
        }
    }

    pub fn clear(&mut self) {
        self.flush();
        let _ = std::fs::remove_file(self.rotated());
        if let Some(file) = &self.file {
            let _ = file.get_ref().set_len(0);
        }
        self.written = 0;
    }

    fn rotated(&self) -> PathBuf {
        self.path.with_added_extension("1")
    }
}
