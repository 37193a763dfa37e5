//! Seeded property tests of the script, selector and flow parsers.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod invariants;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use tapdeck_core::commands::{Action, Dialect};
use tapdeck_core::geometry::Rect;
use tapdeck_core::script::{self, Document, Edit, Task, Variables};
use tapdeck_core::secrets::Secrets;
use tapdeck_core::selector::{Selector, durable};
use tapdeck_core::text;
use tapdeck_core::tree::{Node, Patch, Refs, Tree};

fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(2027),
        cases: 400,
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn joined(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(pieces), 0..most).prop_map(|pieces| pieces.concat())
}

fn awkward_text() -> impl Strategy<Value = String> {
    const PIECES: &[&str] = &[
        "a", "Z", " ", "\n", "\t", "\"", "'", "\\", "${X}", "$", "}", "||", "=", "#", "--count",
        "@e1", "12", "é", "😀", "\u{1b}", "\u{9b}", "\u{2028}", "\\u0041",
    ];
    prop_oneof![
        joined(PIECES, 8),
        "\\PC{0,12}".prop_filter("our own marks", |text| !text.contains(script::UNSET))
    ]
}

fn tree() -> impl Strategy<Value = Tree> {
    let label = prop_oneof![
        select(&["", "", "Add", "Rye", "rye"][..]).prop_map(String::from),
        awkward_text()
    ];
    let node = (
        1..4u16,
        select(&["generic", "listitem", "button", "text", "textbox", "dialog"][..]),
        label,
        select(&["", "", "", "x", ":r1:", "row-1"][..]),
    );
    prop::collection::vec(node, 1..14).prop_map(|drawn| {
        let mut nodes = vec![Node { role: "document".into(), ..Node::default() }];
        for (key, (depth, role, label, id)) in (1..).zip(drawn) {
            let parent = nodes.last().unwrap();
            let depth =
                depth.min(parent.depth + u16::from(!parent.is_control() && parent.role != "text"));
            nodes.push(Node {
                key,
                depth,
                role: role.into(),
                label: label.into(),
                id: id.into(),
                rect: Rect::new(0.0, 0.0, 9.0, 9.0),
                ..Node::default()
            });
        }
        Refs::default().assign(Tree::new(Default::default(), nodes))
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_survives_printing_and_parsing(text in awkward_text()) {
        for (name, fields) in [("fill", vec![("target", "id=a"), ("text", &text)]), ("type", vec![("text", &text)]), ("wait", vec![("text", &text)]), ("is", vec![("predicate", "text"), ("target", "role=a label=b"), ("text", &text)])] {
            let action = Action::new(name, fields).unwrap();
            prop_assert_eq!(script::read_line(&action.to_string(), &Variables::default(), Dialect::Script), Ok(action));
        }
    }

    #[test]
    fn a_recorded_selector_finds_its_element_and_no_other(tree in tree()) {
        for index in tree.indices().filter(|&at| tree.is_leaf(at) && at > 0) {
            let line = Action::new("press", [("target", durable(&tree, index, &|_| true).to_string())]).unwrap().to_string();
            let read = script::read_line(&line, &Variables::default(), Dialect::Script).unwrap();
            prop_assert_eq!(Selector::parse(read.text("target")).unwrap().candidates(&tree), [index], "{}", line);
        }
    }

    #[test]
    fn a_patch_rebuilds_its_tree(before in tree(), after in tree()) {
        let rebuilt = Patch::between(&before, &after).apply(&before);
        prop_assert_eq!(rebuilt.nodes(), after.nodes());
    }

    #[test]
    fn selectors_never_panic(source in joined(&["id", "label", "nth", "inside", "visible", "=", "~=", " ", "||", "\"", "'", "\\", "a", "1", "(", "é", "\\ud83d"], 12)) {
        invariants::selector(&source);
    }

    #[test]
    fn scripts_never_panic(source in joined(&["press ", "fill ", "wait ", "is ", "find ", "text ", "env ", "context ", "id=a ", "@e1 ", "1 ", "--count ", "\"", "'", "${", "A=", "}", "#", "\n", "\r\n", "\t", "é", "\u{feff}"], 16)) {
        invariants::script(&source);
    }

    #[test]
    fn flows_never_panic(source in joined(&["- tapOn: ", "- runFlow: ", "- repeat: ", "- swipe: ", "{", "}", "[", "]", "text: ", "commands: ", "when: ", "index: ", "${A}", "é", "1", ", ", "&a ", "*a", "\n", "  "], 16)) {
        invariants::flow(&format!("url: x\n---\n{source}"));
    }

    #[test]
    fn a_file_as_people_save_it_is_the_same_script(bom: bool, ending in select(&["\n", "\r\n"][..]), gap in select(&[" ", "\t", "  "][..]), last: bool) {
        let clean = ["context platform=web", "env A=1", "", "press id=a --count ${A}", "wait text Hi 5"];
        let saved = if bom { "\u{feff}" } else { "" }.to_owned() + &clean.map(|line| gap.to_owned() + &line.replace(' ', gap) + gap).join(ending) + if last { ending } else { "" };
        let read = |source: &str| {
            let plan = script::read("", source, Variables::default());
            let steps = plan.items.into_iter().map(|item| if let Task::Do(action) = item.task { Some((item.source.line, action)) } else { None });
            (plan.platform, steps.collect::<Vec<_>>())
        };
        prop_assert_eq!(read(&saved), read(&clean.join("\n")));
    }

    #[test]
    fn edits_keep_an_annotation_with_its_step(edits in prop::collection::vec((0..6usize, 0..7usize), 1..8)) {
        let annotation = r#"# agent-device:target-v1 {"role":"button","verification":"verified"}"#;
        let mut document = Document::default();
        document.load(&format!("env A=1\npress id=a\n{annotation}\npress id=b\n# note\npress id=c"));
        for (kind, place) in edits {
            let Some(id) = document.steps().nth(place % 3).map(|line| line.id) else { continue };
            let edit = [Edit::Delete(id), Edit::MoveUp(id), Edit::MoveDown(id), Edit::ToggleComment(id), Edit::Comment(id, "x".into()), Edit::InsertBefore(Some(id))];
            let _ = document.apply(&edit[kind]);
            document.record("back");
            let contents = document.contents();
            prop_assert!(!script::read("", &contents, Variables::default()).diagnostics.iter().any(|found| found.stops_a_run()), "{}", contents);
            let (annotated, kept) = (contents.contains(annotation), contents.contains(&format!("{annotation}\npress id=b\n")));
            prop_assert_eq!(annotated, kept, "{}", contents);
        }
    }

    #[test]
    fn a_secret_is_masked_however_it_is_encoded(start in awkward_text(), end in awkward_text()) {
        let secret = format!("{start}xyzzyplugh{end}");
        let mut secrets = Secrets::default();
        secrets.learn("password", &secret, false);
        let (json, url) = (text::quote(&secret), url::form_urlencoded::byte_serialize(secret.as_bytes()).collect::<String>());
        let json_in_url: String = url::form_urlencoded::byte_serialize(json.as_bytes()).collect();
        for shown in [&secret, &json, &text::quote(&json), &url, &json_in_url, &text::collapse(&secret).into(), &text::clean(&secret).into(), &secret.to_ascii_uppercase()] {
            prop_assert!(!secrets.hide(shown).to_lowercase().contains("xyzzyplugh"), "{:?}", shown);
        }
    }

    #[test]
    fn cleaned_text_has_no_control_characters(source in joined(&["\u{1b}", "[", "]", "2J", "\u{7}", "\u{9b}", "\r", "\\", "P", "a"], 12)) {
        prop_assert!(!text::clean(&source).contains(char::is_control));
    }
}

#[test]
fn what_the_fuzzers_found_stays_fixed() {
    invariants::script("press @e2 wait\0 1000");
    invariants::flow("appId: a\n---\n- runFlow: b.yaml\n- runFlow: cc.yaml\n");
}
