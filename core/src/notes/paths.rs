//! The path of an address, with `*` for each part that varies.

use std::fmt;

use itertools::Itertools;

use crate::streams::path_of;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PathPattern(String);

/// The path, and after it a route that an app keeps in the fragment.
fn route_of(url: &str) -> String {
    let fragment = url.split_once('#').map_or("", |(_, fragment)| fragment);
    match fragment.starts_with(['/', '!']) {
        true => format!("{}#{}", path_of(url), fragment.split('?').next().unwrap_or_default()),
        false => path_of(url).into(),
    }
}

fn is_plain(part: &str) -> bool {
    let is_version = part.strip_prefix('v').is_some_and(|number| number.parse::<u8>().is_ok());
    let is_word = |c: char| c.is_ascii_alphabetic() || "-_.#!:$~".contains(c);
    // An id of letters alone changes its case far more often than any name does.
    let humps = part
        .as_bytes()
        .windows(2)
        .filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    is_version
        || part.trim_start_matches('@').chars().all(is_word)
            && humps.count() * 5 <= part.len().max(5)
            && part.len() <= 60
}

impl PathPattern {
    /// `is_data` knows the parts that came from the user or the server, however plain they look.
    pub fn of(url: &str, is_data: impl Fn(&str) -> bool) -> Self {
        let route = route_of(url);
        Self(
            route
                .split('/')
                .map(
                    |part| {
                        if part.is_empty() || is_plain(part) && !is_data(part) { part } else { "*" }
                    },
                )
                .join("/"),
        )
    }

    pub(super) fn read(written: &str) -> Option<Self> {
        written.starts_with('/').then(|| Self(written.into()))
    }

    pub fn matches(&self, url: &str) -> bool {
        let route = route_of(url);
        let mut pairs = self.0.split('/').zip_longest(route.split('/'));
        pairs.all(|pair| {
            pair.both().is_some_and(|(own, part)| own == part || own == "*" && !part.is_empty())
        })
    }

    /// The same as a regular expression for a path, in the dialect that JavaScript shares.
    pub fn as_regex(&self) -> String {
        format!("^{}$", regex::escape(&self.0).replace(r"\*", "[^/]+"))
    }
}

impl fmt::Display for PathPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
