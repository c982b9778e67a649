//! Who owns the conversation, what became of their offer, and what they owe.

use std::{sync::Arc, time::Duration};

use super::Change;
use crate::domain::{
    ApprovalId, Assignment, Handoff, HandoffState, Happened, OfferAnswer, OwnerKind, Ownership, UnsentNotice,
};

const BOT_ANSWERS_WITHIN: Duration = Duration::from_mins(5);

/// How an offer to people or to an outside bot ends.
#[derive(Clone, Copy)]
pub enum OfferEnd<'a> {
    Accepted { by: &'a str, reason: Option<&'a str> },
    Declined { by: &'a str, reason: Option<&'a str> },
    Expired { reason: &'a str },
}

impl Change<'_> {
    pub fn assign(&mut self, ownership: Ownership) {
        self.end_offer(OfferEnd::Expired { reason: "It was handed on." });
        self.emit(Happened::HandoffCreated(Box::new(Handoff::clone(&ownership.assignment.handoff))));
        self.remember_handoff(&ownership.assignment.handoff);
        self.set_ownership(Some(ownership), "handoff");
    }

    /// Leaves the conversation to triage.
    pub fn release(&mut self, reason: &str) {
        self.end_offer(OfferEnd::Expired { reason });
        if self.state.ownership.is_some() {
            self.set_ownership(None, reason);
        }
        self.set_interrupted_request(None);
    }

    fn set_ownership(&mut self, ownership: Option<Ownership>, reason: &str) {
        let previous = self.state().owner_name().map(str::to_owned);
        self.state.ownership = ownership;
        let owner = self.state().owner().cloned();
        self.emit(Happened::OwnerChanged { previous, owner, reason: reason.to_owned() });
        if self.state().is_with_people() {
            return self.stop_drafting();
        }
        for notice in self.take_unsent_notices() {
            self.say(notice.speech());
        }
    }

    /// Does nothing unless people own the conversation.
    pub fn set_assignee(&mut self, person: &str) {
        let previous = self.state().assignee().map(str::to_owned);
        if !self.state().is_with_people() || previous.as_deref() == Some(person) {
            return;
        }
        if let Some(assignment) = self.assignment_mut() {
            assignment.assignee = Some(person.to_owned());
        }
        self.emit(Happened::AssigneeChanged { previous, assignee: person.to_owned() });
    }

    /// Tells the customer what became of an approval. Baton does not talk over a person, so while people own the
    /// conversation, the notice waits for them in their queue.
    pub fn tell_or_leave_to_staff(&mut self, notice: UnsentNotice, approval: &ApprovalId) {
        if !self.state().is_with_people() {
            return self.say(notice.speech());
        }
        let answers_request = self.state().request.as_ref().is_some_and(|request| request.began_before(approval));
        if let Some(assignment) = self.assignment_mut().filter(|_| answers_request) {
            assignment.request_answered = Some(true);
        }
        self.keep_unsent(notice);
        self.await_owner();
    }

    fn assignment_mut(&mut self) -> Option<&mut Assignment> {
        self.state.ownership.as_mut().map(|ownership| &mut ownership.assignment)
    }

    /// Does nothing unless an offer is open.
    pub fn end_offer(&mut self, end: OfferEnd<'_>) {
        let Some(Assignment { handoff, expires_at, .. }) = self.assignment_mut() else { return };
        if !handoff.is_on_offer() {
            return;
        }
        let handoff = Arc::make_mut(handoff);
        let handoff_id = handoff.id.clone();
        let answer = |by: Option<&str>, reason: Option<&str>| OfferAnswer {
            handoff_id,
            by: by.map(str::to_owned),
            reason: reason.map(str::to_owned),
        };
        let event = match end {
            OfferEnd::Accepted { by, reason } => {
                handoff.state = HandoffState::Accepted;
                handoff.accepted_by = Some(by.to_owned());
                *expires_at = None;
                Happened::HandoffAccepted(answer(Some(by), reason))
            }
            OfferEnd::Declined { by, reason } => {
                handoff.state = HandoffState::Declined;
                Happened::HandoffDeclined(answer(Some(by), reason))
            }
            OfferEnd::Expired { reason } => {
                handoff.state = HandoffState::Expired;
                Happened::HandoffExpired(answer(None, Some(reason)))
            }
        };
        self.emit(event);
    }

    /// A person or an outside bot now owes the customer an answer.
    pub fn await_owner(&mut self) {
        let now = self.now();
        if let Some(assignment) = self.assignment_mut() {
            assignment.awaited_since.get_or_insert(now);
        }
        self.start_owners_deadline();
    }

    pub fn count_unanswered_message(&mut self) {
        if let Some(assignment) = self.assignment_mut() {
            assignment.unanswered += 1;
        }
    }

    /// An open offer keeps its own deadline, and a running deadline is not moved.
    pub fn start_owners_deadline(&mut self) {
        let Some(owner) = self.state().owner() else { return };
        let configured = self.settings().specialists.get(&owner.name).and_then(|owner| owner.answer_within);
        let default = (owner.kind == OwnerKind::External).then_some(BOT_ANSWERS_WITHIN);
        let deadline = configured.map(|span| span.0).or(default).map(|within| self.now() + within);
        if let Some(assignment) = self.assignment_mut()
            && !assignment.handoff.is_on_offer()
        {
            assignment.expires_at = assignment.expires_at.or(deadline);
        }
    }

    /// The customer waits no longer.
    pub fn owner_answered(&mut self) {
        let is_person = self.state().is_with_people();
        let Some(assignment) = self.assignment_mut() else { return };
        // After a takeover, a person owes a reply that the customer has not been waiting for.
        let was_waited_for = assignment.owes_request() || assignment.unanswered > 0;
        let since = assignment.awaited_since.take();
        assignment.request_answered = Some(true);
        assignment.unanswered = 0;
        assignment.expires_at = None;
        if let Some(since) = since.filter(|since| is_person && was_waited_for && *since < self.now()) {
            self.count_wait_for_person(since);
        }
    }

    /// The owner no longer reads the journal's entries before `number`.
    pub fn forget_journal_before(&mut self, number: i64) {
        if let Some(assignment) = self.assignment_mut() {
            assignment.journal_from = number;
        }
    }
}
