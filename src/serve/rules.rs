//! What a lessee may ask of the daemon. Every route goes through here.

use tapdeck_backends::native::arguments;
use tapdeck_backends::react::DevServer;
use tapdeck_backends::web;
use tapdeck_core::commands::device::Open;
use tapdeck_core::commands::{Action, DeviceChoice, LesseeAccess};
use tapdeck_core::failure::{Code, Failure, Result};
use tapdeck_core::platform::Platform;

use super::Server;
use super::leases::Lease;
use crate::protocol::{Call, Op, RemoteOrder, VERSION};
use tapdeck_session::{Identity, Order, Reply, Role, ScriptOp};

fn closed(what: &str) -> Failure {
    let failure = Failure::new(Code::Unauthorized, format!("A lease does not allow {what}."));
    tapdeck_backends::unsent(failure.hint("The server's owner can do it on that machine."))
}

impl Server {
    pub(super) fn call_for(&self, lease: &Lease, role: Role, op: Op) -> Call {
        // The journal calls the owner "you".
        let name =
            if lease.agent.eq_ignore_ascii_case("you") { "lessee" } else { &lease.agent }.into();
        let role = if matches!(role, Role::Guarded | Role::Watcher) { role } else { Role::Lessee };
        Call {
            version: VERSION.into(),
            session: lease.session.clone(),
            client: Identity { name, role, instance: 0 },
            op,
        }
    }

    pub(super) async fn run(&self, lease: &Lease, role: Role, action: Action) -> Reply {
        self.pass(lease, role, Op::Run(Order::new(action).into(), None)).await
    }

    pub(super) async fn pass(&self, lease: &Lease, role: Role, op: Op) -> Reply {
        let mut reply = match self.vet(lease, role, op) {
            Ok(call) => self.ask(&call).await,
            Err(failure) => Err(failure).into(),
        };
        if let Some(failure) =
            reply.result.as_mut().err().filter(|failure| failure.code == Code::SessionNotFound)
        {
            let (message, hint) = match lease.ended.is_cancelled() {
                true => {
                    ("The lease has run out, or was released.", "POST /api/lease takes a new one.")
                }
                false => (
                    "The server's owner has closed the session.",
                    "Release the lease, or `open` again.",
                ),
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
            Op::Run(order, remote) => {
                self.vet_order(lease, order)?;
                let wants_script = order.action.ends_session(Some(lease.platform()));
                remote.get_or_insert_with(|| RemoteOrder {
                    id: fastrand::u64(..),
                    wants_script,
                    ..RemoteOrder::default()
                });
            }
            Op::Script(
                ScriptOp::Edit(_)
                | ScriptOp::Undo
                | ScriptOp::RenewNotes(_)
                | ScriptOp::LoadCopy { .. }
                | ScriptOp::Adopt(_)
                | ScriptOp::Refresh,
            )
            | Op::Watch { .. }
            | Op::Request { .. }
            | Op::Moment { .. }
            | Op::Obstacle(_)
            | Op::Seen
            | Op::Notes
            | Op::Put { .. }
            | Op::Get { .. }
            | Op::Outcome(_)
            | Op::Hold { .. }
            | Op::Close => {}
        }
        lease.renew();
        Ok(self.call_for(lease, role, op))
    }

    fn vet_order(&self, lease: &Lease, order: &mut Order) -> Result<()> {
        let (action, (platform, device)) = (&mut order.action, lease.device.lock().clone());
        let invocation = action.parse()?;
        match invocation.policy().lessee {
            LesseeAccess::Allowed => {}
            LesseeAccess::Refused => return Err(closed(&format!("`{}`", action.name()))),
            LesseeAccess::RefusedWithFlag(flag) => return Err(closed(&format!("--{flag}"))),
        }
        if invocation.device.named_platform.is_some_and(|wanted| !platform.fits(wanted)) {
            return Err(Failure::invalid(format!("This lease is on {platform}."))
                .hint("Close it, and take another."));
        }
        let open = invocation.command.as_open();
        if let Some(open) = open {
            self.vet_destination(open, platform)?;
        }
        if action.can_run_alone() {
            for flag in ["serial", "udid", "device", "target"] {
                action.take(flag);
            }
            action.set("platform", platform);
            if !platform.is_browser() {
                action.set("device", device);
            } else if open.is_some_and(|open| open.as_phone) {
                action.set("device", DeviceChoice::EMULATED_PHONE);
            }
        }
        order.environment = if action.can_run_alone() || invocation.command.starts_programs() {
            self.environment.clone()
        } else {
            Default::default()
        };
        (order.options.share_browser, order.options.fence) = (false, Some(self.fence.port));
        Ok(())
    }

    fn vet_destination(&self, open: &Open, platform: Platform) -> Result<()> {
        if DevServer::for_open(open)?
            .is_some_and(|metro| !self.fence.allows(metro.host(), metro.port()))
        {
            return Err(
                closed("that Metro").hint("The server's owner can name it with --allow-origin.")
            );
        }
        for written in [&open.app, &open.url, &open.launch_url].into_iter().flatten() {
            let address =
                if platform.is_browser() { web::address(written) } else { written.into() };
            let scheme =
                url::Url::parse(&address).map(|url| url.scheme().to_owned()).unwrap_or_default();
            let is_open = match platform.is_browser() {
                true => matches!(&*scheme, "http" | "https") || address == "about:blank",
                false => !arguments::is_link(written.trim()) || !matches!(&*scheme, "file" | ""),
            };
            if !is_open {
                return Err(closed("that kind of address")
                    .hint("Open an http or https address, or an app."));
            }
        }
        Ok(())
    }
}
