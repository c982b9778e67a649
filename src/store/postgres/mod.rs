//! What only PostgreSQL needs. A process keeps up to ten connections: six for queries and small writes, two for
//! commits, one for its heartbeat, and one that listens.

mod announcements;
mod commit;
mod pooler;

use std::{sync::Arc, time::Duration};

use futures_util::{FutureExt, TryFutureExt};
use sqlx::postgres::PgConnectOptions;

pub use self::announcements::Announcement;
use self::commit::Commits;
pub(super) use self::{commit::FLOORS_FROM, pooler::require_own_sessions};
use super::{
    Observer, StoreError,
    connection::{Checked, Options},
    pool::Pool,
    queue::{BatchWriter, Queue},
    sql::Sql,
};
use crate::domain::Commit;

// The statements are written for this isolation level. A replica that is paused inside a transaction must not keep its
// rows from the others. A write that waits for a lock must fail before Baton gives up on it, or it could land later.
pub(super) const SETUP: &str = "SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '3s'; SET lock_timeout = '5s'; SET client_min_messages = warning;";
pub(super) const SETUP_TO_READ: &str = "SET default_transaction_read_only = on";
pub(super) const SHARED_CONNECTIONS: u32 = 6;

pub(super) struct Writer {
    options: PgConnectOptions,
    queue: Queue<Commits>,
    for_commits: Arc<Pool>,
    urgent: Arc<Pool>,
}

impl Writer {
    pub fn start(options: PgConnectOptions, observer: Observer) -> Writer {
        let pool = |setup: String, size| Pool::new(Options::Postgres(options.clone()), setup, size);
        let for_commits = pool(format!("{SETUP} {}", commit::PLANNING), Commits::AT_ONCE);
        let queue = Queue::start(Commits { pool: for_commits.clone(), observer });
        Writer { urgent: pool(SETUP.to_owned(), 1), queue, for_commits, options }
    }

    pub async fn commit(&self, commit: Arc<Commit>) -> Result<(), StoreError> {
        self.queue.submit(commit).await
    }

    pub async fn execute_urgently(&self, statement: Sql) -> Result<u64, StoreError> {
        execute(&self.urgent, statement).await
    }

    pub fn commits_failed_within(&self, time: Duration) -> bool {
        self.for_commits.has_failed_within(time)
    }

    pub async fn close(&self) {
        self.for_commits.close().await;
        self.urgent.close().await;
    }
}

pub(super) async fn execute(pool: &Arc<Pool>, statement: Sql) -> Result<u64, StoreError> {
    pool.run(statement, |connection, statement| connection.execute(statement).err_into().boxed()).await
}

pub(super) async fn transact(pool: &Arc<Pool>, statements: Vec<Sql>) -> Result<Vec<u64>, StoreError> {
    let statements: Vec<Checked> = statements.into_iter().map(|statement| (statement, None)).collect();
    pool.run(statements, |connection, statements| connection.transact(statements).boxed()).await
}
