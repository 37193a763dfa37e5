//! Why phones do without some capabilities.

pub const PAGES_ONLY: &str = "it is for pages in tapdeck's own browser";
pub const NO_POINTER: &str = "a touch screen has no pointer";
pub const ONE_SIZE: &str = "its screen has one size";
pub const BRIDGE_ONLY: &str = "only agent-device has it; open with --via agent-device";
