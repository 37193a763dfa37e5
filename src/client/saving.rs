//! Writes the file that a command has produced.

use std::path::{Path, PathBuf};

use tapdeck_core::commands::device::DeviceCommand;
use tapdeck_core::commands::diagnosis::Perf;
use tapdeck_core::commands::{Command, Invocation};
use tapdeck_core::failure::Result;
use tapdeck_session::{Output, files};

use crate::paths;

pub fn save(invocation: &Invocation, mut output: Output) -> Result<Output> {
    let Some(file) = output.file.take() else { return Ok(output) };
    let path = invocation
        .file
        .path
        .as_deref()
        .map_or_else(|| fresh_path(&invocation.command), paths::absolute)?;
    let bytes = file.into_bytes()?;
    match invocation.file.force {
        Some(force) => files::write_whole(&path, &bytes, force)?,
        None => files::replace_its_like(&path, &bytes)?,
    }
    output.data["path"] = path.display().to_string().into();
    output.data["sizeBytes"] = bytes.len().into();
    output.text = format!("Saved {}\n{}", path.display(), output.text).trim_end().into();
    Ok(output)
}

fn fresh_path(command: &Command) -> Result<PathBuf> {
    let (stem, ending) = match command {
        Command::Screenshot(_) => ("screenshot", "png"),
        Command::Export => ("session", "tapdeck"),
        Command::SaveScript(_) => ("script", "ad"),
        Command::Device(DeviceCommand::Perf(Perf::StopCpu)) => ("cpu", "cpuprofile"),
        Command::Device(DeviceCommand::Perf(Perf::MemorySnapshot)) => ("memory", "heapsnapshot"),
        _ => ("trace", "json"),
    };
    let stamp = files::timestamp();
    let mut names = (1..).map(|count| match count {
        1 => format!("{stem}-{stamp}.{ending}"),
        _ => format!("{stem}-{stamp}-{count}.{ending}"),
    });
    paths::absolute(&names.find(|name| !Path::new(name).exists()).unwrap_or_default())
}
