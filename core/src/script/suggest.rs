//! Offers assertions for what an action was seen to do.

use itertools::Itertools;

use crate::commands::Action;
use crate::selector::{durable, looks_generated};
use crate::streams::Request;
use crate::tree::{Diff, EnteredText, Shown, States, Tree};

const OFFERED_TEXTS: usize = 4;
const LONGEST_TEXT: usize = 80;

/// `usable` rules out text that must not be written, such as secrets.
pub fn assertions<'a>(
    (before, after): (&Tree, &Tree),
    diff: &Diff,
    entered: &[EnteredText],
    requests: impl Iterator<Item = &'a Request>,
    usable: &dyn Fn(&str) -> bool,
) -> Vec<Action> {
    let mut offers = Vec::new();
    let is_dialog = |&&at: &&usize| matches!(before[at].role.as_str(), "dialog" | "alertdialog");
    for &dialog in diff.removed.iter().filter(is_dialog).take(1) {
        offers.push(Action::new(
            "wait",
            [("action", "absent"), ("target", &durable(before, dialog, usable).to_string())],
        ));
    }

    let steady = |&at: &usize| {
        Shown::Content.includes(after, at) && !after[at].is(States::TICKING) && after.on_screen(at)
    };
    let mut fresh: Vec<usize> =
        diff.added.iter().chain(&diff.changed).copied().filter(steady).collect();
    let announces = |at: usize| {
        after
            .lineage(at)
            .any(|outer| matches!(after[outer].role.as_str(), "alert" | "status" | "heading"))
    };
    fresh.sort_by_key(|&at| (!announces(at), after[at].is_control()));
    let mut texts: Vec<&str> = Vec::new();
    for at in fresh {
        let node = &after[at];
        if texts.len() == OFFERED_TEXTS {
            break;
        } else if node.is_checkable() && diff.changed.contains(&at) {
            let predicate = if node.is(States::CHECKED) { "checked" } else { "unchecked" };
            offers.push(Action::new(
                "is",
                [("predicate", predicate), ("target", &durable(after, at, usable).to_string())],
            ));
            texts.push(&node.label);
        } else if (1..=LONGEST_TEXT).contains(&node.label.len())
            && usable(&node.label)
            && !texts.contains(&&*node.label)
        {
            // Text that was there before would pass even if the action did nothing.
            if before.find_text(&node.label, entered).is_none()
                && after.find_text(&node.label, entered).is_some()
            {
                offers.push(Action::new("wait", [("text", node.label.as_str())]));
            }
            texts.push(&node.label);
        }
    }

    for request in requests.filter(|request| request.is_call() && usable(request.path())).take(3) {
        if let Some(status) = request.status {
            let mut segments = request
                .path()
                .split('/')
                .map(|segment| if looks_generated(segment) { "*" } else { segment });
            let (path, status) = (segments.join("/"), status.to_string());
            offers.push(Action::new(
                "wait",
                [
                    ("action", "request"),
                    ("method", &request.method),
                    ("url", &path),
                    ("status", &status),
                ],
            ));
        }
    }
    offers.push(Action::new("is", [("predicate", "error-free")]));
    offers.into_iter().flatten().collect()
}
