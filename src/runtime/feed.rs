//! The stream of the whole desk. One task finds how far it may be read, for all who follow it.

use std::{sync::Arc, time::Duration};

use tokio::{sync::watch, time::sleep};

use super::desk::Desk;
use crate::{domain::Event, store::StoreError};

/// On a busy desk, one look then serves many commits.
const BETWEEN_LOOKS: Duration = Duration::from_millis(10);

/// A place in the feed.
pub struct FeedCursor {
    after: i64,
    end: watch::Receiver<i64>,
}

impl Desk {
    /// With no position, it starts now.
    pub async fn follow_feed(&self, after: Option<i64>) -> Result<FeedCursor, StoreError> {
        let end = self.feed_end.subscribe();
        self.feed_changed.notify_one();
        let after = match after {
            Some(position) => position,
            None => self.store.feed_end().await?.position,
        };
        Ok(FeedCursor { after, end })
    }

    /// The next events, with their positions, once `cursor` is ready.
    pub async fn read_feed(&self, cursor: &mut FeedCursor, limit: usize) -> Result<Vec<(i64, Event)>, StoreError> {
        let end = cursor.after.max(*cursor.end.borrow());
        let events = self.store.feed(cursor.after, end, limit).await?;
        cursor.after = events.last().filter(|_| events.len() == limit).map_or(end, |(position, _)| *position);
        Ok(events)
    }
}

impl FeedCursor {
    /// Waits until there may be events after it.
    pub async fn until_ready(&mut self) {
        let _the_desk_outlives_this = self.end.wait_for(|end| *end > self.after).await;
    }
}

pub(super) async fn keep_finding_the_end(desk: Arc<Desk>) {
    loop {
        desk.feed_changed.notified().await;
        // After a failure, the slow poll signals again.
        if desk.feed_end.receiver_count() > 0
            && let Ok(end) = desk.store.feed_end().await
        {
            desk.feed_end.send_if_modified(|known| std::mem::replace(known, end.position) != end.position);
            // The commit in the way may fail, and then nothing would say that it has ended.
            if end.is_held_back {
                desk.feed_changed.notify_one();
            }
        }
        sleep(BETWEEN_LOOKS).await;
    }
}
