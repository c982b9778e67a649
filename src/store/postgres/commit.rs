//! Commits a batch in one statement, and so in one round trip. It locks only its own conversations' rows, and holds no
//! lock while anything crosses the network. A commit that is stale is left out, and the others land.

use std::{sync::Arc, time::Duration};

use futures_util::{FutureExt, TryFutureExt};

use crate::{
    domain::{Commit, ConversationKey},
    store::{
        Observer, StoreError,
        connection::Failure,
        pool::Pool,
        queue::{BatchWriter, Outcomes},
        sql::{Sql, cells, sql},
        tables::{CHANGE, CREATE, Insert, Rows, Tables, hour_of},
    },
};

/// Each statement is planned once, to find its rows by their keys. A plan that suits a new, empty database would
/// otherwise be kept while the tables grow.
pub(super) const PLANNING: &str = "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off;
    SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off; SET jit = off;";

/// A commit's floor is a position that all of its events will come after. While it runs, it shows its floor to
/// `feed_end` by holding a shared advisory lock on this number plus the floor. Shared locks never wait for each other.
pub const FLOORS_FROM: i64 = 0x6261 << 48;

/// Whether a row belongs to a commit that was not stale. Every row of `Tables` starts with its conversation's key.
const HAS_LANDED: &str = "column1 = ANY (CAST((SELECT keys FROM landed) AS BIGINT[]))";

pub(super) struct Commits {
    pub pool: Arc<Pool>,
    pub observer: Observer,
}

impl BatchWriter for Commits {
    type Job = Arc<Commit>;
    type Done = ();

    const AT_ONCE: u32 = 2;
    /// A round trip gathers enough.
    const GATHERING: Duration = Duration::ZERO;

    async fn write(&self, commits: &[Arc<Commit>]) -> Result<Outcomes<()>, Failure> {
        let statement = Arc::new(statement_for(commits).map_err(Failure::Refused)?);
        let (landed, doubt) = match self.send(&statement).await {
            Err(Failure::Deadlock(_)) => (self.send(&statement).await?, None),
            // Most often the connection had died while idle. If the first try did land, the second finds it stale.
            Err(Failure::Broken(error)) => {
                let landed = self.send(&statement).await.map_err(|failure| Failure::Unavailable(failure.into()))?;
                (landed, Some(error))
            }
            outcome => (outcome?, None),
        };
        let outcome = |commit: &Arc<Commit>| {
            if landed.contains(&commit.state.key) {
                (self.observer)(commit);
                return Ok(());
            }
            // A conflict would have the command run again, and it may have been stored already.
            Err(doubt.as_ref().map_or(StoreError::Conflict, StoreError::as_unknown))
        };
        Ok(commits.iter().map(outcome).collect())
    }
}

impl Commits {
    /// Gives the keys of the commits that landed.
    async fn send(&self, statement: &Arc<Sql>) -> Result<Vec<ConversationKey>, Failure> {
        let rows = self.pool.attempt(statement.clone(), |on, statement| on.fetch(statement).err_into().boxed()).await?;
        Ok(rows.iter().map(|row| row.try_get(0).map(ConversationKey)).collect::<Result<_, _>>()?)
    }
}

fn statement_for(commits: &[Arc<Commit>]) -> Result<Sql, StoreError> {
    // All batches lock their rows in one order, so that two cannot wait for each other.
    let mut commits: Vec<&Commit> = commits.iter().map(|commit| &**commit).collect();
    commits.sort_by_key(|commit| commit.state.key);
    // The key tells which rows belong to a commit that landed. Halving the batch will part these two.
    if commits.windows(2).any(|pair| pair[0].state.key == pair[1].state.key) {
        return Err(StoreError::Conflict);
    }
    let (mut tables, mut tallies) = (Tables::default(), Rows::new());
    for commit in commits {
        tables.add_conversation(commit)?;
        tables.add_records(commit)?;
        for tally in &commit.records.tallies {
            tallies.push(cells![
                commit.state.key,
                hour_of(tally, commit),
                tally.name,
                tally.label.as_str(),
                tally.amount
            ]);
        }
    }
    let inserts = tables.take_inserts();
    let mut statement = Statement::default();

    let mut keys = Vec::new();
    for (verb, rest, rows) in [("INSERT", CREATE, tables.created), ("UPDATE", CHANGE, tables.changed)] {
        keys.extend(statement.add(&format!("{verb} {rest} RETURNING key"), rows).map(|name| format!("TABLE {name}")));
    }
    // Every other part reads this one, so the floor is set before any event takes a position.
    statement.add_part(
        "landed AS MATERIALIZED",
        sql!(format!(
            "SELECT array_agg(key) AS keys,
             pg_advisory_xact_lock_shared({FLOORS_FROM} + (SELECT COALESCE(MAX(position), 0) FROM events))
             FROM ({}) AS keys",
            keys.join(" UNION ALL ")
        )),
    );

    let landed_rows = format!("(?) AS given WHERE {HAS_LANDED}");
    for Insert { into, on_conflict, rows } in inserts {
        statement.add(&format!("INSERT INTO {into} SELECT * FROM {landed_rows} {on_conflict}"), rows);
    }
    statement
        .add(&format!("INSERT INTO new_tallies SELECT column2, column3, column4, column5 FROM {landed_rows}"), tallies);
    statement.add(
        &format!("DELETE FROM corrections USING {landed_rows} AND conversation = column1 AND number = column2"),
        tables.removed_corrections,
    );
    add_once_keys(&mut statement, &landed_rows, tables.releases, tables.claims);
    Ok(statement.ending_in("SELECT unnest(keys) FROM landed"))
}

/// A key that is taken fails the whole statement, which is read as a conflict.
fn add_once_keys(statement: &mut Statement, landed_rows: &str, releases: Rows, claims: Rows) {
    let delete = |condition: &str| format!("DELETE FROM once_keys USING {landed_rows} AND {condition} RETURNING key");
    let released = statement.add(&delete("action_id = column2"), releases);
    let lapsed = statement.add(&delete("key = column2 AND expires_at <= column6"), claims.clone());
    // The parts of a statement run in no set order, unless one reads another.
    let after_deletions: String =
        released.iter().chain(&lapsed).map(|name| format!(" AND (SELECT COUNT(*) FROM {name}) >= 0")).collect();
    let claim = format!(
        "INSERT INTO once_keys (key, action_id, expires_at, scheme)
         SELECT column2, column3, column4, column5 FROM {landed_rows} {after_deletions}"
    );
    statement.add(&claim, claims);
}

/// The parts of a `WITH`.
#[derive(Default)]
struct Statement {
    parts: Vec<Sql>,
}

impl Statement {
    /// Gives the part's name; with no rows, it adds nothing.
    fn add(&mut self, text: &str, rows: Rows) -> Option<String> {
        if rows.is_empty() {
            return None;
        }
        let name = format!("part{}", self.parts.len());
        self.add_part(&format!("{name} AS"), sql!(text, rows));
        Some(name)
    }

    fn add_part(&mut self, head: &str, body: Sql) {
        let joint = if self.parts.is_empty() { "WITH" } else { "," };
        self.parts.push(Sql { text: format!("{joint} {head} ({}) ", body.text), cells: body.cells });
    }

    fn ending_in(self, query: &str) -> Sql {
        let mut whole = sql!("");
        for part in self.parts.into_iter().chain([sql!(query)]) {
            whole.push(part);
        }
        whole
    }
}
