//! The sample desk as a newcomer meets it, on word features alone.

use serde_json::json;

use crate::harness::{Baton, column, has};

pub const CHARGED_TWICE: &str = "I was charged twice for my subscription last month and I want a refund";

async fn refunds(baton: &Baton) -> usize {
    baton.list("/v1/actions").await.iter().filter(|action| action["tool"] == "process_refund").count()
}

#[tokio::test]
async fn the_refund_survives_an_edit_before_the_yes() {
    let site = crate::harness::Site::new().await;
    assert!(site.run(&["init", "desk"]).await.ok);
    let serve =
        async || site.serve_with(site.command(&["--listen", "127.0.0.1:0", "--config", "desk/baton.toml"])).await;
    let mut baton = serve().await;
    for (id, customer_text, from, to, asks_again) in [
        ("c", "INV-1001", "I've refunded", "We have refunded", false),
        ("d", "INV-1003", "Shall I refund the second charge", "May I refund the second charge", true),
    ] {
        baton.say(id, "I was charged twice for my subscription last month and I want a refund").await;
        baton.say(id, customer_text).await;
        baton.stop().await;
        let file = "desk/procedures/billing.toml";
        site.write(file, &std::fs::read_to_string(site.path(file)).unwrap().replace(from, to));
        baton = serve().await;
        let reply = baton.say(id, "yes").await;
        assert!(reply.contains(to) && reply.contains("check with you again") == asks_again, "{reply}");
    }
    assert!(baton.say("d", "yes").await.contains("approval"));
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
    crate::harness::eventually("the sample desk to log its decision", async || baton.site.log().contains("reasoning"))
        .await;
}

/// The conversation's writes, as the ledger has them.
async fn writes(baton: &Baton, id: &str) -> Vec<String> {
    let mut actions = baton.list(&format!("/v1/actions?conversation_id={id}")).await;
    actions.retain(|action| action["effect"] == "write");
    column(&actions, "tool")
}

/// Decides the conversation's one pending approval, and gives the last reply that follows.
async fn decide(baton: &Baton, id: &str, verdict: &str) -> String {
    let [approval] = &column(&baton.list(&format!("/v1/approvals?conversation_id={id}")).await, "id")[..] else {
        panic!("{id} should have one approval");
    };
    baton.post(&format!("/v1/approvals/{approval}/{verdict}"), json!({})).await.ok();
    baton.settled(id).await;
    baton.replies(id).await.pop().unwrap()
}

/// One server plays them all, since fitting the sample's triage takes seconds in a debug build.
#[tokio::test]
async fn the_sample_desk_holds_whole_conversations() {
    let baton = Baton::sample().await;
    nothing_is_refunded_without_cause_and_consent(&baton).await;
    untidy_answers_are_understood(&baton).await;
    a_second_request_is_kept(&baton).await;
    a_large_refund_needs_approval(&baton).await;
    services_are_checked_and_restarted(&baton).await;
    the_chain_repairs_and_reviews(&baton).await;
    accounts_are_read_and_changed(&baton).await;
}

async fn nothing_is_refunded_without_cause_and_consent(baton: &Baton) {
    has(baton.say("once", "INV-1002 was charged twice, refund it").await, "only once");
    let reply = baton.say("theirs", "INV-2001 was charged twice, refund it").await;
    assert!(reply.contains("can't find INV-2001") && !reply.contains("19.00"), "{reply}");

    baton.act("nobody", "messages", json!({"text": "INV-1001 was charged twice, refund it"})).await.ok();
    has(baton.replies("nobody").await.concat(), "sign in");
    assert!(baton.list("/v1/actions?conversation_id=nobody").await.is_empty());

    has(baton.say("why", "Don't refund anything, just explain why I was charged twice.").await, "Which invoice");
    has(baton.say("why", "INV-1001").await, "changed nothing");

    has(baton.say("no", "INV-1001 was charged twice").await, "Shall I refund");
    has(baton.say("no", "no, I meant INV-1003").await, "Shall I refund the second charge of $480.00");
    has(baton.say("no", "yes refund $49").await, "yes or no");
    has(baton.say("no", "no").await, "left it as it is");
    baton.say("no", "yes").await;
    assert_eq!(baton.owner("no").await, "billing");
    assert_eq!(refunds(baton).await, 0);
}

async fn untidy_answers_are_understood(baton: &Baton) {
    baton.say("vague", CHARGED_TWICE).await;
    has(baton.say("vague", "dunno").await, "INV-1003");
    has(baton.say("vague", "i dont have the number").await, "INV-1003");
    has(baton.say("vague", "1002").await, "only once");
    has(baton.say("vague", "oh sorry, 1001").await, "Shall I refund the second charge of $49.00");
    has(baton.say("vague", "no its 1003").await, "Shall I refund the second charge of $480.00");

    has(baton.say("list", "show me my invoices").await, "INV-1002");
    has(baton.say("list", "1001").await, "Shall I refund the second charge of $49.00");
    has(baton.say("list", "no, 1002").await, "only once");
    assert_eq!(refunds(baton).await, 0);
}

async fn a_second_request_is_kept(baton: &Baton) {
    baton.say("aside", CHARGED_TWICE).await;
    has(baton.say("aside", "Also, the app crashes on launch").await, "Update the Samplebox app");
    let conversation = baton.conversation("aside").await;
    assert_eq!(conversation["owner"]["name"], "technical");
    assert_eq!(conversation["open_requests"][0]["category"], "billing");
    has(baton.say("aside", "INV-1001").await, "Shall I refund");
    has(baton.say("aside", "please refund it").await, "I've refunded $49.00");
    assert_eq!(writes(baton, "aside").await, ["process_refund"]);

    let reply = baton.say("both", "Fix my invoice and change my email").await;
    assert!(reply.contains("INV-1001") && reply.contains("new email address"), "{reply}");
    assert_eq!(column(&baton.its("both", "handoffs").await, "to"), ["billing", "account"]);
}

async fn a_large_refund_needs_approval(baton: &Baton) {
    baton.say("rejected", "INV-1003 was charged twice").await;
    has(baton.say("rejected", "yes").await, "waiting for approval");
    let remark = "my rent is due on Friday";
    has(baton.say("rejected", remark).await, "waiting for approval");
    assert_eq!(baton.list("/v1/approvals").await[0]["later_messages"], json!([remark]));
    decide(baton, "rejected", "reject").await;
    has(baton.replies("rejected").await.concat(), "did not approve");
    assert_eq!(writes(baton, "rejected").await, [""; 0]);

    baton.say("approved", "I was charged twice on INV-2001").await;
    has(baton.say("approved", "sorry I meant INV-1003").await, "$480.00");
    has(baton.say("approved", "yes refund INV-1003").await, "waiting for approval");
    assert_eq!(writes(baton, "approved").await, [""; 0]);
    has(decide(baton, "approved", "approve").await, "I've refunded $480.00");
    assert_eq!(writes(baton, "approved").await, ["process_refund"]);
}

async fn services_are_checked_and_restarted(baton: &Baton) {
    has(baton.say("sync", "is there an outage").await, "file sync: stalled");
    has(baton.say("sync", "the website").await, "the website is running normally");
    has(baton.say("sync", "please restart the sync service").await, "Shall I restart");
    has(baton.say("sync", "yes restart file sync").await, "now running normally");
    has(baton.say("sync", "ok thx").await, "Glad to help");
    assert_eq!(writes(baton, "sync").await, ["restart_service"]);

    // No restart fixes exports, so the validation loop gives up.
    baton.say("exports", "restart exports").await;
    assert!(!baton.say("exports", "yes").await.contains("running normally"));
    assert_eq!(baton.owner("exports").await, "human");
    assert_eq!(writes(baton, "exports").await, ["restart_service"; 2]);
    has(baton.its("exports", "return-packets").await.pop().unwrap()["summary"].to_string(), "restart_service");
}

async fn the_chain_repairs_and_reviews(baton: &Baton) {
    let customer = json!({"id": "cus_2"});
    for text in ["sync keeps breaking, please investigate properly", "yes"] {
        baton.act("chain", "messages", json!({"text": text, "customer": customer})).await.ok();
    }
    has(baton.replies("chain").await.pop().unwrap(), "file sync is running normally");
    let owners = column(&baton.its("chain", "handoffs").await, "to");
    assert_eq!(owners, ["technical", "investigator", "operator", "reviewer"]);
    assert_eq!(writes(baton, "chain").await, ["restart_service"]);
}

async fn accounts_are_read_and_changed(baton: &Baton) {
    has(baton.say("in", "I can't log in").await, "sign-in is running normally");
    assert_eq!(baton.event("in", "consult.started").await["to"], "technical");
    assert_eq!(column(&baton.its("in", "handoffs").await, "to"), ["account"]);

    baton.say("me", "update my phone number").await;
    baton.say("me", "202 555 0199").await;
    has(baton.say("me", "no its 202 555 0198").await, "to 202 555 0198?");
    has(baton.say("me", "yep").await, "is now 202 555 0198");
    baton.say("me", "change my email to new@example.org").await;
    has(baton.say("me", "yes change it to new@example.org").await, "waiting for approval");
    has(decide(baton, "me", "approve").await, "is now new@example.org");
    let reply = baton.say("me", "show me my account details").await;
    assert!(reply.contains("new@example.org") && reply.contains("202 555 0198"), "{reply}");
}

#[tokio::test]
async fn the_sample_s_books_can_be_reset_and_no_other_desk_has_any() {
    let baton = Baton::sample().await;
    let other_key = "INSERT INTO once_keys (key, action_id) VALUES ('of-a-real-desk', 'act_1_1')";
    baton.site.execute(other_key).await;
    for id in ["first", "second"] {
        baton.say(id, "INV-1001 was charged twice, please refund it").await;
        baton.say(id, "yes").await;
        assert_eq!(baton.event(id, "action.started").await["tool"], "process_refund");
        baton.delete("/v1/sample-books").await.ok();
    }
    assert_eq!(baton.site.number("SELECT COUNT(*) FROM once_keys").await, 1);

    let other = Baton::start("specialists.orders.description = 'Orders.'").await;
    other.delete("/v1/sample-books").await.refused(404, "not_found");
}
