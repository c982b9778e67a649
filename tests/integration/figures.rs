//! The desk's figures count each case once, for what really became of it.

use serde_json::{Value, json};

use crate::harness::{Baton, Client, Site, column, has};

const REFUND: [&str; 2] = ["INV-1001 was charged twice, please refund it", "yes"];
const QUESTION: &str = "How do I cancel my subscription?";

async fn chat(baton: &Client, id: &str, texts: &[&str]) {
    for text in texts {
        baton.say(id, text).await;
    }
}

async fn total(baton: &Client) -> Value {
    baton.get("/v1/stats").await.ok()["total"].take()
}

/// How many are verified, confirmed and assumed, and how many came back.
async fn outcomes(baton: &Client) -> [i64; 4] {
    let total = total(baton).await;
    let counts = ["verified", "confirmed", "assumed", "came_back"].map(|name| total[name].as_i64().unwrap());
    assert_eq!(total["resolved_without_person"], counts[..3].iter().sum::<i64>());
    counts
}

/// The sample desk, with more under `[desk]`.
async fn write_sample(site: &Site, settings: &str) {
    assert!(site.run(&["init", "."]).await.ok);
    let desk = std::fs::read_to_string(site.path("baton.toml")).unwrap();
    site.write("baton.toml", &desk.replace("[desk]\n", &format!("[desk]\n{settings}\n")));
}

#[tokio::test]
async fn a_resolution_is_verified_confirmed_or_assumed() {
    let baton = Baton::sample().await;
    chat(&baton, "verified", &REFUND).await;
    chat(&baton, "confirmed", &[QUESTION]).await;
    chat(&baton, "assumed", &[QUESTION, "no thanks"]).await;
    chat(&baton, "unfinished", &["I was charged twice"]).await;
    assert_eq!(outcomes(&baton).await, [1, 0, 2, 0]);
    chat(&baton, "confirmed", &["thanks"]).await;
    chat(&baton, "verified", &["thank you", "bye"]).await;
    assert_eq!(outcomes(&baton).await, [1, 1, 1, 0]);
    assert_eq!(total(&baton).await["cases"], 4);
}

#[tokio::test]
async fn an_approved_or_rerouted_case_had_a_person() {
    let baton = Baton::sample().await;
    chat(&baton, "approved", &["INV-1003 was charged twice, please refund it", "yes"]).await;
    baton.approve_oldest().await.ok();
    baton.when("approved", |conversation| conversation["status"] == "resolved").await;
    for (id, route, body) in [
        ("corrected", "corrections", json!({"category": "general"})),
        ("handed", "handoffs", json!({"to": "technical", "message": "Is the service down?"})),
    ] {
        chat(&baton, id, &[QUESTION]).await;
        baton.act(id, route, body).await.ok();
        baton.settled(id).await;
    }
    assert_eq!(outcomes(&baton).await, [0; 4]);
}

#[tokio::test]
async fn a_case_that_comes_back_is_not_resolved() {
    let baton = Baton::sample().await;
    chat(&baton, "again", &[REFUND[0], REFUND[1], REFUND[0]]).await;
    chat(&baton, "no-help", &[QUESTION, "that didn't help"]).await;
    for (id, later) in [("same", "How long does a refund take?"), ("other", "sync is stuck")] {
        chat(&baton, id, &[QUESTION]).await;
        baton.act(id, "close", json!({})).await.ok();
        chat(&baton, id, &[later, "I want a person"]).await;
    }
    assert_eq!(outcomes(&baton).await, [0, 0, 1, 3]);
}

#[tokio::test]
async fn what_becomes_of_a_case_counts_when_it_began() {
    let baton = Baton::sample().await;
    chat(&baton, "c", &[QUESTION]).await;
    let site = baton.stop().await;
    site.execute("UPDATE tallies SET hour = 0").await;
    if !site.is_on_sqlite() {
        site.execute("UPDATE new_tallies SET hour = 0").await;
    }
    site.edit_state(r#""opened_at":"2"#, r#""opened_at":"1"#).await;
    let baton = site.serve().await;
    chat(&baton, "new", &[QUESTION]).await;
    chat(&baton, "c", &["I want a person"]).await;
    assert_eq!(outcomes(&baton).await, [0, 0, 1, 0]);
}

#[tokio::test]
async fn the_wait_for_a_person_is_counted_apart() {
    let baton = Baton::sample().await;
    chat(&baton, "waits", &["I want a person"]).await;
    chat(&baton, "taken-over", &["I was charged twice"]).await;
    let since = baton.conversation("waits").await["waiting_since"].take();
    assert_eq!(baton.get("/v1/stats").await.ok()["longest_waiting_since"], since);

    let reply = json!({"role": "agent", "text": "Hello."});
    let answered_at = baton.act("waits", "messages", reply.clone()).await.ok()["message"]["created_at"].take();
    baton.act("waits", "messages", reply.clone()).await.ok();
    baton.act("taken-over", "messages", reply).await.ok();
    let milliseconds = |time: Value| time.as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_millisecond();
    let stats = baton.get("/v1/stats").await.ok();
    assert_eq!((&stats["total"]["person_waits"], &stats["longest_waiting_since"]), (&json!(1), &Value::Null));
    assert_eq!(stats["total"]["person_wait_milliseconds"], milliseconds(answered_at) - milliseconds(since));
}

#[tokio::test]
async fn a_resolved_case_closes_and_can_be_rated_with_one_tap() {
    let site = Site::new().await;
    write_sample(&site, "close_resolved_after = '1ms'\nask_for_rating = true").await;
    let baton = site.serve().await;
    chat(&baton, "open", &["I was charged twice"]).await;
    for id in ["good", "bad", "more", "worse"] {
        chat(&baton, id, &[QUESTION]).await;
        assert_eq!(baton.event(id, "case.closed").await["by"], "baton");
    }
    let question = baton.its("good", "messages").await.pop().unwrap();
    assert_eq!(column(question["choices"].as_array().unwrap(), "text"), ["Yes", "No"]);

    has(baton.say("good", "Yes").await, "Glad to help");
    has(baton.say("bad", "No").await, "what is still wrong");
    has(baton.say("more", "yes, but sync is stuck").await, "restart");
    has(baton.say("worse", "no, I was charged twice").await, "Which invoice");
    assert_eq!(baton.conversation("good").await["status"], "closed");
    assert_eq!(baton.conversation("open").await["status"], "waiting_for_customer");
    assert_eq!(baton.event("bad", "case.rated").await["rating"], "not_solved");
    assert_eq!(total(&baton).await["ratings"], json!({"solved": 1, "not_solved": 2}));
    assert_eq!(outcomes(&baton).await, [0, 1, 1, 2]);
}

#[tokio::test]
async fn cases_that_were_resolved_before_the_setting_was_made_close_too() {
    let baton = Baton::sample().await;
    chat(&baton, "c", &[QUESTION]).await;
    let updated_at = baton.conversation("c").await["updated_at"].take();
    let site = baton.stop().await;
    write_sample(&site, "close_resolved_after = '1ms'").await;
    let baton = site.serve().await;
    baton.event("c", "case.closed").await;
    assert_eq!(baton.conversation("c").await["updated_at"], updated_at);
    assert_eq!(baton.replies("c").await.len(), 1);
}

#[tokio::test]
async fn what_the_desk_could_not_answer_is_grouped_and_counted_by_conversation() {
    let desk = "encoder.enabled = false\n[specialists.orders]\ndescription = 'Orders.'\n\
                [[triage.rules]]\nname = 'all'\nmatches = '.'\nroute = 'orders'";
    let baton = Baton::start(desk).await;
    let questions = [
        "Do you ship to Canada?",
        "Is there a student discount?",
        "Any discounts for students?",
        "is there a student discount?",
    ];
    for (id, text) in ["a", "b", "c", "d"].into_iter().zip(questions) {
        baton.say(id, text).await;
    }
    let topics = baton.get("/v1/unanswered-topics").await.ok()["items"].take();
    assert_eq!((&topics[0]["count"], &topics[1]["count"], &topics[2]), (&json!(3), &json!(1), &Value::Null));
    assert_eq!(topics[0]["examples"].as_array().unwrap().len(), 2);
    assert_eq!(
        (&topics[1]["examples"][0]["text"], &topics[1]["specialists"]),
        (&json!(questions[0]), &json!(["orders"]))
    );
    baton.delete("/v1/conversations/a").await.ok();
    assert_eq!(baton.get("/v1/unanswered-topics").await.ok()["questions"], 3);
}
