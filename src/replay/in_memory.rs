//! A conversation that is kept in memory. It plays the store's part for the engine's commands.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use super::{answers, stage::Stage};
use crate::{
    domain::{
        Action, ActionId, Artifact, ArtifactId, Commit, Entry, Event, Happened, LatestResults, NodeId, OnceClaim,
        RecordId, State, Time, TranscriptLine, keep_last,
    },
    engine::{Change, Facts, Fetched, Halt, Need, Refusal},
    runtime::{Effects, Record, StoreError, TRANSCRIPT_LINES},
};

pub struct InMemory<'a> {
    pub stage: &'a Stage,
    pub record: &'a Record,
    pub now: Time,
    pub state: Arc<State>,
    pub events: Vec<Event>,
    pub journal: Vec<Entry>,
    pub actions: HashMap<ActionId, Action>,
    /// When a timer next needs it looked at.
    pub due_at: Option<Time>,
    artifacts: HashMap<ArtifactId, Artifact>,
    /// By their keys, each with the time at which it was made.
    claims: BTreeMap<String, (OnceClaim, Time)>,
    node: NodeId,
}

/// What a command gave, and its change, which has not been applied.
pub type Tried<T> = Result<(T, Option<Commit>), Refusal>;

impl<'a> InMemory<'a> {
    /// As the recorded one was before its first event. Its channel has a say in when it closes.
    pub fn new(stage: &'a Stage, record: &'a Record) -> InMemory<'a> {
        let State { id, key, created_at, channel_links, .. } = &record.state;
        let state = State {
            id: id.clone(),
            key: *key,
            created_at: *created_at,
            updated_at: *created_at,
            channel_links: channel_links.clone(),
            ..State::default()
        };
        InMemory {
            stage,
            record,
            now: *created_at,
            state: Arc::new(state),
            events: Vec::new(),
            journal: Vec::new(),
            actions: HashMap::new(),
            due_at: None,
            artifacts: HashMap::new(),
            claims: BTreeMap::new(),
            node: "replay".into(),
        }
    }

    pub async fn try_command<T>(
        &self,
        command: impl Fn(&mut Change<'_>) -> Result<T, Halt>,
    ) -> Result<Tried<T>, StoreError> {
        let models_up = answers::models_up(&self.stage.setup.settings, self.record, &self.events);
        let mut fetched = Fetched::default();
        loop {
            let facts = Facts {
                setup: &self.stage.setup,
                now: self.now,
                node: &self.node,
                models_up: &models_up,
                journal: &self.journal,
                fetched: &fetched,
            };
            let mut change = Change::new(&self.state, &facts);
            match command(&mut change) {
                Ok(value) => return Ok(Ok((value, change.into_commit()))),
                Err(Halt::Refused(refusal)) => return Ok(Err(refusal)),
                Err(Halt::Needs(need)) => self.fetch(need, &mut fetched).await?,
            }
        }
    }

    pub fn apply(&mut self, commit: Option<Commit>) {
        let Some(Commit { state, records, due_at, now, .. }) = commit else { return };
        (self.state, self.due_at) = (state, due_at);
        self.events.extend(records.events);
        self.journal.extend(records.journal);
        self.actions.extend(records.actions.into_iter().map(|action| (action.id.clone(), action)));
        self.artifacts.extend(records.artifacts.into_iter().map(|artifact| (artifact.id.clone(), artifact)));
        self.claims.retain(|_, (claim, _)| !records.releases.contains(&claim.action_id));
        self.claims.extend(records.claims.into_iter().map(|claim| (claim.key.clone(), (claim, now))));
    }

    async fn fetch(&self, need: Need, fetched: &mut Fetched) -> Result<(), StoreError> {
        match need {
            Need::Journal { .. } => unreachable!("the whole journal is always at hand"),
            Need::ResultsBefore(number) => {
                let mut latest = LatestResults::default();
                latest.add(self.journal.iter().filter(|entry| entry.number < number).rev().cloned());
                fetched.results_before.insert(number, latest.in_order());
            }
            Need::Transcript => fetched.transcript = Some(self.transcript()),
            Need::OnceHolder(key) => {
                let holder = self.once_holder(&key).await?;
                fetched.once_holders.insert(key, holder);
            }
            Need::Action(id) => {
                let action = match self.actions.get(&id) {
                    Some(own) => Some(own.clone()),
                    None => answers::other_conversations_action(&self.stage.archive, self.record, &id).await?,
                };
                fetched.actions.insert(id, action);
            }
            Need::Artifact(id) => drop(fetched.artifacts.insert(id.clone(), self.artifacts.get(&id).cloned())),
            Need::Correction(id) => {
                let correction = self.events.iter().find_map(|event| match &event.body {
                    Happened::TriageCorrected(correction) if correction.id == id => Some(correction.clone()),
                    _ => None,
                });
                fetched.corrections.insert(id, correction);
            }
            Need::Meanings(text) => {
                let meanings = self.stage.effects.meanings(&text).await;
                fetched.meanings.insert(text, meanings);
            }
            // A move is made only once, and only on what is pending.
            Need::Receipt(name) => drop(fetched.receipts.insert(name, None)),
            Need::Approval(id) => drop(fetched.approvals.insert(id, None)),
            Need::Draft(id) => drop(fetched.drafts.insert(id, None)),
            Need::MailCap { .. } => fetched.past_mail_cap.push(false),
        }
        Ok(())
    }

    fn transcript(&self) -> Vec<TranscriptLine> {
        let is_in_case = |event: &&Event| event.id.address().is_some_and(|at| at.number >= self.state.case.since);
        let mut lines: Vec<_> =
            self.events.iter().filter(is_in_case).filter_map(|event| event.body.transcript_line()).collect();
        keep_last(&mut lines, TRANSCRIPT_LINES);
        lines
    }

    async fn once_holder(&self, key: &str) -> Result<Option<ActionId>, StoreError> {
        let own = self.claims.get(key).filter(|(claim, at)| claim.within.is_none_or(|within| self.now < *at + within));
        match own {
            Some((claim, _)) => Ok(Some(claim.action_id.clone())),
            None => answers::other_holder(self.stage, self.record, &self.state, key, self.now).await,
        }
    }
}
