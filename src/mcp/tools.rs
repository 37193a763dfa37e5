//! The command table as MCP tools.

use heck::ToKebabCase;
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};
use tapdeck_core::commands::{self, Action, Command, Effect, Kind};
use tapdeck_core::failure::{Failure, Result};

/// An agent has no use for these, or must not choose which browser or file a session uses.
const WITHHELD_FLAGS: &[&str] = &[
    "grid",
    "capabilities",
    "via",
    "wda",
    "agent-device-session",
    "launch-console",
    "surface",
    "serial",
    "udid",
    "android-device-allowlist",
    "cdp",
    "headed",
    "show",
    "force",
    "restart",
    "baseline",
    "threshold",
    "normalize-status-bar",
];

/// `diff` adds only a comparison of files to `snapshot`. Installing a helper and evicting a debugger are the person's to allow.
fn is_offered(command: &Command) -> bool {
    !command.has_effect(Effect::Local)
        && !command.has_effect(Effect::Person)
        && !matches!(command.name, "diff" | "prepare")
        && !command.forms[0].usage.contains("ARGS")
}

pub fn all() -> Vec<Tool> {
    commands::all().filter(|command| is_offered(command)).map(tool).collect()
}

pub fn action(name: &str, arguments: &JsonObject) -> Result<Action> {
    let action = Action::from_json(name, arguments)?;
    // A switch that is off is left out, which must not hide that there is no such switch.
    let is_unknown =
        |(name, value): &(&String, &Value)| **value == false && action.command.flag(&name.to_kebab_case()).is_none();
    if let Some((unknown, _)) = arguments.iter().find(is_unknown) {
        return Err(Failure::invalid(format!("`{name}` takes no {}.", tapdeck_core::text::quote(unknown)))
            .hint("Leave it out."));
    }
    let withheld = WITHHELD_FLAGS
        .iter()
        .copied()
        .chain(["host", "remote", "session", "state-dir", "json"])
        .find(|flag| action.has(flag));
    let withheld = withheld.or((action.verb() == "attach").then_some("metro attach"));
    match withheld.or((!is_offered(action.command)).then_some(name)) {
        Some(name) => {
            Err(Failure::invalid(format!("`{name}` is not offered to agents.")).hint("`ask` the person to run it."))
        }
        None => Ok(action),
    }
}

fn tool(command: &'static Command) -> Tool {
    let mut properties = JsonObject::new();
    for param in command.forms.iter().flat_map(|form| form.params()) {
        add_property(&mut properties, &param.name, param.kind);
    }
    let waits = matches!(command.name, "ask" | "is")
        || command.forms.iter().any(|form| form.usage.contains("TARGET") && form.effect == Effect::Acts);
    let timeout = command.flag("timeout").filter(|_| waits);
    for flag in
        command.flags().filter(|flag| !WITHHELD_FLAGS.contains(&flag.name) && flag.name != "target").chain(timeout)
    {
        add_property(&mut properties, flag.name, flag.kind);
    }
    let needs = |name: &&String| {
        command.forms.iter().all(|form| form.params().any(|param| param.name == **name && !param.optional))
    };
    let required: Vec<&String> = properties.keys().filter(needs).collect();
    let mut schema = JsonObject::from_iter([("type".into(), "object".into())]);
    schema.extend((!required.is_empty()).then(|| ("required".into(), json!(required))));
    schema.insert("properties".into(), properties.into());

    let forms = command.forms.iter().map(|form| form.usage.replace("...", "")).collect::<Vec<_>>();
    let description =
        if forms.len() > 1 { format!("{}. Forms: {}", command.about, forms.join("; ")) } else { command.about.into() };
    Tool::new(command.name, description, schema)
        .annotate(ToolAnnotations::new().read_only(!command.has_effect(Effect::Acts)))
}

fn add_property(properties: &mut JsonObject, name: &str, kind: Kind) {
    let property = properties.entry(name).or_insert_with(|| match kind {
        Kind::Switch => json!({ "type": "boolean" }),
        Kind::Whole => json!({ "type": "integer" }),
        Kind::Number => json!({ "type": "number" }),
        Kind::List => json!({ "type": "array", "items": { "type": "string" } }),
        Kind::Choice(_) => json!({ "type": "string", "enum": [] }),
        Kind::Text | Kind::Path | Kind::Target => json!({ "type": "string" }),
    });
    if let Some(listed) = property.get_mut("enum").and_then(Value::as_array_mut) {
        let new: Vec<Value> = kind.choices().map(Value::from).filter(|choice| !listed.contains(choice)).collect();
        listed.extend(new);
    }
}
