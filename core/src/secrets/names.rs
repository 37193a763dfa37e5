//! The names that fields, headers and cookies have when they hold a secret.

use std::sync::LazyLock;

use regex::Regex;

use crate::text;

/// The names of fields that carry credentials.
pub(super) const TOKEN_NAME: &str = concat!(
    r"[a-z0-9_.-]*?(?:pass(?:word|wd|code|phrase)|pwd|secret|token|(?:api|access|private)[-_]?key",
    r"|authorization|credentials?|signature|session[-_]?id|[cx]srf|jwt|cvv|cvc)",
    r"(?:[-_]?(?:key|confirm(?:ation)?)|[0-9])?|auth|pass|sig|otp|pin",
);
/// These also name plain things, so only a value that looks made up is a token.
pub(super) const SESSION_NAME: &str = r"[a-z0-9_.-]*?(?:session|sess|[-_.]sid)|sid";
/// A label with more words is a sentence, which may only mention a password.
const LONGEST_LABEL: usize = 8;

pub fn is_token_name(name: &str) -> bool {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(&format!("(?i)^(?:{TOKEN_NAME})$")));
    NAME.is_match(name)
}

pub fn is_token_header(name: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(&format!("(?i)^(?:{TOKEN_NAME}|{SESSION_NAME}|.*(?:cookie|-auth|-key))$"))
    });
    // A WebSocket's key is a nonce, and an idempotency key is the id of what is being made.
    let lowered = name.to_ascii_lowercase();
    NAME.is_match(name)
        && !["sec-websocket", "access-control", "idempotency"]
            .iter()
            .any(|word| lowered.contains(word))
}

pub(super) fn is_session_cookie(name: &str) -> bool {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(r"(?i)sess|sid|auth|login|[cx]srf"));
    is_token_name(name) || NAME.is_match(name)
}

/// Whether a cookie may sign somebody in, as opposed to `theme=dark`, whose value would be masked
/// all over.
pub fn is_credential(cookie: &str, value: &str) -> bool {
    value.len() >= 12 || is_session_cookie(cookie)
}

/// What a field's label, name or id says that it is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SecretKind {
    Token,
    OneTimeCode,
    Password,
}

impl SecretKind {
    /// The name must end in the telling word: "Password hint" asks for no password.
    pub fn named(name: &str) -> Option<Self> {
        static KINDS: LazyLock<Regex> = LazyLock::new(|| {
            text::pattern(concat!(
                r"(?:^| )(?:([a-z]*pass ?(?:word|wd|code|phrase)|pwd|pw|pin|secret|cvv|cvc)",
                r"|(t?otp|2 ?fa|mfa|(?:one time|verification|verify|security|auth[a-z]*|sms|login",
                r"|recovery|backup|digit|factor) (?:pass)?code)",
                r"|(token|(?:api|access|private|secret|licen[cs]e) ?key))",
                r"(?: (?:again|confirm[a-z]*|repeat|field|input|box|text|edit|code|digit|character",
                r"|required|optional|of|[0-9]+))*$",
            ))
        });
        let words = words_of(name);
        let is_a_search = matches!(words.first().map(String::as_str), Some("search" | "filter"));
        if words.len() > LONGEST_LABEL || is_a_search {
            return None;
        }
        let joined = words.join(" ");
        let group = KINDS.captures(&joined)?.iter().skip(1).position(|group| group.is_some())?;
        Some([Self::Password, Self::OneTimeCode, Self::Token][group])
    }

    /// For a question, in which the word may stand anywhere.
    pub fn is_asked_for_in(question: &str) -> bool {
        let words = words_of(question);
        (0..words.len())
            .any(|end| Self::named(&words[end.saturating_sub(2)..=end].join(" ")).is_some())
    }
}

/// Splits `newPassword2`, `new_password_2` and "New password (2):" alike.
fn words_of(name: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"[0-9]+|\p{Lu}?\p{Ll}+|\p{L}+"));
    WORD.find_iter(name).map(|word| word.as_str().to_lowercase()).collect()
}
