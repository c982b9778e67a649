//! Takes a call from its proposal to the moment when it is sent.

use std::time::Duration;

use serde_json::json;

use crate::{
    domain::{
        Action, ActionState, CallStage, Effect, Escalation, Happened, Item, OnceClaim, OpenCall, State, too_deep,
    },
    engine::{
        calls::{
            approvals,
            ledger::{Earlier, find_earlier},
            outcomes,
            permit::{self, Permit, Proposal},
        },
        change::Change,
        error::Halt,
        once::OnceKeys,
        ownership::handoff::escalate,
    },
};

const MOST_TRIES: u32 = 4;
const RETRY_PAUSE: Duration = Duration::from_millis(200);

/// What has to happen outside for a call to go on.
pub enum Dispatch {
    /// A read is recorded only with its answer.
    Read(Box<OpenCall>),
    /// Its intent is in the change, so it is on disk before it is sent. An approved read goes this way too.
    Write { action: Box<Action>, after: Duration },
    /// Another conversation is making the same write.
    WaitForOther,
}

/// `None` if the call was refused, awaits a yes or an approval, or answered from the ledger.
pub fn propose(change: &mut Change<'_>, proposal: Proposal) -> Result<Option<Dispatch>, Halt> {
    let Permit { tool, arguments, to_confirm, approval_reason } = match permit::check(change, &proposal)? {
        Ok(permit) => permit,
        Err(fault) => {
            let Proposal { speaker, origin, tool, mut arguments, .. } = proposal;
            arguments.retain(|_, value| !too_deep(value));
            outcomes::refuse(change, &speaker.specialist, &origin, &tool, arguments, fault);
            return Ok(None);
        }
    };
    let action = Action {
        id: change.next_id(),
        conversation_id: change.state().id.clone(),
        specialist: proposal.speaker.specialist.clone(),
        tool: proposal.tool,
        effect: tool.effect(),
        arguments,
        bound: tool.bind.keys().cloned().collect(),
        state: ActionState::Started,
        result: None,
        error: None,
        approval_id: None,
        settled_by: None,
        comment: None,
        created_at: change.now(),
        may_have_acted: false,
        late_answer: None,
    };
    let call = OpenCall {
        action,
        origin: proposal.origin,
        stage: CallStage::Approved,
        once_key: None,
        meanwhile: Vec::new(),
        journal_length: Some(change.state().journal_length),
        subject: proposal.subject.filter(|_| approval_reason.is_some()),
        speaker: approval_reason.as_ref().and(change.state().case.speaker.clone()),
    };
    let earlier = find_earlier(change, &call.action)?;
    if let (Earlier::Never(_), Some(to_confirm)) = (&earlier, to_confirm) {
        change.append_to_journal(None, Item::ToConfirm(Box::new(to_confirm)));
        return Ok(None);
    }
    match (earlier, approval_reason) {
        (Earlier::Never(_), Some(reason)) => approvals::hold(change, call, reason).map(|()| None),
        (Earlier::Never(_), None) if call.action.effect == Effect::Read => Ok(Some(Dispatch::Read(Box::new(call)))),
        (earlier, _) => start(change, call, earlier),
    }
}

/// The open call to go on with. One that has started comes first: an approved one may be waiting for its key.
pub fn next_call(state: &State) -> Option<usize> {
    let started = state.calls.iter().position(|call| matches!(call.stage, CallStage::Started { .. }));
    started.or_else(|| state.calls.iter().position(|call| call.stage == CallStage::Approved))
}

/// Goes on with a call that was approved, or that was started and has no known outcome.
pub fn continue_call(change: &mut Change<'_>, index: usize) -> Result<Option<Dispatch>, Halt> {
    match change.state().calls[index].stage {
        CallStage::Started { tries } => retry(change, index, tries),
        CallStage::Approved => start_approved(change, index),
        CallStage::Held(_) => Ok(None),
    }
}

fn start_approved(change: &mut Change<'_>, index: usize) -> Result<Option<Dispatch>, Halt> {
    let mut call = change.state().calls[index].clone();
    // The desk or the conversation may have changed since the approver was answered.
    match permit::check_again(change, &call)? {
        Ok(present_name) => call.action.tool = present_name,
        Err(fault) => {
            change.remove_call(index);
            outcomes::refuse_approved(change, &call.action, &fault)?;
            return Ok(None);
        }
    }
    let earlier = find_earlier(change, &call.action)?;
    if !matches!(earlier, Earlier::UnderWay) {
        change.remove_call(index);
    }
    start(change, call, earlier)
}

/// Sends the call again if that is safe, and else leaves it to a person.
fn retry(change: &mut Change<'_>, index: usize, tries: u32) -> Result<Option<Dispatch>, Halt> {
    let OpenCall { action, origin, .. } = &change.state().calls[index];
    let is_safe_to_repeat =
        action.effect == Effect::Read || change.settings().tools.get(&action.tool).is_some_and(|tool| tool.idempotent);
    let is_still_wanted = action.approval_id.is_some() || change.state().is_current(origin);
    if is_safe_to_repeat && is_still_wanted && tries < MOST_TRIES {
        let dispatch = Dispatch::Write { action: Box::new(action.clone()), after: RETRY_PAUSE * tries };
        change.set_call_stage(index, CallStage::Started { tries: tries + 1 });
        return Ok(Some(dispatch));
    }
    let call = change.remove_call(index);
    outcomes::give_up(change, call.action)?;
    Ok(None)
}

fn start(change: &mut Change<'_>, call: OpenCall, earlier: Earlier) -> Result<Option<Dispatch>, Halt> {
    match earlier {
        Earlier::Never(keys) => return Ok(Some(record_intent(change, call, keys))),
        Earlier::UnderWay => return Ok(Some(Dispatch::WaitForOther)),
        Earlier::Done(action) => outcomes::reuse(change, call, *action)?,
        Earlier::InDoubt(why) => {
            let arguments = json!(call.action.taken().arguments);
            let detail = format!("{} was not called with {arguments}: {why}.", call.action.tool);
            escalate(change, Escalation::ConflictingAction, &detail)?;
        }
    }
    Ok(None)
}

fn record_intent(change: &mut Change<'_>, mut call: OpenCall, keys: Option<OnceKeys>) -> Dispatch {
    call.stage = CallStage::Started { tries: 1 };
    call.action.created_at = change.now();
    if let Some(OnceKeys { scheme_id, to_claim, .. }) = keys {
        let within = change.settings().tools.get(&call.action.tool).and_then(|tool| tool.once_within);
        call.once_key = Some(to_claim.clone());
        change.claim_once_key(OnceClaim {
            key: to_claim,
            scheme_id,
            action_id: call.action.id.clone(),
            within: within.map(|span| span.0),
        });
    }
    change.store_action(&call.action);
    change.emit(Happened::ActionStarted((&call.action).into()));
    let action = Box::new(call.action.clone());
    change.add_call(call);
    Dispatch::Write { action, after: Duration::ZERO }
}
