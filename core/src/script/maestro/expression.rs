//! `${…}` in a flow. It is JavaScript, of which only names, literals, `||`, `==` and `!=` are run.

use std::sync::LazyLock;

use regex::Regex;

use super::{COPIED, Read, Reader, Yaml, flaw};
use crate::failure::Failure;
use crate::script::{Severity, UNSET};
use crate::text;

static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(\\)?\$\{([^$]*)\}"));
static OPERATION: LazyLock<Regex> = LazyLock::new(|| {
    let operand = r#"([A-Za-z_]\w*|maestro\.copiedText|-?[0-9]+|'[^'\\]*'|"[^"\\]*")"#;
    text::pattern(&format!(r"^\s*{operand}\s*(?:(\|\||[=!]==?)\s*{operand}\s*)?$"))
});

impl Reader<'_> {
    /// A scalar with its expressions worked out.
    pub(super) fn text(&mut self, value: &Yaml) -> Read<String> {
        let mut unset = Vec::new();
        let text = self.interpolate(value, &mut |name| {
            unset.push(name.to_owned());
            format!("{UNSET}{name}{UNSET}")
        })?;
        for name in unset {
            let failure = Failure::invalid(format!("The variable {name} has no value."))
                .hint(format!("Pass -e {name}=…."));
            self.report(Severity::Unset, (value.clone(), failure));
        }
        Ok(text)
    }

    pub(super) fn truth(&self, value: &Yaml) -> Read<bool> {
        let text = self.interpolate(value, &mut |_| "undefined".into())?;
        if text.contains(COPIED) {
            return javascript(value, "A condition on the copied text");
        }
        let text = text.trim();
        Ok(!(matches!(text, "" | "undefined" | "null")
            || text.eq_ignore_ascii_case("false")
            || text.parse() == Ok(0.0)))
    }

    fn interpolate(&self, value: &Yaml, undefined: &mut dyn FnMut(&str) -> String) -> Read<String> {
        let Some(written) = value.scalar() else {
            return flaw(value, "A single value belongs here.", "Write text or a number.");
        };
        let (mut text, mut copied) = (String::new(), 0);
        for found in EXPRESSION.captures_iter(written) {
            let whole = found.get_match();
            text.push_str(&written[copied..whole.start()]);
            copied = whole.end();
            if found.get(1).is_some() {
                text.push_str(&whole.as_str()[1..]);
                continue;
            }
            let Some(operation) = OPERATION.captures(&found[2]) else {
                return javascript(value, whole.as_str());
            };
            let (left, right) = (
                self.operand(&operation[1]),
                operation.get(3).and_then(|right| self.operand(right.as_str())),
            );
            let result = match operation.get(2).map(|operator| operator.as_str()) {
                None => left,
                Some(_) if left.as_deref() == Some(COPIED) => {
                    return javascript(value, whole.as_str());
                }
                Some("||") => left.filter(|left| !left.is_empty()).or(right),
                Some(comparison) => {
                    Some(((left == right) == comparison.starts_with('=')).to_string())
                }
            };
            text.push_str(&result.unwrap_or_else(|| undefined(&operation[1])));
        }
        Ok(text + &written[copied..])
    }

    fn operand(&self, written: &str) -> Option<String> {
        match written {
            "maestro.copiedText" => Some(COPIED.into()),
            "true" | "false" => Some(written.into()),
            _ if written.starts_with(['\'', '"']) => Some(written[1..written.len() - 1].into()),
            _ if written.parse::<i64>().is_ok() => Some(written.into()),
            name => self.env.get(name).cloned(),
        }
    }
}

pub(super) fn javascript<T>(at: &Yaml, what: &str) -> Read<T> {
    flaw(
        at,
        format!("{what} needs JavaScript, which tapdeck does not run."),
        "Work the value out beforehand, and pass it with -e.",
    )
}
