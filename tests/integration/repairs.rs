//! Ordinary, untidy customers at the sample desk, on word features alone.

use serde_json::json;

use crate::harness::{Baton, column};

const REFUND: &str = "I was charged twice";
const OFFER: &str = "Shall I refund the second charge of $49.00";
const WHICH_INVOICE: &str = "invoice";

/// Each turn is what the customer says, and words that the reply must have. The chat must not end with a person.
async fn chat(baton: &Baton, id: &str, turns: &[(&str, &str)]) {
    for (text, words) in turns {
        let reply = baton.say(id, text).await;
        assert!(reply.contains(words), "{id}: {text:?} got no {words:?} in {reply:?}");
    }
    assert_ne!(baton.owner(id).await, "human", "{id}");
}

async fn written(baton: &Baton) -> Vec<String> {
    let mut actions = baton.list("/v1/actions").await;
    actions.retain(|action| action["effect"] == "write");
    column(&actions, "conversation_id")
}

/// One server plays them all, since fitting the sample's triage takes seconds in a debug build.
#[tokio::test]
async fn every_procedure_has_the_repairs() {
    let baton = Baton::sample().await;
    small_talk_needs_no_person(&baton).await;
    pauses_and_questions_use_up_no_tries(&baton).await;
    values_are_corrected_and_picked(&baton).await;
    only_what_is_meant_is_a_value(&baton).await;
    a_pending_approval_is_withdrawn_or_replaced(&baton).await;
    a_follow_up_is_read_with_what_came_before(&baton).await;
    a_catch_is_no_yes(&baton).await;
    a_reason_changes_nothing(&baton).await;
    another_task_was_meant(&baton).await;
    assert_eq!(written(&baton).await, [""; 0]);
    several_requests_are_worked_in_turn(&baton).await;
    assert_eq!(written(&baton).await, ["several"]);
}

async fn small_talk_needs_no_person(baton: &Baton) {
    let hello = "What can I help";
    chat(baton, "hi", &[("hi", hello), ("hello?", hello), ("I have a question", hello), (REFUND, WHICH_INVOICE)]).await;
    chat(baton, "vague", &[("I have a problem with my bill", hello), (REFUND, WHICH_INVOICE)]).await;
    chat(baton, "bot", &[("am I talking to a bot?", "automated"), ("what can you do", "- Change your name")]).await;
    chat(baton, "bye", &[(REFUND, WHICH_INVOICE), ("thanks, bye", "leave it there")]).await;
    chat(baton, "hola", &[("hola", "¿En qué puedo ayudarle?")]).await;

    baton.act("bye", "close", json!({})).await.ok();
    assert_eq!(baton.say("bye", "❤️").await, "");
    assert_eq!(baton.conversation("bye").await["status"], "closed");
}

async fn pauses_and_questions_use_up_no_tries(baton: &Baton) {
    let turns = [
        (REFUND, WHICH_INVOICE),
        ("hang on a sec", "take your time"),
        ("why do you ask", "I need it for this request: Refund a double charge"),
        ("how long does it take?", "5 to 10"),
        ("say that again", WHICH_INVOICE),
        ("INV-1001", OFFER),
        ("not right now", ""),
        ("did it go through?", "Nothing has been changed"),
    ];
    chat(baton, "pauses", &turns).await;
}

async fn values_are_corrected_and_picked(baton: &Baton) {
    let turns = [
        ("INV-1003 was charged twice", "$480.00"),
        ("not INV-1003, it's INV-1001", OFFER),
        ("no", ""),
        ("actually yes, please do", OFFER),
        ("make it INV-9999", "INV-9999"),
        ("never mind, the first one", OFFER),
    ];
    chat(baton, "second-thoughts", &turns).await;
    chat(baton, "list", &[(REFUND, WHICH_INVOICE), ("it was in March 2026", "INV-1003"), ("the $480 one", "$480.00")])
        .await;
    chat(baton, "slips", &[("i got chraged twise lst month", WHICH_INVOICE), ("its 1001 i think", OFFER)]).await;
    chat(baton, "mixed", &[("bonjour, I was charged deux fois sur INV-1001", OFFER)]).await;
}

async fn only_what_is_meant_is_a_value(baton: &Baton) {
    let name = [
        ("please change my name", "name"),
        ("one moment please", "take your time"),
        ("I am Robin Vale", "to Robin Vale?"),
    ];
    chat(baton, "name", &name).await;
    chat(baton, "phone", &[("change my phone number", "number"), ("it changed on 2026-12-01", "didn't catch")]).await;
    chat(baton, "email", &[("change my email to new@example.org from old@example.org", "to new@example.org")]).await;
    chat(baton, "service", &[("restart the website, not sync", "the website")]).await;
}

async fn a_pending_approval_is_withdrawn_or_replaced(baton: &Baton) {
    let turns = [
        ("INV-1003 was charged twice", "$480.00"),
        ("Yes, that is correct.", "Your request: Refund a double charge ($480.00, INV-1003)"),
        ("don't cancel it", "waiting for approval"),
        ("actually cancel that, don't refund", "will not be carried out: Refund a double charge ($480.00, INV-1003)"),
    ];
    chat(baton, "withdrawn", &turns).await;
    let turns = [
        ("change my email to wrong@example.org", "wrong@example.org"),
        ("yes", "waiting for approval"),
        ("sorry, typo! it's right@example.org", "will not be carried out: Change your email address (wrong@"),
        ("yes", "right@example.org"),
    ];
    chat(baton, "replaced", &turns).await;
    let [pending] = &baton.list("/v1/approvals").await[..] else { panic!("one approval should be pending") };
    assert_eq!(pending["arguments"]["email"], "right@example.org");

    baton.post(&format!("/v1/approvals/{}/reject", pending["id"].as_str().unwrap()), json!({})).await.ok();
    baton.settled("replaced").await;
    chat(baton, "replaced", &[("why not?", "A person on our team decided that")]).await;
}

async fn a_follow_up_is_read_with_what_came_before(baton: &Baton) {
    chat(baton, "trial", &[("is there a free trial?", "14"), ("how long is it?", "14")]).await;
    chat(baton, "no-help", &[("how do I turn on two-step verification", "backup codes")]).await;
    baton.say("no-help", "no I don't have backup codes").await;
    assert_eq!(baton.owner("no-help").await, "human");
}

async fn a_catch_is_no_yes(baton: &Baton) {
    for (id, text) in [("boss", "yes, when my boss approves"), ("aside", "ok. btw don't refund yet, my app crashes")] {
        chat(baton, id, &[("INV-1001 was charged twice", OFFER)]).await;
        assert!(!baton.say(id, text).await.contains("I've refunded"), "{text}");
    }
    let catch = "I can't arrange “send it to my new card”";
    chat(baton, "catch", &[("INV-1001 was charged twice", OFFER), ("yes but send it to my new card", catch)]).await;
    let question = baton.its("catch", "messages").await.pop().unwrap();
    assert_eq!(column(question["choices"].as_array().unwrap(), "text"), ["Yes", "No", "Talk to a person"]);
    baton.say("catch", "Talk to a person").await;
    assert_eq!(baton.owner("catch").await, "human");
}

async fn a_reason_changes_nothing(baton: &Baton) {
    chat(baton, "pause", &[(REFUND, WHICH_INVOICE), ("hang on the kettle is boiling", "take your time")]).await;
    chat(baton, "drop", &[(REFUND, WHICH_INVOICE), ("never mind my wife sorted everything", "leave it there")]).await;
    chat(baton, "door", &[("INV-1001 was charged twice", OFFER), ("brb postman", "take your time")]).await;
    chat(baton, "noted", &[("is there a free trial?", "14"), ("thanks, upgrade me", "didn't catch that")]).await;
    chat(baton, "remark", &[("is there a free trial?", "14"), ("sorry was on a call", "anything else")]).await;
    chat(baton, "refuse", &[("sync is stuck", "Shall I restart")]).await;
    assert!(!baton.say("refuse", "nope dont restart it").await.contains("Shall I"));
}

async fn another_task_was_meant(baton: &Baton) {
    let turns =
        [("I need to update my email", "email"), ("sorry I meant my phone number not my email", "phone number")];
    chat(baton, "meant", &turns).await;
    chat(baton, "not-that", &[turns[0], ("oh not email, my phone number", "phone number")]).await;
}

async fn several_requests_are_worked_in_turn(baton: &Baton) {
    chat(baton, "several", &[("I was charged twice, refund INV-1001 and INV-1003", "one at a time")]).await;
    let reply = baton.say("several", "Yes please. How long will it take?").await;
    for words in ["I've refunded $49.00", "5 to 10", "other request: Refund a double charge (INV-1003)", "$480.00"] {
        assert!(reply.contains(words), "no {words:?} in {reply:?}");
    }
}
