//! The command table and the typed commands agree.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use tapdeck_core::commands::{
    self, Action, AgentAccess, Category, Form, Kind, LesseeAccess, Recorded, Spec,
};

/// The form with every combination of its keywords, with and without its optional arguments.
fn variants(spec: &'static Spec, form: &'static Form) -> Vec<Action> {
    form.params().fold(vec![Action::example(spec, form)], |actions, param| {
        let mut values: Vec<&str> = param.kind.choices().collect();
        values.extend(values.is_empty().then_some(param.kind.example()));
        let given = actions
            .iter()
            .flat_map(|action| values.iter().map(|value| action.clone().with(&param.name, value)));
        given.chain(actions.iter().cloned()).collect()
    })
}

fn every_action() -> impl Iterator<Item = Action> {
    commands::all().flat_map(|spec| spec.forms.iter().flat_map(move |form| variants(spec, form)))
}

#[test]
fn every_form_parses_and_its_policy_fits_its_category() {
    for action in every_action() {
        let policy =
            action.parse().unwrap_or_else(|failure| panic!("{action}: {failure}")).policy();
        let is_step = matches!(action.category(), Category::Acts | Category::Checks);
        assert_eq!(policy.recorded != Recorded::Never, is_step, "{action}");
        assert_eq!(policy.needs, action.spec.needs(), "{action}");
        assert!(
            policy.needs.is_none_or(|needed| <&str>::from(needed) == action.name()),
            "{action}"
        );
        if matches!(action.category(), Category::Local | Category::Person) {
            assert_eq!(
                (policy.agent, policy.lessee),
                (AgentAccess::Withheld, LesseeAccess::Refused),
                "{action}"
            );
        }
    }
}

/// These have no effect of their own: the bridge or the runner passes them on as they are written,
/// or they name what always happens.
const PASSED_ON: [&str; 28] = [
    "open --surface",
    "open --test-ime",
    "open --no-test-ime",
    "record --hide-touches",
    "back --in-app",
    "wait --raw",
    "wait --depth",
    "wait --scope",
    "logs --restart",
    "perf --kind",
    "perf --template",
    "replay --metro-port",
    "replay --headed",
    "test --metro-port",
    "batch --on-error",
    "runtime --metro-host",
    "runtime --metro-port",
    "runtime --bundle-url",
    "runtime --launch-url",
    "debug --artifact",
    "debug --dsym",
    "debug --search-path",
    "artifacts --provider",
    "runtime args",
    "audio args",
    "trace args",
    "debug args",
    "artifacts args",
];

#[test]
fn every_argument_and_flag_reaches_the_typed_command() {
    let mut unread = Vec::new();
    for spec in commands::all() {
        let params = spec
            .forms
            .iter()
            .flat_map(Form::params)
            .filter(|param| !matches!(param.kind, Kind::Choice(_)));
        let fields = params
            .map(|param| (param.name, param.kind, ""))
            .chain(spec.flags().map(|flag| (flag.name.into(), flag.kind, "--")));
        for (name, kind, dashes) in fields {
            let other = match kind {
                Kind::Whole | Kind::Number => "9",
                Kind::Text | Kind::Path => "high",
                Kind::Target => "@e2",
                Kind::List => r#"["other"]"#,
                Kind::Switch | Kind::Choice(_) => kind.choices().last().unwrap_or("true"),
            };
            let parsed = |action: Action| format!("{:?}", action.parse());
            let mut actions = spec.forms.iter().flat_map(|form| variants(spec, form));
            if actions.all(|action| parsed(action.clone().with(&name, other)) == parsed(action)) {
                unread.push(format!("{} {dashes}{name}", spec.name));
            }
        }
    }
    unread.retain(|field| !PASSED_ON.contains(&field.as_str()));
    assert_eq!(unread, [""; 0]);
}
