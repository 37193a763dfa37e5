//! One device belongs to one session, also across daemons.

use std::fs::{File, OpenOptions};
use std::io::Write;

use tapdeck_backends::Device;
use tapdeck_core::failure::{Code, Failure, Result};

use crate::files;

/// A lock, so that it ends with its daemon however that ends.
pub struct Claim(#[expect(dead_code, reason = "it is only held")] File);

impl Claim {
    pub fn take(device: &Device, session: &str) -> Result<Self> {
        let name =
            format!("device-{:016x}", files::fingerprint(format!("{} {}", device.platform, device.id).as_bytes()));
        let path = files::private_temp_dir()?.join(name);
        let cannot = |error: std::io::Error| files::cannot("write", &path, &error);
        let mut file = OpenOptions::new().append(true).create(true).open(&path).map_err(cannot)?;
        if file.try_lock().is_err() {
            let holder = std::fs::read_to_string(&path).unwrap_or_default();
            return Err(Failure::new(Code::DeviceInUse, format!("{} belongs to the session {holder}.", device.name))
                .hint(format!("Join it with --session {holder}, close it, or choose another --device."))
                .detail("session", holder));
        }
        file.set_len(0).and_then(|()| file.write_all(session.as_bytes())).map_err(cannot)?;
        Ok(Self(file))
    }
}
