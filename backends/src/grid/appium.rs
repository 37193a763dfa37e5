//! A phone behind Appium's UiAutomator2 or XCUITest driver.

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tapdeck_core::commands::Action;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::feed::Stream;
use tapdeck_core::geometry::Rect;
use tapdeck_core::gesture::Pose;
use tapdeck_core::tree::{Node, States};

use super::Rental;
use crate::android::{hierarchy, keycode, quarter_turns};
use crate::ios::{source, wda};
use crate::native::{Driver, Dump, Tap, arguments, cannot, holds_button, phones_lack};
use crate::{Answer, Device, SharedSink, text_of};

/// Appium says whether Android's keyboard shows, but not where. It is taken to cover this much of the screen.
const KEYBOARD_SHARE: f32 = 0.5;

/// Appium drops what lies deeper than it is told, without a word. The first is its own limit.
const DEEPEST: [u16; 2] = [70, 128];

pub struct Appium {
    rental: Rental,
    is_ios: bool,
    app: Mutex<Option<String>>,
    is_deepened: tokio::sync::OnceCell<bool>,
}

impl Appium {
    pub fn new(rental: Rental, sink: &SharedSink) -> Self {
        [Stream::Logs, Stream::Requests, Stream::Samples]
            .into_iter()
            .for_each(|stream| sink.explain(stream, "A grid's phone gives none. The grid's own dashboard may."));
        Self {
            is_ios: text_of(&rental.granted["platformName"]).eq_ignore_ascii_case("ios"),
            app: Mutex::default(),
            is_deepened: Default::default(),
            rental,
        }
    }

    async fn mobile(&self, method: &str, arguments: Value) -> Result<Value> {
        self.rental
            .session
            .post("/execute/sync", json!({ "script": format!("mobile: {method}"), "args": [arguments] }))
            .await
    }

    async fn with_app(&self, method: &str, app: &str) -> Result<Value> {
        self.mobile(method, json!({ if self.is_ios { "bundleId" } else { "appId" }: app })).await
    }

    async fn dump_android(&self) -> Result<Dump> {
        let (session, settings) = (&self.rental.session, json!({ "settings": { "snapshotMaxDepth": DEEPEST[1] } }));
        let deepen = async || session.post("/appium/settings", settings).await.is_ok();
        let deepest = DEEPEST[usize::from(*self.is_deepened.get_or_init(deepen).await)];
        let mut dump = hierarchy::read(text_of(&session.get("/source").await?).as_bytes())?.dump;
        dump.screen.truncated |= dump.nodes.iter().any(|node| node.depth >= deepest);
        let screen = dump.screen.viewport;
        // It can show only for a field that has the focus.
        if dump.nodes.iter().any(|node| node.states.contains(States::EDITABLE | States::FOCUSED))
            && self.mobile("isKeyboardShown", json!({})).await? == true
        {
            dump.keyboard = Some(Rect::new(
                0.0,
                screen.height * (1.0 - KEYBOARD_SHARE),
                screen.width,
                screen.height * KEYBOARD_SHARE,
            ));
        }
        Ok(dump)
    }

    async fn dump_ios(&self) -> Result<Dump> {
        let mut dump = source::read(
            &self.mobile("source", json!({ "format": "json", "excludedAttributes": "visible,accessible" })).await?,
        );
        if dump.dialog.is_none()
            && let Ok(message) = self.rental.session.get("/alert/text").await
        {
            source::set_aside(&mut dump, text_of(&message).into(), ..0);
        }
        source::mark_focus(&mut dump, self.rental.session.focused_rect().await?);
        dump.screen.title = text_of(&self.mobile("activeAppInfo", json!({})).await?["bundleId"]).into();
        dump.front = Some(dump.screen.title.clone()).filter(|_| dump.dialog.is_none());
        Ok(dump)
    }

    async fn open(&self, action: &Action) -> Result<Answer> {
        let (app, link) = arguments::destination(action);
        if let Some(app) = app {
            if action.has("relaunch") {
                self.with_app("terminateApp", app).await?;
            }
            self.with_app("activateApp", app).await?;
            *self.app.lock() = Some(app.into());
        }
        if let Some(link) = link {
            self.rental.session.post("/url", json!({ "url": link })).await?;
        }
        Ok(Answer::default().with(json!({ "appBundleId": app })).confirmed(app.or(link).is_none()))
    }
}

#[async_trait]
impl Driver for Appium {
    fn device(&self) -> Device {
        let name = ["deviceName", "appium:deviceName"]
            .into_iter()
            .find_map(|name| self.rental.granted[name].as_str())
            .unwrap_or("Appium");
        Device::ready(if self.is_ios { "ios" } else { "android" }, &self.rental.session.origin(), name)
    }

    fn lacks(&self, command: &str) -> Option<&'static str> {
        match command {
            "apps"
            | "appstate"
            | "install"
            | "reinstall"
            | "install-from-source"
            | "prepare"
            | "settings"
            | "clipboard"
            | "push"
            | "trigger-app-event"
            | "record"
            | "fold"
            | "shake"
            | "action-button"
            | "metro"
            | "reload"
            | "components" => Some("a grid's phone is set up by its capabilities"),
            _ => phones_lack(command),
        }
    }

    fn app(&self) -> Option<String> {
        self.app.lock().clone()
    }

    async fn dump(&self) -> Result<Dump> {
        if self.is_ios { self.dump_ios().await } else { self.dump_android().await }
    }

    async fn tap(&self, tap: Tap<'_>) -> Result<()> {
        self.rental.session.touch(&tap.poses(), 1 + usize::from(tap.double)).await
    }

    async fn stroke(&self, poses: &[Pose]) -> Result<()> {
        self.rental.session.touch(poses, 1).await
    }

    async fn clear(&self, _: &Node) -> Result<()> {
        self.rental.session.post_to_focus("clear", json!({})).await
    }

    async fn type_text(&self, text: &str) -> Result<()> {
        match self.is_ios {
            true => self.rental.session.post_to_focus("value", json!({ "text": text })).await,
            // An element would be set to its shown text plus this one, and a password shows as dots.
            false => self.mobile("type", json!({ "text": text })).await.map(drop),
        }
    }

    /// Android's other route goes through a keyboard of Appium's, which writes each key to the device's log.
    async fn type_afresh(&self, text: &str) -> Result<()> {
        // The server reads a closing backslash and n as Enter.
        if text.ends_with(r"\n") {
            return self.type_text(text).await;
        }
        self.rental.session.post_to_focus("value", json!({ "text": text })).await
    }

    async fn key(&self, name: &str) -> Result<()> {
        match self.is_ios {
            true => self.type_text(wda::key_text(name)?).await,
            false => self
                .mobile("pressKey", json!({ "keycode": keycode(if name == "Home" { "move-home" } else { name })? }))
                .await
                .map(drop),
        }
    }

    async fn perform(&self, action: &Action) -> Result<Answer> {
        let session = &self.rental.session;
        match (action.name(), action.verb()) {
            ("open", _) => return self.open(action).await,
            ("close", _) => self.with_app("terminateApp", action.text("app")).await,
            ("back", _) => session.post("/back", json!({})).await,
            // Where a dialog has one button, Appium would press that.
            ("alert", "dismiss") if !self.is_ios => session.post("/back", json!({})).await,
            ("alert", verb) => session.post(&format!("/alert/{verb}"), json!({})).await,
            ("keyboard", "dismiss") => self.mobile("hideKeyboard", json!({})).await,
            ("keyboard", _) => return Ok(Answer::keyboard(self.mobile("isKeyboardShown", json!({})).await? == true)),
            ("orientation", _) if self.is_ios => {
                session.post("/orientation", json!({ "orientation": wda::orientation(action) })).await
            }
            ("orientation", _) => {
                let degrees = quarter_turns(action.text("orientation")) * 90;
                session.post("/rotation", json!({ "x": 0, "y": 0, "z": degrees })).await
            }
            ("home", _) if self.is_ios => self.mobile("pressButton", json!({ "name": "home" })).await,
            (name @ ("home" | "app-switcher" | "hardware-button" | "tv-remote"), _) if !self.is_ios => {
                let code = keycode(action.get("button").unwrap_or(name))?;
                self.mobile("pressKey", json!({ "keycode": code, "isLongPress": holds_button(action) })).await
            }
            (name, _) => Err(cannot("A grid's phone", &format!("run `{name}`"))),
        }
        .map(|_| Answer::default())
    }

    async fn screenshot(&self) -> Result<Vec<u8>> {
        self.rental.session.screenshot().await
    }

    async fn sample(&self) -> Result<()> {
        Err(Failure::unsupported("A grid's phone gives no figures.").hint("The grid's own dashboard may."))
    }

    async fn close(&self) -> Result<()> {
        self.rental.give_back().await
    }
}
