//! A step's notes as waits of the other tool.

use super::locator::locator;
use super::playwright::string;
use crate::commands::Action;
use crate::notes::{Call, Effect, Note, Outcome, Ready};
use crate::text::quote;

fn notes_of(action: &Action) -> Vec<Note> {
    action.parse().map(|parsed| parsed.notes).unwrap_or_default()
}

fn is_call(Call { method, path, operation }: &Call) -> String {
    let named = operation
        .iter()
        .map(|name| format!(" && response.request().postData().includes({})", quote(name)));
    format!(
        "response.request().method() === '{method}' && new RegExp({}).test(new URL(response.url()).pathname){}",
        quote(&path.as_regex()),
        named.collect::<String>()
    )
}

pub(super) fn around_playwright(
    action: &Action,
    step: Vec<String>,
    caveats: &mut Vec<String>,
) -> Vec<String> {
    let (mut ready, mut listening, mut effects) = (Vec::new(), Vec::new(), Vec::new());
    let mut listen = |event: String, check: &str| {
        let name = format!("effect{}", listening.len() + 1);
        listening.push(format!("const {name} = {event};"));
        effects.push(check.replace("EFFECT", &name));
    };
    let mut afterwards = Vec::new();
    for note in notes_of(action) {
        match note {
            Note::Target(field, expected) => {
                let both = super::selector_of(action, field).and_then(|own| Ok((locator(&own, &mut Vec::new())?, locator(&expected, &mut Vec::new())?)));
                match both {
                    Ok((own, expected)) => ready.push(format!("await expect({own}.and({expected})).toHaveCount(1);")),
                    Err(reason) => caveats.push(format!("its target note is not checked: {reason}")),
                }
            }
            Note::Ready(Ready::Request { call, .. }) => ready.insert(0, format!(
                "await expect.poll(() => responses.some((response) => {})).toBe(true).catch(() => {{}});", is_call(&call))),
            Note::Ready(Ready::Text { text, is_shown, ms }) => ready.insert(0, format!(
                "await page.getByText({}).first().waitFor({{ state: '{}', timeout: {} }}).catch(() => {{}});",
                string(&text), if is_shown { "visible" } else { "hidden" }, 2 * u64::from(ms) + 1_000)),
            // Playwright can see neither a page's timers nor, in time, its sockets.
            Note::Ready(Ready::Timers(ms) | Ready::Socket { ms, .. }) => ready.insert(0, format!("await page.waitForTimeout({ms});")),
            Note::Effect(Effect::Write { call, outcome }) => {
                let check = match outcome {
                    Outcome::Ok if call.operation.is_some() => "expect((await (await EFFECT).json()).errors ?? []).toEqual([]);".into(),
                    Outcome::Ok | Outcome::Errors => "expect((await EFFECT).ok()).toBe(true);".into(),
                    Outcome::Redirect => "expect(Math.floor((await EFFECT).status() / 100)).toBe(3);".into(),
                    Outcome::Refused(status) => format!("expect((await EFFECT).status()).toBe({status});"),
                };
                listen(format!("page.waitForResponse((response) => {})", is_call(&call)), &check);
            }
            Note::Effect(Effect::Download) => listen("page.waitForEvent('download')".into(), "await EFFECT;"),
            Note::Effect(Effect::Tab) => listen("page.waitForEvent('popup')".into(), "await EFFECT;"),
            Note::Effect(Effect::Address(path)) => afterwards.push(format!(
                "await page.waitForURL(({{ pathname, hash }}) => [pathname, pathname + hash.split('?')[0]].some((path) => new RegExp({}).test(path)));",
                quote(&path.as_regex()))),
            Note::Effect(Effect::Socket { .. }) => caveats.push("its socket's answer is not checked".into()),
            Note::Effect(Effect::Dialog | Effect::Change) => {}
        }
    }
    if listening.is_empty() {
        return [ready, step, afterwards].concat();
    }
    let block = [listening, step, effects].concat().into_iter().map(|line| format!("  {line}"));
    [ready, vec!["{".into()], block.collect(), vec!["}".into()], afterwards].concat()
}

pub(super) fn around_maestro(
    action: &Action,
    step: Vec<String>,
    caveats: &mut Vec<String>,
) -> Vec<String> {
    let mut ready = Vec::new();
    for note in notes_of(action) {
        match note {
            Note::Ready(Ready::Text { text, is_shown, ms }) => ready.extend([
                "- extendedWaitUntil:".into(),
                format!(
                    "    {}: {}",
                    if is_shown { "visible" } else { "notVisible" },
                    quote(&format!(".*{}.*", regex::escape(&text)))
                ),
                format!("    timeout: {}", 2 * u64::from(ms) + 1_000),
                "    optional: true".into(),
            ]),
            Note::Ready(_) if ready.is_empty() => ready.push("- waitForAnimationToEnd".into()),
            Note::Effect(effect @ (Effect::Write { .. } | Effect::Socket { .. })) => {
                caveats.push(format!("Maestro cannot check for {effect}"))
            }
            Note::Ready(_) | Note::Effect(_) | Note::Target(..) => {}
        }
    }
    [ready, step].concat()
}
