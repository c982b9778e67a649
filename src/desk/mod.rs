//! The use cases. Each is a function from a conversation's state to a new state and its records (`Draft`), which
//! lands only if the state has not changed meanwhile (`Handle`). That one check is the fence behind every promise.

mod accept;
mod approvals;
mod capacity;
mod chatwoot;
mod draft;
mod effects;
mod error;
mod handle;
mod hashing;
mod hearing;
mod ledger;
mod metrics;
mod once;
mod once_stored;
mod outbox;
mod ownership;
mod packet;
mod reading;
mod returns;
mod routing;
mod rules;
mod staff;
mod timers;
mod turn;

use std::{
    num::NonZeroU32,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::{SystemTime, UNIX_EPOCH},
};

use governor::{DefaultKeyedRateLimiter, Quota};
use tokio::sync::{Notify, mpsc, watch};

pub use self::{accept::*, error::*, handle::Handle, staff::*};
use self::{handle::Slots, hashing::Hasher, metrics::Metrics, once::Schemes};
use crate::{
    config::Settings,
    domain::{Commit, Time},
    model::Models,
    specialist::Toolbox,
    store::{Database, Store},
    tools::Tools,
    triage::Triage,
};

pub type Clock = Arc<dyn Fn() -> Time + Send + Sync>;

pub fn system_clock() -> Clock {
    Arc::new(|| Time(0) + SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
}

pub struct Desk {
    pub settings: Arc<Settings>,
    pub store: Store,
    pub triage: Triage,
    pub tools: Tools,
    pub hasher: Hasher,
    /// This process, as leases name it.
    pub node: String,
    /// Signalled when a correction is added or removed here.
    pub corrections_changed: Notify,
    /// Changes with every commit of this process that has events.
    pub news: watch::Receiver<()>,
    models: Arc<Models>,
    toolboxes: std::collections::BTreeMap<String, Toolbox>,
    metrics: Arc<Metrics>,
    slots: Slots,
    clock: Clock,
    once_schemes: Schemes,
    mail_cap: DefaultKeyedRateLimiter<String>,
    load: Arc<AtomicUsize>,
}

/// A conversation whose lease this process has just taken.
pub struct Work {
    handle: Handle,
    epoch: u64,
    key: i64,
    _counted: [Load; 2],
}

/// Adds one to a count for as long as it lives.
struct Load(Arc<AtomicUsize>);

impl Load {
    fn add(load: &Arc<AtomicUsize>) -> Load {
        load.fetch_add(1, Ordering::Relaxed);
        Load(load.clone())
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Desk {
    pub async fn open(
        settings: Settings,
        database: &Database,
        clock: Clock,
    ) -> anyhow::Result<(Arc<Desk>, mpsc::UnboundedReceiver<Work>)> {
        let settings = Arc::new(settings);
        let node = hex::encode(rand::random::<[u8; 6]>());
        let (slots, metrics, load) = (Slots::default(), Arc::new(Metrics::new()), Arc::<AtomicUsize>::default());
        let (work, claimed) = mpsc::unbounded_channel();
        let (announce, news) = watch::channel(());
        let observer = {
            let (slots, metrics, load, node, log_text) =
                (slots.clone(), metrics.clone(), load.clone(), node.clone(), settings.desk.log_text);
            move |commit: &Commit| {
                let Commit { before, state, .. } = commit;
                let handle = slots.handle(&state.id);
                handle.publish(state.clone());
                if state.epoch != before.epoch && state.lease.as_ref() == Some(&node) {
                    let _counted = [Load::add(&load), handle.add_worker()];
                    let _stopping = work.send(Work { handle, epoch: state.epoch, key: state.key, _counted });
                }
                if !commit.records.events.is_empty() {
                    announce.send_replace(());
                }
                metrics.observe(&commit.records, log_text);
            }
        };
        let store = Store::open(database, Arc::new(observer)).await?;
        let hasher = Hasher::new(&store.value_or("secret", hex::encode(rand::random::<[u8; 32]>())).await?)?;
        let models = Arc::new(Models::new(&settings.models)?);
        let tools = Tools::start(&settings).await?;
        let with_models = settings.specialists.iter().filter(|(_, specialist)| specialist.model.is_some());
        let mails = NonZeroU32::new(settings.limits.mails_per_sender_per_hour).unwrap_or(NonZeroU32::MAX);
        let desk = Desk {
            once_schemes: once_stored::load_schemes(&store, &settings, &tools, &hasher, clock()).await?,
            triage: Triage::start(settings.clone(), models.clone()).await?,
            toolboxes: with_models
                .map(|(name, specialist)| (name.clone(), Toolbox::new(&settings, specialist, &tools)))
                .collect(),
            hasher,
            mail_cap: DefaultKeyedRateLimiter::keyed(Quota::per_hour(mails)),
            corrections_changed: Notify::new(),
            settings,
            store,
            tools,
            node,
            news,
            models,
            metrics,
            slots,
            clock,
            load,
        };
        Ok((Arc::new(desk), claimed))
    }

    pub fn now(&self) -> Time {
        (self.clock)()
    }

    pub fn forget_quiet_senders(&self) {
        self.mail_cap.retain_recent();
    }
}
