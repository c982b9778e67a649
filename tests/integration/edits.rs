//! A desk is edited and restarted while conversations are open. `consent` has the edits of a procedure's steps.

use serde_json::{Value, json};

use crate::{
    harness::{Baton, column},
    mock::{self, Mock},
};

/// The same desk, with the tool `refund` under another name and at another URL.
fn renamed(config: &str) -> String {
    config
        .replace("tools.refund", "tools.pay_back")
        .replace("\"refund\"", "\"pay_back\"")
        .replace("/refund", "/pay_back")
}

async fn refunded() -> (Baton, Mock) {
    let (baton, mut mock) = mock::start("").await;
    baton.send("first", "refund my invoice").await;
    mock.model("billing").await.call("refund", json!({"invoice": "A", "amount": 5}));
    mock.tool("refund").await.ok(json!({"receipt": "R-1"}));
    mock.model("billing").await.finish("complete", "Refunded.");
    baton.settled("first").await;
    (baton, mock)
}

async fn ask_again(baton: &Baton, mock: &mut Mock, id: &str, tool: &str, arguments: Value) {
    baton.send(id, "refund my invoice").await;
    mock.model("billing").await.call(tool, arguments);
}

async fn held_for_approval(more: &str) -> (Baton, Mock) {
    let (baton, mut mock) = mock::start(more).await;
    ask_again(&baton, &mut mock, "c", "refund", json!({"invoice": "A", "amount": 250})).await;
    assert_eq!(baton.settled("c").await["status"], "waiting_for_approval");
    (baton, mock)
}

#[tokio::test]
async fn a_once_per_key_holds_when_the_tool_binds_other_values() {
    let (mut baton, mut mock) = refunded().await;
    let edits = [
        mock.config("tools.refund.bind.tenant = \"'acme'\""),
        mock.config("tools.refund.bind.customer_id = 'customer.id ~ \"-eu\"'"),
        mock.config("").replace("customer_id =", "account ="),
        mock.config("").replace("customer_id = \"customer.id\"", ""),
        mock.config("tools.refund.once_per = ['invoice', 'amount']\ntools.refund.bind.tenant = '1'"),
    ];
    for (id, edit) in edits.iter().enumerate() {
        baton = baton.edit(edit).await;
        ask_again(&baton, &mut mock, &id.to_string(), "refund", json!({"invoice": "A", "amount": 5})).await;
        assert_eq!(baton.event(&id.to_string(), "conversation.escalated").await["reason"], "conflicting_action");
    }
    ask_again(&baton, &mut mock, "other", "refund", json!({"invoice": "B", "amount": 5})).await;
    assert_eq!(mock.tool("refund").await.body["invoice"], "B");
}

#[tokio::test]
async fn a_renamed_tool_is_known_by_its_endpoint() {
    let (baton, mut mock) = refunded().await;
    let baton = baton.edit(&renamed(&mock.config("")).replace("/pay_back", "/refund")).await;
    ask_again(&baton, &mut mock, "c", "pay_back", json!({"invoice": "A", "amount": 5})).await;
    assert!(mock.model("billing").await.last().contains("R-1"));
}

#[tokio::test]
async fn a_copy_of_a_tool_shares_its_keys() {
    let (baton, mut mock) = refunded().await;
    let mut desk: toml::Table = mock.config("specialists.billing.tools = ['refund', 'pay_back']").parse().unwrap();
    let tools = desk["tools"].as_table_mut().unwrap();
    tools.insert("pay_back".to_owned(), tools["refund"].clone());
    let baton = baton.edit(&desk.to_string()).await;
    ask_again(&baton, &mut mock, "c", "pay_back", json!({"invoice": "A", "amount": 5})).await;
    assert!(mock.model("billing").await.last().contains("R-1"));
}

#[tokio::test]
async fn a_key_holds_when_its_value_changes_type_or_comes_from_elsewhere() {
    let (baton, mut mock) = mock::start("tools.refund.bind.shop = 'context.shop'").await;
    let post = async |baton: &Baton, id: &str, context: Value| {
        let message = json!({"text": "refund my invoice", "customer": {"id": "cus_1"}, "context": context});
        baton.post(&format!("/v1/conversations/{id}/messages?wait=0"), message).await.ok();
    };
    post(&baton, "first", json!({"shop": "north"})).await;
    mock.model("billing").await.call("refund", json!({"invoice": "1001", "amount": 5}));
    mock.tool("refund").await.ok(json!({}));
    mock.model("billing").await.finish("complete", "Refunded.");
    baton.settled("first").await;

    let edit = "tools.refund.bind.store = 'context.store'\ntools.refund.parameters.properties.invoice.type = 'integer'";
    let baton = baton.edit(&mock.config(edit)).await;
    post(&baton, "c", json!({"store": "north"})).await;
    mock.model("billing").await.call("refund", json!({"invoice": 1001, "amount": 5}));
    assert_eq!(baton.event("c", "conversation.escalated").await["reason"], "conflicting_action");
}

#[tokio::test]
async fn a_tool_that_may_be_a_renamed_one_stops_the_start_until_that_is_declared() {
    let (baton, mut mock) = refunded().await;
    let site = baton.stop().await;
    let complaint = site.refusal_to_serve(&renamed(&mock.config(""))).await;
    assert!(complaint.contains(r#"Under [tools.pay_back], write `formerly = ["refund"]`"#), "{complaint}");

    site.write("baton.toml", &renamed(&mock.config("tools.refund.formerly = ['OLD']")).replace("OLD", "refund"));
    // The declaration is needed for one start only.
    let baton = site.serve().await.edit(&renamed(&mock.config(""))).await;
    ask_again(&baton, &mut mock, "c", "pay_back", json!({"invoice": "A", "amount": 5})).await;
    assert!(mock.model("billing").await.last().contains("R-1"));
}

#[tokio::test]
async fn a_tool_that_is_declared_new_has_keys_of_its_own() {
    let (baton, mut mock) = refunded().await;
    let baton = baton.edit(&renamed(&mock.config("tools.refund.formerly = []"))).await;
    ask_again(&baton, &mut mock, "c", "pay_back", json!({"invoice": "A", "amount": 5})).await;
    mock.tool("pay_back").await;
}

#[tokio::test]
async fn a_renamed_argument_stops_the_start_until_it_is_declared() {
    let (baton, mut mock) = refunded().await;
    let edited = |more| mock.config(more).replace("\"invoice\"", "\"bill\"").replace(".invoice]", ".bill]");
    let site = baton.stop().await;
    assert!(site.refusal_to_serve(&edited("")).await.contains(r#"former_arguments = { invoice = "NEW_NAME" }"#));
    site.write("baton.toml", &edited("tools.refund.former_arguments.invoice = 'bill'"));
    let baton = site.serve().await;
    ask_again(&baton, &mut mock, "c", "refund", json!({"bill": "A", "amount": 5})).await;
    assert_eq!(baton.event("c", "conversation.escalated").await["reason"], "conflicting_action");
}

#[tokio::test]
async fn an_approval_is_held_to_the_rules_as_they_are_when_it_is_given() {
    for (edit, reason) in [
        ("tools.refund.allow_when = 'args.amount < 200'", "allowed only when `args.amount < 200`"),
        ("tools.refund.parameters.properties.amount.maximum = 200", "no longer takes these arguments"),
    ] {
        let (baton, mock) = held_for_approval("").await;
        let baton = baton.edit(&mock.config(edit)).await;
        let problem = baton.approve_oldest().await.refused(409, "no_longer_allowed");
        assert!(problem["detail"].as_str().unwrap().contains(reason), "{problem}");
        assert_eq!(baton.settled("c").await["owner"]["name"], "human");
        assert_eq!(baton.list("/v1/approvals?state=cancelled").await.len(), 1);
        assert!(baton.list("/v1/actions").await.is_empty());
    }

    let (baton, _mock) = held_for_approval("tools.refund.allow_when = 'context.frozen is undefined'").await;
    baton.act("c", "messages", json!({"role": "note", "text": "Fraud.", "context": {"frozen": true}})).await.ok();
    baton.approve_oldest().await.refused(409, "no_longer_allowed");
}

#[tokio::test]
async fn an_approval_is_checked_against_the_results_of_its_own_run() {
    let (baton, mut mock) = mock::start("tools.refund.allow_when = 'results.lookup.twice'").await;
    ask_again(&baton, &mut mock, "c", "lookup", json!({"invoice": "A"})).await;
    mock.tool("lookup").await.ok(json!({"twice": true}));
    mock.model("billing").await.call("refund", json!({"invoice": "A", "amount": 250}));
    baton.settled("c").await;
    baton.act("c", "handoffs", json!({"to": "technical", "message": "Look at B."})).await.ok();
    mock.model("technical").await.call("lookup", json!({"invoice": "B"}));
    mock.tool("lookup").await.ok(json!({"twice": false}));
    mock.model("technical").await.finish("complete", "B is fine.");
    baton.settled("c").await;
    baton.approve_oldest().await.ok();
    assert_eq!(mock.tool("refund").await.body["amount"], 250);
}

#[tokio::test]
async fn an_approval_follows_a_declared_rename() {
    let (baton, mut mock) = held_for_approval("").await;
    let baton = baton.edit(&renamed(&mock.config("tools.refund.formerly = ['OLD']")).replace("OLD", "refund")).await;
    baton.approve_oldest().await.ok();
    assert_eq!(mock.tool("pay_back").await.body["amount"], 250);
}

#[tokio::test]
async fn the_conversation_of_a_removed_specialist_s_approval_goes_to_people() {
    let (baton, mut mock) = held_for_approval("").await;
    let baton = baton.edit(&mock.config("").replace("billing", "payments")).await;
    let escalation = baton.event("c", "conversation.escalated").await;
    assert_eq!(escalation["reason"], "owner_removed");
    assert!(escalation["detail"].as_str().unwrap().contains("billing"));
    assert!(baton.replies("c").await.last().unwrap().contains("a person"));
    baton.approve_oldest().await.ok();
    mock.tool("refund").await.ok(json!({}));
    assert_eq!(baton.event("c", "action.finished").await["state"], "succeeded");
    assert_eq!(baton.conversation("c").await["status"], "waiting_for_owner");
}

#[tokio::test]
async fn whoever_waits_for_a_removed_queue_or_bot_goes_to_people() {
    let outside = "specialists.vip = { description = 'People.', kind = 'human' }
        specialists.gold = { description = 'People.', kind = 'human' }
        specialists.bot = { description = 'A bot.', kind = 'external', accept_within = '1d' }";
    let (baton, mock) = mock::start(outside).await;
    for name in ["vip", "gold", "bot"] {
        baton.say(name, "I want a person").await;
        baton.act(name, "handoffs", json!({"to": name, "message": "Yours."})).await.ok();
    }
    let baton = baton.edit(&mock.config("specialists.gold.description = 'A worker now.'")).await;
    for name in ["vip", "gold", "bot"] {
        let moved = baton.when(name, |conversation| conversation["owner"]["name"] == "human").await;
        assert_eq!(moved["status"], "waiting_for_owner");
        let handoffs = baton.its(name, "handoffs").await;
        assert_eq!(column(&handoffs[2..], "reason"), ["owner_removed"]);
    }
}
