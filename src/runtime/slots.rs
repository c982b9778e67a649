//! What this process knows of the conversations that it is busy with, or waiting on.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError, Weak,
        atomic::{AtomicUsize, Ordering},
    },
};

use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard, watch};

use crate::{
    domain::{ConversationId, ConversationKey, Entry, State},
    net::Trace,
};

#[derive(Clone, Default)]
pub(super) struct Slots(Arc<Mutex<HashMap<ConversationId, Weak<Slot>>>>);

/// It lives for as long as any `Handle` on it.
struct Slot {
    id: ConversationId,
    slots: Slots,
    /// Changes in this process queue here, rather than fail each other's revision check.
    change_lock: Arc<AsyncMutex<()>>,
    /// `None` before the first read, and after an erasure.
    latest: watch::Sender<Option<Arc<State>>>,
    workers: Gauge,
    trace: Mutex<Option<Trace>>,
}

impl Slots {
    pub fn handle(&self, id: &ConversationId) -> Handle {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = slots.get(id).and_then(Weak::upgrade).unwrap_or_else(|| {
            let slot = Arc::new(Slot {
                id: id.clone(),
                slots: self.clone(),
                change_lock: Arc::default(),
                latest: watch::Sender::default(),
                workers: Gauge::default(),
                trace: Mutex::default(),
            });
            slots.insert(id.clone(), Arc::downgrade(&slot));
            slot
        });
        Handle::on(slot)
    }

    /// Those of the conversations that something here has a hold on.
    pub fn held_among(&self, ids: &[ConversationId]) -> Vec<Handle> {
        let slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        ids.iter().filter_map(|id| slots.get(id)?.upgrade()).map(Handle::on).collect()
    }

    pub fn all_held(&self) -> Vec<Handle> {
        let slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        slots.values().filter_map(Weak::upgrade).map(Handle::on).collect()
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut slots = self.slots.0.lock().unwrap_or_else(PoisonError::into_inner);
        if slots.get(&self.id).is_some_and(|slot| slot.strong_count() == 0) {
            slots.remove(&self.id);
        }
    }
}

/// A hold on one conversation, through which to change it or wait for it to change.
pub struct Handle {
    slot: Arc<Slot>,
    /// The entries read or written through this handle, so that a turn reads its journal once.
    pub(super) journal: Vec<Entry>,
}

impl Handle {
    fn on(slot: Arc<Slot>) -> Handle {
        Handle { slot, journal: Vec::new() }
    }

    pub(super) fn id(&self) -> &ConversationId {
        &self.slot.id
    }

    pub(super) async fn lock(&self) -> OwnedMutexGuard<()> {
        self.slot.change_lock.clone().lock_owned().await
    }

    pub(super) fn last_seen(&self) -> Option<Arc<State>> {
        self.slot.latest.borrow().clone()
    }

    /// The first state that is `ready`, or `None` once the conversation is erased.
    pub(super) async fn wait(&self, ready: impl Fn(&State) -> bool) -> Option<Arc<State>> {
        self.slot.latest.subscribe().wait_for(|latest| latest.as_deref().is_none_or(&ready)).await.ok()?.clone()
    }

    /// That of the request whose change holds the lock, or held it last.
    pub(super) fn trace(&self) -> MutexGuard<'_, Option<Trace>> {
        self.slot.trace.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// This process's workers on the conversation.
    pub(super) fn workers(&self) -> &Gauge {
        &self.slot.workers
    }

    /// A state that is older than the last one seen is ignored.
    pub(super) fn publish(&self, state: Arc<State>) {
        self.slot.latest.send_if_modified(|latest| {
            let is_newer = latest.as_ref().is_none_or(|old| (old.key, old.revision) < (state.key, state.revision));
            if is_newer {
                *latest = Some(state);
            }
            is_newer
        });
    }

    /// A conversation that has begun since, under the same id, is left alone.
    pub(super) fn publish_erasure(&self, key: ConversationKey) {
        self.slot.latest.send_if_modified(|latest| latest.take_if(|state| state.key <= key).is_some());
    }
}

/// Counts things while they last.
#[derive(Clone, Default)]
pub(super) struct Gauge(Arc<AtomicUsize>);

/// It counts as one in its gauge until it is dropped.
pub struct Counted(Gauge);

impl Gauge {
    pub fn count(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }

    pub fn add_one(&self) -> Counted {
        self.0.fetch_add(1, Ordering::Relaxed);
        Counted(self.clone())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, Ordering::Relaxed);
    }
}
