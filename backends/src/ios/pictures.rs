//! A simulator's films, and screenshots with a tidy status bar.

use std::path::Path;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use tapdeck_core::failure::{Failure, Result};

use super::Ios;
use crate::Answer;
use crate::native::within;

const FILM_WAITS_FOR: Duration = Duration::from_secs(30);

pub struct Film {
    recorder: tokio::process::Child,
    /// Where simctl writes, so that a film which fails replaces no file.
    draft: String,
    path: String,
}

impl Ios {
    /// With the status bar as Apple's own pictures show it, so that two screenshots can be
    /// compared.
    pub(super) async fn screenshot_with_fixed_status_bar(&self) -> Result<Vec<u8>> {
        let simctl = self.simctl()?;
        simctl
            .run(
                "status_bar",
                &[
                    "override",
                    "--time",
                    "9:41",
                    "--batteryState",
                    "charged",
                    "--batteryLevel",
                    "100",
                ],
            )
            .await?;
        let png = simctl.screenshot().await;
        simctl.run("status_bar", &["clear"]).await?;
        png
    }

    pub(super) async fn start_film(&self, path: &str) -> Result<Answer> {
        let (simctl, mut film) = (self.simctl()?, self.film.lock().await);
        if film.is_some() {
            return Err(crate::already_filming());
        }
        let _ = std::fs::create_dir_all(Path::new(path).parent().unwrap_or(Path::new("/")));
        let draft = format!("{path}.{:08x}.mp4", std::process::id());
        let _ = std::fs::remove_file(&draft);
        let recorder = simctl
            .xcrun
            .follow(&simctl.words(&["io"], &["recordVideo", "--codec", "h264", &draft]))?;
        if !within(FILM_WAITS_FOR / 3, || async { Ok(Path::new(&draft).exists()) }).await? {
            return Err(Failure::failed("simctl did not begin the film.")
                .hint("Check the path, and that nothing else is recording this simulator."));
        }
        *film = Some(Film { recorder, draft, path: path.into() });
        Ok(Answer::film(format!("Filming to {path}"), path))
    }

    /// The file is playable only once the recorder has ended by itself.
    pub(super) async fn stop_film(&self) -> Result<Answer> {
        let Film { mut recorder, draft, path } =
            self.film.lock().await.take().ok_or_else(crate::not_filming)?;
        let _tether = recorder.stdin.take();
        if let Some(process) = recorder.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process(process, Signal::INT);
        }
        let has_ended = tokio::time::timeout(FILM_WAITS_FOR, recorder.wait()).await.is_ok();
        match has_ended
            && Path::new(&draft).metadata().is_ok_and(|file| file.len() > 0)
            && std::fs::rename(&draft, &path).is_ok()
        {
            true => Ok(Answer::film(format!("Saved {path}"), path)),
            false => Err(Failure::failed(format!("simctl did not finish {path}."))
                .hint(format!("What it wrote is in {draft}."))),
        }
    }
}
