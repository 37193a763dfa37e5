//! Keeps secrets out of everything that leaves a session.
//!
//! Masking and recording are two decisions. A secret is masked wherever it may be meant, and
//! becomes a variable only where it cannot be a coincidence.

mod mask;
mod names;
mod placeholders;
mod secret;
mod tokens;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

pub use self::mask::Mask;
pub use self::names::{SecretKind, is_credential, is_token_header, is_token_name};
use self::placeholders::{around_placeholders, variable_name};
pub use self::placeholders::{names_in, placeholder, replace_placeholders};
use self::secret::Secret;
use self::tokens::TokenSet;
pub use self::tokens::{SHORTEST_TOKEN, Scanned, Token, fields_in as token_fields_in};
use crate::text;

pub const DOTS: &str = "••••";

#[derive(Default)]
pub struct Secrets {
    known: Vec<Secret>,
    tokens: TokenSet,
    /// The bodies of mocks. A token that a user has made up for one is no secret.
    invented: Vec<String>,
    /// The password that is being typed key by key.
    typing: String,
    revision: usize,
}

impl Secrets {
    /// Remembers a value, and returns its variable: `wanted_name` in capitals, numbered if that is
    /// taken. `was_shown` says that the app showed the value before it was entered.
    pub fn learn(&mut self, wanted_name: &str, value: &str, was_shown: bool) -> String {
        let base = variable_name(wanted_name);
        let numbered = (1..).map(|n| if n == 1 { base.clone() } else { format!("{base}_{n}") });
        let mut free =
            numbered.filter(|name| self.value_of(name).is_none_or(|taken| taken == value));
        let name = free.next().unwrap_or_default();
        match self.known.iter().position(|own| own.name.is_none() && own.value == value) {
            _ if self.value_of(&name).is_some() => {}
            Some(unnamed) => self.known[unnamed].name = Some(name.clone()),
            None => {
                let is_common = self.known.iter().any(|own| own.value == value && own.is_common);
                self.insert(Some(name.clone()), value, was_shown || is_common);
            }
        }
        name
    }

    /// Masks a value from now on, without naming it.
    pub fn learn_unnamed(&mut self, value: &str, was_shown: bool) {
        if !self.covers(value) {
            self.insert(None, value, was_shown);
        }
    }

    pub fn learn_tokens(&mut self, tokens: impl IntoIterator<Item = Token>) {
        for token in tokens {
            let is_no_token = self.covers(&token.value)
                || self.invented.iter().any(|body| body.contains(&token.value));
            self.revision += usize::from(!is_no_token && self.tokens.insert(token));
        }
    }

    pub fn note_invented(&mut self, body: &str) {
        self.invented.push(body.into());
    }

    /// Whether a value is a known secret, or the beginning of one.
    pub fn covers(&self, value: &str) -> bool {
        value.is_empty() || self.known.iter().any(|secret| secret.value.starts_with(value))
    }

    /// Frees the name of a value that turned out to be only half typed.
    pub fn unname(&mut self, value: &str) {
        for secret in self.known.iter_mut().filter(|secret| secret.value == value) {
            secret.name = None;
        }
    }

    /// For an app that logs a password at each key. An empty text ends that.
    pub fn expect_typing(&mut self, password: &str) {
        password.clone_into(&mut self.typing);
    }

    /// For a log line as it arrives.
    pub fn hide_beginnings(&self, text: &mut String) {
        let mut spans = secret::beginnings(&self.typing, 1, text, secret::stands_alone);
        if !spans.is_empty() {
            spans.extend(self.secret_spans(text));
            *text = dot_out(text, spans).into_owned();
        }
    }

    fn insert(&mut self, name: Option<String>, value: &str, was_shown: bool) {
        if value.trim().is_empty() {
            return;
        }
        self.known.retain(|secret| secret.name.is_some() || !value.starts_with(&secret.value));
        self.known.push(Secret::new(name, value, was_shown));
        // Cleaning drops a whole escape sequence, which its characters' encodings cannot match.
        if let Cow::Owned(cleaned) = text::clean(value) {
            self.known.push(Secret::new(None, &cleaned, was_shown));
        }
        self.revision += 1;
    }

    pub fn value_of(&self, name: &str) -> Option<&str> {
        let found = self.known.iter().find(|secret| secret.name.as_deref() == Some(name));
        found.map(|secret| secret.value.as_str())
    }

    pub fn name_of(&self, value: &str) -> Option<&str> {
        let mut equal = self.known.iter().filter(|secret| secret.value == value);
        equal.find_map(|secret| secret.name.as_deref())
    }

    /// Grows whenever something new is masked.
    pub fn revision(&self) -> usize {
        self.revision
    }

    /// Whether a script must not hold this text as it is.
    pub fn are_spelled_in(&self, text: &str) -> bool {
        !self.variables_in(text).is_empty()
    }

    fn variables_in(&self, text: &str) -> Vec<(Range<usize>, &str)> {
        let secrets = self.known.iter().filter(|secret| secret.is_unmistakable());
        let secrets = secrets.flat_map(|secret| {
            let name = secret.name.as_deref().unwrap_or("PASSWORD");
            secret.spans_in_words(text).into_iter().map(move |span| (span, name))
        });
        let tokens = self.tokens.find_in(text).into_iter();
        secrets
            .chain(tokens.filter_map(|(span, token)| Some((span, token.name.as_deref()?))))
            .collect()
    }

    /// Puts `{{secret:NAME}}` where a secret stands that cannot be a coincidence, for the recorder
    /// to write as a variable.
    pub fn as_placeholders(&self, text: &str) -> String {
        around_placeholders(text, |plain| {
            let found = self.variables_in(plain).into_iter();
            splice(plain, found.map(|(span, name)| (span, placeholder(name))).collect()).into()
        })
    }

    /// The same for a line of a script, with `${NAME}`.
    pub fn as_variables(&self, line: &str) -> String {
        if !self.are_spelled_in(line) {
            return line.into();
        }
        let Ok(words) = crate::script::split(line) else { return self.hide_values(line).into() };
        // The command and its keywords are our own words, which a password may happen to equal.
        let shows_secret =
            |word: &&crate::commands::Word| word.quoted && self.are_spelled_in(&word.text);
        words.iter().rev().filter(shows_secret).fold(line.into(), |mut line: String, word| {
            let hidden = replace_placeholders(&self.as_placeholders(&word.text), |name| {
                format!("${{{name}}}")
            })
            .into_owned();
            line.replace_range(word.span.clone(), &text::quote(&hidden));
            line
        })
    }

    fn secret_spans(&self, text: &str) -> Vec<Range<usize>> {
        self.known.iter().flat_map(|secret| secret.spans_in_words(text)).collect()
    }

    fn value_spans(&self, text: &str) -> Vec<Range<usize>> {
        let mut spans = self.secret_spans(text);
        spans.extend(self.tokens.find_in(text).into_iter().map(|(span, _)| span));
        spans
    }

    /// Masks what was entered as a secret, and leaves the app's tokens.
    fn hide_entered<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut spans = self.secret_spans(text);
        spans.extend(self.known.iter().flat_map(|secret| secret.spans_as_value(text)));
        dot_out(text, spans)
    }

    /// Masks known values only.
    pub fn hide_values<'a>(&self, text: &'a str) -> Cow<'a, str> {
        dot_out(text, self.value_spans(text))
    }

    /// Masks known values in a JSON document's strings. Its numbers may equal a PIN by chance.
    pub fn hide_in_json(&self, json: String) -> String {
        static STRING: LazyLock<Regex> = LazyLock::new(|| text::pattern(r#""(?:[^"\\]|\\.)*""#));
        if self.value_spans(&json).is_empty() {
            return json;
        }
        let hidden = |found: &Captures| {
            let string = serde_json::from_str::<String>(&found[0]).unwrap_or_default();
            match self.hide_values(&string) {
                Cow::Owned(hidden) => serde_json::Value::from(hidden).to_string(),
                Cow::Borrowed(_) => found[0].to_owned(),
            }
        };
        STRING.replace_all(&json, hidden).into_owned()
    }

    /// Masks known values, and fields that look like tokens.
    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let fields = tokens::fields_in(text).map(|field| {
            let is_json_number = text[..field.span.start].trim_end().ends_with(':')
                && field.value.bytes().all(|byte| byte.is_ascii_digit());
            (field.span, if is_json_number { "\"••••\"" } else { DOTS })
        });
        splice(
            text,
            fields.chain(self.value_spans(text).into_iter().map(|span| (span, DOTS))).collect(),
        )
    }

    /// The same for logs and traffic, which are no words for a person.
    pub fn hide_in_data<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let hidden = self.hide(text);
        let spans = self.known.iter().flat_map(|secret| secret.spans_as_value(&hidden)).collect();
        match dot_out(&hidden, spans) {
            Cow::Owned(further) => further.into(),
            Cow::Borrowed(_) => hidden,
        }
    }

    pub fn masked<T: Mask>(&self, mut value: T) -> T {
        value.mask(self);
        value
    }
}

fn dot_out(text: &str, spans: Vec<Range<usize>>) -> Cow<'_, str> {
    splice(text, spans.into_iter().map(|span| (span, DOTS)).collect())
}

/// Spans that overlap become one, so that no secret is left half masked by another.
fn splice(text: &str, mut changes: Vec<(Range<usize>, impl AsRef<str>)>) -> Cow<'_, str> {
    if changes.is_empty() {
        return text.into();
    }
    changes.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
    let (mut spliced, mut copied) = (String::new(), 0);
    for (span, with) in changes {
        if span.start >= copied {
            spliced.extend([&text[copied..span.start], with.as_ref()]);
        }
        copied = copied.max(span.end);
    }
    (spliced + &text[copied..]).into()
}
