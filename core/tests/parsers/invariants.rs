//! What must hold for any input. The property tests and the fuzzers in `fuzz/` share these.

#![allow(dead_code, reason = "each fuzzer uses one")]

use tapdeck_core::commands::{Action, Dialect};
use tapdeck_core::script::convert::{Format, convert};
use tapdeck_core::script::{self, Document, Task, Variables, maestro};
use tapdeck_core::selector::Selector;
use tapdeck_core::tree::{Node, Tree};

/// A selector that parses prints as one that means the same, and can be matched.
pub fn selector(source: &str) {
    let Ok(selector) = Selector::parse(source) else { return };
    assert_eq!(Selector::parse(&selector.to_string()).as_ref(), Ok(&selector));
    let nodes = (0..4).map(|depth| Node {
        depth: depth % 3,
        role: "button".into(),
        label: source.into(),
        ..Node::default()
    });
    selector.candidates(&Tree::new(Default::default(), nodes.collect()));
}

/// A script is kept byte for byte, each mistake has a place in it, and each step prints as a line
/// that reads.
pub fn script(source: &str) {
    let mut document = Document::default();
    document.load(source);
    assert_eq!(document.contents(), source);
    let plan = script::read("script", source, Variables::default());
    for diagnostic in &plan.diagnostics {
        assert!(diagnostic.source.text.get(diagnostic.span.clone()).is_some(), "{diagnostic:?}");
    }
    for format in [Format::Maestro, Format::Playwright] {
        convert(&plan, "script", format);
    }
    for item in plan.items.iter().filter(|item| !item.source.text.contains(['{', script::UNSET])) {
        if let Task::Do(action) = &item.task {
            let line = action.to_string();
            assert!(!line.contains(char::is_control), "{line:?}");
            let _: Result<Action, _> =
                script::read_line(&line, &Variables::default(), Dialect::Script);
        }
    }
}

/// A flow that includes itself under ever new names still ends, and each mistake has a place.
pub fn flow(source: &str) {
    let load = |from: &str, path: &str| Ok((format!("{from}/{}", path.len()), source.to_owned()));
    for diagnostic in maestro::read(
        "flow",
        source,
        &Variables::default(),
        Some(tapdeck_core::platform::Platform::Web),
        &load,
    )
    .diagnostics
    {
        assert!(diagnostic.source.text.get(diagnostic.span.clone()).is_some(), "{diagnostic:?}");
    }
}
