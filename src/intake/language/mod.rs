//! Names a message's language.
//!
//! Common words decide, because trigram models are slow and guess wildly on one sentence. Trigrams only break ties,
//! and name the languages that have no word list.

mod vocabulary;

use std::sync::LazyLock;

use unicode_normalization::UnicodeNormalization;
use whatlang::{Detector, Lang, Script};

use self::vocabulary::{ISO_CODES, LANGUAGES};
use super::words::{Lexicon, fold};

const ENGLISH: u32 = 1;
/// Marks a vote that rests only on a word's accents.
const BY_LETTERS: u32 = 1 << 31;
const SAMPLE_BYTES: usize = 1000;

/// Each word and each letter beyond ASCII, with a bit for every language that uses it.
static LEXICONS: LazyLock<(Lexicon, Lexicon)> = LazyLock::new(|| {
    let (mut words, mut letters) = (Lexicon::default(), Lexicon::default());
    for (index, (_, own_letters, own_words)) in LANGUAGES.iter().enumerate() {
        own_letters.chars().for_each(|letter| letters.add(letter.encode_utf8(&mut [0; 4]), 1 << index));
        for word in own_words.split(' ') {
            words.add(word, 1 << index);
            // People leave accents out, but a short word without them is often another word.
            if !word.is_ascii() && word.chars().count() >= 3 {
                words.add(&fold(word), 1 << index);
            }
        }
    }
    (words, letters)
});

/// An ISO 639-1 code, or `None` when the text is too short to tell.
pub fn language(text: &str) -> Option<&'static str> {
    let sample = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
    let sample = if sample.is_ascii() { sample.to_ascii_lowercase() } else { sample.to_lowercase().nfc().collect() };
    let mut words: Vec<&str> = sample
        .split_whitespace()
        .filter(|token| !is_code(token))
        .flat_map(|token| token.split(|c: char| !c.is_alphabetic()))
        .filter(|word| !word.is_empty())
        .collect();
    let prose = if sample.is_ascii() { String::new() } else { words.join(" ") };
    words.sort_unstable();
    words.dedup();
    let votes: Vec<u32> = words.iter().map(|word| languages_of(word)).filter(|languages| *languages != 0).collect();
    let count = |with: u32, without: u32| votes.iter().filter(|vote| *vote & with != 0 && *vote & without == 0).count();

    // Words that English shares with a language say nothing about which of the two it is.
    let beats_english = |bit: u32| {
        // Names and loan words have accents too.
        let enough = if count(bit, ENGLISH | BY_LETTERS) > 0 { 2 } else { 4 };
        count(bit, ENGLISH) >= enough && count(bit, ENGLISH) > count(ENGLISH, bit)
    };
    let scores: [usize; LANGUAGES.len()] =
        std::array::from_fn(|index| if beats_english(1 << index) { count(1 << index, 0) } else { 0 });
    let best = scores.into_iter().max().unwrap_or(0);
    let english = count(ENGLISH, !ENGLISH);
    if let Some(language) = by_script(&prose, english, best) {
        return iso_code(language);
    }
    if best > 0 {
        let leaders = LANGUAGES.iter().zip(scores).filter(|(_, score)| *score == best).map(|(language, _)| language.0);
        // A few chance words in a long text point to a language that has no list.
        let unlisted = if best * 3 < words.len() { by_trigrams(&prose) } else { None };
        return iso_code(unlisted.or_else(|| break_tie(leaders.collect(), &sample))?);
    }
    let foreign = count(!ENGLISH, ENGLISH | BY_LETTERS);
    if english > foreign {
        return (words.len() >= 3).then_some("en");
    }
    iso_code(by_trigrams(&prose).or_else(|| by_one_word(&words, &sample).filter(|_| english == 0))?)
}

/// An address, a path or a reference, whose parts are no words.
fn is_code(token: &str) -> bool {
    let token = token.trim_matches(|c: char| c.is_ascii_punctuation() && c != '@');
    token.is_ascii() && token.contains(|c: char| c.is_ascii_digit() || "@/\\_=.".contains(c))
}

fn languages_of(word: &str) -> u32 {
    let (words, letters) = &*LEXICONS;
    match words.classes(word) {
        0 => {
            let special = word.matches(|c: char| !c.is_ascii()).map(|letter| letters.classes(letter));
            special.filter(|languages| *languages != 0).reduce(|a, b| a & b).map_or(0, |all| all | BY_LETTERS)
        }
        languages => languages,
    }
}

/// For text mostly outside the Latin alphabet. Cyrillic has word lists, which come first.
fn by_script(prose: &str, english_words: usize, best_score: usize) -> Option<Lang> {
    let foreign: String = prose.chars().filter(|c| matches!(c, ' ' | '\u{370}'..='\u{1dff}' | '\u{2c00}'..)).collect();
    // Bytes, since a Chinese character says as much as several letters.
    let bytes = foreign.len() - foreign.matches(' ').count();
    if bytes < 9 || bytes < 8 * english_words || bytes * 3 < prose.len() {
        return None;
    }
    let has = |letters: &str| foreign.contains(|c| letters.contains(c));
    match whatlang::detect_script(&foreign)? {
        Script::Cyrillic if best_score > 0 => None,
        Script::Cyrillic => by_trigrams(&foreign).or(Some(if has("іїєґ") { Lang::Ukr } else { Lang::Rus })),
        Script::Arabic if has("ٹڈڑںے") => Some(Lang::Urd),
        Script::Arabic => Some(if has("پچژگکی") { Lang::Pes } else { Lang::Ara }),
        Script::Devanagari => by_trigrams(&foreign).or(Some(Lang::Hin)),
        Script::Hebrew => Some(Lang::Heb),
        _ => whatlang::detect_lang(&foreign),
    }
}

fn by_trigrams(prose: &str) -> Option<Lang> {
    let accents = prose.chars().filter(|c| !c.is_ascii()).count();
    let found = (accents >= 2 && prose.len() >= 25).then(|| whatlang::detect(prose))??;
    found.is_reliable().then(|| found.lang())
}

/// One listed word is enough where nothing is English and the trigrams agree with it.
fn by_one_word(words: &[&str], sample: &str) -> Option<Lang> {
    let listed = words.iter().filter(|word| word.len() >= 3).map(|word| LEXICONS.0.classes(word));
    let hinted = listed.filter(|languages| languages & ENGLISH == 0).fold(0, |all, languages| all | languages);
    if hinted == 0 || words.len() < 3 {
        return None;
    }
    let guess = break_tie(LANGUAGES.iter().map(|language| language.0).collect(), sample)?;
    let index = LANGUAGES.iter().position(|language| language.0 == guess)?;
    (hinted & (1 << index) != 0).then_some(guess)
}

fn break_tie(leaders: Vec<Lang>, sample: &str) -> Option<Lang> {
    match leaders[..] {
        [only] => Some(only),
        _ => Detector::with_allowlist(leaders).detect_lang(sample),
    }
}

fn iso_code(language: Lang) -> Option<&'static str> {
    ISO_CODES.split(' ').find_map(|pair| pair.strip_prefix(language.code())?.strip_prefix(':'))
}
