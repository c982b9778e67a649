//! What crosses between specialists: the packet in, and the packet back.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::{
    ActionId, ActionState, ArtifactId, ConversationId, Escalation, HandoffId, Map, OpenRequest, Priority, RequestId,
    ReturnPacketId, Role, Time,
};

/// How firmly a constraint binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Emphasis {
    Critical,
    Must,
    Never,
    Should,
    May,
}

/// A rule for the specialist's work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Constraint {
    pub level: Emphasis,
    pub text: String,
}

/// One public message, as a specialist or triage sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TranscriptLine {
    pub role: Role,
    pub text: String,
}

/// Large content, passed by reference.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ArtifactRef {
    pub id: ArtifactId,
    /// What it is, such as `message` or a tool's name.
    pub name: String,
    pub bytes: usize,
    pub preview: String,
}

/// Large content, whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Artifact {
    pub id: ArtifactId,
    pub conversation_id: ConversationId,
    pub name: String,
    pub content: String,
    pub created_at: Time,
}

/// Something that was tried and did not work. Like failures share one entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FailedAttempt {
    pub specialist: String,
    pub tool: String,
    pub error: String,
    pub count: u32,
}

/// All that a specialist is told. It has no field for triage's reasoning.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HandoffPacket {
    /// The request, in the customer's words.
    pub customer_query: String,
    /// What the sender asks of the receiver.
    pub message: String,
    pub open_requests: Vec<OpenRequest>,
    /// The public transcript; only under `history = "full"`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transcript: Option<Vec<TranscriptLine>>,
    /// Removes the tools that write.
    pub read_only: bool,
    pub category: Option<String>,
    /// Which of the category's `labels` triage found to fit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    pub priority: Priority,
    pub context_summary: String,
    pub extracted_info: Map,
    pub language: Option<String>,
    /// The part of the conversation's context that was forwarded.
    pub context: Map,
    pub objective: Option<String>,
    pub scope: Vec<String>,
    pub non_goals: Vec<String>,
    pub constraints: Vec<Constraint>,
    pub approach: Option<String>,
    pub required_checks: Vec<String>,
    pub done_when: Vec<String>,
    pub if_blocked: Option<String>,
    pub max_reply_words: Option<usize>,
    pub artifacts: Vec<ArtifactRef>,
    pub failed_attempts: Vec<FailedAttempt>,
    /// The writes of this case so far, from the ledger. People are also given the reads.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<ActionTaken>,
    /// For workers: the latest things that staff have told the customer in this case, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub staff_replies: Vec<String>,
    /// For people: what awaits a decision.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pending_approvals: Vec<super::Approval>,
    /// For people: what each earlier owner in this case was asked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_handoffs: Vec<EarlierHandoff>,
    /// In a chain, the chosen parts of the previous phase's return packet. For people, the last return packet.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub previous: Map,
}

/// An earlier handoff of the same case. Its whole packet is in the handoff history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EarlierHandoff {
    pub id: HandoffId,
    pub from: String,
    pub to: String,
    pub message: String,
}

/// Where an offer stands. A handoff to a worker is accepted at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HandoffState {
    Offered,
    Accepted,
    Declined,
    Expired,
}

/// One move of a conversation to a specialist.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Handoff {
    pub id: HandoffId,
    pub conversation_id: ConversationId,
    /// Shared by the handoffs that serve one request of the customer's.
    pub request_id: RequestId,
    /// The previous owner, or `triage`.
    pub from: String,
    pub to: String,
    pub message: String,
    pub summary: Option<String>,
    pub reason: Option<String>,
    pub state: HandoffState,
    /// The person or bot that accepted.
    pub accepted_by: Option<String>,
    pub packet: HandoffPacket,
    /// Context keys that did not cross.
    pub withheld_keys: Vec<String>,
    pub created_at: Time,
}

/// How a specialist's work ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ReturnStatus {
    #[default]
    Complete,
    NeedsInput,
    Blocked,
    OutOfScope,
}

/// Something a specialist found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Finding {
    pub severity: Priority,
    pub text: String,
}

/// What a piece of evidence points at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EvidenceKind {
    Action,
    Article,
}

/// A real action or help article that supports a return packet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    pub kind: EvidenceKind,
    pub id: String,
    /// The tool's name or the article's title.
    pub title: String,
}

/// A call that ran, as the ledger has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ActionTaken {
    pub id: ActionId,
    pub tool: String,
    pub effect: super::Effect,
    pub arguments: Map,
    pub state: ActionState,
}

/// A call that a rule or a person stopped, so that it never ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RefusedCall {
    pub tool: String,
    pub arguments: Map,
    pub reason: String,
}

/// A specialist's own account of its work. Baton checks it and adds the actions to make a return packet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Report {
    pub status: ReturnStatus,
    /// All that the customer sees.
    #[serde(default)]
    pub reply: Option<String>,
    /// Up to five points.
    #[serde(default)]
    pub summary: Vec<String>,
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// Ids of actions or help articles, or names of tools that ran.
    #[serde(default)]
    pub evidence: Vec<String>,
    /// Most important first.
    #[serde(default)]
    pub next_actions: Vec<String>,
    #[serde(default)]
    pub open_questions: Vec<String>,
    #[serde(default)]
    pub remaining_work: Vec<String>,
}

/// What came back from a specialist.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReturnPacket {
    pub id: ReturnPacketId,
    pub handoff_id: HandoffId,
    pub specialist: String,
    /// Set when the specialist was only consulted, and did not own the conversation.
    pub consulted_by: Option<String>,
    pub status: ReturnStatus,
    /// All that the customer sees.
    pub reply: Option<String>,
    /// Up to five points.
    pub summary: Vec<String>,
    /// Worst first.
    pub findings: Vec<Finding>,
    pub evidence: Vec<Evidence>,
    /// From the ledger, never from a model's word.
    pub actions: Vec<ActionTaken>,
    /// Left out when there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused_calls: Vec<RefusedCall>,
    /// Most important first.
    pub next_actions: Vec<String>,
    pub open_questions: Vec<String>,
    pub remaining_work: Vec<String>,
    pub created_at: Time,
}

impl Handoff {
    pub fn is_on_offer(&self) -> bool {
        self.state == HandoffState::Offered
    }

    /// Why it went to people or to a fallback, if it was not simply handed on.
    pub fn escalation(&self) -> Option<Escalation> {
        self.reason.as_ref()?.parse().ok()
    }
}
