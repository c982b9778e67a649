//! The ways to write. On SQLite no two writes overlap. On PostgreSQL any two may, so each statement must hold up
//! beside the others. Each must also be safe to repeat, since it is sent again if its connection breaks; the count of
//! rows is then that of the second try.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::{Store, StoreError, postgres, sql::Sql, sqlite};
use crate::domain::Commit;

#[derive(Clone)]
pub(super) enum Writer {
    Sqlite(Arc<sqlite::Writer>),
    Postgres(Arc<postgres::Writer>),
    /// The database was opened only to be read.
    None,
}

fn read_only() -> StoreError {
    StoreError::Database("it is open only for reading".to_owned())
}

impl Store {
    /// Records all of it if the conversation is still at the revision it was made from, or else none.
    pub async fn commit(&self, commit: Arc<Commit>) -> Result<(), StoreError> {
        match &self.writer {
            Writer::Sqlite(writer) => writer.commit(commit).await?,
            Writer::Postgres(writer) => writer.commit(commit).await?,
            Writer::None => return Err(read_only()),
        }
        self.note_changes(&[1]);
        Ok(())
    }

    /// Tells how many rows it changed.
    pub(super) async fn write(&self, statement: Sql) -> Result<u64, StoreError> {
        Ok(self.write_each(vec![statement]).await?[0])
    }

    /// For statements that may land without those after them. On PostgreSQL none then holds a lock for a round trip.
    pub(super) async fn write_each(&self, statements: Vec<Sql>) -> Result<Vec<u64>, StoreError> {
        if !matches!(self.writer, Writer::Postgres(_)) {
            return self.transact(statements).await;
        }
        let mut changed = Vec::new();
        for statement in statements {
            changed.push(postgres::execute(&self.pool, statement).await?);
        }
        self.note_changes(&changed);
        Ok(changed)
    }

    /// Runs all of them or none, and tells how many rows each changed.
    pub(super) async fn transact(&self, statements: Vec<Sql>) -> Result<Vec<u64>, StoreError> {
        let changed = match &self.writer {
            Writer::Sqlite(writer) => writer.transact(statements).await?,
            Writer::Postgres(_) => postgres::transact(&self.pool, statements).await?,
            Writer::None => return Err(read_only()),
        };
        self.note_changes(&changed);
        Ok(changed)
    }

    /// On PostgreSQL it waits for no other work of this process.
    pub(super) async fn write_urgently(&self, statement: Sql) -> Result<(), StoreError> {
        let Writer::Postgres(writer) = &self.writer else { return self.write(statement).await.map(drop) };
        self.note_changes(&[writer.execute_urgently(statement).await?]);
        Ok(())
    }

    fn note_changes(&self, rows: &[u64]) {
        if rows.iter().any(|rows| *rows > 0) {
            self.written_at.send_replace(Instant::now());
        }
    }

    /// Whether something was written within this time, and commits have not failed for want of a connection.
    pub fn has_taken_writes_within(&self, time: Duration) -> bool {
        let commits_fail = matches!(&self.writer, Writer::Postgres(writer) if writer.commits_failed_within(time));
        self.written_at.borrow().elapsed() <= time && !commits_fail
    }

    /// Waits for the reads and writes under way. Later ones fail.
    pub async fn close(&self) {
        self.pool.close().await;
        match &self.writer {
            Writer::Sqlite(writer) => writer.close().await,
            Writer::Postgres(writer) => writer.close().await,
            Writer::None => {}
        }
    }
}
