//! Every other platform, through agent-device's daemon: in a session of our own, or in one that an
//! agent has open.

pub mod nodes;
mod relay;
mod watching;
mod wire;

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tapdeck_core::commands::acting::Button;
use tapdeck_core::commands::device::DeviceCommand;
use tapdeck_core::commands::{Action, Capability};
use tapdeck_core::failure::{Code, Failure, Result, interruption};
use tapdeck_core::feed::Stream;
use tapdeck_core::geometry::Point;
use tapdeck_core::gesture::{Pose, holds_first};
use tapdeck_core::platform::Platform;
use tapdeck_core::text::quote;
use tapdeck_core::tree::Node;
use tokio_util::sync::CancellationToken;

pub use self::wire::Daemon;
use self::wire::DaemonCall;
use crate::native::{Driver, Dump, Native, Tap, cannot, reasons};
use crate::{
    Answer, Backend, Device, DeviceRequest, Environment, Sensing, SharedSink, Support, text_of,
    unsent,
};

/// How many nodes before a target must be as they were, for its handle to be trusted.
const CONTEXT: usize = 3;

fn device_of(row: &Value) -> Device {
    let platform = text_of(&row["platform"]).parse().unwrap_or(Platform::Apple);
    let state = if row["booted"] == false { Device::OFF } else { Device::READY };
    Device {
        state: state.into(),
        ..Device::ready(
            platform,
            text_of(&row["id"]),
            row["device"].as_str().unwrap_or(text_of(&row["name"])),
        )
    }
}

/// Runs a command that needs no session, such as `devices` or `boot`.
pub async fn visit(action: &Action, environment: &Environment) -> Result<Answer> {
    let daemon = Daemon::of(environment);
    daemon.ensure().await?;
    let data = daemon
        .call("tapdeck", with_platform(relay::call_for(action, environment).await?, action))
        .await?;
    let Some(rows) = data["devices"].as_array() else { return Ok(relay::answer_of(data)) };
    let devices: Vec<Device> = rows.iter().map(device_of).collect();
    let lines: Vec<String> = devices.iter().map(Device::to_string).collect();
    Ok(Answer::new(if lines.is_empty() {
        "agent-device found no devices.".into()
    } else {
        lines.join("\n")
    })
    .with(json!({ "devices": devices })))
}

fn with_platform<'a>(call: DaemonCall<'a>, action: &Action) -> DaemonCall<'a> {
    action.get("platform").into_iter().fold(call, |call, platform| call.flag("platform", platform))
}

/// Opens the app in a session of agent-device, or joins the one that `open` names.
pub async fn connect(
    name: &str,
    open: &Action,
    environment: &Environment,
    sink: SharedSink,
) -> Result<Arc<dyn Backend>> {
    let (daemon, joined) = (Daemon::of(environment), open.get("agent-device-session"));
    let address = joined.map_or(format!("tapdeck-{name}"), String::from);
    if joined.is_none() {
        daemon.ensure().await?;
        daemon
            .call(&address, with_platform(relay::call_for(open, environment).await?, open))
            .await?;
    }
    let sessions = daemon.sessions().await?;
    let by = |field: &str| {
        sessions.iter().filter(|row| row[field] == address.as_str()).collect::<Vec<_>>()
    };
    let [row] =
        Some(by("address")).filter(|found| !found.is_empty()).unwrap_or_else(|| by("name"))[..]
    else {
        let known: Vec<String> = sessions
            .iter()
            .map(|row| format!("{}  {}", text_of(&row["address"]), text_of(&row["device"])))
            .collect();
        return Err(Failure::new(
            Code::SessionNotFound,
            format!("{} does not name one session of agent-device.", quote(&address)),
        )
        .hint("Use one of those listed.")
        .detail("candidates", known));
    };
    let address = text_of(&row["address"]).to_owned();
    let capabilities = daemon.call(&address, DaemonCall::bare("capabilities")).await?;
    let bridge = Arc::new(Bridge {
        device: device_of(row),
        commands: serde_json::from_value(capabilities["availableCommands"].clone())
            .unwrap_or_default(),
        is_joined: joined.is_some(),
        has_opened: Mutex::default(),
        snapshot: Default::default(),
        acted: Instant::now().into(),
        wanted_file: Mutex::default(),
        has_ended: CancellationToken::new(),
        closed: CancellationToken::new(),
        sink: sink.clone(),
        daemon,
        address,
    });
    bridge.explain_panes().await;
    let since = jiff::Timestamp::from_millisecond(row["createdAt"].as_i64().unwrap_or_default())
        .unwrap_or_default();
    let (own, folder) = (bridge.clone(), text_of(&row["sessionStateDir"]).to_owned());
    tokio::spawn(async move { own.closed.run_until_cancelled(own.watch(&folder, since)).await });
    Ok(Native::over(bridge, sink))
}

struct Bridge {
    daemon: Daemon,
    address: String,
    device: Device,
    commands: Vec<String>,
    /// The session is an agent's.
    is_joined: bool,
    /// Connecting has already done what the first `open` asks for.
    has_opened: Mutex<bool>,
    /// The latest one. It is held from a snapshot to the action that uses its refs.
    snapshot: tokio::sync::Mutex<Value>,
    /// When anybody last did something in the session.
    acted: Mutex<Instant>,
    /// Where the user wants the file that is being made behind a proxy.
    wanted_file: Mutex<Option<String>>,
    has_ended: CancellationToken,
    closed: CancellationToken,
    sink: SharedSink,
}

impl Bridge {
    fn has(&self, command: &str) -> bool {
        self.commands.iter().any(|own| own == command)
    }

    async fn explain_panes(&self) {
        let absent =
            |what: &str| format!("agent-device has no {what} on {}.", self.device.platform);
        let logs = match () {
            _ if !self.has("logs") => absent("log"),
            _ if self.daemon.proxy().is_some() => "agent-device's proxy passes no log on.".into(),
            // On an iPhone, starting the log would relaunch the app.
            _ if self.is_joined || self.device.platform == Platform::Ios => {
                format!("It follows `agent-device logs start --session {}`.", self.address)
            }
            _ => self
                .call(DaemonCall::new("logs", ["start"]))
                .await
                .err()
                .map(|failure| failure.message)
                .unwrap_or_default(),
        };
        self.sink.explain(Stream::Logs, &logs);
        self.sink.explain(
            Stream::Requests,
            &if self.has("network") { String::new() } else { absent("requests") },
        );
        let on_request = "Sampling would reset agent-device's counters. `perf frames` and `perf \
                          memory sample` ask once.";
        self.sink.explain(
            Stream::Samples,
            &if self.has("perf") { on_request.into() } else { absent("performance figures") },
        );
        if self.is_joined {
            self.sink.explain(
                Stream::Tree,
                "Reading the tree ends the agent's refs, so it is read only when you run \
                 `:snapshot` or act.",
            );
        }
    }

    /// A command on a session that has gone would start a new one, on whichever device is found.
    async fn check_open(&self) -> Result<()> {
        if !self.has_ended.is_cancelled()
            && self
                .daemon
                .sessions()
                .await?
                .iter()
                .any(|row| row["address"] == self.address.as_str())
        {
            return Ok(());
        }
        self.has_ended.cancel();
        Err(unsent(
            Failure::new(Code::SessionNotFound, "The agent-device session has ended.")
                .hint("`open` starts another.")
                .reason(interruption::DEVICE_LOST),
        ))
    }

    /// Nothing of ours belongs in an agent's script.
    async fn call(&self, call: DaemonCall<'_>) -> Result<Value> {
        self.daemon
            .call(
                &self.address,
                call.flag("noRecord", true).flag("platform", self.device.platform.to_string()),
            )
            .await
    }

    async fn act(&self, call: DaemonCall<'_>) -> Result<Value> {
        self.check_open().await?;
        let answer = self.call(call).await;
        *self.acted.lock() = Instant::now();
        answer
    }

    async fn take_snapshot(&self) -> Result<Value> {
        self.check_open().await?;
        self.call(DaemonCall::bare("snapshot")).await
    }

    /// Acts at a point, or by a ref of agent-device's where it has no rectangles.
    async fn act_on(
        &self,
        target: Option<&Node>,
        at: Point,
        mut call: DaemonCall<'_>,
    ) -> Result<()> {
        let seen = self.snapshot.lock().await;
        let nodes = |snapshot: &Value| snapshot["nodes"].as_array().cloned().unwrap_or_default();
        let place = if nodes(&seen).iter().any(|raw| !raw["rect"].is_null()) {
            vec![at.x.round().to_string(), at.y.round().to_string()]
        } else {
            let handle =
                target.map(|node| node.attribute("handle")).filter(|handle| !handle.is_empty());
            let handle = handle.ok_or_else(|| {
                cannot("agent-device", "act on plain text here").hint("Name the control around it.")
            })?;
            let context = |snapshot: &Value| {
                let nodes = nodes(snapshot);
                let place = nodes.iter().position(|raw| raw["ref"] == handle)?;
                Some(
                    nodes[place.saturating_sub(CONTEXT)..=place]
                        .iter()
                        .map(|raw| (raw["role"].clone(), raw["label"].clone()))
                        .collect::<Vec<_>>(),
                )
            };
            let fresh = self.take_snapshot().await.map_err(unsent)?;
            if context(&fresh).is_none() || context(&fresh) != context(&seen) {
                return Err(unsent(
                    Failure::failed("The screen changed as the target was being reached.")
                        .hint("Send it again."),
                ));
            }
            vec![format!("@{handle}~s{}", fresh["refsGeneration"])]
        };
        call.positionals.splice(0..0, place);
        self.act(call).await.map(drop)
    }
}

#[async_trait]
impl Driver for Bridge {
    fn device(&self) -> Device {
        self.device.clone()
    }

    fn supports(&self, capability: Capability) -> Support {
        use Capability::*;
        match capability {
            Artifacts | Boot | Debug | ReactNative | Runtime | Shake | Shutdown | Trace => Ok(()),
            Hover | Components | Reload | Metro | Prepare => {
                Err("the bridge to agent-device does not carry it")
            }
            Tabs | Cookies | Storage | Upload | Select => Err(reasons::PAGES_ONLY),
            ActionButton | Alert | AppSwitcher | Apps | Appstate | Audio | Back | Clipboard
            | Fold | Gesture | HardwareButton | Home | Install | InstallFromSource | Keyboard
            | Longpress | Orientation | Perf | Push | Record | Reinstall | Screenshot | Scroll
            | Settings | Swipe | TriggerAppEvent | TvRemote | Viewport => {
                match self.has(capability.into()) {
                    true => Ok(()),
                    false => Err("agent-device has none for this device"),
                }
            }
        }
    }

    fn sensing(&self) -> Sensing {
        if self.is_joined { Sensing::OnRequest } else { Sensing::Polled }
    }

    fn app(&self) -> Option<String> {
        None
    }

    async fn dump(&self) -> Result<Dump> {
        let mut seen = self.snapshot.lock().await;
        *seen = self.take_snapshot().await?;
        // The agent's plain refs would now be read against our snapshot, and could press a
        // stranger. A partial answer makes them fail instead.
        let label = seen["nodes"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|raw| raw["ref"].is_string())
            .find_map(|raw| raw["label"].as_str());
        if let Some(label) = label.filter(|_| self.is_joined) {
            let _ = self.call(DaemonCall::new("find", ["label", label, "list"])).await;
        }
        Ok(nodes::read(&seen, self.device.platform))
    }

    async fn tap(&self, tap: Tap<'_>) -> Result<()> {
        let call = match tap.button {
            _ if !tap.hold.is_zero() => DaemonCall::new("longpress", [tap.hold.as_millis()]),
            // On the web, only `click` takes a ref.
            Button::Primary => {
                DaemonCall::bare(if self.device.platform.is_browser() { "click" } else { "press" })
            }
            Button::Secondary => DaemonCall::bare("click").flag("clickButton", "secondary"),
            Button::Middle => DaemonCall::bare("click").flag("clickButton", "middle"),
        };
        self.act_on(
            tap.target,
            tap.at,
            if tap.double { call.flag("doubleTap", true) } else { call },
        )
        .await
    }

    async fn stroke(&self, poses: &[Pose]) -> Result<()> {
        let [first, .., last] = poses else { return Ok(()) };
        let span =
            |fingers: &[Point]| (fingers[0].x - fingers[1].x).hypot(fingers[0].y - fingers[1].y);
        let middle = |fingers: &[Point]| {
            Point::new(
                fingers[0].x.midpoint(fingers[1].x).round(),
                fingers[0].y.midpoint(fingers[1].y).round(),
            )
        };
        let input = match (&first.fingers[..], &last.fingers[..]) {
            ([from], [to]) if !holds_first(poses) => {
                json!({
                    "kind": "pan",
                    "origin": from,
                    "delta": to.offset(-from.x, -from.y),
                    "durationMs": last.at_ms,
                })
            }
            (from @ [left, _], to @ [now, _])
                if left.y == now.y && span(from) != span(to) && middle(from) == middle(to) =>
            {
                json!({ "kind": "pinch", "scale": span(to) / span(from), "origin": middle(from) })
            }
            _ => return Err(cannot("The bridge", "carry any gesture but a pan or a pinch")),
        };
        self.act(DaemonCall { input, ..DaemonCall::bare("gesture") }).await.map(drop)
    }

    async fn turn_wheel(&self, by: Point) -> Result<bool> {
        let direction = [(by.y > 0.0, "down"), (by.y < 0.0, "up"), (by.x > 0.0, "right")]
            .into_iter()
            .find(|(is, _)| *is)
            .map_or("left", |(_, name)| name);
        self.act(
            DaemonCall::new("scroll", [direction])
                .flag("pixels", (by.x + by.y).abs().clamp(1.0, 5_000.0) as u64),
        )
        .await
        .map(|_| true)
    }

    async fn fill(&self, field: &Node, at: Point, text: &str) -> Result<bool> {
        self.act_on(Some(field), at, DaemonCall::new("fill", [text])).await.map(|()| true)
    }

    async fn clear(&self, _: &Node) -> Result<()> {
        Err(cannot("The bridge", "empty a field but by `fill`"))
    }

    async fn type_text(&self, text: &str) -> Result<()> {
        self.act(DaemonCall::new("type", [text])).await.map(drop)
    }

    async fn key(&self, name: &str) -> Result<()> {
        match name {
            "Enter" if self.has("keyboard") => {
                self.act(DaemonCall::new("keyboard", ["enter"])).await.map(drop)
            }
            "Enter" => self.type_text("\n").await,
            _ => Err(cannot("The bridge", "press any key but Enter")),
        }
    }

    async fn perform(&self, request: DeviceRequest<'_>) -> Result<Answer> {
        match request.command {
            DeviceCommand::Open(open)
                if !std::mem::replace(&mut *self.has_opened.lock(), true)
                    || request.verbatim().has("agent-device-session") =>
            {
                let app = open.app.as_ref().unwrap_or(&self.address);
                Ok(Answer::default().opened(Some(app.clone())).confirmed(self.is_joined))
            }
            // agent-device would end the whole session.
            DeviceCommand::Close { .. } => {
                Err(cannot("The bridge", "stop an app and keep the session")
                    .hint("`open APP --relaunch` restarts it."))
            }
            _ => self.relay(request.verbatim()).await,
        }
    }

    async fn screenshot(&self) -> Result<Vec<u8>> {
        self.capture().await
    }

    async fn sample(&self) -> Result<()> {
        Err(Failure::unsupported("agent-device gives figures only when asked.")
            .hint("Run `perf frames` or `perf memory sample`."))
    }

    fn is_lost(&self) -> bool {
        self.has_ended.is_cancelled()
    }

    async fn close(&self) -> Result<()> {
        self.closed.cancel();
        if !self.is_joined {
            let _ = self.act(DaemonCall::bare("close")).await;
        }
        Ok(())
    }
}
