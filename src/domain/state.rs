//! All that is remembered of a conversation between steps: one row, of bounded size.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    Action, ActionTaken, Approval, ArtifactRef, ChatwootLink, Conversation, Customer, EarlierHandoff, FailedAttempt,
    Handoff, Map, Message, OpenRequest, Owner, OwnerKind, Priority, Status, Time, Usage,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub id: String,
    /// Ours, and ordered by age. A conversation that is erased and begun again gets a new one.
    pub key: i64,
    /// A commit lands only on the revision that it was made from.
    pub revision: i64,
    pub version: u64,
    /// Numbers events and records.
    pub serial: i64,
    pub created_at: Time,
    pub updated_at: Time,

    pub status: Status,
    pub owner: Option<Owner>,
    pub priority: Priority,
    pub customer: Option<Customer>,
    pub context: Map,
    pub language: Option<String>,
    pub open_requests: Vec<OpenRequest>,
    pub usage: BTreeMap<String, Usage>,

    pub case: Case,
    pub request: Option<Request>,
    pub assignment: Option<Assignment>,
    pub turn: Option<Turn>,
    /// The turn that ended last, so that a waiting caller needs no query.
    pub last_turn: Option<EndedTurn>,
    /// Calls that await approval or an outcome. They outlive turns and owners.
    pub calls: Vec<OpenCall>,
    pub journal_length: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chatwoot: Option<ChatwootLink>,

    /// The process that does the work. The owner is who answers; this is only where it runs.
    pub lease: Option<String>,
    /// Raised at each claim of the lease.
    pub epoch: u64,
    /// Claims since work last advanced.
    pub interruptions: u32,
}

/// From a first message to a close.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Case {
    pub subject: String,
    /// The number of its first event.
    pub since: i64,
    pub closed: bool,
    /// The last request was completed, and nothing has been asked since.
    pub settled: bool,
    pub clarified: bool,
    pub had_person: bool,
    pub resolved_alone: bool,
    /// Moves that specialists made since a request was last completed.
    pub hops: usize,
    pub steps: u32,
    pub tokens: u64,
    pub stored_bytes: usize,
    /// What triage last saw and chose, for a correction to learn from.
    pub triaged: Option<(String, Option<String>)>,
    pub handoffs: Vec<EarlierHandoff>,
    pub actions: Vec<ActionTaken>,
    pub failed_attempts: Vec<FailedAttempt>,
}

/// What the customer wants at present.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    pub id: String,
    /// The first message, and the latest few after it.
    pub texts: Vec<String>,
    pub details: Map,
    pub summary: String,
    pub artifacts: Vec<ArtifactRef>,
}

impl Request {
    const MOST_TEXTS: usize = 12;

    pub fn text(&self) -> String {
        self.texts.join("\n\n")
    }

    pub fn add(&mut self, message: &Waiting) {
        while self.texts.len() >= Self::MOST_TEXTS {
            self.texts.remove(1);
        }
        self.texts.push(message.text.clone());
        self.details.extend(message.details.clone());
        self.artifacts.extend(message.artifact.clone());
        self.artifacts.drain(..self.artifacts.len().saturating_sub(Self::MOST_TEXTS));
    }
}

/// The owner's hold on the conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub handoff: Handoff,
    /// Staff gave it to this owner, rather than triage or a specialist.
    pub by_staff: bool,
    pub chain: Option<ChainPosition>,
    /// The first journal entry that the owner still reads.
    pub journal_from: i64,
    /// Since when a person or an outside bot has owed an answer.
    pub awaited_since: Option<Time>,
    /// How many messages the customer has written to that person or bot since its last answer.
    pub unanswered: usize,
    /// When an offer or an owed answer passes to the fallback.
    pub expires_at: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChainPosition {
    pub chain: String,
    pub phase: usize,
    pub pass: u32,
}

/// A customer's message that has no answer yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    pub id: String,
    pub text: String,
    pub details: Map,
    pub artifact: Option<ArtifactRef>,
    pub received_at: Time,
}

/// Work that Baton owes, from a message to an answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    pub number: i64,
    pub opened_at: Time,
    pub deadline: Time,
    pub messages: Vec<Waiting>,
    /// How many of the messages triage or the owner has taken in.
    pub read: usize,
    /// How often a new message has sent the work back to be reconsidered.
    pub joins: u32,
    pub steps: u32,
    /// Who has held this request since the customer last spoke.
    pub visited: Vec<String>,
    /// The request as it stood before this turn's messages, and where those start, in case they change the topic.
    pub interrupted: Option<(OpenRequest, usize)>,
    /// Texts of the requests that this turn set aside. They wait for a later one.
    pub set_aside: Vec<String>,
    /// Fingerprints of this turn's writes, with their actions' ids.
    pub writes: Vec<(String, String)>,
    pub replies: Vec<Message>,
}

impl Turn {
    pub fn unread(&self) -> &[Waiting] {
        self.messages.get(self.read..).unwrap_or_default()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EndedTurn {
    pub message_ids: Vec<String>,
    pub replies: Vec<Message>,
}

/// Which step of which run is waiting for a call's result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Caller {
    pub handoff_id: String,
    pub consulted: Option<String>,
    pub call_id: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenCall {
    pub action: Action,
    pub caller: Caller,
    pub stage: Stage,
    /// The key that it holds in the ledger.
    pub once_key: Option<String>,
    /// What the customer wrote while it waited.
    pub meanwhile: Vec<String>,
    /// The journal's length when it was proposed: its rules read the results before that.
    #[serde(default)]
    pub journal_length: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    Held(Box<Approval>),
    Approved,
    /// Its intent is recorded, and it may have been sent this many times.
    Started {
        tries: u32,
    },
}

impl OpenCall {
    pub fn approval(&self) -> Option<&Approval> {
        match &self.stage {
            Stage::Held(approval) => Some(approval),
            _ => None,
        }
    }
}

/// A record's id holds its conversation's key and its number there, so it needs no index of its own.
pub fn record_id(prefix: &str, key: i64, number: i64) -> String {
    format!("{prefix}_{key:x}_{number}")
}

pub fn parse_id(id: &str) -> Option<(i64, i64)> {
    let (key, number) = id.split_once('_')?.1.split_once('_')?;
    Some((i64::from_str_radix(key, 16).ok()?, number.parse().ok()?))
}

impl State {
    pub fn next_id(&mut self, prefix: &str) -> String {
        self.serial += 1;
        record_id(prefix, self.key, self.serial)
    }

    /// What a tool's `bind` can read.
    pub fn bind_scope(&self) -> Map {
        let mut scope = Map::from_iter([("context".to_owned(), self.context.clone().into())]);
        scope.extend(self.customer.as_ref().map(|customer| ("customer".to_owned(), serde_json::json!(customer))));
        scope
    }

    pub fn owner_name(&self) -> Option<&str> {
        self.owner.as_ref().map(|owner| owner.name.as_str())
    }

    pub fn owner_kind(&self) -> Option<OwnerKind> {
        self.owner.as_ref().map(|owner| owner.kind)
    }

    /// Baton keeps silent while this holds.
    pub fn owned_outside(&self) -> bool {
        matches!(self.owner_kind(), Some(OwnerKind::Human | OwnerKind::External))
    }

    pub fn handoff_id(&self) -> Option<&str> {
        self.assignment.as_ref().map(|assignment| assignment.handoff.id.as_str())
    }

    pub fn pending_approvals(&self) -> impl Iterator<Item = &Approval> {
        self.calls.iter().filter_map(OpenCall::approval)
    }

    pub fn has_call_to_make(&self) -> bool {
        self.calls.iter().any(|call| call.approval().is_none())
    }

    pub fn needs_work(&self) -> bool {
        self.turn.is_some() || self.has_call_to_make()
    }

    pub fn owes_answer_to(&self, message_id: &str) -> bool {
        self.turn.iter().flat_map(|turn| &turn.messages).any(|message| message.id == message_id)
    }

    fn awaited_since(&self) -> Option<Time> {
        self.assignment.as_ref()?.awaited_since
    }

    pub fn waiting_since(&self) -> Option<Time> {
        let approvals = self.pending_approvals().map(|approval| approval.created_at);
        approvals.chain(self.turn.as_ref().map(|turn| turn.opened_at)).chain(self.awaited_since()).min()
    }

    pub fn derived_status(&self) -> Status {
        match () {
            () if self.case.closed => Status::Closed,
            () if self.awaited_since().is_some() => Status::WaitingForOwner,
            () if self.needs_work() => Status::Working,
            () if self.pending_approvals().next().is_some() => Status::WaitingForApproval,
            () if self.case.settled && self.open_requests.is_empty() => Status::Resolved,
            () => Status::WaitingForCustomer,
        }
    }

    /// Idleness never ends a person's ownership, an unanswered message or a pending approval.
    pub fn can_go_idle(&self) -> bool {
        self.owner_kind().is_some_and(|kind| kind != OwnerKind::Human)
            && self.waiting_since().is_none()
            && self.calls.is_empty()
    }

    pub fn conversation(&self) -> Conversation {
        Conversation {
            id: self.id.clone(),
            status: self.status,
            owner: self.owner.clone(),
            version: self.version,
            priority: self.priority,
            customer: self.customer.clone(),
            open_requests: self.open_requests.clone(),
            subject: self.case.subject.clone(),
            language: self.language.clone(),
            handoff_id: self.handoff_id().map(str::to_owned),
            waiting_since: self.waiting_since(),
            context: self.context.clone(),
            usage: self.usage.clone(),
            created_at: self.created_at,
            updated_at: self.updated_at,
        }
    }
}
