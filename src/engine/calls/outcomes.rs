//! Records how a call ended, and tells the run that made it.

use serde_json::{Value, json};

use crate::{
    domain::{
        Action, ActionId, ActionState, ArtifactRef, CallFault, CallOrigin, CallResult, CallStage, Effect, Escalation,
        FaultKind, Gist, Happened, Item, LateAnswer, Map, Notice, OpenCall, Speech, Unparsed, UnsentNotice, clip,
        too_deep,
    },
    engine::{
        calls::{ledger::fingerprint, scope},
        change::Change,
        error::Halt,
        ownership::handoff::escalate,
    },
    tools::CallError,
};

const ERROR_BYTES: usize = 400;
const LATE_ANSWER_BYTES: usize = 2_000;

/// An answer is recorded whoever owns the conversation by now: the ledger says what happened.
pub fn write_answered(change: &mut Change<'_>, id: &ActionId, answer: &Result<Value, CallError>) -> Result<(), Halt> {
    let calls = &change.state().calls;
    let Some(index) = calls.iter().position(|call| call.action.id == *id) else { return Ok(()) };
    let is_first_try = calls[index].stage == CallStage::Started { tries: 1 };
    match answer {
        // A failure on a repeat says nothing of the try before it, so the call stays open.
        Err(error) if !is_first_try || matches!(error, CallError::Unknown { .. }) => {
            change.note_call_error(index, error.to_string());
            Ok(())
        }
        _ => {
            let call = change.remove_call(index);
            finish(change, call, answer)
        }
    }
}

/// The process that sent this write has lost the lease, and another has decided what becomes of the write.
pub fn write_answered_late(
    change: &mut Change<'_>,
    id: &ActionId,
    answer: &Result<Value, CallError>,
) -> Result<(), Halt> {
    let text = match answer {
        Ok(result) => Unparsed::of(result).text(),
        Err(CallError::Unknown { .. }) => return Ok(()),
        Err(error) => error.to_string(),
    };
    let late_answer = LateAnswer { succeeded: answer.is_ok(), text: clip(&text, LATE_ANSWER_BYTES) };
    let Some(mut action) = change.action(id)? else { return Ok(()) };
    action.late_answer = Some(late_answer.clone());
    change.store_late_answer(&action);
    change.emit(Happened::ActionAnsweredLate { action_id: action.id, tool: action.tool.clone(), answer: late_answer });
    if answer.is_ok() && action.state == ActionState::Failed {
        let detail = format!("{id} ({}) was settled as not done, but has since succeeded.", action.tool);
        return escalate(change, Escalation::ConflictingAction, &detail);
    }
    Ok(())
}

/// Ends a call whose outcome is known.
pub fn finish(change: &mut Change<'_>, mut call: OpenCall, answer: &Result<Value, CallError>) -> Result<(), Halt> {
    let outcome = match answer {
        Ok(result) if too_deep(result) => Ok(Unparsed::of(&result.to_string().into())),
        Ok(result) => Ok(Unparsed::of(result)),
        Err(error) => Err(CallFault {
            kind: FaultKind::Failed,
            status: error.status(),
            message: clip(&error.to_string(), ERROR_BYTES),
        }),
    };
    let action = &mut call.action;
    action.state = if outcome.is_ok() { ActionState::Succeeded } else { ActionState::Failed };
    action.error = outcome.as_ref().err().map(|fault| fault.message.clone());
    action.may_have_acted = matches!(answer, Err(CallError::MayHaveActed { .. }));
    if let Some(error) = &action.error {
        change.note_failure(&action.specialist, &action.tool, error);
    }
    let had_no_effect = action.error.is_some() && !action.may_have_acted;
    if had_no_effect && call.once_key.is_some() {
        change.release_once_key(&action.id);
    }
    if !had_no_effect && action.effect == Effect::Write {
        change.note_write(fingerprint(change, &action.tool, &action.arguments), &action.id);
    }
    change.emit(Happened::ActionFinished((&*action).into()));

    let artifact = store_if_large(change, &action.tool, &outcome);
    action.result = match &artifact {
        Some(artifact) if action.effect == Effect::Read => Some(json!({ "artifact": artifact })),
        _ => outcome.as_ref().ok().map(Unparsed::parse),
    };
    change.store_action(action);
    let result = CallResult { artifact, ..result_of(&call, outcome) };
    deliver(change, &call, result)
}

/// Ends a call without making it, with the result of the `earlier` action that it repeats.
pub fn reuse(change: &mut Change<'_>, mut call: OpenCall, earlier: Action) -> Result<(), Halt> {
    change.emit(Happened::ActionRepeated((&earlier).into()));
    let outcome = Ok(Unparsed::of(earlier.result.as_ref().unwrap_or(&Value::Null)));
    call.action = Action { tool: call.action.tool, ..earlier };
    let artifact = store_if_large(change, &call.action.tool, &outcome);
    let result = CallResult { artifact, repeated: true, ..result_of(&call, outcome) };
    deliver(change, &call, result)
}

/// Ends a write that may or may not have happened. A person has to settle it.
pub fn give_up(change: &mut Change<'_>, mut action: Action) -> Result<(), Halt> {
    let error = action.error.get_or_insert_with(|| "Baton stopped before the answer was stored.".to_owned()).clone();
    action.state = ActionState::Unknown;
    change.store_action(&action);
    change.emit(Happened::ActionFinished((&action).into()));
    change.note_failure(&action.specialist, &action.tool, &error);
    escalate(change, Escalation::UnknownOutcome, &format!("It is {} ({}).", action.id, action.tool))
}

/// Tells a run that its call is not made.
pub fn refuse(
    change: &mut Change<'_>,
    specialist: &str,
    origin: &CallOrigin,
    tool: &str,
    arguments: Map,
    fault: CallFault,
) {
    note_refusal(change, specialist, tool, &fault);
    let result = CallResult::refused(&origin.call_id, tool, arguments, fault);
    change.append_to_journal(origin.consulted.as_deref(), Item::Result(result));
}

/// A call that a person was willing to approve may not be made, so a person takes the conversation.
pub fn refuse_approved(change: &mut Change<'_>, action: &Action, fault: &CallFault) -> Result<(), Halt> {
    note_refusal(change, &action.specialist, &action.tool, fault);
    if change.state().case.closed {
        return Ok(());
    }
    escalate(
        change,
        Escalation::Blocked,
        &format!("The approved {} was not carried out. {}", action.tool, fault.message),
    )
}

pub fn note_refusal(change: &mut Change<'_>, specialist: &str, tool: &str, fault: &CallFault) {
    change.emit(Happened::ActionRefused {
        specialist: specialist.to_owned(),
        tool: tool.to_owned(),
        reason: fault.message.clone(),
    });
    change.note_failure(specialist, tool, &fault.message);
}

fn store_if_large(change: &mut Change<'_>, tool: &str, outcome: &Result<Unparsed, CallFault>) -> Option<ArtifactRef> {
    let text = outcome.as_ref().ok()?.text();
    (text.len() > change.settings().limits.artifact_bytes).then(|| change.store_artifact(tool, text))
}

fn result_of(call: &OpenCall, outcome: Result<Unparsed, CallFault>) -> CallResult {
    CallResult {
        call_id: call.origin.call_id.clone(),
        tool: call.action.tool.clone(),
        outcome,
        action: Some(call.action.taken()),
        repeated: false,
        artifact: None,
        meanwhile: call.meanwhile.clone(),
        refused_arguments: None,
        report: None,
    }
}

/// The tool's own sentence for a call that succeeded. If that cannot be worded, the customer still learns that it did.
fn report(change: &mut Change<'_>, call: &OpenCall, result: &CallResult) -> Result<Option<String>, Halt> {
    let (settings, OpenCall { action, origin, .. }) = (change.settings(), call);
    let Some(tool) = settings.tools.get(&action.tool).filter(|_| origin.consulted.is_none()) else { return Ok(None) };
    let (Some(report), Ok(value)) = (&tool.report, &result.outcome) else { return Ok(None) };
    let mut scope = if change.state().is_current(origin) {
        scope::of_new_call(change, tool, &action.arguments, origin)?
    } else {
        scope::of_open_call(change, tool, call)?
    };
    scope.insert("result".to_owned(), value.parse());
    let language = change.state().language.clone();
    let text = report.get(language.as_deref()).render(&scope).unwrap_or_else(|error| {
        change.note_failure(&action.specialist, &action.tool, &format!("Its report could not be worded: {error}"));
        settings.notices.text(Notice::Done, language.as_deref()).to_owned()
    });
    Ok(Some(text).filter(|text| !text.is_empty()))
}

/// Gives a result to the run that asked for it. If that run is over, the result of an approved call goes to the
/// customer or to a person.
fn deliver(change: &mut Change<'_>, call: &OpenCall, mut result: CallResult) -> Result<(), Halt> {
    let state = change.state();
    if state.is_current(&call.origin) {
        result.report = report(change, call, &result)?;
        if let Some(report) = &result.report {
            change.say(Speech::new(&call.action.specialist, report, Gist::Outcome));
        }
        change.append_to_journal(call.origin.consulted.as_deref(), Item::Result(result));
        return Ok(());
    }
    let Some(approval) = call.action.approval_id.as_ref().filter(|_| !state.case.closed) else { return Ok(()) };
    match &result.outcome {
        Ok(_) => {
            let done =
                change.settings().notices.about(&call.subject(), Notice::ApprovedActionDone, state.language.as_deref());
            let text = report(change, call, &result)?.unwrap_or(done);
            change
                .tell_or_leave_to_staff(UnsentNotice { text, is_done: true, speaker: call.speaker.clone() }, approval);
        }
        Err(fault) => {
            escalate(change, Escalation::Blocked, &format!("The approved {} failed: {}", result.tool, fault.message))?;
        }
    }
    Ok(())
}
