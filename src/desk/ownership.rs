//! The only code that changes who owns a conversation.

use std::time::Duration;

use super::{
    Actor, DeskError,
    draft::{Draft, Drafted},
};
use crate::domain::{
    Assignment, ChainPosition, EarlierHandoff, Escalation, HUMAN, Handoff, HandoffState, Happened, Map, Notice,
    OfferAnswer, Owner, OwnerKind, TRIAGE, clip,
};

const BOT_ACCEPTS_WITHIN: Duration = Duration::from_mins(1);
const BOT_ANSWERS_WITHIN: Duration = Duration::from_mins(5);
const REMEMBERED_HANDOFFS: usize = 10;

#[derive(Default)]
pub(super) struct Move {
    /// A specialist or a chain.
    pub to: String,
    pub message: String,
    pub summary: Option<String>,
    pub reason: Option<String>,
    pub by_staff: bool,
    pub by_triage: bool,
    pub chain: Option<ChainPosition>,
    pub previous: Map,
    /// Why, if `to` turns out to be people.
    pub escalation: Option<Escalation>,
}

impl Move {
    pub fn to_people(reason: Escalation, detail: &str) -> Move {
        Move {
            to: HUMAN.to_owned(),
            message: format!("{} {detail}", reason.explanation()).trim_end().to_owned(),
            reason: Some(<&str>::from(reason).to_owned()),
            by_staff: reason == Escalation::Takeover,
            escalation: Some(reason),
            ..Move::default()
        }
    }
}

impl Draft<'_> {
    pub(super) fn hand_over(&mut self, mut step: Move) -> Drafted<Handoff> {
        if let Some(chain) = self.settings.chains.get(&step.to) {
            let name = std::mem::replace(&mut step.to, chain.phases[0].specialist.clone());
            step.chain = Some(ChainPosition { chain: name, phase: 0, pass: 1 });
        }
        let specialist = &self.settings.specialists[&step.to];
        let (kind, was_with_people) = (specialist.kind, self.state.owner_kind() == Some(OwnerKind::Human));
        if kind != OwnerKind::Worker || step.by_staff {
            self.read_into_request(usize::MAX);
        }
        self.state.priority = self.state.priority.max(specialist.priority.unwrap_or(self.state.priority));
        let (packet, withheld_keys) = self.packet_for(specialist, &step)?;
        let handoff = Handoff {
            id: self.state.next_id("hof"),
            conversation_id: self.state.id.clone(),
            request_id: self.request().id.clone(),
            from: self.state.owner_name().unwrap_or(TRIAGE).to_owned(),
            to: step.to.clone(),
            message: packet.message.clone(),
            summary: step.summary,
            reason: step.reason,
            state: if kind == OwnerKind::Worker { HandoffState::Accepted } else { HandoffState::Offered },
            accepted_by: None,
            packet,
            withheld_keys,
            created_at: self.now,
        };
        self.withdraw_offer("It was handed on.");
        self.emit(Happened::HandoffCreated(Box::new(handoff.clone())));
        self.set_owner(Some(Owner { name: step.to.clone(), kind, since: self.now }), "handoff");
        self.remember(&handoff);
        let accept_within =
            specialist.accept_within.map(|span| span.0).or((kind == OwnerKind::External).then_some(BOT_ACCEPTS_WITHIN));
        self.state.assignment = Some(Assignment {
            handoff: handoff.clone(),
            by_staff: step.by_staff,
            chain: step.chain,
            journal_from: self.state.journal_length,
            awaited_since: (kind != OwnerKind::Worker).then(|| self.state.waiting_since().unwrap_or(self.now)),
            unanswered: 0,
            expires_at: accept_within.map(|within| self.now + within),
        });
        self.state.case.settled = false;
        if kind == OwnerKind::Worker {
            let turn = self.open_turn(self.now);
            (turn.steps, turn.interrupted) = (0, None);
            if step.by_staff {
                turn.visited.clear();
            }
            turn.visited.push(step.to);
            return Ok(handoff);
        }
        if kind == OwnerKind::Human && !was_with_people {
            let default = if step.by_staff { Escalation::Takeover } else { Escalation::Routed };
            self.arrive_with_people(
                step.escalation.unwrap_or(default),
                &handoff.message,
                !step.by_staff && !step.by_triage,
            );
        }
        self.end_turn();
        Ok(handoff)
    }

    fn remember(&mut self, handoff: &Handoff) {
        let handoffs = &mut self.state.case.handoffs;
        let Handoff { id, from, to, message, .. } = handoff;
        handoffs.push(EarlierHandoff {
            id: id.clone(),
            from: from.clone(),
            to: to.clone(),
            message: clip(message, 500),
        });
        handoffs.drain(..handoffs.len().saturating_sub(REMEMBERED_HANDOFFS));
    }

    fn arrive_with_people(&mut self, reason: Escalation, detail: &str, tell_customer: bool) {
        self.emit(Happened::Escalated { reason, detail: detail.to_owned() });
        self.state.case.had_person = true;
        if std::mem::take(&mut self.state.case.resolved_alone) {
            self.count("resolved_alone", -1);
        }
        if tell_customer {
            self.notify(Notice::HandedToPerson);
        }
    }

    pub(super) fn escalate(&mut self, reason: Escalation, detail: &str) -> Drafted {
        let step = Move::to_people(reason, detail);
        if self.state.owner_kind() == Some(OwnerKind::Human) {
            self.emit(Happened::Escalated { reason, detail: step.message });
            self.await_owner();
            return Ok(());
        }
        // What is wrong after a close still has to reach someone.
        self.state.case.closed = false;
        self.hand_over(step).map(drop)
    }

    /// A specialist's own handoff. It is bounded: a circle or too many hops ends with people.
    pub(super) fn pass_on(&mut self, step: Move) -> Drafted<Handoff> {
        let first = self.settings.chains.get(&step.to).map_or(&step.to, |chain| &chain.phases[0].specialist);
        let circles = !self.settings.chains.contains_key(&step.to)
            && self.state.turn.as_ref().is_some_and(|turn| turn.visited.contains(first));
        self.state.case.hops += 1;
        let stopped = match () {
            () if step.to == HUMAN => None,
            () if circles => Some(Escalation::HandoffLoop),
            () if self.state.case.hops > self.settings.limits.hops => Some(Escalation::HopBudget),
            () => None,
        };
        let Some(reason) = stopped else { return self.hand_over(step) };
        let detail = format!(
            "{} would have handed it to {}: {}",
            self.state.owner_name().unwrap_or(TRIAGE),
            step.to,
            step.message
        );
        self.hand_over(Move { summary: step.summary, ..Move::to_people(reason, &detail) })
    }

    /// Leaves the conversation to triage.
    pub(super) fn release(&mut self, reason: &str) {
        self.withdraw_offer(reason);
        self.state.assignment = None;
        if self.state.owner.is_some() {
            self.set_owner(None, reason);
        }
        if let Some(turn) = &mut self.state.turn {
            turn.interrupted = None;
        }
    }

    fn set_owner(&mut self, owner: Option<Owner>, reason: &str) {
        let previous = std::mem::replace(&mut self.state.owner, owner.clone()).map(|owner| owner.name);
        self.emit(Happened::OwnerChanged { previous, owner, reason: reason.to_owned() });
    }

    /// Triage can take a customer's message from an owner that is gone. Anything else that it owed goes to people.
    pub(super) fn replace_removed_owner(&mut self) -> Drafted {
        let Some(owner) = self.state.owner.clone().filter(|owner| !self.settings.has_owner(owner)) else {
            return Ok(());
        };
        let detail = format!("It was {}.", owner.name);
        if owner.kind == OwnerKind::Human {
            let handoff = self.hand_over(Move::to_people(Escalation::OwnerRemoved, &detail))?;
            self.emit(Happened::Escalated { reason: Escalation::OwnerRemoved, detail: handoff.message });
        } else if self.owner_has_work_in_hand() {
            self.escalate(Escalation::OwnerRemoved, &detail)?;
        } else {
            self.release("The owner is no longer in the configuration.");
        }
        Ok(())
    }

    fn owner_has_work_in_hand(&self) -> bool {
        let state = &self.state;
        state.assignment.as_ref().is_some_and(|assignment| assignment.awaited_since.is_some())
            || state.calls.iter().any(|call| self.is_current(&call.caller))
            || state.turn.as_ref().is_some_and(|turn| turn.messages.is_empty() || !turn.writes.is_empty())
    }

    /// Moves an open offer to `state`, if there is one.
    pub(super) fn answer_offer(&mut self, state: HandoffState, by: Option<&str>, reason: Option<&str>) {
        let handoff = self.state.assignment.as_mut().map(|assignment| &mut assignment.handoff);
        let Some(handoff) = handoff.filter(|handoff| handoff.state == HandoffState::Offered) else { return };
        let answer = OfferAnswer {
            handoff_id: handoff.id.clone(),
            by: by.map(str::to_owned),
            reason: reason.map(str::to_owned),
        };
        handoff.state = state;
        handoff.accepted_by = answer.by.clone().filter(|_| state == HandoffState::Accepted);
        self.emit(match state {
            HandoffState::Accepted => Happened::HandoffAccepted(answer),
            HandoffState::Declined => Happened::HandoffDeclined(answer),
            HandoffState::Offered | HandoffState::Expired => Happened::HandoffExpired(answer),
        });
    }

    fn withdraw_offer(&mut self, reason: &str) {
        self.answer_offer(HandoffState::Expired, None, Some(reason));
    }

    /// Passes what a person's queue or an outside bot did not take, or could not do, to its fallback.
    pub(super) fn fall_back(&mut self, step: Move) -> Drafted {
        let owner = self.state.owner_name().and_then(|name| self.settings.specialists.get(name));
        let to = owner.and_then(|owner| owner.fallback.clone()).unwrap_or_else(|| HUMAN.to_owned());
        self.pass_on(Move { to, ..step }).map(drop)
    }

    /// A person or an outside bot owes the customer an answer.
    pub(super) fn await_owner(&mut self) {
        if let Some(assignment) = &mut self.state.assignment {
            assignment.awaited_since.get_or_insert(self.now);
        }
        self.start_owners_deadline();
    }

    pub(super) fn start_owners_deadline(&mut self) {
        let owner = self.state.owner_name().and_then(|name| self.settings.specialists.get(name));
        let default = (self.state.owner_kind() == Some(OwnerKind::External)).then_some(BOT_ANSWERS_WITHIN);
        let within = owner.and_then(|owner| owner.answer_within).map(|span| span.0).or(default);
        if let Some(assignment) =
            self.state.assignment.as_mut().filter(|offer| offer.handoff.state != HandoffState::Offered)
        {
            assignment.expires_at = assignment.expires_at.or(within.map(|within| self.now + within));
        }
    }

    /// Answering takes the offer too.
    pub(super) fn owner_answered(&mut self, actor: &Actor) {
        self.answer_offer(HandoffState::Accepted, Some(&actor.name), None);
        if let Some(assignment) = &mut self.state.assignment {
            (assignment.awaited_since, assignment.unanswered, assignment.expires_at) = (None, 0, None);
        }
    }

    pub(super) fn require_owner(&self, actor: &Actor, kinds: &[OwnerKind]) -> Drafted {
        match &self.state.owner {
            Some(owner)
                if kinds.contains(&owner.kind) && actor.specialist.as_ref().is_none_or(|name| *name == owner.name) =>
            {
                Ok(())
            }
            _ => Err(DeskError::conflict("not_owner", "Only the conversation's present owner can do this.").into()),
        }
    }
}
