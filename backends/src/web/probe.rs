//! Calls into the probe, the script of ours that runs beside each document.

use crate::devtools::console::OWN_SCRIPT;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tapdeck_core::failure::{Failure, Result};

use super::Web;
use super::page_tree::Serial;

pub const WORLD: &str = "tapdeck";
pub const BINDING: &str = "tapdeckTell";
pub const SOURCE: &str = concat!(
    "(() => { 'use strict'; if (Object.hasOwn(globalThis, 'tapdeck')) return;\n",
    include_str!("probe/facts.js"),
    include_str!("probe/activity.js"),
    include_str!("probe/causes.js"),
    include_str!("probe/editors.js"),
    include_str!("probe/look.js"),
    include_str!("probe/aim.js"),
    include_str!("probe/start.js"),
    "})()"
);

/// What runs in the app's own world. Stack traces name it by this address.
pub fn page_source(asks_for_the_browser: bool) -> String {
    let prompts = if asks_for_the_browser { include_str!("page/prompts.js") } else { "" };
    let pasting = include_str!("page/pasting.js");
    let (channel, descent) = (include_str!("page/channel.js"), include_str!("page/descent.js"));
    format!(
        "(() => {{ 'use strict';\n{channel}{descent}{prompts}{pasting}}})()\n//# sourceURL={OWN_SCRIPT}"
    )
}

/// The isolated world of one document.
#[derive(Clone, Debug)]
pub struct World {
    pub serial: Serial,
    pub session: String,
    pub context: i64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Evaluated {
    result: Remote,
    exception_details: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Remote {
    #[serde(default)]
    value: Value,
    pub object_id: Option<String>,
}

impl Web {
    /// Calls one of the functions that `probe/start.js` names.
    pub(super) async fn probe<T: DeserializeOwned>(
        &self,
        world: &World,
        function: &str,
        arguments: Value,
    ) -> Result<T> {
        self.evaluate(world, &format!("tapdeck.{function}(...{arguments})")).await
    }

    pub(super) async fn evaluate<T: DeserializeOwned>(
        &self,
        world: &World,
        expression: &str,
    ) -> Result<T> {
        let value = self.run_script(world, expression, true).await?.value;
        serde_json::from_value(value).map_err(|error| {
            Failure::unexpected(format!("The page's answer could not be read: {error}."))
        })
    }

    /// A handle to an element, for the DevTools methods that need one. It is absent if the element
    /// is gone.
    pub(super) async fn handle(&self, world: &World, id: u32) -> Result<Option<String>> {
        Ok(self.run_script(world, &format!("tapdeck.nodeById({id})"), false).await?.object_id)
    }

    async fn run_script(&self, world: &World, expression: &str, by_value: bool) -> Result<Remote> {
        let params = json!({
            "expression": expression,
            "contextId": world.context,
            "returnByValue": by_value,
            "awaitPromise": true,
            "objectGroup": WORLD,
        });
        let evaluated: Evaluated = self
            .unless_blocked(self.cdp.call_as(&world.session, "Runtime.evaluate", params))
            .await?;
        let Some(thrown) = evaluated.exception_details else { return Ok(evaluated.result) };
        let reason = thrown["exception"]["description"]
            .as_str()
            .or(thrown["text"].as_str())
            .unwrap_or_default();
        Err(Failure::unexpected(format!(
            "The page refused: {}.",
            reason.lines().next().unwrap_or_default().trim_end_matches('.')
        )))
    }
}
