//! All SQL, for SQLite and PostgreSQL alike.

mod abbreviations;
mod connection;
mod conversations;
mod deliveries;
mod erasure;
mod feed;
mod housekeeping;
mod keys;
mod once;
mod open;
mod outbox;
mod pool;
mod postgres;
mod queue;
mod reading;
mod records;
mod reviews;
mod search;
mod sql;
mod sqlite;
mod statistics;
mod tables;
mod writing;

use std::{path::PathBuf, sync::Arc, time::Instant};

use tokio::sync::watch;

pub use self::{
    conversations::*, deliveries::*, open::*, outbox::*, postgres::Announcement, records::*, search::*, statistics::*,
};
use self::{pool::Pool, sql::Dialect, writing::Writer};
use crate::domain::Commit;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// Something else changed the conversation, or took a key, first. Nothing was written.
    #[error("the conversation changed first")]
    Conflict,
    #[error("database: {0}")]
    Database(String),
    #[error("a stored record cannot be read: {0}")]
    Unreadable(#[from] serde_json::Error),
}

impl StoreError {
    /// The same error for a caller whose write may have landed, so never a conflict.
    fn as_unknown(&self) -> StoreError {
        match self {
            StoreError::Database(why) => StoreError::Database(why.clone()),
            other => StoreError::Database(other.to_string()),
        }
    }
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        StoreError::Database(error.to_string())
    }
}

/// Told of each commit once it is durable, even if whoever asked for it has gone.
pub type Observer = Arc<dyn Fn(&Commit) + Send + Sync>;

#[derive(Clone)]
pub struct Store {
    dialect: Dialect,
    file: Option<PathBuf>,
    pool: Arc<Pool>,
    writer: Writer,
    /// The time of the last write that changed something.
    written_at: watch::Sender<Instant>,
}

/// Some records, and where the next ones start.
pub struct Page<T> {
    pub items: Vec<T>,
    pub next: Option<Cursor>,
}

impl<T> Page<T> {
    pub fn filter_map<U>(self, keep: impl FnMut(T) -> Option<U>) -> Page<U> {
        Page { items: self.items.into_iter().filter_map(keep).collect(), next: self.next }
    }
}

/// A place in a list: the sort values of the last record seen.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cursor(pub i64, pub i64);

#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub after: Option<Cursor>,
    pub limit: usize,
}

impl Window {
    /// The same, but never before a conversation's event `number`.
    pub fn starting_after(self, number: i64) -> Window {
        Window { after: Some(Cursor(number.max(self.after.unwrap_or_default().0), 0)), ..self }
    }
}
