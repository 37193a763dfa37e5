//! Opening, closing and saving a session.

use std::path::Path;

use serde_json::json;
use tapdeck_backends::{Device, Scrutiny, Sensing};
use tapdeck_core::commands::{self, Effect};
use tapdeck_core::failure::{Code, Delivery, Failure, Result};
use tapdeck_core::secrets;

use crate::protocol::{File, Output, Role};
use crate::session::run::Run;
use crate::session::secrecy::origin_of;
use crate::session::{DEMO, ROUTE_FLAGS, route_of};

pub async fn open(run: &mut Run<'_>) -> Result<Output> {
    let session = run.session;
    let (device, is_web) = (run.backend.device(), run.backend.sensing() == Sensing::Pushed);
    let platform = device.platform;
    if let Some(difference) = other_device(run, &device) {
        return Err(
            Failure::invalid(format!("This session {difference}.")).hint("Close it first, or pass another --session.")
        );
    }
    let app = run.action.get("url").or(run.action.get("app")).unwrap_or_default().to_owned();
    if platform == "web"
        && run.client.role == Role::Guarded
        && !matches!(
            tapdeck_backends::web::address(&app).split(':').next(),
            Some("http" | "https" | "tapdeck" | "about")
        )
    {
        return Err(Failure::new(Code::Unauthorized, "An agent may open only http and https addresses.")
            .hint("`ask` the person to open it."));
    }
    for (name, value) in secrets::in_url(&app) {
        let mut known = session.store.secrets.write();
        if known.name_of(&value).is_none() {
            known.learn(&name, &value);
        }
    }
    if let Some(page) = app.strip_prefix(DEMO) {
        run.action.set("app", format!("{}{}", session.devices.demo_url().await?, page.trim_start_matches('/')));
    }
    if session.has_opened() {
        reconnect_if_lost(run).await?;
        if let Some(path) = run.action.get("save-script") {
            session.recording.lock().move_to(Path::new(path), run.action.has("force"))?;
        }
    }
    // No earlier look says what the screen was like, so only the backend can confirm this.
    run.compares = is_web;
    let mut output = Output::from(run.perform().await?);
    let opened = match run.action.get("app") {
        _ if !is_web => output.data["appBundleId"].as_str().unwrap_or_default().into(),
        Some(address) => tapdeck_backends::web::address(address),
        None => run.look(Scrutiny::Everything).await?.screen.url.clone(),
    };
    let mut memory = session.memory.lock();
    // A lease begins on a blank page, which is not yet what it is about.
    if memory.app.as_ref().is_none_or(|app| app.is_empty() || app == "about:blank" && run.order.manner.fence.is_some())
    {
        (memory.app, memory.origin) = (Some(if is_web { app } else { opened.clone() }), origin_of(&opened));
    }
    let script = session.recording.lock().path().to_owned();
    let note = if is_web { "" } else { &output.text };
    output.text = format!("Session {}, recording to {}\n{note}", session.name, script.display()).trim_end().into();
    Ok(output.with(json!({ "session": session.name, "platform": platform, "device": device.name, "scriptPath": script, "sessionStateDir": session.dir })))
}

/// How the session's device differs from the one that `open` asks for.
fn other_device(run: &Run<'_>, device: &Device) -> Option<String> {
    if run.action.platform().is_some_and(|wanted| !Device::is_platform(device.platform, wanted)) {
        return Some(format!("is on {}", device.platform));
    }
    if run.action.device().is_some_and(|wanted| device.platform != "web" && !device.is_called(wanted)) {
        return Some(format!("is on {}", device.name));
    }
    let (asked, route) = (route_of(&run.action), run.session.memory.lock().route.clone());
    let detour = (0..asked.len()).find(|&at| asked[at].is_some() && asked[at] != route[at]);
    detour.filter(|_| !run.backend.is_lost()).map(|at| format!("was not opened with that --{}", ROUTE_FLAGS[at]))
}

async fn reconnect_if_lost(run: &mut Run<'_>) -> Result<()> {
    let session = run.session;
    if run.backend.is_lost() {
        let _ = run.backend.close().await;
        session.claim.lock().take();
        let (backend, claim) = session.devices.connect(&session.name, &run.order, session.store.clone()).await?;
        (run.backend, *session.claim.lock()) = (backend, claim);
        *session.backend.write() = run.backend.clone();
        session.memory.lock().route = route_of(&run.action);
        session.refs.lock().await.forget_elements();
        let filming = session.audience.borrow().picture_watchers > 0;
        run.backend.stream_pictures(filming).await?;
    }
    Ok(())
}

pub async fn close(run: &mut Run<'_>) -> Result<Output> {
    if !run.action.has("no-record") {
        let mut recording = run.session.recording.lock();
        if recording.is_own()
            && recording.document().steps().next_back().is_some_and(|last| last.text.trim() != "close")
        {
            // If it cannot be written, closing says so and tries once more.
            let _ = recording.record_last("close");
        }
    }
    run.delivery = Delivery::Checked;
    let mut output = run.session.close().await?;
    output.data["delivery"] = json!(Delivery::Checked);
    Ok(output)
}

pub fn save_script(run: &Run<'_>) -> Result<Output> {
    let document = run.session.recording.lock().document().clone();
    let document = run.session.store.masked(document);
    let (from, to): (Option<usize>, Option<usize>) = (run.action.parsed("from"), run.action.parsed("to"));
    let script = match (from, to) {
        (None, None) => document.contents(),
        _ => document.excerpt(from.unwrap_or(1).saturating_sub(1)..to.unwrap_or(usize::MAX))?,
    };
    Ok(Output::file(File::Text(script)))
}

pub async fn export(run: &mut Run<'_>) -> Result<Output> {
    let export =
        serde_json::to_string(&run.session.export().await).map_err(|error| Failure::unexpected(error.to_string()))?;
    Ok(Output { text: "Open it with `tapdeck view`.".into(), ..Output::file(File::Text(export)) })
}

pub fn capabilities(run: &Run<'_>) -> Output {
    let offered =
        commands::all().filter(|command| !command.has_effect(Effect::Local) && !command.has_effect(Effect::Person));
    let (lacking, available): (Vec<&str>, Vec<&str>) =
        offered.map(|command| command.name).partition(|name| run.backend.lacks(name).is_some());
    let device = run.backend.device();
    Output::new(format!("{} can run: {}\nIt cannot run: {}", device.name, available.join(", "), lacking.join(", ")))
        .with(json!({ "device": device, "availableCommands": available }))
}
