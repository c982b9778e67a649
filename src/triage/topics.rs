//! Groups texts by what they are about, with no examples to learn from: average-linkage clustering.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
};

use rust_stemmers::{Algorithm, Stemmer};

use crate::{
    embed::Embedding,
    intake::words::{fold, is_filler, searchable_words},
};

/// Two groups are joined if their texts are at least this alike on average, by meaning or else by words. Both were
/// chosen on the training rows of BANKING77 and CLINC150.
const ALIKE_IN_MEANING: f32 = 0.4;
const ALIKE_IN_WORDS: f32 = 0.1;

/// The places of the texts, in groups. The largest group is first, and in each the most typical text.
pub(super) fn group(texts: &[&str], embeddings: &[Embedding]) -> Vec<Vec<usize>> {
    let likeness = likenesses(texts, embeddings);
    let least = if has_meanings(embeddings) { ALIKE_IN_MEANING } else { ALIKE_IN_WORDS };
    let mut groups = join_while_alike(likeness.clone(), least);
    for group in &mut groups {
        let members = group.clone();
        let typicality = |text: usize| members.iter().map(|other| likeness[text][*other]).sum::<f32>();
        group.sort_by_cached_key(|text| (Reverse((typicality(*text) * 1e3) as i64), *text));
    }
    groups.sort_by_key(|group| Reverse(group.len()));
    groups
}

/// How like each text is to each other one, by meaning or else by words. The diagonal is zero.
pub(super) fn likenesses(texts: &[&str], embeddings: &[Embedding]) -> Vec<Vec<f32>> {
    if has_meanings(embeddings) {
        pairwise(embeddings, |one, other| one.iter().zip(&**other).map(|(a, b)| a * b).sum())
    } else {
        pairwise(&weighted_words(texts), shared_weight)
    }
}

fn has_meanings(embeddings: &[Embedding]) -> bool {
    embeddings.iter().all(|embedding| !embedding.is_empty())
}

fn pairwise<T>(items: &[T], likeness: impl Fn(&T, &T) -> f32) -> Vec<Vec<f32>> {
    let mut matrix = vec![vec![0.0; items.len()]; items.len()];
    for (row, one) in items.iter().enumerate() {
        for (column, other) in items.iter().enumerate().take(row) {
            matrix[row][column] = likeness(one, other);
            matrix[column][row] = matrix[row][column];
        }
    }
    matrix
}

/// For each text, a unit vector of its stems, in which rare ones count for more.
fn weighted_words(texts: &[&str]) -> Vec<HashMap<String, f32>> {
    let stemmer = Stemmer::create(Algorithm::English);
    let stems_of = |text: &&str| -> BTreeSet<String> {
        let folded = fold(text);
        searchable_words(&folded).filter(|word| !is_filler(word)).map(|word| stemmer.stem(word).into_owned()).collect()
    };
    let stems: Vec<_> = texts.iter().map(stems_of).collect();
    let mut holders: HashMap<&String, f32> = HashMap::new();
    for stem in stems.iter().flatten() {
        *holders.entry(stem).or_default() += 1.0;
    }
    let rarity = |stem: &String| 1.0 + (texts.len() as f32 / holders[stem]).ln();
    let as_vector = |stems: &BTreeSet<String>| {
        let length = stems.iter().map(|stem| rarity(stem).powi(2)).sum::<f32>().sqrt();
        stems.iter().map(|stem| (stem.clone(), rarity(stem) / length)).collect()
    };
    stems.iter().map(as_vector).collect()
}

fn shared_weight(one: &HashMap<String, f32>, other: &HashMap<String, f32>) -> f32 {
    one.iter().filter_map(|(stem, weight)| Some(weight * other.get(stem)?)).sum()
}

/// Follows a chain of nearest neighbours until two groups are each other's nearest, and joins those. That takes time
/// in proportion to the size of the matrix.
fn join_while_alike(mut likeness: Vec<Vec<f32>>, least: f32) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = (0..likeness.len()).map(|text| vec![text]).collect();
    let mut joinable: BTreeSet<usize> = (0..likeness.len()).collect();
    let mut chain: Vec<usize> = Vec::new();
    while let Some(present) = chain.pop().or_else(|| joinable.first().copied()) {
        let others = joinable.iter().copied().filter(|other| *other != present);
        // The one before it in the chain comes last, so that it wins a tie and the chain cannot go in a circle.
        let nearest =
            others.chain(chain.last().copied()).max_by(|a, b| likeness[present][*a].total_cmp(&likeness[present][*b]));
        match nearest.filter(|nearest| likeness[present][*nearest] >= least) {
            None => drop(joinable.remove(&present)),
            Some(nearest) if chain.last() != Some(&nearest) => chain.extend([present, nearest]),
            Some(nearest) => {
                chain.pop();
                joinable.remove(&present);
                let joined = std::mem::take(&mut groups[present]);
                let share = joined.len() as f32 / (joined.len() + groups[nearest].len()) as f32;
                groups[nearest].extend(joined);
                for other in joinable.iter().copied() {
                    let average = share * likeness[present][other] + (1.0 - share) * likeness[nearest][other];
                    likeness[nearest][other] = average;
                    likeness[other][nearest] = average;
                }
            }
        }
    }
    groups.retain(|group| !group.is_empty());
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_are_grouped_by_their_words_where_there_is_no_encoder() {
        let texts = [
            "Is there a student discount?",
            "Do you ship to Canada?",
            "Can I get discounts for students at my college?",
            "???",
            "student discount",
            "What does shipping to Canada cost?",
        ];
        let groups = group(&texts, &vec![Embedding::default(); texts.len()]);
        assert_eq!(groups, [vec![0, 4, 2], vec![1, 5], vec![3]]);
    }

    #[test]
    fn texts_that_share_no_word_are_grouped_by_their_meaning() {
        let embeddings = [[1.0, 0.0], [0.0, 1.0], [0.8, 0.6], [1.0, 0.0]].map(|vector| Embedding::from(&vector[..]));
        assert_eq!(group(&["a", "b", "c", "d"], &embeddings), [vec![0, 3, 2], vec![1]]);
        assert!(group(&[], &[]).is_empty());
    }
}
