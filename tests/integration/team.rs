//! Several people work one queue: who has a conversation, races, and screens that are out of date.

use serde_json::{Value, json};

use crate::harness::{Baton, Client, Site, column, has};

/// The sample desk, an admin, and the agents `early` and `late`.
async fn team() -> (Baton, [Client; 3]) {
    let (site, mut keys) = (Site::new().await, Vec::new());
    for (role, name) in [("admin", "lead"), ("agent", "early"), ("agent", "late")] {
        keys.push(site.key(&["--role", role, "--name", name]).await);
    }
    let baton = site.serve().await;
    let clients = std::array::from_fn(|index| baton.with_key(&keys[index]));
    (baton, clients)
}

async fn ids(client: &Client, query: &str) -> Vec<String> {
    column(&client.list(&format!("/v1/conversations?{query}")).await, "id")
}

fn detail(problem: Value) -> String {
    problem["detail"].to_string()
}

#[tokio::test]
async fn the_first_to_take_or_answer_has_it_and_the_other_is_told_who() {
    let (baton, [lead, early, late]) = team().await;
    for id in ["taken", "answered", "shared", "free"] {
        lead.say(id, "I want a person").await;
    }
    let offer = format!("/v1/handoffs/{}/accept", column(&lead.its("taken", "handoffs").await, "id")[0]);
    early.post(&offer, json!({})).await.ok();
    has(detail(late.post(&offer, json!({})).await.refused(409, "not_offered")), "early has taken");
    has(detail(late.act("taken", "assignee", json!({})).await.refused(409, "already_assigned")), "early has taken");

    late.act("answered", "messages", json!({"role": "agent", "text": "Hello."})).await.ok();
    early.act("answered", "messages", json!({"role": "agent", "text": "Me too."})).await.ok();
    lead.act("shared", "messages", json!({"role": "agent", "author": "Night shift", "text": "Hello."})).await.ok();
    early.act("free", "messages", json!({"role": "note", "text": "A note takes nothing."})).await.ok();

    assert_eq!(ids(&lead, "assignee=early").await, ["taken"]);
    assert_eq!(ids(&lead, "assignee=late").await, ["answered"]);
    assert_eq!(ids(&lead, "assignee=Night+shift").await, ["shared"]);
    assert_eq!(ids(&lead, "assigned=false&waiting=true").await, ["free"]);
    assert_eq!(lead.get("/v1/desk").await.ok()["staff"], json!(["early", "late", "lead"]));
    let channel = baton.with_key(&baton.site.key(&["--role", "channel"]).await);
    assert_eq!(channel.conversation("taken").await["assignee"], Value::Null);
}

#[tokio::test]
async fn it_can_be_reassigned_and_returned_and_the_customer_keeps_their_place() {
    let (_baton, [lead, early, late]) = team().await;
    lead.say("c", "I want a person").await;
    let since = lead.conversation("c").await["waiting_since"].take();
    assert_eq!(early.act("c", "assignee", json!({})).await.ok()["assignee"], "early");
    assert_eq!(early.act("c", "assignee", json!({"assignee": "late"})).await.ok()["assignee"], "late");
    lead.act("c", "assignee", json!({"replaces": "early"})).await.refused(409, "already_assigned");
    assert_eq!(lead.act("c", "assignee", json!({"replaces": "late"})).await.ok()["assignee"], "lead");

    let returned = late.delete("/v1/conversations/c/assignee").await.ok();
    assert_eq!((&returned["assignee"], &returned["waiting_since"]), (&Value::Null, &since));
    assert_eq!(late.delete("/v1/conversations/c/assignee").await.ok(), returned);
    assert_eq!(lead.replies("c").await.len(), 1);

    let mut events = lead.its("c", "events").await;
    events.retain(|event| event["by"].is_string() && event["type"] != "owner.changed");
    let told: Vec<_> = column(&events, "by")
        .into_iter()
        .zip(column(&events, "type"))
        .map(|(by, kind)| format!("{by} {kind}"))
        .collect();
    let changed = "assignee.changed";
    assert_eq!(
        told,
        [
            "early handoff.accepted",
            &format!("early {changed}"),
            &format!("early {changed}"),
            &format!("lead {changed}"),
            "late handoff.created"
        ]
    );
}

#[tokio::test]
async fn taking_it_from_a_bot_is_a_takeover_and_a_closed_case_cannot_be_taken() {
    let (_baton, [lead, early, _]) = team().await;
    lead.say("c", "I was charged twice").await;
    let taken = early.act("c", "assignee", json!({})).await.ok();
    assert_eq!((&taken["owner"]["name"], &taken["assignee"]), (&json!("human"), &json!("early")));
    assert_eq!(lead.say("c", "INV-1001").await, "");
    assert_eq!(early.act("c", "close", json!({})).await.ok()["assignee"], Value::Null);
    early.act("c", "assignee", json!({})).await.refused(409, "closed");
}

#[tokio::test]
async fn whoever_loses_an_approval_is_told_who_won_and_how() {
    let (_baton, [lead, early, late]) = team().await;
    lead.say("c", "INV-1003 was charged twice, please refund it").await;
    lead.say("c", "yes").await;
    let id = early.approve_oldest().await.ok()["id"].take();
    let lost = late.post(&format!("/v1/approvals/{}/reject", id.as_str().unwrap()), json!({})).await;
    has(detail(lost.refused(409, "not_pending")), "It was approved by early.");
}

#[tokio::test]
async fn no_command_lands_on_a_conversation_that_has_moved_on() {
    let (_baton, [lead, early, late]) = team().await;
    lead.say("c", "I want a person, I was charged twice").await;
    let seen = lead.conversation("c").await["version"].take();
    let reply = json!({"id": "r1", "role": "agent", "text": "I will refund it.", "expected_version": seen});
    early.act("c", "messages", reply.clone()).await.ok();
    early.act("c", "messages", reply).await.ok();
    let now = lead.conversation("c").await;

    for (route, mut body) in [
        ("messages", json!({"role": "agent", "text": "I cannot refund it."})),
        ("close", json!({})),
        ("corrections", json!({"category": "account"})),
        ("handoffs", json!({"to": "billing", "message": "Carry on."})),
    ] {
        body["expected_version"] = seen.clone();
        has(detail(late.act("c", route, body).await.refused(409, "stale_version")), "assigned to early");
    }
    for path in ["", "/owner", "/assignee"] {
        lead.delete(&format!("/v1/conversations/c{path}?expected_version={seen}")).await.refused(409, "stale_version");
    }
    assert_eq!(lead.conversation("c").await, now);
    lead.delete(&format!("/v1/conversations/c?expected_version={}", now["version"])).await.ok();
}

#[tokio::test]
async fn a_late_reply_does_not_begin_an_erased_conversation_again() {
    let baton = Baton::sample().await;
    baton.say("c", "I want a person").await;
    baton.delete("/v1/conversations/c").await.ok();
    baton.act("c", "messages", json!({"role": "agent", "text": "Sorry for the wait."})).await.refused(404, "not_found");
    let note = json!({"role": "note", "text": "Chase this.", "expected_version": 1});
    baton.act("c", "messages", note).await.refused(404, "not_found");
    assert!(ids(&baton, "").await.is_empty());

    let reply = json!({"role": "agent", "text": "Hello."});
    baton.act("outbound", "messages", reply.clone()).await.ok();
    baton.say("c", "I want a person").await;
    baton.act("c", "messages", reply).await.ok();
}
