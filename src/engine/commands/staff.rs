//! How staff take a conversation from Baton, and hand it back.

use crate::{
    domain::{ActionId, Effect, Escalation, State},
    engine::{
        calls::ledger::fingerprint,
        change::Change,
        error::Halt,
        ownership::{
            handoff::{escalate, hand_over},
            order::{Initiator, Order},
        },
    },
    understanding,
};

/// The reason with which a reset releases the owner. A replay knows a reset by it.
pub const RESET: &str = "It was reset.";
pub(super) const DRAFT_DISCARDED: &str = "Its draft was discarded.";

/// Gives the conversation to people, unless they have it. After a close, that is a new case.
pub fn take_over(change: &mut Change<'_>, detail: &str) -> Result<(), Halt> {
    if change.state().case.closed {
        change.open_case();
    } else if change.state().is_with_people() {
        return Ok(());
    }
    escalate(change, Escalation::Takeover, detail)
}

/// A reply may not have arrived. The customer may still be waiting, and only a person can see whether they are.
pub fn report_undelivered_reply(change: &mut Change<'_>, detail: &str) -> Result<(), Halt> {
    if change.state().case.closed || change.state().is_with_people() {
        return Ok(());
    }
    escalate(change, Escalation::Undelivered, detail)
}

/// Brings the conversation to people's attention with no word to the customer, who may be out of reach.
pub fn escalate_quietly(change: &mut Change<'_>, reason: Escalation, detail: &str) -> Result<(), Halt> {
    if change.state().is_with_people() {
        return escalate(change, reason, detail);
    }
    change.set_closed(false);
    hand_over(change, Order { initiator: Initiator::Staff, ..Order::to_people(reason, detail) }).map(drop)
}

/// Gives the conversation back to triage. What has had no answer is triaged now. Otherwise Baton waits for the
/// customer's next message.
pub fn reset(change: &mut Change<'_>) -> Result<(), Halt> {
    // The customer has not had the draft, so their request is still to be answered.
    if change.state().drafting.pending.is_some() && change.state().ownership.is_some() {
        take_over(change, DRAFT_DISCARDED)?;
    }
    let state = change.state();
    let Some(assignment) = state.assignment() else { return Ok(()) };
    let (has_turn, unanswered) = (state.turn.is_some(), unanswered_texts(state));
    // A person was given every open request, and has dealt with them as they saw fit.
    let has_dealt_with_all =
        state.is_with_people() && !assignment.owes_request() && !state.case.staff.replies.is_empty();
    let writes = if assignment.owes_request() { writes_of_request(change)? } else { Vec::new() };
    if has_dealt_with_all {
        change.drop_open_requests();
    }
    if !unanswered.is_empty() {
        change.open_turn_in_owners_place();
    }
    change.note_person();
    change.release(RESET);
    change.reset_hops();
    change.set_clarified(false);
    change.forget_visits();
    if !has_turn {
        change.drop_request();
        if !unanswered.is_empty() {
            change.begin_request_afresh(unanswered, writes);
        }
    }
    Ok(())
}

/// What the customer wrote that the person or outside bot who owns the conversation has not answered.
fn unanswered_texts(state: &State) -> Vec<String> {
    let (Some(assignment), Some(request)) = (state.assignment(), &state.request) else { return Vec::new() };
    let (handed_over, later) = request.texts.split_at(request.texts.len().saturating_sub(assignment.unanswered));
    let awaits_verdict = state.pending_approvals().any(|approval| request.began_before(&approval.id));
    if !assignment.owes_request() || awaits_verdict {
        return later.to_vec();
    }
    // "I want a person" tells triage nothing, so it goes only if it is all there is.
    let telling = handed_over.iter().filter(|text| !understanding::wants_human(text)).chain(later);
    let telling: Vec<String> = telling.cloned().collect();
    if telling.is_empty() { request.texts.clone() } else { telling }
}

/// The fingerprint and the id of each write that has been made for the request.
fn writes_of_request(change: &Change<'_>) -> Result<Vec<(String, ActionId)>, Halt> {
    let Some(request) = &change.state().request else { return Ok(Vec::new()) };
    let mut writes = request.earlier_writes.clone();
    for taken in &change.state().case.actions {
        if taken.effect == Effect::Write
            && request.began_before(&taken.id)
            && let Some(write) = change.action(&taken.id)?
        {
            writes.push((fingerprint(change, &write.tool, &write.arguments), write.id));
        }
    }
    Ok(writes)
}
