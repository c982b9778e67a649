//! The ledger's records.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::IntoStaticStr;

use super::{ActionId, ActionTaken, ApprovalId, ConversationId, Map, Time};

/// Whether a tool changes anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Effect {
    Read,
    Write,
}

/// What is known of a call. `unknown` waits for a person to settle it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ActionState {
    Started,
    Succeeded,
    Failed,
    Unknown,
}

/// One call of a tool. A write is recorded before it is made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Action {
    /// Also the `Idempotency-Key` that a write is sent with.
    pub id: ActionId,
    pub conversation_id: ConversationId,
    pub specialist: String,
    pub tool: String,
    pub effect: Effect,
    /// As sent, bound values included.
    pub arguments: Map,
    /// The names of the arguments that Baton set.
    pub bound: Vec<String>,
    pub state: ActionState,
    /// The tool's answer. For a large read, a reference to the artifact that holds it.
    pub result: Option<Value>,
    pub error: Option<String>,
    pub approval_id: Option<ApprovalId>,
    /// Who said whether a write of unknown outcome happened.
    pub settled_by: Option<String>,
    pub comment: Option<String>,
    pub created_at: Time,
    /// It failed, but the tool may have acted first. It is not repeated until a person settles it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_have_acted: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub late_answer: Option<LateAnswer>,
}

/// What a tool told a process that had already been taken for dead. It is evidence for whoever settles the action.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LateAnswer {
    pub succeeded: bool,
    /// The start of the result, or the error.
    pub text: String,
}

impl Action {
    pub fn awaits_settlement(&self) -> bool {
        self.state == ActionState::Unknown || self.may_have_acted
    }

    /// As packets cite it: without its result, and without bound values, which no model may see.
    pub fn taken(&self) -> ActionTaken {
        let mut arguments = self.arguments.clone();
        arguments.retain(|name, _| !self.bound.contains(name));
        ActionTaken { id: self.id.clone(), tool: self.tool.clone(), effect: self.effect, arguments, state: self.state }
    }
}

impl ActionTaken {
    /// As an entry of `actions`, which templates and rules can read. `None` unless it is a write that succeeded.
    pub fn as_done(&self) -> Option<Value> {
        let is_done = self.effect == Effect::Write && self.state == ActionState::Succeeded;
        is_done.then(|| serde_json::json!({"tool": self.tool, "args": self.arguments}))
    }
}

/// Where an approval stands. Only `pending` can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ApprovalState {
    Pending,
    Approved,
    Rejected,
    Expired,
    Cancelled,
}

/// A call that is held for a person's decision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    pub id: ApprovalId,
    pub conversation_id: ConversationId,
    pub specialist: String,
    pub tool: String,
    /// Frozen: exactly these are sent if it is approved.
    pub arguments: Map,
    /// What will be done, as the customer was told it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// Why it needs approval, in words.
    pub reason: String,
    /// The tool's `approve_when`, if that is why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// Only in the list of pending approvals: that the same has been done already, or may have been by staff.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeat_warning: Option<String>,
    /// The last things that the customer wrote while it was pending. They may have changed their mind.
    pub later_messages: Vec<String>,
    pub state: ApprovalState,
    pub decided_by: Option<String>,
    pub comment: Option<String>,
    pub created_at: Time,
    pub expires_at: Time,
}
