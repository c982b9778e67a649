//! People and outside bots as owners.

use serde_json::json;

use crate::{
    harness::{Baton, column, has},
    mock,
};

fn desk(deadlines: &str) -> String {
    format!(
        "[[triage.rules]]\nname = 'parcels'\nmatches = 'parcel'\nroute = 'courier'\n\
         [[triage.rules]]\nname = 'money'\nmatches = 'invoice'\nroute = 'billing'\n\
         [specialists.tier2]\ndescription = 'Senior staff.'\nkind = 'human'\n\
         [specialists.courier]\ndescription = 'Deliveries.'\nkind = 'external'\nfallback = 'tier2'\n{deadlines}"
    )
}

async fn answer_offer(baton: &Baton, id: &str, verb: &str) -> crate::harness::Answer {
    let offer = baton.its(id, "handoffs").await.remove(0);
    baton.post(&format!("/v1/handoffs/{}/{verb}", offer["id"].as_str().unwrap()), json!({})).await
}

#[tokio::test]
async fn an_outside_bot_accepts_replies_and_reports() {
    let (baton, _mock) = mock::start(&desk("")).await;
    assert_eq!(baton.say("c", "where is my parcel").await, "");
    assert_eq!(baton.conversation("c").await["status"], "waiting_for_owner");
    assert_eq!(answer_offer(&baton, "c", "accept").await.ok()["state"], "accepted");
    answer_offer(&baton, "c", "decline").await.refused(409, "not_offered");

    let report = |body| baton.act("c", "return-packets", body);
    assert_eq!(report(json!({"status": "complete"})).await.refused(422, "invalid_field")["field"], "reply");
    assert_eq!(
        report(json!({"status": "complete", "reply": "x", "evidence": ["act_1_1"]}))
            .await
            .refused(422, "invalid_field")["field"],
        "evidence"
    );
    baton.act("c", "messages", json!({"role": "assistant", "text": "Looking."})).await.ok();
    report(json!({"status": "complete", "reply": "It comes today."})).await.ok();
    assert_eq!(baton.replies("c").await, ["Looking.", "It comes today."]);
    assert_eq!(baton.conversation("c").await["status"], "resolved");

    baton.act("c", "messages", json!({"role": "agent", "text": "Staff here."})).await.ok();
    baton.act("c", "messages", json!({"role": "assistant", "text": "Late."})).await.refused(409, "not_owner");
}

#[tokio::test]
async fn a_declined_or_expired_offer_goes_to_the_fallback() {
    let (baton, _mock) = mock::start(&desk("")).await;
    baton.say("c", "where is my parcel").await;
    answer_offer(&baton, "c", "decline").await.ok();
    assert_eq!(column(&baton.its("c", "handoffs").await, "state"), ["declined", "offered"]);
    assert_eq!(baton.owner("c").await, "tier2");

    let (baton, _mock) = mock::start(&desk("accept_within = '1ms'")).await;
    baton.say("c", "where is my parcel").await;
    baton.when("c", |conversation| conversation["owner"]["name"] == "tier2").await;
    answer_offer(&baton, "c", "accept").await.refused(409, "not_offered");
    assert_eq!(column(&baton.its("c", "handoffs").await, "state"), ["expired", "offered"]);
    assert_eq!(baton.replies("c").await.len(), 1);
}

#[tokio::test]
async fn a_bot_that_accepts_and_never_answers_loses_the_conversation() {
    let (baton, _mock) = mock::start(&desk("answer_within = '1ms'")).await;
    baton.say("c", "where is my parcel").await;
    answer_offer(&baton, "c", "accept").await.ok();
    assert_eq!(baton.event("c", "conversation.escalated").await["reason"], "offer_expired");
}

#[tokio::test]
async fn a_critical_finding_blocks_complete() {
    let (baton, _mock) = mock::start(&desk("")).await;
    baton.say("c", "where is my parcel").await;
    let findings = json!([{"severity": "low", "text": "Late."}, {"severity": "critical", "text": "Stolen."}]);
    let packet = baton
        .act("c", "return-packets", json!({"status": "complete", "reply": "All fine.", "findings": findings}))
        .await
        .ok();
    assert_eq!((&packet["status"], &packet["findings"][0]["text"]), (&json!("blocked"), &json!("Stolen.")));
    assert_eq!(baton.owner("c").await, "human");
    assert!(!baton.replies("c").await.contains(&"All fine.".to_owned()));
}

#[tokio::test]
async fn a_person_is_given_the_facts_and_can_hand_back() {
    let (baton, mut mock) = mock::start(&desk("")).await;
    baton.send("c", "my invoice is wrong").await;
    mock.model("billing")
        .await
        .call_all(&[("lookup", json!({"invoice": "A"})), ("refund", json!({"invoice": "A", "amount": 250}))]);
    mock.tool("lookup").await.answer(404, json!({"error": "no such invoice"}));
    baton.settled("c").await;
    baton.say("c", "get me a human").await;

    let offer = baton.its("c", "handoffs").await.pop().unwrap();
    let packet = &offer["packet"];
    assert_eq!(packet["actions"][0]["tool"], "lookup");
    assert!(packet["failed_attempts"][0]["error"].to_string().contains("no such invoice"));
    assert_eq!(packet["pending_approvals"][0]["arguments"]["amount"], 250);
    assert!(packet["context_summary"].to_string().contains("my invoice is wrong"));
    baton
        .post(&format!("/v1/handoffs/{}/decline", offer["id"].as_str().unwrap()), json!({}))
        .await
        .refused(409, "last_resort");

    baton.act("c", "handoffs", json!({"to": "technical", "message": "Yours now."})).await.ok();
    let technical = mock.model("technical").await;
    assert!(technical.has("no such invoice") && technical.packet()["pending_approvals"].is_null());
}

#[tokio::test]
async fn a_bot_that_only_replies_still_owes_a_return_packet() {
    let (baton, _mock) = mock::start(&desk("answer_within = '1ms'")).await;
    baton.say("c", "where is my parcel").await;
    baton.act("c", "messages", json!({"role": "assistant", "text": "Looking into it."})).await.ok();
    assert_eq!(baton.event("c", "conversation.escalated").await["reason"], "offer_expired");
}

#[tokio::test]
async fn what_a_person_leaves_unanswered_goes_to_triage() {
    let (baton, mut mock) = mock::start("").await;
    baton.say("reset", "I want a person").await;
    baton.say("reset", "the app is broken").await;
    baton.delete("/v1/conversations/reset/owner").await.ok();
    assert_eq!(mock.model("technical").await.packet()["customer_query"], "the app is broken");

    baton.say("back", "I want a person, I was charged twice").await;
    baton.act("back", "return-packets", json!({"status": "out_of_scope"})).await.ok();
    mock.model("billing").await;
}

#[tokio::test]
async fn a_rejection_under_a_person_is_theirs_to_tell() {
    let (baton, mut mock) = mock::start("").await;
    baton.send("c", "refund it").await;
    mock.model("billing").await.call("refund", json!({"invoice": "A", "amount": 250}));
    let approval = baton.event("c", "approval.requested").await;
    baton.act("c", "messages", json!({"role": "agent", "text": "Let me see."})).await.ok();
    baton.post(&format!("/v1/approvals/{}/reject", approval["id"].as_str().unwrap()), json!({})).await.ok();
    assert_eq!(baton.conversation("c").await["status"], "waiting_for_owner");
    assert_eq!(baton.replies("c").await.len(), 1);
}

#[tokio::test]
async fn a_closed_queue_says_when_a_person_will_be_back() {
    let opens = jiff::Timestamp::now().in_tz("Asia/Tokyo").unwrap().checked_add(jiff::Span::new().days(3)).unwrap();
    let closed = format!("{{ time_zone = 'Asia/Tokyo', open = ['{} 09:00-17:00'] }}", opens.strftime("%a"));
    let (baton, mut mock) = mock::start(&format!(
        "[specialists.human]\nhours = {closed}\n\
         [specialists.courier]\ndescription = 'Deliveries.'\nkind = 'human'\n\
         hours = {{ time_zone = 'UTC', open = ['mon-sun 00:00-24:00'], holidays = [2001-01-01] }}\n\
         [[triage.rules]]\nname = 'parcels'\nmatches = 'parcel'\nroute = 'courier'"
    ))
    .await;
    let when = format!("A person will see this from {}, 09:00 JST.", opens.strftime("%A %F"));
    has(baton.say("asked", "I want a person").await, &when);
    assert_eq!(baton.say("open", "where is my parcel").await, "");

    baton.send("held", "refund it").await;
    mock.model("billing").await.call("refund", json!({"invoice": "A", "amount": 250}));
    baton.settled("held").await;
    has(baton.replies("held").await.remove(0), &when);
}
