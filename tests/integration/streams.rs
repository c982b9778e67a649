//! Server-sent events: a client that resumes misses nothing and sees nothing twice.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::Value;

use crate::{
    harness::{Answer, Client, postgres, within},
    mock,
};

/// Reads up to the note "last", on a new connection after every `each` events.
async fn read_in_pieces(client: &Client, path: &str, each: usize) -> Vec<Value> {
    let (mut events, mut last_id) = (Vec::new(), None::<String>);
    loop {
        let mut stream = client.stream(path, last_id.as_deref()).await;
        for _ in 0..each {
            let (id, event) = within("an event", stream.next()).await.unwrap();
            last_id = Some(id);
            events.push(event);
            if events.last().unwrap()["data"]["text"] == "last" {
                return events;
            }
        }
    }
}

#[tokio::test]
async fn both_streams_resume_without_gaps_while_others_write() {
    let (baton, _mock) = mock::start("").await;
    let replica = if postgres().is_some() { Some(baton.site.serve().await) } else { None };
    let servers = [&baton, replica.as_ref().unwrap_or(&baton)];
    let ids = ["a", "b", "c", "d", "e", "f"];
    baton.note("a", "first").await;
    let write = async {
        let writers = ids.iter().enumerate().map(async |(index, id)| {
            for number in 0..30 {
                servers[(index + number) % 2].note(id, &number.to_string()).await;
            }
        });
        join_all(writers).await;
        baton.note("a", "last").await;
    };
    let (desk_path, own_path) = ("/v1/events/stream?after=0", "/v1/conversations/a/events/stream");
    let ((), desk, own) =
        tokio::join!(write, read_in_pieces(&baton, desk_path, 17), read_in_pieces(&baton, own_path, 4));
    assert_eq!(own, baton.its("a", "events").await);
    for id in ids {
        let streamed: Vec<_> = desk.iter().filter(|event| event["conversation_id"] == id).cloned().collect();
        assert_eq!(streamed, baton.its(id, "events").await);
    }
    assert_eq!(read_in_pieces(&baton, desk_path, usize::MAX).await, desk, "a backlog of several pages");
}

#[tokio::test]
async fn ids_outlive_a_crash_and_an_erasure() {
    let (baton, _mock) = mock::start("").await;
    baton.note("c", "before anyone listened").await;
    let paths = ["/v1/events/stream", "/v1/conversations/c/events/stream"];
    let (mut desk, mut own) = (baton.stream(paths[0], None).await, baton.stream(paths[1], None).await);
    own.until("message.created").await;
    baton.note("c", "seen").await;
    let seen = [desk.next().await.unwrap(), own.next().await.unwrap()];
    assert!(seen.iter().all(|(_, event)| event["data"]["text"] == "seen"), "{seen:?}");

    let baton = baton.crash_and_restart().await;
    for text in ["after the crash", "after the erasure"] {
        baton.note("c", text).await;
        let mut streams = Vec::new();
        for (path, (id, _)) in paths.iter().zip(&seen) {
            let mut stream = baton.stream(path, Some(id)).await;
            assert_eq!(stream.until("message.created").await.pop().unwrap().1["data"]["text"], text);
            streams.push(stream);
        }
        baton.delete("/v1/conversations/c").await.ok();
        assert_eq!(within("the stream to end", streams[1].next()).await, None);
    }
}

#[tokio::test]
async fn an_id_that_is_not_the_stream_s_is_refused() {
    let (baton, _mock) = mock::start("").await;
    baton.note("c", "Hello").await;
    for (path, id) in [("/v1/events/stream", "evt_1_1"), ("/v1/conversations/c/events/stream", "7")] {
        let answer = Answer::to(baton.request(Method::GET, path).header("last-event-id", id)).await;
        assert_eq!(answer.refused(422, "invalid_field")["field"], "Last-Event-ID");
    }
}
