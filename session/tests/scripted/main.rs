//! A session over a scripted backend, on a paused clock.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod device;
mod secrets;
mod turns;

use std::sync::Arc;

use parking_lot::MutexGuard;
use tapdeck_core::commands::Dialect;
use tapdeck_core::failure::Result;
use tapdeck_core::script::{self, Variables};
use tapdeck_session::{Identity, Order, Output, ParsedOrder, Role, Session};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use self::device::{ScriptedDevice, Stage};

struct Bench {
    session: Arc<Session>,
    device: ScriptedDevice,
    _home: tempfile::TempDir,
}

fn order(line: &str) -> ParsedOrder {
    Order::new(script::read_line(line, &Variables::default(), Dialect::Typed).unwrap())
        .parse()
        .unwrap()
}

fn identity(role: Role) -> Identity {
    Identity { name: format!("{role:?}"), role, instance: 0 }
}

impl Bench {
    /// A session on a screen with these elements, each a kind and a label.
    async fn showing(elements: &[(&str, &str)]) -> Self {
        let (device, home) = (ScriptedDevice::default(), tempfile::tempdir().unwrap());
        for (kind, label) in elements {
            device.0.lock().show(kind, label);
        }
        let (open, opener, connector) =
            (order("open app.test"), identity(Role::Person), Arc::new(device.clone()));
        let session =
            Session::start("test", home.path(), &open, &opener, connector, Default::default())
                .await
                .unwrap();
        let bench = Self { session, device, _home: home };
        bench.run(Role::Person, "open app.test").await.unwrap();
        bench
    }

    fn stage(&self) -> MutexGuard<'_, Stage> {
        self.device.0.lock()
    }

    /// Returns once the command has got as far as it can without time passing.
    async fn start(
        &self,
        role: Role,
        line: &str,
        cancel: &CancellationToken,
    ) -> JoinHandle<Result<Output>> {
        let (session, order, cancel) = (self.session.clone(), order(line), cancel.clone());
        let running =
            tokio::spawn(async move { session.run(&order, &identity(role), &cancel).await.result });
        // A paused clock moves only when every task is waiting.
        tokio::time::sleep(std::time::Duration::from_millis(1)).await;
        running
    }

    async fn run(&self, role: Role, line: &str) -> Result<Output> {
        self.session.run(&order(line), &identity(role), &CancellationToken::new()).await.result
    }

    /// The script's lines after its header and first `open`.
    fn steps(&self) -> Vec<String> {
        self.session.script().1.lines().skip(2).map(String::from).collect()
    }
}
