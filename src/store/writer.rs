//! The one task that writes. It commits whatever has queued up as one transaction, so many conversations share
//! a sync to disk, and a request that is dropped cannot cancel a write halfway.

use std::{panic::AssertUnwindSafe, time::Instant};

use futures_util::FutureExt;
use sqlx::{Any, AnyConnection, AnyPool, pool::PoolConnection};
use tokio::sync::{mpsc, oneshot, watch};

use super::{
    Dialect, Observer, Store, StoreError, commit,
    sql::{SILENT, Sql, sql},
};
use crate::domain::Commit;

const MOST_IN_A_BATCH: usize = 128;

pub(super) struct Job {
    work: Work,
    done: oneshot::Sender<Result<Done, StoreError>>,
}

enum Work {
    Commit(Box<Commit>),
    Statements(Vec<Sql>),
    Close,
}

enum Done {
    Commit(Box<Commit>),
    Rows(u64),
}

impl Store {
    async fn submit(&self, work: Work) -> Result<Done, StoreError> {
        let closed = || StoreError::Database("it is closed".to_owned());
        let (done, outcome) = oneshot::channel();
        self.writer.send(Job { work, done }).await.map_err(|_| closed())?;
        outcome.await.map_err(|_| closed())?
    }

    /// Records all of it if the conversation is still at the revision it was made from, or else none.
    pub async fn commit(&self, commit: Commit) -> Result<Commit, StoreError> {
        match self.submit(Work::Commit(Box::new(commit))).await? {
            Done::Commit(commit) => Ok(*commit),
            Done::Rows(_) => Err(StoreError::Conflict),
        }
    }

    /// Runs the statements in one transaction, and tells how many rows the last one changed.
    pub(super) async fn write(&self, statements: Vec<Sql>) -> Result<u64, StoreError> {
        match self.submit(Work::Statements(statements)).await? {
            Done::Rows(rows) => Ok(rows),
            Done::Commit(_) => Err(StoreError::Conflict),
        }
    }

    pub async fn close(&self) {
        self.readers.close().await;
        let _already_closed = self.submit(Work::Close).await;
    }
}

struct Writer {
    dialect: Dialect,
    pool: AnyPool,
    connection: Option<PoolConnection<Any>>,
    observer: Observer,
    written_at: watch::Sender<Instant>,
}

enum Failure {
    /// Nothing was written, and one job may be to blame.
    RolledBack(StoreError),
    /// No job is to blame, and a failed `COMMIT` may even have landed, so nothing is tried again here.
    Broken(String),
}

/// Gives its queue, and the time of its last transaction that changed something.
pub(super) fn spawn(
    dialect: Dialect,
    pool: AnyPool,
    observer: Observer,
) -> (mpsc::Sender<Job>, watch::Receiver<Instant>) {
    let (sender, jobs) = mpsc::channel(8 * MOST_IN_A_BATCH);
    let (written_at, last_write) = watch::channel(Instant::now());
    tokio::spawn(Writer { dialect, pool, connection: None, observer, written_at }.run(jobs));
    (sender, last_write)
}

impl Writer {
    async fn run(mut self, mut jobs: mpsc::Receiver<Job>) {
        let mut queued = Vec::new();
        while jobs.recv_many(&mut queued, MOST_IN_A_BATCH).await > 0 {
            let (closing, batch): (Vec<_>, Vec<_>) = queued.drain(..).partition(|job| matches!(job.work, Work::Close));
            // The batch's callers then get an error, and the next batch gets a new connection.
            if AssertUnwindSafe(self.write_apart_from_failures(batch)).catch_unwind().await.is_err() {
                self.abandon_connection();
            }
            for job in closing {
                self.connection = None;
                self.pool.close().await;
                self.acknowledge(job, 0);
            }
        }
    }

    /// Halves a batch that fails until the job at fault stands alone.
    async fn write_apart_from_failures(&mut self, batch: Vec<Job>) {
        let mut batches = vec![batch];
        while let Some(mut batch) = batches.pop().filter(|batch| !batch.is_empty()) {
            let outcome = self.dialect.unless_silent(self.transact(&batch)).await.unwrap_or_else(|| {
                self.abandon_connection();
                Err(Failure::Broken(SILENT.to_owned()))
            });
            match outcome {
                Ok(rows) => {
                    for (job, rows) in batch.into_iter().zip(rows) {
                        if rows > 0 || matches!(job.work, Work::Commit(_)) {
                            self.written_at.send_replace(Instant::now());
                        }
                        self.acknowledge(job, rows);
                    }
                }
                Err(Failure::RolledBack(_)) if batch.len() > 1 => {
                    let later = batch.split_off(batch.len() / 2);
                    batches.extend([later, batch]);
                }
                Err(Failure::RolledBack(error)) => drop(batch.pop().map(|job| job.done.send(Err(error)))),
                Err(Failure::Broken(error)) => {
                    batch.into_iter().for_each(|job| drop(job.done.send(Err(StoreError::Database(error.clone())))));
                }
            }
        }
    }

    fn abandon_connection(&mut self) {
        if let Some(mut connection) = self.connection.take() {
            connection.close_on_drop();
        }
    }

    fn acknowledge(&self, job: Job, rows: u64) {
        let done = match job.work {
            Work::Commit(commit) => {
                (self.observer)(&commit);
                Done::Commit(commit)
            }
            _ => Done::Rows(rows),
        };
        let _nobody_waits = job.done.send(Ok(done));
    }

    async fn transact(&mut self, batch: &[Job]) -> Result<Vec<u64>, Failure> {
        // One writer at a time on PostgreSQL too, so that events become visible in the order of their positions.
        let begin = match self.dialect {
            Dialect::Sqlite => "BEGIN IMMEDIATE",
            Dialect::Postgres => "BEGIN; SELECT 1 FROM pg_advisory_xact_lock(1650553967)",
        };
        let broken = |error: StoreError| Failure::Broken(error.to_string());
        // A connection that died while idle fails the first attempt, and is replaced for the second.
        if self.execute(begin).await.is_err() {
            self.execute(begin).await.map_err(broken)?;
        }
        let dialect = self.dialect;
        match apply(dialect, self.connected().await.map_err(broken)?, batch).await {
            Ok(rows) => self.execute("COMMIT").await.map(|()| rows).map_err(broken),
            Err(error) => {
                let _closed_instead = self.execute("ROLLBACK").await;
                Err(Failure::RolledBack(error))
            }
        }
    }

    async fn connected(&mut self) -> Result<&mut AnyConnection, StoreError> {
        let connection = match self.connection.take() {
            Some(connection) => connection,
            None => self.pool.acquire().await?,
        };
        Ok(self.connection.insert(connection))
    }

    /// After a failure the connection's state is unknown, so it is closed.
    async fn execute(&mut self, statement: &'static str) -> Result<(), StoreError> {
        let dialect = self.dialect;
        let connection = self.connected().await?;
        let outcome = match dialect {
            Dialect::Sqlite => sql!(statement).execute(dialect, connection).await.map(drop),
            Dialect::Postgres => sqlx::raw_sql(statement).execute(connection).await.map(drop).map_err(Into::into),
        };
        if let Some(connection) = self.connection.take_if(|_| outcome.is_err()) {
            let _gone_either_way = connection.close().await;
        }
        outcome
    }
}

async fn apply(dialect: Dialect, connection: &mut AnyConnection, batch: &[Job]) -> Result<Vec<u64>, StoreError> {
    let commits = batch.iter().filter_map(|job| match &job.work {
        Work::Commit(commit) => Some(&**commit),
        _ => None,
    });
    for (statement, expected_rows) in commit::statements(commits)? {
        let rows = statement.execute(dialect, &mut *connection).await?;
        if expected_rows.is_some_and(|expected| expected != rows) {
            return Err(StoreError::Conflict);
        }
    }
    let mut changed = vec![0; batch.len()];
    for (job, rows) in batch.iter().zip(&mut changed) {
        if let Work::Statements(statements) = &job.work {
            for statement in statements {
                *rows = statement.clone().execute(dialect, &mut *connection).await?;
            }
        }
    }
    Ok(changed)
}
