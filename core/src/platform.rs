//! The kinds of device.

use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Platform {
    Web,
    Android,
    Ios,
    /// Any of Apple's.
    Apple,
    Macos,
    Linux,
    Harmonyos,
    Vega,
}

impl Platform {
    /// Its apps are pages with addresses, and cannot be stopped while the device goes on.
    pub fn is_browser(self) -> bool {
        self == Self::Web
    }

    /// Whether both names can mean the same device.
    pub fn fits(self, other: Self) -> bool {
        use Platform::{Apple, Ios, Macos};
        self == other || matches!((self, other), (Apple, Ios | Macos) | (Ios | Macos, Apple))
    }
}
