//! Where an app's dev server is.

use std::time::Duration;

use serde_json::Value;
use tapdeck_core::commands::device::{MetroChoice, Open};
use tapdeck_core::failure::{Failure, Result};

use crate::{Environment, http, unsent};

const USUAL: &str = "http://127.0.0.1:8081";
const ANSWERS_WITHIN: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq)]
pub struct DevServer {
    pub(super) url: url::Url,
    /// The user named it, so the app is to be pointed at it.
    pub is_named: bool,
}

impl DevServer {
    /// The server that an `open` names, by its flags or by an Expo link.
    pub fn for_open(open: &Open) -> Result<Option<Self>> {
        let link = [&open.url, &open.launch_url, &open.app]
            .into_iter()
            .flatten()
            .find_map(|link| expo_server(link));
        Self::named_by(&MetroChoice {
            bundle_url: open.metro.bundle_url.clone().or(link),
            ..open.metro.clone()
        })
    }

    pub fn named_by(
        MetroChoice { host, port, bundle_url: whole }: &MetroChoice,
    ) -> Result<Option<Self>> {
        if whole.is_none() && host.is_none() && port.is_none() {
            return Ok(None);
        }
        let wrong = || {
            unsent(
                Failure::invalid("That is not the address of a dev server.")
                    .hint("For example: --metro-port 8082"),
            )
        };
        let mut url = url::Url::parse(whole.as_deref().unwrap_or(USUAL)).map_err(|_| wrong())?;
        if let Some(host) = host {
            url.set_host(Some(host)).map_err(|_| wrong())?;
        }
        if let Some(port) = *port {
            url.set_port(Some(port.try_into().map_err(|_| wrong())?)).map_err(|()| wrong())?;
        }
        // What comes before the bundle's own name is where the server is mounted.
        let mount = url.path().split("/.expo/").next().unwrap_or_default();
        let mount = if mount.ends_with(".bundle") {
            mount.rsplit_once('/').unwrap_or_default().0
        } else {
            mount
        }
        .to_owned();
        url.set_path(&mount);
        url.set_query(None);
        matches!(url.scheme(), "http" | "https")
            .then_some(Some(Self { url, is_named: true }))
            .ok_or_else(wrong)
    }

    /// On the port that React Native's own tools would use.
    pub fn usual(environment: &Environment) -> Self {
        let mut url = url::Url::parse(USUAL).unwrap_or_else(|error| unreachable!("{error}"));
        let _ = url.set_port(
            environment.get("RCT_METRO_PORT").and_then(|port| port.parse().ok()).or(url.port()),
        );
        Self { url, is_named: false }
    }

    pub async fn describe(self) -> Result<String> {
        Ok(format!(
            "{} at {}",
            tapdeck_core::text::plural(self.targets().await?.len(), "app"),
            self.base()
        ))
    }

    pub fn port(&self) -> u16 {
        self.url.port_or_known_default().unwrap_or_default()
    }

    /// The host as a device that shares our loopback names it.
    pub fn host(&self) -> &str {
        self.url.host_str().filter(|&host| host != "127.0.0.1").unwrap_or("localhost")
    }

    pub(super) fn base(&self) -> &str {
        self.url.as_str().trim_end_matches('/')
    }

    pub async fn targets(&self) -> Result<Vec<Value>> {
        let listing = async {
            http::direct()
                .get(format!("{}/json/list", self.base()))
                .timeout(ANSWERS_WITHIN)
                .send()
                .await?
                .json()
                .await
        };
        listing.await.map_err(|_| {
            Failure::failed(format!("No Metro answers at {}.", self.base()))
                .hint("Start it, or pass --metro-port to `open`.")
        })
    }
}

/// The server in `exp://host:8081` or in a development client's link.
fn expo_server(link: &str) -> Option<String> {
    let link = url::Url::parse(link).ok()?;
    match (link.scheme(), link.host_str()?) {
        (_, "expo-development-client") => {
            link.query_pairs().find(|(name, _)| name == "url").map(|(_, url)| url.into())
        }
        ("exp", host) => Some(format!("http://{host}:{}", link.port()?)),
        _ => None,
    }
}
