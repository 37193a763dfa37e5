//! Keys across dumps: kept for the same element, and never handed to another.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tapdeck_core::geometry::Rect;
use tapdeck_core::tree::{Identities, Key, Node, Screen, Scroll, Tree};

/// A list of items, each a title and an Add button, in a row of its own or all side by side.
fn list(items: &[u8], flat: bool) -> Tree {
    let node = |depth: u16, role: &str, label: &str, y: usize| Node {
        depth,
        role: role.into(),
        label: label.into(),
        rect: Rect::new(0.0, y as f32 * 10.0, 100.0, 10.0),
        ..Node::default()
    };
    let mut nodes = vec![node(0, "application", "", 0), node(1, "list", "", 0)];
    nodes[1].extra_mut().scroll = Some(Scroll::unbounded(false));
    for (y, item) in items.iter().enumerate() {
        let depth = if flat { 2 } else { 3 };
        nodes.extend((!flat).then(|| node(2, "generic", "", y)));
        nodes.extend([
            node(depth, "text", &format!("Order {item}"), y),
            node(depth, "button", "Add", y),
        ]);
    }
    Tree::new(Screen::default(), nodes)
}

fn button_keys(identities: &mut Identities, items: &[u8], flat: bool) -> Vec<(u8, Key)> {
    let mut tree = list(items, flat);
    identities.assign(&mut tree, false);
    items
        .iter()
        .copied()
        .zip(tree.nodes().iter().filter(|node| node.role == "button").map(|node| node.key))
        .collect()
}

fn items() -> impl Strategy<Value = Vec<u8>> {
    proptest::sample::subsequence((0..14).collect::<Vec<u8>>(), 0..7).prop_shuffle()
}

proptest! {
    #![proptest_config(Config { cases: 3_000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_buttons_key_never_goes_to_another_items_button(before in items(), after in items(), flat: bool) {
        let mut identities = Identities::default();
        let (old, new) = (button_keys(&mut identities, &before, flat), button_keys(&mut identities, &after, flat));
        for (item, key) in &new {
            prop_assert!(old.iter().all(|(other, own)| own != key || other == item), "{old:?} {new:?}");
            prop_assert!(flat || old.iter().all(|(other, own)| own == key || other != item), "{old:?} {new:?}");
        }
        prop_assert_eq!(button_keys(&mut identities, &after, flat), new);
    }
}

#[test]
fn a_screen_with_another_heading_keeps_no_key() {
    let mut identities = Identities::default();
    let [alice, again, bob] = ["alice", "alice", "bob"].map(|name| {
        let nodes = [(0, "application", ""), (1, "heading", name), (1, "button", "Delete account")]
            .map(|(depth, role, label)| Node {
                depth,
                role: role.into(),
                label: label.into(),
                ..Node::default()
            });
        let mut tree = Tree::new(Screen::default(), nodes.into());
        identities.assign(&mut tree, false);
        tree[2].key
    });
    assert!(alice == again && alice != bob);
}
