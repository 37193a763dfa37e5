//! Finds and starts Chromium, or connects to one that is running.

use std::io::{Read, Seek};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use command_fds::{CommandFdExt, FdMapping};
use futures_util::{sink, stream};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use tapdeck_core::failure::{Code, Failure, Result};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;

use crate::devtools::Cdp;
use crate::grid::GridSession;
use crate::{Environment, WireLog};

const ON_PATH: [&str; 6] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "microsoft-edge",
];
const ON_MACOS: [&str; 4] = ["Google Chrome", "Chromium", "Microsoft Edge", "Brave Browser"];

pub const FLAGS: &[&str] = &[
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-component-extensions-with-background-pages",
    "--disable-default-apps",
    "--disable-extensions",
    "--disable-sync",
    // Whatever else is off, each profile asks Google which accounts are signed in.
    r#"--gaia-config-contents={"urls":{"list_accounts_url":{"url":"data:,"}}}"#,
    "--disable-quic",
    "--disable-breakpad",
    "--disable-domain-reliability",
    "--disable-client-side-phishing-detection",
    "--disable-field-trial-config",
    "--no-pings",
    "--metrics-recording-only",
    "--password-store=basic",
    "--use-mock-keychain",
    "--disable-dev-shm-usage",
    "--disable-popup-blocking",
    "--disable-smooth-scrolling",
    // A tab that is not in front, or a page that we drive quickly, must run as it does for a
    // person.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-ipc-flooding-protection",
    "--disable-hang-monitor",
    "--allow-pre-commit-input",
    "--disable-back-forward-cache",
    "--disable-features=Translate,MediaRouter,OptimizationHints,AutofillServerCommunication,\
     PaintHolding,HttpsUpgrades,NetworkTimeServiceQuerying,WebUIOmniboxPopup,WebUIOmniboxAimPopup,\
     PreloadTopChromeWebUI",
];

/// Scroll bars take no room, and pages are told of a mouse although there is none.
const HEADLESS: &[&str] = &[
    "--headless",
    "--hide-scrollbars",
    "--mute-audio",
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,\
     availablePointerTypes=4",
];

pub fn find(environment: &Environment) -> Result<PathBuf> {
    let search = |name: &str| which::which_in(name, environment.get("PATH"), "/").ok();
    if let Some(chosen) = environment.get("TAPDECK_BROWSER") {
        return search(chosen).ok_or_else(|| {
            Failure::new(
                Code::ToolMissing,
                format!("TAPDECK_BROWSER is {chosen}, which is not a program."),
            )
            .hint("Set it to the path of Chromium or Chrome, or unset it.")
        });
    }
    let folders = ["/".to_owned()].into_iter().chain(environment.get("HOME").cloned());
    let bundles = folders.flat_map(|folder| {
        ON_MACOS.map(|name| {
            Path::new(&folder).join(format!("Applications/{name}.app/Contents/MacOS/{name}"))
        })
    });
    ON_PATH
        .into_iter()
        .filter_map(search)
        .chain(bundles.filter(|path| path.is_file()))
        .next()
        .ok_or_else(|| {
            Failure::new(Code::ToolMissing, "No Chromium or Chrome was found.").hint(
                "Install one (`apt-get install chromium`, `brew install --cask google-chrome`), \
                 or set TAPDECK_BROWSER to its path.",
            )
        })
}

pub struct Browser {
    pub(super) cdp: Cdp,
    pub(super) product: String,
    pub(super) headless: bool,
    pub(super) is_fenced: bool,
    /// Absent for a browser that we only attached to.
    process: Option<Process>,
    pub(super) grid_session: Option<GridSession>,
}

/// Dropping it ends the browser. If we are killed, the browser sees its pipe close and exits.
struct Process {
    group: Pid,
    profile: PathBuf,
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = kill_process_group(self.group, Signal::KILL);
        // Chromium keeps its socket in a folder of its own, among the system's temporary files.
        if let Ok(socket) = self.profile.join("SingletonSocket").read_link()
            && let Some(folder) = socket.parent()
        {
            for name in ["SingletonSocket", "SingletonCookie"] {
                let _ = std::fs::remove_file(folder.join(name));
            }
            let _ = std::fs::remove_dir(folder);
        }
        // A dying process may still be writing there.
        for _ in 0..20 {
            if std::fs::remove_dir_all(&self.profile).is_ok() || !self.profile.exists() {
                break;
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

impl Browser {
    /// Its profile is made inside `profiles`. With a `fence`, all its traffic goes through the
    /// SOCKS proxy on that port.
    pub async fn launch(
        environment: &Environment,
        profiles: &Path,
        headless: bool,
        fence: Option<u16>,
    ) -> Result<Arc<Self>> {
        let program = find(environment)?;
        let cannot_start = |reason: &dyn std::fmt::Display| {
            Failure::failed(format!("{} did not start: {reason}", program.display())).hint(
                "Check that it runs by itself and that the disk has room, or set TAPDECK_BROWSER \
                 to another.",
            )
        };
        let (process, cdp, mut errors) = spawn(&program, environment, profiles, headless, fence)
            .map_err(|error| cannot_start(&error))?;
        let greeted = Self::greet(cdp, headless, Some(process), None).await;
        greeted.map(|browser| Arc::new(Self { is_fenced: fence.is_some(), ..browser })).map_err(
            |failure| {
                let mut said = String::new();
                let _ =
                    errors.rewind().and_then(|()| errors.take(16_000).read_to_string(&mut said));
                cannot_start(
                    &said.lines().rfind(|line| !line.trim().is_empty()).unwrap_or(&failure.message),
                )
            },
        )
    }

    /// `address` is a port, an `http://` address of DevTools, or its WebSocket.
    pub async fn attach(address: &str, wire: &WireLog) -> Result<Arc<Self>> {
        let unreachable = |reason: &dyn std::fmt::Display| {
            Failure::new(
                Code::DeviceNotFound,
                format!("No DevTools answers at {address}: {reason}."),
            )
            .hint(
                "Start Chrome or the Electron app with --remote-debugging-port=9222, and pass \
                 --cdp 9222.",
            )
        };
        let socket = socket_address(address).await.map_err(|error| unreachable(&error))?;
        let (cdp, _) = Cdp::dial(&socket, None, wire).await.map_err(|error| unreachable(&error))?;
        Self::greet(cdp, false, None, None).await.map(Arc::new)
    }

    /// A grid's browser is treated as one of ours, so that a script does the same there.
    pub async fn on_grid(
        address: &str,
        grid_session: GridSession,
        wire: &WireLog,
    ) -> Result<Arc<Self>> {
        match Cdp::dial(address, None, wire).await {
            Ok((cdp, _)) => Self::greet(cdp, true, None, Some(grid_session)).await.map(Arc::new),
            Err(error) => {
                grid_session.give_back().await?;
                Err(Failure::failed(format!(
                    "The grid's DevTools address does not answer: {error}."
                ))
                .hint("Start its nodes with a --grid-url that this machine can reach."))
            }
        }
    }

    async fn greet(
        cdp: Cdp,
        headless: bool,
        process: Option<Process>,
        grid_session: Option<GridSession>,
    ) -> Result<Self> {
        let version = cdp.call("", "Browser.getVersion", json!({})).await?;
        let product = version["product"].as_str().unwrap_or("Chromium").replace('/', " ");
        let product = product.split('.').next().unwrap_or_default().replace("Headless", "");
        Ok(Self { cdp, product, headless, process, grid_session, is_fenced: false })
    }

    pub fn is_alive(&self) -> bool {
        !self.cdp.is_closed()
    }

    pub(super) fn is_ours(&self) -> bool {
        self.process.is_some() || self.grid_session.is_some()
    }
}

async fn socket_address(address: &str) -> reqwest::Result<String> {
    let base = match address {
        _ if address.starts_with("ws://") || address.starts_with("wss://") => {
            return Ok(address.into());
        }
        _ if address.parse::<u16>().is_ok() => format!("http://127.0.0.1:{address}"),
        _ if address.contains("://") => address.trim_end_matches('/').into(),
        _ => format!("http://{address}"),
    };
    let version: Value = crate::http::direct()
        .get(format!("{base}/json/version"))
        .timeout(Duration::from_secs(5))
        .send()
        .await?
        .json()
        .await?;
    Ok(version["webSocketDebuggerUrl"].as_str().unwrap_or_default().into())
}

fn spawn(
    program: &Path,
    environment: &Environment,
    profiles: &Path,
    headless: bool,
    fence: Option<u16>,
) -> std::io::Result<(Process, Cdp, std::fs::File)> {
    let profile = tempfile::tempdir_in(profiles)?;
    let errors = tempfile::tempfile_in(profiles)?;
    let (their_input, our_output) = std::io::pipe()?;
    let (our_input, their_output) = std::io::pipe()?;
    let mut command = tokio::process::Command::new(program);
    command
        .args(FLAGS)
        .args(if headless { HEADLESS } else { &[] })
        .arg(format!("--user-data-dir={}", profile.path().display()));
    if let Some(port) = fence {
        // Chromium would pass loopback by the proxy, and WebRTC too.
        command
            .arg(format!("--proxy-server=socks5://127.0.0.1:{port}"))
            .arg("--proxy-bypass-list=<-loopback>");
        command.args([
            "--webrtc-ip-handling-policy=disable_non_proxied_udp",
            "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
        ]);
    }
    if rustix::process::geteuid().is_root() {
        command.arg("--no-sandbox");
    }
    let mappings = [(OwnedFd::from(their_input), 3), (their_output.into(), 4)]
        .map(|(parent_fd, child_fd)| FdMapping { parent_fd, child_fd });
    command.as_std_mut().fd_mappings(mappings.into()).map_err(std::io::Error::other)?;
    command
        .env_clear()
        .envs(&environment.variables)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(errors.try_clone()?)
        .process_group(0);
    let mut child = command.spawn()?;
    let group =
        child.id().and_then(|id| Pid::from_raw(id as i32)).ok_or(std::io::ErrorKind::NotFound)?;
    tokio::spawn(async move { child.wait().await });

    // The pipe carries JSON messages, each ended by a NUL.
    let writer = sink::unfold(
        pipe::Sender::from_owned_fd(our_output.into())?,
        |mut pipe, message: String| async move {
            pipe.write_all((message + "\0").as_bytes()).await.map(|()| pipe)
        },
    );
    let messages =
        BufReader::with_capacity(1 << 16, pipe::Receiver::from_owned_fd(our_input.into())?)
            .split(0);
    let reader = stream::unfold(messages, |mut messages| async move {
        let bytes = messages.next_segment().await.ok()??;
        Some((String::from_utf8_lossy(&bytes).into_owned(), messages))
    });
    Ok((
        Process { group, profile: profile.keep() },
        Cdp::over(Box::pin(writer), Box::pin(reader), &environment.wire),
        errors,
    ))
}
