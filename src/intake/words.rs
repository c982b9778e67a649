//! Words as people type them: in any case, with or without accents and apostrophes.

use std::collections::HashMap;

use regex::Regex;
use unicode_normalization::char::{decompose_canonical, is_combining_mark};

/// Lower case, without accents or apostrophes.
pub fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\'' | '’' | '`' | '´' => {}
            _ if c.is_ascii() => folded.push(c.to_ascii_lowercase()),
            'ß' => folded.push_str("ss"),
            'ł' | 'Ł' => folded.push('l'),
            _ => decompose_canonical(c, |c| folded.extend(c.to_lowercase().filter(|c| !is_combining_mark(*c)))),
        }
    }
    folded
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Whether `text` has one of the words of a space-separated list.
pub fn has_word(text: &str, list: &str) -> bool {
    words(text).any(|word| is_among(word, list))
}

/// Whether a space-separated list has this very word.
pub fn is_among(word: &str, list: &str) -> bool {
    list.contains(word) && list.split(' ').any(|listed| listed == word)
}

/// One of Baton's own patterns, with ASCII's word boundaries and classes.
pub fn ascii_pattern(expression: &str) -> Regex {
    Regex::new(&format!("(?-u){expression}")).expect("a valid pattern")
}

/// Words or phrases, each with the set of classes it belongs to, as bits.
#[derive(Default)]
pub struct Lexicon(HashMap<Box<str>, u32>);

impl Lexicon {
    pub fn add(&mut self, entry: &str, classes: u32) {
        *self.0.entry(entry.into()).or_default() |= classes;
    }

    /// Zero for an unknown entry.
    pub fn classes(&self, entry: &str) -> u32 {
        self.0.get(entry).copied().unwrap_or(0)
    }
}
