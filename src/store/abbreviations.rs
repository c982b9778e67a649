//! Most of a record's JSON is the names of its fields. In the database each common stretch of those is two bytes: a
//! control character, which JSON never has unescaped, and a printable one. Plain JSON therefore reads as itself.
//!
//! A phrase's code is its line's number in `abbreviations.txt`. So lines may be added at the end, with a new stored
//! format, and none may be changed.

use std::{
    cmp::Reverse,
    collections::HashMap,
    ops::RangeInclusive,
    sync::{Arc, LazyLock},
};

use serde::Serialize;

const FIRST_BYTES: RangeInclusive<u8> = 1..=8;
const SECOND_BYTES: RangeInclusive<u8> = b'!'..=b'~';
const CODES_FOR_A_FIRST_BYTE: usize = (*SECOND_BYTES.end() - *SECOND_BYTES.start() + 1) as usize;
/// No phrase is shorter.
const OPENING_BYTES: usize = 6;
/// Room for most records, so that their JSON need not be moved as it grows.
const USUAL_JSON_BYTES: usize = 4 << 10;

static PHRASES: LazyLock<Vec<&str>> = LazyLock::new(|| include_str!("abbreviations.txt").lines().collect());
/// The lines of the phrases that open with the same bytes, longest first.
static LINES_BY_OPENING: LazyLock<HashMap<&[u8], Vec<usize>>> = LazyLock::new(|| {
    let mut lines = Vec::from_iter(0..PHRASES.len());
    lines.sort_by_key(|line| Reverse(PHRASES[*line].len()));
    let mut by_opening: HashMap<_, Vec<_>> = HashMap::new();
    for line in lines {
        by_opening.entry(&PHRASES[line].as_bytes()[..OPENING_BYTES]).or_default().push(line);
    }
    by_opening
});

/// A phrase begins where a value ends, or where a record begins; the `Z` is that of a time. Ordinary text seldom has
/// these pairs, so it needs few lookups.
fn can_open_a_phrase(json: &[u8]) -> bool {
    matches!(json, [b'"', b',' | b':' | b']' | b'}', ..] | [b',' | b'{' | b'Z', b'"', ..] | [b'}', b',' | b']', ..])
}

/// A record as it is stored.
pub(super) fn abbreviated(record: &impl Serialize) -> serde_json::Result<Arc<str>> {
    let mut json = Vec::with_capacity(USUAL_JSON_BYTES);
    serde_json::to_writer(&mut json, record)?;
    Ok(str::from_utf8(&abbreviate(&json)).expect("phrases and their codes are ASCII").into())
}

fn abbreviate(json: &[u8]) -> Vec<u8> {
    let mut stored = Vec::with_capacity(json.len());
    // `uncopied` starts after the last phrase, and `rest` where the search has got to.
    let (mut uncopied, mut rest) = (json, json);
    while let [_, later @ ..] = rest {
        if can_open_a_phrase(rest)
            && let Some(line) = longest_phrase_opening(rest)
        {
            stored.extend_from_slice(&uncopied[..uncopied.len() - rest.len()]);
            stored.push(FIRST_BYTES.start() + (line / CODES_FOR_A_FIRST_BYTE) as u8);
            stored.push(SECOND_BYTES.start() + (line % CODES_FOR_A_FIRST_BYTE) as u8);
            rest = &rest[PHRASES[line].len()..];
            uncopied = rest;
        } else {
            rest = later;
        }
    }
    stored.extend_from_slice(uncopied);
    stored
}

fn longest_phrase_opening(json: &[u8]) -> Option<usize> {
    let lines = LINES_BY_OPENING.get(json.get(..OPENING_BYTES)?)?;
    lines.iter().copied().find(|line| json.starts_with(PHRASES[*line].as_bytes()))
}

/// The JSON of a stored record. A code that stands for nothing is left as it is, and so fails as JSON.
pub(super) fn expand(stored: &str) -> String {
    let mut json = String::with_capacity(stored.len() + USUAL_JSON_BYTES);
    let mut copied_to = 0;
    for (at, code) in stored.as_bytes().windows(2).enumerate() {
        if let Some(phrase) = phrase(code[0], code[1]) {
            json.push_str(&stored[copied_to..at]);
            json.push_str(phrase);
            copied_to = at + 2;
        }
    }
    json + &stored[copied_to..]
}

fn phrase(first: u8, second: u8) -> Option<&'static str> {
    if !FIRST_BYTES.contains(&first) || !SECOND_BYTES.contains(&second) {
        return None;
    }
    let (row, column) = (usize::from(first - FIRST_BYTES.start()), usize::from(second - SECOND_BYTES.start()));
    PHRASES.get(row * CODES_FOR_A_FIRST_BYTE + column).copied()
}

#[cfg(test)]
mod tests {
    use proptest::{
        collection::vec,
        prelude::*,
        sample::select,
        test_runner::{Config, RngSeed},
    };
    use serde_json::{Value, json};
    use sha2::{Digest, Sha256};

    use super::*;

    #[test]
    fn the_phrases_of_format_7_are_unchanged() {
        assert_eq!(hex::encode(&Sha256::digest(PHRASES[..367].join("\n"))[..8]), "94cb7ac55a8da67b");
    }

    #[test]
    fn every_phrase_has_a_code_that_reads_back() {
        for phrase in PHRASES.iter() {
            let code = abbreviate(phrase.as_bytes());
            assert_eq!((code.len(), expand(str::from_utf8(&code).unwrap())), (2, phrase.to_string()));
            assert!(phrase.is_ascii());
        }
    }

    #[test]
    fn names_shrink_and_a_customers_words_stay_as_they_are() {
        let record = json!({"id": "m1", "role": "customer", "author": "cus_1", "text": "Où est ma commande ?"});
        let stored = abbreviated(&record).unwrap();
        assert!(stored.contains("Où est ma commande ?") && !stored.contains("author"), "{stored:?}");
    }

    #[test]
    fn a_damaged_record_is_no_json() {
        for damaged in ["{\u{8}~}", "\"a\u{1}", "\"\u{1}é\""] {
            assert!(serde_json::from_str::<Value>(&expand(damaged)).is_err(), "{damaged:?}");
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_text_comes_back_as_it_was(
            parts in vec(prop_oneof![select(&PHRASES[..]).prop_map(str::to_owned), "[\\x00-\\x7fé]{0,6}"], 0..12),
        ) {
            let record = json!({"text": parts.concat(), "status": parts, parts.concat(): null});
            prop_assert_eq!(expand(&abbreviated(&record).unwrap()), record.to_string());
        }
    }
}
