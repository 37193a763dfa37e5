//! What became of remote clients' latest orders, for one whose connection dropped before the
//! answer.

use std::collections::VecDeque;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::watch;

const KEPT: usize = 256;

#[derive(Default)]
pub struct Outcomes(Mutex<VecDeque<(String, u64, watch::Receiver<Value>)>>);

impl Outcomes {
    /// Where to put the reply. There is nowhere if the order has come before, or has been given up
    /// on.
    pub fn begin(&self, session: &str, id: u64) -> Option<watch::Sender<Value>> {
        let mut known = self.0.lock();
        if known.iter().any(|(own, known, _)| own == session && *known == id) {
            return None;
        }
        let (reply, outcome) = watch::channel(Value::Null);
        known.push_front((session.into(), id, outcome));
        known.truncate(KEPT);
        Some(reply)
    }

    /// Waits for an order that is still running. Null if it never arrived, and then it never runs.
    pub async fn of(&self, session: &str, id: u64) -> Value {
        drop(self.begin(session, id));
        let outcome = self
            .0
            .lock()
            .iter()
            .find(|(own, known, _)| own == session && *known == id)
            .map(|(.., outcome)| outcome.clone());
        let Some(mut outcome) = outcome else { return Value::Null };
        outcome
            .wait_for(|reply| !reply.is_null())
            .await
            .map(|reply| reply.clone())
            .unwrap_or_default()
    }
}
