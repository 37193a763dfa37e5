//! The web: Chromium, Chrome and Electron, through the DevTools protocol.

mod browser;
mod dom_copy;
mod emulation;
mod events;
mod filling;
mod input;
mod keys;
mod mocks;
mod names;
mod navigation;
mod page_tree;
mod probe;
mod profiling;
mod prompts;
mod reading;
mod roles;
mod storage;
mod tabs;
mod uploads;
mod zoom;

use futures_util::future::join_all;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;
use tapdeck_core::streams::Millis;

use async_trait::async_trait;
use base64::prelude::*;
use serde_json::{Value, json};
use tapdeck_core::commands::Capability;
use tapdeck_core::commands::device::DeviceCommand;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::feed::Dialog;
use tapdeck_core::geometry::Point;
use tapdeck_core::platform::Platform;
use tapdeck_core::tree::{Key, Tree};
use tokio::sync::watch;

pub use self::browser::{Browser, FLAGS as BROWSER_FLAGS, find as find_browser};
pub use self::navigation::address;
use self::tabs::State;
use crate::devtools::{Cdp, Traffic};
use crate::{
    Answer, Approach, Backend, Device, DeviceRequest, Framing, Input, Placement, Receipt, Scrutiny,
    Sensing, SharedSink, Support, Timers, Traits, unsent,
};

const LAST_REQUESTS_WITHIN: Duration = Duration::from_millis(500);

const LAST_TIMERS_MS: u32 = 300;
const WORKERS_ANSWER_WITHIN: Duration = Duration::from_millis(200);

pub struct Web {
    cdp: Cdp,
    /// Given up on `close`. The browser ends with its last user.
    browser: parking_lot::Mutex<Option<Arc<Browser>>>,
    product: String,
    /// Our private set of tabs and storage. A browser that we attached to has none.
    context: Option<String>,
    /// It has no window in which a person could answer its prompts.
    is_unattended: bool,
    /// The browser would copy its bytes to us, several times over, if we held its request back.
    has_large_upload: AtomicBool,
    sink: SharedSink,
    state: watch::Sender<State>,
    page_copy: tokio::sync::Mutex<reading::PageCopy>,
    traffic: Traffic,
    mocks: parking_lot::Mutex<Vec<mocks::MockRule>>,
    meters: parking_lot::Mutex<profiling::Meters>,
}

impl Web {
    pub async fn start(browser: Arc<Browser>, sink: SharedSink) -> Result<Arc<Self>> {
        let cdp = browser.cdp.clone();
        let mut context = None;
        if browser.is_ours() {
            // Such a context keeps cookies and caches in memory, so no password reaches the disk.
            let made = cdp
                .call("", "Target.createBrowserContext", json!({ "disposeOnDetach": true }))
                .await?;
            context = made["browserContextId"].as_str().map(String::from);
        }
        let (headless, is_fenced) = (browser.headless, browser.is_fenced);
        let web = Arc::new(Self {
            product: browser.product.clone(),
            browser: Some(browser).into(),
            state: watch::Sender::default(),
            page_copy: Default::default(),
            traffic: Traffic::new(cdp.clone(), sink.clone()),
            mocks: Default::default(),
            meters: Default::default(),
            is_unattended: headless,
            has_large_upload: false.into(),
            cdp,
            context,
            sink,
        });
        if headless {
            web.state.send_modify(|state| {
                state.emulate_screen(emulation::DESKTOP, false);
                state.overrides.insert(uploads::INTERCEPT, json!({ "enabled": true }));
                state.overrides.insert(mocks::INTERCEPT, web.interception());
            });
        }
        if is_fenced {
            web.call_for_context("Browser.setDownloadBehavior", json!({ "behavior": "deny" }))
                .await?;
        }
        web.cdp.listen(Arc::downgrade(&web) as _);
        web.cdp
            .call("", "Target.setAutoAttach", tabs::auto_attach(&["page", "shared_worker"]))
            .await?;
        if web.context.is_some() {
            web.new_tab().await?;
        }
        let found = web.until(Duration::from_secs(10), |state| state.tab().is_ok()).await;
        if !found {
            return Err(Failure::failed("The browser has no page to attach to.")
                .hint("Open a window in it first."));
        }
        web.state.send_modify(State::accept_tabs);
        if web.context.is_none() {
            web.keep_focused().await?;
        }
        Ok(web)
    }

    /// Waits until `holds`, and says whether it did in time.
    async fn until(&self, limit: Duration, holds: impl FnMut(&State) -> bool) -> bool {
        let mut state = self.state.subscribe();
        tokio::time::timeout(limit, async { state.wait_for(holds).await.is_ok() })
            .await
            .unwrap_or(false)
    }

    /// The DevTools session of the tab in front.
    fn session(&self) -> Result<String> {
        Ok(self.state.borrow().tab()?.session.clone())
    }

    /// Calls the tab in front.
    async fn call(&self, method: &str, params: Value) -> Result<Value> {
        self.unless_blocked(self.cdp.call(&self.session()?, method, params)).await
    }

    /// Returns once the page has dealt with all that was sent to it, and we have heard all that it
    /// said.
    async fn catch_up(&self) -> Result<()> {
        self.call("Runtime.getIsolateId", json!({})).await.map(drop)
    }

    async fn components(&self, query: &str) -> Result<Answer> {
        crate::react::components(query, async |params| self.call("Runtime.evaluate", params).await)
            .await
    }

    /// Calls the browser about our own context.
    async fn call_for_context(&self, method: &str, mut params: Value) -> Result<Value> {
        if let Some(context) = &self.context {
            params["browserContextId"] = context.as_str().into();
        }
        self.cdp.call("", method, params).await
    }

    /// A page answers nothing while it shows a dialog.
    async fn unless_blocked<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let mut state = self.state.subscribe();
        let blocked = async {
            state
                .wait_for(|state| state.dialog().is_some())
                .await
                .ok()
                .and_then(|state| state.dialog().cloned())
        };
        tokio::select! {
            biased;
            answer = call => answer,
            Some(dialog) = blocked => Err(dialog.in_the_way()),
        }
    }
}

#[async_trait]
impl Backend for Web {
    fn device(&self) -> Device {
        Device::ready(Platform::Web, "web", &self.product)
    }

    fn supports(&self, capability: Capability) -> Support {
        use Capability::*;
        match capability {
            Alert | Appstate | Back | Clipboard | Components | Cookies | Gesture | Hover
            | Keyboard | Longpress | Orientation | Perf | Record | Reload | Screenshot | Scroll
            | Select | Settings | Storage | Swipe | Tabs | Upload | Viewport => Ok(()),
            Boot | Shutdown | Apps | Install | Reinstall | InstallFromSource => {
                Err("a browser has no apps to manage")
            }
            Home | AppSwitcher | HardwareButton | TvRemote | Fold | Shake | ActionButton => {
                Err("a browser has no such hardware")
            }
            Push | TriggerAppEvent | Metro | ReactNative | Runtime | Prepare => {
                Err("it is for native apps")
            }
            Audio | Trace | Debug | Artifacts => Err("only agent-device has it"),
        }
    }

    fn traits(&self) -> Traits {
        Traits {
            sensing: Sensing::Pushed,
            opens_addresses: true,
            films_itself: false,
            enter_moves_focus: false,
            mistakes_text_for_placeholder: false,
            knows_scrollers: true,
            reports_long_tasks: true,
            holds_fingers: true,
        }
    }

    fn obstruction(&self) -> Option<Failure> {
        let state = self.state.borrow();
        if state.tab().is_ok_and(|tab| tab.url.starts_with("chrome-error:")) {
            let failure = Failure::failed("The page did not load, and the browser shows its own.");
            return Some(failure.hint("Check the server, then `reload`, `back` or `open`."));
        }
        state.prompts().rfind(|prompt| prompt.is_modal()).map(|prompt| prompt.dialog.in_the_way())
    }

    async fn look(&self, scrutiny: Scrutiny) -> Result<Option<Tree>> {
        self.read_tree(scrutiny).await
    }

    async fn locate(&self, key: Key, approach: Approach) -> Result<Option<Placement>> {
        reading::or_gone(self.measure(key, approach).await)
    }

    async fn hit(&self, points: &[Point]) -> Result<Vec<Vec<Key>>> {
        reading::or_gone(self.reached_at(points).await)
    }

    async fn send(&self, input: Input<'_>) -> Result<Receipt> {
        self.deliver(input).await
    }

    async fn read_editor(&self, field: Key) -> Result<Option<String>> {
        self.copy_all(field).await
    }

    async fn may_be_effect(&self, changed: &[Key]) -> bool {
        self.may_be_own(changed).await
    }

    async fn change_times(&self, elements: &[Key]) -> Vec<Option<Millis>> {
        self.times_of_change(elements).await.unwrap_or_else(|_| vec![None; elements.len()])
    }

    async fn timers(&self) -> Timers {
        let worlds = self.shown_worlds();
        let asking =
            worlds.iter().map(|world| self.probe::<Option<Timers>>(world, "timers", json!([])));
        // While a navigation waits for its server, the page answers nothing.
        let told = tokio::select! {
            told = join_all(asking) => told,
            () = self.until_leaving() => Vec::new(),
        };
        told.into_iter().flatten().flatten().fold(Timers::default(), |all, own| Timers {
            fired: [all.fired, own.fired].concat(),
            pending: [all.pending, own.pending].concat(),
            has_input: all.has_input || own.has_input,
            fired_since_load: all.fired_since_load.max(own.fired_since_load),
            pending_since_load: [all.pending_since_load, own.pending_since_load].concat(),
        })
    }

    async fn hear_out(&self) {
        let workers = self.state.borrow().workers.clone();
        let asking = workers
            .iter()
            .map(|worker| self.cdp.call(worker, "Runtime.evaluate", json!({ "expression": "0" })));
        // A service worker that is asleep does not answer, and has nothing to say.
        let _ = tokio::time::timeout(WORKERS_ANSWER_WITHIN, join_all(asking)).await;
    }

    async fn revive(&self, dismisses_dialog: bool) {
        self.end_if_stuck(dismisses_dialog).await;
    }

    async fn perform(&self, request: DeviceRequest<'_>) -> Result<Answer> {
        use DeviceCommand::*;
        match request.command {
            Open(open) => self.open(open, request.timeout).await,
            Back(_) => self.back().await,
            Reload => self.reload().await,
            AppState => self.app_state(),
            Tabs(tabs) => self.manage_tabs(*tabs, request.timeout).await,
            AnswerDialog(answer) => self.answer_dialog(answer).await,
            Viewport(viewport) => self.resize(*viewport).await,
            Turn(orientation) => self.turn(*orientation).await,
            Setting(setting) => self.change_setting(setting).await,
            ReadClipboard => self.read_clipboard().await.map(Answer::clipboard),
            WriteClipboard(text) => self.set_clipboard(text).await,
            Cookies(cookies) => self.cookies(cookies).await,
            Storage(area, storage) => self.storage(*area, storage).await,
            Mock(mock) => self.mock(mock).await,
            Unmock => self.unmock().await,
            Perf(perf) => self.profile(*perf).await,
            Components { query } => self.components(query).await,
            KeyboardStatus | DismissKeyboard => {
                Ok(Answer::new("A browser shows no soft keyboard.")
                    .with(json!({ "visible": false })))
            }
            Close { .. }
            | StartFilm(_)
            | StopFilm
            | Apps { .. }
            | Install(_)
            | Prepare(_)
            | Metro(_)
            | HardwareButton(_)
            | RemoteButton(_)
            | Home
            | AppSwitcher
            | ActionButton
            | Push { .. }
            | AppEvent(_)
            | Fold { .. }
            | Shake
            | DismissOverlay
            | DevMenu
            | Relayed(_) => Err(unsent(
                Failure::unsupported(format!("A browser cannot run `{}`.", request.name()))
                    .hint("`capabilities` lists what it can."),
            )),
        }
    }

    async fn screenshot(&self, framing: Framing) -> Result<Vec<u8>> {
        let mut params = json!({ "format": "png", "optimizeForSpeed": true });
        if framing.whole_page {
            let size = &self.call("Page.getLayoutMetrics", json!({})).await?["cssContentSize"];
            params["clip"] = json!({
                "x": 0,
                "y": 0,
                "width": size["width"],
                "height": size["height"],
                "scale": 1,
            });
            params["captureBeyondViewport"] = true.into();
        }
        let shot = self.call("Page.captureScreenshot", params).await?;
        BASE64_STANDARD
            .decode(shot["data"].as_str().unwrap_or_default())
            .map_err(|_| Failure::unexpected("The browser sent a damaged picture."))
    }

    async fn stream_pictures(&self, wanted: bool) -> Result<()> {
        self.state.send_modify(|state| state.filming = wanted);
        self.aim_camera();
        Ok(())
    }

    async fn sample(&self) -> Result<()> {
        self.read_meters().await
    }

    fn dialog(&self) -> Option<Dialog> {
        let state = self.state.borrow();
        state.dialog().or(state.prompts().next_back().map(|prompt| &prompt.dialog)).cloned()
    }

    async fn follow(&self) -> Option<u32> {
        self.follow_popup().await
    }

    fn is_lost(&self) -> bool {
        self.cdp.is_closed()
    }

    async fn close(&self) -> Result<()> {
        let deadline = tokio::time::Instant::now() + LAST_REQUESTS_WITHIN;
        let finishing = async {
            loop {
                // Once the page has answered, every request that the last action started is known.
                let timers = self.timers().await;
                let is_due = timers.has_input && timers.has_pending_within(LAST_TIMERS_MS);
                if !is_due && !self.traffic.is_busy() || self.cdp.is_closed() {
                    break;
                }
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        let _ = tokio::time::timeout_at(deadline, finishing).await;
        let browser = self.browser.lock().take();
        if let Some(grid_session) =
            browser.as_ref().and_then(|browser| browser.grid_session.as_ref())
        {
            self.cdp.hang_up();
            return grid_session.give_back().await;
        }
        match (&self.context, browser.and_then(Arc::into_inner)) {
            (Some(_), Some(last_user)) => {
                let _ = tokio::task::spawn_blocking(|| drop(last_user)).await;
            }
            (Some(_), None) => {
                let _ = self.call_for_context("Target.disposeBrowserContext", json!({})).await;
            }
            (None, _) => self.cdp.hang_up(),
        }
        Ok(())
    }
}
