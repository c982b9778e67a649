//! Limits on how much one conversation can hold.

use super::{
    DeskError,
    draft::{Draft, Drafted},
};
use crate::domain::{Records, json_bytes};

/// The part of the state row that a customer's words can fill may hold this many of the longest messages.
const STATE_IN_MESSAGES: usize = 400;
const LEAST_STATE_BYTES: usize = 1_000_000;

/// About what storing them adds to the database.
pub(super) fn stored_bytes(records: &Records) -> usize {
    let artifacts: usize = records.artifacts.iter().map(|artifact| artifact.content.len()).sum();
    artifacts + json_bytes(&(&records.events, &records.journal, &records.actions))
}

impl Draft<'_> {
    /// Refuses a customer's message of this size if the conversation cannot take it.
    pub(super) fn require_room(&self, message_bytes: usize) -> Drafted {
        let (limits, state) = (&self.settings.limits, &self.state);
        if state.case.stored_bytes + message_bytes > limits.case_bytes() {
            return Err(DeskError::CaseFull(limits.case_bytes()).into());
        }
        let most = LEAST_STATE_BYTES.max(limits.artifact_bytes.saturating_mul(STATE_IN_MESSAGES));
        let growing = (&state.turn, &state.request, &state.open_requests, &state.calls, &state.case);
        // An imported transcript has limits of its own.
        if !self.is_new() && json_bytes(&growing) > most {
            return Err(DeskError::Overloaded("This conversation has too much unfinished work.").into());
        }
        Ok(())
    }
}
