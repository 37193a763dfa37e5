//! Android phones, emulators and TVs, through the adb server.

pub mod adb;
mod apps;
mod automation;
pub mod doctor;
pub mod emulator;
mod helper;
pub mod hierarchy;
mod input;
mod install;
pub mod logcat;
mod manifest;
mod okhttp;
pub mod perf;
pub mod pictures;
mod settings;
mod webviews;
pub mod windows;

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use tapdeck_core::commands::Action;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::feed::Stream;
use tapdeck_core::geometry::Point;
use tapdeck_core::gesture::Pose;
use tapdeck_core::streams::Millis;
use tapdeck_core::tree::Node;
use tokio_util::sync::CancellationToken;

use self::adb::{Adb, Server};
use self::automation::Automation;
pub(crate) use self::input::keycode;
pub(crate) use self::settings::quarter_turns;
use crate::native::meter::Meter;
use crate::native::{Driver, Dump, Native, Tap, arguments, cannot, holds_button};
use crate::react::Metro;
use crate::{Answer, Backend, Device, Environment, SharedSink, now};

/// The devices of the adb server, and the emulators that could be started.
pub async fn list(environment: &Environment) -> Result<Vec<Device>> {
    let server = Server::of(environment)?;
    server.ensure().await?;
    let mut devices = Vec::new();
    for listed in server.devices().await? {
        let adb = Adb { server: server.clone(), serial: listed.serial };
        let name = emulator::tell(&adb, "avd name").await.ok().filter(|name| !name.is_empty()).unwrap_or(listed.model);
        let state = if listed.state == "device" { Device::READY.into() } else { listed.state };
        devices.push(Device { platform: "android", id: adb.serial, name, state });
    }
    for name in emulator::names(environment).await {
        if devices.iter().all(|device| device.name != name) {
            devices.push(Device { platform: "android", id: name.clone(), name, state: Device::OFF.into() });
        }
    }
    Ok(devices)
}

pub async fn connect(device: &Device, environment: &Environment, sink: SharedSink) -> Result<Arc<dyn Backend>> {
    let adb = Adb { server: Server::of(environment)?, serial: device.id.clone() };
    let android = Arc::new(Android::new(adb, device, sink.clone()).await?);
    for stream in [Stream::Logs, Stream::Requests, Stream::Samples] {
        sink.explain(stream, arguments::NO_APP);
    }
    let own = android.clone();
    tokio::spawn(async move {
        let duties =
            async { tokio::join!(own.follow_log(), own.follow_webviews(), own.automation.release_when_idle()) };
        own.closed.run_until_cancelled(duties).await
    });
    Ok(Native::over(android, sink))
}

struct Android {
    adb: Adb,
    device: Device,
    facts: Facts,
    sink: SharedSink,
    automation: Automation,
    app: Mutex<Option<App>>,
    sieve: Mutex<logcat::Sieve>,
    meter: Meter,
    /// When the latest frame that was reported was due.
    last_frame: Mutex<u64>,
    film: tokio::sync::Mutex<Option<pictures::Film>>,
    webview_shown: tokio::sync::Notify,
    closed: CancellationToken,
}

#[derive(Clone)]
struct App {
    package: String,
    metro: Arc<Metro>,
    /// We have pointed it at its Metro, and must undo that.
    is_redirected: bool,
    left: CancellationToken,
}

/// What is asked once.
struct Facts {
    model: String,
    release: String,
    api: u32,
    page_bytes: u64,
    /// The device's time when we connected, and how far ours is ahead.
    clock: Millis,
    skew: Millis,
    displays: Vec<u64>,
}

impl Android {
    async fn new(adb: Adb, device: &Device, sink: SharedSink) -> Result<Self> {
        if !adb.server.ask(&format!("host-serial:{}:features", adb.serial)).await?.contains("shell_v2") {
            return Err(
                Failure::unsupported("tapdeck needs Android 7 or later.").hint("Choose a newer device with --device.")
            );
        }
        let questions = [
            "getprop ro.product.model",
            "getprop ro.build.version.release",
            "getprop ro.build.version.sdk",
            "getconf PAGESIZE",
            &format!("pm path {}", helper::PACKAGE),
            "date +%s.%N",
        ];
        let script = format!(
            "{} dumpsys SurfaceFlinger --display-id | grep '^Display '",
            questions.map(|question| format!("echo \"$({question})\";")).concat()
        );
        let said = adb.run(&script, &[]).await?.text();
        let line = |place: usize| said.lines().nth(place).unwrap_or_default().trim();
        // An older `date` prints the N as it is.
        let clock =
            line(5).trim_end_matches(['%', 'N']).parse::<f64>().map_or(now(), |seconds| (seconds * 1e3) as Millis);
        let facts = Facts {
            model: line(0).into(),
            release: line(1).into(),
            api: line(2).parse().unwrap_or_default(),
            page_bytes: line(3).parse().unwrap_or(4_096),
            skew: now() - clock,
            displays: pictures::read_displays(&said),
            clock,
        };
        Ok(Self {
            automation: Automation::new(adb.clone(), line(4).starts_with("package:"), sink.clone()),
            device: device.clone(),
            app: Mutex::default(),
            sieve: Mutex::default(),
            meter: Meter::default(),
            last_frame: Mutex::default(),
            film: Default::default(),
            webview_shown: Default::default(),
            closed: CancellationToken::new(),
            adb,
            facts,
            sink,
        })
    }

    fn environment(&self) -> &Environment {
        &self.adb.server.environment
    }

    fn package(&self) -> Result<String> {
        self.app().ok_or_else(arguments::no_app)
    }

    async fn button(&self, name: &str, is_long: bool) -> Result<Answer> {
        self.press_key(keycode(name)?, is_long).await.map(|()| Answer::default())
    }
}

#[async_trait]
impl Driver for Android {
    fn device(&self) -> Device {
        self.device.clone()
    }

    fn lacks(&self, command: &str) -> Option<&'static str> {
        match command {
            "action-button" => Some("only an iPhone has one"),
            _ => crate::native::phones_lack(command),
        }
    }

    fn app(&self) -> Option<String> {
        self.app.lock().as_ref().map(|app| app.package.clone())
    }

    async fn dump(&self) -> Result<Dump> {
        let dump = self.automation.dump().await?;
        if dump.nodes.iter().any(|node| node.role == "document") {
            self.webview_shown.notify_one();
        }
        Ok(dump)
    }

    async fn tap(&self, tap: Tap<'_>) -> Result<()> {
        self.touch(tap).await
    }

    async fn stroke(&self, poses: &[Pose]) -> Result<()> {
        self.draw(poses).await
    }

    async fn fill(&self, _: &Node, at: Point, text: &str) -> Result<bool> {
        self.set_text(at, text).await
    }

    async fn clear(&self, field: &Node) -> Result<()> {
        self.erase(field).await
    }

    fn check_text(&self, text: &str) -> Result<()> {
        input::check_text(text)
    }

    async fn type_text(&self, text: &str) -> Result<()> {
        self.enter(text).await
    }

    async fn key(&self, name: &str) -> Result<()> {
        self.press_named_key(name).await
    }

    async fn perform(&self, action: &Action) -> Result<Answer> {
        match (action.name(), action.verb()) {
            ("open", _) => self.open(action).await,
            ("close", _) => self.stop(action.get("app")).await,
            ("apps", _) => self.packages(action.has("all")).await.map(Answer::apps),
            ("appstate", _) => self.app_state().await,
            ("install" | "reinstall" | "install-from-source", _) => self.install(action).await,
            ("prepare", "android-helper") => self.install_helper(action).await,
            (button @ ("back" | "home" | "app-switcher"), _) => self.button(button, false).await,
            ("hardware-button" | "tv-remote", _) => self.button(action.text("button"), holds_button(action)).await,
            ("react-native", "dev-menu") => self.button("menu", false).await,
            ("alert", "dismiss") => self.button("back", false).await,
            ("orientation", _) => self.turn(action).await,
            ("keyboard", _) => self.keyboard(action).await,
            ("clipboard", _) => self.clipboard(action).await,
            ("settings", _) => self.change_setting(action).await,
            ("push", _) => self.push(action).await,
            ("trigger-app-event", _) => {
                let link = arguments::event_link(action, "android", self.environment())?;
                self.follow_link(&link, self.app().as_deref(), &[]).await.map(|_| Answer::default())
            }
            ("record", _) => self.record(action).await,
            ("perf", "snapshot") => self.memory_report().await,
            ("fold", _) => emulator::fold(&self.adb, action).await,
            ("shake", _) => emulator::shake(&self.adb).await,
            ("metro" | "reload" | "components", _) => {
                let app = self.app.lock().clone().ok_or_else(arguments::no_app)?;
                app.metro.perform(action).await
            }
            (name, verb) => Err(cannot("Android", format!("run `{}`", format!("{name} {verb}").trim_end()).as_str())),
        }
    }

    async fn screenshot(&self) -> Result<Vec<u8>> {
        self.capture().await
    }

    async fn sample(&self) -> Result<()> {
        self.take_sample().await
    }

    async fn close(&self) -> Result<()> {
        self.closed.cancel();
        if let Some(film) = self.film.lock().await.take() {
            let _ = self.finish_film(film).await;
        }
        self.leave_app().await;
        self.automation.release().await;
        Ok(())
    }
}
