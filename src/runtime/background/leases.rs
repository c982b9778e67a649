//! Says that this process is alive, and takes up the work of those that are not.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::watch,
    time::{Instant, sleep},
};

use super::upkeep::{BATCH, for_all};
use crate::{domain::Time, runtime::desk::Desk, store::StoreError};

const HEARTBEAT: Duration = Duration::from_secs(1);
const LEASE: Duration = Duration::from_secs(8);
/// After an outage of the database, living replicas get this long to say that they are alive.
const BEATS_BEFORE_RECLAIMING: u32 = 3;

pub(super) async fn heartbeat(desk: &Desk) -> Result<(), StoreError> {
    desk.store.heartbeat(&desk.node, desk.now() + LEASE).await
}

/// Reclaiming can take long, so the heartbeat does not wait for it.
pub(super) async fn keep_leases(desk: Arc<Desk>) {
    let (steady_at, steady_beats) = watch::channel(Time::default());
    tokio::join!(keep_beating(&desk, steady_at), keep_reclaiming(&desk, steady_beats));
}

/// `steady_at` is the latest time at which every living replica had been able to renew its lease.
async fn keep_beating(desk: &Desk, steady_at: watch::Sender<Time>) {
    let mut beats_to_wait: u32 = 0;
    loop {
        let (began, now) = (Instant::now(), desk.now());
        let beat = heartbeat(desk).await.inspect_err(|error| tracing::warn!(%error, "the heartbeat failed"));
        // A beat that outlasts an outage succeeds, but the other replicas' were held up just as long.
        if beat.is_err() || began.elapsed() > LEASE / 2 {
            beats_to_wait = BEATS_BEFORE_RECLAIMING;
        } else if beats_to_wait > 0 {
            beats_to_wait -= 1;
        } else {
            steady_at.send_replace(now);
        }
        sleep(HEARTBEAT).await;
    }
}

async fn keep_reclaiming(desk: &Desk, mut steady_at: watch::Receiver<Time>) {
    while steady_at.changed().await.is_ok() {
        let now = *steady_at.borrow_and_update();
        match reclaim(desk, now).await {
            Ok(true) => steady_at.mark_changed(),
            Ok(false) => {}
            Err(error) => tracing::warn!(%error, "the leases of dead processes could not be looked for"),
        }
    }
}

/// Takes up dead processes' work, and any of our own that has no worker. Tells whether there may be more.
async fn reclaim(desk: &Desk, now: Time) -> Result<bool, StoreError> {
    desk.store.free_orphaned_lanes(now).await?;
    let mut leases = desk.store.orphans(now, BATCH).await?;
    let more = leases.len() == BATCH;
    leases.extend(desk.store.leased_to(&desk.node).await?.into_iter().map(|id| (id, desk.node.clone())));
    Ok(for_all(leases, |(id, holder)| async move { desk.reclaim(&id, &holder).await }).await && more)
}
