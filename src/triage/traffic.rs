//! Confidence and a threshold from a random sample of real traffic, each text predicted from all the others.

use schemars::JsonSchema;
use serde::Serialize;

use super::calibration::{WORST_ODDS, best_class, logistic, lowest_confidence};
use crate::domain::Share;

/// With fewer different texts than this, the examples' own calibration stands.
pub const FEWEST_REVIEWS: usize = 50;
/// A cut that routes fewer of the sample than this can meet any target by luck.
const FEWEST_ROUTED: usize = 30;

const SIGNS: usize = 4;
/// The weights that a fit starts from, in the order of `Evidence`. They were fitted once, on simulated desks.
const USUAL_WEIGHTS: [f64; SIGNS] = [5.8, -2.2, 6.4, -5.6];
/// How firmly the weights are held to those, and the bias to zero.
const HOLD_ON_WEIGHTS: f64 = 0.2;
const HOLD_ON_BIAS: f64 = 0.01;
const SWEEPS: usize = 300;

/// The best class's score, the best other score, and the likeness of the nearest example of that class and of none.
#[derive(Clone, Copy)]
pub(super) struct Evidence([f64; SIGNS]);

impl Evidence {
    /// Both have an entry for each class, and a last one for "none of these".
    pub fn of(scores: &[f32], nearest: &[f32]) -> Evidence {
        let best = best_class(scores);
        let others = scores.iter().enumerate().filter(|(class, _)| *class != best);
        let rival = others.map(|(_, score)| *score).fold(f32::MIN, f32::max);
        Evidence([scores[best], rival, nearest[best], nearest[nearest.len() - 1]].map(f64::from))
    }
}

/// What the reviews say of triage's local stage as it is now. Each was predicted without itself.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "TriageCalibration")]
pub struct Calibrated {
    /// The least confidence at which a text is routed.
    pub threshold: f64,
    /// The share of the reviews that it would route.
    pub routed: Share,
    /// The share of those that it would route rightly. Null if it would route none.
    pub precision: Option<Share>,
    /// False also while it would route fewer than 30 of them, which could be luck.
    pub meets_target: bool,
}

/// A logistic regression from evidence to the chance that the best class is right.
pub(super) struct TrafficCalibration {
    weights: [f64; SIGNS],
    bias: f64,
    /// Confidence and whether it was right, for each text of the sample; most confident first.
    outcomes: Vec<(f64, bool)>,
}

impl TrafficCalibration {
    /// Takes each text's held-out evidence, and whether its best class was right. `None` if they are too few.
    pub fn fit(sample: &[(Evidence, bool)]) -> Option<TrafficCalibration> {
        if sample.len() < FEWEST_REVIEWS {
            return None;
        }
        let mean = |sign: usize| sample.iter().map(|(evidence, _)| evidence.0[sign]).sum::<f64>() / sample.len() as f64;
        let means: [f64; SIGNS] = std::array::from_fn(mean);
        let centred = |sign: usize| sample.iter().map(|(evidence, _)| evidence.0[sign] - means[sign]).collect();
        let mut terms: Vec<Term> =
            (0..SIGNS).map(|sign| Term::new(centred(sign), USUAL_WEIGHTS[sign], HOLD_ON_WEIGHTS)).collect();
        terms.push(Term::new(vec![1.0; sample.len()], 0.0, HOLD_ON_BIAS));
        let are_right: Vec<bool> = sample.iter().map(|(_, is_right)| *is_right).collect();
        fit_logistic(&mut terms, &are_right);

        let weights: [f64; SIGNS] = std::array::from_fn(|sign| terms[sign].weight);
        let bias = terms[SIGNS].weight - dot(&weights, &means);
        let mut calibration = TrafficCalibration { weights, bias, outcomes: Vec::new() };
        calibration.outcomes =
            sample.iter().map(|(evidence, is_right)| (calibration.confidence(*evidence), *is_right)).collect();
        calibration.outcomes.sort_by(|a, b| b.0.total_cmp(&a.0));
        Some(calibration)
    }

    pub fn confidence(&self, evidence: Evidence) -> f64 {
        logistic(dot(&self.weights, &evidence.0) + self.bias)
    }

    pub fn at_target(&self, target: f64) -> Option<Calibrated> {
        let most_that_meet = self.most_that_meet(target);
        let taken = most_that_meet.unwrap_or_else(|| self.most_surely_precise());
        let (last_taken, _) = self.outcomes[taken - 1];
        let first_left = self.outcomes.get(taken).map_or(last_taken, |(confidence, _)| *confidence);
        let threshold = last_taken.midpoint(first_left).max(lowest_confidence(target, WORST_ODDS));
        let is_routed = |outcome: &&(f64, bool)| outcome.0 >= threshold;
        let precision = Share::among(self.outcomes.iter().filter(is_routed).map(|(_, is_right)| *is_right));
        Some(Calibrated {
            threshold,
            routed: Share::among(self.outcomes.iter().map(|outcome| is_routed(&outcome)))?,
            precision,
            meets_target: most_that_meet.is_some() && precision.is_some_and(|precision| precision.value >= target),
        })
    }

    /// The longest run of the most confident that meets the target both as counted and by its mean confidence. The
    /// count alone would follow a few lucky texts.
    fn most_that_meet(&self, target: f64) -> Option<usize> {
        let (mut counted, mut expected, mut most) = (0.0, 0.0, None);
        for (taken, (confidence, is_right)) in (1..).zip(&self.outcomes) {
            counted += f64::from(*is_right);
            expected += confidence;
            if taken >= FEWEST_ROUTED && counted.min(expected) >= target * taken as f64 {
                most = Some(taken);
            }
        }
        most
    }

    /// The run whose mean confidence has the interval with the highest low end. Routing less than that could not be
    /// shown to be more precise.
    fn most_surely_precise(&self) -> usize {
        let mut expected = 0.0;
        let runs = (1..).zip(&self.outcomes).map(|(taken, (confidence, _))| {
            expected += confidence;
            let [low, _] = Share::interval(expected / taken as f64, taken);
            (taken, low)
        });
        runs.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(1, |(taken, _)| taken)
    }
}

/// One input of the regression.
struct Term {
    values: Vec<f64>,
    weight: f64,
    usual_weight: f64,
    hold: f64,
}

impl Term {
    fn new(values: Vec<f64>, usual_weight: f64, hold: f64) -> Term {
        Term { values, weight: usual_weight, usual_weight, hold }
    }
}

/// Improves one weight at a time. A step assumes the steepest slope that the logistic has, so it never overshoots.
fn fit_logistic(terms: &mut [Term], outcomes: &[bool]) {
    let log_odds_of = |row: usize| terms.iter().map(|term| term.weight * term.values[row]).sum();
    let mut log_odds: Vec<f64> = (0..outcomes.len()).map(log_odds_of).collect();
    for _ in 0..SWEEPS {
        for term in terms.iter_mut() {
            let errors: Vec<f64> =
                outcomes.iter().zip(&log_odds).map(|(outcome, odds)| f64::from(*outcome) - logistic(*odds)).collect();
            let slope = dot(&errors, &term.values) - term.hold * (term.weight - term.usual_weight);
            let step = slope / (dot(&term.values, &term.values) / 4.0 + term.hold);
            term.weight += step;
            log_odds.iter_mut().zip(&term.values).for_each(|(odds, value)| *odds += step * value);
        }
    }
}

fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    fn evidence(score: f32) -> Evidence {
        Evidence::of(&[score, 1.0 - score], &[0.5, 0.5])
    }

    /// Texts with scores from 0 to 1, each right with the chance that its score gives.
    fn sample(size: usize, chance: impl Fn(f32) -> f64) -> Vec<(Evidence, bool)> {
        let mut random = StdRng::seed_from_u64(1);
        let scores = (0..size).map(|at| at as f32 / size as f32);
        scores.map(|score| (evidence(score), random.random_bool(chance(score)))).collect()
    }

    fn calibrated(sample: &[(Evidence, bool)], target: f64) -> Calibrated {
        TrafficCalibration::fit(sample).unwrap().at_target(target).unwrap()
    }

    #[test]
    fn confidence_is_the_share_of_such_texts_that_are_right() {
        let chance = |score: f32| logistic(12.0 * f64::from(score) - 7.0);
        let calibration = TrafficCalibration::fit(&sample(1_000, chance)).unwrap();
        for score in [0.2, 0.5, 0.6, 0.7, 0.9] {
            assert!((calibration.confidence(evidence(score)) - chance(score)).abs() < 0.06, "{score}");
        }
    }

    #[test]
    fn a_higher_target_routes_less_and_is_met() {
        let sample = sample(400, |score| logistic(16.0 * f64::from(score) - 8.0));
        let [lax, strict] = [0.85, 0.97].map(|target| calibrated(&sample, target));
        assert!(lax.meets_target && strict.meets_target && strict.routed.value < lax.routed.value);
    }

    #[test]
    fn a_target_out_of_reach_keeps_only_the_best_part_and_says_so() {
        let is_right = |at: usize| if at > 240 { !at.is_multiple_of(8) } else { at.is_multiple_of(10) };
        let sample: Vec<_> = (0..400).map(|at| (evidence(at as f32 / 400.0), is_right(at))).collect();
        let calibrated = calibrated(&sample, 0.95);
        assert!(!calibrated.meets_target && calibrated.precision.unwrap().value > 0.8, "{calibrated:?}");
        assert!((0.1..0.4).contains(&calibrated.routed.value), "{calibrated:?}");
    }

    #[test]
    fn nothing_is_routed_where_triage_is_no_better_than_a_coin() {
        for chance in [0.0, 0.4] {
            let calibrated = calibrated(&sample(200, |_| chance), 0.95);
            assert_eq!((calibrated.routed.count, calibrated.precision, calibrated.meets_target), (0, None, false));
        }
    }

    #[test]
    fn a_few_lucky_texts_do_not_meet_the_target() {
        let calibrated = calibrated(&sample(60, |score| f64::from(score > 0.8)), 0.95);
        assert_eq!((calibrated.precision.unwrap().value, calibrated.meets_target), (1.0, false));
    }

    #[test]
    fn too_small_a_sample_calibrates_nothing() {
        assert!(TrafficCalibration::fit(&sample(FEWEST_REVIEWS - 1, |_| 1.0)).is_none());
    }
}
