//! `batch`: several commands from JSON, all checked before the first runs.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tapdeck_core::commands::local::Batch;
use tapdeck_core::commands::{Action, Category};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::script::{LARGEST_SCRIPT, StepRunner, Turn};

use crate::client::Client;
use crate::paths;
use crate::print::Printer;
use tapdeck_session::files;
use tapdeck_session::{Output, RunOptions};

const MOST_STEPS: usize = 1_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BatchStep {
    command: String,
    #[serde(default)]
    input: Map<String, Value>,
}

pub fn batch(
    batch: &Batch,
    json: bool,
    client: &mut Client,
    printer: &mut Printer,
) -> Result<Output> {
    let source = match (&batch.steps, &batch.steps_file) {
        (Some(steps), None) => steps.into(),
        (None, Some(path)) => files::read_text(&paths::absolute(path)?, LARGEST_SCRIPT)?,
        _ => {
            return Err(Failure::invalid("`batch` needs either --steps or --steps-file.")
                .hint("See `tapdeck help batch`."));
        }
    };
    let steps: Vec<BatchStep> = serde_json::from_str(source.trim_start_matches('\u{feff}'))
        .map_err(|error| {
            Failure::invalid(format!("The steps cannot be read: {error}."))
                .hint(r#"Write [{"command":"press","input":{"target":"id=pay"}}]."#)
        })?;
    let most = batch.most_steps.unwrap_or(MOST_STEPS);
    if steps.len() > most {
        return Err(Failure::invalid(format!(
            "The batch has {} steps, and the limit is {most}.",
            steps.len()
        ))
        .hint("Raise --max-steps."));
    }
    let at_step = |place: usize, failure: Failure| {
        Failure { message: format!("Step {}: {failure}", place + 1), ..failure }
            .detail("step", place + 1)
    };
    let read = |step: &BatchStep| match Action::from_json(&step.command, &step.input)? {
        action if action.category() == Category::Local => {
            Err(Failure::invalid(format!("`{}` cannot run in a batch.", action.name()))
                .hint("Run it by itself."))
        }
        action if json => Ok(action.with("json", true)),
        action => Ok(action),
    };
    let actions: Vec<Action> = steps
        .iter()
        .enumerate()
        .map(|(place, step)| read(step).map_err(|failure| at_step(place, failure)))
        .collect::<Result<_>>()?;
    let (mut runner, mut results) = (StepRunner::of_commands(actions), Vec::new());
    loop {
        let action = match runner.advance() {
            Turn::Run(step) => step.action,
            Turn::Skipped(_) | Turn::Retrying(..) => continue,
            Turn::Ended(Ok(())) => break,
            Turn::Ended(Err(halt)) => {
                let executed = results.len();
                return Err(at_step(executed, halt.failure)
                    .detail("executed", executed)
                    .detail("partialResults", results));
            }
        };
        let (number, command) = (results.len() + 1, action.name());
        let result = printer.accept(super::run_step(client, action, RunOptions::default()));
        runner.report(result.as_ref().map(|output| &*output.text), None);
        if let Ok(output) = result {
            if !json {
                printer.progress(&format!("{number}. {}", output.text));
            }
            results.push(
                json!({ "step": number, "command": command, "ok": true, "data": output.data }),
            );
        }
    }
    let count = results.len();
    Ok(Output::new(format!("Ran {}.", tapdeck_core::text::plural(count, "step")))
        .with(json!({ "total": count, "executed": count, "results": results })))
}
