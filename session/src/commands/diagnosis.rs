//! Logs, requests, performance and the journal, for clients that have no panes.

use crate::run::Run;
use std::time::Duration;
use tapdeck_core::commands::diagnosis::{Events, Include, Logs, Requests};

use itertools::Itertools;
use serde_json::{Map, Value, json};
use tapdeck_backends::{DeviceRequest, Scrutiny, Sensing, Sink, now};
use tapdeck_core::failure::{Code, Result};
use tapdeck_core::feed::Stream;
use tapdeck_core::streams::{Headers, Level, LogLine, Metric, Request, SLOW_FRAME_MS, Step};
use tapdeck_core::text;

use crate::export;
use crate::{Attachment, Output};

const LOG_LINES: usize = 50;
const REQUESTS: usize = 25;
const STEPS: usize = 100;
const LONGEST_BODY_SHOWN: usize = 4_000;

/// Once the app has answered a look, everything that it said before has arrived.
pub async fn catch_up(run: &mut Run<'_>) {
    if run.backend().traits().sensing == Sensing::Pushed {
        let _ = tokio::time::timeout(Duration::from_millis(500), run.look(Scrutiny::Content)).await;
        run.backend().hear_out().await;
    }
}

pub async fn logs(run: &mut Run<'_>, command: &Logs) -> Result<Output> {
    catch_up(run).await;
    let store = &run.session.store;
    let said = match command {
        Logs::Tail(limit) => {
            let history = store.history();
            let lines: Vec<LogLine> =
                history.logs.last(limit.unwrap_or(LOG_LINES)).cloned().collect();
            let dropped = history.logs.first() - history.logs_cleared;
            drop(history);
            let (lines, file) = (store.masked(lines), store.log_file.lock());
            let note =
                (dropped > 0).then(|| format!("[{dropped} older lines are no longer in memory]"));
            let output = Output::lines(
                note.into_iter().chain(lines.iter().map(|line| file.format(line))),
                &store.why_no(Stream::Logs, "The app has logged nothing."),
            );
            return Ok(output.with(json!({ "lines": lines, "dropped": dropped })));
        }
        Logs::Mark(text) => {
            store.log(LogLine::new(now(), Level::Mark, format!("[mark] {text}")));
            "Marked the log."
        }
        Logs::Clear => {
            store.change(|history| history.clear_logs());
            store.log_file.lock().clear();
            "Cleared the log."
        }
        Logs::Path => "",
        Logs::Capture => "The log is always captured while a session is open.",
    };
    store.flush_log();
    let path = store.log_file.lock().path().display().to_string();
    Ok(Output::new(if said.is_empty() { &path } else { said }).with(json!({ "path": path })))
}

/// The latest requests, masked.
async fn latest(run: &mut Run<'_>, limit: usize, include: Include) -> Vec<Request> {
    catch_up(run).await;
    let store = &run.session.store;
    let copy = |request: &Request| {
        if include == Include::Summary { request.without_exchange() } else { request.clone() }
    };
    let requests: Vec<Request> = store.history().requests.last(limit).map(copy).collect();
    store.masked(requests)
}

pub async fn har(run: &mut Run<'_>) -> Result<Output> {
    let requests = latest(run, usize::MAX, Include::All).await;
    Ok(Output::file(Attachment::Text(format!("{:#}", export::har(&requests)))))
}

pub async fn requests(run: &mut Run<'_>, Requests { limit, include }: Requests) -> Result<Output> {
    let (requests, store) =
        (latest(run, limit.unwrap_or(REQUESTS), include).await, &run.session.store);
    let headers = matches!(include, Include::Headers | Include::All);
    let bodies = matches!(include, Include::Body | Include::All);
    let entries: Vec<Value> =
        requests.iter().map(|request| request_json(request, headers, bodies)).collect();
    let lines = requests.iter().map(|request| request_text(request, headers, bodies));
    Ok(Output::lines(lines, &store.why_no(Stream::Requests, "The app has made no requests."))
        .with(json!({ "entries": entries, "include": include.to_string() })))
}

fn request_json(request: &Request, headers: bool, bodies: bool) -> Value {
    let mut entry = json!(request.without_exchange());
    entry["timestamp"] =
        jiff::Timestamp::from_millisecond(request.at).unwrap_or_default().to_string().into();
    let Some(exchange) = &request.exchange else { return entry };
    if headers {
        let object = |headers: &Headers| {
            headers.iter().map(|(name, value)| (name.clone(), json!(value))).collect::<Map<_, _>>()
        };
        entry["requestHeaders"] = object(&exchange.request_headers).into();
        entry["responseHeaders"] = object(&exchange.response_headers).into();
    }
    if bodies {
        entry["requestBody"] = json!(exchange.request_body.as_ref().map(ToString::to_string));
        entry["responseBody"] = json!(exchange.response_body.as_ref().map(ToString::to_string));
        entry["messages"] = exchange
            .messages
            .iter()
            .map(|message| json!({ "sent": message.sent, "text": message.body.to_string() }))
            .collect();
    }
    entry
}

fn request_text(request: &Request, headers: bool, bodies: bool) -> String {
    let mut lines = vec![request.summary()];
    if let Some(exchange) = &request.exchange {
        for (arrow, own_headers, body) in [
            ('>', &exchange.request_headers, &exchange.request_body),
            ('<', &exchange.response_headers, &exchange.response_body),
        ] {
            lines.extend(
                own_headers
                    .iter()
                    .filter(|_| headers)
                    .map(|(name, value)| format!("{arrow} {name}: {value}")),
            );
            lines.extend(body.iter().filter(|_| bodies).map(|body| {
                let mut body = format!("{arrow} {body}");
                text::cut(&mut body, LONGEST_BODY_SHOWN);
                body
            }));
        }
        lines.extend(
            exchange.messages.iter().filter(|_| bodies).map(|message| {
                format!("{} {}", if message.sent { '>' } else { '<' }, message.body)
            }),
        );
    }
    lines.join("\n").replace('\n', "\n    ")
}

pub async fn perf(run: &mut Run<'_>, request: DeviceRequest<'_>) -> Result<Output> {
    let backend = run.backend();
    match run.answer_to(backend.sample()).await {
        // A device that cannot be sampled may still answer the question itself.
        Err(failure) if failure.code == Code::UnsupportedOperation => {
            return run.perform(request).await.map(Output::from);
        }
        sampled => sampled?,
    }
    let history = run.session.store.history();
    let values = |metric: Metric| {
        history
            .samples
            .iter()
            .filter(move |sample| sample.metric == metric)
            .map(|sample| sample.value)
    };
    let mut frames: Vec<f32> = values(Metric::Frame).collect();
    frames.sort_by(f32::total_cmp);
    let percentile = |share: usize| {
        frames
            .get(frames.len().saturating_sub(1) * share / 100)
            .map(|ms| f64::from(*ms * 10.0).round() / 10.0)
    };
    let slow = frames.iter().filter(|&&ms| ms >= SLOW_FRAME_MS).count();
    let (memory, cpu, long_tasks) = (
        values(Metric::Memory).next_back(),
        values(Metric::Cpu).next_back(),
        values(Metric::LongTask).count(),
    );
    let mut lines = vec![match (percentile(50), percentile(95), percentile(100)) {
        (Some(median), Some(p95), Some(worst)) => {
            format!(
                "frames  {} drawn, {slow} slow; median {median} ms, p95 {p95} ms, worst {worst} ms",
                frames.len()
            )
        }
        _ => format!("frames  {}", run.session.store.why_no(Stream::Frames, "none drawn yet")),
    }];
    let heap = values(Metric::Heap).next_back();
    lines.extend(backend.traits().reports_long_tasks.then(|| format!("tasks   {long_tasks} long")));
    lines.extend(
        memory.is_none().then(|| run.session.store.why_no(Stream::Samples, "No samples yet.")),
    );
    lines.extend(heap.map(|bytes| format!("js heap {}", text::size(bytes as u64))));
    lines.extend(memory.map(|bytes| format!("memory  {}", text::size(bytes as u64))));
    lines.extend(cpu.map(|percent| format!("cpu     {percent:.0}%")));
    Ok(Output::lines(lines, "").with(json!({
        "metrics": {
            "frames": {
                "count": frames.len(),
                "slow": slow,
                "p50Ms": percentile(50),
                "p95Ms": percentile(95),
                "worstMs": percentile(100),
                "longTasks": long_tasks,
            },
            "memory": {
                "available": memory.is_some(),
                "usedBytes": memory.map(|bytes| bytes as u64),
                "jsHeapBytes": heap.map(|bytes| bytes as u64),
            },
            "cpu": { "available": cpu.is_some(), "percent": cpu.map(|percent| percent.round()) },
        },
    })))
}

pub fn events(run: &Run<'_>, Events { limit, cursor }: Events) -> Output {
    let limit = limit.unwrap_or(STEPS);
    let mut history = run.session.store.history();
    history.count_changes();
    let start = cursor.unwrap_or(history.steps.end().saturating_sub(limit as u64));
    let steps: Vec<Step> =
        history.steps.since(start).take(limit).map(|(_, step)| step.clone()).collect();
    let lines = steps.iter().map(|step| {
        let word = step.delivery.map_or_else(
            || if step.failure.is_some() { "failed" } else { "passed" }.into(),
            |delivery| delivery.to_string(),
        );
        let mut followed = step
            .followed
            .phrases()
            .into_iter()
            .map(|(phrase, _)| phrase)
            .chain(step.failure.clone());
        format!("{} {word:9} {}  {}  {}", step.number, step.by, step.line, followed.join(" "))
            .trim_end()
            .to_owned()
    });
    Output::lines(lines, "No steps yet.").with(
        json!({ "events": steps, "nextCursor": steps.last().map_or(start, |step| step.number) }),
    )
}
