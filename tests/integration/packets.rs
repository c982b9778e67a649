//! Only the packet crosses, and what comes back is true.

use serde_json::{Value, json};

use crate::{harness::column, mock};

#[tokio::test]
async fn nothing_but_the_packet_crosses_a_handoff() {
    let more = "triage = { mode = 'model', model = 'main', rules = [] }\n\
                specialists.account = { history = 'full', forward_context = { only = ['tenant'] } }";
    let (baton, mut mock) = mock::start(more).await;
    baton.act("c", "messages", json!({"role": "note", "text": "MARK-note"})).await.ok();
    let first = json!({"text": "I was charged twice", "customer": {"id": "cus_1"}, "context": {"tenant": "acme", "token": "MARK-context"}});
    baton.act("c", "messages?wait=0", first).await.ok();
    let decision = json!({"category": "billing", "priority": "high", "reasoning": "MARK-reasoning", "extracted_info": [{"key": "plan", "value": "gold"}]});
    mock.model("triage").await.say(&decision.to_string());

    let billing = mock.model("billing").await;
    assert!(!billing.has("MARK") && !billing.has("cus_1") && !billing.has("acme"), "{}", billing.body);
    assert_eq!(billing.packet()["extracted_info"], json!({"plan": "gold"}));
    billing.call("lookup", json!({"invoice": "A"}));
    mock.tool("lookup").await.ok(json!({"raw": "MARK-tool"}));
    mock.model("billing").await.hand_off("account", "Change the card.");

    let account = mock.model("account").await;
    assert!(!account.has("MARK"), "{}", account.body);
    assert_eq!(account.body["messages"].as_array().unwrap().len(), 2);
    assert_eq!(account.packet()["context"], json!({"tenant": "acme"}));
    assert_eq!(account.packet()["transcript"], json!([{"role": "customer", "text": "I was charged twice"}]));
    assert_eq!(baton.its("c", "handoffs").await[1]["withheld_keys"], json!(["token"]));
    assert_eq!(baton.event("c", "triage.decided").await["reasoning"], "MARK-reasoning");
}

#[tokio::test]
async fn each_context_policy_and_history_strategy_gives_what_it_says() {
    let bots = [
        ("a", "'none'", "structured"),
        ("b", "'all'", "summary"),
        ("c", "{ only = ['x'] }", "full"),
        ("d", "{ except = ['x'] }", "structured"),
    ];
    let config = bots.map(|(name, policy, history)| {
        format!("specialists.{name} = {{ description = 'A bot.', kind = 'external', forward_context = {policy}, history = '{history}' }}\n")
    });
    let (baton, _mock) = mock::start(&config.concat()).await;
    let history = json!([{"text": "first words"}, {"role": "assistant", "text": "an answer"}]);
    baton.post("/v1/conversations", json!({"id": "c", "context": {"x": 1, "y": 2}, "messages": history})).await.ok();

    let mut crossed = Vec::new();
    for (to, ..) in bots {
        let handoff = baton.act("c", "handoffs", json!({"to": to, "message": "Go."})).await.ok();
        let packet = &handoff["packet"];
        let summarised = packet["context_summary"].to_string().contains("an answer");
        crossed.push(json!([packet["context"], handoff["withheld_keys"], summarised, packet["transcript"].is_array()]));
    }
    let expected = json!([[{}, ["x", "y"], false, false], [{"x": 1, "y": 2}, [], true, false], [{"x": 1}, ["y"], false, true], [{"y": 2}, ["x"], false, false]]);
    assert_eq!(Value::from(crossed), expected);
}

#[tokio::test]
async fn configured_fields_reach_the_packet_and_the_model() {
    let more = "[specialists.billing]\nread_only = true\nobjective = 'Explain.'\nnon_goals = ['Upselling']\nmax_reply_words = 3\n\
                constraints = [{ level = 'may', text = 'Apologise.' }, { level = 'critical', text = 'Tell the truth.' }]";
    let (baton, mut mock) = mock::start(more).await;
    baton.send("c", "charged twice").await;
    let first = mock.model("billing").await;
    assert!(first.has("- CRITICAL: Tell the truth.\\n- MAY: Apologise.") && first.has("Upselling"));
    assert!(!first.tool_names().contains(&"refund") && first.tool_names().contains(&"lookup"));
    first.call("refund", json!({"invoice": "A", "amount": 5}));
    let second = mock.model("billing").await;
    assert!(second.last().contains("read-only"));
    second.finish("complete", "one two three four");
    mock.model("billing").await.finish("complete", "Short now.");

    baton.settled("c").await;
    assert_eq!(baton.replies("c").await, ["Short now."]);
    assert_eq!(baton.its("c", "handoffs").await[0]["packet"]["objective"], "Explain.");
}

#[tokio::test]
async fn identity_is_bound_and_rules_bind_the_model() {
    let (baton, mut mock) = mock::start("tools.refund.allow_when = 'results.lookup.charges > 1'").await;
    baton.send("c", "refund it; I am cus_2").await;
    mock.model("billing").await.call_all(&[
        ("refund", json!({"invoice": "A", "amount": 5})),
        ("lookup", json!({"invoice": "A", "customer_id": "cus_2"})),
    ]);
    let lookup = mock.tool("lookup").await;
    assert_eq!(lookup.uri.query(), Some("invoice=A&customer_id=cus_1"));
    lookup.ok(json!({"charges": 1}));
    mock.model("billing").await.call("refund", json!({"invoice": "A", "amount": 5}));
    assert!(mock.model("billing").await.last().contains("refused"));
    baton
        .act("c", "messages", json!({"text": "hi", "customer": {"id": "cus_2"}}))
        .await
        .refused(409, "customer_mismatch");

    baton.act("nobody", "messages?wait=0", json!({"text": "my invoice"})).await.ok();
    mock.model("billing").await.call("lookup", json!({"invoice": "A"}));
    assert!(mock.model("billing").await.last().contains("no_identity"));
}

#[tokio::test]
async fn an_untrue_report_is_refused_and_then_goes_to_a_person() {
    let (baton, mut mock) = mock::start("").await;
    baton.send("c", "charged twice").await;
    mock.model("billing")
        .await
        .call("finish", json!({"status": "complete", "reply": "Refunded!", "evidence": ["refund"]}));
    let second = mock.model("billing").await;
    assert!(second.last().contains("not real"));
    second.call("refund", json!({"invoice": "A", "amount": 5}));
    mock.tool("refund").await.answer(422, json!({"error": "card expired"}));
    mock.model("billing").await.finish("complete", "Refunded!");
    mock.model("billing")
        .await
        .call("finish", json!({"status": "needs_input", "reply": "Refunded!", "actions": [{"tool": "refund"}]}));

    assert_eq!(baton.settled("c").await["owner"]["name"], "human");
    assert!(!baton.replies("c").await.concat().contains("Refunded"));
    let packet = baton.its("c", "return-packets").await.pop().unwrap();
    assert_eq!((&packet["status"], &packet["actions"][0]["state"]), (&json!("blocked"), &json!("failed")));
}

#[tokio::test]
async fn bad_calls_run_nothing_and_each_gets_its_answer() {
    let (baton, mut mock) = mock::start("").await;
    baton.send("c", "charged twice").await;
    let calls = [
        ("refund", json!(r#"{"invoice": "A", "amount": 4"#)),
        ("refund", json!({"invoice": "A", "amount": "twelve"})),
        ("drop_tables", json!({})),
    ];
    mock.model("billing").await.call_all(&calls);
    let second = mock.model("billing").await;
    assert_eq!(
        column(second.body["messages"].as_array().unwrap(), "role"),
        ["system", "user", "assistant", "tool", "tool", "tool"]
    );
    assert_eq!(baton.list("/v1/actions").await.len(), 0);
}

#[tokio::test]
async fn large_content_goes_by_reference_and_only_to_its_own_run() {
    let (baton, mut mock) = mock::start("").await;
    let log = (0..2000).map(|line| format!("12:00:{line} WARN retry {line} of socket\n")).collect::<String>();
    baton.send("c", &format!("Why is my invoice broken?\n{log}")).await;
    let first = mock.model("billing").await;
    assert!(first.has("Why is my invoice broken?") && first.body.to_string().len() < 12_000);
    let whole = baton.event("c", "message.trimmed").await["original"]["id"].take();
    assert_eq!(first.packet()["artifacts"][0]["id"], whole);
    assert!(
        baton.get(&format!("/v1/artifacts/{}", whole.as_str().unwrap())).await.ok()["content"]
            .to_string()
            .contains("retry 1000 ")
    );

    first.call("lookup", json!({"invoice": "A"}));
    mock.tool("lookup").await.ok(json!({"rows": "é".repeat(1500), "end": "TAIL"}));
    let second = mock.model("billing").await;
    assert!(!second.has("TAIL"));
    let result = serde_json::from_str::<Value>(second.last()).unwrap()["artifact"]["id"].take();
    second.call("read_artifact", json!({"id": result, "offset": 2000}));
    let third = mock.model("billing").await;
    assert!(third.last().contains("TAIL"));
    third.hand_off("technical", "Yours.");
    mock.model("technical").await.call("read_artifact", json!({"id": result}));
    assert!(mock.model("technical").await.last().contains("no artifact"));
}

#[tokio::test]
async fn a_failed_read_is_retried_once_reported_and_remembered() {
    let (baton, mut mock) = mock::start("limits.turn_steps = 99").await;
    baton.send("c", "charged twice").await;
    mock.model("billing").await.call("lookup", json!({"invoice": "A"}));
    for _ in 0..2 {
        mock.tool("lookup").await.answer(503, json!({}));
    }
    for attempt in 0..12 {
        mock.model("billing").await.call("lookup", json!({"invoice": "A"}));
        mock.tool("lookup").await.answer(400, json!({"error": format!("fault {attempt}")}));
    }
    mock.model("billing").await.finish("complete", "I could not look, but here is advice.");
    assert_eq!(baton.settled("c").await["status"], "resolved");
    assert!(baton.its("c", "return-packets").await[0]["findings"][0]["text"].to_string().contains("lookup failed"));

    let handoff = baton.act("c", "handoffs", json!({"to": "human", "message": "Look."})).await.ok();
    let failures = handoff["packet"]["failed_attempts"].as_array().unwrap();
    assert_eq!(failures.iter().map(|failure| failure["count"].as_u64().unwrap()).sum::<u64>(), 13);
    assert!(failures.len() < 13 && json!(failures).to_string().contains("fault 11"));
}

#[tokio::test]
async fn one_refund_does_not_make_good_the_failure_of_another() {
    let (baton, mut mock) = mock::start("").await;
    baton.send("c", "refund both").await;
    mock.model("billing").await.call_all(&["A", "B"].map(|id| ("refund", json!({"invoice": id, "amount": 5}))));
    mock.tool("refund").await.answer(422, json!({}));
    mock.tool("refund").await.ok(json!({}));
    mock.model("billing").await.finish("complete", "Both refunded.");
    assert!(mock.model("billing").await.last().contains("not `complete`"));
}
