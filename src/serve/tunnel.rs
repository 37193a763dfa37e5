//! Runs cloudflared, when `--tunnel` asks for it.

use std::net::SocketAddr;
use std::time::Duration;

use tapdeck_backends::programs::{Program, complaint};
use tapdeck_core::commands::Action;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::text;
use tokio::io::{AsyncBufReadExt, BufReader};

const CONNECTS_WITHIN: Duration = Duration::from_secs(60);

pub struct Tunnel {
    pub host: String,
    _cloudflared: tokio::process::Child,
}

pub async fn open(action: &Action, bound: SocketAddr) -> Result<Option<Tunnel>> {
    let is_named = action.has("tunnel-hostname");
    if !action.has("tunnel") {
        let stray = ["tunnel-hostname", "tunnel-name", "tunnel-credentials"].into_iter().find(|flag| action.has(flag));
        return stray.map_or(Ok(None), |flag| Err(Failure::invalid(format!("--{flag} needs --tunnel."))));
    }
    let mut environment = crate::client::environment();
    // One of its own variables would turn a quick tunnel into a named one.
    environment.retain(|name, _| name != "TAPDECK_TOKEN" && (is_named || !name.starts_with("TUNNEL_")));
    if is_named != (action.has("tunnel-name") || environment.contains_key("TUNNEL_TOKEN")) {
        return Err(Failure::invalid(
            "A named tunnel needs --tunnel-hostname, and either --tunnel-name or the variable TUNNEL_TOKEN.",
        ));
    }
    let origin = if bound.ip().is_unspecified() {
        format!("http://localhost:{}", bound.port())
    } else {
        format!("http://{bound}")
    };
    let mut arguments = vec!["tunnel", "--no-autoupdate"];
    arguments.extend(is_named.then_some("run"));
    arguments.extend(action.get("tunnel-credentials").into_iter().flat_map(|path| ["--credentials-file", path]));
    arguments.extend(["--url", &origin].into_iter().chain(action.get("tunnel-name")));
    let mut cloudflared =
        Program::find("cloudflared", &[], &environment, "Install it: brew install cloudflared")?.follow(&arguments)?;
    let Some(mut lines) = cloudflared.stdout.take().map(|log| BufReader::new(log).lines()) else { return Ok(None) };

    let (quick, mut host, mut last) = (
        text::pattern(r"\|\s+https://([a-z0-9-]+\.trycloudflare\.com)"),
        action.get("tunnel-hostname").map(String::from),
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
