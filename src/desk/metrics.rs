//! What events add up to: stored statistics, Prometheus metrics and the log.

use std::{collections::HashMap, sync::atomic::AtomicU64};

use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use super::{Desk, Served};
use crate::domain::{ActionState, CHATWOOT, Event, Happened, Records, Tally};

/// A tally's name, its label's name, and what it counts.
const COUNTERS: [(&str, &str, &str); 9] = [
    ("cases", "", "Cases opened"),
    ("routes", "category", "Triage decisions by route"),
    ("abstentions", "", "Triage decisions with no route"),
    ("corrections", "", "Corrections of triage"),
    ("handoffs", "to", "Handoffs by receiver"),
    ("escalations", "reason", "Conversations that went to people"),
    ("tokens", "specialist", "Model tokens, in and out"),
    ("model_errors", "model", "Model calls that failed"),
    ("tool_errors", "tool", "Tool calls that failed or have an unknown outcome"),
];

pub(super) fn tally(happened: &Happened, tallies: &mut Vec<Tally>) {
    let mut add = |name, label: &str, amount: u64| {
        tallies.push(Tally {
            name,
            label: label.to_owned(),
            amount: i64::from(u32::try_from(amount).unwrap_or(u32::MAX)),
        });
    };
    match happened {
        Happened::CaseOpened {} => add("cases", "", 1),
        Happened::TriageDecided(decision) => match &decision.category {
            Some(category) => add("routes", category, 1),
            None => add("abstentions", "", 1),
        },
        Happened::TriageCorrected(_) => add("corrections", "", 1),
        Happened::HandoffCreated(handoff) => add("handoffs", &handoff.to, 1),
        Happened::Escalated { reason, .. } => add("escalations", reason.into(), 1),
        Happened::ActionFinished(news) if news.action.state != ActionState::Succeeded => {
            add("tool_errors", &news.action.tool, 1)
        }
        Happened::ModelCalled { specialist, call } => {
            add("tokens", specialist, call.usage.tokens());
            call.usage
                .cost
                .into_iter()
                .for_each(|cost| add("cost_millionths", specialist, (cost * 1e6).round() as u64));
            call.error.iter().for_each(|_| add("model_errors", &call.model, 1));
        }
        Happened::TurnEnded { message_ids, milliseconds, .. } if !message_ids.is_empty() => {
            add("turns", "", 1);
            add("turn_milliseconds", "", *milliseconds);
        }
        _ => {}
    }
}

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
        let mut by_endpoint = |name, help| {
            let family = Family::<Labels, Gauge>::default();
            registry.register(name, help, family.clone());
            family
        };
        Metrics {
            deliveries_queued: by_endpoint("deliveries_queued", "Deliveries that wait to be sent"),
            deliveries_failed: by_endpoint("deliveries_failed", "Deliveries that were given up on"),
            endpoint_disabled: by_endpoint("endpoint_disabled", "1 for a webhook that answered 410"),
            registry,
            counters: counters.into(),
            turn_seconds,
            queue_depth,
            queue_age,
        }
    }

    pub fn observe(&self, records: &Records, log_text: bool) {
        for Tally { name, label, amount } in &records.tallies {
            if let Some((label_name, family)) = self.counters.get(name) {
                let labels = if label_name.is_empty() { Vec::new() } else { vec![(*label_name, label.clone())] };
                family.get_or_create(&labels).inc_by(amount.unsigned_abs());
            } else if *name == "turn_milliseconds" {
                self.turn_seconds.observe(*amount as f64 / 1000.0);
            }
        }
        records.events.iter().for_each(|event| log(event, log_text));
    }
}

fn log(event: &Event, log_text: bool) {
    let conversation = event.conversation_id.as_str();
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

impl Desk {
    async fn measure_outbox(&self) -> Served<()> {
        let (backlogs, disabled) = (self.store.delivery_backlogs().await?, self.store.disabled_endpoints().await?);
        let Metrics { deliveries_queued, deliveries_failed, endpoint_disabled, .. } = &*self.metrics;
        for family in [deliveries_queued, deliveries_failed, endpoint_disabled] {
            family.clear();
        }
        let configured = self.settings.webhooks.keys().map(String::as_str);
        let configured = configured.chain(self.settings.chatwoot.as_ref().map(|_| CHATWOOT));
        for endpoint in configured.chain(backlogs.iter().map(|backlog| backlog.endpoint.as_str())) {
            let labels = vec![("endpoint", endpoint.to_owned())];
            let backlog = backlogs.iter().find(|backlog| backlog.endpoint == endpoint);
            deliveries_queued.get_or_create(&labels).set(backlog.map_or(0, |backlog| backlog.queued));
            deliveries_failed.get_or_create(&labels).set(backlog.map_or(0, |backlog| backlog.failed));
            endpoint_disabled.get_or_create(&labels).set(disabled.iter().any(|(name, _)| name == endpoint).into());
        }
        Ok(())
    }

    /// In Prometheus's text format.
    pub async fn metrics(&self) -> Served<String> {
        let (depth, oldest) = self.store.backlog().await?;
        self.metrics.queue_depth.set(depth);
        self.metrics.queue_age.set(oldest.map_or(0.0, |since| self.now().since(since).as_secs_f64()));
        self.measure_outbox().await?;
        let mut text = String::new();
        let _infallible = prometheus_client::encoding::text::encode_registry(&mut text, &self.metrics.registry);
        // The crate writes OpenMetrics, which declares a counter without its suffix. Every scraper reads the older format.
        for (name, ..) in COUNTERS {
            for keyword in ["HELP", "TYPE"] {
                text = text.replace(&format!("# {keyword} baton_{name} "), &format!("# {keyword} baton_{name}_total "));
            }
        }
        Ok(text)
    }
}
