//! Everything that runs in the background.

mod chatwoot;
mod outbox;
mod upkeep;
mod webhook;

use std::{fs::File, sync::Arc, time::Duration};

use tokio::{
    sync::{Semaphore, mpsc},
    task::JoinSet,
};
use tokio_util::task::TaskTracker;

use crate::{
    desk::{Desk, Work},
    domain::CHATWOOT,
};

/// Dropping it stops everything at once, as a crash would.
pub struct Workers {
    desk: Arc<Desk>,
    loops: JoinSet<()>,
    turns: TaskTracker,
    _lock: Option<File>,
}

impl Workers {
    pub async fn start(desk: Arc<Desk>, claimed: mpsc::UnboundedReceiver<Work>) -> anyhow::Result<Workers> {
        let _lock = desk.store.retire_predecessors().await?;
        upkeep::heartbeat(&desk).await?;
        let learned = upkeep::learn(&desk, (0, 0)).await?;
        let (mut loops, turns) = (JoinSet::new(), TaskTracker::new());
        loops.spawn(dispatch(desk.clone(), claimed, turns.clone()));
        loops.spawn(upkeep::keep_leases(desk.clone()));
        loops.spawn(upkeep::fire_timers(desk.clone()));
        loops.spawn(upkeep::keep_learning(desk.clone(), learned));
        loops.spawn(upkeep::tidy(desk.clone()));
        for (name, settings) in &desk.settings.webhooks {
            loops.spawn(outbox::run(desk.clone(), name.clone(), webhook::Sender::new(settings)?, turns.clone()));
        }
        if let Some(settings) = &desk.settings.chatwoot {
            loops.spawn(outbox::run(
                desk.clone(),
                CHATWOOT.to_owned(),
                chatwoot::Sender::new(settings)?,
                turns.clone(),
            ));
        }
        Ok(Workers { desk, loops, turns, _lock })
    }

    /// Lets the turns under way finish, for up to `grace`.
    pub async fn drain(&self, grace: Duration) {
        self.turns.close();
        if tokio::time::timeout(grace, self.turns.wait()).await.is_err() {
            tracing::warn!(turns = self.turns.len(), "unfinished turns will resume from their journals");
        }
    }

    /// Stops, and leaves whatever is unfinished to the next process at once.
    pub async fn stop(mut self) {
        self.loops.shutdown().await;
        self.turns.wait().await;
        if let Err(error) = self.desk.store.retire(&self.desk.node).await {
            tracing::warn!(%error, "this process's leases will have to run out");
        }
    }
}

async fn dispatch(desk: Arc<Desk>, mut claimed: mpsc::UnboundedReceiver<Work>, turns: TaskTracker) {
    let places = Arc::new(Semaphore::new(desk.settings.limits.workers.min(Semaphore::MAX_PERMITS)));
    // Owned here, so that stopping this task stops them too.
    let mut running = JoinSet::new();
    loop {
        tokio::select! {
            Some(work) = claimed.recv() => {
                let (desk, places) = (desk.clone(), places.clone());
                running.spawn(turns.track_future(async move {
                    let _place = places.acquire().await;
                    desk.work(work).await;
                }));
            }
            Some(ended) = running.join_next() => {
                if ended.is_err() {
                    tracing::error!("a turn panicked; it will be taken up again");
                }
            }
            else => return,
        }
    }
}
