//! Connecting, and bringing the schema up to date.

use std::{
    path::{Path, PathBuf},
    str::FromStr,
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow, bail, ensure};
use include_dir::{Dir, include_dir};
use sqlx::{
    AnyPool, ConnectOptions, Connection, SqlStr,
    any::{AnyConnectOptions, AnyPoolOptions},
    migrate::{MigrateError, Migration, MigrationType, Migrator},
    sqlite::SqliteConnectOptions,
};
use tokio::sync::{mpsc, watch};

use super::{Dialect, Observer, Store, writer};

static MIGRATIONS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/migrations");

// `secure_delete` makes an erasure overwrite what it frees.
const SQLITE_SETUP: &str = "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 4000;";
// A paused replica must not keep the write lock from the others.
const POSTGRES_SETUP: &str = "SET idle_in_transaction_session_timeout = '3s'; SET client_min_messages = warning;";

/// Where the data is. It has no `Debug`, because a URL may hold a password.
#[derive(Clone)]
pub struct Database {
    dialect: Dialect,
    url: String,
    file: Option<PathBuf>,
}

impl Database {
    pub fn parse(url: &str) -> anyhow::Result<Database> {
        if url.starts_with("postgres://") || url.starts_with("postgresql://") {
            return Ok(Database { dialect: Dialect::Postgres, url: url.to_owned(), file: None });
        }
        if !url.starts_with("sqlite:") {
            bail!("the database must be given as sqlite://FILE or postgres://HOST/NAME");
        }
        let file = SqliteConnectOptions::from_str(url)?.get_filename().to_owned();
        if url.contains(":memory:") || url.contains("mode=memory") || file.as_os_str().is_empty() {
            bail!("the database must be a file, such as sqlite://baton.db: what is acknowledged has to be on disk");
        }
        let path = std::path::absolute(&file)?;
        let path =
            percent_encoding::percent_encode(path.as_os_str().as_encoded_bytes(), percent_encoding::NON_ALPHANUMERIC);
        Ok(Database { dialect: Dialect::Sqlite, url: format!("sqlite:{path}?mode=rwc"), file: Some(file) })
    }

    /// `None` for PostgreSQL.
    pub fn file(&self) -> Option<&PathBuf> {
        self.file.as_ref()
    }

    /// A consistent copy of a SQLite file. It neither stops a server's writes nor migrates anything.
    pub async fn copy_to(&self, copy: &Path) -> anyhow::Result<()> {
        let file = self.file().context("this copies SQLite databases; use pg_dump for PostgreSQL")?;
        ensure!(file.exists(), "there is no database at {}", file.display());
        let mut connection = SqliteConnectOptions::new().filename(file).connect().await?;
        let copy = std::path::absolute(copy)?;
        sqlx::query("VACUUM INTO ?").bind(copy.to_string_lossy()).execute(&mut connection).await?;
        Ok(connection.close().await?)
    }

    fn name(&self) -> String {
        self.file().map_or("the PostgreSQL database".to_owned(), |file| file.display().to_string())
    }

    async fn pool(&self, connections: u32) -> anyhow::Result<AnyPool> {
        let setup = if self.dialect == Dialect::Sqlite { SQLITE_SETUP } else { POSTGRES_SETUP };
        self.pool_at(&self.url, setup, connections).await
    }

    /// The database itself refuses any write on these connections.
    async fn read_only_pool(&self, connections: u32) -> anyhow::Result<AnyPool> {
        if self.dialect == Dialect::Postgres {
            return self.pool_at(&self.url, "SET default_transaction_read_only = on", connections).await;
        }
        ensure!(self.file().is_some_and(|file| file.exists()), "there is no such file");
        self.pool_at(&self.url.replace("?mode=rwc", "?mode=ro"), "PRAGMA busy_timeout = 10000", connections).await
    }

    async fn pool_at(&self, url: &str, setup: &'static str, connections: u32) -> anyhow::Result<AnyPool> {
        let options = AnyConnectOptions::from_str(url).map_err(|_| anyhow!("the database's URL is not valid"))?;
        let options = options.disable_statement_logging();
        // A pool only says that it timed out; one plain connection says why.
        let mut trial = options.connect().await?;
        sqlx::raw_sql(setup).execute(&mut trial).await?;
        trial.close().await?;
        let pool = AnyPoolOptions::new()
            .max_connections(connections)
            .acquire_timeout(Duration::from_secs(5))
            .test_before_acquire(self.dialect == Dialect::Postgres)
            .after_connect(move |connection, _| {
                Box::pin(async move { sqlx::raw_sql(setup).execute(connection).await.map(drop) })
            });
        Ok(pool.connect_lazy_with(options))
    }
}

fn migrator(dialect: Dialect) -> Migrator {
    let folder = MIGRATIONS.get_dir(if dialect == Dialect::Sqlite { "sqlite" } else { "postgres" });
    let migrations = folder.into_iter().flat_map(Dir::files).filter_map(|file| {
        let (version, name) = file.path().file_stem()?.to_str()?.split_once('_')?;
        let sql = SqlStr::from_static(file.contents_utf8()?);
        Some(Migration::new(version.parse().ok()?, name.into(), MigrationType::Simple, sql, false))
    });
    Migrator::with_migrations(migrations.collect())
}

impl Store {
    pub async fn open(database: &Database, observer: Observer) -> anyhow::Result<Store> {
        Self::connect(database, observer).await.with_context(|| format!("cannot open {}", database.name()))
    }

    /// It migrates nothing, and every write fails. Also gives the version of the stored format.
    pub async fn open_to_read(database: &Database) -> anyhow::Result<(Store, i64)> {
        Self::connect_to_read(database).await.with_context(|| format!("cannot open {}", database.name()))
    }

    async fn connect_to_read(database: &Database) -> anyhow::Result<(Store, i64)> {
        sqlx::any::install_default_drivers();
        let readers = database.read_only_pool(3).await?;
        let latest = sqlx::query_scalar("SELECT MAX(version) FROM _sqlx_migrations").fetch_one(&readers).await;
        let format: i64 = latest.context("it is not a database of Baton's")?;
        let is_known = migrator(database.dialect).version_exists(format);
        ensure!(is_known, "it was written by a newer version of Baton (schema {format})");
        let (writer, written_at) = (mpsc::channel(1).0, watch::channel(Instant::now()).1);
        Ok((Store { dialect: database.dialect, file: database.file.clone(), readers, writer, written_at }, format))
    }

    async fn connect(database: &Database, observer: Observer) -> anyhow::Result<Store> {
        sqlx::any::install_default_drivers();
        let dialect = database.dialect;
        let writers = database.pool(1).await?;
        let mut connection = writers.acquire().await?;
        match migrator(dialect).run_direct(None, &mut *connection, false).await {
            Err(MigrateError::VersionMissing(version)) => {
                bail!(
                    "it was written by a newer version of Baton (schema {version}); run that version, or restore a backup"
                )
            }
            other => other?,
        }
        drop(connection);
        let readers = database.pool(if dialect == Dialect::Sqlite { 3 } else { 8 }).await?;
        let (writer, written_at) = writer::spawn(dialect, writers, observer);
        Ok(Store { dialect, file: database.file.clone(), readers, writer, written_at })
    }
}
