//! From scores to chances, by the examples alone: that a text belongs to any class at all, times that it belongs to this one.

/// The chance of belonging at all is a logistic function with these weights. A desk has no samples of what it
/// has never seen, so they were fitted once, on simulated desks of 1 to 65 routes (see docs/triage.md).
const BY_SCORE: f64 = 7.7;
const BY_NEAREST: f64 = 5.4;
const BY_TYPICAL: f64 = -4.6;
const BY_LOG_EXAMPLES: f64 = -0.5;
const MOST_LOG_EXAMPLES: f64 = 4.0;
/// Beyond a few, more classes cover more of what is asked, and each scores lower.
const BY_LOG_CLASSES: f64 = 0.42;
const FEW_CLASSES: f64 = 4.0;
const BIAS_WITH_ENCODER: f64 = -0.3;
const BIAS_WITH_WORDS: f64 = 0.9;

const USUAL_SHARPNESS: f64 = 16.0;
/// How firmly few examples are held to `USUAL_SHARPNESS`.
const PRIOR_WEIGHT: f64 = 6.0;
/// Fewer held-out examples than this say too little about precision.
const FEWEST_FOR_THRESHOLD: usize = 100;
/// However well the rest go, no text is taken at odds this many times worse than the target's.
pub(super) const WORST_ODDS: f64 = 8.0;
/// A few broad routes have an example near almost any text, so distance warns of less, and the floor is higher.
const WORST_ODDS_IF_BROAD: f64 = 3.0;
const MOST_BROAD_CLASSES: usize = 10;
const EXAMPLES_OF_A_BROAD_CLASS: usize = 100;

/// The confidence at which a text's odds are `worst_odds` times worse than those of the target.
pub(super) fn lowest_confidence(precision: f64, worst_odds: f64) -> f64 {
    precision / (precision + worst_odds * (1.0 - precision))
}

/// An example, as scored by a fit to all the others.
pub(super) struct HeldOut {
    pub scores: Vec<f32>,
    pub class: usize,
    /// Its likeness to the nearest other example of the best-scoring class.
    pub nearest: f32,
}

pub(super) struct Calibration {
    sharpness: f64,
    bias: f64,
    worst_odds: f64,
    /// Confidence and whether it was right, for each held-out example; most confident first.
    outcomes: Vec<(f64, bool)>,
}

/// The best-scoring class. The last stands for "none of these", and is never the answer.
pub(super) fn best_class(scores: &[f32]) -> usize {
    (0..scores.len() - 1).rev().max_by(|a, b| scores[*a].total_cmp(&scores[*b])).unwrap_or(0)
}

impl Calibration {
    pub fn fit(held_out: &[HeldOut], examples: usize, classes: usize, with_encoder: bool) -> Calibration {
        let loss = |sharpness: f64| {
            let surprise = held_out.iter().map(|row| -(softmax(&row.scores, sharpness)[row.class] + 1e-4).ln());
            surprise.sum::<f64>() + PRIOR_WEIGHT * (sharpness / USUAL_SHARPNESS).ln().powi(2)
        };
        let tried = (-10..=3).map(|step| USUAL_SHARPNESS * 1.12_f64.powi(step)).map(|each| (each, loss(each)));
        let sharpness = tried.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(USUAL_SHARPNESS, |best| best.0);

        // Examples that are varied themselves make a distant text less surprising.
        let mut nearest: Vec<f32> = held_out.iter().map(|row| row.nearest).collect();
        nearest.sort_by(f32::total_cmp);
        let (bias, unknown) = if with_encoder { (BIAS_WITH_ENCODER, 0.3) } else { (BIAS_WITH_WORDS, 0.05) };
        let typical = f64::from(nearest.get(nearest.len() / 2).map_or(unknown, |median| median.max(unknown)));
        let size = (examples as f64 / classes as f64).ln().clamp(0.0, MOST_LOG_EXAMPLES);
        let breadth = (classes as f64 / FEW_CLASSES).ln().max(0.0);

        let bias = bias + BY_TYPICAL * typical + BY_LOG_EXAMPLES * size + BY_LOG_CLASSES * breadth;
        let broad = classes <= MOST_BROAD_CLASSES && examples > EXAMPLES_OF_A_BROAD_CLASS * classes;
        let worst_odds = if broad { WORST_ODDS_IF_BROAD } else { WORST_ODDS };
        let mut calibration = Calibration { sharpness, bias, worst_odds, outcomes: Vec::new() };
        let outcome = |row: &HeldOut| {
            let best = best_class(&row.scores);
            (calibration.chances(&row.scores, row.nearest)[best], best == row.class)
        };
        calibration.outcomes = held_out.iter().map(outcome).collect();
        calibration.outcomes.sort_by(|a, b| b.0.total_cmp(&a.0));
        calibration
    }

    pub fn chances(&self, scores: &[f32], nearest: f32) -> Vec<f64> {
        let evidence = BY_SCORE * f64::from(scores[best_class(scores)]) + BY_NEAREST * f64::from(nearest);
        let belongs = logistic(evidence + self.bias);
        softmax(scores, self.sharpness).into_iter().map(|chance| chance * belongs).collect()
    }

    /// The least confidence at which what is taken is right `precision` of the time.
    pub fn threshold(&self, precision: f64) -> f64 {
        let floor = lowest_confidence(precision, self.worst_odds);
        if self.outcomes.len() < FEWEST_FOR_THRESHOLD {
            return floor;
        }
        let (mut right, mut threshold) = (0.0, precision);
        for (taken, (_, was_right)) in (1..).zip(&self.outcomes) {
            right += f64::from(*was_right);
            if right >= precision * taken as f64 {
                threshold = self.outcomes.get(taken).map_or(0.0, |(first_left, _)| first_left.min(precision));
            }
        }
        threshold.max(floor)
    }
}

pub(super) fn logistic(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

fn softmax(scores: &[f32], sharpness: f64) -> Vec<f64> {
    let top = scores.iter().copied().fold(f32::MIN, f32::max);
    let weights: Vec<f64> = scores.iter().map(|score| (sharpness * f64::from(score - top)).exp()).collect();
    let total: f64 = weights.iter().sum();
    weights.into_iter().map(|weight| weight / total).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Clear cases are right; of the close ones, half are wrong.
    fn calibration(close: usize) -> Calibration {
        let clear = (0..200).map(|_| HeldOut { scores: vec![0.95, 0.05, 0.0], class: 0, nearest: 0.8 });
        let close = (0..close).map(|at| {
            let lead = 0.25 + at as f32 / 2_000.0;
            HeldOut { scores: vec![0.6 + lead, 0.6, 0.0], class: at % 2, nearest: 0.8 }
        });
        Calibration::fit(&clear.chain(close).collect::<Vec<_>>(), 200, 2, true)
    }

    #[test]
    fn confusable_examples_or_a_higher_target_raise_the_threshold() {
        assert!(calibration(200).threshold(0.95) > calibration(0).threshold(0.95) + 0.05);
        assert!(calibration(0).threshold(0.99) > calibration(0).threshold(0.95));
    }

    #[test]
    fn a_few_broad_routes_need_more_confidence_than_narrow_ones() {
        let threshold = |examples, classes| Calibration::fit(&[], examples, classes, true).threshold(0.95);
        assert!(threshold(2_000, 4) > threshold(2_000, 40) + 0.1);
        assert_eq!(threshold(40, 4), threshold(2_000, 40));
    }

    #[test]
    fn a_text_far_from_every_example_has_little_chance_however_clear_its_lead() {
        assert!(calibration(0).chances(&[0.35, 0.0, 0.0], 0.2)[0] < 0.2);
        assert!(calibration(0).chances(&[0.9, 0.0, 0.0], 0.8)[0] > 0.95);
    }
}
