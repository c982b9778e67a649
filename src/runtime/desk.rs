//! A desk that is running: its settings, its database and its effects.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use tokio::sync::{Mutex, Notify, RwLock, mpsc, watch};

use super::{
    edition::{Edition, Outlets},
    metrics::Metrics,
    slots::{Counted, Gauge, Handle, Slots},
    unannounced::Unannounced,
};
use crate::{
    config::Settings,
    domain::{Commit, NodeId, Time},
    engine::{Hasher, commands::work::Lease},
    knowledge::{Found, Scope},
    net::Trace,
    store::{Database, Store},
};

/// The name of the stored value under which all keyed hashes are made.
pub(super) const SECRET: &str = "secret";

pub type Clock = Arc<dyn Fn() -> Time + Send + Sync>;

pub fn system_clock() -> Clock {
    Arc::new(|| Time(0) + SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
}

pub struct Desk {
    /// This process, as leases name it.
    pub node: NodeId,
    pub(super) edition: watch::Sender<Arc<Edition>>,
    /// Each change shares this from its first run to its commit, and a reload takes it alone.
    pub(super) commits: RwLock<()>,
    /// Whether customers' text may go into the log.
    pub(super) logs_text: Arc<AtomicBool>,
    pub(super) store: Store,
    pub(super) metrics: Arc<Metrics>,
    pub(super) slots: Slots,
    /// Conversations that have, or are about to have, work in this process.
    pub(super) busy: Gauge,
    /// `None` on a database that has no replicas.
    pub(super) unannounced: Option<Arc<Unannounced>>,
    /// Signalled when a correction or a review is added or removed.
    pub(super) rulings_changed: Notify,
    /// Held while a batch is added to the search index.
    pub(super) indexing: Mutex<()>,
    /// Changes with every commit of this process that has events.
    pub(super) new_events: watch::Receiver<()>,
    /// Signalled when any process may have added events.
    pub(super) feed_changed: Arc<Notify>,
    /// The position up to which the feed may be read. It is kept up to date only while somebody follows it.
    pub(super) feed_end: watch::Sender<i64>,
    hasher: Hasher,
    clock: Clock,
}

/// A conversation whose lease this process has just taken.
pub struct Work {
    pub(super) handle: Handle,
    pub(super) lease: Lease,
    /// That of the request which made the work.
    pub(super) trace: Option<Trace>,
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
    feed_changed: Arc<Notify>,
    unannounced: Option<Arc<Unannounced>>,
    logs_text: Arc<AtomicBool>,
}

impl Observer {
    fn observe(&self, Commit { before, state, records, .. }: &Commit) {
        let handle = self.slots.handle(&state.id);
        handle.publish(state.clone());
        if state.epoch != before.epoch && state.lease.as_ref() == Some(&self.node) {
            let trace = *handle.trace();
            let _fails_only_when_stopping = self.work.send(Work {
                lease: Lease::of(state),
                trace,
                _as_busy: self.busy.add_one(),
                _as_conversations_worker: handle.workers().add_one(),
                handle,
            });
        }
        if !records.events.is_empty() {
            self.new_events.send_replace(());
            self.feed_changed.notify_one();
        }
        if let Some(unannounced) = &self.unannounced {
            unannounced.add_conversation(&state.id);
        }
        self.metrics.observe(records, self.logs_text.load(Ordering::Relaxed));
    }
}

impl Desk {
    /// Also gives the work that its commits create, for `Workers`.
    pub async fn open(
        settings: Settings,
        database: &Database,
        clock: Clock,
        outlets: Outlets,
    ) -> anyhow::Result<(Arc<Desk>, mpsc::UnboundedReceiver<Work>)> {
        let (work, claimed) = mpsc::unbounded_channel();
        let observer = Arc::new(Observer {
            node: hex::encode(rand::random::<[u8; 6]>()).into(),
            slots: Slots::default(),
            busy: Gauge::default(),
            metrics: Arc::new(Metrics::new()),
            work,
            new_events: watch::Sender::default(),
            feed_changed: Arc::default(),
            unannounced: database.has_replicas().then(Arc::default),
            logs_text: Arc::new(settings.desk.log_text.into()),
        });
        let stores_observer = observer.clone();
        let store = Store::open(database, Arc::new(move |commit| stores_observer.observe(commit))).await?;
        let hasher = Hasher::new(&store.value_or(SECRET, hex::encode(rand::random::<[u8; 32]>())).await?)?;
        let mut edition = Edition::start(settings, hasher.clone(), outlets).await?;
        edition.settle_in(&store, clock()).await?;
        let desk = Desk {
            node: observer.node.clone(),
            edition: watch::Sender::new(Arc::new(edition)),
            commits: RwLock::default(),
            logs_text: observer.logs_text.clone(),
            store,
            metrics: observer.metrics.clone(),
            slots: observer.slots.clone(),
            busy: observer.busy.clone(),
            rulings_changed: Notify::new(),
            indexing: Mutex::default(),
            new_events: observer.new_events.subscribe(),
            feed_changed: observer.feed_changed.clone(),
            feed_end: watch::Sender::default(),
            unannounced: observer.unannounced.clone(),
            hasher,
            clock,
        };
        Ok((Arc::new(desk), claimed))
    }

    pub fn now(&self) -> Time {
        (self.clock)()
    }

    /// As they are now. A reload can replace them at any moment.
    pub fn settings(&self) -> Arc<Settings> {
        self.edition.borrow().setup.settings.clone()
    }

    pub(super) fn edition(&self) -> Arc<Edition> {
        self.edition.borrow().clone()
    }

    /// How often to look for what no signal has told of. A second server on SQLite can announce nothing.
    pub(super) fn slow_poll(&self) -> Duration {
        Duration::from_secs(if self.unannounced.is_some() { 5 } else { 2 })
    }

    /// Has triage learn the corrections and reviews anew, on every replica.
    pub(super) fn signal_new_rulings(&self) {
        self.rulings_changed.notify_one();
        if let Some(unannounced) = &self.unannounced {
            unannounced.add_rulings();
        }
    }

    pub async fn search_articles(&self, text: &str, scope: Scope<'_>) -> Found {
        self.edition().effects.triage.knowledge.search(text, scope).await
    }

    /// For commands whose results must not depend on how far the encoding of the articles has got.
    pub async fn until_articles_are_encoded(&self) {
        self.edition().effects.triage.knowledge.until_encoded().await;
    }

    /// It hashes under the database's secret.
    pub fn hasher(&self) -> &Hasher {
        &self.hasher
    }

    /// Ends the tools' sessions, and closes the database.
    pub async fn shut_down(&self) {
        self.edition().effects.tools.stop().await;
        self.store.close().await;
    }

    /// The simulation audits the store, and moves leases by hand.
    #[cfg(test)]
    pub fn store(&self) -> &Store {
        &self.store
    }
}
