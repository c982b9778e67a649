//! Leases, timers, queues and named values.

use std::{fs::File, time::Duration};

use super::{Store, StoreError, sql::sql};
use crate::domain::{ConversationId, ConversationKey, NodeId, Time};

impl Store {
    pub async fn heartbeat(&self, node: &NodeId, alive_until: Time) -> Result<(), StoreError> {
        let renew = "INSERT INTO nodes (id, alive_until) VALUES (?, ?)
                     ON CONFLICT (id) DO UPDATE SET alive_until = excluded.alive_until";
        self.write_urgently(sql!(renew, node, alive_until)).await
    }

    pub async fn forget_dead_nodes(&self, since: Time) -> Result<(), StoreError> {
        self.write(sql!("DELETE FROM nodes WHERE alive_until < ?", since)).await.map(drop)
    }

    /// Gives up this process's leases at once.
    pub async fn retire(&self, node: &NodeId) -> Result<(), StoreError> {
        self.write(sql!("DELETE FROM nodes WHERE id = ?", node)).await.map(drop)
    }

    /// If no other server has this SQLite file, every lease in it is a dead process's, and need not run out first.
    /// The lock that this gives says that this process has the file, for as long as it is kept.
    pub async fn retire_predecessors(&self) -> anyhow::Result<Option<File>> {
        let Some(file) = &self.file else { return Ok(None) };
        let lock = File::create(file.with_added_extension("lock"))?;
        if lock.try_lock().is_ok() {
            self.write(sql!("DELETE FROM nodes")).await?;
            lock.unlock()?;
        }
        // Without the lock, the next server to start takes this one's leases, as if this one had crashed.
        Ok(lock.try_lock_shared().is_ok().then_some(lock))
    }

    /// Ids and holders of conversations whose lease is held by a process that is no longer alive.
    pub async fn orphans(&self, now: Time, limit: usize) -> Result<Vec<(ConversationId, NodeId)>, StoreError> {
        let text = "SELECT id, lease FROM conversations WHERE lease IS NOT NULL
                    AND lease NOT IN (SELECT id FROM nodes WHERE alive_until >= ?) LIMIT ?";
        let rows = self.rows(sql!(text, now, limit)).await?;
        rows.iter().map(|row| Ok((row.try_get::<String>(0)?.into(), row.try_get::<String>(1)?.into()))).collect()
    }

    pub async fn leased_to(&self, node: &NodeId) -> Result<Vec<ConversationId>, StoreError> {
        self.texts(sql!("SELECT id FROM conversations WHERE lease = ?", node)).await
    }

    pub async fn due(&self, now: Time, limit: usize) -> Result<Vec<ConversationId>, StoreError> {
        self.texts(sql!("SELECT id FROM conversations WHERE due_at <= ? ORDER BY due_at LIMIT ?", now, limit)).await
    }

    /// Keys and revisions of conversations in which nobody waits, last changed before `before`.
    pub async fn unchanged_since(
        &self,
        before: Time,
        after_key: ConversationKey,
        limit: usize,
    ) -> Result<Vec<(ConversationKey, i64)>, StoreError> {
        let text = "SELECT key, revision FROM conversations WHERE key > ? AND key < ? AND updated_at < ?
                    AND waiting_since IS NULL AND lease IS NULL ORDER BY key LIMIT ?";
        let query = sql!(text, after_key, ConversationKey::new(before, 0), before, limit);
        self.rows(query).await?.iter().map(|row| Ok((ConversationKey(row.try_get(0)?), row.try_get(1)?))).collect()
    }

    /// How many conversations have work under way, and since when the oldest has waited.
    pub async fn backlog(&self) -> Result<(i64, Option<Time>), StoreError> {
        let rows =
            self.rows(sql!("SELECT COUNT(*), MIN(waiting_since) FROM conversations WHERE lease IS NOT NULL")).await?;
        rows.first().map_or(Ok((0, None)), |row| Ok((row.try_get(0)?, row.try_get::<Option<i64>>(1)?.map(Time))))
    }

    /// Since when the customer who has waited longest for a person, an approval or an outside bot has done so.
    pub async fn longest_wait(&self) -> Result<Option<Time>, StoreError> {
        let text = "SELECT waiting_since FROM conversations WHERE waiting_since IS NOT NULL AND status <> 'working'
                    ORDER BY waiting_since LIMIT 1";
        Ok(self.rows(sql!(text)).await?.first().map(|row| row.try_get(0).map(Time)).transpose()?)
    }

    /// Sets the timers of up to `limit` resolved conversations, so that each is looked at no later than `after` its
    /// last change. Gives the last one's key.
    pub async fn schedule_closing(
        &self,
        after: Duration,
        after_key: ConversationKey,
        limit: usize,
    ) -> Result<Option<ConversationKey>, StoreError> {
        let text = "SELECT key FROM conversations WHERE status = 'resolved' AND key > ? ORDER BY key LIMIT ?";
        let rows = self.rows(sql!(text, after_key, limit)).await?;
        let Some(last_key) = rows.last().map(|row| row.try_get(0).map(ConversationKey)).transpose()? else {
            return Ok(None);
        };
        // It locks the rows in the order in which commits do.
        let text = format!(
            "UPDATE conversations SET due_at = updated_at + ? WHERE key IN (SELECT key FROM conversations
             WHERE status = 'resolved' AND key > ? AND key <= ? AND (due_at IS NULL OR due_at > updated_at + ?)
             ORDER BY key {})",
            self.dialect.locking("FOR UPDATE")
        );
        self.write(sql!(text, after, after_key, last_key, after)).await?;
        Ok(Some(last_key))
    }

    pub async fn count_by_status(&self) -> Result<Vec<(String, i64)>, StoreError> {
        let rows = self.rows(sql!("SELECT status, COUNT(*) FROM conversations GROUP BY status")).await?;
        rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
    }

    pub async fn value(&self, name: &str) -> Result<Option<String>, StoreError> {
        Ok(self.texts(sql!("SELECT value FROM named_values WHERE name = ?", name)).await?.pop())
    }

    pub async fn set_value(&self, name: &str, value: String) -> Result<(), StoreError> {
        let text = "INSERT INTO named_values (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value";
        self.write(sql!(text, name, value)).await.map(drop)
    }

    /// The stored value, which is `first` if there was none.
    pub async fn value_or(&self, name: &str, first: String) -> Result<String, StoreError> {
        let text = "INSERT INTO named_values (name, value) VALUES (?, ?) ON CONFLICT DO NOTHING";
        self.write(sql!(text, name, first.as_str())).await?;
        Ok(self.value(name).await?.unwrap_or(first))
    }
}
