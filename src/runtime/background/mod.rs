//! Everything that runs in the background.

pub(super) mod learning;
mod leases;
mod replicas;
mod supervisor;
mod upkeep;

use std::{collections::HashSet, fs::File, sync::Arc, time::Duration};

use tokio::{
    sync::{Mutex, Notify, Semaphore, mpsc},
    task::JoinSet,
};
use tokio_util::task::TaskTracker;

use self::supervisor::supervise;
use super::{
    desk::{Desk, Work},
    feed,
    outbox::sending,
    search,
};

/// A few corrections are learned within this, and then count from the first request. A start does not wait for more.
const PATIENCE_WITH_CORRECTIONS: Duration = Duration::from_millis(250);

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
        leases::heartbeat(&desk).await?;
        let mut workers = Workers { desk, loops: JoinSet::new(), turns: TaskTracker::new(), _lock };
        let (claimed, turns) = (Arc::new(Mutex::new(claimed)), workers.turns.clone());
        workers.keep_running("turns", move |desk| dispatch(desk, claimed.clone(), turns.clone()));
        workers.keep_running("leases", leases::keep_leases);
        workers.keep_running("timers", upkeep::fire_timers);
        workers.keep_running("tidying", upkeep::tidy);
        workers.keep_running("indexing", search::keep_indexing);
        workers.keep_running("feed", feed::keep_finding_the_end);
        workers.keep_running("looking", replicas::keep_looking);
        if let Some(unannounced) = workers.desk.unannounced.clone() {
            workers.keep_running("announcing", move |desk| replicas::keep_announcing(desk, unannounced.clone()));
            workers.keep_running("listening", replicas::keep_listening);
            workers.keep_running("folding", replicas::keep_folding_tallies);
        }
        let in_flight = workers.turns.clone();
        workers.keep_running("deliveries", move |desk| keep_delivering(desk, in_flight.clone()));
        let caught_up = Arc::new(Notify::new());
        let signal = caught_up.clone();
        workers.keep_running("learning", move |desk| learning::keep_learning(desk, signal.clone()));
        let _or_it_goes_on_meanwhile = tokio::time::timeout(PATIENCE_WITH_CORRECTIONS, caught_up.notified()).await;
        Ok(workers)
    }

    /// Runs a task that is meant never to end, until the workers stop. If it ends or panics, it is started again.
    pub fn keep_running<F>(&mut self, name: &str, task: impl Fn(Arc<Desk>) -> F + Send + Sync + 'static)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let desk = self.desk.clone();
        self.loops.spawn(supervise(name.to_owned(), move || task(desk.clone())));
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
        replicas::announce(&self.desk).await;
        if let Err(error) = self.desk.store.retire(&self.desk.node).await {
            tracing::warn!(%error, "this process's leases will have to run out");
        }
    }
}

async fn dispatch(desk: Arc<Desk>, claimed: Arc<Mutex<mpsc::UnboundedReceiver<Work>>>, turns: TaskTracker) {
    let mut claimed = claimed.lock().await;
    let (mut most, mut places) = (0, Arc::new(Semaphore::new(0)));
    // Owned here, so that stopping this task stops them too.
    let mut running = JoinSet::new();
    loop {
        tokio::select! {
            Some(mut work) = claimed.recv() => {
                let limit = desk.settings().limits.workers.min(Semaphore::MAX_PERMITS);
                if limit != most {
                    (most, places) = (limit, Arc::new(Semaphore::new(limit)));
                }
                let (desk, places) = (desk.clone(), places.clone());
                running.spawn(turns.track_future(async move {
                    let _place = places.acquire().await;
                    desk.work(&mut work).await;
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

/// Starts a loop for each endpoint, when a desk first has it.
async fn keep_delivering(desk: Arc<Desk>, in_flight: TaskTracker) {
    let (mut reloads, mut started, mut loops) = (desk.edition.subscribe(), HashSet::new(), JoinSet::new());
    loop {
        for endpoint in desk.edition().endpoints().into_iter().map(str::to_owned) {
            if started.insert(endpoint.clone()) {
                let (name, desk, in_flight) = (format!("deliveries to {endpoint}"), desk.clone(), in_flight.clone());
                loops.spawn(supervise(name, move || sending::run(desk.clone(), endpoint.clone(), in_flight.clone())));
            }
        }
        let _the_desk_outlives_this = reloads.changed().await;
    }
}
