//! An action happens once: the ledger, approvals and message ids.

use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    harness::{Answer, Baton, column},
    mock::{self, Mock},
};

async fn ask_for_refund(baton: &Baton, mock: &mut Mock, id: &str, amount: impl Into<Value>) {
    baton.send(id, "refund my invoice").await;
    mock.model("billing").await.call("refund", json!({"invoice": "A", "amount": amount.into()}));
}

async fn pay(baton: &Baton, mock: &mut Mock, id: &str) {
    mock.tool("refund").await.ok(json!({"receipt": "R-1"}));
    mock.model("billing").await.finish("complete", "Refunded.");
    baton.settled(id).await;
}

async fn decide(baton: &Baton, approval: &Value, verb: &str) -> Answer {
    baton
        .post(
            &format!("/v1/approvals/{}/{verb}", approval["id"].as_str().unwrap()),
            json!({"by": "Dana", "comment": "Because."}),
        )
        .await
}

#[tokio::test]
async fn a_repeat_gets_the_stored_result_and_other_arguments_get_a_person() {
    let (baton, mut mock) = mock::start("").await;
    ask_for_refund(&baton, &mut mock, "c", 5).await;
    pay(&baton, &mut mock, "c").await;
    for id in ["c", "another"] {
        ask_for_refund(&baton, &mut mock, id, 5.0).await;
        let model = mock.model("billing").await;
        assert!(model.last().contains("R-1"));
        model.finish("complete", "It was refunded already.");
        baton.settled(id).await;
    }
    ask_for_refund(&baton, &mut mock, "more", 6).await;
    assert_eq!(baton.event("more", "conversation.escalated").await["reason"], "conflicting_action");

    baton.delete("/v1/conversations/c").await.ok();
    ask_for_refund(&baton, &mut mock, "c", 5).await;
    assert_eq!(baton.event("c", "conversation.escalated").await["reason"], "conflicting_action");
    let report = baton.site.replay(&[]).await;
    assert_eq!((&report["changed"], &report["incomplete"][0]["conversation_id"]), (&json!([]), &json!("another")));
}

#[tokio::test]
async fn two_conversations_at_the_same_moment_pay_once() {
    let (baton, mut mock) = mock::start("").await;
    tokio::join!(baton.send("a", "refund"), baton.send("b", "refund"));
    for model in [mock.model("billing").await, mock.model("billing").await] {
        model.call("refund", json!({"invoice": "A", "amount": 5}));
    }
    mock.tool("refund").await.ok(json!({"receipt": "R-1"}));
    for _ in 0..2 {
        assert!(mock.model("billing").await.last().contains("R-1"));
    }
}

#[tokio::test]
async fn a_definite_failure_or_a_lapse_frees_the_key() {
    let (baton, mut mock) = mock::start("tools.refund.once_within = '0s'").await;
    ask_for_refund(&baton, &mut mock, "a", 5).await;
    pay(&baton, &mut mock, "a").await;
    ask_for_refund(&baton, &mut mock, "b", 5).await;
    pay(&baton, &mut mock, "b").await;

    let (baton, mut mock) = mock::start("").await;
    ask_for_refund(&baton, &mut mock, "c", 5).await;
    mock.tool("refund").await.answer(422, json!({}));
    mock.model("billing").await.call("refund", json!({"invoice": "A", "amount": 4}));
    pay(&baton, &mut mock, "c").await;
}

#[tokio::test]
async fn without_once_per_an_identical_write_runs_once_a_turn() {
    let (baton, mut mock) = mock::start("").await;
    for _ in 0..2 {
        baton.send("c", "post my invoice").await;
        mock.model("billing")
            .await
            .call_all(&[("send_letter", json!({"text": "x"})), ("send_letter", json!({"text": "x"}))]);
        mock.tool("send_letter").await.ok(json!({}));
        mock.model("billing").await.finish("complete", "Sent.");
        baton.settled("c").await;
    }
    assert_eq!(baton.list("/v1/actions").await.len(), 2);
}

#[tokio::test]
async fn after_a_crash_an_idempotent_write_is_sent_again_with_its_key() {
    let (baton, mut mock) = mock::start("").await;
    ask_for_refund(&baton, &mut mock, "c", 5).await;
    let first = mock.tool("refund").await;
    let baton = baton.crash_and_restart().await;
    let second = mock.tool("refund").await;
    assert_eq!((&first.headers["idempotency-key"], &first.body), (&second.headers["idempotency-key"], &second.body));
    second.ok(json!({}));
    mock.model("billing").await.finish("complete", "Refunded.");
    assert_eq!(baton.settled("c").await["status"], "resolved");
}

#[tokio::test]
async fn any_other_write_of_unknown_outcome_is_settled_by_a_person() {
    let (baton, mut mock) = mock::start("tools.refund.idempotent = false").await;
    ask_for_refund(&baton, &mut mock, "c", 5).await;
    mock.tool("refund").await;
    let baton = baton.crash_and_restart().await;
    assert_eq!(baton.event("c", "conversation.escalated").await["reason"], "unknown_outcome");
    ask_for_refund(&baton, &mut mock, "while-unknown", 5).await;
    assert_eq!(baton.settled("while-unknown").await["owner"]["name"], "human");

    let settle = async |outcome: &str| {
        let path = format!("/v1/actions/{}/settle", column(&baton.list("/v1/actions?state=unknown").await, "id")[0]);
        baton.post(&path, json!({"outcome": outcome})).await.ok();
        baton.post(&path, json!({"outcome": outcome})).await.refused(409, "not_unknown");
    };
    settle("not_done").await;
    ask_for_refund(&baton, &mut mock, "retry", 5).await;
    mock.tool("refund").await.answer(500, json!({}));
    baton.settled("retry").await;
    settle("done").await;
    ask_for_refund(&baton, &mut mock, "after", 5).await;
    assert!(mock.model("billing").await.last().contains("already been done"));
}

#[tokio::test]
async fn an_approval_is_frozen_used_once_and_survives_a_restart() {
    let (baton, mut mock) = mock::start("").await;
    ask_for_refund(&baton, &mut mock, "c", 250).await;
    assert_eq!(baton.settled("c").await["status"], "waiting_for_approval");
    assert!(baton.say("c", "any news?").await.contains("waiting for approval"));
    let baton = baton.crash_and_restart().await;

    let approval = baton.list("/v1/approvals").await.remove(0);
    let (one, other) = tokio::join!(decide(&baton, &approval, "approve"), decide(&baton, &approval, "approve"));
    assert_eq!(one.status + other.status, 200 + 409);
    let refund = mock.tool("refund").await;
    assert_eq!(refund.body["amount"], 250);
    refund.ok(json!({}));
    let model = mock.model("billing").await;
    assert!(model.has("any news?"));
    model.call("refund", json!({"invoice": "B", "amount": 275}));

    baton.settled("c").await;
    assert_eq!(baton.list("/v1/approvals").await[0]["arguments"]["amount"], 275);
    assert_eq!(baton.list("/v1/approvals?state=approved").await[0]["decided_by"], "Dana");
}

#[tokio::test]
async fn a_rejection_or_an_expiry_reaches_the_customer_and_the_specialist() {
    let (baton, mut mock) = mock::start("tools.refund.approve_when = 'customer.limit < args.amount'").await;
    ask_for_refund(&baton, &mut mock, "c", 5).await;
    let approval = baton.event("c", "approval.requested").await;
    assert!(approval["reason"].to_string().contains("customer.limit is undefined"));
    decide(&baton, &approval, "reject").await.ok();
    assert!(mock.model("billing").await.last().contains("Because."));
    assert!(baton.replies("c").await[1].contains("did not approve"));

    let (baton, mut mock) = mock::start("limits.approval_expiry = '1ms'").await;
    ask_for_refund(&baton, &mut mock, "c", 250).await;
    assert!(mock.model("billing").await.last().contains("expired"));
    assert!(baton.replies("c").await[1].contains("not approved in time"));
    decide(&baton, &baton.event("c", "approval.decided").await, "approve").await.refused(409, "not_pending");
}

#[tokio::test]
async fn an_approval_outlives_a_takeover_but_not_a_close() {
    let (baton, mut mock) = mock::start("").await;
    ask_for_refund(&baton, &mut mock, "closed", 250).await;
    let approval = baton.event("closed", "approval.requested").await;
    baton.act("closed", "close", json!({})).await.ok();
    assert_eq!(baton.event("closed", "approval.decided").await["state"], "cancelled");
    decide(&baton, &approval, "approve").await.refused(409, "not_pending");

    ask_for_refund(&baton, &mut mock, "taken", 250).await;
    let approval = baton.event("taken", "approval.requested").await;
    baton.act("taken", "messages", json!({"role": "agent", "text": "I'll approve it."})).await.ok();
    decide(&baton, &approval, "approve").await.ok();
    mock.tool("refund").await.ok(json!({}));
    assert_eq!(baton.event("taken", "action.finished").await["state"], "succeeded");
    assert_eq!(baton.replies("taken").await.len(), 1);
}

#[tokio::test]
async fn a_message_id_names_one_message_in_one_conversation() {
    let (baton, mut mock) = mock::start("").await;
    let post = |id: &'static str, message: &'static str, text: &'static str| {
        baton.act(id, "messages", json!({"id": message, "text": text}))
    };
    let (first, repeat, ()) = tokio::join!(post("c", "m1", "my invoice"), post("c", "m1", "my invoice"), async {
        mock.model("billing").await.finish("complete", "One.");
    });
    let first = first.ok();
    assert_eq!((&first["replies"][0]["text"], &first["replies"]), (&json!("One."), &repeat.ok()["replies"]));

    for (id, message) in [("c", "m2"), ("C", "m1")] {
        let (answer, ()) = tokio::join!(post(id, message, "my invoice"), async {
            mock.model("billing").await.finish("complete", "Two.")
        });
        assert_eq!(answer.ok()["replies"][0]["text"], "Two.");
    }
    assert_eq!(post("c", "m1", "my invoice").await.ok()["replies"], first["replies"]);
    assert_eq!(post("c", "m1", "other text").await.refused(409, "id_reused")["field"], "id");

    let keyed = |key: &'static str, text: &'static str| {
        Answer::to(
            baton
                .request(Method::POST, "/v1/conversations/k/messages")
                .header("idempotency-key", key)
                .json(&json!({"text": text})),
        )
    };
    assert_eq!(
        keyed("\"k-1\"", "a human please").await.ok()["replies"],
        keyed("k-1", "a human please").await.ok()["replies"]
    );
    keyed("k-1", "something else").await.refused(409, "id_reused");
    assert_eq!(baton.its("k", "messages").await.len(), 2);
}

#[tokio::test]
async fn an_approved_call_does_not_starve_the_one_that_holds_its_key() {
    let (baton, mut mock) = mock::start("tools.refund.idempotent = false").await;
    ask_for_refund(&baton, &mut mock, "c", 250).await;
    let approval = baton.event("c", "approval.requested").await;
    baton.delete("/v1/conversations/c/owner").await.ok();
    ask_for_refund(&baton, &mut mock, "c", 5).await;
    let under_way = mock.tool("refund").await;
    decide(&baton, &approval, "approve").await.ok();
    under_way.answer(500, json!({}));
    assert_eq!(baton.event("c", "conversation.escalated").await["reason"], "unknown_outcome");
}

#[tokio::test]
async fn an_answer_that_comes_after_the_lease_has_moved_is_kept_for_whoever_settles_it() {
    let (slow, mut mock) = mock::start("tools.refund.idempotent = false\ntools.refund.timeout = '5m'").await;
    ask_for_refund(&slow, &mut mock, "c", 5).await;
    let write = mock.tool("refund").await;
    // The server then finds the conversation with a process that is dead, and takes it up as it would another's.
    let lose_lease = "UPDATE conversations SET lease = 'dead', state = REPLACE(state, lease, 'dead')";
    slow.site.execute(lose_lease).await;
    assert_eq!(slow.event("c", "conversation.escalated").await["reason"], "unknown_outcome");

    write.ok(json!({"receipt": "R-1"}));
    slow.event("c", "action.answered_late").await;
    let unknown = slow.list("/v1/actions?state=unknown").await;
    assert_eq!(unknown[0]["late_answer"], json!({"succeeded": true, "text": r#"{"receipt":"R-1"}"#}));
}

/// An MCP server whose one tool counts its calls in a file, and then raises.
#[cfg(unix)]
const RAISING_SERVER: &str = r#"
while read -r line; do
  id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $line in
    *notifications/*) continue ;;
    *'"initialize"'*) result='{"protocolVersion":"2024-11-05","capabilities":{},"serverInfo":{"name":"sh","version":"1"}}' ;;
    *tools/list*) result='{"tools":[{"name":"pay","inputSchema":{"type":"object","properties":{"invoice":{}}}}]}' ;;
    *tools/call*) echo >>payments; result='{"content":[{"type":"text","text":"Oops."}],"isError":true}' ;;
    *) exit 1 ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done"#;

#[cfg(unix)]
#[tokio::test]
async fn an_mcp_write_that_raises_is_not_repeated_until_a_person_settles_it() {
    let desk = format!(
        "mcp.shop = {{ command = 'sh', args = ['-c', '''{RAISING_SERVER}'''] }}
         tools.pay = {{ mcp = 'shop', once_per = ['invoice'] }}
         specialists.billing.tools = ['pay']"
    );
    let (baton, mut mock) = mock::start(&desk).await;
    let payments = || std::fs::read_to_string(baton.site.path("payments")).unwrap().lines().count();
    baton.send("c", "my invoice").await;
    mock.model("billing").await.call("pay", json!({"invoice": "A"}));
    let told = mock.model("billing").await;
    assert!(told.last().contains("Oops."));
    told.call("pay", json!({"invoice": "A"}));
    assert_eq!(baton.event("c", "conversation.escalated").await["reason"], "conflicting_action");
    let action = baton.list("/v1/actions?state=failed").await.remove(0);
    assert_eq!((payments(), &action["may_have_acted"]), (1, &json!(true)));

    let settle = format!("/v1/actions/{}/settle", action["id"].as_str().unwrap());
    baton.post(&settle, json!({"outcome": "not_done"})).await.ok();
    baton.send("again", "my invoice").await;
    mock.model("billing").await.call("pay", json!({"invoice": "A"}));
    mock.model("billing").await;
    assert_eq!(payments(), 2);
}
