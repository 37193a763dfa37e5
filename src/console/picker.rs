//! Keeps the picker's sessions and devices up to date, and opens what is picked.

use std::time::Duration;

use crate::protocol::{DeviceList, SessionSummary};
use serde_json::Value;
use tapdeck_backends::{Device, text_of};
use tapdeck_core::commands::Action;
use tapdeck_panes::{Effect, Offer};

use super::Console;
use crate::client::Client;
use tapdeck_session::RunOptions;

const LISTED_EVERY: Duration = Duration::from_secs(1);

fn sessions(client: &mut Client) -> Vec<Offer> {
    let offer = |SessionSummary { name, app, .. }| Offer {
        about: format!("Join the session on {app}"),
        effect: Effect::Attach(name.clone()),
        name,
    };
    let theirs = |session: Value| {
        let name = text_of(&session["address"]);
        let open = Action::new("open", [("agent-device-session", name)]).ok()?;
        Some(Offer {
            name: name.into(),
            about: format!("Watch agent-device on {}", text_of(&session["device"])),
            effect: Effect::Open(open.into()),
        })
    };
    let listed = client.list_sessions().unwrap_or_default();
    listed
        .sessions
        .into_iter()
        .map(offer)
        .chain(listed.agent_device_sessions.into_iter().filter_map(theirs))
        .collect()
}

fn devices(client: &mut Client) -> Vec<Offer> {
    let offer = |Device { platform, id, name, state }| {
        let open =
            Action::new("open", [("platform", platform.to_string()), ("device", id.clone())])
                .ok()?;
        Some(Offer {
            name: format!("{name} ({id})"),
            about: format!("{platform}, {state}"),
            effect: Effect::Open(open.into()),
        })
    };
    let listed = Action::bare("devices")
        .and_then(|list| client.run(list, RunOptions::default()).result?.read());
    let DeviceList { devices } = listed.unwrap_or_default();
    devices.into_iter().filter(|device| !device.platform.is_browser()).filter_map(offer).collect()
}

impl Console {
    pub(super) fn list_sessions(&mut self) {
        if self.archive.is_some() {
            return self.deck.complain("This is an export. Run `tapdeck` for live sessions.");
        }
        // Devices take longer to list, and follow.
        self.link.at_once(sessions, |console, offers| {
            console.deck.offer(offers);
            console.deck.open_picker();
            console.refresh_picker(Duration::ZERO);
        });
    }

    fn refresh_picker(&self, after: Duration) {
        let list = move |client: &mut Client| {
            std::thread::sleep(after);
            sessions(client).into_iter().chain(devices(client)).collect()
        };
        self.link.at_once(list, |console, offers| {
            if console.deck.offer(offers) {
                console.refresh_picker(LISTED_EVERY);
            }
        });
    }

    pub(super) fn open(&mut self, open: Action) {
        self.deck.say(format!("Opening {}…", open.get("app").unwrap_or(open.text("device"))));
        let is_first = self.deck.status().session.is_empty();
        self.link.in_turn(
            |client| client.run(open, RunOptions::default()).result,
            move |console, opened| {
                let opened = opened.and_then(|_| if is_first { console.attach() } else { Ok(()) });
                if opened.is_err() && is_first {
                    console.list_sessions();
                }
                console.deck.report(opened.map(|()| "Opened.".into()));
            },
        );
    }
}
