//! Chooses the backend for an `open`, and connects it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use tapdeck_backends::web::{self, Browser, Web};
use tapdeck_backends::{Backend, Device, SharedSink};
use tapdeck_core::failure::{Code, Failure, Result};
use tokio::sync::{Mutex, OnceCell};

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
        let wanted = order.action.get("platform");
        let browser = web::find_browser(&order.environment).map(|path| Device {
            platform: "web",
            id: "web".into(),
            name: path.display().to_string(),
        });
        let devices: Vec<Device> =
            browser.iter().filter(|device| wanted.is_none_or(|wanted| wanted == device.platform)).cloned().collect();
        let lines = devices.iter().map(|device| format!("{}  {}  {}", device.platform, device.id, device.name));
        let none = browser.err().and_then(|failure| failure.hint).unwrap_or_default();
        Ok(Output::lines(lines, format!("No devices were found. {none}").trim_end())
            .with(serde_json::json!({ "devices": devices })))
    }

    pub async fn connect(&self, order: &Order, sink: SharedSink) -> Result<Arc<dyn Backend>> {
        let action = &order.action;
        if let Some(platform) = action.get("platform").filter(|&platform| platform != "web") {
            return Err(Failure::new(Code::UnsupportedPlatform, format!("tapdeck cannot drive {platform} devices."))
                .hint("It drives web pages: `tapdeck open localhost:3000`."));
        }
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
        let launch = || Browser::launch(&order.environment, &self.profiles, !order.action.has("headed"));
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
