//! Staff's checks of triage's past decisions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ConversationId, DecisionSource, Event, EventId, Happened, ReviewId, Time};

/// A decision that triage made in a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PastDecision {
    /// The id of its `triage.decided` event.
    pub id: EventId,
    pub conversation_id: ConversationId,
    /// What it was about.
    pub text: String,
    /// Null if triage abstained.
    pub category: Option<String>,
    pub label: Option<String>,
    /// The routes that triage considered, best first.
    pub candidates: Vec<String>,
    pub source: DecisionSource,
    pub created_at: Time,
}

impl PastDecision {
    /// `None` for any other event, and for a decision whose text was not kept.
    pub fn of(event: Event) -> Option<PastDecision> {
        let Happened::TriageDecided(decision) = event.body else { return None };
        Some(PastDecision {
            id: event.id,
            conversation_id: event.conversation_id,
            text: decision.kept_text()?.to_owned(),
            category: decision.category,
            label: decision.label,
            candidates: decision.candidates.into_iter().map(|candidate| candidate.category).collect(),
            source: decision.source,
            created_at: event.created_at,
        })
    }
}

/// A person's word on a past decision. Triage learns from it, and the conversation stays where it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    pub id: ReviewId,
    pub decision: PastDecision,
    /// The right route; null if the text belongs to none.
    pub category: Option<String>,
    /// The right one of that route's labels, if the reviewer named one.
    pub label: Option<String>,
    /// The decision was drawn at random. Only such reviews count in measurements.
    pub random: bool,
    pub by: String,
    pub created_at: Time,
}

impl Review {
    pub fn confirms_the_route(&self) -> bool {
        self.category == self.decision.category
    }
}
