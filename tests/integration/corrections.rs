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
