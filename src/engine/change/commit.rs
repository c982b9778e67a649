//! Finishes a change: the status, the version and the next timer all follow from the rest of the state.

use std::sync::Arc;

use super::Change;
use crate::domain::{Commit, Happened, Records, Status, Time, json_bytes};

impl Change<'_> {
    /// Commits even if nothing else changes.
    pub fn force_commit(&mut self) {
        self.is_forced = true;
    }

    pub fn keep_updated_at(&mut self) {
        self.keeps_updated_at = true;
    }

    /// `None` if nothing changed.
    pub fn into_commit(mut self) -> Option<Commit> {
        let before = self.before;
        self.offer_draft();
        if !self.is_forced && self.records.events.is_empty() && self.state == **before {
            return None;
        }
        if self.state().priority != before.priority {
            self.emit(Happened::PriorityChanged { priority: self.state().priority });
        }
        if self.state().open_requests != before.open_requests {
            self.emit(Happened::RequestsChanged { open_requests: self.state().open_requests.clone() });
        }
        self.state.status = self.state().derived_status();
        if self.state.status != before.status {
            self.state.resolved_at = (self.state.status == Status::Resolved).then(|| self.now());
            self.emit(Happened::StatusChanged { status: self.state.status });
        }
        self.update_lease();
        if !self.records.events.is_empty() {
            self.state.version += 1;
            if !self.keeps_updated_at {
                self.state.updated_at = self.now();
            }
        }
        self.state.revision += 1;
        self.count_stored_bytes(stored_bytes(&self.records));
        Some(Commit {
            now: self.now(),
            due_at: self.next_timer(),
            source: self.source,
            before: before.clone(),
            state: Arc::new(self.state),
            records: self.records,
        })
    }

    fn next_timer(&self) -> Option<Time> {
        let state = self.state();
        let approvals = state.pending_approvals().map(|approval| approval.expires_at);
        approvals
            .chain(state.turn.as_ref().map(|turn| turn.deadline))
            .chain(state.owner_overdue_at())
            .chain(state.idle_at(self.settings().limits.idle_time.0))
            .chain(self.settings().closes_at(state))
            .min()
    }
}

/// About what storing them adds to the database.
fn stored_bytes(records: &Records) -> usize {
    let artifacts: usize = records.artifacts.iter().map(|artifact| artifact.content.len()).sum();
    artifacts + json_bytes(&(&records.events, &records.journal, &records.actions, &records.replay_notes))
}
