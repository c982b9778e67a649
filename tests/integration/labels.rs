//! A team's own ticket labels, several for one specialist.

use serde_json::{Value, json};

use crate::harness::{Site, eventually, has};

const DESK: &str = r#"
encoder.enabled = false
triage.examples_file = "tickets.csv"
[specialists.billing]
description = "Payments."
kind = "external"
labels = ["Refund request", "Invoice / copy"]
[specialists.marketing]
description = "Campaigns."
kind = "external"
"#;
const TICKETS: &str = "text,category
I want a refund of my payment,Refund request
please refund the second charge,refund_request
send me a copy of the invoice,Invoice / copy
where can I download my invoice,Invoice / copy
stop the newsletter,Marketing
unsubscribe me from the campaign,marketing
";

async fn site(desk: &str) -> Site {
    let site = Site::new().await;
    site.write("tickets.csv", TICKETS);
    site.write("baton.toml", desk);
    site
}

#[tokio::test]
async fn a_label_reaches_the_decision_the_packet_and_the_figures() {
    let baton = site(DESK).await.serve().await;
    baton.say("c", "please send me a copy of my invoice").await;
    let decision = baton.event("c", "triage.decided").await;
    assert_eq!([&decision["category"], &decision["label"]], ["billing", "Invoice / copy"]);
    assert_eq!(baton.get("/v1/stats").await.ok()["total"]["labels"], json!({"Invoice / copy": 1}));
    assert_eq!(baton.metric("baton_labels_total{label=\"Invoice / copy\"}").await, 1.0);

    baton.act("c", "handoffs", json!({"to": "marketing", "message": "Yours."})).await.ok();
    let handoffs = baton.its("c", "handoffs").await;
    let labels: Vec<&Value> = handoffs.iter().map(|handoff| &handoff["packet"]["label"]).collect();
    assert_eq!(labels, [&json!("Invoice / copy"), &Value::Null]);
}

#[tokio::test]
async fn a_review_teaches_the_label() {
    let (baton, text) = (site(DESK).await.serve().await, "the invoice should be paid back");
    let label = async || baton.post("/v1/triage", json!({"text": text})).await.ok()["label"].take();
    assert_ne!(label().await, "Refund request");
    baton.say("c", text).await;
    let id = baton.get("/v1/decisions/sample").await.ok()["items"][0]["id"].take();
    let review = json!({"decision_id": id, "category": "billing", "label": "Refund request", "random": true});
    baton.post("/v1/reviews", review).await.ok();
    eventually("the label to be learned", async || label().await == "Refund request").await;
}

#[tokio::test]
async fn eval_reads_the_labels_as_they_are() {
    let site = site(DESK).await;
    site.write("new.csv", "text,label\nrefund my payment,Refund request\nrefund the charge,Invoice / copy\n");
    let report = site.run(&["eval", "--config", "baton.toml", "--desk", "--json", "new.csv"]).await.stdout;
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!([&report["precision"], &report["labelled_rightly"]["value"]], [1.0, 0.5]);
}

#[tokio::test]
async fn a_label_must_be_known_and_have_one_meaning() {
    let site = site(DESK).await;
    let misspelt = site.refusal_to_serve(&DESK.replace("Refund request", "Refund requests")).await;
    has(misspelt, "there is no route or label named `refund_request`. Did you mean `Refund requests`?");
    for taken in ["refund-request", "Billing", "oos"] {
        has(site.refusal_to_serve(&format!("{DESK}labels = ['{taken}']")).await, "already means something else");
    }
}
