//! Staff send a draft, as it is or in their own words, or discard it.

use crate::{
    domain::{Draft, DraftId, DraftState, Role},
    engine::{
        change::{Change, DraftEnd},
        commands::{assignees, staff},
        error::{Halt, Refusal},
        ownership::actor::Actor,
    },
};

/// The conversation stays with Baton. Other words than the draft's are the actor's own.
pub fn send(change: &mut Change<'_>, id: &DraftId, text: Option<&str>, actor: &Actor) -> Result<Draft, Halt> {
    let pending = pending(change, id)?;
    let edited = text.filter(|text| !text.split_whitespace().eq(pending.text.split_whitespace()));
    let (message_id, number) = (change.next_id(), change.state().serial);
    let sent = change.end_draft(DraftEnd::Sent { as_message: &message_id, is_edited: edited.is_some() });
    if let Some(text) = edited {
        change.send(message_id, Role::Agent, &actor.name, text, Vec::new());
        change.set_confirmation_shown(None);
        change.note_staff_reply(text);
    } else {
        change.send(message_id, Role::Assistant, &pending.specialist, &pending.text, pending.choices.clone());
        if pending.asks_for_consent {
            change.set_confirmation_shown(Some(number));
        }
    }
    Ok(sent.unwrap_or(pending))
}

/// The customer still waits, so the conversation becomes the actor's.
pub fn discard(change: &mut Change<'_>, id: &DraftId, comment: Option<&str>, actor: &Actor) -> Result<Draft, Halt> {
    let pending = pending(change, id)?;
    let discarded = change.end_draft(DraftEnd::Discarded { comment });
    staff::take_over(change, staff::DRAFT_DISCARDED)?;
    assignees::assign(change, &actor.person, None, actor)?;
    Ok(discarded.unwrap_or(pending))
}

fn pending(change: &Change<'_>, id: &DraftId) -> Result<Draft, Halt> {
    if let Some(draft) = change.state().drafting.pending.as_ref().filter(|draft| draft.id == *id) {
        return Ok(draft.clone());
    }
    let Draft { state, decided_by, .. } = change.draft(id)?.ok_or(Refusal::NotFound("draft"))?;
    if *state == DraftState::Stale {
        return Err(Refusal::conflict("stale_draft", "The conversation has moved on since this was drafted.").into());
    }
    let by = decided_by.as_ref().map(|person| format!(" by {person}")).unwrap_or_default();
    let problem = format!("This draft is no longer pending. It was {}{by}.", <&str>::from(state));
    Err(Refusal::conflict("not_pending", problem).into())
}
