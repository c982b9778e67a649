//! A conversation as callers see it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::{ConversationId, Customer, DraftId, HandoffId, Map, OpenRequest, Owner, Priority, Time, Usage};

/// Whose move it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Working,
    #[default]
    WaitingForCustomer,
    WaitingForApproval,
    WaitingForOwner,
    Resolved,
    Closed,
}

/// A conversation and who owns it.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Conversation {
    pub id: ConversationId,
    pub status: Status,
    pub owner: Option<Owner>,
    /// The person who has it: their key's name, or the `author` or `by` that was given. Null for all but staff.
    pub assignee: Option<String>,
    /// Grows with every recorded change.
    pub version: u64,
    pub priority: Priority,
    pub customer: Option<Customer>,
    /// Empty for all but staff.
    pub open_requests: Vec<OpenRequest>,
    /// The start of the case's first message.
    pub subject: String,
    pub language: Option<String>,
    /// The handoff under which the owner works.
    pub handoff_id: Option<HandoffId>,
    /// Since when the customer has waited for the desk.
    pub waiting_since: Option<Time>,
    /// The draft that waits for staff. Left out when there is none, and for all but staff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub draft_id: Option<DraftId>,
    /// What became of approvals while a person owned it, worded for the customer. Baton sends these when it is handed
    /// back or closed. In draft mode it also has what was drafted and never sent, and a close sends nothing. Left out when there are none, and for all but staff.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(default)]
    pub unsent_notices: Vec<String>,
    /// Empty for all but staff.
    pub context: Map,
    /// Model use by specialist, and by `triage`. Empty for all but staff.
    pub usage: BTreeMap<String, Usage>,
    pub created_at: Time,
    pub updated_at: Time,
}

impl Conversation {
    /// Without what only staff may see.
    pub fn public(self) -> Conversation {
        let customer = self.customer.map(|customer| Customer { id: customer.id, attributes: Map::new() });
        Conversation {
            customer,
            assignee: None,
            draft_id: None,
            unsent_notices: Vec::new(),
            open_requests: Vec::new(),
            context: Map::new(),
            usage: BTreeMap::new(),
            ..self
        }
    }
}

/// Why a conversation went to people.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Escalation {
    CustomerAsked,
    TriageUnsure,
    Routed,
    Takeover,
    Blocked,
    CriticalFinding,
    Deadline,
    HandoffLoop,
    HopBudget,
    Budget,
    UnknownOutcome,
    ConflictingAction,
    OfferDeclined,
    OfferExpired,
    OwnerRemoved,
    KeptFailing,
    Undelivered,
    Limit,
    UnverifiedSender,
}

impl Escalation {
    pub fn explanation(self) -> &'static str {
        match self {
            Escalation::CustomerAsked => "The customer asked for a person.",
            Escalation::TriageUnsure => "Triage could not tell who should answer.",
            Escalation::Routed => "It was routed to people.",
            Escalation::Takeover => "Staff took the conversation over.",
            Escalation::Blocked => "The specialist could not finish.",
            Escalation::CriticalFinding => "The specialist reported a critical finding.",
            Escalation::Deadline => "No answer was ready by the deadline.",
            Escalation::HandoffLoop => "The specialists passed it in a circle.",
            Escalation::HopBudget => "It was handed on too many times.",
            Escalation::Budget => "The case used up its budget of steps or tokens.",
            Escalation::UnknownOutcome => "A write may or may not have happened. Check, then settle the action.",
            Escalation::ConflictingAction => "This action was already taken, and cannot be shown to be the same.",
            Escalation::OfferDeclined => "The offer was declined.",
            Escalation::OfferExpired => "The owner did not accept or answer in time.",
            Escalation::OwnerRemoved => "The owner is no longer in the configuration.",
            Escalation::KeptFailing => "The work was interrupted again and again.",
            Escalation::Undelivered => "A reply may not have reached the customer.",
            Escalation::Limit => "The conversation reached a limit.",
            Escalation::UnverifiedSender => "A message could not be shown to be the customer's.",
        }
    }
}
