//! The tabs, frames and workers of a session, and which tab is in front.

use super::prompts::Prompt;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};
use tapdeck_core::commands::device::Tabs;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::feed::Dialog;
use tapdeck_core::text;

use super::Web;
use super::probe::{self, World};
use crate::devtools;
use crate::{Answer, unsent};

/// `window.open` is announced a little before its tab exists.
const POPUP_WITHIN: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct State {
    pub tabs: Vec<Tab>,
    /// The numbers of tabs, the one in front last.
    stack: Vec<u32>,
    opened: u32,
    /// Tabs above this number have not been followed yet.
    followed: u32,
    pub popup_announced: Option<Instant>,
    /// The tab of every DevTools session: its own, its cross-site frames' and its workers'.
    pub sessions: FxHashMap<String, u32>,
    pub workers: FxHashSet<String>,
    /// By frame id.
    pub worlds: FxHashMap<String, World>,
    pub documents: u32,
    /// DevTools calls that every tab gets, by method.
    pub overrides: BTreeMap<&'static str, Value>,
    pub touch: bool,
    pub was_pinched: bool,
    pub media: BTreeMap<&'static str, &'static str>,
    pub filming: bool,
    pub prompts: Vec<Prompt>,
    pub with_authenticator: FxHashSet<String>,
    pub disconnected: bool,
}

pub struct Tab {
    /// From 1, in order of opening, and never used again.
    pub number: u32,
    /// Also the id of its main frame.
    pub target: String,
    pub session: String,
    pub url: String,
    pub loading: Loading,
    pub dialog: Option<Dialog>,
    /// What the field of a prompt starts with.
    pub usual_answer: String,
    pub crashed: bool,
    /// A navigation waits for its server, and until then the page answers nothing.
    pub awaits_server: bool,
    /// We have ended its script, so its crash is not the app's.
    pub is_being_revived: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loading {
    /// The page has asked to navigate, and the browser may yet decline.
    Requested,
    Started,
    Parsed,
    Done,
}

impl State {
    pub fn tab(&self) -> Result<&Tab> {
        if self.disconnected {
            return Err(devtools::browser_gone());
        }
        let tab =
            self.stack.last().and_then(|&front| self.tabs.iter().find(|tab| tab.number == front));
        tab.ok_or_else(|| {
            Failure::failed("The app has closed its last tab.").hint("`open` it again.")
        })
    }

    pub fn tab_of(&mut self, session: &str) -> Option<&mut Tab> {
        let number = *self.sessions.get(session)?;
        self.tabs.iter_mut().find(|tab| tab.number == number)
    }

    /// The dialog behind which the page answers nothing.
    pub fn dialog(&self) -> Option<&Dialog> {
        let tab = self.tab().ok()?;
        let sign_in =
            || self.prompts().map(|prompt| &prompt.dialog).find(|own| own.kind == Dialog::SIGN_IN);
        tab.dialog.as_ref().or_else(|| sign_in().filter(|_| tab.awaits_server))
    }

    pub fn add_tab(&mut self, target: &str, session: &str, url: &str) {
        self.opened += 1;
        self.popup_announced = None;
        let number = self.opened;
        self.tabs.push(Tab {
            number,
            target: target.into(),
            session: session.into(),
            url: url.into(),
            loading: Loading::Done,
            dialog: None,
            usual_answer: String::new(),
            crashed: false,
            awaits_server: false,
            is_being_revived: false,
        });
        self.sessions.insert(session.into(), number);
        self.stack.insert(0, number);
    }

    pub fn remove_session(&mut self, session: &str) {
        self.sessions.remove(session);
        self.workers.remove(session);
        self.worlds.retain(|_, world| world.session != session);
        self.tabs.retain(|tab| tab.session != session);
        self.drop_orphaned_prompts();
        self.stack.retain(|&number| self.tabs.iter().any(|tab| tab.number == number));
    }

    /// The tabs that exist now are not popups to follow.
    pub fn accept_tabs(&mut self) {
        self.followed = self.opened;
    }

    fn bring_to_front(&mut self, number: u32) {
        self.stack.retain(|&other| other != number);
        self.stack.push(number);
        self.followed = self.followed.max(number);
    }
}

/// Stands for the tab of a shared worker, which has none.
pub const NO_TAB: u32 = 0;

/// New targets of these types wait for us, so that we miss none of their logs or requests.
pub fn auto_attach(types: &[&str]) -> Value {
    let filter: Vec<Value> = types.iter().map(|kind| json!({ "type": kind })).collect();
    json!({ "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": filter })
}

impl Web {
    /// Sets up a tab, frame or worker that has just appeared, and lets it run.
    pub(super) fn equip(&self, session: &str, kind: &str) {
        let cast = |method: &str, params: Value| self.cdp.cast(session, method, params);
        if matches!(kind, "page" | "iframe") {
            cast("Page.enable", json!({}));
            cast(
                "Runtime.addBinding",
                json!({ "name": probe::BINDING, "executionContextName": probe::WORLD }),
            );
        }
        cast("Runtime.enable", json!({}));
        cast("Log.enable", json!({}));
        cast("Network.enable", json!({ "maxPostDataSize": tapdeck_core::streams::LARGEST_BODY }));
        if matches!(kind, "page" | "iframe") {
            cast(
                "Page.addScriptToEvaluateOnNewDocument",
                json!({
                    "source": probe::SOURCE,
                    "worldName": probe::WORLD,
                    "runImmediately": true,
                }),
            );
            let source = probe::page_source(self.is_unattended);
            cast(
                "Page.addScriptToEvaluateOnNewDocument",
                json!({ "source": source, "runImmediately": true }),
            );
            cast("Target.setAutoAttach", auto_attach(&["iframe", "worker", "service_worker"]));
        } else {
            cast("Target.setAutoAttach", auto_attach(&["worker"]));
        }
        // A service worker makes requests of its own, and refuses what only a page can do.
        let overrides = self.state.borrow().overrides.clone();
        for (method, params) in overrides {
            cast(method, params);
        }
        cast("Runtime.runIfWaitingForDebugger", json!({}));
    }

    pub(super) async fn new_tab(&self) -> Result<()> {
        let made =
            self.call_for_context("Target.createTarget", json!({ "url": "about:blank" })).await?;
        let is_made = |tab: &Tab| made["targetId"] == tab.target.as_str();
        self.until(Duration::from_secs(10), |state| state.tabs.iter().any(is_made)).await;
        let number = self.state.borrow().tabs.iter().find(|tab| is_made(tab)).map(|tab| tab.number);
        self.switch_to(number.ok_or_else(devtools::browser_gone)?);
        self.keep_focused().await
    }

    /// Lets the tab behave as if its window had the focus. Chromium's renderer crashes if a
    /// navigation overtakes this call, so it is made only when none can, and never for a popup.
    pub(super) async fn keep_focused(&self) -> Result<()> {
        self.catch_up().await?;
        self.let_page_arrive().await;
        self.call("Emulation.setFocusEmulationEnabled", json!({ "enabled": true })).await.map(drop)
    }

    pub(super) async fn follow_popup(&self) -> Option<u32> {
        let announced = self.state.borrow().popup_announced;
        if let Some(at) = announced {
            self.until(POPUP_WITHIN.saturating_sub(at.elapsed()), |state| {
                state.popup_announced.is_none()
            })
            .await;
        }
        let number = {
            let state = self.state.borrow();
            state.tabs.last().map(|tab| tab.number).filter(|&number| number > state.followed)?
        };
        self.switch_to(number);
        Some(number)
    }

    fn switch_to(&self, number: u32) {
        self.state.send_modify(|state| state.bring_to_front(number));
        if let Ok(session) = self.session() {
            self.cdp.cast(&session, "Page.bringToFront", json!({}));
        }
        self.aim_camera();
        self.sink.stirred();
    }

    /// Films the tab in front and no other.
    pub(super) fn aim_camera(&self) {
        let state = self.state.borrow();
        for tab in &state.tabs {
            self.cdp.cast(&tab.session, "Page.stopScreencast", json!({}));
        }
        if let Some(tab) = state.tab().ok().filter(|_| state.filming) {
            let params =
                json!({ "format": "jpeg", "quality": 70, "maxWidth": 1280, "maxHeight": 1280 });
            self.cdp.cast(&tab.session, "Page.startScreencast", params);
        }
    }

    pub(super) async fn manage_tabs(
        &self,
        command: Tabs,
        timeout: Option<Duration>,
    ) -> Result<Answer> {
        let number = match command {
            Tabs::List => return self.list_tabs().await,
            Tabs::Switch(number) | Tabs::Close(Some(number)) => number,
            Tabs::Close(None) => self.state.borrow().tab().map_err(unsent)?.number,
        };
        let limit = timeout.unwrap_or(tapdeck_core::commands::ACTION_TIMEOUT);
        self.until(limit, |state| state.opened >= number).await;
        let target = self
            .state
            .borrow()
            .tabs
            .iter()
            .find(|tab| tab.number == number)
            .map(|tab| tab.target.clone());
        let target = target.ok_or_else(|| {
            unsent(Failure::failed(format!("There is no tab {number}.")).hint("`tabs` lists them."))
        })?;
        if let Tabs::Switch(_) = command {
            self.switch_to(number);
            return Ok(Answer::new(format!("Switched to tab {number}")).confirmed(true));
        }
        if self.state.borrow().tabs.len() == 1 {
            return Err(unsent(
                Failure::failed("This is the last tab.").hint("`close` ends the session."),
            ));
        }
        self.cdp.call("", "Target.closeTarget", json!({ "targetId": target })).await?;
        let closed =
            self.until(limit, |state| state.tabs.iter().all(|tab| tab.number != number)).await;
        Ok(Answer::new(format!("Closed tab {number}")).confirmed(closed))
    }

    async fn list_tabs(&self) -> Result<Answer> {
        let targets = self.cdp.call("", "Target.getTargets", json!({})).await?;
        let state = self.state.borrow();
        let listed = state.tabs.iter().map(|tab| {
            let mut infos = targets["targetInfos"].as_array().into_iter().flatten();
            let info =
                infos.find(|info| info["targetId"] == tab.target.as_str()).unwrap_or(&Value::Null);
            let (title, url) = (
                info["title"].as_str().unwrap_or_default(),
                info["url"].as_str().unwrap_or(&tab.url),
            );
            let active = state.stack.last() == Some(&tab.number);
            let line = format!(
                "{} {} {} {url}",
                if active { '*' } else { ' ' },
                tab.number,
                text::quote(title)
            );
            (line, json!({ "tab": tab.number, "title": title, "url": url, "active": active }))
        });
        let (lines, tabs): (Vec<String>, Vec<Value>) = listed.unzip();
        Ok(Answer::new(lines.join("\n")).with(json!({ "tabs": tabs })))
    }
}
