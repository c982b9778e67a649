//! Matching by words: BM25 over their stems.

use std::collections::{BTreeSet, HashMap};

use rust_stemmers::{Algorithm, Stemmer};

use crate::intake::words::{fold, is_filler, searchable_words};

/// BM25's `k1` and `b`, at their usual values.
const SATURATION: f32 = 1.2;
const BY_LENGTH: f32 = 0.75;
/// In a handful of passages no word looks rare. They are taken to stand among this many others.
const UNSEEN_ENTRIES: usize = 30;

pub(super) struct WordIndex {
    stemmer: Option<Stemmer>,
    /// The number of each stem.
    stems: HashMap<String, usize>,
    /// The number of the stem of each word that has been seen, which saves stemming it again. `None` for a filler.
    seen: HashMap<String, Option<usize>>,
    /// For each stem, the entries that have it, and how often.
    postings: Vec<Vec<(u32, u16)>>,
    /// How many words each entry has.
    lengths: Vec<u32>,
}

impl WordIndex {
    pub fn new(language: &str) -> WordIndex {
        let algorithm = match language {
            "en" => Some(Algorithm::English),
            "de" => Some(Algorithm::German),
            "es" => Some(Algorithm::Spanish),
            "fr" => Some(Algorithm::French),
            "it" => Some(Algorithm::Italian),
            "nl" => Some(Algorithm::Dutch),
            "pt" => Some(Algorithm::Portuguese),
            _ => None,
        };
        WordIndex {
            stemmer: algorithm.map(Stemmer::create),
            stems: HashMap::new(),
            seen: HashMap::new(),
            postings: Vec::new(),
            lengths: Vec::new(),
        }
    }

    pub fn entries(&self) -> usize {
        self.lengths.len()
    }

    /// Adds one entry that has the words of all these texts.
    pub fn add<'a>(&mut self, texts: impl IntoIterator<Item = &'a String>) {
        let (entry, mut length) = (self.entries() as u32, 0);
        for text in texts {
            for word in searchable_words(&fold(text)) {
                let Some(stem) = self.number_of(word) else { continue };
                match self.postings[stem].last_mut() {
                    Some((last, count)) if *last == entry => *count = count.saturating_add(1),
                    _ => self.postings[stem].push((entry, 1)),
                }
                length += 1;
            }
        }
        self.lengths.push(length);
    }

    fn number_of(&mut self, word: &str) -> Option<usize> {
        if let Some(known) = self.seen.get(word) {
            return *known;
        }
        let number = self.stem(word).map(|stem| {
            *self.stems.entry(stem).or_insert_with(|| {
                self.postings.push(Vec::new());
                self.postings.len() - 1
            })
        });
        self.seen.insert(word.to_owned(), number);
        number
    }

    fn stem(&self, word: &str) -> Option<String> {
        let stem = || self.stemmer.as_ref().map_or(word.into(), |stemmer| stemmer.stem(word)).into_owned();
        (!is_filler(word)).then(stem)
    }

    /// Each entry's BM25 score, as a share of the most that the query could score. The most counts one unknown word
    /// besides, so that a query of a single word is never a perfect match.
    pub fn matches(&self, query: &str) -> Vec<f32> {
        let query = fold(query);
        let stems: BTreeSet<String> = searchable_words(&query).filter_map(|word| self.stem(word)).collect();
        let holders = |stem: &String| self.stems.get(stem).map_or(&[][..], |number| &self.postings[*number]);
        let most = self.rarity(0) + stems.iter().map(|stem| self.rarity(holders(stem).len())).sum::<f32>();
        let usual_length =
            self.lengths.iter().map(|length| u64::from(*length)).sum::<u64>() as f32 / self.entries() as f32;
        let mut scores = vec![0.0; self.entries()];
        for holders in stems.iter().map(holders) {
            let weight = self.rarity(holders.len()) / most;
            for &(entry, count) in holders {
                let (count, length) = (f32::from(count), self.lengths[entry as usize] as f32 / usual_length);
                scores[entry as usize] +=
                    weight * count / (count + SATURATION * (1.0 - BY_LENGTH + BY_LENGTH * length));
            }
        }
        scores
    }

    fn rarity(&self, holders: usize) -> f32 {
        let others = self.entries() + UNSEEN_ENTRIES - holders;
        ((others as f32 + 0.5) / (holders as f32 + 0.5)).ln_1p()
    }
}
