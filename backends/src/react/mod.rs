//! React: the components of any React app, and React Native's dev server.

mod metro;
mod server;
mod stacks;

use serde_json::{Value, json};

use tapdeck_core::components::Components;
use tapdeck_core::failure::{Failure, Result};

pub use self::metro::Metro;
pub use self::server::DevServer;
use crate::{Answer, text_of};

const READER: &str = include_str!("components.js");

/// `evaluate` sends `Runtime.evaluate` to the app's own JavaScript world.
pub async fn components(
    query: &str,
    evaluate: impl AsyncFnOnce(Value) -> Result<Value>,
) -> Result<Answer> {
    let expression =
        format!("(function () {{\n{READER}\nreturn JSON.stringify(readComponents());\n}})()");
    let answer = evaluate(json!({ "expression": expression, "returnByValue": true })).await?;
    let found: Option<Components> = serde_json::from_str(text_of(&answer["result"]["value"]))
        .map_err(|_| {
            let reason = text_of(&answer["exceptionDetails"]["exception"]["description"])
                .lines()
                .next()
                .unwrap_or_default();
            Failure::failed(format!("The components could not be read: {reason}"))
                .hint("They need a development build of React.")
        })?;
    let found = found.ok_or_else(|| {
        Failure::failed("No React tree was found in the app.")
            .hint("React Native needs a debug build; frames are not searched.")
    })?;
    let found = found.matching(query);
    let lines: Vec<String> = found.lines().collect();
    let text = if lines.is_empty() { "No component matches.".into() } else { lines.join("\n") };
    Ok(Answer::new(text).with(json!(found)))
}
