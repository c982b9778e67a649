//! Waits for a conversation to change. Whoever waits asks the database nothing: this process's commits, other
//! replicas' announcements and one slow look for all of them bring each new state to its slot.

use std::sync::Arc;

use super::{desk::Desk, error::DeskError, slots::Handle};
use crate::{
    domain::State,
    store::{Seen, StoreError},
};

const CONVERSATIONS_AT_ONCE: usize = 256;

impl Desk {
    /// Reads the stored state, and tells those who wait on it.
    pub(super) async fn load(&self, handle: &Handle) -> Result<Option<Arc<State>>, DeskError> {
        let Some(state) = self.store.state(handle.id()).await? else { return Ok(None) };
        let state = Arc::new(state);
        handle.publish(state.clone());
        Ok(Some(state))
    }

    /// Tells those who wait on these conversations of whatever has been stored since they were last seen.
    pub(super) async fn refresh(&self, handles: &[Handle]) -> Result<(), StoreError> {
        for handles in handles.chunks(CONVERSATIONS_AT_ONCE) {
            let seen: Vec<_> = handles.iter().map(last_seen).collect();
            for (place, stored) in self.store.changed_since(&seen).await? {
                match stored {
                    Some(state) => handles[place].publish(Arc::new(state)),
                    None => handles[place].publish_erasure(seen[place].key),
                }
            }
        }
        Ok(())
    }
}

fn last_seen(handle: &Handle) -> Seen<'_> {
    let (key, revision) = handle.last_seen().map(|state| (state.key, state.revision)).unwrap_or_default();
    Seen { id: handle.id(), key, revision }
}
