//! iOS: `simctl` for a simulator's apps, logs and settings, and WebDriverAgent for the tree and
//! input.

mod apps;
pub mod doctor;
mod install;
pub mod logs;
mod pictures;
mod runner;
mod settings;
pub mod simctl;
pub mod source;
pub(crate) mod wda;

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::json;
use tapdeck_core::commands::Capability;
use tapdeck_core::commands::device::{DeviceCommand, Helper, MetroChoice, Prepare};
use tapdeck_core::failure::Result;
use tapdeck_core::feed::Stream;
use tapdeck_core::gesture::Pose;
use tapdeck_core::platform::Platform;
use tapdeck_core::tree::Node;

use self::apps::FollowedApp;
use self::runner::Runner;
use self::simctl::Simctl;
use self::wda::Wda;
use crate::native::meter::Meter;
use crate::native::{Driver, Dump, Native, Tap, arguments, cannot, reasons};
use crate::webdriver::WebDriver;
use crate::{
    Answer, Backend, Device, DeviceRequest, Environment, SharedSink, Support, WireLog, programs,
    text_of, unsent,
};

pub async fn simulators(environment: &Environment) -> Result<Vec<Device>> {
    Ok(simctl::read_simulators(
        &simctl::xcrun(environment)?.run(&["simctl", "list", "devices", "-j"]).await?,
    ))
}

/// Real iPhones and iPads, which take seconds to list.
pub async fn phones(environment: &Environment) -> Result<Vec<Device>> {
    let folder = programs::scratch()?;
    let path = folder.path().join("devices.json").display().to_string();
    simctl::xcrun(environment)?
        .run(&["devicectl", "list", "devices", "--timeout", "5", "--json-output", &path])
        .await?;
    Ok(simctl::read_phones(&std::fs::read_to_string(path).unwrap_or_default()))
}

pub async fn boot(device: &Device, environment: &Environment) -> Result<Device> {
    Simctl::of(device, environment)?.run("bootstatus", &["-b"]).await?;
    Ok(Device { state: Device::READY.into(), ..device.clone() })
}

pub async fn shut_down(device: &Device, environment: &Environment) -> Result<bool> {
    Simctl::of(device, environment)?.run("shutdown", &[]).await?;
    Ok(simulators(environment)
        .await?
        .iter()
        .any(|own| own.id == device.id && own.state == Device::OFF))
}

/// The device behind a WebDriverAgent that somebody else has started.
pub async fn behind(wda: &str, wire: &WireLog) -> Result<Device> {
    let server = WebDriver::at(wda, wire)?;
    Ok(Device::ready(
        Platform::Ios,
        &server.origin(),
        text_of(&server.get("/wda/device/info").await?["name"]),
    ))
}

/// `device` is a simulator, unless it is the one [`behind`] `wda`.
pub fn connect(
    device: &Device,
    wda: Option<&str>,
    environment: &Environment,
    sink: SharedSink,
) -> Result<Arc<dyn Backend>> {
    let server = wda.map(|wda| WebDriver::at(wda, &environment.wire)).transpose()?;
    let is_simulator = server.as_ref().is_none_or(|server| server.origin() != device.id);
    let simulator = is_simulator.then(|| Simctl::of(device, environment)).transpose()?;
    let reason = if is_simulator {
        arguments::NO_APP
    } else {
        "WebDriverAgent gives none. For a simulator add --device; for an iPhone, --via \
         agent-device has them."
    };
    for stream in [Stream::Logs, Stream::Requests, Stream::Samples] {
        sink.explain(stream, reason);
    }
    sink.explain(Stream::Frames, "iOS gives none");
    Ok(Native::over(
        Arc::new(Ios::new(device.clone(), simulator, server, environment, sink.clone())),
        sink,
    ))
}

struct Ios {
    device: Device,
    simulator: Option<Simctl>,
    environment: Environment,
    sink: SharedSink,
    /// Or why there is none.
    wda: Mutex<Result<Arc<Wda>>>,
    /// The WebDriverAgent that we have started.
    runner: tokio::sync::Mutex<Option<Runner>>,
    app: Mutex<Option<Arc<FollowedApp>>>,
    meter: Meter,
    film: tokio::sync::Mutex<Option<pictures::Film>>,
}

impl Ios {
    fn new(
        device: Device,
        simulator: Option<Simctl>,
        wda: Option<WebDriver>,
        environment: &Environment,
        sink: SharedSink,
    ) -> Self {
        Self {
            wda: wda.map(|server| Arc::new(Wda::new(server))).ok_or_else(runner::missing).into(),
            environment: environment.clone(),
            runner: Default::default(),
            app: Mutex::default(),
            meter: Meter::default(),
            film: Default::default(),
            device,
            simulator,
            sink,
        }
    }

    fn simctl(&self) -> Result<&Simctl> {
        self.simulator.as_ref().ok_or_else(|| {
            cannot("WebDriverAgent alone", "do that")
                .hint("It needs a simulator, or --via agent-device.")
        })
    }

    fn wda(&self) -> Result<Arc<Wda>> {
        self.wda.lock().clone().map_err(unsent)
    }

    fn followed(&self) -> Result<Arc<FollowedApp>> {
        self.app.lock().clone().ok_or_else(arguments::no_app)
    }

    /// Starts the runner if it is installed and not running.
    async fn start_wda(&self) -> Result<Arc<Wda>> {
        let mut own = self.runner.lock().await;
        // A runner that is busy with a dump does not answer either, so only its process tells.
        let has_died = own.is_some() && self.simctl()?.process_of(runner::ID).await?.is_none();
        match own.take() {
            Some(runner) if has_died => runner.stop().await,
            runner if runner.is_some() || self.wda().is_ok() => {
                *own = runner;
                return self.wda();
            }
            _ => {}
        }
        let starting = async {
            let simctl = self.simctl()?;
            simctl
                .apps()
                .await?
                .iter()
                .find(|app| app.id == runner::ID)
                .ok_or_else(runner::missing)?;
            Runner::start(simctl).await
        };
        let started =
            starting.await.map(|runner| Arc::new(Wda::new(own.insert(runner).server.clone())));
        self.wda.lock().clone_from(&started);
        started
    }

    async fn stop_wda(&self) {
        if let Some(runner) = self.runner.lock().await.take() {
            *self.wda.lock() = Err(runner::missing());
            runner.stop().await;
        }
    }

    async fn prepare(&self, prepare: &Prepare) -> Result<Answer> {
        self.stop_wda().await;
        runner::install(self.simctl()?, prepare, &self.environment).await?;
        self.start_wda().await?;
        if let Ok(app) = self.followed() {
            self.simctl()?.run("launch", &[&app.id]).await?;
        }
        self.sink.stirred();
        Ok(Answer::new(
            "WebDriverAgent is installed, and answers on loopback. It runs only while a session \
             is open.",
        ))
    }
}

#[async_trait]
impl Driver for Ios {
    fn device(&self) -> Device {
        self.device.clone()
    }

    fn supports(&self, capability: Capability) -> Support {
        use Capability::*;
        match capability {
            ActionButton | Alert | AppSwitcher | Apps | Appstate | Back | Boot | Clipboard
            | Components | Gesture | HardwareButton | Home | Install | InstallFromSource
            | Keyboard | Longpress | Metro | Orientation | Perf | Prepare | Push | ReactNative
            | Record | Reinstall | Reload | Screenshot | Scroll | Settings | Shake | Shutdown
            | Swipe | TriggerAppEvent => Ok(()),
            TvRemote | Fold => Err("an iPhone has no such hardware"),
            Tabs | Cookies | Storage | Upload | Select => Err(reasons::PAGES_ONLY),
            Hover => Err(reasons::NO_POINTER),
            Viewport => Err(reasons::ONE_SIZE),
            Audio | Trace | Debug | Artifacts | Runtime => Err(reasons::BRIDGE_ONLY),
        }
    }

    fn app(&self) -> Option<String> {
        self.followed().ok().map(|app| app.id.clone())
    }

    async fn dump(&self) -> Result<Dump> {
        self.wda()?.dump().await
    }

    async fn tap(&self, tap: Tap<'_>) -> Result<()> {
        self.wda()?.touch(&tap.poses(), 1 + usize::from(tap.double)).await
    }

    async fn stroke(&self, poses: &[Pose]) -> Result<()> {
        self.wda()?.touch(poses, 1).await
    }

    async fn clear(&self, _: &Node) -> Result<()> {
        self.wda()?
            .with(|session| async move { session.post_to_focus("clear", json!({})).await })
            .await
    }

    async fn type_text(&self, text: &str) -> Result<()> {
        self.wda()?.write(text).await
    }

    async fn key(&self, name: &str) -> Result<()> {
        match name {
            "Paste" => {
                self.type_text(&self.simctl()?.run("pbpaste", &[]).await.map_err(unsent)?).await
            }
            _ => self.type_text(wda::key_text(name)?).await,
        }
    }

    async fn perform(&self, request: DeviceRequest<'_>) -> Result<Answer> {
        use DeviceCommand::*;
        match request.command {
            Open(open) => self.open(open).await,
            Close { app } => self
                .terminate(&self.resolve(app.as_deref()).await?.id)
                .await
                .map(|()| Answer::default()),
            Apps { system_too } => self.list_apps(*system_too).await,
            AppState => {
                let id = self.wda()?.front().await?;
                Ok(Answer::new(format!("{id} is in front.")).with(json!({ "appBundleId": id })))
            }
            Install(install) => self.install(install).await,
            Prepare(prepare) if prepare.helper == Helper::IosRunner => self.prepare(prepare).await,
            Setting(setting) => self.change_setting(setting).await,
            ReadClipboard => self.simctl()?.run("pbpaste", &[]).await.map(Answer::clipboard),
            WriteClipboard(text) => self.write_clipboard(text).await,
            Push { app, payload } => self.push(app, payload).await,
            AppEvent(event) => {
                let link = arguments::event_link(event, "ios", &self.environment)?;
                self.follow_link(&link).await.map(|()| Answer::default())
            }
            Shake | DevMenu => self.notify("com.apple.UIKit.SimulatorShake").await,
            HardwareButton(press)
                if self.simulator.is_some()
                    && wda::REAL_BUTTONS.contains(&press.button.as_str()) =>
            {
                Err(cannot("A simulator", "press that button")
                    .hint("It has home, wake, sleep and power."))
            }
            HardwareButton(press) => self.wda()?.press_button(press).await,
            Home => self.wda()?.go_home().await,
            ActionButton => self.wda()?.press_named("action").await,
            AppSwitcher => self.wda()?.show_recent_apps().await,
            Back(by) => self.wda()?.back(*by).await,
            AnswerDialog(answer) => self.wda()?.answer(answer.accepts).await,
            KeyboardStatus => self.wda()?.keyboard(false).await,
            DismissKeyboard => self.wda()?.keyboard(true).await,
            Turn(orientation) => self.wda()?.turn(*orientation).await,
            StartFilm(filming) => self.start_film(&filming.path).await,
            StopFilm => self.stop_film().await,
            Metro(command) => self.followed()?.metro.perform(command).await,
            Reload => self.followed()?.metro.reload(&MetroChoice::default()).await,
            Components { query } => self.followed()?.metro.components(query).await,
            Prepare(_)
            | Perf(_)
            | Tabs(_)
            | Mock(_)
            | Unmock
            | Viewport(_)
            | Cookies(_)
            | Storage(..)
            | RemoteButton(_)
            | Fold { .. }
            | DismissOverlay
            | Relayed(_) => Err(cannot("iOS", &format!("run `{}` here", request.name()))
                .hint("It may need a simulator, or --via agent-device.")),
        }
    }

    /// WebDriverAgent's follows the interface when it turns, where simctl's may not.
    async fn screenshot(&self) -> Result<Vec<u8>> {
        match self.wda() {
            Ok(wda) => wda.screenshot().await,
            Err(_) => self.simctl()?.screenshot().await,
        }
    }

    async fn tidy_screenshot(&self) -> Result<Vec<u8>> {
        self.screenshot_with_fixed_status_bar().await
    }

    async fn sample(&self) -> Result<()> {
        let Ok(app) = self.followed() else { return Ok(()) };
        if self.simulator.is_some() {
            self.meter.report(&self.sink, || self.read_usage(app.process.load(SeqCst))).await?;
        }
        app.metro.sample().await;
        Ok(())
    }

    async fn close(&self) -> Result<()> {
        let _ = self.stop_film().await;
        self.leave_app().await;
        self.stop_wda().await;
        Ok(())
    }
}
