//! How far triage can be trusted, by the reviews and the latest traffic.

use std::{collections::BTreeMap, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;

use super::desk::Desk;
use crate::{
    domain::{Review, Share, Time},
    store::{StoreError, Sum},
    triage::{Calibrated, FEWEST_REVIEWS, Warning},
};

/// Precision is measured on this many reviews, those of the latest decisions.
const REVIEWS_MEASURED: usize = 200;
/// Recent traffic is the last day's, or as much more as gives this many decisions. It is held against the month's rest.
const RECENT: Duration = Duration::from_hours(24);
const FEWEST_RECENT: usize = 100;
const MONTH: Duration = Duration::from_hours(30 * 24);

/// How far triage can be trusted now.
#[derive(Serialize, JsonSchema)]
pub struct TriageQuality {
    pub target_precision: f64,
    /// How much of what was routed was right, in the latest 200 decisions that were reviewed at random. It covers rules
    /// and models too. Null while it is not measured yet.
    pub precision: Option<Share>,
    /// How many different texts, reviewed at random, the local stage has to calibrate on.
    pub reviews: usize,
    /// How many it needs for that.
    pub reviews_needed: usize,
    /// Null until it has them.
    pub calibration: Option<Calibrated>,
    pub warnings: Vec<Warning>,
}

/// Triage's decisions in some stretch of time.
#[derive(Default)]
pub(super) struct Traffic {
    routed: usize,
    abstained: usize,
    languages: BTreeMap<String, usize>,
}

impl Traffic {
    fn add(&mut self, Sum { name, label, amount, .. }: &Sum) {
        let count = match name.as_str() {
            "routes" => &mut self.routed,
            "abstentions" => &mut self.abstained,
            _ => self.languages.entry(label.clone()).or_default(),
        };
        *count += usize::try_from(*amount).unwrap_or(0);
    }

    pub fn decisions(&self) -> usize {
        self.routed + self.abstained
    }

    fn abstentions(&self) -> Option<Share> {
        Share::new(self.abstained, self.decisions())
    }
}

/// The recent traffic, and what came before it. The newest of the `sums` is first.
fn recent_and_earlier(sums: &[Sum], now: Time) -> (Traffic, Traffic) {
    let (mut recent, mut earlier) = (Traffic::default(), Traffic::default());
    for hour in sums.chunk_by(|one, other| one.period == other.period) {
        let is_recent = now.since(hour[0].period) <= RECENT || recent.decisions() < FEWEST_RECENT;
        let traffic = if is_recent { &mut recent } else { &mut earlier };
        hour.iter().for_each(|sum| traffic.add(sum));
    }
    (recent, earlier)
}

impl Desk {
    pub(super) async fn traffic_since(&self, since: Time) -> Result<Traffic, StoreError> {
        let mut traffic = Traffic::default();
        self.store.decision_counts(since).await?.iter().for_each(|sum| traffic.add(sum));
        Ok(traffic)
    }

    pub async fn triage_quality(&self) -> Result<TriageQuality, StoreError> {
        let edition = self.edition();
        let (triage, settings) = (&edition.effects.triage, &edition.setup.settings);
        let target = settings.triage.target_precision;
        let sample = self.store.latest_sample(REVIEWS_MEASURED).await?;
        let routed = sample.iter().filter(|review| review.decision.category.is_some());
        let precision = Share::among(routed.map(Review::confirms_the_route));
        let calibration = triage.calibrated();
        let sums = self.store.decision_counts(self.now().minus(MONTH)).await?;
        let (recent, earlier) = recent_and_earlier(&sums, self.now());
        let abstentions = recent.abstentions().zip(earlier.abstentions());
        let warnings = [
            precision.and_then(|precision| Warning::under_target(precision, target)),
            calibration.and_then(|calibration| Warning::target_out_of_reach(&calibration, target)),
            abstentions.and_then(|(recent, earlier)| Warning::abstention_drift(recent, earlier, "before them")),
            Warning::unknown_language(&settings.encoder, &recent.languages, recent.decisions(), "recent messages"),
        ];
        Ok(TriageQuality {
            target_precision: target,
            precision,
            reviews: triage.sample_size(),
            reviews_needed: FEWEST_REVIEWS,
            calibration,
            warnings: warnings.into_iter().flatten().collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recent_traffic_is_a_day_s_or_else_enough_to_tell() {
        let split = |each_half_day: i64| {
            let sum = |half_days: i64| Sum {
                period: Time(-half_days * 12 * 3_600_000),
                name: "routes".into(),
                label: String::new(),
                amount: each_half_day,
            };
            let (recent, earlier) = recent_and_earlier(&(0..10).map(sum).collect::<Vec<_>>(), Time(1));
            (recent.decisions(), earlier.decisions())
        };
        assert_eq!([split(1_000), split(30), split(5)], [(2_000, 8_000), (120, 180), (50, 0)]);
    }
}
