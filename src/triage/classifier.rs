//! Which class a text belongs to, how surely, and which examples say so.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use anyhow::Result;
use faer::Mat;

use super::{
    calibration::{Calibration, HeldOut, best_class},
    example::{Example, Origin},
    ridge::{Likeness, Ridge},
    words::{Features, hash},
};
use crate::embed::strip_noise;

/// A fit needs four bytes for each pair of examples: a gigabyte here.
const MOST_EXAMPLES: usize = 16_000;
/// Up to this many, fitting afresh takes about a second.
const QUICK_FIT: usize = 3_000;
const ANCHORS_A_CORRECTION: usize = 40;
const NEIGHBOURS: usize = 8;

#[derive(Clone)]
pub(super) struct Classifier {
    /// Besides these there is one more, the last: "none of these".
    classes: usize,
    ridge: Arc<Ridge>,
    /// What corrections add to a fit that is too large to repeat.
    patches: Vec<Arc<Ridge>>,
    calibration: Arc<Calibration>,
}

pub(super) struct Neighbour {
    pub example: Arc<Example>,
    pub likeness: f32,
}

pub(super) struct Verdict {
    pub best: usize,
    pub scores: Vec<f32>,
    pub chances: Vec<f64>,
    /// The nearest examples of any class, nearest first.
    pub neighbours: Vec<Neighbour>,
    /// The greatest likeness, in words alone, to any example.
    pub shared_words: f32,
}

impl Verdict {
    pub fn confidence(&self) -> f64 {
        self.chances[self.best]
    }

    /// Best first, without "none of these".
    pub fn ranking(&self) -> Vec<usize> {
        let mut classes: Vec<usize> = (0..self.scores.len() - 1).collect();
        classes.sort_by(|a, b| self.scores[*b].total_cmp(&self.scores[*a]));
        classes
    }
}

impl Classifier {
    /// Slow for many examples: keep it off the async threads.
    pub fn fit(examples: Vec<Arc<Example>>, classes: usize) -> Result<Classifier> {
        let examples = shuffled(within_limit(shuffled(examples), classes));
        let targets = Mat::from_fn(examples.len(), classes + 1, |at, class| f32::from(examples[at].class == class));
        let (ridge, left_out) = Ridge::fit(examples, &targets)?;

        let last = &ridge.examples[ridge.examples.len() - left_out.scores.nrows()..];
        // Only examples are like traffic: corrections are its hardest cases, and "none of these" is anything.
        let telling =
            last.iter().enumerate().filter(|(_, each)| each.origin == Origin::Example && each.class < classes);
        let rows = telling.map(|(row, example)| {
            let scores: Vec<f32> = left_out.scores.row(row).iter().copied().collect();
            HeldOut { nearest: left_out.nearest[(row, best_class(&scores))], scores, class: example.class }
        });
        let rows: Vec<HeldOut> = rows.collect();
        let in_classes = ridge.examples.iter().filter(|example| example.class < classes).count();
        let calibration = Calibration::fit(&rows, in_classes, classes, ridge.has_embeddings());
        Ok(Classifier { classes, ridge: Arc::new(ridge), patches: Vec::new(), calibration: Arc::new(calibration) })
    }

    /// This classifier as it would be with the corrections among its examples.
    pub fn corrected(&self, corrections: Vec<Arc<Example>>) -> Result<Classifier> {
        if corrections.is_empty() {
            return Ok(self.clone());
        }
        let overruled: HashSet<String> = corrections.iter().map(|each| each.text.to_lowercase()).collect();
        let stands = |example: &Arc<Example>| !overruled.contains(&example.text.to_lowercase());
        if self.patches.is_empty() && self.size() + corrections.len() <= QUICK_FIT {
            let examples = self.ridge.examples.iter().filter(|example| stands(example)).cloned().chain(corrections);
            return Classifier::fit(examples.collect(), self.classes);
        }

        // A refit would add a fit to what the corrections lack, held at zero on every example. Holding it at
        // zero on the examples nearest to them comes close, at a fraction of the cost.
        let each = (QUICK_FIT / corrections.len()).clamp(1, ANCHORS_A_CORRECTION);
        let fitted: Vec<_> = self.ridges().flat_map(|ridge| &ridge.examples).collect();
        let (mut anchors, mut scores) = (BTreeSet::new(), Vec::new());
        for correction in &corrections {
            let (features, mut meaning, mut sum) =
                (Features::of(&correction.text), Vec::new(), vec![0.0; self.classes + 1]);
            for ridge in self.ridges() {
                let likeness = ridge.likeness(&features, &correction.embedding);
                sum.iter_mut().zip(ridge.scores(&likeness)).for_each(|(score, part)| *score += part);
                meaning.extend(likeness.meaning);
            }
            anchors.extend(greatest(&meaning, each));
            scores.push(sum);
        }
        let anchors = anchors.into_iter().map(|at| fitted[at].clone()).filter(stands);
        let examples: Vec<_> = corrections.into_iter().chain(anchors).collect();
        let targets = Mat::from_fn(examples.len(), self.classes + 1, |at, class| {
            scores.get(at).map_or(0.0, |scores| f32::from(examples[at].class == class) - scores[class])
        });
        let mut corrected = self.clone();
        corrected.patches.push(Arc::new(Ridge::fit(examples, &targets)?.0));
        Ok(corrected)
    }

    fn ridges(&self) -> impl Iterator<Item = &Arc<Ridge>> {
        [&self.ridge].into_iter().chain(&self.patches)
    }

    pub fn size(&self) -> usize {
        self.ridge.examples.len()
    }

    pub fn threshold(&self, precision: f64) -> f64 {
        self.calibration.threshold(precision)
    }

    pub fn classify(&self, text: &str, embedding: &[f32]) -> Verdict {
        let features = Features::of(text);
        let (mut scores, mut nearest) = (vec![0.0; self.classes + 1], vec![0.0_f32; self.classes + 1]);
        let (mut neighbours, mut shared_words) = (Vec::<Neighbour>::new(), 0.0);
        for ridge in self.ridges() {
            let likeness = ridge.likeness(&features, embedding);
            scores.iter_mut().zip(ridge.scores(&likeness)).for_each(|(score, part)| *score += part);
            let Likeness { meaning, words } = likeness;
            shared_words = words.into_iter().fold(shared_words, f32::max);
            for (example, likeness) in ridge.examples.iter().zip(&meaning) {
                nearest[example.class] = nearest[example.class].max(*likeness);
            }
            for at in greatest(&meaning, NEIGHBOURS).into_iter().filter(|at| meaning[*at] > 0.0) {
                if !neighbours.iter().any(|known| Arc::ptr_eq(&known.example, &ridge.examples[at])) {
                    neighbours.push(Neighbour { example: ridge.examples[at].clone(), likeness: meaning[at] });
                }
            }
        }
        neighbours.sort_by(|a, b| b.likeness.total_cmp(&a.likeness));
        let best = best_class(&scores);
        Verdict { best, chances: self.calibration.chances(&scores, nearest[best]), scores, neighbours, shared_words }
    }

    /// A guess that costs no run of the encoder: the class, among these, of the examples with the most like words.
    pub fn guess(&self, text: &str, among: &[usize]) -> Option<usize> {
        let words = self.ridge.index.similarities(&Features::of(text), 0);
        let mut votes = vec![0.0_f32; self.classes + 1];
        for at in greatest(&words, NEIGHBOURS) {
            votes[self.ridge.examples[at].class] += words[at] * words[at];
        }
        among.iter().copied().filter(|class| votes[*class] > 0.01).max_by(|a, b| votes[*a].total_cmp(&votes[*b]))
    }
}

/// Where the greatest values are, in no order.
fn greatest(values: &[f32], most: usize) -> Vec<usize> {
    let mut places: Vec<usize> = (0..values.len()).collect();
    if most < places.len() {
        places.select_nth_unstable_by(most, |a, b| values[*b].total_cmp(&values[*a]));
        places.truncate(most);
    }
    places
}

/// In an order that looks random but is always the same, without repeats.
fn shuffled(mut examples: Vec<Arc<Example>>) -> Vec<Arc<Example>> {
    examples.sort_by_cached_key(|example| {
        (hash(strip_noise(&example.text).to_lowercase().chars()).rotate_left(32), example.class)
    });
    examples.dedup_by(|a, b| a.class == b.class && a.text.to_lowercase() == b.text.to_lowercase());
    examples
}

/// Takes from the largest classes.
fn within_limit(mut examples: Vec<Arc<Example>>, classes: usize) -> Vec<Arc<Example>> {
    if examples.len() > MOST_EXAMPLES {
        tracing::warn!("triage learns from an even sample of {MOST_EXAMPLES} of the {} examples", examples.len());
        let mut seen = vec![0; classes + 1];
        let mut ranked: Vec<_> = (examples.into_iter())
            .map(|example| {
                seen[example.class] += 1;
                (seen[example.class], example)
            })
            .collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        examples = ranked.into_iter().take(MOST_EXAMPLES).map(|(_, example)| example).collect();
    }
    examples
}

#[cfg(test)]
mod tests {
    use super::*;

    fn example(text: String, class: usize, origin: Origin) -> Arc<Example> {
        Arc::new(Example { text, embedding: Default::default(), class, origin })
    }

    #[test]
    fn too_many_examples_are_taken_from_the_largest_class() {
        let examples =
            (0..MOST_EXAMPLES + 500).map(|at| example(at.to_string(), usize::from(at % 100 == 0), Origin::Example));
        let kept = within_limit(examples.collect(), 2);
        assert_eq!((kept.len(), kept.iter().filter(|example| example.class == 1).count()), (MOST_EXAMPLES, 165));
    }
}
