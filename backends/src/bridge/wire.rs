//! agent-device's daemon protocol: JSON lines on a loopback socket, or JSON-RPC over HTTP.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};
use tapdeck_core::failure::{Code, Failure, Result, interruption};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::programs::Program;
use crate::{Environment, http, text_of, unsent};

/// Its events do not say who sent a request, so ours are known by this.
pub const OUR_REQUESTS: &str = "tapdeck-";
const ANSWERS_WITHIN: Duration = Duration::from_secs(480);

#[derive(Clone)]
pub struct Daemon {
    pub(super) environment: Environment,
}

enum Endpoint {
    Socket(u16),
    Http(String),
}

#[derive(Default)]
pub struct DaemonCall<'a> {
    pub command: &'a str,
    pub positionals: Vec<String>,
    pub flags: Value,
    pub input: Value,
    pub runtime: Value,
    pub meta: Value,
}

impl<'a> DaemonCall<'a> {
    pub fn new<S: ToString>(command: &'a str, positionals: impl IntoIterator<Item = S>) -> Self {
        Self {
            command,
            positionals: positionals.into_iter().map(|word| word.to_string()).collect(),
            flags: json!({}),
            ..Self::default()
        }
    }

    pub fn bare(command: &'a str) -> Self {
        Self::new::<&str>(command, [])
    }

    pub fn flag(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.flags[name] = value.into();
        self
    }
}

fn no_daemon() -> Failure {
    unsent(
        Failure::new(Code::DeviceNotFound, "agent-device's daemon does not answer.")
            .hint("`open` starts it. For a proxy, check AGENT_DEVICE_DAEMON_BASE_URL.")
            .reason(interruption::DEVICE_LOST),
    )
}

impl Daemon {
    pub fn of(environment: &Environment) -> Self {
        Self { environment: environment.clone() }
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.environment.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn proxy(&self) -> Option<&str> {
        self.variable("AGENT_DEVICE_DAEMON_BASE_URL").map(|base| base.trim_end_matches('/'))
    }

    /// Read each time, since each daemon has a new port and token.
    fn endpoint(&self) -> Result<(Endpoint, String)> {
        if let Some(base) = self.proxy() {
            return Ok((
                Endpoint::Http(base.into()),
                self.variable("AGENT_DEVICE_DAEMON_AUTH_TOKEN").unwrap_or_default().into(),
            ));
        }
        let folder = self.variable("AGENT_DEVICE_STATE_DIR").map(PathBuf::from);
        let folder = folder.unwrap_or_else(|| {
            PathBuf::from(self.variable("HOME").unwrap_or_default()).join(".agent-device")
        });
        let file = PathBuf::from(self.variable("PWD").unwrap_or_default())
            .join(folder)
            .join("daemon.json");
        let info: Value = std::fs::read(file)
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok())
            .ok_or_else(no_daemon)?;
        let endpoint = match info["port"].as_u64() {
            Some(port) => Endpoint::Socket(port as u16),
            None => Endpoint::Http(format!("http://127.0.0.1:{}", info["httpPort"])),
        };
        Ok((endpoint, text_of(&info["token"]).into()))
    }

    pub fn program(&self) -> Result<Program> {
        Program::find(
            "agent-device",
            &[],
            &self.environment,
            "Install it: npm install --global agent-device",
        )
    }

    /// Its CLI may replace a running daemon and so end an agent's sessions. It is run only when
    /// none answers.
    pub async fn ensure(&self) -> Result<()> {
        match self.sessions().await {
            Err(failure) if failure == no_daemon() && self.proxy().is_none() => {
                self.program()?.run(&["session", "list", "--json"]).await.map(drop)
            }
            listed => listed.map(drop),
        }
    }

    pub async fn sessions(&self) -> Result<Vec<Value>> {
        Ok(self.call("default", DaemonCall::bare("session_list")).await?["sessions"]
            .as_array()
            .cloned()
            .unwrap_or_default())
    }

    pub async fn call(
        &self,
        session: &str,
        DaemonCall { command, positionals, flags, input, runtime, mut meta }: DaemonCall<'_>,
    ) -> Result<Value> {
        let (endpoint, token) = self.endpoint()?;
        meta["requestId"] = format!("{OUR_REQUESTS}{:016x}", fastrand::u64(..)).into();
        let mut request = json!({
            "session": session,
            "command": command,
            "positionals": positionals,
            "flags": flags,
            "meta": meta,
        });
        for (name, part) in
            [("input", input), ("runtime", runtime)].into_iter().filter(|(_, part)| !part.is_null())
        {
            request[name] = part;
        }
        let wire = &self.environment.wire;
        wire.sent("agent-device", command, &request);
        let cut_off = || {
            Failure::failed("agent-device did not answer.")
                .hint("Look at the device before you try again; `agent-device doctor` checks it.")
                .reason(interruption::DEVICE_LOST)
        };
        let exchange = async {
            match endpoint {
                Endpoint::Socket(port) => {
                    request["token"] = token.into();
                    let mut stream = BufReader::new(
                        tokio::net::TcpStream::connect(("127.0.0.1", port))
                            .await
                            .map_err(|_| no_daemon())?,
                    );
                    let mut line = String::new();
                    stream
                        .write_all(format!("{request}\n").as_bytes())
                        .await
                        .and(stream.read_line(&mut line).await)
                        .map_err(|_| cut_off())?;
                    serde_json::from_str::<Value>(&line).map_err(|_| cut_off())
                }
                Endpoint::Http(base) => {
                    let body = json!({
                        "jsonrpc": "2.0",
                        "id": "1",
                        "method": "agent_device.command",
                        "params": request,
                    });
                    let sent = http::direct()
                        .post(format!("{base}/rpc"))
                        .bearer_auth(token)
                        .json(&body)
                        .send()
                        .await;
                    // A command that fails comes back as status 500, with its reason in the body.
                    let mut reply: Value = sent
                        .map_err(|error| if error.is_connect() { no_daemon() } else { cut_off() })?
                        .json()
                        .await
                        .map_err(|_| cut_off())?;
                    Ok(match reply["error"].take() {
                        Value::Null => reply["result"].take(),
                        error if error["data"].is_object() => json!({ "error": error["data"] }),
                        error => json!({ "error": error }),
                    })
                }
            }
        };
        let mut reply =
            tokio::time::timeout(ANSWERS_WITHIN, exchange).await.map_err(|_| cut_off())??;
        wire.received("agent-device", command, &reply);
        if reply["ok"] == true {
            Ok(reply["data"].take())
        } else {
            Err(failure_of(&reply["error"]))
        }
    }

    fn request(&self, method: reqwest::Method, path: &str) -> Result<reqwest::RequestBuilder> {
        Ok(http::direct()
            .request(method, format!("{}{path}", self.proxy().unwrap_or_default()))
            .bearer_auth(self.endpoint()?.1))
    }

    /// A file that a command has made behind a proxy. It can be fetched once.
    pub async fn artifact(&self, id: &str) -> Result<Vec<u8>> {
        let request = self.request(reqwest::Method::GET, &format!("/artifacts/{id}"))?;
        let fetching = async { request.send().await?.error_for_status()?.bytes().await };
        fetching.await.map(Vec::from).map_err(|error| {
            Failure::failed(format!(
                "The proxy did not hand the file over: {}.",
                http::reason(error)
            ))
            .hint("Run the command again; a file can be fetched once.")
        })
    }

    /// Sends a build to the proxy, and gives the id by which `install` knows it.
    pub async fn upload(&self, path: &std::path::Path) -> Result<Value> {
        let file = tokio::fs::File::open(path).await.ok().filter(|_| path.is_file());
        let file = file.ok_or_else(|| {
            unsent(
                Failure::invalid(format!("{} is not a file.", path.display()))
                    .hint("Through a proxy, give an .ipa or .apk."),
            )
        })?;
        let request =
            self.request(reqwest::Method::POST, "/upload")?.header("x-artifact-type", "file");
        let request = request
            .header("x-artifact-filename", path.file_name().unwrap_or_default().as_encoded_bytes())
            .body(file);
        let sending = async { request.send().await?.error_for_status()?.json::<Value>().await };
        sending.await.map(|mut reply| reply["uploadId"].take()).map_err(|error| {
            unsent(
                Failure::failed(format!("The upload failed: {}.", http::reason(error)))
                    .hint("Check the proxy, then install it again."),
            )
        })
    }
}

fn failure_of(error: &Value) -> Failure {
    let code = serde_json::from_value(error["code"].clone())
        .unwrap_or(if error["code"] == -32001 { Code::Unauthorized } else { Code::CommandFailed });
    let mut failure = Failure::new(code, format!("agent-device: {}", text_of(&error["message"])))
        .reason(text_of(&error["details"]["reason"]));
    failure.hint = error["hint"].as_str().map(String::from);
    failure.details.extend(
        error["details"]
            .get("earliestCursor")
            .map(|cursor| ("earliestCursor".into(), cursor.clone())),
    );
    let is_unsent = error["details"]["dispatched"]
        .as_str()
        .map_or(code != Code::CommandFailed, |dispatched| dispatched == "no");
    if is_unsent { unsent(failure) } else { failure }
}
