//! Answers one client's calls, in order.

use std::sync::Arc;

use futures_util::{Stream, StreamExt};
use serde::Serialize;
use serde_json::value::RawValue;
use tapdeck_core::commands::Action;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::feed::Update;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::sync::CancellationToken;

use super::Sessions;
use crate::protocol::{Call, LARGEST_CALL, OTHER_VERSION, Op, VERSION};
use tapdeck_session::Feed;
use tapdeck_session::{Order, Output, Reply};

pub async fn serve(stream: UnixStream, sessions: Arc<Sessions>) {
    if !stream.peer_cred().is_ok_and(|peer| peer.uid() == rustix::process::geteuid().as_raw()) {
        return;
    }
    let (reader, mut writer) = stream.into_split();
    let mut lines =
        FramedRead::new(reader, LinesCodec::new_with_max_length(LARGEST_CALL)).peekable();
    let mut _shared_browser = None;
    while let Some(Some(line)) = sessions.stopping.run_until_cancelled(lines.next()).await {
        let call = line
            .map_err(|_| Failure::invalid("A call is one line of JSON, of 16 MB at most."))
            .and_then(|line| parse(&line));
        let reply = match call {
            Err(failure) => Err(failure).into(),
            Ok(Call {
                op: Op::Watch { pictures, paced, hold_lapses_ms }, session, client, ..
            }) => match sessions.get(&session) {
                Ok(session) => {
                    return push(
                        Feed::new(session, client.role, pictures, paced, hold_lapses_ms),
                        lines,
                        writer,
                    )
                    .await;
                }
                Err(failure) => Err(failure).into(),
            },
            Ok(Call { op: Op::Hold { erases }, session, .. }) => {
                let _ = write(&mut writer, &Reply::from(Ok(Output::default()))).await;
                return match sessions.stopping.run_until_cancelled(lines.next()).await {
                    Some(Some(Ok(_))) => {}
                    _ => sessions.abandon(&session, erases).await,
                };
            }
            Ok(call) => {
                let shares = matches!(&call.op, Op::Run(order, _) if order.options.share_browser);
                let cancel = CancellationToken::new();
                let mut answering = std::pin::pin!(answer(&sessions, call, &cancel));
                let reply = tokio::select! {
                    biased;
                    reply = &mut answering => reply,
                    None = std::pin::Pin::new(&mut lines).peek() => {
                        cancel.cancel();
                        answering.await
                    }
                };
                if shares {
                    _shared_browser = sessions.devices.shared_browser().await;
                }
                reply
            }
        };
        if write(&mut writer, &reply).await.is_err() {
            return;
        }
    }
}

fn parse(line: &str) -> Result<Call> {
    let unreadable = |error: serde_json::Error| {
        Failure::invalid(format!("The call cannot be read, at column {}.", error.column()))
    };
    let Call { version, session, client, op } =
        serde_json::from_str::<Call<&RawValue>>(line).map_err(unreadable)?;
    match serde_json::from_str(op.get()) {
        Ok(op @ (Op::Close | Op::Stop)) => Ok(Call { version, session, client, op }),
        _ if version != VERSION => Err(Failure::failed(format!(
            "The running daemon is tapdeck {VERSION}, and this is {version}."
        ))
        .hint("When its sessions are no longer needed, run `tapdeck daemon stop`.")
        .reason(OTHER_VERSION)),
        op => Ok(Call { version, session, client, op: op.map_err(unreadable)? }),
    }
}

async fn answer(sessions: &Arc<Sessions>, call: Call, cancel: &CancellationToken) -> Reply {
    let Call { session: name, client, op, .. } = call;
    let session = || sessions.get(&name);
    let answer = Output::default();
    let result = match op {
        Op::Run(order, Some(remote)) => {
            return sessions.run_remote(&name, *order, remote, &client, cancel).await;
        }
        Op::Run(order, None) => return sessions.run(&name, *order, &client, cancel).await,
        Op::Close => match Action::bare("close") {
            Ok(close) => return sessions.run(&name, Order::new(close), &client, cancel).await,
            Err(failure) => Err(failure),
        },
        Op::Put { name: file, chunk } => {
            sessions.transfers(&name).and_then(|own| own.put(&file, &chunk))
        }
        Op::Get { name: file, offset } => {
            sessions.transfers(&name).and_then(|own| own.get(&file, offset))
        }
        Op::Outcome(id) => Ok(answer.with(sessions.outcomes.of(&name, id).await)),
        Op::Stop => {
            let closed = sessions.close_all().await;
            sessions.stopping.cancel();
            Ok(Output::lines(closed.into_iter().chain(["Stopped the daemon.".into()]), ""))
        }
        Op::Script(op) => session()
            .and_then(|session| session.edit_script(op, client.role))
            .map(|path| Output { path: Some(path), ..answer }),
        Op::Request { number, reveal } => session()
            .and_then(|session| session.request(number, reveal, client.role))
            .map(|request| answer.with(request)),
        Op::Notes => session().map(|session| answer.with(session.notes())),
        Op::Moment { step } => {
            session().and_then(|session| session.moment(step)).map(|moment| answer.with(moment))
        }
        Op::Obstacle(reference) => {
            async { Ok(Output::new(session()?.obstacle(reference).await.unwrap_or_default())) }
                .await
        }
        Op::Watch { .. } | Op::Seen | Op::Hold { .. } => {
            Err(Failure::invalid("That call does not belong here."))
        }
    };
    result.into()
}

/// A slow reader holds up only this loop, and then gets the newest state.
async fn push(mut feed: Feed, mut lines: impl Stream + Unpin, mut writer: impl AsyncWrite + Unpin) {
    let seen = feed.seen.clone();
    let listening = async {
        while lines.next().await.is_some() {
            seen.notify_one();
        }
    };
    let pushing = async {
        write(&mut writer, &Reply::from(Ok(Output::default()))).await?;
        while let Some(updates) = feed.next().await {
            write::<Vec<Update>>(&mut writer, &updates).await?;
        }
        std::io::Result::Ok(())
    };
    tokio::select! {
        _ = pushing => {}
        () = listening => {}
    }
}

async fn write<T: Serialize>(
    writer: &mut (impl AsyncWrite + Unpin),
    message: &T,
) -> std::io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    writer.write_all(&line).await
}
