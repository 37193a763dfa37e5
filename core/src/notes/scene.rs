//! What an app did from one step to the next.

use super::sockets::{kind_of, messages};
use super::writes::{Tracking, is_call_or_page, site_of, tracking_of};
use super::{Call, PathPattern};
use crate::streams::{Descent, Millis, Request, SocketMessage};

/// What begins later than this after the last thing that a step did is not its doing.
pub(super) const FOLLOWS_WITHIN: Millis = 1_000;
/// A request that has been open for longer is not what anybody is waiting for.
const AWAITED_WITHIN: Millis = 20_000;
/// A body that has not ended this long after its headers is a stream, or is never read.
const BODY_WITHIN: Millis = 250;

/// Something that the device tells of, besides logs and requests.
#[derive(Clone, Debug, PartialEq)]
pub enum Sign {
    Address(String),
    Download,
}

impl Sign {
    pub fn address(&self) -> Option<&str> {
        if let Self::Address(url) = self { Some(url) } else { None }
    }
}

pub struct Scene<'a> {
    /// When the step began, and when the next did or now.
    pub from: Millis,
    pub until: Millis,
    /// The session's latest requests, also from before the step and after it.
    pub requests: &'a [&'a Request],
    /// The number in `requests` of the step's first, and of the next step's.
    pub own_requests: std::ops::Range<usize>,
    pub signs: &'a [&'a (Millis, Sign)],
    /// Where the app was before the step. Empty on a phone.
    pub address: &'a str,
    /// What the session has entered so far, squeezed.
    pub entered: &'a [String],
    pub is_secret: &'a dyn Fn(&str) -> bool,
}

impl Scene<'_> {
    pub(super) fn during(&self) -> &[&Request] {
        &self.requests[self.own_requests.clone()]
    }

    pub(super) fn messages(&self) -> Vec<&SocketMessage> {
        let mut messages = messages(self.requests);
        messages.retain(|message| (self.from..=self.until).contains(&message.at));
        messages
    }

    pub(super) fn signs(&self) -> impl DoubleEndedIterator<Item = &(Millis, Sign)> {
        self.signs.iter().copied().filter(|(at, _)| (self.from..=self.until).contains(at))
    }

    /// The requests that the step has led to, and when the last of them was over.
    pub(super) fn own(&self) -> (Vec<&Request>, Millis) {
        let (mut own, mut end) = (Vec::new(), self.from);
        for &request in self.during() {
            // A new page loads what it loads, whichever step led to it.
            let is_own = match request.descent {
                Descent::Input(_) => true,
                Descent::Unknown => request.at <= end + FOLLOWS_WITHIN,
                Descent::Load | Descent::Background => false,
            };
            if is_own && is_call_or_page(request) {
                end = end.max(request.answered_at().unwrap_or(request.at));
                own.push(request);
            }
        }
        (own, end)
    }

    pub(super) fn is_open(&self, request: &Request) -> bool {
        request.is_pending()
            && request.answered_at().is_none_or(|begun| self.until < begun + BODY_WITHIN)
    }

    /// The requests that the app needs before it can go on.
    pub(super) fn needed(&self) -> impl Iterator<Item = &Request> {
        self.requests.iter().copied().filter(|request| {
            (request.is_call() || matches!(&*request.kind, "script" | "document" | "stylesheet"))
                && request.descent != Descent::Background
                && request.at + AWAITED_WITHIN > self.until
                && tracking_of(request, self.address) != Tracking::Yes
        })
    }

    /// When the last request that the app needs was answered.
    pub fn last_answer_at(&self) -> Option<Millis> {
        self.needed().filter_map(Request::answered_at).max()
    }

    pub fn last_message_at(&self) -> Option<Millis> {
        self.messages().last().map(|message| message.at)
    }

    pub fn is_loading(&self, except: &[PathPattern]) -> bool {
        self.needed().any(|request| {
            self.is_open(request) && !except.iter().any(|path| path.matches(&request.url))
        })
    }

    /// Whether a request that this very step has led to is still open.
    pub fn is_working(&self) -> bool {
        self.own().0.iter().any(|request| self.is_open(request))
    }

    pub fn has_own_answer(&self) -> bool {
        self.own().0.iter().any(|request| request.status.is_some() && !request.failed())
    }

    pub fn is_loading_scripts(&self, page: &str) -> bool {
        self.needed().any(|request| {
            request.kind == "script"
                && request.is_pending()
                && site_of(&request.url) == site_of(page)
        })
    }

    pub fn has_answered(&self, call: &Call) -> bool {
        self.needed().any(|request| {
            call.matches(request)
                && request.answered_at() >= Some(self.from)
                && !self.is_open(request)
        })
    }

    pub fn last_received_at(&self, kind: &str) -> Option<Millis> {
        let mut messages = self.messages().into_iter();
        messages.rfind(|message| !message.sent && kind_of(message) == kind).map(|last| last.at)
    }
}
