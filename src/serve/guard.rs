//! What every request must pass: its Host and Origin, its token, and limits on size, speed and
//! rate.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use parking_lot::Mutex;
use tapdeck_backends::http::sha256;
use tapdeck_core::failure::{Code, Failure, Result};
use tapdeck_core::text;

use super::Server;
use super::routes::Refusal;
use crate::protocol::LARGEST_CALL;

pub const BODY_WITHIN: Duration = Duration::from_secs(10);
/// Requests a second, and twice as many in a burst. Those without the token count apart, so that
/// they starve nobody.
const LESSEES_RATE: f32 = 200.0;
const STRANGERS_RATE: f32 = 10.0;
/// For the parts of a multipart body that are not the file.
const ENVELOPE: u64 = 10_000;

pub struct Guard {
    /// Comparing digests takes no longer for a closer guess.
    token_digest: String,
    hosts: Vec<String>,
    lessees: Mutex<Bucket>,
    strangers: Mutex<Bucket>,
}

struct Bucket {
    rate: f32,
    level: f32,
    filled: Instant,
}

impl Bucket {
    fn new(rate: f32) -> Mutex<Self> {
        Mutex::new(Self { rate, level: 2.0 * rate, filled: Instant::now() })
    }

    fn take(&mut self) -> Result<(), Refusal> {
        let earned =
            std::mem::replace(&mut self.filled, Instant::now()).elapsed().as_secs_f32() * self.rate;
        self.level = (self.level + earned).min(2.0 * self.rate);
        if self.level < 1.0 {
            return Err(Refusal(
                StatusCode::TOO_MANY_REQUESTS,
                Failure::failed("Too many requests.").hint("Wait a second."),
            ));
        }
        self.level -= 1.0;
        Ok(())
    }
}

pub fn unguessable() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| {
        Failure::unexpected(format!("The system gave no random numbers: {error}."))
    })?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    str::from_utf8(headers.get(name)?.as_bytes()).ok().map(str::trim)
}

impl Guard {
    pub fn new(token: &str, hosts: Vec<String>) -> Self {
        Self {
            token_digest: sha256(token.as_bytes()),
            hosts,
            lessees: Bucket::new(LESSEES_RATE),
            strangers: Bucket::new(STRANGERS_RATE),
        }
    }

    /// For a call on a WebSocket, which is a request too.
    pub fn count(&self) -> Result<(), Refusal> {
        self.lessees.lock().take()
    }

    /// A web page can make a name of its own point at us, but not an IP address.
    fn check_source(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let authority = header(headers, "host").and_then(|host| host.parse::<Authority>().ok());
        let is_ours = |name: &str| {
            name.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok()
                || self
                    .hosts
                    .iter()
                    .map(String::as_str)
                    .chain(["localhost"])
                    .any(|own| own.eq_ignore_ascii_case(name))
        };
        let forbidden = |message: &str, hint: &str| {
            Refusal(StatusCode::FORBIDDEN, Failure::new(Code::Unauthorized, message).hint(hint))
        };
        let authority = authority.filter(|authority| is_ours(authority.host()));
        let authority = authority.ok_or_else(|| {
            forbidden(
                "This server is not known by that name.",
                "Its owner can add one with --allow-host.",
            )
        })?;
        match headers.contains_key("origin")
            && header(headers, "origin")
                .and_then(|origin| origin.split_once("://"))
                .is_none_or(|(_, place)| authority != *place)
        {
            true => {
                Err(forbidden("A web page may not call this server.", "Send no Origin header."))
            }
            false => Ok(()),
        }
    }

    fn has_token(&self, headers: &HeaderMap) -> bool {
        let given = header(headers, "authorization")
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        given.is_some_and(|(_, token)| sha256(token.trim().as_bytes()) == self.token_digest)
    }
}

pub fn too_large(limit: u64) -> Refusal {
    Refusal(
        StatusCode::PAYLOAD_TOO_LARGE,
        Failure::invalid(format!("The request is larger than the limit of {}.", text::size(limit)))
            .hint("Send less at once."),
    )
}

pub fn too_slow() -> Refusal {
    Refusal(
        StatusCode::REQUEST_TIMEOUT,
        Failure::invalid("The request's body came too slowly.")
            .hint("Send it again, over a faster link."),
    )
}

pub async fn check(
    State(server): State<Arc<Server>>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let (guard, (parts, mut body)) = (&server.guard, request.into_parts());
    let has_token = guard.has_token(&parts.headers);
    if has_token { &guard.lessees } else { &guard.strangers }.lock().take()?;
    guard.check_source(&parts.headers)?;
    let path = parts.uri.path();
    if !has_token && path != "/health" {
        return Err(Refusal(
            StatusCode::UNAUTHORIZED,
            Failure::new(Code::Unauthorized, "The token is missing or wrong.")
                .hint("Send it as `Authorization: Bearer TOKEN`; tapdeck reads TAPDECK_TOKEN."),
        ));
    }
    let (limit, slack) = if path == "/api/upload" {
        (server.largest_upload, ENVELOPE)
    } else {
        (LARGEST_CALL as u64, 0)
    };
    if header(&parts.headers, "content-length")
        .and_then(|length| length.parse::<u64>().ok())
        .is_some_and(|length| length > limit + slack)
    {
        return Err(too_large(limit));
    }
    if has_token && path != "/api/upload" {
        let reading = tokio::time::timeout(BODY_WITHIN, axum::body::to_bytes(body, LARGEST_CALL));
        body = reading.await.map_err(|_| too_slow())?.map_err(|_| too_large(limit))?.into();
    }
    Ok(next.run(Request::from_parts(parts, body)).await)
}
