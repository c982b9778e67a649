//! Calls that wait for a person, and writes whose outcome a person has to settle.

use serde_json::json;

use super::{
    Actor, Desk, DeskError, Served,
    draft::{Draft, Drafted},
    ledger::news,
};
use crate::domain::{
    Action, ActionState, Approval, ApprovalState, CallFault, CallResult, Escalation, FaultKind, Happened, Item, Notice,
    OpenCall, OwnerKind, Stage, clip,
};

const MOST_PENDING: usize = 10;
const MOST_LATER_MESSAGES: usize = 5;
const LATER_MESSAGE_BYTES: usize = 500;

impl Desk {
    pub async fn decide(
        &self,
        id: &str,
        verdict: ApprovalState,
        actor: &Actor,
        comment: Option<&str>,
    ) -> Served<Approval> {
        let stored: Approval = self.store.record(id).await?.ok_or(DeskError::NotFound("approval"))?;
        let change = |draft: &mut Draft<'_>| {
            let index =
                draft.state.calls.iter().position(|call| call.approval().is_some_and(|approval| approval.id == id));
            let not_pending = || DeskError::conflict("not_pending", "This approval is no longer pending.");
            let index = index.filter(|_| draft.now < stored.expires_at).ok_or_else(not_pending)?;
            if verdict == ApprovalState::Approved
                && let Err(fault) = draft.still_permitted(&draft.state.calls[index])?
            {
                draft.cancel_as_refused(index, &actor.name, fault.clone())?;
                return Ok(Err(fault));
            }
            Ok(Ok(draft.decide(index, verdict, Some(&actor.name), comment).ok_or_else(not_pending)?))
        };
        self.change(&stored.conversation_id, change).await?.0.map_err(|fault| {
            let problem = format!("It was not carried out, and the approval is cancelled. {}", fault.message);
            DeskError::conflict("no_longer_allowed", problem)
        })
    }

    pub async fn settle(&self, id: &str, done: bool, actor: &Actor, comment: Option<&str>) -> Served<Action> {
        let stored: Action = self.store.record(id).await?.ok_or(DeskError::NotFound("action"))?;
        Ok(self.change(&stored.conversation_id, |draft| draft.settle(id, done, actor, comment)).await?.0)
    }
}

impl Draft<'_> {
    pub(super) fn hold(&mut self, mut call: OpenCall, reason: String) -> Drafted {
        let print = self.call_print(&call.action);
        let same = self
            .state
            .calls
            .iter()
            .position(|held| held.approval().is_some() && self.call_print(&held.action) == print);
        if let Some(index) = same {
            // Asked for again while it is still pending: one approval, and its result goes to the new run.
            self.state.calls[index].caller = call.caller;
        } else if self.state.pending_approvals().count() >= MOST_PENDING {
            let fault = FaultKind::Refused.because(format!("{MOST_PENDING} approvals are already pending."));
            self.note_refusal(&call.action.specialist, &call.action.tool, &fault);
            return self.escalate(Escalation::Limit, &format!("{} was not held. {}", call.action.tool, fault.message));
        } else {
            let approval = Approval {
                id: self.state.next_id("apr"),
                conversation_id: self.state.id.clone(),
                specialist: call.action.specialist.clone(),
                tool: call.action.tool.clone(),
                arguments: call.action.arguments.clone(),
                reason,
                later_messages: Vec::new(),
                state: ApprovalState::Pending,
                decided_by: None,
                comment: None,
                created_at: self.now,
                expires_at: self.now + self.settings.limits.approval_expiry.0,
            };
            self.records.approvals.push(approval.clone());
            self.emit(Happened::ApprovalRequested(approval.clone()));
            (call.action.approval_id, call.stage) = (Some(approval.id.clone()), Stage::Held(Box::new(approval)));
            self.state.calls.push(call);
        }
        self.notify(Notice::WaitingForApproval);
        self.end_turn();
        Ok(())
    }

    fn cancel_as_refused(&mut self, index: usize, by: &str, fault: CallFault) -> Drafted {
        let call = self.state.calls[index].clone();
        self.decide(index, ApprovalState::Cancelled, Some(by), Some(&fault.message));
        self.refuse_approved(call, fault)
    }

    pub(super) fn show_to_approvers(&mut self, text: &str) {
        for call in &mut self.state.calls {
            if let Stage::Held(approval) = &mut call.stage {
                let later = &mut approval.later_messages;
                later.push(clip(text, LATER_MESSAGE_BYTES));
                later.drain(..later.len().saturating_sub(MOST_LATER_MESSAGES));
                self.records.approvals.push(Approval::clone(approval));
            }
        }
    }

    /// `None` if that call is not held.
    pub(super) fn decide(
        &mut self,
        index: usize,
        state: ApprovalState,
        by: Option<&str>,
        comment: Option<&str>,
    ) -> Option<Approval> {
        let held = self.state.calls.get(index)?.approval()?.clone();
        let approval =
            Approval { state, decided_by: by.map(str::to_owned), comment: comment.map(str::to_owned), ..held };
        self.records.approvals.push(approval.clone());
        self.emit(Happened::ApprovalDecided(approval.clone()));
        let resumes = self.is_current(&self.state.calls[index].caller) && state != ApprovalState::Cancelled;
        if resumes {
            self.open_turn(self.now);
        }
        let (kind, notice, message) = match state {
            ApprovalState::Approved | ApprovalState::Pending => {
                self.state.calls[index].stage = Stage::Approved;
                return Some(approval);
            }
            ApprovalState::Rejected => (FaultKind::Rejected, Notice::ApprovalRejected, "A person rejected it."),
            ApprovalState::Expired | ApprovalState::Cancelled => {
                (FaultKind::Expired, Notice::ApprovalExpired, "Nobody approved it in time.")
            }
        };
        let OpenCall { action, caller, meanwhile, .. } = self.state.calls.remove(index);
        if state != ApprovalState::Cancelled {
            self.note_failure(&action.specialist, &action.tool, message);
            // Baton does not talk over a person, so it is theirs to tell.
            if self.state.owner_kind() == Some(OwnerKind::Human) {
                self.await_owner();
            } else {
                self.notify(notice);
            }
        }
        if resumes {
            let fault = kind.because(
                [Some(message), comment, Some("The customer has been told.")]
                    .into_iter()
                    .flatten()
                    .collect::<Vec<_>>()
                    .join(" "),
            );
            let tool = self.settings.present_name_of(&action.tool).unwrap_or(&action.tool);
            let result =
                CallResult { meanwhile, ..CallResult::refused(&caller.call_id, tool, action.taken().arguments, fault) };
            self.write_down(caller.consulted.as_deref(), Item::Result(result));
        }
        Some(approval)
    }

    fn settle(&mut self, id: &str, done: bool, actor: &Actor, comment: Option<&str>) -> Drafted<Action> {
        let unknown = self.action(id)?.filter(Action::awaits_settlement);
        let mut action =
            unknown.ok_or_else(|| DeskError::conflict("not_unknown", "This action's outcome is not unknown."))?;
        (action.settled_by, action.comment) = (Some(actor.name.clone()), comment.map(str::to_owned));
        action.may_have_acted = false;
        if done {
            (action.state, action.result, action.error) =
                (ActionState::Succeeded, Some(json!({"settled": "done"})), None);
        } else {
            action.state = ActionState::Failed;
            self.records.releases.push(action.id.clone());
        }
        self.record_action(&action);
        self.emit(Happened::ActionSettled(news(&action)));
        Ok(action)
    }
}
