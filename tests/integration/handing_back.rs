//! What Baton does when staff give a conversation back, and when they decide an approval in one that they own.

use serde_json::{Value, json};

use crate::{
    harness::{Baton, Client, column, has},
    mock,
};

async fn staff_reply(baton: &Client, id: &str, text: &str) {
    baton.act(id, "messages", json!({"role": "agent", "text": text})).await.ok();
}

async fn hand_back(baton: &Client, id: &str) -> Value {
    baton.delete(&format!("/v1/conversations/{id}/owner")).await.ok();
    baton.settled(id).await
}

async fn refunds(baton: &Client) -> usize {
    column(&baton.list("/v1/actions").await, "tool").iter().filter(|tool| *tool == "process_refund").count()
}

async fn ask_for_the_large_refund(baton: &Client, id: &str) {
    baton.say(id, "INV-1003 was charged twice, please refund it").await;
    has(baton.say(id, "yes").await, "waiting for approval");
}

#[tokio::test]
async fn after_an_answer_baton_waits_for_the_next_message() {
    let baton = Baton::sample().await;
    baton.say("c", "my account was hacked").await;
    assert_eq!(baton.owner("c").await, "human");
    let replies = baton.replies("c").await;
    staff_reply(&baton, "c", "I have locked it and sent you a reset link.").await;

    let waiting = hand_back(&baton, "c").await;
    assert_eq!((&waiting["status"], &waiting["owner"]), (&json!("waiting_for_customer"), &Value::Null));
    assert_eq!(baton.replies("c").await, replies);
    has(baton.say("c", "did it go through?").await, "I have locked it");
    has(baton.say("c", "thanks").await, "Glad to help");
    has(baton.say("c", "still not working").await, "passed this to a person");
}

#[tokio::test]
async fn what_staff_may_have_done_by_hand_is_not_done_again_without_their_approval() {
    let baton = Baton::sample().await;
    for (id, first, reply) in [
        ("named", "INV-1001 was charged twice, please refund it", "I refunded it by hand."),
        ("unnamed", "I was charged twice", "I refunded it by hand. The receipt went to one@example.com."),
        ("unrouted", "I want a person", "I refunded it by hand."),
    ] {
        baton.say(id, first).await;
        staff_reply(&baton, id, reply).await;
        hand_back(&baton, id).await;
        baton.say(id, "INV-1001 was charged twice, please refund it").await;
        has(baton.say(id, "yes").await, "waiting for approval");
        has(baton.list("/v1/approvals").await.pop().unwrap()["reason"].to_string(), reply);
    }
    baton.say("closed", "INV-1001 was charged twice").await;
    staff_reply(&baton, "closed", "I refunded it by hand.").await;
    baton.act("closed", "close", json!({})).await.ok();
    baton.say("closed", "INV-1001 was charged twice").await;
    has(baton.say("closed", "yes").await, "waiting for approval");
    assert_eq!(refunds(&baton).await, 0);

    baton.say("other", "INV-1003 was charged twice, please refund it").await;
    staff_reply(&baton, "other", "I refunded it by hand.").await;
    hand_back(&baton, "other").await;
    baton.say("other", "INV-1001 was charged twice, please refund it").await;
    has(baton.say("other", "yes").await, "I've refunded");
}

#[tokio::test]
async fn carrying_on_is_a_handoff_and_needs_no_approval() {
    let baton = Baton::sample().await;
    baton.say("c", "INV-1001 was charged twice, please refund it").await;
    staff_reply(&baton, "c", "That is right. Our assistant will refund it.").await;
    baton.act("c", "handoffs", json!({"to": "billing", "message": "Carry on with the request."})).await.ok();
    baton.settled("c").await;
    baton.say("c", "yes").await;
    assert_eq!(refunds(&baton).await, 1);
}

#[tokio::test]
async fn a_model_is_told_what_staff_said_but_not_their_notes() {
    let (baton, mut mock) = mock::start("").await;
    baton.say("c", "I want a person").await;
    staff_reply(&baton, "c", "I refunded it by hand.").await;
    baton.act("c", "messages", json!({"role": "note", "text": "A PRIVATE remark."})).await.ok();
    hand_back(&baton, "c").await;
    baton.send("c", "when does my refund arrive?").await;
    let billing = mock.model("billing").await;
    assert_eq!(billing.packet()["staff_replies"], json!(["I refunded it by hand."]));
    assert!(!billing.has("PRIVATE"));
}

#[tokio::test]
async fn a_customer_who_has_had_no_answer_gets_one() {
    let baton = Baton::sample().await;
    baton.say("asked", "I was charged twice and I want a refund").await;
    baton.say("asked", "I want a person").await;
    assert_eq!(hand_back(&baton, "asked").await["owner"]["name"], "billing");
    has(baton.replies("asked").await.pop().unwrap(), "Which invoice");

    ask_for_the_large_refund(&baton, "second").await;
    baton.say("second", "my account was hacked").await;
    let handoffs = baton.its("second", "handoffs").await.len();
    assert_eq!(hand_back(&baton, "second").await["status"], "waiting_for_owner");
    assert_eq!(column(&baton.its("second", "handoffs").await[handoffs..], "to"), ["account", "human"]);

    baton.say("bare", "I want a person").await;
    hand_back(&baton, "bare").await;
    has(baton.replies("bare").await.pop().unwrap(), "tell me a little more");
}

#[tokio::test]
async fn a_bounce_keeps_the_wait_and_is_not_announced_again() {
    let (baton, mut mock) = mock::start("").await;
    baton.send("c", "I was charged twice").await;
    let give_up = json!({"status": "blocked", "summary": ["I cannot."]});
    mock.model("billing").await.call("finish", give_up.clone());
    let since = baton.settled("c").await["waiting_since"].take();

    for route in ["owner", "handoffs", "return-packets"] {
        match route {
            "owner" => baton.delete("/v1/conversations/c/owner").await.ok(),
            "handoffs" => baton.act("c", route, json!({"to": "billing", "message": "Try again."})).await.ok(),
            _ => baton.act("c", route, json!({"status": "out_of_scope"})).await.ok(),
        };
        let billing = mock.model("billing").await;
        assert_eq!(baton.conversation("c").await["waiting_since"], since, "{route}");
        billing.call("finish", give_up.clone());
        let bounced = baton.settled("c").await;
        assert_eq!((&bounced["status"], &bounced["waiting_since"]), (&json!("waiting_for_owner"), &since), "{route}");
    }
    assert_eq!(baton.replies("c").await.len(), 1);
}

#[tokio::test]
async fn a_request_that_is_worked_afresh_does_not_repeat_its_write() {
    let (baton, mut mock) = mock::start("").await;
    baton.send("c", "post my invoice").await;
    mock.model("billing").await.call("send_letter", json!({"text": "Your invoice."}));
    mock.tool("send_letter").await.ok(json!({"posted": "L-1"}));
    mock.model("billing").await.call("finish", json!({"status": "blocked"}));
    baton.settled("c").await;

    baton.delete("/v1/conversations/c/owner").await.ok();
    mock.model("billing").await.finish("needs_input", "Shall I post it?");
    baton.settled("c").await;
    baton.send("c", "yes").await;
    mock.model("billing").await.call("send_letter", json!({"text": "Your invoice."}));
    assert!(mock.model("billing").await.last().contains("L-1"));
    assert_eq!(baton.list("/v1/actions").await.len(), 1);
}

#[tokio::test]
async fn an_approval_after_a_takeover_stays_in_the_queue_until_the_customer_is_told() {
    let baton = Baton::sample().await;
    for id in ["handed-back", "answered", "closed"] {
        ask_for_the_large_refund(&baton, id).await;
        staff_reply(&baton, id, "Let me look.").await;
    }
    for id in ["handed-back", "answered", "closed"] {
        let replies = baton.replies(id).await;
        baton.approve_oldest().await.ok();
        let paid = baton.when(id, |conversation| conversation["unsent_notices"].is_array()).await;
        assert_eq!(paid["status"], "waiting_for_owner");
        has(paid["unsent_notices"][0].to_string(), "approved and carried out");
        assert_eq!(baton.replies(id).await, replies);
    }
    assert_eq!(refunds(&baton).await, 1);

    staff_reply(&baton, "handed-back", "One moment.").await;
    assert_eq!(hand_back(&baton, "handed-back").await["status"], "waiting_for_customer");
    let notice = baton.replies("handed-back").await.pop().unwrap();
    has(notice.clone(), "approved and carried out");
    assert_eq!(baton.say("handed-back", "did it go through?").await, notice);
    baton.act("closed", "close", json!({})).await.ok();
    has(baton.replies("closed").await.pop().unwrap(), "approved and carried out");
    staff_reply(&baton, "answered", &format!("Good news. {notice}")).await;
    hand_back(&baton, "answered").await;
    has(baton.replies("answered").await.pop().unwrap(), "waiting for approval");
}

#[tokio::test]
async fn an_approval_says_what_why_and_whether_it_is_done_already() {
    let baton = Baton::sample().await;
    ask_for_the_large_refund(&baton, "first").await;
    ask_for_the_large_refund(&baton, "second").await;
    let held = baton.list("/v1/approvals").await.remove(1);
    assert_eq!(held["reason"], "It needs approval because the amount (480) is more than 100.");
    assert_eq!((&held["rule"], &held["repeat_warning"]), (&json!("args.amount > 100"), &Value::Null));
    has(held["summary"].to_string(), "INV-1003");

    staff_reply(&baton, "second", "I refunded it by hand.").await;
    has(baton.list("/v1/approvals").await[1]["repeat_warning"].to_string(), "I refunded it by hand.");
    baton.approve_oldest().await.ok();
    baton.when("first", |conversation| conversation["status"] == "resolved").await;
    has(baton.list("/v1/approvals").await[0]["repeat_warning"].to_string(), "already done, in the conversation first");
}
