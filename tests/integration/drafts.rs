//! In draft mode nothing reaches the customer, and nothing is written, until staff say so.

use serde_json::{Value, json};

use crate::{
    harness::{Answer, Baton, Client, Site, column, has},
    mock,
};

const REFUND: &str = "INV-1001 was charged twice, please refund it";

/// The sample desk, with lines added under these headings of its files.
async fn sample_with(additions: &[(&str, &str, &str)]) -> Baton {
    let site = Site::with_sample_files().await;
    for (file, heading, line) in additions {
        site.replace(file, heading, &format!("{heading}\n{line}"));
    }
    site.serve().await
}

async fn billing_drafts() -> Baton {
    sample_with(&[("specialists.toml", "[specialists.billing]", "mode = 'draft'")]).await
}

async fn pending(baton: &Client, id: &str) -> Value {
    baton.settled(id).await;
    let mut drafts = baton.list(&format!("/v1/drafts?conversation_id={id}")).await;
    assert_eq!(drafts.len(), 1, "{drafts:?}");
    drafts.remove(0)
}

/// Writes as the customer, who must hear nothing.
async fn drafted(baton: &Client, id: &str, text: &str) -> Value {
    assert_eq!(baton.say(id, text).await, "");
    pending(baton, id).await
}

async fn decide(baton: &Client, draft: &Value, verb: &str, body: Value) -> Answer {
    baton.post(&format!("/v1/drafts/{}/{verb}", draft["id"].as_str().unwrap()), body).await
}

async fn send(baton: &Client, draft: &Value) {
    assert_eq!(decide(baton, draft, "send", json!({})).await.ok()["state"], "sent");
}

fn text(draft: &Value) -> String {
    draft["text"].as_str().unwrap().to_owned()
}

async fn writes(baton: &Client) -> usize {
    baton.list("/v1/actions").await.iter().filter(|action| action["effect"] == "write").count()
}

#[tokio::test]
async fn a_refund_waits_for_staff_at_each_reply_and_at_its_write() {
    let baton = billing_drafts().await;
    let question = drafted(&baton, "c", REFUND).await;
    has(text(&question), "Shall I refund");
    assert_eq!((&question["procedures"], &question["asks_for_consent"]), (&json!(["refund_duplicate"]), &json!(true)));
    let waiting = baton.list("/v1/conversations?waiting=true").await;
    assert_eq!((&waiting[0]["status"], &waiting[0]["draft_id"]), (&json!("waiting_for_approval"), &question["id"]));

    send(&baton, &question).await;
    has(decide(&baton, &question, "send", json!({})).await.refused(409, "not_pending").to_string(), "It was sent");
    let sent = baton.its("c", "messages").await.pop().unwrap();
    assert_eq!(
        (&sent["text"], &sent["role"], &sent["choices"]),
        (&question["text"], &json!("assistant"), &question["choices"])
    );
    assert_eq!(baton.conversation("c").await["status"], "waiting_for_customer");

    assert_eq!(baton.say("c", "yes").await, "");
    assert_eq!(baton.list("/v1/approvals").await[0]["reason"], "refund_duplicate is in draft mode.");
    assert_eq!((writes(&baton).await, baton.list("/v1/drafts").await.len()), (0, 0));
    baton.approve_oldest().await.ok();
    let outcome = pending(&baton, "c").await;
    assert_eq!((writes(&baton).await, baton.replies("c").await.len()), (1, 1));

    // The news of a write outlives its draft.
    let next = drafted(&baton, "c", "hello?").await;
    decide(&baton, &outcome, "send", json!({})).await.refused(409, "stale_draft");
    has(text(&next), "I've refunded $49.00");
    send(&baton, &next).await;
    assert_eq!(baton.get("/v1/stats").await.ok()["total"]["resolved_without_person"], 0);
    baton.site.assert_replays_alike().await;
}

#[tokio::test]
async fn a_yes_covers_only_a_question_that_was_sent_unchanged() {
    let baton = billing_drafts().await;
    let unsent = drafted(&baton, "c", REFUND).await;
    for impatient in ["yes", "hello??", "no", "is anyone there"] {
        assert!(text(&drafted(&baton, "c", impatient).await).ends_with(&text(&unsent)), "{impatient}");
    }

    let own_words = json!({"text": "Shall I send you a leaflet?", "by": "Dana"});
    assert_eq!(decide(&baton, &pending(&baton, "c").await, "send", own_words).await.ok()["state"], "edited");
    let edited = baton.its("c", "messages").await.pop().unwrap();
    assert_eq!((&edited["role"], &edited["choices"]), (&json!("agent"), &Value::Null));
    let again = drafted(&baton, "c", "yes").await;
    assert_eq!((text(&again), baton.list("/v1/approvals").await.len()), (text(&unsent), 0));

    // Other words take the place even of a question that had been sent.
    send(&baton, &again).await;
    let aside = drafted(&baton, "c", "why do you ask?").await;
    decide(&baton, &aside, "send", json!({"text": "Would you like our newsletter?"})).await.ok();
    let last = drafted(&baton, "c", "yes").await;
    assert!(baton.list("/v1/approvals").await.is_empty());

    let respaced = json!({"text": format!(" {}\r\n", text(&last).replace('\n', "\r\n"))});
    assert_eq!(decide(&baton, &last, "send", respaced).await.ok()["state"], "sent");
    baton.say("c", "yes").await;
    assert_eq!(baton.list("/v1/approvals").await.len(), 1);
    baton.site.assert_replays_alike().await;
}

#[tokio::test]
async fn whatever_staff_do_instead_discards_the_draft_and_leaves_nobody_waiting_unseen() {
    let baton = billing_drafts().await;
    let draft = drafted(&baton, "discarded", REFUND).await;
    decide(&baton, &draft, "discard", json!({"by": "Dana", "comment": "Wrong tone."})).await.ok();
    let conversation = baton.conversation("discarded").await;
    assert_eq!((&conversation["status"], &conversation["assignee"]), (&json!("waiting_for_owner"), &json!("Dana")));
    baton.delete("/v1/conversations/discarded/owner").await.ok();
    assert_eq!(pending(&baton, "discarded").await["text"], draft["text"]);

    let instead = [
        ("replied", "messages", json!({"role": "agent", "text": "I have it."})),
        ("closed", "close", json!({})),
        ("moved", "handoffs", json!({"to": "human", "message": "Yours."})),
    ];
    for (id, route, body) in instead {
        let draft = drafted(&baton, id, REFUND).await;
        baton.act(id, route, body).await.ok();
        has(decide(&baton, &draft, "send", json!({})).await.refused(409, "not_pending").to_string(), "discarded");
        assert!(baton.replies(id).await.is_empty());
    }

    drafted(&baton, "asks", REFUND).await;
    assert_eq!(baton.say("asks", "I want a person").await, "");
    assert_eq!(baton.conversation("asks").await["status"], "waiting_for_owner");

    send(&baton, &drafted(&baton, "paid", REFUND).await).await;
    baton.say("paid", "yes").await;
    baton.approve_oldest().await.ok();
    decide(&baton, &pending(&baton, "paid").await, "discard", json!({})).await.ok();
    has(baton.conversation("paid").await["unsent_notices"].to_string(), "I've refunded");
    baton.site.assert_replays_alike().await;

    baton.delete("/v1/conversations/discarded").await.ok();
    assert!(baton.list("/v1/drafts").await.is_empty());
}

#[tokio::test]
async fn a_procedure_s_mode_counts_before_its_specialist_s_and_that_before_the_desk_s() {
    let baton = sample_with(&[
        ("baton.toml", "[desk]", "mode = 'draft'"),
        ("specialists.toml", "[specialists.billing]", "mode = 'live'"),
        ("procedures/billing.toml", "[procedures.refund_duplicate]", "mode = 'draft'"),
        ("procedures/account.toml", "[procedures.show_account]", "mode = 'live'"),
    ])
    .await;
    assert_eq!(drafted(&baton, "greeting", "hello").await["specialist"], "baton");
    drafted(&baton, "refund", REFUND).await;
    drafted(&baton, "sync", "sync is stuck").await;
    has(baton.say("article", "how long does a refund take?").await, "working days");
    has(baton.say("account", "show me my account details").await, "Plan:");
    assert_eq!(baton.say("person", "I want a person").await, "");
    baton.site.assert_replays_alike().await;

    assert!(baton.site.run(&["test"]).await.ok, "scenarios run live");
    baton.site.replace(
        "specialists.toml",
        "[specialists.billing]",
        "[specialists.human]\nmode = 'draft'\n[specialists.billing]",
    );
    has(baton.site.run(&["check"]).await.stderr, "only a worker has a mode");
}

#[tokio::test]
async fn the_figures_say_how_often_each_source_s_drafts_went_out_unedited() {
    let baton = billing_drafts().await;
    let question = "how long does a refund take?";
    send(&baton, &drafted(&baton, "1", question).await).await;
    send(&baton, &drafted(&baton, "2", question).await).await;
    decide(&baton, &drafted(&baton, "3", question).await, "send", json!({"text": "A week."})).await.ok();
    drafted(&baton, "4", REFUND).await;
    decide(&baton, &drafted(&baton, "4", "hello?").await, "discard", json!({})).await.ok();

    let records = baton.get("/v1/stats").await.ok()["drafts"].take();
    let counts = |it: &Value| json!([it["name"], it["unedited"]["count"], it["edited"], it["discarded"]]);
    let counted: Vec<_> = records.as_array().unwrap().iter().map(counts).collect();
    assert_eq!(json!(counted), json!([["billing", 2, 1, 1], ["refund_duplicate", 0, 0, 1], ["refund-times", 2, 1, 0]]));
    assert!((0.20..0.21).contains(&records[2]["unedited"]["low"].as_f64().unwrap()));
}

#[tokio::test]
async fn a_model_s_reply_and_write_wait_too_and_no_customer_can_see_a_draft() {
    let (baton, mut mock) = mock::start("specialists.billing.mode = 'draft'").await;
    baton.send("c", "post my invoice").await;
    mock.model("billing").await.call("lookup", json!({"invoice": "A"}));
    mock.tool("lookup").await.ok(json!({}));
    mock.model("billing").await.call("send_letter", json!({"text": "Your invoice."}));
    baton.settled("c").await;
    baton.approve_oldest().await.ok();
    mock.tool("send_letter").await.ok(json!({}));
    mock.model("billing").await.finish("complete", "It is in the post.");
    let draft = pending(&baton, "c").await;

    let baton = baton.crash_and_restart().await;
    let token = baton.act("c", "tokens", json!({"customer": {"id": "cus_1"}})).await.ok();
    let customer = baton.with_key(token["token"].as_str().unwrap());
    assert_eq!(customer.conversation("c").await["draft_id"], Value::Null);
    let mut stream = customer.stream("/v1/conversations/c/events/stream", None).await;
    let (once, twice) =
        tokio::join!(decide(&baton, &draft, "send", json!({})), decide(&baton, &draft, "send", json!({})));
    assert_eq!(once.status + twice.status, 200 + 409);
    let seen = [stream.until("message.created").await, stream.until("message.created").await].concat();
    let seen: Vec<Value> = seen.into_iter().map(|(_, event)| event).collect();
    assert!(column(&seen, "type").iter().all(|kind| !kind.starts_with("draft")));
    assert_eq!(baton.replies("c").await, ["It is in the post."]);
    baton.site.assert_replays_alike().await;
}

#[tokio::test]
async fn a_drafter_s_chain_and_its_words_in_a_consult_wait_too() {
    let baton = sample_with(&[("specialists.toml", "[specialists.technical]", "mode = 'draft'")]).await;
    send(&baton, &drafted(&baton, "chain", "run a full diagnostic").await).await;
    send(&baton, &drafted(&baton, "chain", "file sync").await).await;
    assert_eq!((baton.say("chain", "yes").await, writes(&baton).await), (String::new(), 0));
    baton.approve_oldest().await.ok();
    assert_eq!(pending(&baton, "chain").await["specialist"], "reviewer");
    assert_eq!((writes(&baton).await, baton.replies("chain").await.len()), (1, 2));

    let quoting = drafted(&baton, "consult", "I can't log in").await;
    send(&baton, &quoting).await;
    has(baton.say("consult", "show me my account details").await, "Plan:");
    baton.site.assert_replays_alike().await;
}

#[tokio::test]
async fn what_was_never_sent_is_neither_lost_nor_sent_without_staff() {
    let baton = billing_drafts().await;
    let untold = async |id| baton.conversation(id).await["unsent_notices"].to_string();
    let refusal = drafted(&baton, "chased", "INV-9999 was charged twice, please refund it").await;
    assert_eq!(drafted(&baton, "chased", "hello?").await["text"], refusal["text"]);
    baton.say("chased", "I want a person").await;
    has(untold("chased").await, "I can't find INV-9999");
    baton.act("chased", "messages", json!({"role": "agent", "text": "It is another account's."})).await.ok();
    assert_eq!(untold("chased").await, "null");

    for (id, request) in [("moved", REFUND), ("closed", "INV-1003 was charged twice, please refund it")] {
        send(&baton, &drafted(&baton, id, request).await).await;
        baton.say(id, "yes").await;
        baton.approve_oldest().await.ok();
        pending(&baton, id).await;
    }
    decide(&baton, &pending(&baton, "moved").await, "discard", json!({})).await.ok();
    baton.act("moved", "handoffs", json!({"to": "account", "message": "Show them their account details."})).await.ok();
    has(text(&pending(&baton, "moved").await), "I've refunded");
    baton.act("closed", "close", json!({})).await.ok();
    has(untold("closed").await, "I've refunded");
    assert_eq!((baton.replies("moved").await.len(), baton.replies("closed").await.len()), (1, 1));
    baton.site.assert_replays_alike().await;
}

#[tokio::test]
async fn a_drafted_conversation_becomes_a_scenario_that_passes_live() {
    let baton = billing_drafts().await;
    drafted(&baton, "chased", "show my invoices").await;
    drafted(&baton, "chased", "thanks").await;
    drafted(&baton, "chased", REFUND).await;
    send(&baton, &drafted(&baton, "chased", "yes").await).await;
    baton.say("chased", "yes").await;
    baton.approve_oldest().await.ok();
    send(&baton, &pending(&baton, "chased").await).await;
    baton.say("chased", "show me my account details").await;
    send(&baton, &drafted(&baton, "named", "I am Charged twice, please refund INV-2001").await).await;
    for id in ["chased", "named"] {
        assert!(baton.site.run(&["test", "--from", id, &format!("stored/{id}.toml")]).await.ok);
    }
    has(baton.site.run(&["test", "stored"]).await.stdout, "2 passed");
    has(std::fs::read_to_string(baton.site.path("stored/chased.toml")).unwrap(), "process_refund");
}
