//! All that a running desk has made from its files. A reload replaces it as a whole.

use std::{num::NonZeroU32, sync::Arc};

use governor::{DefaultKeyedRateLimiter, Quota};
use tokio::sync::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    live::Live,
    once_schemes,
    outbox::{Courier, webhook},
};
use crate::{
    config::Settings,
    domain::{Commit, Time},
    engine::{Hasher, Setup, once::Schemes},
    model::Models,
    store::Store,
    tools::Tools,
};

/// The name of a stored value.
pub(super) const MCP_LISTINGS: &str = "mcp listings";

/// Tells a channel of each change, by adding calls to the change's own commit.
pub trait Mirror: Send + Sync {
    /// Fails if what the channel has stored of the conversation is damaged.
    fn queue_calls(&self, commit: &mut Commit) -> Result<(), serde_json::Error>;
}

/// How the runtime reaches a desk's channels.
#[derive(Clone, Default)]
pub struct Outlets {
    pub mirrors: Vec<Arc<dyn Mirror>>,
    pub couriers: Vec<Arc<dyn Courier>>,
}

pub(super) struct Edition {
    pub setup: Setup,
    pub effects: Live,
    /// With a courier for each webhook too.
    pub outlets: Outlets,
    pub mail_cap: DefaultKeyedRateLimiter<String>,
    /// The checksum of the corrections and reviews that triage has learned.
    pub learned: Mutex<Option<(i64, i64)>>,
    /// A call that is under way holds its edition, so a reload does not cut it off.
    _stops_its_tools: DropGuard,
}

impl Edition {
    /// It can serve once it has settled in.
    pub async fn start(settings: Settings, hasher: Hasher, mut outlets: Outlets) -> anyhow::Result<Edition> {
        let settings = Arc::new(settings);
        for (name, webhook) in &settings.webhooks {
            outlets.couriers.push(Arc::new(webhook::Sender::new(name, webhook)?));
        }
        let models = Models::new(&settings.models)?;
        let tools = Arc::new(Tools::start(&settings).await?);
        let mails_per_hour = NonZeroU32::new(settings.limits.mails_per_sender_per_hour).unwrap_or(NonZeroU32::MAX);
        let _stops_its_tools = stop_on_drop(tools.clone());
        let setup = Setup { settings, tools: tools.definitions(), hasher, once_schemes: Schemes::default() };
        Ok(Edition {
            effects: Live::start(&setup, models, tools).await?,
            setup,
            _stops_its_tools,
            outlets,
            mail_cap: DefaultKeyedRateLimiter::keyed(Quota::per_hour(mails_per_hour)),
            learned: Mutex::default(),
        })
    }

    /// Holds the desk to the `once_per` keys that are stored, and stores what a replay needs of its MCP servers.
    pub async fn settle_in(&mut self, store: &Store, now: Time) -> anyhow::Result<()> {
        let (schemes, to_store) = once_schemes::reconcile(store, &self.setup, now).await?;
        store.save_once_schemes(to_store.iter().map(|scheme| (scheme.id(&self.setup.hasher), scheme))).await?;
        self.setup.once_schemes = schemes;
        if !self.setup.settings.mcp.is_empty() {
            store.set_value(MCP_LISTINGS, serde_json::to_string(&self.effects.tools.listings())?).await?;
        }
        Ok(())
    }

    pub fn courier(&self, endpoint: &str) -> Option<Arc<dyn Courier>> {
        self.outlets.couriers.iter().find(|courier| courier.endpoint() == endpoint).cloned()
    }

    pub fn endpoints(&self) -> Vec<&str> {
        self.outlets.couriers.iter().map(|courier| courier.endpoint()).collect()
    }
}

fn stop_on_drop(tools: Arc<Tools>) -> DropGuard {
    let dropped = CancellationToken::new();
    let guard = dropped.clone().drop_guard();
    tokio::spawn(async move {
        dropped.cancelled().await;
        tools.stop().await;
    });
    guard
}
