//! The HTTP interface.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::multipart::{MultipartError, MultipartRejection};
use axum::extract::{DefaultBodyLimit, FromRequestParts, Multipart, Path, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use base64::prelude::*;
use serde_json::{Map, Value, json};
use tapdeck_core::commands::Action;
use tapdeck_core::failure::{Code, Failure, Result};
use tapdeck_core::text;

use super::leases::{FULL, Lease};
use super::{Server, guard, streams};
use crate::protocol::{CHUNK, Op, RemoteOrder, VERSION};
use tapdeck_session::{Order, Role};

const LONGEST_AGENT_ID: usize = 128;

type HttpAnswer<T = Json<Value>> = Result<T, Refusal>;

pub struct Refusal(pub StatusCode, pub Failure);

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        let status = match failure.code {
            _ if failure.has_reason(FULL) => StatusCode::TOO_MANY_REQUESTS,
            Code::InvalidArgs => StatusCode::BAD_REQUEST,
            Code::Unauthorized => StatusCode::FORBIDDEN,
            Code::SessionNotFound | Code::DeviceNotFound => StatusCode::NOT_FOUND,
            Code::DeviceInUse => StatusCode::CONFLICT,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        Self(status, failure)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "success": false, "error": self.1 }))).into_response()
    }
}

pub fn agent_of(headers: &HeaderMap) -> Result<String> {
    let agent = guard::header(headers, "x-agent-id").filter(|agent| {
        (1..=LONGEST_AGENT_ID).contains(&agent.len()) && !agent.contains(char::is_control)
    });
    agent.map(String::from).ok_or_else(|| {
        Failure::invalid("The request needs an X-Agent-Id header, which names the caller.")
    })
}

/// The lease that a request's headers name.
pub struct Leased(pub Arc<Lease>);

impl FromRequestParts<Arc<Server>> for Leased {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> HttpAnswer<Self> {
        let id = guard::header(&parts.headers, "x-lease-id").ok_or_else(|| {
            Failure::invalid("The request needs an X-Lease-Id header.")
                .hint("POST /api/lease gives one.")
        })?;
        Ok(Self(server.leases.find(&agent_of(&parts.headers)?, id)?))
    }
}

/// An empty body is an empty object. Other clients may send keys of their own, but a mistyped one
/// of ours would be lost.
fn parse<T: serde::de::DeserializeOwned>(body: &[u8], keys: &[&str]) -> Result<T> {
    let unreadable = |error| {
        Failure::invalid(format!("The body cannot be read: {error}.")).hint("Send one JSON object.")
    };
    let json = Some(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii())
        .filter(|json| !json.is_empty());
    let fields: Map<String, Value> =
        serde_json::from_slice(json.unwrap_or(b"{}")).map_err(unreadable)?;
    let mistyped =
        fields.keys().find_map(|key| Some((key, text::suggestion(key, keys.iter().copied())?)));
    if let Some((key, suggestion)) = mistyped {
        return Err(
            Failure::invalid(format!("The body takes no {}.", text::quote(key))).hint(suggestion)
        );
    }
    serde_json::from_value(fields.into()).map_err(unreadable)
}

fn success(data: Value) -> Json<Value> {
    Json(json!({ "success": true, "data": data }))
}

fn no_route() -> Failure {
    Failure::invalid("There is no such route for this method.")
        .hint("Start with POST /api/lease, then POST /api/command.")
}

pub fn all(server: Arc<Server>) -> Router {
    Router::new()
        .route(
            "/health",
            get(async || Json(json!({ "status": "ok", "service": "tapdeck", "version": VERSION }))),
        )
        .route("/api/lease", post(allocate).get(list))
        .route("/api/lease/{id}", delete(release))
        .route("/api/lease/{id}/heartbeat", post(heartbeat))
        .route("/api/command", post(command))
        .route("/api/devices", get(devices))
        .route("/api/screenshot", post(screenshot))
        .route("/api/upload", post(upload))
        .route("/api/events", get(streams::events))
        .route("/api/connect", get(streams::connect))
        .route_service("/mcp", crate::mcp::over_http(server.clone()))
        .fallback(async || Refusal(StatusCode::NOT_FOUND, no_route()))
        .method_not_allowed_fallback(async || Refusal(StatusCode::METHOD_NOT_ALLOWED, no_route()))
        // The guard has its own limits.
        .layer(DefaultBodyLimit::disable())
        .layer(axum::middleware::from_fn_with_state(server.clone(), guard::check))
        .with_state(server)
}

async fn allocate(
    State(server): State<Arc<Server>>,
    headers: HeaderMap,
    body: Bytes,
) -> HttpAnswer {
    let lease =
        server.allocate(&agent_of(&headers)?, parse(&body, &["platform", "device"])?).await?;
    Ok(Json(server.leases.describe(&lease)))
}

async fn list(State(server): State<Arc<Server>>, headers: HeaderMap) -> HttpAnswer {
    let leases = server.leases.of(&agent_of(&headers)?);
    Ok(Json(json!({
        "leases": leases.iter().map(|lease| server.leases.describe(lease)).collect::<Value>(),
    })))
}

async fn heartbeat(
    State(server): State<Arc<Server>>,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> HttpAnswer {
    let lease = server.leases.find(&agent_of(&headers)?, &id)?;
    lease.renew();
    Ok(Json(server.leases.describe(&lease)))
}

async fn release(
    State(server): State<Arc<Server>>,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> HttpAnswer {
    let lease = server.leases.find(&agent_of(&headers)?, &id)?;
    let _ = tokio::spawn(async move { server.release(&lease).await }).await;
    Ok(Json(json!({ "success": true, "lease_id": id })))
}

async fn command(
    State(server): State<Arc<Server>>,
    Leased(lease): Leased,
    body: Bytes,
) -> HttpAnswer {
    Ok(success(server.command(&lease, &parse(&body, &["command", "positionals", "flags"])?).await?))
}

async fn devices(State(server): State<Arc<Server>>) -> HttpAnswer {
    let order =
        Order { environment: server.environment.clone(), ..Order::new(Action::bare("devices")?) };
    let output = server.ask(&server.address.call(Op::Run(order.into(), None))).await.result?;
    Ok(Json(json!({ "success": true, "data": output.data, "text": output.text })))
}

async fn screenshot(
    State(server): State<Arc<Server>>,
    Leased(lease): Leased,
) -> HttpAnswer<Response> {
    let file = server.run(&lease, Role::Lessee, Action::bare("screenshot")?).await.result?.file;
    Ok((
        [(header::CONTENT_TYPE, "image/png")],
        file.map_or(Ok(Vec::new()), |file| file.into_bytes())?,
    )
        .into_response())
}

/// Streams the first file of the form to the daemon, and installs it.
async fn upload(
    State(server): State<Arc<Server>>,
    Leased(lease): Leased,
    form: Result<Multipart, MultipartRejection>,
) -> HttpAnswer {
    let mut form = form.map_err(|_| {
        Failure::invalid("An upload is a multipart form.").hint("With curl: -F file=@app.apk")
    })?;
    let broken = |error: MultipartError| {
        Refusal::from(
            Failure::invalid(format!("The form cannot be read: {error}."))
                .hint("With curl: -F file=@app.apk"),
        )
    };
    while let Some(mut field) = tokio::time::timeout(guard::BODY_WITHIN, form.next_field())
        .await
        .map_err(|_| guard::too_slow())?
        .map_err(broken)?
    {
        let Some(file_name) = field.file_name().map(str::to_lowercase) else { continue };
        // The sender's name for it is only read for its ending.
        let ending = [".apk", ".aab", ".ipa", ".zip", ".tar.gz", ".tgz"]
            .into_iter()
            .find(|ending| file_name.ends_with(ending));
        let ending = ending.ok_or_else(|| {
            Failure::invalid("Upload an .apk, .aab or .ipa, or an .app in a .zip or .tar.gz.")
        })?;
        let name = format!("{:016x}/build{}", fastrand::u64(..), ending.replace("tgz", "tar.gz"));
        let (mut size, mut has_more) = (0, true);
        while has_more {
            let mut chunk = Vec::new();
            // The time is for a whole chunk, so that a trickle cannot hold the connection.
            let filling = async {
                while has_more && (chunk.len() as u64) < CHUNK / 16 {
                    field
                        .chunk()
                        .await?
                        .map_or_else(|| has_more = false, |bytes| chunk.extend(bytes));
                }
                Ok(())
            };
            tokio::time::timeout(guard::BODY_WITHIN, filling)
                .await
                .map_err(|_| guard::too_slow())?
                .map_err(broken)?;
            size += chunk.len() as u64;
            if size > server.largest_upload {
                return Err(guard::too_large(server.largest_upload));
            }
            server
                .pass(
                    &lease,
                    Role::Lessee,
                    Op::Put { name: name.clone(), chunk: BASE64_STANDARD.encode(chunk) },
                )
                .await
                .result?;
        }
        let written = format!("build{ending}");
        let remote = RemoteOrder {
            id: fastrand::u64(..),
            uploads: [(written.clone(), name)].into(),
            ..RemoteOrder::default()
        };
        let order = Order::new(Action::new("install", [("path", written)])?);
        return Ok(success(
            server
                .pass(&lease, Role::Lessee, Op::Run(order.into(), Some(remote)))
                .await
                .result?
                .data,
        ));
    }
    Err(Failure::invalid("The form has no file.").hint("With curl: -F file=@app.apk").into())
}

impl crate::mcp::Door for Arc<Server> {
    /// Without an X-Lease-Id header, an agent gets a lease at its first `open`, and `close`
    /// releases it.
    async fn run(&self, caller: crate::mcp::Caller, action: Action) -> tapdeck_session::Reply {
        let finding = async {
            let agent = agent_of(&caller.headers)?;
            match (guard::header(&caller.headers, "x-lease-id"), self.leases.of(&agent).pop()) {
                (Some(id), _) => self.leases.find(&agent, id),
                (None, Some(lease)) => Ok(lease),
                (None, None)
                    if let Ok(open) = action.parse()
                        && open.command.as_open().is_some() =>
                {
                    self.allocate(&agent, crate::protocol::LeaseRequest::of(&open)).await
                }
                (None, None) => {
                    Err(Failure::new(Code::SessionNotFound, "This agent has no lease.")
                        .hint("`open` takes one."))
                }
            }
        };
        let lease = match finding.await {
            Ok(lease) => lease,
            Err(failure) => return Err(failure).into(),
        };
        let closes = action.ends_session(Some(lease.platform()));
        let running = caller
            .cancelled
            .run_until_cancelled(Server::run(self, &lease, Role::Guarded, action))
            .await;
        let reply = running.unwrap_or_else(|| Err(Failure::cancelled()).into());
        if closes && reply.result.is_ok() {
            self.release(&lease).await;
        }
        reply
    }
}
