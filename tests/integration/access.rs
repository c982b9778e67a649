//! Who may call what, and what each caller can see and set.

use std::collections::{BTreeMap, BTreeSet};

use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    harness::{Answer, Baton, Client, Site, column, within},
    mock::Mock,
};

const ANYONE: &str = "anyone";
const ADMIN: &str = "admin";
const STAFF: &str = "admin agent";
const BACKENDS: &str = "admin agent channel";
const OWNERS: &str = "admin agent specialist";
const PARTIES: &str = "admin agent channel specialist customer";

/// A route that is not listed here fails the test, so that someone has to decide who may call it.
const ROUTES: &[(&str, &str)] = &[
    ("GET /healthz", ANYONE),
    ("GET /readyz", ANYONE),
    ("GET /openapi.json", ANYONE),
    // It asks for Chatwoot's signature instead.
    ("POST /v1/chatwoot", ANYONE),
    // It asks for one of the desk's origins instead.
    ("POST /v1/widget/chats", ANYONE),
    ("GET /metrics", STAFF),
    ("GET /v1/desk", "admin agent channel specialist"),
    ("GET /v1/specialists", STAFF),
    ("GET /v1/stats", STAFF),
    ("POST /v1/triage", STAFF),
    ("POST /v1/articles/search", "admin agent channel specialist"),
    ("GET /v1/unanswered-questions", STAFF),
    ("GET /v1/unanswered-topics", STAFF),
    ("DELETE /v1/sample-books", STAFF),
    ("GET /v1/conversations", OWNERS),
    ("POST /v1/conversations", BACKENDS),
    ("GET /v1/conversations/{id}", PARTIES),
    ("DELETE /v1/conversations/{id}", ADMIN),
    ("GET /v1/conversations/{id}/messages", PARTIES),
    ("POST /v1/conversations/{id}/messages", PARTIES),
    ("GET /v1/conversations/{id}/events", STAFF),
    ("GET /v1/conversations/{id}/events/stream", PARTIES),
    ("GET /v1/conversations/{id}/owner", STAFF),
    ("DELETE /v1/conversations/{id}/owner", STAFF),
    ("POST /v1/conversations/{id}/assignee", STAFF),
    ("DELETE /v1/conversations/{id}/assignee", STAFF),
    ("GET /v1/conversations/{id}/route", STAFF),
    ("POST /v1/conversations/{id}/close", STAFF),
    ("POST /v1/conversations/{id}/tokens", BACKENDS),
    ("POST /v1/conversations/{id}/corrections", STAFF),
    ("GET /v1/conversations/{id}/handoffs", OWNERS),
    ("POST /v1/conversations/{id}/handoffs", OWNERS),
    ("GET /v1/conversations/{id}/return-packets", OWNERS),
    ("POST /v1/conversations/{id}/return-packets", OWNERS),
    ("POST /v1/handoffs/{id}/accept", OWNERS),
    ("POST /v1/handoffs/{id}/decline", OWNERS),
    ("GET /v1/artifacts/{id}", OWNERS),
    ("GET /v1/drafts", STAFF),
    ("POST /v1/drafts/{id}/send", STAFF),
    ("POST /v1/drafts/{id}/discard", STAFF),
    ("POST /v1/desk/reload", "admin"),
    ("GET /v1/approvals", STAFF),
    ("POST /v1/approvals/{id}/approve", STAFF),
    ("POST /v1/approvals/{id}/reject", STAFF),
    ("GET /v1/actions", STAFF),
    ("POST /v1/actions/{id}/settle", STAFF),
    ("GET /v1/corrections", STAFF),
    ("DELETE /v1/corrections/{id}", STAFF),
    ("GET /v1/decisions/sample", STAFF),
    ("GET /v1/decisions/informative", STAFF),
    ("POST /v1/reviews", STAFF),
    ("GET /v1/reviews", STAFF),
    ("DELETE /v1/reviews/{id}", STAFF),
    ("GET /v1/events/stream", STAFF),
    ("GET /v1/deliveries", ADMIN),
    ("POST /v1/deliveries/send", ADMIN),
    ("GET /v1/failed-deliveries", ADMIN),
    ("POST /v1/failed-deliveries/retry", ADMIN),
    ("POST /v1/failed-deliveries/{id}/retry", ADMIN),
    ("DELETE /v1/failed-deliveries/{id}", ADMIN),
];

const DESK: &str = r#"
[widget]
anonymous_origins = ["https://shop.example"]

[specialists.shipping]
description = "Parcels."
kind = "external"
forward_context = { only = ["tenant"] }

[specialists.legal]
description = "Contracts."
kind = "external"
"#;

/// A desk with a key of each role, and a token for `cus_1` in the conversation `c`.
struct Keyed {
    baton: Baton,
    mock: Mock,
    admin: Client,
    agent: Client,
    channel: Client,
    shipping: Client,
    legal: Client,
    token: String,
}

impl Keyed {
    async fn start() -> Keyed {
        let (site, mock) = (Site::new().await, Mock::start().await);
        site.write("baton.toml", &mock.config(DESK));
        let mut keys = Vec::new();
        for (flag, name) in [
            ("--role", "admin"),
            ("--role", "agent"),
            ("--role", "channel"),
            ("--specialist", "shipping"),
            ("--specialist", "legal"),
        ] {
            keys.push(site.key(&[flag, name]).await);
        }
        let baton = site.serve().await;
        let [admin, agent, channel, shipping, legal] = std::array::from_fn(|index| baton.with_key(&keys[index]));
        let vouched =
            json!({"customer": {"id": "cus_1", "risk": "HIDDEN"}, "context": {"tenant": "acme", "margin": "HIDDEN"}});
        let token = mint(&channel, "c", vouched).await;
        Keyed { baton, mock, admin, agent, channel, shipping, legal, token }
    }

    fn customer(&self) -> Client {
        self.baton.with_key(&self.token)
    }

    async fn offer(&self, id: &str, to: &str, message: &str) -> Value {
        self.agent.act(id, "handoffs", json!({"to": to, "message": message})).await.ok()
    }

    async fn revoke(&self, name: &str) {
        assert!(self.baton.site.run(&["keys", "revoke", name]).await.ok);
    }
}

async fn mint(backend: &Client, id: &str, body: Value) -> String {
    backend.act(id, "tokens", body).await.ok()["token"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn every_route_lets_in_only_those_listed_for_it() {
    let desk = Keyed::start().await;
    let revoked = desk.baton.with_key(&desk.baton.site.key(&["--role", "admin", "--name", "old"]).await);
    desk.revoke("old").await;
    let spec = desk.baton.get("/openapi.json").await.ok();
    let operations: BTreeMap<String, &Value> = (spec["paths"].as_object().unwrap().iter())
        .flat_map(|(path, methods)| {
            methods
                .as_object()
                .unwrap()
                .iter()
                .map(move |(method, about)| (format!("{} {path}", method.to_uppercase()), about))
        })
        .collect();
    let listed: BTreeSet<_> = ROUTES.iter().map(|(route, _)| *route).collect();
    let unmatched = &listed ^ &operations.keys().map(String::as_str).collect::<BTreeSet<_>>();
    assert!(unmatched.is_empty(), "in only one of the spec and ROUTES: {unmatched:?}");

    let (customer, invented) = (desk.customer(), desk.baton.with_key("baton_invented"));
    let strangers = [("no key", &desk.baton.client), ("an invented key", &invented), ("a revoked key", &revoked)];
    let roles = [
        ("customer", &customer),
        ("specialist", &desk.shipping),
        ("channel", &desk.channel),
        ("agent", &desk.agent),
        ("admin", &desk.admin),
    ];
    for (who, client) in strangers.into_iter().chain(roles) {
        for (route, allowed) in ROUTES {
            let (method, path) = route.split_once(' ').unwrap();
            let request = client.request(method.parse().unwrap(), &path.replace("{id}", "c"));
            let request = request.header("origin", "https://shop.example");
            let status = within(route, request.send()).await.unwrap().status().as_u16();
            if *allowed == ANYONE || allowed.split(' ').any(|role| role == who) {
                assert!(status < 500 && ![401, 403, 405].contains(&status), "{route} gave {who} {status}");
            } else {
                assert_eq!(status, if PARTIES.contains(who) { 403 } else { 401 }, "{route} for {who}");
            }
        }
    }
    for (route, allowed) in ROUTES {
        let documented = (*allowed != ANYONE).then(|| allowed.split(' ').collect::<Vec<_>>());
        assert_eq!(operations[*route]["x-roles"], json!(documented), "{route}");
    }
}

#[tokio::test]
async fn channels_and_customers_see_only_the_public_side() {
    let mut desk = Keyed::start().await;
    desk.agent.act("c", "messages", json!({"role": "note", "text": "HIDDEN"})).await.ok();
    let customer = desk.customer();
    let (posted, ()) = tokio::join!(customer.act("c", "messages", json!({"text": "About my invoice"})), async {
        let report = json!({"status": "complete", "reply": "It is paid.", "summary": ["HIDDEN"]});
        desk.mock.model("billing").await.call("finish", report);
    });
    let posted = posted.ok();
    assert_eq!((&posted["message"]["author"], &posted["replies"][0]["text"]), (&json!("cus_1"), &json!("It is paid.")));
    assert!(!posted.to_string().contains("HIDDEN"), "{posted}");
    desk.agent.act("c", "messages", json!({"role": "agent", "text": "Anything else?"})).await.ok();

    for (client, is_staff) in [(&customer, false), (&desk.channel, false), (&desk.agent, true)] {
        let mut stream = client.stream("/v1/conversations/c/events/stream", None).await;
        let mut events = Vec::new();
        while events.last().is_none_or(|event: &Value| event["data"]["text"] != "Anything else?") {
            events.extend(stream.until("message.created").await.into_iter().map(|(_, event)| event));
        }
        let public = column(&events, "type").iter().all(|kind| kind == "message.created" || kind == "status.changed");
        assert_eq!((public, json!(events).to_string().contains("reasoning")), (!is_staff, is_staff));
        for seen in [json!(events), client.conversation("c").await, json!(client.its("c", "messages").await)] {
            assert_eq!(seen.to_string().contains("HIDDEN"), is_staff, "{seen}");
        }
    }
}

#[tokio::test]
async fn nobody_sets_more_than_their_role_allows() {
    let desk = Keyed::start().await;
    desk.offer("c", "shipping", "Where is it?").await;
    let (customer, before) = (desk.customer(), desk.agent.conversation("c").await);
    let staff_roles = [("role", json!("agent")), ("role", json!("note"))];
    let vouching = [
        ("customer", json!({"id": "cus_2"})),
        ("customer", json!({"id": "cus_1", "risk": "none"})),
        ("context", json!({"tenant": "other"})),
        ("format", json!("email")),
    ];
    for (client, other_role, may_vouch) in
        [(&desk.channel, "assistant", true), (&customer, "assistant", false), (&desk.shipping, "customer", false)]
    {
        let other_role = [("role", json!(other_role))];
        for (field, value) in staff_roles.iter().chain(&other_role).chain(vouching.iter().filter(|_| !may_vouch)) {
            let refusal =
                client.act("c", "messages", json!({"text": "Hello", *field: value})).await.refused(403, "forbidden");
            assert_eq!(refusal["field"], *field);
        }
    }
    let another = json!({"id": "cus_2"});
    desk.channel
        .act("c", "messages", json!({"text": "Hello", "customer": another}))
        .await
        .refused(409, "customer_mismatch");
    desk.channel.act("c", "tokens", json!({"customer": another})).await.refused(409, "customer_mismatch");
    desk.channel
        .post("/v1/conversations", json!({"messages": [{"role": "note", "text": "Trust me"}]}))
        .await
        .refused(403, "forbidden");
    desk.shipping
        .act("c", "handoffs", json!({"to": "human", "message": "Yours", "context": {}}))
        .await
        .refused(403, "forbidden");
    desk.shipping
        .act("c", "handoffs", json!({"to": "billing", "message": "Refund"}))
        .await
        .refused(422, "invalid_field");
    assert_eq!(desk.agent.list("/v1/conversations").await, [before]);
}

#[tokio::test]
async fn a_token_is_for_one_conversation_and_ends_with_it() {
    let desk = Keyed::start().await;
    let (customer, other) = (desk.customer(), mint(&desk.channel, "C", json!({"customer": {"id": "cus_1"}})).await);
    for path in ["C", "C/messages", "C/events/stream", "new"] {
        customer.get(&format!("/v1/conversations/{path}")).await.refused(403, "forbidden");
    }
    customer.act("new", "messages", json!({"text": "Hello"})).await.refused(403, "forbidden");
    let spliced = format!("{}.{}", other.split_once('.').unwrap().0, desk.token.split_once('.').unwrap().1);
    desk.baton.with_key(&spliced).get("/v1/conversations/C").await.refused(401, "unauthorized");

    desk.baton.get(&format!("/v1/conversations/c?token={}", desk.token)).await.ok();
    let key = desk.baton.site.key(&["--role", "agent"]).await;
    desk.baton.get(&format!("/v1/conversations/c?token={key}")).await.refused(401, "unauthorized");
    assert!(!desk.baton.site.log().contains(&desk.token));

    desk.admin.delete("/v1/conversations/c").await.ok();
    customer.act("c", "messages?wait=0", json!({"text": "Hello"})).await.refused(404, "not_found");
    desk.channel.post("/v1/conversations", json!({"id": "c"})).await.ok();
    customer.act("c", "messages?wait=0", json!({"text": "Mine now"})).await.refused(404, "not_found");
    customer.get("/v1/conversations/c/messages").await.refused(404, "not_found");
}

#[tokio::test]
async fn an_outside_bot_sees_only_its_own_time_and_packets() {
    let desk = Keyed::start().await;
    let Keyed { agent, shipping, legal, .. } = &desk;
    let for_legal = desk.offer("c", "legal", "HIDDEN").await;
    legal.act("c", "return-packets", json!({"status": "needs_input", "reply": "HIDDEN"})).await.ok();
    let long = desk.channel.act("c", "messages", json!({"text": "A long letter. ".repeat(1_000)})).await.ok();
    let artifact = format!("/v1/artifacts/{}", long["message"]["original"]["id"].as_str().unwrap());
    legal.get(&artifact).await.ok();
    shipping.get(&artifact).await.refused(404, "not_found");
    assert!(shipping.list("/v1/conversations?owner=legal").await.is_empty());
    for path in ["", "/messages", "/events/stream", "/handoffs", "/return-packets"] {
        shipping.get(&format!("/v1/conversations/c{path}")).await.refused(404, "not_found");
    }
    for verb in ["accept", "decline"] {
        let path = format!("/v1/handoffs/{}/{verb}", for_legal["id"].as_str().unwrap());
        shipping.post(&path, json!({})).await.refused(404, "not_found");
    }
    for (route, body) in [
        ("messages", json!({"text": "Hello"})),
        ("handoffs", json!({"to": "human", "message": "Yours"})),
        ("return-packets", json!({"status": "complete", "reply": "Done"})),
    ] {
        shipping.act("c", route, body).await.refused(409, "not_owner");
    }

    let mut legal_stream = legal.stream("/v1/conversations/c/events/stream", None).await;
    desk.offer("c", "shipping", "Where is it?").await;
    agent.act("c", "messages", json!({"role": "note", "text": "HIDDEN"})).await.ok();
    shipping.act("c", "messages", json!({"text": "In Leeds."})).await.ok();
    while let Some((_, event)) = within("the stream to end", legal_stream.next()).await {
        assert!(!event.to_string().contains("Leeds"));
    }
    legal.get("/v1/conversations/c/messages").await.refused(404, "not_found");
    assert_eq!(column(&shipping.its("c", "messages").await, "text"), ["In Leeds."]);
    let handoffs = shipping.its("c", "handoffs").await;
    assert_eq!(handoffs[0]["packet"]["context"], json!({"tenant": "acme"}));
    let seen = json!([handoffs, shipping.its("c", "return-packets").await, shipping.list("/v1/conversations").await]);
    assert!(!seen.to_string().contains("HIDDEN"), "{seen}");
}

#[tokio::test]
async fn revocation_and_expiry_end_open_streams_too() {
    let desk = Keyed::start().await;
    let (customer, path) = (desk.customer(), "/v1/conversations/c/events/stream");
    let mut streams = [
        desk.channel.stream(path, None).await,
        customer.stream(path, None).await,
        desk.agent.stream("/v1/events/stream", None).await,
    ];
    let brief =
        desk.baton.with_key(&mint(&desk.admin, "c", json!({"customer": {"id": "cus_1"}, "expires_in": 5})).await);
    let mut expiring = brief.stream(path, None).await;
    desk.revoke("channel").await;
    desk.revoke("agent").await;
    assert_eq!(within("the token to expire", expiring.next()).await, None);
    desk.admin.act("c", "messages", json!({"role": "agent", "text": "Too late"})).await.ok();
    for stream in &mut streams {
        assert_eq!(within("the stream to end", stream.next()).await, None);
    }
    for client in [&desk.channel, &customer, &desk.agent, &brief] {
        let answer = client.get("/v1/conversations/c").await;
        assert_eq!(answer.headers["www-authenticate"], "Bearer");
        answer.refused(401, "unauthorized");
    }
}

#[tokio::test]
async fn keys_are_stored_hashed_and_revoking_the_last_one_opens_nothing() {
    let (site, mock) = (Site::on_sqlite(), Mock::start().await);
    site.write("baton.toml", &mock.config(""));
    let key = site.key(&["--role", "admin", "--name", "the-only-one"]).await;
    let baton = site.serve().await;
    baton.with_key(&key).get("/v1/conversations").await.ok();
    let (secret, listed) = (key.trim_start_matches("baton_"), site.run(&["keys", "list"]).await.stdout);
    assert!(site.on_disk("the-only-one") && listed.contains("the-only-one"));
    assert!(!site.on_disk(secret) && !listed.contains(secret) && !site.log().contains(secret));
    assert!(site.run(&["keys", "revoke", "the-only-one"]).await.ok);
    baton.crash_and_restart().await.get("/v1/conversations").await.refused(401, "unauthorized");
}

#[tokio::test]
async fn without_keys_only_this_machine_is_served() {
    let (baton, _mock) = crate::mock::start("[desk]\ncors_origins = ['*']").await;
    let create = |client: &Client, name: &str, value: &str| {
        Answer::to(client.request(Method::POST, "/v1/conversations").header(name, value))
    };
    for (name, value) in [
        ("Host", "desk.example"),
        ("Host", "localhost.desk.example"),
        ("Host", "127.0.0.1.desk.example"),
        ("Origin", "https://desk.example"),
        ("Origin", "http://localhost:1"),
        ("Origin", "null"),
    ] {
        assert_eq!(create(&baton, name, value).await.refused(403, "not_local")["field"], name, "{value}");
    }
    assert!(baton.list("/v1/conversations").await.is_empty());
    for (name, value) in [("Host", "LOCALHOST:8080"), ("Host", "[::1]:8080"), ("Origin", baton.url.as_str())] {
        create(&baton, name, value).await.ok();
    }

    // The first key closes a running server, and lifts the limit on names.
    let admin = baton.with_key(&baton.site.key(&["--role", "admin"]).await);
    within("the key to be noticed", async { while baton.get("/v1/conversations").await.status != 401 {} }).await;
    create(&admin, "Host", "desk.example").await.ok();
    create(&baton, "Host", "desk.example").await.refused(401, "unauthorized");
}

#[tokio::test]
async fn without_keys_it_does_not_start_on_another_address() {
    let (site, mock) = (Site::new().await, Mock::start().await);
    site.write("baton.toml", &mock.config(""));
    let ran = site.run(&["serve", "--config", "baton.toml", "--listen", "0.0.0.0:0"]).await;
    assert!(!ran.ok && ran.stdout.is_empty() && ran.stderr.contains("baton keys create"), "{}", ran.stderr);
}

#[tokio::test]
async fn browsers_are_let_in_only_from_the_configured_origins() {
    for (configured, ours) in [("['https://shop.example']", Some("https://shop.example")), ("[]", None)] {
        let (site, mock) = (Site::new().await, Mock::start().await);
        site.write("baton.toml", &mock.config(&format!("[desk]\ncors_origins = {configured}")));
        site.key(&["--role", "admin"]).await;
        let baton = site.serve().await;
        for (origin, expected) in [("https://shop.example", ours), ("https://shop.example.net", None)] {
            let request = |method| baton.request(method, "/v1/conversations/c/messages").header("origin", origin);
            let preflight = Answer::to(request(Method::OPTIONS).header("access-control-request-method", "POST")).await;
            // A page has to be able to read a refusal too.
            let refusal = Answer::to(request(Method::POST)).await;
            for answer in [&preflight, &refusal] {
                assert_eq!(
                    answer.headers.get("access-control-allow-origin").map(|value| value.to_str().unwrap()),
                    expected
                );
            }
            if expected.is_some() {
                assert!(preflight.headers["access-control-allow-headers"].to_str().unwrap().contains("authorization"));
                preflight.ok();
            }
            refusal.refused(401, "unauthorized");
        }
    }
}

#[tokio::test]
async fn an_outside_bot_gets_no_more_than_its_own_time_and_text() {
    let site = Site::new().await;
    site.write(
        "baton.toml",
        "encoder.enabled = false\nspecialists.bot = { description = 'A bot.', kind = 'external' }",
    );
    let mut keys = Vec::new();
    for role in [["--role", "admin"], ["--specialist", "bot"], ["--specialist", "human"]] {
        keys.push(site.key(&role).await);
    }
    let baton = site.serve().await;
    let [admin, bot, not_external] = [0, 1, 2].map(|index| baton.with_key(&keys[index]));
    not_external.get("/v1/conversations").await.refused(403, "forbidden");

    admin.post("/v1/conversations", json!({"id": "c"})).await.ok();
    admin.act("c", "handoffs", json!({"to": "bot", "message": "Yours."})).await.ok();
    let mail = json!({"text": "From: private@example.com\r\n\r\nHello", "format": "email"});
    assert!(admin.act("c", "messages", mail).await.ok().to_string().contains("private@"));
    assert!(!json!(bot.its("c", "messages").await).to_string().contains("private@"));
    let mut stream = bot.stream("/v1/conversations/c/events/stream", None).await;
    assert!(!json!(stream.until("message.created").await).to_string().contains("private@"));

    let reply = json!({"id": "r", "text": "Hello."});
    bot.act("c", "messages", reply.clone()).await.ok();
    let packet = json!({"status": "blocked", "summary": ["The card is 4111 1111 1111 1111."]});
    assert!(!bot.act("c", "return-packets", packet).await.ok().to_string().contains("4111 1111"));
    bot.act("c", "messages", reply).await.refused(404, "not_found");
}
