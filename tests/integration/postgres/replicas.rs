//! Several processes on one database.

use std::time::Instant;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{require_postgres, two_replicas, until_waiting};
use crate::{
    harness::{Site, column, eventually, within},
    mock::Mock,
};

fn refund(amount: u32) -> Value {
    json!({"invoice": "INV-1", "amount": amount})
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_that_start_together_share_one_schema_and_one_secret() {
    require_postgres();
    let (site, mock) = (Site::new().await, Mock::start().await);
    site.write("baton.toml", &mock.config(""));
    // A repeat is recognised by a keyed hash, so replicas with different secrets would refuse it.
    let note = json!({"id": "n", "role": "note", "text": "Seen."});
    let replicas = join_all((0..3).map(|_| site.serve())).await;
    for answer in join_all(replicas.iter().map(|replica| replica.act("c", "messages", note.clone()))).await {
        answer.ok();
    }
    assert_eq!(replicas[0].its("c", "messages").await.len(), 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn any_replica_takes_any_request() {
    let (one, other, mut mock) = two_replicas("").await;
    let message = json!({"id": "m", "text": "Please refund me", "customer": {"id": "cus_1"}});
    one.act("c", "messages?wait=0", message.clone()).await.ok();
    let mut stream = other.stream("/v1/conversations/c/events/stream", None).await;
    let thinking = mock.model("billing").await;
    assert_eq!(other.act("c", "messages?wait=0.2", message.clone()).await.status, 202);
    let (waited, ()) = tokio::join!(other.act("c", "messages?wait=60", message), async {
        stream.until("handoff.created").await;
        thinking.call("refund", refund(250));
    });
    assert!(waited.ok()["replies"][0]["text"].as_str().unwrap().contains("approval"));

    let approval = stream.until("approval.requested").await.pop().unwrap().1;
    let approve = format!("/v1/approvals/{}/approve", approval["data"]["id"].as_str().unwrap());
    let (first, second) = tokio::join!(one.post(&approve, json!({})), other.post(&approve, json!({})));
    assert_eq!([first.status.min(second.status), first.status.max(second.status)], [200, 409]);
    mock.tool("refund").await.ok(json!({}));
    mock.model("billing").await.finish("complete", "Refunded.");
    assert_eq!(one.settled("c").await["status"], "resolved");
    assert_eq!(other.replies("c").await.last().unwrap(), "Refunded.");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_takeover_on_one_replica_stops_the_work_on_another() {
    let (one, other, mut mock) = two_replicas("").await;
    one.send("c", "Please refund me").await;
    let thinking = mock.model("billing").await;
    other.act("c", "messages", json!({"role": "agent", "text": "I have this."})).await.ok();
    thinking.call("refund", refund(49));
    // A clean stop waits for the turns under way.
    let mut one = one;
    one.signal("TERM").await;
    within("the stop", one.process.wait()).await.unwrap();
    assert_eq!(other.owner("c").await, "human");
    assert_eq!((other.list("/v1/actions").await.len(), other.replies("c").await.len()), (0, 0));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_desk_wide_stream_has_no_gaps_under_concurrent_writers() {
    let (one, other, _mock) = two_replicas("").await;
    let mut stream = one.stream("/v1/events/stream", None).await;
    let ids: Vec<_> = (0..16).map(|number| format!("c{number}")).collect();
    let writers = ids.iter().flat_map(|id| [(id, &one), (id, &other)]).map(async |(id, replica)| {
        for _ in 0..8 {
            replica.act(id, "messages", json!({"role": "note", "text": "Seen."})).await.ok();
        }
    });
    let write = async {
        join_all(writers).await;
        other.act("c0", "close", json!({})).await.ok();
    };
    let ((), streamed) = tokio::join!(write, stream.until("case.closed"));

    for id in &ids {
        let mut logged = other.its(id, "events").await;
        logged.truncate(logged.iter().position(|event| event["type"] == "case.closed").map_or(usize::MAX, |at| at + 1));
        let its_own = streamed.iter().map(|(_, event)| event).filter(|event| event["conversation_id"] == **id);
        assert_eq!(its_own.cloned().collect::<Vec<_>>(), logged);
        assert_eq!(one.its(id, "messages").await.len(), 16);
    }
    let mut resumed = other.stream("/v1/events/stream", Some(&streamed[99].0)).await;
    assert_eq!(resumed.until("case.closed").await, streamed[100..]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_correction_teaches_every_replica() {
    let examples = r#"
        specialists.billing.examples = ["my card payment failed", "what does the plan cost"]
        specialists.account.examples = ["change my password", "update my email address"]
        specialists.technical.examples = ["the app will not start", "the site is down"]"#;
    let (one, other, mut mock) = two_replicas(examples).await;
    let text = "the purple widget hums at night";
    let likeliest = async || other.post("/v1/triage", json!({"text": text})).await.ok()["category"].take();
    assert_ne!(likeliest().await, "account");
    one.say("c", text).await;
    let correction = one.act("c", "corrections", json!({"category": "account"})).await.ok();
    mock.model("account").await.finish("complete", "Done.");
    eventually("the lesson", async || likeliest().await == "account").await;
    one.delete(&format!("/v1/corrections/{}", correction["id"].as_str().unwrap())).await.ok();
    eventually("the lesson to be forgotten", async || likeliest().await != "account").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_revoked_key_stops_working_on_every_replica() {
    let (one, other, _mock) = two_replicas("").await;
    let key = one.site.key(&["--role", "agent", "--name", "leaver"]).await;
    let mut streams = Vec::new();
    for replica in [&one, &other] {
        eventually("keys to be required", async || replica.get("/v1/conversations").await.status == 401).await;
        streams.push(replica.with_key(&key).stream("/v1/events/stream", None).await);
    }
    assert!(one.site.run(&["keys", "revoke", "leaver"]).await.ok);
    for (replica, mut stream) in [&one, &other].into_iter().zip(streams) {
        replica.with_key(&key).get("/v1/conversations").await.refused(401, "unauthorized");
        assert_eq!(within("the stream to end", stream.next()).await, None);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn two_replicas_that_refund_one_invoice_at_once_pay_once() {
    let (one, other, mut mock) = two_replicas("").await;
    for round in 0..5 {
        let ids = [format!("a{round}"), format!("b{round}")];
        tokio::join!(one.send(&ids[0], "Please refund me"), other.send(&ids[1], "Please refund me"));
        for thinking in [mock.model("billing").await, mock.model("billing").await] {
            thinking.call("refund", json!({"invoice": format!("INV-{round}"), "amount": 49}));
        }
        mock.tool("refund").await.ok(json!({"receipt": "R-77"}));
        for thinking in [mock.model("billing").await, mock.model("billing").await] {
            assert!(thinking.last().contains("R-77"));
            thinking.finish("complete", "Refunded.");
        }
    }
    assert_eq!(one.list("/v1/actions").await.len(), 5);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_dead_replicas_conversations_are_taken_over() {
    let (mut one, other, mut mock) = two_replicas("").await;
    one.send("refund", "Please refund me").await;
    mock.model("billing").await.call("refund", refund(49));
    let first_try = mock.tool("refund").await;
    one.send("letter", "Please post my invoice").await;
    mock.model("billing").await.call("send_letter", json!({"text": "Invoice"}));
    let _posted = mock.tool("send_letter").await;
    one.process.kill().await.unwrap();
    let killed = Instant::now();

    let second_try = mock.tool("refund").await;
    println!("taken over after {:?}", killed.elapsed());
    assert_eq!(second_try.headers["idempotency-key"], first_try.headers["idempotency-key"]);
    second_try.ok(json!({}));
    mock.model("billing").await.finish("complete", "Refunded.");
    assert_eq!(other.settled("refund").await["status"], "resolved");
    assert_eq!(other.event("letter", "conversation.escalated").await["reason"], "unknown_outcome");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_paused_replica_commits_nothing_when_it_wakes() {
    let (paused, other, mut mock) = two_replicas("").await;
    paused.send("c", "Please refund me").await;
    let thinking = mock.model("billing").await;
    paused.signal("STOP").await;
    thinking.call("refund", refund(49));
    // Left open until the first replica is awake, so that only the lease stands in its way.
    let thinking = mock.model("billing").await;
    let log = other.its("c", "events").await;

    paused.signal("CONT").await;
    let note = json!({"id": "awake", "role": "note", "text": "Awake."});
    eventually("it to serve again", async || paused.act("unrelated", "messages", note.clone()).await.status == 200)
        .await;
    paused.stop().await;
    assert_eq!(other.its("c", "events").await, log);
    thinking.finish("complete", "Nothing was due.");
    other.settled("c").await;
    assert_eq!(other.replies("c").await, ["Nothing was due."]);
    assert!(other.list("/v1/actions").await.is_empty());
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_replica_paused_inside_a_transaction_loses_its_locks() {
    let (one, other, _mock) = two_replicas("").await;
    one.note("c", "First.").await;
    // Holding the events stops an erasure halfway, when it has the conversation's row.
    let mut holder = one.site.connect_to_postgres().await;
    sqlx::raw_sql("BEGIN; SELECT 1 FROM events FOR UPDATE").execute(&mut holder).await.unwrap();
    let pause_halfway = async {
        until_waiting(&one.site, 1).await;
        one.signal("STOP").await;
        drop(holder);
        other.note("c", "Second.").await;
    };
    tokio::select! {
        answer = one.delete("/v1/conversations/c") => panic!("{answer:?}"),
        () = pause_halfway => {}
    }
    assert_eq!(column(&other.its("c", "messages").await, "text"), ["First.", "Second."]);
}
