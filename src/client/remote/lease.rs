//! The client's end of `--remote`: a lease for each session, and a WebSocket for each connection.

use std::os::unix::net::UnixStream;
use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use reqwest::Method;
use serde_json::{Value, json};
use tapdeck_backends::{http, text_of};
use tapdeck_core::commands::{Command, Invocation};
use tapdeck_core::failure::{Code, Failure, Result};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::{Message, WebSocketConfig};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use super::{UNREACHABLE, ledger};
use crate::client::Address;
use crate::paths;
use crate::protocol::{LeaseRequest, no_session};
use tapdeck_session::Output;
use tapdeck_session::files;

const ANSWERS_WITHIN: Duration = Duration::from_secs(300);
const SILENT_FOR: Duration = Duration::from_secs(20);

/// Runs work on a thread that the whole program shares, whatever thread asks.
fn run<T: Send + 'static>(work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
    static RUNTIME: LazyLock<std::io::Result<tokio::runtime::Runtime>> = LazyLock::new(|| {
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()
    });
    let (done, result) = mpsc::channel();
    RUNTIME
        .as_ref()
        .map_err(crate::runtime::cannot_start)?
        .spawn(async move { done.send(work.await) });
    result.recv().map_err(|error| Failure::unexpected(error.to_string()))?
}

/// The name by which the server knows us.
pub fn agent_of(address: &Address) -> String {
    paths::variable("TAPDECK_AGENT_ID").unwrap_or_else(|| {
        format!("{}-{}", paths::variable("USER").unwrap_or("tapdeck".into()), address.session)
    })
}

#[derive(Clone)]
struct Lessee {
    url: String,
    token: String,
    agent: String,
    lease: Option<String>,
}

impl Lessee {
    fn of(address: &Address, url: &str) -> Result<Self> {
        let token = paths::variable("TAPDECK_TOKEN").map(|token| token.trim().to_owned());
        let token = token.ok_or_else(|| {
            Failure::new(Code::Unauthorized, "--remote needs the server's token.")
                .hint("Set TAPDECK_TOKEN.")
        })?;
        let agent = agent_of(address);
        Ok(Self {
            url: url.into(),
            token,
            agent,
            lease: std::fs::read_to_string(ledger::folder_of(address).join("lease")).ok(),
        })
    }

    fn unreachable(&self, reason: &dyn std::fmt::Display) -> Failure {
        Failure::failed(format!("Cannot reach {}: {reason}.", self.url))
            .hint("Check that `tapdeck serve` is running there.")
            .reason(UNREACHABLE)
    }

    async fn ask(self, method: Method, path: String, body: Value) -> Result<Value> {
        let request = http::direct()
            .request(method, format!("{}{path}", self.url))
            .bearer_auth(&self.token)
            .header("X-Agent-Id", &self.agent);
        let asking = async {
            request.timeout(ANSWERS_WITHIN).json(&body).send().await?.json::<Value>().await
        };
        let mut answer = asking.await.map_err(|error| match error.is_decode() {
            true => self.unreachable(&"what answers there is not tapdeck"),
            false => self.unreachable(&http::reason(error)),
        })?;
        serde_json::from_value(answer["error"].take()).map_or(Ok(answer), Err)
    }

    /// Says how many seconds the lease now has.
    fn renew(&self) -> impl Future<Output = Result<u64>> + use<> {
        let asking = self.clone().ask(
            Method::POST,
            format!("/api/lease/{}/heartbeat", self.lease.as_deref().unwrap_or("none")),
            json!({}),
        );
        async { Ok(asking.await?["expires_in_secs"].as_u64().unwrap_or_default()) }
    }
}

pub fn ended(session: &str) -> Failure {
    no_session(session).hint(
        "`tapdeck open` starts one. An earlier one ends when its lease runs out or is released, \
         or the owner closes it.",
    )
}

/// What can be answered without taking a device.
pub fn answer_without_one(
    address: &Address,
    url: &str,
    command: &Command,
) -> Result<Option<Output>> {
    let lessee = Lessee::of(address, url)?;
    match command {
        Command::ListDevices => run(lessee.ask(Method::GET, "/api/devices".into(), json!({})))
            .map(|answer| Some(Output::new(text_of(&answer["text"])).with(&answer["data"]))),
        Command::ListSessions
            if lessee.lease.is_none()
                || run(lessee.renew())
                    .is_err_and(|failure| failure.code == Code::SessionNotFound) =>
        {
            Ok(Some(Output::new("No sessions are open.").with(json!({ "sessions": [] }))))
        }
        _ => Ok(None),
    }
}

/// Takes a lease on the device that a command means, unless the session has one. Says whether it
/// did.
pub fn ensure(address: &Address, url: &str, invocation: &Invocation) -> Result<bool> {
    let lessee = Lessee::of(address, url)?;
    match lessee.lease.is_some().then(|| run(lessee.renew())) {
        Some(Err(failure)) if failure.code != Code::SessionNotFound => return Err(failure),
        Some(Ok(_)) => return Ok(false),
        _ => {}
    }
    let wanted = json!(LeaseRequest::of(invocation));
    let lease = run(lessee.ask(Method::POST, "/api/lease".into(), wanted))?;
    files::write_whole(
        &ledger::folder_of(address).join("lease"),
        text_of(&lease["lease_id"]).as_bytes(),
        true,
    )
    .map(|()| true)
}

/// Each lease that this program has used is renewed until it ends or the program does.
async fn keep_renewing(lessee: Lessee) {
    static RENEWED: Mutex<Vec<Option<String>>> = Mutex::new(Vec::new());
    if RENEWED.lock().contains(&lessee.lease) {
        return;
    }
    RENEWED.lock().push(lessee.lease.clone());
    loop {
        match lessee.renew().await {
            Err(failure) if failure.code == Code::SessionNotFound => return,
            left => {
                tokio::time::sleep(
                    (Duration::from_secs(left.unwrap_or(10)) / 3)
                        .clamp(Duration::from_millis(200), Duration::from_secs(30)),
                )
                .await
            }
        }
    }
}

pub fn connect(address: &Address, url: &str) -> Result<UnixStream> {
    let (lessee, session) = (Lessee::of(address, url)?, address.session.clone());
    let lease = lessee.lease.clone().ok_or_else(|| no_session(&session))?;
    run(async move {
        let broken = |error: &dyn std::fmt::Display| lessee.unreachable(error);
        let mut request = format!("{}/api/connect", lessee.url.replacen("http", "ws", 1))
            .into_client_request()
            .map_err(|error| broken(&error))?;
        for (name, value) in [
            ("Authorization", &format!("Bearer {}", lessee.token)),
            ("X-Agent-Id", &lessee.agent),
            ("X-Lease-Id", &lease),
        ] {
            request.headers_mut().insert(name, value.parse().map_err(|error| broken(&error))?);
        }
        http::prepare_tls();
        let unlimited = WebSocketConfig::default().max_message_size(None).max_frame_size(None);
        let socket = match tokio::time::timeout(
            SILENT_FOR,
            tokio_tungstenite::connect_async_with_config(request, Some(unlimited), true),
        )
        .await
        {
            Ok(Ok((socket, _))) => socket,
            // The plain route says why.
            _ => {
                return Err(match lessee.renew().await {
                    Err(failure) if failure.code == Code::SessionNotFound => ended(&session),
                    renewed => renewed.err().unwrap_or_else(|| broken(&"it refuses the WebSocket")),
                });
            }
        };
        let (near, remote) = tokio::net::UnixStream::pair().map_err(|error| broken(&error))?;
        tokio::spawn(keep_renewing(lessee.clone()));
        tokio::spawn(carry(socket, remote));
        near.into_std()
            .and_then(|near| near.set_nonblocking(false).map(|()| near))
            .map_err(|error| broken(&error))
    })
}

/// Passes lines between a client's stream and the server, until either end goes.
async fn carry(
    socket: WebSocketStream<MaybeTlsStream<tokio::net::TcpStream>>,
    client: tokio::net::UnixStream,
) -> Option<()> {
    let ((mut to_server, mut from_server), (from_client, mut to_client)) =
        (socket.split(), client.into_split());
    let (mut calls, mut is_calling) = (BufReader::new(from_client).lines(), true);
    loop {
        tokio::select! {
            // An empty message stands for the end of our input, which cancels a wait.
            call = calls.next_line(), if is_calling => {
                let call = call.ok().flatten();
                is_calling = call.is_some();
                to_server.send(Message::text(call.unwrap_or_default())).await.ok()?;
            }
            // The server pings, so silence means that the connection is dead.
            answer = tokio::time::timeout(SILENT_FOR, from_server.next()) => {
                if let Message::Text(line) = answer.ok()??.ok()? {
                    to_client.write_all(format!("{line}\n").as_bytes()).await.ok()?;
                }
            }
        }
    }
}
