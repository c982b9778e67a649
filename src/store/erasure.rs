//! Erasing conversations.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{
    Dialect, Store, StoreError,
    sql::{Cell, cells, sql},
};
use crate::domain::{ConversationKey, Time};

const LONGEST_WAIT_FOR_READERS: Duration = Duration::from_secs(25);

/// A write that adds to one of these outside a commit first locks a row in an earlier one: a review its event, a
/// lane its delivery, search terms their place in the queue.
const TABLES: [&str; 15] = [
    "events",
    "journal",
    "receipts",
    "actions",
    "approvals",
    "drafts",
    "replay_notes",
    "artifacts",
    "corrections",
    "reviews",
    "unanswered_questions",
    "deliveries",
    "lanes",
    "unindexed",
    "search_terms",
];

impl Store {
    /// Removes all of each conversation but its `once_per` hashes and its part in the statistics. One that is given
    /// with a revision goes only if it has not changed since. Tells how many went.
    pub async fn erase(&self, chosen: &[(ConversationKey, Option<i64>)]) -> Result<u64, StoreError> {
        let rows: Vec<_> = chosen.iter().map(|(key, revision)| cells![*key, Cell::Number(*revision)]).collect();
        // Its own row goes first. That waits for a commit under way, and makes every later one stale.
        let text = "DELETE FROM conversations WHERE key IN (SELECT column1 FROM (?) AS chosen)
                    AND EXISTS (SELECT 1 FROM (?) AS chosen WHERE column1 = key AND COALESCE(column2, revision) = revision)";
        let mut statements = vec![sql!(text, rows.clone(), rows.clone())];
        for table in TABLES {
            let text = format!(
                "DELETE FROM {table} WHERE conversation IN (SELECT column1 FROM (?) AS chosen
                 WHERE NOT EXISTS (SELECT 1 FROM conversations WHERE conversations.key = column1))"
            );
            statements.push(sql!(text, rows.clone()));
        }
        Ok(self.transact(statements).await?[0])
    }

    pub async fn note_erasure(&self, id_hash: &str, now: Time) -> Result<(), StoreError> {
        let text = "INSERT INTO erasures (id_hash, erased_at) VALUES (?, ?)
                    ON CONFLICT (id_hash) DO UPDATE SET erased_at = excluded.erased_at";
        self.write(sql!(text, id_hash, now)).await.map(drop)
    }

    pub async fn was_erased(&self, id_hash: &str) -> Result<bool, StoreError> {
        Ok(!self.rows(sql!("SELECT id_hash FROM erasures WHERE id_hash = ?", id_hash)).await?.is_empty())
    }

    pub async fn forget_erasures(&self, before: Time) -> Result<(), StoreError> {
        self.write(sql!("DELETE FROM erasures WHERE erased_at < ?", before)).await.map(drop)
    }

    /// Erased text would otherwise linger in SQLite's write-ahead log, which cannot be emptied under a reader.
    pub async fn flush_erasures(&self) -> Result<(), StoreError> {
        let deadline = Instant::now() + LONGEST_WAIT_FOR_READERS;
        // `TRUNCATE` holds writes up while it waits for readers, so `PASSIVE` first shows that none is behind.
        while self.dialect == Dialect::Sqlite
            && !(self.checkpoint("PASSIVE").await? && self.checkpoint("TRUNCATE").await?)
        {
            if Instant::now() > deadline {
                tracing::warn!("a long reader keeps erased text in the write-ahead log until the next erasure");
                break;
            }
            sleep(Duration::from_millis(20)).await;
        }
        Ok(())
    }

    /// Tells whether the whole log reached the database file.
    async fn checkpoint(&self, mode: &str) -> Result<bool, StoreError> {
        let rows = self.rows(sql!(format!("PRAGMA wal_checkpoint({mode})"))).await?;
        let Some(row) = rows.first() else { return Ok(false) };
        let (busy, frames, copied): (i64, i64, i64) = (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
        Ok(busy == 0 && frames == copied)
    }
}
