//! Chooses the backend for an `open`, and connects it.

mod claim;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use tapdeck_backends::web::{self, Browser, Web};
use tapdeck_backends::{
    Answer, Backend, Device, DeviceRequest, Environment, Nowhere, SharedSink, WireLog, android,
    bridge, choice, grid, ios,
};
use tapdeck_core::commands::device::{DeviceCommand, Open};
use tapdeck_core::commands::{Action, Category, Command, Invocation};
use tapdeck_core::failure::{Delivery, Failure, Result};
use tapdeck_core::platform::Platform;
use tapdeck_session::{Connected, Connector, Output, ParsedOrder, files};
use tokio::sync::{Mutex, OnceCell};

use crate::protocol::DeviceList;

pub struct Devices {
    profiles: PathBuf,
    shared: Mutex<Weak<Browser>>,
    demo: OnceCell<String>,
}

impl Devices {
    pub fn new(state_dir: &Path) -> Self {
        Self {
            profiles: state_dir.join("profiles"),
            shared: Mutex::default(),
            demo: OnceCell::new(),
        }
    }

    pub async fn list(&self, ParsedOrder { order, invocation }: &ParsedOrder) -> Result<Output> {
        let (wanted, environment) = (&invocation.device, order.environment(WireLog::default()));
        if choice::wants_bridge(wanted) {
            return bridge::visit(&order.action, &environment).await.map(Output::from);
        }
        let (mut devices, mut failures) =
            choice::phones(wanted, wanted.named_platform.is_some(), &environment).await;
        if wanted.named_platform.is_none_or(Platform::is_browser) {
            match web::find_browser(&environment) {
                Ok(path) => devices
                    .insert(0, Device::ready(Platform::Web, "web", &path.display().to_string())),
                Err(failure) => failures.insert(0, failure),
            }
        }
        let reasons: Vec<String> = failures.iter().map(Failure::message_and_hint).collect();
        let none = format!("No devices were found. {}", reasons.join(" "));
        Ok(Output::lines(devices.iter().map(Device::to_string), none.trim_end())
            .with(DeviceList { devices }))
    }

    pub async fn boot(&self, ParsedOrder { order, invocation }: &ParsedOrder) -> Result<Output> {
        let environment = order.environment(WireLog::default());
        if choice::wants_bridge(&invocation.device) {
            return delivered(&order.action, bridge::visit(&order.action, &environment).await);
        }
        delivered(&order.action, Ok(power_state(started(invocation, &environment).await?, true)))
    }

    pub async fn shut_down(
        &self,
        session: &str,
        ParsedOrder { order, invocation }: &ParsedOrder,
    ) -> Result<Output> {
        let environment = order.environment(WireLog::default());
        if choice::wants_bridge(&invocation.device) {
            return delivered(&order.action, bridge::visit(&order.action, &environment).await);
        }
        let device = choice::choose(&invocation.device, &environment).await?;
        let _claim = claim::take(&device, session)?;
        let is_off = match device.platform {
            _ if device.state == Device::OFF => true,
            Platform::Android => android::emulator::shut_down(&device, &environment).await?,
            _ => ios::shut_down(&device, &environment).await?,
        };
        let state = if is_off { Device::OFF } else { "stopping" }.into();
        delivered(&order.action, Ok(power_state(Device { state, ..device }, is_off)))
    }

    /// Runs a command that needs a device but no session, such as `install`.
    pub async fn visit(
        &self,
        session: &str,
        parsed: &ParsedOrder,
        command: &DeviceCommand,
    ) -> Result<Output> {
        let ParsedOrder { order, invocation } = parsed;
        let answer = if choice::wants_bridge(&invocation.device) {
            bridge::visit(&order.action, &order.environment(WireLog::default())).await
        } else {
            let connected =
                self.connect(session, parsed, Arc::new(Nowhere), WireLog::default()).await?;
            let answer = connected
                .backend
                .perform(DeviceRequest::new(command, invocation.timeout, &order.action))
                .await;
            let _ = connected.backend.close().await;
            answer
        };
        delivered(&order.action, answer)
    }

    async fn connect_web(
        &self,
        parsed: &ParsedOrder,
        environment: Environment,
        sink: SharedSink,
    ) -> Result<Arc<dyn Backend>> {
        let browser =
            match (&parsed.invocation.device.route.cdp, parsed.invocation.command.as_open()) {
                (Some(address), _) => Browser::attach(address, &environment.wire).await?,
                (None, Some(open)) if open.app.is_some() => {
                    self.launch(parsed, open, environment).await?
                }
                (None, _) => {
                    return Err(Failure::invalid("`open` needs something to open.")
                        .hint("For example: tapdeck open localhost:3000"));
                }
            };
        Ok(Web::start(browser, sink).await?)
    }

    async fn launch(
        &self,
        parsed: &ParsedOrder,
        open: &Open,
        mut environment: Environment,
    ) -> Result<Arc<Browser>> {
        files::make_dir(&self.profiles)?;
        let options = parsed.order.options;
        // A wire log must not show another session's messages, whose secrets it does not know.
        let is_shared = options.share_browser && open.wire_log.is_none();
        if is_shared {
            environment.wire = WireLog::default();
        }
        let launch = || Browser::launch(&environment, &self.profiles, !open.headed, options.fence);
        if !is_shared {
            return launch().await;
        }
        let mut shared = self.shared.lock().await;
        let browser = match shared.upgrade().filter(|browser| browser.is_alive()) {
            Some(browser) => browser,
            None => launch().await?,
        };
        *shared = Arc::downgrade(&browser);
        Ok(browser)
    }

    /// Holding it keeps the browser running between one test and the next.
    pub async fn shared_browser(&self) -> Option<Arc<Browser>> {
        self.shared.lock().await.upgrade()
    }
}

#[async_trait]
impl Connector for Devices {
    async fn connect(
        &self,
        session: &str,
        parsed: &ParsedOrder,
        sink: SharedSink,
        wire: WireLog,
    ) -> Result<Connected> {
        let ParsedOrder { order, invocation } = parsed;
        let (wanted, environment) = (&invocation.device, order.environment(wire));
        let unclaimed = |backend| Connected { backend, claim: None };
        if let Some(url) = &wanted.route.grid {
            return grid::connect(
                url,
                wanted.grid_capabilities.as_deref(),
                sink,
                &environment.wire,
            )
            .await
            .map(unclaimed);
        }
        if choice::wants_bridge(wanted) {
            return bridge::connect(session, &order.action, &environment, sink)
                .await
                .map(unclaimed);
        }
        if choice::wants_web(invocation) {
            return self.connect_web(parsed, environment, sink).await.map(unclaimed);
        }
        let wda = wanted.route.wda.as_deref();
        let device = match wda.filter(|_| wanted.name.is_none()) {
            Some(wda) => ios::behind(wda, &environment.wire).await?,
            None => started(invocation, &environment).await?,
        };
        let claim = claim::take(&device, session)?;
        let backend = match (device.platform, device.state == Device::BRIDGED, wda) {
            (Platform::Android, ..) => android::connect(&device, &environment, sink).await?,
            (_, true, None) => {
                let on_ios = order.action.clone().with("platform", Platform::Ios);
                bridge::connect(session, &on_ios, &environment, sink).await?
            }
            (_, true, Some(address)) => ios::connect(
                &ios::behind(address, &environment.wire).await?,
                wda,
                &environment,
                sink,
            )?,
            (_, false, _) => ios::connect(&device, wda, &environment, sink)?,
        };
        Ok(Connected { backend, claim: Some(claim) })
    }

    async fn demo_url(&self) -> Result<String> {
        self.demo.get_or_try_init(crate::demo::serve).await.cloned()
    }
}

/// The device that a command means, booted if need be.
async fn started(invocation: &Invocation, environment: &Environment) -> Result<Device> {
    let headless = matches!(invocation.command, Command::Boot { headless: true });
    match choice::choose(&invocation.device, environment).await? {
        device if device.is_ready() || device.state == Device::BRIDGED => Ok(device),
        device if device.platform == Platform::Ios => ios::boot(&device, environment).await,
        device => android::emulator::boot(&device, headless, invocation.timeout, environment).await,
    }
}

fn power_state(device: Device, is_reached: bool) -> Answer {
    Answer::new(device.to_string())
        .with(serde_json::json!({ "device": device }))
        .confirmed(is_reached)
}

/// Gives a command outside any session its delivery word.
fn delivered(action: &Action, answer: Result<Answer>) -> Result<Output> {
    let answer = answer.map_err(|failure| match failure.delivery() {
        Some(_) => failure,
        None => failure.detail("delivery", Delivery::MaybeSent),
    })?;
    if action.category() != Category::Acts {
        return Ok(answer.into());
    }
    let delivery = if answer.confirmed { Delivery::Checked } else { Delivery::Sent };
    let text = format!("{delivery}: {}\n{}", action.name(), answer.text).trim_end().into();
    Ok(Output { text, ..answer.into() }.delivered(delivery))
}
