//! What `open`, `push` and `trigger-app-event` mean by their words, on any phone.

use serde_json::{Map, Value};
use tapdeck_core::commands::device::{AppEvent, Open};
use tapdeck_core::failure::{Code, Failure, Result};
use tapdeck_core::text::{self, quote};

use crate::{Environment, unsent};

pub const NO_APP: &str = "This session has no app yet. `open` one.";

pub fn is_link(word: &str) -> bool {
    word.split_once(':').is_some_and(|(scheme, _)| {
        scheme.starts_with(char::is_alphabetic)
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    })
}

/// The app and the link of an `open`.
pub fn destination(open: &Open) -> (Option<&str>, Option<&str>) {
    match (open.app.as_deref(), open.url.as_deref().or(open.launch_url.as_deref())) {
        (Some(link), None) if is_link(link) => (None, Some(link)),
        given => given,
    }
}

pub fn launch_arguments(open: &Open) -> Result<Vec<String>> {
    shlex::split(open.launch_args.as_deref().unwrap_or_default()).ok_or_else(|| {
        unsent(
            Failure::invalid("--launch-args has an unclosed quote.")
                .hint("Close it, or put a backslash before it."),
        )
    })
}

/// The id of the one app that a user can mean, among ids with their names.
pub fn choose_app<'a>(wanted: &str, apps: &[(&'a str, &str)]) -> Result<&'a str> {
    let folded = text::fold(wanted);
    type Test<'a> = &'a dyn Fn(&str, &str) -> bool;
    let tests: [Test; 4] = [
        &|id, _| id == wanted,
        &|_, name| text::folds_to(name, &folded),
        &|id, _| id.rsplit('.').next().is_some_and(|last| text::folds_to(last, &folded)),
        &|id, _| id.split('.').skip(1).any(|part| text::folds_to(part, &folded.replace(' ', ""))),
    ];
    let ids =
        |test: Test| apps.iter().filter(|(id, name)| test(id, name)).map(|(id, _)| *id).collect();
    let found: Vec<&str> =
        tests.into_iter().map(ids).find(|found: &Vec<_>| !found.is_empty()).unwrap_or_default();
    match found[..] {
        [only] => Ok(only),
        [] => Err(Failure::new(
            Code::AppNotInstalled,
            format!("No app {} is installed.", quote(wanted)),
        )
        .hint("`apps --all` lists them, and `install` adds one.")
        .suggest(wanted, apps.iter().map(|(id, _)| *id))),
        _ => Err(Failure::new(
            Code::AmbiguousMatch,
            format!("{} apps match {}.", found.len(), quote(wanted)),
        )
        .hint("Use one of these ids.")
        .detail("candidates", found)),
    }
    .map_err(unsent)
}

pub fn no_app() -> Failure {
    unsent(Failure::invalid(NO_APP))
}

pub fn json_object(what: &str, text: &str) -> Result<Map<String, Value>> {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        unsent(Failure::invalid(format!("The {what} must be a JSON object: {error}.")))
    })
}

/// The deep link by which an app hears of an event, from the user's template.
pub fn event_link(event: &AppEvent, platform: &str, environment: &Environment) -> Result<String> {
    let own = format!("{}_", platform.to_uppercase());
    let names = ["TAPDECK_", "AGENT_DEVICE_"]
        .into_iter()
        .flat_map(|tool| [format!("{tool}{own}"), tool.into()]);
    let template = names
        .into_iter()
        .find_map(|name| environment.get(&format!("{name}APP_EVENT_URL_TEMPLATE")));
    let template = template.ok_or_else(|| {
        unsent(Failure::unsupported("The app's link for events is not known.").hint(
            "Set TAPDECK_APP_EVENT_URL_TEMPLATE, such as \
             myapp://event?name={event}&payload={payload}, before `open`.",
        ))
    })?;
    let payload =
        event.payload.as_deref().map(|payload| json_object("payload", payload)).transpose()?;
    let payload = payload.map(|payload| Value::Object(payload).to_string()).unwrap_or_default();
    let encoded = |text: &str| {
        url::form_urlencoded::byte_serialize(text.as_bytes())
            .collect::<String>()
            .replace('+', "%20")
    };
    let fields =
        [("{event}", event.name.as_str()), ("{payload}", &payload), ("{platform}", platform)];
    Ok(fields
        .into_iter()
        .fold(template.clone(), |link, (name, value)| link.replace(name, &encoded(value))))
}
