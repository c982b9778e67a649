//! Events posted to an endpoint that the test answers by hand.

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::{
    harness::{Baton, Client, Site, column, eventually, postgres, within},
    mock::{Call, Mock},
};

const KEY: &[u8] = b"thirty-two bytes of signing key.";
pub const MESSAGES_ONLY: &str = "events = ['message.created']";

pub fn webhook(name: &str, receiver: &Mock, more: &str) -> String {
    let secret = BASE64_STANDARD.encode(KEY);
    format!("[webhooks.{name}]\nurl = '{}/hook'\nsecret = 'whsec_{secret}'\n{more}\n", receiver.url)
}

async fn start(more: &str) -> (Baton, Mock) {
    let receiver = Mock::start().await;
    (Baton::start(&receiver.config(&webhook("crm", &receiver, more))).await, receiver)
}

pub async fn delivery(receiver: &mut Mock, text: &str) -> Call {
    let call = receiver.next().await;
    assert_eq!(call.body["data"]["text"], text);
    call
}

/// Nothing announces a failure, so this asks until there are `count`.
pub async fn failures(baton: &Client, count: usize) -> Vec<Value> {
    within("failed deliveries", async {
        loop {
            let listed = baton.list("/v1/failed-deliveries?limit=1").await;
            if listed.len() == count {
                return listed;
            }
        }
    })
    .await
}

#[tokio::test]
async fn every_event_arrives_signed_and_in_order() {
    let (baton, mut receiver) = start("").await;
    baton.say("c", "Let me talk to a person, s'il vous plaît").await;
    let events = baton.its("c", "events").await;
    assert!(events.len() > 5);
    for event in events {
        let call = receiver.next().await;
        let header = |name: &str| call.headers[name].to_str().unwrap();
        assert_eq!((&call.body, header("webhook-id")), (&event, event["id"].as_str().unwrap()));
        let signed = format!("{}.{}.{}", header("webhook-id"), header("webhook-timestamp"), call.body);
        let signature = Hmac::<Sha256>::new_from_slice(KEY).unwrap().chain_update(signed).finalize().into_bytes();
        assert_eq!(header("webhook-signature"), format!("v1,{}", BASE64_STANDARD.encode(signature)));
        assert!(header("webhook-timestamp").parse::<i64>().unwrap().abs_diff(jiff::Timestamp::now().as_second()) < 300);
        call.answer(204, Value::Null);
    }
}

#[tokio::test]
async fn a_failure_holds_up_only_its_own_conversation_and_endpoint() {
    let (mut flaky, mut sound) = (Mock::start().await, Mock::start().await);
    let hooks = webhook("flaky", &flaky, &format!("{MESSAGES_ONLY}\nretry = ['1ms']\ntimeout = '5m'"))
        + &webhook("sound", &sound, MESSAGES_ONLY);
    let baton = Baton::start(&flaky.config(&hooks)).await;
    baton.note("a", "first").await;
    baton.note("a", "second").await;
    let held = delivery(&mut flaky, "first").await;
    delivery(&mut sound, "first").await.ok(json!({}));
    delivery(&mut sound, "second").await.ok(json!({}));
    baton.note("b", "other").await;
    delivery(&mut flaky, "other").await.ok(json!({}));
    delivery(&mut sound, "other").await.ok(json!({}));

    let id = held.headers["webhook-id"].clone();
    held.answer(500, json!({}));
    let again = delivery(&mut flaky, "first").await;
    assert_eq!(again.headers["webhook-id"], id);
    again.ok(json!({}));
    delivery(&mut flaky, "second").await.ok(json!({}));
}

#[tokio::test]
async fn what_is_given_up_is_listed_and_can_be_sent_again() {
    let (baton, mut receiver) = start(&format!("{MESSAGES_ONLY}\nretry = ['1ms']")).await;
    for text in ["tried twice", "gone", "unwanted", "delivered"] {
        baton.note("c", text).await;
    }
    for (text, status) in [("tried twice", 500), ("tried twice", 404), ("gone", 410)] {
        delivery(&mut receiver, text).await.answer(status, json!({}));
    }
    failures(&baton, 2).await;
    baton.post("/v1/deliveries/send", json!({})).await.ok();
    for (text, status) in [("unwanted", 500), ("unwanted", 500), ("delivered", 200)] {
        delivery(&mut receiver, text).await.answer(status, json!({}));
    }
    let failed = failures(&baton, 3).await;
    assert_eq!(column(&failed, "error")[..2], ["it answered 404 Not Found", "it answered 410 Gone"]);
    assert_eq!(json!([failed[0]["attempts"], failed[1]["attempts"], failed[0]["conversation_id"]]), json!([2, 1, "c"]));
    assert!(baton.list("/v1/failed-deliveries?endpoint=other").await.is_empty());

    let path = |index: usize| format!("/v1/failed-deliveries/{}", failed[index]["id"].as_str().unwrap());
    baton.delete(&path(2)).await.ok();
    baton.post(&format!("{}/retry", path(1)), json!({})).await.ok();
    delivery(&mut receiver, "gone").await.ok(json!({}));
    baton.post(&format!("{}/retry", path(1)), json!({})).await.refused(404, "not_found");
    assert_eq!(baton.post("/v1/failed-deliveries/retry?endpoint=crm", json!({})).await.ok()["count"], 1);
    delivery(&mut receiver, "tried twice").await.answer(500, json!({}));
    delivery(&mut receiver, "tried twice").await.ok(json!({}));
    failures(&baton, 0).await;
}

#[tokio::test]
async fn what_is_queued_for_a_dead_endpoint_shows_and_can_be_sent_now() {
    let (baton, mut receiver) = start(&format!("{MESSAGES_ONLY}\nretry = ['1d']")).await;
    baton.note("c", "first").await;
    baton.note("c", "second").await;
    delivery(&mut receiver, "first").await.answer(503, json!({}));
    eventually("the failure", async || baton.list("/v1/deliveries?endpoint=crm").await[0]["attempts"] == 1).await;
    let queued = baton.list("/v1/deliveries?limit=1").await;
    assert_eq!((queued.len(), &queued[0]["error"]), (2, &json!("it answered 503 Service Unavailable")));
    assert_eq!(baton.metric(r#"baton_deliveries_queued{endpoint="crm"}"#).await, 2.0);

    assert_eq!(baton.post("/v1/deliveries/send?endpoint=other", json!({})).await.ok()["count"], 0);
    assert_eq!(baton.post("/v1/deliveries/send?endpoint=crm", json!({})).await.ok()["count"], 2);
    delivery(&mut receiver, "first").await.ok(json!({}));
    delivery(&mut receiver, "second").await.ok(json!({}));
    eventually("an empty queue", async || baton.metric(r#"baton_deliveries_queued{endpoint="crm"}"#).await == 0.0)
        .await;
}

#[tokio::test]
async fn a_410_disables_the_endpoint_until_its_url_changes() {
    let (baton, mut gone) = start(MESSAGES_ONLY).await;
    baton.note("a", "first").await;
    delivery(&mut gone, "first").await.answer(410, json!({}));
    failures(&baton, 1).await;
    baton.note("b", "second").await;
    let baton = baton.crash_and_restart().await;
    assert_eq!(baton.metric(r#"baton_endpoint_disabled{endpoint="crm"}"#).await, 1.0);
    assert_eq!(baton.list("/v1/deliveries").await[0]["endpoint_disabled"], true);

    let mut moved = Mock::start().await;
    let _baton = baton.edit(&moved.config(&webhook("crm", &moved, MESSAGES_ONLY))).await;
    delivery(&mut moved, "second").await.ok(json!({}));
}

#[tokio::test]
async fn a_redirect_is_a_failure_and_is_not_followed() {
    let elsewhere = Mock::start().await;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let hook = webhook("crm", &elsewhere, &format!("{MESSAGES_ONLY}\nretry = []"))
        .replace(&elsewhere.url, &format!("http://{}", listener.local_addr().unwrap()));
    let redirect = axum::response::Redirect::temporary(&elsewhere.url);
    tokio::spawn(async { axum::serve(listener, axum::Router::new().fallback(async move || redirect)).await });
    let baton = Baton::start(&elsewhere.config(&hook)).await;
    baton.note("c", "private").await;
    assert_eq!(failures(&baton, 1).await[0]["error"], "it answered 307 Temporary Redirect");
}

#[tokio::test]
async fn a_crash_loses_no_delivery() {
    let (baton, mut receiver) = start(MESSAGES_ONLY).await;
    baton.note("c", "in flight").await;
    baton.note("c", "queued").await;
    let unanswered = delivery(&mut receiver, "in flight").await;
    let _baton = baton.crash_and_restart().await;
    let again = delivery(&mut receiver, "in flight").await;
    assert_eq!(again.headers["webhook-id"], unanswered.headers["webhook-id"]);
    again.ok(json!({}));
    delivery(&mut receiver, "queued").await.ok(json!({}));
}

#[tokio::test]
async fn many_conversations_each_arrive_once_and_in_order() {
    let (baton, mut receiver) = start(MESSAGES_ONLY).await;
    let replica = if postgres().is_some() { Some(baton.site.serve().await) } else { None };
    let servers = [&baton, replica.as_ref().unwrap_or(&baton)];
    let writers = (0..80).map(async |conversation: usize| {
        for number in 0..4 {
            servers[(conversation + number) % 2].note(&conversation.to_string(), &number.to_string()).await;
        }
    });
    let receive = async {
        let mut next = [0; 80];
        for _ in 0..80 * 4 {
            let call = receiver.next().await;
            let conversation: usize = call.body["conversation_id"].as_str().unwrap().parse().unwrap();
            assert_eq!(call.body["data"]["text"], next[conversation].to_string());
            next[conversation] += 1;
            call.ok(json!({}));
        }
    };
    tokio::join!(futures_util::future::join_all(writers), receive);
}

#[tokio::test]
async fn erasure_takes_the_deliveries_with_it() {
    let (baton, mut receiver) = start(&format!("{MESSAGES_ONLY}\nretry = ['1ms']")).await;
    for text in ["failed", "in flight", "queued"] {
        baton.note("c", text).await;
    }
    for _ in 0..2 {
        delivery(&mut receiver, "failed").await.answer(500, json!({}));
    }
    let in_flight = delivery(&mut receiver, "in flight").await;
    failures(&baton, 1).await;
    baton.delete("/v1/conversations/c").await.ok();
    in_flight.answer(500, json!({}));
    assert_eq!(baton.post("/v1/failed-deliveries/retry", json!({})).await.ok()["count"], 0);
    baton.note("c", "begun again").await;
    delivery(&mut receiver, "begun again").await.ok(json!({}));
}

#[tokio::test]
async fn a_bad_secret_or_event_type_stops_the_start() {
    let (site, receiver) = (Site::on_sqlite(), Mock::start().await);
    let short_secret = "[webhooks.crm]\nurl = 'MOCK'\nsecret = 'whsec_c2hvcnQ='".to_owned();
    let misspelt = webhook("crm", &receiver, "events = ['message.create']");
    for (hook, complaint) in [(short_secret, "24 to 64 bytes"), (misspelt, "Did you mean `message.created`?")] {
        site.write("baton.toml", &receiver.config(&hook));
        let ran = site.run(&["check", "--config", "baton.toml"]).await;
        assert!(!ran.ok && ran.stderr.contains(complaint) && !ran.stderr.contains("c2hvcnQ"), "{}", ran.stderr);
    }
}
