//! The figures. A share is null when there is nothing to take it of.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::Serialize;

const BINS: usize = 10;
const CONFUSIONS: usize = 10;
const CURVE_POINTS: usize = 100;

/// What triage made of one ticket.
pub struct Outcome {
    /// `None` if it belongs to no route.
    pub label: Option<String>,
    pub best: String,
    pub routed: bool,
    pub confidence: f64,
}

impl Outcome {
    pub fn is_right(&self) -> bool {
        self.label.as_ref() == Some(&self.best)
    }
}

#[derive(Serialize)]
pub struct Report {
    pub method: String,
    pub target_precision: f64,
    #[serde(flatten)]
    pub summary: Summary,
    /// The most that a threshold chosen with hindsight could route at the target precision.
    pub routable_at_target: f64,
    /// The mean gap between confidence and accuracy, over ten bins.
    pub calibration_error: f64,
    /// A cascade asks its model only about what is not routed locally.
    pub model_calls_saved: usize,
    pub routes: Vec<RouteFigures>,
    pub confusions: Vec<Confusion>,
    pub calibration: Vec<Bin>,
    pub precision_by_share: Vec<Cut>,
    pub learning_curve: Vec<LearningPoint>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Summary {
    pub tickets: usize,
    pub out_of_scope: usize,
    /// Of the tickets in scope, those whose best candidate is right.
    pub accuracy: Option<f64>,
    pub routed: Option<f64>,
    /// Of what is routed.
    pub precision: Option<f64>,
    /// Of the tickets in scope.
    pub routed_rightly: Option<f64>,
    pub out_of_scope_abstained: Option<f64>,
}

/// Precision and recall are of the best candidate, whether or not it was sure enough to be routed.
#[derive(Serialize)]
pub struct RouteFigures {
    pub route: String,
    pub tickets: usize,
    pub precision: Option<f64>,
    pub recall: Option<f64>,
    pub routed_precision: Option<f64>,
    pub routed_recall: Option<f64>,
}

#[derive(Serialize)]
pub struct Confusion {
    pub label: String,
    pub taken_for: String,
    pub tickets: usize,
}

#[derive(Serialize)]
pub struct Bin {
    pub tickets: usize,
    pub confidence: f64,
    pub accuracy: f64,
}

/// What routing everything down to one confidence would give.
#[derive(Clone, Serialize)]
pub struct Cut {
    pub confidence: f64,
    pub share: f64,
    pub precision: f64,
}

#[derive(Serialize)]
pub struct LearningPoint {
    #[serde(rename = "replayed")]
    pub tickets: usize,
    pub corrections: usize,
    #[serde(flatten)]
    pub summary: Summary,
}

/// Of the outcomes that are `among`, the share that `counts`.
fn share(outcomes: &[Outcome], among: impl Fn(&Outcome) -> bool, counts: impl Fn(&Outcome) -> bool) -> Option<f64> {
    let whole = outcomes.iter().filter(|outcome| among(outcome));
    let (whole, part) = whole.fold((0, 0), |(whole, part), outcome| (whole + 1, part + u32::from(counts(outcome))));
    (whole > 0).then(|| f64::from(part) / f64::from(whole))
}

impl Summary {
    pub fn of(outcomes: &[Outcome]) -> Summary {
        let in_scope = |outcome: &Outcome| outcome.label.is_some();
        Summary {
            tickets: outcomes.len(),
            out_of_scope: outcomes.iter().filter(|outcome| !in_scope(outcome)).count(),
            accuracy: share(outcomes, in_scope, Outcome::is_right),
            routed: share(outcomes, |_| true, |outcome| outcome.routed),
            precision: share(outcomes, |outcome| outcome.routed, Outcome::is_right),
            routed_rightly: share(outcomes, in_scope, |outcome| outcome.routed && outcome.is_right()),
            out_of_scope_abstained: share(outcomes, |outcome| !in_scope(outcome), |outcome| !outcome.routed),
        }
    }
}

impl Report {
    pub(super) fn new(
        method: String,
        target_precision: f64,
        outcomes: &[Outcome],
        learning_curve: Vec<LearningPoint>,
        notes: Vec<String>,
    ) -> Report {
        let (cuts, calibration) = (cuts(outcomes), bins(outcomes));
        let gaps = calibration.iter().map(|bin| bin.tickets as f64 * (bin.accuracy - bin.confidence).abs());
        let step = cuts.len().div_ceil(CURVE_POINTS).max(1);
        Report {
            method,
            target_precision,
            summary: Summary::of(outcomes),
            routable_at_target: cuts.iter().rfind(|cut| cut.precision >= target_precision).map_or(0.0, |cut| cut.share),
            calibration_error: gaps.sum::<f64>() / outcomes.len().max(1) as f64,
            model_calls_saved: outcomes.iter().filter(|outcome| outcome.routed).count(),
            routes: routes(outcomes),
            confusions: confusions(outcomes),
            calibration,
            precision_by_share: cuts.chunks(step).filter_map(<[Cut]>::last).cloned().collect(),
            learning_curve,
            notes,
        }
    }
}

fn routes(outcomes: &[Outcome]) -> Vec<RouteFigures> {
    let mut names: Vec<&String> =
        outcomes.iter().flat_map(|outcome| outcome.label.iter().chain([&outcome.best])).collect();
    names.sort();
    names.dedup();
    let figures = names.into_iter().map(|route| {
        let labelled = |outcome: &Outcome| outcome.label.as_ref() == Some(route);
        RouteFigures {
            route: route.clone(),
            tickets: outcomes.iter().filter(|outcome| labelled(outcome)).count(),
            precision: share(outcomes, |outcome| outcome.best == *route, labelled),
            recall: share(outcomes, labelled, Outcome::is_right),
            routed_precision: share(outcomes, |outcome| outcome.routed && outcome.best == *route, labelled),
            routed_recall: share(outcomes, labelled, |outcome| outcome.routed && outcome.is_right()),
        }
    });
    figures.collect()
}

fn confusions(outcomes: &[Outcome]) -> Vec<Confusion> {
    let mut counts = BTreeMap::new();
    let wrong = outcomes.iter().filter(|outcome| !outcome.is_right());
    for pair in wrong.filter_map(|outcome| Some((outcome.label.clone()?, outcome.best.clone()))) {
        *counts.entry(pair).or_insert(0) += 1;
    }
    let mut pairs: Vec<_> =
        counts.into_iter().map(|((label, taken_for), tickets)| Confusion { label, taken_for, tickets }).collect();
    pairs.sort_by_key(|pair| Reverse(pair.tickets));
    pairs.truncate(CONFUSIONS);
    pairs
}

fn bins(outcomes: &[Outcome]) -> Vec<Bin> {
    let bin = |at: usize| {
        let within = |outcome: &Outcome| ((outcome.confidence * BINS as f64) as usize).min(BINS - 1) == at;
        let mut confidences: Vec<f64> =
            outcomes.iter().filter(|each| within(each)).map(|each| each.confidence).collect();
        // The same sum whatever the order of the rows.
        confidences.sort_by(f64::total_cmp);
        let accuracy = share(outcomes, within, Outcome::is_right)?;
        Some(Bin {
            tickets: confidences.len(),
            confidence: confidences.iter().sum::<f64>() / confidences.len() as f64,
            accuracy,
        })
    };
    (0..BINS).filter_map(bin).collect()
}

/// One for each distinct confidence, from the highest: no threshold can part equal ones.
fn cuts(outcomes: &[Outcome]) -> Vec<Cut> {
    let mut ranked: Vec<&Outcome> = outcomes.iter().collect();
    ranked.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
    let (mut taken, mut right) = (0.0, 0.0);
    let cut = |equals: &[&Outcome]| {
        taken += equals.len() as f64;
        right += equals.iter().filter(|outcome| outcome.is_right()).count() as f64;
        Cut { confidence: equals[0].confidence, share: taken / outcomes.len() as f64, precision: right / taken }
    };
    ranked.chunk_by(|a, b| a.confidence == b.confidence).map(cut).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_figures_of_a_small_case() {
        let rows = [
            (Some("a"), "a", true, 0.95),
            (Some("a"), "a", true, 0.95),
            (Some("b"), "a", true, 0.75),
            (Some("b"), "b", false, 0.45),
            (None, "b", false, 0.05),
        ];
        let outcomes = rows.map(|(label, best, routed, confidence)| Outcome {
            label: label.map(Into::into),
            best: best.into(),
            routed,
            confidence,
        });
        let report = Report::new(String::new(), 0.95, &outcomes, Vec::new(), Vec::new());
        let summary = &report.summary;
        assert_eq!((summary.accuracy, summary.routed, summary.precision), (Some(0.75), Some(0.6), Some(2.0 / 3.0)));
        assert_eq!((summary.routed_rightly, summary.out_of_scope_abstained), (Some(0.5), Some(1.0)));
        assert_eq!((report.routable_at_target, report.model_calls_saved), (0.4, 3));
        assert!((report.calibration_error - (0.1 + 0.75 + 0.55 + 0.05) / 5.0).abs() < 1e-9);
        let b = &report.routes[1];
        assert_eq!(
            (b.precision, b.recall, b.routed_precision, b.routed_recall),
            (Some(0.5), Some(0.5), None, Some(0.0))
        );
        assert_eq!((&*report.confusions[0].label, &*report.confusions[0].taken_for), ("b", "a"));
    }
}
