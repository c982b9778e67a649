//! A correction moves the conversation and teaches triage.

use serde_json::{Value, json};

use crate::harness::{Baton, column, within};

const DESK: &str = r#"
encoder.enabled = false
[specialists.billing]
description = "Payments."
kind = "external"
examples = ["I was charged twice", "refund my payment", "my invoice is wrong", "the voucher was not charged"]
[specialists.marketing]
description = "Campaigns."
kind = "external"
examples = ["stop the newsletter", "unsubscribe me from the campaign", "who writes your adverts"]
"#;
const TEXT: &str = "my voucher code SPRING is wrong";

/// Learning has no event of its own, so each answer of triage is the signal to ask again.
async fn triaged_until(baton: &Baton, best: &str) -> Value {
    within("triage to change", async {
        loop {
            let decision = baton.post("/v1/triage", json!({"text": "the voucher code SPRING is wrong"})).await.ok();
            if decision["candidates"][0]["category"] == best {
                return decision;
            }
        }
    })
    .await
}

#[tokio::test]
async fn a_correction_is_learned_kept_and_forgotten() {
    let baton = Baton::start(DESK).await;
    baton.say("c", TEXT).await;
    let first = baton.event("c", "triage.decided").await;
    assert_eq!(first["candidates"][0]["category"], "billing");
    assert_eq!(
        baton.act("c", "corrections", json!({"category": "sales"})).await.refused(422, "invalid_field")["field"],
        "category"
    );

    let correction = baton.act("c", "corrections", json!({"category": "marketing"})).await.ok();
    assert_eq!(baton.owner("c").await, "marketing");
    assert_eq!(baton.event("c", "triage.decided").await, first);
    let reasoning = triaged_until(&baton, "marketing").await["reasoning"].to_string();
    assert!(reasoning.contains(correction["id"].as_str().unwrap()) && !reasoning.contains(TEXT), "{reasoning}");

    let baton = baton.crash_and_restart().await;
    triaged_until(&baton, "marketing").await;
    baton.delete(&format!("/v1/corrections/{}", column(&baton.list("/v1/corrections").await, "id")[0])).await.ok();
    triaged_until(&baton, "billing").await;

    baton.act("c", "corrections", json!({"category": "marketing"})).await.ok();
    triaged_until(&baton, "marketing").await;
    baton.delete("/v1/conversations/c").await.ok();
    triaged_until(&baton, "billing").await;
}

#[tokio::test]
async fn a_correction_to_people_makes_triage_abstain() {
    let baton = Baton::start(DESK).await;
    let text = "refund my payment";
    let category = async || baton.post("/v1/triage", json!({"text": text})).await.ok()["category"].take();
    assert_eq!(category().await, "billing");
    baton.say("c", text).await;
    baton.act("c", "corrections", json!({"category": "human"})).await.ok();
    within("triage to abstain", async { while !category().await.is_null() {} }).await;
}

#[tokio::test]
async fn the_text_to_be_learned_can_be_read_first_and_the_same_route_is_refused() {
    let baton = Baton::start(DESK).await;
    baton.say("c", "refund my payment").await;
    baton.delete("/v1/conversations/c/owner").await.ok();
    baton.settled("c").await;
    baton.act("c", "return-packets", json!({"status": "complete", "reply": "Done."})).await.ok();
    baton.delete("/v1/conversations/c/owner").await.ok();
    baton.say("c", "stop the newsletter").await;
    let route = baton.get("/v1/conversations/c/route").await.ok();
    assert_eq!(route, json!({"text": "stop the newsletter", "category": "marketing", "would_move": true}));

    let correct =
        async |category: &str| baton.act("c", "corrections", json!({"category": category, "by": "early"})).await;
    correct("marketing").await.refused(422, "invalid_field");
    let correction = correct("billing").await.ok();
    assert_eq!((&correction["text"], &correction["by"]), (&route["text"], &json!("early")));
    correct("billing").await.refused(422, "invalid_field");

    let undo = format!("/v1/corrections/{}?by=late", correction["id"].as_str().unwrap());
    baton.delete(&undo).await.ok();
    baton.delete(&undo).await.refused(404, "not_found");
    assert_eq!(baton.its("c", "events").await.pop().unwrap()["by"], "late");
    assert_eq!(baton.get("/v1/stats").await.ok()["total"]["corrections"], 0);
    correct("billing").await.ok();
    baton.site.assert_replays_alike().await;
}

#[tokio::test]
async fn a_correction_leaves_a_person_s_conversation_with_them() {
    let baton = Baton::start(DESK).await;
    baton.say("taken", "refund my payment").await;
    baton.act("taken", "assignee", json!({"assignee": "early"})).await.ok();
    baton.say("asked", "refund my payment").await;
    baton.say("asked", "I want a person").await;
    baton.act("asked", "assignee", json!({})).await.ok();
    baton.delete("/v1/conversations/asked/assignee").await.ok();
    for id in ["taken", "asked"] {
        baton.act(id, "corrections", json!({"category": "marketing"})).await.ok();
        assert_eq!(baton.owner(id).await, "human");
    }
    assert_eq!(baton.conversation("taken").await["assignee"], "early");
}
