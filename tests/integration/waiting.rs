//! Nobody is left waiting: deadlines, budgets, overload, and what intake does not answer.

use futures_util::future::join_all;
use serde_json::json;

use crate::{harness::column, mock};

#[tokio::test]
async fn the_deadline_counts_from_receipt_even_with_no_free_worker() {
    let (baton, mut mock) = mock::start("limits = { turn_deadline = '3s', workers = 1 }").await;
    baton.send("thinking", "refund it").await;
    mock.model("billing").await.call("refund", json!({"invoice": "A", "amount": 5}));
    let _holds_the_only_worker = mock.tool("refund").await;
    baton.send("queued", "it is broken").await;
    for id in ["thinking", "queued"] {
        assert_eq!(baton.event(id, "conversation.escalated").await["reason"], "deadline");
        assert_eq!(baton.replies(id).await.len(), 1);
    }
}

#[tokio::test]
async fn an_answer_is_there_for_a_caller_who_did_not_wait() {
    let (baton, mut mock) = mock::start("").await;
    let early = baton.act("c", "messages?wait=0.01", json!({"text": "my invoice"})).await;
    assert_eq!((early.status, &early.body["replies"]), (202, &json!([])));
    let hung_up = baton.act("gone", "messages", json!({"text": "it is broken"}));
    mock.model("billing").await.finish("complete", "Here.");
    let model = tokio::select! { model = mock.model("technical") => model, _ = hung_up => panic!("answered too soon") };
    model.finish("complete", "Here.");
    for id in ["c", "gone"] {
        baton.settled(id).await;
        assert_eq!(baton.replies(id).await, ["Here."]);
    }
}

#[tokio::test]
async fn a_refusal_goes_to_a_person_without_the_providers_words() {
    let (baton, mut mock) = mock::start("").await;
    baton.send("c", "my invoice").await;
    mock.model("billing").await.message(json!({"role": "assistant", "content": null, "refusal": "PROVIDER says no"}));
    assert_eq!(baton.settled("c").await["owner"]["name"], "human");
    assert!(!json!(baton.its("c", "events").await).to_string().contains("PROVIDER"));
}

#[tokio::test]
async fn unsure_triage_asks_once_and_then_finds_a_person() {
    let (baton, mut mock) = mock::start("triage.model = 'main'\nnotices.pt.clarify = 'Pode explicar?'").await;
    let unsure = json!({"category": null, "priority": "low", "reasoning": "?", "extracted_info": []}).to_string();
    baton.send("c", "Olá, não sei o que fazer com isto agora").await;
    mock.model("triage").await.say(&unsure);
    assert!(baton.settled("c").await["owner"].is_null());
    assert_eq!(baton.replies("c").await, ["Pode explicar?"]);

    baton.send("c", "ok").await;
    mock.model("triage").await.say(&unsure);
    assert_eq!(baton.event("c", "conversation.escalated").await["reason"], "triage_unsure");
    assert_eq!(baton.its("c", "handoffs").await[0]["packet"]["language"], "pt");
}

#[tokio::test]
async fn each_budget_ends_with_a_person() {
    for budget in ["turn_steps = 4", "case_steps = 4", "case_tokens = 240"] {
        let (baton, mut mock) = mock::start(&format!("limits.{budget}")).await;
        baton.send("c", "my invoice").await;
        for _ in 0..2 {
            mock.model("billing").await.call("nonsense", json!({}));
        }
        assert_eq!(baton.event("c", "conversation.escalated").await["reason"], "budget", "{budget}");
    }
}

#[tokio::test]
async fn a_conversation_that_keeps_crashing_goes_to_a_person() {
    // On PostgreSQL each round would wait out a lease, and the rule does not depend on the database.
    let (site, mut mock) = (crate::harness::Site::on_sqlite(), mock::Mock::start().await);
    site.write("baton.toml", &mock.config(""));
    let mut baton = site.serve().await;
    baton.send("c", "my invoice").await;
    for _ in 0..6 {
        mock.model("billing").await;
        baton = baton.crash_and_restart().await;
    }
    assert_eq!(baton.event("c", "conversation.escalated").await["reason"], "kept_failing");
}

#[tokio::test]
async fn overload_is_refused_before_anything_is_stored() {
    let (baton, mut mock) = mock::start("limits = { workers = 1, queued_turns = 1 }").await;
    baton.send("a", "my invoice").await;
    let _busy = mock.model("billing").await;
    baton.send("b", "my invoice").await;
    let refused = baton.act("c", "messages", json!({"text": "my invoice"})).await;
    assert!(refused.headers.contains_key("retry-after"));
    refused.refused(429, "overloaded");
    baton.get("/v1/conversations/c").await.refused(404, "not_found");
    baton.act("b", "messages", json!({"role": "agent", "text": "Staff are not refused."})).await.ok();
}

#[tokio::test]
async fn fifty_posts_at_once_are_all_kept_in_order() {
    let baton = crate::harness::Baton::start("encoder.enabled = false\ntriage.rules = [{ name = 'all', matches = '.', route = 'desk' }]\n\
        specialists.desk = { description = 'All.', procedures = ['greet'] }\n\
        procedures.greet = { description = 'Greet.', default = true, steps = [{ finish = 'complete', reply = 'Noted.' }] }").await;
    let posts = (0..50).map(|n| (format!("c{}", n % 10), format!("message number {n}")));
    let baton = &baton;
    let replies = join_all(posts.map(|(id, text)| async move { baton.say(&id, &text).await })).await;
    assert!(replies.iter().all(|reply| reply.contains("Noted.")), "{replies:?}");

    for id in column(&baton.list("/v1/conversations?owner=desk&limit=3").await, "id") {
        let mut messages = baton.its(&id, "messages").await;
        assert!(column(&messages, "created_at").is_sorted());
        messages.retain(|message| message["role"] == "customer");
        assert_eq!((messages.len(), baton.its(&id, "handoffs").await.len()), (5, 1));
    }
    let stats = baton.get("/v1/stats").await.ok();
    assert_eq!(
        (&stats["statuses"], &stats["total"]["resolved_without_person"]),
        (&json!({"resolved": 10}), &json!(10))
    );
    baton.site.assert_replays_alike().await;
}

#[tokio::test]
async fn a_long_conversation_keeps_a_bounded_prompt() {
    let (baton, mut mock) = mock::start("").await;
    let mut longest = 0;
    for turn in 0..60 {
        baton.send("c", &format!("invoice question {turn}")).await;
        let model = mock.model("billing").await;
        assert!(turn == 0 || model.has(&format!("answer {}", turn - 1)));
        longest = longest.max(model.body["messages"].as_array().unwrap().len());
        model.finish("complete", &format!("answer {turn}"));
        baton.settled("c").await;
    }
    assert!(longest < 80, "{longest}");
}

#[tokio::test]
async fn automatic_mail_and_a_robot_past_its_cap_get_no_answer() {
    let (baton, _mock) = mock::start("limits.mails_per_sender_per_hour = 2").await;
    let mail = |id: String, headers: &str| {
        let text =
            format!("From: robot@example.com\r\n{headers}Subject: Hi\r\n\r\nI want a person. Card 4242 4242 4242 4242");
        let baton = &baton;
        async move { baton.act(&id, "messages", json!({"format": "email", "text": text})).await.ok() }
    };
    let away = mail("away".to_owned(), "Auto-Submitted: auto-replied\r\n").await;
    assert!(away["replies"] == json!([]) && away["conversation"]["owner"].is_null());
    assert!(!away.to_string().contains("4242 4242"));

    let mut answered = Vec::new();
    for round in 0..4 {
        answered.push(mail(format!("loop{round}"), "").await["replies"] != json!([]));
    }
    assert_eq!(answered, [true, true, false, false]);
    assert_eq!(baton.its("loop3", "messages").await.len(), 1);
}
