//! CPU use, which is a rate, from readings of the time that a process has used.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tapdeck_core::failure::Result;
use tapdeck_core::feed::Stream;
use tapdeck_core::streams::{Metric, Sample};

use crate::SharedSink;

const SHORTEST_SPAN: Duration = Duration::from_millis(200);
const LONGEST_SPAN: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Usage {
    pub process: u32,
    pub cpu_seconds: f64,
    pub resident_bytes: u64,
}

#[derive(Default)]
pub struct Meter(Mutex<Option<(Usage, Instant)>>);

impl Meter {
    /// Reads twice if there is no recent reading to compare with. `read` gives nothing while the
    /// app is not running.
    pub async fn report<F>(&self, sink: &SharedSink, mut read: impl FnMut() -> F) -> Result<()>
    where
        F: Future<Output = Result<Option<Usage>>>,
    {
        for _ in 0..2 {
            let Some(now) = read().await? else {
                sink.explain(Stream::Samples, "The app is not running. `open` starts it.");
                break;
            };
            let earlier = self.0.lock().replace((now, Instant::now()));
            let span = SHORTEST_SPAN / 2..LONGEST_SPAN;
            let Some((then, at)) = earlier
                .filter(|(then, at)| then.process == now.process && span.contains(&at.elapsed()))
            else {
                tokio::time::sleep(SHORTEST_SPAN).await;
                continue;
            };
            let percent = 100.0 * (now.cpu_seconds - then.cpu_seconds) / at.elapsed().as_secs_f64();
            let values =
                [(Metric::Memory, now.resident_bytes as f32), (Metric::Cpu, percent as f32)];
            sink.samples(&values.map(|(metric, value)| Sample { at: crate::now(), metric, value }));
            sink.explain(Stream::Samples, "");
            break;
        }
        Ok(())
    }
}
