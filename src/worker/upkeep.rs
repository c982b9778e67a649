//! Periodic work. Every replica does all of it; the revision check makes doing it twice harmless.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep, timeout};

use crate::{
    desk::{Desk, DeskError, Served},
    store::Stored,
};

const HEARTBEAT: Duration = Duration::from_secs(1);
const LEASE: Duration = Duration::from_secs(8);
/// After an outage of the database, living replicas get this long to say that they are alive.
const BEATS_BEFORE_RECLAIMING: u32 = 3;
const TIMER_TICK: Duration = Duration::from_millis(200);
const TIDY_EVERY: Duration = Duration::from_secs(60);
const BATCH: usize = 512;

/// Tells whether every one of them worked.
async fn for_all<T, F: Future<Output = Served<()>>>(items: Vec<T>, task: impl FnMut(T) -> F) -> bool {
    let outcomes: Vec<_> = stream::iter(items).map(task).buffer_unordered(64).collect().await;
    let mut errors =
        outcomes.into_iter().filter_map(Result::err).filter(|error| !matches!(error, DeskError::NotFound(_)));
    errors.next().inspect(|error| tracing::warn!(%error, "upkeep failed for a conversation")).is_none()
}

pub(super) async fn heartbeat(desk: &Desk) -> Stored<()> {
    let now = desk.now();
    desk.store.heartbeat(&desk.node, now, now + LEASE).await
}

pub(super) async fn keep_leases(desk: Arc<Desk>) {
    let mut beats_to_wait = 0;
    loop {
        let began = Instant::now();
        let beat = heartbeat(&desk).await;
        // A beat that outlasts an outage succeeds, but the other replicas' were held up just as long.
        if began.elapsed() > LEASE / 2 {
            beats_to_wait = BEATS_BEFORE_RECLAIMING;
        }
        let outcome = match beat {
            Ok(()) if beats_to_wait == 0 => reclaim(&desk).await,
            other => other.map(|()| false),
        };
        beats_to_wait = outcome.as_ref().map_or(BEATS_BEFORE_RECLAIMING, |_| beats_to_wait.saturating_sub(1));
        if !outcome.inspect_err(|error| tracing::warn!(%error, "the heartbeat failed")).unwrap_or(false) {
            sleep(HEARTBEAT).await;
        }
    }
}

/// Takes up dead processes' work, and any of our own that has no worker. Tells whether there may be more.
async fn reclaim(desk: &Desk) -> Stored<bool> {
    desk.store.free_orphaned_lanes(desk.now()).await?;
    let mut leases = desk.store.orphans(desk.now(), BATCH).await?;
    let more = leases.len() == BATCH;
    leases.extend(desk.store.leased_to(&desk.node).await?.into_iter().map(|id| (id, desk.node.clone())));
    Ok(for_all(leases, |(id, holder)| async move { desk.reclaim(&id, &holder).await }).await && more)
}

pub(super) async fn fire_timers(desk: Arc<Desk>) {
    let desk = &*desk;
    loop {
        // The heartbeat reports a database that is down.
        let due = desk.store.due(desk.now(), BATCH).await.unwrap_or_default();
        let more = due.len() == BATCH;
        if !(for_all(due, |id| async move { desk.fire_timers(&id).await }).await && more) {
            sleep(TIMER_TICK).await;
        }
    }
}

/// Teaches triage the stored corrections, unless they are those of `learned`.
pub(super) async fn learn(desk: &Desk, learned: (i64, i64)) -> Stored<(i64, i64)> {
    let mark = desk.store.corrections_mark().await?;
    if mark != learned {
        // A second correction of the same text replaces the first.
        let corrections = desk.store.corrections().await?.into_iter();
        let latest: BTreeMap<_, _> =
            corrections.map(|one| ((one.conversation_id.clone(), one.text.clone()), one)).collect();
        desk.triage.learn(latest.into_values().collect()).await;
    }
    Ok(mark)
}

pub(super) async fn keep_learning(desk: Arc<Desk>, mut learned: (i64, i64)) {
    loop {
        let _or_another_replica_may_have = timeout(HEARTBEAT, desk.corrections_changed.notified()).await;
        learned = learn(&desk, learned).await.unwrap_or(learned);
    }
}

pub(super) async fn tidy(desk: Arc<Desk>) {
    let retention = desk.settings.desk.retention.map(|span| span.0);
    loop {
        desk.forget_quiet_senders();
        if let Some(retention) = retention
            && let Err(error) = erase_older_than(&desk, retention).await
        {
            tracing::warn!(%error, "old conversations could not be erased");
        }
        sleep(retention.map_or(TIDY_EVERY, |retention| retention.clamp(TIMER_TICK, TIDY_EVERY))).await;
    }
}

async fn erase_older_than(desk: &Desk, retention: Duration) -> Stored<()> {
    let mut after_key = 0;
    loop {
        let old = desk.store.unchanged_since(desk.now().minus(retention), after_key, BATCH).await?;
        let Some(&(last_key, _)) = old.last() else { break };
        after_key = last_key;
        for_all(old, |(key, revision)| async move { Ok(desk.store.erase(key, Some(revision)).await.map(drop)?) }).await;
    }
    if after_key == 0 { Ok(()) } else { desk.store.flush_erasures().await }
}
