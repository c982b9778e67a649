//! What a desk can say about its customers' words, and what callers are shown of them.

use serde_json::{Value, json};

use crate::{
    harness::{Baton, Site, column},
    mock,
};

/// `booking` takes every message. It has a model, which no test expects a call to unless it says so.
const DESK: &str = r#"
triage.rules = [{ name = "all", matches = ".", route = "booking" }]
specialists.booking = { description = "Tables.", model = "main", procedures = ["book"] }
meanings.wait = ["hetkinen"]
notices.default.take_your_time = "No rush."
details.day = { type = "date", prefer = "future" }
details.seat.one_of = { indoors = ["inside"], terrace = ["outside"] }

[procedures.book]
description = "Book a table."
default = true
steps = [
  { ask = { en = "Which day?", es = "¿Qué día?" }, for = "day" },
  { ask = "Where would you like to sit?", for = "seat" },
  { finish = "complete", reply = "Booked: {{ day }}, {{ seat }}." },
]
"#;

async fn last_meanings(baton: &Baton, id: &str) -> Value {
    let events = baton.its(id, "events").await;
    events.iter().rfind(|event| event["type"] == "message.understood").unwrap()["data"]["meanings"].clone()
}

#[tokio::test]
async fn what_is_understood_locally_costs_no_call_and_shows_in_the_timeline() {
    let (baton, _mock) = mock::start(DESK).await;
    assert_eq!(baton.say("c", "I would like a table").await, "Which day?");
    assert_eq!(baton.say("c", "Hetkinen!").await, "No rush.\n\nWhich day?");
    assert_eq!(last_meanings(&baton, "c").await, json!([{"kind": "wait"}]));

    // It is already the 1st of February in UTC.
    let late = json!({"text": "tomorrow", "sent_at": "2026-01-31T23:00:00-05:00"});
    let question = baton.act("c", "messages", late).await.ok()["replies"][0].clone();
    assert_eq!(last_meanings(&baton, "c").await, json!([{"kind": "give", "detail": "day", "value": "2026-02-01"}]));
    assert_eq!(column(question["choices"].as_array().unwrap(), "text"), ["indoors", "terrace"]);
    assert_eq!(baton.say("c", "the second one").await, "Booked: 2026-02-01, terrace.");

    let refused = baton.act("c", "messages", json!({"text": "hi", "sent_at": "Friday"})).await;
    assert!(refused.refused(422, "invalid_field").to_string().contains("2026-01-31T09:00:00-05:00"));
}

#[tokio::test]
async fn a_model_s_value_counts_only_if_it_fits_its_detail() {
    let (baton, mut mock) = mock::start(DESK).await;
    baton.say("c", "I would like a table").await;
    for (value, expected) in [("Twelfth Night", "Sorry, I didn't catch that."), ("2027-01-05", "Where would you")] {
        let (reply, ()) = tokio::join!(baton.say("c", "on the eve of the Epiphany"), async {
            let meanings = json!({"meanings": [{"kind": "give", "name": "day", "value": value}]});
            mock.model("triage").await.say(&meanings.to_string());
        });
        assert!(reply.starts_with(expected), "{reply}");
    }
    assert_eq!(baton.say("c", "inside").await, "Booked: 2027-01-05, indoors.");
}

#[tokio::test]
async fn a_procedure_speaks_the_customer_s_language_and_check_lists_what_it_cannot_say() {
    let (baton, mock) = mock::start(DESK).await;
    assert_eq!(baton.say("es", "Quiero reservar una mesa para cenar con mi familia").await, "¿Qué día?");
    assert_eq!(baton.say("de", "Ich möchte bitte einen Tisch für meine Familie").await, "Which day?");

    let site = Site::on_sqlite();
    site.write("baton.toml", &mock.config(DESK));
    let checked = site.run(&["check"]).await;
    let missing: Vec<&str> = checked.stdout.lines().map(str::trim).filter(|line| line.ends_with(": es")).collect();
    assert_eq!(missing, ["procedures.book.steps.1: es", "procedures.book.steps.2: es"]);
    assert!(checked.ok, "{}", checked.stderr);
}

#[tokio::test]
async fn the_customer_is_asked_which_of_two_procedures_they_mean() {
    let procedure = |name: &str, thing: &str| {
        let examples = ["change the address", "update the address", "set a new address", "use another address"];
        let examples = examples.map(|words| format!("{words} of my {thing}"));
        format!(
            "[procedures.{name}]\ntitle = 'Change the {thing} address'\ndescription = 'Change the {thing} address.'\n\
             examples = {examples:?}\nsteps = [{{ finish = 'complete', reply = 'It is the {thing}.' }}]\n"
        )
    };
    let desk = format!(
        "triage.rules = [{{ name = 'all', matches = '.', route = 'shop' }}]\n\
         specialists.shop = {{ description = 'Addresses.', procedures = ['one', 'other'] }}\n{}{}",
        procedure("one", "order"),
        procedure("other", "profile"),
    );
    let (baton, _mock) = mock::start(&desk).await;
    for (id, answer) in [("pressed", "Change the profile address"), ("typed", "the profile one")] {
        assert!(baton.say(id, "change the address").await.starts_with("Which of these do you mean?"));
        let mut choices = column(baton.its(id, "messages").await[1]["choices"].as_array().unwrap(), "text");
        choices.sort();
        assert_eq!(choices, ["Change the order address", "Change the profile address"]);
        assert_eq!(baton.say(id, answer).await, "It is the profile.");
    }
}
