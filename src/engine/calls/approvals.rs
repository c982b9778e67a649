//! Holds a call for a person's decision, and acts on the decision.

use crate::{
    domain::{
        Approval, ApprovalState, CallResult, CallStage, Escalation, FaultKind, HUMAN, Happened, Item, Notice, OpenCall,
        ReturnStatus, State, UnsentNotice,
    },
    engine::{
        calls::{holding::HoldReason, ledger::fingerprint, outcomes::note_refusal},
        change::Change,
        error::Halt,
        ownership::handoff::escalate,
        requests::routing::take_up_next_request,
    },
};

const MOST_PENDING: usize = 10;
const WITHDRAWN: &str = "The customer took it back.";

/// A call that awaits approval.
pub struct Held {
    /// Its place in `State::calls`.
    pub index: usize,
    pub approval: Approval,
}

/// How the wait for an approval ends.
#[derive(Clone, Copy, PartialEq)]
pub enum Resolution {
    Approved,
    Rejected,
    Expired,
    /// The case was closed, the rules no longer allow the call, or the customer took it back.
    Cancelled,
}

/// The first pending approval that is `wanted`.
pub fn find_held(state: &State, wanted: impl Fn(&Approval) -> bool) -> Option<Held> {
    state.calls.iter().enumerate().find_map(|(index, call)| {
        let approval = call.approval().filter(|approval| wanted(approval))?;
        Some(Held { index, approval: approval.clone() })
    })
}

pub fn hold(change: &mut Change<'_>, mut call: OpenCall, reason: HoldReason) -> Result<(), Halt> {
    let (action, subject) = (&call.action, call.subject());
    let own_fingerprint = fingerprint(change, &action.tool, &action.arguments);
    let is_same = |other: &Approval| fingerprint(change, &other.tool, &other.arguments) == own_fingerprint;
    if let Some(same) = find_held(change.state(), is_same) {
        // Asked for again while it is still pending: one approval, and its result goes to the new run.
        change.redirect_call(same.index, call.origin);
    } else if change.state().pending_approvals().count() >= MOST_PENDING {
        let fault = FaultKind::Refused.because(format!("{MOST_PENDING} approvals are already pending."));
        note_refusal(change, &action.specialist, &action.tool, &fault);
        return escalate(change, Escalation::Limit, &format!("{} was not held. {}", action.tool, fault.message));
    } else {
        let approval = Approval {
            id: change.next_id(),
            conversation_id: change.state().id.clone(),
            specialist: action.specialist.clone(),
            tool: action.tool.clone(),
            arguments: action.arguments.clone(),
            summary: Some(subject.clone()),
            reason: reason.words,
            rule: reason.rule,
            repeat_warning: None,
            later_messages: Vec::new(),
            state: ApprovalState::Pending,
            decided_by: None,
            comment: None,
            created_at: change.now(),
            expires_at: change.now() + change.settings().limits.approval_expiry.0,
        };
        change.store_approval(&approval);
        change.emit(Happened::ApprovalRequested(approval.clone()));
        call.action.approval_id = Some(approval.id.clone());
        call.stage = CallStage::Held(Box::new(approval));
        change.add_call(call);
    }
    // One who drafts has staff's eyes already, and they need no second thing to decide.
    if !change.is_drafting(None) {
        say_that_it_waits(change, &subject);
    }
    // An approval can take days, and the customer's next request need not wait for it.
    let next_is_a_procedure = change.state().open_requests.first().is_some_and(|next| next.procedure.is_some());
    if !(next_is_a_procedure && take_up_next_request(change)?) {
        change.end_turn();
    }
    Ok(())
}

/// The place of the held call that the customer would mean: the present run's, or else the latest.
fn latest_held(state: &State) -> Option<usize> {
    let held = state.calls.iter().enumerate().filter(|(_, call)| call.approval().is_some());
    held.max_by_key(|(_, call)| state.is_current(&call.origin)).map(|(index, _)| index)
}

pub fn remind(change: &mut Change<'_>) {
    if let Some(index) = latest_held(change.state()) {
        say_that_it_waits(change, &change.state().calls[index].subject());
    }
}

fn say_that_it_waits(change: &mut Change<'_>, subject: &str) {
    let (settings, language) = (change.settings(), change.state().language.as_deref());
    let waits = settings.notices.about(subject, Notice::WaitingForApproval, language);
    let sentences: Vec<String> =
        [waits].into_iter().chain(settings.away_notice(HUMAN, change.now(), language)).collect();
    change.say_as_baton(&sentences.join(" "), Vec::new());
}

/// Cancels a pending approval at the customer's word, and ends the request of the run that waits for it.
pub fn withdraw(change: &mut Change<'_>) {
    let Some(index) = latest_held(change.state()) else { return };
    let call = change.state().calls[index].clone();
    let Some(approval) = call.approval().cloned() else { return };
    resolve(change, Held { index, approval }, Resolution::Cancelled, Some("customer"), Some(WITHDRAWN));
    let text = change.notify_about(Notice::ApprovalWithdrawn, &call.subject());
    if !change.state().is_current(&call.origin) {
        return;
    }
    let is_a_phase = change.state().assignment().is_some_and(|assignment| assignment.chain.is_some());
    if is_a_phase || call.origin.consulted.is_some() {
        return change.release(WITHDRAWN);
    }
    let fault = FaultKind::Withdrawn.because(WITHDRAWN);
    let result = CallResult::refused(&call.origin.call_id, &call.action.tool, call.action.taken().arguments, fault);
    change.append_to_journal(None, Item::Result(result));
    change.append_to_journal(None, Item::Said { text, status: ReturnStatus::Complete, asked: None, lookup: None });
}

pub fn resolve(
    change: &mut Change<'_>,
    Held { index, mut approval }: Held,
    resolution: Resolution,
    by: Option<&str>,
    comment: Option<&str>,
) -> Approval {
    approval.state = match resolution {
        Resolution::Approved => ApprovalState::Approved,
        Resolution::Rejected => ApprovalState::Rejected,
        Resolution::Expired => ApprovalState::Expired,
        Resolution::Cancelled => ApprovalState::Cancelled,
    };
    approval.decided_by = by.map(str::to_owned);
    approval.comment = comment.map(str::to_owned);
    change.store_approval(&approval);
    change.emit(Happened::ApprovalDecided(approval.clone()));

    if resolution != Resolution::Cancelled {
        change.note_person();
    }
    if matches!(resolution, Resolution::Approved | Resolution::Rejected) {
        change.count_wait_for_person(approval.created_at);
    }

    let state = change.state();
    if resolution != Resolution::Cancelled && state.is_current(&state.calls[index].origin) {
        change.open_turn();
    }
    match resolution {
        Resolution::Approved => change.set_call_stage(index, CallStage::Approved),
        Resolution::Rejected => turn_down(change, index, &approval, &REJECTED),
        Resolution::Expired => turn_down(change, index, &approval, &EXPIRED),
        Resolution::Cancelled => drop(change.remove_call(index)),
    }
    approval
}

/// What the run and the customer are told of a call that was not approved.
struct Denial {
    kind: FaultKind,
    message: &'static str,
    notice: Notice,
}

const REJECTED: Denial =
    Denial { kind: FaultKind::Rejected, message: "A person rejected it.", notice: Notice::ApprovalRejected };
const EXPIRED: Denial =
    Denial { kind: FaultKind::Expired, message: "Nobody approved it in time.", notice: Notice::ApprovalExpired };

fn turn_down(change: &mut Change<'_>, index: usize, approval: &Approval, denial: &Denial) {
    let subject = change.state().calls[index].subject();
    let OpenCall { action, origin, meanwhile, speaker, .. } = change.remove_call(index);
    change.note_failure(&action.specialist, &action.tool, denial.message);
    let text = change.settings().notices.about(&subject, denial.notice, change.state().language.as_deref());
    change.tell_or_leave_to_staff(UnsentNotice { text, is_done: false, speaker }, &approval.id);
    if !change.state().is_current(&origin) {
        return;
    }
    let comment = approval.comment.as_ref().map(|comment| format!(" {comment}")).unwrap_or_default();
    let fault = denial.kind.because(format!("{}{comment} The customer has been told.", denial.message));
    let tool = change.settings().present_name_of(&action.tool).unwrap_or(&action.tool);
    let result =
        CallResult { meanwhile, ..CallResult::refused(&origin.call_id, tool, action.taken().arguments, fault) };
    change.append_to_journal(origin.consulted.as_deref(), Item::Result(result));
}
