//! A stand-in Mac: `xcrun`, with one simulator.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::json;

use super::tools::{self, Call};
use super::{APP, Bakery, wda};
use crate::support::User;

pub const RUNNER: &str = "com.facebook.WebDriverAgentRunner.xctrunner";
pub const SPRINGBOARD: &str = "com.apple.springboard";

#[derive(Default)]
pub struct State {
    pub udid: String,
    pub home: PathBuf,
    pub app: Bakery,
    pub is_off: bool,
    pub front: String,
    pub installed: Vec<String>,
    pub process: Option<Child>,
    pub runner: Option<wda::Server>,
    /// The id of WebDriverAgent's one session.
    pub session: Option<String>,
    pub could_open_picture_port: Option<bool>,
    pub settings: BTreeMap<String, String>,
    /// Each run of `xcrun`, and each request to WebDriverAgent.
    pub runs: Vec<String>,
    followers: Vec<TcpStream>,
}

pub type Shared = Arc<Mutex<State>>;

impl State {
    pub fn log(&mut self, kind: &str, subsystem: &str, message: &str) {
        let entry = json!({
            "eventType": "logEvent",
            "messageType": kind,
            "subsystem": subsystem,
            "eventMessage": message,
            "senderImagePath": "/Bakery.app/Bakery",
            "processID": self.process.as_ref().map_or(0, Child::id),
            "timestamp": jiff::Timestamp::now().strftime("%F %T%.6f%z").to_string(),
        });
        self.followers.retain_mut(|follower| writeln!(follower, "{entry}").is_ok());
    }

    pub fn launch(&mut self) -> u32 {
        if self.process.is_none() {
            self.process = Some(Command::new("cat").stdin(Stdio::piped()).spawn().unwrap());
            self.app.restart();
            self.log("Default", "", "ovens are hot");
            self.log("Error", "com.apple.UIKit", "a complaint of Apple's own");
        }
        self.front = APP.into();
        self.process.as_ref().unwrap().id()
    }

    pub fn stop(&mut self) -> bool {
        self.front = SPRINGBOARD.into();
        self.process.take().map(|mut process| process.wait().unwrap()).is_some()
    }

    pub fn crash(&mut self) {
        self.stop();
        let body = json!({
            "coalitionName": format!("com.apple.CoreSimulator.SimDevice.{}", self.udid),
            "exception": { "type": "EXC_BREAKPOINT", "signal": "SIGTRAP" },
            "faultingThread": 0,
            "threads": [{ "frames": [{ "imageIndex": 0, "symbol": "Oven.bake()" }] }],
            "usedImages": [{ "name": "Bakery" }],
        });
        let reports = self.home.join("Library/Logs/DiagnosticReports");
        std::fs::create_dir_all(&reports).unwrap();
        std::fs::write(
            reports.join("Bakery.ips"),
            format!("{}\n{body:#}", json!({ "bundleID": APP })),
        )
        .unwrap();
    }

    pub fn touch(&mut self, input: impl FnOnce(&mut Bakery)) {
        input(&mut self.app);
        if std::mem::take(&mut self.app.paid) {
            self.log(
                "Default",
                "com.apple.network",
                "[C9 EA66F890 Hostname#c6f77afc:443 tcp, url: https://bakery.test/pay, definite, \
                 attribution: developer] start",
            );
            self.log(
                "Default",
                "com.apple.CFNetwork",
                "Task <2FAEF670>.<2> summary for task success {transaction_duration_ms=35, \
                 response_status=402, connection=9, response_bytes=20}",
            );
            self.log("Error", "bakery", "payment declined");
        }
    }

    pub fn container(&self) -> PathBuf {
        self.home.join(format!("Devices/{}/data", self.udid))
    }
}

pub struct Mac {
    state: Shared,
    home: tempfile::TempDir,
}

impl Mac {
    /// With WebDriverAgent installed, or without.
    pub fn new(is_prepared: bool) -> Self {
        let home = tempfile::tempdir().unwrap();
        let installed =
            [APP, RUNNER][..1 + usize::from(is_prepared)].iter().map(|&id| id.into()).collect();
        let udid = format!("{:08X}-5ECD-48D2-8C84-4FD1E470FC16", fastrand::u32(..));
        let state = Arc::new(Mutex::new(State {
            udid,
            home: home.path().into(),
            front: SPRINGBOARD.into(),
            installed,
            ..State::default()
        }));
        let (shared, bin) = (state.clone(), home.path().join("bin"));
        tools::install(&bin, &["simulator"], move |call| handle(call, &shared));
        // The recorder must itself get the interrupt.
        let film = r#"[ "$4" = recordVideo ] || exec "${0%/*}/simulator" "$@"; trap 'echo film >"${@: -1}"; exit' INT; : >"${@: -1}"; while sleep 0.02; do :; done"#;
        tools::write_program(&bin.join("xcrun"), film);
        Self { state, home }
    }

    pub fn user(&self) -> User {
        let home = self.home.path().display().to_string();
        User::new()
            .with("PATH", &format!("{home}/bin:{}", std::env::var("PATH").unwrap()))
            .with("HOME", &home)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Starts WebDriverAgent as another tool would, and gives its address.
    pub fn start_wda(&self) -> String {
        let port = crate::support::free_port();
        self.state().runner = Some(wda::Server::start(port, self.state.clone()));
        format!("http://127.0.0.1:{port}")
    }

    pub fn received(&self) -> Vec<String> {
        std::mem::take(&mut self.state().app.received)
    }

    pub fn ran(&self, words: &str) -> bool {
        let state = self.state();
        state.runs.iter().any(|run| run.replace(&state.udid, "U").contains(words))
    }
}

impl Drop for Mac {
    fn drop(&mut self) {
        let _ = self.state.lock().map(|mut state| (state.stop(), state.runner.take()));
    }
}

fn handle(mut call: Call, shared: &Shared) {
    let words = call.words[1..].to_vec();
    let input = if words.iter().any(|word| word == "pbcopy" || word == "-") {
        String::from_utf8(call.input()).unwrap()
    } else {
        String::new()
    };
    let mut state = shared.lock().unwrap();
    state.runs.push(format!("{} {input}", words.join(" ")));
    let udid = state.udid.clone();
    let words: Vec<&str> =
        words.iter().map(|word| if *word == udid { "U" } else { word }).collect();
    match words[..] {
        [
            "simctl",
            "spawn",
            "U",
            "log",
            "stream",
            ..,
            r#"processImagePath ENDSWITH "/Bakery.app/Bakery""#,
        ] => {
            let mut output = call.into_output();
            let _ = writeln!(output, "Filtering the log data using \"…\"");
            state.followers.push(output);
        }
        ["simctl", "launch", "--console-pty", "U", APP] => {
            state.launch();
            drop(state);
            let mut output = call.into_output();
            let _ = output.write_all(b"printed by Swift\r\n").and_then(|()| output.read(&mut [0]));
        }
        ["simctl", "launch", "U", RUNNER] => {
            let variable = |name: &str| {
                call.variables
                    .lines()
                    .find_map(|line| line.strip_prefix(&format!("SIMCTL_CHILD_{name}=")))
                    .unwrap()
            };
            assert_eq!(variable("USE_IP"), "127.0.0.1");
            state.could_open_picture_port = Some(
                std::net::TcpListener::bind(format!("127.0.0.1:{}", variable("MJPEG_SERVER_PORT")))
                    .is_ok(),
            );
            state.runner =
                Some(wda::Server::start(variable("USE_PORT").parse().unwrap(), shared.clone()));
            (state.front, state.session) = (RUNNER.into(), None);
            call.answer(Ok(format!("{RUNNER}: 99\n")));
        }
        _ => call.answer(run(&words, &input, &mut state)),
    }
}

fn run(words: &[&str], input: &str, state: &mut State) -> Result<String, String> {
    match *words {
        ["--find", "simctl"] => {
            return Ok("/Applications/Xcode.app/Contents/Developer/usr/bin/simctl\n".into());
        }
        ["simctl", "list", "devices", "-j"] => {
            let device = json!({
                "udid": state.udid,
                "name": "iPhone 17",
                "isAvailable": true,
                "state": if state.is_off { "Shutdown" } else { "Booted" },
            });
            return Ok(json!({
                "devices": {
                    "com.apple.CoreSimulator.SimRuntime.iOS-26-5": [device],
                    "com.apple.CoreSimulator.SimRuntime.tvOS-26-5": [],
                },
            })
            .to_string());
        }
        ["simctl", verb @ ("bootstatus" | "shutdown"), "U", ..] => {
            state.is_off = verb == "shutdown"
        }
        _ if state.is_off => return Err("Unable to lookup in current state: Shutdown\n".into()),
        ["simctl", "listapps", "U"] => {
            let app = |id: &String| {
                let name = if id == APP { "Bakery" } else { "2048" };
                format!(
                    "\"{id}\" = {{ ApplicationType = User; CFBundleDisplayName = {name}; \
                     CFBundleExecutable = {name}; CFBundleIdentifier = \"{id}\"; Path = \
                     \"/Bundle/{name}.app\"; }};\n"
                )
            };
            return Ok(format!("{{\n{}}}\n", state.installed.iter().map(app).collect::<String>()));
        }
        ["simctl", "install", "U", app] => {
            let info = std::fs::read_to_string(format!("{app}/Info.plist")).unwrap();
            state
                .installed
                .push(info.split("<string>").nth(1).unwrap().split('<').next().unwrap().into());
            state.installed.dedup();
        }
        ["simctl", "uninstall", "U", id] => state.installed.retain(|own| own != id),
        ["simctl", "launch", "U", APP, ..] => return Ok(format!("{APP}: {}\n", state.launch())),
        ["simctl", "openurl", "U", link] if link.starts_with("bakery:") => drop(state.launch()),
        ["simctl", "terminate", "U", RUNNER] => state.runner = None,
        ["simctl", "terminate", "U", APP] => {
            return state.stop().then(String::new).ok_or("found nothing to terminate\n".into());
        }
        ["simctl", "spawn", "U", "launchctl", "list"] => {
            let running = [
                (APP, state.process.as_ref().map(Child::id)),
                (RUNNER, state.runner.as_ref().map(|_| 99)),
            ];
            return Ok(running
                .map(|(id, pid)| {
                    format!(
                        "{}\t0\tUIKitApplication:{id}[183a][rb-legacy]\n",
                        pid.map_or("-".into(), |pid| pid.to_string())
                    )
                })
                .concat());
        }
        ["simctl", "spawn", "U", "log", "show", ..] => {
            return Ok("{\"eventType\":\"logEvent\"}\n".into());
        }
        ["simctl", "io", "U", "screenshot", _, path] => {
            std::fs::write(path, state.app.picture(2)).unwrap()
        }
        ["simctl", "ui", "U", "appearance", look] => {
            drop(state.settings.insert("appearance".into(), look.into()))
        }
        ["simctl", "pbcopy", "U"] => drop(state.settings.insert("pbpaste".into(), input.into())),
        ["simctl", "ui", "U", name] | ["simctl", name @ "pbpaste", "U"] => {
            return Ok(state.settings.get(name).cloned().unwrap_or_default());
        }
        ["simctl", "get_app_container", "U", APP, "data"] => {
            return Ok(format!("{}\n", state.container().display()));
        }
        ["simctl", "privacy", "U", _, "camera", _] => {
            return Err("Failed to set access\nOperation not permitted\n".into());
        }
        ["simctl", "privacy" | "location" | "keychain" | "push" | "status_bar", "U", ..]
        | ["simctl", "spawn", "U", "notifyutil" | "defaults", ..] => {}
        _ => return Err(format!("the stand-in does not know {words:?}\n")),
    }
    Ok(String::new())
}
