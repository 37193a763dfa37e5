//! Pressing a control by the letters that are drawn on it.

use tapdeck_core::tree::Shown;

use super::{Deck, Mode};

/// The home row first. With two letters there are enough for any screen.
const HINT_LETTERS: &str = "asdfghjklwertyuiopzxcvbnm";

impl Deck {
    pub(super) fn start_hints(&mut self) {
        let tree = self.mirror.tree().clone();
        let controls: Vec<usize> = tree
            .indices()
            .filter(|&at| Shown::Controls.includes(&tree, at) && tree.on_screen(at))
            .collect();
        let Some(&first) = controls.first() else {
            return self.complain("No control is on screen.");
        };
        let singles = HINT_LETTERS.chars().map(String::from);
        let pairs = HINT_LETTERS.chars().flat_map(|first| {
            HINT_LETTERS.chars().map(move |second| String::from_iter([first, second]))
        });
        let letters: Vec<String> =
            if controls.len() <= HINT_LETTERS.len() { singles.collect() } else { pairs.collect() };
        if self.tree.selected().is_none_or(|at| !tree.on_screen(at)) {
            self.tree.select(tree[first].reference);
        }
        self.mode = Mode::Hints {
            labels: controls.into_iter().map(|at| tree[at].reference).zip(letters).collect(),
            typed: String::new(),
        };
    }

    pub(super) fn type_hint(&mut self, letter: char) {
        let Mode::Hints { labels, typed } = &mut self.mode else { return };
        typed.push(letter);
        labels.retain(|_, label| label.starts_with(&*typed));
        if let Some((&reference, _)) = labels.iter().find(|(_, label)| *label == typed) {
            self.mode = Mode::Panes;
            self.tree.select(reference);
            self.press_selected();
        } else if labels.is_empty() {
            self.mode = Mode::Panes;
            self.complain("No control has those letters.");
        }
    }
}
