//! Which process does the conversation's work.

use super::Change;

impl Change<'_> {
    /// Takes the work over from a process that has stopped.
    pub fn reclaim_lease(&mut self) {
        self.take_lease();
        self.state.interruptions += 1;
    }

    /// Work that gets further is not counted as failing again and again.
    pub(super) fn note_progress(&mut self) {
        self.state.interruptions = 0;
    }

    /// A conversation has a lease exactly while it has work to do.
    pub(super) fn update_lease(&mut self) {
        if !self.state().needs_work() {
            self.state.lease = None;
            self.state.interruptions = 0;
        } else if self.state.lease.is_none() {
            self.take_lease();
        }
    }

    /// The new epoch stops an earlier worker from committing.
    fn take_lease(&mut self) {
        self.state.lease = Some(self.facts.node.clone());
        self.state.epoch += 1;
    }
}
