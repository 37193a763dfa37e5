//! Holds requests back, to answer those that are mocked and to hear of sign-ins.

use base64::prelude::*;
use serde_json::{Value, json};
use std::sync::atomic::Ordering::Relaxed;
use tapdeck_core::commands::diagnosis::Mock;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::streams::RequestPattern;

use super::Web;
use crate::devtools::MOCK_HEADER;
use crate::{Answer, text_of, unsent};

pub struct MockRule {
    pattern: RequestPattern,
    status: u32,
    content_type: String,
    body: String,
}

pub const INTERCEPT: &str = "Fetch.enable";

impl Web {
    /// The browser tells of a sign-in only for a request that it has held back.
    pub(super) fn interception(&self) -> Value {
        let hears_sign_ins = self.is_unattended && !self.has_large_upload.load(Relaxed);
        let patterns = match self.mocks.lock().is_empty() {
            false => json!([{ "urlPattern": "*" }]),
            true if hears_sign_ins => {
                json!([{ "resourceType": "Document" }, { "resourceType": "XHR" }, { "resourceType": "Fetch" }])
            }
            true => json!([]),
        };
        json!({ "patterns": patterns, "handleAuthRequests": hears_sign_ins })
    }

    pub(super) async fn intercept(&self) -> Result<()> {
        self.impose(INTERCEPT, self.interception()).await
    }

    pub(super) async fn unmock(&self) -> Result<Answer> {
        let count = std::mem::take(&mut *self.mocks.lock()).len();
        self.intercept().await?;
        Ok(Answer::new(format!("Removed {}", tapdeck_core::text::plural(count, "mock"))))
    }

    pub(super) async fn mock(&self, mock: &Mock) -> Result<Answer> {
        if !(200..600).contains(&mock.status) {
            return Err(unsent(Failure::invalid("The status must be from 200 to 599.")));
        }
        let mock = MockRule {
            pattern: RequestPattern::new(&mock.method, &mock.url).map_err(unsent)?,
            status: mock.status,
            content_type: mock
                .content_type
                .as_deref()
                .unwrap_or("application/json")
                .replace(['\r', '\n'], ""),
            body: mock.body.clone(),
        };
        let answer = Answer::new(format!("{} now answers {}", mock.pattern, mock.status));
        self.mocks.lock().push(mock);
        self.intercept().await?;
        Ok(answer)
    }

    pub(super) fn answer_paused(&self, session: &str, params: &Value) {
        let request = &params["request"];
        let header = |name: &str| request["headers"][name].as_str();
        // Before a request to another origin, the browser asks whether it may send it.
        let asked =
            header("Access-Control-Request-Method").filter(|_| request["method"] == "OPTIONS");
        let (mocks, method) = (self.mocks.lock(), asked.unwrap_or(text_of(&request["method"])));
        let Some(mock) =
            mocks.iter().rfind(|mock| mock.pattern.matches(method, text_of(&request["url"])))
        else {
            return self.cdp.cast(
                session,
                "Fetch.continueRequest",
                json!({ "requestId": params["requestId"] }),
            );
        };
        let mut fields = vec![
            ("Content-Type", mock.content_type.as_str()),
            (MOCK_HEADER, "1"),
            ("Cache-Control", "no-store"),
        ];
        if let Some(origin) = header("Origin") {
            fields.extend([
                ("Access-Control-Allow-Origin", origin),
                ("Access-Control-Allow-Credentials", "true"),
            ]);
        }
        if asked.is_some() {
            let names = header("Access-Control-Request-Headers").unwrap_or_default();
            let allowed =
                [("Access-Control-Allow-Methods", method), ("Access-Control-Allow-Headers", names)];
            fields.extend(allowed.into_iter().chain([("Access-Control-Max-Age", "0")]));
        }
        let (status, body) =
            if asked.is_some() { (204, "") } else { (mock.status, mock.body.as_str()) };
        let fields: Vec<Value> = fields
            .into_iter()
            .map(|(name, value)| json!({ "name": name, "value": value }))
            .collect();
        let body = BASE64_STANDARD.encode(body);
        let answer = json!({
            "requestId": params["requestId"],
            "responseCode": status,
            "responsePhrase": "Mocked",
            "responseHeaders": fields,
            "body": body,
        });
        self.cdp.cast(session, "Fetch.fulfillRequest", answer);
    }
}
