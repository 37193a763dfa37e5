//! Sessions from Selenium Grid, Appium or a vendor. A browser is driven over its DevTools address, and a phone over WebDriver.

mod appium;

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::*;
use serde_json::{Value, json};
use tapdeck_core::failure::{Failure, Result};
use tokio::sync::oneshot;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::native::{Native, links};
use crate::web::{Browser, Web};
use crate::webdriver::WebDriver;
use crate::{Backend, SharedSink, text_of};

/// Appium ends a session after a minute without a command.
const KEPT_ALIVE_EVERY: Duration = Duration::from_secs(20);
const GIVEN_BACK_WITHIN: Duration = Duration::from_secs(10);

/// A session of the grid. It is given back when this is dropped, at the latest.
pub struct Rental {
    pub session: WebDriver,
    granted: Value,
    wanted: CancellationToken,
    given_back: CancellationToken,
    _guard: DropGuard,
}

impl Rental {
    /// The request runs on by itself, so that a session which comes too late is still given back.
    async fn take(grid: WebDriver, capabilities: Value) -> Result<Self> {
        let (granting, granted) = oneshot::channel();
        tokio::spawn(async move {
            let (session, granted) = match grid.begin(capabilities).await {
                Ok(begun) => begun,
                Err(failure) => return drop(granting.send(Err(failure))),
            };
            let (wanted, given_back) = (CancellationToken::new(), CancellationToken::new());
            let rental = Self {
                session: session.clone(),
                granted,
                _guard: wanted.clone().drop_guard(),
                wanted: wanted.clone(),
                given_back: given_back.clone(),
            };
            drop(granting.send(Ok(rental)));
            while tokio::time::timeout(KEPT_ALIVE_EVERY, wanted.cancelled()).await.is_err() {
                wanted.run_until_cancelled(session.get("/timeouts")).await;
            }
            let _ = tokio::time::timeout(GIVEN_BACK_WITHIN, session.end()).await;
            given_back.cancel();
        });
        granted.await.map_err(|_| Failure::failed("The grid gave no session."))?
    }

    pub async fn give_back(&self) {
        self.wanted.cancel();
        self.given_back.cancelled().await;
    }

    /// Copies a file to the browser's machine, and gives its path there.
    pub async fn carry(&self, path: &str) -> Result<String> {
        let zipping = || {
            let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
            zip.start_file(path.rsplit('/').next().unwrap_or(path), zip::write::SimpleFileOptions::default())?;
            zip.write_all(&std::fs::read(path)?)?;
            std::io::Result::Ok(zip.finish()?.into_inner())
        };
        let zip = zipping().map_err(|error| Failure::failed(format!("Cannot read {path}: {error}.")))?;
        self.session
            .post("/se/file", json!({ "file": BASE64_STANDARD.encode(zip) }))
            .await
            .map(|there| text_of(&there).into())
    }
}

/// `capabilities` is a JSON object: the capabilities themselves, or WebDriver's `alwaysMatch` and `firstMatch`.
pub async fn connect(url: &str, capabilities: Option<&str>, sink: SharedSink) -> Result<Arc<dyn Backend>> {
    let mut wanted =
        Value::Object(links::json_object("capabilities", capabilities.unwrap_or(r#"{"browserName":"chrome"}"#))?);
    wanted = wanted.get("capabilities").cloned().unwrap_or(wanted);
    if wanted.get("alwaysMatch").or(wanted.get("firstMatch")).is_none() {
        wanted = json!({ "alwaysMatch": wanted });
    }
    let rental = Rental::take(WebDriver::at(url)?, wanted).await?;
    if let Some(devtools) = rental.granted["se:cdp"].as_str().map(String::from) {
        return Ok(Web::start(Browser::rent(&devtools, rental).await?, sink).await?);
    }
    if rental.granted.get("automationName").or(rental.granted.get("appium:automationName")).is_none() {
        rental.give_back().await;
        return Err(Failure::unsupported("The grid's session has no DevTools address, and is not Appium's.")
            .hint("Ask for Chrome or Edge, on a grid with CDP enabled."));
    }
    Ok(Native::over(Arc::new(appium::Appium::new(rental, &sink)), sink))
}
