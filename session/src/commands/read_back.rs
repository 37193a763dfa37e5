//! Reads a field after an entry, and says whether it holds the text.

use std::time::Duration;

use serde_json::json;
use tapdeck_backends::Scrutiny;
use tapdeck_core::commands::acting::TextEntry;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::secrets::DOTS;
use tapdeck_core::text::{abridged, quote};
use tapdeck_core::tree::{Node, States};
use tokio::time::Instant;

use super::verdict::Verdict;
use crate::Output;
use crate::run::{Evidence, Found, Handled, Run};

pub const TEXT_LOST: &str = "text_lost";
/// Some frameworks put the text back into the field only after a render of their own.
const ECHO_WITHIN: Duration = Duration::from_millis(300);
const LONGEST_QUOTED: usize = 2_000;

/// `kept` is how many characters of the field's old text were to stay.
pub async fn read_back(
    run: &mut Run<'_>,
    field: &Found,
    entry: &TextEntry,
    kept: usize,
    judge: impl Fn(&str) -> Verdict,
) -> Result<Handled> {
    run.finish_input();
    let deadline = Instant::now() + ECHO_WITHIN;
    loop {
        // A dialog in the way leaves the general look for an effect to decide.
        let Ok(tree) = run.look(Scrutiny::Content).await else { return Ok(Handled::default()) };
        let Some(index) = tree.find_key(field.node().key) else {
            let output = Output::new("The field went away before it could be read back.");
            return Ok(Handled::unconfirmed(output.with(json!({ "value": "" }))));
        };
        let now = Found { tree, index };
        let held = now.held_text();
        if let Some(reason) = why_unreadable(run, now.node(), entry, kept) {
            return Ok(Handled::unconfirmed(Output {
                text: reason,
                ..holding(now.node(), entry, &held)
            }));
        }
        match judge(&held) {
            Verdict::Lost if Instant::now() < deadline => {
                run.pause(Duration::from_millis(30)).await?
            }
            verdict => return conclude(run, now.node(), entry, &held, verdict),
        }
    }
}

fn why_unreadable(run: &Run<'_>, node: &Node, entry: &TextEntry, kept: usize) -> Option<String> {
    let wanted = entry.text.trim_end_matches('\n').chars().count();
    let length = node.raw_value().chars().count();
    if entry.text.is_empty() {
        None
    } else if node.is(States::MASKED) && length == 0 {
        Some("The field hides its text, so it cannot be read back.".into())
    // A field that shows its hint when empty seems to have held that many.
    } else if node.is(States::MASKED) && (length == wanted || length == kept + wanted) {
        Some("The field hides its text, and holds as many characters as were sent.".into())
    } else if length == 0
        && node.attribute("placeholder") == entry.text
        && run.backend().traits().mistakes_text_for_placeholder
    {
        Some("The text is the field's placeholder, so it cannot be read back.".into())
    } else {
        None
    }
}

fn shown(node: &Node, entry: &TextEntry, held: &str) -> String {
    let is_secret = node.is(States::PASSWORD) || entry.record_as.is_some();
    if is_secret { DOTS.into() } else { abridged(held, LONGEST_QUOTED).into() }
}

fn holding(node: &Node, entry: &TextEntry, held: &str) -> Output {
    Output::default()
        .with(json!({ "value": shown(node, entry, held), "ref": format!("e{}", node.reference.0) }))
}

pub fn conclude(
    run: &mut Run<'_>,
    node: &Node,
    entry: &TextEntry,
    held: &str,
    verdict: Verdict,
) -> Result<Handled> {
    let (output, shown) = (holding(node, entry, held), shown(node, entry, held));
    if verdict != Verdict::Holds {
        run.note_altered_typing();
    }
    if verdict == Verdict::Lost && shown == held {
        run.leaves_in_field(node, held);
    }
    match verdict {
        Verdict::Holds => Ok(Handled { output, evidence: Evidence::Confirmed }),
        Verdict::Reformatted => {
            run.session.entries.lock().note(node, held);
            let text = format!("The field reformatted the text, and holds {}.", quote(&shown));
            Ok(Handled::unconfirmed(Output { text, ..output }))
        }
        Verdict::Lost => {
            Err(Failure::failed(format!("{} lost text, and holds {}.", node.name(), quote(&shown)))
                .hint(
                    "It may limit length or characters. If it needs real keys, pass --delay-ms 20.",
                )
                .reason(TEXT_LOST)
                .detail("value", shown))
        }
    }
}
