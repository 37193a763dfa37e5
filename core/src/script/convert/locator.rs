//! Selectors as Playwright's locators.

use super::playwright::string;
use crate::selector::{Pattern, Relation, Selector, StateKey, Term, TextKey};

pub(super) fn locator(selector: &Selector, caveats: &mut Vec<String>) -> Result<String, String> {
    // A Maestro tap prefers a control, and else takes whatever has the text.
    let is_a_preference =
        |terms: &&Vec<Term>| terms.contains(&Term::State(StateKey::Control, true));
    let terms = selector
        .alternatives
        .iter()
        .find(|terms| !is_a_preference(terms))
        .unwrap_or(&selector.alternatives[0]);
    let is_preferring = selector.alternatives.iter().any(|terms| is_a_preference(&terms));
    if selector.alternatives.len() > 1 && !is_preferring {
        caveats.push("only the first alternative of the selector is kept".into());
    }
    let mut scope = "page".to_owned();
    let mut narrowed = String::new();
    let mut title = None;
    for term in terms {
        match term {
            Term::Within(shown) => title = Some(format!("whole({})", string(shown))),
            Term::WithinLike(pattern) => title = Some(regex(pattern)),
            Term::Related(Relation::Inside, outer) => scope = locator(outer, caveats)?,
            Term::Related(Relation::Has, inner) => {
                narrowed.insert_str(0, &format!(".filter({{ has: {} }})", locator(inner, caveats)?))
            }
            Term::Nth(place) | Term::Place(place) => {
                narrowed += &format!(".nth({})", place - i32::from(*place > 0))
            }
            _ => {}
        }
    }
    let found = match title {
        Some(title) => {
            format!("within({scope}, {title}, (scope) => {})", own_traits(terms, "scope")?)
        }
        None => own_traits(terms, &scope)?,
    };
    Ok(if is_preferring {
        format!("(await preferringControls({found})){narrowed}")
    } else {
        found + &narrowed
    })
}

fn own_traits(terms: &[Term], scope: &str) -> Result<String, String> {
    let (mut role, mut name, mut parts, mut states) = (None, None, Vec::new(), Vec::new());
    for term in terms {
        match term {
            Term::Equals(TextKey::Role, own) => {
                role = Some(own.replace("text-field", "textbox"))
                    .filter(|role| role != "text" && role != "generic")
            }
            Term::Equals(TextKey::Label | TextKey::Text | TextKey::Shows, label) => {
                name = Some(format!("whole({})", string(label)))
            }
            Term::Matches(TextKey::Label | TextKey::Text | TextKey::Shows, pattern) => {
                name = Some(regex(pattern))
            }
            Term::Matches(TextKey::Id, pattern) if let Some(id) = literal_of(pattern) => {
                parts.push(format!("byId({scope}, {})", string(&id)))
            }
            Term::State(
                key @ (StateKey::Enabled | StateKey::Checked | StateKey::Focused),
                wanted,
            ) => {
                let (css, is_meant) = match key {
                    StateKey::Enabled => (":disabled, [aria-disabled=true]", !wanted),
                    StateKey::Checked => (":checked, [aria-checked=true]", *wanted),
                    _ => (":focus", *wanted),
                };
                states.push(format!(
                    "{scope}.locator('{}({css})')",
                    if is_meant { ":is" } else { ":not" }
                ));
            }
            Term::Equals(TextKey::Id, id) => parts.push(format!("byId({scope}, {})", string(id))),
            Term::Equals(key @ (TextKey::Name | TextKey::Href), own) => parts
                .push(format!("{scope}.locator(`[{key}=${{JSON.stringify({})}}]`)", string(own))),
            Term::Beside(shown) => parts.push(format!(
                "{scope}.locator(`:right-of(:text-is(${{JSON.stringify({})}}))`)",
                string(shown)
            )),
            Term::State(StateKey::Editor, true) => {
                parts.push(format!("{scope}.locator('[contenteditable], textarea')"))
            }
            Term::Equals(TextKey::Placeholder, hint) => {
                parts.push(format!("{scope}.getByPlaceholder(whole({}))", string(hint)))
            }
            Term::Within(_)
            | Term::WithinLike(_)
            | Term::Nth(_)
            | Term::Place(_)
            | Term::Related(Relation::Inside | Relation::Has, _) => {}
            Term::State(
                StateKey::Editable | StateKey::Visible | StateKey::Hittable | StateKey::OnScreen,
                true,
            ) => {}
            _ => return Err(format!("Playwright cannot ask for `{term}`")),
        }
    }
    parts.extend(match (role, name) {
        (Some(role), Some(name)) => {
            Some(format!("{scope}.getByRole({}, {{ name: {name} }})", string(&role)))
        }
        (Some(role), None) => Some(format!("{scope}.getByRole({})", string(&role))),
        (None, Some(name)) => Some(format!("named({scope}, {name})")),
        (None, None) => None,
    });
    let joined = parts.into_iter().chain(states).reduce(|all, part| format!("{all}.and({part})"));
    // Our tree holds only what is rendered.
    joined
        .map(|found| found + ".filter({ visible: true })")
        .ok_or_else(|| "Playwright needs a role, a label or an id".into())
}

/// Playwright tests a pattern against text that still has its white space.
fn regex(pattern: &Pattern) -> String {
    let (source, flags) =
        pattern.as_str().strip_prefix("(?s)").map_or((pattern.as_str(), "i"), |rest| (rest, "is"));
    let source = source.strip_prefix('^').map_or(source.into(), |rest| format!(r"^\s*{rest}"));
    let source = match source.strip_suffix('$').filter(|rest| !rest.ends_with('\\')) {
        Some(rest) => format!(r"{rest}\s*$"),
        None => source,
    };
    format!("new RegExp({}, '{flags}')", string(&source))
}

/// Maestro's ids are patterns, though nearly all spell one id.
fn literal_of(pattern: &Pattern) -> Option<String> {
    let written = pattern.as_str().strip_suffix('$')?;
    let escaped = match written.strip_prefix("(?s)^(?:") {
        Some(both) => both.strip_suffix(')')?.rsplit_once('|')?.1,
        None => written.strip_prefix('^')?,
    };
    Some(escaped.replace('\\', "")).filter(|id| !id.contains(['*', '+', '?', '[', '(', '|']))
}
