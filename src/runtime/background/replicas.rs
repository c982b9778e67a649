//! Keeps this process and the other replicas aware of each other's changes.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;

use crate::{
    runtime::{desk::Desk, unannounced::Unannounced},
    store::StoreError,
};

/// On a busy desk, one announcement then tells of many commits.
const BETWEEN_ANNOUNCEMENTS: Duration = Duration::from_millis(25);
const BEFORE_LISTENING_AGAIN: Duration = Duration::from_secs(1);
const BETWEEN_FOLDS: Duration = Duration::from_secs(5);

pub(super) async fn keep_announcing(desk: Arc<Desk>, unannounced: Arc<Unannounced>) {
    loop {
        unannounced.until_added().await;
        announce(&desk).await;
        sleep(BETWEEN_ANNOUNCEMENTS).await;
    }
}

pub(super) async fn announce(desk: &Desk) {
    if let Some(announcement) = desk.unannounced.as_ref().and_then(|unannounced| unannounced.take(&desk.node))
        && let Err(error) = desk.store.announce(announcement).await
    {
        tracing::warn!(%error, "the other replicas will learn of some changes late");
    }
}

pub(super) async fn keep_listening(desk: Arc<Desk>) {
    loop {
        if let Err(error) = listen(&desk).await {
            tracing::warn!(%error, "the other replicas cannot be heard, so their changes show late");
        }
        sleep(BEFORE_LISTENING_AGAIN).await;
    }
}

async fn listen(desk: &Desk) -> Result<(), StoreError> {
    let mut listener = desk.store.listen().await?;
    // Anything may have changed while nobody listened.
    look_at_everything(desk).await?;
    loop {
        let announcements = listener.next().await?;
        let mut conversations = Vec::new();
        for announcement in announcements.into_iter().filter(|announcement| announcement.from != desk.node) {
            conversations.extend(announcement.conversations);
            if announcement.rulings {
                desk.rulings_changed.notify_one();
            }
        }
        if !conversations.is_empty() {
            desk.feed_changed.notify_one();
            desk.refresh(&desk.slots.held_among(&conversations)).await?;
        }
    }
}

/// The safety net: for an announcement that was lost, for what retention erases, and for a second server on SQLite.
pub(super) async fn keep_looking(desk: Arc<Desk>) {
    loop {
        sleep(desk.slow_poll()).await;
        let _the_heartbeat_reports_a_database_that_is_down = look_at_everything(&desk).await;
    }
}

async fn look_at_everything(desk: &Desk) -> Result<(), StoreError> {
    desk.feed_changed.notify_one();
    desk.refresh(&desk.slots.all_held()).await
}

pub(super) async fn keep_folding_tallies(desk: Arc<Desk>) {
    loop {
        sleep(BETWEEN_FOLDS).await;
        if let Err(error) = desk.store.fold_new_tallies().await {
            tracing::warn!(%error, "the latest statistics could not be folded into their hours");
        }
    }
}
