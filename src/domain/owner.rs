//! Who answers a conversation, and under which handoff.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Handoff, HandoffState, Time};

/// Who does a specialist's work: Baton, someone else's bot, or people.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OwnerKind {
    #[default]
    Worker,
    External,
    Human,
}

/// The one specialist that answers a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Owner {
    pub name: String,
    pub kind: OwnerKind,
    pub since: Time,
}

/// The handoff under which the owner works, and what the owner owes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    /// Shared, because each step copies the state, and few change this.
    pub handoff: Arc<Handoff>,
    /// Staff gave it to this owner, rather than triage or a specialist.
    pub by_staff: bool,
    pub chain: Option<ChainPosition>,
    /// The first journal entry that the owner still reads.
    pub journal_from: i64,
    /// Since when a person or an outside bot has owed an answer.
    pub awaited_since: Option<Time>,
    /// How many messages the customer has written to that person or bot since its last answer.
    pub unanswered: usize,
    /// The request that came with the handoff has had its answer, or needed none. Formats 1 to 3 did not note it.
    #[serde(default)]
    pub request_answered: Option<bool>,
    /// When an offer or an owed answer passes to the fallback.
    pub expires_at: Option<Time>,
    /// The person who has taken it from a queue of people.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assignee: Option<String>,
}

impl Assignment {
    /// Whether a person or an outside bot has yet to answer the request that it was handed.
    pub fn owes_request(&self) -> bool {
        self.awaited_since.is_some() && !self.request_answered.unwrap_or(self.handoff.state == HandoffState::Accepted)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChainPosition {
    pub chain: String,
    pub phase: usize,
    pub pass: u32,
}

/// There is never an owner without an assignment, or the other way round.
#[derive(Clone, Debug, PartialEq)]
pub struct Ownership {
    pub owner: Owner,
    pub assignment: Assignment,
}

/// Stores an `Ownership` as the two fields `owner` and `assignment`, which are both null if there is none.
pub(super) mod as_two_fields {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    use super::{Assignment, Owner, Ownership};

    #[derive(Serialize, Deserialize)]
    struct Fields<O, A> {
        owner: Option<O>,
        assignment: Option<A>,
    }

    pub fn serialize<S: Serializer>(ownership: &Option<Ownership>, serializer: S) -> Result<S::Ok, S::Error> {
        let owner = ownership.as_ref().map(|ownership| &ownership.owner);
        let assignment = ownership.as_ref().map(|ownership| &ownership.assignment);
        Fields { owner, assignment }.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Ownership>, D::Error> {
        match Fields::<Owner, Assignment>::deserialize(deserializer)? {
            Fields { owner: Some(owner), assignment: Some(assignment) } => Ok(Some(Ownership { owner, assignment })),
            Fields { owner: None, assignment: None } => Ok(None),
            _ => Err(D::Error::custom("only one of `owner` and `assignment` is set")),
        }
    }
}
