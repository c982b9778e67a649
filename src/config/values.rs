//! Small values that are checked as they are read, so that their errors carry a line.

use std::time::Duration;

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

/// A regular expression that ignores letter case.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(pub Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, regex::Error> {
        RegexBuilder::new(&text).case_insensitive(true).build().map(Pattern)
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
