//! What only a person can decide: whether a held call may be made, and whether a write of unknown outcome happened.

use serde_json::json;

use crate::{
    domain::{Action, ActionId, ActionState, Approval, ApprovalId, Happened},
    engine::{
        calls::{
            approvals::{Resolution, find_held, resolve},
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
    let held = find_held(change.state(), |approval| approval.id == *id && change.now() < approval.expires_at)
        .ok_or_else(|| Refusal::conflict("not_pending", "This approval is no longer pending."))?;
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

/// A write that is settled as not `done` frees its `once_per` key.
pub fn settle(
    change: &mut Change<'_>,
    id: &ActionId,
    done: bool,
    actor: &Actor,
    comment: Option<&str>,
) -> Result<Action, Halt> {
    let mut action = (change.action(id)?.filter(Action::awaits_settlement))
        .ok_or_else(|| Refusal::conflict("not_unknown", "This action's outcome is not unknown."))?;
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
