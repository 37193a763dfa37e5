//! Frame times, memory and CPU, and the profiles that DevTools opens.

use std::time::Duration;

use serde_json::{Value, json};
use tapdeck_core::commands::diagnosis::Perf;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::streams::{Metric, Sample};
use tokio::sync::oneshot;

use super::Web;
use crate::Answer;
use crate::text_of;

/// What the Performance panel records.
const TRACED: [&str; 9] = [
    "devtools.timeline",
    "disabled-by-default-devtools.timeline",
    "disabled-by-default-devtools.timeline.frame",
    "disabled-by-default-devtools.timeline.stack",
    "disabled-by-default-v8.cpu_profiler",
    "v8.execute",
    "blink.user_timing",
    "latencyInfo",
    "loading",
];
/// CPU use is a rate, so a first reading needs a second one this much later.
const SHORTEST_SPAN: Duration = Duration::from_millis(100);
const LONGEST_SPAN_SECONDS: f64 = 5.0;

#[derive(Default)]
pub struct Meters {
    /// The time of the last reading and the CPU time used by then, in seconds.
    last: Option<(f64, f64)>,
    heap: String,
    trace: Vec<Value>,
    trace_ended: Option<oneshot::Sender<()>>,
}

impl Web {
    pub(super) fn note_times(&self, message: &Value) {
        let lists = [("frameTimes", Metric::Frame), ("longTasks", Metric::LongTask)];
        let samples = lists.into_iter().flat_map(|(name, metric)| {
            let pairs = message[name].as_array().map_or(&[][..], Vec::as_slice).chunks_exact(2);
            pairs.filter_map(move |pair| {
                Some(Sample {
                    at: pair[0].as_f64()? as i64,
                    metric,
                    value: pair[1].as_f64()? as f32,
                })
            })
        });
        self.sink.samples(&samples.collect::<Vec<_>>());
    }

    pub(super) async fn read_meters(&self) -> Result<()> {
        let session = self.session()?;
        self.cdp.cast(&session, "Performance.enable", json!({}));
        // Logged objects would otherwise stay alive for our sake, and count as the app's memory.
        self.cdp.cast(&session, "Runtime.releaseObjectGroup", json!({ "objectGroup": "console" }));
        self.probe::<Value>(&self.main_world().await?, "reportTimes", json!([])).await?;
        for _ in 0..2 {
            let answer = self.call("Performance.getMetrics", json!({})).await?;
            let read = |name: &str| {
                answer["metrics"].as_array()?.iter().find(|metric| metric["name"] == name)?["value"]
                    .as_f64()
            };
            let reading = read("Timestamp").zip(read("ProcessTime"));
            let earlier = std::mem::replace(&mut self.meters.lock().last, reading);
            let spent = reading.zip(earlier).map(|(now, then)| (now.0 - then.0, now.1 - then.1));
            let Some((span, used)) = spent.filter(|&(span, used)| {
                (0.05..LONGEST_SPAN_SECONDS).contains(&span) && used >= 0.0
            }) else {
                tokio::time::sleep(SHORTEST_SPAN).await;
                continue;
            };
            let values = [
                (Metric::Memory, read("JSHeapUsedSize")),
                (Metric::Cpu, Some(100.0 * used / span)),
            ];
            let samples = values.into_iter().filter_map(|(metric, value)| {
                Some(Sample { at: crate::now(), metric, value: value? as f32 })
            });
            self.sink.samples(&samples.collect::<Vec<_>>());
            break;
        }
        Ok(())
    }

    pub(super) fn collect(&self, method: &str, mut params: Value) {
        let mut meters = self.meters.lock();
        match method {
            "Tracing.dataCollected" => meters
                .trace
                .extend(params["value"].as_array_mut().map(std::mem::take).unwrap_or_default()),
            "Tracing.tracingComplete" => {
                meters.trace_ended.take();
            }
            _ => meters.heap.push_str(text_of(&params["chunk"])),
        }
    }

    pub(super) async fn profile(&self, perf: Perf) -> Result<Answer> {
        let not_started =
            |failure: Failure| failure.hint("Run the same command with `start` first.");
        let contents = match perf {
            Perf::StartCpu => {
                self.call("Profiler.enable", json!({})).await?;
                return self
                    .call("Profiler.start", json!({}))
                    .await
                    .map(|_| Answer::new("Profiling the CPU"));
            }
            Perf::StopCpu => {
                self.call("Profiler.stop", json!({})).await.map_err(not_started)?["profile"]
                    .to_string()
            }
            Perf::StartTrace => {
                let config = json!({
                    "traceConfig": { "includedCategories": TRACED, "excludedCategories": ["*"] },
                });
                return self.call("Tracing.start", config).await.map(|_| Answer::new("Tracing"));
            }
            Perf::StopTrace => {
                let (ended, end) = oneshot::channel();
                self.meters.lock().trace_ended = Some(ended);
                self.call("Tracing.end", json!({})).await.map_err(not_started)?;
                let _ = tokio::time::timeout(Duration::from_secs(60), end).await.map_err(|_| {
                    Failure::failed("The browser never finished the trace.")
                        .hint("Record a shorter one.")
                })?;
                json!({ "traceEvents": std::mem::take(&mut self.meters.lock().trace) }).to_string()
            }
            Perf::MemorySnapshot => {
                self.meters.lock().heap.clear();
                self.call("HeapProfiler.takeHeapSnapshot", json!({})).await?;
                std::mem::take(&mut self.meters.lock().heap)
            }
            Perf::Summary | Perf::ReportCpu => {
                return Err(Failure::unsupported("A browser's profile has no report.")
                    .hint("Open the file from `stop` in DevTools."));
            }
        };
        Ok(Answer { file: Some(contents), ..Answer::default() })
    }
}
