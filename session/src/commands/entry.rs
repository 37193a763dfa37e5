//! Entering text and pressing keys, and reading the field back.

use std::time::Duration;

use serde_json::json;
use tapdeck_backends::{DeviceRequest, Input, Receipt, Scrutiny};
use tapdeck_core::commands::acting::{Repeats, TextEntry};
use tapdeck_core::commands::device::DeviceCommand;
use tapdeck_core::commands::{Action, Operand};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::secrets::DOTS;
use tapdeck_core::text::quote;
use tapdeck_core::tree::{Node, Ref, States};
use tokio::time::Instant;

use super::pointer::{count_of, held_back};
use super::verdict::{Verdict, as_kept_by};
use crate::Output;
use crate::run::{AimFor, Evidence, Found, Handled, Run, Stall};

/// Some frameworks put the text back into the field only after a render of their own.
const ECHO_WITHIN: Duration = Duration::from_millis(300);
/// How many beginnings of a typed password are masked.
const BEGINNINGS_MASKED: usize = 64;

pub async fn focus(run: &mut Run<'_>, target: &Operand) -> Result<Handled> {
    let field = loop {
        let field = run.aim(target, AimFor::Focus).await?.0.narrowed(Node::is_control);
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
    let has_it = tree.focused().is_some_and(|focused| {
        tree.lineage(focused).any(|at| tree[at].reference == field.node().reference)
    });
    Ok(Handled::confirmed_if(has_it, Output::default()))
}

pub async fn fill(run: &mut Run<'_>, target: &Operand, entry: &TextEntry) -> Result<Handled> {
    let key_by_key = entry.delay.is_some();
    let (field, text) = loop {
        let (field, _) = run.aim(target, AimFor::Fill).await?;
        let text = as_kept_by(field.node().attribute("type"), &entry.text);
        run.keep_secret(&field, &text, entry.record_as.as_deref())?;
        run.rewrite_selector_if_secret(target, &field);
        match run
            .send(Input::Fill {
                field: field.node().key,
                text: if key_by_key { "" } else { &text },
            })
            .await?
        {
            Receipt::Delivered => break (field, text),
            Receipt::HeldBack => run.retry_after(held_back(&field)).await?,
        }
    };
    if key_by_key {
        send_keys(run, &field, &text, &text, entry.delay).await?;
    }
    let judge = |held: &str| match Verdict::of_filling(field.node().raw_value(), &text, held) {
        Verdict::Reformatted if field.node().is(States::PASSWORD) => Verdict::Lost,
        verdict => verdict,
    };
    read_back(run, &field, entry, 0, judge).await
}

pub async fn type_text(run: &mut Run<'_>, entry: &TextEntry) -> Result<Handled> {
    let text = &entry.text;
    refuse_a_target(text)?;
    let field = focused_field(run).await?;
    refuse_moving_on_to_a_password(run, &field, text)?;
    let whole = add_to_typing(run, &field, entry)?;
    // The field is read back before a closing Enter sends it away.
    let (body, enter) = text.split_at(text.trim_end_matches(['\n', '\r']).len());
    send_keys(run, &field, body, &whole, entry.delay).await?;
    let handled = read_back_typing(run, &field, entry, body).await?;
    if enter.is_empty() {
        return Ok(handled);
    }
    run.send(Input::Type(enter)).await?;
    Ok(Handled::default())
}

pub async fn paste(run: &mut Run<'_>, given: Option<&str>) -> Result<Handled> {
    refuse_a_target(given.unwrap_or_default())?;
    let field = focused_field(run).await?;
    let text = match given {
        Some(text) => text.into(),
        // What is pasted as a password is a secret too, and may already stand in a `clipboard
        // write`.
        None if field.node().is(States::PASSWORD) => read_clipboard(run).await.unwrap_or_default(),
        None => String::new(),
    };
    let entry = TextEntry::plain(text);
    add_to_typing(run, &field, &entry)?;
    run.send(Input::Paste(given)).await?;
    read_back_typing(run, &field, &entry, &entry.text).await
}

async fn read_clipboard(run: &Run<'_>) -> Result<String> {
    let action = Action::new("clipboard", [("action", "read")])?;
    let request = DeviceRequest::new(&DeviceCommand::ReadClipboard, None, &action);
    Ok(run.backend().perform(request).await?.text)
}

/// Gives the text together with the keys that went before it.
fn add_to_typing(run: &mut Run<'_>, field: &Found, entry: &TextEntry) -> Result<String> {
    let whole = run.typed_so_far(field).unwrap_or_default() + &entry.text;
    run.note_typing(field, &whole)?;
    run.keep_secret(field, &whole, entry.record_as.as_deref())?;
    Ok(whole)
}

fn refuse_a_target(text: &str) -> Result<()> {
    match text.split_once(' ').and_then(|(first, _)| Ref::parse(first)) {
        Some(_) => Err(Failure::invalid("`type` takes only text, and types it at the focus.")
            .hint("Use `fill @ref TEXT`, or `press @ref` first.")),
        None => Ok(()),
    }
}

/// Text after a Tab, or after a phone's Next, could land in a password field and be recorded in
/// clear.
fn refuse_moving_on_to_a_password(run: &Run<'_>, field: &Found, text: &str) -> Result<()> {
    let moves_on =
        |key: char| key == '\t' || key == '\n' && run.backend().traits().enter_moves_focus;
    let is_near_a_password = field.tree.nodes().iter().any(|node| node.is(States::PASSWORD));
    match is_near_a_password && text.trim_end().contains(moves_on) {
        true => Err(Failure::invalid(
            "This text would move on to another field, and the screen has a password field.",
        )
        .hint("`fill` each field by itself.")),
        false => Ok(()),
    }
}

async fn read_back_typing(
    run: &mut Run<'_>,
    field: &Found,
    entry: &TextEntry,
    typed: &str,
) -> Result<Handled> {
    if !field.node().is(States::EDITABLE) || typed.is_empty() || typed.contains(['\n', '\r']) {
        return Ok(Handled::default());
    }
    let old = field.node().raw_value();
    let handled = read_back(run, field, entry, old.chars().count(), |held| {
        Verdict::of_typing(old, typed, held)
    })
    .await;
    let tree = run.session.store.tree();
    match tree.focused().map(|at| &tree[at]).filter(|now| now.reference != field.node().reference) {
        // A code spread over several boxes moves the focus on as it is typed.
        Some(now) if handled.is_err() => {
            let said = format!("The focus moved on to {} as the text was typed.", now.name());
            Ok(Handled::unconfirmed(Output::new(said).with(json!({ "value": now.value }))))
        }
        _ => handled,
    }
}

pub async fn enter(run: &mut Run<'_>) -> Result<Handled> {
    key(run, "Enter", Repeats::ONCE).await
}

pub async fn key(run: &mut Run<'_>, key: &str, repeats: Repeats) -> Result<Handled> {
    let key = tapdeck_core::keys::canonical(key);
    let tree = run.look(Scrutiny::Content).await?;
    let focused = tree.focused().map(|index| Found { tree: tree.clone(), index });
    if let Some(field) = &focused {
        if field.node().is(States::PASSWORD) && key.chars().count() == 1 {
            let text = key.repeat(count_of(repeats)? as usize);
            run.draft.replace("type", [(Action::TEXT, text.clone())])?;
            return type_text(run, &TextEntry::plain(text)).await;
        }
        if key == "Backspace"
            && let Some(mut typed) =
                run.typed_so_far(field).filter(|typed| typed.chars().count() > 1)
        {
            typed.pop();
            run.note_typing(field, &typed)?;
            run.keep_secret(field, &typed, None)?;
        }
    }
    for _ in 0..count_of(repeats)? {
        run.send(Input::Key(&key)).await?;
    }
    // Tab's whole effect is to move the focus.
    let had_focus = focused.map(|field| field.node().reference);
    let has_moved =
        run.look(Scrutiny::Content).await.is_ok_and(|after| after.focused_ref() != had_focus);
    Ok(Handled::confirmed_if(has_moved, Output::default()))
}

/// Text with no focus to receive it is dropped without an error, so it is refused.
async fn focused_field(run: &mut Run<'_>) -> Result<Found> {
    loop {
        let tree = run.look(Scrutiny::Content).await?;
        run.backend().obstruction().map_or(Ok(()), Err)?;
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
async fn send_keys(
    run: &mut Run<'_>,
    field: &Found,
    text: &str,
    whole: &str,
    delay: Option<Duration>,
) -> Result<()> {
    if field.node().is(States::PASSWORD) {
        // An app may log the field at each key.
        let mut known = run.session.store.secrets.write();
        known.expect_typing(whole);
        for (end, _) in text.char_indices().skip(1).take(BEGINNINGS_MASKED) {
            known.mask_unnamed(&text[..end]);
        }
    }
    let Some(delay) = delay else { return run.send(Input::Type(text)).await.map(drop) };
    for (at, c) in text.char_indices() {
        if at > 0 {
            run.sleep(delay).await?;
            run.checkpoint().await?;
        }
        run.send(Input::Type(c.encode_utf8(&mut [0; 4]))).await?;
    }
    Ok(())
}

/// `kept` is how many characters of the field's old text were to stay.
async fn read_back(
    run: &mut Run<'_>,
    field: &Found,
    entry: &TextEntry,
    kept: usize,
    judge: impl Fn(&str) -> Verdict,
) -> Result<Handled> {
    let deadline = Instant::now() + ECHO_WITHIN;
    loop {
        // A field that has gone, or a dialog in the way, leaves the general look for an effect to
        // decide.
        let Ok(tree) = run.look(Scrutiny::Content).await else { return Ok(Handled::default()) };
        let Some(node) = tree.find_key(field.node().key).map(|at| &tree[at]) else {
            let output = Output::new("The field went away before it could be read back.");
            return Ok(Handled::unconfirmed(output.with(json!({ "value": "" }))));
        };
        let shown =
            if node.is(States::PASSWORD) || entry.record_as.is_some() { DOTS } else { &node.value };
        let (held, output) = (
            quote(shown),
            Output::default()
                .with(json!({ "value": shown, "ref": format!("e{}", node.reference.0) })),
        );
        if node.is(States::MASKED) && !entry.text.is_empty() {
            let (wanted, length) = (
                entry.text.trim_end_matches('\n').chars().count(),
                node.raw_value().chars().count(),
            );
            // A field that shows its hint when empty seems to have held that many.
            if length == 0 || length == wanted || length == kept + wanted {
                let known = if length == 0 {
                    "so it cannot be read back"
                } else {
                    "and holds as many characters as were sent"
                };
                return Ok(Handled::unconfirmed(Output {
                    text: format!("The field hides its text, {known}."),
                    ..output
                }));
            }
        }
        let may_be_its_placeholder = !node.attribute("placeholder").is_empty()
            && node.attribute("placeholder") == entry.text;
        if may_be_its_placeholder
            && node.raw_value().is_empty()
            && run.backend().traits().mistakes_text_for_placeholder
        {
            return Ok(Handled::unconfirmed(Output {
                text: "The text is the field's placeholder, so it cannot be read back.".into(),
                ..output
            }));
        }
        match judge(node.raw_value()) {
            Verdict::Holds => return Ok(Handled { output, evidence: Evidence::Confirmed }),
            Verdict::Reformatted => {
                return Ok(Handled::unconfirmed(Output {
                    text: format!("The field reformatted the text, and holds {held}."),
                    ..output
                }));
            }
            Verdict::Lost if Instant::now() >= deadline => {
                return Err(Failure::failed(format!(
                    "{} lost text, and holds {held}.",
                    node.name()
                ))
                .hint(
                    "It may limit length or characters. If it needs real keys, pass --delay-ms 20.",
                )
                .reason("text_lost")
                .detail("value", shown));
            }
            Verdict::Lost => run.pause(Duration::from_millis(30)).await?,
        }
    }
}
