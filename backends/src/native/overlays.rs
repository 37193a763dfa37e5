//! Answers what the system or React Native has put over the app.

use std::time::Duration;

use serde_json::json;
use tapdeck_core::commands::device::DialogAnswer;
use tapdeck_core::failure::{Failure, Result};
use tapdeck_core::geometry::Point;
use tapdeck_core::text::quote;
use tapdeck_core::tree::{Node, Tree};

use super::{Native, Tap, cannot, within};
use crate::{Answer, DeviceRequest, unsent};

const GOES_WITHIN: Duration = Duration::from_secs(3);
/// LogBox stacks a toast for warnings and one for errors, and its full screen shows one message at
/// a time.
const MOST_OVERLAYS: usize = 10;

impl Native {
    /// Presses the button that the reader has marked as the answer, or else leaves it to the
    /// driver.
    pub(super) async fn answer_dialog(
        &self,
        answer: &DialogAnswer,
        request: DeviceRequest<'_>,
    ) -> Result<Answer> {
        let reading = self.dumper.recent().await.map_err(unsent)?;
        let dialog = reading.dialog.as_ref().ok_or_else(crate::no_dialog)?;
        if answer.text.is_some() {
            return Err(cannot("This device", "answer a dialog with text")
                .hint("`fill` its field, then `alert accept`."));
        }
        let wanted = if answer.accepts { "accept" } else { "dismiss" };
        let button = reading.tree.nodes().iter().find(|node| node.attribute("answer") == wanted);
        let pressing = async {
            match button {
                Some(button) => {
                    self.driver
                        .tap(Tap { target: Some(button), ..Tap::at(button.rect.center()) })
                        .await?;
                    Ok(Answer::new(format!("Pressed {}.", quote(&button.label))))
                }
                None => self.driver.perform(request).await,
            }
        };
        let answer = self.dumper.touching(pressing).await?;
        let gone = within(GOES_WITHIN, || async {
            Ok(self.dumper.fresh().await?.dialog.as_ref() != Some(dialog))
        })
        .await?;
        Ok(answer.confirmed(gone))
    }

    pub(super) async fn dismiss_overlay(&self) -> Result<Answer> {
        for dismissed in 0..MOST_OVERLAYS {
            let reading = self
                .dumper
                .recent()
                .await
                .map_err(|failure| if dismissed == 0 { unsent(failure) } else { failure })?;
            let Some(at) = closing_point(&reading.tree) else {
                let said =
                    if dismissed == 0 { "No overlay is showing." } else { "The overlay is gone." };
                return Ok(Answer::new(said)
                    .with(json!({ "dismissed": dismissed }))
                    .confirmed(true));
            };
            if reading.keyboard.is_some_and(|keyboard| keyboard.contains(at)) {
                return Err(Failure::failed("The overlay is under the keyboard.")
                    .hint("`keyboard dismiss` first."));
            }
            self.dumper.touching(self.driver.tap(Tap::at(at))).await?;
            if !within(GOES_WITHIN, || async {
                Ok(self.dumper.fresh().await?.number != reading.number)
            })
            .await?
            {
                break;
            }
        }
        Err(Failure::failed("The overlay stays.")
            .hint("An error in the bundle cannot be dismissed; see Logs."))
    }
}

/// The Dismiss button of LogBox or RedBox, or the cross at the end of LogBox's toast.
fn closing_point(tree: &Tree) -> Option<Point> {
    let starting = |words: &[&str]| {
        let starts =
            |node: &&Node| words.iter().any(|word| node.label.to_lowercase().starts_with(word));
        tree.nodes().iter().filter(|node| node.is_drawn()).find(starts)
    };
    // An app's own Dismiss button has none of these beside it.
    let is_inspector = starting(&["minimize", "reload ("]).is_some();
    let dismiss =
        starting(&["dismiss"]).filter(|_| is_inspector).map(|button| button.rect.center());
    dismiss.or_else(|| {
        let screen = tree.screen.viewport;
        // Its label starts with a badge, which counts the messages if there are several. So may a
        // list's row, or a button.
        let is_toast = |&at: &usize| {
            let (rect, badge) =
                (tree[at].rect, tree[at].label.split_once(", ").unwrap_or_default().0);
            let is_badge = badge == "!"
                || badge.parse::<u16>().is_ok()
                    && !tree[at].class.ends_with("Button")
                    && tree.lineage(at).all(|outer| tree[outer].scroll().is_none());
            is_badge
                && rect.width > screen.width * 0.8
                && rect.height < screen.height * 0.1
                && rect.y > screen.height * 0.7
        };
        let toast = tree[tree.indices().find(is_toast)?].rect;
        Some(Point::new(toast.right() - toast.height * 0.45, toast.center().y))
    })
}
