//! Gives files to a file input, or to the chooser that a control opens.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::try_join_all;
use serde_json::{Value, json};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::geometry::Point;
use tapdeck_core::streams::LARGEST_BODY;
use tapdeck_core::tree::Key;

use super::Web;
use super::input::interrupted;
use super::prompts::{Asker, Prompt};
use super::tabs::State;
use crate::{Button, Receipt, unsent};

pub const INTERCEPT: &str = "Page.setInterceptFileChooserDialog";
const CHOOSER_WITHIN: Duration = Duration::from_secs(2);

fn chooser(state: &State) -> Option<(String, Value, bool)> {
    state.prompts().find_map(|Prompt { session, asker, .. }| match asker {
        Asker::FileInput { node, takes_several } => {
            Some((session.clone(), node.clone(), *takes_several))
        }
        Asker::Page { .. } | Asker::Server { .. } => None,
    })
}

impl Web {
    pub(super) async fn upload(
        &self,
        control: Key,
        at: Option<Point>,
        files: &[String],
    ) -> Result<Receipt> {
        let (world, id) = self.home_of(control).await.map_err(unsent)?;
        let files = self.within_reach(files).await.map_err(unsent)?;
        let Some(at) = at else {
            let Some(object) = self.handle(&world, id).await.map_err(unsent)? else {
                return Ok(Receipt::HeldBack);
            };
            return self
                .give_files(&world.session, json!({ "objectId": object, "files": files }))
                .await;
        };
        let intercept =
            |enabled: bool| self.cdp.call(&world.session, INTERCEPT, json!({ "enabled": enabled }));
        intercept(true).await.map_err(unsent)?;
        let receipt = self.press(at, Some(control), Button::Primary, false, Duration::ZERO).await;
        let has_opened = receipt == Ok(Receipt::Delivered)
            && self.until(CHOOSER_WITHIN, |state| chooser(state).is_some()).await;
        drop(intercept(self.is_unattended));
        match receipt? {
            Receipt::HeldBack => Ok(Receipt::HeldBack),
            Receipt::Delivered if has_opened => self.fill_chooser(&files).await,
            Receipt::Delivered => {
                Err(Failure::failed("The control was pressed, but opened no file chooser.")
                    .hint("Name the file input, or the button that opens it."))
            }
        }
    }

    pub(super) async fn choose_files(&self, files: &[String]) -> Result<Receipt> {
        self.fill_chooser(&self.within_reach(files).await.map_err(unsent)?).await
    }

    /// Gives the paths that the browser can read.
    async fn within_reach(&self, files: &[String]) -> Result<Vec<String>> {
        let is_large = |file: &String| {
            std::fs::metadata(file)
                .is_ok_and(|found| found.is_dir() || found.len() > LARGEST_BODY as u64)
        };
        if files.iter().any(is_large) && !self.has_large_upload.swap(true, Relaxed) {
            self.intercept().await?;
        }
        let browser = self.browser.lock().clone();
        match browser.as_ref().and_then(|browser| browser.grid_session.as_ref()) {
            Some(grid_session) => {
                try_join_all(files.iter().map(|file| grid_session.carry(file))).await
            }
            None => Ok(files.to_vec()),
        }
    }

    async fn fill_chooser(&self, files: &[String]) -> Result<Receipt> {
        let Some((session, node, takes_several)) = chooser(&self.state.borrow()) else {
            return Ok(Receipt::HeldBack);
        };
        if files.len() > 1 && !takes_several {
            return Err(Failure::invalid("This input takes one file.").hint("Give it one."));
        }
        self.state.send_modify(|state| drop(state.take_chooser()));
        self.give_files(&session, json!({ "backendNodeId": node, "files": files })).await
    }

    async fn give_files(&self, session: &str, params: Value) -> Result<Receipt> {
        match self.unless_blocked(self.cdp.call(session, "DOM.setFileInputFiles", params)).await {
            Err(failure) if !interrupted(&failure) => Err(failure),
            _ => Ok(Receipt::Delivered),
        }
    }
}
