//! A database that is only read, in whichever format it is stored.

use std::{collections::HashMap, sync::Arc};

use anyhow::{Context, anyhow};

use super::{desk::SECRET, edition::MCP_LISTINGS, once_schemes};
use crate::{
    config::Settings,
    domain::{
        Action, ActionId, Artifact, ArtifactId, ConversationId, ConversationKey, Correction, Entry, Event, EventId,
        Happened, Noted, RecordId, ReplayNote, Review, State, Time,
    },
    engine::{
        Hasher, Setup,
        once::{self, OnceTool, Schemes},
    },
    store::{Database, Store, StoreError, Window},
    tools::Listings,
    triage::MOST_RULINGS,
};

/// The first stored format that has each of these.
const ONCE_SCHEMES: i64 = 2;
const REVIEWS: i64 = 5;
const REPLAY_NOTES: i64 = 6;

pub struct Archive {
    store: Store,
    format: i64,
}

/// All that is stored of a conversation, as of one moment.
pub struct Record {
    pub state: State,
    pub events: Vec<Event>,
    pub journal: Vec<Entry>,
    /// As they are now, which may be later than that moment.
    pub actions: HashMap<ActionId, Action>,
    pub replay_notes: Vec<ReplayNote>,
    /// Those that hold the rest of a message that was cut.
    pub artifacts: HashMap<ArtifactId, Artifact>,
}

impl Archive {
    pub async fn open(database: &Database) -> anyhow::Result<Archive> {
        let (store, format) = Store::open_to_read(database).await?;
        Ok(Archive { store, format })
    }

    pub async fn close(&self) {
        self.store.close().await;
    }

    /// What the engine would be given if this desk were served on the database.
    pub async fn setup(&self, settings: Settings) -> anyhow::Result<Setup> {
        let hasher = Hasher::new(&self.store.value(SECRET).await?.context("no desk has been served on the database")?)?;
        let listings = self.store.value(MCP_LISTINGS).await?.map(|stored| serde_json::from_str(&stored)).transpose()?;
        let listings: Listings = listings.unwrap_or_default();
        let tools = listings.definitions(&settings).map_err(|fault| anyhow!(fault))?;
        let mut setup = Setup { settings: Arc::new(settings), tools, hasher, once_schemes: Schemes::default() };
        setup.once_schemes = if self.format >= ONCE_SCHEMES {
            once_schemes::reconcile(&self.store, &setup, Time::default()).await?.0
        } else {
            let tools = OnceTool::all(&setup.tools, &setup.hasher);
            once::reconcile(&mut Vec::new(), &tools, |_| true, |_| false).map_err(|fault| anyhow!(fault))?
        };
        Ok(setup)
    }

    /// The conversations that began in this time, oldest first.
    pub async fn begun_between(&self, since: Time, until: Time) -> Result<Vec<ConversationId>, StoreError> {
        self.store.ids_between(ConversationKey::new(since, 0), ConversationKey::new(until, 0)).await
    }

    pub async fn record(&self, id: &ConversationId) -> Result<Option<Record>, StoreError> {
        let Some(state) = self.store.state(id).await? else { return Ok(None) };
        let (store, key) = (&self.store, state.key);
        let all = Window { after: None, limit: usize::try_from(state.serial).unwrap_or(0) };
        let mut events = store.events(key, &[], all).await?.items;
        events.retain(|event| event.id.address().is_some_and(|address| address.number <= state.serial));
        let actions = store.records::<Action>(Some(key), None, all).await?.items;
        let mut artifacts = HashMap::new();
        for event in &events {
            let Happened::MessageTrimmed { original, .. } = &event.body else { continue };
            let new_text = event.id.address().map(|address| ArtifactId::at(key, address.number + 1));
            for id in new_text.into_iter().chain([original.id.clone()]) {
                artifacts.extend(store.record::<Artifact>(&id).await?.map(|artifact| (id, artifact)));
            }
        }
        let replay_notes = if self.format >= REPLAY_NOTES { store.replay_notes(key).await? } else { Vec::new() };
        for note in &replay_notes {
            let its_event = events.iter_mut().find(|event| event.id == EventId::at(key, note.number));
            if let (Noted::ModelAnswer(answer), Some(Event { body: Happened::ModelCalled { call, .. }, .. })) =
                (&note.noted, its_event)
            {
                call.answer = Some(answer.clone());
            }
        }
        Ok(Some(Record {
            journal: store.journal(key, 0, state.journal_length).await?,
            actions: actions.into_iter().map(|action| (action.id.clone(), action)).collect(),
            replay_notes,
            state,
            events,
            artifacts,
        }))
    }

    pub async fn action(&self, id: &ActionId) -> Result<Option<Action>, StoreError> {
        self.store.record(id).await
    }

    pub async fn once_holder(&self, key: &str, at: Time) -> Result<Option<ActionId>, StoreError> {
        self.store.once_holder(key, at).await
    }

    /// Those that still stand.
    pub async fn rulings(&self) -> Result<(Vec<Correction>, Vec<Review>), StoreError> {
        let reviews = if self.format >= REVIEWS { self.store.latest_reviews(MOST_RULINGS).await? } else { Vec::new() };
        Ok((self.store.corrections().await?, reviews))
    }

    /// The latest moment at which a desk is known to have been running on it.
    pub async fn last_event_at(&self) -> Result<Time, StoreError> {
        Ok(self.store.last_event().await?.map(|event| event.created_at).unwrap_or_default())
    }
}
