//! Steps as a Playwright test.

use itertools::Itertools;

use super::locator::locator;
use super::{Lines, only, selector_of, with_variables};
use crate::commands::{Action, Category};
use crate::script::Plan;
use crate::text::quote;

/// Each is written only if the test uses it.
const HELPERS: [(&str, &str); 6] = [
    (
        "preferringControls(",
        r#"const preferringControls = async (found) => {
  await found.first().waitFor();
  const controls = found.and(found.page().locator('a, button, input, select, textarea, [role], a *, button *'));
  return (await controls.count()) > 0 ? controls : found;
};"#,
    ),
    (
        "byId(",
        r#"const byId = (scope, id) =>
  scope.locator(['data-testid', 'data-test-id', 'data-test', 'data-cy', 'id'].map((name) => `[${name}=${JSON.stringify(id)} i]`).join());"#,
    ),
    (
        "whole(",
        r#"const whole = (text) => new RegExp(`^\\s*${text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')}\\s*$`, 'i');"#,
    ),
    (
        "named(",
        r#"const named = (scope, name) =>
  scope.getByLabel(name).or(scope.getByText(name)).or(scope.getByAltText(name)).or(scope.getByPlaceholder(name));"#,
    ),
    (
        "within(",
        r#"// The nearest thing around the title that has a match, but never a list with the title's row in it.
const ROW = 'self::li or self::tr or self::article or @role="row" or @role="listitem"'
  + ' or (* and (@class = preceding-sibling::*/@class or @class = following-sibling::*/@class))';
const within = (page, title, find) =>
  find(page.getByText(title).locator(`xpath=ancestor-or-self::*[${ROW} or not(.//*[${ROW}])]`).filter({ has: find(page) }).last());"#,
    ),
    (
        "env(",
        r#"const env = (name) => {
  const value = process.env[name] ?? defaults[name];
  if (value === undefined) throw new Error(`Set the environment variable ${name}.`);
  return value;
};"#,
    ),
];

/// Each fills a list from the start of the test, if a step reads that list.
const LISTENERS: [(&str, &str); 3] = [
    (
        "responses.some",
        "const responses = [];\npage.on('response', (response) => responses.push(response));",
    ),
    (
        "logs.some",
        "const logs = [];\npage.on('console', (message) => \
         logs.push(message.text().toLowerCase()));",
    ),
    (
        "expect(errors)",
        "const errors = [];\npage.on('pageerror', (error) => \
         errors.push(error.message));\npage.on('console', (message) => message.type() === 'error' \
         && !message.location().url.endsWith('/favicon.ico') && errors.push(message.text()));",
    ),
];

/// A click does not return while its dialog is open, so the answers are given beforehand.
fn answers(plan: &Plan) -> Vec<String> {
    let answers = plan
        .actions()
        .into_iter()
        .filter(|action| action.name() == "alert" && action.category() == Category::Acts);
    let answer = |action: &Action| match (action.verb(), action.get("text")) {
        ("accept", text) => {
            format!(
                "(dialog) => dialog.accept({})",
                text.map_or("dialog.defaultValue()".into(), string)
            )
        }
        _ => "(dialog) => dialog.dismiss()".into(),
    };
    match answers.map(answer).join(", ") {
        none if none.is_empty() => Vec::new(),
        answers => vec![
            format!("const answers = [{answers}];"),
            "page.on('dialog', (dialog) => answers.shift()(dialog));".into(),
        ],
    }
}

pub(super) fn file(plan: &Plan, name: &str, body: &[String]) -> String {
    let listening =
        LISTENERS.iter().filter(|(list, _)| body.iter().any(|line| line.contains(list)));
    let listening = listening.flat_map(|(_, source)| source.lines().map(String::from));
    let body: Vec<String> = listening.chain(answers(plan)).chain(body.iter().cloned()).collect();
    let uses = |word: &str| body.iter().any(|line| line.contains(word));
    let mut parts = vec!["import { expect, test } from '@playwright/test';".to_owned()];
    if uses("env(") {
        parts.push(format!("const defaults = {};", serde_json::json!(plan.env)));
    }
    parts.extend(HELPERS.iter().filter(|(call, _)| uses(call)).map(|(_, source)| (*source).into()));
    parts.push(format!(
        "test({}, async ({{ page }}) => {{\n  {}\n}});\n",
        quote(name),
        body.join("\n  ")
    ));
    parts.join("\n\n")
}

pub(super) fn string(text: &str) -> String {
    with_variables(text, quote, |name| format!("env({})", quote(name))).join(" + ")
}

pub(super) fn step(action: &Action, caveats: &mut Vec<String>) -> Lines {
    only(
        action,
        &[
            "relaunch",
            "double-tap",
            "count",
            "button",
            "hold-ms",
            "until",
            "delay-ms",
            "fullscreen",
        ],
    )?;
    caveats.extend(match action.get("predicate").unwrap_or(action.verb()) {
        "absent" | "hidden" => Some("Playwright does not look into frames".into()),
        "visible" | "text" if action.get("predicate") != Some("text") => {
            Some("Playwright also sees what is transparent".into())
        }
        "request" | "log" => Some("one from before the last action also counts".into()),
        _ => None,
    });
    let mut target = |field: &str| locator(&selector_of(action, field)?, caveats);
    let text = string(action.text("text"));
    let timeout = format!("{{ timeout: {} }}", action.get("timeout").unwrap_or("10000"));
    let repeated = |statement: String| {
        Ok(vec![format!("await {statement};"); action.parsed("count").unwrap_or(1usize).min(200)])
    };
    repeated(match (action.name(), action.get("predicate").unwrap_or(action.verb())) {
        ("open", _) if action.text("app").starts_with("tapdeck:") => {
            caveats.push("set DEMO_URL to the address that `tapdeck demo --serve` prints".into());
            "page.goto(env(\"DEMO_URL\"))".into()
        }
        ("open", _) => format!("page.goto({})", string(action.text("app"))),
        ("viewport", _) => {
            format!(
                "page.setViewportSize({{ width: {}, height: {} }})",
                action.text("width"),
                action.text("height")
            )
        }
        ("press" | "longpress", _) => {
            let method = if action.has("double-tap") { "dblclick" } else { "click" };
            let held = action
                .get("hold-ms")
                .or(action.get("ms"))
                .or((action.name() == "longpress").then_some("800"));
            let button = action
                .get("button")
                .map(|button| button.replace("secondary", "right").replace("primary", "left"));
            let options: Vec<String> = held
                .map(|ms| format!("delay: {ms}"))
                .into_iter()
                .chain(button.map(|button| format!("button: '{button}'")))
                .collect();
            let options = if options.is_empty() {
                String::new()
            } else {
                format!("{{ {} }}", options.join(", "))
            };
            format!("{}.{method}({options})", target("target")?)
        }
        (method @ ("hover" | "focus"), _) => format!("{}.{method}()", target("target")?),
        ("fill", _) if action.has("delay-ms") => {
            let field = target("target")?;
            format!(
                "{field}.clear().then(() => page.keyboard.type({text}, {{ delay: {} }}))",
                action.text("delay-ms")
            )
        }
        ("fill", _) => format!("{}.fill({text})", target("target")?),
        ("type", _) => format!(
            "page.keyboard.type({text}, {{ delay: {} }})",
            action.get("delay-ms").unwrap_or("0")
        ),
        ("keyboard", "enter" | "return") => "page.keyboard.press('Enter')".into(),
        ("key", _) => format!("page.keyboard.press({})", string(action.text("key"))),
        ("select", _) => {
            format!("{}.selectOption({})", target("target")?, string(action.text("option")))
        }
        ("upload", _) => {
            let files: Vec<String> = action.list("files").iter().map(|file| string(file)).collect();
            format!("{}.setInputFiles([{}])", target("target")?, files.join(", "))
        }
        ("gesture", "drag") => format!("{}.dragTo({})", target("source")?, target("destination")?),
        ("scroll", _) if action.has("until") => {
            format!("{}.scrollIntoViewIfNeeded()", target("until")?)
        }
        ("wait", "stable") => "page.waitForLoadState('networkidle')".into(),
        ("keyboard", "dismiss") => return Ok(Vec::new()),
        ("settings", "clear-app-state") => {
            return Ok(vec!["// Each Playwright test starts with no state.".into()]);
        }
        ("back", _) => "page.goBack()".into(),
        ("reload", _) => "page.reload()".into(),
        ("screenshot", _) => {
            format!(
                "page.screenshot({{ path: {}, fullPage: {} }})",
                string(action.get("path").unwrap_or("screenshot.png")),
                action.has("fullscreen")
            )
        }
        ("alert", verb @ ("accept" | "dismiss")) => {
            return Ok(vec![format!("// Here the dialog gets its answer: {verb}.")]);
        }
        ("is", "error-free") => return Ok(vec!["expect(errors).toEqual([]);".into()]),
        ("wait", "log") => format!(
            "expect.poll(() => logs.some((line) => line.includes(({text}).toLowerCase())), \
             {timeout}).toBe(true)"
        ),
        ("wait", "") if action.has("ms") => format!("page.waitForTimeout({})", action.text("ms")),
        ("wait", "text") => {
            format!(
                "expect(page.getByText({text}).filter({{ visible: true }})).not.toHaveCount(0, \
                 {timeout})"
            )
        }
        ("wait", "request") if !action.text("url").contains(['*', '?']) => {
            let mut tests = vec![format!(
                "response.url().split('?')[0].endsWith({})",
                string(action.text("url"))
            )];
            tests.extend(
                action.get("status").map(|status| format!("response.status() === {status}")),
            );
            tests.extend(
                action
                    .get("method")
                    .filter(|&method| method != "ANY")
                    .map(|method| format!("response.request().method() === '{method}'")),
            );
            format!(
                "expect.poll(() => responses.some((response) => {}), {timeout}).toBe(true)",
                tests.join(" && ")
            )
        }
        ("wait", "") | ("is", "exists") => {
            format!("expect({}).not.toHaveCount(0, {timeout})", target("target")?)
        }
        ("wait" | "is", "absent") => {
            format!("expect({}).toHaveCount(0, {timeout})", target("target")?)
        }
        ("is", "text") => {
            let read = "(node) => (node.matches('input, textarea') ? node.value : \
                        node.innerText.replace(/\\s+/g, ' ').trim())";
            format!("expect.poll(() => {}.evaluate({read})).toBe({text})", target("target")?)
        }
        ("is", predicate) => {
            let matcher = match predicate {
                "visible" => "toBeInViewport",
                "hidden" => "not.toBeInViewport",
                "editable" => "toBeEditable",
                "focused" => "toBeFocused",
                "checked" => "toBeChecked",
                "unchecked" => "not.toBeChecked",
                "enabled" => "toBeEnabled",
                "disabled" => "toBeDisabled",
                _ => return Err("Playwright has no such assertion".into()),
            };
            format!("expect({}).{matcher}()", target("target")?)
        }
        _ => return Err("Playwright has no one step for it".into()),
    })
}
