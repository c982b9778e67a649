//! Words as people type them: in any case, with or without accents and apostrophes.

use std::collections::HashMap;

use regex::Regex;
use unicode_normalization::char::{decompose_canonical, is_combining_mark};

const ENGLISH_FILLERS: &str = "a about am an and any are as at be been but by can cant could did do does dont for from \
    get had has have hello hi how i id if im in into is it its ive just know like me my need no not of on or our please \
    should so some that the their them then there these they this to trying us want was we were what whats when where \
    which who why will with would you your";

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

/// Its words. Chinese and Japanese put no spaces between them, so there each pair of characters stands for one.
pub fn searchable_words(text: &str) -> impl Iterator<Item = &str> {
    words(text).flat_map(|word| {
        let is_unspaced = !word.is_ascii() && word.contains(|letter| matches!(letter, '\u{3040}'..='\u{9fff}'));
        let starts = word.char_indices().map(|(at, _)| at);
        let pairs = starts.clone().zip(starts.skip(2).chain([word.len()])).map(|(start, end)| &word[start..end]);
        is_unspaced.then_some(pairs).into_iter().flatten().chain((!is_unspaced).then_some(word))
    })
}

/// Whether `text` has one of the words of a space-separated list.
pub fn has_word(text: &str, list: &str) -> bool {
    words(text).any(|word| is_among(word, list))
}

/// Whether a space-separated list has this very word.
pub fn is_among(word: &str, list: &str) -> bool {
    list.contains(word) && list.split(' ').any(|listed| listed == word)
}

/// Whether a folded word is an English one that says nothing of a topic.
pub fn is_filler(word: &str) -> bool {
    is_among(word, ENGLISH_FILLERS)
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
