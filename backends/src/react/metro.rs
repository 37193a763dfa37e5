//! Follows one React Native app through its dev server, on Android and iOS alike.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tapdeck_core::commands::device::{self, MetroChoice};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::streams::{Level, LogLine, Metric, Sample};
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::{DevServer, stacks};
use crate::devtools::{Cdp, Event, Listener, Traffic, console};
use crate::{Answer, SharedSink, WireLog, now, text_of, unsent};

const LOOKS_EVERY: Duration = Duration::from_secs(1);
const ANSWERS_WITHIN: Duration = Duration::from_secs(5);
const LINES_QUEUED: usize = 20_000;

#[derive(Clone)]
enum LinkState {
    /// With the reason.
    Off(Failure),
    On(Arc<Inspector>),
}

pub struct Metro {
    pub server: DevServer,
    app: String,
    device_name: String,
    sink: SharedSink,
    wire: WireLog,
    link: watch::Sender<LinkState>,
    /// The user has allowed us to take the app from another debugger, once.
    may_evict: AtomicBool,
    sees_requests: AtomicBool,
    asked: Notify,
    lines: mpsc::Sender<LogLine>,
    /// The app's clock at its latest console call. Each connection replays the earlier ones.
    logged_until: Mutex<f64>,
    ended: CancellationToken,
}

struct Inspector {
    cdp: Cdp,
    traffic: Traffic,
    metro: Weak<Metro>,
    replays_until: f64,
    disconnected: CancellationToken,
}

impl Metro {
    /// `device_name` is what the app calls its device. It is followed until `ended`.
    pub fn follow(
        server: DevServer,
        app: &str,
        device_name: &str,
        sink: SharedSink,
        wire: &WireLog,
        ended: CancellationToken,
    ) -> Arc<Self> {
        let (lines, queue) = mpsc::channel(LINES_QUEUED);
        let metro = Arc::new(Self {
            link: watch::Sender::new(LinkState::Off(Failure::failed(
                "Metro has not been asked yet.",
            ))),
            app: app.into(),
            device_name: device_name.into(),
            may_evict: false.into(),
            sees_requests: false.into(),
            asked: Notify::new(),
            logged_until: Mutex::default(),
            wire: wire.clone(),
            server,
            sink,
            lines,
            ended,
        });
        let own = metro.clone();
        tokio::spawn(async move {
            own.ended
                .run_until_cancelled(async { tokio::join!(own.keep_linked(), own.pass_on(queue)) })
                .await
        });
        metro
    }

    /// Whether the app's console comes through here, so that the device's copy of it can be left
    /// out.
    pub fn is_linked(&self) -> bool {
        matches!(*self.link.borrow(), LinkState::On(_))
    }

    pub fn sees_requests(&self) -> bool {
        self.is_linked() && self.sees_requests.load(SeqCst)
    }

    async fn pass_on(&self, mut queue: mpsc::Receiver<LogLine>) {
        while let Some(mut line) = queue.recv().await {
            // In a flood of errors, keeping up matters more than tidy stacks.
            if queue.len() < 100
                && let Some(stack) = stacks::symbolicate(self.server.base(), &line.detail).await
            {
                line.detail = stack;
            }
            self.sink.log(line);
        }
    }

    async fn keep_linked(self: &Arc<Self>) {
        let mut was_evicted = false;
        loop {
            match self.connect(was_evicted).await {
                Ok((debugger, mut farewell)) => {
                    let _hangs_up = HangUp(debugger.cdp.clone());
                    self.link.send_replace(LinkState::On(debugger.clone()));
                    self.sink.log(LogLine::new(
                        now(),
                        Level::Mark,
                        format!("Following JavaScript through {}", self.server.base()),
                    ));
                    debugger.disconnected.cancelled().await;
                    was_evicted = farewell
                        .try_recv()
                        .is_ok_and(|reason| reason.contains("NEW_DEBUGGER_OPENED"));
                    self.link.send_replace(LinkState::Off(
                        Failure::failed("The app has left Metro.").hint("`open` it again."),
                    ));
                }
                Err(failure) => {
                    let is_news =
                        !matches!(&*self.link.borrow(), LinkState::Off(last) if *last == failure);
                    if is_news && failure.has_reason(DEBUGGER_IN_USE) {
                        self.sink.log(LogLine::new(now(), Level::Mark, failure.message_and_hint()));
                    }
                    self.link.send_replace(LinkState::Off(failure));
                }
            }
            let _ = tokio::time::timeout(LOOKS_EVERY, self.asked.notified()).await;
        }
    }

    async fn target(&self) -> Result<Value> {
        let is_ours = |target: &Value| {
            let device = text_of(&target["deviceName"]);
            // Before React Native 0.77 the description is the id.
            *target.get("appId").unwrap_or(&target["description"]) == self.app.as_str()
                && device
                    .strip_prefix(&self.device_name)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with(" - "))
        };
        let mut targets = self.server.targets().await?;
        targets.retain(is_ours);
        let device_of = |target: &Value| target["reactNative"]["logicalDeviceId"].clone();
        if targets.iter().any(|target| device_of(target) != device_of(&targets[0])) {
            return Err(Failure::failed(format!(
                "Several devices named {} run {} from this Metro.",
                self.device_name, self.app
            ))
            .hint("Metro cannot tell them apart. Give each its own --metro-port."));
        }
        let main = targets.into_iter().rev().max_by_key(|target| {
            target["reactNative"]["capabilities"]["nativePageReloads"] == true
        });
        main.ok_or_else(|| {
            Failure::failed(format!(
                "{} on {} is not connected to {}.",
                self.app,
                self.device_name,
                self.server.base()
            ))
            .hint(
                "It needs a debug build of a React Native app; pass --metro-port to `open` for \
                 another server.",
            )
        })
    }

    async fn connect(
        self: &Arc<Self>,
        was_evicted: bool,
    ) -> Result<(Arc<Inspector>, oneshot::Receiver<String>)> {
        let target = self.target().await?;
        let is_shared = target["reactNative"]["capabilities"]["supportsMultipleDebuggers"] == true
            && !was_evicted;
        if !self.may_evict.swap(false, SeqCst) && !is_shared {
            return Err(Failure::failed(
                "This app takes one debugger at a time, and it may be your DevTools.",
            )
            .hint("`metro attach` takes its place, for stacks, requests and components.")
            .reason(DEBUGGER_IN_USE));
        }
        // Expo wants its exact host in the origin, and drops the socket if it is the other name for
        // loopback.
        for host in [self.server.url.host_str().unwrap_or_default(), "localhost"] {
            let origin = format!("{}://{host}:{}", self.server.url.scheme(), self.server.port());
            let Ok((cdp, farewell)) =
                Cdp::dial(text_of(&target["webSocketDebuggerUrl"]), Some(&origin), &self.wire)
                    .await
            else {
                continue;
            };
            let debugger = Arc::new(Inspector {
                traffic: Traffic::new(cdp.clone(), self.sink.clone()),
                metro: Arc::downgrade(self),
                replays_until: *self.logged_until.lock(),
                disconnected: CancellationToken::new(),
                cdp: cdp.clone(),
            });
            cdp.listen(Arc::downgrade(&debugger) as _);
            // Expo sends requests even where the app refuses this.
            cdp.cast("", "Network.enable", json!({}));
            if let Ok(Ok(_)) =
                tokio::time::timeout(ANSWERS_WITHIN, cdp.call("", "Runtime.enable", json!({})))
                    .await
            {
                return Ok((debugger, farewell));
            }
            cdp.hang_up();
        }
        Err(Failure::failed("Metro lists the app, but refuses a debugger.").hint("Restart Metro."))
    }

    /// Gives a link that is on its way a moment.
    async fn debugger(&self) -> Result<Cdp> {
        let mut link = self.link.subscribe();
        if !self.is_linked() {
            self.asked.notify_one();
            let _ = tokio::time::timeout(ANSWERS_WITHIN * 3, link.changed()).await;
        }
        match &*link.borrow() {
            LinkState::On(debugger) => Ok(debugger.cdp.clone()),
            LinkState::Off(failure) => Err(unsent(failure.clone())),
        }
    }

    async fn call(&self, method: &str, params: Value) -> Result<Value> {
        self.debugger().await?.call("", method, params).await.map_err(|failure| Failure {
            message: failure.message.replace("The browser", "The app"),
            hint: Some(
                "Look at Logs; the app may have stopped, or be older than React Native 0.76."
                    .into(),
            ),
            ..failure
        })
    }

    pub async fn components(&self, query: &str) -> Result<Answer> {
        super::components(query, async |params| self.call("Runtime.evaluate", params).await).await
    }

    pub async fn perform(&self, command: &device::Metro) -> Result<Answer> {
        match command {
            device::Metro::Attach => self.attach().await,
            device::Metro::Reload(choice) => self.reload(choice).await,
        }
    }

    async fn attach(&self) -> Result<Answer> {
        self.may_evict.store(!self.is_linked(), SeqCst);
        let linked = self.debugger().await;
        self.may_evict.store(false, SeqCst);
        linked.map(|_| Answer::new("Following the app through Metro.").confirmed(true))
    }

    pub async fn reload(&self, choice: &MetroChoice) -> Result<Answer> {
        if DevServer::named_by(choice)?.is_some_and(|named| named.url != self.server.url) {
            return Err(unsent(
                Failure::invalid(format!("This session's Metro is {}.", self.server.base()))
                    .hint("`open` the app again with the other."),
            ));
        }
        // Metro's own /reload goes to every app on the server.
        self.call("Page.reload", json!({}))
            .await
            .map(|_| Answer::new("The app is reloading its JavaScript."))
    }

    pub async fn sample(&self) {
        let LinkState::On(debugger) = self.link.borrow().clone() else { return };
        let asking = tokio::time::timeout(
            LOOKS_EVERY,
            debugger.cdp.call("", "Runtime.getHeapUsage", json!({})),
        );
        if let Some(used) = asking.await.ok().and_then(|usage| usage.ok()?["usedSize"].as_f64()) {
            self.sink.samples(&[Sample { at: now(), metric: Metric::Heap, value: used as f32 }]);
        }
    }
}

const DEBUGGER_IN_USE: &str = "debugger_in_use";

struct HangUp(Cdp);

impl Drop for HangUp {
    fn drop(&mut self) {
        self.0.hang_up();
    }
}

impl Listener for Inspector {
    fn event(self: Arc<Self>, event: &Event) {
        let (Some(metro), params) = (self.metro.upgrade(), event.params()) else { return };
        match event.method {
            "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" => {
                let at = params["timestamp"].as_f64();
                let is_about_us =
                    text_of(&params["args"][0]["value"]).contains("unsupported debugging client");
                if is_about_us || at.is_some_and(|at| at <= self.replays_until) {
                    return;
                }
                if let Some(at) = at {
                    *metro.logged_until.lock() = at;
                }
                if let Some(Err(full)) =
                    console::read(event.method, &params).map(|line| metro.lines.try_send(line))
                {
                    metro.sink.log(full.into_inner());
                }
            }
            method if method.starts_with("Network.") => {
                metro.sees_requests.store(true, SeqCst);
                self.traffic.note("", method, &params);
            }
            _ => {}
        }
    }

    fn disconnected(&self) {
        self.disconnected.cancel();
    }
}
