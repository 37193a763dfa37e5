//! A browser, phone or desktop, as `devices` lists it.

use tapdeck_core::platform::Platform;

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Device {
    pub platform: Platform,
    pub id: String,
    pub name: String,
    /// `booted` if it can be opened now; else such as `shutdown`, `offline` or `unauthorized`.
    pub state: String,
}

impl Device {
    pub const READY: &str = "booted";
    pub const OFF: &str = "shutdown";
    /// A real iPhone, which only agent-device can drive.
    pub const BRIDGED: &str = "via agent-device";

    pub fn ready(platform: Platform, id: &str, name: &str) -> Self {
        Self { platform, id: id.into(), name: name.into(), state: Self::READY.into() }
    }

    /// By its id or its name, in which `_` and a space are the same.
    pub fn is_called(&self, wanted: &str) -> bool {
        let plain = |name: &str| tapdeck_core::text::fold(&name.replace('_', " "));
        self.id.eq_ignore_ascii_case(wanted) || plain(&self.name) == plain(wanted)
    }

    pub fn is_ready(&self) -> bool {
        self.state == Self::READY
    }
}

impl std::fmt::Display for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}  {}  {}  {}", self.platform, self.id, self.name, self.state)
    }
}
