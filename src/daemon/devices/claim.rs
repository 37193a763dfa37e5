//! One device belongs to one session, also across daemons.

use std::fs::{File, OpenOptions};
use std::io::Write;

use tapdeck_backends::Device;
use tapdeck_core::failure::{Code, Failure, Result};

use crate::paths;
use tapdeck_session::files;

/// Gives a locked file, so that the claim ends with its daemon however that ends.
pub fn take(device: &Device, session: &str) -> Result<File> {
    let name = format!(
        "device-{:016x}",
        files::fingerprint(format!("{} {}", device.platform, device.id).as_bytes())
    );
    let path = paths::private_temp_dir()?.join(name);
    let cannot = |error: std::io::Error| files::cannot("write", &path, &error);
    let mut file = OpenOptions::new().append(true).create(true).open(&path).map_err(cannot)?;
    if file.try_lock().is_err() {
        let holder = std::fs::read_to_string(&path).unwrap_or_default();
        return Err(Failure::new(
            Code::DeviceInUse,
            format!("{} belongs to the session {holder}.", device.name),
        )
        .hint(format!("Join it with --session {holder}, close it, or choose another --device."))
        .detail("session", holder));
    }
    file.set_len(0).and_then(|()| file.write_all(session.as_bytes())).map_err(cannot)?;
    Ok(file)
}
