//! PostgreSQL stalls, restarts, or cannot be reached.

use serde_json::json;

use super::{
    link::{State, behind_a_link},
    require_postgres,
    servers::OwnPostgres,
    two_replicas,
};
use crate::{
    harness::{Site, column, eventually},
    mock::Mock,
};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_database_that_stalls_moves_no_lease() {
    let (one, _other, mut mock) = two_replicas("").await;
    one.send("c", "Please post my invoice").await;
    mock.model("billing").await.call("send_letter", json!({"text": "Invoice"}));
    let posting = mock.tool("send_letter").await;
    let mut database = one.site.connect_to_postgres().await;
    sqlx::raw_sql("BEGIN; LOCK TABLE nodes IN EXCLUSIVE MODE").execute(&mut database).await.unwrap();
    // Long enough for the heartbeats that are held up to be out of date too.
    let lapsed = "SELECT MAX(alive_until) + 1200 < EXTRACT(EPOCH FROM clock_timestamp()) * 1000 FROM nodes";
    eventually("the leases to lapse", async || sqlx::query_scalar(lapsed).fetch_one(&mut database).await.unwrap())
        .await;
    sqlx::raw_sql("COMMIT").execute(&mut database).await.unwrap();
    let steady = jiff::Timestamp::now().as_millisecond() + 12_000;
    eventually("several more heartbeats", async || {
        let renewed = sqlx::query_scalar("SELECT COUNT(*) = 2 FROM nodes WHERE alive_until > $1").bind(steady);
        renewed.fetch_one(&mut database).await.unwrap()
    })
    .await;

    assert_eq!(column(&one.list("/v1/actions").await, "state"), ["started"]);
    posting.ok(json!({"posted": true}));
    mock.model("billing").await.finish("complete", "Posted.");
    assert_eq!(one.settled("c").await["status"], "resolved");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn losing_every_connection_loses_nothing() {
    require_postgres();
    let mut mock = Mock::start().await;
    let (baton, link) = behind_a_link(&mock).await;
    baton.send("c", "Please post my invoice").await;
    mock.model("billing").await.call("send_letter", json!({"text": "Invoice"}));
    let posting = mock.tool("send_letter").await;
    baton.get("/readyz").await.ok();

    link.set(State::Cut);
    eventually("it to be unready", async || baton.get("/readyz").await.status == 503).await;
    baton.get("/healthz").await.ok();
    posting.ok(json!({"posted": true}));
    let note = json!({"id": "n", "role": "note", "text": "Seen."});
    assert_eq!(baton.act("c", "messages", note.clone()).await.status, 503);

    link.set(State::Up);
    eventually("it to be ready", async || baton.get("/readyz").await.status == 200).await;
    mock.model("billing").await.finish("complete", "Posted.");
    assert_eq!(baton.settled("c").await["status"], "resolved");
    assert_eq!(column(&baton.list("/v1/actions").await, "state"), ["succeeded"]);
    baton.act("c", "messages", note).await.ok();
    assert_eq!(column(&baton.its("c", "messages").await, "role"), ["customer", "assistant", "note"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn connections_that_go_silent_are_replaced() {
    require_postgres();
    let mut mock = Mock::start().await;
    let (baton, link) = behind_a_link(&mock).await;
    baton.send("c", "Please post my invoice").await;
    let thinking = mock.model("billing").await;
    link.set(State::Moved);
    thinking.finish("complete", "Posted.");
    eventually("the answer", async || baton.get("/v1/conversations/c").await.body["status"] == "resolved").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_restart_of_postgres_loses_nothing_and_repeats_no_write() {
    let (server, mut mock, mut site) = (OwnPostgres::create().await, Mock::start().await, Site::on_sqlite());
    site.database = server.url();
    site.write("baton.toml", &mock.config(""));
    let (one, other) = (site.serve().await, site.serve().await);
    // A crash, and then a clean stop.
    for mode in ["immediate", "fast"] {
        let mut stream = other.stream("/v1/events/stream", None).await;
        one.send(mode, "Please post my invoice").await;
        mock.model("billing").await.call("send_letter", json!({"text": mode}));
        let posting = mock.tool("send_letter").await;
        let mut streamed = stream.until("action.started").await;

        server.stop(mode).await;
        posting.ok(json!({"posted": true}));
        let note = json!({"id": "n", "role": "note", "text": "Seen."});
        other.act(mode, "messages", note.clone()).await.refused(503, "database_unavailable");
        assert_eq!(one.get("/readyz").await.status, 503);

        server.start().await;
        mock.model("billing").await.finish("complete", "Posted.");
        assert_eq!(other.settled(mode).await["status"], "resolved");
        other.act(mode, "messages", note).await.ok();
        one.act(mode, "close", json!({})).await.ok();
        streamed.extend(stream.until("case.closed").await);
        let streamed: Vec<_> = streamed.into_iter().map(|(_, event)| event).collect();
        assert_eq!(streamed, one.its(mode, "events").await[..streamed.len()]);
        stream.until("status.changed").await;
    }
    assert_eq!(column(&one.list("/v1/actions").await, "state"), ["succeeded", "succeeded"]);
    eventually("both to listen again", async || {
        site.number("SELECT COUNT(*) FROM pg_stat_activity WHERE query LIKE 'LISTEN%'").await == 2
    })
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_replica_that_has_no_connection_for_commits_is_not_ready() {
    require_postgres();
    let (baton, link) = behind_a_link(&Mock::start().await).await;
    let listening = "SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%'";
    eventually("it to listen", async || link.direct.number(listening).await == 1).await;
    link.set(State::Full);
    let note = json!({"id": "n", "role": "note", "text": "Seen."});
    eventually("it to be unready", async || {
        baton.act("c", "messages", note.clone()).await.refused(503, "database_unavailable");
        baton.get("/readyz").await.body["detail"] == "Nothing can be written to the database."
    })
    .await;
    link.set(State::Up);
    baton.act("c", "messages", note).await.ok();
    eventually("it to be ready", async || baton.get("/readyz").await.status == 200).await;
}
