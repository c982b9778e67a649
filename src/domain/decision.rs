//! What triage says about a conversation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::{ConversationId, CorrectionId, Map, clip};

/// Triage reads no more of a text than this.
pub const TRIAGED_BYTES: usize = 3_000;

/// The one scale for a conversation's priority and a finding's severity.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Priority {
    Low,
    #[default]
    Medium,
    High,
    Critical,
}

/// Which stage of triage decided.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DecisionSource {
    Rule,
    #[default]
    Local,
    Model,
}

/// A route that triage considered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Candidate {
    pub category: String,
    /// From 0 to 1.
    pub score: f64,
}

/// Something the customer asked for that nobody is working on yet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OpenRequest {
    /// The route it belongs to; null if it still needs triage.
    pub category: Option<String>,
    pub text: String,
    /// Details already known, which the customer is not asked for again.
    #[serde(default)]
    pub extracted_info: Map,
    /// The procedure that will work it, if that is settled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub procedure: Option<String>,
}

impl OpenRequest {
    pub fn for_route(route: &str, text: &str) -> OpenRequest {
        OpenRequest { category: Some(route.to_owned()), text: text.to_owned(), ..OpenRequest::default() }
    }
}

/// Who should answer, how urgently, and why.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TriageDecision {
    /// The chosen route; null when triage abstains.
    pub category: Option<String>,
    /// Which of that route's `labels` fits; absent if it has none, or none fits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The estimated chance, from 0 to 1, that the best candidate is right.
    pub confidence: f64,
    /// Best first; filled even when triage abstains.
    pub candidates: Vec<Candidate>,
    pub priority: Priority,
    /// For the audit trail. It never reaches a specialist or a customer.
    pub reasoning: String,
    pub context_summary: String,
    /// Ids, amounts, timeframe and the like, by name.
    pub extracted_info: Map,
    /// An ISO 639-1 code; null when the text is too short to tell.
    pub language: Option<String>,
    pub wants_human: bool,
    /// Further requests in the same text, to be worked in turn.
    pub other_requests: Vec<OpenRequest>,
    pub source: DecisionSource,
    /// Only in events: the start of the text that was triaged, unless `context_summary` is that very text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

impl TriageDecision {
    /// The decision as the log keeps it, so that staff can review it. It is about the whole request, unless it says.
    pub fn keeping_text(&self, request: &str) -> TriageDecision {
        let text = self.text.as_deref().unwrap_or(request);
        let is_its_summary = self.source != DecisionSource::Model && self.context_summary == text;
        TriageDecision { text: (!is_its_summary).then(|| clip(text, TRIAGED_BYTES)), ..self.clone() }
    }

    /// Formats 1 to 4 kept only the summary. That is the start of the text, unless a model wrote it.
    pub fn kept_text(&self) -> Option<&str> {
        let summary = Some(self.context_summary.as_str()).filter(|_| self.source != DecisionSource::Model);
        self.text.as_deref().or(summary).filter(|text| !text.trim().is_empty())
    }
}

/// A person's word on where a text should have gone. Triage learns from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Correction {
    pub id: CorrectionId,
    pub conversation_id: ConversationId,
    pub text: String,
    pub category: String,
    /// Where triage first sent it.
    pub previous_category: Option<String>,
    /// Who made it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    pub created_at: super::Time,
}
