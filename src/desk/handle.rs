//! Changing a conversation, and waiting for it to change.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, PoisonError, Weak,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use tokio::sync::watch;

use super::{
    Desk, DeskError, Load, Served,
    draft::{Draft, Drafted, Need, Reads, Stop},
};
use crate::{
    domain::{Entry, Happened, Item, Role, State, TranscriptLine},
    store::{Store, StoreError, first_key_at},
};

const TRANSCRIPT_LINES: usize = 100;
const ENTRIES_AT_ONCE: i64 = 64;
/// Other replicas' commits are not announced here, so a waiter also looks for itself.
const SLOW_POLL: Duration = Duration::from_secs(2);
pub(super) const QUICK_POLL: Duration = Duration::from_millis(100);

/// One slot for each conversation that this process is busy with or waiting on.
#[derive(Clone, Default)]
pub(super) struct Slots(Arc<Mutex<HashMap<String, Weak<Slot>>>>);

struct Slot {
    id: String,
    slots: Slots,
    /// Changes made here take turns, rather than fail each other's revision check.
    turnstile: tokio::sync::Mutex<()>,
    latest: watch::Sender<Option<Arc<State>>>,
    workers: Arc<AtomicUsize>,
}

impl Slots {
    pub fn handle(&self, id: &str) -> Handle {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = slots.get(id).and_then(Weak::upgrade).unwrap_or_else(|| {
            let (turnstile, latest, workers) = Default::default();
            let slot = Arc::new(Slot { id: id.to_owned(), slots: self.clone(), turnstile, latest, workers });
            slots.insert(id.to_owned(), Arc::downgrade(&slot));
            slot
        });
        Handle { slot, journal: Vec::new() }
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

/// Which state a change starts from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    Stored,
    StoredOrNew,
    /// The last one seen here. If that is stale, the commit fails and the stored one is used.
    LastSeen,
}

pub struct Handle {
    slot: Arc<Slot>,
    /// The entries read or written through this handle, so that a turn reads its journal once.
    pub(super) journal: Vec<Entry>,
}

impl Desk {
    pub(super) fn handle(&self, id: &str) -> Handle {
        self.slots.handle(id)
    }

    pub(super) async fn change<T>(
        &self,
        id: &str,
        change: impl Fn(&mut Draft<'_>) -> Drafted<T>,
    ) -> Served<(T, Arc<State>)> {
        self.handle(id).change(self, Start::Stored, change).await
    }
}

impl Handle {
    pub fn id(&self) -> &str {
        &self.slot.id
    }

    pub(super) fn last_seen(&self) -> Option<Arc<State>> {
        self.slot.latest.borrow().clone()
    }

    pub(super) fn add_worker(&self) -> Load {
        Load::add(&self.slot.workers)
    }

    pub(super) fn has_worker(&self) -> bool {
        self.slot.workers.load(Ordering::Relaxed) > 0
    }

    pub(super) fn publish(&self, state: Arc<State>) {
        self.slot.latest.send_if_modified(|latest| {
            let newer = latest.as_ref().is_none_or(|old| (old.key, old.revision) < (state.key, state.revision));
            if newer {
                *latest = Some(state);
            }
            newer
        });
    }

    pub(super) fn publish_erasure(&self) {
        self.slot.latest.send_replace(None);
    }

    pub(super) async fn load(&self, desk: &Desk) -> Served<Option<Arc<State>>> {
        let state = desk.store.state(self.id()).await?.map(Arc::new);
        state.iter().for_each(|state| self.publish(state.clone()));
        Ok(state)
    }

    /// Resolves with the first state that is `ready`, or with `None` once the conversation is erased.
    pub(super) async fn wait(&self, desk: &Desk, poll: Duration, ready: impl Fn(&State) -> bool) -> Option<Arc<State>> {
        let mut updates = self.slot.latest.subscribe();
        loop {
            let seen = updates.borrow_and_update().clone();
            let state = seen?;
            if ready(&state) {
                return Some(state);
            }
            let changes_here = !desk.store.has_replicas() || state.lease.as_ref() == Some(&desk.node);
            let poll = if changes_here { SLOW_POLL } else { poll };
            if tokio::time::timeout(poll, updates.changed()).await.is_err() && matches!(self.load(desk).await, Ok(None))
            {
                return None;
            }
        }
    }

    /// Applies `change` and commits it. `change` is pure, so it is simply run again when it asks for more to be
    /// read, or when something else commits first.
    pub(super) async fn change<T>(
        &mut self,
        desk: &Desk,
        start: Start,
        change: impl Fn(&mut Draft<'_>) -> Drafted<T>,
    ) -> Served<(T, Arc<State>)> {
        let slot = self.slot.clone();
        let _turn = slot.turnstile.lock().await;
        let mut seen = if start == Start::LastSeen { self.last_seen() } else { None };
        loop {
            let before = match seen.take() {
                Some(state) => state,
                None => match self.load(desk).await? {
                    Some(state) => state,
                    None if start == Start::StoredOrNew => Arc::new(self.unborn(desk)),
                    None => return Err(DeskError::NotFound("conversation")),
                },
            };
            let mut reads = Reads::default();
            let (value, commit) = loop {
                let mut draft = Draft::new(desk, &before, &reads, &self.journal);
                match change(&mut draft) {
                    Ok(value) => break (value, draft.into_commit()),
                    Err(Stop::Refused(error)) => return Err(error),
                    Err(Stop::Needs(need)) => self.read(desk, &before, need, &mut reads).await?,
                }
            };
            let Some(commit) = commit else { return Ok((value, before)) };
            match desk.store.commit(commit).await {
                Ok(commit) => {
                    self.journal.extend(commit.records.journal);
                    return Ok((value, commit.state));
                }
                Err(StoreError::Conflict) => {}
                Err(error) => return Err(error.into()),
            }
        }
    }

    fn unborn(&self, desk: &Desk) -> State {
        let now = desk.now();
        let key = first_key_at(now) + rand::random_range(0..1 << 20);
        State { id: self.id().to_owned(), key, created_at: now, updated_at: now, ..State::default() }
    }

    async fn read(&mut self, desk: &Desk, state: &State, need: Need, reads: &mut Reads) -> Served<()> {
        let store = &desk.store;
        match need {
            Need::Journal { from } => {
                self.journal = store.journal(state.key, from, state.journal_length).await?;
                if self.journal.len() as i64 != state.journal_length - from {
                    return Err(DeskError::NotFound("conversation"));
                }
            }
            Need::ResultsBefore(number) => {
                reads.results_before.insert(number, results_before(store, state.key, number).await?);
            }
            Need::Transcript => {
                let events =
                    store.last_events(state.key, &["message.created"], state.case.since, TRANSCRIPT_LINES).await?;
                reads.transcript = Some(events.iter().filter_map(|event| public_line(&event.body)).collect());
            }
            Need::Receipt(name) => drop(reads.receipts.insert(name.clone(), store.receipt(state.key, &name).await?)),
            Need::Holder(key) => drop(reads.holders.insert(key.clone(), store.once_holder(&key, desk.now()).await?)),
            Need::Action(id) => drop(reads.actions.insert(id.clone(), store.record(&id).await?)),
            Need::Artifact(id) => drop(reads.artifacts.insert(id.clone(), store.record(&id).await?)),
        }
        Ok(())
    }
}

/// Reads the journal backwards to the start of the run, and keeps each caller's latest result of each tool.
async fn results_before(store: &Store, key: i64, mut until: i64) -> Served<Vec<Entry>> {
    let mut latest = HashMap::new();
    'run: while until > 0 {
        for entry in store.journal(key, until - ENTRIES_AT_ONCE, until).await?.into_iter().rev() {
            match &entry.item {
                _ if entry.opens_run() => break 'run,
                Item::Result(result) if result.of_a_tool().is_some() => {
                    latest.entry((entry.consulted.clone(), result.tool.clone())).or_insert(entry);
                }
                _ => {}
            }
        }
        until -= ENTRIES_AT_ONCE;
    }
    Ok(latest.into_values().collect())
}

pub(super) fn public_line(happened: &Happened) -> Option<TranscriptLine> {
    match happened {
        Happened::MessageCreated(message) if message.role != Role::Note => {
            Some(TranscriptLine { role: message.role, text: message.text.clone() })
        }
        _ => None,
    }
}
