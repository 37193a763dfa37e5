//! Code and rich-text editors, which keep their text to themselves and may add to it.

use std::time::Duration;

use tapdeck_backends::{Input, Scrutiny};
use tapdeck_core::commands::acting::TextEntry;
use tapdeck_core::failure::Result;
use tapdeck_core::tree::States;
use tokio::time::Instant;

use super::read_back::conclude;
use super::verdict::Verdict;
use crate::run::{Found, Handled, Run};

/// An editor draws what it has taken within a few frames.
const DRAWN_WITHIN: Duration = Duration::from_millis(100);

/// After the text has gone in once. An editor that has changed it gets it again the other way:
/// pasted if it was inserted, and inserted if it was pasted.
pub async fn finish_filling(
    run: &mut Run<'_>,
    editor: &Found,
    entry: &TextEntry,
) -> Result<Handled> {
    let (node, wanted) = (editor.node(), entry.text.replace("\r\n", "\n"));
    let mut held = text_after_entry(run, editor, &wanted).await?;
    if held.as_ref().is_some_and(|held| *held != wanted) && entry.delay.is_none() {
        run.send(Input::Fill { field: node.key, text: &wanted, pasting: !node.is(States::PROXY) })
            .await?;
        held = text_after_entry(run, editor, &wanted).await?;
    }
    let Some(held) = held else { return Ok(Handled::default()) };
    let verdict = match Verdict::of_filling(node.raw_value(), &wanted, &held) {
        // In code, a bracket or an indent more is another text.
        Verdict::Reformatted if node.is(States::PROXY) => Verdict::Lost,
        verdict => verdict,
    };
    conclude(run, node, entry, &held, verdict)
}

/// `None` if the editor has gone, or a dialog is in the way.
async fn text_after_entry(
    run: &mut Run<'_>,
    editor: &Found,
    wanted: &str,
) -> Result<Option<String>> {
    run.finish_input();
    let deadline = Instant::now() + DRAWN_WITHIN;
    loop {
        let Ok(tree) = run.look(Scrutiny::Content).await else { return Ok(None) };
        let Some(index) = tree.find_key(editor.node().key) else { return Ok(None) };
        let (now, is_proxy) = (Found { tree, index }, editor.node().is(States::PROXY));
        if !is_proxy && now.node().value == wanted {
            return Ok(Some(wanted.into()));
        }
        if is_proxy || Instant::now() >= deadline {
            // Of a long text, only the lines in view may be drawn.
            let whole = whole_text(run, &now).await?.filter(|whole| is_proxy || whole == wanted);
            return Ok(Some(whole.unwrap_or_else(|| now.held_text())));
        }
        run.pause(Duration::from_millis(20)).await?;
    }
}

pub async fn whole_text(run: &Run<'_>, editor: &Found) -> Result<Option<String>> {
    run.answer_to(run.backend().read_editor(editor.node().key)).await
}
