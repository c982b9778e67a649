//! Waits for a conversation to change.

use std::{sync::Arc, time::Duration};

use tokio::time::timeout;

use super::{desk::Desk, error::DeskError, slots::Handle};
use crate::domain::State;

/// For a conversation whose commits are announced in this process, looking is only a safety net.
const SLOW_POLL: Duration = Duration::from_secs(2);
pub(super) const QUICK_POLL: Duration = Duration::from_millis(100);

impl Desk {
    /// Reads the stored state, and tells those who wait on it.
    pub(super) async fn load(&self, handle: &Handle) -> Result<Option<Arc<State>>, DeskError> {
        let Some(state) = self.store.state(handle.id()).await? else { return Ok(None) };
        let state = Arc::new(state);
        handle.publish(state.clone());
        Ok(Some(state))
    }

    /// Gives the first state that is `ready`, or `None` once the conversation is erased. Another replica's commits are
    /// not announced, so they are looked for every `poll`.
    pub(super) async fn wait(
        &self,
        handle: &Handle,
        poll: Duration,
        ready: impl Fn(&State) -> bool,
    ) -> Option<Arc<State>> {
        let mut updates = handle.subscribe();
        loop {
            let state = updates.borrow_and_update().clone()?;
            if ready(&state) {
                return Some(state);
            }
            let changes_here = !self.store.has_replicas() || state.lease.as_ref() == Some(&self.node);
            let was_announced = timeout(if changes_here { SLOW_POLL } else { poll }, updates.changed()).await.is_ok();
            if !was_announced && matches!(self.load(handle).await, Ok(None)) {
                return None;
            }
        }
    }
}
