//! Runs one of the engine's commands, and commits its change if the conversation has not changed meanwhile. Every
//! promise rests on that one check.

use std::{collections::HashMap, sync::Arc};

use super::{desk::Desk, effects::Effects, error::DeskError, slots::Handle};
use crate::{
    domain::{Commit, ConversationId, ConversationKey, Entry, Item, Outgoing, RecordId, State},
    engine::{Change, Facts, Fetched, Halt, Need},
    store::StoreError,
};

const TRANSCRIPT_LINES: usize = 100;
const ENTRIES_AT_ONCE: i64 = 64;

/// Which state a change starts from.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Stored,
    StoredOrNew,
    /// The last one seen in this process. If that is stale, the commit fails and the stored one is used.
    LastSeen,
}

type Command<'a> = dyn FnMut(&mut Change<'_>) -> Result<(), Halt> + Send + 'a;

impl Desk {
    /// Gives what the command gave, and the state after it.
    pub async fn change<T: Send>(
        &self,
        id: &ConversationId,
        start: Start,
        command: impl Fn(&mut Change<'_>) -> Result<T, Halt> + Sync,
    ) -> Result<(T, Arc<State>), DeskError> {
        self.change_through(&mut self.slots.handle(id), start, command).await
    }

    pub(super) async fn change_through<T: Send>(
        &self,
        handle: &mut Handle,
        start: Start,
        command: impl Fn(&mut Change<'_>) -> Result<T, Halt> + Sync,
    ) -> Result<(T, Arc<State>), DeskError> {
        // The value is passed on the side, so that `commit` is compiled once, and not once for each command.
        let mut value = None;
        let mut keep_value = |change: &mut Change<'_>| {
            value = Some(command(change)?);
            Ok(())
        };
        let state = self.commit(handle, start, &mut keep_value).await?;
        Ok((value.expect("a command that was committed has run"), state))
    }

    /// A command is pure, so it is simply run again when something else commits first.
    async fn commit(
        &self,
        handle: &mut Handle,
        start: Start,
        command: &mut Command<'_>,
    ) -> Result<Arc<State>, DeskError> {
        let _one_change_at_a_time = handle.lock().await;
        let mut last_seen = if start == Start::LastSeen { handle.last_seen() } else { None };
        let mut fetched = Fetched::default();
        loop {
            let before = match last_seen.take() {
                Some(state) => state,
                None => self.stored_or_new(handle, start).await?,
            };
            let Some(mut commit) = self.run(handle, &before, &mut fetched, command).await? else { return Ok(before) };
            self.queue_deliveries(&mut commit)?;
            match self.store.commit(commit).await {
                Ok(commit) => {
                    handle.journal.extend(commit.records.journal);
                    return Ok(commit.state);
                }
                // What was read may be stale too. A mail that was counted must not be counted again.
                Err(StoreError::Conflict) => {
                    fetched = Fetched { past_mail_cap: fetched.past_mail_cap, ..Fetched::default() }
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    async fn stored_or_new(&self, handle: &Handle, start: Start) -> Result<Arc<State>, DeskError> {
        if let Some(state) = self.load(handle).await? {
            return Ok(state);
        }
        if start != Start::StoredOrNew {
            return Err(DeskError::not_found("conversation"));
        }
        let now = self.now();
        let key = ConversationKey::new(now, rand::random());
        Ok(Arc::new(State { id: handle.id().clone(), key, created_at: now, updated_at: now, ..State::default() }))
    }

    /// Runs the command until it has all the facts that it needs. `None` if it changes nothing.
    async fn run(
        &self,
        handle: &mut Handle,
        before: &Arc<State>,
        fetched: &mut Fetched,
        command: &mut Command<'_>,
    ) -> Result<Option<Commit>, DeskError> {
        loop {
            let need = {
                let facts = Facts {
                    setup: &self.setup,
                    now: self.now(),
                    node: &self.node,
                    models_up: &self.effects.models_up(),
                    journal: &handle.journal,
                    fetched,
                };
                let mut change = Change::new(before, &facts);
                match command(&mut change) {
                    Ok(()) => return Ok(change.into_commit()),
                    Err(Halt::Refused(refusal)) => return Err(refusal.into()),
                    Err(Halt::Needs(need)) => need,
                }
            };
            Box::pin(self.fetch(need, before, &mut handle.journal, fetched)).await?;
        }
    }

    async fn fetch(
        &self,
        need: Need,
        state: &State,
        journal: &mut Vec<Entry>,
        fetched: &mut Fetched,
    ) -> Result<(), DeskError> {
        let store = &self.store;
        match need {
            Need::Journal { from } => {
                *journal = store.journal(state.key, from, state.journal_length).await?;
                let was_erased = journal.len() as i64 != state.journal_length - from;
                if was_erased {
                    return Err(DeskError::not_found("conversation"));
                }
            }
            Need::ResultsBefore(number) => {
                fetched.results_before.insert(number, self.results_before(state.key, number).await?);
            }
            Need::Transcript => {
                let events =
                    store.last_events(state.key, &["message.created"], state.case.since, TRANSCRIPT_LINES).await?;
                fetched.transcript = Some(events.iter().filter_map(|event| event.body.transcript_line()).collect());
            }
            Need::Receipt(name) => {
                let receipt = store.receipt(state.key, &name).await?;
                fetched.receipts.insert(name, receipt);
            }
            Need::OnceHolder(key) => {
                let holder = store.once_holder(&key, self.now()).await?;
                fetched.once_holders.insert(key, holder);
            }
            Need::Action(id) => {
                let action = store.record(&id).await?;
                fetched.actions.insert(id, action);
            }
            Need::Approval(id) => {
                let approval = store.record(&id).await?;
                fetched.approvals.insert(id, approval);
            }
            Need::Correction(id) => {
                let correction = store.record(&id).await?;
                fetched.corrections.insert(id, correction);
            }
            Need::Artifact(id) => {
                let artifact = store.record(&id).await?;
                fetched.artifacts.insert(id, artifact);
            }
            Need::Meanings(text) => {
                let meanings = self.effects.meanings(&text).await;
                fetched.meanings.insert(text, meanings);
            }
            Need::MailCap { sender } => fetched.past_mail_cap.push(self.mail_cap.check_key(&sender).is_err()),
        }
        Ok(())
    }

    /// Reads the journal backwards to the start of the run, and keeps each specialist's latest result of each call.
    async fn results_before(&self, key: ConversationKey, mut until: i64) -> Result<Vec<Entry>, StoreError> {
        let mut latest = HashMap::new();
        'run: while until > 0 {
            for entry in self.store.journal(key, until - ENTRIES_AT_ONCE, until).await?.into_iter().rev() {
                match &entry.item {
                    _ if entry.opens_run() => break 'run,
                    Item::Result(result) if result.of_a_tool().is_some() => {
                        latest.entry((entry.consulted.clone(), result.call_signature())).or_insert(entry);
                    }
                    _ => {}
                }
            }
            until -= ENTRIES_AT_ONCE;
        }
        let mut entries: Vec<Entry> = latest.into_values().collect();
        entries.sort_by_key(|entry| entry.number);
        Ok(entries)
    }

    /// Webhooks and calls to channels are stored with the change that they tell of, so neither is ever without the
    /// other.
    fn queue_deliveries(&self, commit: &mut Commit) -> Result<(), StoreError> {
        let records = &mut commit.records;
        for (name, webhook) in &self.settings.webhooks {
            for event in &records.events {
                let kind = event.body.name();
                if let Some(address) = event.id.address().filter(|_| webhook.wants(kind)) {
                    records.outgoing.push(Outgoing {
                        endpoint: name.clone(),
                        number: address.number,
                        kind,
                        body: None,
                    });
                }
            }
        }
        for mirror in &self.mirrors {
            mirror.queue_calls(commit)?;
        }
        Ok(())
    }
}
