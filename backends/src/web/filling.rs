//! Replaces the text of a field or an editor, and reads an editor's text back.

use serde::Deserialize;
use serde_json::{Value, json};
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::text;
use tapdeck_core::tree::Key;

use super::input::insert;
use super::probe::World;
use super::reading::or_gone;
use super::{Web, keys};
use crate::{Receipt, unsent};

/// The answer of `beginFill` in `probe/aim.js`.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Readied {
    #[default]
    Unfocused,
    Malformed,
    Set,
    Selected,
    Editor,
    AppleEditor,
}

impl Web {
    pub(super) async fn fill(&self, field: Key, text: &str, pasting: bool) -> Result<Receipt> {
        let Ok((world, id)) = self.home_of(field).await else { return Ok(Receipt::HeldBack) };
        let readied = or_gone(self.probe(&world, "beginFill", json!([id, text])).await)?;
        match readied {
            Readied::Unfocused => return Ok(Receipt::HeldBack),
            Readied::Set => return Ok(Receipt::Delivered),
            Readied::Malformed => return Err(unsent(malformed(text))),
            Readied::Selected => {}
            Readied::Editor | Readied::AppleEditor => {
                self.select_all(&world, readied).await?;
                if pasting && !text.is_empty() && self.paste_over(&world, readied, text).await? {
                    return Ok(Receipt::Delivered);
                }
                self.probe::<Value>(&world, "arm", json!([id])).await?;
            }
        }
        self.emit_more(if text.is_empty() { keys::chord("Delete")? } else { vec![insert(text)] })
            .await?;
        // Clearing an empty field fires no event, and what the field holds is read back anyway.
        self.disarm(&[world]).await.or(Ok(Receipt::Delivered))
    }

    pub(super) async fn copy_all(&self, field: Key) -> Result<Option<String>> {
        let (world, id) = self.home_of(field).await?;
        let readied = self.probe(&world, "beginFill", json!([id, ""])).await?;
        if !matches!(readied, Readied::Editor | Readied::AppleEditor) {
            return Ok(None);
        }
        self.select_all(&world, readied).await?;
        let text: Option<String> = self.probe(&world, "copySelection", json!([])).await?;
        self.emit_more(keys::chord("ArrowRight")?).await?;
        // With nothing to select, a code editor copies its one empty line.
        Ok(text.map(|text| if text == "\n" { String::new() } else { text.replace("\r\n", "\n") }))
    }

    /// Says whether the editor took the paste.
    async fn paste_over(&self, world: &World, editor: Readied, text: &str) -> Result<bool> {
        // An editor may take a lone bracket for a typed one, and put it around the selection or
        // close it.
        let is_like_a_key = text.chars().count() == 1;
        if is_like_a_key {
            self.emit_more(keys::chord("Delete")?).await?;
            self.probe::<Value>(world, "untilSelectionIsKnown", json!([])).await?;
        }
        let is_taken = self.probe(world, "pasteText", json!([text])).await?;
        if is_taken && is_like_a_key {
            let to_end = if editor == Readied::AppleEditor {
                "Meta+Shift+ArrowDown"
            } else {
                "Control+Shift+End"
            };
            self.emit_more([keys::chord(to_end)?, keys::chord("Delete")?].concat()).await?;
        }
        Ok(is_taken)
    }

    async fn select_all(&self, world: &World, editor: Readied) -> Result<()> {
        self.emit(keys::chord(if editor == Readied::AppleEditor {
            "Meta+a"
        } else {
            "Control+a"
        })?)
        .await?;
        self.probe::<Value>(world, "untilSelectionIsKnown", json!([])).await.map(drop)
    }
}

fn malformed(text: &str) -> Failure {
    Failure::invalid(format!("This picker cannot hold {}.", text::quote(text))).hint(
        "Write a date as 2027-01-31, a time as 14:30, both as 2027-01-31T14:30, a colour as \
         #ff8800, and a slider's number within its range and step.",
    )
}
