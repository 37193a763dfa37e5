//! An app's description, and its running server.

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use serde::Deserialize;

use crate::proxy::Proxy;
use crate::support::{Answer, ROOT, free_port, until_or};

/// The shell commands run in a folder of their own, with `$PORT` and `$SERVER` for the app itself and
/// `$URL` for where the browser finds it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct App {
    #[serde(skip)]
    pub name: String,
    /// The registry, and then the packages.
    install: String,
    #[serde(default)]
    files: BTreeMap<String, String>,
    #[serde(default)]
    setup: String,
    serve: String,
    /// Puts the data back. `$OTHER` is set where there is to be other data too.
    reset: String,
    /// Prints what the server holds.
    outcome: String,
    pub expected: String,
    pub start: String,
    pub flow: String,
    #[serde(default)]
    pub secrets: BTreeMap<String, String>,
    /// Text by which the flow's last write is known on the wire.
    pub last_write: String,
}

impl App {
    pub fn read(path: &Path) -> Self {
        let name = path.file_stem().unwrap().to_string_lossy().into();
        Self { name, ..toml::from_str(&std::fs::read_to_string(path).unwrap()).unwrap() }
    }

    pub fn home(&self) -> PathBuf {
        Path::new(ROOT).join("target/apps").join(&self.name)
    }
}

pub struct Server<'a> {
    app: &'a App,
    pub url: String,
    pub proxy: Proxy,
    port: u16,
    process: Option<Child>,
    folder: tempfile::TempDir,
}

impl<'a> Server<'a> {
    pub fn start(app: &'a App) -> Self {
        let mut install = Command::new(format!("{ROOT}/tools/install-app"));
        assert!(install.arg(&app.name).args(app.install.split(' ')).status().unwrap().success());
        let (port, folder) = (free_port(), tempfile::tempdir().unwrap());
        let proxy = Proxy::before(port);
        let url = format!("http://127.0.0.1:{}", proxy.port);
        let mut server = Self { app, url, proxy, port, process: None, folder };
        for (name, contents) in &app.files {
            std::fs::write(server.folder.path().join(name), contents).unwrap();
        }
        Answer::from(server.shell(&app.setup).output().unwrap()).passed();
        let log = server.folder.path().join("server.log");
        let mut serving = server.shell(&format!("exec >server.log 2>&1\n{}", app.serve));
        server.process = Some(serving.process_group(0).spawn().unwrap());
        let answers = || server.shell("curl -s -o /dev/null $SERVER").status().unwrap().success();
        until_or(|| std::fs::read_to_string(&log).unwrap(), || answers().then_some(()));
        server
    }

    fn shell(&self, script: &str) -> Command {
        let path = format!("{}/bin:{}", self.app.home().display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.folder).stdin(Stdio::null());
        shell.env("PATH", path).env("HOME", self.folder.path()).env("URL", &self.url);
        shell
            .env("PORT", self.port.to_string())
            .env("SERVER", format!("http://127.0.0.1:{}", self.port));
        shell
    }

    pub fn reset(&self, with_other_data: bool) {
        let mut resetting = self.shell(&self.app.reset);
        Answer::from(
            resetting.env("OTHER", if with_other_data { "1" } else { "" }).output().unwrap(),
        )
        .passed();
    }

    pub fn outcome(&self) -> String {
        Answer::from(self.shell(&self.app.outcome).output().unwrap()).text().trim().into()
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        if let Some(process) = &mut self.process {
            let _ = kill_process_group(Pid::from_child(process), Signal::KILL);
            let _ = process.wait();
        }
    }
}
