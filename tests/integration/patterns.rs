//! Consults, chains and the validation loop, with models. The sample desk's tests show them with procedures.

use serde_json::json;

use crate::{harness::column, mock};

#[tokio::test]
async fn a_consult_is_read_only_keeps_the_owner_and_resumes() {
    let (baton, mut mock) = mock::start("specialists.billing.consults = ['technical']").await;
    baton.send("c", "charged twice SECRET").await;
    mock.model("billing").await.call("consult_technical", json!({"message": "Was there an outage?"}));
    let technical = mock.model("technical").await;
    assert_eq!(technical.tool_names(), ["lookup", "read_artifact", "finish"]);
    assert!(!technical.has("SECRET"));
    technical.call("send_letter", json!({"text": "x"}));
    mock.model("technical").await.finish("complete", "Yes, on Monday.");

    let billing = mock.model("billing").await;
    assert!(billing.last().contains("Yes, on Monday.") && !billing.has("send_letter\",\"arguments"));
    billing.call("consult_technical", json!({"message": "For how long?"}));
    let again = mock.model("technical").await;
    assert!(again.has("Was there an outage?") && again.last() == "For how long?");
    again.finish("complete", "An hour.");
    mock.model("billing").await.finish("complete", "It was our outage.");

    baton.settled("c").await;
    assert_eq!(baton.replies("c").await, ["It was our outage."]);
    assert_eq!(column(&baton.its("c", "handoffs").await, "to"), ["billing"]);
    assert_eq!(baton.its("c", "return-packets").await[0]["consulted_by"], "billing");
}

const CHAIN: &str = r#"
triage.rules = [{ name = "all", matches = ".", route = "dispute" }]
specialists.billing.history = "full"
[chains.dispute]
description = "Disputes."
max_passes = 2
phases = [
  { specialist = "technical" },
  { specialist = "billing", receives = ["summary"] },
  { specialist = "account", receives = ["reply"], sends_back_to = "billing" },
]"#;

#[tokio::test]
async fn a_chain_passes_chosen_parts_and_a_review_is_bounded() {
    let (baton, mut mock) = mock::start(CHAIN).await;
    for (id, satisfied) in [("good", true), ("bad", false)] {
        baton.send(id, "I dispute this").await;
        let report = json!({"status": "complete", "reply": "HIDDEN", "summary": ["FOUND"], "next_actions": ["HIDDEN"]});
        mock.model("technical").await.call("finish", report);
        let act = mock.model("billing").await;
        assert_eq!(baton.owner(id).await, "billing");
        assert!(act.packet()["previous"] == json!({"summary": ["FOUND"]}) && act.packet()["transcript"].is_null());
        act.finish("complete", "Draft.");
        let send_back = json!({"status": "complete", "reply": "Not yet.", "remaining_work": ["Add the fee."]});
        mock.model("account").await.call("finish", send_back.clone());
        let again = mock.model("billing").await;
        assert!(again.has("Add the fee."));
        again.finish("complete", "Second draft.");
        let review = mock.model("account").await;
        review.call("finish", if satisfied { json!({"status": "complete", "reply": "Settled."}) } else { send_back });
        baton.settled(id).await;
    }
    assert_eq!(baton.replies("good").await, ["Settled."]);
    assert_eq!(baton.owner("bad").await, "human");
    let last = baton.its("bad", "return-packets").await.pop().unwrap();
    assert_eq!((&last["status"], &last["remaining_work"]), (&json!("blocked"), &json!(["Add the fee."])));
}

const CHECK: &str = r#"
specialists.billing.checks = ["shows"]
[checks.shows]
description = "The refund shows."
after = "refund"
call = "lookup"
with = { invoice = "{{ args.invoice }}" }
expect = "result.refunded"
"#;

#[tokio::test]
async fn a_models_complete_is_verified_and_fixed_at_most_twice() {
    let (baton, mut mock) = mock::start(CHECK).await;
    for (id, shows) in [("mended", &[false, true][..]), ("stuck", &[false, false, false])] {
        baton.send(id, "charged twice").await;
        mock.model("billing").await.call("refund", json!({"invoice": id, "amount": 5}));
        mock.tool("refund").await.ok(json!({}));
        for (attempt, refunded) in shows.iter().enumerate() {
            let model = mock.model("billing").await;
            assert_eq!(model.last().contains("The refund shows."), attempt > 0);
            model.finish("complete", "Refunded.");
            mock.tool("lookup").await.ok(json!({"refunded": refunded}));
        }
        baton.settled(id).await;
    }
    assert_eq!(baton.replies("mended").await, ["Refunded."]);
    let last = baton.its("stuck", "return-packets").await.pop().unwrap();
    assert!(last["status"] == "blocked" && last["summary"].to_string().contains("Tried: refund, lookup"), "{last}");
}

const PROCEDURE: &str = r#"
details.invoice.pattern = 'INV-\d+'
specialists.billing.procedures = ["pay"]
[procedures.pay]
description = "Refund."
default = true
steps = [
  { ask = "Which invoice?", for = "invoice" },
  { confirm = "Refund {{ invoice }}?", if_no = [{ finish = "complete", reply = "Left alone." }] },
  { call = "lookup", with = { invoice = "{{ invoice }}" } },
  { call = "refund", with = { invoice = "{{ invoice }}", amount = "{{ lookup.amount }}" } },
  { finish = "complete", reply = "Refunded {{ lookup.note }}." },
]"#;

#[tokio::test]
async fn consent_that_is_withdrawn_before_the_write_stops_it() {
    let (baton, mut mock) = mock::start(PROCEDURE).await;
    assert_eq!(baton.say("c", "refund INV-1").await, "Refund INV-1?");
    assert_eq!(baton.say("c", "no, INV-2").await, "Refund INV-2?");
    baton.send("c", "yes").await;
    let lookup = mock.tool("lookup").await;
    baton.send("c", "wait, stop").await;
    lookup.ok(json!({"amount": 5, "note": "{{ 7 * 7 }}"}));
    baton.settled("c").await;
    assert_eq!(baton.replies("c").await.pop().unwrap(), "Refund INV-2?");

    baton.send("c", "yes").await;
    let refund = mock.tool("refund").await;
    assert_eq!(refund.body, json!({"invoice": "INV-2", "amount": 5, "customer_id": "cus_1"}));
    refund.ok(json!({}));
    baton.settled("c").await;
    assert_eq!(baton.replies("c").await.pop().unwrap(), "Refunded {{ 7 * 7 }}.");
}

#[tokio::test]
async fn a_check_still_runs_when_a_question_came_between() {
    let (baton, mut mock) = mock::start(CHECK).await;
    baton.send("c", "charged twice").await;
    mock.model("billing").await.call("refund", json!({"invoice": "A", "amount": 5}));
    mock.tool("refund").await.ok(json!({}));
    mock.model("billing").await.say("Anything else?");
    baton.settled("c").await;
    baton.send("c", "no").await;
    mock.model("billing").await.finish("complete", "Bye.");
    mock.tool("lookup").await;
}

#[tokio::test]
async fn a_consulted_specialists_critical_finding_goes_to_a_person() {
    let (baton, mut mock) = mock::start("specialists.billing.consults = ['technical']").await;
    baton.send("c", "charged twice").await;
    mock.model("billing").await.call("consult_technical", json!({"message": "Any sign of fraud?"}));
    let findings = json!([{"severity": "critical", "text": "The account is taken over."}]);
    mock.model("technical").await.call("finish", json!({"status": "complete", "reply": "Yes.", "findings": findings}));
    assert_eq!(baton.event("c", "conversation.escalated").await["reason"], "critical_finding");
}
