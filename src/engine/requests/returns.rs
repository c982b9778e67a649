//! What follows from a return packet.

use std::cmp::Reverse;

use serde_json::Value;

use crate::{
    config::PacketPart,
    domain::{
        ChainPosition, Escalation, Gist, HUMAN, Happened, Item, Lookup, Map, Notice, OwnerKind, Priority, Proof,
        Question, ReturnPacket, ReturnStatus, Role, Speech, State,
    },
    engine::{
        change::Change,
        error::Halt,
        ownership::{
            actor::CurrentOwner,
            handoff::{escalate, fall_back, hand_over},
            order::Order,
        },
        requests::{
            outcome::note_completion,
            routing::{subject_of, take_up_next_request},
        },
    },
    specialist::Ending,
};

pub const MOST_SUMMARY_POINTS: usize = 5;

/// The packet of the `consulted` specialist, or else the owner's.
pub fn return_packet(
    change: &mut Change<'_>,
    owner: &CurrentOwner,
    consulted: Option<&str>,
    ending: Ending,
) -> ReturnPacket {
    let Ending { mut report, evidence, actions, refused_calls, .. } = ending;
    report.summary.truncate(MOST_SUMMARY_POINTS);
    report.findings.sort_by_key(|finding| Reverse(finding.severity));
    let mut packet = ReturnPacket {
        id: change.next_id(),
        handoff_id: owner.handoff_id.clone(),
        specialist: consulted.unwrap_or(&owner.name).to_owned(),
        consulted_by: consulted.map(|_| owner.name.clone()),
        status: report.status,
        reply: report.reply.filter(|text| !text.trim().is_empty() && report.status != ReturnStatus::OutOfScope),
        summary: report.summary,
        findings: report.findings,
        evidence,
        actions,
        refused_calls,
        next_actions: report.next_actions,
        open_questions: report.open_questions,
        remaining_work: report.remaining_work,
        created_at: change.now(),
    };
    if is_critical(&packet) && packet.status != ReturnStatus::Blocked {
        overrule(&mut packet);
    }
    packet
}

/// Records the owner's ending and acts on it. `author` signs the reply.
pub fn conclude(
    change: &mut Change<'_>,
    owner: &CurrentOwner,
    mut ending: Ending,
    author: &str,
) -> Result<ReturnPacket, Halt> {
    let is_worker = owner.kind == OwnerKind::Worker;
    let changes_topic = ending.changes_topic;
    let is_verified = ending.is_verified;
    let gist = gist_of(change.state(), &ending);
    let asked = ending.asked.take();
    let lookup = ending.lookup.take();
    if let Some(unanswered) = &ending.unanswered {
        change.store_unanswered(Some(&owner.name), unanswered);
    }
    let choices = std::mem::take(&mut ending.choices);
    let mut packet = return_packet(change, owner, None, ending);
    let next_phase = next_phase(change, &mut packet);
    let ends_turn = next_phase.is_none() && matches!(packet.status, ReturnStatus::Complete | ReturnStatus::NeedsInput);
    if is_worker && ends_turn && packet.reply.is_none() {
        overrule(&mut packet);
        packet.summary.truncate(MOST_SUMMARY_POINTS - 1);
        packet.summary.push("It ended with no reply for the customer.".to_owned());
    }
    change.emit(Happened::Returned(Box::new(packet.clone())));
    if is_verified && packet.status == ReturnStatus::Complete {
        change.note_proof(Proof::Verified);
    }
    if let Some(order) = next_phase {
        hand_over(change, order)?;
        return Ok(packet);
    }
    if let Some(reply) = &packet.reply {
        if packet.status == ReturnStatus::NeedsInput {
            change.give_side_answer();
        }
        let offer = asked.as_ref().and_then(Question::offer);
        change.leave_open(offer);
        if is_worker {
            let shows_confirmation = offer.is_some_and(|offer| reply.contains(&offer.shown));
            let articles = sources(change, &packet, lookup.as_ref());
            change.say(Speech { choices, articles, shows_confirmation, ..Speech::new(author, reply, gist) });
        } else {
            let role = if owner.kind == OwnerKind::Human { Role::Agent } else { Role::Assistant };
            let id = change.next_id();
            change.send(id, role, author, reply, choices);
        }
        if owner.kind == OwnerKind::Human {
            change.note_staff_reply(reply);
        }
    }
    lookup.iter().flat_map(Lookup::titles).for_each(|id| change.note_use_of_article(id));
    if is_worker {
        let text = packet.reply.clone().unwrap_or_default();
        change.append_to_journal(None, Item::Said { text, status: packet.status, asked, lookup });
    }
    match packet.status {
        ReturnStatus::Complete => complete(change, owner, &packet)?,
        ReturnStatus::NeedsInput => change.end_turn(),
        ReturnStatus::Blocked => pass_blocked_work_on(change, owner, &packet)?,
        ReturnStatus::OutOfScope => return_to_triage(change, owner, changes_topic)?,
    }
    Ok(packet)
}

/// The ids of the articles that a worker's reply is from.
fn sources(change: &Change<'_>, packet: &ReturnPacket, lookup: Option<&Lookup>) -> Vec<String> {
    if let Some(excerpt) = lookup.and_then(Lookup::excerpt) {
        return vec![excerpt.article.clone()];
    }
    let specialist = change.settings().specialists.get(&packet.specialist);
    let cited = packet.evidence.iter().map(|evidence| &evidence.id);
    cited.filter(|id| specialist.is_some_and(|specialist| specialist.article(id).is_some())).cloned().collect()
}

fn gist_of(state: &State, ending: &Ending) -> Gist {
    let is_in_a_procedure = state.case.speaker.as_ref().is_some_and(|speaker| speaker.procedure.is_some());
    let is_a_models_question =
        ending.report.status == ReturnStatus::NeedsInput && !is_in_a_procedure && ending.lookup.is_none();
    match ending {
        Ending { is_small_talk: true, .. } => Gist::Courtesy,
        _ if ending.asked.is_some() || is_a_models_question => gist_after_writes(state, Gist::Passing),
        _ => gist_after_writes(state, Gist::Answer),
    }
}

/// Whatever a worker says after a write may be the only word of it.
pub fn gist_after_writes(state: &State, otherwise: Gist) -> Gist {
    if state.turn.as_ref().is_some_and(|turn| !turn.writes.is_empty()) { Gist::Outcome } else { otherwise }
}

pub fn fields(packet: &ReturnPacket) -> Map {
    match serde_json::to_value(packet) {
        Ok(Value::Object(fields)) => fields,
        _ => Map::new(),
    }
}

pub fn is_critical(packet: &ReturnPacket) -> bool {
    packet.findings.first().is_some_and(|finding| finding.severity == Priority::Critical)
}

/// The work is not done, so the reply that says it is must not go out.
fn overrule(packet: &mut ReturnPacket) {
    packet.status = ReturnStatus::Blocked;
    packet.reply = None;
}

fn complete(change: &mut Change<'_>, owner: &CurrentOwner, packet: &ReturnPacket) -> Result<(), Halt> {
    change.set_settled(true);
    change.reset_hops();
    if owner.kind == OwnerKind::Human {
        // A person was given every open request, so those are done too unless the packet says otherwise.
        if packet.remaining_work.is_empty() {
            change.drop_open_requests();
        }
        return Ok(());
    }
    note_completion(change, packet);
    if take_up_next_request(change)? {
        return Ok(());
    }
    if let Some(subject) = change.state().open_requests.first().and_then(|request| subject_of(change, request)) {
        change.notify_about(Notice::StillOpen, &subject);
    }
    change.note_resolution();
    // The last phase of a chain is there to review, and not to take whatever the customer says next.
    if change.state().assignment().is_some_and(|assignment| assignment.chain.is_some()) {
        change.release("The chain is complete.");
    }
    change.end_turn();
    Ok(())
}

pub fn pass_blocked_work_on(change: &mut Change<'_>, owner: &CurrentOwner, packet: &ReturnPacket) -> Result<(), Halt> {
    let reason = if is_critical(packet) { Escalation::CriticalFinding } else { Escalation::Blocked };
    let detail = packet.summary.iter().chain(&packet.remaining_work).cloned().collect::<Vec<_>>().join(" ");
    if packet.specialist == HUMAN {
        return escalate(change, reason, &detail);
    }
    let order = Order { previous: fields(packet), ..Order::to_people(reason, &detail) };
    if owner.kind != OwnerKind::Worker && reason == Escalation::Blocked {
        return fall_back(change, order);
    }
    hand_over(change, order)?;
    Ok(())
}

fn return_to_triage(change: &mut Change<'_>, owner: &CurrentOwner, changes_topic: bool) -> Result<(), Halt> {
    if changes_topic {
        change.change_topic();
    }
    if owner.kind == OwnerKind::Human {
        change.reset_hops();
    } else {
        change.count_hop();
    }
    if change.state().case.hops > change.settings().limits.hops {
        return escalate(change, Escalation::HopBudget, "");
    }
    change.set_settled(false);
    change.open_turn_in_owners_place();
    change.note_visit(&owner.name);
    change.release("It is out of the owner's scope.");
    Ok(())
}

/// Where a chain goes after this packet. A review that is out of passes turns the packet to `blocked`.
fn next_phase(change: &Change<'_>, packet: &mut ReturnPacket) -> Option<Order> {
    if packet.status != ReturnStatus::Complete {
        return None;
    }
    let position = change.state().assignment()?.chain.as_ref()?;
    let chain = change.settings().chains.get(&position.chain)?;
    let sent_back_to =
        chain.phases.get(position.phase)?.sends_back_to.as_ref().filter(|_| !packet.remaining_work.is_empty());
    let (phase, pass) = match sent_back_to {
        Some(_) if position.pass >= chain.max_passes => {
            overrule(packet);
            return None;
        }
        Some(name) => (chain.phases.iter().position(|phase| phase.specialist == *name)?, position.pass + 1),
        None => (position.phase + 1, position.pass),
    };
    let next = chain.phases.get(phase)?;
    let parts = next.receives.iter().chain(sent_back_to.map(|_| &PacketPart::RemainingWork));
    let parts: Vec<&str> = parts.map(|part| (*part).into()).collect();
    let mut previous = fields(packet);
    previous.retain(|name, _| parts.contains(&name.as_str()));
    let message = match sent_back_to {
        Some(_) => "The review sent this back: do the remaining work.",
        None => "Do your phase of the work.",
    };
    Some(Order {
        to: next.specialist.clone(),
        message: message.to_owned(),
        reason: Some(format!("Phase {} of `{}`, pass {pass}.", phase + 1, position.chain)),
        chain: Some(ChainPosition { chain: position.chain.clone(), phase, pass }),
        previous,
        ..Order::default()
    })
}
