//! Runs the user's own tools, such as `xcrun` or `bundletool`, in the environment that their client
//! sent.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use itertools::Itertools;
use tapdeck_core::failure::{Code, Failure, Result};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use crate::wire_log::Bytes;
use crate::{Environment, WireLog};

/// `ssh host command` has none of these on its PATH.
const USUAL_FOLDERS: [&str; 2] = ["/opt/homebrew/bin", "/usr/local/bin"];
const PROTOCOL: &str = "program";
const ENDS_WITHIN: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub struct Program {
    path: PathBuf,
    environment: Environment,
}

impl Program {
    /// Looks on the PATH, and then in `folders`. `remedy` says how to get it.
    pub fn find(
        name: &str,
        folders: &[PathBuf],
        environment: &Environment,
        remedy: &str,
    ) -> Result<Self> {
        let others = folders.iter().map(PathBuf::as_path).chain(USUAL_FOLDERS.map(Path::new));
        let path = which::which_in(name, environment.get("PATH"), "/")
            .ok()
            .or_else(|| others.map(|folder| folder.join(name)).find(|path| path.is_file()))
            .ok_or_else(|| {
                Failure::new(Code::ToolMissing, format!("`{name}` was not found.")).hint(remedy)
            })?;
        Ok(Self { path, environment: environment.clone() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn wire(&self) -> &WireLog {
        &self.environment.wire
    }

    pub fn command(&self, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(&self.path);
        command.args(arguments).env_clear().envs(&self.environment.variables).kill_on_drop(true);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// What it prints, if it succeeds.
    pub async fn run(&self, arguments: &[impl AsRef<OsStr>]) -> Result<String> {
        self.finish(self.command(arguments), "").await
    }

    /// Runs one of its commands to its end with this input. A failure quotes the tool's own
    /// complaint.
    pub async fn finish(&self, mut command: Command, input: &str) -> Result<String> {
        let name = Path::new(command.as_std().get_program())
            .file_name()
            .unwrap_or_default()
            .display()
            .to_string();
        let wire = self.wire();
        wire.sent(PROTOCOL, &name, command_line(command.as_std().get_args()));
        let running = async {
            let mut child = command.stdin(Stdio::piped()).spawn()?;
            let stdin = child.stdin.take();
            let feeding = async {
                if let Some(mut stdin) = stdin {
                    let _ = stdin.write_all(input.as_bytes()).await;
                }
            };
            tokio::join!(feeding, child.wait_with_output()).1
        };
        let output = tokio::time::timeout(ENDS_WITHIN, running)
            .await
            .map_err(|_| {
                Failure::failed(format!("{name} did not end within {} s.", ENDS_WITHIN.as_secs()))
                    .hint("Check that it works by itself, then try again.")
            })?
            .map_err(|error| {
                Failure::failed(format!("{name} did not start: {error}."))
                    .hint("Check that it is installed and may be run; `tapdeck doctor` helps.")
            })?;
        let said = format_args!("{}{}", Bytes(&output.stdout), Bytes(&output.stderr));
        wire.received(PROTOCOL, format_args!("{name} {}", output.status), said);
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).into()),
            false => Err(complaint(
                &name,
                if output.stderr.is_empty() { &output.stdout } else { &output.stderr },
            )),
        }
    }

    /// Starts it for as long as the returned child lives. A shell watches our end of its input, so
    /// that it ends even if we are killed. All that it prints is on its standard output.
    pub fn follow(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Child> {
        const TETHER: &str =
            r#"exec 3<&0; (cat <&3; kill $$) >/dev/null 2>&1 & exec "$@" </dev/null 2>&1 3<&-"#;
        self.start_in_shell(TETHER, arguments)
    }

    /// Runs it once the returned child is dropped or waited for, or we are killed.
    pub fn run_when_dropped(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Child> {
        self.start_in_shell(r#"cat >/dev/null; exec "$@" >/dev/null"#, arguments)
    }

    fn start_in_shell(&self, script: &str, arguments: &[impl AsRef<OsStr>]) -> Result<Child> {
        self.wire().sent(
            PROTOCOL,
            self.path.file_name().unwrap_or_default().display(),
            command_line(arguments),
        );
        let shell = Self { path: "/bin/sh".into(), environment: self.environment.clone() };
        let mut command = shell.command(&["-c", script, "sh"]);
        command
            .arg(&self.path)
            .args(arguments)
            .stdin(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(false);
        command.spawn().map_err(|error| {
            Failure::failed(format!("{} did not start: {error}.", self.path.display()))
                .hint("Check that it is installed and may be run; `tapdeck doctor` helps.")
        })
    }
}

fn command_line(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    arguments.into_iter().map(|word| word.as_ref().display().to_string()).join(" ")
}

pub fn complaint(name: &str, said: &[u8]) -> Failure {
    let said = String::from_utf8_lossy(said);
    let lines =
        said.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("at "));
    let mut gist = lines.take(4).join(" ");
    tapdeck_core::text::cut(&mut gist, 500);
    Failure::failed(format!(
        "{name} failed: {}",
        if gist.is_empty() { "it gave no reason." } else { &gist }
    ))
    .hint("If that does not say what to do, `tapdeck doctor --platform NAME` may.")
}

/// A folder that goes away with the value.
pub fn scratch() -> Result<tempfile::TempDir> {
    tempfile::tempdir().map_err(|error| {
        Failure::failed(format!("Cannot make a temporary folder: {error}."))
            .hint("Free some space, or set TMPDIR.")
    })
}
