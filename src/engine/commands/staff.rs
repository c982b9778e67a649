//! What staff can do to any conversation: take it over, reset it, close it, and correct its route.

use crate::{
    domain::{Correction, Escalation, Happened, State},
    engine::{
        calls::approvals::{Resolution, find_held, resolve},
        change::Change,
        commands::owners::hand_over_by_staff,
        error::{Halt, Refusal},
        ownership::{actor::Actor, handoff::escalate, order::Order},
    },
};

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

/// Gives the conversation back to triage.
pub fn reset(change: &mut Change<'_>) {
    let Some(unanswered) = change.state().assignment().map(|assignment| assignment.unanswered) else { return };
    change.release("It was reset.");
    change.reset_hops();
    change.set_clarified(false);
    if change.state().turn.is_some() {
        change.forget_visits();
        return;
    }
    // What the customer wrote to the last owner and got no answer to goes to triage now. The rest is history.
    let texts = change.state().request.as_ref().map_or(&[][..], |request| &request.texts);
    let unanswered_texts = texts[texts.len().saturating_sub(unanswered)..].to_vec();
    change.drop_request();
    if !unanswered_texts.is_empty() {
        change.set_request_texts(unanswered_texts);
        change.open_turn();
    }
}

pub fn close(change: &mut Change<'_>, actor: &Actor, comment: Option<&str>) {
    if change.state().case.closed {
        return;
    }
    change.set_closed(true);
    while let Some(held) = find_held(change.state(), |_| true) {
        resolve(change, held, Resolution::Cancelled, Some(&actor.name), None);
    }
    change.take_unread(usize::MAX);
    change.end_turn();
    change.release("It was closed.");
    change.drop_request();
    change.drop_open_requests();
    change.emit(Happened::CaseClosed { by: actor.name.clone(), comment: comment.map(str::to_owned) });
}

/// Records where the request should have gone, and sends it there. `category` has passed `require_destination`.
pub fn correct(change: &mut Change<'_>, category: &str) -> Result<Correction, Halt> {
    let (text, previous_category) = text_to_learn(change.state())
        .filter(|(text, _)| !text.is_empty())
        .ok_or_else(|| Refusal::conflict("nothing_to_correct", "The customer has not written yet."))?;
    let correction = Correction {
        id: change.next_id(),
        conversation_id: change.state().id.clone(),
        text,
        category: category.to_owned(),
        previous_category,
        created_at: change.now(),
    };
    change.store_correction(&correction);
    change.emit(Happened::TriageCorrected(correction.clone()));
    if !change.state().case.closed && change.state().owner_name() != Some(category) {
        if change.request().texts.is_empty() && change.state().turn.is_none() {
            change.set_request_texts(vec![correction.text.clone()]);
        }
        hand_over_by_staff(change, Order { reason: Some("correction".to_owned()), ..Order::to(category.to_owned()) })?;
    }
    Ok(correction)
}

/// The text that triage saw and the route that it chose, or else the text that it would have seen.
fn text_to_learn(state: &State) -> Option<(String, Option<String>)> {
    let request = state.request.as_ref().map(|request| request.text());
    let first_message = state.turn.as_ref().and_then(|turn| turn.messages.first()).map(|message| message.text.clone());
    state.case.triaged.clone().or(request.or(first_message).map(|text| (text, None)))
}
