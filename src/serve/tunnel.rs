//! Runs cloudflared, when `--tunnel` asks for it.

use std::net::SocketAddr;
use std::time::Duration;

use tapdeck_backends::programs::{Program, complaint};
use tapdeck_core::commands::local::TunnelChoice;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::text;
use tokio::io::{AsyncBufReadExt, BufReader};

const CONNECTS_WITHIN: Duration = Duration::from_secs(60);

pub struct Tunnel {
    pub host: String,
    _cloudflared: tokio::process::Child,
}

pub async fn open(wanted: Option<&TunnelChoice>, bound: SocketAddr) -> Result<Option<Tunnel>> {
    let Some(wanted) = wanted else { return Ok(None) };
    let is_named = wanted.hostname.is_some();
    let mut environment = crate::client::environment();
    // One of its own variables would turn a quick tunnel into a named one.
    environment
        .retain(|name, _| name != "TAPDECK_TOKEN" && (is_named || !name.starts_with("TUNNEL_")));
    if is_named != (wanted.name.is_some() || environment.contains_key("TUNNEL_TOKEN")) {
        return Err(Failure::invalid(
            "A named tunnel needs --tunnel-hostname, and either --tunnel-name or the variable \
             TUNNEL_TOKEN.",
        ));
    }
    let origin = if bound.ip().is_unspecified() {
        format!("http://localhost:{}", bound.port())
    } else {
        format!("http://{bound}")
    };
    let mut arguments = vec!["tunnel", "--no-autoupdate"];
    arguments.extend(is_named.then_some("run"));
    arguments.extend(wanted.credentials.iter().flat_map(|path| ["--credentials-file", path]));
    arguments.extend(["--url", &origin].into_iter().chain(wanted.name.as_deref()));
    let mut cloudflared = Program::find(
        "cloudflared",
        &[],
        &environment.into(),
        "Install it: brew install cloudflared",
    )?
    .follow(&arguments)?;
    let Some(mut lines) = cloudflared.stdout.take().map(|log| BufReader::new(log).lines()) else {
        return Ok(None);
    };

    let (quick, mut host, mut last) = (
        text::pattern(r"\|\s+https://([a-z0-9-]+\.trycloudflare\.com)"),
        wanted.hostname.clone(),
        String::new(),
    );
    let listening = async {
        while let Some(line) = lines.next_line().await.ok()? {
            host = host.take().or_else(|| Some(quick.captures(&line)?[1].into()));
            if line.contains("Registered tunnel connection") {
                return host.take();
            }
            last = line;
        }
        None
    };
    let host = tokio::time::timeout(CONNECTS_WITHIN, listening)
        .await
        .ok()
        .flatten()
        .ok_or_else(|| complaint("cloudflared", last.as_bytes()))?;
    // It would stall on a full pipe.
    tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
    Ok(Some(Tunnel { host, _cloudflared: cloudflared }))
}
