//! Reading conversations.

use super::{
    Cursor, Dialect, Page, Store, StoreError, Window,
    reading::json,
    sql::{cells, sql},
};
use crate::domain::{ConversationId, ConversationKey, Priority, State, Status};

/// A conversation as a process last saw it.
pub struct Seen<'a> {
    pub id: &'a ConversationId,
    pub key: ConversationKey,
    pub revision: i64,
}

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

    /// Of conversations that were last seen at these keys and revisions, gives those that are no longer so: each
    /// one's place in the list, and its state unless it is gone. One whose state is damaged is left out.
    pub async fn changed_since(&self, seen: &[Seen<'_>]) -> Result<Vec<(usize, Option<State>)>, StoreError> {
        let rows = seen.iter().enumerate().map(|(place, seen)| cells![place, &**seen.id, seen.key, seen.revision]);
        let text = "SELECT state, column1, key FROM (?) AS seen LEFT JOIN conversations ON id = column2
                    WHERE key IS NULL OR key <> column3 OR revision <> column4";
        let mut changed = Vec::new();
        for row in self.rows(sql!(text, rows.collect::<Vec<_>>())).await? {
            let place = usize::try_from(row.try_get::<i64>(1)?).unwrap_or_default();
            if row.try_get::<Option<i64>>(2)?.is_none() {
                changed.push((place, None));
            } else if let Ok(state) = json(&row) {
                changed.push((place, Some(state)));
            }
        }
        Ok(changed)
    }
}
