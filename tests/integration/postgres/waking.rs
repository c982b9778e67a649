//! Replicas wake each other, and those who wait cost the database nothing.

use serde_json::json;

use super::{link::behind_a_link, require_postgres, two_replicas};
use crate::{
    harness::{Client, eventually, within},
    mock::Mock,
};

/// Each replica in turn writes, and the other's streams must show it. If they waited for the slow poll, this would take
/// several times the harness's patience.
pub async fn take_turns(one: &Client, other: &Client) {
    one.note("c", "Begin.").await;
    let mut followers = Vec::new();
    for replica in [other, one] {
        let mut of_conversation = replica.stream("/v1/conversations/c/events/stream", None).await;
        of_conversation.until("message.created").await;
        followers.push([of_conversation, replica.stream("/v1/events/stream", None).await]);
    }
    let turns = async {
        for round in 0..60 {
            let text = format!("Round {round}.");
            [one, other][round % 2].note("c", &text).await;
            for stream in &mut followers[round % 2] {
                while stream.next().await.unwrap().1["data"]["text"] != text {}
            }
        }
    };
    within("sixty announcements", turns).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_commit_wakes_the_streams_of_other_replicas() {
    let (one, other, _mock) = two_replicas("").await;
    take_turns(&one, &other).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_change_that_nobody_announces_is_still_seen() {
    let (one, _other, _mock) = two_replicas("").await;
    one.note("c", "Seen.").await;
    let mut stream = one.stream("/v1/conversations/c/events/stream", None).await;
    stream.until("message.created").await;
    one.site.execute("DELETE FROM conversations").await;
    within("the stream to end", async { while stream.next().await.is_some() {} }).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn idle_streams_ask_the_database_nothing() {
    const STREAMS: usize = 200;
    require_postgres();
    let (server, link) = behind_a_link(&Mock::start().await).await;
    let baton = server.with_key(&link.direct.key(&["--role", "admin"]).await);
    baton.note("c", "Seen.").await;
    let mut streams = Vec::new();
    for path in ["/v1/conversations/c/events/stream", "/v1/events/stream?after=0"].repeat(STREAMS / 2) {
        let mut stream = baton.stream(path, None).await;
        stream.until("message.created").await;
        streams.push(stream);
    }

    // Five heartbeats, which is longer than a stream goes without checking its key.
    let alive_until = async || link.direct.number("SELECT MAX(alive_until) FROM nodes").await;
    let (before, began) = (link.requests(), alive_until().await);
    eventually("the heartbeats", async || alive_until().await > began + 5_000).await;
    let requests = link.requests() - before;
    assert!(requests < STREAMS, "{requests} requests");

    baton.act("c", "close", json!({})).await.ok();
    for stream in &mut streams {
        stream.until("case.closed").await;
    }
}
