//! Which device a command means. With several, it lists them and does not guess.

use tapdeck_backends::native::arguments::is_link;
use tapdeck_backends::{Device, Environment, android, ios};
use tapdeck_core::commands::Action;
use tapdeck_core::failure::{Code, Failure, Result};
use tapdeck_core::text;

/// Whether a word is an app's id, its name or its link, as opposed to a web address.
fn names_an_app(word: &str) -> bool {
    let is_domain_ending = |part: &str| {
        part.len() == 2
            || [
                "com",
                "org",
                "net",
                "edu",
                "gov",
                "dev",
                "app",
                "local",
                "test",
                "localhost",
                "internal",
                "host",
                "xyz",
            ]
            .contains(&part)
    };
    let parts: Vec<&str> = word.split('.').collect();
    match parts[..] {
        _ if word.contains([':', '/']) => {
            let (scheme, rest) = word.split_once(':').unwrap_or_default();
            let is_web =
                ["http", "https", "about", "file", "data", "chrome", "view-source", "javascript", "blob", "tapdeck"]
                    .contains(&&*scheme.to_lowercase());
            is_link(word) && !is_web && !rest.starts_with(|c: char| c.is_ascii_digit())
        }
        [name] => !name.is_empty() && name != "localhost",
        ["com" | "org" | "net", _, ..] => true,
        [first, _, .., last] => is_domain_ending(first) && !is_domain_ending(last),
        _ => false,
    }
}

/// Whether a command asks for a browser.
pub fn wants_web(action: &Action) -> bool {
    let is_a_page = || action.has("cdp") || action.device().is_none() && !names_an_app(action.text("app"));
    action.platform().map_or_else(|| action.name() == "open" && is_a_page(), |platform| platform == "web")
}

pub fn wants_bridge(action: &Action) -> bool {
    let is_apples = matches!(action.text("platform"), "ios" | "apple");
    action.has("via")
        || action.has("agent-device-session")
        || matches!(action.text("platform"), "macos" | "linux" | "harmonyos" | "vega")
        || is_apples && matches!(action.text("target"), "tv" | "desktop")
}

/// The phones, emulators and simulators that the command may use, and why a kind of them could not be listed.
pub async fn phones(action: &Action, environment: &Environment) -> (Vec<Device>, Vec<Failure>) {
    let wants = |platform: &str| action.platform().is_none_or(|wanted| Device::is_platform(platform, wanted));
    let (mut devices, mut failures) = (Vec::new(), Vec::new());
    if wants("android") {
        let names = ["TAPDECK", "AGENT_DEVICE"].map(|tool| format!("{tool}_ANDROID_DEVICE_ALLOWLIST"));
        let lists = action
            .get("android-device-allowlist")
            .into_iter()
            .chain(names.iter().filter_map(|name| environment.get(name).map(String::as_str)));
        let lists: Vec<&str> = lists.filter(|list| !list.trim().is_empty()).collect();
        // A flag narrows what the environment allows, and never widens it.
        let is_allowed = |device: &Device| {
            lists.iter().all(|list| list.split([',', ' ', '\t', '\n']).any(|serial| serial == device.id))
        };
        match android::list(environment).await {
            Ok(listed) => devices.extend(listed.into_iter().filter(is_allowed)),
            Err(failure) => failures.push(failure),
        }
    }
    if wants("ios") {
        match ios::simulators(environment).await {
            Ok(listed) => devices.extend(listed),
            Err(failure) => failures.push(failure),
        }
        let is_missing = action.device().is_some_and(|named| !devices.iter().any(|device| device.is_called(named)));
        if is_missing || action.name() == "devices" && action.has("platform") {
            devices.extend(ios::phones(environment).await.unwrap_or_default());
        }
    }
    (devices, failures)
}

/// One that is running is preferred to any that is not.
pub async fn choose(action: &Action, environment: &Environment) -> Result<Device> {
    let (all, failures) = phones(action, environment).await;
    let from_environment = environment
        .get("ANDROID_SERIAL")
        .map(String::as_str)
        .filter(|serial| !serial.is_empty() && action.platform().is_none_or(|platform| platform == "android"));
    let wanted = action.device().or(from_environment);
    let mut found: Vec<&Device> =
        all.iter().filter(|device| wanted.is_none_or(|wanted| device.is_called(wanted))).collect();
    for is_better in [Device::is_ready, |device: &Device| device.state != Device::OFF] {
        if found.iter().any(|device| is_better(device)) {
            found.retain(|device| is_better(device));
        }
    }
    let lines =
        |devices: &mut dyn Iterator<Item = &Device>| devices.take(20).map(ToString::to_string).collect::<Vec<_>>();
    match (&found[..], &failures[..]) {
        ([only], _) if only.is_ready() || only.state == Device::OFF || only.platform == "ios" => Ok((*only).clone()),
        ([only], _) => Err(android::adb::refusal(&only.state)),
        ([], [failure]) if all.is_empty() && action.has("platform") => Err(failure.clone()),
        ([], _) => Err(Failure::new(Code::DeviceNotFound, wanted.map_or("No phone, emulator or simulator was found.".into(), |wanted| format!("There is no device {}.", text::quote(wanted))))
            .hint("Plug one in or `boot` one; `tapdeck doctor` says what is missing. For a web page, write https:// in front.")
            .detail("candidates", lines(&mut all.iter()))),
        (several, _) => Err(Failure::new(Code::AmbiguousMatch, format!("{} devices could be meant.", several.len()))
            .hint("Choose one with --device NAME or --device ID.")
            .detail("candidates", lines(&mut several.iter().copied()))),
    }
}
