//! Sessions from Selenium Grid, Appium or a vendor. A browser is driven over its DevTools address,
//! and a phone over WebDriver.

mod appium;

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::*;
use serde_json::{Value, json};
use tapdeck_core::failure::{Failure, Result};
use tokio::sync::{oneshot, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::native::{Native, arguments};
use crate::web::{Browser, Web};
use crate::webdriver::WebDriver;
use crate::{Backend, SharedSink, WireLog, text_of};

/// Appium ends a session after a minute without a command.
const KEPT_ALIVE_EVERY: Duration = Duration::from_secs(20);
const GIVEN_BACK_WITHIN: Duration = Duration::from_secs(10);

/// A session of the grid. It is given back when this is dropped, at the latest.
pub struct GridSession {
    pub session: WebDriver,
    granted: Value,
    wanted: CancellationToken,
    given_back: watch::Receiver<Option<Result<()>>>,
    _guard: DropGuard,
}

impl GridSession {
    /// The request runs on by itself, so that a session which comes too late is still given back.
    async fn take(grid: WebDriver, capabilities: Value) -> Result<Self> {
        let (granting, granted) = oneshot::channel();
        tokio::spawn(async move {
            let (session, granted) = match grid.begin(capabilities).await {
                Ok(begun) => begun,
                Err(failure) => return drop(granting.send(Err(failure))),
            };
            let (wanted, (giving_back, given_back)) =
                (CancellationToken::new(), watch::channel(None));
            let grid_session = Self {
                session: session.clone(),
                granted,
                _guard: wanted.clone().drop_guard(),
                wanted: wanted.clone(),
                given_back,
            };
            drop(granting.send(Ok(grid_session)));
            while tokio::time::timeout(KEPT_ALIVE_EVERY, wanted.cancelled()).await.is_err() {
                wanted.run_until_cancelled(session.get("/timeouts")).await;
            }
            giving_back.send_replace(Some(end(&session).await));
        });
        granted.await.map_err(|_| {
            Failure::failed("The grid gave no session.")
                .hint("Check the file of --capabilities against the grid's docs.")
        })?
    }

    pub async fn give_back(&self) -> Result<()> {
        self.wanted.cancel();
        self.given_back
            .clone()
            .wait_for(Option::is_some)
            .await
            .ok()
            .and_then(|ended| ended.clone())
            .unwrap_or(Ok(()))
    }

    /// Copies a file to the browser's machine, and gives its path there.
    pub async fn carry(&self, path: &str) -> Result<String> {
        let zipping = || {
            let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
            zip.start_file(
                path.rsplit('/').next().unwrap_or(path),
                zip::write::SimpleFileOptions::default(),
            )?;
            zip.write_all(&std::fs::read(path)?)?;
            std::io::Result::Ok(zip.finish()?.into_inner())
        };
        let zip = zipping().map_err(|error| {
            Failure::failed(format!("Cannot read {path}: {error}."))
                .hint("Check the path and its permissions.")
        })?;
        self.session
            .post("/se/file", json!({ "file": BASE64_STANDARD.encode(zip) }))
            .await
            .map(|there| text_of(&there).into())
    }
}

async fn end(session: &WebDriver) -> Result<()> {
    let ending = async {
        match session.end().await {
            Err(failure) if !failure.has_reason(crate::webdriver::NO_SESSION) => {
                session.end().await.map(drop)
            }
            _ => Ok(()),
        }
    };
    let ended = tokio::time::timeout(GIVEN_BACK_WITHIN, ending).await;
    ended.unwrap_or_else(|_| Err(Failure::failed("It did not answer."))).map_err(|failure| {
        Failure::failed(format!("The grid has not taken its session back. {failure}"))
            .hint("End it in the grid's own console, or wait for the grid's timeout.")
    })
}

/// `capabilities` is a JSON object: the capabilities themselves, or WebDriver's `alwaysMatch` and
/// `firstMatch`.
pub async fn connect(
    url: &str,
    capabilities: Option<&str>,
    sink: SharedSink,
    wire: &WireLog,
) -> Result<Arc<dyn Backend>> {
    let mut wanted = Value::Object(arguments::json_object(
        "capabilities",
        capabilities.unwrap_or(r#"{"browserName":"chrome"}"#),
    )?);
    wanted = wanted.get("capabilities").cloned().unwrap_or(wanted);
    if wanted.get("alwaysMatch").or(wanted.get("firstMatch")).is_none() {
        wanted = json!({ "alwaysMatch": wanted });
    }
    let grid_session = GridSession::take(WebDriver::at(url, wire)?, wanted).await?;
    if let Some(devtools) = grid_session.granted["se:cdp"].as_str().map(String::from) {
        return Ok(Web::start(Browser::on_grid(&devtools, grid_session, wire).await?, sink).await?);
    }
    if grid_session
        .granted
        .get("automationName")
        .or(grid_session.granted.get("appium:automationName"))
        .is_none()
    {
        grid_session.give_back().await?;
        return Err(Failure::unsupported(
            "The grid's session has no DevTools address, and is not Appium's.",
        )
        .hint("Ask for Chrome or Edge, on a grid with CDP enabled."));
    }
    Ok(Native::over(Arc::new(appium::Appium::new(grid_session, &sink)), sink))
}
