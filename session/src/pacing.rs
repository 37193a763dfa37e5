//! Keeps pictures from filling a slow link, so that text stays ahead of them.

use std::time::Duration;

use tapdeck_core::feed::Picture;
use tokio::time::Instant;

/// The longest side of a picture, on ever slower links.
const SIDES: [u32; 4] = [640, 400, 260, 160];
const SLOW: Duration = Duration::from_millis(500);
const QUICK: Duration = Duration::from_millis(250);

/// One picture is on its way at a time, and the link then rests for as long as that took.
pub struct Pacing {
    sent: Option<Instant>,
    rests_until: Instant,
    slowness: usize,
}

impl Pacing {
    pub fn new() -> Self {
        Self { sent: None, rests_until: Instant::now(), slowness: 1 }
    }

    /// Absent while a picture is on its way.
    pub fn next_at(&self) -> Option<Instant> {
        self.sent.is_none().then_some(self.rests_until)
    }

    pub async fn fit(&mut self, picture: Picture) -> Picture {
        let (side, whole) = (SIDES[self.slowness], picture.clone());
        let small = tokio::task::spawn_blocking(move || {
            tapdeck_backends::pictures::shrink_again(&whole, side)
        })
        .await;
        self.sent = Some(Instant::now());
        small.ok().flatten().unwrap_or(picture)
    }

    pub fn acknowledge(&mut self) {
        let Some(took) = self.sent.take().map(|sent| sent.elapsed()) else { return };
        self.rests_until = Instant::now() + took;
        self.slowness = (self.slowness + usize::from(took > SLOW))
            .saturating_sub(usize::from(took < QUICK))
            .min(SIDES.len() - 1);
    }
}
