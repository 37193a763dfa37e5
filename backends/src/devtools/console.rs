//! Console calls, uncaught errors and the browser's own complaints, as log lines.

use itertools::Itertools;
use serde_json::Value;
use tapdeck_core::streams::{Level, LogLine};

use crate::text_of;

/// The address of the script that we run in the app's own world. Its frames are left out of stacks.
pub const OWN_SCRIPT: &str = "tapdeck:page";

pub fn read(method: &str, params: &Value) -> Option<LogLine> {
    let (level, text, detail) = match method {
        "Runtime.consoleAPICalled" => {
            let arguments = params["args"].as_array()?;
            let (level, lead) = match text_of(&params["type"]) {
                "endGroup" | "clear" | "profile" | "profileEnd" => return None,
                "assert" => (Level::Error, "Assertion failed: "),
                other => (level_of(other), ""),
            };
            let traced = level >= Level::Warning || params["type"] == "trace";
            let stack = if traced { stack(&params["stackTrace"]) } else { Vec::new() };
            (
                level,
                format!("{lead}{}", format(arguments)),
                arguments.iter().flat_map(spelled_out).chain(stack).collect(),
            )
        }
        "Runtime.exceptionThrown" => {
            let thrown = &params["exceptionDetails"];
            let own_stack = spelled_out(&thrown["exception"]);
            let detail =
                if own_stack.is_empty() { stack(&thrown["stackTrace"]) } else { own_stack };
            (
                Level::Error,
                format!("{} {}", text_of(&thrown["text"]), brief(&thrown["exception"])),
                detail,
            )
        }
        _ => {
            let entry = &params["entry"];
            // Workers' own console calls arrive from their sessions, and the icon is the browser's
            // idea.
            if entry["source"] == "worker"
                || entry["source"] == "recommendation"
                || text_of(&entry["url"]).ends_with("/favicon.ico")
            {
                return None;
            }
            let url = if entry["source"] == "network" { text_of(&entry["url"]) } else { "" };
            (
                level_of(text_of(&entry["level"])),
                format!("{} {url}", text_of(&entry["text"])),
                stack(&entry["stackTrace"]),
            )
        }
    };
    Some(LogLine {
        at: crate::now(),
        level,
        text: text.trim_end().into(),
        detail: detail.join("\n"),
    })
}

fn level_of(name: &str) -> Level {
    match name {
        "error" => Level::Error,
        "warning" => Level::Warning,
        "debug" | "verbose" => Level::Debug,
        _ => Level::Info,
    }
}

/// Joins the arguments as the console does, filling in `%s` and its kin.
fn format(arguments: &[Value]) -> String {
    let mut rest = arguments.iter();
    let mut line = String::new();
    if let Some(mut template) =
        arguments.first().and_then(|first| first["value"].as_str()).filter(|_| arguments.len() > 1)
    {
        rest.next();
        while let Some((plain, after)) = template.split_once('%') {
            line.push_str(plain);
            let taken = if after.starts_with(['s', 'd', 'i', 'f', 'o', 'O', 'c']) {
                rest.next()
            } else {
                None
            };
            match taken {
                Some(_) if after.starts_with('c') => {}
                Some(argument) => line.push_str(&brief(argument)),
                None => line.push('%'),
            }
            template = if taken.is_some() || after.starts_with('%') { &after[1..] } else { after };
        }
        line.push_str(template);
    }
    let mut pieces = (!line.is_empty()).then_some(line).into_iter().chain(rest.map(brief));
    pieces.join(" ")
}

/// A value on one line.
fn brief(value: &Value) -> String {
    let description = text_of(&value["description"]);
    match (&value["value"], value["subtype"].as_str()) {
        (Value::String(text), _) => text.clone(),
        (_, Some("error")) => description.split("\n    at ").next().unwrap_or_default().into(),
        (_, Some("null")) => "null".into(),
        (_, subtype @ (None | Some("array"))) if value["preview"].is_object() => {
            let properties = properties(&value["preview"], subtype.is_none()).join(", ");
            match (subtype, description) {
                (Some(_), _) => format!("[{properties}]"),
                (_, "Object") => format!("{{{properties}}}"),
                _ => format!("{description} {{{properties}}}"),
            }
        }
        (Value::Null, _) if description.is_empty() => text_of(&value["type"]).into(),
        (Value::Null, _) => description.into(),
        (plain, _) => plain.to_string(),
    }
}

fn properties(preview: &Value, named: bool) -> Vec<String> {
    let listed = preview["properties"].as_array().into_iter().flatten().map(|property| {
        let shown = match property["type"].as_str() {
            // V8 cuts the middle out of a long string, and what is left of a secret would pass any
            // mask.
            Some("string") if is_cut(text_of(&property["value"])) => "(long text)".into(),
            Some("string") => property["value"].to_string(),
            Some("function") => "ƒ".into(),
            _ => text_of(&property["value"]).into(),
        };
        if named { format!("{}: {shown}", text_of(&property["name"])) } else { shown }
    });
    listed.chain((preview["overflow"] == true).then(|| "…".into())).collect()
}

fn is_cut(previewed: &str) -> bool {
    previewed.encode_utf16().count() >= 100 && previewed.contains('…')
}

/// An error's stack, or an object with a property on each line.
fn spelled_out(value: &Value) -> Vec<String> {
    if value["subtype"] == "error" {
        return text_of(&value["description"])
            .lines()
            .map(str::trim)
            .filter(|line| line.starts_with("at ") && !line.contains(OWN_SCRIPT))
            .map(String::from)
            .collect();
    }
    // The commas let a field that is named like a token be found and masked.
    let properties =
        properties(&value["preview"], true).into_iter().map(|property| format!("  {property},"));
    let lines: Vec<String> = properties.collect();
    if lines.is_empty() { lines } else { [vec!["{".into()], lines, vec!["}".into()]].concat() }
}

fn stack(trace: &Value) -> Vec<String> {
    let frames = trace["callFrames"].as_array().into_iter().flatten();
    let frames = frames.filter(|frame| frame["url"] != OWN_SCRIPT).take(20).map(|frame| {
        let [line, column] =
            ["lineNumber", "columnNumber"].map(|name| frame[name].as_u64().unwrap_or_default() + 1);
        let function =
            frame["functionName"].as_str().filter(|name| !name.is_empty()).unwrap_or("<anonymous>");
        format!("at {function} ({}:{line}:{column})", text_of(&frame["url"]))
    });
    frames.collect()
}
