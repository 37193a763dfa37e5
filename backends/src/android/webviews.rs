//! Requests of the app's debuggable WebViews.

use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;
use serde_json::json;
use tapdeck_core::failure::{Failure, Result};

use super::Android;
use super::adb::words;
use crate::devtools::{Cdp, Event, Listener, Traffic};
use crate::text_of;

const LOOKS_EVERY: Duration = Duration::from_secs(2);

struct WebView {
    cdp: Cdp,
    traffic: Traffic,
}

impl Drop for WebView {
    fn drop(&mut self) {
        self.cdp.hang_up();
    }
}

impl Listener for WebView {
    fn event(self: Arc<Self>, event: &Event) {
        match event.method {
            "Target.attachedToTarget" => {
                self.cdp.cast(text_of(&event.params()["sessionId"]), "Network.enable", json!({}))
            }
            method if method.starts_with("Network.") => {
                self.traffic.note(event.session, method, &event.params())
            }
            _ => {}
        }
    }

    fn disconnected(&self) {}
}

impl Android {
    /// The DevTools sockets of an app's own process.
    pub(super) async fn webview_sockets(&self, package: &str) -> Result<Vec<String>> {
        let said = self
            .adb
            .run(
                &format!(
                    "{}; echo; grep _devtools_remote /proc/net/unix",
                    words(["pidof", package])
                ),
                &[],
            )
            .await?
            .text();
        let (pids, sockets) = said.split_once('\n').unwrap_or_default();
        let is_own = |name: &&str| match name.strip_prefix("webview_devtools_remote_") {
            Some(pid) => pids.split_whitespace().any(|own| own == pid),
            None => *name == "chrome_devtools_remote" && package == "com.android.chrome",
        };
        Ok(sockets
            .lines()
            .filter_map(|line| Some(line.rsplit_once('@')?.1.trim()))
            .filter(is_own)
            .map(String::from)
            .collect())
    }

    pub(super) async fn follow_webviews(&self) {
        let mut open: FxHashMap<String, Arc<WebView>> = FxHashMap::default();
        loop {
            // Only a screen that has shown one is worth a round trip.
            self.webview_shown.notified().await;
            let Ok(package) = self.package() else { continue };
            let sockets = self.webview_sockets(&package).await.unwrap_or_default();
            open.retain(|name, view| sockets.contains(name) && !view.cdp.is_closed());
            for name in sockets {
                if !open.contains_key(&name)
                    && let Ok(Ok(view)) =
                        tokio::time::timeout(LOOKS_EVERY, self.attach(&name)).await
                {
                    open.insert(name, view);
                }
            }
            tokio::time::sleep(LOOKS_EVERY).await;
        }
    }

    async fn attach(&self, socket: &str) -> Result<Arc<WebView>> {
        let stream = self.adb.open(&format!("localabstract:{socket}")).await?;
        let (cdp, _) =
            Cdp::upgrade(stream, "ws://localhost/devtools/browser", &self.environment().wire)
                .await
                .map_err(|error| Failure::unexpected(error.to_string()))?;
        let view = Arc::new(WebView { traffic: Traffic::new(cdp.clone(), self.sink.clone()), cdp });
        view.cdp.listen(Arc::downgrade(&view) as _);
        let every_page =
            json!({ "autoAttach": true, "waitForDebuggerOnStart": false, "flatten": true });
        view.cdp.call("", "Target.setAutoAttach", every_page).await.map(|_| view)
    }
}
