//! Films the screen by handing its pictures to ffmpeg at a steady rate.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::*;
use tapdeck_backends::Variables;
use tapdeck_core::failure::{Code, Failure, Result};
use tokio::io::AsyncWriteExt;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::Session;
use crate::files;

/// H.264 needs even sides.
const EVEN_SIDES: &str = "pad=ceil(iw/2)*2:ceil(ih/2)*2";

pub struct Video {
    path: PathBuf,
    stop: CancellationToken,
    encoding: JoinHandle<std::io::Result<std::process::Output>>,
}

impl Video {
    pub fn start(
        session: &Arc<Session>,
        path: &Path,
        fps: u32,
        high_quality: bool,
        environment: &Variables,
    ) -> Result<Self> {
        files::make_dir(path.parent().unwrap_or(path))?;
        let mut command = tokio::process::Command::new("ffmpeg");
        command.args([
            "-v",
            "error",
            "-y",
            "-f",
            "image2pipe",
            "-framerate",
            &fps.to_string(),
            "-i",
            "pipe:0",
        ]);
        command
            .args([
                "-vf",
                EVEN_SIDES,
                "-pix_fmt",
                "yuv420p",
                "-crf",
                if high_quality { "18" } else { "26" },
            ])
            .arg(path);
        command
            .env_clear()
            .envs(environment)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        let mut ffmpeg = command.spawn().map_err(|_| {
            Failure::new(Code::ToolMissing, "Filming needs ffmpeg, which was not found.")
                .hint("Install it: `apt-get install ffmpeg` or `brew install ffmpeg`.")
        })?;
        // It makes the file only at the first picture, and would let other users read it.
        files::open_to_append(path).map_err(|error| files::cannot("write", path, &error))?;
        let (store, seat, stop) =
            (session.store.clone(), session.take_seat(true), CancellationToken::new());
        let stopped = stop.clone();
        let encoding = tokio::spawn(async move {
            let mut input = ffmpeg.stdin.take().ok_or(std::io::ErrorKind::BrokenPipe)?;
            let mut ticks = tokio::time::interval(Duration::from_secs(1) / fps);
            let mut patience = fps;
            // A film that is stopped at once still waits for its first picture.
            while !stopped.is_cancelled() || patience > 0 {
                ticks.tick().await;
                let picture = store.history().picture.clone();
                patience = if picture.is_some() { 0 } else { patience.saturating_sub(1) };
                let frame = picture
                    .and_then(|picture| BASE64_STANDARD.decode(&*picture).ok())
                    .unwrap_or_default();
                if input.write_all(&frame).await.is_err() {
                    break;
                }
            }
            drop((input, seat));
            ffmpeg.wait_with_output().await
        });
        Ok(Self { path: path.into(), stop, encoding })
    }

    pub async fn finish(self) -> Result<PathBuf> {
        self.stop.cancel();
        let said = match self.encoding.await {
            Ok(Ok(output)) if output.status.success() => return Ok(self.path),
            Ok(Ok(output)) => String::from_utf8_lossy(&output.stderr)
                .lines()
                .next()
                .unwrap_or_default()
                .to_owned(),
            _ => "it was cut off".into(),
        };
        Err(Failure::failed(format!("ffmpeg could not write {}: {said}", self.path.display()))
            .hint("Check the path; it should end in .mp4 or .webm."))
    }
}
