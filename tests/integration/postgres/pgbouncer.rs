//! Baton behind the real PgBouncer.

use serde_json::json;

use super::{require_postgres, servers::PgBouncer, waking::take_turns};
use crate::{harness::Site, mock::Mock};

async fn behind_pgbouncer(settings: &str) -> (Site, PgBouncer) {
    require_postgres();
    let mut site = Site::new().await;
    let pooler = PgBouncer::in_front_of(&site.database, settings).await;
    site.database = pooler.url.clone();
    (site, pooler)
}

#[tokio::test]
#[ignore = "needs PostgreSQL and PgBouncer"]
async fn two_replicas_work_behind_its_default_settings() {
    let ((site, _pooler), mut mock) = (behind_pgbouncer("").await, Mock::start().await);
    site.write("baton.toml", &mock.config(""));
    let (one, other) = (site.serve().await, site.serve().await);
    one.send("refund", "Please refund me").await;
    mock.model("billing").await.call("refund", json!({"invoice": "INV-1", "amount": 49}));
    mock.tool("refund").await.ok(json!({}));
    mock.model("billing").await.finish("complete", "Refunded.");
    assert_eq!(other.settled("refund").await["status"], "resolved");
    take_turns(&one, &other).await;
    one.stop().await;
    site.assert_replays_alike().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL and PgBouncer"]
async fn shared_sessions_are_refused_with_the_setting_to_change() {
    for settings in [
        "pool_mode = transaction",
        "pool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 2",
        "pool_mode = transaction\ndefault_pool_size = 1",
        "pool_mode = statement",
    ] {
        let (site, _pooler) = behind_pgbouncer(settings).await;
        let refusal = site.refusal_to_serve(&Mock::start().await.config("")).await;
        assert!(refusal.contains("set `pool_mode = session`"), "{settings}: {refusal}");
        let replay = site.run(&["replay", "--config", "baton.toml"]).await;
        assert!(replay.stderr.contains("set `pool_mode = session`"), "{settings}: {}", replay.stderr);
    }
}
