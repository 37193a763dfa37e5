//! Judges what a field holds against the text that was entered.

/// A mask may add this many letters or digits, such as a country code or cents.
const MASK_ADDS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Holds,
    Reformatted,
    Lost,
}

impl Verdict {
    /// For text that was to replace `old`.
    pub fn of_filling(old: &str, text: &str, held: &str) -> Self {
        match held {
            _ if held == text.replace("\r\n", "\n") => Self::Holds,
            _ if is_reformatted(old, text, held) && keeps_amount(text, held) => Self::Reformatted,
            _ => Self::Lost,
        }
    }

    /// For text that was to go in at the caret.
    pub fn of_typing(old: &str, text: &str, held: &str) -> Self {
        let is_masked = || {
            let (old, text, held) = (significant(old), significant(text), significant(held));
            is_inserted(&old, &text, &held)
                || held.matches(&text).count() > old.matches(&text).count()
        };
        match held {
            _ if held == old => Self::Lost,
            _ if is_inserted(old, text, held) => Self::Holds,
            _ if is_masked() && keeps_amount(text, held) => Self::Reformatted,
            _ => Self::Lost,
        }
    }
}

/// A browser respells what goes into some types of field.
pub fn as_kept_by(field_type: &str, text: &str) -> String {
    match (field_type, text.rsplit_once('@')) {
        ("datetime-local", _) if text.matches(':').count() == 2 => {
            text.strip_suffix(":00").unwrap_or(text).into()
        }
        ("email", Some((name, domain))) if !domain.is_ascii() && name.is_ascii() => {
            url::Host::parse(domain)
                .map_or_else(|_| text.into(), |domain| format!("{name}@{domain}"))
        }
        _ => text.into(),
    }
}

/// The text without the spacing, punctuation and letter case that a mask may change.
fn significant(text: &str) -> String {
    text.chars()
        .filter(|c| !c.is_ascii_punctuation() && !c.is_whitespace())
        .flat_map(char::to_lowercase)
        .collect()
}

/// Whether `held` is `old` with `text` put in, perhaps in place of a selection.
fn is_inserted(old: &str, text: &str, held: &str) -> bool {
    let shared = old.bytes().zip(held.bytes()).take_while(|(old, held)| old == held).count();
    (0..=shared)
        .filter(|&at| held.is_char_boundary(at))
        .any(|at| held[at..].strip_prefix(text).is_some_and(|after| old[at..].ends_with(after)))
}

fn is_reformatted(old: &str, wanted: &str, held: &str) -> bool {
    let (core, wanted_core) = (significant(held), significant(wanted));
    if wanted_core.is_empty() {
        return core.is_empty() && (wanted.trim().is_empty() || held.contains(wanted.trim()));
    }
    // What a mask adds is told from what was left over by not having been there as the whole old
    // text.
    let added = core.replacen(&wanted_core, "", 1);
    core.contains(&wanted_core)
        && added.chars().count() <= MASK_ADDS
        && (added.is_empty() || added != significant(old))
}

/// A number that has lost its sign or its decimal mark is another number.
fn keeps_amount(wanted: &str, held: &str) -> bool {
    let unsigned = wanted.trim().trim_start_matches('-');
    let (whole, fraction) = unsigned.split_once(['.', ',']).unwrap_or((unsigned, ""));
    if unsigned.is_empty() || !whole.chars().chain(fraction.chars()).all(|c| c.is_ascii_digit()) {
        return true;
    }
    // Three digits after the mark may as well be thousands.
    let has_fraction = !matches!(fraction.len(), 0 | 3);
    let mut groups =
        held.split(|c: char| !c.is_ascii_digit()).filter(|group| !group.is_empty()).skip(1);
    (unsigned == wanted.trim() || held.contains(['-', '−', '(']))
        && (!has_fraction || groups.any(|group| group.starts_with(fraction)))
}
