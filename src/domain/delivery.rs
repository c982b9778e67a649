//! What leaves through the outbox.

use schemars::JsonSchema;
use serde::Serialize;

use super::{ConversationId, DeliveryId, Time};

/// Something to send once its commit has landed.
#[derive(Clone, Debug, PartialEq)]
pub struct Outgoing {
    pub endpoint: String,
    /// Its place in the conversation's order.
    pub number: i64,
    pub kind: &'static str,
    /// With none, the event of the same number is sent.
    pub body: Option<String>,
}

/// A webhook, or a call to Chatwoot, that waits to be sent.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct QueuedDelivery {
    pub id: DeliveryId,
    /// A webhook's name, or `chatwoot`.
    pub endpoint: String,
    pub conversation_id: ConversationId,
    /// The event's type, or the kind of call.
    pub r#type: String,
    pub attempts: u32,
    /// Why the last attempt failed.
    pub error: Option<String>,
    /// It is not sent before this, nor before its conversation's earlier deliveries.
    pub due_at: Time,
    /// The endpoint answered 410, and gets nothing until it is enabled again.
    pub endpoint_disabled: bool,
}

/// A webhook, or a call to Chatwoot, that Baton has given up on.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct FailedDelivery {
    pub id: DeliveryId,
    /// A webhook's name, or `chatwoot`.
    pub endpoint: String,
    pub conversation_id: ConversationId,
    /// The event's type, or the kind of call.
    pub r#type: String,
    pub attempts: u32,
    /// Why the last attempt failed.
    pub error: String,
    /// A message to Chatwoot that may have arrived all the same. Look before you send it again.
    pub outcome_unknown: bool,
    pub failed_at: Time,
}
