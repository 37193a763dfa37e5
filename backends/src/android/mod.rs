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
use tapdeck_core::commands::Capability;
use tapdeck_core::commands::device::{DeviceCommand, Helper, MetroChoice};
use tapdeck_core::commands::diagnosis;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::feed::Stream;
use tapdeck_core::geometry::Point;
use tapdeck_core::gesture::Pose;
use tapdeck_core::platform::Platform;
use tapdeck_core::streams::Millis;
use tapdeck_core::tree::Node;
use tokio_util::sync::CancellationToken;

use self::adb::{Adb, AdbServer};
use self::automation::Automation;
pub(crate) use self::input::keycode;

use crate::native::meter::Meter;
use crate::native::{Driver, Dump, Native, Tap, arguments, cannot, reasons};
use crate::react::Metro;
use crate::{Answer, Backend, Device, DeviceRequest, Environment, SharedSink, Support, now};

/// The devices of the adb server, and the emulators that could be started.
pub async fn list(environment: &Environment) -> Result<Vec<Device>> {
    let server = AdbServer::of(environment)?;
    server.ensure().await?;
    let mut devices = Vec::new();
    for listed in server.devices().await? {
        let adb = Adb { server: server.clone(), serial: listed.serial };
        let name = emulator::tell(&adb, "avd name")
            .await
            .ok()
            .filter(|name| !name.is_empty())
            .unwrap_or(listed.model);
        let state = if listed.state == "device" { Device::READY.into() } else { listed.state };
        devices.push(Device { platform: Platform::Android, id: adb.serial, name, state });
    }
    for name in emulator::names(environment).await {
        if devices.iter().all(|device| device.name != name) {
            devices.push(Device {
                platform: Platform::Android,
                id: name.clone(),
                name,
                state: Device::OFF.into(),
            });
        }
    }
    Ok(devices)
}

pub async fn connect(
    device: &Device,
    environment: &Environment,
    sink: SharedSink,
) -> Result<Arc<dyn Backend>> {
    let adb = Adb { server: AdbServer::of(environment)?, serial: device.id.clone() };
    let android = Arc::new(Android::new(adb, device, sink.clone()).await?);
    for stream in [Stream::Logs, Stream::Requests, Stream::Samples] {
        sink.explain(stream, arguments::NO_APP);
    }
    let own = android.clone();
    tokio::spawn(async move {
        let duties = async {
            tokio::join!(
                own.follow_log(),
                own.follow_webviews(),
                own.automation.release_when_idle()
            )
        };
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
    log_filter: Mutex<logcat::AppFilter>,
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
        if !adb
            .server
            .ask(&format!("host-serial:{}:features", adb.serial))
            .await?
            .contains("shell_v2")
        {
            return Err(Failure::unsupported("tapdeck needs Android 7 or later.")
                .hint("Choose a newer device with --device."));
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
        let clock = line(5)
            .trim_end_matches(['%', 'N'])
            .parse::<f64>()
            .map_or(now(), |seconds| (seconds * 1e3) as Millis);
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
            log_filter: Mutex::default(),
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

    fn metro(&self) -> Result<Arc<Metro>> {
        self.app.lock().as_ref().map(|app| app.metro.clone()).ok_or_else(arguments::no_app)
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

    fn supports(&self, capability: Capability) -> Support {
        use Capability::*;
        match capability {
            Alert | AppSwitcher | Apps | Appstate | Back | Boot | Clipboard | Components | Fold
            | Gesture | HardwareButton | Home | Install | InstallFromSource | Keyboard
            | Longpress | Metro | Orientation | Perf | Prepare | Push | ReactNative | Record
            | Reinstall | Reload | Screenshot | Scroll | Settings | Shake | Shutdown | Swipe
            | TriggerAppEvent | TvRemote => Ok(()),
            ActionButton => Err("only an iPhone has one"),
            Tabs | Cookies | Storage | Upload | Select => Err(reasons::PAGES_ONLY),
            Hover => Err(reasons::NO_POINTER),
            Viewport => Err(reasons::ONE_SIZE),
            Audio | Trace | Debug | Artifacts | Runtime => Err(reasons::BRIDGE_ONLY),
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

    async fn perform(&self, request: DeviceRequest<'_>) -> Result<Answer> {
        use DeviceCommand::*;
        match request.command {
            Open(open) => self.open(open).await,
            Close { app } => self.stop(app.as_deref()).await,
            Apps { system_too } => self.packages(*system_too).await.map(Answer::apps),
            AppState => self.app_state().await,
            Install(install) => self.install(install).await,
            Prepare(prepare) if prepare.helper == Helper::AndroidHelper => {
                self.install_helper(prepare).await
            }
            Back(_) => self.button("back", false).await,
            Home => self.button("home", false).await,
            AppSwitcher => self.button("app-switcher", false).await,
            HardwareButton(press) | RemoteButton(press) => {
                self.button(&press.button, press.is_long).await
            }
            DevMenu => self.button("menu", false).await,
            AnswerDialog(answer) if !answer.accepts => self.button("back", false).await,
            Turn(orientation) => self.turn(*orientation).await,
            KeyboardStatus => self.keyboard(false).await,
            DismissKeyboard => self.keyboard(true).await,
            ReadClipboard => self.read_clipboard().await.map(Answer::clipboard),
            WriteClipboard(text) => self.write_clipboard(text).await,
            Setting(setting) => self.change_setting(setting).await,
            Push { app, payload } => self.push(app, payload).await,
            AppEvent(event) => {
                let link = arguments::event_link(event, "android", self.environment())?;
                self.follow_link(&link, self.app().as_deref(), &[]).await.map(|_| Answer::default())
            }
            StartFilm(filming) => self.start_film(&filming.path).await,
            StopFilm => self.stop_film().await,
            Perf(diagnosis::Perf::MemorySnapshot) => self.memory_report().await,
            Fold { pose, has_keyframes } => {
                emulator::fold(&self.adb, pose.as_deref().filter(|_| !has_keyframes)).await
            }
            Shake => emulator::shake(&self.adb).await,
            Metro(command) => self.metro()?.perform(command).await,
            Reload => self.metro()?.reload(&MetroChoice::default()).await,
            Components { query } => self.metro()?.components(query).await,
            Prepare(_) | AnswerDialog(_) | Perf(_) | Tabs(_) | Mock(_) | Unmock | Viewport(_)
            | Cookies(_) | Storage(..) | ActionButton | DismissOverlay | Relayed(_) => {
                Err(cannot("Android", &format!("run `{}`", request.words())))
            }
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
        let _ = self.stop_film().await;
        self.leave_app().await;
        self.automation.release().await;
        Ok(())
    }
}
