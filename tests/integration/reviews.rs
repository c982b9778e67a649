//! Reviews measure triage, teach it and calibrate it.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::harness::{Baton, Client, Site, column, eventually, has};

const DESK: &str = r#"
encoder.enabled = false
[specialists.billing]
description = "Payments."
kind = "external"
examples = ["I was charged twice", "refund my payment", "my invoice is wrong", "my card payment failed"]
[specialists.marketing]
description = "Campaigns."
kind = "external"
examples = ["stop the newsletter", "unsubscribe me from the campaign", "who writes your adverts"]
"#;
const PLACES: &str = "oslo lima rome cairo delhi tokyo quito perth dakar hanoi paris milan seoul accra tunis \
                      sofia malta porto cadiz basel";

/// Sixty texts with their routes. A third look like billing's to the examples, and belong to no route.
fn traffic() -> Vec<(String, Option<&'static str>)> {
    let texts = PLACES.split_whitespace().flat_map(|place| {
        [
            (format!("refund my payment for {place}"), Some("billing")),
            (format!("stop the {place} newsletter"), Some("marketing")),
            (format!("my wages payment from {place} failed"), None),
        ]
    });
    texts.collect()
}

fn as_csv(rows: impl IntoIterator<Item = (String, Option<&'static str>)>) -> String {
    let rows = rows.into_iter().map(|(text, route)| format!("{text},{}\n", route.unwrap_or("oos")));
    format!("text,label\n{}", rows.collect::<String>())
}

async fn drawn(baton: &Client, list: &str) -> Vec<Value> {
    baton.get(&format!("/v1/decisions/{list}?limit=200")).await.ok()["items"].as_array().unwrap().clone()
}

async fn review(baton: &Client, decision: &Value, category: Option<&str>, random: bool) -> Value {
    baton.post("/v1/reviews", json!({"decision_id": decision["id"], "category": category, "random": random})).await.ok()
}

async fn quality(baton: &Client) -> Value {
    baton.get("/v1/stats").await.ok()["triage"].take()
}

async fn warnings(baton: &Client) -> Vec<String> {
    column(quality(baton).await["warnings"].as_array().unwrap(), "code")
}

async fn category(baton: &Client, text: &str) -> Value {
    baton.post("/v1/triage", json!({"text": text})).await.ok()["category"].take()
}

#[tokio::test]
async fn a_random_sample_shows_a_shortfall_and_then_mends_it() {
    let (baton, traffic) = (Baton::start(DESK).await, traffic());
    for (at, (text, _)) in traffic.iter().enumerate() {
        baton.say(&at.to_string(), text).await;
    }
    let before = quality(&baton).await;
    assert_eq!(
        [&before["precision"], &before["calibration"], &before["reviews"]],
        [&json!(null), &json!(null), &json!(0)]
    );
    assert_eq!(category(&baton, "my wages payment from bergen failed").await, "billing");
    let conversations = baton.list("/v1/conversations").await;

    for decision in drawn(&baton, "sample").await {
        let (_, route) = traffic.iter().find(|(text, _)| decision["text"] == **text).unwrap();
        review(&baton, &decision, *route, true).await;
    }
    assert_eq!((drawn(&baton, "sample").await, baton.list("/v1/conversations").await), (Vec::new(), conversations));
    assert_eq!(warnings(&baton).await[0], "under_target");

    let baton = baton.crash_and_restart().await;
    eventually("the reviews to be learned", async || quality(&baton).await["reviews"] == 60).await;
    let after = quality(&baton).await;
    assert_eq!(after["precision"]["count"], 40);
    assert!(after["precision"]["high"].as_f64().unwrap() < 0.95, "{after}");
    assert_eq!(
        (&after["calibration"]["meets_target"], &after["calibration"]["routed"]["count"]),
        (&json!(true), &json!(40))
    );
    assert_eq!(category(&baton, "my wages payment from bergen failed").await, Value::Null);
    assert_eq!(category(&baton, "refund my payment for bergen").await, "billing");
    assert_eq!(baton.metric("baton_triage_precision{measure=\"held_out\",figure=\"value\"}").await, 1.0);
    assert_eq!(baton.metric("baton_triage_warning{code=\"under_target\"}").await, 1.0);
}

#[tokio::test]
async fn the_sample_is_random_and_has_the_abstentions() {
    let baton = Baton::start(DESK).await;
    for place in PLACES.split_whitespace() {
        baton.say(place, &format!("zebra {place} jogging")).await;
    }
    let mut firsts = HashSet::new();
    for _ in 0..20 {
        let first = baton.get("/v1/decisions/sample?limit=1&days=1").await.ok()["items"][0].take();
        assert_eq!(first["category"], Value::Null);
        firsts.insert(first["text"].to_string());
    }
    assert!(firsts.len() > 3, "{firsts:?}");
}

#[tokio::test]
async fn an_informative_review_teaches_and_does_not_count_until_it_is_drawn_at_random() {
    let baton = Baton::start(DESK).await;
    let text = "refund the newsletter campaign payment";
    for (id, text) in [("clear", "I was charged twice"), ("torn", text), ("twin", text)] {
        baton.say(id, text).await;
    }
    let informative = drawn(&baton, "informative").await;
    assert_eq!(column(&informative, "text"), [text, "I was charged twice"]);
    let stored = review(&baton, &informative[0], Some("marketing"), false).await;
    eventually("the review to be learned", async || drawn(&baton, "informative").await.len() == 1).await;
    let decision = baton.post("/v1/triage", json!({"text": text})).await.ok();
    let reasoning = decision["reasoning"].as_str().unwrap();
    assert!(reasoning.contains(stored["id"].as_str().unwrap()) && !reasoning.contains(text), "{reasoning}");
    assert_eq!(decision["category"], "marketing");
    assert_eq!((&quality(&baton).await["precision"], &quality(&baton).await["reviews"]), (&json!(null), &json!(0)));

    assert_eq!(drawn(&baton, "sample").await.len(), 3);
    review(&baton, &informative[0], Some("marketing"), true).await;
    assert_eq!(review(&baton, &informative[0], Some("billing"), false).await["random"], true);
    assert_eq!((drawn(&baton, "sample").await.len(), baton.list("/v1/reviews").await.len()), (2, 1));
    eventually("the later review to stand", async || category(&baton, text).await == "billing").await;
}

#[tokio::test]
async fn a_review_goes_when_it_is_undone_or_its_conversation_is_erased() {
    let (baton, text) = (Baton::start(DESK).await, "refund my payment for zanzibar");
    baton.say("c", text).await;
    let decision = drawn(&baton, "sample").await.remove(0);
    let is_routed = async || category(&baton, text).await == "billing";
    let path = format!("/v1/reviews/{}", review(&baton, &decision, None, true).await["id"].as_str().unwrap());
    eventually("triage to abstain", async || !is_routed().await).await;
    baton.delete(&path).await.ok();
    baton.delete(&path).await.refused(404, "not_found");
    eventually("triage to forget", is_routed).await;

    review(&baton, &decision, None, true).await;
    eventually("triage to abstain", async || !is_routed().await).await;
    baton.delete("/v1/conversations/c").await.ok();
    eventually("triage to forget", is_routed).await;
    let late = json!({"decision_id": decision["id"], "category": null, "random": true});
    baton.post("/v1/reviews", late).await.refused(404, "not_found");
    assert!(baton.list("/v1/reviews").await.is_empty() && !baton.site.on_disk("zanzibar"));
}

#[tokio::test]
async fn a_faulty_review_is_refused_with_its_field() {
    let baton = Baton::start(DESK).await;
    baton.say("c", "refund my payment").await;
    let id = drawn(&baton, "sample").await[0]["id"].take();
    for (body, field) in [
        (json!({"decision_id": id, "category": "sales", "random": true}), "category"),
        (json!({"decision_id": id, "random": true}), "category"),
        (json!({"decision_id": id, "category": "billing"}), "random"),
        (json!({"decision_id": id, "category": "billing", "label": "Refunds", "random": true}), "label"),
    ] {
        assert_eq!(baton.post("/v1/reviews", body).await.refused(422, "invalid_field")["field"], field);
    }
    let other_event = baton.its("c", "events").await[0]["id"].take();
    let body = json!({"decision_id": other_event, "category": null, "random": true});
    baton.post("/v1/reviews", body).await.refused(404, "not_found");
}

#[tokio::test]
async fn a_long_text_is_reviewed_whole_and_a_rule_s_decision_teaches_nothing() {
    let rule = "[[triage.rules]]\nname = 'gold'\nwhen = \"customer.id == 'cus_1'\"\nroute = 'marketing'";
    let baton = Baton::start(&format!("{DESK}{rule}")).await;
    let text = format!("refund my payment\n{}", "and the invoice is wrong too, ".repeat(20).trim_end());
    baton.say("by-rule", &text).await;
    baton.say_as_visitor("by-examples", "zebra oslo jogging").await;
    for decision in drawn(&baton, "sample").await {
        assert!(decision["source"] != "rule" || decision["text"] == text);
        review(&baton, &decision, decision["category"].as_str(), true).await;
    }
    eventually("the other review to be learned", async || quality(&baton).await["reviews"] == 1).await;
    assert_eq!(quality(&baton).await["precision"]["of"], 1);
    assert_eq!(category(&baton, &text).await, "billing");
}

#[tokio::test]
async fn a_clause_does_not_route_a_text_that_was_reviewed_as_having_no_route() {
    let baton = Baton::sample().await;
    let text = "I am writing about my gym down the road, not about you. How do I cancel my subscription?";
    baton.say("first", text).await;
    assert_eq!(baton.event("first", "triage.decided").await["category"], "billing");
    review(&baton, &drawn(&baton, "sample").await[0], None, true).await;
    eventually("the review to be learned", async || quality(&baton).await["reviews"] == 1).await;
    baton.say("second", text).await;
    assert_eq!(baton.event("second", "triage.decided").await["category"], Value::Null);
}

#[tokio::test]
async fn an_answer_that_was_routed_by_itself_is_reviewed_by_itself() {
    let baton = Baton::start(DESK).await;
    let texts = ["refund my payment", "zebra oslo jogging"];
    baton.say("c", texts[1]).await;
    baton.say("c", texts[0]).await;
    let mut sample = column(&drawn(&baton, "sample").await, "text");
    sample.sort();
    assert_eq!(sample, texts);
}

#[tokio::test]
async fn more_abstentions_than_before_and_an_unknown_language_are_warned_of() {
    let baton = Baton::start(&DESK.replace("encoder.enabled = false", "")).await;
    for (name, amount, hours_ago) in
        [("routes", 900, 100), ("abstentions", 100, 100), ("routes", 90, 2), ("abstentions", 10, 2)]
    {
        baton.site.add_to_statistic(name, amount, hours_ago).await;
    }
    assert_eq!(warnings(&baton).await, [""; 0]);

    for place in PLACES.split_whitespace() {
        baton.say(place, &format!("Ich habe meine Rechnung aus {place} nicht bekommen und bitte um Hilfe")).await;
    }
    assert_eq!(warnings(&baton).await, ["abstention_drift", "unknown_language"]);
    assert_eq!(baton.get("/v1/stats").await.ok()["total"]["languages"], json!({"de": 20}));
}

#[tokio::test]
async fn a_reviewed_file_calibrates_the_commands_and_the_service() {
    let site = Site::new().await;
    site.write("baton.toml", DESK);
    site.write("reviewed.csv", &as_csv(traffic()));
    let fresh = traffic().into_iter().take(3).map(|(text, route)| (text.replace("oslo", "bergen"), route));
    site.write("fresh.csv", &as_csv(fresh));
    let eval = ["eval", "--config", "baton.toml", "--desk", "fresh.csv"];
    let without = site.run(&eval).await.stdout;
    assert!(
        without.contains("not measured yet") && without.contains("Warning: Precision is 66.7% (21 to 94%)"),
        "{without}"
    );
    let with = site.run(&[&eval[..], &["--reviewed", "reviewed.csv", "--json"]].concat()).await.stdout;
    let with: Value = serde_json::from_str(&with).unwrap();
    assert_eq!(
        [&with["precision"], &with["routed_rightly"], &with["warnings"]],
        [&json!(1.0), &json!(1.0), &json!([])]
    );
    assert_eq!(with["reviewed"]["precision"]["of"], 40);

    site.write("baton.toml", &format!("triage.reviewed_file = 'reviewed.csv'\n{DESK}"));
    has(site.run(&["check"]).await.stdout, "reviewed tickets: 60");
    let baton = site.serve().await;
    assert_eq!(quality(&baton).await["calibration"], with["reviewed"]);
    assert_eq!(category(&baton, "my wages payment from bergen failed").await, Value::Null);
}

#[tokio::test]
async fn the_commands_say_what_is_amiss_with_a_reviewed_file() {
    let site = Site::new().await;
    site.write("baton.toml", DESK);
    site.write("texts.txt", "refund my payment for bergen\n");
    let triage = async |reviewed: String| {
        site.write("reviewed.csv", &reviewed);
        site.run(&["triage", "--config", "baton.toml", "--reviewed", "reviewed.csv", "texts.txt"]).await
    };
    // Nothing in these texts tells the half that is billing's from the rest.
    let coin_tosses = (0..80).map(|at| (format!("refund my payment number {at}"), (at % 2 == 0).then_some("billing")));
    let hopeless = triage(as_csv(coin_tosses)).await;
    has(hopeless.stderr, "do not show that triage can reach 95%");
    has(hopeless.stdout, "\"category\":null");
    let copies = traffic().into_iter().take(6).cycle().take(120);
    has(triage(as_csv(copies)).await.stderr, "needs 50 different texts, and there are 6");
    has(triage("text,label\na,billing\nb,payroll\n".into()).await.stderr, "count as `oos`: payroll");
    let foreign = triage("text,label\nb,payroll\n".into()).await;
    assert!(!foreign.ok && foreign.stderr.contains("reviewed.csv: no label is a route"), "{}", foreign.stderr);

    let german = PLACES.split_whitespace().map(|place| (format!("Ich habe meine Rechnung aus {place} nicht"), None));
    site.write("reviewed.csv", &as_csv(german));
    site.write("baton.toml", &DESK.replace("encoder.enabled = false", "triage.reviewed_file = 'reviewed.csv'"));
    has(
        site.run(&["check"]).await.stdout,
        "100% of the reviewed tickets are in a language that the encoder does not know (de)",
    );
}
