//! Reading and erasing conversations.

use std::time::Duration;

use sqlx::Row;
use tokio::time::{Instant, sleep};

use super::{
    Cursor, Dialect, Page, Store, StoreError, Window,
    sql::{Sql, sql},
};
use crate::domain::{ConversationId, ConversationKey, Priority, State, Status, Time};

const LONGEST_WAIT_FOR_READERS: Duration = Duration::from_secs(25);

#[derive(Default)]
pub struct ConversationFilter {
    pub owner: Option<String>,
    pub status: Option<Status>,
    pub priority: Option<Priority>,
    pub assignee: Option<String>,
    /// Only those that have an assignee, or only those that have none.
    pub is_assigned: Option<bool>,
    /// Only those that the search index has all of these for.
    pub terms: Vec<String>,
    /// Only those in which the customer waits, longest first. Otherwise all, newest first.
    pub waiting: bool,
}

impl Store {
    pub async fn state(&self, id: &ConversationId) -> Result<Option<State>, StoreError> {
        self.one(sql!("SELECT state FROM conversations WHERE id = ?", &**id)).await
    }

    pub async fn state_with_key(&self, key: ConversationKey) -> Result<Option<State>, StoreError> {
        self.one(sql!("SELECT state FROM conversations WHERE key = ?", key)).await
    }

    /// It works even where the state cannot be read.
    pub async fn key_of(&self, id: &ConversationId) -> Result<Option<ConversationKey>, StoreError> {
        let rows = self.rows(sql!("SELECT key FROM conversations WHERE id = ?", &**id)).await?;
        Ok(rows.first().map(|row| row.try_get(0).map(ConversationKey)).transpose()?)
    }

    /// Those whose keys are from the one up to the other, oldest first.
    pub async fn ids_between(
        &self,
        from: ConversationKey,
        before: ConversationKey,
    ) -> Result<Vec<ConversationId>, StoreError> {
        self.texts(sql!("SELECT id FROM conversations WHERE key >= ? AND key < ? ORDER BY key", from, before)).await
    }

    /// The name of everyone who owns a conversation.
    pub async fn owners(&self) -> Result<Vec<String>, StoreError> {
        self.texts(sql!("SELECT DISTINCT owner FROM conversations WHERE owner IS NOT NULL")).await
    }

    pub async fn conversations(&self, filter: &ConversationFilter, window: Window) -> Result<Page<State>, StoreError> {
        let mut conditions = sql!("");
        let wanted = [
            ("owner", filter.owner.as_deref()),
            ("status", filter.status.map(Into::into)),
            ("priority", filter.priority.map(Into::into)),
            ("assignee", filter.assignee.as_deref()),
        ];
        for (column, value) in wanted.into_iter().filter(|(_, value)| value.is_some()) {
            conditions.push(sql!(format!(" AND {column} = ?"), value));
        }
        if let Some(is_assigned) = filter.is_assigned {
            conditions.push(sql!(if is_assigned { " AND assignee IS NOT NULL" } else { " AND assignee IS NULL" }));
        }
        if !filter.terms.is_empty() {
            if self.dialect == Dialect::Sqlite && !filter.waiting && conditions.text.is_empty() {
                return self.newest_in_sqlite(&filter.terms, window).await;
            }
            conditions.push(self.has_terms(&filter.terms).await?);
        }
        let mut query = if filter.waiting {
            let Cursor(since, key) = window.after.unwrap_or_default();
            sql!(
                "SELECT state, waiting_since, key FROM conversations
                 WHERE waiting_since IS NOT NULL AND (waiting_since, key) > (?, ?)",
                since,
                key
            )
        } else {
            sql!("SELECT state, key, key FROM conversations WHERE key < ?", window.after.map_or(i64::MAX, |at| at.0))
        };
        query.push(conditions);
        query.push(sql!(if filter.waiting { " ORDER BY 2, 3" } else { " ORDER BY 2 DESC" }));
        self.page(query, window).await
    }

    /// Removes all of a conversation but its `once_per` hashes and its part in the statistics. With `revision`,
    /// only if it has not changed since.
    pub async fn erase(&self, key: ConversationKey, revision: Option<i64>) -> Result<bool, StoreError> {
        let chosen = || match revision {
            Some(revision) => sql!("SELECT key FROM conversations WHERE key = ? AND revision = ?)", key, revision),
            None => sql!("SELECT key FROM conversations WHERE key = ?)", key),
        };
        let delete = |table: &str, column: &str| -> Sql {
            let mut statement = sql!(format!("DELETE FROM {table} WHERE {column} IN ("));
            statement.push(chosen());
            statement
        };
        let tables = [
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
        let statements = tables.map(|table| delete(table, "conversation")).into_iter();
        Ok(self.write(statements.chain([delete("conversations", "key")]).collect()).await? > 0)
    }

    pub async fn note_erasure(&self, id_hash: &str, now: Time) -> Result<(), StoreError> {
        let text = "INSERT INTO erasures (id_hash, erased_at) VALUES (?, ?)
                    ON CONFLICT (id_hash) DO UPDATE SET erased_at = excluded.erased_at";
        self.write(vec![sql!(text, id_hash, now)]).await.map(drop)
    }

    pub async fn was_erased(&self, id_hash: &str) -> Result<bool, StoreError> {
        Ok(!self.rows(sql!("SELECT id_hash FROM erasures WHERE id_hash = ?", id_hash)).await?.is_empty())
    }

    pub async fn forget_erasures(&self, before: Time) -> Result<(), StoreError> {
        self.write(vec![sql!("DELETE FROM erasures WHERE erased_at < ?", before)]).await.map(drop)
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
