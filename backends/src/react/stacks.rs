//! Turns places in the bundle into places in the source, through Metro.

use std::sync::LazyLock;
use std::time::Duration;

use itertools::Itertools;
use serde_json::{Value, json};
use tapdeck_core::text;

use crate::{http, text_of};

const ANSWERS_WITHIN: Duration = Duration::from_secs(3);

static FRAME: LazyLock<regex::Regex> =
    LazyLock::new(|| text::pattern(r"^at (.*?) \((?:address at )?(https?://.*):(\d+):(\d+)\)$"));

/// Leaves the stack as it is if Metro does not answer.
pub async fn symbolicate(server: &str, detail: &str) -> Option<String> {
    let (frames, others): (Vec<&str>, Vec<&str>) =
        detail.lines().partition(|line| FRAME.is_match(line));
    let stack = frames.iter().filter_map(|line| {
        let (_, [method, file, line, column]) = FRAME.captures(line)?.extract();
        // Metro counts lines from 1 and columns from 0.
        let (line, column) =
            (line.parse::<u64>().ok()?, column.parse::<u64>().ok()?.saturating_sub(1));
        Some(json!({ "methodName": method, "file": file, "lineNumber": line, "column": column }))
    });
    let stack = Some(stack.collect::<Vec<_>>()).filter(|stack| !stack.is_empty())?;
    let request =
        http::direct().post(format!("{server}/symbolicate")).json(&json!({ "stack": stack }));
    let answer: Value = request.timeout(ANSWERS_WITHIN).send().await.ok()?.json().await.ok()?;
    let telling =
        answer["stack"].as_array()?.iter().filter(|frame| frame["collapse"] != true).map(|frame| {
            let column = frame["column"].as_u64().unwrap_or_default() + 1;
            format!(
                "at {} ({}:{}:{column})",
                text_of(&frame["methodName"]),
                text_of(&frame["file"]),
                frame["lineNumber"]
            )
        });
    Some(others.into_iter().map(String::from).chain(telling).join("\n"))
}
