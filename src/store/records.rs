//! Reading what commits recorded.

use serde::de::DeserializeOwned;
use sqlx::Row;

use super::{
    Cursor, Page, Store, Stored, Window,
    sql::{Sql, json, sql},
};
use crate::domain::{Action, Approval, Artifact, Correction, Entry, Event, Receipt, parse_id};

/// A record that is kept by its conversation and its number there.
pub trait Record: DeserializeOwned {
    const TABLE: &'static str;
    const PREFIX: &'static str;
}

macro_rules! records {
    ($($record:ty: $table:literal $prefix:literal,)*) => {$(
        impl Record for $record {
            const TABLE: &'static str = $table;
            const PREFIX: &'static str = $prefix;
        }
    )*};
}

records! {
    Action: "actions" "act_",
    Approval: "approvals" "apr_",
    Artifact: "artifacts" "art_",
    Correction: "corrections" "cor_",
}

fn events_of(key: i64, types: &[&str]) -> Sql {
    let mut query = sql!("SELECT body, number, conversation FROM events WHERE conversation = ?", key);
    for (index, name) in types.iter().enumerate() {
        query.push(sql!(if index == 0 { " AND type IN (?" } else { ", ?" }, *name));
    }
    query.push(sql!(if types.is_empty() { "" } else { ")" }));
    query
}

impl Store {
    pub async fn record<T: Record>(&self, id: &str) -> Stored<Option<T>> {
        let Some((key, number)) = parse_id(id).filter(|_| id.starts_with(T::PREFIX)) else { return Ok(None) };
        self.one(sql!(format!("SELECT body FROM {} WHERE conversation = ? AND number = ?", T::TABLE), key, number))
            .await
    }

    /// Oldest conversation first.
    pub async fn records<T: Record>(&self, key: Option<i64>, state: Option<&str>, window: Window) -> Stored<Page<T>> {
        let Cursor(after_key, after_number) = window.after.unwrap_or_default();
        let text = format!("SELECT body, conversation, number FROM {} WHERE (conversation, number) > (?, ?)", T::TABLE);
        let mut query = sql!(text, after_key, after_number);
        if let Some(key) = key {
            query.push(sql!(" AND conversation = ?", key));
        }
        if let Some(state) = state {
            query.push(sql!(" AND state = ?", state));
        }
        query.push(sql!(" ORDER BY conversation, number"));
        self.page(query, window).await
    }

    /// A conversation's events of these types, or of every type if none is named.
    pub async fn events(&self, key: i64, types: &[&str], window: Window) -> Stored<Page<Event>> {
        let mut query = events_of(key, types);
        query.push(sql!(" AND number > ? ORDER BY number", window.after.unwrap_or_default().0));
        self.page(query, window).await
    }

    /// The last `limit` of them from the number `since` on, oldest first.
    pub async fn last_events(&self, key: i64, types: &[&str], since: i64, limit: usize) -> Stored<Vec<Event>> {
        let mut query = events_of(key, types);
        query.push(sql!(" AND number >= ? ORDER BY number DESC LIMIT ?", since, limit));
        Ok(self.all(query).await?.into_iter().rev().collect())
    }

    /// Every conversation's events, with their positions, in the order in which they were committed.
    pub async fn feed(&self, after: i64, limit: usize) -> Stored<Vec<(i64, Event)>> {
        let query =
            sql!("SELECT body, position FROM events WHERE position > ? ORDER BY position LIMIT ?", after, limit);
        self.rows(query).await?.iter().map(|row| Ok((row.try_get(1)?, json(row)?))).collect()
    }

    pub async fn feed_end(&self) -> Stored<i64> {
        let rows = self.rows(sql!("SELECT position FROM events ORDER BY position DESC LIMIT 1")).await?;
        Ok(rows.first().map(|row| row.try_get(0)).transpose()?.unwrap_or(0))
    }

    pub async fn journal(&self, key: i64, from: i64, until: i64) -> Stored<Vec<Entry>> {
        let text = "SELECT body FROM journal WHERE conversation = ? AND number >= ? AND number < ? ORDER BY number";
        self.all(sql!(text, key, from, until)).await
    }

    pub async fn receipt(&self, key: i64, name: &str) -> Stored<Option<Receipt>> {
        let query = sql!("SELECT fingerprint, number FROM receipts WHERE conversation = ? AND key = ?", key, name);
        let rows = self.rows(query).await?;
        let receipt = rows
            .first()
            .map(|row| Ok(Receipt { key: name.to_owned(), fingerprint: row.try_get(0)?, number: row.try_get(1)? }));
        receipt.transpose()
    }

    pub async fn corrections(&self) -> Stored<Vec<Correction>> {
        self.all(sql!("SELECT body FROM corrections ORDER BY conversation, number")).await
    }

    /// Changes whenever the set of corrections does, and is cheap enough to poll.
    pub async fn corrections_mark(&self) -> Stored<(i64, i64)> {
        let text =
            "SELECT COUNT(*), CAST(COALESCE(SUM(conversation % 1000000007 + number), 0) AS BIGINT) FROM corrections";
        let rows = self.rows(sql!(text)).await?;
        rows.first().map_or(Ok((0, 0)), |row| Ok((row.try_get(0)?, row.try_get(1)?)))
    }

    pub async fn remove_correction(&self, id: &str) -> Stored<bool> {
        let Some((key, number)) = parse_id(id).filter(|_| id.starts_with(Correction::PREFIX)) else { return Ok(false) };
        Ok(self.write(vec![sql!("DELETE FROM corrections WHERE conversation = ? AND number = ?", key, number)]).await?
            > 0)
    }
}
