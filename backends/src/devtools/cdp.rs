//! A client for the Chrome DevTools Protocol, over any stream of messages.

use std::future::Future;
use std::sync::{Arc, LazyLock, Weak};
use std::time::{Duration, Instant};

use futures_util::{Sink, SinkExt, Stream, StreamExt};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tapdeck_core::failure::{Failure, Result, interruption};
use tapdeck_core::text;
use tokio::sync::{mpsc, oneshot};

use crate::WireLog;

const PROTOCOL: &str = "devtools";
const ANSWER_WITHIN: Duration = Duration::from_secs(60);

/// Hears events in order, and before any reply that followed them. It must not block.
pub trait Listener: Send + Sync {
    fn event(self: Arc<Self>, event: &Event);

    fn disconnected(&self);
}

pub struct Event<'a> {
    /// Empty for the browser's own events.
    pub session: &'a str,
    pub method: &'a str,
    params: &'a RawValue,
}

impl Event<'_> {
    pub fn params(&self) -> Value {
        parse(self.params).unwrap_or_default()
    }
}

#[derive(Clone)]
pub struct Cdp {
    /// `None` ends the connection.
    outgoing: mpsc::UnboundedSender<Option<String>>,
    shared: Arc<Mutex<Shared>>,
    wire: WireLog,
}

#[derive(Default)]
struct Shared {
    issued: u64,
    waiting: FxHashMap<u64, Waiter>,
    listeners: Vec<Weak<dyn Listener>>,
    closed: bool,
}

struct Waiter {
    session: String,
    since: Instant,
    reply: oneshot::Sender<Result<Box<RawValue>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message<'a> {
    id: Option<u64>,
    #[serde(default)]
    session_id: &'a str,
    #[serde(default)]
    method: &'a str,
    #[serde(borrow, alias = "result")]
    params: Option<&'a RawValue>,
    error: Option<Value>,
}

impl Cdp {
    pub fn over(
        mut writer: impl Sink<String> + Send + Unpin + 'static,
        mut reader: impl Stream<Item = String> + Send + Unpin + 'static,
        wire: &WireLog,
    ) -> Self {
        let (outgoing, mut queue) = mpsc::unbounded_channel();
        let shared = Arc::new(Mutex::new(Shared::default()));
        tokio::spawn(async move {
            while let Some(Some(message)) = queue.recv().await {
                if writer.send(message).await.is_err() {
                    break;
                }
            }
            let _ = writer.close().await;
        });
        let (routes, heard) = (shared.clone(), wire.clone());
        tokio::spawn(async move {
            while let Some(message) = reader.next().await {
                route(&routes, &message, &heard);
                // A page that logs without end must not keep everything else waiting.
                tokio::task::consume_budget().await;
            }
            let last = std::mem::replace(
                &mut *routes.lock(),
                Shared { closed: true, ..Shared::default() },
            );
            for listener in last.listeners.iter().filter_map(Weak::upgrade) {
                listener.disconnected();
            }
        });
        Self { outgoing, shared, wire: wire.clone() }
    }

    pub fn listen(&self, listener: Weak<dyn Listener>) {
        let listeners = &mut self.shared.lock().listeners;
        listeners.retain(|listener| listener.strong_count() > 0);
        listeners.push(listener);
    }

    pub fn hang_up(&self) {
        let _ = self.outgoing.send(None);
    }

    pub fn is_closed(&self) -> bool {
        self.shared.lock().closed
    }

    /// Sends at once, so that several calls can be on their way before the first is awaited.
    pub fn call_as<T: DeserializeOwned>(
        &self,
        session: &str,
        method: &str,
        params: Value,
    ) -> impl Future<Output = Result<T>> + use<T> {
        let (reply, answer) = oneshot::channel();
        let mut shared = self.shared.lock();
        shared.issued += 1;
        let mut message = json!({ "id": shared.issued, "method": method });
        self.wire.sent(PROTOCOL, format_args!("{session:.6} #{} {method}", shared.issued), &params);
        message["params"] = params;
        if !session.is_empty() {
            message["sessionId"] = session.into();
        }
        if !shared.closed && self.outgoing.send(Some(message.to_string())).is_ok() {
            let id = shared.issued;
            shared
                .waiting
                .insert(id, Waiter { session: session.into(), since: Instant::now(), reply });
        }
        async move {
            let answer =
                tokio::time::timeout(ANSWER_WITHIN, answer).await.map_err(|_| unresponsive())?;
            parse(&answer.map_err(|_| browser_gone())??)
        }
    }

    pub fn call(
        &self,
        session: &str,
        method: &str,
        params: Value,
    ) -> impl Future<Output = Result<Value>> + use<> {
        self.call_as(session, method, params)
    }

    /// Sends without caring for the answer.
    pub fn cast(&self, session: &str, method: &str, params: Value) {
        drop(self.call(session, method, params));
    }

    /// How long the oldest call to this target has been waiting.
    pub fn longest_wait(&self, session: &str) -> Duration {
        let shared = self.shared.lock();
        let own = shared.waiting.values().filter(|waiter| waiter.session == session);
        own.map(|waiter| waiter.since.elapsed()).max().unwrap_or_default()
    }

    /// The browser never answers calls to a target that has closed or crashed.
    pub fn abandon(&self, session: &str) {
        for (_, waiter) in
            self.shared.lock().waiting.extract_if(|_, waiter| waiter.session == session)
        {
            let _ = waiter.reply.send(Err(page_gone()));
        }
    }
}

fn route(shared: &Mutex<Shared>, message: &str, wire: &WireLog) {
    let Ok(message) = serde_json::from_str::<Message>(message) else {
        return tracing::warn!("the browser sent a message that is not CDP");
    };
    if let Some(id) = message.id {
        let topic = format_args!("{:.6} #{id}", message.session_id);
        match (message.params, &message.error) {
            (Some(result), _) => wire.received(PROTOCOL, topic, result),
            (None, error) => wire.received(PROTOCOL, topic, json!({ "error": error })),
        }
        let answer = message
            .params
            .map(ToOwned::to_owned)
            .ok_or_else(|| refusal(&message.error.unwrap_or_default()));
        if let Some(waiter) = shared.lock().waiting.remove(&id) {
            let _ = waiter.reply.send(answer);
        }
    } else if let Some(params) = message.params {
        wire.received(
            PROTOCOL,
            format_args!("{:.6} {}", message.session_id, message.method),
            params,
        );
        let listeners: Vec<_> = shared.lock().listeners.iter().filter_map(Weak::upgrade).collect();
        let event = Event { session: message.session_id, method: message.method, params };
        for listener in listeners {
            listener.event(&event);
        }
    }
}

fn parse<T: DeserializeOwned>(raw: &RawValue) -> Result<T> {
    // A JavaScript string may hold half a surrogate pair, which is not Unicode.
    static SURROGATE: LazyLock<regex::Regex> =
        LazyLock::new(|| text::pattern(r"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f].."));
    serde_json::from_str(raw.get())
        .or_else(|_| serde_json::from_str(&SURROGATE.replace_all(raw.get(), "$1")))
        .map_err(|error| {
            Failure::unexpected(format!("The browser's answer could not be read: {error}."))
        })
}

fn refusal(error: &Value) -> Failure {
    let message = error["message"].as_str().unwrap_or("no reason given");
    let signs = [
        "context",
        "navigated or closed",
        "Session with given id",
        "Not attached to an active page",
        "Promise was collected",
    ];
    if signs.iter().any(|sign| message.contains(sign)) && !message.contains("rowser context") {
        return page_gone();
    }
    Failure::unexpected(format!("The browser refused: {message}."))
}

pub const PAGE_GONE: &str = "page_gone";

pub fn page_gone() -> Failure {
    Failure::failed("The page went away during the command.")
        .hint("Look at the screen before you try again.")
        .reason(PAGE_GONE)
}

pub fn browser_gone() -> Failure {
    Failure::failed("The browser has crashed or was closed.")
        .hint("The recording is kept. `open` starts a new browser in this session.")
        .reason(interruption::DEVICE_LOST)
}

fn unresponsive() -> Failure {
    Failure::failed("The page does not answer; its script may be stuck in a loop.")
        .hint("`reload` ends its script, and `close` the session.")
        .reason(interruption::STUCK)
}
