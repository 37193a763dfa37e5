//! Writes a script in another tool's format, and says what did not carry over.

mod locator;
mod maestro;
mod playwright;
mod waits;

use super::{Item, Plan, Source, Task, UNSET};
use crate::commands::{Action, Category};
use crate::selector::{Selector, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    Maestro,
    Playwright,
}

const MOST_UNROLLED: u32 = 100;

pub struct Converted {
    pub text: String,
    /// Steps that could not be converted or have changed in meaning, and how.
    pub notes: Vec<(Source, String)>,
}

/// A step in the other format, or why there is none.
type Lines = Result<Vec<String>, String>;

/// The plan must have been read with symbolic variables.
pub fn convert(plan: &Plan, name: &str, format: Format) -> Converted {
    let mut notes = Vec::new();
    let mut body = Vec::new();
    for Item { source, task, optional } in unrolled(&plan.items).into_iter().chain(&plan.finally) {
        let mut caveats = Vec::new();
        let lines = match task {
            _ if *optional => Err("it is optional".into()),
            Task::Do(action)
                if action.category() == Category::Reads && action.name() != "screenshot" =>
            {
                caveats.push("left out: it only prints".into());
                Ok(Vec::new())
            }
            Task::Do(action) if action.ends_session(plan.platform) => Ok(Vec::new()),
            Task::Do(action) if format == Format::Maestro => {
                maestro::step(action, plan, &mut caveats)
                    .map(|step| waits::around_maestro(action, step, &mut caveats))
            }
            Task::Do(action) => playwright::step(action, &mut caveats)
                .map(|step| waits::around_playwright(action, step, &mut caveats)),
            _ => Err("conditions, loops and copied text are not converted".into()),
        };
        if source.text.contains(":-") && source.text.contains("${") {
            caveats.push("a variable was replaced by its fallback".into());
        }
        body.extend(lines.unwrap_or_else(|reason| {
            caveats = vec![format!("the test fails here: {reason}")];
            let said = format!("Not converted: {}", crate::text::clean(source.text.trim()));
            match format {
                Format::Maestro => vec![format!("# {said}"), "- assertTrue: ${false}".into()],
                Format::Playwright => {
                    vec![format!("throw new Error({});", crate::text::quote(&said))]
                }
            }
        }));
        notes.extend(caveats.into_iter().map(|caveat| (source.clone(), caveat)));
    }
    let text = match format {
        Format::Maestro => maestro::file(plan, &body),
        Format::Playwright => playwright::file(plan, name, &body),
    };
    Converted { text, notes }
}

/// Takes the steps out of blocks that always run, as many times as they do.
fn unrolled(items: &[Item]) -> Vec<&Item> {
    let steps = items.iter().flat_map(|item| match &item.task {
        Task::Repeat { times: Some(times @ ..=MOST_UNROLLED), checks, items }
            if checks.is_empty() && !item.optional =>
        {
            let round = unrolled(items);
            if round.len() > MOST_UNROLLED as usize && *times > 1 {
                vec![item]
            } else {
                round.repeat(*times as usize)
            }
        }
        _ => vec![item],
    });
    steps.collect()
}

fn selector_of(action: &Action, field: &str) -> Result<Selector, String> {
    match action.target(field) {
        Ok(Target::Selector(selector)) => Ok(selector),
        _ => Err("its target is not a selector".into()),
    }
}

/// Rebuilds text from its literal pieces and the names of its variables.
fn with_variables(
    text: &str,
    literal: impl Fn(&str) -> String,
    variable: impl Fn(&str) -> String,
) -> Vec<String> {
    let pieces =
        text.split(UNSET).enumerate().filter(|(_, piece)| !piece.is_empty() || text.is_empty());
    pieces.map(|(at, piece)| if at % 2 == 1 { variable(piece) } else { literal(piece) }).collect()
}

/// Fails if the action has an option that the caller does not carry over.
fn only(action: &Action, carried: &[&str]) -> Result<(), String> {
    let is_option = |name: &str| action.spec.flags().any(|flag| flag.name == name && flag.recorded);
    match action.fields().find(|(name, _)| is_option(name) && !carried.contains(name)) {
        Some((name, _)) => Err(format!("--{name} has no equivalent")),
        None => Ok(()),
    }
}
