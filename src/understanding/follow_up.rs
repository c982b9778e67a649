//! What kind of thing a later message is: an answer, a new topic, an aside, or nothing much.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    clauses::{clauses, is_question, separate_clauses, starts_a_question},
    replies::{is_courtesy, is_greeting, yes_or_no},
};
use crate::intake::words::{ascii_pattern, fold, has_word, words};

/// Fewer words than this are an answer, whatever they look like.
const WORDS_FOR_A_TOPIC: usize = 3;
/// Up to about this many words, a message leans on what was said before it.
const WORDS_FOR_A_WHOLE_REQUEST: usize = 8;
/// A longer "word" is a sentence in a script that puts no spaces between words.
const LONGEST_WORD_BYTES: usize = 19;

const PRONOUNS: &str = "it its that this they them those";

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

/// "I have a problem with my bill" says what it is about, and not yet what is wanted.
pub fn only_announces(text: &str) -> bool {
    static ANNOUNCEMENT: LazyLock<Regex> = LazyLock::new(|| {
        let what = r"((a|an|some|quick) (problem|issue|question|query|trouble)|need (some )?help|help me)";
        ascii_pattern(&format!(r"^([a-z,!]+ ){{0,5}}{what} (with|about|on|regarding)( [a-z]+){{1,3}}[.!? ]*$"))
    });
    ANNOUNCEMENT.is_match(&fold(text))
}

pub fn could_be_a_topic(text: &str) -> bool {
    word_count(text) >= WORDS_FOR_A_TOPIC && !is_courtesy(text)
}

/// The first few clauses of a message of several that could each be a request by itself.
pub fn possible_requests(text: &str) -> Vec<&str> {
    const MOST_CLAUSES: usize = 3;
    let is_a_request = |clause: &&str| {
        clause.len() < text.trim().len() && could_be_a_topic(clause) && names_a_topic(clause) && !takes_back(clause)
    };
    separate_clauses(text).into_iter().filter(is_a_request).take(MOST_CLAUSES).collect()
}

/// Long enough to be worked later, without the conversation around it.
pub fn is_a_whole_request(text: &str) -> bool {
    word_count(text) >= WORDS_FOR_A_WHOLE_REQUEST
}

/// Short enough to be about the last request, as "And INV-7?" is.
pub fn is_short_follow_up(text: &str) -> bool {
    word_count(text) <= WORDS_FOR_A_WHOLE_REQUEST
}

/// "How long is it?", "and yearly?": a short question that names nothing that it could be about.
pub fn leans_on_the_last(text: &str) -> bool {
    let folded = fold(text);
    let goes_on = ["and ", "what about ", "how about ", "or "].iter().any(|opening| folded.starts_with(opening));
    let names_too_little = has_word(&folded, PRONOUNS) || word_count(text) <= WORDS_FOR_A_TOPIC;
    is_short_follow_up(text) && (goes_on || (names_too_little && is_question(text)))
}

/// "Does it cost more?", "when does the new one come?".
pub fn points_back(text: &str) -> bool {
    let text = fold(text);
    has_word(&text, PRONOUNS) || has_word(&text, "one")
}

/// "How do I cancel it?" asks for a way, and takes nothing back.
pub fn asks_how(text: &str) -> bool {
    static HOW: LazyLock<Regex> = LazyLock::new(|| ascii_pattern(r"\bhow (to|(do|can|would|should) (i|we))\b"));
    HOW.is_match(&fold(text))
}

/// "What next?", "go on".
pub fn asks_for_the_rest(text: &str) -> bool {
    static REST: LazyLock<Regex> = LazyLock::new(|| {
        let phrases = r"what next|whats next|what then|then what|now what|next|next steps?|go on|continue|more|tell me more|the rest|then|after that";
        ascii_pattern(&format!(r"^((ok|okay|done|and|so|please)[ ,.]+)*({phrases})( please)?[ ?.!]*$"))
    });
    REST.is_match(&fold(text))
}

/// "Wrong answer", "it's not in the list".
pub fn finds_fault(text: &str) -> bool {
    has_word(&fold(text), "wrong not isnt doesnt didnt useless")
}

/// A question that an article could answer, as "can you help me?" is not.
pub fn asks_about_a_topic(text: &str) -> bool {
    let is_a_call_for_help = is_short_follow_up(text) && has_word(&fold(text), "help question anyone someone");
    is_question(text) && names_a_topic(text) && !is_a_call_for_help
}

/// Whether it has a word of its own, as "and yearly?" has and "how long is it?" has not.
pub fn names_a_topic(text: &str) -> bool {
    const EMPTY_WORDS: &str = "a about an and are be by can could do does exactly for get how i in is it its last lasts long \
        many me much of on or roughly so soon take takes that the them then there they this those to usually was what whats \
        when where which who will would you";
    words(&fold(text)).any(|word| !has_word(word, EMPTY_WORDS))
}

/// "How long does it take?", with each of a title's first nouns and verbs in the place of "it".
pub fn with_each_subject(question: &str, title: &str) -> Vec<String> {
    const MOST_SUBJECTS: usize = 3;
    static PRONOUN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i-u)\b(it|that|this)\b").expect("a valid pattern"));
    let Some(pronoun) = PRONOUN.find(question) else { return Vec::new() };
    let (before, after) = (&question[..pronoun.start()], &question[pronoun.end()..]);
    let title = fold(title);
    let subjects = words(&title).filter(|word| names_a_topic(word) && *word != "your");
    subjects.take(MOST_SUBJECTS).map(|subject| format!("{before}the {subject}{after}")).collect()
}

/// Whether it is worded as a request or a question, and not as the answer to one.
pub fn asks_for_something(text: &str) -> bool {
    static REQUEST: LazyLock<Regex> = LazyLock::new(|| {
        ascii_pattern(r"\b(also|btw|by the way|instead|can you|could you|i (want|need|would like)|id like)\b")
    });
    is_question(text) || REQUEST.is_match(&fold(text))
}

/// A few words that are not worded as a request: "sorry, was on a call".
pub fn is_a_passing_remark(text: &str) -> bool {
    is_short_follow_up(text)
        && !asks_for_something(text)
        && !has_word(&fold(text), "my our please pls help")
        && !text.contains(|c: char| c.is_numeric() || c == '@')
}

/// "Change my phone instead".
pub fn replaces_request(text: &str) -> bool {
    has_word(&fold(text), "instead rather")
}

/// The "my phone" of "sorry, I meant my phone", and of "not my email, my phone".
pub fn what_was_meant(text: &str) -> Option<&str> {
    static MEANT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)(?-u:\b)(?:i meant?|not [^,.!]{1,30},) (.+?)(?:[,.!]| not |$)").expect("a valid pattern")
    });
    Some(MEANT.captures(text)?.get(1)?.as_str())
}

/// "Send it to my sister" is, and "change my phone" is not.
pub fn is_about_the_offer(text: &str) -> bool {
    has_word(&fold(text), "it that them only half")
}

/// "Please don't refund it", "cancel the refund".
pub fn takes_back(text: &str) -> bool {
    static NEGATIVE_COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        let commands = r"(^|[,.!] |\b(please|pls|actually|so|just|no|wait|you|to) )(dont|do not|cancel|stop|withdraw|scrap|undo|forget)\b";
        let wishes = r"\b(dont|do not|no longer) (want|need)\b";
        ascii_pattern(&format!("{commands}|{wishes}"))
    });
    static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
        ascii_pattern(
            r"\b(dont|do not) (forget|cancel|be|take|keep|make me|let|leave|know|understand|see|(want|need) to wait)\b|\bstop (making|telling|saying)\b",
        )
    });
    let text = fold(text);
    NEGATIVE_COMMAND.is_match(&text) && !HARMLESS.is_match(&text)
}

/// "Don't cancel it".
pub fn keeps_request(text: &str) -> bool {
    static KEEP: LazyLock<Regex> =
        LazyLock::new(|| ascii_pattern(r"\b(dont|do not) (want to )?(cancel|stop|withdraw|drop)\b"));
    KEEP.is_match(&fold(text))
}

/// Whether it speaks of the request with this title, by a pronoun or by one of the title's longer words.
pub fn refers_to(text: &str, title: &str) -> bool {
    const SHORTEST_WORD: usize = 4;
    let (text, title) = (fold(text), fold(title));
    has_word(&text, "it that this them request anything anymore")
        || words(&title).any(|word| word.len() >= SHORTEST_WORD && word != "your" && has_word(&text, word))
}

/// The question in "1001. How long will it take?".
pub fn question_beside_a_value(text: &str) -> Option<&str> {
    let clause = clauses(text).into_iter().skip(1).find(|clause| starts_a_question(&text[clause.span.clone()]))?;
    Some(text[clause.span.start..].trim())
        .filter(|question| !question.contains(|c: char| c.is_ascii_digit() || c == '@'))
}

/// Splits "yes, and change my phone too" at its first "and", or after its first sentence.
pub fn split_addition(text: &str) -> Option<(&str, &str)> {
    static JOINT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i-u)[,.!]?\s+(?:and|plus)\s|[.!]\s").expect("a valid pattern"));
    let joint = JOINT.find(text)?;
    Some((&text[..joint.start()], text[joint.start()..].trim_start_matches([',', '.', '!']).trim()))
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
