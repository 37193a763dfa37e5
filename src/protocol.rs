//! What clients and the daemon say to each other: one JSON value a line.
//!
//! A client sends a [`Call`] and reads one `Reply`. After [`Op::Watch`] it reads updates instead.
//! Hanging up cancels a wait, but never input that is on its way.

use serde::{Deserialize, Serialize};
use tapdeck_backends::Device;
use tapdeck_backends::choice::wants_web;
use tapdeck_core::commands::Invocation;
use tapdeck_core::failure::{Code, Failure};
use tapdeck_core::platform::Platform;
use tapdeck_core::text;
use tapdeck_core::tree::Ref;
use tapdeck_session::{EditedCopy, Identity, Order, ScriptOp};

/// The first argument with which a client starts the daemon.
pub const DAEMON_ARGUMENT: &str = "--daemon";
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const LARGEST_CALL: usize = 16_000_000;
pub const LARGEST_UPLOAD: u64 = 500 << 20;
/// How much of a file one call carries.
pub const CHUNK: u64 = 4 << 20;
pub const OTHER_VERSION: &str = "other_version";

/// These fields, and the ops `close` and `stop`, are the same in every version.
#[derive(Serialize, Deserialize)]
pub struct Call<O = Op> {
    pub version: String,
    pub session: String,
    #[serde(default)]
    pub client: Identity,
    pub op: O,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Op {
    Run(Box<Order>, Option<RemoteOrder>),
    Watch {
        pictures: bool,
        /// The client answers each picture with [`Op::Seen`], and gets no other until it has.
        paced: bool,
        hold_lapses_ms: u64,
    },
    Script(ScriptOp),
    /// One request with its headers and bodies.
    Request {
        number: u64,
        reveal: bool,
    },
    /// The screen as a step left it.
    Moment {
        step: u64,
    },
    /// The notes of each step in the journal.
    Notes,
    /// Why a node cannot be pressed.
    Obstacle(Ref),
    Seen,
    /// Adds to a file of a remote client's, in base64. `name` is a folder and a file in it.
    Put {
        name: String,
        chunk: String,
    },
    Get {
        name: String,
        offset: u64,
    },
    /// The reply to the remote order with this id.
    Outcome(u64),
    /// Ends the session when this connection ends, unless a further call has released it.
    Hold {
        erases: bool,
    },
    Close,
    Stop,
}

/// What an order from another machine carries.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RemoteOrder {
    pub id: u64,
    /// For each file that the action names, what it was uploaded as.
    pub uploads: std::collections::BTreeMap<String, String>,
    pub edit: Option<EditedCopy>,
    pub wants_script: bool,
}

/// The data of `session list`.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SessionList {
    pub sessions: Vec<SessionSummary>,
    /// As agent-device lists them.
    pub agent_device_sessions: Vec<serde_json::Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionSummary {
    pub name: String,
    pub platform: String,
    pub device: String,
    pub app: String,
    pub script_path: String,
    pub opened_by: String,
    pub consoles: usize,
    pub taken_over: bool,
}

/// The data of `devices`.
#[derive(Default, Serialize, Deserialize)]
pub struct DeviceList {
    pub devices: Vec<Device>,
}

/// The device that a client asks `tapdeck serve` for.
#[derive(Default, Serialize, Deserialize)]
pub struct LeaseRequest {
    pub platform: Option<String>,
    pub device: Option<String>,
}

impl LeaseRequest {
    /// For the device that a command means.
    pub fn of(invocation: &Invocation) -> Self {
        let platform =
            invocation.device.platform.or(wants_web(invocation).then_some(Platform::Web));
        Self {
            platform: platform.map(|platform| platform.to_string()),
            device: invocation.device.name.clone(),
        }
    }
}

pub fn no_session(name: &str) -> Failure {
    Failure::new(Code::SessionNotFound, format!("No session is open as {}.", text::quote(name)))
        .hint("Start one with `tapdeck open URL`; `tapdeck session list` shows the others.")
}
