//! Maestro's element selectors as ours.

use super::{Read, Reader, Yaml, flaw, only};
use crate::selector::{Pattern, Relation, Selector, StateKey, Term, TextKey};

const STATES: [(&str, StateKey); 4] = [
    ("enabled", StateKey::Enabled),
    ("checked", StateKey::Checked),
    ("focused", StateKey::Focused),
    ("selected", StateKey::Selected),
];
const RELATIONS: [(&str, Relation); 5] = [
    ("childOf", Relation::Inside),
    ("above", Relation::Above),
    ("below", Relation::Below),
    ("leftOf", Relation::LeftOf),
    ("rightOf", Relation::RightOf),
];

impl Reader<'_> {
    /// The one element that Maestro would act on: the first control that matches, else the first
    /// node.
    pub(super) fn element(&mut self, options: &Yaml, own_keys: &[&str]) -> Read<String> {
        let terms = self.terms(options, own_keys)?;
        if options.get("index").is_some() {
            return Ok(Selector::from(terms).to_string());
        }
        let control = [&terms[..], &[Term::State(StateKey::Control, true), Term::Nth(1)]].concat();
        Ok(Selector { alternatives: vec![control, [terms, vec![Term::Nth(1)]].concat()] }
            .to_string())
    }

    /// `own_keys` are the options that belong to the command and not to the selector.
    pub(super) fn terms(&mut self, options: &Yaml, own_keys: &[&str]) -> Read<Vec<Term>> {
        let keys = ["text", "id", "index", "containsChild", "containsDescendants"];
        only(
            options,
            &[&keys[..], &STATES.map(|(key, _)| key), &RELATIONS.map(|(key, _)| key), own_keys]
                .concat(),
        )?;
        let mut terms = Vec::new();
        for (key, value) in
            [(TextKey::Shows, options.itself_or("text")), (TextKey::Id, options.get("id"))]
        {
            if let Some(value) = value {
                terms.push(Term::Matches(key, whole_match(value, &self.text(value)?)?));
            }
        }
        for (name, key) in STATES {
            terms.extend(options.get(name).map(|_| Term::State(key, options.is_true(name))));
        }
        let descendants =
            options.get("containsDescendants").and_then(Yaml::list).unwrap_or_default();
        let contained = descendants
            .iter()
            .chain(options.get("containsChild"))
            .map(|inner| (inner, Relation::Has));
        let related = RELATIONS
            .into_iter()
            .filter_map(|(name, relation)| Some((options.get(name)?, relation)));
        for (other, relation) in related.chain(contained) {
            self.commands_read += 1;
            if self.commands_read > super::MOST_COMMANDS {
                return flaw(other, "The selector is too large.", "Simplify it.");
            }
            terms.push(Term::Related(relation, self.terms(other, &[])?.into()));
        }
        if terms.is_empty() {
            return flaw(options, "This names no element.", "Give its `text` or `id`.");
        }
        if let Some(index) = options.get("index") {
            let Ok(place) = self.text(index)?.trim().parse::<i16>() else {
                return flaw(index, "The index is not a whole number.", "It counts from 0.");
            };
            terms.push(Term::Place(i32::from(place) + i32::from(place >= 0)));
        }
        terms.push(Term::State(StateKey::OnScreen, true));
        let selector = Selector::from(terms);
        Selector::parse(&selector.to_string()).map_err(|failure| (options.clone(), failure))?;
        Ok(selector.alternatives.concat())
    }
}

/// Maestro's text is a regular expression for the whole string, and also matches as it stands.
fn whole_match(at: &Yaml, written: &str) -> Read<Pattern> {
    let literal = regex::escape(written);
    let java_only = ["(?=", "(?!", "(?<=", "(?<!", "(?>", r"\Q", r"\1"];
    let source = match Pattern::new(written) {
        Ok(_) if literal != written => format!("(?s)^(?:{written}|{literal})$"),
        Err(_) if java_only.iter().any(|syntax| written.contains(syntax)) => {
            return flaw(
                at,
                "tapdeck's regular expressions have no look-around, back-references or \\Q.",
                "Rewrite the pattern without them.",
            );
        }
        _ => format!("^{literal}$"),
    };
    Pattern::new(&source).map_err(|failure| (at.clone(), failure))
}
