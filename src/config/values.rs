//! Small values that are checked as they are read, so that their errors carry a line.

use std::{cmp::Reverse, time::Duration};

use regex::{Regex, RegexBuilder};
use serde::Deserialize;

/// A length of time, written as `"500ms"`, `"30s"`, `"5m"`, `"24h"` or `"30d"`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Span(pub Duration);

impl Span {
    pub const fn seconds(seconds: u64) -> Span {
        Span(Duration::from_secs(seconds))
    }
}

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        const CENTURY: Duration = Duration::from_hours(100 * 365 * 24);
        let days = jiff::SpanRelativeTo::days_are_24_hours();
        let span = text.parse::<jiff::Span>().and_then(|span| span.to_duration(days));
        let duration = span.and_then(Duration::try_from).ok().filter(|duration| *duration <= CENTURY);
        duration.map(Span).ok_or_else(|| format!("`{text}` is not a length of time such as \"30s\", \"5m\" or \"7d\""))
    }
}

/// A regular expression, or a list of plain words and phrases. Both ignore letter case.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "WrittenPattern")]
pub struct Pattern(pub Regex);

#[derive(Deserialize)]
#[serde(untagged, expecting = "a regular expression, or a list of words and phrases")]
enum WrittenPattern {
    Expression(String),
    Phrases(Vec<String>),
}

impl TryFrom<WrittenPattern> for Pattern {
    type Error = String;

    fn try_from(written: WrittenPattern) -> Result<Self, String> {
        let expression = match written {
            WrittenPattern::Expression(expression) => expression,
            WrittenPattern::Phrases(phrases) if phrases.is_empty() || phrases.iter().any(|it| it.trim().is_empty()) => {
                return Err("give at least one word or phrase, and no blank one".to_owned());
            }
            WrittenPattern::Phrases(mut phrases) => {
                // The first alternative that matches wins, and that should be the longest.
                phrases.sort_by_key(|phrase| Reverse(phrase.len()));
                let phrases: Vec<_> = phrases.iter().map(|phrase| however_typed(phrase)).collect();
                format!(r"\b{{start-half}}(?:{})(?:s|es|d|ed|ing)?\b{{end-half}}", phrases.join("|"))
            }
        };
        RegexBuilder::new(&expression).case_insensitive(true).build().map(Pattern).map_err(|error| error.to_string())
    }
}

/// Matches the phrase with any apostrophe or none, and with its words apart, hyphenated or joined.
fn however_typed(phrase: &str) -> String {
    let words = phrase.split([' ', '-']).filter(|word| !word.is_empty());
    let words: Vec<_> = words.map(|word| regex::escape(word).replace(['\'', '’'], "['’]?")).collect();
    words.join(r"[\s-]*")
}

/// One name, or a list of them.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "WrittenNames")]
pub struct Names(pub Vec<String>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "a name, or a list of names")]
enum WrittenNames {
    One(String),
    Several(Vec<String>),
}

impl TryFrom<WrittenNames> for Names {
    type Error = &'static str;

    fn try_from(written: WrittenNames) -> Result<Self, Self::Error> {
        match written {
            WrittenNames::One(name) => Ok(Names(vec![name])),
            WrittenNames::Several(names) if names.is_empty() => Err("give at least one name"),
            WrittenNames::Several(names) => Ok(Names(names)),
        }
    }
}

/// An `http` or `https` URL.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct WebUrl(pub url::Url);

impl TryFrom<String> for WebUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // The text is not repeated: it may hold a secret from the environment.
        let url = url::Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(WebUrl).ok_or("this is not a URL that starts with http:// or https://")
    }
}
