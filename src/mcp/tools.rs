//! The command table as MCP tools.

use heck::ToKebabCase;
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};
use tapdeck_core::commands::{self, Action, AgentAccess, Category, Kind, Spec};
use tapdeck_core::failure::{Failure, Result};

fn is_offered(spec: &'static Spec) -> bool {
    spec.policies().any(|policy| policy.agent != AgentAccess::Withheld)
}

pub fn all() -> Vec<Tool> {
    commands::all().filter(|command| is_offered(command)).map(tool).collect()
}

pub fn action(name: &str, arguments: &JsonObject) -> Result<Action> {
    let action = Action::from_json(name, arguments)?;
    // A switch that is off is left out, which must not hide that there is no such switch.
    let is_unknown = |(name, value): &(&String, &Value)| {
        **value == false && action.spec.flag(&name.to_kebab_case()).is_none()
    };
    if let Some((unknown, _)) = arguments.iter().find(is_unknown) {
        return Err(Failure::invalid(format!(
            "`{name}` takes no {}.",
            tapdeck_core::text::quote(unknown)
        ))
        .hint("Leave it out."));
    }
    let withheld = match action.spec.all_flags().find(|flag| flag.withheld && action.has(flag.name))
    {
        Some(flag) => Some(flag.name.into()),
        None if action.parse()?.policy().agent != AgentAccess::Withheld => None,
        None if is_offered(action.spec) => Some(format!("{} {}", action.name(), action.verb())),
        None => Some(name.to_owned()),
    };
    match withheld {
        Some(name) => Err(Failure::invalid(format!("`{name}` is not offered to agents."))
            .hint("`ask` the person to run it.")),
        None => Ok(action),
    }
}

fn tool(command: &'static Spec) -> Tool {
    let mut properties = JsonObject::new();
    for param in command.forms.iter().flat_map(|form| form.params()) {
        add_property(&mut properties, &param.name, param.kind);
    }
    let waits = matches!(command.name, "ask" | "is")
        || command
            .forms
            .iter()
            .any(|form| form.usage.contains("TARGET") && form.category == Category::Acts);
    let timeout = command.flag("timeout").filter(|_| waits);
    for flag in
        command.flags().filter(|flag| !flag.withheld && flag.name != "target").chain(timeout)
    {
        add_property(&mut properties, flag.name, flag.kind);
    }
    let needs = |name: &&String| {
        command
            .forms
            .iter()
            .all(|form| form.params().any(|param| param.name == **name && !param.optional))
    };
    let required: Vec<&String> = properties.keys().filter(needs).collect();
    let mut schema = JsonObject::from_iter([("type".into(), "object".into())]);
    schema.extend((!required.is_empty()).then(|| ("required".into(), json!(required))));
    schema.insert("properties".into(), properties.into());

    let forms = command.forms.iter().map(|form| form.usage.replace("...", "")).collect::<Vec<_>>();
    let description = if forms.len() > 1 {
        format!("{}. Forms: {}", command.about, forms.join("; "))
    } else {
        command.about.into()
    };
    Tool::new(command.name, description, schema)
        .annotate(ToolAnnotations::new().read_only(!command.has_category(Category::Acts)))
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
        let new: Vec<Value> =
            kind.choices().map(Value::from).filter(|choice| !listed.contains(choice)).collect();
        listed.extend(new);
    }
}
