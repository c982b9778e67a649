//! What kind of thing a later message is: an answer, a new topic, an aside, or nothing much.

use std::sync::LazyLock;

use regex::Regex;

use super::replies::{accepts_offer, alters_value, is_courtesy, is_greeting, yes_or_no};
use crate::domain::Offer;

const MOST_WORDS_OF_A_BARE_ANSWER: usize = 2;
/// Fewer words than this are an answer, whatever they look like.
const WORDS_FOR_A_TOPIC: usize = 3;
/// Up to about this many words, a message leans on what was said before it.
const WORDS_FOR_A_WHOLE_REQUEST: usize = 8;
/// A longer "word" is a sentence in a script that puts no spaces between words.
const LONGEST_WORD_BYTES: usize = 19;

fn word_count(text: &str) -> usize {
    text.split_whitespace().count()
}

/// Words, as against numbers, ids and addresses.
fn plain_words(text: &str) -> impl Iterator<Item = &str> {
    let is_plain =
        |word: &&str| word.contains(char::is_alphabetic) && !word.contains(|c: char| c.is_ascii_digit() || c == '@');
    text.split_whitespace().filter(is_plain)
}

/// Only a greeting, numbers or punctuation.
pub fn says_nothing(text: &str) -> bool {
    // Some scripts put no spaces between words.
    (text.is_ascii() && plain_words(text).next().is_none()) || is_greeting(text)
}

/// A mere answer, such as "yes" or a number, which says nothing of whose business it is.
pub fn only_answers(text: &str) -> bool {
    let words = plain_words(text).take(WORDS_FOR_A_WHOLE_REQUEST).count();
    let is_brief = words < WORDS_FOR_A_TOPIC && plain_words(text).all(|word| word.len() <= LONGEST_WORD_BYTES);
    is_brief || is_courtesy(text) || (words < WORDS_FOR_A_WHOLE_REQUEST && yes_or_no(text).is_some())
}

pub fn could_be_a_topic(text: &str) -> bool {
    word_count(text) >= WORDS_FOR_A_TOPIC && !is_courtesy(text)
}

/// Long enough to be worked later, without the conversation around it.
pub fn is_a_whole_request(text: &str) -> bool {
    word_count(text) >= WORDS_FOR_A_WHOLE_REQUEST
}

/// Short enough to be about the last request, as "And INV-7?" is.
pub fn is_short_follow_up(text: &str) -> bool {
    word_count(text) <= WORDS_FOR_A_WHOLE_REQUEST
}

/// A yes or a no, with nothing of substance beside it.
pub fn bare_answer(text: &str) -> Option<bool> {
    yes_or_no(text).filter(|_| word_count(text) <= MOST_WORDS_OF_A_BARE_ANSWER)
}

pub fn declines(text: &str) -> bool {
    yes_or_no(text) == Some(false)
}

/// A no, or a thank-you that is no yes: the customer asks for nothing more.
pub fn lets_it_rest(text: &str) -> bool {
    match yes_or_no(text) {
        Some(agrees) => !agrees,
        None => is_courtesy(text),
    }
}

/// Consent in the offer's own words, with each of its values either whole or left out.
pub fn repeats_offer(text: &str, question: &str, offer: &Offer) -> bool {
    accepts_offer(text, question, &offer.shown) && !offer.shown_texts().iter().any(|value| alters_value(text, value))
}

/// Splits "INV-7. Also, the app crashes" into the answer and the aside.
pub fn split_aside(text: &str) -> Option<(&str, &str)> {
    static MARKER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)(?:[.!?;,]|\band)\s+(?:also|btw|by the way|another thing|one more thing)\b[,:]?")
            .expect("a valid pattern")
    });
    let marker = MARKER.find(text)?;
    let answer = text[..marker.start()].trim();
    let aside = text[marker.end()..].trim();
    (word_count(answer) > 0 && word_count(aside) >= WORDS_FOR_A_TOPIC).then_some((answer, aside))
}
