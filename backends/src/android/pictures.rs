//! Screenshots and films of the active display.

use std::path::PathBuf;
use std::time::Duration;

use tapdeck_core::failure::{Failure, Result};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::TcpStream;

use super::Android;
use crate::Answer;
use crate::programs::complaint;

/// From this release on, a film can be longer than three minutes.
const UNLIMITED_FROM_API: u32 = 34;
const FINISHES_WITHIN: Duration = Duration::from_secs(15);

pub struct Film {
    recorder: BufReader<TcpStream>,
    process: u32,
    path: PathBuf,
}

/// The panels of `dumpsys SurfaceFlinger --display-id`.
pub fn read_displays(said: &str) -> Vec<u64> {
    said.lines()
        .filter_map(|line| line.strip_prefix("Display ")?.split(' ').next()?.parse().ok())
        .collect()
}

fn stored_by(process: impl std::fmt::Display) -> String {
    format!("/data/local/tmp/tapdeck-{process}.mp4")
}

impl Android {
    /// A foldable moves its default display between panels. Input and dumps follow it, and pictures
    /// must be told.
    async fn active_panel(&self) -> Result<Option<u64>> {
        if self.facts.displays.len() < 2 {
            return Ok(None);
        }
        let viewports = self.adb.run("dumpsys display | grep DisplayViewport", &[]).await?.text();
        let is_active = |id: &&u64| {
            viewports
                .split("DisplayViewport")
                .any(|one| one.contains("displayId=0,") && one.contains(&format!("local:{id}")))
        };
        Ok(self.facts.displays.iter().find(is_active).or(self.facts.displays.first()).copied())
    }

    pub(super) async fn capture(&self) -> Result<Vec<u8>> {
        let panel = self.active_panel().await?.map(|id| format!(" -d {id}")).unwrap_or_default();
        match self.adb.run(&format!("screencap -p{panel}"), &[]).await? {
            ran if ran.out.starts_with(b"\x89PNG") => Ok(ran.out),
            ran => Err(complaint("screencap", &ran.errors)
                .hint("A screen that the app marks as secure cannot be pictured.")),
        }
    }

    pub(super) async fn stop_film(&self) -> Result<Answer> {
        let mut film = self.film.lock().await;
        self.finish_film(film.take().ok_or_else(crate::not_filming)?).await
    }

    pub(super) async fn start_film(&self, path: &str) -> Result<Answer> {
        let mut film = self.film.lock().await;
        if film.is_some() {
            return Err(crate::already_filming());
        }
        let is_unlimited = self.facts.api >= UNLIMITED_FROM_API;
        let panel =
            self.active_panel().await?.map(|id| format!(" --display-id {id}")).unwrap_or_default();
        let limit = if is_unlimited { " --time-limit 0" } else { "" };
        let command = format!("exec:echo $$; exec screenrecord{panel}{limit} {}", stored_by("$$"));
        let (mut recorder, mut said) =
            (BufReader::new(self.adb.open(&command).await?), String::new());
        let _ = recorder.read_line(&mut said).await;
        let process =
            said.trim().parse().map_err(|_| complaint("screenrecord", said.as_bytes()))?;
        let has_begun = || async {
            Ok(!self
                .adb
                .run(&format!("test -e {} && echo begun", stored_by(process)), &[])
                .await?
                .out
                .is_empty())
        };
        if !crate::native::within(FINISHES_WITHIN, has_begun).await? {
            self.adb.run(&format!("kill {process}"), &[]).await?;
            return Err(Failure::failed("screenrecord did not begin.")
                .hint("`doctor --platform android` checks it."));
        }
        let path = PathBuf::from(path);
        let text = format!(
            "Filming to {}{}",
            path.display(),
            if is_unlimited { "" } else { "; this Android stops after 3 minutes" }
        );
        *film = Some(Film { recorder, process, path: path.clone() });
        Ok(Answer::film(text, &path))
    }

    /// The file is playable only once the recorder has ended by itself.
    async fn finish_film(&self, Film { mut recorder, process, path }: Film) -> Result<Answer> {
        self.adb.run(&format!("kill -2 {process}"), &[]).await?;
        let mut said = Vec::new();
        let _ = tokio::time::timeout(FINISHES_WITHIN, recorder.read_to_end(&mut said)).await;
        let stored = stored_by(process);
        let video = self.adb.run(&format!("cat {stored}"), &[]).await?.out;
        if video.is_empty() {
            return Err(complaint("screenrecord", &said)
                .hint("Film for a second or more, while the screen is on."));
        }
        let saving = async {
            tokio::fs::create_dir_all(path.parent().unwrap_or(&path)).await?;
            tokio::fs::write(&path, video).await
        };
        saving.await.map_err(|error| {
            Failure::failed(format!("Cannot write {}: {error}.", path.display()))
                .hint(format!("The film is still on the device, as {stored}."))
        })?;
        self.adb.run(&format!("rm {stored}"), &[]).await?;
        Ok(Answer::film(format!("Saved {}", path.display()), &path))
    }
}
