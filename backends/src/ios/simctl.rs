//! Simulators, through `xcrun simctl`. Nothing here opens the Simulator's window.

use std::collections::BTreeMap;
use tapdeck_core::platform::Platform;

use serde::Deserialize;
use serde_json::Value;
use tapdeck_core::failure::{Failure, Result};

use crate::programs::{self, Program};
use crate::{Device, Environment, text_of};

pub fn xcrun(environment: &Environment) -> Result<Program> {
    Program::find(
        "xcrun",
        &[],
        environment,
        "iOS needs a Mac with Xcode. From another machine, pass --host MAC.",
    )
}

/// The available simulators of `simctl list devices -j`. TVs and watches are agent-device's to
/// drive.
pub fn read_simulators(json: &str) -> Vec<Device> {
    let list: Value = serde_json::from_str(json).unwrap_or_default();
    let runtimes = list["devices"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(runtime, _)| runtime.contains("iOS"));
    let all = runtimes.flat_map(|(_, devices)| devices.as_array().into_iter().flatten());
    let available = all
        .filter(|device| device["isAvailable"] == true || device["availability"] == "(available)");
    available
        .map(|device| Device {
            state: text_of(&device["state"]).to_lowercase(),
            ..Device::ready(Platform::Ios, text_of(&device["udid"]), text_of(&device["name"]))
        })
        .collect()
}

/// The real devices of `devicectl list devices`, whose keys have moved between releases.
pub fn read_phones(json: &str) -> Vec<Device> {
    let list: Value = serde_json::from_str(json).unwrap_or_default();
    let read = |device: &Value| {
        let field = |old: &str, new: &str, name: &str| {
            device[old][name]
                .as_str()
                .or(device["properties"][new][name].as_str())
                .map(String::from)
        };
        let (id, name) = (
            field("hardwareProperties", "hardware", "udid")?,
            field("deviceProperties", "state", "name")?,
        );
        let is_real = field("hardwareProperties", "hardware", "reality")
            .is_none_or(|reality| reality != "simulated");
        let is_reachable = field("connectionProperties", "connection", "tunnelState")
            .is_none_or(|state| state != "unavailable");
        (is_real && is_reachable).then(|| Device {
            state: Device::BRIDGED.into(),
            ..Device::ready(Platform::Ios, &id, &name)
        })
    };
    list["result"]["devices"].as_array().into_iter().flatten().filter_map(read).collect()
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct InstalledApp {
    #[serde(rename = "CFBundleIdentifier")]
    pub id: String,
    #[serde(rename = "CFBundleDisplayName", deserialize_with = "text")]
    pub name: String,
    #[serde(rename = "CFBundleExecutable", deserialize_with = "text")]
    pub executable: String,
    #[serde(rename = "Path")]
    pub path: String,
    #[serde(rename = "ApplicationType")]
    pub kind: String,
}

/// A name such as 2048 is not quoted, and reads as a number.
fn text<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Value::deserialize(deserializer)
        .map(|value| value.as_str().map_or_else(|| value.to_string(), String::from))
}

pub fn read_apps(plist: &str) -> Result<Vec<InstalledApp>> {
    let apps: BTreeMap<String, InstalledApp> =
        plist::from_reader_ascii(plist.as_bytes()).map_err(|error| {
            Failure::unexpected(format!("The list of apps cannot be read: {error}."))
        })?;
    Ok(apps.into_values().collect())
}

#[derive(Clone)]
pub struct Simctl {
    pub xcrun: Program,
    pub udid: String,
}

impl Simctl {
    pub fn of(device: &Device, environment: &Environment) -> Result<Self> {
        Ok(Self { xcrun: xcrun(environment)?, udid: device.id.clone() })
    }

    /// The device goes after `before`, which is the subcommand and its options.
    pub fn words<'a>(&'a self, before: &[&'a str], after: &[&'a str]) -> Vec<&'a str> {
        [&["simctl"], before, &[self.udid.as_str()], after].concat()
    }

    pub async fn run(&self, subcommand: &str, arguments: &[&str]) -> Result<String> {
        self.feed(subcommand, arguments, "").await
    }

    pub async fn feed(&self, subcommand: &str, arguments: &[&str], input: &str) -> Result<String> {
        let mut command = self.xcrun.command(&self.words(&[subcommand], arguments));
        // The pasteboard's tools read the locale, which `ssh host command` leaves unset.
        command.env("LC_CTYPE", "UTF-8");
        self.xcrun.finish(command, input).await
    }

    pub async fn apps(&self) -> Result<Vec<InstalledApp>> {
        read_apps(&self.run("listapps", &[]).await?)
    }

    pub async fn terminate(&self, app: &str) -> Result<()> {
        match self.run("terminate", &[app]).await {
            Err(failure) if !failure.message.contains("nothing to terminate") => Err(failure),
            _ => Ok(()),
        }
    }

    /// The id of an app's process, if it is running.
    pub async fn process_of(&self, app: &str) -> Result<Option<u32>> {
        let services = self.run("spawn", &["launchctl", "list"]).await?;
        let mut own =
            services.lines().filter(|line| line.contains(&format!("UIKitApplication:{app}[")));
        Ok(own.find_map(|line| line.split_whitespace().next()?.parse().ok()))
    }

    /// Through a file, since recent releases cannot write it to a pipe.
    pub async fn screenshot(&self) -> Result<Vec<u8>> {
        let folder = programs::scratch()?;
        let path = folder.path().join("screen.png").display().to_string();
        self.run("io", &["screenshot", "--type=png", &path]).await?;
        tokio::fs::read(&path)
            .await
            .map_err(|error| Failure::unexpected(format!("simctl left no picture: {error}.")))
    }
}
