//! A client of `tapdeck mcp`.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::User;

pub struct Agent {
    pub server: Child,
    replies: Lines<BufReader<ChildStdout>>,
    pub sent: u64,
}

impl Agent {
    pub fn new(user: &User, name: &str) -> Self {
        let mut server =
            user.command("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut agent = Self {
            replies: BufReader::new(server.stdout.take().unwrap()).lines(),
            server,
            sent: 0,
        };
        agent.request(
            "initialize",
            json!({
                "protocolVersion": "2025-06-18",
                "capabilities": {},
                "clientInfo": { "name": name, "version": "1" },
            }),
        );
        agent.reply();
        agent.write(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        agent
    }

    pub fn write(&mut self, message: Value) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    pub fn request(&mut self, method: &str, params: Value) {
        self.sent += 1;
        self.write(
            json!({ "jsonrpc": "2.0", "id": self.sent, "method": method, "params": params }),
        );
    }

    /// The result of the latest request.
    pub fn reply(&mut self) -> Value {
        let mut replies = self
            .replies
            .by_ref()
            .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        replies.find(|reply| reply["id"] == self.sent).unwrap()["result"].take()
    }

    pub fn start(&mut self, tool: &str, arguments: Value) -> &mut Self {
        self.request("tools/call", json!({ "name": tool, "arguments": arguments }));
        self
    }

    pub fn text(&mut self) -> String {
        self.reply()["content"][0]["text"].as_str().unwrap().into()
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        self.start(tool, arguments).text()
    }

    pub fn press(&mut self, label: &str) -> &mut Self {
        self.start("press", json!({ "target": format!("label={label}") }))
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        let _ = self.server.wait();
    }
}
