//! Tokens that an app makes or is given: where they stand, and a set that finds them again.

use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::Regex;
use rustc_hash::FxHashMap;

use super::names::{SESSION_NAME, TOKEN_NAME, is_session_cookie, is_token_header, is_token_name};
use super::placeholders::variable_name;
use crate::streams::{Body, Headers, Request};
use crate::text;

/// A shorter value may turn up elsewhere by chance.
pub const SHORTEST_TOKEN: usize = 12;
const LONGEST_TOKEN: usize = 8_192;
/// A word of letters alone must be this long not to be taken for language.
const SHORTEST_WITHOUT_DIGITS: usize = 20;
/// What `encodeURIComponent` escapes.
const URL_COMPONENT: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Each shape captures a name and a value. `NAME` stands for the name of a token or a session.
const SHAPES: [&str; 11] = [
    r#"(?:^|[?&#;])(NAME)=([^&#\s"';\\]+)"#,
    r#"(?:"|[{,(]\s*)(NAME)"?\s*:\s*"((?:[^"\\]|\\.)+)""#,
    r#"(?:["']|[{,(]\s*)(NAME)["']?\s*:\s*'([^']+)'"#,
    r#"(?:"|[{,]\s*)(NAME)"?\s*:\s*([0-9]+)(?-u:\b)"#,
    // JSON or GraphQL inside a JSON string.
    r#"(?:\\"|[{,(]\s*|\\n\s*)(NAME)(?:\\+")?\s*:\s*\\+"([^"\\]+)"#,
    r#"name="(NAME)"\r?\n\r?\n([^\r\n]+)"#,
    r#"name="(NAME)"[^<>]{0,80}? (?:value|content)="([^"]+)""#,
    r"(?-u:\b)(Bearer) ([a-z0-9_.~+/=-]{12,})",
    r"://()[^/:@\s]+:([^/@\s]+)@",
    r"()((?-i:eyJ)[a-z0-9_-]{6,}\.[a-z0-9_-]{6,}\.[a-z0-9_-]*)",
    // As a log line says it.
    r#"(?:^|[ \t"'])(NAME)(?: is |: ?| = |=)([a-z0-9_.~+/=-]{12,})"#,
];
const IN_PROSE: usize = SHAPES.len() - 1;

static FIELD: LazyLock<Regex> = LazyLock::new(|| {
    let name = format!("{TOKEN_NAME}|{SESSION_NAME}");
    text::pattern(&format!("(?i){}", SHAPES.join("|").replace("NAME", &name)))
});

/// A value that stands where only a credential would.
pub struct TokenField<'a> {
    pub name: &'a str,
    pub value: &'a str,
    pub span: Range<usize>,
}

pub fn fields_in(text: &str) -> impl Iterator<Item = TokenField<'_>> {
    let has_any = (text.contains(['=', ':'])
        || ["earer ", "eyJ", " is "].iter().any(|sign| text.contains(sign)))
        && FIELD.is_match(text);
    has_any.then(|| FIELD.captures_iter(text)).into_iter().flatten().filter_map(|found| {
        let groups = found.iter().skip(1).enumerate();
        let ((group, name), (_, value)) =
            groups.filter_map(|(group, part)| Some((group, part?))).next_tuple()?;
        let (name, span, value) = (name.as_str(), value.range(), value.as_str());
        let is_certain = group / 2 != IN_PROSE
            && (name.is_empty() || name.eq_ignore_ascii_case("bearer") || is_token_name(name));
        let name = match name {
            "" if value.starts_with("eyJ") => "token",
            "" => "password",
            name => name,
        };
        (is_certain || looks_made_up(value)).then_some(TokenField { name, value, span })
    })
}

/// As opposed to a translation of the word "password", a path or an address.
fn looks_made_up(value: &str) -> bool {
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    let is_a_phrase = value.contains(['.', '_', '-']) && !has(u8::is_ascii_digit);
    value.len() >= SHORTEST_TOKEN
        && (has(u8::is_ascii_digit) || value.len() >= SHORTEST_WITHOUT_DIGITS && !is_a_phrase)
        && !value.contains(char::is_whitespace)
        && !["/", "%2F", "http"].iter().any(|start| value.starts_with(start))
}

/// A token to be masked from now on.
#[derive(Clone, Debug)]
pub struct Token {
    /// Its variable. A cookie with no telling name has none, and is only masked.
    pub name: Option<String>,
    pub value: String,
}

impl Token {
    pub fn named(name: &str, value: &str) -> Self {
        Self { name: Some(variable_name(name)), value: value.into() }
    }

    /// In what the app sends, every long value with such a name counts.
    pub fn all_sent_in(text: &str) -> impl Iterator<Item = Self> {
        fields_in(text).map(|field| Self::named(field.name, field.value))
    }

    /// An answer may as well hold the words of a form.
    fn all_received_in(text: &str) -> impl Iterator<Item = Self> {
        let fields = fields_in(text).filter(|field| looks_made_up(field.value));
        fields.map(|field| Self::named(field.name, field.value))
    }

    fn all_in_headers(headers: &Headers) -> Vec<Self> {
        let mut tokens = Vec::new();
        for (name, value) in headers {
            if name.eq_ignore_ascii_case("cookie") {
                tokens.extend(value.split(';').filter_map(Self::of_cookie));
            } else if name.eq_ignore_ascii_case("set-cookie") {
                tokens.extend(value.split(';').take(1).filter_map(Self::of_cookie));
            } else if is_token_header(name) {
                // What comes before a space is the scheme.
                tokens.push(Self::named(name, value.rsplit(' ').next().unwrap_or_default()));
            } else if name.eq_ignore_ascii_case("location") {
                tokens.extend(Self::all_sent_in(value));
            }
        }
        tokens
    }

    fn of_cookie(pair: &str) -> Option<Self> {
        let (name, value) = pair.trim().split_once('=')?;
        let value = value.trim_matches('"');
        match is_session_cookie(name) {
            true => Some(Self::named(name, value)),
            false => looks_made_up(value).then(|| Self { name: None, value: value.into() }),
        }
    }
}

/// How much of a request has been searched for tokens.
#[derive(Default)]
pub struct Scanned {
    has_begun: bool,
    header_bytes: usize,
    has_answer: bool,
    messages: u64,
}

impl Scanned {
    pub fn of(request: &Request) -> Self {
        let Some(exchange) = &request.exchange else { return Self::default() };
        let headers = exchange.request_headers.iter().chain(&exchange.response_headers);
        Self {
            has_begun: true,
            header_bytes: headers.map(|(_, value)| value.len()).sum(),
            has_answer: exchange.response_body.is_some(),
            messages: exchange.dropped_messages + exchange.messages.len() as u64,
        }
    }

    pub fn new_tokens_in(&self, request: &Request) -> Vec<Token> {
        let (now, mut tokens) = (Self::of(request), Vec::new());
        if !self.has_begun {
            tokens.extend(Token::all_sent_in(&request.url));
        }
        let Some(exchange) = &request.exchange else { return tokens };
        if now.header_bytes != self.header_bytes {
            tokens.extend(Token::all_in_headers(&exchange.request_headers));
            tokens.extend(Token::all_in_headers(&exchange.response_headers));
        }
        // Scripts and styles are full of such names, and hold no session's tokens.
        let is_data = request.is_call() || request.kind == "document";
        let sent = exchange.request_body.iter().filter(|_| !self.has_begun);
        let answer = exchange.response_body.iter().filter(|_| is_data && !self.has_answer);
        let messages = exchange.messages.iter().rev().take((now.messages - self.messages) as usize);
        let received = answer.chain(messages.map(|message| &message.body));
        tokens.extend(sent.filter_map(Body::text).flat_map(Token::all_sent_in));
        tokens.extend(received.filter_map(Body::text).flat_map(Token::all_received_in));
        tokens
    }
}

/// Finds any number of tokens in one pass, by their first bytes.
#[derive(Default)]
pub(super) struct TokenSet(FxHashMap<[u8; SHORTEST_TOKEN], Vec<Token>>);

fn start_of(bytes: &[u8]) -> Option<[u8; SHORTEST_TOKEN]> {
    bytes.first_chunk().map(|start| start.map(|byte| byte.to_ascii_lowercase()))
}

impl TokenSet {
    /// Says whether it is new.
    pub fn insert(&mut self, Token { name, value }: Token) -> bool {
        let is_known = self.at_start_of(value.as_bytes()).is_some_and(|own| own.value == value);
        if is_known || value.len() > LONGEST_TOKEN || value.contains([' ', '•']) {
            return false;
        }
        let plain = percent_decode_str(&value).decode_utf8_lossy().replace("\\/", "/");
        let encoded = utf8_percent_encode(&plain, URL_COMPONENT).to_string();
        let mut is_new = false;
        for value in [value, plain.replace('/', "\\/"), plain, encoded] {
            let Some(start) = start_of(value.as_bytes()) else { continue };
            let alike = self.0.entry(start).or_default();
            if alike.iter().all(|own| own.value != value) {
                let place = alike.partition_point(|own| own.value.len() > value.len());
                alike.insert(place, Token { name: name.clone(), value });
                is_new = true;
            }
        }
        is_new
    }

    fn at_start_of(&self, bytes: &[u8]) -> Option<&Token> {
        self.0.get(&start_of(bytes)?)?.iter().find(|token| {
            let start = bytes.get(..token.value.len());
            start.is_some_and(|start| start.eq_ignore_ascii_case(token.value.as_bytes()))
        })
    }

    pub fn find_in(&self, text: &str) -> Vec<(Range<usize>, &Token)> {
        let (mut found, mut at) = (Vec::new(), 0);
        while !self.0.is_empty() && at + SHORTEST_TOKEN <= text.len() {
            let rest = &text.as_bytes()[at..];
            at += match self.at_start_of(rest) {
                Some(token) => {
                    found.push((at..at + token.value.len(), token));
                    token.value.len()
                }
                None if rest[SHORTEST_TOKEN - 1] == b' ' => SHORTEST_TOKEN,
                None => 1,
            };
        }
        found
    }
}
