//! The index by which staff find conversations, and the queue of those that it is behind on.
//!
//! A commit only adds its conversation to the queue. The index is written later and in batches, which costs far less.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{
    Dialect, Page, Store, StoreError, Window,
    reading::json,
    sql::{Cell, Sql, cells, sql},
};
use crate::domain::{Basis, ConversationId, ConversationKey, Customer, Event, Happened, State};

const CONVERSATIONS_AT_ONCE: usize = 256;
const EVENTS_AT_ONCE: usize = 2_048;
const MANY_MATCHES: usize = 2_000;

/// A conversation that the index is behind on.
pub struct Unindexed {
    pub names: Names,
    /// The text of each message that the index lacks.
    pub texts: Vec<String>,
    /// What each turn that the index lacks rested on.
    pub bases: Vec<Basis>,
    /// What the index has so far, with spaces between them.
    pub terms: String,
    /// For `save_search_terms` to add. None of them may be among `terms`.
    pub new_terms: Vec<String>,
    key: ConversationKey,
    revision: i64,
    indexed_to: i64,
    /// The number of the last event that was read, if there may be more after it.
    stopped_at: Option<i64>,
}

/// The part of a stored state that says whose conversation it is.
#[derive(Default, Deserialize)]
pub struct Names {
    pub id: ConversationId,
    pub customer: Option<Customer>,
}

impl Store {
    /// A condition on `conversations`: that the index has all of these terms for it.
    pub(super) async fn has_terms(&self, terms: &[String]) -> Result<Sql, StoreError> {
        let terms = terms.join(" ");
        if self.dialect == Dialect::Sqlite {
            // The plus makes it walk the other conditions' index, and not read every conversation that matches.
            return Ok(sql!(" AND +key IN (SELECT rowid FROM search_index WHERE search_index MATCH ?)", terms));
        }
        // PostgreSQL cannot tell how rare a set of terms is, and would read the whole table in search of a rare one. So
        // its index is asked first. If many match, a walk through the conversations soon fills a page.
        const HAS_ALL: &str = "terms @> (SELECT string_to_array(?, ' '))";
        let text = format!(
            "WITH found AS MATERIALIZED (SELECT conversation FROM search_terms WHERE {HAS_ALL})
             SELECT CAST(conversation AS TEXT) FROM found LIMIT ?"
        );
        let keys: Vec<String> = self.texts(sql!(text, terms.as_str(), MANY_MATCHES)).await?;
        Ok(if keys.len() < MANY_MATCHES {
            sql!(" AND key IN (SELECT unnest(CAST(string_to_array(?, ' ') AS BIGINT[])))", keys.join(" "))
        } else {
            sql!(format!(" AND (SELECT {HAS_ALL} FROM search_terms WHERE conversation = key)"), terms)
        })
    }

    /// SQLite's index is in the order of the keys, so this reads no more of it than one page needs.
    pub(super) async fn newest_in_sqlite(&self, terms: &[String], window: Window) -> Result<Page<State>, StoreError> {
        let text = "SELECT state, key, key FROM search_index CROSS JOIN conversations ON key = search_index.rowid
                    WHERE search_index MATCH ? AND search_index.rowid < ? ORDER BY search_index.rowid DESC";
        self.page(sql!(text, terms.join(" "), window.after.map_or(i64::MAX, |at| at.0)), window).await
    }

    /// The newest of the queue, and whether more may wait behind them. A damaged record adds no words.
    pub async fn unindexed(&self) -> Result<(Vec<Unindexed>, bool), StoreError> {
        let terms = if self.dialect == Dialect::Sqlite { "terms" } else { "array_to_string(terms, ' ')" };
        let text = format!(
            "SELECT state, key, queued.revision, indexed_to,
             COALESCE((SELECT {terms} FROM search_terms WHERE search_terms.conversation = key), '')
             FROM (SELECT * FROM unindexed ORDER BY conversation DESC LIMIT ?) AS queued
             JOIN conversations ON key = queued.conversation"
        );
        let mut batch = BTreeMap::new();
        for row in self.rows(sql!(text, CONVERSATIONS_AT_ONCE)).await? {
            let key = ConversationKey(row.try_get(1)?);
            let queued = Unindexed {
                names: json(&row).unwrap_or_default(),
                texts: Vec::new(),
                bases: Vec::new(),
                terms: row.try_get(4)?,
                new_terms: Vec::new(),
                key,
                revision: row.try_get(2)?,
                indexed_to: row.try_get(3)?,
                stopped_at: None,
            };
            batch.insert(key, queued);
        }
        let is_full = batch.len() == CONVERSATIONS_AT_ONCE;
        let was_cut_short = self.add_texts(&mut batch).await?;
        Ok((batch.into_values().collect(), is_full || was_cut_short))
    }

    /// Tells whether there were too many. The conversations that it did not reach then leave the batch.
    async fn add_texts(&self, batch: &mut BTreeMap<ConversationKey, Unindexed>) -> Result<bool, StoreError> {
        let (Some(first), Some(last)) = (batch.keys().next(), batch.keys().next_back()) else { return Ok(false) };
        let text = "SELECT body, events.conversation, number FROM unindexed
                    JOIN events ON events.conversation = unindexed.conversation AND number > indexed_to
                    WHERE unindexed.conversation BETWEEN ? AND ? AND events.conversation BETWEEN ? AND ?
                    AND type IN ('message.created', 'turn.ended')
                    ORDER BY unindexed.conversation, number LIMIT ?";
        let rows = self.rows(sql!(text, *first, *last, *first, *last, EVENTS_AT_ONCE)).await?;
        for row in &rows {
            let Some(queued) = batch.get_mut(&ConversationKey(row.try_get(1)?)) else { continue };
            match json(row).map(|event: Event| event.body) {
                Ok(Happened::MessageCreated(message)) => queued.texts.push(message.text),
                Ok(Happened::TurnEnded { basis, .. }) => queued.bases.push(basis),
                _ => {}
            }
        }
        let Some(last_row) = rows.last().filter(|_| rows.len() == EVENTS_AT_ONCE) else { return Ok(false) };
        let last_key = ConversationKey(last_row.try_get(1)?);
        batch.retain(|key, _| *key <= last_key);
        if let Some(queued) = batch.get_mut(&last_key) {
            queued.stopped_at = Some(last_row.try_get(2)?);
        }
        Ok(true)
    }

    /// A conversation that has changed or been erased since it was read is left as it is.
    pub async fn save_search_terms(&self, batch: Vec<Unindexed>) -> Result<(), StoreError> {
        const IS_UNCHANGED: &str = "conversation = column1 AND revision = column2 AND indexed_to = column3";
        let row = |read: Unindexed| {
            cells![read.key, read.revision, read.indexed_to, Cell::Number(read.stopped_at), read.new_terms.join(" ")]
        };
        let rows: Vec<_> = batch.into_iter().map(row).collect();
        let unchanged = format!("SELECT next.* FROM (?) AS next JOIN unindexed ON {IS_UNCHANGED} ORDER BY column1");
        let save = |given: &str, joint: &str| {
            format!(
                "INSERT INTO search_terms (conversation, terms) SELECT column1, {given} FROM unchanged WHERE column5 <> ''
                 ORDER BY 1 ON CONFLICT (conversation) DO UPDATE SET terms = search_terms.terms {joint} excluded.terms"
            )
        };
        let finish =
            "DELETE FROM unindexed WHERE conversation IN (SELECT column1 FROM unchanged WHERE column4 IS NULL)";
        let advance = "UPDATE unindexed SET indexed_to = column4 FROM unchanged WHERE conversation = column1 AND column4 IS NOT NULL";
        if self.dialect == Dialect::Sqlite {
            let steps = [&save("column5", "|| ' ' ||"), finish, advance];
            let statements = steps.map(|step| sql!(format!("WITH unchanged AS ({unchanged}) {step}"), rows.clone()));
            return self.transact(statements.into()).await.map(drop);
        }
        // One statement, because commits wait for these rows of the queue.
        let text = format!(
            "WITH unchanged AS MATERIALIZED ({unchanged} FOR UPDATE OF unindexed), finished AS ({finish}),
             advanced AS ({advance}) {}",
            save("string_to_array(column5, ' ')", "||")
        );
        self.write(sql!(text, rows)).await.map(drop)
    }
}
