//! Says whether a noted effect has come in a scene, and else what came instead.

use itertools::Itertools;

use super::noting::PROMPT_MS;
use super::sockets::{is_error, kind_of};
use super::writes::{is_call_or_page, is_write, operation_of, outcome_of};
use super::{Effect, Outcome, Scene, Sign};
use crate::streams::{Descent, Millis, Request, path_of};

const EVIDENCE_LISTED: usize = 5;
const ERRORS_WITHIN: Millis = 5_000;

pub enum Judgement {
    Met,
    /// It has begun, and its answer is on its way.
    UnderWay,
    Missing,
    /// It has come, and says this instead.
    Failed(String),
}

impl Scene<'_> {
    /// For the effects that are a matter of traffic and signs. `None` for any other.
    pub fn judge(&self, effect: &Effect) -> Option<Judgement> {
        let met_if = |is_met: bool| if is_met { Judgement::Met } else { Judgement::Missing };
        Some(match effect {
            Effect::Write { call, outcome } => {
                self.judge_write(*outcome, |write| call.matches(write) && !self.is_poll(write))
            }
            Effect::Socket { sent, answer } => self.judge_exchange(sent, answer.as_deref()),
            Effect::Address(path) => met_if(
                self.signs()
                    .filter_map(|(_, sign)| sign.address())
                    .any(|url| path.matches(url) && url != self.address),
            ),
            Effect::Download => met_if(self.signs().any(|(_, sign)| *sign == Sign::Download)),
            Effect::Dialog | Effect::Tab | Effect::Change => return None,
        })
    }

    /// For the scene since the last entry of text. An app that saves by itself does so when it likes,
    /// which may be a step sooner than it was.
    pub fn has_saved_by_itself(&self, effect: &Effect) -> bool {
        match effect {
            Effect::Write { call, outcome } => {
                let is_save = |write: &Request| {
                    call.matches(write)
                        && matches!(
                            write.descent,
                            Descent::Background | Descent::Input(PROMPT_MS..)
                        )
                        && self.carries_entered_text(write)
                };
                matches!(self.judge_write(*outcome, is_save), Judgement::Met)
            }
            Effect::Address(path) => self
                .signs()
                .rev()
                .find_map(|(_, sign)| sign.address())
                .is_some_and(|url| path.matches(url)),
            _ => false,
        }
    }

    /// Whether the app was sending the very same before the step, unasked.
    fn is_poll(&self, write: &Request) -> bool {
        let is_same = |earlier: &&Request| {
            earlier.descent == Descent::Background
                && path_of(&earlier.url) == path_of(&write.url)
                && earlier.sent_text() == write.sent_text()
        };
        write.descent == Descent::Background
            && self.requests[..self.own_requests.start].iter().any(is_same)
    }

    fn judge_write(&self, wanted: Outcome, is_it: impl Fn(&Request) -> bool) -> Judgement {
        let writes: Vec<&Request> =
            self.during().iter().copied().filter(|request| is_it(request)).collect();
        // GraphQL tells of failure only in its body.
        let awaits_body = |write: &Request| {
            write.is_pending()
                && operation_of(write).is_some()
                && write.answered_at().is_some_and(|begun| self.until < begun + ERRORS_WITHIN)
        };
        if writes.iter().any(|write| self.is_open(write) || awaits_body(write)) {
            return Judgement::UnderWay;
        }
        let is_made_good =
            |place: usize| writes[place + 1..].iter().any(|later| replaces(later, writes[place]));
        let wrong = writes
            .iter()
            .enumerate()
            .find(|&(place, write)| outcome_of(write) != Some(wanted) && !is_made_good(place));
        match wrong.map(|(_, write)| (write, outcome_of(write))) {
            None if writes.is_empty() => Judgement::Missing,
            None => Judgement::Met,
            Some((write, Some(Outcome::Errors))) => Judgement::Failed(format!(
                "{} {}",
                write.summary(),
                crate::text::abridged(write.answer_text(), 200)
            )),
            Some((write, _)) => Judgement::Failed(write.summary()),
        }
    }

    fn judge_exchange(&self, sent: &str, answer: Option<&str>) -> Judgement {
        let messages = self.messages();
        let Some(asked) =
            messages.iter().position(|message| message.sent && kind_of(message) == sent)
        else {
            return Judgement::Missing;
        };
        let Some(answer) = answer else { return Judgement::Met };
        let mut received = messages[asked..].iter().filter(|message| !message.sent);
        match received.find(|message| is_error(message) || kind_of(message) == answer) {
            Some(error) if is_error(error) => {
                Judgement::Failed(crate::text::abridged(&error.body.to_string(), 200).into())
            }
            Some(_) => Judgement::Met,
            None => Judgement::Missing,
        }
    }

    /// What came instead of an effect, the writes first.
    pub fn happenings(&self) -> Vec<String> {
        let calls = self.during().iter().filter(|request| is_call_or_page(request));
        let calls = calls
            .sorted_by_key(|request| (!request.failed(), !is_write(request)))
            .map(|request| request.summary());
        let messages = self.messages().into_iter().map(|message| {
            format!(
                "{} {}",
                if message.sent { "sent" } else { "received" },
                crate::text::abridged(&message.body.to_string(), 100)
            )
        });
        let addresses =
            self.signs().filter_map(|(_, sign)| sign.address()).map(|url| format!("went to {url}"));
        calls
            .take(EVIDENCE_LISTED)
            .chain(messages.take(EVIDENCE_LISTED))
            .chain(addresses.take(EVIDENCE_LISTED))
            .collect()
    }
}

/// A page cancels a write that a later one replaces, sends a failed one again, or mends one that was
/// refused for a stale token or revision.
fn replaces(later: &Request, failed: &Request) -> bool {
    path_of(&later.url) == path_of(&failed.url)
        && (matches!(failed.status, None | Some(401 | 403 | 409 | 412 | 419 | 429))
            || later.sent_text() == failed.sent_text())
}
