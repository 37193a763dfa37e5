//! Routes what the browser announces to the part that cares.

use serde::Deserialize;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tapdeck_core::notes::Sign;

use serde_json::{Value, json};
use tapdeck_core::feed::Dialog;
use tapdeck_core::streams::{Descent, Level, LogLine};

use super::Web;
use super::probe::{self, World};
use super::tabs::{Loading, NO_TAB, State};
use crate::devtools::console;
use crate::devtools::{Event, Listener};
use crate::text_of;

/// The browser sends the next picture only once the last is acknowledged, and has a few on their
/// way.
const PICTURE_PAUSE: Duration = Duration::from_millis(150);

impl Listener for Web {
    fn event(self: Arc<Self>, event: &Event) {
        let Event { session, method, .. } = *event;
        // Other sessions may share the browser.
        if !session.is_empty() && !self.state.borrow().sessions.contains_key(session) {
            return;
        }
        let params = event.params();
        match method {
            "Target.attachedToTarget" => self.attached(session, &params),
            "Target.detachedFromTarget" => self.detached(text_of(&params["sessionId"])),
            "Inspector.targetCrashed" => self.crashed(session),
            // A service worker that starts again waits for us, as it did at first.
            "Inspector.targetReloadedAfterCrash" => {
                self.cdp.cast(session, "Runtime.runIfWaitingForDebugger", json!({}))
            }
            "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" | "Log.entryAdded" => {
                if let Some(line) = console::read(method, &params) {
                    self.sink.log(line);
                }
            }
            "Runtime.bindingCalled" if params["name"] == probe::BINDING => {
                self.told(session, &params)
            }
            "Page.screencastFrame" => self.filmed(session, &params),
            "Fetch.requestPaused" => self.answer_paused(session, &params),
            "HeapProfiler.addHeapSnapshotChunk"
            | "Tracing.dataCollected"
            | "Tracing.tracingComplete" => self.collect(method, params),
            _ if method.starts_with("Network.") => self.traffic.note(session, method, &params),
            "Page.downloadWillBegin" => self.sink.sign(Sign::Download),
            _ => {
                let address = || self.state.borrow().tab().map(|tab| tab.url.clone()).ok();
                let earlier = address();
                if self
                    .state
                    .send_if_modified(|state| state.note(session, method, &params).is_some())
                {
                    if let Some(url) = address().filter(|url| Some(url) != earlier.as_ref()) {
                        self.sink.sign(Sign::Address(url));
                    }
                    self.sink.stirred();
                }
            }
        }
    }

    fn disconnected(&self) {
        self.state.send_modify(|state| state.disconnected = true);
        self.sink.stirred();
    }
}

impl Web {
    fn attached(&self, parent: &str, params: &Value) {
        let (session, info) = (text_of(&params["sessionId"]), &params["targetInfo"]);
        let ours = !parent.is_empty()
            || self
                .context
                .as_ref()
                .is_none_or(|context| info["browserContextId"] == context.as_str());
        if !ours || text_of(&info["url"]).starts_with("devtools:") {
            return;
        }
        self.state.send_modify(|state| match state.sessions.get(parent).copied() {
            Some(tab) => {
                state.sessions.insert(session.into(), tab);
            }
            None if info["type"] == "shared_worker" => {
                state.sessions.insert(session.into(), NO_TAB);
            }
            None => state.add_tab(text_of(&info["targetId"]), session, text_of(&info["url"])),
        });
        if text_of(&info["type"]).ends_with("worker") {
            self.state.send_modify(|state| _ = state.workers.insert(session.into()));
        }
        self.equip(session, text_of(&info["type"]));
        self.sink.stirred();
    }

    fn detached(&self, session: &str) {
        let was_in_front = self.session().is_ok_and(|front| front == session);
        if self.state.borrow().sessions.contains_key(session) {
            self.state.send_modify(|state| state.remove_session(session));
            self.cdp.abandon(session);
            self.sink.stirred();
        }
        if was_in_front {
            self.aim_camera();
        }
    }

    fn crashed(&self, session: &str) {
        // The browser says the same of a service worker that it has only put to sleep.
        if self.state.borrow().workers.contains(session) {
            return;
        }
        let mut is_our_doing = false;
        self.state.send_modify(|state| {
            state.worlds.retain(|_, world| world.session != session);
            state.drop_orphaned_prompts();
            if let Some(tab) = state.tab_of(session).filter(|tab| tab.session == session) {
                (tab.crashed, tab.loading, tab.dialog) = (true, Loading::Done, None);
                is_our_doing = std::mem::take(&mut tab.is_being_revived);
            }
        });
        self.cdp.abandon(session);
        let said = if is_our_doing {
            "The page did not answer, and was ended."
        } else {
            "The page crashed."
        };
        self.sink.log(LogLine::new(crate::now(), Level::Error, said));
        self.sink.stirred();
    }

    fn told(&self, session: &str, params: &Value) {
        let message: Value = serde_json::from_str(text_of(&params["payload"])).unwrap_or_default();
        if let Ok(descent) = Descent::deserialize(&message["sends"]) {
            return self.traffic.expect(session, descent);
        }
        if message.get("frameTimes").is_some() {
            return self.note_times(&message);
        }
        if message["stirred"] != true {
            let context = &params["executionContextId"];
            self.state.send_modify(|state| _ = state.note_question(session, context, &message));
        }
        self.sink.stirred();
    }

    fn filmed(&self, session: &str, params: &Value) {
        self.sink.picture(text_of(&params["data"]).into());
        let (cdp, session, seen) =
            (self.cdp.clone(), session.to_owned(), json!({ "sessionId": params["sessionId"] }));
        tokio::spawn(async move {
            tokio::time::sleep(PICTURE_PAUSE).await;
            cdp.cast(&session, "Page.screencastFrameAck", seen);
        });
    }
}

impl State {
    /// Follows documents, loading and dialogs. `None` means that the event changed nothing.
    fn note(&mut self, session: &str, method: &str, params: &Value) -> Option<()> {
        match method {
            "Runtime.executionContextCreated" if params["context"]["name"] == probe::WORLD => {
                self.documents += 1;
                let world = World {
                    serial: self.documents,
                    session: session.into(),
                    context: params["context"]["id"].as_i64()?,
                };
                self.worlds.insert(text_of(&params["context"]["auxData"]["frameId"]).into(), world);
            }
            "Runtime.executionContextDestroyed" => {
                self.worlds.retain(|_, world| {
                    world.session != session || params["executionContextId"] != world.context
                });
                self.drop_orphaned_prompts();
            }
            "Runtime.executionContextsCleared" => {
                self.worlds.retain(|_, world| world.session != session);
                self.prompts.retain(|prompt| prompt.session != session);
            }
            "Page.windowOpen" => self.popup_announced = Some(Instant::now()),
            "Page.fileChooserOpened" => self.note_chooser(session, params),
            "Fetch.authRequired" => self.note_challenge(session, params),
            "Page.javascriptDialogOpening" => {
                let tab = self.tab_of(session)?;
                tab.usual_answer = text_of(&params["defaultPrompt"]).into();
                tab.dialog = Some(Dialog {
                    kind: text_of(&params["type"]).into(),
                    message: text_of(&params["message"]).into(),
                });
            }
            "Page.javascriptDialogClosed" => {
                let tab = self.tab_of(session)?;
                if tab.dialog.take().is_some_and(|dialog| dialog.kind == "beforeunload")
                    && params["result"] == false
                {
                    (tab.loading, tab.awaits_server) = (Loading::Done, false);
                }
            }
            _ => self.note_loading(session, method, params)?,
        }
        Some(())
    }

    fn note_loading(&mut self, session: &str, method: &str, params: &Value) -> Option<()> {
        let tab = self.tab_of(session).filter(|tab| tab.session == session)?;
        if params["frameId"]
            .as_str()
            .or(params["frame"]["id"].as_str())
            .is_some_and(|frame| frame != tab.target)
        {
            return None;
        }
        match method {
            "Page.frameRequestedNavigation" if params["disposition"] == "currentTab" => {
                tab.loading = Loading::Requested
            }
            "Page.frameStartedLoading" => {
                (tab.loading, tab.awaits_server) = (Loading::Started, true)
            }
            "Page.frameNavigated" => {
                tab.awaits_server = false;
                (tab.url, tab.crashed) = (
                    ["url", "urlFragment"].map(|part| text_of(&params["frame"][part])).concat(),
                    false,
                )
            }
            "Page.navigatedWithinDocument" => {
                tab.url = text_of(&params["url"]).into();
                if tab.loading == Loading::Requested {
                    tab.loading = Loading::Done;
                }
            }
            "Page.domContentEventFired" if tab.loading == Loading::Started => {
                tab.loading = Loading::Parsed
            }
            "Page.frameStoppedLoading" => (tab.loading, tab.awaits_server) = (Loading::Done, false),
            _ => return None,
        }
        Some(())
    }
}
