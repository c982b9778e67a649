//! Reading what commits recorded.

use serde::de::DeserializeOwned;

use super::{
    Cursor, Page, Store, StoreError, Window,
    sql::{Sql, sql},
};
use crate::domain::{
    Action, ActionId, Address, Approval, ApprovalId, Artifact, ArtifactId, ConversationKey, Correction, CorrectionId,
    Draft, DraftId, Entry, Event, Receipt, RecordId, ReplayNote, Review, ReviewId, UnansweredQuestion,
};

/// A record that is kept by its conversation and its number there.
pub trait Record: DeserializeOwned {
    type Id: RecordId;
    const TABLE: &'static str;
}

macro_rules! records {
    ($($record:ty: $id:ty, $table:literal;)*) => {$(
        impl Record for $record {
            type Id = $id;
            const TABLE: &'static str = $table;
        }
    )*};
}

records! {
    Action: ActionId, "actions";
    Approval: ApprovalId, "approvals";
    Artifact: ArtifactId, "artifacts";
    Correction: CorrectionId, "corrections";
    Draft: DraftId, "drafts";
    Review: ReviewId, "reviews";
}

fn events_of(key: ConversationKey, types: &[&str]) -> Sql {
    let mut query = sql!("SELECT body, number, conversation FROM events WHERE conversation = ?", key);
    for (index, name) in types.iter().enumerate() {
        query.push(sql!(if index == 0 { " AND type IN (?" } else { ", ?" }, *name));
    }
    query.push(sql!(if types.is_empty() { "" } else { ")" }));
    query
}

impl Store {
    pub async fn record<T: Record>(&self, id: &T::Id) -> Result<Option<T>, StoreError> {
        let Some(Address { key, number }) = id.own_address() else { return Ok(None) };
        self.one(sql!(format!("SELECT body FROM {} WHERE conversation = ? AND number = ?", T::TABLE), key, number))
            .await
    }

    /// Oldest conversation first.
    pub async fn records<T: Record>(
        &self,
        key: Option<ConversationKey>,
        state: Option<&str>,
        window: Window,
    ) -> Result<Page<T>, StoreError> {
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
    pub async fn events(
        &self,
        key: ConversationKey,
        types: &[&str],
        window: Window,
    ) -> Result<Page<Event>, StoreError> {
        let mut query = events_of(key, types);
        query.push(sql!(" AND number > ? ORDER BY number", window.after.unwrap_or_default().0));
        self.page(query, window).await
    }

    /// The last `limit` of them from the number `since` on, oldest first.
    pub async fn last_events(
        &self,
        key: ConversationKey,
        types: &[&str],
        since: i64,
        limit: usize,
    ) -> Result<Vec<Event>, StoreError> {
        let mut query = events_of(key, types);
        query.push(sql!(" AND number >= ? ORDER BY number DESC LIMIT ?", since, limit));
        Ok(self.all(query).await?.into_iter().rev().collect())
    }

    pub async fn journal(&self, key: ConversationKey, from: i64, until: i64) -> Result<Vec<Entry>, StoreError> {
        let text = "SELECT body FROM journal WHERE conversation = ? AND number >= ? AND number < ? ORDER BY number";
        self.all(sql!(text, key, from, until)).await
    }

    pub async fn replay_notes(&self, key: ConversationKey) -> Result<Vec<ReplayNote>, StoreError> {
        self.all(sql!("SELECT body FROM replay_notes WHERE conversation = ? ORDER BY number", key)).await
    }

    pub async fn receipt(&self, key: ConversationKey, name: &str) -> Result<Option<Receipt>, StoreError> {
        let query = sql!("SELECT fingerprint, number FROM receipts WHERE conversation = ? AND key = ?", key, name);
        let rows = self.rows(query).await?;
        let receipt = rows
            .first()
            .map(|row| Ok(Receipt { key: name.to_owned(), fingerprint: row.try_get(0)?, number: row.try_get(1)? }));
        receipt.transpose()
    }

    /// Newest conversation first.
    pub async fn unanswered_questions(&self, window: Window) -> Result<Page<UnansweredQuestion>, StoreError> {
        let Cursor(before_key, before_number) = window.after.unwrap_or(Cursor(i64::MAX, 0));
        let text = "SELECT body, conversation, number FROM unanswered_questions WHERE (conversation, number) < (?, ?)
                    ORDER BY conversation DESC, number DESC";
        self.page(sql!(text, before_key, before_number), window).await
    }

    pub async fn corrections(&self) -> Result<Vec<Correction>, StoreError> {
        self.all(sql!("SELECT body FROM corrections ORDER BY conversation, number")).await
    }
}
