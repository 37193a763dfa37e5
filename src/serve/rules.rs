//! What a lessee may ask of the daemon. Every route goes through here.

use tapdeck_backends::native::arguments;
use tapdeck_backends::react::DevServer;
use tapdeck_backends::{Device, web};
use tapdeck_core::commands::{Action, Effect};
use tapdeck_core::failure::{Code, Failure, Result};

use super::Server;
use super::leases::Lease;
use crate::protocol::{Call, Far, Identity, Op, Order, Reply, Role, ScriptOp, VERSION};

/// These reach the host's own files, network or other devices.
const CLOSED_COMMANDS: [&str; 9] =
    ["install-from-source", "prepare", "shutdown", "metro", "runtime", "audio", "trace", "debug", "artifacts"];
const CLOSED_FLAGS: [&str; 8] =
    ["cdp", "wda", "via", "agent-device-session", "grid", "headed", "launch-console", "save-script"];

fn closed(what: &str) -> Failure {
    let failure = Failure::new(Code::Unauthorized, format!("A lease does not allow {what}."));
    tapdeck_backends::unsent(failure.hint("The server's owner can do it on that machine."))
}

impl Server {
    pub(super) fn call_for(&self, lease: &Lease, role: Role, op: Op) -> Call {
        // The journal calls the owner "you".
        let name = if lease.agent.eq_ignore_ascii_case("you") { "lessee" } else { &lease.agent }.into();
        let role = if matches!(role, Role::Guarded | Role::Watcher) { role } else { Role::Lessee };
        Call { version: VERSION.into(), session: lease.session.clone(), client: Identity { name, role }, op }
    }

    pub(super) async fn run(&self, lease: &Lease, role: Role, action: Action) -> Reply {
        self.pass(lease, role, Op::Run(Order::new(action).into())).await
    }

    pub(super) async fn pass(&self, lease: &Lease, role: Role, op: Op) -> Reply {
        let mut reply = match self.vet(lease, role, op) {
            Ok(call) => self.ask(&call).await,
            Err(failure) => Err(failure).into(),
        };
        if let Some(failure) = reply.result.as_mut().err().filter(|failure| failure.code == Code::SessionNotFound) {
            let (message, hint) = match lease.ended.is_cancelled() {
                true => ("The lease has run out, or was released.", "POST /api/lease takes a new one."),
                false => ("The server's owner has closed the session.", "Release the lease, or `open` again."),
            };
            (failure.message, failure.hint) = (message.into(), Some(hint.into()));
        }
        reply
    }

    /// Binds a call to its lease, whatever it says of itself.
    pub(super) fn vet(&self, lease: &Lease, role: Role, mut op: Op) -> Result<Call> {
        match &mut op {
            _ if lease.ended.is_cancelled() => {
                return Err(Failure::new(Code::SessionNotFound, "The lease has ended.")
                    .hint("POST /api/lease takes a new one."));
            }
            Op::Stop | Op::Script(ScriptOp::Load(_)) => return Err(closed("that")),
            Op::Run(order) => self.vet_order(lease, order)?,
            _ => {}
        }
        lease.renew();
        Ok(self.call_for(lease, role, op))
    }

    fn vet_order(&self, lease: &Lease, order: &mut Order) -> Result<()> {
        let (action, (platform, device)) = (&mut order.action, lease.device.lock().clone());
        if CLOSED_COMMANDS.contains(&action.name()) || matches!(action.effect(), Effect::Local | Effect::Person) {
            return Err(closed(&format!("`{}`", action.name())));
        }
        if let Some(flag) = CLOSED_FLAGS.into_iter().find(|flag| action.has(flag)) {
            return Err(closed(&format!("--{flag}")));
        }
        if action.get("platform").is_some_and(|wanted| !Device::is_platform(&platform, wanted)) {
            return Err(Failure::invalid(format!("This lease is on {platform}.")).hint("Close it, and take another."));
        }
        if action.name() == "open" {
            self.vet_destination(action, &platform)?;
        }
        if action.can_run_alone() {
            let emulates = platform == "web" && action.text("device") == "phone";
            ["serial", "udid", "device", "target"].into_iter().for_each(|flag| drop(action.take(flag)));
            action.set("platform", &platform);
            (emulates || platform != "web").then(|| action.set("device", if emulates { "phone" } else { &device }));
        }
        order.environment = if action.starts_programs() { self.environment.clone() } else { Default::default() };
        (order.manner.share_browser, order.manner.fence) = (false, Some(self.fence.port));
        let wants_script = order.action.name() == "close";
        order.far.get_or_insert_with(|| Far { id: fastrand::u64(..), wants_script, ..Far::default() });
        Ok(())
    }

    fn vet_destination(&self, open: &Action, platform: &str) -> Result<()> {
        if DevServer::named_by(open)?.is_some_and(|metro| !self.fence.allows(metro.host(), metro.port())) {
            return Err(closed("that Metro").hint("The server's owner can name it with --allow-origin."));
        }
        for written in ["app", "url", "launch-url"].into_iter().filter_map(|field| open.get(field)) {
            let address = if platform == "web" { web::address(written) } else { written.into() };
            let scheme = url::Url::parse(&address).map(|url| url.scheme().to_owned()).unwrap_or_default();
            let is_open = match platform {
                "web" => matches!(&*scheme, "http" | "https") || address == "about:blank",
                _ => !arguments::is_link(written.trim()) || !matches!(&*scheme, "file" | ""),
            };
            if !is_open {
                return Err(closed("that kind of address").hint("Open an http or https address, or an app."));
            }
        }
        Ok(())
    }
}
