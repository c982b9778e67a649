//! How replicas tell each other what has changed: `NOTIFY` and `LISTEN`.
//!
//! An announcement is sent after its commits and not within them, because transactions that notify take turns to
//! commit. So one can be lost, and whoever listens must also look for themselves now and then.

use std::time::Duration;

use futures_util::FutureExt;
use serde::{Deserialize, Serialize};
use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};
use tokio::time::timeout;

use crate::{
    domain::{ConversationId, NodeId},
    store::{
        Store, StoreError,
        pool::{LONGEST_SILENCE, silent},
        sql::sql,
        writing::Writer,
    },
};

const CHANNEL: &str = "baton";
/// PostgreSQL takes payloads of under 8,000 bytes.
const MOST_BYTES_OF_IDS: usize = 7_800;
const MOST_AT_ONCE: usize = 256;
/// After this long with no announcement, the connection is asked whether it is still there.
const QUIET_FOR: Duration = Duration::from_secs(20);

#[derive(Serialize, Deserialize)]
pub struct Announcement {
    pub from: NodeId,
    /// Those that were changed or erased.
    pub conversations: Vec<ConversationId>,
    /// Whether a correction or a review was added or removed.
    pub rulings: bool,
}

pub struct Listener(PgListener);

impl Store {
    pub async fn announce(&self, announcement: Announcement) -> Result<(), StoreError> {
        let payloads = payloads(announcement)?.into_iter().map(|payload| vec![payload.into()]).collect::<Vec<_>>();
        self.rows(sql!("SELECT pg_notify(?, column1) FROM (?) AS given", CHANNEL, payloads)).await.map(drop)
    }

    pub async fn listen(&self) -> Result<Listener, StoreError> {
        let Writer::Postgres(writer) = &self.writer else {
            return Err(StoreError::Database("it has no replicas to listen to".to_owned()));
        };
        Ok(timeout(LONGEST_SILENCE, Listener::connect(writer.options.clone())).await.map_err(|_| silent())??)
    }
}

/// One, or as many as its conversations need.
fn payloads(mut announcement: Announcement) -> serde_json::Result<Vec<String>> {
    let (mut payloads, mut bytes) = (Vec::new(), 0);
    for id in std::mem::take(&mut announcement.conversations) {
        let its_bytes = serde_json::to_string(&id)?.len() + 1;
        if bytes + its_bytes > MOST_BYTES_OF_IDS {
            payloads.push(serde_json::to_string(&announcement)?);
            announcement.conversations.clear();
            bytes = 0;
        }
        announcement.conversations.push(id);
        bytes += its_bytes;
    }
    payloads.push(serde_json::to_string(&announcement)?);
    Ok(payloads)
}

impl Listener {
    async fn connect(options: PgConnectOptions) -> sqlx::Result<Listener> {
        let pool = PgPoolOptions::new().max_connections(1).max_lifetime(None).idle_timeout(None);
        let mut listener = PgListener::connect_with(&pool.connect_lazy_with(options)).await?;
        // The caller must learn of a break, since announcements were lost in it.
        listener.eager_reconnect(false);
        listener.listen(CHANNEL).await?;
        Ok(Listener(listener))
    }

    /// Waits for one, and gives it with all that have arrived behind it. After an error, some may have been missed,
    /// and a new listener is needed.
    pub async fn next(&mut self) -> Result<Vec<Announcement>, StoreError> {
        let mut announcements = vec![self.next_one().await?];
        while announcements.len() < MOST_AT_ONCE
            && let Some(arrived) = self.next_one().now_or_never()
        {
            announcements.push(arrived?);
        }
        Ok(announcements)
    }

    async fn next_one(&mut self) -> Result<Announcement, StoreError> {
        loop {
            let Ok(received) = timeout(QUIET_FOR, self.0.try_recv()).await else {
                timeout(LONGEST_SILENCE, sqlx::raw_sql("").execute(&mut self.0)).await.map_err(|_| silent())??;
                continue;
            };
            let notification = received?.ok_or_else(|| StoreError::Database("the connection was lost".to_owned()))?;
            // Another program may use a channel of the same name.
            if let Ok(announcement) = serde_json::from_str(notification.payload()) {
                return Ok(announcement);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_long_ids_are_spread_over_payloads_that_postgres_takes() {
        let ids: Vec<ConversationId> = (0..500).map(|number| format!("{}{number}", "\"é".repeat(60)).into()).collect();
        let payloads =
            payloads(Announcement { from: "abcdef012345".into(), conversations: ids.clone(), rulings: true });
        let payloads = payloads.unwrap();
        assert!(payloads.iter().all(|payload| payload.len() < 8_000));
        let read =
            payloads.iter().flat_map(|payload| serde_json::from_str::<Announcement>(payload).unwrap().conversations);
        assert_eq!(read.collect::<Vec<_>>(), ids);
    }
}
