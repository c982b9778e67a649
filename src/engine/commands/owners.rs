//! What people and outside bots do as owners: hand off, answer an offer, and report.

use crate::{
    config::Settings,
    domain::{
        Escalation, HUMAN, Handoff, HandoffId, HandoffState, Map, OwnerKind, Report, ReturnPacket, ReturnStatus, State,
        suggestion,
    },
    engine::{
        change::{Change, OfferEnd},
        error::{Halt, Refusal},
        ownership::{
            actor::Actor,
            handoff::{fall_back, hand_over, pass_on},
            order::{Initiator, Order},
        },
        requests::returns::{MOST_SUMMARY_POINTS, conclude},
        turn::run::is_early_phase,
    },
    specialist::{self, Ending},
    understanding,
};

const OUTSIDE: [OwnerKind; 2] = [OwnerKind::External, OwnerKind::Human];

/// A handoff as staff or an outside bot ask for it.
#[derive(Default)]
pub struct HandoffRequest {
    pub to: String,
    pub message: String,
    pub summary: Option<String>,
    pub reason: Option<String>,
    pub context: Map,
}

/// Refuses a name that is no specialist or chain, or one that this outside bot may not hand off to.
/// A command checks this for itself, since a reload can come between the caller's check and the change.
pub fn require_destination(settings: &Settings, actor: Option<&Actor>, field: &str, name: &str) -> Result<(), Refusal> {
    let bot = actor.and_then(|actor| settings.specialists.get(actor.specialist.as_ref()?));
    let is_allowed = |name: &&str| bot.is_none_or(|bot| *name == HUMAN || bot.hands_off_to.iter().any(|to| to == name));
    let allowed: Vec<_> = settings.destinations().filter(is_allowed).collect();
    if allowed.contains(&name) {
        return Ok(());
    }
    Err(Refusal::invalid(
        field,
        format!("It must be one of {}.{}", allowed.join(", "), suggestion(name, allowed.clone())),
    ))
}

pub fn hand_off(change: &mut Change<'_>, request: &HandoffRequest, actor: &Actor) -> Result<Handoff, Halt> {
    require_destination(change.settings(), Some(actor), "to", &request.to)?;
    let state = change.state();
    let is_bot = actor.specialist.is_some();
    if is_bot {
        actor.require_ownership(state, &OUTSIDE)?;
    }
    require_open(state)?;
    change.merge_context(&request.context)?;
    let order = Order {
        to: request.to.clone(),
        message: request.message.clone(),
        summary: request.summary.clone(),
        reason: request.reason.clone(),
        ..Order::default()
    };
    if is_bot { pass_on(change, order) } else { hand_over_by_staff(change, order) }
}

pub(super) fn require_open(state: &State) -> Result<(), Refusal> {
    if state.case.closed {
        return Err(Refusal::conflict("closed", "The case is closed. The next message opens a new one."));
    }
    Ok(())
}

/// Staff's handoffs are not counted as hops, and details in their message reach the receiver.
pub(super) fn hand_over_by_staff(change: &mut Change<'_>, order: Order) -> Result<Handoff, Halt> {
    change.reset_hops();
    change.add_details(understanding::details(change.settings(), &order.message, change.now().date()));
    hand_over(change, Order { initiator: Initiator::Staff, ..order })
}

/// Accepts or declines an offer.
pub fn answer_offer(
    change: &mut Change<'_>,
    id: &HandoffId,
    accept: bool,
    actor: &Actor,
    reason: Option<&str>,
) -> Result<Handoff, Halt> {
    let open_offer = change.state().assignment().filter(|assignment| {
        assignment.handoff.id == *id
            && assignment.handoff.is_on_offer()
            && assignment.expires_at.is_none_or(|at| change.now() < at)
    });
    let offer = open_offer.map(|assignment| Handoff::clone(&assignment.handoff));
    let offer = offer.ok_or_else(|| not_offered(change.state(), actor))?;
    if accept {
        actor.take_up(change, reason);
        change.await_owner();
        return Ok(Handoff { state: HandoffState::Accepted, accepted_by: Some(actor.name.clone()), ..offer });
    }
    if offer.to == HUMAN {
        let problem = "`human` is the last resort: hand the conversation on, or close it.";
        return Err(Refusal::conflict("last_resort", problem).into());
    }
    change.end_offer(OfferEnd::Declined { by: &actor.name, reason });
    let detail = format!("{} {}", reason.unwrap_or_default(), offer.message);
    fall_back(change, Order::to_people(Escalation::OfferDeclined, &detail))?;
    Ok(Handoff { state: HandoffState::Declined, ..offer })
}

fn not_offered(state: &State, actor: &Actor) -> Refusal {
    let winner = state.assignee().filter(|_| actor.specialist.is_none());
    let winner = winner.map(|person| format!(" {person} has taken the conversation.")).unwrap_or_default();
    Refusal::conflict("not_offered", format!("This handoff is no longer on offer.{winner}"))
}

pub fn require_short_summary(report: &Report) -> Result<(), Refusal> {
    if report.summary.len() > MOST_SUMMARY_POINTS {
        return Err(Refusal::invalid("summary", format!("It can have {MOST_SUMMARY_POINTS} points.")));
    }
    Ok(())
}

/// Takes the owner's report. With `handoff_id`, only if the conversation is still under that handoff.
pub fn report(
    change: &mut Change<'_>,
    handoff_id: Option<&HandoffId>,
    report: &Report,
    actor: &Actor,
) -> Result<ReturnPacket, Halt> {
    let settings = change.settings();
    let state = change.state();
    let owner = actor.require_ownership(state, &OUTSIDE)?;
    if handoff_id.is_some_and(|id| *id != owner.handoff_id) {
        let problem = "The conversation has moved on from that handoff.";
        return Err(Refusal::conflict_in("handoff_id", "not_owner", problem).into());
    }
    let is_bot = owner.kind == OwnerKind::External;
    let goes_to_customer = match report.status {
        ReturnStatus::NeedsInput => true,
        ReturnStatus::Complete => !state.assignment().is_some_and(|assignment| is_early_phase(settings, assignment)),
        ReturnStatus::Blocked | ReturnStatus::OutOfScope => false,
    };
    let has_reply = report.reply.as_deref().is_some_and(|text| !text.trim().is_empty());
    if is_bot && state.awaited_since().is_some() && goes_to_customer && !has_reply {
        return Err(Refusal::invalid("reply", "The customer is waiting, so this needs a reply.").into());
    }
    let articles = settings.specialists.values().flat_map(|specialist| &specialist.articles);
    let evidence = specialist::evidence(&report.evidence, &state.case.actions, articles)
        .map_err(|error| Refusal::invalid("evidence", error))?;
    actor.take_up(change, None);
    // Work that is only passed on leaves the customer waiting.
    if goes_to_customer || (has_reply && report.status == ReturnStatus::Blocked) {
        change.owner_answered();
    }
    let ending = Ending { report: report.clone(), evidence, ..Ending::default() };
    conclude(change, &owner, ending, if is_bot { &owner.name } else { &actor.name })
}
