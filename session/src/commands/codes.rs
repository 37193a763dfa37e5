//! Fills a code that is spread over several boxes, as one text and one step.

use tapdeck_backends::{Input, Receipt};
use tapdeck_core::commands::Operand;
use tapdeck_core::commands::acting::TextEntry;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::text::plural;

use super::pointer::held_back;
use super::read_back::read_back;
use super::verdict::Verdict;
use crate::recorder::Typing;
use crate::run::{Found, Handled, Run};

/// Puts one character into each box from `field` on. A `fill` of the next box continues the step.
pub async fn fill(
    run: &mut Run<'_>,
    target: &Operand,
    field: &Found,
    entry: &TextEntry,
) -> Result<Handled> {
    let Found { tree, index } = field;
    let (boxes, length) = (tree.code_boxes(*index), entry.text.chars().count());
    let place = boxes.partition_point(|at| at < index);
    if length > boxes.len() - place {
        let message = format!(
            "The code has {}, and there is room for {}.",
            plural(length, "character"),
            boxes.len() - place
        );
        return Err(Failure::invalid(message).hint("Name its first box."));
    }
    let ends_here = |typing: &Typing| {
        let start = boxes.iter().position(|&at| tree[at].reference == typing.field);
        start.is_some_and(|start| start + typing.text.chars().count() == place)
    };
    let earlier = run.typing_so_far(field, "fill").filter(ends_here);
    let mut typing =
        earlier.unwrap_or_else(|| Typing::begin(field.node().reference, "fill", String::new()));
    typing.text += &entry.text;
    run.note_typing(field, &typing)?;
    if let Some(index) = tree.find(typing.field).filter(|start| start != index) {
        run.write_selector(
            &Operand { field: target.field, ..typing.field.into() },
            &Found { tree: tree.clone(), index },
        );
    }
    run.keep_secret(field, &typing.text, entry.record_as.as_deref())?;
    for (&at, c) in boxes[place..].iter().zip(entry.text.chars()) {
        run.session.entries.lock().note(&tree[at], &entry.text);
        let (field, text) = (Found { tree: tree.clone(), index: at }, c.to_string());
        // A box may be enabled only once the one before it is full.
        while run.send(Input::Fill { field: field.node().key, text: &text, pasting: false }).await?
            == Receipt::HeldBack
        {
            run.retry_after(held_back(&field)).await?;
        }
    }
    let judge = |held: &str| match held {
        _ if held.contains(&entry.text) => Verdict::Holds,
        _ if held.to_lowercase().contains(&entry.text.to_lowercase()) => Verdict::Reformatted,
        _ => Verdict::Lost,
    };
    read_back(run, field, entry, 0, judge).await
}
