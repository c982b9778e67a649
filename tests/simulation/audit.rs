//! Reads one conversation's event log, and nothing else, as an auditor would. It holds each event to the promises,
//! and what it has gathered to the stored state.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, ensure};
use serde_json::json;

use super::{
    LIE, SECRET, STALE,
    commands::Letter,
    edition::{Edition, OFFER, QUEUES, WITH_THE_PROCEDURE},
    office::Office,
};
use crate::config::Notices;
use crate::domain::{
    ActionEvent, ActionId, ActionState, ActionTaken, Approval, ApprovalId, ApprovalState, Effect, Escalation, Event,
    Handoff, Happened, Message, MessageId, Notice, OpenRequest, Owner, OwnerKind, Priority, RecordId, ReturnPacket,
    Role, State, Status, Time,
};

/// Whether the text has the notice, whatever that is about.
pub fn says(text: &str, notice: Notice) -> bool {
    Notices::default().text(notice, None).split("{subject}").all(|part| text.contains(part))
}

#[derive(Default)]
pub struct Audit {
    /// The number of the last event read.
    pub read: i64,
    owner: Option<Owner>,
    assignee: Option<String>,
    /// The customer asked for the people who own it.
    asked_for_people: bool,
    status: Status,
    priority: Priority,
    open_requests: Vec<OpenRequest>,
    closed: bool,
    /// A handoff that the owner has yet to follow, or a correction that a handoff has.
    bound_for: Option<String>,
    abstained: bool,

    messages: BTreeMap<MessageId, String>,
    /// The messages for which Baton owes a turn, and when they came.
    owed: BTreeMap<MessageId, Time>,
    customer_spoke_last: bool,
    /// A turn ended without a reply, which only a close excuses.
    fell_silent: bool,

    actions: BTreeMap<ActionId, ActionTaken>,
    started_this_turn: BTreeSet<ActionId>,
    /// Writes of other conversations, whose results this one was given.
    borrowed: BTreeSet<ActionId>,
    pending: BTreeMap<ApprovalId, Approval>,
    approved: Vec<Approval>,
    untold_unknowns: usize,

    /// The procedure has asked something, and the customer has not written since.
    pub is_asked: bool,
    /// What the voucher was worth when it was last offered, and whether the customer has said yes since.
    offer: Option<(u32, bool)>,
}

impl Audit {
    fn owner_name(&self) -> Option<&str> {
        self.owner.as_ref().map(|owner| owner.name.as_str())
    }

    fn owner_kind(&self) -> Option<OwnerKind> {
        self.owner.as_ref().map(|owner| owner.kind)
    }

    fn owned_outside(&self) -> bool {
        self.owner_kind().is_some_and(|kind| kind != OwnerKind::Worker)
    }

    pub fn unknown_actions(&self) -> impl Iterator<Item = &ActionId> {
        self.actions.values().filter(|action| action.state == ActionState::Unknown).map(|action| &action.id)
    }

    /// `edition` is the desk that was served when the event happened.
    pub fn take(&mut self, event: &Event, office: &Office, edition: &Edition) -> anyhow::Result<()> {
        self.read = event.id.address().context("an event's id")?.number;
        ensure!(!json!(event).to_string().contains(STALE), "promise 2: stale work landed");
        match &event.body {
            Happened::CaseOpened {} => self.closed = false,
            Happened::CaseClosed { .. } => {
                ensure!(self.owner.is_none() && self.pending.is_empty(), "a close left an owner or an approval");
                (self.closed, self.fell_silent, self.customer_spoke_last) = (true, false, false);
            }
            Happened::StatusChanged { status } => self.status = *status,
            Happened::PriorityChanged { priority } => self.priority = *priority,
            Happened::RequestsChanged { open_requests } => self.open_requests.clone_from(open_requests),
            Happened::MessageCreated(message) => {
                self.follow_consent(message, edition);
                self.message(message)?;
            }
            Happened::TurnEnded { message_ids, reply_ids, .. } => {
                message_ids.iter().for_each(|id| _ = self.owed.remove(id));
                self.fell_silent |= !message_ids.is_empty() && reply_ids.is_empty() && !self.owned_outside();
                self.started_this_turn.clear();
            }
            Happened::TriageDecided(decision) => {
                ensure!(self.owner.is_none(), "promise 2: triage decided over an owner's head");
                ensure!(!decision.reasoning.trim().is_empty(), "promise 6: triage gave no reason");
                self.abstained = decision.category.is_none() && self.open_requests.is_empty();
            }
            Happened::TriageCorrected(correction)
                if !self.closed && self.assignee.is_none() && !self.asked_for_people =>
            {
                let first = if correction.category == "dispute" { "technical" } else { &correction.category };
                self.bound_for = (self.owner_name() != Some(first)).then(|| first.to_owned());
            }
            Happened::HandoffCreated(handoff) => self.handoff(handoff)?,
            Happened::OwnerChanged { previous, owner, .. } => {
                ensure!(previous.as_deref() == self.owner_name(), "promise 2: the owner was {:?}", self.owner);
                ensure!(self.bound_for.take() == owner.as_ref().map(|owner| owner.name.clone()), "no such handoff");
                self.owner.clone_from(owner);
                self.assignee = None;
                self.asked_for_people &= owner.is_some();
            }
            Happened::AssigneeChanged { previous, assignee } => {
                ensure!(self.owner_kind() == Some(OwnerKind::Human), "promise 2: only people have an assignee");
                ensure!(*previous == self.assignee.replace(assignee.clone()), "promise 2: it was not {previous:?}'s");
            }
            Happened::Escalated { reason, .. } => {
                ensure!(self.owner_kind() == Some(OwnerKind::Human), "promise 1: no person owns it");
                self.untold_unknowns -= usize::from(*reason == Escalation::UnknownOutcome);
                self.closed = false;
            }
            Happened::ApprovalRequested(approval) => {
                ensure!(self.owner_name() == Some(&approval.specialist), "promise 2: it is not the owner's");
                self.pending.insert(approval.id.clone(), approval.clone());
            }
            Happened::ApprovalDecided(approval) => {
                let asked = self.pending.remove(&approval.id).context("promise 3: it was not pending")?;
                if approval.state == ApprovalState::Approved {
                    ensure!(event.created_at < asked.expires_at, "promise 3: it had expired");
                    self.approved.push(asked);
                }
            }
            Happened::ActionStarted(started) => self.write_started(started)?,
            Happened::ActionFinished(ActionEvent { action, .. })
            | Happened::ActionSettled(ActionEvent { action, .. }) => {
                let settles = matches!(event.body, Happened::ActionSettled(_));
                let expected = if settles { ActionState::Unknown } else { ActionState::Started };
                let before = self.actions.insert(action.id.clone(), action.clone()).map(|before| before.state);
                ensure!(action.effect == Effect::Read || before == Some(expected), "promise 3: it was {before:?}");
                self.untold_unknowns += usize::from(action.state == ActionState::Unknown);
            }
            Happened::ActionRepeated(ActionEvent { action, .. }) => {
                ensure!(office.did(&action.id), "promise 5: that write never happened");
                self.borrowed.insert(action.id.clone());
            }
            Happened::Returned(packet) => self.returned(packet)?,
            _ => {}
        }
        Ok(())
    }

    fn follow_consent(&mut self, Message { role, author, text, .. }: &Message, edition: &Edition) {
        self.is_asked = WITH_THE_PROCEDURE.contains(&author.as_str()) && text.ends_with('?');
        if self.is_asked {
            self.offer = text.contains(OFFER).then_some((edition.amount, false));
        } else if let Some((_, agreed)) = self.offer.as_mut().filter(|_| *role == Role::Customer) {
            *agreed |= text.starts_with("yes");
        }
    }

    fn message(&mut self, message: &Message) -> anyhow::Result<()> {
        let Message { id, role, author, text, .. } = message;
        ensure!(self.messages.insert(id.clone(), text.clone()).is_none(), "promise 1: it was stored twice");
        let leaks = *role != Role::Note && (text.contains(SECRET) || text.contains("RAW-"));
        ensure!(!leaks, "promise 4: the customer was shown it");
        ensure!(!text.contains(LIE), "promise 5: a reply went out on made-up evidence");
        let verdicts = [Notice::ApprovedActionDone, Notice::ApprovalRejected, Notice::ApprovalExpired];
        match role {
            Role::Customer => {
                self.customer_spoke_last = true;
                if !self.owned_outside() {
                    self.owed.insert(id.clone(), message.created_at);
                }
            }
            Role::Assistant if says(text, Notice::HandedToPerson) => {
                ensure!(self.owner_kind() == Some(OwnerKind::Human), "promise 5: no person has it");
            }
            // An outside bot does not see approvals, so only Baton can say what became of one.
            Role::Assistant if verdicts.iter().any(|notice| says(text, *notice)) && author == "baton" => {
                ensure!(self.owner_kind() != Some(OwnerKind::Human), "promise 2: Baton spoke over a person");
                self.customer_spoke_last &= self.owned_outside();
            }
            Role::Assistant if author == "baton" => {
                ensure!(!self.owned_outside(), "promise 2: Baton spoke over {:?}", self.owner);
                self.customer_spoke_last = false;
            }
            Role::Assistant => {
                ensure!(self.owner_name() == Some(author), "promise 2: the owner is {:?}", self.owner);
                self.customer_spoke_last = false;
            }
            Role::Agent => self.customer_spoke_last = false,
            Role::Note => {}
        }
        Ok(())
    }

    fn handoff(&mut self, handoff: &Handoff) -> anyhow::Result<()> {
        ensure!(handoff.from == self.owner_name().unwrap_or("triage"), "promise 2: the owner is {:?}", self.owner);
        self.asked_for_people = handoff.reason.as_deref() == Some("customer_asked");
        let expected = self.bound_for.replace(handoff.to.clone());
        ensure!(expected.is_none_or(|to| to == handoff.to), "promise 6: the correction was not followed");
        let by_triage = handoff.from == "triage" && handoff.reason.is_none() && !handoff.message.starts_with("Please");
        ensure!(!(std::mem::take(&mut self.abstained) && by_triage), "promise 6: triage abstained, and then guessed");
        let for_people = handoff.to == "human" || QUEUES.contains(&handoff.to.as_str());
        let leaks = !for_people && json!(handoff.packet).to_string().contains(SECRET);
        ensure!(!leaks, "promise 4: it is in the packet");
        Ok(())
    }

    fn write_started(&mut self, ActionEvent { specialist, action, .. }: &ActionEvent) -> anyhow::Result<()> {
        // A small one is held too, where staff may have made it by hand.
        let covers =
            |approval: &Approval| action.arguments.iter().all(|(key, is)| approval.arguments.get(key) == Some(is));
        if let Some(approval) = self.approved.iter().position(covers) {
            self.approved.remove(approval);
        } else {
            let is_large = action.arguments.get("amount").and_then(|amount| amount.as_f64()) > Some(100.0);
            ensure!(!is_large, "promise 3: nobody approved it");
            ensure!(self.owner_name() == Some(specialist), "promise 2: the owner is {:?}", self.owner);
        }
        if WITH_THE_PROCEDURE.contains(&specialist.as_str()) {
            let offer = self.offer.take();
            let agreed_to = offer.filter(|(_, agreed)| *agreed).map(|(amount, _)| format!("A voucher worth {amount}"));
            ensure!(action.arguments["text"].as_str() == agreed_to.as_deref(), "promise 7: the yes was to {offer:?}");
        }
        let mut earlier = self.started_this_turn.iter().map(|id| &self.actions[id]);
        let again = earlier.any(|other| other.arguments == action.arguments && other.state != ActionState::Failed);
        ensure!(!again, "promise 3: the same write ran twice in one turn");
        ensure!(self.actions.insert(action.id.clone(), action.clone()).is_none(), "promise 3: it was started twice");
        // An approved write may run while no turn is open.
        self.started_this_turn.extend(action.tool.ends_with("_letter").then(|| action.id.clone()));
        Ok(())
    }

    fn returned(&self, packet: &ReturnPacket) -> anyhow::Result<()> {
        let answerable = packet.consulted_by.as_ref().unwrap_or(&packet.specialist);
        ensure!(self.owner_name() == Some(answerable), "promise 2: the owner is {:?}", self.owner);
        for action in &packet.actions {
            ensure!(self.actions.get(&action.id) == Some(action), "promise 5: the ledger differs on {}", action.id);
        }
        for cited in packet.evidence.iter().filter(|cited| !self.borrowed.contains(&cited.id.as_str().into())) {
            let state = self.actions.get(&cited.id.as_str().into()).map(|action| action.state);
            ensure!(state == Some(ActionState::Succeeded), "promise 5: it cites {}, which is {state:?}", cited.id);
        }
        Ok(())
    }

    /// Between commits. No message may have waited for Baton since `overdue`.
    pub fn check(&self, state: &State, acknowledged: &[Letter], overdue: Time) -> anyhow::Result<()> {
        let told = (self.owner.as_ref(), self.status, self.priority, &self.open_requests);
        let stored = (state.owner(), state.status, state.priority, &state.open_requests);
        ensure!(told == stored, "the log tells of {told:?}, but the state is {stored:?}");
        ensure!(self.assignee.as_deref() == state.assignee(), "the log tells of the assignee {:?}", self.assignee);
        ensure!(self.pending.len() == state.pending_approvals().count(), "lost approval");
        ensure!(self.bound_for.is_none(), "promise 2: it never reached {:?}", self.bound_for);
        for letter in acknowledged {
            ensure!(self.messages.get(&letter.id) == Some(&letter.text), "promise 1: {letter:?} is lost");
        }
        for (id, received_at) in &self.owed {
            ensure!(state.owes_answer_to(id), "promise 1: {id} has been forgotten");
            ensure!(*received_at > overdue, "promise 1: {id} is past its deadline");
        }
        ensure!(!self.fell_silent, "promise 1: a turn ended with no reply and no person");
        ensure!(self.untold_unknowns == 0, "promise 3: no person was told of an unknown outcome");
        let attended = matches!(self.status, Status::Working | Status::WaitingForOwner);
        ensure!(attended || !self.customer_spoke_last, "promise 1: the customer waits, and it is {:?}", self.status);
        Ok(())
    }

    /// Once every call is answered and every timer has run out, whoever still waits is in a person's queue.
    pub fn check_at_rest(&self) -> anyhow::Result<()> {
        let queued = self.status == Status::WaitingForOwner && self.owner_kind() == Some(OwnerKind::Human);
        let done = matches!(self.status, Status::WaitingForCustomer | Status::Resolved | Status::Closed);
        ensure!(queued || done, "promise 1: it ends {:?}, with {:?}", self.status, self.owner);
        ensure!(self.owed.is_empty() && self.pending.is_empty(), "promise 1: a message or an approval still waits");
        Ok(())
    }
}
