//! Drives the built binary as a user would, against pages that report what they really received.

#![allow(dead_code, unused_imports, reason = "the test suites and the benchmark each use a part")]

mod agent;
mod served;
mod site;
mod terminal;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub use agent::Agent;
use serde_json::Value;
pub use served::Served;
pub use site::Site;
pub use terminal::Terminal;

pub const BINARY: &str = env!("CARGO_BIN_EXE_tapdeck");
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const PATIENCE: Duration = Duration::from_secs(30);

/// Waits until `probe` gives something. It fails with `explain` if that takes too long.
#[track_caller]
pub fn until_or<T>(explain: impl Fn() -> String, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {}", explain());
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    until_or(|| what.into(), || holds().then_some(()));
}

/// A folder of the material that is kept outside the repository, if it is there.
pub fn shared(path: &str) -> Option<PathBuf> {
    let path = Path::new(ROOT).join("../shared").join(path);
    if !path.exists() {
        eprintln!("skipped: {} is not there", path.display());
    }
    path.exists().then_some(path)
}

/// For a server that cannot be told to choose its own.
pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// A program that is ended with the test.
pub struct Running(pub std::process::Child);

impl Drop for Running {
    fn drop(&mut self) {
        if self.0.try_wait().is_ok_and(|status| status.is_none()) {
            signal(self.0.id() as i32, rustix::process::Signal::TERM);
            let _ = self.0.wait();
        }
    }
}

/// A user with a folder, settings and daemon of their own.
pub struct User {
    dir: tempfile::TempDir,
    pub environment: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Answer {
    pub ok: bool,
    pub out: String,
    pub err: String,
}

impl Answer {
    #[track_caller]
    pub fn passed(self) -> String {
        assert!(self.ok, "{}", self.text());
        self.out
    }

    #[track_caller]
    pub fn failed(self) -> String {
        assert!(!self.ok, "it should have failed:\n{}", self.text());
        self.text()
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.out, self.err)
    }
}

/// Splits a line as a script would, which is close enough to a shell for tests.
pub fn words(line: &str) -> Vec<String> {
    tapdeck_core::script::split(line).unwrap().into_iter().map(|word| word.text).collect()
}

impl User {
    pub fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        std::fs::create_dir(dir.path().join("work")).unwrap();
        let inside = |name: &str| dir.path().join(name).display().to_string();
        let environment = vec![
            ("TAPDECK_STATE_DIR".into(), inside("state")),
            ("TAPDECK_CONFIG_DIR".into(), inside("config")),
            // No test may reach the phones, dev server or agents of whoever runs it.
            ("ADB_SERVER_SOCKET".into(), "none".into()),
            ("ANDROID_SERIAL".into(), String::new()),
            ("RCT_METRO_PORT".into(), "0".into()),
            ("TAPDECK_HOST".into(), String::new()),
            ("TAPDECK_REMOTE".into(), String::new()),
            ("AGENT_DEVICE_STATE_DIR".into(), inside("agent-device")),
            ("DEVELOPER_DIR".into(), inside("no-xcode")),
        ];
        Self { dir, environment }
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// A user with a session on this page.
    pub fn on(site: &Site, html: &str) -> Self {
        let user = Self::new();
        user.visit(site, html);
        user
    }

    /// A user with a session on a page of `tests/product/pages`.
    pub fn at(site: &Site, name: &str) -> Self {
        let user = Self::new();
        user.ok(&format!("open {}", site.stored(name)));
        user
    }

    #[track_caller]
    pub fn text_of(&self, selector: &str) -> String {
        self.data(&format!("get text '{selector}'"))["text"].as_str().unwrap().into()
    }

    /// Replays what has been recorded so far in a fresh session, which stays open.
    pub fn replay_own(&self, flags: &str) -> Answer {
        self.keep("own.ad");
        self.run(&format!("replay own.ad --keep-session {flags}"))
    }

    pub fn visit(&self, site: &Site, html: &str) {
        self.ok(&format!("open {}", site.page(html)));
    }

    /// Relative to the working directory; `../state` and `../config` are beside it.
    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join("work").join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.path(""))
            .env_remove("TAPDECK_SESSION")
            .envs(self.environment.clone())
            .stdin(Stdio::null());
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(BINARY);
        command.args(words(line));
        command
    }

    pub fn spawn(&self, line: &str) -> std::process::Child {
        self.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn run(&self, line: &str) -> Answer {
        finish(self.spawn(line))
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let answer = self.run(line);
        assert!(answer.ok, "`{line}` failed:\n{}", answer.text());
        answer.out
    }

    /// Everything that a command which must fail has printed.
    #[track_caller]
    pub fn fails(&self, line: &str) -> String {
        let answer = self.run(line);
        assert!(!answer.ok, "`{line}` should have failed:\n{}", answer.text());
        answer.text()
    }

    #[track_caller]
    pub fn data(&self, line: &str) -> Value {
        serde_json::from_str::<Value>(&self.ok(&format!("--json {line}"))).unwrap()["data"].take()
    }

    #[track_caller]
    pub fn error(&self, line: &str) -> Value {
        let answer = self.run(&format!("--json {line}"));
        assert!(!answer.ok, "`{line}` should have failed:\n{}", answer.text());
        serde_json::from_str::<Value>(&answer.out).unwrap()["error"].take()
    }

    #[track_caller]
    pub fn delivery(&self, line: &str) -> String {
        self.data(line)["delivery"].as_str().unwrap().into()
    }

    /// The message of an action that must be refused with nothing sent.
    #[track_caller]
    pub fn refused(&self, line: &str) -> String {
        let error = self.error(&format!("--timeout 400 {line}"));
        assert_eq!(error["details"]["delivery"], "notSent", "{error}");
        error["message"].as_str().unwrap().into()
    }

    pub fn nodes(&self) -> Vec<Value> {
        self.data("snapshot")["nodes"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn reference(&self, selector: &str) -> String {
        format!(
            "@{}",
            self.data(&format!("get attrs '{selector}' --timeout 10000"))["node"]["ref"]
                .as_str()
                .unwrap()
        )
    }

    pub fn script_path(&self) -> PathBuf {
        self.data("session list")["sessions"][0]["scriptPath"].as_str().unwrap().into()
    }

    /// Without its notes.
    pub fn script(&self) -> String {
        without_notes(&self.noted_script())
    }

    pub fn noted_script(&self) -> String {
        std::fs::read_to_string(self.script_path()).unwrap()
    }

    /// Closes the session, and keeps its recording under this name.
    pub fn keep(&self, name: &str) -> String {
        let path = self.script_path();
        self.ok("close");
        self.write(name, std::fs::read(path).unwrap());
        self.read(name)
    }

    /// Runs a command on the ref that a selector finds, as a person who picks it in the tree would.
    #[track_caller]
    pub fn by_ref(&self, command: &str, selector: &str, rest: &str) -> String {
        self.ok(&format!("{command} {} {rest}", self.reference(selector)))
    }

    pub fn last_step(&self) -> String {
        self.script().lines().last().unwrap().into()
    }

    /// Every file that this user has, in the working, state and settings folders.
    pub fn files(&self) -> Vec<PathBuf> {
        glob::glob(&format!("{}/**/*", self.dir.path().display()))
            .unwrap()
            .flatten()
            .filter(|path| path.is_file())
            .collect()
    }

    /// The ids and command lines of the processes that work for this user: the daemon and its
    /// browsers.
    pub fn processes(&self) -> Vec<(i32, String)> {
        let listed =
            Command::new("ps").args(["-axww", "-o", "pid=,command="]).output().unwrap().stdout;
        let lines = String::from_utf8_lossy(&listed).into_owned();
        let own = lines
            .lines()
            .filter(|line| line.contains(&*self.dir.path().join("state").to_string_lossy()));
        own.filter_map(|line| line.trim().split_once(' '))
            .map(|(id, command)| (id.parse().unwrap(), command.into()))
            .collect()
    }

    pub fn daemon(&self) -> i32 {
        self.processes().into_iter().find(|(_, command)| command.contains("--daemon")).unwrap().0
    }

    pub fn browser(&self) -> i32 {
        self.processes()
            .into_iter()
            .find(|(_, command)| {
                command.contains("--user-data-dir") && !command.contains("--type=")
            })
            .unwrap()
            .0
    }
}

impl Drop for User {
    fn drop(&mut self) {
        self.environment.retain(|(name, _)| name != "TAPDECK_HOST" && name != "TAPDECK_REMOTE");
        let _ = self.run("daemon stop");
    }
}

pub fn without_notes(script: &str) -> String {
    script.split_inclusive('\n').filter(|line| !line.starts_with("# tapdeck:")).collect()
}

impl From<std::process::Output> for Answer {
    fn from(output: std::process::Output) -> Self {
        Self {
            ok: output.status.success(),
            out: String::from_utf8_lossy(&output.stdout).into(),
            err: String::from_utf8_lossy(&output.stderr).into(),
        }
    }
}

pub fn finish(child: std::process::Child) -> Answer {
    child.wait_with_output().unwrap().into()
}

pub fn signal(process: i32, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_raw(process).unwrap(), signal)
        .unwrap();
}

pub fn resident_mb(process: i32) -> f64 {
    let listed = Command::new("ps")
        .args(["-o", "rss=", "-p", &process.to_string()])
        .output()
        .unwrap()
        .stdout;
    String::from_utf8_lossy(&listed).trim().parse::<f64>().unwrap() / 1e3
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, wanted: &str) {
    assert!(text.as_ref().contains(wanted), "no {wanted:?} in:\n{}", text.as_ref());
}

#[track_caller]
pub fn assert_lacks(text: impl AsRef<str>, unwanted: &str) {
    assert!(!text.as_ref().contains(unwanted), "{unwanted:?} is in:\n{}", text.as_ref());
}
