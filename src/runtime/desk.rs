//! A desk that is running: its settings, its database and its effects.

use std::{
    num::NonZeroU32,
    sync::Arc,
    time::{SystemTime, UNIX_EPOCH},
};

use governor::{DefaultKeyedRateLimiter, Quota};
use tokio::sync::{Mutex, Notify, mpsc, watch};

use super::{
    live::Live,
    metrics::Metrics,
    once_schemes,
    slots::{Counted, Gauge, Handle, Slots},
};
use crate::{
    config::Settings,
    domain::{Commit, NodeId, Time},
    engine::{Hasher, Setup, commands::work::Lease},
    knowledge::Knowledge,
    model::Models,
    store::{Database, Store},
    tools::Tools,
};

pub type Clock = Arc<dyn Fn() -> Time + Send + Sync>;

pub fn system_clock() -> Clock {
    Arc::new(|| Time(0) + SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
}

/// Tells a channel of each change, by adding calls to the change's own commit.
pub trait Mirror: Send + Sync {
    /// The outbox's name for the channel.
    fn endpoint(&self) -> &str;

    /// Fails if what the channel has stored of the conversation is damaged.
    fn queue_calls(&self, commit: &mut Commit) -> Result<(), serde_json::Error>;
}

pub struct Desk {
    pub settings: Arc<Settings>,
    /// This process, as leases name it.
    pub node: NodeId,
    pub(super) setup: Setup,
    pub(super) store: Store,
    pub(super) effects: Live,
    pub(super) mirrors: Vec<Arc<dyn Mirror>>,
    pub(super) metrics: Arc<Metrics>,
    pub(super) slots: Slots,
    /// Conversations that have, or are about to have, work in this process.
    pub(super) busy: Gauge,
    pub(super) mail_cap: DefaultKeyedRateLimiter<String>,
    /// Signalled when a correction or a review is added or removed in this process.
    pub(super) rulings_changed: Notify,
    /// Held while a batch is added to the search index.
    pub(super) indexing: Mutex<()>,
    /// Changes with every commit of this process that has events.
    pub(super) new_events: watch::Receiver<()>,
    clock: Clock,
}

/// A conversation whose lease this process has just taken.
pub struct Work {
    pub(super) handle: Handle,
    pub(super) lease: Lease,
    _as_busy: Counted,
    _as_conversations_worker: Counted,
}

/// Acts on each of this process's commits once it is durable, even if whoever asked for it has gone.
struct Observer {
    node: NodeId,
    slots: Slots,
    busy: Gauge,
    metrics: Arc<Metrics>,
    work: mpsc::UnboundedSender<Work>,
    new_events: watch::Sender<()>,
    log_text: bool,
}

impl Observer {
    fn observe(&self, Commit { before, state, records, .. }: &Commit) {
        let handle = self.slots.handle(&state.id);
        handle.publish(state.clone());
        if state.epoch != before.epoch && state.lease.as_ref() == Some(&self.node) {
            let _fails_only_when_stopping = self.work.send(Work {
                lease: Lease::of(state),
                _as_busy: self.busy.add_one(),
                _as_conversations_worker: handle.workers().add_one(),
                handle,
            });
        }
        if !records.events.is_empty() {
            self.new_events.send_replace(());
        }
        self.metrics.observe(records, self.log_text);
    }
}

impl Desk {
    /// Also gives the work that its commits create, for `Workers`.
    pub async fn open(
        settings: Settings,
        database: &Database,
        clock: Clock,
        mirrors: Vec<Arc<dyn Mirror>>,
    ) -> anyhow::Result<(Arc<Desk>, mpsc::UnboundedReceiver<Work>)> {
        let settings = Arc::new(settings);
        let (work, claimed) = mpsc::unbounded_channel();
        let observer = Arc::new(Observer {
            node: hex::encode(rand::random::<[u8; 6]>()).into(),
            slots: Slots::default(),
            busy: Gauge::default(),
            metrics: Arc::new(Metrics::new()),
            work,
            new_events: watch::Sender::default(),
            log_text: settings.desk.log_text,
        });
        let stores_observer = observer.clone();
        let store = Store::open(database, Arc::new(move |commit| stores_observer.observe(commit))).await?;
        let hasher = Hasher::new(&store.value_or("secret", hex::encode(rand::random::<[u8; 32]>())).await?)?;
        let models = Arc::new(Models::new(&settings.models)?);
        let tools = Tools::start(&settings).await?;
        let definitions = tools.definitions();
        let once_schemes = once_schemes::load(&store, &settings, &definitions, &hasher, clock()).await?;
        let mails_per_hour = NonZeroU32::new(settings.limits.mails_per_sender_per_hour).unwrap_or(NonZeroU32::MAX);
        let desk = Desk {
            node: observer.node.clone(),
            setup: Setup { settings: settings.clone(), tools: definitions, hasher, once_schemes },
            store,
            effects: Live::start(settings.clone(), models, tools).await?,
            mirrors,
            metrics: observer.metrics.clone(),
            slots: observer.slots.clone(),
            busy: observer.busy.clone(),
            mail_cap: DefaultKeyedRateLimiter::keyed(Quota::per_hour(mails_per_hour)),
            rulings_changed: Notify::new(),
            indexing: Mutex::default(),
            new_events: observer.new_events.subscribe(),
            settings,
            clock,
        };
        Ok((Arc::new(desk), claimed))
    }

    pub fn now(&self) -> Time {
        (self.clock)()
    }

    pub fn knowledge(&self) -> &Knowledge {
        &self.effects.triage.knowledge
    }

    /// It hashes under the database's secret.
    pub fn hasher(&self) -> &Hasher {
        &self.setup.hasher
    }

    /// Ends the tools' sessions, and closes the database.
    pub async fn shut_down(&self) {
        self.effects.tools.stop().await;
        self.store.close().await;
    }

    /// The simulation audits the store, and moves leases by hand.
    #[cfg(test)]
    pub fn store(&self) -> &Store {
        &self.store
    }
}
