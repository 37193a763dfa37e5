//! `batch`: several commands from JSON, all checked before the first runs.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tapdeck_core::commands::{Action, Effect};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::script::LARGEST_SCRIPT;

use super::Printer;
use crate::client::Client;
use crate::files;
use crate::protocol::{Manner, Output};

const MOST_STEPS: usize = 1_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    command: String,
    #[serde(default)]
    input: Map<String, Value>,
}

pub fn run(batch: &Action, client: &mut Client, printer: &mut Printer) -> Result<Output> {
    let source = match (batch.get("steps"), batch.get("steps-file")) {
        (Some(steps), None) => steps.into(),
        (None, Some(path)) => files::read_text(&files::absolute(path)?, LARGEST_SCRIPT)?,
        _ => {
            return Err(
                Failure::invalid("`batch` needs either --steps or --steps-file.").hint("See `tapdeck help batch`.")
            );
        }
    };
    let steps: Vec<Step> = serde_json::from_str(source.trim_start_matches('\u{feff}')).map_err(|error| {
        Failure::invalid(format!("The steps cannot be read: {error}."))
            .hint(r#"Write [{"command":"press","input":{"target":"id=pay"}}]."#)
    })?;
    let most = batch.parsed("max-steps").unwrap_or(MOST_STEPS);
    if steps.len() > most {
        return Err(Failure::invalid(format!("The batch has {} steps, and the limit is {most}.", steps.len()))
            .hint("Raise --max-steps."));
    }
    let at_step = |place: usize, failure: Failure| {
        Failure { message: format!("Step {}: {failure}", place + 1), ..failure }.detail("step", place + 1)
    };
    let read = |step: &Step| match Action::from_json(&step.command, &step.input)? {
        action if action.effect() == Effect::Local => {
            Err(Failure::invalid(format!("`{}` cannot run in a batch.", action.name())).hint("Run it by itself."))
        }
        action if batch.has("json") => Ok(action.with("json", true)),
        action => Ok(action),
    };
    let actions: Vec<Action> = steps
        .iter()
        .enumerate()
        .map(|(place, step)| read(step).map_err(|failure| at_step(place, failure)))
        .collect::<Result<_>>()?;
    let mut results = Vec::new();
    for (place, action) in actions.into_iter().enumerate() {
        let command = action.name();
        let output = printer.accept(client.run(action, Manner::default()));
        let output = output
            .map_err(|failure| at_step(place, failure).detail("executed", place).detail("partialResults", &results))?;
        if !batch.has("json") {
            printer.progress(&format!("{}. {}", place + 1, output.text));
        }
        results.push(json!({ "step": place + 1, "command": command, "ok": true, "data": output.data }));
    }
    let count = results.len();
    Ok(Output::new(format!("Ran {}.", tapdeck_core::text::plural(count, "step")))
        .with(json!({ "total": count, "executed": count, "results": results })))
}
