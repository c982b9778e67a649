//! Whatever one customer can make grow has a limit, and below it grows in step with what they send.

use reqwest::Method;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::{
    harness::{Answer, Baton, Client, Site, column, within},
    mock,
};

async fn token(baton: &Baton, id: &str) -> String {
    let minted = baton.act(id, "tokens", json!({"customer": {"id": "cus_1"}})).await.ok();
    minted["token"].as_str().unwrap().to_owned()
}

async fn post_text(client: &Client, id: &str, bytes: usize) -> Answer {
    let text = format!("I want a person. {}", "and more ".repeat(bytes / 9));
    client.act(id, "messages", json!({"text": text})).await
}

#[tokio::test]
async fn the_eleventh_pending_approval_goes_to_a_person() {
    let steps = r#"{ ask = "Which?", for = "item" }, { call = "send_letter", with = { text = "{{ item }}" } },
        { finish = "complete", reply = "Sent." }"#;
    let desk = format!(
        r#"
        details.item.pattern = 'DOC-\d+'
        triage.rules = [{{ name = "all", matches = ".", route = "post" }}]
        specialists.post = {{ description = "Letters.", tools = ["send_letter"], procedures = ["copy"] }}
        procedures.copy = {{ description = "Post a copy.", examples = ["post me a copy of DOC-1"], steps = [{steps}] }}
        tools.send_letter.approve_when = "true""#
    );
    let (baton, _mock) = mock::start(&desk).await;
    for number in 0..11 {
        baton.say("c", &format!("post me a copy of DOC-{number}")).await;
    }
    assert_eq!(baton.list("/v1/approvals").await.len(), 10);
    assert_eq!(baton.event("c", "conversation.escalated").await["reason"], "limit");
}

#[tokio::test]
async fn a_request_that_is_set_aside_again_and_again_stays_small() {
    let baton = Site::on_sqlite().serve().await;
    let refund =
        format!("I was charged twice and I want a refund. {}", "The second charge is a duplicate. ".repeat(60));
    let mut sizes = Vec::new();
    for _ in 0..12 {
        baton.say("c", &refund).await;
        baton.say("c", "Also, the app crashes on launch").await;
        let conversation = baton.conversation("c").await;
        assert_eq!(column(conversation["open_requests"].as_array().unwrap(), "category"), ["billing"]);
        sizes.push(baton.site.number("SELECT CAST(LENGTH(state) AS BIGINT) FROM conversations").await);
    }
    assert!(sizes[11] < sizes[5] + 1_000 && sizes[11] < 40_000, "{sizes:?}");
}

#[tokio::test]
async fn a_full_case_refuses_the_customer_until_staff_close_it() {
    let (baton, _mock) = mock::start("limits.case_bytes = 250_000").await;
    let browser = baton.with_key(&token(&baton, "c").await);
    for _ in 0..2 {
        post_text(&browser, "c", 100_000).await.ok();
    }
    post_text(&browser, "c", 100_000).await.refused(413, "case_full");
    assert_eq!(baton.its("c", "messages").await.iter().filter(|each| each["role"] == "customer").count(), 2);
    baton.act("c", "messages", json!({"role": "agent", "text": "Please write less."})).await.ok();
    baton.act("c", "close", json!({})).await.ok();
    post_text(&browser, "c", 100_000).await.ok();
}

#[tokio::test]
async fn tool_results_that_fill_the_case_bring_in_a_person() {
    let (baton, mut mock) = mock::start("limits.case_bytes = 150_000").await;
    baton.send("c", "my invoice").await;
    mock.model("billing").await.call("lookup", json!({"invoice": "A"}));
    mock.tool("lookup").await.ok(json!("x".repeat(100_000)));
    mock.model("billing").await.call("lookup", json!({"invoice": "B"}));
    assert_eq!(baton.event("c", "conversation.escalated").await["reason"], "limit");
}

#[tokio::test]
async fn unanswered_messages_cannot_fill_the_state_row() {
    let (baton, mut mock) = mock::start("").await;
    baton.send("c", "my invoice").await;
    let _never_answered = mock.model("billing").await;
    // Each quotation mark takes two bytes of JSON.
    let message = json!({"text": "\"".repeat(2_500)});
    let mut accepted = 0;
    let refusal = loop {
        match baton.act("c", "messages?wait=0", message.clone()).await {
            answer if answer.status == 202 => accepted += 1,
            answer => break answer.refused(429, "overloaded"),
        }
    };
    assert!(refusal["detail"].as_str().unwrap().contains("unfinished work") && accepted > 150, "{accepted} {refusal}");
}

/// Sends the headers and the start of a large body, and keeps the connection.
async fn unfinished_upload(baton: &Baton, id: &str, token: &str) -> TcpStream {
    let mut stream = TcpStream::connect(baton.url.trim_start_matches("http://")).await.unwrap();
    let head = format!(
        "POST /v1/conversations/{id}/messages HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\n\
         content-length: 9000000\r\n\r\n"
    );
    stream.write_all(&[head.as_bytes(), &[b' '; 70_000]].concat()).await.unwrap();
    stream
}

#[tokio::test]
async fn a_token_has_one_large_upload_at_a_time_and_holds_nobody_else_up() {
    let (baton, _mock) = mock::start("").await;
    let (greedy, other) = (token(&baton, "greedy").await, token(&baton, "other").await);
    let mut one = unfinished_upload(&baton, "greedy", &greedy).await;
    let mut two = unfinished_upload(&baton, "greedy", &greedy).await;
    let status = async |stream: &mut TcpStream| {
        let mut line = [0; 12];
        stream.read_exact(&mut line).await.unwrap();
        line
    };
    let refused = async {
        tokio::select! { line = status(&mut one) => line, line = status(&mut two) => line }
    };
    assert_eq!(&within("a refusal", refused).await, b"HTTP/1.1 429");
    post_text(&baton.with_key(&greedy), "greedy", 100).await.ok();
    post_text(&baton.with_key(&other), "other", 200_000).await.ok();
    post_text(&baton, "mail", 200_000).await.ok();
}

#[tokio::test]
async fn an_import_that_asks_for_a_person_many_times_is_triaged_once() {
    let (baton, _mock) = mock::start("").await;
    let messages: Vec<Value> =
        (0..100).map(|number| json!({"text": format!("I want a person, take {number}")})).collect();
    baton.post("/v1/conversations", json!({"id": "c", "messages": messages})).await.ok();
    let events = baton.its("c", "events").await;
    assert_eq!(events.iter().filter(|event| event["type"] == "triage.decided").count(), 1);
    assert_eq!(baton.owner("c").await, "human");
}

#[tokio::test]
async fn a_mail_that_is_built_to_be_costly_is_refused_and_the_server_lives() {
    use base64::{Engine, prelude::BASE64_STANDARD};
    let (baton, _mock) = mock::start("").await;
    let nested = BASE64_STANDARD.encode("Content-Type: message/rfc822\n\n".repeat(3_000));
    let parameters: String = (0..30_000).map(|number| format!(";a{number}*1=b")).collect();
    for (rest, cause) in [
        (format!("Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n{nested}"), "that hold others"),
        (format!("Content-Disposition: attachment{parameters}\n\nHello"), "Content-Disposition header"),
        (format!("{}\nHello", "X:\n".repeat(200_000)), "bytes of headers"),
    ] {
        let mail = json!({"format": "email", "text": format!("From: a@example.com\n{rest}")});
        let problem = baton.act("c", "messages", mail).await.refused(422, "invalid_field");
        assert!(problem["detail"].as_str().unwrap().contains(cause), "{problem}");
    }
    Answer::to(baton.request(Method::GET, "/readyz")).await.ok();
}
