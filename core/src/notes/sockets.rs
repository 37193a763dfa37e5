//! The messages of WebSockets, as far as their kinds can be told from outside.

use std::sync::LazyLock;

use regex::Regex;

use super::writes::tells_of_error;
use crate::streams::{Request, SocketMessage};
use crate::text;

/// A message's kind stands near its beginning.
const HEAD_BYTES: usize = 600;

/// All but heartbeats, in order of time.
pub(super) fn messages<'a>(requests: &[&'a Request]) -> Vec<&'a SocketMessage> {
    let sockets = requests.iter().filter(|request| request.kind == "websocket");
    let all = sockets.flat_map(|socket| &socket.exchange).flat_map(|exchange| &exchange.messages);
    let mut messages: Vec<_> = all.filter(|message| !is_heartbeat(message)).collect();
    messages.sort_by_key(|message| message.at);
    messages
}

fn is_heartbeat(message: &SocketMessage) -> bool {
    let is_beat = |word: &str| {
        ["ping", "pong", "hb", "heartbeat"].iter().any(|beat| word.eq_ignore_ascii_case(beat))
    };
    message.body.text().is_some_and(|text| text.len() <= 2 && text != "ok" || is_beat(text))
        || is_beat(kind_of(message))
}

/// The value of a field such as `type`, or the name at the head of a list.
pub(super) fn kind_of(message: &SocketMessage) -> &str {
    static KIND: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(concat!(
            r#"^[0-9]*\["([A-Za-z_:./-]{1,40})""#,
            r#"|"(?:[a-z]+_?)?(?:[tT]ype|event|action|op|method|command|kind|topic)"\s*:\s*"([A-Za-z_:./-]{1,40})""#,
        ))
    });
    let text = message.body.text().unwrap_or_default();
    let found = KIND.captures(&text[..text.floor_char_boundary(HEAD_BYTES)]);
    found.and_then(|found| found.get(1).or(found.get(2))).map_or("", |kind| kind.as_str())
}

pub(super) fn is_error(message: &SocketMessage) -> bool {
    let text =
        message.body.text().unwrap_or_default().trim_start_matches(|c: char| c.is_ascii_digit());
    // A list is an event or an acknowledgement, with what it has to say at its end.
    let payload =
        text.strip_prefix('[').and_then(|list| list.get(list.find('{')?..=list.rfind('}')?));
    kind_of(message).to_ascii_lowercase().contains("error")
        || tells_of_error(payload.unwrap_or(text))
}
