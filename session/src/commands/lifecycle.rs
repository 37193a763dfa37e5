//! Opening, closing and saving a session.

use std::path::Path;

use serde_json::json;
use tapdeck_backends::{Device, DeviceRequest, Scrutiny, web};
use tapdeck_core::commands::device::{DeviceCommand, Open};
use tapdeck_core::commands::looking::StepRange;
use tapdeck_core::commands::{self, Category};
use tapdeck_core::failure::{Code, Delivery, Failure, Result};
use tapdeck_core::secrets;

use crate::run::{Handled, Run, origin_of};
use crate::session::{Home, NOTES_REVISED, why_not};
use crate::{Attachment, DEMO, Output, Role};

pub async fn open(
    run: &mut Run<'_>,
    open: &Open,
    mut request: DeviceRequest<'_>,
) -> Result<Handled> {
    let session = run.session;
    let (device, opens_addresses) =
        (run.backend().device(), run.backend().traits().opens_addresses);
    if let Some(difference) = other_device(run, &device) {
        return Err(Failure::invalid(format!("This session {difference}."))
            .hint("Close it first, or pass another --session."));
    }
    let app = open.address().unwrap_or_default();
    if device.platform.is_browser()
        && run.client.role == Role::Guarded
        && !matches!(
            web::address(app).split(':').next(),
            Some("http" | "https" | "tapdeck" | "about")
        )
    {
        return Err(Failure::new(
            Code::Unauthorized,
            "An agent may open only http and https addresses.",
        )
        .hint("`ask` the person to open it."));
    }
    for token in secrets::token_fields_in(app) {
        let known_as = session.store.secrets.read().name_of(token.value).map(String::from);
        let variable =
            known_as.unwrap_or_else(|| session.store.learn_secret(token.name, token.value));
        run.draft.name_in_address(&app[..token.span.end], token.value, &variable);
    }
    session.entries.lock().texts.clear();
    let mut destination = open.clone();
    if let Some(page) = app.strip_prefix(DEMO) {
        destination.app = Some(session.connector.demo_url().await? + page.trim_start_matches('/'));
    }
    if session.has_opened() {
        reopen(run, open).await?;
    }
    let command = DeviceCommand::Open(destination.clone().into());
    request.command = &command;
    let answer = run.perform(request).await?;
    let opened = match &destination.app {
        _ if !opens_addresses => answer.opened.clone().unwrap_or_default(),
        Some(address) => web::address(address),
        None => run.look(Scrutiny::Everything).await?.screen.url.clone(),
    };
    // A lease begins on a blank page, which is not yet what it is about.
    let earlier = session.home().app;
    if earlier.is_empty() || earlier == "about:blank" && run.sent.order.options.fence.is_some() {
        session.settle_on(Home {
            origin: origin_of(&opened),
            app: if opens_addresses { app.into() } else { opened },
        });
    }
    let script = session.recorder.lock().script.path().to_owned();
    let note = if opens_addresses { "" } else { &answer.text };
    let text = format!("Session {}, recording to {}\n{note}", session.name, script.display());
    let output = Output::new(text.trim_end()).with(json!({
        "session": session.name, "platform": device.platform, "device": device.name,
        "scriptPath": script, "sessionStateDir": session.dir,
    }));
    // On a phone no earlier look says what the screen was like, so only the backend can confirm
    // this.
    Ok(Handled { output, ..super::device::handled(answer, opens_addresses) })
}

/// How the session's device differs from the one that `open` asks for.
fn other_device(run: &Run<'_>, device: &Device) -> Option<String> {
    let wanted = &run.sent.invocation.device;
    if wanted.platform.is_some_and(|platform| !device.platform.fits(platform)) {
        return Some(format!("is on {}", device.platform));
    }
    if wanted
        .name
        .as_ref()
        .is_some_and(|name| !device.platform.is_browser() && !device.is_called(name))
    {
        return Some(format!("is on {}", device.name));
    }
    let detour =
        wanted.route.flag_not_in(&run.session.route()).filter(|_| !run.backend().is_lost());
    detour.map(|flag| format!("was not opened with that --{flag}"))
}

/// What starting the session does for a first `open`, a later one does here.
async fn reopen(run: &Run<'_>, open: &Open) -> Result<()> {
    if let Some(path) = &open.wire_log {
        run.session.store.wire.start(Path::new(path))?;
    }
    if run.backend().is_lost() {
        run.session.reconnect(run.sent).await?;
    }
    if let Some(path) = &open.save_script {
        run.session.recorder.lock().script.move_to(Path::new(path), open.force)?;
    }
    Ok(())
}

pub async fn close(run: &mut Run<'_>) -> Result<Handled> {
    if run.is_recorded() {
        run.session.recorder.lock().record_close();
    }
    run.count_as_sent();
    Ok(run.session.close().await?.delivered(Delivery::Checked).into())
}

pub fn save_script(run: &Run<'_>, StepRange { from, to }: StepRange) -> Result<Output> {
    run.session.write_notes(NOTES_REVISED);
    let document = run.session.recorder.lock().script.document().clone();
    let document = run.session.store.masked(document);
    let script = match (from, to) {
        (None, None) => document.contents(),
        _ => document.excerpt(from.unwrap_or(1).saturating_sub(1)..to.unwrap_or(usize::MAX))?,
    };
    Ok(Output::file(Attachment::Text(script)))
}

pub async fn export(run: &mut Run<'_>) -> Result<Output> {
    let export = serde_json::to_string(&run.session.export().await)
        .map_err(|error| Failure::unexpected(error.to_string()))?;
    Ok(Output {
        text: "Open it with `tapdeck view`.".into(),
        ..Output::file(Attachment::Text(export))
    })
}

pub fn capabilities(run: &Run<'_>) -> Output {
    let offered = commands::all().filter(|command| {
        !command.has_category(Category::Local) && !command.has_category(Category::Person)
    });
    let (lacking, available): (Vec<_>, Vec<_>) =
        offered.partition(|spec| why_not(&*run.backend(), spec).is_some());
    let [lacking, available] =
        [lacking, available].map(|specs| specs.iter().map(|spec| spec.name).collect::<Vec<_>>());
    let device = run.backend().device();
    Output::new(format!(
        "{} can run: {}\nIt cannot run: {}",
        device.name,
        available.join(", "),
        lacking.join(", ")
    ))
    .with(json!({ "device": device, "availableCommands": available }))
}
