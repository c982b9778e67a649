//! Which person has a conversation that people own.

use crate::{
    domain::{Assignment, Escalation, HandoffState},
    engine::{
        change::{Change, OfferEnd},
        commands::owners::require_open,
        error::{Halt, Refusal},
        ownership::{
            actor::Actor,
            handoff::{escalate, hand_over, replace_removed_owner},
            order::{Initiator, Order},
        },
    },
};

/// Gives the conversation to `person`, and takes it over first if a bot has it. To take it from a colleague, the actor
/// has to name them in `replaces`, so two who reach for it at once cannot both win.
pub fn assign(change: &mut Change<'_>, person: &str, replaces: Option<&str>, actor: &Actor) -> Result<(), Halt> {
    require_open(change.state())?;
    let is_free_to_take = |holder: &str| holder == person || holder == actor.person || Some(holder) == replaces;
    if let Some(holder) = change.state().assignee().filter(|holder| !is_free_to_take(holder)) {
        return Err(Refusal::conflict("already_assigned", format!("{holder} has taken the conversation.")).into());
    }
    if !change.state().is_with_people() {
        escalate(change, Escalation::Takeover, "")?;
    }
    if change.state().assignment().is_some_and(|assignment| assignment.handoff.is_on_offer()) {
        let by = if person == actor.person { &actor.name } else { person };
        change.end_offer(OfferEnd::Accepted { by, reason: None });
        change.await_owner();
    }
    change.set_assignee(person);
    Ok(())
}

/// Offers the conversation to its queue again, in the place that the customer's wait gives it.
pub fn return_to_queue(change: &mut Change<'_>) -> Result<(), Halt> {
    replace_removed_owner(change)?;
    let state = change.state();
    let taken = state.assignment().filter(|it| state.is_with_people() && it.handoff.state == HandoffState::Accepted);
    let Some(Assignment { handoff, chain, .. }) = taken else { return Ok(()) };
    let order = Order {
        to: handoff.to.clone(),
        message: handoff.message.clone(),
        summary: handoff.summary.clone(),
        reason: handoff.reason.clone(),
        initiator: Initiator::Staff,
        chain: chain.clone(),
        previous: handoff.packet.previous.clone(),
        escalation: None,
    };
    hand_over(change, order)?;
    Ok(())
}
