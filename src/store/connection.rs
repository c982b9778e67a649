//! One connection to either database.

use sqlx::{
    ConnectOptions, Connection as _, Decode, PgConnection, Postgres, Row as _, Sqlite, SqliteConnection, Type,
    postgres::{PgConnectOptions, PgDatabaseError, PgRow, PgSeverity},
    sqlite::{SqliteConnectOptions, SqliteRow},
};

use super::{StoreError, sql::Sql};

const DEADLOCK: &str = "40P01";
const LOCK_TIMEOUT: &str = "55P03";
const UNIQUE_VIOLATION: &str = "23505";

/// It has no `Debug`, because it may hold a password.
#[derive(Clone)]
pub(super) enum Options {
    Sqlite(SqliteConnectOptions),
    Postgres(PgConnectOptions),
}

pub(super) enum Connection {
    Sqlite(SqliteConnection),
    Postgres(PgConnection),
}

pub(super) enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

/// Why an exchange with the database failed.
pub(super) enum Failure {
    /// Nothing was written, and the connection is fit for more.
    Refused(StoreError),
    /// The same, but another transaction was to blame.
    Deadlock(StoreError),
    /// The connection failed, so a write may or may not have landed.
    Broken(StoreError),
    /// No connection, lock or answer could be had in time. Trying again at once would not help.
    Unavailable(StoreError),
}

/// A statement, and the number of rows that it must change for its transaction to stand.
pub(super) type Checked = (Sql, Option<u64>);

impl From<sqlx::Error> for Failure {
    fn from(error: sqlx::Error) -> Failure {
        let Some(refusal) = error.as_database_error() else { return Failure::Broken(error.into()) };
        match refusal.try_downcast_ref::<PgDatabaseError>() {
            Some(fatal) if fatal.severity() != PgSeverity::Error => Failure::Broken(error.into()),
            Some(deadlock) if deadlock.code() == DEADLOCK => Failure::Deadlock(error.into()),
            Some(waited) if waited.code() == LOCK_TIMEOUT => Failure::Unavailable(error.into()),
            Some(taken) if taken.code() == UNIQUE_VIOLATION && taken.table() == Some("once_keys") => {
                Failure::Refused(StoreError::Conflict)
            }
            _ => Failure::Refused(error.into()),
        }
    }
}

impl From<Failure> for StoreError {
    fn from(failure: Failure) -> StoreError {
        let (Failure::Refused(error) | Failure::Deadlock(error) | Failure::Broken(error) | Failure::Unavailable(error)) =
            failure;
        error
    }
}

impl Row {
    pub fn try_get<'r, T>(&'r self, column: usize) -> sqlx::Result<T>
    where
        T: Decode<'r, Sqlite> + Type<Sqlite> + Decode<'r, Postgres> + Type<Postgres>,
    {
        match self {
            Row::Sqlite(row) => row.try_get(column),
            Row::Postgres(row) => row.try_get(column),
        }
    }
}

impl Connection {
    pub async fn open(options: &Options, setup: &str) -> sqlx::Result<Connection> {
        let mut connection = match options {
            Options::Sqlite(options) => Connection::Sqlite(options.connect().await?),
            Options::Postgres(options) => Connection::Postgres(options.connect().await?),
        };
        connection.run_script(setup).await?;
        Ok(connection)
    }

    pub async fn close(self) {
        let _gone_either_way = match self {
            Connection::Sqlite(connection) => connection.close().await,
            Connection::Postgres(connection) => connection.close().await,
        };
    }

    /// For fixed text only.
    async fn run_script(&mut self, script: &str) -> sqlx::Result<()> {
        let script = sqlx::raw_sql(sqlx::AssertSqlSafe(script));
        match self {
            Connection::Sqlite(connection) => script.execute(connection).await.map(drop),
            Connection::Postgres(connection) => script.execute(connection).await.map(drop),
        }
    }

    pub async fn fetch(&mut self, sql: &Sql) -> sqlx::Result<Vec<Row>> {
        Ok(match self {
            Connection::Sqlite(connection) => {
                sql.for_sqlite()?.fetch_all(connection).await?.into_iter().map(Row::Sqlite).collect()
            }
            Connection::Postgres(connection) => {
                sql.for_postgres()?.fetch_all(connection).await?.into_iter().map(Row::Postgres).collect()
            }
        })
    }

    /// Tells how many rows it changed.
    pub async fn execute(&mut self, sql: &Sql) -> sqlx::Result<u64> {
        Ok(match self {
            Connection::Sqlite(connection) => sql.for_sqlite()?.execute(connection).await?.rows_affected(),
            Connection::Postgres(connection) => sql.for_postgres()?.execute(connection).await?.rows_affected(),
        })
    }

    /// Runs all of them or none, and tells how many rows each changed.
    pub async fn transact(&mut self, statements: &[Checked]) -> Result<Vec<u64>, Failure> {
        let broken = |error: sqlx::Error| Failure::Broken(error.into());
        let begin = if matches!(self, Connection::Sqlite(_)) { "BEGIN IMMEDIATE" } else { "BEGIN" };
        self.run_script(begin).await.map_err(broken)?;
        match self.execute_checked(statements).await {
            Ok(changed) => self.run_script("COMMIT").await.map(|()| changed).map_err(broken),
            Err(failure) => match self.run_script("ROLLBACK").await {
                Ok(()) => Err(failure),
                Err(_) => Err(Failure::Broken(failure.into())),
            },
        }
    }

    async fn execute_checked(&mut self, statements: &[Checked]) -> Result<Vec<u64>, Failure> {
        let mut changed = Vec::new();
        for (statement, expected_rows) in statements {
            let rows = self.execute(statement).await?;
            if expected_rows.is_some_and(|expected| expected != rows) {
                return Err(Failure::Refused(StoreError::Conflict));
            }
            changed.push(rows);
        }
        Ok(changed)
    }
}
