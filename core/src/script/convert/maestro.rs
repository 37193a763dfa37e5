//! Steps as Maestro commands.

use super::{Lines, only, selector_of, with_variables};
use crate::commands::Action;
use crate::platform::Platform;
use crate::script::Plan;
use crate::selector::{Relation, StateKey, Term, TextKey};
use crate::text::quote;

pub(super) fn file(plan: &Plan, body: &[String]) -> String {
    let app = first_app(plan).unwrap_or_default();
    let key = if app.contains("://") || plan.platform.is_some_and(Platform::is_browser) {
        "url"
    } else {
        "appId"
    };
    let mut lines = vec![format!("{key}: {}", literal(app))];
    let defaults = || plan.env.iter().filter(|(name, _)| !name.starts_with("AD_"));
    lines.extend(defaults().next().map(|_| "env:".to_owned()));
    // A header's value beats `-e` in Maestro, unless it is written as a fallback.
    lines.extend(defaults().map(|(name, value)| match value.contains(['\'', '\\', '$', '\n']) {
        true => format!("  {name}: {}", literal(value)),
        false => format!("  {name}: {}", quote(&format!("${{{name} || '{value}'}}"))),
    }));
    [lines, vec!["---".into()], body.into()].concat().join("\n") + "\n"
}

fn first_app(plan: &Plan) -> Option<&str> {
    plan.actions().into_iter().find(|action| action.name() == "open")?.get("app")
}

fn interpolated(text: &str, escape: impl Fn(&str) -> String) -> String {
    with_variables(text, escape, |name| format!("${{{name}}}")).concat()
}

fn literal(text: &str) -> String {
    quote(&interpolated(text, |piece| piece.replace("${", "\\${")))
}

/// Escaped for the regular expression first; quoting for YAML is a separate step.
fn pattern(text: &str) -> String {
    interpolated(text, regex::escape)
}

pub(super) fn step(action: &Action, plan: &Plan, caveats: &mut Vec<String>) -> Lines {
    only(action, &["relaunch", "double-tap", "count", "until", "delay-ms"])?;
    let mut element = |field: &str| {
        let selector = selector_of(action, field)?;
        if selector.alternatives.len() > 1 {
            caveats.push("only the first alternative of the selector is kept".into());
        }
        element(&selector.alternatives[0], caveats)
    };
    let timeout = action.get("timeout").unwrap_or("10000");
    let until = |state: &str, element: String| {
        format!("extendedWaitUntil: {{ {state}: {element}, timeout: {timeout} }}")
    };
    let commands = match (action.name(), action.get("predicate").unwrap_or(action.verb())) {
        ("open", _) if action.get("app") == first_app(plan) && !action.has("url") => {
            vec!["launchApp".into()]
        }
        ("open", _) => {
            let target = action.get("url").unwrap_or(action.text("app"));
            vec![format!(
                "{}: {}",
                if target.contains("://") { "openLink" } else { "launchApp" },
                literal(target)
            )]
        }
        ("close", _) => vec![format!("stopApp: {}", literal(action.text("app")))],
        ("press", _) if action.has("double-tap") => {
            vec![format!("doubleTapOn: {}", element("target")?)]
        }
        ("press", _) => {
            vec![
                format!("tapOn: {}", element("target")?);
                action.parsed("count").unwrap_or(1usize).min(200)
            ]
        }
        ("longpress", _) => vec![format!("longPressOn: {}", element("target")?)],
        ("fill", _) => {
            vec![
                format!("tapOn: {}", element("target")?),
                "eraseText: 100".into(),
                format!("inputText: {}", literal(action.text("text"))),
            ]
        }
        ("type", _) => vec![format!("inputText: {}", literal(action.text("text")))],
        ("keyboard", "dismiss") => vec!["hideKeyboard".into()],
        ("keyboard", _) => vec!["pressKey: Enter".into()],
        ("key", _)
            if !action.has("count")
                && ["enter", "backspace", "escape", "tab"]
                    .contains(&&*action.text("key").to_lowercase()) =>
        {
            vec![format!("pressKey: {}", action.text("key"))]
        }
        ("back", _) => vec!["back".into()],
        ("home", _) => vec!["pressKey: Home".into()],
        ("scroll", _) if action.has("until") => {
            let direction = action.text("direction").to_uppercase();
            vec![format!(
                "scrollUntilVisible: {{ element: {}, direction: {direction} }}",
                element("until")?
            )]
        }
        ("scroll", _) if action.text("direction") == "down" => vec!["scroll".into()],
        ("scroll", _) if action.text("direction") == "up" => {
            vec!["swipe: { direction: DOWN }".into()]
        }
        ("swipe", _) if !action.has("count") => {
            let [x1, y1, x2, y2] = ["x1", "y1", "x2", "y2"].map(|name| action.number(name).round());
            vec![format!(r#"swipe: {{ start: "{x1}, {y1}", end: "{x2}, {y2}" }}"#)]
        }
        ("wait", "text") => {
            vec![until("visible", quote(&format!(".*{}.*", pattern(action.text("text")))))]
        }
        ("wait", "stable") => vec!["waitForAnimationToEnd".into()],
        ("wait", "") if action.has("target") => vec![until("visible", element("target")?)],
        ("is", "visible" | "exists") => vec![format!("assertVisible: {}", element("target")?)],
        ("is", "hidden") => vec![format!("assertNotVisible: {}", element("target")?)],
        ("is" | "wait", "absent") => {
            let command = until("notVisible", element("target")?);
            caveats.push("Maestro also passes if the element is merely off screen".into());
            vec![command]
        }
        ("is", "text") if !element("target")?.contains("text:") => {
            vec![format!(
                "assertVisible: {{ text: {},{}",
                quote(&pattern(action.text("text"))),
                &element("target")?[1..]
            )]
        }
        ("screenshot", _) => vec![format!(
            "takeScreenshot: {}",
            literal(action.get("path").unwrap_or("screenshot").trim_end_matches(".png"))
        )],
        _ => return Err("Maestro has no such command".into()),
    };
    Ok(commands.into_iter().map(|command| format!("- {command}")).collect())
}

fn element(terms: &[Term], caveats: &mut Vec<String>) -> Result<String, String> {
    let mut keys = Vec::new();
    for term in terms {
        let key = |key: &TextKey| if *key == TextKey::Id { "id" } else { "text" };
        keys.push(match term {
            Term::Equals(TextKey::Role, _)
            | Term::State(
                StateKey::Editable | StateKey::Hittable | StateKey::Visible | StateKey::OnScreen,
                true,
            ) => {
                caveats.push(format!("Maestro cannot ask for `{term}`, and takes the first match"));
                continue;
            }
            Term::Equals(name, value) => format!("{}: {}", key(name), quote(&pattern(value))),
            Term::Matches(name, regex) => {
                format!("{}: {}", key(name), quote(&format!(".*(?:{}).*", regex.as_str())))
            }
            Term::State(
                state @ (StateKey::Enabled
                | StateKey::Checked
                | StateKey::Focused
                | StateKey::Selected),
                wanted,
            ) => format!("{state}: {wanted}"),
            Term::Nth(place) | Term::Place(place) => {
                format!("index: {}", place - i32::from(*place > 0))
            }
            Term::Within(title) => {
                caveats.push(
                    "`within` became a parent that directly holds that text; check that the row \
                     is built so"
                        .into(),
                );
                format!("childOf: {{ containsChild: {} }}", quote(&pattern(title)))
            }
            Term::Related(Relation::Inside, outer) => {
                format!("childOf: {}", element(&outer.alternatives[0], caveats)?)
            }
            _ => return Err(format!("Maestro cannot ask for `{term}`")),
        });
    }
    if !keys.iter().any(|key| key.starts_with("id") || key.starts_with("text")) {
        return Err("Maestro needs a text or an id".into());
    }
    Ok(format!("{{ {} }}", keys.join(", ")))
}
