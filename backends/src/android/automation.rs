//! Reads the screen through Android's one automation connection, and leaves that to others when
//! idle.

use std::time::Duration;

use serde_json::Value;
use tapdeck_core::failure::{Code, Delivery, Failure, Result};
use tapdeck_core::geometry::Rect;
use tapdeck_core::streams::{Level, LogLine};
use tokio::time::Instant;

use super::adb::{AWAY, Adb};
use super::helper::{self, Helper};
use super::hierarchy::{self, Hierarchy};
use super::windows;
use crate::native::Dump;
use crate::{SharedSink, now};

const IDLE_FOR_SECONDS: u64 = 120;
/// `uiautomator` itself gives up after ten seconds.
const DUMPS_WITHIN: Duration = Duration::from_secs(14);
/// After a surprise from the helper, plain dumps are used for this long.
const HELPER_RESTS_FOR: Duration = Duration::from_secs(30);
const MARK: &str = "--- windows ---";
const END: &str = "--- end ---";

/// The processes of tools that hold the connection.
const HOLDERS: [(&str, &str); 4] = [
    (helper::PACKAGE, "agent-device or another tapdeck"),
    ("dev.mobile.maestro", "Maestro"),
    ("io.appium.uiautomator2.server", "Appium"),
    ("com.wetest.uia2.Main", "uiautomator2"),
];

pub struct Automation {
    adb: Adb,
    sink: SharedSink,
    state: tokio::sync::Mutex<State>,
    used: parking_lot::Mutex<Instant>,
}

struct State {
    helper: Option<Helper>,
    /// When the helper may be started. Never, if it is not installed.
    helper_from: Option<Instant>,
}

impl Automation {
    pub fn new(adb: Adb, has_helper: bool, sink: SharedSink) -> Self {
        let state = State { helper: None, helper_from: has_helper.then(Instant::now) };
        Self { adb, sink, state: state.into(), used: Instant::now().into() }
    }

    pub async fn has_helper(&self) -> bool {
        self.state.lock().await.helper_from.is_some()
    }

    /// Chooses between the helper and uiautomator, and returns whether the helper was chosen
    /// before.
    pub async fn set_helper(&self, is_used: bool) -> bool {
        std::mem::replace(&mut self.state.lock().await.helper_from, is_used.then(Instant::now))
            .is_some()
    }

    /// Returns whether the helper was running.
    pub async fn release(&self) -> bool {
        let mut state = self.state.lock().await;
        let Some(helper) = state.helper.take() else { return false };
        helper.quit().await;
        true
    }

    pub async fn release_when_idle(&self) {
        let chosen = self
            .adb
            .server
            .environment
            .get("TAPDECK_ANDROID_IDLE_SECONDS")
            .and_then(|seconds| seconds.parse().ok());
        let idle = Duration::from_secs(chosen.unwrap_or(IDLE_FOR_SECONDS).max(1));
        loop {
            let left = idle.saturating_sub(self.used.lock().elapsed());
            if left.is_zero() {
                self.release().await;
            }
            tokio::time::sleep(if left.is_zero() { idle } else { left }).await;
        }
    }

    /// The tool that holds the connection, and its process.
    async fn holder(&self) -> Result<Option<(&'static str, &'static str)>> {
        let processes = self.adb.run("ps -A -o ARGS || ps", &[]).await?.text();
        Ok(HOLDERS
            .into_iter()
            .find(|(process, _)| processes.contains(process))
            .map(|(process, tool)| (tool, process)))
    }

    pub async fn check_free(&self) -> Result<()> {
        let Some((tool, process)) = self.holder().await? else { return Ok(()) };
        let stop = if process.ends_with("Main") { "pkill -f" } else { "am force-stop" };
        Err(Failure::new(
            Code::DeviceInUse,
            format!("Android allows one automation client, and {tool} has it."),
        )
        .hint(format!(
            "Close that tool. If it is a leftover: adb -s {} shell {stop} {process}",
            self.adb.serial
        ))
        .reason("automation_in_use"))
    }

    /// Starts the helper if it may be. Starting it ends a running copy, so that is checked first.
    async fn helper<'a>(&self, state: &'a mut State) -> Result<Option<&'a mut Helper>> {
        *self.used.lock() = Instant::now();
        if state.helper.is_none() && state.helper_from.is_some_and(|from| from <= Instant::now()) {
            self.check_free().await?;
            match Helper::start(&self.adb).await {
                Ok(helper) => state.helper = Some(helper),
                Err(failure) => self.fall_back(state, &failure).await,
            }
        }
        Ok(state.helper.as_mut())
    }

    async fn fall_back(&self, state: &mut State, failure: &Failure) {
        if let Some(helper) = state.helper.take() {
            helper.quit().await;
        }
        state.helper_from = Some(Instant::now() + HELPER_RESTS_FOR);
        self.sink.log(LogLine::new(
            now(),
            Level::Mark,
            format!("Using uiautomator for now. {failure}"),
        ));
    }

    /// Sends input through the helper, and says whether it did. If not, nothing was sent.
    pub async fn inject(&self, verb: &str, payload: &Value) -> Result<bool> {
        let mut state = self.state.lock().await;
        *self.used.lock() = Instant::now();
        let Some(helper) =
            state.helper.as_mut().filter(|helper| verb == "gesture" || helper.has(verb))
        else {
            return Ok(false);
        };
        match helper.ask(verb, Some(payload)).await {
            Err(failure)
                if failure.delivery() == Some(Delivery::NotSent) && !failure.has_reason(AWAY) =>
            {
                Ok(false)
            }
            answer => answer.map(|_| true),
        }
    }

    pub async fn dump(&self) -> Result<Dump> {
        let mut state = self.state.lock().await;
        if let Some(helper) = self.helper(&mut state).await? {
            match self.dump_by_helper(helper).await {
                Ok(dump) => return Ok(dump),
                // It is kept, so that what is left of it is stopped once the device is back.
                Err(failure)
                    if failure.has_reason(AWAY)
                        || failure.has_reason("asleep")
                        || failure.has_reason("locked") =>
                {
                    return Err(failure);
                }
                Err(failure) => self.fall_back(&mut state, &failure).await,
            }
        }
        let stalled = |_| Err(never_still("The device did not finish a dump in time."));
        tokio::time::timeout(DUMPS_WITHIN, self.dump_by_uiautomator()).await.unwrap_or_else(stalled)
    }

    async fn dump_by_helper(&self, helper: &mut Helper) -> Result<Dump> {
        let verb =
            if helper.has("snapshot-short-idle") { "snapshot-short-idle" } else { "snapshot" };
        let read = helper.ask(verb, None).await.and_then(|reply| {
            let mut found = hierarchy::read(&reply.body)?;
            found.dump.screen.truncated |=
                reply.headers.get("truncated").is_some_and(|truncated| truncated == "true");
            Ok(found)
        });
        if !read
            .as_ref()
            .is_ok_and(|found| found.dump.front.is_some() || found.dump.dialog.is_some())
        {
            windows::read(&self.adb.shell(windows::QUERY).await?).check_usable(false)?;
        }
        let dump = read?.dump;
        if dump.nodes.is_empty() {
            Err(Failure::failed("The snapshot helper saw no app.")
                .hint("Wake and unlock the device, and `open` the app."))
        } else {
            Ok(dump)
        }
    }

    /// The keyboard is asked about after the dump, in the same round trip.
    async fn dump_by_uiautomator(&self) -> Result<Dump> {
        let output = self
            .adb
            .exec(&format!(
                "uiautomator dump /dev/tty; echo \" exit $?\"; echo '{MARK}'; {}; echo '{END}'",
                windows::QUERY
            ))
            .await?;
        let output = String::from_utf8_lossy(&output);
        let (dumped, state) =
            dump_and_windows(&output).ok_or_else(|| super::adb::refusal("offline"))?;
        let windows = windows::read(state);
        let found = match dumped.find("<?xml") {
            Some(start) => hierarchy::read(&dumped.as_bytes()[start..]),
            None => {
                windows.check_usable(false)?;
                self.explain_or_retry(dumped).await
            }
        };
        let Hierarchy { mut dump, is_sideways, package } = found?;
        windows.check_usable(dump.front.is_some())?;
        if let Some((width, height)) = windows.size {
            dump.screen.viewport = if is_sideways {
                Rect::new(0.0, 0.0, height, width)
            } else {
                Rect::new(0.0, 0.0, width, height)
            };
        }
        let activity = windows.activity.filter(|(owner, _)| *owner == package);
        dump.screen.url = activity.map(|(_, activity)| activity).unwrap_or_default();
        Ok(Dump { keyboard: windows.keyboard, at_rest: true, ..dump })
    }

    async fn explain_or_retry(&self, said: &str) -> Result<Hierarchy> {
        if said.contains("could not get idle state") {
            return Err(never_still("The screen never stood still, so uiautomator gave no tree."));
        }
        self.check_free().await?;
        if said.contains("already registered") || said.contains("exit 137") {
            return Err(Failure::new(
                Code::DeviceInUse,
                "Android allows one automation client, and a tool that tapdeck does not know has \
                 it.",
            )
            .hint("`adb shell dumpsys activity processes` names it under Active instrumentation.")
            .reason("automation_in_use"));
        }
        // Some devices cannot write to the terminal, and a window may have been between two states.
        let by_file =
            "f=/data/local/tmp/tapdeck-$$.xml; uiautomator dump $f >&2 && cat $f; rm -f $f";
        let ran = self.adb.run(by_file, &[]).await?;
        if ran.out.is_empty() {
            Err(crate::programs::complaint("uiautomator", &ran.errors))
        } else {
            hierarchy::read(&ran.out)
        }
    }
}

/// A pulled cable ends `exec` as if it were done. Half a reply would hide the keyboard and look
/// like another screen.
fn dump_and_windows(output: &str) -> Option<(&str, &str)> {
    output.trim_end().strip_suffix(END)?.rsplit_once(MARK)
}

fn never_still(message: &str) -> Failure {
    Failure::failed(message)
        .hint(
            "Try again, or `settings animations off`. `prepare android-helper` reads screens that \
             keep moving.",
        )
        .reason("dump_stalled")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_that_is_cut_anywhere_is_not_read() {
        let whole = format!("<?xml?> exit 0\n{MARK}\nPhysical size: 1080x2400\n{END}");
        assert_eq!(
            dump_and_windows(&format!("{whole}\n")),
            Some(("<?xml?> exit 0\n", "\nPhysical size: 1080x2400\n"))
        );
        assert!((0..whole.len()).all(|length| dump_and_windows(&whole[..length]).is_none()));
    }
}
