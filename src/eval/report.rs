//! The figures. A share is null when there is nothing to take it of.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::Serialize;

use crate::{
    domain::Share,
    triage::{Calibrated, Warning},
};

const BINS: usize = 10;
const CONFUSIONS: usize = 10;
const CURVE_POINTS: usize = 100;

/// What triage made of one ticket.
pub struct Prediction {
    /// `None` if it belongs to no route.
    pub route: Option<String>,
    pub best: String,
    pub routed: bool,
    pub confidence: f64,
    /// `None` unless it has one of its route's labels, and was routed there.
    pub has_right_label: Option<bool>,
}

impl Prediction {
    pub fn is_right(&self) -> bool {
        self.route.as_ref() == Some(&self.best)
    }
}

#[derive(Serialize)]
pub struct Report {
    pub method: String,
    pub target_precision: f64,
    #[serde(flatten)]
    pub summary: Summary,
    /// The summary's precision, with its interval.
    pub measured_precision: Option<Share>,
    /// Of the tickets that have one of their route's labels and were routed there, those that were given it.
    pub labelled_rightly: Option<Share>,
    /// What the reviewed tickets say, each held out. Null without enough of them.
    pub reviewed: Option<Calibrated>,
    pub warnings: Vec<Warning>,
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

/// Of the predictions that are `among`, the share that `counts`.
fn share(
    predictions: &[Prediction],
    among: impl Fn(&Prediction) -> bool,
    counts: impl Fn(&Prediction) -> bool,
) -> Option<f64> {
    let whole = predictions.iter().filter(|prediction| among(prediction));
    let (whole, part) =
        whole.fold((0, 0), |(whole, part), prediction| (whole + 1, part + u32::from(counts(prediction))));
    (whole > 0).then(|| f64::from(part) / f64::from(whole))
}

impl Summary {
    pub fn of(predictions: &[Prediction]) -> Summary {
        let in_scope = |prediction: &Prediction| prediction.route.is_some();
        Summary {
            tickets: predictions.len(),
            out_of_scope: predictions.iter().filter(|prediction| !in_scope(prediction)).count(),
            accuracy: share(predictions, in_scope, Prediction::is_right),
            routed: share(predictions, |_| true, |prediction| prediction.routed),
            precision: share(predictions, |prediction| prediction.routed, Prediction::is_right),
            routed_rightly: share(predictions, in_scope, |prediction| prediction.routed && prediction.is_right()),
            out_of_scope_abstained: share(
                predictions,
                |prediction| !in_scope(prediction),
                |prediction| !prediction.routed,
            ),
        }
    }
}

impl Report {
    pub(super) fn new(
        method: String,
        target_precision: f64,
        predictions: &[Prediction],
        reviewed: Option<Calibrated>,
        learning_curve: Vec<LearningPoint>,
        notes: Vec<String>,
    ) -> Report {
        let (cuts, calibration) = (cuts(predictions), bins(predictions));
        let gaps = calibration.iter().map(|bin| bin.tickets as f64 * (bin.accuracy - bin.confidence).abs());
        let step = cuts.len().div_ceil(CURVE_POINTS).max(1);
        let routed = predictions.iter().filter(|prediction| prediction.routed);
        let measured_precision = Share::among(routed.map(Prediction::is_right));
        let warnings = [
            measured_precision.and_then(|precision| Warning::under_target(precision, target_precision)),
            reviewed.and_then(|reviewed| Warning::target_out_of_reach(&reviewed, target_precision)),
            reviewed.and_then(|reviewed| drift(predictions, reviewed.routed)),
        ];
        Report {
            measured_precision,
            labelled_rightly: Share::among(predictions.iter().filter_map(|prediction| prediction.has_right_label)),
            reviewed,
            warnings: warnings.into_iter().flatten().collect(),
            method,
            target_precision,
            summary: Summary::of(predictions),
            routable_at_target: cuts.iter().rfind(|cut| cut.precision >= target_precision).map_or(0.0, |cut| cut.share),
            calibration_error: gaps.sum::<f64>() / predictions.len().max(1) as f64,
            model_calls_saved: predictions.iter().filter(|prediction| prediction.routed).count(),
            routes: routes(predictions),
            confusions: confusions(predictions),
            calibration,
            precision_by_share: cuts.chunks(step).filter_map(<[Cut]>::last).cloned().collect(),
            learning_curve,
            notes,
        }
    }
}

/// Warns if the tickets are routed much more or less often than the reviewed ones would be.
fn drift(predictions: &[Prediction], reviewed_routed: Share) -> Option<Warning> {
    let abstentions = Share::among(predictions.iter().map(|prediction| !prediction.routed))?;
    let usual = Share::new(reviewed_routed.of - reviewed_routed.count, reviewed_routed.of)?;
    Warning::abstention_drift(abstentions, usual, "of the reviewed ones")
}

fn routes(predictions: &[Prediction]) -> Vec<RouteFigures> {
    let mut names: Vec<&String> =
        predictions.iter().flat_map(|prediction| prediction.route.iter().chain([&prediction.best])).collect();
    names.sort();
    names.dedup();
    let figures = names.into_iter().map(|route| {
        let labelled = |prediction: &Prediction| prediction.route.as_ref() == Some(route);
        RouteFigures {
            route: route.clone(),
            tickets: predictions.iter().filter(|prediction| labelled(prediction)).count(),
            precision: share(predictions, |prediction| prediction.best == *route, labelled),
            recall: share(predictions, labelled, Prediction::is_right),
            routed_precision: share(predictions, |prediction| prediction.routed && prediction.best == *route, labelled),
            routed_recall: share(predictions, labelled, |prediction| prediction.routed && prediction.is_right()),
        }
    });
    figures.collect()
}

fn confusions(predictions: &[Prediction]) -> Vec<Confusion> {
    let mut counts = BTreeMap::new();
    let wrong = predictions.iter().filter(|prediction| !prediction.is_right());
    for pair in wrong.filter_map(|prediction| Some((prediction.route.clone()?, prediction.best.clone()))) {
        *counts.entry(pair).or_insert(0) += 1;
    }
    let mut pairs: Vec<_> =
        counts.into_iter().map(|((label, taken_for), tickets)| Confusion { label, taken_for, tickets }).collect();
    pairs.sort_by_key(|pair| Reverse(pair.tickets));
    pairs.truncate(CONFUSIONS);
    pairs
}

fn bins(predictions: &[Prediction]) -> Vec<Bin> {
    let bin = |at: usize| {
        let within = |prediction: &Prediction| ((prediction.confidence * BINS as f64) as usize).min(BINS - 1) == at;
        let mut confidences: Vec<f64> =
            predictions.iter().filter(|each| within(each)).map(|each| each.confidence).collect();
        // The same sum whatever the order of the rows.
        confidences.sort_by(f64::total_cmp);
        let accuracy = share(predictions, within, Prediction::is_right)?;
        Some(Bin {
            tickets: confidences.len(),
            confidence: confidences.iter().sum::<f64>() / confidences.len() as f64,
            accuracy,
        })
    };
    (0..BINS).filter_map(bin).collect()
}

/// One for each distinct confidence, from the highest: no threshold can part equal ones.
fn cuts(predictions: &[Prediction]) -> Vec<Cut> {
    let mut ranked: Vec<&Prediction> = predictions.iter().collect();
    ranked.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
    let (mut taken, mut right) = (0.0, 0.0);
    let cut = |equals: &[&Prediction]| {
        taken += equals.len() as f64;
        right += equals.iter().filter(|prediction| prediction.is_right()).count() as f64;
        Cut { confidence: equals[0].confidence, share: taken / predictions.len() as f64, precision: right / taken }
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
        let predictions = rows.map(|(route, best, routed, confidence)| Prediction {
            has_right_label: None,
            route: route.map(Into::into),
            best: best.into(),
            routed,
            confidence,
        });
        let report = Report::new(String::new(), 0.95, &predictions, None, Vec::new(), Vec::new());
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
