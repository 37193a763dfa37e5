//! Listing, opening and stopping apps, and sending them intents.

use std::time::Duration;

use serde_json::{Value, json};
use tapdeck_core::commands::device::Open;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::feed::Stream;

use super::adb::words;
use super::logcat::AppFilter;
use super::{Android, App, windows};
use crate::native::arguments::{self, choose_app};
use crate::native::within;
use crate::programs::complaint;
use crate::react::{DevServer, Metro};
use crate::{Answer, unsent};

const IN_FRONT_WITHIN: Duration = Duration::from_secs(5);
/// Without a user, `pm` fails on a phone with a profile that the shell may not see, such as Secure
/// Folder.
const LIST_PACKAGES: &str = "pm list packages --user $(am get-current-user)";
const NO_REQUESTS: &str = "No requests yet. They come from Metro (React Native 0.83 or Expo), \
                           from debuggable WebViews, and from OkHttp's logging interceptor.";

impl Android {
    pub(super) async fn packages(&self, all: bool) -> Result<Vec<String>> {
        let said =
            self.adb.shell(&format!("{LIST_PACKAGES}{}", if all { "" } else { " -3" })).await?;
        let mut packages: Vec<String> = said
            .lines()
            .filter_map(|line| Some(line.trim().strip_prefix("package:")?.into()))
            .collect();
        packages.sort();
        packages.dedup();
        Ok(packages)
    }

    /// The package that a user means, or else the session's.
    pub(super) async fn resolve(&self, wanted: Option<&str>) -> Result<String> {
        let Some(wanted) = wanted else { return self.package() };
        let packages = self.packages(true).await.map_err(unsent)?;
        let named = packages.iter().map(|package| {
            (package.as_str(), if package == "com.android.settings" { "Settings" } else { "" })
        });
        choose_app(wanted, &named.collect::<Vec<_>>()).map(String::from)
    }

    pub(super) async fn windows(&self) -> Result<windows::Windows> {
        Ok(windows::read(&self.adb.shell(windows::QUERY).await?))
    }

    pub(super) async fn app_state(&self) -> Result<Answer> {
        let (package, activity) = self.windows().await?.activity.ok_or_else(|| {
            Failure::failed("No app is in front.")
                .hint("`open` one, or wake and unlock the device.")
        })?;
        Ok(Answer::new(format!("{package}/{activity} is in front."))
            .with(json!({ "package": package, "activity": activity })))
    }

    pub(super) async fn open(&self, open: &Open) -> Result<Answer> {
        let ((wanted, link), arguments) =
            (arguments::destination(open), arguments::launch_arguments(open)?);
        let server = DevServer::for_open(open)?;
        self.windows().await.and_then(|windows| windows.check_usable(false)).map_err(unsent)?;
        let mut package = match wanted {
            Some(_) => Some(self.resolve(wanted).await?),
            None => None,
        };
        if let Some(package) = &package {
            let is_redirected = self.adopt(package, server.clone(), link.is_none()).await?;
            if open.relaunch || is_redirected {
                self.adb.shell(&words(["am", "force-stop", package])).await?;
            }
        } else if let Some(server) = server.as_ref().filter(|server| server.host() == "localhost") {
            self.adb.reverse(server.port()).await?;
        }
        let started = match (link, &package) {
            (Some(link), _) => self.follow_link(link, package.as_deref(), &arguments).await?,
            (None, Some(package)) => self.launch(package, &arguments).await?,
            (None, None) => return Ok(Answer::default().confirmed(true)),
        };
        if package.is_none() {
            package = started
                .filter(|handler| handler != "android" && !handler.ends_with(".intentresolver"));
            if let Some(handler) = &package {
                self.adopt(handler, server, false).await?;
            }
        }
        let is_in_front =
            || async { Ok(self.windows().await?.activity.map(|(front, _)| front) == package) };
        let is_in_front = package.is_some() && within(IN_FRONT_WITHIN, is_in_front).await?;
        if let Some(package) = package.as_ref().filter(|_| !is_in_front)
            && self.adb.run(&words(["pidof", package]), &[]).await?.code != 0
        {
            return Err(Failure::failed(format!("{package} started, and stopped again."))
                .hint(format!("See why: adb -s {} logcat -d -b crash", self.adb.serial)));
        }
        let offer = match self.automation.has_helper().await {
            true => "",
            false => {
                "Each look at the screen takes about 2 s. `prepare android-helper` installs a 37 \
                 kB helper that is faster."
            }
        };
        Ok(Answer::new(offer).opened(package).confirmed(is_in_front))
    }

    /// Makes this the session's app. Returns whether it must restart to load from another Metro.
    async fn adopt(
        &self,
        package: &str,
        named: Option<DevServer>,
        may_redirect: bool,
    ) -> Result<bool> {
        let earlier = self.app.lock().clone();
        if earlier.is_some_and(|app| {
            app.package == package && named.as_ref().is_none_or(|named| *named == app.metro.server)
        }) {
            return Ok(false);
        }
        self.leave_app().await;
        let redirects = may_redirect && named.is_some();
        if let Some(server) = named.as_ref().filter(|_| redirects) {
            self.point_at_metro(package, Some(server)).await?;
        }
        self.filter_log_for(package).await?;
        let (server, left) = (
            named.unwrap_or_else(|| DevServer::usual(self.environment())),
            self.closed.child_token(),
        );
        let metro = Metro::follow(
            server,
            package,
            &self.facts.model,
            self.sink.clone(),
            &self.environment().wire,
            left.clone(),
        );
        *self.app.lock() =
            Some(App { package: package.into(), metro, left, is_redirected: redirects });
        self.reach_metro().await;
        for stream in [Stream::Logs, Stream::Samples] {
            self.sink.explain(stream, "");
        }
        self.sink.explain(Stream::Requests, NO_REQUESTS);
        Ok(redirects)
    }

    /// An app gets a new uid each time it is installed afresh.
    pub(super) async fn filter_log_for(&self, package: &str) -> Result<()> {
        let said = self
            .adb
            .run(
                &format!(
                    "{}; echo; {LIST_PACKAGES} {}",
                    words(["pidof", package]),
                    words(["-U", package])
                ),
                &[],
            )
            .await?
            .text();
        let pids =
            said.lines().take(1).flat_map(str::split_whitespace).filter_map(|pid| pid.parse().ok());
        let uid = said.lines().find_map(|line| {
            line.trim()
                .strip_prefix(&format!("package:{package} uid:"))?
                .split(',')
                .next()?
                .parse()
                .ok()
        });
        *self.log_filter.lock() = AppFilter::new(package, uid, pids);
        Ok(())
    }

    pub(super) async fn leave_app(&self) {
        let Some(app) = self.app.lock().take() else { return };
        app.left.cancel();
        if app.is_redirected {
            let _ = self.point_at_metro(&app.package, None).await;
        }
    }

    pub(super) async fn reach_metro(&self) {
        let Some(server) = self.app.lock().as_ref().map(|app| app.metro.server.clone()) else {
            return;
        };
        if server.host() == "localhost" && (server.is_named || server.targets().await.is_ok()) {
            let _ = self.adb.reverse(server.port()).await;
        }
    }

    /// Sets or removes the preference that React Native's own dev menu writes.
    async fn point_at_metro(&self, package: &str, server: Option<&DevServer>) -> Result<()> {
        let file = format!("shared_prefs/{package}_preferences.xml");
        let as_app = |script: &str| words(["run-as", package, "sh", "-c", script, "sh", &file]);
        let stored = self.adb.shell(&as_app(r#"[ ! -e "$1" ] || cat "$1""#)).await;
        let stored = stored.map_err(|failure| {
            unsent(failure.hint("Only a debug build can be pointed at a Metro."))
        })?;
        let stored = if stored.contains("</map>") {
            &stored
        } else {
            "<?xml version='1.0' encoding='utf-8' standalone='yes' ?>\n<map>\n</map>\n"
        };
        let others =
            tapdeck_core::text::pattern(r#" *<string name="debug_http_host">[^<]*</string>\n?"#)
                .replace_all(stored, "");
        let entry = server.map(|server| {
            format!(
                "    <string name=\"debug_http_host\">{}:{}</string>\n",
                server.host(),
                server.port()
            )
        });
        let changed = others.replace("</map>", &format!("{}</map>", entry.unwrap_or_default()));
        let ran = self
            .adb
            .run(
                &as_app(r#"mkdir -p shared_prefs && cat >"$1.new" && mv "$1.new" "$1""#),
                changed.as_bytes(),
            )
            .await?;
        if ran.code == 0 { Ok(()) } else { Err(complaint("run-as", ran.said().as_bytes())) }
    }

    async fn launch(&self, package: &str, arguments: &[String]) -> Result<Option<String>> {
        for category in
            ["LAUNCHER", "LEANBACK_LAUNCHER"].map(|name| format!("android.intent.category.{name}"))
        {
            let intent = ["-a", "android.intent.action.MAIN", "-c", &category];
            let query = ["cmd", "package", "query-activities", "--brief"]
                .into_iter()
                .chain(intent)
                .chain([package]);
            let said = self.adb.run(&words(query), &[]).await?.text();
            // LeakCanary gives a debug build a second launcher icon.
            let is_own = |line: &&str| {
                line.starts_with(&format!("{package}/")) && !line.contains("leakcanary.")
            };
            if let Some(component) = said.lines().map(str::trim).find(is_own) {
                return self.start(intent.into_iter().chain(["-n", component]), arguments).await;
            }
        }
        Err(unsent(
            Failure::failed(format!("{package} has no screen to launch."))
                .hint("Open it by a link: `open APP URL`."),
        ))
    }

    pub(super) async fn follow_link(
        &self,
        link: &str,
        package: Option<&str>,
        arguments: &[String],
    ) -> Result<Option<String>> {
        let only = package.into_iter().flat_map(|package| ["-p", package]);
        self.start(
            ["-a", "android.intent.action.VIEW", "-d", link].into_iter().chain(only),
            arguments,
        )
        .await
    }

    /// Returns the package that took the intent. `am` exits with 0 on most failures.
    async fn start<'a>(
        &self,
        intent: impl Iterator<Item = &'a str>,
        arguments: &'a [String],
    ) -> Result<Option<String>> {
        let command = words(
            ["am", "start", "-W"]
                .into_iter()
                .chain(intent)
                .chain(arguments.iter().map(String::as_str)),
        );
        let ran = self.adb.run(&command, &[]).await?;
        let said = ran.said();
        match said.lines().find(|line| line.starts_with("Error") || line.contains("Exception: ")) {
            Some(error) => Err(unsent(
                complaint("am start", error.as_bytes())
                    .hint("Check the link and the app's intent filters."),
            )),
            None if ran.code != 0 => Err(complaint("am start", said.as_bytes())),
            None => Ok(said
                .lines()
                .find_map(|line| Some(line.strip_prefix("Activity: ")?.split('/').next()?.into()))),
        }
    }

    pub(super) async fn stop(&self, wanted: Option<&str>) -> Result<Answer> {
        let package = self.resolve(wanted).await?;
        self.adb.shell(&words(["am", "force-stop", &package])).await?;
        Ok(Answer::new(format!("Stopped {package}."))
            .confirmed(self.adb.run(&words(["pidof", &package]), &[]).await?.code != 0))
    }

    pub(super) async fn push(&self, app: &str, payload: &str) -> Result<Answer> {
        let (package, payload) =
            (self.resolve(Some(app)).await?, arguments::json_object("payload", payload)?);
        let name = payload
            .get("action")
            .and_then(Value::as_str)
            .map_or(format!("{package}.TEST_PUSH"), String::from);
        let mut command: Vec<String> =
            ["am", "broadcast", "-a", &name, "-p", &package].map(String::from).into();
        command.extend(
            payload
                .get("receiver")
                .and_then(Value::as_str)
                .into_iter()
                .flat_map(|receiver| ["-n".into(), receiver.into()]),
        );
        for (key, value) in payload.get("extras").and_then(Value::as_object).into_iter().flatten() {
            let flag = match value {
                Value::String(_) => "--es",
                Value::Bool(_) => "--ez",
                Value::Number(number) if number.is_f64() => "--ef",
                Value::Number(number) => {
                    if number.as_i64().is_some_and(|whole| i32::try_from(whole).is_ok()) {
                        "--ei"
                    } else {
                        "--el"
                    }
                }
                _ => {
                    return Err(unsent(Failure::invalid(format!(
                        "The extra {key} must be a string, a boolean or a number."
                    ))));
                }
            };
            command.extend([
                flag.into(),
                key.clone(),
                value.as_str().map_or_else(|| value.to_string(), String::from),
            ]);
        }
        self.adb.shell(&words(command)).await?;
        Ok(Answer::new(format!(
            "Broadcast {name}. Android does not say whether a receiver took it."
        )))
    }
}
