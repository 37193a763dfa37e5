//! `tapdeck serve`, and plain HTTP to it.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::{Running, User, until_or};

pub struct Served {
    pub port: u16,
    pub token: String,
    pub process: Running,
    pub owner: User,
}

impl Served {
    pub fn by(owner: User, flags: &str) -> Self {
        let said = std::fs::File::create(owner.path("served")).unwrap();
        let mut command = owner.command(&format!("serve --port 0 {flags}"));
        let process = Running(
            command
                .env_remove("TAPDECK_TOKEN")
                .stdout(said.try_clone().unwrap())
                .stderr(said)
                .spawn()
                .unwrap(),
        );
        let port = || {
            owner
                .read("served")
                .split_once("127.0.0.1:")?
                .1
                .split_once(char::is_whitespace)?
                .0
                .parse()
                .ok()
        };
        let port = until_or(|| owner.read("served"), port);
        Self { token: owner.read("../state/serve-token").trim().into(), port, process, owner }
    }

    /// A user of another machine, who has the token.
    pub fn client(&self) -> User {
        User::new()
            .with("TAPDECK_REMOTE", &format!("http://127.0.0.1:{}", self.port))
            .with("TAPDECK_TOKEN", &self.token)
    }

    pub fn headers(&self, agent: &str, lease: &str) -> String {
        format!(
            "Host: localhost:{}\r\nAuthorization: Bearer {}\r\nX-Agent-Id: {agent}\r\nX-Lease-Id: \
             {lease}\r\n",
            self.port, self.token
        )
    }

    /// Sends the head of a request, which is `METHOD /path`.
    pub fn begin(&self, request: &str, headers: &str, length: usize) -> TcpStream {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        write!(
            stream,
            "{request} HTTP/1.1\r\n{headers}Content-Length: {length}\r\nConnection: close\r\n\r\n"
        )
        .unwrap();
        stream
    }

    pub fn answer(mut stream: TcpStream) -> (u16, Vec<u8>) {
        let mut bytes = Vec::new();
        let _ = stream.read_to_end(&mut bytes);
        let body =
            bytes.split_off(bytes.windows(4).position(|end| end == b"\r\n\r\n").unwrap() + 4);
        (str::from_utf8(&bytes[9..12]).unwrap().parse().unwrap(), body)
    }

    pub fn send(&self, request: &str, headers: &str, body: &[u8]) -> (u16, Value) {
        let mut stream = self.begin(request, headers, body.len());
        let _ = stream.write_all(body);
        let (status, body) = Self::answer(stream);
        (
            status,
            serde_json::from_slice(&body).unwrap_or_else(|_| String::from_utf8_lossy(&body).into()),
        )
    }

    pub fn allocate(&self, agent: &str, wish: &Value) -> (u16, Value) {
        self.send("POST /api/lease", &self.headers(agent, ""), wish.to_string().as_bytes())
    }

    /// The headers of a new lease.
    #[track_caller]
    pub fn lease(&self, agent: &str, platform: &str) -> String {
        let (_, lease) = self.allocate(agent, &json!({ "platform": platform }));
        self.headers(agent, lease["lease_id"].as_str().unwrap_or_else(|| panic!("{lease}")))
    }

    pub fn command(
        &self,
        lease: &str,
        command: &str,
        positionals: &[&str],
        flags: Value,
    ) -> (u16, Value) {
        self.send(
            "POST /api/command",
            lease,
            json!({ "command": command, "positionals": positionals, "flags": flags })
                .to_string()
                .as_bytes(),
        )
    }

    pub fn upload(&self, lease: &str, name: &str, contents: &[u8]) -> (u16, Value) {
        let head = format!(
            "--cut\r\nContent-Disposition: form-data; name=\"file\"; filename=\"{name}\"\r\n\r\n"
        );
        let headers = format!("{lease}Content-Type: multipart/form-data; boundary=cut\r\n");
        self.send(
            "POST /api/upload",
            &headers,
            &[head.as_bytes(), contents, b"\r\n--cut--\r\n"].concat(),
        )
    }
}
