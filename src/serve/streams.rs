//! The routes that stay open: a lease's events, and the daemon's own protocol for `--remote`.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::{Map, Value};
use tapdeck_core::failure::{Code, Failure};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt};

use super::leases::Lease;
use super::routes::{Leased, Refusal};
use super::{DaemonLine, Server};
use crate::protocol::{Call, LARGEST_CALL, Op, VERSION};
use tapdeck_session::{Reply, Role};

const PINGS_EVERY: Duration = Duration::from_secs(5);

/// Server-sent events, each named for what it updates: `status`, `tree`, `logs`, `requests`,
/// `steps` and so on.
pub async fn events(
    State(server): State<Arc<Server>>,
    Leased(lease): Leased,
) -> Result<Response, Refusal> {
    let mut line = DaemonLine::open(&server.address.state_dir).await?;
    line.ask(&server.vet(
        &lease,
        Role::Watcher,
        Op::Watch { pictures: false, paced: false, hold_lapses_ms: 0 },
    )?)
    .await?
    .result?;
    let batches = stream::unfold(line.0.lines(), async |mut lines| {
        Some((lines.next_line().await.ok()??, lines))
    });
    let updates = batches.flat_map(|batch| {
        stream::iter(
            serde_json::from_str::<Vec<Map<String, Value>>>(&batch)
                .unwrap_or_default()
                .into_iter()
                .flatten(),
        )
    });
    let events = updates.map(|(name, update)| {
        Ok::<_, Infallible>(Event::default().event(name).data(update.to_string()))
    });
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}

pub async fn connect(
    State(server): State<Arc<Server>>,
    Leased(lease): Leased,
    upgrade: WebSocketUpgrade,
) -> Response {
    upgrade
        .max_message_size(LARGEST_CALL)
        .on_upgrade(async move |socket| _ = relay(&server, &lease, socket).await)
}

async fn relay(server: &Server, lease: &Arc<Lease>, mut socket: WebSocket) -> Option<()> {
    let mut answers = DaemonLine::open(&server.address.state_dir).await.ok()?.0.lines();
    let (mut pings, mut closes) = (tokio::time::interval(PINGS_EVERY), false);
    loop {
        let reply = tokio::select! {
            answer = answers.next_line() => answer.ok()??,
            _ = pings.tick() => {
                socket.send(Message::Ping(Default::default())).await.ok()?;
                continue;
            }
            message = socket.recv() => {
                let Message::Text(text) = message?.ok()? else { continue };
                let daemon = answers.get_mut();
                if text.is_empty() {
                    daemon.shutdown().await.ok()?;
                    continue;
                }
                match vet(server, lease, &text) {
                    Ok(call) => {
                        closes = ends_session(&call.op, lease);
                        let line = serde_json::to_string(&call).ok()? + "\n";
                        daemon.write_all(line.as_bytes()).await.ok()?;
                        continue;
                    }
                    Err(failure) => serde_json::to_string(&Reply::from(Err(failure))).ok()?,
                }
            }
        };
        // The owner may have closed the session first.
        let is_over = |reply: Reply| {
            reply.result.err().is_none_or(|failure| failure.code == Code::SessionNotFound)
        };
        if std::mem::take(&mut closes) && serde_json::from_str(&reply).is_ok_and(is_over) {
            server.release(lease).await;
        }
        socket.send(Message::text(reply)).await.ok()?;
    }
}

fn vet(server: &Server, lease: &Lease, line: &str) -> Result<Call, Failure> {
    server.guard.count().map_err(|Refusal(_, failure)| failure)?;
    let other_version = || {
        Failure::failed(format!("The server is tapdeck {VERSION}, and cannot read this call."))
            .hint("Use the same version on both machines.")
    };
    let call = serde_json::from_str::<Call>(line)
        .ok()
        .filter(|call| call.version == VERSION)
        .ok_or_else(other_version)?;
    server.vet(lease, call.client.role, call.op)
}

fn ends_session(op: &Op, lease: &Lease) -> bool {
    match op {
        Op::Run(order, _) => order.action.ends_session(Some(lease.platform())),
        op => matches!(op, Op::Close),
    }
}
