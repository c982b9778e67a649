//! What commits add up to: Prometheus metrics and the log.

use std::{collections::HashMap, sync::atomic::AtomicU64, time::Duration};

use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use strum::VariantArray;

use super::quality::TriageQuality;
use crate::{
    domain::{Event, Happened, Records, Tally},
    store::Backlog,
    triage::WarningCode,
};

/// A tally's name, its label's name, and what it counts.
const COUNTERS: [(&str, &str, &str); 10] = [
    ("cases", "", "Cases opened"),
    ("routes", "category", "Triage decisions by route"),
    ("labels", "label", "Triage decisions by label"),
    ("abstentions", "", "Triage decisions with no route"),
    ("corrections", "", "Corrections of triage"),
    ("handoffs", "to", "Handoffs by receiver"),
    ("escalations", "reason", "Conversations that went to people"),
    ("tokens", "specialist", "Model tokens, in and out"),
    ("model_errors", "model", "Model calls that failed"),
    ("tool_errors", "tool", "Tool calls that failed or have an unknown outcome"),
];

type Labels = Vec<(&'static str, String)>;

pub(super) struct Metrics {
    registry: Registry,
    counters: HashMap<&'static str, (&'static str, Family<Labels, Counter>)>,
    turn_seconds: Histogram,
    queue_depth: Gauge,
    queue_age: Gauge<f64, AtomicU64>,
    deliveries_queued: Family<Labels, Gauge>,
    deliveries_failed: Family<Labels, Gauge>,
    endpoint_disabled: Family<Labels, Gauge>,
    triage_precision: Family<Labels, Gauge<f64, AtomicU64>>,
    triage_target: Gauge<f64, AtomicU64>,
    triage_reviews: Gauge,
    triage_warning: Family<Labels, Gauge>,
}

impl Metrics {
    pub fn new() -> Metrics {
        let mut registry = Registry::with_prefix("baton");
        let counters = COUNTERS.map(|(name, label, help)| {
            let family = Family::<Labels, Counter>::default();
            if label.is_empty() {
                registry.register(name, help, family.get_or_create_owned(&Vec::new()));
            } else {
                registry.register(name, help, family.clone());
            }
            (name, (label, family))
        });
        let (turn_seconds, queue_depth, queue_age) =
            (Histogram::new(exponential_buckets(0.005, 2.0, 16)), Gauge::default(), Gauge::default());
        registry.register("turn_seconds", "Time from a message's receipt to the end of its turn", turn_seconds.clone());
        registry.register(
            "queue_depth",
            "Conversations with work queued or under way, on all replicas",
            queue_depth.clone(),
        );
        registry.register("queue_age_seconds", "How long the oldest of them has waited", queue_age.clone());
        let (triage_precision, triage_target, triage_reviews) = (Family::default(), Gauge::default(), Gauge::default());
        registry.register(
            "triage_precision",
            "Triage's precision by the reviews, with its 95% interval; absent while it is not measured yet",
            triage_precision.clone(),
        );
        registry.register("triage_target_precision", "The precision that triage aims at", triage_target.clone());
        registry.register("triage_reviews", "Random reviews that triage can calibrate on", triage_reviews.clone());
        let mut labelled = |name, help| {
            let family = Family::<Labels, Gauge>::default();
            registry.register(name, help, family.clone());
            family
        };
        Metrics {
            deliveries_queued: labelled("deliveries_queued", "Deliveries that wait to be sent"),
            deliveries_failed: labelled("deliveries_failed", "Deliveries that were given up on"),
            endpoint_disabled: labelled("endpoint_disabled", "1 for a webhook that answered 410"),
            triage_warning: labelled("triage_warning", "1 while there is this reason not to trust triage"),
            triage_precision,
            triage_target,
            triage_reviews,
            registry,
            counters: counters.into(),
            turn_seconds,
            queue_depth,
            queue_age,
        }
    }

    pub fn observe(&self, records: &Records, log_text: bool) {
        // A counter cannot take anything back.
        for Tally { name, label, amount, .. } in records.tallies.iter().filter(|tally| tally.amount >= 0) {
            if let Some((label_name, family)) = self.counters.get(name) {
                let labels = if label_name.is_empty() { Vec::new() } else { vec![(*label_name, label.clone())] };
                family.get_or_create(&labels).inc_by(amount.unsigned_abs());
            } else if *name == "turn_milliseconds" {
                self.turn_seconds.observe(*amount as f64 / 1000.0);
            }
        }
        for event in &records.events {
            log(event, log_text);
        }
    }

    pub fn set_queue(&self, depth: i64, age_of_oldest: Duration) {
        self.queue_depth.set(depth);
        self.queue_age.set(age_of_oldest.as_secs_f64());
    }

    /// `disabled` has each disabled endpoint's name and address.
    pub fn set_outbox(&self, configured: &[&str], backlogs: &[Backlog], disabled: &[(String, String)]) {
        let Metrics { deliveries_queued, deliveries_failed, endpoint_disabled, .. } = self;
        for family in [deliveries_queued, deliveries_failed, endpoint_disabled] {
            family.clear();
        }
        for endpoint in configured.iter().copied().chain(backlogs.iter().map(|backlog| backlog.endpoint.as_str())) {
            let labels = vec![("endpoint", endpoint.to_owned())];
            let backlog = backlogs.iter().find(|backlog| backlog.endpoint == endpoint);
            deliveries_queued.get_or_create(&labels).set(backlog.map_or(0, |backlog| backlog.queued));
            deliveries_failed.get_or_create(&labels).set(backlog.map_or(0, |backlog| backlog.failed));
            endpoint_disabled.get_or_create(&labels).set(disabled.iter().any(|(name, _)| name == endpoint).into());
        }
    }

    pub fn set_triage(&self, quality: &TriageQuality) {
        self.triage_target.set(quality.target_precision);
        self.triage_reviews.set(quality.reviews as i64);
        self.triage_precision.clear();
        let held_out = quality.calibration.and_then(|calibration| calibration.precision);
        for (measure, precision) in [("reviewed", quality.precision), ("held_out", held_out)] {
            let figures = precision.iter().flat_map(|it| [("value", it.value), ("low", it.low), ("high", it.high)]);
            for (name, figure) in figures {
                let labels = vec![("measure", measure.to_owned()), ("figure", name.to_owned())];
                self.triage_precision.get_or_create(&labels).set(figure);
            }
        }
        for code in WarningCode::VARIANTS {
            let is_raised = quality.warnings.iter().any(|warning| warning.code == *code);
            self.triage_warning.get_or_create(&vec![("code", <&str>::from(code).to_owned())]).set(is_raised.into());
        }
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        let _infallible = prometheus_client::encoding::text::encode_registry(&mut text, &self.registry);
        // The crate writes OpenMetrics, which declares a counter without its suffix. Every scraper reads the older
        // format.
        for (name, ..) in COUNTERS {
            for keyword in ["HELP", "TYPE"] {
                text = text.replace(&format!("# {keyword} baton_{name} "), &format!("# {keyword} baton_{name}_total "));
            }
        }
        text
    }
}

fn log(event: &Event, log_text: bool) {
    let conversation = &*event.conversation_id;
    // Worked out only if the line is logged.
    fn text(log_text: bool, record: &impl serde::Serialize) -> Option<String> {
        log_text.then(|| serde_json::to_string(record).unwrap_or_default())
    }
    match &event.body {
        Happened::TriageDecided(decision) => {
            tracing::info!(
                conversation,
                category = decision.category,
                decision.confidence,
                decision = text(log_text, decision),
                "triage decided"
            );
        }
        Happened::HandoffCreated(handoff) => {
            tracing::info!(
                conversation,
                from = handoff.from,
                to = handoff.to,
                packet = text(log_text, &handoff.packet),
                "handed off"
            );
        }
        Happened::Returned(packet) => {
            let status: &str = packet.status.into();
            tracing::info!(
                conversation,
                specialist = packet.specialist,
                status,
                packet = text(log_text, packet),
                "returned"
            );
        }
        Happened::Escalated { reason, .. } => {
            tracing::info!(conversation, reason = <&str>::from(reason), "went to people")
        }
        _ => {}
    }
}
