//! Most of a record's JSON is the names of its fields. In the database each common stretch of those is two bytes: a
//! control character, which JSON never has unescaped, and a printable one. Plain JSON therefore reads as itself.
//!
//! A phrase's code is its line's number in `abbreviations.txt`. So lines may be added at the end, with a new stored
//! format, and none may be changed.

use std::{borrow::Cow, ops::RangeInclusive, sync::LazyLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use serde::Serialize;

const FIRST_BYTES: RangeInclusive<u8> = 1..=8;
const SECOND_BYTES: RangeInclusive<u8> = b'!'..=b'~';
const CODES_FOR_A_FIRST_BYTE: usize = (*SECOND_BYTES.end() - *SECOND_BYTES.start() + 1) as usize;

static PHRASES: LazyLock<Vec<&str>> = LazyLock::new(|| include_str!("abbreviations.txt").lines().collect());
static FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::ContiguousNFA)).prefilter(false);
    builder.build(&*PHRASES).expect("the phrases are few enough")
});

/// A record as it is stored.
pub(super) fn abbreviated(record: &impl Serialize) -> serde_json::Result<String> {
    let json = serde_json::to_string(record)?;
    let mut stored = String::with_capacity(json.len() / 2);
    FINDER.replace_all_with(&json, &mut stored, |found, _, stored| {
        let line = found.pattern().as_usize();
        stored.push(char::from(FIRST_BYTES.start() + (line / CODES_FOR_A_FIRST_BYTE) as u8));
        stored.push(char::from(SECOND_BYTES.start() + (line % CODES_FOR_A_FIRST_BYTE) as u8));
        true
    });
    Ok(stored)
}

/// The JSON of a stored record. A code that stands for nothing is left as it is, and so fails as JSON.
pub(super) fn expand(stored: &str) -> Cow<'_, str> {
    let mut json = String::new();
    let mut copied_to = 0;
    for (at, code) in stored.as_bytes().windows(2).enumerate() {
        if let Some(phrase) = phrase(code[0], code[1]) {
            json.reserve(if copied_to == 0 { 3 * stored.len() } else { 0 });
            json.push_str(&stored[copied_to..at]);
            json.push_str(phrase);
            copied_to = at + 2;
        }
    }
    if copied_to == 0 { stored.into() } else { (json + &stored[copied_to..]).into() }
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
    fn every_phrase_has_a_code() {
        assert!(PHRASES.len() <= FIRST_BYTES.count() * CODES_FOR_A_FIRST_BYTE);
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
            prop_assert_eq!(expand(&abbreviated(&record).unwrap()).into_owned(), record.to_string());
        }
    }
}
