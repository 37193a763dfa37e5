//! Tells the ids and texts that will be the same next month from those that will not.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::Pattern;
use crate::text;
use crate::tree::{States, Tree};

/// Of a longer label, only the beginning is written.
const LONGEST_LABEL: usize = 80;
const ANY_COUNT: &str = r"[\d\W]*";
const ANY_TIME: &str = ".+";

static TIME: LazyLock<Regex> = LazyLock::new(|| {
    let month = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\\.?";
    let unit = "(?:second|sec|minute|min|hour|day|week|month|year)s?";
    let one = [
        r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[ap]\.?m\.?)?(?: ?(?:z|utc|gmt))?",
        r"\d{4}-\d\d-\d\d(?:t\d\d:[\d:.]+z?)?",
        r"\d{1,2}[./]\d{1,2}[./]\d{2,4}",
        &format!(r"{month} \d{{1,2}}(?:st|nd|rd|th)?(?:,? \d{{4}})?"),
        &format!(r"\d{{1,2}}(?:st|nd|rd|th)? {month}(?:,? \d{{4}})?"),
        &format!(r"(?:about |less than )?(?:\d+|an?|a few) ?(?:{unit}|[smhdwy]) ago"),
        r"just now|yesterday|good (?:morning|afternoon|evening)",
    ];
    let one = format!("(?:{})", one.join("|"));
    text::pattern(&format!(r"(?i)(?-u:\b){one}(?:,? (?:at )?{one})*(?-u:\b)"))
});
/// `(3)`, and the number in `3 unread`, `12 comments` or `1. Rye`.
static COUNT: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"( ?[(\[]\d+\+?[)\]]|^\d+[.)] )|(?:^|[ (])(\d+\+? )(?:new|unread|more|selected|[a-z]{3,}s)(?-u:\b)",
    )
});

/// Whether a text holds a time, a date or a count.
pub fn varies(text: &str) -> bool {
    TIME.is_match(text) || COUNT.is_match(text)
}

/// Whether a label says what to do with an item, so that a number in it names that item.
pub(super) fn is_item_verb(label: &str) -> bool {
    is_destructive(label)
        || starts_with_any(
            label,
            &["edit", "rename", "restore", "duplicate", "cancel", "open", "view"],
        )
}

pub(super) fn is_destructive(label: &str) -> bool {
    starts_with_any(label, &["delete", "remove", "archive"])
}

fn starts_with_any(label: &str, words: &[&str]) -> bool {
    let first = label.split(' ').next().unwrap_or_default();
    words.iter().any(|word| first.eq_ignore_ascii_case(word))
}

/// How much of a node's label can be relied on.
pub(super) enum Lasting {
    Whole,
    Like(Pattern),
    Nothing,
}

pub(super) fn lasting_label(tree: &Tree, index: usize) -> Lasting {
    let label = tree[index].label.as_str();
    let mut gaps: Vec<(Range<usize>, &str)> =
        TIME.find_iter(label).map(|time| (time.range(), ANY_TIME)).collect();
    let counts = COUNT.captures_iter(label).filter_map(|found| found.get(1).or(found.get(2)));
    gaps.extend(
        counts.map(|count| count.range()).chain(badges(tree, index)).map(|span| (span, ANY_COUNT)),
    );
    if label.len() > LONGEST_LABEL {
        let end = label[..label.floor_char_boundary(LONGEST_LABEL / 2)].rfind(' ');
        gaps.push((end.unwrap_or(label.floor_char_boundary(LONGEST_LABEL / 2))..label.len(), ".*"));
    }
    if gaps.is_empty() {
        return if label.is_empty() { Lasting::Nothing } else { Lasting::Whole };
    }
    gaps.sort_by_key(|(span, _)| span.start);
    let (mut source, mut copied, mut has_words) = ("^".to_owned(), 0, false);
    for (span, stand_in) in gaps.into_iter().chain([(label.len()..label.len(), "$")]) {
        if span.start >= copied {
            let kept = label[copied..span.start].trim();
            has_words |= kept.contains(char::is_alphabetic);
            // After a count, a noun may lose its plural.
            let is_counted =
                source.ends_with(ANY_COUNT) && kept.ends_with('s') && !kept.contains(' ');
            source.extend([
                regex::escape(kept).as_str(),
                if is_counted { "?" } else { "" },
                stand_in,
            ]);
        }
        copied = copied.max(span.end);
    }
    Pattern::new(&source).ok().filter(|_| has_words).map_or(Lasting::Nothing, Lasting::Like)
}

/// The numbers in a label that stand in an element of their own.
fn badges(tree: &Tree, index: usize) -> impl Iterator<Item = Range<usize>> {
    let node = &tree[index];
    let parts = tree.subtree(index).skip(1).take(12).filter(|_| node.is(States::NAMED_BY_CONTENT));
    let parts = parts.map(|at| tree[at].label.as_str()).chain([node.attribute("count")]);
    let numbers = parts.filter(|part| {
        part.contains(|c: char| c.is_ascii_digit())
            && !part.contains(char::is_alphabetic)
            && !part.starts_with('#')
    });
    let spans =
        numbers.filter_map(|number| node.label.rfind(number).map(|at| at..at + number.len()));
    spans.filter(|span| {
        !is_item_verb(&node.label)
            && !node.label[..span.start].trim_end().ends_with('#')
            && span.len() < node.label.len()
    })
}

pub(super) fn lasting_id(tree: &Tree, index: usize) -> Option<&str> {
    static COUNTED: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(r"(?:^|[-_:.])[0-9]+(?:$|[-_:.])"));
    let id = tree[index].id.as_str();
    let is_counted =
        tree[index].is(States::DOM_ID) && COUNTED.is_match(id) || counts_rows(tree, index, id);
    (!id.is_empty() && !looks_generated(id) && !is_counted).then_some(id)
}

/// Whether an id such as `add-2` may be only a position: it is its row's, or the next row's follows
/// from it.
fn counts_rows(tree: &Tree, index: usize, id: &str) -> bool {
    let Some(start) = id.find(|c: char| c.is_ascii_digit()) else { return false };
    let (prefix, rest) = id.split_at(start);
    let (digits, suffix) =
        rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    let Ok(number) = digits.parse::<usize>() else { return false };
    let neighbours =
        [number.wrapping_sub(1), number + 1].map(|other| format!("{prefix}{other}{suffix}"));
    tree.lineage(index).filter(|&at| tree[at].is(States::ROW)).any(|row| {
        let Some(list) = tree.parent(row) else { return false };
        let place = tree
            .children(list)
            .take_while(|&at| at != row)
            .filter(|&at| tree[at].is(States::ROW))
            .count();
        number == place
            || number == place + 1
            || tree.subtree(list).any(|at| neighbours.iter().any(|id| tree[at].id == id))
    })
}

/// Whether a framework or a build seems to have made this id up.
pub fn looks_generated(id: &str) -> bool {
    static GENERATED: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(concat!(
            r"[:«_][rR]_?[0-9a-zA-Z]{1,8}[:»_]",
            r"|[0-9]{4,}",
            r"|^(?:ember|ext-gen|yui_|gwt-uid-|uid-?|v-|pv_id_|:)[0-9]",
            r"|^(?:mui|radix|headlessui|react-aria|react-select|rc|el-id|mat|cdk|ng|ion",
            r"|downshift|reka|base-ui|__BVID_)[-_].*[0-9]",
        ))
    });
    let is_hash = |word: &str| {
        let digits: Vec<bool> = word.chars().map(|c| c.is_ascii_digit()).collect();
        word.len() >= 5 && digits.windows(2).filter(|pair| pair[0] != pair[1]).count() >= 3
    };
    GENERATED.is_match(id) || id.split(|c: char| !c.is_ascii_alphanumeric()).any(is_hash)
}
