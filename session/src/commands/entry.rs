//! Entering text and pressing keys.

use std::time::Duration;

use serde_json::json;
use tapdeck_backends::{DeviceRequest, Input, Receipt, Scrutiny};
use tapdeck_core::commands::acting::{Repeats, TextEntry};
use tapdeck_core::commands::device::DeviceCommand;
use tapdeck_core::commands::{Action, Operand};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::tree::{Node, Ref, States};

use super::pointer::{count_of, held_back};
use super::read_back::{TEXT_LOST, read_back};
use super::verdict::{Verdict, as_kept_by};
use super::{codes, editors};
use crate::Output;
use crate::recorder::Typing;
use crate::run::{AimFor, Found, Handled, Run, Stall};

pub async fn focus(run: &mut Run<'_>, target: &Operand) -> Result<Handled> {
    let field = loop {
        let field = run
            .aim(target, AimFor::Focus)
            .await?
            .0
            .narrowed(Node::is_control)
            .narrowed(|node| node.is(States::PROXY) && node.is(States::EDITABLE));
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
        if !field.tree.code_boxes(field.index).is_empty() && !entry.text.is_empty() {
            return codes::fill(run, target, &field, entry).await;
        }
        let text = as_kept_by(field.node().attribute("type"), &entry.text);
        run.keep_secret(&field, &text, entry.record_as.as_deref())?;
        run.rewrite_selector_if_secret(target, &field);
        run.session.entries.lock().note(field.node(), &text);
        match run
            .send(Input::Fill {
                field: field.node().key,
                text: if key_by_key { "" } else { &text },
                pasting: field.node().is(States::PROXY),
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
    if field.node().is(States::PROXY | States::RICH) {
        return editors::finish_filling(run, &field, entry).await;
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
    let typing = add_to_typing(run, &field, entry)?;
    // The field is read back before a closing Enter sends it away.
    let (body, enter) = text.split_at(text.trim_end_matches(['\n', '\r']).len());
    send_keys(run, &field, body, &typing.text, entry.delay).await?;
    let handled = match read_back_typing(run, &field, entry, &typing).await {
        Err(lost)
            if lost.has_reason(TEXT_LOST) && run.is_key_of_a_run() && text.chars().count() == 1 =>
        {
            take_as_key(run, &field, text, typing)?
        }
        handled => handled?,
    };
    run.follow_focus(!enter.is_empty());
    if enter.is_empty() {
        return Ok(handled);
    }
    run.send(Input::Type(enter)).await?;
    Ok(Handled::default())
}

/// The person sees what their key has done, and a replay must do the same.
fn take_as_key(run: &mut Run<'_>, field: &Found, key: &str, typing: Typing) -> Result<Handled> {
    let tree = run.session.store.tree();
    match tree.find_key(field.node().key).filter(|_| field.node().is(States::PASSWORD)) {
        Some(index) => {
            let held = Found { tree, index }.held_text();
            let text = held.strip_prefix(&typing.old).unwrap_or(&held).to_owned();
            run.session.store.secrets.write().unname(&typing.text);
            run.note_typing(field, &Typing { text: text.clone(), ..typing })?;
            run.draft.set(Action::TEXT, &text);
            run.keep_secret(field, &text, None)?;
        }
        None => run.record_as_key(key)?,
    }
    Ok(Handled::unconfirmed(Output::new("The field did not take the key as text.")))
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
    let typing = add_to_typing(run, &field, &entry)?;
    run.send(Input::Paste(given)).await?;
    read_back_typing(run, &field, &entry, &typing).await
}

async fn read_clipboard(run: &Run<'_>) -> Result<String> {
    let action = Action::new("clipboard", [("action", "read")])?;
    let request = DeviceRequest::new(&DeviceCommand::ReadClipboard, None, &action);
    Ok(run.answer_to(run.backend().perform(request)).await?.text)
}

/// Gives the text together with the keys that went before it.
fn add_to_typing(run: &mut Run<'_>, field: &Found, entry: &TextEntry) -> Result<Typing> {
    let begin = || Typing::begin(field.node().reference, "type", field.held_text());
    let mut typing = run.typing_so_far(field, "type").unwrap_or_else(begin);
    typing.text += &entry.text;
    run.note_typing(field, &typing)?;
    run.keep_secret(field, &typing.text, entry.record_as.as_deref())?;
    run.session.entries.lock().note(field.node(), &entry.text);
    Ok(typing)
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

/// Judges the whole step, as a replay of it will.
async fn read_back_typing(
    run: &mut Run<'_>,
    field: &Found,
    entry: &TextEntry,
    typing: &Typing,
) -> Result<Handled> {
    let (old, typed) = (&typing.old, typing.text.trim_end_matches(['\n', '\r']));
    if field.node().is(States::PROXY) {
        run.note_altered_typing();
        let said = "The editor may add to typed text, which is not read back. `fill` is exact.";
        return Ok(Handled::unconfirmed(Output::new(said)));
    }
    if !field.node().is(States::EDITABLE) || typed.is_empty() {
        return Ok(Handled::default());
    }
    let judge = |held: &str| match Verdict::of_typing(old, typed, held) {
        // An Enter on the way may have sent the field's text off.
        Verdict::Lost if typed.contains(['\n', '\r']) => Verdict::Reformatted,
        verdict => verdict,
    };
    let entry = TextEntry { text: typing.text.clone(), ..entry.clone() };
    let handled = read_back(run, field, &entry, old.chars().count(), judge).await;
    let tree = run.session.store.tree();
    match tree.focused().map(|at| &tree[at]).filter(|now| now.reference != field.node().reference) {
        // The parts of a date or a card number hand the focus on as they fill up.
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
    run.keep_to_field(&tree)?;
    let focused = tree.focused().map(|index| Found { tree: tree.clone(), index });
    if let Some(field) = &focused {
        if field.node().is(States::PASSWORD) && key.chars().count() == 1 {
            let text = key.repeat(count_of(repeats)? as usize);
            run.draft.replace("type", [(Action::TEXT, text.clone())])?;
            return type_text(run, &TextEntry::plain(text)).await;
        }
        let is_plain = |typing: &Typing| typing.is_verbatim && typing.text.chars().count() > 1;
        if key == "Backspace"
            && repeats.count == 1
            && !field.node().is(States::RICH)
            && let Some(mut typing) = run.typing_so_far(field, "type").filter(is_plain)
        {
            typing.text.pop();
            run.note_typing(field, &typing)?;
            run.keep_secret(field, &typing.text, None)?;
        }
        if field.node().is(States::EDITABLE) {
            run.session
                .entries
                .lock()
                .note(field.node(), if key.chars().count() == 1 { &key } else { "" });
        }
    }
    for _ in 0..count_of(repeats)? {
        run.send(Input::Key(&key)).await?;
    }
    // Tab's whole effect is to move the focus.
    let had_focus = focused.map(|field| field.node().reference);
    let has_moved =
        run.look(Scrutiny::Content).await.is_ok_and(|after| after.focused_ref() != had_focus);
    run.follow_focus(key.contains('+') || ["Tab", "Enter", "Escape"].contains(&&*key));
    Ok(Handled::confirmed_if(has_moved, Output::default()))
}

/// Text with no focus to receive it is dropped without an error, so it is refused.
async fn focused_field(run: &mut Run<'_>) -> Result<Found> {
    loop {
        let tree = run.look(Scrutiny::Content).await?;
        run.backend().obstruction().map_or(Ok(()), Err)?;
        run.keep_to_field(&tree)?;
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
        run.session.store.secrets.write().expect_typing(whole);
    }
    let Some(delay) = delay else { return run.send(Input::Type(text)).await.map(drop) };
    for (at, c) in text.char_indices() {
        if at > 0 {
            run.sleep(delay).await?;
            run.extend_deadline(delay);
            run.checkpoint().await?;
        }
        run.send(Input::Type(c.encode_utf8(&mut [0; 4]))).await?;
    }
    Ok(())
}
