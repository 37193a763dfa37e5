//! What each kind of sheet says.

use itertools::Itertools;
use jiff::tz::TimeZone;
use tapdeck_core::components::Component;
use tapdeck_core::failure::Failure;
use tapdeck_core::selector;
use tapdeck_core::streams::{Body, Level, LogLine, Request, clock};
use tapdeck_core::text;
use tapdeck_core::tree::{Shown, Tree};

use super::sheet::{Sheet, Tone};
use crate::{Binding, describe};

const DEEPEST_INDENT: usize = 40;
const NAMELESS_LISTED: usize = 10;

/// The keys of these layers, each under its title.
pub fn help(bindings: &[Binding], layers: &[(&str, &str)]) -> Sheet {
    let mut sheet = Sheet::new("Keys", "");
    sheet.footer = "esc close".into();
    for (layer, title) in layers {
        sheet.add(*title, Tone::Heading);
        let own: Vec<&Binding> =
            bindings.iter().filter(|binding| binding.layer == *layer).collect();
        for (at, binding) in own.iter().enumerate() {
            if own[..at].iter().all(|earlier| earlier.command != binding.command) {
                let keys: Vec<&str> = own
                    .iter()
                    .filter(|other| other.command == binding.command)
                    .map(|other| other.keys.as_str())
                    .collect();
                sheet.field(keys.join(", "), describe(&binding.command));
            }
        }
    }
    sheet
}

pub fn failure(failure: &Failure) -> Sheet {
    let mut sheet = Sheet::new(
        failure.delivery().map_or("Failed".into(), |delivery| format!("Failed: {delivery}")),
        "",
    );
    sheet.add(&failure.message, Tone::Bad);
    for candidate in failure.candidates() {
        sheet.add(format!("  {candidate}"), Tone::Plain);
    }
    if let Some(hint) = &failure.hint {
        sheet.add(hint, Tone::Faint);
    }
    sheet
}

pub fn component(component: &Component) -> Sheet {
    let mut sheet = Sheet::new(component.title(), "");
    sheet.field("re-renders", component.renders.to_string());
    for value in &component.state {
        sheet.field("state", value);
    }
    for (name, value) in &component.props {
        sheet.field(name, value);
    }
    sheet
}

pub fn log_line(line: &LogLine, zone: &TimeZone) -> Sheet {
    let mut sheet = Sheet::new(format!("{} at {}", line.level, clock(line.at, zone)), "");
    sheet.add(pretty(&line.text), if line.level == Level::Error { Tone::Bad } else { Tone::Plain });
    if !line.detail.is_empty() {
        sheet.add(&line.detail, Tone::Plain);
    }
    sheet
}

/// `obstacle` is why the node cannot be pressed, empty if it can, and absent where no device can
/// say.
pub fn inspector(tree: &Tree, index: usize, obstacle: Option<&str>) -> Sheet {
    let node = &tree[index];
    let mut sheet = Sheet::new(format!("Inspect {}", node.reference), "");
    sheet.footer = "y copy selector · esc close".into();
    let rect = format!(
        "{:.0}x{:.0} at {:.0}, {:.0}",
        node.rect.width, node.rect.height, node.rect.x, node.rect.y
    );
    let states = node.states.names().join(", ");
    let options = node.choices().iter().map(|choice| choice.label.as_str()).join(", ");
    let own = [
        ("role", node.role.as_str()),
        ("label", &node.label),
        ("value", &node.value),
        ("id", &node.id),
        ("type", &node.class),
        ("rect", &rect),
        ("states", &states),
        ("options", &options),
    ];
    let attributes = node.attributes().iter().map(|(name, value)| (name.as_str(), value.as_str()));
    for (name, value) in own.into_iter().chain(attributes).filter(|(_, value)| !value.is_empty()) {
        sheet.field(name, value);
    }
    match obstacle {
        Some("") => sheet.field("press", "It can be pressed."),
        Some(reason) => sheet.add(format!("It cannot be pressed as it is: {reason}"), Tone::Bad),
        None => {}
    }
    sheet.add("Selectors, the most durable first", Tone::Heading);
    let ranked = selector::ranked(tree, index);
    sheet.copied = ranked.first().map(|(best, _)| best.to_string());
    for (selector, count) in ranked {
        let matches = if count == 1 { "1 match".into() } else { format!("{count} matches") };
        sheet.field(
            matches,
            format!("{selector}{}", if selector.is_fragile() { "   (fragile)" } else { "" }),
        );
    }
    let nameless: Vec<_> = tree
        .indices()
        .filter(|&at| Shown::Controls.includes(tree, at) && tree[at].label.is_empty())
        .map(|at| &tree[at])
        .collect();
    if !nameless.is_empty() {
        sheet.add(
            format!("{} with no name", text::plural(nameless.len(), "control")),
            Tone::Heading,
        );
        for node in nameless.iter().take(NAMELESS_LISTED) {
            sheet.add(node.name(), Tone::Plain);
        }
    }
    sheet
}

/// Formatting a large body takes a while, so this is for a thread other than the one that reads
/// keys.
pub fn request_sheet(number: u64, request: &Request, zone: &TimeZone) -> Sheet {
    let mut sheet = Sheet::new(format!("{} {}", request.method, request.path()), "");
    (sheet.footer, sheet.request, sheet.copied) =
        ("y copy as curl · r reveal · esc close".into(), Some(number), Some(request.as_curl()));
    sheet.add(request.summary(), if request.failed() { Tone::Bad } else { Tone::Plain });
    if let Some(target) = &request.redirected_to {
        sheet.field("redirected to", target);
    }
    let Some(exchange) = &request.exchange else { return sheet };
    // Bodies first, since they are what people open a request for.
    for (title, body) in
        [("Response body", &exchange.response_body), ("Request body", &exchange.request_body)]
    {
        if let Some(body) = body.as_ref().filter(|body| body.text() != Some("")) {
            sheet.add(title, Tone::Heading);
            sheet.add(shown(body), Tone::Plain);
        }
    }
    if !exchange.messages.is_empty() {
        let dropped = if exchange.dropped_messages > 0 {
            format!(" ({} earlier ones dropped)", exchange.dropped_messages)
        } else {
            String::new()
        };
        sheet.add(format!("Messages{dropped}"), Tone::Heading);
        for message in &exchange.messages {
            sheet.field(
                format!("{} {}", clock(message.at, zone), if message.sent { '↑' } else { '↓' }),
                message.body.to_string(),
            );
        }
    }
    for (title, headers) in [
        ("Response headers", &exchange.response_headers),
        ("Request headers", &exchange.request_headers),
    ] {
        if !headers.is_empty() {
            sheet.add(title, Tone::Heading);
            for (name, value) in headers.iter() {
                sheet.field(name, value);
            }
        }
    }
    sheet
}

fn shown(body: &Body) -> String {
    body.text().map_or_else(|| body.to_string(), pretty)
}

/// Indents JSON. Parsing and printing it would reorder its keys and round its numbers.
fn pretty(text: &str) -> String {
    if !text.trim_start().starts_with(['{', '['])
        || serde_json::from_str::<serde::de::IgnoredAny>(text).is_err()
    {
        return text.into();
    }
    let (mut pretty, mut depth, mut quoted, mut escaped, mut opened) =
        (String::new(), 0, false, false, false);
    let new_line = |pretty: &mut String, depth: usize| {
        pretty.extend(
            std::iter::once("\n").chain(std::iter::repeat_n("  ", depth.min(DEEPEST_INDENT))),
        )
    };
    for c in text.chars() {
        if quoted || c.is_whitespace() {
            pretty.extend(quoted.then_some(c));
            (quoted, escaped) = (quoted && (escaped || c != '"'), quoted && !escaped && c == '\\');
            continue;
        }
        let closes = matches!(c, '}' | ']');
        depth -= usize::from(closes);
        if opened != closes {
            new_line(&mut pretty, depth);
        }
        pretty.push(c);
        (opened, quoted) = (matches!(c, '{' | '['), c == '"');
        depth += usize::from(opened);
        match c {
            ',' => new_line(&mut pretty, depth),
            ':' => pretty.push(' '),
            _ => {}
        }
    }
    pretty
}
