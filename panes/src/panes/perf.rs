//! Frame times, long tasks, memory and CPU on one time axis, with the actions marked on it.

use ratatui::prelude::*;
use tapdeck_core::feed::Stream;
use tapdeck_core::streams::{Metric, Millis, SLOW_FRAME_MS, Sample};
use tapdeck_core::text;

use crate::draw::{Canvas, span};
use crate::mirror::Mirror;

const BARS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
const COLUMN_MS: Millis = 1_000;
const NAME_WIDTH: u16 = 7;
const FIGURE_WIDTH: u16 = 9;

#[derive(Default)]
pub struct PerfPane {
    pub paused_at: Option<Millis>,
}

impl PerfPane {
    pub fn end(&self, mirror: &Mirror) -> Millis {
        let latest = mirror.samples.last(200).map(|sample| sample.at).max().unwrap_or(0);
        self.paused_at.unwrap_or(latest).min(mirror.until())
    }

    pub fn badge(&self, mirror: &Mirror) -> (String, bool) {
        let end = self.end(mirror);
        let slow = mirror
            .samples
            .iter()
            .filter(|sample| sample.is_slow_frame() && sample.at <= end)
            .count();
        (
            super::badge([
                (self.paused_at.is_some(), "paused".into()),
                (slow > 0, text::plural(slow, "slow frame")),
            ]),
            slow > 0,
        )
    }

    pub fn draw(&self, canvas: &mut Canvas, mirror: &Mirror) {
        if mirror.samples.is_empty() {
            return canvas.notice(mirror.status.why_no(Stream::Samples, "No samples yet."));
        }
        let (theme, end) = (*canvas.theme, self.end(mirror));
        let columns = usize::from(canvas.area.width.saturating_sub(NAME_WIDTH + FIGURE_WIDTH + 1));
        let column_of = |at: Millis| {
            usize::try_from(end / COLUMN_MS - at / COLUMN_MS)
                .ok()
                .filter(|_| at <= end)
                .and_then(|age| columns.checked_sub(age + 1))
        };
        let recent: Vec<(usize, &Sample)> = mirror
            .samples
            .iter()
            .filter_map(|sample| Some((column_of(sample.at)?, sample)))
            .collect();
        let mut tracks =
            vec![("frames", Metric::Frame), ("memory", Metric::Memory), ("cpu", Metric::Cpu)];
        if canvas.area.height > 4 {
            let has = |metric| recent.iter().any(|(_, sample)| sample.metric == metric);
            if mirror.status.reports_long_tasks || has(Metric::LongTask) {
                tracks.insert(1, ("tasks", Metric::LongTask));
            }
            if has(Metric::Heap) {
                tracks.push(("heap", Metric::Heap));
            }
        }
        let spare = usize::from(canvas.area.height).saturating_sub(tracks.len() + 1);
        let mut line = 0;
        for (name, metric) in tracks {
            let height = match metric {
                Metric::LongTask | Metric::Heap => 1,
                Metric::Frame => 1 + spare - 2 * (spare / 3),
                _ => 1 + spare / 3,
            };
            let mut peaks: Vec<Option<f32>> = vec![None; columns];
            let mut latest = None;
            for (column, sample) in recent.iter().filter(|(_, sample)| sample.metric == metric) {
                peaks[*column] =
                    Some(peaks[*column].map_or(sample.value, |peak| peak.max(sample.value)));
                latest = Some(sample.value);
            }
            let worst = peaks.iter().flatten().copied().reduce(f32::max);
            let (top, figure) = match metric {
                Metric::Frame => {
                    (2.0 * SLOW_FRAME_MS, worst.map_or("idle".into(), |ms| format!("≤{ms:.0} ms")))
                }
                Metric::LongTask => {
                    (4.0 * SLOW_FRAME_MS, worst.map_or("none".into(), |ms| format!("≤{ms:.0} ms")))
                }
                Metric::Memory | Metric::Heap => (
                    worst.unwrap_or(1.0) * 1.5,
                    latest.map_or("–".into(), |bytes| text::size(bytes as u64)),
                ),
                Metric::Cpu => {
                    (100.0, latest.map_or("–".into(), |percent| format!("{percent:.0}%")))
                }
            };
            let style_of = |value: f32| match metric {
                Metric::Frame if value >= SLOW_FRAME_MS => theme.error,
                Metric::Frame => theme.good,
                Metric::LongTask => theme.warning,
                _ => theme.accent,
            };
            if let Some(reason) =
                mirror.status.sourceless.get(&Stream::Frames).filter(|_| metric == Metric::Frame)
            {
                line += height;
                canvas.row(
                    line - 1,
                    vec![span(format!("{name} {reason}"), theme.faint)],
                    Vec::new(),
                    false,
                );
                continue;
            }
            for level in (0..height).rev() {
                let bars = peaks.iter().map(|peak| {
                    let eighths = peak
                        .map_or(0, |value| ((value / top * 8.0 * height as f32) as usize).max(1));
                    Span::styled(
                        BARS[eighths.saturating_sub(level * 8).min(8)],
                        style_of(peak.unwrap_or(0.0)),
                    )
                });
                let (name, figure) = if level == 0 { (name, figure.as_str()) } else { ("", "") };
                let left = [span(format!("{name:width$}", width = NAME_WIDTH.into()), theme.faint)]
                    .into_iter()
                    .chain(bars)
                    .collect();
                let is_bad = metric == Metric::Frame && worst.is_some_and(|ms| ms >= SLOW_FRAME_MS);
                canvas.row(
                    line,
                    left,
                    vec![span(figure, if is_bad { theme.error } else { Style::new() })],
                    false,
                );
                line += 1;
            }
        }
        let mut axis = vec![Span::styled("─", theme.faint); columns];
        for step in
            mirror.steps.last(500).filter(|step| step.delivery.is_some() && step.failure.is_none())
        {
            if let Some(column) = column_of(step.at) {
                axis[column] = Span::styled("▲", theme.reference);
            }
        }
        axis.insert(0, span(format!("{:width$}", "steps", width = NAME_WIDTH.into()), theme.faint));
        canvas.row(line, axis, vec![span(format!("last {columns}s"), theme.faint)], false);
    }
}
