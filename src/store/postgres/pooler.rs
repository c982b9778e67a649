//! Baton keeps settings, prepared statements and a `LISTEN` on its connections. A pooler such as PgBouncer must
//! therefore give each of them a session of its own.

use std::collections::BTreeSet;

use anyhow::{Context, ensure};
use sqlx::{ConnectOptions, Connection, Row, postgres::PgConnectOptions};
use tokio::time::timeout;

use crate::store::pool::LONGEST_SILENCE;

/// Which of two connections asks next. It is uneven, so that no rota of a pooler's keeps them apart.
const TURNS: [usize; 6] = [0, 0, 1, 0, 1, 1];

/// It changes no setting, because one that reached a shared session would stay there for other programs.
pub async fn require_own_sessions(options: &PgConnectOptions) -> anyhow::Result<()> {
    let seen = timeout(LONGEST_SILENCE, sessions_of_two_connections(options)).await;
    let [first, second] = seen.context(
        "it did not answer in time; if it is behind PgBouncer, give each replica ten connections in `pool_size`",
    )??;
    ensure!(
        first.len() == 1 && second.len() == 1 && first != second,
        "it is behind a pooler that shares sessions between connections. In PgBouncer, set `pool_mode = session` for \
         this database, or connect to PostgreSQL directly"
    );
    Ok(())
}

/// The server's process ids that each has met.
async fn sessions_of_two_connections(options: &PgConnectOptions) -> sqlx::Result<[BTreeSet<i32>; 2]> {
    let mut connections = [options.connect().await?, options.connect().await?];
    let mut seen = [BTreeSet::new(), BTreeSet::new()];
    for turn in TURNS {
        seen[turn]
            .insert(sqlx::raw_sql("SELECT pg_backend_pid()").fetch_one(&mut connections[turn]).await?.try_get(0)?);
    }
    for connection in connections {
        connection.close().await?;
    }
    Ok(seen)
}
