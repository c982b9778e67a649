//! Which class a text belongs to, how surely, and which examples say so.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use anyhow::Result;
use faer::Mat;

use super::{
    calibration::{Calibration, HeldOut, best_class},
    example::{Example, Origin, wording},
    ridge::{LeftOut, Ridge},
    traffic::{Calibrated, Evidence, TrafficCalibration},
    words::{Features, hash},
};
use crate::embed::strip_noise;

/// A fit needs four bytes for each pair of examples: a gigabyte here.
const MOST_EXAMPLES: usize = 16_000;
/// Up to this many, fitting afresh takes about a second.
const QUICK_FIT: usize = 3_000;
const ANCHORS_A_RULING: usize = 40;
const NEIGHBOURS: usize = 8;
/// Texts that are this alike say the same.
const SAME_MEANING: f32 = 0.85;

#[derive(Clone)]
pub(super) struct Classifier {
    /// Besides these there is one more, the last: "none of these".
    classes: usize,
    ridge: Arc<Ridge>,
    /// What rulings add to a fit that is too large to repeat.
    patches: Vec<Arc<Ridge>>,
    calibration: Arc<Calibration>,
    /// Once there is one, it has the last word on confidence.
    traffic: Option<Arc<TrafficCalibration>>,
}

/// How the fits, taken together, see one text.
struct Survey {
    /// For each class.
    scores: Vec<f32>,
    /// The likeness of each class's nearest example.
    nearest: Vec<f32>,
    /// The likeness of each example, in the order of `Classifier::examples`.
    likeness: Vec<f32>,
    shared_words: f32,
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

    /// The examples that say the same as the text.
    pub fn twins(&self) -> impl Iterator<Item = &Example> {
        self.neighbours.iter().filter(|near| near.likeness >= SAME_MEANING).map(|near| &*near.example)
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
        let mut examples = shuffled(within_limit(shuffled(examples), classes));
        // The last ones are also predicted from all the others.
        examples.sort_by_key(|example| example.is_sampled());
        let targets = Mat::from_fn(examples.len(), classes + 1, |at, class| f32::from(examples[at].class == class));
        let (ridge, left_out) = Ridge::fit(examples, &targets)?;

        let last = &ridge.examples[ridge.examples.len() - left_out.scores.nrows()..];
        // Corrections are the hardest cases, and "none of these" is anything, so only the routes' examples tell.
        let telling =
            last.iter().enumerate().filter(|(_, each)| each.origin == Origin::Example && each.class < classes);
        let rows = telling.map(|(row, example)| {
            let scores: Vec<f32> = left_out.scores.row(row).iter().copied().collect();
            HeldOut { nearest: left_out.nearest[(row, best_class(&scores))], scores, class: example.class }
        });
        let rows: Vec<HeldOut> = rows.collect();
        let in_classes = ridge.examples.iter().filter(|example| example.class < classes).count();
        let calibration = Calibration::fit(&rows, in_classes, classes, ridge.has_embeddings());
        let traffic = calibrate_on_traffic(&ridge, &left_out, |_| Some((&[], &[])));
        let (ridge, calibration) = (Arc::new(ridge), Arc::new(calibration));
        Ok(Classifier { classes, ridge, patches: Vec::new(), calibration, traffic })
    }

    /// This classifier as it would be with the rulings among its examples.
    pub fn with_rulings(&self, mut rulings: Vec<Arc<Example>>) -> Result<Classifier> {
        if rulings.is_empty() {
            return Ok(self.clone());
        }
        let ruled_on: HashSet<String> = rulings.iter().map(|ruling| wording(&ruling.text)).collect();
        let stands = |example: &&Arc<Example>| !ruled_on.contains(&wording(&example.text));
        if self.patches.is_empty() && self.size() + rulings.len() <= QUICK_FIT {
            return Classifier::fit(self.examples().filter(stands).cloned().chain(rulings).collect(), self.classes);
        }

        // A refit would add a fit to what the rulings lack, held at zero on every example. Holding it at
        // zero on the examples nearest to them comes close, at a fraction of the cost.
        rulings.sort_by_key(|ruling| ruling.is_sampled());
        let each = (QUICK_FIT / rulings.len()).clamp(1, ANCHORS_A_RULING);
        let (mut anchors, mut before) = (BTreeSet::new(), Vec::new());
        for ruling in &rulings {
            let survey = self.survey(&ruling.text, &ruling.embedding);
            anchors.extend(greatest(&survey.likeness, each));
            before.push((survey.scores, survey.nearest));
        }
        let fitted: Vec<_> = self.examples().collect();
        let anchors: Vec<_> = anchors.into_iter().map(|at| fitted[at]).filter(stands).cloned().collect();
        let first_ruling = anchors.len();
        let examples = [anchors, rulings].concat();
        let targets = Mat::from_fn(examples.len(), self.classes + 1, |at, class| {
            let ruling = at.checked_sub(first_ruling);
            ruling.map_or(0.0, |ruling| f32::from(examples[at].class == class) - before[ruling].0[class])
        });
        let (patch, left_out) = Ridge::fit(examples, &targets)?;
        // What the earlier fits have seen, as they have every anchor, cannot be held out of them.
        let seen: HashSet<String> = self.examples().map(|it| wording(&it.text)).collect();
        let traffic = calibrate_on_traffic(&patch, &left_out, |at| {
            let (scores, nearest) = &before[at.checked_sub(first_ruling)?];
            (!seen.contains(&wording(&patch.examples[at].text))).then_some((scores, nearest))
        });
        let mut patched = Classifier { traffic: traffic.or(self.traffic.clone()), ..self.clone() };
        patched.patches.push(Arc::new(patch));
        Ok(patched)
    }

    fn examples(&self) -> impl Iterator<Item = &Arc<Example>> {
        self.ridges().flat_map(|ridge| &ridge.examples)
    }

    fn ridges(&self) -> impl Iterator<Item = &Arc<Ridge>> {
        [&self.ridge].into_iter().chain(&self.patches)
    }

    /// How many of its examples are a random sample of the traffic.
    pub fn sample_size(&self) -> usize {
        // A patch holds some of the earlier examples again.
        self.examples().filter(|example| example.is_sampled()).map(Arc::as_ptr).collect::<HashSet<_>>().len()
    }

    pub fn size(&self) -> usize {
        self.ridge.examples.len()
    }

    /// By the examples alone.
    pub fn threshold(&self, precision: f64) -> f64 {
        self.calibration.threshold(precision)
    }

    /// `None` until there are enough reviews.
    pub fn calibrated(&self, precision: f64) -> Option<Calibrated> {
        self.traffic.as_ref()?.at_target(precision)
    }

    pub fn classify(&self, text: &str, embedding: &[f32]) -> Verdict {
        let Survey { scores, nearest, likeness, shared_words } = self.survey(text, embedding);
        let best = best_class(&scores);
        let mut chances = self.calibration.chances(&scores, nearest[best]);
        if let Some(traffic) = &self.traffic {
            revise(&mut chances, best, traffic.confidence(Evidence::of(&scores, &nearest)));
        }
        Verdict { best, chances, scores, neighbours: self.neighbours(&likeness), shared_words }
    }

    fn survey(&self, text: &str, embedding: &[f32]) -> Survey {
        let (features, zeros) = (Features::of(text), vec![0.0; self.classes + 1]);
        let mut survey = Survey { scores: zeros.clone(), nearest: zeros, likeness: Vec::new(), shared_words: 0.0 };
        for ridge in self.ridges() {
            let likeness = ridge.likeness(&features, embedding);
            survey.scores.iter_mut().zip(ridge.scores(&likeness)).for_each(|(score, part)| *score += part);
            survey.shared_words = likeness.words.into_iter().fold(survey.shared_words, f32::max);
            for (example, likeness) in ridge.examples.iter().zip(&likeness.meaning) {
                survey.nearest[example.class] = survey.nearest[example.class].max(*likeness);
            }
            survey.likeness.extend(likeness.meaning);
        }
        survey
    }

    /// The nearest few of each fit, nearest first.
    fn neighbours(&self, mut likeness: &[f32]) -> Vec<Neighbour> {
        let mut neighbours = Vec::<Neighbour>::new();
        for ridge in self.ridges() {
            let own = likeness.split_off(..ridge.examples.len()).unwrap_or_default();
            for at in greatest(own, NEIGHBOURS).into_iter().filter(|at| own[*at] > 0.0) {
                if !neighbours.iter().any(|known| Arc::ptr_eq(&known.example, &ridge.examples[at])) {
                    neighbours.push(Neighbour { example: ridge.examples[at].clone(), likeness: own[at] });
                }
            }
        }
        neighbours.sort_by(|a, b| b.likeness.total_cmp(&a.likeness));
        neighbours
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

/// `earlier` gives the scores and the nearest likenesses that earlier fits have for one of the ridge's examples, or
/// `None` to leave it out.
fn calibrate_on_traffic<'a>(
    ridge: &Ridge,
    left_out: &LeftOut,
    earlier: impl Fn(usize) -> Option<(&'a [f32], &'a [f32])>,
) -> Option<Arc<TrafficCalibration>> {
    let first = ridge.examples.len() - left_out.scores.nrows();
    let sampled = (first..ridge.examples.len()).filter(|at| ridge.examples[*at].is_sampled());
    let sample = sampled.filter_map(|at| {
        let (earlier_scores, earlier_nearest) = earlier(at)?;
        let [mut scores, mut nearest] =
            [&left_out.scores, &left_out.nearest].map(|all| all.row(at - first).iter().copied().collect::<Vec<f32>>());
        scores.iter_mut().zip(earlier_scores).for_each(|(score, earlier)| *score += earlier);
        nearest.iter_mut().zip(earlier_nearest).for_each(|(likeness, earlier)| *likeness = likeness.max(*earlier));
        Some((Evidence::of(&scores, &nearest), best_class(&scores) == ridge.examples[at].class))
    });
    TrafficCalibration::fit(&sample.collect::<Vec<_>>()).map(Arc::new)
}

/// Gives the best class its measured chance. The others keep their shares of the rest, and stay behind it.
fn revise(chances: &mut [f64], best: usize, confidence: f64) {
    let scale = (1.0 - confidence) / (1.0 - chances[best]).max(f64::EPSILON);
    chances.iter_mut().for_each(|chance| *chance = (*chance * scale).min(confidence));
    chances[best] = confidence;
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
