//! Chooses what to note of a scene: only what was the step's own, and will be the same next time.

use itertools::Itertools;
use percent_encoding::percent_decode_str;

use super::scene::FOLLOWS_WITHIN;
use super::sockets::{is_error, kind_of, messages};
use super::writes::{
    Tracking, is_authorized, is_write, operation_of, outcome_of, site_of, tracking_of,
};
use super::{Call, Effect, Judgement, PathPattern, Ready, Scene, Sign};
use crate::streams::{Descent, Millis, Request, SocketMessage};
use crate::text::squeeze;

/// A save that waits for its user to pause comes within this.
const DEBOUNCED_WITHIN: Millis = 3_000;
/// A write that timers have put off for longer than this may only be saving the state of the view.
pub(super) const PROMPT_MS: u32 = 250;
/// A kind of message that the server also sends unasked is an answer only this soon.
const ECHOED_WITHIN: Millis = 500;
const SHORTEST_ENTRY: usize = 3;
const MOST_WRITES: usize = 4;

impl Scene<'_> {
    fn pattern(&self, url: &str) -> PathPattern {
        PathPattern::of(url, |part| {
            let squeezed = squeeze(part);
            let was_entered = |text: &String| {
                text.len() >= SHORTEST_ENTRY
                    && (squeezed == *text || text.len() > SHORTEST_ENTRY && squeezed.contains(text))
            };
            let was_made = |request: &&Request| {
                let answer = request.answer_text();
                is_write(request)
                    && !request.url.contains(part)
                    && ["id", "Id", "slug", "key"].iter().any(|name| {
                        [":", ": "]
                            .iter()
                            .any(|colon| answer.contains(&format!("{name}\"{colon}\"{part}\"")))
                    })
            };
            (self.is_secret)(part)
                || self.entered.iter().any(was_entered)
                || self.requests[..self.own_requests.end].iter().any(was_made)
        })
    }

    pub(super) fn carries_entered_text(&self, request: &Request) -> bool {
        let sent = squeeze(
            &percent_decode_str(request.sent_text()).decode_utf8_lossy().replace("\\n", ""),
        );
        self.entered.iter().any(|text| text.len() >= SHORTEST_ENTRY && sent.contains(text))
    }

    /// What the step has caused, as far as that will be the same next time.
    pub fn effects(&self) -> Vec<Effect> {
        let (own, end) = self.own();
        let writes = self.during().iter().filter(|request| {
            is_write(request)
                && self.is_lasting(request, own.iter().any(|own| std::ptr::eq(*own, **request)))
        });
        let writes = writes.filter_map(|request| {
            let operation = operation_of(request).map(|(name, _)| name);
            let call = Call {
                method: request.method.clone(),
                path: self.pattern(&request.url),
                operation,
            };
            Some((call, outcome_of(request)?))
        });
        // Of a write that was tried again, the last outcome counts.
        let mut effects: Vec<Effect> = writes
            .rev()
            .unique_by(|(call, _)| (call.method.clone(), call.path.clone(), call.operation.clone()))
            .map(|(call, outcome)| Effect::Write { call, outcome })
            .collect();
        effects.reverse();
        // Writes that ended in different ways have no one note that would hold.
        effects.retain(|effect| !matches!(self.judge(effect), Some(Judgement::Failed(_))));
        effects.truncate(MOST_WRITES);
        effects.extend(self.socket_effect());
        let signs = || self.signs().filter(|(at, _)| *at <= end + FOLLOWS_WITHIN);
        let address =
            signs().rev().find_map(|(_, sign)| sign.address()).map(|url| self.pattern(url));
        effects.extend(
            address.filter(|address| *address != self.pattern(self.address)).map(Effect::Address),
        );
        effects
            .extend(signs().any(|(_, sign)| *sign == Sign::Download).then_some(Effect::Download));
        effects
    }

    fn is_lasting(&self, write: &Request, is_own: bool) -> bool {
        let is_at_home = self.address.is_empty() || site_of(&write.url) == site_of(self.address);
        let has_text = self.carries_entered_text(write);
        let pattern = self.pattern(&write.url);
        let is_alike =
            |other: &&&Request| other.method == write.method && pattern.matches(&other.url);
        let others = || {
            self.requests[..self.own_requests.start]
                .iter()
                .chain(&self.requests[self.own_requests.end..])
                .filter(is_alike)
        };
        let is_routine = || {
            others().any(|other| {
                matches!(other.descent, Descent::Background | Descent::Load)
                    && !self.carries_entered_text(other)
            })
        };
        let is_caused = match write.descent {
            Descent::Input(..=PROMPT_MS) => true,
            Descent::Input(_) => has_text || others().next().is_none(),
            Descent::Unknown => {
                is_own
                    && (write.kind == "document"
                        || has_text
                        || !others().any(|other| other.sent_text() == write.sent_text()))
            }
            // A queue that a timer empties.
            Descent::Background => {
                has_text
                    && write.at <= self.from + DEBOUNCED_WITHIN
                    && !is_routine()
                    && !others().any(|other| other.sent_text() == write.sent_text())
            }
            Descent::Load => false,
        };
        is_caused
            && match tracking_of(write, self.address) {
                Tracking::Yes | Tracking::Perhaps => is_at_home && has_text && !is_routine(),
                Tracking::No => is_at_home || has_text || is_authorized(write),
            }
    }

    /// The kinds that the server sends unasked.
    fn broadcasts(&self) -> Vec<&str> {
        let (mut kinds, mut asked_at) = (Vec::new(), Millis::MIN);
        for message in messages(self.requests) {
            if message.sent {
                asked_at = message.at;
            } else if message.at > asked_at.saturating_add(DEBOUNCED_WITHIN) {
                kinds.push(kind_of(message));
            }
        }
        kinds
    }

    fn socket_effect(&self) -> Option<Effect> {
        let messages = self.messages();
        let is_own = |message: &&SocketMessage| {
            message.sent && matches!(message.descent, Descent::Input(..=PROMPT_MS))
        };
        let asked = messages.iter().position(is_own)?;
        let broadcasts = self.broadcasts();
        let soon = messages[asked..]
            .iter()
            .filter(|message| !message.sent && message.at <= messages[asked].at + DEBOUNCED_WITHIN);
        let is_unasked = |message: &SocketMessage| broadcasts.contains(&kind_of(message));
        let answer = soon
            .filter(|message| {
                !is_unasked(message) || message.at <= messages[asked].at + ECHOED_WITHIN
            })
            .min_by_key(|message| is_unasked(message));
        let answer = answer.filter(|answer| !is_error(answer)).map(|answer| kind_of(answer).into());
        Some(Effect::Socket { sent: kind_of(messages[asked]).into(), answer })
    }

    /// The last request and message that have come since `since`.
    pub fn readiness(&self, since: Millis) -> Vec<Ready> {
        let answered = self.needed().filter(|request| {
            !self.is_open(request)
                && request.status.is_some()
                && request.answered_at() > Some(since)
        });
        // Every replay waits for its page and that page's scripts.
        let last = answered
            .filter(|request| request.is_call())
            .max_by_key(|request| request.answered_at());
        // A lone write is awaited as an effect.
        let is_news = |last: &&Request| {
            last.method != "OPTIONS"
                && (!is_write(last)
                    || self.needed().filter(|other| other.at >= self.from).count() > 1)
        };
        let request = last.filter(is_news).map(|last| Ready::Request {
            call: Call {
                method: last.method.clone(),
                path: self.pattern(&last.url),
                operation: None,
            },
            open: self
                .needed()
                .filter(|request| self.is_open(request))
                .map(|open| self.pattern(&open.url))
                .unique()
                .take(MOST_WRITES)
                .collect(),
        });
        let (messages, mut end) = (
            self.messages(),
            self.needed().filter_map(Request::answered_at).fold(self.from, Millis::max),
        );
        let unbroken = messages.iter().take_while(|message| {
            message.at <= std::mem::replace(&mut end, message.at).max(self.from) + DEBOUNCED_WITHIN
        });
        let broadcasts = self.broadcasts();
        let answers = unbroken.filter(|message| {
            !message.sent && message.at > since && !broadcasts.contains(&kind_of(message))
        });
        // A kind that comes again and again is first seen too early to tell anything.
        let last = answers.unique_by(|message| kind_of(message)).last();
        let socket = last.map(|last| Ready::Socket {
            kind: kind_of(last).into(),
            ms: (last.at - self.from) as u32,
        });
        request.into_iter().chain(socket).collect()
    }
}
