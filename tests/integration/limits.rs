//! The stated limits, bad input, erasure and retention.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use sqlx::Connection;

use crate::{
    harness::{Answer, Baton, Site, column, within},
    mock::{self, Mock},
};

const MESSAGES: &str = "/v1/conversations/c/messages";

async fn nothing_is_stored(baton: &Baton) {
    assert_eq!(baton.list("/v1/conversations").await, Vec::<Value>::new());
}

/// A note whose JSON is `levels` deep.
fn nested(levels: usize) -> String {
    format!(r#"{{"role":"note","text":"Hi","context":{}1{}}}"#, r#"{"a":"#.repeat(levels - 1), "}".repeat(levels - 1))
}

fn note_of(bytes: usize) -> String {
    format!(r#"{{"role":"note","text":"{}"}}"#, "x".repeat(bytes - r#"{"role":"note","text":""}"#.len()))
}

#[tokio::test]
async fn a_body_that_is_too_big_too_deep_or_not_json_is_refused() {
    let (baton, _mock) = mock::start("[limits]\nbody_bytes = 8000").await;
    let post = |body: Vec<u8>| Answer::to(baton.request(Method::POST, MESSAGES).body(body));
    for (body, status, code, detail) in [
        (note_of(8_001).into_bytes(), 413, "body_too_large", "8000 bytes"),
        (nested(33).into_bytes(), 400, "nested_too_deeply", "32 levels"),
        (nested(1_000).into_bytes(), 400, "nested_too_deeply", "32 levels"),
        (b"{\"text\": ".to_vec(), 400, "bad_json", "line 1"),
        (b"{\"text\": \"\xFF\"}".to_vec(), 400, "bad_json", "not JSON"),
        (br#"{"text": "\ud800"}"#.to_vec(), 400, "bad_json", "not JSON"),
        (b"[]".to_vec(), 400, "bad_json", "object"),
    ] {
        let answer = post(body).await;
        assert_eq!(answer.headers["content-type"], "application/problem+json");
        let problem = answer.refused(status, code);
        assert!(problem["status"] == status && problem["detail"].as_str().unwrap().contains(detail), "{problem}");
    }
    nothing_is_stored(&baton).await;
    post(note_of(8_000).into_bytes()).await.ok();
    post(nested(32).into_bytes()).await.ok();
    assert_eq!(baton.its("c", "messages").await.len(), 2);
}

#[tokio::test]
async fn values_are_counted_and_commas_in_a_text_are_not() {
    let (baton, _mock) = mock::start("").await;
    let many = json!({"text": "\\", "context": {"a": vec![0; 100_001]}});
    baton.post(MESSAGES, many).await.refused(400, "too_many_values");
    baton.post(MESSAGES, json!({"role": "note", "text": format!("\"{}", ",".repeat(100_001))})).await.ok();
}

#[tokio::test]
async fn a_transcript_that_was_read_can_be_posted_again() {
    let (baton, _mock) = mock::start("").await;
    baton.say("c", "I want a person").await;
    let messages = baton.its("c", "messages").await;
    baton.post("/v1/conversations", json!({"id": "copy", "messages": messages})).await.ok();
    assert_eq!(column(&baton.its("copy", "messages").await, "text"), column(&messages, "text"));
}

#[tokio::test]
async fn only_new_mail_counts_against_its_senders_cap() {
    let (baton, mut mock) = mock::start("limits.mails_per_sender_per_hour = 2").await;
    let mail = json!({"text": "From: a@example.com\r\n\r\nAbout my invoice", "format": "email"});
    let history = json!([mail, mail, mail, {"role": "assistant", "text": "Noted."}, mail]);
    baton.post("/v1/conversations", json!({"id": "imported", "messages": history})).await.ok();
    mock.model("billing").await.say("Which one?");
    for id in ["c", "c", "c", "third"] {
        baton.act(id, "messages?wait=0", json!({"id": "m", "text": mail["text"], "format": "email"})).await.ok();
    }
    mock.model("billing").await.say("Which one?");
    assert_eq!(baton.event("third", "message.ignored").await["reason"], "past its sender's cap");
}

#[tokio::test]
async fn a_bad_field_is_named_and_nothing_is_stored() {
    let (baton, _mock) = mock::start("").await;
    let (long_id, large) = ("é".repeat(257), "x".repeat(64 << 10));
    let hello = || json!({"text": "Hello"});
    for (path, body, field) in [
        (MESSAGES, json!({}), "text"),
        (MESSAGES, json!({"text": 7}), "text"),
        (MESSAGES, json!({"text": null}), "text"),
        (MESSAGES, json!({"text": " \n\u{0}"}), "text"),
        (MESSAGES, json!({"text": "x".repeat(150_001), "role": "note"}), "text"),
        (MESSAGES, json!({"text": "Hello", "txet": 1}), "txet"),
        (MESSAGES, json!({"text": "Hello", "role": "boss"}), "role"),
        (MESSAGES, json!({"text": "Hello", "format": "pdf"}), "format"),
        (MESSAGES, json!({"text": "Hello", "id": long_id}), "id"),
        (MESSAGES, json!({"text": "Hello", "customer": {}}), "customer.id"),
        (MESSAGES, json!({"text": "Hello", "customer": {"id": 1}}), "customer.id"),
        (MESSAGES, json!({"text": "Hello", "customer": {"id": "a", "bio": large}}), "customer"),
        (MESSAGES, json!({"text": "Hello", "context": []}), "context"),
        (MESSAGES, json!({"text": "Hello", "context": {"page": large}}), "context"),
        (format!("{MESSAGES}?wait=301").as_str(), hello(), "wait"),
        (format!("{MESSAGES}?wait=NaN").as_str(), hello(), "wait"),
        (format!("{MESSAGES}?wait=soon").as_str(), hello(), "wait"),
        (format!("/v1/conversations/{long_id}/messages").as_str(), hello(), "id"),
        ("/v1/conversations/a%00b/messages", hello(), "id"),
        ("/v1/conversations/%FF/messages", hello(), "id"),
        ("/v1/conversations", json!({"messages": [hello(), {"text": ""}]}), "messages[1].text"),
        ("/v1/conversations", json!({"messages": vec![hello(); 1_001]}), "messages"),
        ("/v1/conversations", json!({"messages": [{"text": "Hello", "rol": "agent"}]}), "messages[0].rol"),
        ("/v1/conversations", json!({"messages": vec![hello(); 257]}), "messages"),
        ("/v1/conversations/c/tokens", json!({"customer": {"id": "a"}, "expires_in": 86_401}), "expires_in"),
        ("/v1/conversations/c/handoffs", json!({"to": "biling", "message": "Yours"}), "to"),
        ("/v1/conversations/c/handoffs", json!({"to": "billing", "message": " "}), "message"),
        ("/v1/conversations/c/corrections", json!({"category": "biling"}), "category"),
    ] {
        assert_eq!(baton.post(path, body).await.refused(422, "invalid_field")["field"], field, "{path}");
    }
    for query in ["limit=0", "limit=201", "limit=many", "cursor=x", "status=asleep", "owner=%00"] {
        let problem = baton.get(&format!("/v1/conversations?{query}")).await.refused(422, "invalid_field");
        assert_eq!(problem["field"], query.split_once('=').unwrap().0);
    }
    baton.get("/v1/nothing").await.refused(404, "no_such_route");
    baton.delete(MESSAGES).await.refused(405, "method_not_allowed");
    nothing_is_stored(&baton).await;

    // The limit on context is for all that a conversation has gathered.
    let (longest_id, half) = ("é".repeat(256), "x".repeat(40 << 10));
    let note = |key: &str| json!({"role": "note", "text": key, "context": {key: half}});
    baton.act(&longest_id, "messages", note("first")).await.ok();
    baton.act(&longest_id, "messages", note("second")).await.refused(422, "invalid_field");
    assert_eq!(column(&baton.its(&longest_id, "messages").await, "text"), ["first"]);
}

#[tokio::test]
async fn a_key_past_its_rate_is_refused_and_others_are_not() {
    let (site, mock) = (Site::new().await, Mock::start().await);
    site.write("baton.toml", &mock.config("[limits]\nrequests_per_second = 1"));
    let keys = [site.key(&["--role", "agent"]).await, site.key(&["--role", "admin"]).await];
    let baton = site.serve().await;
    let (busy, other) = (baton.with_key(&keys[0]), baton.with_key(&keys[1]));
    let answers = join_all((0..100).map(|_| busy.act("c", "messages", json!({"role": "note", "text": "Hi"})))).await;
    let (taken, refused): (Vec<_>, Vec<_>) = answers.into_iter().partition(|answer| answer.status == 200);
    assert!(!taken.is_empty() && !refused.is_empty());
    for answer in refused {
        assert_eq!(answer.headers["retry-after"], "1");
        answer.refused(429, "rate_limited");
    }
    assert_eq!(other.list(&format!("{MESSAGES}?limit=200")).await.len(), taken.len());
}

#[tokio::test]
async fn erasure_leaves_nothing_in_the_database_files() {
    const MARKER: &str = "zq7marker";
    let (site, mut mock, mut receiver) = (Site::on_sqlite(), Mock::start().await, Mock::start().await);
    let webhook =
        format!("url = '{}'\nsecret = 'whsec_{}'\nevents = ['approval.requested']", receiver.url, "A".repeat(32));
    site.write("baton.toml", &mock.config(&format!("[webhooks.crm]\n{webhook}")));
    let baton = site.serve().await;
    baton.act("kept", "messages", json!({"role": "note", "text": "another customer's"})).await.ok();

    // The marker goes into every table: ids, context, an artifact, the journal, the ledger, an approval, a correction.
    let text = format!("Refund {MARKER}. {}", format!("More on {MARKER}. ").repeat(2_000));
    let message = json!({"id": MARKER, "text": text, "customer": {"id": MARKER}, "context": {"page": MARKER}});
    baton.act(MARKER, "messages?wait=0", message).await.ok();
    mock.model("billing").await.call("refund", json!({"invoice": MARKER, "amount": 5}));
    mock.tool("refund").await.ok(json!({"receipt": MARKER}));
    mock.model("billing").await.call("refund", json!({"invoice": format!("{MARKER}-2"), "amount": 500}));
    receiver.next().await.answer(410, json!({}));
    baton.settled(MARKER).await;
    baton.act(MARKER, "corrections", json!({"category": "human"})).await.ok();
    let lists = ["/v1/approvals", "/v1/actions", "/v1/corrections", "/v1/failed-deliveries"];
    crate::webhooks::failures(&baton, 1).await;
    for list in lists {
        assert_eq!(baton.list(list).await.len(), 1, "{list}");
    }
    assert!(site.on_disk(MARKER));

    // A reader, such as a backup, holds the log back for a while.
    let mut reader = site.connect_to_sqlite().await;
    sqlx::raw_sql("BEGIN; SELECT COUNT(*) FROM events").execute(&mut reader).await.unwrap();
    let path = format!("/v1/conversations/{MARKER}");
    let read_on = async {
        within("the rows to go", async { while baton.get(&path).await.status != 404 {} }).await;
        baton.act("kept", "messages", json!({"role": "note", "text": "Writes go on meanwhile"})).await.ok();
        reader.close().await.unwrap();
    };
    assert_eq!(tokio::join!(baton.delete(&path), read_on).0.status, 204);
    assert!(!site.on_disk(MARKER) && site.on_disk("another customer's"));
    for list in lists {
        assert_eq!(baton.list(list).await, Vec::<Value>::new(), "{list}");
    }
    baton.delete(&path).await.refused(404, "not_found");
}

#[tokio::test]
async fn retention_erases_old_conversations_unless_someone_is_waiting() {
    let (baton, _mock) = mock::start("[desk]\nretention = '300ms'").await;
    baton.say("waiting", "I want to talk to a person").await;
    baton.act("idle", "messages", json!({"role": "note", "text": "Nothing more to do"})).await.ok();
    let erased = async |id: &str| while baton.get(&format!("/v1/conversations/{id}")).await.status != 404 {};
    within("the idle one to go", erased("idle")).await;
    assert_eq!(baton.conversation("waiting").await["status"], "waiting_for_owner");
    baton.act("waiting", "close", json!({})).await.ok();
    within("the closed one to go", erased("waiting")).await;
}
