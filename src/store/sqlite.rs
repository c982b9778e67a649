//! SQLite's one writer. It commits a batch as one transaction, with one statement for each table.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures_util::FutureExt;

use super::{
    Observer, StoreError,
    abbreviations::abbreviated,
    connection::{Checked, Failure, Options},
    pool::Pool,
    queue::{BatchWriter, Outcomes, Queue},
    sql::{Sql, cells, sql},
    tables::{CHANGE, CREATE, Insert, Rows, Tables, hour_of, keeps_its_listing},
};
use crate::domain::Commit;

// `secure_delete` makes an erasure overwrite what it frees.
pub(super) const SETUP: &str = "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 4000;";
pub(super) const SETUP_TO_READ: &str = "PRAGMA busy_timeout = 10000";
pub(super) const READERS: u32 = 3;
const MOST_ROWS: usize = 256;

pub(super) struct Writer {
    queue: Queue<Transactions>,
    connection: Arc<Pool>,
}

struct Transactions {
    connection: Arc<Pool>,
    observer: Observer,
}

enum Job {
    Commit(Arc<Commit>),
    Statements(Vec<Sql>),
}

impl Writer {
    pub fn start(options: Options, observer: Observer) -> Writer {
        let connection = Pool::new(options, SETUP, Transactions::AT_ONCE);
        Writer { queue: Queue::start(Transactions { connection: connection.clone(), observer }), connection }
    }

    pub async fn commit(&self, commit: Arc<Commit>) -> Result<(), StoreError> {
        self.queue.submit(Job::Commit(commit)).await.map(drop)
    }

    pub async fn transact(&self, statements: Vec<Sql>) -> Result<Vec<u64>, StoreError> {
        self.queue.submit(Job::Statements(statements)).await
    }

    pub async fn close(&self) {
        self.connection.close().await;
    }
}

impl Job {
    fn commit(&self) -> Option<&Commit> {
        if let Job::Commit(commit) = self { Some(commit) } else { None }
    }

    fn statements(&self) -> &[Sql] {
        if let Job::Statements(statements) = self { statements } else { &[] }
    }
}

impl BatchWriter for Transactions {
    type Job = Job;
    /// How many rows each of its statements changed.
    type Done = Vec<u64>;

    const AT_ONCE: u32 = 1;
    const GATHERING: Duration = Duration::from_millis(1);

    async fn write(&self, jobs: &[Job]) -> Result<Outcomes<Vec<u64>>, Failure> {
        let mut statements = statements_for(jobs.iter().filter_map(Job::commit)).map_err(Failure::Refused)?;
        let of_commits = statements.len();
        statements.extend(jobs.iter().flat_map(Job::statements).map(|statement| (statement.clone(), None)));
        let transaction =
            self.connection.attempt(Arc::new(statements), |on, statements| on.transact(statements).boxed());
        let mut changed = transaction.await?.into_iter().skip(of_commits);
        for commit in jobs.iter().filter_map(Job::commit) {
            (self.observer)(commit);
        }
        Ok(jobs.iter().map(|job| Ok(changed.by_ref().take(job.statements().len()).collect())).collect())
    }
}

fn statements_for<'a>(commits: impl Iterator<Item = &'a Commit>) -> Result<Vec<Checked>, StoreError> {
    let (mut tables, mut advanced, mut tallies) = (Tables::default(), Rows::new(), BTreeMap::new());
    for commit in commits {
        let state = &commit.state;
        // SQLite rewrites the index of every column that an update names, changed or not.
        if keeps_its_listing(commit) {
            advanced.push(cells![state.key, state.revision, abbreviated(state)?, state.updated_at]);
        } else {
            tables.add_conversation(commit)?;
        }
        tables.add_records(commit)?;
        for tally in &commit.records.tallies {
            let sum: &mut i64 = tallies.entry((hour_of(tally, commit), tally.name, tally.label.as_str())).or_default();
            *sum = sum.saturating_add(tally.amount);
        }
    }
    let mut statements = Vec::new();
    let mut add = |text: &str, all_must_land: bool, mut rows: Rows| {
        while !rows.is_empty() {
            let rest = rows.split_off(rows.len().min(MOST_ROWS));
            let expected = all_must_land.then_some(rows.len() as u64);
            statements.push((sql!(text, rows), expected));
            rows = rest;
        }
    };
    let inserts = tables.take_inserts();
    // Any failure undoes the whole transaction. `OR FAIL` spares SQLite the copies that would undo one statement alone.
    add(&format!("INSERT OR FAIL {CREATE}"), true, tables.created);
    add(&format!("UPDATE OR FAIL {CHANGE}"), true, tables.changed);
    add(
        "UPDATE OR FAIL conversations SET revision = column2, state = column3, updated_at = column4
         FROM (?) AS next WHERE key = column1 AND revision = column2 - 1",
        true,
        advanced,
    );
    add("DELETE FROM corrections WHERE (conversation, number) IN (?)", false, tables.removed_corrections);
    add("DELETE FROM once_keys WHERE action_id IN (SELECT column2 FROM (?))", false, tables.releases);
    add(
        "DELETE FROM once_keys WHERE key IN (SELECT key FROM (?) JOIN once_keys ON key = column2 AND expires_at <= column6)",
        false,
        tables.claims.clone(),
    );
    add(
        "INSERT OR IGNORE INTO once_keys (key, action_id, expires_at, scheme) SELECT column2, column3, column4, column5 FROM (?)",
        true,
        tables.claims,
    );
    for Insert { into, on_conflict, rows } in inserts {
        add(&format!("INSERT OR FAIL INTO {into} ? {on_conflict}"), false, rows);
    }
    add(
        "INSERT INTO tallies (hour, name, label, amount) ?
         ON CONFLICT (hour, name, label) DO UPDATE SET amount = tallies.amount + excluded.amount",
        false,
        tallies.into_iter().map(|((hour, name, label), amount)| cells![hour, name, label, amount]).collect(),
    );
    Ok(statements)
}
