//! Finds the nodes that a selector names.

use super::{Selector, StateKey, Term, TextKey, relations};
use crate::text;
use crate::tree::{Node, States, Tree};

impl Selector {
    /// Every match of the first alternative that has any.
    pub fn matches(&self, tree: &Tree) -> Vec<usize> {
        self.first_found(|terms| matching(terms, tree))
    }

    /// The distinct elements that a command could mean. It may go ahead only if there is one.
    pub fn candidates(&self, tree: &Tree) -> Vec<usize> {
        let in_front = |&at: &usize| !tree[at].is(States::INERT) && !tree[at].rect.is_empty();
        let found =
            self.first_found(|terms| matching(terms, tree).into_iter().filter(in_front).collect());
        let found = if found.is_empty() { self.matches(tree) } else { found };
        innermost(tree, &found)
    }

    fn first_found(&self, find: impl Fn(&[Term]) -> Vec<usize>) -> Vec<usize> {
        self.alternatives
            .iter()
            .map(|terms| find(terms))
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    }
}

/// A cell, the button in it and that button's icon may share a name, yet are one thing to press.
pub fn innermost(tree: &Tree, found: &[usize]) -> Vec<usize> {
    let mut kept: Vec<usize> = Vec::new();
    for &index in found {
        match kept.last_mut() {
            Some(outer) if tree.subtree(*outer).contains(&index) => {
                if tree[index].is_control() || !tree[*outer].is_control() {
                    *outer = index;
                }
            }
            _ => kept.push(index),
        }
    }
    kept
}

fn matching(terms: &[Term], tree: &Tree) -> Vec<usize> {
    let mut found: Vec<usize> = tree.indices().collect();
    for term in terms {
        match term {
            Term::Equals(TextKey::Role, wanted) => {
                let wanted = text::fold(wanted);
                found.retain(|&at| has_role(&tree[at], &wanted));
            }
            Term::Equals(key, wanted) => {
                let wanted = text::fold(wanted);
                found.retain(|&at| any_text(*key, tree, at, |own| text::folds_to(own, &wanted)));
            }
            Term::Matches(key, pattern) => {
                found.retain(|&at| any_text(*key, tree, at, |own| pattern.0.is_match(own)))
            }
            Term::Column(header) => {
                relations::keep_in_column(tree, &mut found, header, &reading(tree, header))
            }
            Term::State(key, wanted) => found.retain(|&at| has_state(*key, tree, at) == *wanted),
            _ => {}
        }
    }
    for term in terms {
        match term {
            Term::Within(shown) => found = relations::within(tree, &found, &reading(tree, shown)),
            Term::WithinLike(pattern) => {
                let titles: Vec<usize> =
                    tree.indices().filter(|&at| pattern.0.is_match(&tree[at].label)).collect();
                found = relations::within(tree, &found, &titles);
            }
            Term::Beside(shown) => found = relations::beside(tree, &found, &reading(tree, shown)),
            Term::Related(relation, other) => {
                relations::keep_related(tree, &mut found, *relation, &other.matches(tree))
            }
            _ => {}
        }
    }
    if terms
        .iter()
        .any(|term| matches!(term, Term::Of(count) if innermost(tree, &found).len() != *count))
    {
        found.clear();
    }
    for term in terms {
        if let Term::Nth(place) | Term::Place(place) = term {
            found = innermost(tree, &found);
            if matches!(term, Term::Place(_)) {
                found.sort_by_key(|&at| (tree[at].rect.y as i32, tree[at].rect.x as i32));
            }
            let steps = place.unsigned_abs() as usize - 1;
            let picked = if *place > 0 { found.get(steps) } else { found.iter().nth_back(steps) };
            found = picked.copied().into_iter().collect();
        }
    }
    found
}

pub(super) fn reading(tree: &Tree, shown: &str) -> Vec<usize> {
    let shown = text::fold(shown);
    tree.indices().filter(|&at| text::folds_to(&tree[at].label, &shown)).collect()
}

fn any_text(key: TextKey, tree: &Tree, index: usize, test: impl Fn(&str) -> bool) -> bool {
    let node = &tree[index];
    match key {
        // An Android resource id counts with or without its package.
        TextKey::Id => {
            test(&node.id) || node.id.split_once(":id/").is_some_and(|(_, name)| test(name))
        }
        TextKey::Role => test(&node.role),
        TextKey::Label => test(&node.label),
        TextKey::Value => test(node.raw_value()),
        TextKey::Placeholder => test(node.attribute("placeholder")),
        TextKey::Name => test(node.attribute("name")),
        TextKey::Href => test(node.attribute("href")),
        TextKey::Text => test(
            [&node.label, node.raw_value(), &node.id]
                .into_iter()
                .find(|own| !own.is_empty())
                .unwrap_or(""),
        ),
        TextKey::Shows => [&node.label, node.raw_value(), node.attribute("placeholder")]
            .into_iter()
            .any(|own| !own.is_empty() && test(own)),
        TextKey::AppName | TextKey::WindowTitle => test(&tree.screen.title),
    }
}

/// `wanted` may be an ARIA role, one of agent-device's kinds or a platform's type.
fn has_role(node: &Node, wanted: &str) -> bool {
    let role = node.role.as_str();
    let is_class = |class: &str| {
        !class.is_empty() && text::folds_to(class, wanted.trim_start_matches("android.widget."))
    };
    role == wanted
        || is_class(&node.class)
        || node.class.rsplit('.').next().is_some_and(is_class)
        || match wanted {
            "text-field" | "textfield" | "edittext" | "securetextfield" | "text-view"
            | "textarea" => role == "textbox",
            "search" | "searchfield" => role == "searchbox",
            "statictext" => role == "text",
            "image" | "imageview" => role == "img",
            "imagebutton" => role == "button",
            "radiobutton" => role == "radio",
            "menu-item" => role == "menuitem",
            "cell" => role == "listitem",
            "navigation-bar" => role == "navigation",
            "tab-bar" => role == "tablist",
            "progress-indicator" | "activity-indicator" => role == "progressbar",
            "scroll-area" | "scrollview" => node.scroll().is_some(),
            _ => false,
        }
}

pub fn has_state(key: StateKey, tree: &Tree, index: usize) -> bool {
    let node = &tree[index];
    match key {
        StateKey::Visible => !node.rect.is_empty(),
        StateKey::Hidden => node.rect.is_empty(),
        StateKey::Editable => node.is(States::EDITABLE) && !node.is(States::DISABLED),
        StateKey::Selected => node.is(States::SELECTED),
        StateKey::Focused => node.is(States::FOCUSED),
        StateKey::Enabled => !node.is(States::DISABLED),
        StateKey::Hittable => !node.rect.is_empty() && !node.is(States::INERT | States::DISABLED),
        StateKey::Checked => node.is(States::CHECKED),
        StateKey::Expanded => node.is(States::EXPANDED),
        StateKey::Editor => node.is(States::RICH | States::PROXY),
        StateKey::Control => node.is_control(),
        StateKey::OnScreen => tree.on_screen(index),
    }
}
