//! Periodic work. Every replica does all of it; the revision check makes doing it twice harmless.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use tokio::time::{sleep, timeout};

use crate::{
    domain::{ConversationKey, OwnerKind},
    runtime::{desk::Desk, error::DeskError, outbox::webhook},
    store::{ConversationFilter, StoreError, Window},
};

const TIMER_TICK: Duration = Duration::from_millis(200);
const TIDY_EVERY: Duration = Duration::from_secs(60);
pub(super) const BATCH: usize = 512;
const STATES_AT_ONCE: usize = 64;
const SURELY_DEAD_AFTER: Duration = Duration::from_hours(1);
const ERASED_AT_ONCE: usize = 64;

/// Tells whether every one of them worked.
pub(super) async fn for_all<T, F: Future<Output = Result<(), DeskError>>>(
    items: Vec<T>,
    task: impl FnMut(T) -> F,
) -> bool {
    let outcomes: Vec<_> = stream::iter(items).map(task).buffer_unordered(64).collect().await;
    let mut errors = outcomes.into_iter().filter_map(Result::err).filter(|error| !error.is_not_found());
    errors.next().inspect(|error| tracing::warn!(%error, "upkeep failed for a conversation")).is_none()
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

pub(super) async fn tidy(desk: Arc<Desk>) {
    let (mut reloads, mut has_followed_edits) = (desk.edition.subscribe(), false);
    loop {
        let retention = desk.settings().desk.retention.map(|span| span.0);
        if !has_followed_edits {
            let followed = follow_edits(&desk).await;
            let warn =
                |error: &DeskError| tracing::warn!(%error, "conversations could not be checked against the desk");
            has_followed_edits = followed.inspect_err(warn).is_ok();
        }
        desk.edition().mail_cap.retain_recent();
        if let Err(error) = delete_lapsed_keys(&desk).await {
            tracing::warn!(%error, "lapsed `once_per` keys could not be deleted");
        }
        if let Err(error) = desk.forget_old_erasures().await {
            tracing::warn!(%error, "old erasures could not be forgotten");
        }
        if let Err(error) = desk.store.forget_dead_nodes(desk.now().minus(SURELY_DEAD_AFTER)).await {
            tracing::warn!(%error, "processes that have died could not be forgotten");
        }
        if let Some(retention) = retention
            && let Err(error) = erase_older_than(&desk, retention).await
        {
            tracing::warn!(%error, "old conversations could not be erased");
        }
        let pause = retention.map_or(TIDY_EVERY, |retention| retention.clamp(TIMER_TICK, TIDY_EVERY));
        let was_reloaded = timeout(pause, reloads.changed()).await.is_ok();
        has_followed_edits &= !was_reloaded;
    }
}

/// After a start or a reload, the desk may be another than the one that the conversations were left by.
async fn follow_edits(desk: &Desk) -> Result<(), DeskError> {
    webhook::enable_those_with_a_new_url(desk).await?;
    replace_removed_owners(desk).await?;
    let Some(after) = desk.settings().desk.close_resolved_after else { return Ok(()) };
    let mut after_key = ConversationKey::default();
    while let Some(last_key) = desk.store.schedule_closing(after.0, after_key, BATCH).await? {
        after_key = last_key;
    }
    Ok(())
}

/// After an edit of the desk, nobody may be left with an owner that is gone. A worker's quiet conversations can wait
/// for their next message.
async fn replace_removed_owners(desk: &Desk) -> Result<(), DeskError> {
    let settings = desk.settings();
    let removed = desk.store.owners().await?.into_iter().filter(|name| !settings.specialists.contains_key(name));
    let of_removed = removed.map(|name| ConversationFilter { owner: Some(name), ..ConversationFilter::default() });
    // A name may also have stayed, and changed its kind.
    for filter in of_removed.chain([ConversationFilter { waiting: true, ..ConversationFilter::default() }]) {
        let mut window = Window { after: None, limit: STATES_AT_ONCE };
        loop {
            let page = desk.store.conversations(&filter, window).await?;
            for state in page.items {
                let Some(owner) = state.owner().filter(|owner| !settings.has_owner(owner)) else {
                    continue;
                };
                if owner.kind == OwnerKind::Human || state.waiting_since().is_some() {
                    desk.replace_removed_owner(&state.id).await?;
                }
            }
            let Some(next) = page.next else { break };
            window.after = Some(next);
        }
    }
    Ok(())
}

async fn delete_lapsed_keys(desk: &Desk) -> Result<(), StoreError> {
    while desk.store.delete_lapsed_once_keys(desk.now(), BATCH).await? == BATCH as u64 {}
    Ok(())
}

async fn erase_older_than(desk: &Desk, retention: Duration) -> Result<(), StoreError> {
    let mut after_key = ConversationKey::default();
    loop {
        let old = desk.store.unchanged_since(desk.now().minus(retention), after_key, ERASED_AT_ONCE).await?;
        let Some(&(last_key, _)) = old.last() else { break };
        after_key = last_key;
        let unless_changed: Vec<_> = old.into_iter().map(|(key, revision)| (key, Some(revision))).collect();
        desk.store.erase(&unless_changed).await?;
    }
    if after_key == ConversationKey::default() { Ok(()) } else { desk.store.flush_erasures().await }
}
