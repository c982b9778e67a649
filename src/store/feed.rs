//! Every conversation's events in one order, by their positions.
//!
//! On PostgreSQL an event takes its position before its commit ends, and commits can end in another order. So a
//! reader stops short of every position that a running commit might hold, and no cursor ever passes an event.

use super::{Dialect, Store, StoreError, postgres::FLOORS_FROM, reading::json, sql::sql};
use crate::domain::Event;

const LAST_POSITION: &str = "SELECT COALESCE(MAX(position), 0) FROM events";

pub struct FeedEnd {
    /// No event will ever appear at or before this one.
    pub position: i64,
    /// Later events are stored, and wait for a commit that is still running.
    pub is_held_back: bool,
}

impl Store {
    pub async fn feed_end(&self) -> Result<FeedEnd, StoreError> {
        if self.dialect == Dialect::Sqlite {
            return Ok(FeedEnd { position: self.number(sql!(LAST_POSITION)).await?, is_held_back: false });
        }
        // The events are seen as of the statement's start, and the locks are read after that. So a commit that holds
        // an earlier position than the last one has either ended by then, or shows its floor.
        let text = format!(
            "SELECT ({LAST_POSITION}), MIN(floor) - {FLOORS_FROM} FROM (
               SELECT CAST(classid AS BIGINT) << 32 | CAST(objid AS BIGINT) AS floor FROM pg_locks
               WHERE locktype = 'advisory' AND objsubid = 1 AND mode = 'ShareLock'
               AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
             ) AS floors WHERE floor >= {FLOORS_FROM}"
        );
        let rows = self.rows(sql!(text)).await?;
        let row = rows.first().ok_or(sqlx::Error::RowNotFound)?;
        let (last, lowest_floor): (i64, Option<i64>) = (row.try_get(0)?, row.try_get(1)?);
        let position = lowest_floor.unwrap_or(last).min(last);
        Ok(FeedEnd { position, is_held_back: position < last })
    }

    /// Events with their positions. `until` must come from an earlier `feed_end`.
    pub async fn feed(&self, after: i64, until: i64, limit: usize) -> Result<Vec<(i64, Event)>, StoreError> {
        let text = "SELECT body, position FROM events WHERE position > ? AND position <= ? ORDER BY position LIMIT ?";
        self.rows(sql!(text, after, until, limit)).await?.iter().map(|row| Ok((row.try_get(1)?, json(row)?))).collect()
    }

    pub async fn last_event(&self) -> Result<Option<Event>, StoreError> {
        self.one(sql!("SELECT body FROM events ORDER BY position DESC LIMIT 1")).await
    }
}
