//! What the page is told about its device: size, touch, appearance, place, permissions and
//! connection.

use futures_util::future::join_all;
use serde_json::{Value, json};
use tapdeck_core::commands::device::{
    Appearance, Orientation, Permission, PermissionChange, Setting, Viewport,
};
use tapdeck_core::failure::{Failure, Result};

use super::Web;
use super::tabs::State;
use crate::{Answer, unsent};

pub const DESKTOP: (u32, u32) = (1280, 720);
pub const PHONE: (u32, u32) = (390, 844);
const SIDES: std::ops::RangeInclusive<u32> = 50..=10_000;
const METRICS: &str = "Emulation.setDeviceMetricsOverride";
const TOUCH: &str = "Emulation.setTouchEmulationEnabled";

impl State {
    pub fn emulate_screen(&mut self, (width, height): (u32, u32), touch: bool) {
        let (kind, angle) = if width > height {
            ("landscapePrimary", if touch { 90 } else { 0 })
        } else {
            ("portraitPrimary", 0)
        };
        let metrics = json!({
            "width": width,
            "height": height,
            "screenWidth": width,
            "screenHeight": height,
            "deviceScaleFactor": 1,
            "mobile": touch,
            "screenOrientation": { "type": kind, "angle": angle },
        });
        self.overrides.insert(METRICS, metrics);
        // Switching touch off also makes the browser forget its mouse, so it is left alone until it
        // was on.
        if touch || self.touch {
            self.overrides.insert(TOUCH, json!({ "enabled": touch, "maxTouchPoints": 5 }));
        }
        self.touch = touch;
    }
}

impl Web {
    /// Applies a DevTools call to every tab and frame, now and later.
    pub(super) async fn impose(&self, method: &'static str, params: Value) -> Result<()> {
        self.call(method, params.clone()).await?;
        self.state.send_modify(|state| drop(state.overrides.insert(method, params.clone())));
        let front = self.session()?;
        let others: Vec<String> = self
            .state
            .borrow()
            .sessions
            .keys()
            .filter(|&session| *session != front)
            .cloned()
            .collect();
        // Frames and workers refuse what only a tab can do.
        let calls = others.iter().map(|session| self.cdp.call(session, method, params.clone()));
        let _ = tokio::time::timeout(std::time::Duration::from_secs(1), join_all(calls)).await;
        Ok(())
    }

    pub(super) async fn emulate(&self, size: (u32, u32), touch: bool) -> Result<()> {
        self.state.send_modify(|state| state.emulate_screen(size, touch));
        for method in [METRICS, TOUCH] {
            let params = self.state.borrow().overrides.get(method).cloned();
            if let Some(params) = params {
                self.impose(method, params).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn turn(&self, orientation: Orientation) -> Result<Answer> {
        let world = self.main_world().await.map_err(unsent)?;
        let (width, height): (u32, u32) =
            self.evaluate(&world, "[screen.width, screen.height]").await.map_err(unsent)?;
        let (short, long) = (width.min(height), width.max(height));
        let size = match orientation {
            Orientation::Portrait | Orientation::PortraitUpsideDown => (short, long),
            Orientation::LandscapeLeft | Orientation::LandscapeRight => (long, short),
        };
        let touch = self.state.borrow().touch;
        self.resize(Viewport { size, touch }).await
    }

    pub(super) async fn resize(&self, Viewport { size, touch }: Viewport) -> Result<Answer> {
        let world = self.main_world().await.map_err(unsent)?;
        if !SIDES.contains(&size.0) || !SIDES.contains(&size.1) {
            return Err(unsent(Failure::invalid(format!(
                "Each side must be from {} to {} pixels.",
                SIDES.start(),
                SIDES.end()
            ))));
        }
        self.emulate(size, touch).await?;
        let seen: (u32, u32) = self
            .evaluate(&world, "tapdeck.nextFrame().then(() => [screen.width, screen.height])")
            .await?;
        Ok(Answer::new(format!(
            "The viewport is {}x{}{}",
            size.0,
            size.1,
            if touch { ", with touch" } else { "" }
        ))
        .confirmed(seen == size))
    }

    pub(super) async fn change_setting(&self, setting: &Setting) -> Result<Answer> {
        let confirmed = match setting {
            Setting::Appearance(appearance) => {
                let is_dark =
                    self.matches_media("prefers-color-scheme", "dark").await.map_err(unsent)?;
                let dark = *appearance == Appearance::Dark
                    || *appearance == Appearance::Toggle && !is_dark;
                self.emulate_media("prefers-color-scheme", if dark { "dark" } else { "light" })
                    .await?
            }
            Setting::Animations(is_on) => {
                self.emulate_media(
                    "prefers-reduced-motion",
                    if *is_on { "no-preference" } else { "reduce" },
                )
                .await?
            }
            Setting::Offline(is_on) | Setting::Airplane(is_on) => self.set_offline(*is_on).await?,
            Setting::Wifi(is_on) => self.set_offline(!is_on).await?,
            Setting::Place { latitude, longitude } => {
                let place = json!({ "latitude": latitude, "longitude": longitude, "accuracy": 1 });
                self.impose("Emulation.setGeolocationOverride", place).await.map_err(unsent)?;
                self.permit("geolocation", "granted").await?
            }
            Setting::Location(is_on) => {
                self.permit("geolocation", if *is_on { "granted" } else { "denied" }).await?
            }
            Setting::Permission(permission) => self.change_permission(permission).await?,
            Setting::ClearAppState { app } => {
                self.clear_app_state(app.as_deref()).await.map(|()| false)?
            }
            Setting::Biometric(..) | Setting::ResetKeychain => {
                return Err(unsent(
                    Failure::unsupported(format!("A browser has no {} setting.", setting.name()))
                        .hint("`help settings` lists the others."),
                ));
            }
        };
        Ok(Answer::new(format!("Set {setting}")).confirmed(confirmed))
    }

    async fn set_offline(&self, offline: bool) -> Result<bool> {
        let conditions = json!({
            "offline": offline, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1,
        });
        self.impose("Network.emulateNetworkConditions", conditions).await?;
        Ok(self.evaluate::<bool>(&self.main_world().await?, "navigator.onLine").await? != offline)
    }

    async fn change_permission(&self, permission: &Permission) -> Result<bool> {
        let name = match permission.name.as_str() {
            "location" => "geolocation",
            "clipboard" => "clipboard-read",
            other => other,
        };
        let setting = match permission.change {
            PermissionChange::Grant => "granted",
            PermissionChange::Deny => "denied",
            PermissionChange::Reset => "prompt",
        };
        self.permit(name, setting).await
    }

    async fn emulate_media(&self, feature: &'static str, value: &'static str) -> Result<bool> {
        self.state.send_modify(|state| state.media.extend([(feature, value)]));
        let features: Vec<Value> = self
            .state
            .borrow()
            .media
            .iter()
            .map(|(name, value)| json!({ "name": name, "value": value }))
            .collect();
        self.impose("Emulation.setEmulatedMedia", json!({ "features": features })).await?;
        self.matches_media(feature, value).await
    }

    async fn matches_media(&self, feature: &str, value: &str) -> Result<bool> {
        self.evaluate(
            &self.main_world().await?,
            &format!("matchMedia('({feature}: {value})').matches"),
        )
        .await
    }

    /// Returns whether the page sees the new setting.
    pub(super) async fn permit(&self, name: &str, setting: &str) -> Result<bool> {
        let permission = json!({ "name": name });
        let set = self
            .call_for_context(
                "Browser.setPermission",
                json!({ "permission": permission, "setting": setting }),
            )
            .await;
        set.map_err(|failure| {
            unsent(failure.hint(
                "A browser has camera, microphone, location, notifications and clipboard, among \
                 others.",
            ))
        })?;
        let query =
            format!("navigator.permissions.query({permission}).then((status) => status.state)");
        Ok(self
            .evaluate::<String>(&self.main_world().await?, &query)
            .await
            .is_ok_and(|seen| seen == setting))
    }
}
