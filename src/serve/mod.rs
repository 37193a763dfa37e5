//! `tapdeck serve`: this machine's devices, leased over HTTP. It is one more client of the daemon.

mod commands;
mod fence;
mod guard;
mod leases;
mod routes;
mod rules;
mod streams;
mod tunnel;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tapdeck_backends::Variables;
use tapdeck_core::commands::SessionChoice;
use tapdeck_core::commands::local::Serve;
use tapdeck_core::failure::{Failure, Result};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, UnixStream};
use tokio_util::sync::CancellationToken;

use self::guard::Guard;
use self::leases::Leases;
use crate::client::{self, Address, Place};
use crate::print::Printer;
use crate::protocol::Call;
use crate::{paths, runtime};
use tapdeck_session::files;
use tapdeck_session::{Output, Reply, Role};

const USUAL_PORT: u16 = 9124;
const HEADERS_WITHIN: Duration = Duration::from_secs(5);
const MOST_CONNECTIONS: usize = 200;
const SHORTEST_TOKEN: usize = 8;

pub struct Server {
    /// The owner's daemon.
    address: Address,
    /// For the programs that leases start.
    environment: Variables,
    guard: Guard,
    leases: Leases,
    fence: fence::Fence,
    largest_upload: u64,
    stopping: CancellationToken,
}

/// A connection to the daemon.
struct DaemonLine(BufReader<UnixStream>);

impl DaemonLine {
    async fn open(state_dir: &Path) -> Result<Self> {
        let state_dir = state_dir.to_owned();
        let dialled = tokio::task::spawn_blocking(move || client::dial(&state_dir, true))
            .await
            .map_err(|_| client::cut_off())??;
        let stream = dialled
            .filter(|stream| stream.set_nonblocking(true).is_ok())
            .and_then(|stream| UnixStream::from_std(stream).ok());
        stream.map(|stream| Self(BufReader::new(stream))).ok_or_else(client::cut_off)
    }

    async fn send(&mut self, call: &Call) -> Result<()> {
        let line = serde_json::to_string(call)
            .map_err(|error| Failure::invalid(error.to_string()))?
            + "\n";
        self.0.write_all(line.as_bytes()).await.map_err(|_| client::cut_off())
    }

    async fn ask(&mut self, call: &Call) -> Result<Reply> {
        self.send(call).await?;
        let mut line = String::new();
        self.0.read_line(&mut line).await.map_err(|_| client::cut_off())?;
        serde_json::from_str(&line).map_err(|_| client::cut_off())
    }
}

impl Server {
    /// Dropping the future hangs up, which cancels a wait.
    async fn ask(&self, call: &Call) -> Reply {
        async { DaemonLine::open(&self.address.state_dir).await?.ask(call).await }
            .await
            .unwrap_or_else(|failure| Err(failure).into())
    }
}

/// Also says where it came from, without showing it.
fn token(state_dir: &Path) -> Result<(String, String)> {
    let path = state_dir.join("serve-token");
    let (token, source) = match paths::variable("TAPDECK_TOKEN") {
        Some(token) => (token, "TAPDECK_TOKEN".into()),
        None => {
            if !path.exists() {
                files::write_whole(
                    &path,
                    format!("{}\n", guard::unguessable()?).as_bytes(),
                    false,
                )?;
            }
            paths::check_owner_only(&path)?;
            (files::read_text(&path, 4_096)?, path.display().to_string())
        }
    };
    let token = token.trim_start_matches('\u{feff}').trim();
    let is_usable =
        token.len() >= SHORTEST_TOKEN && token.bytes().all(|byte| byte.is_ascii_graphic());
    let weak = || {
        Failure::invalid(format!(
            "The token in {source} must be {SHORTEST_TOKEN} or more ASCII characters, with no \
             spaces."
        ))
    };
    is_usable.then(|| (token.to_owned(), source.clone())).ok_or_else(weak)
}

pub fn run(session: &SessionChoice, serve: &Serve, printer: &Printer) -> Result<Output> {
    let address = Address { place: Place::Here, ..Address::new(session, "serve", Role::Agent)? };
    let ip = serve
        .bind
        .as_deref()
        .map_or(Ok(IpAddr::V4(Ipv4Addr::LOCALHOST)), str::parse)
        .map_err(|_| Failure::invalid("--bind takes an IP address."))?;
    let port = serve
        .port
        .map_or(Ok(USUAL_PORT), u16::try_from)
        .map_err(|_| Failure::invalid("--port must be under 65536."))?;
    let stopping = CancellationToken::new();
    let interrupted = stopping.clone();
    runtime::on_interrupt(move || interrupted.cancel());
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    runtime.map_err(|error| runtime::cannot_start(&error))?.block_on(async {
        let taken = |error: std::io::Error| {
            Failure::failed(format!("Cannot listen on {ip}:{port}: {error}."))
                .hint("Choose another --port.")
        };
        let listener = TcpListener::bind(SocketAddr::new(ip, port)).await.map_err(taken)?;
        let (bound, (token, source)) =
            (listener.local_addr().map_err(taken)?, token(&address.state_dir)?);
        let mut environment = client::environment();
        environment.retain(|name, _| name != "TAPDECK_TOKEN" && !name.starts_with("TUNNEL_"));
        // The owner's own dev server is not for lessees.
        environment.insert("RCT_METRO_PORT".into(), "0".into());
        let (fence, tunnel) = (
            fence::Fence::raise(&serve.allowed_origins).await?,
            tunnel::open(serve.tunnel.as_ref(), bound).await?,
        );
        let hosts = serve
            .allowed_hosts
            .iter()
            .cloned()
            .chain(tunnel.as_ref().map(|tunnel| tunnel.host.clone()));
        let server = Arc::new(Server {
            guard: Guard::new(&token, hosts.collect()),
            leases: Leases::new(serve.leases),
            largest_upload: serve.largest_upload.unwrap_or(crate::protocol::LARGEST_UPLOAD),
            address,
            environment,
            fence,
            stopping,
        });
        let public = tunnel
            .as_ref()
            .map(|tunnel| format!(" and https://{}", tunnel.host))
            .unwrap_or_default();
        printer.progress(&format!(
            "Serving on http://{bound}{public}\nThe token is in {source}. Ctrl-C stops."
        ));
        server
            .stopping
            .run_until_cancelled(async {
                tokio::join!(accept(listener, server.clone()), server.expire_leases())
            })
            .await;
        server.release_all().await;
        Ok(Output::new("Stopped, and every lease is released."))
    })
}

async fn accept(listener: TcpListener, server: Arc<Server>) {
    let (routes, places) =
        (routes::all(server), Arc::new(tokio::sync::Semaphore::new(MOST_CONNECTIONS)));
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        let Ok(place) = places.clone().try_acquire_owned() else { continue };
        let (service, _) = (TowerToHyperService::new(routes.clone()), stream.set_nodelay(true));
        tokio::spawn(async move {
            let mut http = hyper::server::conn::http1::Builder::new();
            http.timer(TokioTimer::new())
                .header_read_timeout(HEADERS_WITHIN)
                .max_buf_size(64 << 10);
            let _ = http.serve_connection(TokioIo::new(stream), service).with_upgrades().await;
            drop(place);
        });
    }
}
