//! Entering text and pressing keys, and reading the field back.

use std::time::Duration;

use serde_json::json;
use tapdeck_backends::{Input, Receipt, Scrutiny, Sensing};
use tapdeck_core::commands::Action;
use tapdeck_core::failure::{Delivery, Failure, Result};
use tapdeck_core::secrets::DOTS;
use tapdeck_core::text::quote;
use tapdeck_core::tree::{Node, Ref, States};
use tokio::time::Instant;

use super::pointer::{held_back, repeats};
use super::verdict::{Verdict, as_kept_by};
use crate::protocol::Output;
use crate::session::aim::Purpose;
use crate::session::finding::Found;
use crate::session::run::{Run, Stall};
use crate::session::secrecy::keep_secret;

/// Some frameworks put the text back into the field only after a render of their own.
const ECHO_WITHIN: Duration = Duration::from_millis(300);
/// How many beginnings of a typed password are masked.
const BEGINNINGS_MASKED: usize = 64;

/// Keys typed one after another into one field, which make one step.
pub struct Typing {
    field: Ref,
    text: String,
    pub step: u64,
    pub line: Option<u64>,
}

pub async fn focus(run: &mut Run<'_>) -> Result<Output> {
    let field = loop {
        let field = run.aim("target", Purpose::Focus).await?.0.narrowed(Node::is_control);
        match run.send(Input::Focus(field.node().key)).await? {
            Receipt::Delivered => break field,
            Receipt::HeldBack => {
                run.retry_after(Stall::Wait(
                    Failure::failed(format!("{} does not take the focus.", field.node().name()))
                        .hint("`press` it instead."),
                ))
                .await?
            }
        }
    };
    let tree = run.look(Scrutiny::Content).await?;
    if tree
        .focused()
        .is_some_and(|focused| tree.lineage(focused).any(|at| tree[at].reference == field.node().reference))
    {
        run.delivery = Delivery::Checked;
    }
    Ok(Output::default())
}

pub async fn fill(run: &mut Run<'_>) -> Result<Output> {
    let key_by_key = run.action.has("delay-ms");
    let (field, text) = loop {
        let (field, _) = run.aim("target", Purpose::Fill).await?;
        let text = as_kept_by(field.node().attribute("type"), run.action.text("text"));
        keep_secret(run, &field, &text)?;
        // The selector was written before the secret was known, and may spell it.
        if run.session.store.secrets.read().appear_in(run.written.text("target")) {
            run.write_selector("target", &field)?;
        }
        match run.send(Input::Fill { field: field.node().key, text: if key_by_key { "" } else { &text } }).await? {
            Receipt::Delivered => break (field, text),
            Receipt::HeldBack => run.retry_after(held_back(&field)).await?,
        }
    };
    if key_by_key {
        send_keys(run, &field, &text, &text).await?;
    }
    read_back(run, &field, |held| match Verdict::of_filling(field.node().raw_value(), &text, held) {
        Verdict::Reformatted if field.node().is(States::PASSWORD) => Verdict::Lost,
        verdict => verdict,
    })
    .await
}

pub async fn type_text(run: &mut Run<'_>) -> Result<Output> {
    let mut text = run.action.text("text").to_owned();
    if Ref::parse(text.split(' ').next().unwrap_or_default()).is_some() && text.contains(' ') {
        return Err(Failure::invalid("`type` takes only text, and types it at the focus.")
            .hint("Use `fill @ref TEXT`, or `press @ref` first."));
    }
    let field = focused_field(run).await?;
    // What is pasted as a password is a secret too, and may already stand in a `clipboard write`.
    if field.node().is(States::PASSWORD) && !run.action.has("text") {
        let clipboard = run.backend.perform(&Action::new("clipboard", [("action", "read")])?).await;
        text = clipboard.map(|held| held.text).unwrap_or_default();
    }
    refuse_moving_on_to_a_password(run, &field, &text)?;
    let whole = merge_typing(run, &field, |typed| typed.push_str(&text)).unwrap_or_else(|| text.clone());
    keep_secret(run, &field, &whole)?;
    // The field is read back before a closing Enter sends it away.
    let pastes = run.action.name() == "paste";
    let (body, enter) = text.split_at(if pastes { text.len() } else { text.trim_end_matches(['\n', '\r']).len() });
    match pastes {
        true => drop(run.send(Input::Paste(run.action.has("text").then_some(body))).await?),
        false => send_keys(run, &field, body, &whole).await?,
    }
    remember_typing(run, &field, whole);
    let can_be_read = field.node().is(States::EDITABLE) && !body.is_empty() && !body.contains(['\n', '\r']);
    let output = if can_be_read { read_back_typing(run, &field, body).await? } else { Output::default() };
    if enter.is_empty() {
        return Ok(output);
    }
    run.send(Input::Type(enter)).await?;
    Ok(Output::default())
}

/// Text after a Tab, or after a phone's Next, could land in a password field and be recorded in clear.
fn refuse_moving_on_to_a_password(run: &Run<'_>, field: &Found, text: &str) -> Result<()> {
    let moves_on = |key: char| key == '\t' || key == '\n' && run.backend.sensing() != Sensing::Pushed;
    let is_near_a_password = field.tree.nodes().iter().any(|node| node.is(States::PASSWORD));
    match run.action.name() == "type" && is_near_a_password && text.trim_end().contains(moves_on) {
        true => Err(Failure::invalid("This text would move on to another field, and the screen has a password field.")
            .hint("`fill` each field by itself.")),
        false => Ok(()),
    }
}

async fn read_back_typing(run: &mut Run<'_>, field: &Found, text: &str) -> Result<Output> {
    let output = read_back(run, field, |held| Verdict::of_typing(field.node().raw_value(), text, held)).await;
    let tree = run.session.store.tree();
    match tree.focused().map(|at| &tree[at]).filter(|now| now.reference != field.node().reference) {
        // A code spread over several boxes moves the focus on as it is typed.
        Some(now) if output.is_err() => {
            Ok(Output::new(format!("The focus moved on to {} as the text was typed.", now.name()))
                .with(json!({ "value": now.value })))
        }
        _ => output,
    }
}

pub async fn key(run: &mut Run<'_>) -> Result<Output> {
    let key = tapdeck_core::keys::canonical(run.action.get("key").unwrap_or("Enter"));
    let tree = run.look(Scrutiny::Content).await?;
    let focused = tree.focused().map(|index| Found { tree: tree.clone(), index });
    if let Some(field) = &focused {
        if field.node().is(States::PASSWORD) && key.chars().count() == 1 {
            run.action = Action::new("type", [("text", key.repeat(repeats(run)? as usize))])?;
            run.written = run.action.clone();
            return type_text(run).await;
        }
        let erases_own_typing = key == "Backspace"
            && run.session.memory.lock().typing.as_ref().is_some_and(|typing| typing.text.chars().count() > 1);
        if let Some(whole) = erases_own_typing
            .then(|| merge_typing(run, field, |typed| typed.truncate(typed.floor_char_boundary(typed.len() - 1))))
            .flatten()
        {
            keep_secret(run, field, &whole)?;
            remember_typing(run, field, whole);
        }
    }
    for _ in 0..repeats(run)? {
        run.send(Input::Key(&key)).await?;
    }
    // Tab's whole effect is to move the focus.
    if let Ok(after) = run.look(Scrutiny::Content).await
        && after.focused_ref() != focused.map(|field| field.node().reference)
    {
        run.delivery = Delivery::Checked;
    }
    Ok(Output::default())
}

/// Text with no focus to receive it is dropped without an error, so it is refused.
async fn focused_field(run: &mut Run<'_>) -> Result<Found> {
    loop {
        let tree = run.look(Scrutiny::Content).await?;
        run.backend.obstruction().map_or(Ok(()), Err)?;
        let takes_keys = |&at: &usize| {
            tree[at].is(States::EDITABLE)
                || tree[at].holds_value()
                || !tree[at].is_control()
                || tree[at].is(States::CLICKABLE)
        };
        if let Some(index) = tree.focused().filter(takes_keys) {
            return Ok(Found { tree, index });
        }
        let failure = Failure::failed("No text field has the focus.")
            .hint("`press` or `focus` one first; `key` sends a key to the page.");
        run.retry_after(Stall::Wait(failure.reason("TEXT_INPUT_NOT_FOCUSED"))).await?;
    }
}

/// `whole` is the text together with the keys that went before it.
async fn send_keys(run: &mut Run<'_>, field: &Found, text: &str, whole: &str) -> Result<()> {
    if field.node().is(States::PASSWORD) {
        // An app may log the field at each key.
        let mut known = run.session.store.secrets.write();
        known.expect_typing(whole);
        text.char_indices().skip(1).take(BEGINNINGS_MASKED).for_each(|(end, _)| known.glimpse(&text[..end]));
    }
    let Some(delay) = run.action.parsed("delay-ms") else { return run.send(Input::Type(text)).await.map(drop) };
    for (at, c) in text.char_indices() {
        if at > 0 {
            run.unless_cancelled(tokio::time::sleep(Duration::from_millis(delay))).await?;
            run.checkpoint().await?;
        }
        run.send(Input::Type(c.encode_utf8(&mut [0; 4]))).await?;
    }
    Ok(())
}

/// If this key continues the last step, makes it part of that step and returns all the text so far.
fn merge_typing(run: &mut Run<'_>, field: &Found, change: impl FnOnce(&mut String)) -> Option<String> {
    let memory = run.session.memory.lock();
    let typing = memory
        .typing
        .as_ref()
        .filter(|typing| run.order.manner.merge_typing && typing.field == field.node().reference)?;
    let mut whole = typing.text.clone();
    change(&mut whole);
    let mut secrets = run.session.store.secrets.write();
    if let Some(name) = secrets.name_of(&typing.text).map(String::from).filter(|_| field.node().is(States::PASSWORD)) {
        secrets.unname(&name);
    }
    run.step = Some(typing.step);
    run.written = Action::new("type", [("text", &whole)]).ok()?;
    Some(whole)
}

fn remember_typing(run: &Run<'_>, field: &Found, text: String) {
    let mut memory = run.session.memory.lock();
    let line = memory.typing.take().filter(|typing| run.step == Some(typing.step)).and_then(|typing| typing.line);
    memory.typing = run.step.filter(|_| run.order.manner.merge_typing).map(|step| Typing {
        field: field.node().reference,
        text,
        step,
        line,
    });
}

async fn read_back(run: &mut Run<'_>, field: &Found, judge: impl Fn(&str) -> Verdict) -> Result<Output> {
    let deadline = Instant::now() + ECHO_WITHIN;
    loop {
        // A field that has gone, or a dialog in the way, leaves the general look for an effect to decide.
        let Ok(tree) = run.look(Scrutiny::Content).await else { return Ok(Output::default()) };
        let Some(node) = tree.find_key(field.node().key).map(|at| &tree[at]) else {
            return Ok(Output::new("The field went away before it could be read back.").with(json!({ "value": "" })));
        };
        let shown = if node.is(States::PASSWORD) || run.action.has("record-as") { DOTS } else { &node.value };
        let (held, output) =
            (quote(shown), Output::default().with(json!({ "value": shown, "ref": format!("e{}", node.reference.0) })));
        if node.is(States::MASKED) && !run.action.text("text").is_empty() {
            let kept = if run.action.name() == "fill" { 0 } else { field.node().raw_value().chars().count() };
            let (wanted, length) =
                (run.action.text("text").trim_end_matches('\n').chars().count(), node.raw_value().chars().count());
            // A field that shows its hint when empty seems to have held that many.
            if length == 0 || length == wanted || length == kept + wanted {
                let known =
                    if length == 0 { "so it cannot be read back" } else { "and holds as many characters as were sent" };
                return Ok(Output { text: format!("The field hides its text, {known}."), ..output });
            }
        }
        let may_be_its_placeholder =
            !node.attribute("placeholder").is_empty() && node.attribute("placeholder") == run.action.text("text");
        if may_be_its_placeholder && node.raw_value().is_empty() && run.backend.sensing() != Sensing::Pushed {
            return Ok(Output {
                text: "The text is the field's placeholder, so it cannot be read back.".into(),
                ..output
            });
        }
        match judge(node.raw_value()) {
            Verdict::Holds => {
                run.delivery = Delivery::Checked;
                return Ok(output);
            }
            Verdict::Reformatted => {
                return Ok(Output { text: format!("The field reformatted the text, and holds {held}."), ..output });
            }
            Verdict::Lost if Instant::now() >= deadline => {
                return Err(Failure::failed(format!("{} lost text, and holds {held}.", node.name()))
                    .hint("It may limit length or characters. If it needs real keys, pass --delay-ms 20.")
                    .reason("text_lost")
                    .detail("value", shown));
            }
            Verdict::Lost => run.pause(Duration::from_millis(30)).await?,
        }
    }
}
