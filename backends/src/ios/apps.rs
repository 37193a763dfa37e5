//! Opening an app, and following it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use serde_json::json;
use tapdeck_core::commands::device::Open;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::feed::Stream;
use tapdeck_core::streams::{Level, LogLine};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio_util::sync::CancellationToken;

use super::simctl::{InstalledApp, Simctl};
use super::{Ios, logs};
use crate::native::arguments::{self, choose_app};
use crate::native::meter::Usage;
use crate::native::within;
use crate::programs::Program;
use crate::react::{DevServer, Metro};
use crate::{Answer, SharedSink, now, unsent};

const IN_FRONT_WITHIN: Duration = Duration::from_secs(5);
const LOG_STARTS_WITHIN: Duration = Duration::from_secs(5);
const METRO_PREFERENCE: &str = "RCT_jsLocation";
const NO_REQUESTS: &str = "No requests yet. They come from Metro (React Native 0.83 or Expo), and \
                           from what URLSession logs.";

/// The session's app.
pub struct FollowedApp {
    pub id: String,
    pub metro: Arc<Metro>,
    /// On the Mac, where a simulator's apps run. 0 if it is not known.
    pub process: AtomicU32,
    is_redirected: bool,
    left: CancellationToken,
}

impl Ios {
    pub(super) async fn resolve(&self, wanted: Option<&str>) -> Result<InstalledApp> {
        let wanted = wanted.map_or_else(
            || self.followed().map(|app| app.id.clone()),
            |wanted| Ok(wanted.into()),
        )?;
        let Some(simctl) = &self.simulator else {
            return Ok(InstalledApp { id: wanted, ..InstalledApp::default() });
        };
        let apps = simctl.apps().await.map_err(unsent)?;
        let id = choose_app(
            &wanted,
            &apps.iter().map(|app| (app.id.as_str(), app.name.as_str())).collect::<Vec<_>>(),
        )?;
        Ok(apps.iter().find(|app| app.id == id).cloned().unwrap_or_default())
    }

    pub(super) async fn list_apps(&self, system_too: bool) -> Result<Answer> {
        let mut apps = self.simctl()?.apps().await?;
        apps.retain(|app| system_too || app.kind == "User" && app.id != super::runner::ID);
        Ok(Answer::apps(apps.iter().map(|app| format!("{} ({})", app.name, app.id)).collect()))
    }

    pub(super) async fn open(&self, open: &Open) -> Result<Answer> {
        let ((wanted, link), server) = (arguments::destination(open), DevServer::for_open(open)?);
        let app = match wanted {
            Some(_) => Some(self.resolve(wanted).await?),
            None => None,
        };
        // First, since the runner takes the foreground as it starts.
        let wda = self.start_wda().await;
        if let Some(app) = &app {
            let is_redirected = self.adopt(app, server.clone(), link.is_none()).await?;
            self.launch(app, open, open.relaunch || is_redirected).await?;
        }
        if let Some(link) = link {
            self.follow_link(link).await?;
        }
        let mut is_in_front = wanted.is_none() && link.is_none();
        if let Some(wda) = wda.as_ref().ok().filter(|_| !is_in_front) {
            let is_wanted = |front: &str| {
                app.as_ref()
                    .map_or(front != "com.apple.springboard" && front != super::runner::ID, |app| {
                        app.id == front
                    })
            };
            is_in_front =
                within(IN_FRONT_WITHIN, || async { Ok(is_wanted(&wda.front().await?)) }).await?;
            if is_in_front && app.is_none() {
                self.adopt(&self.resolve(Some(&wda.front().await?)).await?, server, false).await?;
            }
        }
        if let Some((simctl, app)) = self.simulator.as_ref().zip(app).filter(|_| !is_in_front)
            && simctl.process_of(&app.id).await?.is_none()
        {
            return Err(Failure::failed(format!("{} started, and stopped again.", app.id))
                .hint("Its crash report is in ~/Library/Logs/DiagnosticReports."));
        }
        let note = wda.err().map(|failure| failure.message_and_hint()).unwrap_or_default();
        Ok(Answer::new(note)
            .opened(self.followed().ok().map(|app| app.id.clone()))
            .confirmed(is_in_front))
    }

    pub(super) async fn follow_link(&self, link: &str) -> Result<()> {
        match &self.simulator {
            Some(simctl) => simctl.run("openurl", &[link]).await.map(drop),
            None => self.wda()?.post("/url", json!({ "url": link })).await.map(drop),
        }
    }

    pub(super) async fn terminate(&self, id: &str) -> Result<()> {
        match &self.simulator {
            Some(simctl) => simctl.terminate(id).await,
            None => {
                self.wda()?.post("/wda/apps/terminate", json!({ "bundleId": id })).await.map(drop)
            }
        }
    }

    async fn launch(&self, app: &InstalledApp, open: &Open, afresh: bool) -> Result<()> {
        let arguments = arguments::launch_arguments(open)?;
        if afresh || open.launch_console.is_some() {
            self.terminate(&app.id).await?;
        }
        let Some(simctl) = &self.simulator else {
            return self
                .wda()?
                .post("/wda/apps/launch", json!({ "bundleId": app.id, "arguments": arguments }))
                .await
                .map(drop);
        };
        let words: Vec<&str> =
            [&app.id].into_iter().chain(&arguments).map(String::as_str).collect();
        let process = match &open.launch_console {
            Some(path) => self.launch_on_console(simctl, &words, path).await?,
            None => simctl
                .run("launch", &words)
                .await?
                .rsplit(' ')
                .next()
                .and_then(|process| process.trim().parse().ok()),
        };
        self.followed()?.process.store(process.unwrap_or(0), SeqCst);
        Ok(())
    }

    /// Only this gets what Swift prints. The app ends with it.
    async fn launch_on_console(
        &self,
        simctl: &Simctl,
        words: &[&str],
        path: &str,
    ) -> Result<Option<u32>> {
        let file =
            tokio::fs::OpenOptions::new().append(true).create(true).mode(0o600).open(path).await;
        let mut file = file.map_err(|error| {
            unsent(
                Failure::failed(format!("Cannot write {path}: {error}."))
                    .hint("Check the path and its permissions."),
            )
        })?;
        let (mut child, sink) = (
            simctl.xcrun.follow(&simctl.words(&["launch", "--console-pty"], words))?,
            self.sink.clone(),
        );
        tokio::spawn(self.followed()?.left.clone().run_until_cancelled_owned(async move {
            let mut lines = BufReader::new(child.stdout.take()?).split(b'\n');
            while let Ok(Some(line)) = lines.next_segment().await {
                let line = String::from_utf8_lossy(&line);
                let _ =
                    file.write_all(format!("{}\n", sink.conceal(line.trim_end())).as_bytes()).await;
                sink.log(LogLine::new(now(), Level::Info, line.trim_end()));
            }
            Some(())
        }));
        within(IN_FRONT_WITHIN, || async { Ok(simctl.process_of(words[0]).await?.is_some()) })
            .await?;
        simctl.process_of(words[0]).await
    }

    /// Makes this the session's app. Returns whether it must restart to load from another Metro.
    async fn adopt(
        &self,
        app: &InstalledApp,
        named: Option<DevServer>,
        may_redirect: bool,
    ) -> Result<bool> {
        if self.followed().is_ok_and(|own| {
            own.id == app.id && named.as_ref().is_none_or(|named| *named == own.metro.server)
        }) {
            return Ok(false);
        }
        self.leave_app().await;
        let redirection = self.simulator.as_ref().zip(named.as_ref()).filter(|_| may_redirect);
        if let Some((simctl, server)) = redirection {
            simctl
                .run(
                    "spawn",
                    &[
                        "defaults",
                        "write",
                        &app.id,
                        METRO_PREFERENCE,
                        "-string",
                        &format!("{}:{}", server.host(), server.port()),
                    ],
                )
                .await?;
        }
        let (is_redirected, left) = (redirection.is_some(), CancellationToken::new());
        let server = named.unwrap_or_else(|| DevServer::usual(&self.environment));
        let metro = Metro::follow(
            server,
            &app.id,
            &self.device.name,
            self.sink.clone(),
            &self.environment.wire,
            left.clone(),
        );
        let followed = Arc::new(FollowedApp {
            id: app.id.clone(),
            process: 0.into(),
            metro,
            is_redirected,
            left,
        });
        *self.app.lock() = Some(followed.clone());
        if let Some(simctl) = &self.simulator {
            self.sink.explain(Stream::Requests, NO_REQUESTS);
            for stream in [Stream::Logs, Stream::Samples] {
                self.sink.explain(stream, "");
            }
            let reports = format!(
                "{}/Library/Logs/DiagnosticReports",
                self.environment.get("HOME").map_or("", String::as_str)
            );
            let crashes = logs::follow_crashes(
                reports.into(),
                app.id.clone(),
                simctl.udid.clone(),
                self.sink.clone(),
            );
            tokio::spawn(followed.left.clone().run_until_cancelled_owned(crashes));
            follow_log(simctl, app, followed, self.sink.clone()).await?;
        }
        Ok(is_redirected)
    }

    pub(super) async fn leave_app(&self) {
        let Some(app) = self.app.lock().take() else { return };
        app.left.cancel();
        if let Some(simctl) = self.simulator.as_ref().filter(|_| app.is_redirected) {
            let _ = simctl.run("spawn", &["defaults", "delete", &app.id, METRO_PREFERENCE]).await;
        }
    }

    pub(super) async fn read_usage(&self, process: u32) -> Result<Option<Usage>> {
        let ps =
            Program::find("ps", &["/bin".into()], &self.environment, "It comes with the system.")?;
        let said =
            ps.run(&["-o", "time=,rss=", "-p", &process.to_string()]).await.unwrap_or_default();
        let read = || {
            let (time, kilobytes) = said.trim().split_once(' ')?;
            let cpu_seconds = time
                .split(':')
                .try_fold(0.0, |seconds, part| Some(seconds * 60.0 + part.parse::<f64>().ok()?))?;
            Some(Usage {
                process,
                cpu_seconds,
                resident_bytes: kilobytes.trim().parse::<u64>().ok()? * 1_024,
            })
        };
        Ok(read())
    }
}

/// Returns once the stream has begun, so that a launch loses no line. A match on the path outlives
/// relaunches.
async fn follow_log(
    simctl: &Simctl,
    app: &InstalledApp,
    followed: Arc<FollowedApp>,
    sink: SharedSink,
) -> Result<()> {
    let bundle = app.path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let predicate =
        format!("processImagePath ENDSWITH {}", json!(format!("/{bundle}/{}", app.executable)));
    let words =
        ["log", "stream", "--style", "ndjson", "--level", "debug", "--predicate", &predicate];
    let mut child = simctl.xcrun.follow(&simctl.words(&["spawn"], &words))?;
    let Some(mut lines) = child.stdout.take().map(|output| BufReader::new(output).split(b'\n'))
    else {
        return Ok(());
    };
    let _banner = tokio::time::timeout(LOG_STARTS_WITHIN, lines.next_segment()).await;
    tokio::spawn(followed.left.clone().run_until_cancelled_owned(async move {
        let (_child, mut connections) = (child, logs::Connections::default());
        while let Ok(Some(line)) = lines.next_segment().await {
            let Some(entry) = logs::read(&line) else { continue };
            followed.process.store(entry.process, SeqCst);
            if let Some(request) =
                connections.take(&entry).filter(|_| !followed.metro.sees_requests())
            {
                sink.request(request);
            }
            if entry.subsystem != "com.facebook.react.log" || !followed.metro.is_linked() {
                sink.log(entry.into_line());
            }
        }
        sink.log(LogLine::new(now(), Level::Mark, "The simulator's log has ended."));
    }));
    Ok(())
}
