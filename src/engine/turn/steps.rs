//! Carries out the step that a specialist proposes.

use serde_json::{Value, json};

use crate::{
    domain::{
        Approach, ArtifactId, CallFault, CallOrigin, CallResult, Escalation, FaultKind, Gist, Happened, Item, Map,
        OwnerKind, Report, ReturnStatus, Speaker, Speech,
    },
    engine::{
        calls::{outcomes, permit::Proposal, starting},
        change::Change,
        error::Halt,
        ownership::{
            actor::CurrentOwner,
            handoff::{escalate, pass_on},
            order::Order,
        },
        requests::returns,
        turn::{
            listening,
            run::current_run,
            task::{RunInputKind, Task},
        },
    },
    specialist::{CONSULT, Consent, Ending, READ_ARTIFACT, Step, Transfer},
};

/// The step is that of the `consulted` specialist, or else the owner's. `None` if nothing has to happen outside.
pub fn take(
    change: &mut Change<'_>,
    owner: &CurrentOwner,
    consulted: Option<&str>,
    step: Step,
) -> Result<Option<Task>, Halt> {
    if matches!(step, Step::Think | Step::Call { .. })
        && let Some((reason, detail)) = exhausted_budget(change)
    {
        escalate(change, reason, &detail)?;
        return Ok(None);
    }
    let specialist = consulted.unwrap_or(&owner.name).to_owned();
    let origin =
        |call_id| CallOrigin { handoff_id: owner.handoff_id.clone(), consulted: consulted.map(str::to_owned), call_id };
    match step {
        Step::Think => return Ok(Some(Task::Think { consulted: consulted.map(str::to_owned) })),
        Step::Listen => change.end_turn(),
        Step::Record(item) => {
            if let Item::Began(Approach::Procedure { name, details }) = &item {
                if consulted.is_none() {
                    change.note_procedure(name, details);
                }
                change.emit(Happened::ProcedureStarted { specialist, procedure: name.clone() });
            }
            change.append_to_journal(consulted, item);
        }
        Step::Call { call_id, tool, arguments } => {
            let run = current_run(change, consulted)?;
            let read_only = run.as_ref().is_some_and(|run| run.packet.read_only);
            let subject = run.as_ref().map(|run| run.subject_of(&tool, &arguments));
            let agreed_call = run.as_ref().and_then(|run| run.agreed_call().cloned());
            let is_a_models = run.as_ref().is_some_and(|run| run.procedure().is_none());
            let procedure = run.as_ref().and_then(|run| run.procedure()).map(str::to_owned);
            let consent = run.map_or(Consent::Missing, |run| run.consent());
            let proposal = Proposal {
                speaker: Speaker { specialist, procedure, works_for_a_drafter: false },
                origin: origin(call_id),
                tool,
                arguments,
                is_a_models,
                read_only,
                consent,
                agreed_call,
                subject,
            };
            return Ok(starting::propose(change, proposal)?.map(Task::from));
        }
        Step::Search { call_id, query } => {
            return Ok(Some(Task::Search { specialist, origin: origin(call_id), query }));
        }
        Step::ReadArtifact { call_id, id, offset } => {
            let part = artifact_part(change, consulted, &id, offset)?;
            change.append_to_journal(consulted, Item::Result(CallResult::new(&call_id, READ_ARTIFACT, part)));
        }
        Step::Consult { call_id, to, .. } if consulted.is_some() => {
            let fault = FaultKind::Refused.because("A specialist that is being consulted cannot consult another.");
            outcomes::refuse(change, &specialist, &origin(call_id), &format!("{CONSULT}{to}"), Map::new(), fault);
        }
        Step::Consult { to, message, .. } => {
            return listening::listen(change, owner, RunInputKind::Consult { to, message });
        }
        Step::SignIn(outcome) => change.note_sign_in(outcome),
        Step::HandOff(transfer) if consulted.is_some() => {
            let report =
                Report { status: ReturnStatus::OutOfScope, summary: vec![transfer.message], ..Report::default() };
            answer_consult(change, owner, &specialist, Ending { report, ..Ending::default() })?;
        }
        Step::HandOff(transfer) => hand_off(change, owner, transfer)?,
        Step::Finish(ending) if consulted.is_some() => answer_consult(change, owner, &specialist, *ending)?,
        Step::Finish(ending) => {
            returns::conclude(change, owner, *ending, &owner.name)?;
        }
    }
    Ok(None)
}

fn exhausted_budget(change: &Change<'_>) -> Option<(Escalation, String)> {
    let limits = &change.settings().limits;
    let state = change.state();
    let budgets = [
        ("turn_steps", state.turn.as_ref().is_some_and(|turn| turn.steps >= limits.turn_steps)),
        ("case_steps", state.case.steps >= limits.case_steps),
        ("case_tokens", state.case.tokens >= limits.case_tokens),
    ];
    if let Some((name, _)) = budgets.into_iter().find(|(_, is_spent)| *is_spent) {
        return Some((Escalation::Budget, format!("The limit is `limits.{name}`.")));
    }
    let is_full = state.case.stored_bytes > limits.case_bytes();
    is_full.then(|| (Escalation::Limit, "The case has stored as much as `limits.case_bytes` allows.".to_owned()))
}

fn hand_off(change: &mut Change<'_>, owner: &CurrentOwner, transfer: Transfer) -> Result<(), Halt> {
    let Transfer { to, message, summary, reason, reply, others, changes_topic } = transfer;
    let is_to_people = change.settings().specialists.get(&to).is_some_and(|receiver| receiver.kind == OwnerKind::Human);
    if changes_topic && !is_to_people {
        change.change_topic();
    }
    for request in others {
        change.keep_open(request);
    }
    if let Some(text) = reply {
        change.say(Speech::new(&owner.name, &text, returns::gist_after_writes(change.state(), Gist::Answer)));
    }
    pass_on(change, Order { to, message, summary, reason, ..Order::default() })?;
    Ok(())
}

/// Ends the `consulted` specialist's run, and gives its return packet to the owner as the result of a call.
fn answer_consult(change: &mut Change<'_>, owner: &CurrentOwner, consulted: &str, ending: Ending) -> Result<(), Halt> {
    let packet = returns::return_packet(change, owner, Some(consulted), ending);
    let text = packet.reply.clone().unwrap_or_default();
    change.append_to_journal(Some(consulted), Item::Said { text, status: packet.status, asked: None, lookup: None });
    change.emit(Happened::Returned(Box::new(packet.clone())));
    if returns::is_critical(&packet) {
        return returns::pass_blocked_work_on(change, owner, &packet);
    }
    let Some(Step::Consult { call_id, to, .. }) = current_run(change, None)?.map(|run| run.next()) else {
        return escalate(change, Escalation::Blocked, "The configuration changed during a consult.");
    };
    let mut answer = returns::fields(&packet);
    answer.retain(|name, _| !matches!(name.as_str(), "id" | "handoff_id" | "consulted_by" | "created_at"));
    let result = CallResult::new(&call_id, &format!("{CONSULT}{to}"), Ok(answer.into()));
    change.append_to_journal(None, Item::Result(result));
    Ok(())
}

/// A specialist reads only the artifacts of its own packet and run.
fn artifact_part(
    change: &Change<'_>,
    consulted: Option<&str>,
    id: &ArtifactId,
    offset: usize,
) -> Result<Result<Value, CallFault>, Halt> {
    let is_its_own = current_run(change, consulted)?.is_some_and(|run| run.was_given_artifact(id));
    let artifact = if is_its_own { change.artifact(id)? } else { None };
    let Some(artifact) = artifact else {
        return Ok(Err(FaultKind::Refused.because("You have no artifact with that id.")));
    };
    let content = &artifact.content;
    let start = content.floor_char_boundary(offset);
    let end = content.floor_char_boundary(start + change.settings().limits.artifact_bytes);
    let next_offset = (end < content.len()).then_some(end);
    Ok(Ok(json!({"text": &content[start..end], "next_offset": next_offset, "bytes": content.len()})))
}
