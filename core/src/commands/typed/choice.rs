//! Which session and which device a command means.

use super::device::{DeviceCommand, Helper, Prepare};
use super::{Arguments, Command};
use crate::failure::Result;
use crate::platform::Platform;

#[derive(Clone, Debug, Default)]
pub struct SessionChoice {
    pub name: Option<String>,
    pub host: Option<String>,
    pub server: Option<String>,
    pub state_dir: Option<String>,
}

impl SessionChoice {
    pub(super) fn read(arguments: &Arguments) -> Result<Self> {
        Ok(Self {
            name: arguments.optional("session")?,
            host: arguments.optional("host")?,
            server: arguments.optional("remote")?,
            state_dir: arguments.optional("state-dir")?,
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct DeviceChoice {
    /// As `--platform` gives it.
    pub named_platform: Option<Platform>,
    /// The named platform, or else the one that the command's other words imply.
    pub platform: Option<Platform>,
    /// The device's name or id.
    pub name: Option<String>,
    pub class: Option<DeviceClass>,
    pub android_allowlist: Option<String>,
    pub route: Route,
    /// What to ask a grid for: a path in the client, and that file's JSON in the daemon.
    pub grid_capabilities: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum DeviceClass {
    Mobile,
    Tv,
    Desktop,
}

/// How a device is reached, if not directly.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Route {
    pub grid: Option<String>,
    pub cdp: Option<String>,
    pub via_agent_device: bool,
    pub wda: Option<String>,
    pub agent_device_session: Option<String>,
}

impl DeviceChoice {
    /// `--device phone` is no device, but the browser's imitation of one.
    pub const EMULATED_PHONE: &str = "phone";

    pub(super) fn read(arguments: &Arguments, command: &Command) -> Result<Self> {
        let route = Route {
            grid: arguments.optional("grid")?,
            cdp: arguments.optional("cdp")?,
            via_agent_device: arguments.switch("via"),
            wda: arguments.optional("wda")?,
            agent_device_session: arguments.optional("agent-device-session")?,
        };
        let helper = match command {
            Command::Device(DeviceCommand::Prepare(Prepare { helper, .. })) => Some(*helper),
            _ => None,
        };
        let (serial, udid): (Option<String>, Option<String>) =
            (arguments.optional("serial")?, arguments.optional("udid")?);
        let implied = if serial.is_some() || helper == Some(Helper::AndroidHelper) {
            Some(Platform::Android)
        } else if udid.is_some() || route.wda.is_some() || helper == Some(Helper::IosRunner) {
            Some(Platform::Ios)
        } else {
            None
        };
        let named_platform = arguments.optional("platform")?;
        let name =
            arguments.optional::<String>("device")?.filter(|name| name != Self::EMULATED_PHONE);
        Ok(Self {
            named_platform,
            platform: named_platform.or(implied),
            name: serial.or(udid).or(name),
            // Where it is no flag, `target` is an element.
            class: arguments.keyword("target").parse().ok(),
            android_allowlist: arguments.optional("android-device-allowlist")?,
            grid_capabilities: arguments.optional("capabilities")?,
            route,
        })
    }
}

impl Route {
    /// The first flag that this route has, and `other` lacks or has with another value.
    pub fn flag_not_in(&self, other: &Self) -> Option<&'static str> {
        let mut pairs = self.flags().into_iter().zip(other.flags());
        pairs
            .find(|((_, own), (_, theirs))| own.is_some() && own != theirs)
            .map(|((flag, _), _)| flag)
    }

    fn flags(&self) -> [(&'static str, Option<&str>); 5] {
        let Self { grid, cdp, via_agent_device, wda, agent_device_session } = self;
        [
            ("grid", grid.as_deref()),
            ("cdp", cdp.as_deref()),
            ("via", via_agent_device.then_some("agent-device")),
            ("wda", wda.as_deref()),
            ("agent-device-session", agent_device_session.as_deref()),
        ]
    }
}
