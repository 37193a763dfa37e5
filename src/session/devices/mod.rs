//! Chooses the backend for an `open`, and connects it.

mod choice;
mod claim;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use serde_json::json;
use tapdeck_backends::web::{self, Browser, Web};
use tapdeck_backends::{Answer, Backend, Device, Nowhere, SharedSink, android, bridge, grid, ios};
use tapdeck_core::commands::{Action, Effect};
use tapdeck_core::failure::{Delivery, Failure, Result};
use tokio::sync::{Mutex, OnceCell};

pub use self::choice::{choose, phones, wants_web};
pub use self::claim::Claim;
use crate::files;
use crate::protocol::{Order, Output};

/// Opens the bundled shop, on whichever port it gets, so that its scripts replay anywhere.
pub const DEMO: &str = "tapdeck:demo";

pub struct Devices {
    profiles: PathBuf,
    shared: Mutex<Weak<Browser>>,
    demo: OnceCell<String>,
}

impl Devices {
    pub fn new(state_dir: &Path) -> Self {
        Self { profiles: state_dir.join("profiles"), shared: Mutex::default(), demo: OnceCell::new() }
    }

    pub async fn list(&self, order: &Order) -> Result<Output> {
        if choice::wants_bridge(&order.action) {
            return bridge::visit(&order.action, &order.environment).await.map(Output::from);
        }
        let (mut devices, mut failures) = choice::phones(&order.action, &order.environment).await;
        if order.action.get("platform").is_none_or(|wanted| wanted == "web") {
            match web::find_browser(&order.environment) {
                Ok(path) => devices.insert(0, Device::ready("web", "web", &path.display().to_string())),
                Err(failure) => failures.insert(0, failure),
            }
        }
        let reasons: Vec<String> = failures.iter().map(Failure::message_and_hint).collect();
        let none = format!("No devices were found. {}", reasons.join(" "));
        Ok(Output::lines(devices.iter().map(Device::to_string), none.trim_end()).with(json!({ "devices": devices })))
    }

    /// Connects to the device that a command names, and keeps other sessions off it while the claim lives.
    pub async fn connect(
        &self,
        session: &str,
        order: &Order,
        sink: SharedSink,
    ) -> Result<(Arc<dyn Backend>, Option<Claim>)> {
        let (action, environment) = (&order.action, &order.environment);
        if let Some(url) = action.get("grid") {
            return Ok((grid::connect(url, action.get("capabilities"), sink).await?, None));
        }
        if choice::wants_bridge(action) {
            return Ok((bridge::connect(session, action, environment, sink).await?, None));
        }
        if wants_web(action) {
            return Ok((self.connect_web(order, sink).await?, None));
        }
        let device = match action.get("wda").filter(|_| action.device().is_none()) {
            Some(wda) => ios::behind(wda).await?,
            None => started(order).await?,
        };
        let claim = Claim::take(&device, session)?;
        let backend = match device.platform {
            "android" => android::connect(&device, environment, sink).await?,
            _ if device.state == Device::BRIDGED && !action.has("wda") => {
                bridge::connect(session, &action.clone().with("platform", "ios"), environment, sink).await?
            }
            _ if device.state == Device::BRIDGED => {
                ios::connect(&ios::behind(action.text("wda")).await?, action.get("wda"), environment, sink)?
            }
            _ => ios::connect(&device, action.get("wda"), environment, sink)?,
        };
        Ok((backend, Some(claim)))
    }

    /// `boot` and `shutdown`, which need no session.
    pub async fn power(&self, session: &str, order: &Order) -> Result<Output> {
        if choice::wants_bridge(&order.action) {
            return self.visit(session, order).await;
        }
        let (device, is_done) = match order.action.name() {
            "boot" => (started(order).await?, true),
            _ => {
                let device = choice::choose(&order.action, &order.environment).await?;
                let _claim = Claim::take(&device, session)?;
                let is_off = match device.platform {
                    _ if device.state == Device::OFF => true,
                    "android" => android::emulator::shut_down(&device, &order.environment).await?,
                    _ => ios::shut_down(&device, &order.environment).await?,
                };
                (Device { state: if is_off { Device::OFF } else { "stopping" }.into(), ..device }, is_off)
            }
        };
        let answer = Answer::new(device.to_string()).with(json!({ "device": device })).confirmed(is_done);
        Ok(delivered(&order.action, answer))
    }

    /// Runs a command that needs a device but no session, such as `install`.
    pub async fn visit(&self, session: &str, order: &Order) -> Result<Output> {
        let answer = if choice::wants_bridge(&order.action) {
            bridge::visit(&order.action, &order.environment).await
        } else {
            let (backend, _claim) = self.connect(session, order, Arc::new(Nowhere)).await?;
            let answer = backend.perform(&order.action).await;
            let _ = backend.close().await;
            answer
        };
        let maybe = |failure: Failure| {
            if failure.delivery().is_some() { failure } else { failure.detail("delivery", Delivery::MaybeSent) }
        };
        answer.map(|answer| delivered(&order.action, answer)).map_err(maybe)
    }

    async fn connect_web(&self, order: &Order, sink: SharedSink) -> Result<Arc<dyn Backend>> {
        let action = &order.action;
        let browser = match action.get("cdp") {
            Some(address) => Browser::attach(address).await?,
            None if !action.has("app") => {
                return Err(Failure::invalid("`open` needs something to open.")
                    .hint("For example: tapdeck open localhost:3000"));
            }
            None => self.launch(order).await?,
        };
        Ok(Web::start(browser, sink).await?)
    }

    async fn launch(&self, order: &Order) -> Result<Arc<Browser>> {
        files::make_dir(&self.profiles)?;
        let launch =
            || Browser::launch(&order.environment, &self.profiles, !order.action.has("headed"), order.manner.fence);
        if !order.manner.share_browser {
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

    pub async fn demo_url(&self) -> Result<&str> {
        self.demo.get_or_try_init(crate::demo::serve).await.map(String::as_str)
    }
}

/// The device that a command means, booted if need be.
async fn started(order: &Order) -> Result<Device> {
    match choice::choose(&order.action, &order.environment).await? {
        device if device.is_ready() || device.state == Device::BRIDGED => Ok(device),
        device if device.platform == "ios" => ios::boot(&device, &order.environment).await,
        device => android::emulator::boot(&device, &order.action, &order.environment).await,
    }
}

/// Gives an action outside any session its delivery word.
fn delivered(action: &Action, answer: Answer) -> Output {
    let delivery = if answer.confirmed { Delivery::Checked } else { Delivery::Sent };
    let mut output = Output::from(answer);
    if action.effect() == Effect::Acts {
        output.text = format!("{delivery}: {}\n{}", action.name(), output.text).trim_end().into();
        output.data["delivery"] = json!(delivery);
    }
    output
}
