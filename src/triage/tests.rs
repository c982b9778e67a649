use std::sync::Mutex as SyncMutex;

use axum::{Json, extract::State, routing::post};
use jiff::civil::Date;
use serde_json::{Value, json};

use super::*;
use crate::{
    articles::{Article, Format, Location},
    config::{Placement, Source, load},
    domain::{Correction, DecisionSource, Excerpt, Priority, Time, TriageDecision},
};

const DESK: &str = r#"
    encoder.enabled = false
    details.invoice_id.pattern = 'INV-\d+'

    [specialists.billing]
    description = "Payments, invoices and refunds."
    examples = ["Fix my invoice", "My card was declined", "Where is my receipt?", "The invoice is wrong"]
    procedures = ["refund"]

    [specialists.account]
    description = "Signing in and account details."
    examples = ["Change my email", "I forgot my password", "Update my email address", "I am locked out"]

    [specialists.technical]
    description = "Errors and outages."
    examples = ["The app crashes on launch", "The site is down", "Uploads fail with an error"]

    [procedures.refund]
    description = "Refund a duplicate charge."
    examples = ["I was charged twice", "You billed me two times, refund one", "Refund the double charge"]
    not_for = ["My card was charged twice by a thief who stole it"]
    steps = [{ finish = "complete", reply = "Done." }]
"#;

fn settings(text: &str) -> Settings {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("baton.toml"), text).unwrap();
    load(&Source::file(folder.path().join("baton.toml")), &|_| None).unwrap()
}

async fn start(settings: Settings) -> Triage {
    let models = Models::new(&settings.models).unwrap();
    Triage::start(settings.into(), models.into()).await.unwrap()
}

async fn decide(triage: &Triage, text: &str) -> TriageDecision {
    triage.decide(&Input { text, customer: None, context: &Map::new(), language: None, today: Date::default() }).await.0
}

async fn category(triage: &Triage, text: &str) -> Option<String> {
    decide(triage, text).await.category
}

fn correction(id: &str, text: &str, category: &str) -> Correction {
    let (id, text, category) = (id.into(), text.into(), category.into());
    Correction {
        id,
        conversation_id: "c".into(),
        text,
        category,
        previous_category: None,
        by: None,
        created_at: Time::default(),
    }
}

type Requests = Arc<SyncMutex<Vec<Value>>>;

/// A desk whose model always gives `answer`, and the requests that the model gets.
async fn with_model(mode: &str, answer: Value) -> (Triage, Requests) {
    let requests = Requests::default();
    let reply = move |State(seen): State<Requests>, Json(request): Json<Value>| async move {
        seen.lock().unwrap().push(request);
        Json(json!({ "choices": [{ "message": { "content": answer.to_string() }, "finish_reason": "stop" }] }))
    };
    let server = axum::Router::new().route("/v1/chat/completions", post(reply)).with_state(requests.clone());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async { axum::serve(listener, server).await });
    let model = format!("[models.m]\napi = 'openai-chat'\nbase_url = 'http://{address}'\nname = 'm'");
    (start(settings(&format!("{DESK}\n{model}\n[triage]\nmode = '{mode}'\nmodel = 'm'"))).await, requests)
}

#[tokio::test]
async fn a_few_examples_route_and_say_why() {
    let decision = decide(&start(settings(DESK)).await, "I was charged twice for INV-7 and I want a refund").await;
    assert_eq!(decision.category.as_deref(), Some("billing"));
    assert_eq!(decision.extracted_info["invoice_id"], "INV-7");
    assert!(decision.reasoning.contains("“I was charged twice”"), "{}", decision.reasoning);
    assert_eq!((decision.candidates.len(), decision.other_requests.len()), (3, 0));
}

#[tokio::test]
async fn descriptions_alone_and_a_single_route_work() {
    let one = "encoder.enabled = false\nspecialists.billing.description = 'Payments, invoices and refunds.'";
    let two = format!("{one}\nspecialists.shipping.description = 'Parcels and late deliveries.'");
    for desk in [one, &two] {
        let triage = start(settings(desk)).await;
        assert_eq!(category(&triage, "a refund for my invoice").await.as_deref(), Some("billing"));
        assert_eq!(category(&triage, "who won the cup").await, None);
    }
}

#[tokio::test]
async fn it_abstains_with_candidates_on_what_it_does_not_know() {
    let triage = start(settings(DESK)).await;
    for text in ["Who won the world cup?", "hello", "12345", "Fui cobrado duas vezes e quero o meu dinheiro de volta"] {
        let decision = decide(&triage, text).await;
        assert_eq!((decision.category, decision.candidates.len()), (None, 3), "{text}");
    }
}

#[tokio::test]
async fn a_mere_answer_is_no_change_of_topic() {
    let triage = start(settings(DESK)).await;
    let later = async |text| {
        triage
            .decide_locally(&Input {
                text,
                customer: None,
                context: &Map::new(),
                language: None,
                today: Date::default(),
            })
            .await
            .category
    };
    for text in ["yes", "INV-1001", "ok thanks", "email@example.com", "invoice 1001", "yes please go ahead"] {
        assert_eq!(later(text).await, None, "{text}");
    }
    assert_eq!(later("Also, the app crashes on launch").await.as_deref(), Some("technical"));
}

#[tokio::test]
async fn rules_come_first() {
    let rules = r#"
        [[triage.rules]]
        name = "gold"
        when = "customer.tier == 'gold'"
        route = "human"
        [[triage.rules]]
        name = "outage"
        matches = "is down"
        priority = "critical"
    "#;
    let triage = start(settings(&format!("{DESK}{rules}"))).await;
    let customer = serde_json::from_value(json!({ "id": "1", "tier": "gold" })).unwrap();
    let input = Input {
        text: "The site is down",
        customer: Some(&customer),
        context: &Map::new(),
        language: None,
        today: Date::default(),
    };
    let (gold, other) = (triage.decide(&input).await.0, decide(&triage, input.text).await);
    assert_eq!(
        (gold.category.as_deref(), gold.source, gold.priority),
        (Some("human"), DecisionSource::Rule, Priority::Critical)
    );
    assert_eq!((other.category.as_deref(), other.priority), (Some("technical"), Priority::Critical));
    assert!(gold.reasoning.contains("“gold”") && gold.reasoning.contains("“outage”"));
}

#[tokio::test]
async fn a_second_request_is_kept() {
    let decision = decide(&start(settings(DESK)).await, "Fix my invoice and change my email").await;
    assert_eq!(decision.category.as_deref(), Some("billing"));
    let others: Vec<_> =
        decision.other_requests.iter().map(|other| (other.category.as_deref(), &*other.text)).collect();
    assert_eq!(others, [(Some("account"), "change my email")]);
}

#[tokio::test]
async fn a_correction_is_cited_by_id_and_can_be_taken_back() {
    let triage = start(settings(DESK)).await;
    let like = "our widget quota looks exhausted";
    triage
        .learn(
            vec![correction("cor_1", "SECRET widget quota is exhausted", "billing"), correction("cor_2", like, "gone")],
            Vec::new(),
        )
        .await
        .unwrap();
    let decision = decide(&triage, like).await;
    assert_eq!(decision.category.as_deref(), Some("billing"));
    assert!(decision.reasoning.contains("cor_1") && !decision.reasoning.contains("SECRET"));

    triage.learn(vec![correction("cor_3", "The site is down", "account")], Vec::new()).await.unwrap();
    assert_eq!(category(&triage, like).await, None);
    assert_eq!(category(&triage, "the site is down!").await.as_deref(), Some("account"));
}

#[tokio::test]
async fn a_correction_beside_many_is_learned_without_fitting_them_again() {
    let triage = start(settings(DESK)).await;
    let many = (0..60).map(|at| correction(&format!("cor_{at}"), &format!("parcel {at} is late"), "account"));
    let mut corrections: Vec<_> = many.collect();
    triage.learn(corrections.clone(), Vec::new()).await.unwrap();
    let whole_fit = async || triage.learnt.lock().await.last_whole_fit.clone().unwrap().0;
    let (first, text) = (whole_fit().await, "our widget quota is exhausted");

    corrections.push(correction("cor_new", text, "billing"));
    triage.learn(corrections.clone(), Vec::new()).await.unwrap();
    assert!(Arc::ptr_eq(&first, &whole_fit().await));
    assert_eq!(category(&triage, text).await.as_deref(), Some("billing"));
    assert_eq!(category(&triage, "parcel 7 is late").await.as_deref(), Some("account"));

    triage.learn(corrections.split_off(1), Vec::new()).await.unwrap();
    assert!(!Arc::ptr_eq(&first, &whole_fit().await), "a correction that is taken back must leave no trace");
}

#[tokio::test]
async fn a_desk_too_large_to_fit_again_still_holds_each_review_out() {
    let word = |at: usize| -> String {
        format!("{:04}", at * 7_919 % 10_000).bytes().map(|digit| char::from(digit + 49)).collect()
    };
    let mut desk = settings(DESK);
    desk.triage.out_of_scope = (0..3_000).map(|at| word(at) + "zz").collect();
    // Only a review that has seen itself could tell which of these belongs where.
    let routes = ["billing", "account", "technical"];
    let placement = |at: usize| Placement { route: Some(routes[at % 3].into()), label: None };
    desk.triage.reviewed = (0..90).map(|at| (format!("my parcel number {at} is late"), placement(at))).collect();
    let triage = Triage::local(desk.into(), None).await.unwrap();
    let calibrated = triage.calibrated().unwrap();
    assert_eq!((calibrated.routed.of, calibrated.meets_target, triage.sample_size()), (90, false, 90));

    triage.learn(vec![correction("cor_1", "my parcel is very late", "account")], Vec::new()).await.unwrap();
    assert_eq!((triage.calibrated(), triage.sample_size()), (Some(calibrated), 90));
    assert!(decide(&triage, "my parcel is very late").await.reasoning.contains("cor_1"));
}

#[tokio::test]
async fn a_page_that_only_may_fit_does_not_overrule_the_reviews() {
    let mut desk = settings("encoder.enabled = false\nspecialists.help.description = 'Guides.'");
    for (id, page) in
        [("gift", "# Gift cards\n\nA voucher lasts a year."), ("sale", "# Sales\n\nNo voucher works in a sale.")]
    {
        let article = Article::read(page, Format::Markdown, &Location { id, site: None }).unwrap();
        desk.specialists.get_mut("help").unwrap().articles.push(article.into());
    }
    let question = "does a voucher work for a year?";
    assert_eq!(category(&start(desk.clone()).await, question).await.as_deref(), Some("help"));
    desk.triage.reviewed = (0..60).map(|at| (format!("who won match {at}"), Placement::default())).collect();
    assert_eq!(category(&start(desk).await, question).await, None);
}

#[tokio::test]
async fn only_a_clear_fit_is_one() {
    let mut desk = settings(DESK);
    let article = "# Receipts\n> Where can I download a receipt?\n\nUnder Billing.";
    let article = Article::read(article, Format::Markdown, &Location { id: "receipts", site: None }).unwrap();
    desk.specialists.get_mut("billing").unwrap().articles.push(article.into());
    let triage = start(desk).await;
    assert_eq!(triage.fit("billing", "you charged me twice").await.clear, Some(Fit::Procedure("refund".into())));
    assert_eq!(
        triage.fit("billing", "how do I download my receipt").await.clear,
        Some(Fit::Article(Excerpt { article: "receipts".into(), passages: vec![0] }))
    );
    assert_eq!(triage.fit("billing", "a thief stole my card and it was charged twice").await.clear, None);
    assert_eq!(triage.fit("billing", "Do you sell gift vouchers?").await.clear, None);
    assert_eq!(triage.fit("account", "you charged me twice").await.clear, None);
}

#[tokio::test]
async fn the_cascade_asks_only_when_unsure_and_shows_no_correction() {
    let pairs = json!([{ "key": "invoice_id", "value": "INV-9" }, { "key": "colour", "value": "red" }]);
    let answer = json!({ "category": "account", "priority": "low", "reasoning": "Because.", "extracted_info": pairs });
    let (triage, requests) = with_model("cascade", answer).await;
    triage.learn(vec![correction("cor_1", "SECRET where is the nearest shop", "technical")], Vec::new()).await.unwrap();
    assert_eq!(decide(&triage, "The app crashes on launch").await.source, DecisionSource::Local);
    assert!(requests.lock().unwrap().is_empty());

    let decision = decide(&triage, "Where is the zebra that my neighbour painted for INV-1 going?").await;
    assert_eq!((decision.category.as_deref(), decision.source), (Some("account"), DecisionSource::Model));
    assert_eq!(Value::Object(decision.extracted_info), json!({ "invoice_id": "INV-1", "colour": "red" }));
    let request = requests.lock().unwrap()[0].clone();
    assert!(request.to_string().contains("Where is my receipt?") && !request.to_string().contains("SECRET"));
    let format = &request["response_format"]["json_schema"];
    assert_eq!(format["strict"], true);
    assert_eq!(
        format["schema"]["properties"]["category"]["anyOf"][0]["enum"],
        json!(["account", "billing", "technical"])
    );
}

#[tokio::test]
async fn an_unknown_category_gives_the_local_decision() {
    let (triage, _) = with_model("model", json!({ "category": "sales", "priority": "low" })).await;
    let decision = decide(&triage, "The app crashes on launch").await;
    assert_eq!((decision.category.as_deref(), decision.source), (Some("technical"), DecisionSource::Local));
    assert_eq!(category(&triage, "Who won the world cup?").await, None);
}

#[tokio::test]
async fn a_model_may_abstain_and_may_send_a_map() {
    let answer = json!({ "category": null, "priority": "high", "extracted_info": { "seats": 3 } });
    let decision = decide(&with_model("model", answer).await.0, "The app crashes on launch").await;
    assert_eq!((decision.category, decision.priority, decision.candidates.len()), (None, Priority::High, 3));
    assert_eq!(decision.extracted_info["seats"], 3);
}
