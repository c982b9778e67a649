//! One owner at a time: stale work, takeovers, loops, and the life of a case.

use serde_json::json;

use crate::{
    harness::column,
    mock::{self, Mock},
};

const WITH_A_PERSON: &str = "I've passed this to a person on our team, who will reply here.";

#[tokio::test]
async fn work_in_flight_cannot_land_after_a_staff_reply() {
    let (baton, mut mock) = mock::start("").await;
    baton.send("c", "I was charged twice").await;
    let open = mock.model("billing").await;
    baton.act("c", "messages", json!({"role": "agent", "author": "Dana", "text": "I have this."})).await.ok();
    open.call_all(&[
        ("refund", json!({"invoice": "A", "amount": 5})),
        ("finish", json!({"status": "complete", "reply": "Done"})),
    ]);

    assert_eq!(baton.say("c", "refund it then").await, "");
    assert_eq!(baton.owner("c").await, "human");
    assert_eq!(baton.replies("c").await, [""; 0]);
    assert_eq!(baton.list("/v1/actions").await.len(), 0);
    assert_eq!(baton.its("c", "handoffs").await[1]["accepted_by"], "Dana");
}

#[tokio::test]
async fn a_write_that_had_started_before_a_takeover_is_still_recorded() {
    let (baton, mut mock) = mock::start("").await;
    baton.send("c", "I was charged twice").await;
    mock.model("billing").await.call("refund", json!({"invoice": "A", "amount": 5}));
    let write = mock.tool("refund").await;
    baton.act("c", "handoffs", json!({"to": "human", "message": "Mine."})).await.ok();
    write.ok(json!({"paid": true}));

    assert_eq!(baton.event("c", "action.finished").await["state"], "succeeded");
    assert_eq!(baton.replies("c").await, [""; 0]);
}

#[tokio::test]
async fn a_second_message_joins_the_open_turn() {
    let (baton, mut mock) = mock::start("").await;
    baton.send("c", "charged twice").await;
    let first = mock.model("billing").await;
    baton.send("c", "invoice INV-2207").await;
    first.finish("needs_input", "Which invoice?");
    let second = mock.model("billing").await;
    assert!(second.has("charged twice") && second.last().contains("INV-2207"));
    second.finish("complete", "INV-2207 it is.");

    baton.settled("c").await;
    assert_eq!(baton.replies("c").await, ["INV-2207 it is."]);
}

#[tokio::test]
async fn a_new_message_is_read_before_a_write() {
    let (baton, mut mock) = mock::start("").await;
    baton.send("c", "refund it").await;
    let first = mock.model("billing").await;
    baton.send("c", "wait, don't").await;
    first.call("refund", json!({"invoice": "A", "amount": 5}));
    mock.model("billing").await.finish("complete", "Nothing was refunded.");
    baton.settled("c").await;
    assert_eq!(baton.list("/v1/actions").await.len(), 0);
}

#[tokio::test]
async fn an_endless_stream_still_gets_a_reply() {
    let (baton, mut mock) = mock::start("").await;
    baton.send("c", "charged twice").await;
    let mut open = mock.model("billing").await;
    for round in 0..10 {
        if !baton.replies("c").await.is_empty() {
            return;
        }
        baton.send("c", &format!("and another thing {round}")).await;
        open.finish("needs_input", "Go on.");
        open = mock.model("billing").await;
    }
    panic!("no reply went out");
}

#[tokio::test]
async fn a_join_window_waits_for_more() {
    let (baton, mut mock) = mock::start("limits.join_window = '2s'").await;
    baton.send("c", "hello").await;
    baton.send("c", "I was charged twice").await;
    assert_eq!(mock.model("billing").await.packet()["customer_query"], "hello\n\nI was charged twice");
}

#[tokio::test]
async fn idle_time_ends_a_workers_ownership_but_no_turn_and_no_persons() {
    let (baton, mut mock) = mock::start("limits.idle_time = '1ms'").await;
    baton.say("person", "I want a person").await;
    baton.send("busy", "still broken").await;
    let open = mock.model("technical").await;
    baton.send("quiet", "charged twice").await;
    mock.model("billing").await.finish("complete", "Done.");

    baton.when("quiet", |conversation| conversation["status"] == "resolved" && conversation["owner"].is_null()).await;
    assert_eq!((baton.owner("person").await, baton.owner("busy").await), (json!("human"), json!("technical")));
    open.finish("complete", "Mended.");
    baton.settled("busy").await;
    assert_eq!(baton.replies("busy").await, ["Mended."]);
}

async fn billing_has_asked(more: &str) -> (crate::harness::Baton, Mock) {
    let (baton, mut mock) = mock::start(more).await;
    baton.send("c", "I was charged twice").await;
    mock.model("billing").await.finish("needs_input", "Refund the second charge?");
    baton.settled("c").await;
    (baton, mock)
}

#[tokio::test]
async fn the_owner_gets_the_answer_to_its_question_after_a_restart() {
    let (baton, mut mock) = billing_has_asked("").await;
    let baton = baton.crash_and_restart().await;
    baton.send("c", "yes, it is broken").await;
    assert!(mock.model("billing").await.has("Refund the second charge?"));
    assert_eq!(
        column(&baton.its("c", "events").await, "type").iter().filter(|kind| *kind == "triage.decided").count(),
        1
    );
}

#[tokio::test]
async fn a_change_of_topic_keeps_what_was_open() {
    let (baton, mut mock) = billing_has_asked("").await;
    baton.send("c", "Also, the app crashes on launch").await;
    mock.model("billing").await.finish("out_of_scope", "Not mine.");
    let technical = mock.model("technical").await;
    assert_eq!(technical.packet()["customer_query"], "Also, the app crashes on launch");
    technical.finish("complete", "Update the app.");
    let conversation = baton.settled("c").await;
    assert_eq!(conversation["owner"]["name"], "technical");
    assert_eq!(conversation["open_requests"][0]["text"], "I was charged twice");

    baton.send("c", "thanks").await;
    mock.model("technical").await.finish("complete", "Welcome.");
    assert_eq!(mock.model("billing").await.packet()["customer_query"], "I was charged twice");
    assert!(!baton.replies("c").await.contains(&"Not mine.".to_owned()));
}

#[tokio::test]
async fn two_handoffs_in_one_reply_are_worked_in_turn() {
    let (baton, mut mock) = mock::start("").await;
    baton.send("c", "Fix my invoice, my email and my app").await;
    let calls = [
        ("handoff_to_account", json!({"message": "Change the email."})),
        ("handoff_to_technical", json!({"message": "Mend the app."})),
    ];
    mock.model("billing").await.call_all(&calls);
    let account = mock.model("account").await;
    assert_eq!(account.packet()["open_requests"][0]["text"], "Mend the app.");
    account.finish("complete", "Changed.");
    mock.model("technical").await.finish("complete", "Mended.");

    assert_eq!(baton.settled("c").await["status"], "resolved");
    assert_eq!(baton.replies("c").await, ["Changed.", "Mended."]);
}

#[tokio::test]
async fn a_message_after_a_close_opens_a_fresh_case() {
    let (baton, mut mock) = mock::start("").await;
    assert_eq!(baton.say("c", "let me talk to a human").await, WITH_A_PERSON);
    assert_eq!(baton.act("c", "close", json!({})).await.ok()["status"], "closed");
    baton.act("c", "handoffs", json!({"to": "billing", "message": "x"})).await.refused(409, "closed");

    baton.send("c", "a question on my invoice").await;
    let billing = mock.model("billing").await;
    assert!(!billing.has("human"));
    billing.finish("complete", "Answered.");
    assert_eq!(baton.settled("c").await["owner"]["name"], "billing");
    assert_eq!(baton.replies("c").await, [WITH_A_PERSON, "Answered."]);
}

#[tokio::test]
async fn an_owner_that_was_removed_is_replaced_on_the_record() {
    let (baton, mut mock) =
        mock::start("[specialists.sales]\ndescription = 'Sales.'\ninstructions = 'You are sales.'\nmodel = 'main'")
            .await;
    baton.say("c", "I want a person").await;
    baton.act("c", "handoffs", json!({"to": "sales", "message": "Yours."})).await.ok();
    mock.model("sales").await.finish("needs_input", "How many seats?");
    baton.settled("c").await;
    baton.site.write("baton.toml", &mock.config(""));
    let baton = baton.crash_and_restart().await;

    baton.send("c", "ten, on one invoice").await;
    mock.model("billing").await;
    let events = baton.its("c", "events").await;
    assert!(
        events.iter().any(|event| event["data"]["previous"] == "sales"
            && event["data"]["reason"].to_string().contains("configuration"))
    );
}

#[tokio::test]
async fn a_circle_ends_with_a_person_even_across_a_restart() {
    let (baton, mut mock) = mock::start("").await;
    baton.send("c", "I was charged twice").await;
    mock.model("billing").await.hand_off("account", "This is about the profile.");
    mock.model("account").await;
    let baton = baton.crash_and_restart().await;
    mock.model("account").await.hand_off("billing", "No, it is money.");

    assert_eq!(baton.event("c", "conversation.escalated").await["reason"], "handoff_loop");
    let packet = baton.its("c", "handoffs").await.pop().unwrap()["packet"].to_string();
    assert!(packet.contains("This is about the profile.") && packet.contains("No, it is money."));
    assert_eq!(baton.replies("c").await, [WITH_A_PERSON]);
}

#[tokio::test]
async fn hops_are_counted_across_turns() {
    let (baton, mut mock) = billing_has_asked("limits.hops = 1").await;
    baton.send("c", "what?").await;
    mock.model("billing").await.hand_off("account", "Yours.");
    mock.model("account").await.finish("needs_input", "Pardon?");
    baton.settled("c").await;
    baton.send("c", "what??").await;
    mock.model("account").await.hand_off("technical", "Yours.");
    assert_eq!(baton.event("c", "conversation.escalated").await["reason"], "hop_budget");
}

#[tokio::test]
async fn saying_transfer_moves_nothing_and_asking_for_a_person_needs_no_model() {
    let (baton, mut mock) = mock::start("").await;
    baton.send("c", "charged twice").await;
    mock.model("billing").await.say("One moment.");
    assert_eq!(baton.settled("c").await["owner"]["name"], "billing");

    baton.send("c", "hello?").await;
    let _never_answered = mock.model("billing").await;
    assert_eq!(baton.say("c", "I want a person").await, WITH_A_PERSON);
    assert_eq!(baton.owner("c").await, "human");
}

#[tokio::test]
async fn a_failed_handoff_changes_nothing_and_a_reset_is_idempotent() {
    let (baton, mut mock) = billing_has_asked("").await;
    let before = baton.conversation("c").await;
    let version = before["version"].as_u64().unwrap();
    let stale = json!({"to": "account", "message": "x", "context": {"a": 1}, "expected_version": version - 1});
    baton.act("c", "handoffs", stale).await.refused(409, "stale_version");
    let misspelt =
        baton.act("c", "handoffs", json!({"to": "acount", "message": "x"})).await.refused(422, "invalid_field");
    assert!(misspelt["field"] == "to" && misspelt["detail"].to_string().contains("`account`"));
    assert_eq!(
        baton.act("c", "handoffs", json!({"to": "account", "message": " "})).await.refused(422, "invalid_field")["field"],
        "message"
    );
    assert_eq!(baton.conversation("c").await, before);

    baton
        .act("c", "handoffs", json!({"to": "account", "message": "Carry on.", "expected_version": version}))
        .await
        .ok();
    let account = mock.model("account").await;
    assert_eq!(account.packet()["message"], "Carry on.");
    account.finish("complete", "Done.");
    baton.settled("c").await;

    assert_eq!(baton.delete("/v1/conversations/c/owner").await.ok(), json!({"owner": null}));
    let after = baton.conversation("c").await;
    baton.delete("/v1/conversations/c/owner").await.ok();
    assert_eq!(baton.conversation("c").await, after);
    baton.send("c", "it is broken").await;
    mock.model("technical").await;
}
