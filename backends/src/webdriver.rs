//! A client for W3C WebDriver, as WebDriverAgent, Appium and Selenium Grid all speak it.

use std::time::Duration;

use base64::prelude::*;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use tapdeck_core::failure::{Code, Failure, Result, interruption};
use tapdeck_core::geometry::Rect;
use tapdeck_core::gesture::Pose;

use crate::wire_log::Bytes;
use crate::{WireLog, http, text_of, unsent};

const ANSWERS_WITHIN: Duration = Duration::from_secs(60);
/// A grid queues the request until a browser or device is free.
const GIVES_A_SESSION_WITHIN: Duration = Duration::from_secs(900);
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
/// The reason of a failure after which only a new session helps.
pub const NO_SESSION: &str = "invalid session id";

/// A server, or one of its sessions.
#[derive(Clone)]
pub struct WebDriver {
    base: String,
    wire: WireLog,
}

impl WebDriver {
    /// A name and password in the address are sent as basic authentication.
    pub fn at(address: &str, wire: &WireLog) -> Result<Self> {
        let url =
            url::Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            Failure::invalid("A WebDriver address starts with http:// or https://.")
        })?;
        Ok(Self { base: url.as_str().trim_end_matches('/').into(), wire: wire.clone() })
    }

    /// Without any password.
    pub fn origin(&self) -> String {
        url::Url::parse(&self.base)
            .map(|url| url.origin().ascii_serialization())
            .unwrap_or_default()
    }

    pub fn session(&self, id: &str) -> Self {
        Self { base: format!("{}/session/{id}", self.base), wire: self.wire.clone() }
    }

    /// The whole reply, of which `value` is the answer. A failure's reason is WebDriver's name for
    /// it.
    async fn exchange(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
        limit: Duration,
    ) -> Result<Value> {
        self.wire.sent(
            "webdriver",
            format_args!("{method} {path}"),
            body.as_ref().unwrap_or(&Value::Null),
        );
        let request = http::direct().request(method, format!("{}{path}", self.base)).timeout(limit);
        // Selenium Grid refuses JSON that does not name its encoding.
        let request = request.header("Content-Type", "application/json; charset=utf-8");
        let silent = |error: reqwest::Error| {
            let is_unsent = error.is_connect();
            let failure = Failure::new(
                Code::DeviceNotFound,
                format!("{} does not answer: {}.", self.origin(), http::reason(error)),
            );
            let failure = failure
                .hint("Check that it is running; `open` tries again.")
                .reason(interruption::DEVICE_LOST);
            if is_unsent { unsent(failure) } else { failure }
        };
        let response = body
            .iter()
            .fold(request, reqwest::RequestBuilder::json)
            .send()
            .await
            .map_err(silent)?;
        let (status, bytes) = (response.status(), response.bytes().await.map_err(silent)?);
        self.wire.received("webdriver", format_args!("{} {path}", status.as_u16()), Bytes(&bytes));
        // A tree nests deeper than the parser's usual limit.
        let mut parser = serde_json::Deserializer::from_slice(&bytes);
        parser.disable_recursion_limit();
        match Value::deserialize(serde_stacker::Deserializer::new(&mut parser)) {
            Ok(reply) if status.is_success() => Ok(reply),
            reply => {
                let error = reply.unwrap_or_default()["value"].take();
                let said = error["message"]
                    .as_str()
                    .and_then(|message| message.lines().next())
                    .map_or(status.to_string(), String::from);
                let refusal = Failure::failed(format!("{} refused: {said}", self.origin()));
                Err(match error["error"].as_str() {
                    Some(reason) => refusal.reason(reason),
                    None => refusal.hint("Check that this is the address of a WebDriver server."),
                })
            }
        }
    }

    pub async fn status(&self) -> Result<Value> {
        self.exchange(Method::GET, "/status", None, Duration::from_secs(5)).await
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        Ok(self.exchange(Method::GET, path, None, ANSWERS_WITHIN).await?["value"].take())
    }

    pub async fn post(&self, path: &str, body: Value) -> Result<Value> {
        Ok(self.exchange(Method::POST, path, Some(body), ANSWERS_WITHIN).await?["value"].take())
    }

    /// Also gives the capabilities that the server has granted.
    pub async fn begin(&self, capabilities: Value) -> Result<(Self, Value)> {
        let wanted = Some(json!({ "capabilities": capabilities }));
        let mut granted =
            self.exchange(Method::POST, "/session", wanted, GIVES_A_SESSION_WITHIN).await?["value"]
                .take();
        Ok((self.session(text_of(&granted["sessionId"])), granted["capabilities"].take()))
    }

    pub async fn end(&self) -> Result<()> {
        self.exchange(Method::DELETE, "", None, ANSWERS_WITHIN).await.map(drop)
    }

    pub async fn screenshot(&self) -> Result<Vec<u8>> {
        let encoded = text_of(&self.get("/screenshot").await?).replace(['\r', '\n'], "");
        BASE64_STANDARD
            .decode(encoded)
            .map_err(|_| Failure::unexpected("The driver sent a damaged picture."))
    }

    /// Plays the poses `times` times in one request, so that two taps can be a double tap.
    pub async fn touch(&self, poses: &[Pose], times: usize) -> Result<()> {
        let sources = (0..poses.first().map_or(0, |first| first.fingers.len())).map(|finger| {
            let move_to = |pose: &Pose, ms: u64| {
                json!({
                    "type": "pointerMove",
                    "duration": ms,
                    "x": pose.fingers[finger].x.round() as i64,
                    "y": pose.fingers[finger].y.round() as i64,
                })
            };
            // WebDriverAgent joins the first move and the touch only if nothing is between them.
            let mut steps =
                vec![move_to(&poses[0], 0), json!({ "type": "pointerDown", "button": 0 })];
            for pair in poses.windows(2) {
                let ms = pair[1].at_ms - pair[0].at_ms;
                steps.push(if pair[0].fingers == pair[1].fingers {
                    json!({ "type": "pause", "duration": ms })
                } else {
                    move_to(&pair[1], ms)
                });
            }
            steps.push(json!({ "type": "pointerUp", "button": 0 }));
            let steps = vec![steps; times].join(&json!({ "type": "pause", "duration": 80 }));
            json!({
                "type": "pointer",
                "id": format!("finger{finger}"),
                "parameters": { "pointerType": "touch" },
                "actions": steps,
            })
        });
        self.post("/actions", json!({ "actions": sources.collect::<Value>() })).await.map(drop)
    }

    /// The path of the element that has the keyboard.
    pub async fn active_element(&self) -> Result<Option<String>> {
        match self.get("/element/active").await {
            Err(failure) if failure.has_reason("no such element") => Ok(None),
            found => Ok(found?[ELEMENT].as_str().map(|id| format!("/element/{id}"))),
        }
    }

    pub async fn focused_rect(&self) -> Result<Option<Rect>> {
        let Some(element) = self.active_element().await? else { return Ok(None) };
        Ok(self
            .get(&format!("{element}/rect"))
            .await
            .ok()
            .and_then(|rect| serde_json::from_value(rect).ok()))
    }

    /// Posts to the element that has the keyboard.
    pub async fn post_to_focus(&self, verb: &str, body: Value) -> Result<()> {
        let element = self.active_element().await?.ok_or_else(|| {
            unsent(Failure::failed("No text field has the focus.").hint("`press` one first."))
        })?;
        self.post(&format!("{element}/{verb}"), body).await.map(drop)
    }
}
