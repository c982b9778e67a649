//! Makes a handoff. Every new owner comes through `hand_over`.

use std::time::Duration;

use crate::{
    domain::{
        Assignment, ChainPosition, Escalation, HUMAN, Handoff, HandoffState, Happened, Notice, Owner, OwnerKind,
        Ownership, Speaker, State, TRIAGE,
    },
    engine::{
        change::{Change, DraftEnd},
        error::Halt,
        ownership::{
            order::{Initiator, Order},
            packet,
        },
    },
};

const BOT_ACCEPTS_WITHIN: Duration = Duration::from_mins(1);

pub fn hand_over(change: &mut Change<'_>, mut order: Order) -> Result<Handoff, Halt> {
    let settings = change.settings();
    if let Some(chain) = settings.chains.get(&order.to) {
        order.chain = Some(ChainPosition { chain: order.to, phase: 0, pass: 1 });
        order.to = chain.phases[0].specialist.clone();
    }
    let receiver = &settings.specialists[&order.to];
    let is_worker = receiver.kind == OwnerKind::Worker;
    let by_staff = order.initiator == Initiator::Staff;
    let reaches_people = receiver.kind == OwnerKind::Human && !change.state().is_with_people();
    let state = change.state();
    // Only staff can take a conversation in which nobody is waiting for its request to be answered.
    let is_owed = (!by_staff && !state.case.settled)
        || state.turn.is_some()
        || state.drafting.since.is_some()
        || state.assignment().is_some_and(Assignment::owes_request);
    let unanswered = state.assignment().map_or(0, |assignment| assignment.unanswered);
    if by_staff {
        change.note_person();
    }
    // A bounce, say, is nobody's verdict on the draft, and must not count against it.
    if by_staff && order.escalation.is_none_or(|reason| reason == Escalation::Takeover) {
        change.end_draft(DraftEnd::Discarded { comment: None });
    } else if !is_worker {
        change.end_draft(DraftEnd::Stale);
    }
    if is_worker {
        change.open_turn_in_owners_place();
    }
    if !is_worker || by_staff {
        change.read_all_into_request();
    }
    if let Some(priority) = receiver.priority {
        change.raise_priority(priority);
    }

    let now = change.now();
    let (packet, withheld_keys) = packet::for_handoff(change, receiver, &order)?;
    let handoff = Handoff {
        id: change.next_id(),
        conversation_id: change.state().id.clone(),
        request_id: change.request().id.clone(),
        from: change.state().owner_name().unwrap_or(TRIAGE).to_owned(),
        to: order.to.clone(),
        message: packet.message.clone(),
        summary: order.summary,
        reason: order.reason,
        state: if is_worker { HandoffState::Accepted } else { HandoffState::Offered },
        accepted_by: None,
        packet,
        withheld_keys,
        created_at: now,
    };
    let default_patience = (receiver.kind == OwnerKind::External).then_some(BOT_ACCEPTS_WITHIN);
    let accept_within = receiver.accept_within.map(|span| span.0).or(default_patience);
    let assignment = Assignment {
        handoff: handoff.clone().into(),
        by_staff,
        chain: order.chain,
        journal_from: change.state().journal_length,
        awaited_since: (!is_worker).then(|| change.state().waiting_since().unwrap_or(now)),
        unanswered: if is_worker { 0 } else { unanswered },
        request_answered: Some(!is_owed),
        expires_at: accept_within.map(|within| now + within),
        assignee: None,
    };
    if is_worker {
        let procedure = change.request().procedure.clone().filter(|name| receiver.lists_procedure(name));
        let is_a_helper = order.initiator == Initiator::Owner && (receiver.internal || assignment.chain.is_some());
        let sender = change.state().case.speaker.as_ref().filter(|_| is_a_helper);
        let works_for_a_drafter = sender.is_some_and(|sender| settings.is_in_draft_mode(sender));
        change.set_speaker(Speaker { specialist: order.to.clone(), procedure, works_for_a_drafter });
    }
    change.assign(Ownership { owner: Owner { name: order.to, kind: receiver.kind, since: now }, assignment });
    change.set_settled(false);

    if is_worker {
        change.begin_workers_turn();
        if by_staff {
            change.forget_visits();
        }
        change.note_visit(&handoff.to);
        return Ok(handoff);
    }
    if reaches_people {
        let reason = order.escalation.unwrap_or(if by_staff { Escalation::Takeover } else { Escalation::Routed });
        change.emit(Happened::Escalated { reason, detail: handoff.message.clone() });
        change.note_person();
        announce_people(change, &handoff.to, order.initiator);
    }
    change.end_turn();
    Ok(handoff)
}

/// Tells the customer that a person will answer, and when, if their queue is closed.
fn announce_people(change: &mut Change<'_>, queue: &str, initiator: Initiator) {
    let (settings, state) = (change.settings(), change.state());
    // It has come straight back to people, and as far as the customer knows, it never left them.
    let has_bounced = state.turn.as_ref().is_some_and(|turn| {
        turn.earlier_wait.is_some_and(|wait| wait.for_people) && turn.messages.is_empty() && turn.replies.is_empty()
    });
    if initiator == Initiator::Staff || has_bounced {
        return;
    }
    let language = state.language.as_deref();
    let handed = settings.notices.text(Notice::HandedToPerson, language);
    match settings.away_notice(queue, change.now(), language) {
        Some(away) => change.say_as_baton(&format!("{handed} {away}"), Vec::new()),
        None if initiator == Initiator::Owner => change.notify(Notice::HandedToPerson),
        None => {}
    }
}

/// Brings the conversation to people's attention, and hands it to them unless they have it.
pub fn escalate(change: &mut Change<'_>, reason: Escalation, detail: &str) -> Result<(), Halt> {
    let order = Order::to_people(reason, detail);
    if change.state().is_with_people() {
        change.emit(Happened::Escalated { reason, detail: order.message });
        change.await_owner();
        return Ok(());
    }
    // What goes wrong after a close still has to reach someone.
    change.set_closed(false);
    hand_over(change, order)?;
    Ok(())
}

/// A specialist's own handoff. A circle, or too many hops, ends with people instead.
pub fn pass_on(change: &mut Change<'_>, order: Order) -> Result<Handoff, Halt> {
    change.count_hop();
    let settings = change.settings();
    let state = change.state();
    let was_visited = state.turn.as_ref().is_some_and(|turn| turn.visited.contains(&order.to));
    let reason = if order.to == HUMAN {
        None
    } else if was_visited && !settings.chains.contains_key(&order.to) {
        Some(Escalation::HandoffLoop)
    } else {
        (state.case.hops > settings.limits.hops).then_some(Escalation::HopBudget)
    };
    let Some(reason) = reason else { return hand_over(change, order) };
    let sender = state.owner_name().unwrap_or(TRIAGE);
    let detail = format!("{sender} would have handed it to {}: {}", order.to, order.message);
    hand_over(change, Order { summary: order.summary, ..Order::to_people(reason, &detail) })
}

/// Passes what a queue of people or an outside bot did not take, or could not do, to its fallback.
pub fn fall_back(change: &mut Change<'_>, order: Order) -> Result<(), Halt> {
    let owner = change.state().owner_name().and_then(|name| change.settings().specialists.get(name));
    let to = owner.and_then(|owner| owner.fallback.clone()).unwrap_or_else(|| HUMAN.to_owned());
    pass_on(change, Order { to, ..order })?;
    Ok(())
}

/// Moves on from an owner that is no longer in the desk. Triage can take a customer's message from it. Anything else
/// that it owed goes to people.
pub fn replace_removed_owner(change: &mut Change<'_>) -> Result<(), Halt> {
    let Some(owner) = change.state().owner().filter(|owner| !change.settings().has_owner(owner)) else {
        return Ok(());
    };
    let detail = format!("It was {}.", owner.name);
    if owner.kind == OwnerKind::Human {
        let handoff = hand_over(change, Order::to_people(Escalation::OwnerRemoved, &detail))?;
        change.emit(Happened::Escalated { reason: Escalation::OwnerRemoved, detail: handoff.message });
    } else if owner_has_work_in_hand(change.state()) {
        escalate(change, Escalation::OwnerRemoved, &detail)?;
    } else {
        change.release("The owner is no longer in the configuration.");
    }
    Ok(())
}

fn owner_has_work_in_hand(state: &State) -> bool {
    state.awaited_since().is_some()
        || state.calls.iter().any(|call| state.is_current(&call.origin))
        || state.turn.as_ref().is_some_and(|turn| turn.messages.is_empty() || !turn.writes.is_empty())
}
