//! What happens because time has passed, a process has died or the desk was edited. None of it needs a free worker.

pub use crate::engine::ownership::handoff::replace_removed_owner;
use crate::{
    domain::{Escalation, Happened, NodeId, Time},
    engine::{
        calls::approvals::{Resolution, find_held, resolve},
        change::{Change, OfferEnd},
        commands::closing::close_if_due,
        error::Halt,
        ownership::{
            handoff::{escalate, fall_back},
            order::Order,
        },
    },
};

const MOST_INTERRUPTIONS: u32 = 5;
/// The reason with which an idle owner is released. A replay knows by it that the timer has fired.
pub const IDLE: &str = "It was idle.";

pub fn fire(change: &mut Change<'_>) -> Result<(), Halt> {
    let now = change.now();
    let is_due = |at: Time| at <= now;
    close_if_due(change);
    if change.state().idle_at(change.settings().limits.idle_time.0).is_some_and(is_due) {
        change.release(IDLE);
        change.drop_request();
        change.reset_hops();
    }
    if change.state().turn.as_ref().is_some_and(|turn| is_due(turn.deadline)) {
        escalate(change, Escalation::Deadline, "")?;
    }
    if let Some(assignment) = change.state().assignment()
        && assignment.expires_at.is_some_and(is_due)
    {
        let order = Order::to_people(Escalation::OfferExpired, &assignment.handoff.message);
        change.end_offer(OfferEnd::Expired { reason: "Nobody accepted it in time." });
        fall_back(change, order)?;
    }
    while let Some(held) = find_held(change.state(), |approval| is_due(approval.expires_at)) {
        resolve(change, held, Resolution::Expired, None, None);
    }
    // Nothing is due if one of the desk's times was lengthened. The commit then stores the new time of the next timer.
    change.force_commit();
    Ok(())
}

/// Takes over the work that `holder` left, if it still has the lease.
pub fn reclaim(change: &mut Change<'_>, holder: &NodeId) -> Result<(), Halt> {
    if change.state().lease.as_ref() != Some(holder) {
        return Ok(());
    }
    change.reclaim_lease();
    change.emit(Happened::TurnResumed {});
    if change.state().interruptions > MOST_INTERRUPTIONS && change.state().turn.is_some() {
        escalate(change, Escalation::KeptFailing, "")?;
    }
    Ok(())
}
