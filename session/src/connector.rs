//! How a session comes by its device.

use std::sync::Arc;

use async_trait::async_trait;
use tapdeck_backends::{Backend, SharedSink, WireLog};
use tapdeck_core::failure::Result;

use crate::ParsedOrder;

/// Opens the bundled shop, on whichever port it gets, so that its scripts replay anywhere.
pub const DEMO: &str = "tapdeck:demo";

#[async_trait]
pub trait Connector: Send + Sync {
    /// Connects to the device that an order names.
    async fn connect(
        &self,
        session: &str,
        order: &ParsedOrder,
        sink: SharedSink,
        wire: WireLog,
    ) -> Result<Connected>;

    /// The address that [`DEMO`] stands for.
    async fn demo_url(&self) -> Result<String>;
}

pub struct Connected {
    pub backend: Arc<dyn Backend>,
    /// A locked file, which keeps other sessions off the device until it is dropped.
    pub claim: Option<std::fs::File>,
}
