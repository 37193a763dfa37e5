//! Follows an app's requests and WebSockets through the events of the Network domain.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use base64::prelude::*;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use tapdeck_core::streams::{Body, Descent, Headers, LARGEST_BODY, Request, SocketMessage};

use super::Cdp;
use crate::{SharedSink, text_of};

const MOST_MESSAGES: usize = 1_000;
/// Requests that never end, or headers that no request claims, are forgotten past this many.
const MOST_OPEN: usize = 10_000;
const ANNOUNCED_WITHIN: Duration = Duration::from_millis(250);
pub const MOCK_HEADER: &str = "X-Tapdeck-Mock";

pub struct Traffic {
    cdp: Cdp,
    sink: SharedSink,
    open_requests: Mutex<OpenRequests>,
}

#[derive(Default)]
struct OpenRequests {
    open: FxHashMap<String, Open>,
    /// Headers as they went over the wire, which may be announced before their request.
    early_headers: FxHashMap<String, Headers>,
    /// What the app has said of the calls and messages that the browser is about to tell of.
    descents: FxHashMap<String, VecDeque<(Descent, Instant)>>,
}

impl OpenRequests {
    /// A call that fails before it begins leaves its announcement behind, which soon expires.
    fn take_descent(&mut self, session: &str) -> Descent {
        let Some(announced) = self.descents.get_mut(session) else { return Descent::Unknown };
        announced.retain(|(_, at)| at.elapsed() < ANNOUNCED_WITHIN);
        announced.pop_front().map(|(descent, _)| descent).unwrap_or_default()
    }
}

#[derive(Clone, Copy)]
struct Open {
    number: u64,
    /// On the browser's clock, in seconds.
    started: f64,
    seen: Instant,
    received: u64,
    answered: bool,
    is_text: bool,
}

fn headers(object: &Value) -> Headers {
    let pairs = object.as_object().into_iter().flatten();
    pairs
        .flat_map(|(name, values)| {
            text_of(values).split('\n').map(move |value| (name.clone(), value.into()))
        })
        .collect()
}

fn decode(data: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(text_of(data)).unwrap_or_default()
}

fn note_response(request: &mut Request, response: &Value) {
    request.status = response["status"].as_u64().map(|status| status as u16);
    request.mime_type = text_of(&response["mimeType"]).into();
    let exchange = request.exchange_mut();
    if exchange.response_headers.is_empty() {
        exchange.response_headers = headers(&response["headers"]);
    }
    request.mocked =
        exchange.response_headers.iter().any(|(name, _)| name.eq_ignore_ascii_case(MOCK_HEADER));
}

impl Traffic {
    pub fn new(cdp: Cdp, sink: SharedSink) -> Self {
        Self { cdp, sink, open_requests: Mutex::default() }
    }

    /// Whether a request that began lately still waits for its answer.
    pub fn is_busy(&self) -> bool {
        self.open_requests
            .lock()
            .open
            .values()
            .any(|open| !open.answered && open.seen.elapsed().as_secs() < 5)
    }

    pub fn expect(&self, session: &str, descent: Descent) {
        let descents = &mut self.open_requests.lock().descents;
        descents.entry(session.into()).or_default().push_back((descent, Instant::now()));
    }

    pub fn note(&self, session: &str, method: &str, params: &Value) {
        let (id, event) = (text_of(&params["requestId"]), method.trim_start_matches("Network."));
        let mut open_requests = self.open_requests.lock();
        if matches!(event, "requestWillBeSent" | "webSocketCreated") {
            return self.begin_request(&mut open_requests, session, id, params);
        }
        let descent = if event == "webSocketFrameSent" {
            open_requests.take_descent(session)
        } else {
            Descent::Unknown
        };
        let Some(open) = open_requests.open.get_mut(id) else {
            if event == "requestWillBeSentExtraInfo" {
                if open_requests.early_headers.len() >= MOST_OPEN {
                    open_requests.early_headers.clear();
                }
                open_requests.early_headers.insert(id.into(), headers(&params["headers"]));
            }
            return;
        };
        let elapsed = open.elapsed_ms(params);
        let number = open.number;
        let amend = |change: &mut dyn FnMut(&mut Request)| self.sink.amend_request(number, change);
        match event {
            "requestWillBeSentExtraInfo" => amend(&mut |request| {
                request.exchange_mut().request_headers = headers(&params["headers"])
            }),
            "webSocketWillSendHandshakeRequest" => amend(&mut |request| {
                request.exchange_mut().request_headers = headers(&params["request"]["headers"])
            }),
            "responseReceivedExtraInfo"
                if !(300..400).contains(&params["statusCode"].as_u64().unwrap_or_default()) =>
            {
                amend(&mut |request| {
                    request.exchange_mut().response_headers = headers(&params["headers"])
                });
            }
            "responseReceived" | "webSocketHandshakeResponseReceived" => {
                let mime = text_of(&params["response"]["mimeType"]);
                open.answered = true;
                open.is_text = !["image/", "font/", "video/", "audio/", "application/wasm"]
                    .iter()
                    .any(|binary| mime.starts_with(binary));
                amend(&mut |request| {
                    note_response(request, &params["response"]);
                    request.waited_ms = Some(elapsed);
                    if session.is_empty() && matches!(text_of(&params["type"]), "Image" | "Media") {
                        request.kind = text_of(&params["type"]).to_lowercase();
                    }
                });
            }
            "dataReceived" => open.received += params["dataLength"].as_u64().unwrap_or_default(),
            "webSocketFrameSent" | "webSocketFrameReceived" | "eventSourceMessageReceived" => {
                amend(&mut |request| note_message(request, event, params, descent))
            }
            "webSocketFrameError" => {
                amend(&mut |request| request.error = Some(text_of(&params["errorMessage"]).into()))
            }
            "loadingFailed" | "webSocketClosed" => {
                open_requests.open.remove(id);
                amend(&mut |request| {
                    request.duration_ms = Some(elapsed);
                    request.error =
                        params["errorText"].as_str().map(String::from).or(request.error.take());
                });
            }
            "loadingFinished" => {
                // React Native may announce no data, and give only the total.
                if open.received == 0 && session.is_empty() {
                    open.received = params["encodedDataLength"].as_f64().unwrap_or_default() as u64;
                }
                let open = *open;
                open_requests.open.remove(id);
                self.finish_request(session, id, open, elapsed);
            }
            _ => {}
        }
    }

    fn begin_request(
        &self,
        open_requests: &mut OpenRequests,
        session: &str,
        id: &str,
        params: &Value,
    ) {
        let sent = &params["request"];
        let url = sent["url"].as_str().unwrap_or(text_of(&params["url"]));
        let is_call = matches!(text_of(&params["type"]), "Fetch" | "XHR")
            && params["redirectResponse"].is_null();
        let mut descent =
            if is_call { open_requests.take_descent(session) } else { Descent::Unknown };
        // A redirect reuses the id.
        if let Some(open) = open_requests.open.remove(id) {
            self.sink.amend_request(open.number, &mut |request| {
                descent = request.descent;
                note_response(request, &params["redirectResponse"]);
                (request.duration_ms, request.redirected_to) =
                    (Some(open.elapsed_ms(params)), Some(url.into()));
            });
        }
        let wire_headers = open_requests.early_headers.remove(id);
        if url.starts_with("data:")
            || url.starts_with("chrome")
            || url.ends_with("/favicon.ico") && params["type"] == "Other"
        {
            return;
        }
        let mut request = Request {
            at: crate::now(),
            method: sent["method"].as_str().unwrap_or("GET").into(),
            url: url.into(),
            descent,
            kind: match params["type"].as_str().unwrap_or("Other") {
                _ if sent.is_null() => "websocket".into(),
                // React Native, which has no DevTools sessions, does not say what a request is for.
                "Other" if session.is_empty() => "fetch".into(),
                kind => kind.to_lowercase(),
            },
            ..Request::default()
        };
        let exchange = request.exchange_mut();
        exchange.request_headers = wire_headers.unwrap_or_else(|| headers(&sent["headers"]));
        let has_body = sent["hasPostData"] == true || !text_of(&sent["postData"]).is_empty();
        exchange.request_body = has_body.then(|| match sent["postDataEntries"].as_array() {
            Some(parts) => {
                Body::from_bytes(parts.iter().flat_map(|part| decode(&part["bytes"])).collect())
            }
            None if sent["postData"].is_string() => {
                Body::from_bytes(text_of(&sent["postData"]).into())
            }
            None => Body::Omitted("a file, a stream, or over the 1 MB limit".into()),
        });
        if open_requests.open.len() >= MOST_OPEN {
            open_requests.open.retain(|_, open| open.seen.elapsed().as_secs() < 60);
        }
        let started = params["timestamp"].as_f64().unwrap_or_default();
        let open = Open {
            number: self.sink.request(request),
            started,
            seen: Instant::now(),
            received: 0,
            answered: false,
            is_text: false,
        };
        open_requests.open.insert(id.into(), open);
    }

    /// A request counts as finished only once its body is in, so that nobody reads it half done.
    fn finish_request(&self, session: &str, id: &str, open: Open, elapsed: f32) {
        let wanted = open.is_text && open.received <= LARGEST_BODY as u64;
        let fetching = wanted
            .then(|| self.cdp.call(session, "Network.getResponseBody", json!({ "requestId": id })));
        let sink = self.sink.clone();
        tokio::spawn(async move {
            let mut body = Some(match fetching {
                Some(fetching) => match fetching.await.unwrap_or_default() {
                    // What the app reads as a blob comes back empty, and what is too large or too
                    // old is refused.
                    answer if text_of(&answer["body"]).is_empty() && open.received > 0 => {
                        Body::Omitted("the app has let it go".into())
                    }
                    answer if answer["base64Encoded"] == true => {
                        Body::from_bytes(decode(&answer["body"]))
                    }
                    answer => Body::from_bytes(text_of(&answer["body"]).into()),
                },
                None if open.is_text => Body::too_large(open.received),
                None => Body::binary(open.received),
            });
            sink.amend_request(open.number, &mut |request| {
                request.duration_ms = Some(elapsed);
                request.size = open
                    .received
                    .max(body.as_ref().and_then(Body::text).map_or(0, |text| text.len() as u64));
                request.exchange_mut().response_body = body.take();
            });
        });
    }
}

impl Open {
    fn elapsed_ms(&self, params: &Value) -> f32 {
        // A WebSocket's creation carries no time of the browser's.
        let by_browser = params["timestamp"]
            .as_f64()
            .filter(|_| self.started > 0.0)
            .map(|now| (now - self.started).max(0.0));
        (by_browser.unwrap_or_else(|| self.seen.elapsed().as_secs_f64()) * 1e3) as f32
    }
}

fn note_message(request: &mut Request, event: &str, params: &Value, descent: Descent) {
    const BINARY_OPCODE: u8 = 2;
    let frame = &params["response"];
    let bytes = match frame["payloadData"].as_str() {
        Some(_) if frame["opcode"] == BINARY_OPCODE => decode(&frame["payloadData"]),
        text => text.unwrap_or(text_of(&params["data"])).into(),
    };
    request.size += bytes.len() as u64;
    let exchange = request.exchange_mut();
    exchange.messages.push(SocketMessage {
        at: crate::now(),
        sent: event == "webSocketFrameSent",
        body: Body::from_bytes(bytes),
        descent,
    });
    if exchange.messages.len() > MOST_MESSAGES {
        exchange.messages.remove(0);
        exchange.dropped_messages += 1;
    }
}
