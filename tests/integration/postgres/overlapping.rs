//! Writes that overlap. Each test stops one commit when it has written all of its rows, and has not yet ended.

use serde_json::json;
use sqlx::PgConnection;

use super::{require_postgres, two_replicas, until_waiting};
use crate::{
    harness::{Baton, Site, column, eventually},
    mock::Mock,
    webhooks::{MESSAGES_ONLY, delivery, webhook},
};

const STOPPED: &str = "This commit stops.";

/// Until the connection is dropped, a commit with a note that says `STOPPED` cannot end.
async fn stop_commits(site: &Site) -> PgConnection {
    let trigger = format!(
        "CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0
         AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
         CREATE TRIGGER wait AFTER INSERT ON events FOR EACH ROW WHEN (NEW.body LIKE '%{STOPPED}%')
         EXECUTE FUNCTION wait()"
    );
    site.execute(&trigger).await;
    let mut holder = site.connect_to_postgres().await;
    sqlx::raw_sql("SELECT pg_advisory_lock(1)").execute(&mut holder).await.unwrap();
    holder
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_slow_commit_holds_up_no_other_and_no_stream_passes_it() {
    let (one, other, _mock) = two_replicas("").await;
    one.note("first", "First.").await;
    let holder = stop_commits(&one.site).await;
    let meanwhile = async {
        until_waiting(&one.site, 1).await;
        one.note("same", "On the same replica.").await;
        other.note("other", "On the other.").await;
        let mut from_the_start = other.stream("/v1/events/stream?after=0", None).await;
        from_the_start.until("message.created").await;
        let from_now = other.stream("/v1/events/stream", None).await;
        drop(holder);
        [from_the_start, from_now]
    };
    let ((), streams) = tokio::join!(one.note("slow", STOPPED), meanwhile);

    for mut stream in streams {
        for text in [STOPPED, "On the same replica.", "On the other."] {
            assert_eq!(stream.until("message.created").await.pop().unwrap().1["data"]["text"], text);
        }
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_lane_is_not_dropped_while_a_commit_adds_to_it() {
    require_postgres();
    let mut receiver = Mock::start().await;
    let baton = Baton::start(&receiver.config(&webhook("crm", &receiver, MESSAGES_ONLY))).await;
    let holder = stop_commits(&baton.site).await;
    baton.note("c", "First.").await;
    let last_in_its_lane = delivery(&mut receiver, "First.").await;
    let meanwhile = async {
        until_waiting(&baton.site, 1).await;
        last_in_its_lane.ok(json!({}));
        until_waiting(&baton.site, 2).await;
        drop(holder);
    };
    tokio::join!(baton.note("c", STOPPED), meanwhile);
    delivery(&mut receiver, STOPPED).await.ok(json!({}));
    eventually("the lane to go", async || baton.site.number("SELECT COUNT(*) FROM lanes").await == 0).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_erasure_takes_the_rows_of_a_commit_that_was_under_way() {
    let (one, other, _mock) = two_replicas("").await;
    one.note("c", "First.").await;
    let holder = stop_commits(&one.site).await;
    let erase = async {
        until_waiting(&one.site, 1).await;
        other.delete("/v1/conversations/c").await.ok();
    };
    let let_go = async {
        until_waiting(&one.site, 2).await;
        drop(holder);
    };
    let stopped = one.act("c", "messages", json!({"id": "n", "role": "note", "text": STOPPED}));
    tokio::join!(stopped, erase, let_go);
    let left = "SELECT COUNT(*) FROM (SELECT key FROM conversations UNION ALL SELECT conversation FROM events
        UNION ALL SELECT conversation FROM receipts UNION ALL SELECT conversation FROM unindexed
        UNION ALL SELECT conversation FROM search_terms) AS left_over";
    assert_eq!(one.site.number(left).await, 0);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_commit_that_comes_second_is_made_again_and_counted_once() {
    let (one, other, _mock) = two_replicas("").await;
    let holder = stop_commits(&one.site).await;
    let second = async {
        until_waiting(&one.site, 1).await;
        other.note("c", "Second.").await;
    };
    let let_go = async {
        until_waiting(&one.site, 2).await;
        drop(holder);
    };
    tokio::join!(one.note("c", STOPPED), second, let_go);
    assert_eq!(column(&one.its("c", "messages").await, "text"), [STOPPED, "Second."]);

    other.note("d", "Another.").await;
    let cases = async || one.get("/v1/stats").await.ok()["total"]["cases"].take();
    assert_eq!(cases().await, 2);
    eventually("the fold", async || one.site.number("SELECT COUNT(*) FROM new_tallies").await == 0).await;
    assert_eq!(cases().await, 2);
}
