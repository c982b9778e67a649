//! The words of a desk's examples, for reading a text with typing slips or with some words of another language.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::{Captures, Regex};

use crate::intake::words::{fold, words};

/// A longer text has enough words that are spelt rightly.
const LONGEST_RESPELLED: usize = 400;
/// A word that only one example has may itself be a slip.
const USES_OF_A_SURE_WORD: usize = 2;
/// In a shorter word, a wrong or an extra letter usually makes another real word.
const LETTERS_FOR_ANY_SLIP: usize = 5;
const KNOWN_WORDS_FOR_A_MIX: usize = 3;

/// How often each word is used.
pub(super) struct Vocabulary(BTreeMap<String, usize>);

impl Vocabulary {
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vocabulary {
        let mut uses = BTreeMap::new();
        for text in texts {
            for word in words(&fold(text)) {
                *uses.entry(word.to_owned()).or_default() += 1;
            }
        }
        Vocabulary(uses)
    }

    /// Whether at least half of the text's words are the desk's, whatever language the rest is in.
    pub fn knows_most_of(&self, text: &str) -> bool {
        let text = fold(text);
        let is_known = |word: &&str| self.0.get(*word).is_some_and(|uses| *uses >= USES_OF_A_SURE_WORD);
        let (known, unknown): (Vec<&str>, Vec<&str>) =
            words(&text).filter(|word| word.chars().all(char::is_alphabetic)).partition(is_known);
        known.len() >= KNOWN_WORDS_FOR_A_MIX.max(unknown.len())
    }

    /// The text with each unknown word replaced by a known one that is a single slip away. `None` if there is none.
    pub fn respelled(&self, text: &str) -> Option<String> {
        static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)\b[a-z]{3,}\b").expect("a valid pattern"));
        if text.len() > LONGEST_RESPELLED {
            return None;
        }
        let respelled =
            WORD.replace_all(text, |word: &Captures<'_>| self.intended(&word[0]).unwrap_or(&word[0]).to_owned());
        (respelled != text).then(|| respelled.into_owned())
    }

    fn intended(&self, typed: &str) -> Option<&str> {
        if self.0.contains_key(typed) {
            return None;
        }
        let is_meant = |word: &str| {
            let keeps_every_letter = typed.chars().all(|letter| word.contains(letter));
            word.starts_with(&typed[..1])
                && (typed.len() >= LETTERS_FOR_ANY_SLIP || keeps_every_letter)
                && strsim::osa_distance(typed, word) == 1
        };
        let near = self.0.iter().filter(|(word, uses)| **uses >= USES_OF_A_SURE_WORD && is_meant(word));
        near.max_by_key(|(_, uses)| **uses).map(|(word, _)| word.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vocabulary() -> Vocabulary {
        Vocabulary::of(["my parcel came late", "the parcel came late", "my cup is chipped", "the cup"])
    }

    #[test]
    fn one_slip_is_mended_in_a_word_that_the_examples_agree_on() {
        assert_eq!(vocabulary().respelled("my pracel cme ltae!").as_deref(), Some("my parcel came late!"));
        for text in ["my cap", "my prcael", "my cup is chiped", "Pracel Street"] {
            assert_eq!(vocabulary().respelled(text), None, "{text}");
        }
    }

    #[test]
    fn a_mix_of_languages_needs_half_its_words_known() {
        assert!(vocabulary().knows_most_of("hola, my parcel came muy tarde 1234"));
        assert!(!vocabulary().knows_most_of("hola, my parcel no ha llegado"));
    }
}
