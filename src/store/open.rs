//! Connecting, and bringing the schema up to date.

use std::{
    path::{Path, PathBuf},
    str::FromStr,
    sync::Arc,
    time::Instant,
};

use anyhow::{Context, anyhow, bail, ensure};
use include_dir::{Dir, include_dir};
use sqlx::{
    ConnectOptions, SqlStr,
    migrate::{MigrateError, Migration, MigrationType, Migrator},
    postgres::PgConnectOptions,
    sqlite::SqliteConnectOptions,
};
use tokio::sync::watch;

use super::{
    Dialect, Observer, Store,
    connection::{Connection, Options},
    pool::Pool,
    postgres,
    sql::sql,
    sqlite,
    writing::Writer,
};

static MIGRATIONS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/migrations");

/// Where the data is. It has no `Debug`, because a URL may hold a password.
#[derive(Clone)]
pub struct Database(Location);

#[derive(Clone)]
enum Location {
    /// As it was given, and from the root.
    SqliteFile {
        given: PathBuf,
        absolute: PathBuf,
    },
    PostgresUrl(String),
}

impl Database {
    pub fn parse(url: &str) -> anyhow::Result<Database> {
        if url.starts_with("postgres://") || url.starts_with("postgresql://") {
            return Ok(Database(Location::PostgresUrl(url.to_owned())));
        }
        if !url.starts_with("sqlite:") {
            bail!("the database must be given as sqlite://FILE or postgres://HOST/NAME");
        }
        let given = SqliteConnectOptions::from_str(url)?.get_filename().to_owned();
        if url.contains(":memory:") || url.contains("mode=memory") || given.as_os_str().is_empty() {
            bail!("the database must be a file, such as sqlite://baton.db: what is acknowledged has to be on disk");
        }
        Ok(Database(Location::SqliteFile { absolute: std::path::absolute(&given)?, given }))
    }

    /// `None` for PostgreSQL.
    pub fn file(&self) -> Option<&PathBuf> {
        if let Location::SqliteFile { given, .. } = &self.0 { Some(given) } else { None }
    }

    pub fn has_replicas(&self) -> bool {
        self.dialect() == Dialect::Postgres
    }

    /// A consistent copy of a SQLite file. It neither stops a server's writes nor migrates anything.
    pub async fn copy_to(&self, copy: &Path) -> anyhow::Result<()> {
        let file = self.file().context("this copies SQLite databases; use pg_dump for PostgreSQL")?;
        ensure!(file.exists(), "there is no database at {}", file.display());
        let mut connection = SqliteConnectOptions::new().filename(file).connect().await?;
        let copy = std::path::absolute(copy)?;
        sqlx::query("VACUUM INTO ?").bind(copy.to_string_lossy()).execute(&mut connection).await?;
        Ok(sqlx::Connection::close(connection).await?)
    }

    fn name(&self) -> String {
        self.file().map_or("the PostgreSQL database".to_owned(), |file| file.display().to_string())
    }

    fn dialect(&self) -> Dialect {
        if self.file().is_some() { Dialect::Sqlite } else { Dialect::Postgres }
    }

    async fn checked_options(&self) -> anyhow::Result<Options> {
        let url = match &self.0 {
            Location::PostgresUrl(url) => url,
            Location::SqliteFile { absolute, .. } => {
                return Ok(Options::Sqlite(SqliteConnectOptions::new().filename(absolute).disable_statement_logging()));
            }
        };
        let options = PgConnectOptions::from_str(url).map_err(|_| anyhow!("the database's URL is not valid"))?;
        // PgBouncer refuses this option, and no column is a float.
        let options = options.extra_float_digits(None).disable_statement_logging();
        postgres::require_own_sessions(&options).await?;
        Ok(Options::Postgres(options))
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

/// On a connection of its own, since it may take long, or wait for another replica's.
async fn migrate(options: &Options, setup: &str) -> anyhow::Result<()> {
    let mut connection = Connection::open(options, setup).await?;
    let outcome = match &mut connection {
        Connection::Sqlite(connection) => migrator(Dialect::Sqlite).run_direct(None, connection, false).await,
        Connection::Postgres(connection) => migrator(Dialect::Postgres).run_direct(None, connection, false).await,
    };
    connection.close().await;
    if let Err(MigrateError::VersionMissing(version)) = outcome {
        bail!("it was written by a newer version of Baton (schema {version}); run that version, or restore a backup");
    }
    Ok(outcome?)
}

impl Store {
    pub async fn open(database: &Database, observer: Observer) -> anyhow::Result<Store> {
        Self::connect(database, observer).await.with_context(|| format!("cannot open {}", database.name()))
    }

    /// It migrates nothing, and every write fails. Also gives the version of the stored format.
    pub async fn open_to_read(database: &Database) -> anyhow::Result<(Store, i64)> {
        Self::connect_to_read(database).await.with_context(|| format!("cannot open {}", database.name()))
    }

    async fn connect(database: &Database, observer: Observer) -> anyhow::Result<Store> {
        let (pool, writer) = match database.checked_options().await? {
            Options::Sqlite(options) => {
                let options = Options::Sqlite(options.create_if_missing(true));
                migrate(&options, sqlite::SETUP).await?;
                let writer = sqlite::Writer::start(options.clone(), observer);
                (Pool::new(options, sqlite::SETUP, sqlite::READERS), Writer::Sqlite(Arc::new(writer)))
            }
            Options::Postgres(options) => {
                migrate(&Options::Postgres(options.clone()), "SET client_min_messages = warning").await?;
                let writer = postgres::Writer::start(options.clone(), observer);
                let pool = Pool::new(Options::Postgres(options), postgres::SETUP, postgres::SHARED_CONNECTIONS);
                (pool, Writer::Postgres(Arc::new(writer)))
            }
        };
        Ok(Store::new(database, pool, writer))
    }

    /// The database itself refuses any write on these connections.
    async fn connect_to_read(database: &Database) -> anyhow::Result<(Store, i64)> {
        ensure!(database.file().is_none_or(|file| file.exists()), "there is no such file");
        let pool = match database.checked_options().await? {
            Options::Sqlite(options) => {
                Pool::new(Options::Sqlite(options.read_only(true)), sqlite::SETUP_TO_READ, sqlite::READERS)
            }
            options => Pool::new(options, postgres::SETUP_TO_READ, postgres::SHARED_CONNECTIONS),
        };
        let store = Store::new(database, pool, Writer::None);
        let latest = store.number(sql!("SELECT MAX(version) FROM _sqlx_migrations")).await;
        let format = latest.context("it is not a database of Baton's")?;
        let is_known = migrator(store.dialect).version_exists(format);
        ensure!(is_known, "it was written by a newer version of Baton (schema {format})");
        Ok((store, format))
    }

    fn new(database: &Database, pool: Arc<Pool>, writer: Writer) -> Store {
        let written_at = watch::Sender::new(Instant::now());
        Store { dialect: database.dialect(), file: database.file().cloned(), pool, writer, written_at }
    }
}
