//! The widget's script, and what anonymous visitors can and cannot do. `tests/browser` drives the widget itself.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    harness::{Answer, Baton, Client},
    mock::Mock,
};

const SITE: &str = "https://shop.example";

fn desk(mock: &Mock, more: &str) -> String {
    mock.config(&format!("[widget]\nanonymous_origins = ['{SITE}']\n{more}"))
}

async fn ask_for_chat(baton: &Client, origin: &str, address: &str, body: Value) -> Answer {
    let request = baton.request(Method::POST, "/v1/widget/chats").header("origin", origin);
    Answer::to(request.header("x-forwarded-for", address).json(&body)).await
}

/// A client with the new chat's token, its conversation's id, and the token.
async fn visit(baton: &Client) -> (Client, String, String) {
    let given = ask_for_chat(baton, SITE, "203.0.113.1", json!({})).await.ok();
    let [token, id] = ["token", "conversation_id"].map(|field| given[field].as_str().unwrap().to_owned());
    (baton.with_key(&token), id, token)
}

#[tokio::test]
async fn the_script_is_small_and_only_a_sample_desk_has_the_demo() {
    let sample = Baton::sample().await;
    let mut compressed = GzEncoder::new(Vec::new(), Compression::default());
    compressed.write_all(sample.get("/widget.js").await.ok().as_str().unwrap().as_bytes()).unwrap();
    assert!(compressed.finish().unwrap().len() < 30_000);
    assert!(sample.get("/demo").await.ok().as_str().unwrap().contains("widget.js"));
    ask_for_chat(&sample, &sample.url, "", json!({})).await.refused(403, "forbidden");
    Baton::start(&Mock::start().await.config("")).await.get("/demo").await.refused(404, "no_such_route");
}

#[tokio::test]
async fn a_visitor_sets_no_identity_and_reads_no_other_chat() {
    let mut mock = Mock::start().await;
    let baton = Baton::start(&desk(&mock, "")).await;
    let admin = baton.with_key(&baton.site.key(&["--role", "admin"]).await);
    ask_for_chat(&baton, "https://other.example", "", json!({})).await.refused(403, "forbidden");
    baton.post("/v1/widget/chats", json!({})).await.refused(403, "forbidden");
    assert_eq!(ask_for_chat(&baton, SITE, "", json!({"customer": {"id": "cus_1"}})).await.status, 422);

    let ((visitor, id, _), (_, other, _)) = (visit(&baton).await, visit(&baton).await);
    for claim in [json!({"customer": {"id": "cus_1"}}), json!({"context": {"a": 1}}), json!({"role": "agent"})] {
        let mut message = claim;
        message["text"] = "Hello".into();
        visitor.act(&id, "messages", message).await.refused(403, "forbidden");
    }
    visitor.act(&id, "tokens", json!({"customer": {"id": "cus_1"}})).await.refused(403, "forbidden");
    for path in ["", "/messages", "/events/stream"] {
        visitor.get(&format!("/v1/conversations/{other}{path}")).await.refused(403, "forbidden");
    }
    visitor.act(&id, "messages?wait=0", json!({"text": "About my invoice"})).await.ok();
    mock.model("billing").await.say("Which one?");
    visitor.settled(&id).await;
    assert_eq!(visitor.replies(&id).await, ["Which one?"]);
    let stored = admin.conversation(&id).await;
    assert_eq!(json!([stored["customer"], stored["context"]]), json!([null, {"widget": {"origin": SITE}}]));
}

#[tokio::test]
async fn with_no_keys_a_visitors_page_is_no_admin() {
    let baton = Baton::start(&desk(&Mock::start().await, "")).await;
    let (visitor, id, _) = visit(&baton).await;
    let from_the_page =
        |client: &Client, path: &str| Answer::to(client.request(Method::GET, path).header("origin", SITE));
    from_the_page(&baton, "/v1/conversations").await.refused(403, "not_local");
    from_the_page(&baton.with_key("btk_made.up"), "/v1/conversations").await.refused(401, "unauthorized");
    let own = from_the_page(&visitor, &format!("/v1/conversations/{id}")).await;
    assert_eq!(own.headers["access-control-allow-origin"], SITE);
    own.ok();
}

#[tokio::test]
async fn a_visitors_token_is_renewed_until_the_chat_is_erased_or_the_origin_is_taken_out() {
    let mock = Mock::start().await;
    let baton = Baton::start(&desk(&mock, "")).await;
    let renew = async |token: &Value| ask_for_chat(&baton, SITE, "", json!({"token": token})).await;
    let ((_, erased, its_token), (_, id, token)) = (visit(&baton).await, visit(&baton).await);
    assert_eq!(renew(&json!(token)).await.ok()["conversation_id"], id);
    let customers = baton.act("c", "tokens", json!({"customer": {"id": "cus_1"}})).await.ok();
    renew(&customers["token"]).await.refused(401, "unauthorized");
    baton.delete(&format!("/v1/conversations/{erased}")).await.ok();
    renew(&json!(its_token)).await.refused(401, "unauthorized");

    let baton = baton.edit(&mock.config("")).await;
    baton.with_key(&token).get(&format!("/v1/conversations/{id}")).await.refused(401, "unauthorized");
}

#[tokio::test]
async fn visitors_have_limits() {
    let limits = "chats_per_hour = 3\nchats_per_address_per_hour = 2\nmessages_per_chat_per_hour = 1";
    let baton = Baton::start(&desk(&Mock::start().await, limits)).await;
    let (visitor, id, _) = visit(&baton).await;
    let mut statuses = Vec::new();
    for address in ["203.0.113.1", "192.0.2.9, 203.0.113.1", "203.0.113.2", "203.0.113.3"] {
        statuses.push(ask_for_chat(&baton, SITE, address, json!({})).await.status);
    }
    assert_eq!(statuses, [201, 429, 201, 429]);

    visitor.act(&id, "messages", json!({"text": "a".repeat(8_001)})).await.refused(422, "invalid_field");
    visitor.act(&id, "messages", json!({"text": "I want a person"})).await.ok();
    visitor.act(&id, "messages", json!({"text": "Hello?"})).await.refused(429, "overloaded");
    let (path, mut streams) = (format!("/v1/conversations/{id}/events/stream"), Vec::new());
    for _ in 0..16 {
        streams.push(visitor.stream(&path, None).await);
    }
    visitor.get(&path).await.refused(429, "overloaded");
}
