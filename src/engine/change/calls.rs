//! The open calls, which await approval or an outcome, and the ledger's rows. `index` is a place in `State::calls`.

use super::Change;
use crate::domain::{
    Action, ActionId, Approval, CallOrigin, CallStage, HandoffId, OnceClaim, OpenCall, clip, clip_middle, keep_last,
};

const MESSAGES_SHOWN_TO_APPROVERS: usize = 5;
const SHOWN_MESSAGE_BYTES: usize = 500;
const MESSAGES_KEPT_FOR_THE_RUN: usize = 10;

impl Change<'_> {
    pub fn add_call(&mut self, call: OpenCall) {
        self.state.calls.push(call);
    }

    pub fn remove_call(&mut self, index: usize) -> OpenCall {
        self.state.calls.remove(index)
    }

    pub fn set_call_stage(&mut self, index: usize, stage: CallStage) {
        self.state.calls[index].stage = stage;
    }

    /// Its result now goes to another run.
    pub fn redirect_call(&mut self, index: usize, origin: CallOrigin) {
        self.state.calls[index].origin = origin;
    }

    pub fn note_call_error(&mut self, index: usize, error: String) {
        self.state.calls[index].action.error = Some(error);
    }

    /// The customer may have changed their mind, so whoever decides a pending approval sees what they wrote.
    pub fn show_to_approvers(&mut self, text: &str) {
        for call in &mut self.state.calls {
            if let CallStage::Held(approval) = &mut call.stage {
                let later = &mut approval.later_messages;
                later.push(clip(text, SHOWN_MESSAGE_BYTES));
                keep_last(later, MESSAGES_SHOWN_TO_APPROVERS);
                self.records.approvals.push(Approval::clone(approval));
            }
        }
    }

    /// Keeps a message for a run that waits for an approval. The run reads it with the call's result.
    pub fn keep_for_waiting_run(&mut self, handoff_id: &HandoffId, text: &str) {
        let text = clip_middle(text, self.settings().limits.artifact_bytes);
        for call in self.state.calls.iter_mut().filter(|call| call.origin.handoff_id == *handoff_id) {
            call.meanwhile.push(text.clone());
            keep_last(&mut call.meanwhile, MESSAGES_KEPT_FOR_THE_RUN);
        }
    }

    /// Writes the ledger's row, and keeps the case's short list in step with it.
    pub fn store_action(&mut self, action: &Action) {
        self.records.actions.push(action.clone());
        self.remember_action(action);
    }

    /// Stores an action's `late_answer` in its row, and in its call if that is still open.
    pub fn store_late_answer(&mut self, action: &Action) {
        if let Some(call) = self.state.calls.iter_mut().find(|call| call.action.id == action.id) {
            call.action.late_answer.clone_from(&action.late_answer);
        }
        self.records.actions.push(action.clone());
    }

    /// The commit fails if another action has taken the key meanwhile.
    pub fn claim_once_key(&mut self, claim: OnceClaim) {
        self.records.claims.push(claim);
    }

    pub fn release_once_key(&mut self, holder: &ActionId) {
        self.records.releases.push(holder.clone());
    }
}
