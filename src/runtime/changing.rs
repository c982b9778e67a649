//! Runs one of the engine's commands, and commits its change if the conversation has not changed meanwhile. Every
//! promise rests on that one check.

use std::{sync::Arc, time::Duration};

use super::{desk::Desk, edition::Edition, effects::Effects, error::DeskError, slots::Handle};
use crate::{
    domain::{Commit, ConversationId, ConversationKey, Entry, LatestResults, Outgoing, RecordId, State, Time},
    engine::{Change, Facts, Fetched, Halt, Need},
    net::Trace,
    store::StoreError,
};

pub const TRANSCRIPT_LINES: usize = 100;
const ENTRIES_AT_ONCE: i64 = 64;
const MOST_AHEAD: Duration = Duration::from_secs(1);

/// Which state a change starts from.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Stored,
    StoredOrNew,
    /// The last one seen in this process. If that is stale, the commit fails and the stored one is used.
    LastSeen,
}

/// How a change ended.
pub(super) struct Changed {
    pub state: Arc<State>,
    /// The one whose rules the command ran by.
    pub edition: Arc<Edition>,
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
        let (value, changed) = self.change_through(&mut self.slots.handle(id), start, command).await?;
        Ok((value, changed.state))
    }

    pub(super) async fn change_through<T: Send>(
        &self,
        handle: &mut Handle,
        start: Start,
        command: impl Fn(&mut Change<'_>) -> Result<T, Halt> + Sync,
    ) -> Result<(T, Changed), DeskError> {
        // The value is passed on the side, so that `commit` is compiled once, and not once for each command.
        let mut value = None;
        let mut keep_value = |change: &mut Change<'_>| {
            value = Some(command(change)?);
            Ok(())
        };
        let _one_change_at_a_time = handle.lock().await;
        let _no_reload_meanwhile = self.commits.read().await;
        let edition = self.edition();
        // A worker that this change starts goes on in the caller's trace.
        *handle.trace() = Trace::current();
        let state = self.commit(&edition, handle, start, &mut keep_value).await?;
        Ok((value.expect("a command that was committed has run"), Changed { state, edition }))
    }

    /// A command is pure, so it is simply run again when something else commits first.
    async fn commit(
        &self,
        edition: &Edition,
        handle: &mut Handle,
        start: Start,
        command: &mut Command<'_>,
    ) -> Result<Arc<State>, DeskError> {
        let mut last_seen = if start == Start::LastSeen { handle.last_seen() } else { None };
        let mut fetched = Fetched::default();
        loop {
            let before = match last_seen.take() {
                Some(state) => state,
                None => self.stored_or_new(handle, start).await?,
            };
            let Some(mut commit) = self.run(edition, handle, &before, &mut fetched, command).await? else {
                return Ok(before);
            };
            queue_deliveries(edition, &mut commit)?;
            let commit = Arc::new(commit);
            match self.store.commit(commit.clone()).await {
                Ok(()) => {
                    handle.journal.extend_from_slice(&commit.records.journal);
                    return Ok(commit.state.clone());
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
        edition: &Edition,
        handle: &mut Handle,
        before: &Arc<State>,
        fetched: &mut Fetched,
        command: &mut Command<'_>,
    ) -> Result<Option<Commit>, DeskError> {
        loop {
            let need = {
                let facts = Facts {
                    setup: &edition.setup,
                    now: time_of_change(before, self.now()),
                    node: &self.node,
                    models_up: &edition.effects.models_up(),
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
            Box::pin(self.fetch(edition, need, before, &mut handle.journal, fetched)).await?;
        }
    }

    async fn fetch(
        &self,
        edition: &Edition,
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
            Need::Draft(id) => {
                let draft = store.record(&id).await?;
                fetched.drafts.insert(id, draft);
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
                let meanings = edition.effects.meanings(&text).await;
                fetched.meanings.insert(text, meanings);
            }
            Need::MailCap { sender } => fetched.past_mail_cap.push(edition.mail_cap.check_key(&sender).is_err()),
        }
        Ok(())
    }

    /// Reads the journal backwards to the start of the run, and keeps each specialist's latest result of each call.
    async fn results_before(&self, key: ConversationKey, mut until: i64) -> Result<Vec<Entry>, StoreError> {
        let mut latest = LatestResults::default();
        while until > 0 && !latest.add(self.store.journal(key, until - ENTRIES_AT_ONCE, until).await?.into_iter().rev())
        {
            until -= ENTRIES_AT_ONCE;
        }
        Ok(latest.in_order())
    }
}

/// No two changes of a conversation share a millisecond, so the time of an event tells which commit it is of. A last
/// change that is far ahead of the clock is not followed: that clock was wrong.
fn time_of_change(before: &State, now: Time) -> Time {
    let is_too_soon = before.revision > 0 && now <= before.updated_at && before.updated_at.since(now) < MOST_AHEAD;
    if is_too_soon { before.updated_at + Duration::from_millis(1) } else { now }
}

/// Webhooks and calls to channels are stored with the change that they tell of, so neither is ever without the
/// other.
fn queue_deliveries(edition: &Edition, commit: &mut Commit) -> Result<(), StoreError> {
    let records = &mut commit.records;
    for (name, webhook) in &edition.setup.settings.webhooks {
        for event in &records.events {
            let kind = event.body.name();
            if let Some(address) = event.id.address().filter(|_| webhook.wants(kind)) {
                records.outgoing.push(Outgoing { endpoint: name.clone(), number: address.number, kind, body: None });
            }
        }
    }
    for mirror in &edition.outlets.mirrors {
        mirror.queue_calls(commit)?;
    }
    Ok(())
}
