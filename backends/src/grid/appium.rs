//! A phone behind Appium's UiAutomator2 or XCUITest driver.

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tapdeck_core::commands::Capability;
use tapdeck_core::commands::device::{DeviceCommand, Open};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::feed::Stream;
use tapdeck_core::geometry::Rect;
use tapdeck_core::gesture::Pose;
use tapdeck_core::platform::Platform;
use tapdeck_core::tree::{Node, States};

use super::GridSession;
use crate::android::{hierarchy, keycode};
use crate::ios::{source, wda};
use crate::native::{Driver, Dump, Tap, arguments, cannot, reasons};
use crate::{Answer, Device, DeviceRequest, SharedSink, Support, text_of};

/// Appium says whether Android's keyboard shows, but not where. It is taken to cover this much of
/// the screen.
const KEYBOARD_SHARE: f32 = 0.5;

/// Appium drops what lies deeper than it is told, without a word. The first is its own limit.
const DEEPEST: [u16; 2] = [70, 128];

pub struct Appium {
    grid_session: GridSession,
    is_ios: bool,
    app: Mutex<Option<String>>,
    is_deepened: tokio::sync::OnceCell<bool>,
}

impl Appium {
    pub fn new(grid_session: GridSession, sink: &SharedSink) -> Self {
        for stream in [Stream::Logs, Stream::Requests, Stream::Samples] {
            sink.explain(stream, "A grid's phone gives none. The grid's own dashboard may.");
        }
        Self {
            is_ios: text_of(&grid_session.granted["platformName"]).eq_ignore_ascii_case("ios"),
            app: Mutex::default(),
            is_deepened: Default::default(),
            grid_session,
        }
    }

    async fn mobile(&self, method: &str, arguments: Value) -> Result<Value> {
        self.grid_session
            .session
            .post(
                "/execute/sync",
                json!({ "script": format!("mobile: {method}"), "args": [arguments] }),
            )
            .await
    }

    async fn with_app(&self, method: &str, app: &str) -> Result<Value> {
        self.mobile(method, json!({ if self.is_ios { "bundleId" } else { "appId" }: app })).await
    }

    async fn press_android_button(&self, name: &str, is_long: bool) -> Result<Value> {
        self.mobile("pressKey", json!({ "keycode": keycode(name)?, "isLongPress": is_long })).await
    }

    async fn dump_android(&self) -> Result<Dump> {
        let (session, settings) =
            (&self.grid_session.session, json!({ "settings": { "snapshotMaxDepth": DEEPEST[1] } }));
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
            &self
                .mobile(
                    "source",
                    json!({ "format": "json", "excludedAttributes": "visible,accessible" }),
                )
                .await?,
        );
        if dump.dialog.is_none()
            && let Ok(message) = self.grid_session.session.get("/alert/text").await
        {
            source::set_aside(&mut dump, text_of(&message).into(), ..0);
        }
        source::mark_focus(&mut dump, self.grid_session.session.focused_rect().await?);
        dump.screen.title =
            text_of(&self.mobile("activeAppInfo", json!({})).await?["bundleId"]).into();
        dump.front = Some(dump.screen.title.clone()).filter(|_| dump.dialog.is_none());
        Ok(dump)
    }

    async fn open(&self, open: &Open) -> Result<Answer> {
        let (app, link) = arguments::destination(open);
        if let Some(app) = app {
            if open.relaunch {
                self.with_app("terminateApp", app).await?;
            }
            self.with_app("activateApp", app).await?;
            *self.app.lock() = Some(app.into());
        }
        if let Some(link) = link {
            self.grid_session.session.post("/url", json!({ "url": link })).await?;
        }
        Ok(Answer::default().opened(app.map(String::from)).confirmed(app.or(link).is_none()))
    }
}

#[async_trait]
impl Driver for Appium {
    fn device(&self) -> Device {
        let name = ["deviceName", "appium:deviceName"]
            .into_iter()
            .find_map(|name| self.grid_session.granted[name].as_str())
            .unwrap_or("Appium");
        Device::ready(
            if self.is_ios { Platform::Ios } else { Platform::Android },
            &self.grid_session.session.origin(),
            name,
        )
    }

    fn supports(&self, capability: Capability) -> Support {
        use Capability::*;
        match capability {
            Alert | AppSwitcher | Back | Boot | Gesture | HardwareButton | Home | Keyboard
            | Longpress | Orientation | Perf | ReactNative | Screenshot | Scroll | Shutdown
            | Swipe | TvRemote => Ok(()),
            Apps | Appstate | Install | Reinstall | InstallFromSource | Prepare | Settings
            | Clipboard | Push | TriggerAppEvent | Record | Fold | Shake | ActionButton | Metro
            | Reload | Components => Err("a grid's phone is set up by its capabilities"),
            Tabs | Cookies | Storage | Upload | Select => Err(reasons::PAGES_ONLY),
            Hover => Err(reasons::NO_POINTER),
            Viewport => Err(reasons::ONE_SIZE),
            Audio | Trace | Debug | Artifacts | Runtime => Err(reasons::BRIDGE_ONLY),
        }
    }

    fn app(&self) -> Option<String> {
        self.app.lock().clone()
    }

    async fn dump(&self) -> Result<Dump> {
        if self.is_ios { self.dump_ios().await } else { self.dump_android().await }
    }

    async fn tap(&self, tap: Tap<'_>) -> Result<()> {
        self.grid_session.session.touch(&tap.poses(), 1 + usize::from(tap.double)).await
    }

    async fn stroke(&self, poses: &[Pose]) -> Result<()> {
        self.grid_session.session.touch(poses, 1).await
    }

    async fn clear(&self, _: &Node) -> Result<()> {
        self.grid_session.session.post_to_focus("clear", json!({})).await
    }

    async fn type_text(&self, text: &str) -> Result<()> {
        match self.is_ios {
            true => self.grid_session.session.post_to_focus("value", json!({ "text": text })).await,
            // An element would be set to its shown text plus this one, and a password shows as
            // dots.
            false => self.mobile("type", json!({ "text": text })).await.map(drop),
        }
    }

    /// Android's other route goes through a keyboard of Appium's, which writes each key to the
    /// device's log.
    async fn type_afresh(&self, text: &str) -> Result<()> {
        // The server reads a closing backslash and n as Enter.
        if text.ends_with(r"\n") {
            return self.type_text(text).await;
        }
        self.grid_session.session.post_to_focus("value", json!({ "text": text })).await
    }

    async fn key(&self, name: &str) -> Result<()> {
        match self.is_ios {
            true => self.type_text(wda::key_text(name)?).await,
            false => self
                .mobile(
                    "pressKey",
                    json!({ "keycode": keycode(if name == "Home" { "move-home" } else { name })? }),
                )
                .await
                .map(drop),
        }
    }

    async fn perform(&self, request: DeviceRequest<'_>) -> Result<Answer> {
        use DeviceCommand::*;
        let session = &self.grid_session.session;
        match request.command {
            Open(open) => return self.open(open).await,
            Close { app } => {
                self.with_app("terminateApp", app.as_deref().unwrap_or_default()).await
            }
            Back(_) => session.post("/back", json!({})).await,
            AnswerDialog(answer) if answer.accepts => {
                session.post("/alert/accept", json!({})).await
            }
            AnswerDialog(_) if self.is_ios => session.post("/alert/dismiss", json!({})).await,
            // Where a dialog has one button, Appium would press that.
            AnswerDialog(_) => session.post("/back", json!({})).await,
            DismissKeyboard => self.mobile("hideKeyboard", json!({})).await,
            KeyboardStatus => {
                return Ok(Answer::keyboard(
                    self.mobile("isKeyboardShown", json!({})).await? == true,
                ));
            }
            Turn(to) if self.is_ios => {
                session.post("/orientation", json!({ "orientation": wda::orientation(*to) })).await
            }
            Turn(to) => {
                session
                    .post("/rotation", json!({ "x": 0, "y": 0, "z": to.quarter_turns() * 90 }))
                    .await
            }
            Home if self.is_ios => self.mobile("pressButton", json!({ "name": "home" })).await,
            Home => self.press_android_button("home", false).await,
            AppSwitcher if !self.is_ios => self.press_android_button("app-switcher", false).await,
            HardwareButton(press) | RemoteButton(press) if !self.is_ios => {
                self.press_android_button(&press.button, press.is_long).await
            }
            AppSwitcher
            | HardwareButton(_)
            | RemoteButton(_)
            | Reload
            | AppState
            | Components { .. }
            | Tabs(_)
            | Mock(_)
            | Unmock
            | Perf(_)
            | StartFilm(_)
            | StopFilm
            | Viewport(_)
            | ReadClipboard
            | WriteClipboard(_)
            | Setting(_)
            | Cookies(_)
            | Storage(..)
            | Apps { .. }
            | Install(_)
            | Prepare(_)
            | Metro(_)
            | ActionButton
            | Push { .. }
            | AppEvent(_)
            | Fold { .. }
            | Shake
            | DismissOverlay
            | DevMenu
            | Relayed(_) => Err(cannot("A grid's phone", &format!("run `{}`", request.name()))),
        }
        .map(|_| Answer::default())
    }

    async fn screenshot(&self) -> Result<Vec<u8>> {
        self.grid_session.session.screenshot().await
    }

    async fn sample(&self) -> Result<()> {
        Err(Failure::unsupported("A grid's phone gives no figures.")
            .hint("The grid's own dashboard may."))
    }

    async fn close(&self) -> Result<()> {
        self.grid_session.give_back().await
    }
}
