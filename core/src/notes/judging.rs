//! Says whether a noted effect has come in a scene, and else what came instead.

use itertools::Itertools;

use super::sockets::{is_error, kind_of};
use super::writes::{is_write, outcome_of};
use super::{Effect, Outcome, Scene, Sign};
use crate::streams::{Descent, Request};

const EVIDENCE_LISTED: usize = 5;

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
                self.judge_write(*outcome, |write| call.matches(write))
            }
            Effect::Socket { sent, answer } => self.judge_exchange(sent, answer.as_deref()),
            Effect::Address(path) => met_if(
                self.signs()
                    .any(|(_, sign)| matches!(sign, Sign::Address(url) if path.matches(url))),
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
                        && write.descent == Descent::Background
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

    fn judge_write(&self, wanted: Outcome, is_it: impl Fn(&Request) -> bool) -> Judgement {
        let writes: Vec<&Request> =
            self.during().iter().copied().filter(|request| is_it(request)).collect();
        if writes.iter().any(|write| self.is_open(write)) {
            return Judgement::UnderWay;
        }
        // A page cancels a request that a later one replaces, or tries a failed one again.
        let is_made_good =
            |place: usize| writes[place + 1..].iter().any(|later| later.url == writes[place].url);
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
        let calls =
            self.during().iter().filter(|request| request.is_call() || request.kind == "document");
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
