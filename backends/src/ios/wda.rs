//! The tree and input, through WebDriverAgent.

use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tapdeck_core::commands::device::{BackBy, ButtonPress, Orientation};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::geometry::Rect;
use tapdeck_core::gesture::{self, Pose};
use tapdeck_core::text::quote;
use tapdeck_core::tree::States;

use super::source;
use crate::native::{Dump, Tap, cannot, labels, within};
use crate::webdriver::{NO_SESSION, WebDriver};
use crate::{Answer, text_of, unsent};

const SPRINGBOARD: &str = "com.apple.springboard";
/// A simulator has none of these.
pub const REAL_BUTTONS: [&str; 3] = ["volume-up", "volume-down", "camera"];
const TAKES_EFFECT_WITHIN: Duration = Duration::from_secs(3);
/// WebDriverAgent would go by position, and so press Don't Allow to accept.
const REFUSING: [&str; 6] =
    ["cancel", "don’t allow", "don't allow", "not now", "no", "ask app not to track"];
const ACCEPTING: [&str; 3] = ["allow while using app", "allow", "ok"];

pub struct Wda {
    server: WebDriver,
    session: Mutex<Option<WebDriver>>,
}

impl Wda {
    pub fn new(server: WebDriver) -> Self {
        Self { server, session: Mutex::default() }
    }

    /// A new session would end another client's, so a live one is shared.
    async fn session(&self) -> Result<WebDriver> {
        if let Some(session) = self.session.lock().clone() {
            return Ok(session);
        }
        let session = match self.server.status().await?["sessionId"].as_str() {
            Some(live) => self.server.session(live),
            None => self.server.begin(json!({ "alwaysMatch": {} })).await?.0,
        };
        let settings = json!({
            "waitForIdleTimeout": 0,
            "animationCoolOffTimeout": 0,
            "snapshotMaxDepth": source::DEEPEST,
        });
        session.post("/appium/settings", json!({ "settings": settings })).await?;
        Ok(self.session.lock().insert(session).clone())
    }

    /// A request with a dead session has done nothing, so it is safe to send again.
    pub async fn with<T, F: Future<Output = Result<T>>>(
        &self,
        request: impl Fn(WebDriver) -> F,
    ) -> Result<T> {
        match request(self.session().await.map_err(unsent)?).await {
            Err(failure) if failure.has_reason(NO_SESSION) => {
                self.session.lock().take();
                request(self.session().await.map_err(unsent)?).await
            }
            answer => answer,
        }
    }

    async fn get(&self, path: &str) -> Result<Value> {
        self.with(|session| async move { session.get(path).await }).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Result<Value> {
        let body = &body;
        self.with(|session| async move { session.post(path, body.clone()).await }).await
    }

    pub async fn front(&self) -> Result<String> {
        Ok(text_of(&self.get("/wda/activeAppInfo").await?["bundleId"]).into())
    }

    pub async fn dump(&self) -> Result<Dump> {
        let mut dump = source::read(
            &self.get("/source?format=json&excluded_attributes=visible,accessible").await?,
        );
        let front = self.front().await?;
        // The system's alerts may not be in the app's tree.
        if dump.dialog.is_none()
            && let Ok(message) = self.get("/alert/text").await
        {
            source::set_aside(&mut dump, text_of(&message).replace('\n', " "), ..0);
        }
        if front == SPRINGBOARD && self.get("/wda/locked").await? == true {
            return Err(Failure::failed("The device is locked.")
                .hint("Unlock it, or `hardware-button wake`.")
                .reason("locked"));
        }
        if dump.nodes.iter().any(|node| node.is(States::EDITABLE)) {
            let focused = self.with(|session| async move { session.focused_rect().await }).await?;
            source::mark_focus(&mut dump, focused);
        }
        dump.screen.title.clone_from(&front);
        dump.front = Some(front).filter(|front| front != SPRINGBOARD || dump.dialog.is_none());
        Ok(dump)
    }

    pub async fn touch(&self, poses: &[Pose], times: usize) -> Result<()> {
        self.with(|session| async move { session.touch(poses, times).await }).await
    }

    pub async fn write(&self, text: &str) -> Result<()> {
        self.post("/wda/keys", json!({ "value": [text] })).await.map(drop)
    }

    pub async fn screenshot(&self) -> Result<Vec<u8>> {
        self.server.screenshot().await
    }

    /// Between shares of the screen.
    async fn slide(&self, [x1, y1, x2, y2]: [f32; 4], times: [u64; 3]) -> Result<Answer> {
        let size = self.get("/window/size").await.map_err(unsent)?;
        let [width, height] =
            ["width", "height"].map(|side| size[side].as_f64().unwrap_or_default() as f32);
        let screen = Rect::new(0.0, 0.0, width, height);
        self.touch(&gesture::line(screen.at(x1, y1), screen.at(x2, y2), times, screen)?, 1)
            .await
            .map(|()| Answer::default())
    }

    pub async fn press_button(&self, press: &ButtonPress) -> Result<Answer> {
        let sent = |_: Value| Answer::default();
        match press.button.as_str() {
            _ if press.is_long => Err(cannot("WebDriverAgent", "hold a button down")),
            "home" => self.go_home().await,
            "wake" => self.post("/wda/unlock", json!({})).await.map(sent),
            "sleep" | "power" => self.post("/wda/lock", json!({})).await.map(sent),
            name if REAL_BUTTONS.contains(&name) => self.press_named(&name.replace('-', "")).await,
            name => Err(cannot("iOS", &format!("press {}", quote(name))).hint(
                "It has home, wake, sleep and power, and a real iPhone also volume-up, \
                 volume-down and camera.",
            )),
        }
    }

    pub async fn press_named(&self, name: &str) -> Result<Answer> {
        self.post("/wda/pressButton", json!({ "name": name })).await.map(|_| Answer::default())
    }

    pub async fn go_home(&self) -> Result<Answer> {
        self.server.post("/wda/homescreen", json!({})).await.map(|_| Answer::default())
    }

    pub async fn show_recent_apps(&self) -> Result<Answer> {
        self.slide([0.5, 0.99, 0.5, 0.6], [0, 400, 600]).await
    }

    pub async fn back(&self, by: BackBy) -> Result<Answer> {
        if by == BackBy::System {
            return self.slide([0.005, 0.5, 0.8, 0.5], [0, 250, 0]).await;
        }
        let Dump { nodes, screen, .. } = self.dump().await.map_err(unsent)?;
        let bars = (0..nodes.len())
            .rev()
            .filter(|&at| nodes[at].role == "navigation" && !nodes[at].is(States::INERT));
        // A bar's first button may as well be Edit or Delete.
        let is_back = |node: &&tapdeck_core::tree::Node| {
            node.role == "button"
                && (node.id == "BackButton" || node.label == "Back")
                && screen.viewport.contains(node.rect.center())
        };
        let button =
            bars.flat_map(|bar| labels::inside(&nodes, bar)).find(is_back).ok_or_else(|| {
                unsent(
                    Failure::failed("No Back button is showing.")
                        .hint("`back --system` swipes from the edge; or `press` the app's own."),
                )
            })?;
        self.touch(&Tap::at(button.rect.center()).poses(), 1).await.map(|()| Answer::default())
    }

    pub async fn answer(&self, accepts: bool) -> Result<Answer> {
        let buttons = self.get("/wda/alert/buttons").await.map_err(unsent)?;
        let names: Vec<&str> = buttons.as_array().into_iter().flatten().map(text_of).collect();
        let among = |words: &[&str]| {
            words.iter().find_map(|word| names.iter().find(|name| name.to_lowercase() == *word))
        };
        let refusing = among(&REFUSING);
        let mut others = names.iter().filter(|name| Some(*name) != refusing);
        let chosen = match accepts {
            true => among(&ACCEPTING).or(others.next().filter(|_| others.next().is_none())),
            false => refusing.or(names.first().filter(|_| names.len() == 1)),
        };
        let unclear = || {
            unsent(
                Failure::failed(format!(
                    "It is not clear which of {} does that.",
                    names.join(", ")
                ))
                .hint("`press` the button."),
            )
        };
        let name = chosen.ok_or_else(unclear)?;
        self.post("/alert/accept", json!({ "name": name }))
            .await
            .map(|_| Answer::new(format!("Pressed {}.", quote(name))))
    }

    pub async fn keyboard(&self, dismisses: bool) -> Result<Answer> {
        let Dump { nodes, keyboard, .. } = self.dump().await.map_err(unsent)?;
        let Some(keyboard) = keyboard.filter(|_| dismisses) else {
            return Ok(Answer::keyboard(keyboard.is_some()));
        };
        // The keyboard's own Done is its Return key, and would submit the form.
        let bars = (0..nodes.len()).filter(|&at| {
            nodes[at].role == "toolbar"
                && nodes[at].rect.bottom() + 1.0 >= keyboard.y
                && nodes[at].rect.y <= keyboard.y + 1.0
        });
        let pressed = match bars
            .flat_map(|bar| labels::inside(&nodes, bar))
            .find(|node| node.label == "Done")
        {
            Some(done) => self.touch(&Tap::at(done.rect.center()).poses(), 1).await,
            None => self
                .post("/wda/keyboard/dismiss", json!({ "keyNames": ["Hide keyboard"] }))
                .await
                .map(drop),
        };
        match pressed.is_ok()
            && within(TAKES_EFFECT_WITHIN, || async { Ok(self.dump().await?.keyboard.is_none()) })
                .await?
        {
            true => Ok(Answer::keyboard(false)),
            false => Err(Failure::failed("This keyboard has no key that only hides it.")
                .hint("Press something of the app's that ends editing, or `keyboard enter`.")),
        }
    }

    /// WebDriverAgent fails unless the interface has turned, and waits for that only as long as for
    /// any animation.
    pub async fn turn(&self, to: Orientation) -> Result<Answer> {
        let cool_off = |seconds: u8| {
            self.post(
                "/appium/settings",
                json!({ "settings": { "animationCoolOffTimeout": seconds } }),
            )
        };
        cool_off(2).await.map_err(unsent)?;
        let turned = self.post("/orientation", json!({ "orientation": orientation(to) })).await;
        let _ = cool_off(0).await;
        turned.map(|_| Answer::default().confirmed(true))
    }
}

pub fn orientation(orientation: Orientation) -> &'static str {
    match orientation {
        Orientation::Portrait => "PORTRAIT",
        Orientation::LandscapeLeft => "LANDSCAPE",
        Orientation::LandscapeRight => "UIA_DEVICE_ORIENTATION_LANDSCAPERIGHT",
        Orientation::PortraitUpsideDown => "UIA_DEVICE_ORIENTATION_PORTRAIT_UPSIDEDOWN",
    }
}

/// The text that XCTest types for a key.
pub fn key_text(name: &str) -> Result<&str> {
    match name {
        "Enter" => Ok("\n"),
        "Backspace" => Ok("\u{8}"),
        "Tab" => Ok("\t"),
        "Space" => Ok(" "),
        _ if name.chars().count() == 1 => Ok(name),
        _ => {
            Err(cannot("iOS", &format!("press {name}"))
                .hint("It has Enter, Backspace, Tab and Space."))
        }
    }
}
