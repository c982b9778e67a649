//! All that is remembered of a conversation between steps: one row, of bounded size.

use std::{collections::BTreeMap, time::Duration};

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{
    Approval, Assignment, CallOrigin, Case, Conversation, ConversationId, ConversationKey, Customer, Drafting,
    EndedTurn, HandoffId, Map, MessageId, NodeId, OpenCall, OpenRequest, Owner, OwnerKind, Ownership, PendingMessage,
    Priority, Request, SignInProgress, Status, Time, Turn, Usage,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub id: ConversationId,
    pub key: ConversationKey,
    /// A commit lands only on the revision that it was made from.
    pub revision: i64,
    /// Callers see this one. It grows only with commits that have events.
    pub version: u64,
    /// The number of the latest event or record.
    pub serial: i64,
    pub created_at: Time,
    pub updated_at: Time,

    pub status: Status,
    /// Since when the status has been `resolved`. Formats 1 to 3 did not note it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolved_at: Option<Time>,
    #[serde(flatten, with = "super::owner::as_two_fields")]
    pub ownership: Option<Ownership>,
    pub priority: Priority,
    pub customer: Option<Customer>,
    #[serde(skip_serializing_if = "SignInProgress::is_empty")]
    pub sign_in: SignInProgress,
    pub context: Map,
    pub language: Option<String>,
    pub open_requests: Vec<OpenRequest>,
    pub usage: BTreeMap<String, Usage>,

    pub case: Case,
    pub request: Option<Request>,
    pub turn: Option<Turn>,
    /// The turn that ended last, so that a waiting caller needs no query.
    pub last_turn: Option<EndedTurn>,
    /// Calls that await approval or an outcome. They outlive turns and owners.
    pub calls: Vec<OpenCall>,
    #[serde(skip_serializing_if = "Drafting::is_empty")]
    pub drafting: Drafting,
    pub journal_length: i64,
    /// What each channel keeps of the conversation, under the channel's name. Only that channel reads it.
    #[serde(flatten)]
    pub channel_links: Map,

    /// The process that does the work. The owner is who answers; this is only where it runs.
    pub lease: Option<NodeId>,
    /// Raised at each claim of the lease.
    pub epoch: u64,
    /// Claims since work last advanced.
    pub interruptions: u32,
}

impl State {
    /// What a tool's `bind` can read.
    pub fn bind_scope(&self) -> Map {
        let mut scope = Map::from_iter([("context".to_owned(), self.context.clone().into())]);
        scope.extend(self.customer.as_ref().map(|customer| ("customer".to_owned(), serde_json::json!(customer))));
        scope
    }

    pub fn owner(&self) -> Option<&Owner> {
        self.ownership.as_ref().map(|ownership| &ownership.owner)
    }

    pub fn assignment(&self) -> Option<&Assignment> {
        self.ownership.as_ref().map(|ownership| &ownership.assignment)
    }

    pub fn owner_name(&self) -> Option<&str> {
        self.owner().map(|owner| owner.name.as_str())
    }

    pub fn owner_kind(&self) -> Option<OwnerKind> {
        self.owner().map(|owner| owner.kind)
    }

    pub fn assignee(&self) -> Option<&str> {
        self.assignment()?.assignee.as_deref()
    }

    pub fn is_with_people(&self) -> bool {
        self.owner_kind() == Some(OwnerKind::Human)
    }

    /// Baton keeps silent while this holds.
    pub fn owned_outside(&self) -> bool {
        matches!(self.owner_kind(), Some(OwnerKind::Human | OwnerKind::External))
    }

    pub fn handoff_id(&self) -> Option<&HandoffId> {
        self.assignment().map(|assignment| &assignment.handoff.id)
    }

    /// Whether the run that made a call still has the conversation.
    pub fn is_current(&self, origin: &CallOrigin) -> bool {
        self.handoff_id() == Some(&origin.handoff_id)
    }

    /// The request, unless it has been completed.
    pub fn unfinished_request(&self) -> Option<&Request> {
        self.request.as_ref().filter(|_| !self.case.settled)
    }

    /// The turn's messages that neither triage nor the owner has taken in.
    pub fn unread(&self) -> &[PendingMessage] {
        self.turn.as_ref().map_or(&[], Turn::unread)
    }

    /// The day on which the customer last wrote.
    pub fn today(&self) -> Date {
        let latest = self.turn.as_ref().and_then(|turn| turn.messages.last());
        latest.map_or(self.updated_at.date(), PendingMessage::today)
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

    pub fn owes_answer_to(&self, message_id: &MessageId) -> bool {
        self.turn.iter().flat_map(|turn| &turn.messages).any(|message| message.id == *message_id)
    }

    /// Since when a person or an outside bot has owed an answer.
    pub fn awaited_since(&self) -> Option<Time> {
        self.assignment()?.awaited_since
    }

    pub fn waiting_since(&self) -> Option<Time> {
        let approvals = self.pending_approvals().map(|approval| approval.created_at);
        let others = [self.turn.as_ref().map(Turn::waiting_since), self.awaited_since(), self.drafting.since];
        approvals.chain(others.into_iter().flatten()).min()
    }

    pub fn derived_status(&self) -> Status {
        if self.case.closed {
            Status::Closed
        } else if self.awaited_since().is_some() {
            Status::WaitingForOwner
        } else if self.needs_work() {
            Status::Working
        } else if self.pending_approvals().next().is_some() || self.drafting.pending.is_some() {
            Status::WaitingForApproval
        } else if self.case.settled && self.open_requests.is_empty() {
            Status::Resolved
        } else {
            Status::WaitingForCustomer
        }
    }

    /// When the owner lets go if nothing more happens. That never ends a person's ownership, an unanswered message or a
    /// pending approval.
    pub fn idle_at(&self, idle_time: Duration) -> Option<Time> {
        let can_go_idle = self.ownership.is_some()
            && !self.is_with_people()
            && self.waiting_since().is_none()
            && self.calls.is_empty();
        can_go_idle.then(|| self.updated_at + idle_time)
    }

    /// When a resolved case closes if nothing more happens.
    pub fn closes_at(&self, after: Duration) -> Option<Time> {
        (self.status == Status::Resolved).then(|| self.resolved_at.unwrap_or(self.updated_at) + after)
    }

    /// When an offer or an owed answer passes to the owner's fallback.
    pub fn owner_overdue_at(&self) -> Option<Time> {
        self.assignment()?.expires_at
    }

    pub fn conversation(&self) -> Conversation {
        Conversation {
            id: self.id.clone(),
            status: self.status,
            owner: self.owner().cloned(),
            assignee: self.assignee().map(str::to_owned),
            version: self.version,
            priority: self.priority,
            customer: self.customer.clone(),
            open_requests: self.open_requests.clone(),
            subject: self.case.subject.clone(),
            language: self.language.clone(),
            handoff_id: self.handoff_id().cloned(),
            waiting_since: self.waiting_since(),
            draft_id: self.drafting.pending.as_ref().map(|draft| draft.id.clone()),
            unsent_notices: self.case.staff.unsent_notices.iter().map(|notice| notice.text.clone()).collect(),
            context: self.context.clone(),
            usage: self.usage.clone(),
            created_at: self.created_at,
            updated_at: self.updated_at,
        }
    }
}
