//! Polls the screen's picture while anybody watches it.

use std::sync::Arc;
use std::time::Duration;

use tapdeck_core::feed::Stream;
use tokio::sync::watch;

use super::Driver;
use super::dumper::Touches;
use crate::SharedSink;

const QUICKEST: Duration = Duration::from_millis(200);
const SLOWEST: Duration = Duration::from_secs(2);
const LONGEST_SIDE: u32 = 1_000;

pub async fn run(
    driver: Arc<dyn Driver>,
    sink: SharedSink,
    mut filming: watch::Receiver<bool>,
    mut touches: watch::Receiver<Touches>,
) {
    let (mut last, mut pause) = (Arc::<[u8]>::default(), QUICKEST);
    while filming.wait_for(|&filming| filming).await.is_ok() {
        let _ = touches.wait_for(|touches| touches.under_way == 0).await;
        pause = (pause * 2).min(SLOWEST);
        match driver.screenshot().await {
            Ok(shot) if *shot == *last => {}
            Ok(shot) => {
                (last, pause) = (shot.into(), QUICKEST);
                let shot = last.clone();
                if let Ok(Some(picture)) = tokio::task::spawn_blocking(move || {
                    crate::pictures::shrink(&shot, LONGEST_SIDE)
                })
                .await
                {
                    sink.picture(picture);
                    sink.explain(Stream::Picture, "");
                    sink.stirred();
                }
            }
            Err(failure) => sink.explain(Stream::Picture, &failure.message_and_hint()),
        }
        tokio::select! {
            () = tokio::time::sleep(pause) => {}
            _ = touches.changed() => pause = QUICKEST,
            // The session forgets its picture when nobody watches.
            _ = filming.changed() => last = Arc::default(),
        }
    }
}
