//! The sample desk as a newcomer meets it, on word features alone.

use serde_json::json;

use crate::harness::{Baton, column};

pub const CHARGED_TWICE: &str = "I was charged twice for my subscription last month and I want a refund";

async fn refunds(baton: &Baton) -> usize {
    baton.list("/v1/actions").await.iter().filter(|action| action["tool"] == "process_refund").count()
}

#[tokio::test]
async fn a_duplicate_charge_is_refunded_across_a_restart() {
    let baton = Baton::sample().await;
    let decision = baton.post("/v1/triage", json!({"text": CHARGED_TWICE})).await.ok();
    assert_eq!((&decision["category"], &decision["priority"]), (&json!("billing"), &json!("high")));
    for detail in ["issue_type", "timeframe", "desired_resolution"] {
        assert!(decision["extracted_info"][detail].is_string(), "{decision}");
    }

    assert!(baton.say("c", CHARGED_TWICE).await.contains("invoice"));
    assert!(baton.say("c", "it's inv 1001").await.contains("49.00"));
    assert_eq!(refunds(&baton).await, 0);
    let baton = baton.crash_and_restart().await;
    assert!(baton.say("c", "yes").await.contains("refunded"));

    assert_eq!(baton.conversation("c").await["status"], "resolved");
    let packet = baton.its("c", "return-packets").await.pop().unwrap();
    assert_eq!(packet["status"], "complete");
    assert_eq!(
        column(packet["actions"].as_array().unwrap(), "tool"),
        ["lookup_invoice", "process_refund", "lookup_invoice"]
    );
    assert_eq!(
        column(&baton.its("c", "events").await, "type").iter().filter(|kind| *kind == "triage.decided").count(),
        1
    );

    assert!(baton.say("again", "I was charged twice on INV-1001, refund please").await.contains("already"));
    assert_eq!(refunds(&baton).await, 1);
    assert!(baton.site.log().contains("reasoning"), "the sample desk logs its decisions");
}
