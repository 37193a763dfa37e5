//! How tapdeck reads files, and how it writes them: owner-only, and whole or not at all.

use std::collections::BTreeSet;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, mpsc};

use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::text;

/// FNV-1a, which unlike the standard hasher is the same in every build.
pub fn fingerprint(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

pub fn cannot(verb: &str, path: &Path, error: &io::Error) -> Failure {
    let hint = match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => {
            "Free some space on that disk."
        }
        io::ErrorKind::AlreadyExists => "Choose another name, or pass --force.",
        io::ErrorKind::InvalidData => "Save it as UTF-8.",
        io::ErrorKind::NotFound => "Check the path.",
        _ => "Check the path and its permissions.",
    };
    let reason = error.to_string();
    Failure::failed(format!(
        "Cannot {verb} {}: {}.",
        path.display(),
        reason.split(" (os error").next().unwrap_or_default()
    ))
    .hint(hint)
}

pub fn make_dir(dir: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => cannot("create", dir, &io::ErrorKind::NotADirectory.into()),
        _ => cannot("create", dir, &error),
    })
}

/// A temporary file that can be renamed to `path` once it is whole.
pub fn draft_beside(path: &Path) -> Result<tempfile::NamedTempFile> {
    let dir = path.parent().unwrap_or(Path::new("/"));
    make_dir(dir)?;
    tempfile::NamedTempFile::new_in(dir)
        .map_err(|error| cannot("write", path, &error.kind().into()))
}

pub fn open_to_append(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).mode(0o600).open(path)
}

pub fn read_text(path: &Path, most_bytes: usize) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(most_bytes as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| cannot("read", path, &error))?;
    if bytes.len() > most_bytes {
        let message = format!(
            "{} is larger than the limit of {}.",
            path.display(),
            text::size(most_bytes as u64)
        );
        return Err(Failure::invalid(message).hint("Split it into smaller files."));
    }
    // Such a file would be one line, and pass unseen if it began with a comment.
    if bytes.trim_ascii_end().contains(&b'\r') && !bytes.trim_ascii_end().contains(&b'\n') {
        return Err(Failure::invalid(format!("The lines of {} end in CR alone.", path.display()))
            .hint("Save it with LF or CRLF line endings."));
    }
    String::from_utf8(bytes).map_err(|_| {
        Failure::invalid(format!("{} is not UTF-8 text.", path.display())).hint("Save it as UTF-8.")
    })
}

pub fn write_whole(path: &Path, contents: &[u8], overwrite: bool) -> Result<()> {
    // Through a link, the file that it points to is the one to replace.
    let real = path.canonicalize().unwrap_or_else(|_| path.into());
    let unwritten = |error: io::Error| cannot("write", path, &error);
    if real.metadata().is_ok_and(|found| !found.is_file()) {
        return std::fs::write(&real, contents).map_err(unwritten);
    }
    let mut draft = draft_beside(&real)?;
    draft.as_file_mut().write_all(contents).map_err(unwritten)?;
    let kept = if overwrite { draft.persist(&real) } else { draft.persist_noclobber(&real) };
    kept.map(drop).map_err(|failed| unwritten(failed.error))
}

/// Has a file and its folder written through to the disk, without keeping the caller waiting.
pub fn sync_soon(path: &Path) {
    static QUEUE: LazyLock<mpsc::Sender<PathBuf>> = LazyLock::new(|| {
        let (queue, queued) = mpsc::channel::<PathBuf>();
        std::thread::spawn(move || {
            while let Ok(first) = queued.recv() {
                let paths: BTreeSet<PathBuf> = queued.try_iter().chain([first]).collect();
                for path in paths.iter().flat_map(|path| path.ancestors().take(2)) {
                    // Opening a pipe would wait for its other end.
                    if path.is_file() || path.is_dir() {
                        let _ = File::open(path).and_then(|file| file.sync_all());
                    }
                }
            }
        });
        queue
    });
    let _ = QUEUE.send(path.into());
}

/// A picture, film or report may replace an earlier one, but not a script that was named by
/// mistake. `is_like` gets the first bytes of the file that is there.
pub fn check_kind(path: &Path, is_like: impl Fn(&[u8]) -> bool) -> Result<()> {
    let mut signature = Vec::new();
    if path.is_file() {
        std::fs::File::open(path)
            .and_then(|file| file.take(8).read_to_end(&mut signature))
            .map_err(|error| cannot("read", path, &error))?;
    }
    if !signature.is_empty() && !is_like(&signature) {
        return Err(Failure::invalid(format!(
            "{} already exists, and is another kind of file.",
            path.display()
        ))
        .hint("Choose another name."));
    }
    Ok(())
}

pub fn replace_its_like(path: &Path, contents: &[u8]) -> Result<()> {
    check_kind(path, |signature| contents.starts_with(signature))?;
    write_whole(path, contents, true)
}

/// Whether a file is a Maestro flow, as opposed to a script.
pub fn is_flow(path: &Path) -> bool {
    path.extension().is_some_and(|ending| {
        ending.eq_ignore_ascii_case("yaml") || ending.eq_ignore_ascii_case("yml")
    })
}

/// A name that sorts by time, such as `20270131-142501`.
pub fn timestamp() -> String {
    jiff::tz::TimeZone::system()
        .to_datetime(jiff::Timestamp::now())
        .strftime("%Y%m%d-%H%M%S")
        .to_string()
}

/// Calls `changed` whenever something in the folder does. Editors save by renaming, so a file
/// itself cannot be watched.
pub fn watch(
    dir: &Path,
    mut changed: impl FnMut(&[PathBuf]) + Send + 'static,
) -> Result<notify::RecommendedWatcher> {
    use notify::Watcher;
    let on_event = move |event: notify::Result<notify::Event>| {
        if let Some(event) = event.ok().filter(|event| !event.kind.is_access()) {
            changed(&event.paths);
        }
    };
    let watching = notify::recommended_watcher(on_event).and_then(|mut watcher| {
        watcher.watch(dir, notify::RecursiveMode::NonRecursive).map(|()| watcher)
    });
    watching.map_err(|error| {
        Failure::failed(format!("Cannot watch {}: {error}.", dir.display()))
            .hint("Check that the folder exists; on Linux, raise fs.inotify.max_user_instances.")
    })
}
