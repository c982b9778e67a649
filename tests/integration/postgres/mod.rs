//! What only PostgreSQL can show. To run these, set `BATON_TEST_POSTGRES` and give `--ignored`.

mod link;
mod outages;
mod overlapping;
mod pgbouncer;
mod replicas;
mod servers;
mod waking;

use crate::{
    harness::{Baton, Site, eventually, postgres},
    mock::{self, Mock},
};

fn require_postgres() {
    assert!(postgres().is_some(), "set BATON_TEST_POSTGRES to a server's URL");
}

async fn two_replicas(more: &str) -> (Baton, Baton, Mock) {
    require_postgres();
    let (one, mock) = mock::start(more).await;
    let other = one.site.serve().await;
    (one, other, mock)
}

/// Until this many statements wait for a lock.
async fn until_waiting(site: &Site, statements: i64) {
    let waiting =
        "SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    eventually("statements to wait", async || site.number(waiting).await >= statements).await;
}
