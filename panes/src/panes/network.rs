//! The app's requests, with a waterfall.

use tapdeck_core::feed::Stream;
use tapdeck_core::streams::{Millis, Request};
use tapdeck_core::text;

use super::{badge, mentions, passes};
use crate::cursor::Cursor;
use crate::draw::{Canvas, plain, span};
use crate::mirror::Mirror;

#[derive(Default)]
pub struct NetworkPane {
    /// The numbers of the requests that are listed.
    rows: Vec<u64>,
    failed: usize,
    pub cursor: Cursor,
    pub filter: String,
    /// Requests from this number on are not listed yet.
    pub paused_at: Option<u64>,
}

/// A word of a filter is `status:4`, `method:post`, `type:fetch`, `is:failed`, `is:pending` or part
/// of the URL.
fn holds(request: &Request, word: &str) -> bool {
    match word.split_once(':') {
        Some(("status", start)) => {
            request.outcome().to_lowercase().starts_with(start.trim_end_matches('x'))
        }
        Some(("method", method)) => mentions(&request.method, method),
        Some(("type", kind)) => mentions(&request.kind, kind) || mentions(&request.mime_type, kind),
        Some(("is", "failed")) => request.failed(),
        Some(("is", "pending")) => request.is_pending(),
        _ => {
            mentions(&request.url, word)
                || request.method.eq_ignore_ascii_case(word)
                || request.outcome() == word
        }
    }
}

impl NetworkPane {
    pub fn refilter(&mut self, mirror: &Mirror) {
        let kept = self.cursor.selected.and_then(|row| self.rows.get(row).copied());
        let filter = self.filter.to_lowercase();
        let shown = mirror.requests.since(0).filter(|(number, request)| {
            request.at <= mirror.until() && self.paused_at.is_none_or(|end| *number < end)
        });
        let listed: Vec<(u64, &Request)> =
            shown.filter(|(_, request)| passes(&filter, |word| holds(request, word))).collect();
        self.failed = listed.iter().filter(|(_, request)| request.failed()).count();
        self.rows = listed.into_iter().map(|(number, _)| number).collect();
        match kept.and_then(|kept| self.rows.binary_search(&kept).ok()) {
            Some(row) => self.cursor.follow_to(row),
            None => self.cursor.selected = None,
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn selected(&self) -> Option<u64> {
        self.cursor.row(self.rows.len()).map(|row| self.rows[row])
    }

    pub fn badge(&self) -> (String, bool) {
        let parts = [
            (!self.filter.is_empty(), format!("/{}", self.filter)),
            (self.paused_at.is_some(), "paused".into()),
            (self.failed > 0, format!("{} failed", self.failed)),
        ];
        (badge(parts), self.failed > 0)
    }

    pub fn draw(&mut self, canvas: &mut Canvas, mirror: &Mirror) {
        if self.rows.is_empty() {
            return canvas.notice(if mirror.requests.is_empty() {
                mirror.status.why_no(Stream::Requests, "The app has made no requests.")
            } else {
                "No request matches. A filter has parts of the URL, status:4, method:post, \
                 type:fetch, is:failed or is:pending."
            });
        }
        let (theme, width) = (*canvas.theme, canvas.area.width);
        let window = self.cursor.window(self.rows.len(), canvas.area.height);
        let requests: Vec<(usize, &Request)> =
            window.filter_map(|row| Some((row, mirror.requests.get(self.rows[row])?))).collect();
        let end_of = |request: &Request| request.at + request.duration_ms.unwrap_or(0.0) as Millis;
        let start = requests.first().map_or(0, |(_, request)| request.at);
        let span_ms =
            requests.iter().map(|(_, request)| end_of(request) - start).max().unwrap_or(0).max(1);
        let bar_width = usize::from(if width < 56 { 0 } else { (width - 40) / 3 });
        let home = mirror.tree().screen.url.split_inclusive('/').take(3).collect::<String>();
        for (line, (row, request)) in requests.into_iter().enumerate() {
            let style = match request.status {
                _ if request.failed() => theme.error,
                Some(300..) => theme.accent,
                Some(_) => theme.good,
                None => theme.faint,
            };
            let url = request
                .url
                .get(home.len().saturating_sub(1)..)
                .filter(|_| home.ends_with('/') && request.url.starts_with(&home));
            let mut left = vec![
                span(format!("{:3} ", request.outcome()), style.bold()),
                span(format!("{:4} ", request.method), theme.role),
            ];
            left.push(plain(
                url.unwrap_or(request.url.split_once("://").map_or(&request.url, |(_, rest)| rest)),
            ));
            let notes = [
                request.redirected_to.as_ref().map(|to| format!(" → {to}")),
                request.mocked.then(|| " mocked".into()),
                request.error.as_ref().map(|error| format!(" {error}")),
            ];
            left.extend(notes.into_iter().flatten().map(|note| span(note, theme.faint)));

            let time = match request.duration_ms {
                Some(ms) if ms < 1_000.0 => format!("{ms:.0} ms"),
                Some(ms) => format!("{:.1} s", ms / 1_000.0),
                None if request.unmeasured => String::new(),
                None => if request.status.is_some() { "open" } else { "pending" }.into(),
            };
            let size = if width < 38 || request.unmeasured {
                String::new()
            } else {
                format!(" {:>7}", text::size(request.size))
            };
            let mut right = vec![span(format!("{time:>6}{size}"), theme.faint)];
            if bar_width > 0 {
                let column = |at: Millis| {
                    (((at - start).max(0) * bar_width as Millis / span_ms) as usize)
                        .min(bar_width - 1)
                };
                let (from, to) = (
                    column(request.at),
                    if request.is_pending() { bar_width - 1 } else { column(end_of(request)) },
                );
                let bar = if request.is_pending() { "╌" } else { "━" }.repeat(to + 1 - from);
                right.push(span(
                    format!(" {:from$}{bar}{:rest$}", "", "", rest = bar_width - to - 1),
                    style,
                ));
            }
            canvas.row(
                line,
                left,
                right,
                canvas.focused && self.cursor.row(self.rows.len()) == Some(row),
            );
        }
    }
}
