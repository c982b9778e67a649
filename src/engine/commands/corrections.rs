//! Staff say where a request should have gone.

use crate::{
    domain::{Correction, CorrectionId, Escalation, HandoffState, State},
    engine::{
        change::Change,
        commands::owners::{hand_over_by_staff, require_destination},
        error::{Halt, Refusal},
        ownership::{
            actor::Actor,
            order::{CORRECTION, Order},
        },
    },
    understanding,
};

/// The text that triage last saw, or else the text that it would have seen.
pub fn text_to_learn(state: &State) -> Result<String, Refusal> {
    let triaged = state.case.triaged.as_ref().map(|(text, _)| text.clone());
    let request = state.request.as_ref().map(|request| request.text());
    let first_message = state.turn.as_ref().and_then(|turn| turn.messages.first()).map(|message| message.text.clone());
    let text = triaged.or(request).or(first_message).filter(|text| !text.is_empty());
    let text = text.ok_or_else(|| Refusal::conflict("nothing_to_correct", "The customer has not written yet."))?;
    // A later "I want a person" belongs to no route.
    Ok(match text.rsplit_once("\n\n") {
        Some((request, last)) if understanding::wants_human(last) => request.to_owned(),
        _ => text,
    })
}

/// Records the right route, and sends the request there.
pub fn correct(change: &mut Change<'_>, category: &str, actor: &Actor) -> Result<Correction, Halt> {
    require_destination(change.settings(), None, "category", category)?;
    let text = text_to_learn(change.state())?;
    if change.state().case.route().is_some_and(|route| route == category) {
        return Err(Refusal::invalid("category", format!("Its route is already `{category}`.")).into());
    }
    let correction = Correction {
        id: change.next_id(),
        conversation_id: change.state().id.clone(),
        text,
        category: category.to_owned(),
        previous_category: change.state().case.triaged.as_ref().and_then(|(_, route)| route.clone()),
        by: Some(actor.name.clone()),
        created_at: change.now(),
    };
    change.add_correction(&correction);
    change.note_person();
    if is_moved_by_a_correction(change.state()) && change.state().owner_name() != Some(category) {
        if change.request().texts.is_empty() && change.state().turn.is_none() {
            change.set_request_texts(vec![correction.text.clone()]);
        }
        hand_over_by_staff(change, Order { reason: Some(CORRECTION.to_owned()), ..Order::to(category.to_owned()) })?;
    }
    Ok(correction)
}

/// It stays with people if one of them has taken it, or the customer asked for them.
pub fn is_moved_by_a_correction(state: &State) -> bool {
    let with_people = state.assignment().filter(|_| state.is_with_people());
    let stays = with_people.is_some_and(|assignment| {
        let was_asked_for = assignment.handoff.reason.as_deref() == Some(Escalation::CustomerAsked.into());
        assignment.handoff.state == HandoffState::Accepted || was_asked_for
    });
    !state.case.closed && !stays
}

/// Triage forgets it. The conversation stays where it is.
pub fn undo(change: &mut Change<'_>, id: &CorrectionId) -> Result<(), Halt> {
    let correction = change.correction(id)?.ok_or(Refusal::NotFound("correction"))?;
    change.remove_correction(correction);
    Ok(())
}
