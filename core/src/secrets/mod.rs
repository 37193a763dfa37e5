//! Keeps secrets out of everything that leaves a session.

mod mask;

use std::borrow::Cow;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};

pub use self::mask::Mask;
use crate::text;

pub const DOTS: &str = "••••";

/// A value shorter than this is masked only as a whole word.
const SHORT: usize = 6;
/// Of a longer value, such as a key file, this much is matched in every encoding and the rest as it
/// is.
const ENCODED_CHARS: usize = 256;

/// The names of fields that carry credentials.
const TOKEN_NAME: &str = r"[a-z0-9_.-]*?(?:pass(?:word|wd|code|phrase)|pwd|secret|token|api[-_]?key|access[-_]?key|private[-_]?key|authorization|credentials?|signature|session[-_]?id|jwt|cvv|cvc)(?:[-_]?(?:key|confirm(?:ation)?)|[0-9])?|auth|pass|sig|otp|pin";

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"\{\{secret:([A-Za-z0-9_]+)\}\}"));
static TOKEN_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(&format!(
        concat!(
            r#"(?i)(?<lead>(?:^|[?&#;])(?<name>{0})=)(?<value>[^&#\s"';\\]+)"#,
            r#"|(?<json>(?:"(?:{0})"|[{{,]\s*(?:{0}))\s*:\s*)(?:"(?:[^"\\]|\\.)+"|'[^']+'|[0-9]+)"#,
            r#"|(?<nested>\\"(?:{0})\\"\s*:\s*\\")[^"\\]+"#,
            r#"|(?<part>name="(?:{0})"\r?\n\r?\n)[^\r\n]+"#,
            r#"|(?<bearer>(?-u:\b)Bearer )[a-z0-9_.~+/=-]{{12,}}"#,
            r#"|(?<login>://[^/:@\s]+:)(?<password>[^/@\s]+)(?<at>@)"#,
        ),
        TOKEN_NAME
    ))
});

/// How a secret is named in a command.
pub fn placeholder(name: &str) -> String {
    format!("{{{{secret:{name}}}}}")
}

/// The names in each `{{secret:NAME}}` of a text.
pub fn names_in(text: &str) -> Vec<&str> {
    if !text.contains("{{secret:") {
        return Vec::new();
    }
    PLACEHOLDER.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str())).collect()
}

pub fn replace_placeholders(text: &str, with: impl Fn(&str) -> String) -> Cow<'_, str> {
    if !text.contains("{{secret:") {
        return text.into();
    }
    PLACEHOLDER.replace_all(text, |found: &Captures| with(&found[1]))
}

pub fn is_token_name(name: &str) -> bool {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(&format!("(?i)^(?:{TOKEN_NAME})$")));
    NAME.is_match(name)
}

/// Whether a cookie may sign somebody in, as opposed to `theme=dark`, whose value would be masked
/// all over.
pub fn is_credential(cookie: &str, value: &str) -> bool {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(r"(?i)sess|sid|auth|login|[cx]srf"));
    value.len() >= 12 || is_token_name(cookie) || NAME.is_match(cookie)
}

/// The credentials in a URL, with names for them.
pub fn in_url(url: &str) -> Vec<(String, String)> {
    let found = TOKEN_FIELD.captures_iter(url).filter_map(|found| {
        let value = found.name("value").or(found.name("password"))?.as_str();
        Some((found.name("name").map_or("password", |name| name.as_str()).into(), value.into()))
    });
    found.collect()
}

#[derive(Default)]
pub struct Secrets {
    /// The longest first, so that no secret is left half masked by a shorter one.
    known: Vec<Secret>,
    revision: usize,
    /// The first letters of a password that is being typed. They are too short to stay masked for
    /// good.
    beginnings: Vec<Secret>,
}

struct Secret {
    name: String,
    value: String,
    /// Only seen in a field, perhaps half typed, so it holds no claim on its name.
    is_unnamed: bool,
    encodings: Option<Regex>,
}

impl Secrets {
    /// Remembers a value, and returns its variable: `wanted_name` in capitals, numbered if that is
    /// taken.
    pub fn learn(&mut self, wanted_name: &str, value: &str) -> String {
        let base = variable_name(wanted_name);
        let numbered = (1..).map(|n| if n == 1 { base.clone() } else { format!("{base}_{n}") });
        let mut free =
            numbered.filter(|name| self.value_of(name).is_none_or(|taken| taken == value));
        let name = free.next().unwrap_or_default();
        if self.value_of(&name).is_none() {
            self.known.retain(|secret| !(secret.is_unnamed && secret.value == value));
            self.insert(name.clone(), value, false);
        }
        name
    }

    /// Frees a name whose value turned out to be only the start of a password.
    pub fn unname(&mut self, name: &str) {
        self.known.retain(|secret| secret.name != name || secret.value.len() >= SHORT);
        for secret in self.known.iter_mut().filter(|secret| secret.name == name) {
            secret.is_unnamed = true;
        }
    }

    /// Masks a value from now on, without naming it.
    pub fn mask_unnamed(&mut self, value: &str) {
        if !self.known.iter().any(|secret| secret.value == value) {
            // The first letters of a password being typed would mask half the app.
            self.known.retain(|secret| {
                !(secret.is_unnamed
                    && secret.value.len() < SHORT
                    && value.starts_with(&secret.value))
            });
            self.insert(String::new(), value, true);
        }
    }

    /// For an app that logs a password at each key. An empty text ends that.
    pub fn expect_typing(&mut self, password: &str) {
        let ends = password.char_indices().map(|(at, c)| at + c.len_utf8()).take(SHORT - 1);
        let secret = |value: &str| Secret {
            name: String::new(),
            value: value.into(),
            is_unnamed: true,
            encodings: encodings(value),
        };
        self.beginnings = ends.map(|end| secret(&password[..end])).collect();
        self.beginnings.reverse();
    }

    /// For a log line as it arrives.
    pub fn hide_beginnings(&self, text: &mut String) {
        if self.beginnings.iter().any(|beginning| beginning.replace(text, DOTS).is_some()) {
            // Whole secrets first, since one that has lost its beginning would no longer be known.
            let hidden = self.hide_values(text).into_owned();
            *text = self
                .beginnings
                .iter()
                .fold(hidden, |text, beginning| beginning.replace(&text, DOTS).unwrap_or(text));
        }
    }

    fn insert(&mut self, name: String, value: &str, is_unnamed: bool) {
        // Cleaning drops a whole escape sequence, which its characters' encodings cannot match.
        if let Cow::Owned(cleaned) = text::clean(value) {
            self.mask_unnamed(&cleaned);
        }
        if !value.trim().is_empty() {
            let place = self.known.partition_point(|secret| secret.value.len() > value.len());
            self.revision += 1;
            self.known.insert(
                place,
                Secret { name, value: value.into(), is_unnamed, encodings: encodings(value) },
            );
        }
    }

    pub fn value_of(&self, name: &str) -> Option<&str> {
        self.named().find(|secret| secret.name == name).map(|secret| secret.value.as_str())
    }

    pub fn name_of(&self, value: &str) -> Option<&str> {
        self.named().find(|secret| secret.value == value).map(|secret| secret.name.as_str())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.named().map(|secret| secret.name.as_str())
    }

    fn named(&self) -> impl Iterator<Item = &Secret> {
        self.known.iter().filter(|secret| !secret.is_unnamed)
    }

    /// Grows whenever something new is masked.
    pub fn revision(&self) -> usize {
        self.revision
    }

    pub fn appear_in(&self, text: &str) -> bool {
        self.hide_values(text) != text
    }

    /// Puts `{{secret:NAME}}` where a secret stands, for the recorder to write as a variable.
    pub fn as_placeholders(&self, text: &str) -> String {
        let replace = |text: &str| {
            let stand_in = |secret: &Secret| {
                placeholder(if secret.is_unnamed { "PASSWORD" } else { &secret.name })
            };
            // Private-use marks keep one secret from matching inside another's placeholder.
            let mark =
                |at: usize| char::from_u32(0xf0000 + at as u32).unwrap_or_default().to_string();
            let secrets = || self.known.iter().enumerate();
            let marked = secrets().fold(text.to_owned(), |text, (at, secret)| {
                secret.replace(&text, &mark(at)).unwrap_or(text)
            });
            secrets().fold(marked, |text, (at, secret)| text.replace(&mark(at), &stand_in(secret)))
        };
        if self.known.is_empty() || !self.appear_in(text) {
            return text.into();
        }
        let mut kept = PLACEHOLDER.find_iter(text);
        PLACEHOLDER
            .split(text)
            .map(|plain| replace(plain) + kept.next().map_or("", |found| found.as_str()))
            .collect()
    }

    /// Puts `${NAME}` where a secret stands in a line of a script.
    pub fn as_variables(&self, line: &str) -> String {
        if !self.appear_in(line) {
            return line.into();
        }
        let Ok(words) = crate::script::split(line) else { return self.hide_values(line).into() };
        // The command and its keywords are our own words, which a password may happen to equal.
        let shows_secret =
            |word: &&crate::commands::Word| word.quoted && self.appear_in(&word.text);
        words.iter().rev().filter(shows_secret).fold(line.into(), |mut line: String, word| {
            let hidden = replace_placeholders(&self.as_placeholders(&word.text), |name| {
                format!("${{{name}}}")
            })
            .into_owned();
            line.replace_range(word.span.clone(), &text::quote(&hidden));
            line
        })
    }

    /// Masks known values only.
    pub fn hide_values<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.known
            .iter()
            .fold(text.into(), |text, secret| secret.replace(&text, DOTS).map_or(text, Cow::Owned))
    }

    /// Masks known values in a JSON document's strings. Its numbers may equal a PIN by chance.
    pub fn hide_in_json(&self, json: String) -> String {
        static STRING: LazyLock<Regex> = LazyLock::new(|| text::pattern(r#""(?:[^"\\]|\\.)*""#));
        if !self.appear_in(&json) {
            return json;
        }
        let hidden = |found: &Captures| match serde_json::from_str::<String>(&found[0]) {
            Ok(string) if self.appear_in(&string) => {
                serde_json::Value::from(self.hide_values(&string)).to_string()
            }
            _ => found[0].to_owned(),
        };
        STRING.replace_all(&json, hidden).into_owned()
    }

    /// Masks known values, and fields that look like tokens.
    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let text = self.hide_values(text);
        if !(text.contains(['=', ':']) || text.contains("earer ")) || !TOKEN_FIELD.is_match(&text) {
            return text;
        }
        let masked = TOKEN_FIELD.replace_all(&text, |found: &Captures| match found.name("json") {
            Some(lead) => format!("{}\"{DOTS}\"", lead.as_str()),
            None => {
                let part = |name| found.name(name).map_or("", |part| part.as_str());
                [
                    part("lead"),
                    part("nested"),
                    part("part"),
                    part("bearer"),
                    part("login"),
                    DOTS,
                    part("at"),
                ]
                .concat()
            }
        });
        masked.into_owned().into()
    }

    pub fn masked<T: Mask>(&self, mut value: T) -> T {
        value.mask(self);
        value
    }
}

impl Secret {
    fn replace(&self, text: &str, with: &str) -> Option<String> {
        let Some(encodings) = &self.encodings else {
            return text.contains(&self.value).then(|| text.replace(&self.value, with));
        };
        let whole_word_only = self.value.chars().count() < SHORT;
        let (mut replaced, mut copied) = (String::new(), 0);
        for found in encodings.find_iter(text).filter(|found| !found.is_empty()) {
            if !whole_word_only || stands_alone(&text[..found.start()], &text[found.end()..]) {
                replaced.extend([&text[copied..found.start()], with]);
                copied = found.end();
            }
        }
        (copied > 0).then(|| replaced + &text[copied..])
    }
}

fn stands_alone(before: &str, after: &str) -> bool {
    // `%22` and `\n` end in a letter or digit, yet separate words.
    let after_escape = matches!(before.as_bytes(), [.., b'%', _, _] | [.., b'\\', _]);
    (after_escape || !before.ends_with(char::is_alphanumeric))
        && !after.starts_with(char::is_alphanumeric)
}

/// Matches a value however each of its characters is escaped for JSON, a URL or HTML, also twice
/// over.
fn encodings(value: &str) -> Option<Regex> {
    const BACKSLASH: &str = r"(?:\\|%(?:25)*5[cC])";
    let mut source = String::new();
    for (place, c) in value.trim().chars().enumerate() {
        let plain = regex::escape(c.encode_utf8(&mut [0; 4]));
        if c.is_ascii_alphanumeric() || place >= ENCODED_CHARS {
            source.push_str(&plain);
            continue;
        }
        let percent: String =
            c.encode_utf8(&mut [0; 4]).bytes().map(|byte| format!("%(?:25)*{byte:02x}")).collect();
        let unicode: String = c
            .encode_utf16(&mut [0; 2])
            .iter()
            .map(|unit| format!("{BACKSLASH}+u{unit:04x}"))
            .collect();
        let other = match c {
            // Spaces are collapsed and control characters removed on the way to a screen.
            _ if c.is_whitespace() || text::is_unsafe(c) => format!(r"|\+|{BACKSLASH}+[bfnrt]| ?"),
            '&' | '<' | '>' | '"' | '\'' => "|&(?:amp|lt|gt|quot|apos|#x?[0-9a-f]+);".into(),
            _ => String::new(),
        };
        source.push_str(&format!("(?:{BACKSLASH}*(?:(?i-u:{percent}|{unicode})|{plain}{other}))"));
    }
    Regex::new(&source).ok()
}

fn variable_name(wanted_name: &str) -> String {
    let mut words =
        wanted_name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.join("_").to_uppercase();
    match name.chars().next() {
        None => "PASSWORD".into(),
        Some(first) if first.is_ascii_digit() || name.starts_with("AD_") => {
            format!("SECRET_{name}")
        }
        Some(_) => name,
    }
}
