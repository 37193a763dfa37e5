//! Leases. Each is a session of the owner's daemon, which ends with it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use serde_json::{Value, json};
use tapdeck_backends::choice;
use tapdeck_core::commands::Action;
use tapdeck_core::failure::{Code, Failure, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_util::sync::CancellationToken;

use super::{DaemonLine, Server, guard};
use crate::protocol::{LeaseRequest, Op, SessionList};
use tapdeck_core::commands::local::LeaseRules;
use tapdeck_core::platform::Platform;
use tapdeck_session::{Order, Output, Role};

const SWEPT_EVERY: Duration = Duration::from_millis(500);
pub const FULL: &str = "no_lease_left";

pub struct Leases {
    rules: LeaseRules,
    /// Also those whose device is still being opened, so that two cannot take the last place.
    all: Mutex<Vec<Arc<Lease>>>,
}

pub struct Lease {
    pub id: String,
    pub agent: String,
    pub session: String,
    /// The platform and the device's id, once it has one.
    pub device: Mutex<(Platform, String)>,
    granted: Instant,
    renewed: Mutex<Instant>,
    /// The daemon ends the session and removes its files when this closes, so also if we are
    /// killed.
    hold: tokio::sync::Mutex<Option<DaemonLine>>,
    pub ended: CancellationToken,
}

impl Leases {
    pub fn new(rules: LeaseRules) -> Self {
        Self { rules, all: Mutex::default() }
    }

    pub fn of(&self, agent: &str) -> Vec<Arc<Lease>> {
        self.all
            .lock()
            .iter()
            .filter(|lease| lease.agent == agent && !lease.ended.is_cancelled())
            .cloned()
            .collect()
    }

    /// Another agent's is as good as none.
    pub fn find(&self, agent: &str, id: &str) -> Result<Arc<Lease>> {
        let gone = || {
            Failure::new(
                Code::SessionNotFound,
                "This agent has no such lease; it may have expired.",
            )
            .hint("POST /api/lease takes a new one.")
        };
        self.of(agent).into_iter().find(|lease| lease.id == id).ok_or_else(gone)
    }

    fn ends(&self, lease: &Lease) -> Instant {
        (*lease.renewed.lock() + self.rules.duration).min(lease.granted + self.rules.lifetime)
    }

    pub fn describe(&self, lease: &Lease) -> Value {
        let (left, (platform, device)) = (
            self.ends(lease).saturating_duration_since(Instant::now()),
            lease.device.lock().clone(),
        );
        json!({
            "lease_id": lease.id,
            "agent_id": lease.agent,
            "platform": platform,
            "device": device,
            "expires_in_secs": left.as_secs_f32().round() as u64,
            "expires_at": jiff::Timestamp::now()
                .saturating_add(left)
                .unwrap_or_default()
                .to_string(),
        })
    }

    fn reserve(&self, agent: &str) -> Result<Arc<Lease>> {
        let (id, mut all) = (guard::unguessable()?, self.all.lock());
        let full = |message: String| {
            Err(Failure::new(Code::DeviceInUse, message)
                .hint("Release one, or try again later.")
                .reason(FULL))
        };
        if all.len() >= self.rules.most {
            return full(format!("All {} leases are taken.", self.rules.most));
        }
        if all.iter().filter(|lease| lease.agent == agent).count() >= self.rules.most_per_agent {
            return full(format!("An agent may hold {} leases.", self.rules.most_per_agent));
        }
        let session = format!("lease-{:08x}", fastrand::u32(..));
        let (granted, ended) = (Instant::now(), CancellationToken::new());
        let lease = Arc::new(Lease {
            id,
            agent: agent.into(),
            session,
            device: Mutex::new((Platform::Web, String::new())),
            renewed: granted.into(),
            hold: None.into(),
            granted,
            ended,
        });
        all.push(lease.clone());
        Ok(lease)
    }
}

impl Lease {
    pub fn platform(&self) -> Platform {
        self.device.lock().0
    }

    pub fn renew(&self) {
        *self.renewed.lock() = Instant::now();
    }
}

impl Server {
    /// It runs on by itself, so that a client which hangs up leaves no lease half made.
    pub(super) async fn allocate(
        self: &Arc<Self>,
        agent: &str,
        wanted: LeaseRequest,
    ) -> Result<Arc<Lease>> {
        let (server, lease) = (self.clone(), self.leases.reserve(agent)?);
        let (granting, granted) = tokio::sync::oneshot::channel();
        tokio::spawn(async move {
            let opened = server.open_device(&lease, wanted).await;
            if opened.is_err() {
                server.release(&lease).await;
            }
            lease.renew();
            if granting.send(opened.map(|()| lease.clone())).is_err() {
                server.release(&lease).await;
            }
        });
        granted.await.map_err(|_| crate::client::cut_off())?
    }

    /// The first running device that no session has. With no platform named and no phone, a
    /// browser.
    async fn open_device(
        &self,
        lease: &Lease,
        LeaseRequest { platform, device }: LeaseRequest,
    ) -> Result<()> {
        let mut hold = DaemonLine::open(&self.address.state_dir).await?;
        hold.ask(&self.call_for(lease, Role::Lessee, Op::Hold { erases: true })).await?.result?;
        *lease.hold.lock().await = Some(hold);
        let query = Action::new("devices", platform.map(|platform| ("platform", platform)))?
            .parse()?
            .device;
        let (platform, device) = (query.named_platform, device.filter(|device| device != "web"));
        let mut candidates = Vec::new();
        if platform != Some(Platform::Web) {
            let (phones, _) = choice::phones(&query, false, &self.environment.clone().into()).await;
            let is_wanted = |phone: &tapdeck_backends::Device| {
                device.as_ref().map_or(phone.is_ready(), |device| {
                    phone.is_called(device) && phone.state != tapdeck_backends::Device::BRIDGED
                })
            };
            candidates.extend(
                phones.into_iter().filter(is_wanted).map(|phone| (phone.platform, phone.id)),
            );
        }
        // A simulator's apps, Safari among them, run as the owner and can read the owner's files.
        let is_withheld = |(platform, _): &mut (Platform, String)| {
            *platform == Platform::Ios && !self.leases.rules.allow_simulators
        };
        let withheld = candidates.extract_if(.., is_withheld).count();
        if candidates.is_empty() && withheld > 0 && (device.is_some() || platform.is_some()) {
            return Err(Failure::new(
                Code::Unauthorized,
                "This server leases no simulators, since their apps can read its files.",
            )
            .hint(
                "If its owner trusts you with those, they can start it with --allow-simulators.",
            ));
        }
        if candidates.is_empty() && device.is_none() && platform.is_none_or(Platform::is_browser) {
            candidates.push((Platform::Web, "web".into()));
        }
        let mut last =
            Failure::new(Code::DeviceNotFound, "This server has no such device running.")
                .hint("GET /api/devices lists them.");
        for candidate in candidates {
            *lease.device.lock() = candidate;
            match self.open_blank(lease).await {
                Err(failure) if failure.code == Code::DeviceInUse => {
                    last = Failure::new(Code::DeviceInUse, "Every such device is in use.")
                        .hint("Try again later.")
                }
                opened => return opened.map(drop),
            }
        }
        Err(last)
    }

    pub(super) async fn open_blank(&self, lease: &Lease) -> Result<Output> {
        let page = lease.platform().is_browser().then_some(("app", "about:blank"));
        self.run(
            lease,
            Role::Lessee,
            Action::new("open", page.into_iter().chain([("no-record", "true")]))?,
        )
        .await
        .result
    }

    /// Returns once the device is free and the files are gone.
    pub(super) async fn release(&self, lease: &Arc<Lease>) {
        lease.ended.cancel();
        if let Some(DaemonLine(mut hold)) = lease.hold.lock().await.take() {
            let _ = hold.shutdown().await.and(hold.read_to_end(&mut Vec::new()).await);
        }
        self.leases.all.lock().retain(|own| !Arc::ptr_eq(own, lease));
    }

    pub(super) async fn release_all(&self) {
        let all = self.leases.all.lock().clone();
        futures_util::future::join_all(all.iter().map(|lease| self.release(lease))).await;
    }

    pub(super) async fn expire_leases(&self) -> Result<()> {
        loop {
            tokio::time::sleep(SWEPT_EVERY).await;
            let (leases, all) = (&self.leases, self.leases.all.lock().clone());
            if all.is_empty() {
                continue;
            }
            let list = Order::new(Action::new("session", [("action", "list")])?);
            let listed = self.ask(&self.address.call(Op::Run(list.into(), None))).await.result;
            let SessionList { sessions, .. } = listed.and_then(Output::read).unwrap_or_default();
            for lease in all {
                if sessions
                    .iter()
                    .any(|session| session.name == lease.session && session.taken_over)
                {
                    lease.renew();
                } else if Instant::now()
                    > (leases.ends(&lease) + leases.rules.grace)
                        .min(lease.granted + leases.rules.lifetime)
                {
                    self.release(&lease).await;
                }
            }
        }
    }
}
