//! What only a person can decide: whether a held call may be made, and whether a write of unknown outcome happened.

use serde_json::json;

use crate::{
    domain::{Action, ActionId, ActionState, ActionTaken, Approval, ApprovalId, Happened},
    engine::{
        calls::{
            approvals::{Resolution, find_held, resolve},
            ledger::{Earlier, find_earlier},
            outcomes::refuse_approved,
            permit,
        },
        change::Change,
        error::{Halt, Refusal},
        ownership::actor::Actor,
    },
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ApprovalChoice {
    Approve,
    Reject,
}

/// The inner `Err` is for an approval that the rules no longer allow. It is cancelled, so the change still commits.
pub fn decide(
    change: &mut Change<'_>,
    id: &ApprovalId,
    choice: ApprovalChoice,
    actor: &Actor,
    comment: Option<&str>,
) -> Result<Result<Approval, Refusal>, Halt> {
    let held = find_held(change.state(), |approval| approval.id == *id && change.now() < approval.expires_at);
    let Some(held) = held else { return Err(not_pending(change.approval(id)?).into()) };
    if choice == ApprovalChoice::Reject {
        return Ok(Ok(resolve(change, held, Resolution::Rejected, Some(&actor.name), comment)));
    }
    let call = &change.state().calls[held.index];
    let Err(fault) = permit::check_again(change, call)? else {
        return Ok(Ok(resolve(change, held, Resolution::Approved, Some(&actor.name), comment)));
    };
    let action = call.action.clone();
    resolve(change, held, Resolution::Cancelled, Some(&actor.name), Some(&fault.message));
    refuse_approved(change, &action, &fault)?;
    let problem = format!("It was not carried out, and the approval is cancelled. {}", fault.message);
    Ok(Err(Refusal::conflict("no_longer_allowed", problem)))
}

/// Says who decided it first, and how.
fn not_pending(approval: Option<&Approval>) -> Refusal {
    let fate = match approval {
        Some(Approval { state, decided_by: Some(by), .. }) => format!("It was {} by {by}.", <&str>::from(state)),
        _ => "It has expired.".to_owned(),
    };
    Refusal::conflict("not_pending", format!("This approval is no longer pending. {fate}"))
}

/// Says so if the call that awaits this approval has been made already, or may have been. It changes nothing.
pub fn repeat_warning(change: &Change<'_>, id: &ApprovalId) -> Result<Option<String>, Halt> {
    let state = change.state();
    let Some(held) = find_held(state, |approval| approval.id == *id) else { return Ok(None) };
    let action = &state.calls[held.index].action;
    Ok(match find_earlier(change, action)? {
        Earlier::Done(earlier) => Some(format!(
            "This is already done, in the conversation {}. Approving does not do it again: the customer is told that \
             it is done.",
            earlier.conversation_id
        )),
        Earlier::UnderWay => Some("The same call is being made now. Approving does not make it twice.".to_owned()),
        Earlier::InDoubt(why) => {
            Some(format!("A call for the same thing was made before, and {why}. Approving passes it to people."))
        }
        Earlier::Never(_) => {
            let done = ActionTaken { state: ActionState::Succeeded, ..action.taken() }.as_done();
            let is_done = done.is_some() && state.case.actions.iter().any(|earlier| earlier.as_done() == done);
            let staff = &state.case.staff;
            match staff.replies.last().filter(|_| staff.replied_at > Some(held.approval.created_at)) {
                _ if is_done => Some("This is already done, earlier in this case. Approving does it again.".to_owned()),
                Some(said) => {
                    Some(format!("Staff have replied since, so check that it was not done by hand: “{said}”"))
                }
                None => None,
            }
        }
    })
}

/// A write that is settled as not `done` frees its `once_per` key.
pub fn settle(
    change: &mut Change<'_>,
    id: &ActionId,
    done: bool,
    actor: &Actor,
    comment: Option<&str>,
) -> Result<Action, Halt> {
    let mut action = change.action(id)?.ok_or(Refusal::NotFound("action"))?;
    if !action.awaits_settlement() {
        let outcome = if action.state == ActionState::Succeeded { "done" } else { "not done" };
        let winner = action.settled_by.map(|by| format!(" {by} has settled it as {outcome}.")).unwrap_or_default();
        return Err(Refusal::conflict("not_unknown", format!("This action's outcome is not unknown.{winner}")).into());
    }
    change.note_person();
    action.settled_by = Some(actor.name.clone());
    action.comment = comment.map(str::to_owned);
    action.may_have_acted = false;
    if done {
        action.state = ActionState::Succeeded;
        action.result = Some(json!({"settled": "done"}));
        action.error = None;
    } else {
        action.state = ActionState::Failed;
        change.release_once_key(id);
    }
    change.store_action(&action);
    change.emit(Happened::ActionSettled((&action).into()));
    Ok(action)
}
