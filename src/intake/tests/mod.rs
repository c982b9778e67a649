mod cards;
mod languages;
mod mail;
mod properties;
mod text;

use super::{Cleaned, clean};
use crate::domain::TextFormat;

const MOST_BYTES: usize = 4000;
const QUESTION: &str = "Why was I charged twice?";

fn cleaned(raw: &str, format: TextFormat) -> Cleaned {
    clean(raw, format, MOST_BYTES).unwrap()
}

/// Asserts the same verdict on each of the texts between `|`, and lists all that get another.
#[track_caller]
pub fn judge<T: PartialEq + std::fmt::Debug>(verdict: impl Fn(&str) -> T, expected: T, texts: &str) {
    let wrong: Vec<_> =
        texts.split('|').map(|text| (text, verdict(text))).filter(|(_, got)| *got != expected).collect();
    assert!(wrong.is_empty(), "expected {expected:?}: {wrong:?}");
}
