//! The fast path: agent-device's snapshot helper, which stays running and serves dumps and input.

use crate::wire_log::Bytes;
use std::collections::HashMap;
use std::time::Duration;

use base64::prelude::*;
use serde_json::Value;
use tapdeck_core::failure::{Failure, Result};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::adb::Adb;
use crate::unsent;

pub const PACKAGE: &str = "com.callstack.agentdevice.snapshothelper";
pub const DOWNLOAD: &str = "https://github.com/callstack/agent-device/releases/download/v0.21.36/agent-device-android-snapshot-helper-0.21.36.apk";
pub const SHA256: &str = "1cd408c9a561e62f82a92e6faee2180e340d7a9283190d38d33703c8897b8328";

const STARTS_WITHIN: Duration = Duration::from_secs(10);
/// A gesture may last ten seconds.
const ANSWERS_WITHIN: Duration = Duration::from_secs(15);

pub struct Helper {
    adb: Adb,
    /// Closing it hangs up on `am instrument`.
    _instrumentation: BufReader<TcpStream>,
    port: u16,
    verbs: Vec<String>,
    requests: u64,
}

pub struct HelperReply {
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Helper {
    pub async fn start(adb: &Adb) -> Result<Self> {
        // Any app on the phone could reach the port, so it is not one that can be guessed.
        let port = fastrand::u16(20_000..60_000);
        let command = format!(
            "exec:am instrument -w -e waitForIdleTimeoutMs 500 -e waitForIdleQuietMs 100 -e \
             timeoutMs 8000 -e maxDepth 128 -e maxNodes 20000 -e emitChunks false -e sessionPort \
             {port} {PACKAGE}/.SnapshotInstrumentation"
        );
        let mut output = BufReader::new(adb.open(&command).await?);
        let mut said = String::new();
        let is_ready = |said: &str| {
            said.contains("sessionReady=true") && said.contains("INSTRUMENTATION_STATUS_CODE: 2")
        };
        let listening = async {
            while !is_ready(&said)
                && output.read_line(&mut said).await.is_ok_and(|length| length > 0)
            {}
        };
        let _ = tokio::time::timeout(STARTS_WITHIN, listening).await;
        if !is_ready(&said) {
            return Err(crate::programs::complaint("The snapshot helper", said.as_bytes()));
        }
        let verbs =
            said.lines().find_map(|line| line.split_once("sessionCommands=")).unwrap_or_default().1;
        let verbs = verbs.trim().split(',').map(String::from).collect();
        Ok(Self { adb: adb.clone(), _instrumentation: output, port, verbs, requests: 0 })
    }

    pub fn has(&self, verb: &str) -> bool {
        self.verbs.iter().any(|own| own == verb)
    }

    /// A failure says `notSent` only where the helper is known to have done nothing.
    pub async fn ask(&mut self, verb: &str, payload: Option<&Value>) -> Result<HelperReply> {
        self.requests += 1;
        let id = format!("tapdeck-{}", self.requests);
        let mut stream = match self.adb.open(&format!("tcp:{}", self.port)).await {
            Ok(stream) => stream,
            // Other revisions listen here.
            Err(_) => self
                .adb
                .open(&format!("localabstract:agentdevice-snapshot-helper-{}", self.port))
                .await
                .map_err(unsent)?,
        };
        let wire = &self.adb.server.environment.wire;
        wire.sent("helper", verb, payload.unwrap_or(&Value::Null));
        let payload = payload
            .map(|payload| format!(" {}", BASE64_STANDARD.encode(payload.to_string())))
            .unwrap_or_default();
        let mut bytes = Vec::new();
        let exchange = async {
            stream.write_all(format!("{verb} {id}{payload}\n").as_bytes()).await?;
            stream.read_to_end(&mut bytes).await
        };
        let _ = tokio::time::timeout(ANSWERS_WITHIN, exchange).await;
        wire.received("helper", verb, Bytes(&bytes));
        let body = bytes.split_off(
            bytes.windows(2).position(|pair| pair == b"\n\n").map_or(bytes.len(), |end| end + 2),
        );
        let head = String::from_utf8_lossy(&bytes);
        let headers: HashMap<String, String> = head
            .lines()
            .filter_map(|line| line.split_once('='))
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        let says = |name: &str, value: &str| headers.get(name).is_some_and(|own| own == value);
        if says("ok", "true") && says("requestId", &id) {
            return Ok(HelperReply { headers, body });
        }
        let failure = Failure::failed(format!(
            "The snapshot helper failed: {}.",
            headers.get("message").map_or("it gave no answer", String::as_str)
        ))
        .hint("Try again. `doctor --platform android` checks it.");
        Err(if says("injected", "false") { unsent(failure) } else { failure })
    }

    /// It can outlive its instrumentation, and would keep every other tool out.
    pub async fn quit(mut self) {
        let _ = tokio::time::timeout(Duration::from_secs(1), self.ask("quit", None)).await;
        let _ = self.adb.shell(&format!("am force-stop {PACKAGE}")).await;
    }
}
