//! Going to a page, waiting for it to arrive, and answering its dialogs.

use std::time::Duration;

use serde_json::{Value, json};
use tapdeck_core::commands::device::{DialogAnswer, Open};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::feed::Dialog;
use tapdeck_core::text;

use super::Web;
use super::tabs::{Loading, State};
use crate::text_of;
use crate::{Answer, unsent};

const OPEN_WITHIN: Duration = Duration::from_secs(30);
/// A requested navigation that has not started by now was declined, as a `mailto:` link is.
const STARTS_WITHIN: Duration = Duration::from_millis(500);
/// After this long, a page that is still streaming in is read as it is.
const PARSED_WITHIN: Duration = Duration::from_secs(2);
/// One slow picture must not hold up `open`.
const LOADED_WITHIN: Duration = Duration::from_secs(2);

/// The URL that a user means by `localhost:3000`, `:3000` or `example.com/cart`.
pub fn address(written: &str) -> String {
    let host = written.split(['/', '?', '#']).next().unwrap_or_default();
    let (name, port) =
        host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).unwrap_or((host, ""));
    match name {
        "" if !port.is_empty() => format!("http://localhost{written}"),
        _ if name.contains(':') && !name.starts_with('[') => written.into(),
        _ if !port.is_empty()
            || name.ends_with("localhost")
            || name.parse::<std::net::IpAddr>().is_ok() =>
        {
            format!("http://{written}")
        }
        _ => format!("https://{written}"),
    }
}

impl State {
    fn is_at(&self, stages: &[Loading]) -> bool {
        self.tab().is_ok_and(|tab| tab.dialog.is_none() && stages.contains(&tab.loading))
    }
}

impl Web {
    pub(super) fn is_leaving(&self) -> bool {
        self.state.borrow().is_at(&[Loading::Requested, Loading::Started])
    }

    pub(super) async fn until_leaving(&self) {
        let _ = self.state.subscribe().wait_for(|state| state.is_at(&[Loading::Started])).await;
    }

    /// Waits out a navigation, so that nobody reads or presses a page that is about to go.
    pub(super) async fn let_page_arrive(&self) {
        for (stage, limit, assumed) in [
            (Loading::Requested, STARTS_WITHIN, Loading::Done),
            (Loading::Started, PARSED_WITHIN, Loading::Parsed),
        ] {
            if !self.until(limit, |state| !state.is_at(&[stage])).await {
                let session = self.session().unwrap_or_default();
                self.state.send_modify(|state| {
                    if let Some(tab) = state.tab_of(&session) {
                        tab.loading = assumed;
                    }
                });
            }
        }
    }

    pub(super) async fn open(&self, open: &Open, timeout: Option<Duration>) -> Result<Answer> {
        if open.as_phone {
            self.emulate(super::emulation::PHONE, true).await?;
        }
        let Some(url) = open.address().map(address) else {
            return Ok(Answer::new(format!("Attached to {}", self.state.borrow().tab()?.url))
                .confirmed(true));
        };
        if self.session().is_err() {
            self.new_tab().await.map_err(unsent)?;
        }
        let was_blank = self.state.borrow().tab()?.url == "about:blank";
        let limit = timeout.unwrap_or(OPEN_WITHIN);
        let Ok(outcome) =
            tokio::time::timeout(limit, self.navigate("Page.navigate", json!({ "url": url })))
                .await
        else {
            self.cdp.cast(&self.session()?, "Page.stopLoading", json!({}));
            return Err(Failure::failed(format!(
                "{url} did not answer within {} ms.",
                limit.as_millis()
            ))
            .hint("Check the server, or raise --timeout."));
        };
        if let Some(error) = outcome?["errorText"].as_str() {
            return Err(unsent(unreachable(&url, error)));
        }
        if was_blank {
            self.cdp.cast(&self.session()?, "Page.resetNavigationHistory", json!({}));
        }
        Ok(Answer::new(format!("Opened {url}")).confirmed(true))
    }

    async fn navigate(&self, method: &str, params: Value) -> Result<Value> {
        if let Some(dialog) = self.state.borrow().dialog() {
            return Err(unsent(dialog.in_the_way()));
        }
        let outcome = match self.call(method, params).await {
            Err(failure) if failure.has_reason(Dialog::REASON) => return Ok(Value::Null),
            outcome => outcome?,
        };
        // The page answers only once the new document has replaced the old.
        let _ = self.catch_up().await;
        self.until(OPEN_WITHIN, |state| !state.is_at(&[Loading::Started])).await;
        self.until(LOADED_WITHIN, |state| !state.is_at(&[Loading::Parsed])).await;
        Ok(outcome)
    }

    pub(super) async fn back(&self) -> Result<Answer> {
        let history = self.call("Page.getNavigationHistory", json!({})).await.map_err(unsent)?;
        let earlier = history["currentIndex"]
            .as_u64()
            .and_then(|index| index.checked_sub(1))
            .map(|index| &history["entries"][index as usize]);
        let earlier = earlier.filter(|entry| entry["url"] != "about:blank");
        let earlier = earlier.ok_or_else(|| {
            unsent(Failure::failed("There is no page to go back to.").hint("`open` a URL instead."))
        })?;
        self.navigate("Page.navigateToHistoryEntry", json!({ "entryId": earlier["id"] })).await?;
        Ok(Answer::new(format!("Went back to {}", text_of(&earlier["url"]))))
    }

    pub(super) async fn reload(&self) -> Result<Answer> {
        self.navigate("Page.reload", json!({})).await?;
        if self.state.borrow().dialog().is_some() {
            return Ok(Answer::new("The page asks first, and has not reloaded yet."));
        }
        let url: Option<String> =
            self.evaluate(&self.main_world().await?, "location.protocol").await.ok();
        if url.as_deref() == Some("chrome-error:") {
            return Err(Failure::failed("The page did not load again.")
                .hint("Check that its server is running."));
        }
        Ok(Answer::new("Reloaded"))
    }

    pub(super) fn app_state(&self) -> Result<Answer> {
        let url = self.state.borrow().tab()?.url.clone();
        Ok(Answer::new(&url).with(json!({ "url": url })))
    }

    pub(super) async fn answer_dialog(&self, answer: &DialogAnswer) -> Result<Answer> {
        let dialog = self.state.borrow().dialog().cloned().ok_or_else(crate::no_dialog)?;
        let (accept, usual) = (answer.accepts, self.state.borrow().tab()?.usual_answer.clone());
        let params =
            json!({ "accept": accept, "promptText": answer.text.as_ref().unwrap_or(&usual) });
        self.cdp.call(&self.session()?, "Page.handleJavaScriptDialog", params).await?;
        let verb = if accept { "Accepted" } else { "Dismissed" };
        Ok(Answer::new(format!("{verb} {dialog}")).confirmed(true))
    }
}

fn unreachable(url: &str, error: &str) -> Failure {
    let hint = match error.trim_start_matches("net::ERR_") {
        "CONNECTION_REFUSED" => "Start the app's server, or check the port.",
        "NAME_NOT_RESOLVED" => "Check the spelling of the host.",
        "SSL_PROTOCOL_ERROR" => "If the server does not speak HTTPS, write http:// in front.",
        "SOCKS_CONNECTION_FAILED" => {
            "Check the address. If it is on the server itself, its owner must name it with \
             --allow-origin."
        }
        "UNSAFE_PORT" => "Browsers refuse this port; serve the app on another.",
        "ABORTED" => "The address is a download or has no content; open a page.",
        certificate if certificate.starts_with("CERT_") => {
            "The system must trust the server's certificate."
        }
        _ => "Check the address, and that the server is running.",
    };
    Failure::failed(format!("{} did not load: {error}.", text::clean(url))).hint(hint)
}
