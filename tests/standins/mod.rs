//! Stand-ins for hardware that the tests cannot reach. They follow the platforms' sources and the
//! captures in `../shared/samples`, and prove nothing about what those leave out.

#![allow(dead_code, unused_imports, reason = "the test suites and the benchmark each use a part")]

mod adbd;
mod android;
mod android_helper;
mod android_tools;
mod bakery;
mod ios;
mod sshd;
mod tools;
mod wda;

pub use android::{AdbServer, NO_SCANNING, Phone};
pub use android_helper::HELPER_APK;
pub use android_tools::{HELPER, hierarchy};
pub use bakery::{APP, BAKERY_PAGE, Bakery};
pub use ios::{Mac, RUNNER};
pub use sshd::Mini;
pub use tools::write_program;
