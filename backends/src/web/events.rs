//! Routes what the browser announces to the part that cares.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tapdeck_core::feed::Dialog;
use tapdeck_core::streams::{Level, LogLine};

use super::Web;
use super::probe::{self, World};
use super::tabs::{Loading, State};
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
                self.told(text_of(&params["payload"]))
            }
            "Page.screencastFrame" => self.filmed(session, &params),
            "Fetch.requestPaused" => self.answer_paused(session, &params),
            "HeapProfiler.addHeapSnapshotChunk"
            | "Tracing.dataCollected"
            | "Tracing.tracingComplete" => self.collect(method, params),
            _ if method.starts_with("Network.") => self.traffic.note(session, method, &params),
            _ => {
                if self
                    .state
                    .send_if_modified(|state| state.note(session, method, &params).is_some())
                {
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
        self.state.send_modify(|state| {
            state.worlds.retain(|_, world| world.session != session);
            if let Some(tab) = state.tab_of(session).filter(|tab| tab.session == session) {
                (tab.crashed, tab.loading) = (true, Loading::Done);
            }
        });
        self.cdp.abandon(session);
        self.sink.log(LogLine::new(crate::now(), Level::Error, "The page crashed."));
        self.sink.stirred();
    }

    fn told(&self, message: &str) {
        let message: Value = serde_json::from_str(message).unwrap_or_default();
        if message["stirred"] == true { self.sink.stirred() } else { self.note_times(&message) }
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
            }
            "Runtime.executionContextsCleared" => {
                self.worlds.retain(|_, world| world.session != session)
            }
            "Page.windowOpen" => self.popup_announced = Some(Instant::now()),
            "Page.fileChooserOpened" => self.chooser = Some((session.into(), params.clone())),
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
                    tab.loading = Loading::Done;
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
            "Page.frameStartedLoading" => tab.loading = Loading::Started,
            "Page.frameNavigated" => {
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
            "Page.frameStoppedLoading" => tab.loading = Loading::Done,
            _ => return None,
        }
        Some(())
    }
}
