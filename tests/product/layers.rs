//! The binary's modules import in one direction.

use crate::support::ROOT;

/// A module may use those on earlier lines, and no others.
const LAYERS: [&[&str]; 6] = [
    &["paths", "print", "protocol", "runtime"],
    &["client", "demo"],
    &["daemon", "mcp", "runner"],
    &["console", "serve"],
    &["cli"],
    &["main"],
];

#[test]
fn no_module_imports_one_above_or_beside_it() {
    let layer_of = |module: &str| LAYERS.iter().position(|layer| layer.contains(&module));
    let import = tapdeck_core::text::pattern(r"\bcrate::(\w+|\{[^;]*\})");
    let sources = format!("{ROOT}/src/");
    for path in glob::glob(&format!("{sources}**/*.rs")).unwrap().flatten() {
        let name = path.to_str().unwrap().strip_prefix(&sources).unwrap();
        let own = name.split(['/', '.']).next().unwrap();
        let layer = layer_of(own).unwrap_or_else(|| panic!("{own} is in no layer"));
        for found in import.captures_iter(&std::fs::read_to_string(&path).unwrap()) {
            for used in found[1].split(|c: char| !c.is_alphanumeric()).filter(|&used| used != own) {
                assert!(layer_of(used).is_none_or(|theirs| theirs < layer), "{name} uses {used}");
            }
        }
    }
}
