//! A stand-in emulator behind the real adb server.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};

use super::adbd::{self, Service};
use super::{APP, Bakery, android_helper, android_tools, tools};
use crate::support::{User, free_port, until};

pub struct AdbServer {
    pub port: u16,
    pub home: tempfile::TempDir,
    process: Child,
}

/// With these it looks for no device by itself.
pub const NO_SCANNING: [(&str, &str); 3] = [("ADB_USB", "0"), ("ADB_EMU", "0"), ("ADB_MDNS", "0")];

impl AdbServer {
    pub fn start() -> Self {
        let (port, home) = (free_port(), tempfile::tempdir().unwrap());
        std::fs::write(home.path().join(".emulator_console_auth_token"), "console-token").unwrap();
        let mut command = Command::new("adb");
        command
            .args(["-P", &port.to_string(), "server", "nodaemon"])
            .envs(NO_SCANNING)
            .env("HOME", home.path());
        let process = command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("adb is missing; `make interop` installs it");
        until("the adb server", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        Self { port, home, process }
    }

    pub fn ask(&self, service: &str) -> String {
        let (mut stream, mut answer) =
            (TcpStream::connect(("127.0.0.1", self.port)).unwrap(), String::new());
        write!(stream, "{:04x}{service}", service.len()).unwrap();
        let _ = stream.read_to_string(&mut answer);
        answer
    }

    pub fn user(&self) -> User {
        User::new()
            .with("ADB_SERVER_SOCKET", &format!("tcp:127.0.0.1:{}", self.port))
            .with("HOME", self.home.path().to_str().unwrap())
    }
}

impl Drop for AdbServer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[derive(Default)]
pub struct State {
    pub app: Bakery,
    /// A real process, so that `/proc` is real too.
    pub process: Option<Child>,
    pub front: String,
    pub packages: Vec<String>,
    pub settings: BTreeMap<String, String>,
    pub asleep: bool,
    pub locked: bool,
    /// What `uiautomator dump` prints in place of a tree. If that is empty, it never ends.
    pub stall: Option<&'static str>,
    /// Another tool's process, which holds the automation connection.
    pub rival: Option<&'static str>,
    pub helper_port: Option<u16>,
    /// Dump every row, as no device would, for a large tree.
    pub dumps_everything: bool,
    /// Where a real browser serves DevTools for the app's WebView, and its path.
    pub web_view: Option<(u16, String)>,
    /// Each service that was opened, each program that was run, and each line to the emulator's
    /// console.
    pub services: Vec<String>,
    pub runs: Vec<Vec<String>>,
    pub console: Vec<String>,
    pub frames: u64,
    pub(super) log: Vec<(f64, String)>,
    pub(super) followers: Vec<TcpStream>,
    cable: Option<TcpStream>,
    is_unplugged: bool,
}

impl State {
    pub fn pid(&self) -> u32 {
        self.process.as_ref().map_or(0, Child::id)
    }

    /// Each line of the text is logged at one instant, as logcat prints a message of several.
    pub fn log_as(&mut self, uid: u32, pid: u32, level: char, tag: &str, text: &str) {
        let at = jiff::Timestamp::now().as_millisecond() as f64 / 1e3;
        let lines: String = text
            .split('\n')
            .map(|line| format!("{at:19.3} {uid:5} {pid:5} {pid:5} {level} {tag:8}: {line}\n"))
            .collect();
        self.followers.retain_mut(|follower| follower.write_all(lines.as_bytes()).is_ok());
        self.log.push((at, lines));
    }

    pub fn log(&mut self, level: char, tag: &str, text: &str) {
        self.log_as(android_tools::UID, self.pid(), level, tag, text);
    }

    pub fn launch(&mut self) {
        if self.process.is_none() {
            self.process = Some(Command::new("cat").stdin(Stdio::piped()).spawn().unwrap());
            self.app.restart();
            self.log_as(
                1000,
                500,
                'I',
                "ActivityManager",
                &format!("Start proc {}:{APP}/u0a85 for activity {APP}/.Main", self.pid()),
            );
            self.log('I', "Bakery", "ovens are hot");
        }
        (self.front, self.frames) = (APP.into(), self.frames + 1);
    }

    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            drop(process.stdin.take());
            process.wait().unwrap();
        }
        self.front = android_tools::LAUNCHER.into();
    }

    pub fn crash(&mut self) {
        let report = format!(
            "FATAL EXCEPTION: main\nProcess: {APP}, PID: {}\njava.lang.IllegalStateException: \
             burnt\n\tat Oven.bake(Oven.kt:12)",
            self.pid()
        );
        self.log('E', "AndroidRuntime", &report);
        self.stop();
    }

    /// Lets the app have its input, if it is in front.
    pub fn touch(&mut self, input: impl FnOnce(&mut Bakery)) {
        if self.front != APP {
            return self.app.received.push("input to another app".into());
        }
        input(&mut self.app);
        self.frames += 1;
        if std::mem::take(&mut self.app.paid) {
            let exchange = "--> POST https://bakery.test/pay\nAuthorization: Bearer oven-token-123\n--> END POST\n<-- 402 Payment Required https://bakery.test/pay (35ms)\n\
                content-type: application/json\n\n{\"error\":\"declined\"}\n<-- END HTTP (20-byte body)";
            self.log('I', "okhttp.OkHttpClient", exchange);
            self.log('E', "Bakery", "payment declined");
            self.log_as(10099, 777, 'E', "Neighbour", "not the bakery's line");
        }
    }
}

pub type Shared = Arc<Mutex<State>>;

pub struct Phone {
    pub serial: String,
    state: Shared,
    ports: (u16, u16),
    root: Arc<tempfile::TempDir>,
}

impl Phone {
    pub fn plugged_into(server: &AdbServer) -> Self {
        let phone = Self::new(true);
        phone.plug(server);
        phone
    }

    pub fn new(trusts: bool) -> Self {
        let state = State {
            front: android_tools::LAUNCHER.into(),
            packages: vec![APP.into()],
            ..State::default()
        };
        let (state, root) = (Arc::new(Mutex::new(state)), Arc::new(tempfile::tempdir().unwrap()));
        android_tools::install(root.path(), &state);
        let [console, adbd] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = (console.local_addr().unwrap().port(), adbd.local_addr().unwrap().port());
        let (shared, files) = (state.clone(), root.clone());
        tools::serve(adbd, move |cable| {
            let mut state = shared.lock().unwrap();
            if !state.is_unplugged {
                state.cable = cable.try_clone().ok();
                drop(state);
                adbd::serve(cable, trusts, |service| open(service, &shared, files.path().into()));
            }
        });
        let shared = state.clone();
        tools::serve(console, move |stream| serve_console(stream, &shared));
        Self { serial: format!("emulator-{}", ports.0), state, ports, root }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// A file of the device.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// What the adb server must be told to find it.
    pub fn announcement(&self) -> String {
        format!("host:connect:emu:{},{}", self.ports.0, self.ports.1)
    }

    pub fn plug(&self, server: &AdbServer) {
        self.state().is_unplugged = false;
        let is_listed = |list: String| {
            ["device", "unauthorized"]
                .iter()
                .any(|state| list.contains(&format!("{}\t{state}", self.serial)))
        };
        until("the device to be listed", || {
            server.ask(&self.announcement());
            is_listed(server.ask("host:devices"))
        });
    }

    pub fn unplug(&self, server: &AdbServer) {
        self.state().unplug();
        until("the device to go", || {
            !server.ask("host:devices").contains(&format!("{}\tdevice", self.serial))
        });
    }

    pub fn received(&self) -> Vec<String> {
        std::mem::take(&mut self.state().app.received)
    }

    /// Whether a program was run with these words in a row.
    pub fn ran(&self, words: &[&str]) -> bool {
        self.state().runs.iter().any(|run| run.windows(words.len()).any(|part| part == words))
    }
}

impl State {
    fn unplug(&mut self) {
        self.is_unplugged = true;
        let _ = self.cable.take().map(|cable| cable.shutdown(Shutdown::Both));
    }
}

impl Drop for Phone {
    fn drop(&mut self) {
        let _ = self.state.lock().map(|mut state| (state.stop(), state.unplug()));
    }
}

fn open(service: &str, shared: &Shared, root: PathBuf) -> Option<Service> {
    let mut state = shared.lock().unwrap();
    state.services.push(service.into());
    let (kind, rest) = service.split_once(':')?;
    Some(match kind {
        "exec" | "shell,v2,raw" => {
            let inside = |name: &str| root.join(name).display().to_string();
            let script = rest
                .replace("/data/local/tmp", &inside("tmp"))
                .replace("/proc/net/unix", &inside("sockets"));
            let sockets = state
                .web_view
                .as_ref()
                .map(|_| format!("0: 2 0 10000 1 1 9 @webview_devtools_remote_{}\n", state.pid()));
            std::fs::write(inside("sockets"), sockets.unwrap_or_default()).ok()?;
            let (mut command, framed) = (Command::new("/bin/sh"), kind != "exec");
            command.args(["-c", &script]).env_clear().env("PATH", inside("bin")).current_dir(&root);
            Box::new(move |stream| adbd::shell(command, framed, stream))
        }
        "reverse" => Box::new(|mut stream| drop(stream.write_all(b"OKAY"))),
        "tcp" if state.helper_port == rest.parse().ok() => {
            let shared = shared.clone();
            Box::new(move |stream| android_helper::serve(stream, &shared))
        }
        "localabstract" if rest == format!("webview_devtools_remote_{}", state.pid()) => {
            let (port, path) = state.web_view.clone()?;
            Box::new(move |stream| relay_devtools(stream, port, &path))
        }
        _ => return None,
    })
}

/// On Android the browser's DevTools path has no id in it. On a desktop it has.
fn relay_devtools(stream: UnixStream, port: u16, path: &str) {
    let (mut from_client, mut to_client, mut first) =
        (BufReader::new(stream.try_clone().unwrap()), stream, String::new());
    let mut browser = TcpStream::connect(("127.0.0.1", port)).unwrap();
    from_client.read_line(&mut first).unwrap();
    browser.write_all(first.replace("/devtools/browser ", &format!("{path} ")).as_bytes()).unwrap();
    let mut answers = browser.try_clone().unwrap();
    std::thread::spawn(move || std::io::copy(&mut answers, &mut to_client));
    let _ = std::io::copy(&mut from_client, &mut browser);
    let _ = browser.shutdown(Shutdown::Both);
}

fn serve_console(mut stream: TcpStream, shared: &Shared) {
    let _ = stream.write_all(b"Android Console: Authentication required\r\nOK\r\n");
    let mut is_known = false;
    for line in BufReader::new(stream.try_clone().unwrap())
        .lines()
        .map_while(Result::ok)
        .take_while(|line| line != "quit")
    {
        is_known |= line == "auth console-token";
        let answer = match line.as_str() {
            _ if !is_known => "KO: unknown command, try 'help'\r\n",
            "avd name" => "Stand_In\r\nOK\r\n",
            "kill" => return shared.lock().unwrap().unplug(),
            _ => "OK\r\n",
        };
        shared.lock().unwrap().console.push(line);
        let _ = stream.write_all(answer.as_bytes());
    }
}
