//! Word features: TF-IDF over words, pairs of words, and runs of three and four letters.

use std::collections::HashMap;

use crate::{domain::TRIAGED_BYTES, embed::strip_noise};

/// A stable hash (FNV-1a), so that a fit does not depend on the run.
pub(super) fn hash(units: impl IntoIterator<Item = char>) -> u64 {
    units.into_iter().fold(0xcbf2_9ce4_8422_2325, |hash, unit| (hash ^ u64::from(unit)).wrapping_mul(0x100_0000_01b3))
}

/// Each feature of a text with its damped count. The lowest bit tells letters from words.
pub(super) struct Features(Vec<(u64, f32)>);

impl Features {
    pub fn of(text: &str) -> Features {
        let text = strip_noise(&text[..text.floor_char_boundary(TRIAGED_BYTES)]).to_lowercase().replace('\'', "");
        let mut found = Vec::new();
        let mut previous = None;
        let mut letters = Vec::new();
        for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
            letters.clear();
            // One invoice number is as good as another.
            letters.extend([' '].into_iter().chain(word.chars()).chain([' ']).map(|c| match c {
                '0'..='9' => '0',
                other => other,
            }));
            let whole = hash(word.chars());
            found.push(whole << 1);
            found.extend(previous.replace(whole).map(|previous| (previous.rotate_left(17) ^ whole) << 1));
            found.extend(letters.windows(3).chain(letters.windows(4)).map(|run| hash(run.iter().copied()) << 1 | 1));
        }
        found.sort_unstable();
        Features(found.chunk_by(|a, b| a == b).map(|same| (same[0], 1.0 + (same.len() as f32).ln())).collect())
    }
}

/// For each feature, the texts that have it and its weight there.
pub(super) struct Index {
    postings: HashMap<u64, Vec<(u32, f32)>>,
    texts: usize,
}

impl Index {
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Index {
        let mut index = Index { postings: HashMap::new(), texts: 0 };
        for text in texts {
            for (feature, count) in Features::of(text).0 {
                index.postings.entry(feature).or_default().push((index.texts as u32, count));
            }
            index.texts += 1;
        }
        // In order, because a sum of floats depends on it.
        let mut postings: Vec<_> = index.postings.iter_mut().collect();
        postings.sort_unstable_by_key(|(feature, _)| **feature);
        let mut squares = vec![[0.0_f32; 2]; index.texts];
        for (feature, holders) in &mut postings {
            let rarity = rarity(holders.len(), index.texts);
            for (text, weight) in holders.iter_mut() {
                *weight *= rarity;
                squares[*text as usize][family(**feature)] += *weight * *weight;
            }
        }
        for (feature, holders) in postings {
            for (text, weight) in holders {
                *weight /= (2.0 * squares[*text as usize][family(*feature)]).sqrt();
            }
        }
        index
    }

    /// The cosine with each indexed text, words and letters counting half each. Texts before `first` get 0.
    pub fn similarities(&self, features: &Features, first: usize) -> Vec<f32> {
        let mut squares = [0.0_f32; 2];
        let weighted = features.0.iter().map(|&(feature, count)| {
            let holders = self.postings.get(&feature).map_or(&[][..], Vec::as_slice);
            let weight = count * rarity(holders.len(), self.texts);
            squares[family(feature)] += weight * weight;
            (family(feature), weight, holders)
        });
        let weighted: Vec<_> = weighted.collect();
        let mut similarities = vec![0.0; self.texts];
        let sums = similarities.as_mut_slice();
        for (family, weight, holders) in weighted {
            let weight = weight / (2.0 * squares[family]).sqrt();
            let skipped = if first == 0 { 0 } else { holders.partition_point(|(text, _)| (*text as usize) < first) };
            for &(text, theirs) in &holders[skipped..] {
                sums[text as usize] += weight * theirs;
            }
        }
        similarities
    }
}

fn family(feature: u64) -> usize {
    (feature & 1) as usize
}

fn rarity(holders: usize, texts: usize) -> f32 {
    ((1 + texts) as f32 / (1 + holders) as f32).ln() + 1.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn similarity_is_a_cosine_that_survives_case_and_typos() {
        let index = Index::of(["I can't reset my password", "Where is the invoice?", "!!!"]);
        let same = index.similarities(&Features::of("i CANT reset my password!"), 0);
        assert!((same[0] - 1.0).abs() < 1e-5 && same[1] < 0.05 && same[2] == 0.0, "{same:?}");
        let misspelt = index.similarities(&Features::of("pasword"), 0);
        assert!(misspelt[0] > 0.1 && misspelt[1] == 0.0, "{misspelt:?}");
    }
}
