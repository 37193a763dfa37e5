//! The session as files for other eyes: an export for `tapdeck view`, and HAR.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::*;
use serde_json::{Value, json};
use tapdeck_backends::{Framing, Scrutiny, now};
use tapdeck_core::feed::{Export, Moment};
use tapdeck_core::streams::{Body, Headers, Request};
use tapdeck_core::tree::{Patch, Tree};

use crate::{Session, history};

const ANSWERS_WITHIN: Duration = Duration::from_secs(8);
const STUCK_ANSWERS_WITHIN: Duration = Duration::from_millis(500);

impl Session {
    /// A device that no longer answers still leaves everything up to then.
    pub(super) async fn export(&self) -> Export {
        // What the session has kept matters most when the app no longer answers.
        let patience = if self.is_stuck() { STUCK_ANSWERS_WITHIN } else { ANSWERS_WITHIN };
        let seeing = async {
            let _ = self.look(Scrutiny::Everything).await;
            self.backend().screenshot(Framing::default()).await.ok()
        };
        let picture = tokio::time::timeout(patience, seeing).await.ok().flatten();
        let picture = picture.map(|png| BASE64_STANDARD.encode(png).into());
        let (status, script) = (self.status(), self.recorder.lock().script.document().clone());
        let mut history = self.store.history();
        history.count_changes();
        let last = history::KeptMoment {
            step: 0,
            until: now(),
            tree: history.tree.clone(),
            picture: picture.or(history.picture.clone()),
        };
        let mut earlier = Arc::<Tree>::default();
        let moments = history.moments.iter().chain([&last]).map(|moment| {
            let tree = Patch::between(&earlier, &moment.tree);
            earlier = moment.tree.clone();
            Moment { step: moment.step, until: moment.until, tree, picture: moment.picture.clone() }
        });
        let export = Export {
            tapdeck_export: Export::VERSION,
            moments: moments.collect(),
            steps: history.steps.iter().cloned().collect(),
            dropped_logs: history.logs.first() - history.logs_cleared,
            logs: history.logs.iter().cloned().collect(),
            requests: history.requests.iter().cloned().collect(),
            samples: history.samples.iter().copied().collect(),
            status,
            script,
        };
        drop(history);
        self.store.masked(export)
    }
}

/// HAR 1.2. The requests must already be masked.
pub fn har(requests: &[Request]) -> Value {
    let creator = json!({ "name": "tapdeck", "version": env!("CARGO_PKG_VERSION") });
    json!({
        "log": {
            "version": "1.2",
            "creator": creator,
            "entries": requests.iter().map(entry).collect::<Vec<_>>(),
        },
    })
}

fn entry(request: &Request) -> Value {
    let exchange = request.exchange.clone().unwrap_or_default();
    let pairs = |pairs: &Headers| {
        pairs
            .iter()
            .map(|(name, value)| json!({ "name": name, "value": value }))
            .collect::<Vec<_>>()
    };
    let query: Headers = url::Url::parse(&request.url)
        .map(|url| url.query_pairs().into_owned().collect())
        .unwrap_or_default();
    let total = request.duration_ms.unwrap_or_default();
    let waited = request.waited_ms.unwrap_or(total).min(total);
    let mut entry = json!({
        "startedDateTime": jiff::Timestamp::from_millisecond(request.at)
            .unwrap_or_default()
            .to_string(),
        "time": total,
        "request": {
            "method": request.method,
            "url": request.url,
            "httpVersion": "",
            "cookies": [],
            "headersSize": -1,
            "bodySize": -1,
            "headers": pairs(&exchange.request_headers),
            "queryString": pairs(&query),
        },
        "response": {
            "status": request.status.unwrap_or_default(),
            "statusText": request.error.as_deref().unwrap_or_default(),
            "httpVersion": "",
            "cookies": [],
            "headersSize": -1,
            "bodySize": -1,
            "headers": pairs(&exchange.response_headers),
            "redirectURL": request.redirected_to.as_deref().unwrap_or_default(),
            "content": { "size": request.size, "mimeType": request.mime_type },
        },
        "cache": {},
        "timings": { "send": 0, "wait": waited, "receive": total - waited },
    });
    if let Some(text) = exchange.request_body.as_ref().and_then(Body::text) {
        let kind = exchange
            .request_headers
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case("content-type"));
        entry["request"]["postData"] =
            json!({ "mimeType": kind.map_or("", |(_, value)| value), "text": text });
    }
    match &exchange.response_body {
        Some(Body::Text(text)) => entry["response"]["content"]["text"] = text.as_str().into(),
        Some(omitted) => entry["response"]["content"]["comment"] = omitted.to_string().into(),
        None => {}
    }
    entry
}
