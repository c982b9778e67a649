//! A conversation's present case, and the request that is being worked in it.

use serde::{Deserialize, Serialize};

use super::{
    ActionId, ActionTaken, ArtifactRef, CaseOutcome, Choice, CorrectionId, EarlierHandoff, FailedAttempt, Lookup, Map,
    PendingMessage, RecordId, RequestId, Speaker, StaffWork, Time, keep_last,
};

/// From a first message to a close.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Case {
    pub subject: String,
    /// The number of its first event.
    pub since: i64,
    /// Formats 1 to 3 did not note it.
    pub opened_at: Option<Time>,
    pub closed: bool,
    /// The last request was completed, and nothing has been asked since.
    pub settled: bool,
    /// Triage has asked the customer to say more, and may not ask again.
    pub clarified: bool,
    /// A person has owned it, decided something in it, or rerouted it.
    pub had_person: bool,
    /// It is counted as resolved without a person.
    pub resolved_alone: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub outcome: CaseOutcome,
    #[serde(skip_serializing_if = "is_default")]
    pub staff: StaffWork,
    /// Moves that specialists made since a request was last completed.
    pub hops: usize,
    pub steps: u32,
    pub tokens: u64,
    pub stored_bytes: usize,
    /// The text that triage last saw and the route that it chose, for a correction to learn from.
    pub triaged: Option<(String, Option<String>)>,
    /// The corrections of that text which still stand, oldest first, each with its route.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub corrections: Vec<(CorrectionId, String)>,
    pub handoffs: Vec<EarlierHandoff>,
    pub actions: Vec<ActionTaken>,
    pub failed_attempts: Vec<FailedAttempt>,
    /// What the customer was last offered to choose from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<Choice>,
    /// The confirmation that the last reply left open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmation: Option<OpenConfirmation>,
    /// The worker that was last at work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speaker: Option<Speaker>,
    /// The latest answers and offers of which the customer said that they did not help.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unhelpful: Vec<Lookup>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenConfirmation {
    /// Of its `Offer`. Asking the same again keeps its `number`.
    pub fingerprint: String,
    /// Of the message that first showed it. `None` while the customer has not been sent it as Baton worded it.
    pub number: Option<i64>,
}

impl Case {
    /// Where triage sent its latest request, or where staff have since said that it belongs.
    pub fn route(&self) -> Option<&String> {
        self.corrections.last().map(|(_, route)| route).or_else(|| self.triaged.as_ref()?.1.as_ref())
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// What the customer wants at present.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub id: RequestId,
    /// The first message, and the latest few after it.
    pub texts: Vec<String>,
    pub details: Map,
    pub summary: String,
    /// The label that triage gave it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    pub artifacts: Vec<ArtifactRef>,
    /// The procedure that was chosen for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub procedure: Option<String>,
    /// Fingerprints of the writes that were made for it before staff handed it back, with their actions' ids.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_writes: Vec<(String, ActionId)>,
}

impl Request {
    const MOST_TEXTS: usize = 12;

    pub fn new(id: RequestId) -> Request {
        Request {
            id,
            texts: Vec::new(),
            details: Map::new(),
            summary: String::new(),
            label: None,
            artifacts: Vec::new(),
            procedure: None,
            earlier_writes: Vec::new(),
        }
    }

    /// Whether the record was made after this request began.
    pub fn began_before(&self, record: &impl RecordId) -> bool {
        self.id.address().map(|address| address.number) < record.address().map(|address| address.number)
    }

    pub fn text(&self) -> String {
        self.texts.join("\n\n")
    }

    pub fn add(&mut self, message: &PendingMessage) {
        while self.texts.len() >= Self::MOST_TEXTS {
            self.texts.remove(1);
        }
        self.texts.push(message.text.clone());
        self.details.extend(message.details.clone());
        self.artifacts.extend(message.artifact.clone());
        keep_last(&mut self.artifacts, Self::MOST_TEXTS);
    }
}
