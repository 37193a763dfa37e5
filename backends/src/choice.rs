//! Which device a command means. With several, it lists them and does not guess.

use crate::native::arguments::is_link;
use crate::{Device, Environment, android, ios};
use tapdeck_core::commands::{DeviceChoice, DeviceClass, Invocation};
use tapdeck_core::failure::{Code, Failure, Result};
use tapdeck_core::platform::Platform;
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
            let is_web = [
                "http",
                "https",
                "about",
                "file",
                "data",
                "chrome",
                "view-source",
                "javascript",
                "blob",
                "tapdeck",
            ]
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
pub fn wants_web(Invocation { command, device, .. }: &Invocation) -> bool {
    let is_a_page =
        |app: &str| device.route.cdp.is_some() || device.name.is_none() && !names_an_app(app);
    match device.platform {
        Some(platform) => platform.is_browser(),
        None => {
            command.as_open().is_some_and(|open| is_a_page(open.app.as_deref().unwrap_or_default()))
        }
    }
}

pub fn wants_bridge(choice: &DeviceChoice) -> bool {
    let only_it_drives = match choice.named_platform {
        Some(Platform::Macos | Platform::Linux | Platform::Harmonyos | Platform::Vega) => true,
        Some(Platform::Ios | Platform::Apple) => {
            matches!(choice.class, Some(DeviceClass::Tv | DeviceClass::Desktop))
        }
        Some(Platform::Web | Platform::Android) | None => false,
    };
    only_it_drives || choice.route.via_agent_device || choice.route.agent_device_session.is_some()
}

/// The phones, emulators and simulators that a command may use, and why a kind of them could not
/// be listed. Real iPhones take seconds, so they are listed only if asked for or needed.
pub async fn phones(
    choice: &DeviceChoice,
    with_iphones: bool,
    environment: &Environment,
) -> (Vec<Device>, Vec<Failure>) {
    let wants = |platform: Platform| choice.platform.is_none_or(|wanted| platform.fits(wanted));
    let (mut devices, mut failures) = (Vec::new(), Vec::new());
    if wants(Platform::Android) {
        let names =
            ["TAPDECK", "AGENT_DEVICE"].map(|tool| format!("{tool}_ANDROID_DEVICE_ALLOWLIST"));
        let lists = choice
            .android_allowlist
            .as_deref()
            .into_iter()
            .chain(names.iter().filter_map(|name| environment.get(name).map(String::as_str)));
        let lists: Vec<&str> = lists.filter(|list| !list.trim().is_empty()).collect();
        // A flag narrows what the environment allows, and never widens it.
        let is_allowed = |device: &Device| {
            lists
                .iter()
                .all(|list| list.split([',', ' ', '\t', '\n']).any(|serial| serial == device.id))
        };
        match android::list(environment).await {
            Ok(listed) => devices.extend(listed.into_iter().filter(is_allowed)),
            Err(failure) => failures.push(failure),
        }
    }
    if wants(Platform::Ios) {
        match ios::simulators(environment).await {
            Ok(listed) => devices.extend(listed),
            Err(failure) => failures.push(failure),
        }
        let is_missing = choice
            .name
            .as_deref()
            .is_some_and(|named| !devices.iter().any(|device| device.is_called(named)));
        if is_missing || with_iphones {
            devices.extend(ios::phones(environment).await.unwrap_or_default());
        }
    }
    (devices, failures)
}

/// One that is running is preferred to any that is not.
pub async fn choose(choice: &DeviceChoice, environment: &Environment) -> Result<Device> {
    let (all, failures) = phones(choice, false, environment).await;
    let from_environment = environment.get("ANDROID_SERIAL").map(String::as_str).filter(|serial| {
        !serial.is_empty() && choice.platform.is_none_or(|platform| platform == Platform::Android)
    });
    let wanted = choice.name.as_deref().or(from_environment);
    let mut found: Vec<&Device> =
        all.iter().filter(|device| wanted.is_none_or(|wanted| device.is_called(wanted))).collect();
    for is_better in [Device::is_ready, |device: &Device| device.state != Device::OFF] {
        if found.iter().any(|device| is_better(device)) {
            found.retain(|device| is_better(device));
        }
    }
    let lines = |devices: &mut dyn Iterator<Item = &Device>| {
        devices.take(20).map(ToString::to_string).collect::<Vec<_>>()
    };
    match (&found[..], &failures[..]) {
        ([only], _)
            if only.is_ready() || only.state == Device::OFF || only.platform == Platform::Ios =>
        {
            Ok((*only).clone())
        }
        ([only], _) => Err(android::adb::refusal(&only.state)),
        ([], [failure]) if all.is_empty() && choice.named_platform.is_some() => {
            Err(failure.clone())
        }
        ([], _) => {
            let message = match wanted {
                Some(wanted) => format!("There is no device {}.", text::quote(wanted)),
                None => "No phone, emulator or simulator was found.".into(),
            };
            Err(Failure::new(Code::DeviceNotFound, message)
                .hint(
                    "Plug one in or `boot` one; `tapdeck doctor` says what is missing. \
                     For a web page, write https:// in front.",
                )
                .detail("candidates", lines(&mut all.iter())))
        }
        (several, _) => Err(Failure::new(
            Code::AmbiguousMatch,
            format!("{} devices could be meant.", several.len()),
        )
        .hint("Choose one with --device NAME or --device ID.")
        .detail("candidates", lines(&mut several.iter().copied()))),
    }
}
