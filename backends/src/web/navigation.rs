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

/// A page that has not answered for this long is taken to be stuck.
const ANSWERS_WITHIN: Duration = Duration::from_secs(3);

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
        self.dialog().is_none() && self.tab().is_ok_and(|tab| stages.contains(&tab.loading))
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
        if let Some(held) = self.held_by_dialog() {
            return Ok(held);
        }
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
        self.until_arrived().await;
        Ok(outcome)
    }

    pub(super) async fn until_arrived(&self) {
        // The page answers only once the new document has replaced the old.
        let _ = self.catch_up().await;
        self.until(OPEN_WITHIN, |state| !state.is_at(&[Loading::Started])).await;
        self.until(LOADED_WITHIN, |state| !state.is_at(&[Loading::Parsed])).await;
    }

    fn held_by_dialog(&self) -> Option<Answer> {
        let state = self.state.borrow();
        let dialog = state
            .dialog()
            .filter(|dialog| dialog.kind == "beforeunload" || dialog.kind == Dialog::SIGN_IN)?;
        let said = if dialog.kind == Dialog::SIGN_IN {
            "The server asks first"
        } else {
            "The page asks first"
        };
        Some(Answer {
            is_held: true,
            ..Answer::new(format!("{said}, and nothing has loaded yet."))
        })
    }

    /// Ends a page whose script runs without end, or opens one dialog after another.
    pub(super) async fn end_if_stuck(&self, dismisses_dialog: bool) {
        let Ok(session) = self.session() else { return };
        let is_blocked = self.state.borrow().tab().is_ok_and(|tab| {
            tab.dialog.as_ref().is_some_and(|dialog| dialog.kind != "beforeunload")
        });
        if is_blocked && dismisses_dialog {
            let _ = self
                .cdp
                .call(&session, "Page.handleJavaScriptDialog", json!({ "accept": false }))
                .await;
            self.until(ANSWERS_WITHIN, |state| state.dialog().is_none()).await;
        } else if self.state.borrow().dialog().is_some()
            || self
                .state
                .borrow()
                .tab()
                .is_ok_and(|tab| tab.crashed || tab.awaits_server || tab.url == "about:blank")
        {
            return;
        }
        let patience =
            ANSWERS_WITHIN.saturating_sub(self.cdp.longest_wait(&session)).max(STARTS_WITHIN);
        // Unlike most calls, an evaluation waits for the script that is running.
        let asking = self.call("Runtime.evaluate", json!({ "expression": "0" }));
        match tokio::time::timeout(patience, asking).await {
            Ok(Err(failure)) if failure.has_reason(Dialog::REASON) && is_blocked => {}
            Ok(_) => return,
            Err(_) => {}
        }
        self.state.send_modify(|state| {
            if let Some(tab) = state.tab_of(&session) {
                tab.is_being_revived = true;
            }
        });
        self.cdp.cast(&session, "Page.crash", json!({}));
        self.until(ANSWERS_WITHIN, |state| state.tab().is_ok_and(|tab| tab.crashed)).await;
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
        let went = || Answer::new(format!("Went back to {}", text_of(&earlier["url"])));
        Ok(self.held_by_dialog().unwrap_or_else(went))
    }

    pub(super) async fn reload(&self) -> Result<Answer> {
        self.navigate("Page.reload", json!({})).await?;
        if let Some(held) = self.held_by_dialog() {
            return Ok(held);
        }
        let url: Option<String> =
            async { self.evaluate(&self.main_world().await?, "location.protocol").await }
                .await
                .ok();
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
        let own =
            self.state.borrow().tab().map(|tab| (tab.dialog.clone(), tab.usual_answer.clone()));
        let (Some(dialog), usual) = own.map_err(unsent)? else {
            return self.answer_prompt(answer).await;
        };
        let params = json!({ "accept": answer.accepts, "promptText": answer.text.as_ref().unwrap_or(&usual) });
        self.cdp.call(&self.session()?, "Page.handleJavaScriptDialog", params).await?;
        if dialog.kind == "beforeunload" && answer.accepts {
            self.until(STARTS_WITHIN, |state| state.is_at(&[Loading::Started, Loading::Parsed]))
                .await;
            self.until_arrived().await;
        }
        Ok(answered(&dialog, answer))
    }
}

pub(super) fn answered(dialog: &Dialog, answer: &DialogAnswer) -> Answer {
    let verb = if answer.accepts { "Accepted" } else { "Dismissed" };
    Answer::new(format!("{verb} {dialog}")).confirmed(true)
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
