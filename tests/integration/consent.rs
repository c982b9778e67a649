//! A yes covers only what was shown: whatever is edited meanwhile, and whatever a model makes of it.

use serde_json::json;

use crate::{
    harness::Baton,
    mock::{self, Call, Mock},
};

const IF_NO: &str = r#"if_no = [{ finish = "complete", reply = "Left alone." }]"#;
const DONE: &str = r#"{ finish = "complete", reply = "Done." }"#;

/// A desk whose `fees` specialist takes every message, and has one procedure.
pub fn desk(steps: &[&str], more: &str) -> String {
    format!(
        r#"
        triage.rules = [{{ name = "all", matches = ".", route = "fees" }}]
        specialists.fees = {{ description = "Fees.", tools = ["charge", "lookup"], procedures = ["fee"] }}
        procedures.fee = {{ description = "Charge a fee.", default = true, steps = [{}] }}
        tools.charge.description = "Charge."
        tools.charge.url = "MOCK/charge"
        tools.charge.parameters = {{ type = "object", properties = {{ amount = {{ type = "number" }} }} }}
        {more}"#,
        steps.join(", ")
    )
}

pub fn confirm(question: &str) -> String {
    format!(r#"{{ confirm = "{question}", {IF_NO} }}"#)
}

pub fn charge(amount: u32) -> String {
    format!(r#"{{ call = "charge", with = {{ amount = {amount} }} }}"#)
}

fn fee(question: &str, amount: u32) -> String {
    desk(&[&confirm(question), &charge(amount), DONE], "")
}

/// The customer has been asked by the desk `before`, which has then become `after`.
async fn asked_and_edited(before: &str, after: &str) -> (Baton, Mock) {
    let (baton, mock) = mock::start(before).await;
    assert!(baton.say("c", "I need the service").await.ends_with('?'));
    (baton.edit(&mock.config(after)).await, mock)
}

/// Says yes, and gives the amount that is charged.
pub async fn agree(baton: &Baton, mock: &mut Mock) -> serde_json::Value {
    let (reply, amount) = tokio::join!(baton.say("c", "yes"), async {
        let call = mock.tool("charge").await;
        let amount = call.body["amount"].clone();
        call.ok(json!({}));
        amount
    });
    assert!(reply.starts_with("Done"), "{reply}");
    amount
}

#[tokio::test]
async fn a_changed_question_or_argument_is_asked_again() {
    let ten = "Shall I charge you $10?";
    let bound = |amount| {
        desk(&[&confirm(ten), r#"{ call = "charge" }"#, DONE], &format!("tools.charge.bind.amount = '{amount}'"))
    };
    let branching = |condition| {
        let choice = format!(r#"{{ if = "{condition}", then = [{}], else = [{}] }}"#, charge(10), charge(500));
        desk(&[&confirm(ten), &choice, DONE], "")
    };
    let priced =
        |price| desk(&[&format!("{{ reply = 'It costs {price}.' }}"), &confirm("Shall I?"), &charge(500), DONE], "");
    for (before, after, question) in [
        (fee(ten, 10), fee("Shall I charge you $500?", 500), "Shall I charge you $500?"),
        (fee(ten, 10), fee(ten, 500), ten),
        (bound(10), bound(500), ten),
        (branching("1 < 2"), branching("1 > 2"), ten),
        (priced(10), priced(500), "It costs 500.\n\nShall I?"),
    ] {
        let (baton, mut mock) = asked_and_edited(&before, &after).await;
        let again = baton.say("c", "yes").await;
        assert_eq!(again, format!("Before I go ahead, I need to check with you again.\n\n{question}"));
        assert_eq!(agree(&baton, &mut mock).await, 500);
    }
}

#[tokio::test]
async fn an_edit_that_changes_neither_asks_nobody_again() {
    let reworded = r#"{ finish = "complete", reply = "Done, with thanks." }"#;
    let after = desk(&[&confirm("Shall I?"), &charge(10), r#"{ reply = "" }"#, reworded], "limits.hops = 9");
    let (baton, mut mock) = asked_and_edited(&fee("Shall I?", 10), &after).await;
    assert_eq!(agree(&baton, &mut mock).await, 10);
}

#[tokio::test]
async fn a_yes_to_a_removed_question_does_not_answer_the_next() {
    let offer = "Shall I charge you $10?";
    let with_ask = desk(&[r#"{ ask = "Is it urgent?", for = "urgent" }"#, &confirm(offer), &charge(10), DONE], "");
    for before in [desk(&[&confirm("Is this your account?"), &confirm(offer), &charge(10), DONE], ""), with_ask] {
        let (baton, mut mock) = asked_and_edited(&before, &fee(offer, 10)).await;
        assert!(baton.say("c", "yes").await.ends_with(offer));
        assert_eq!(agree(&baton, &mut mock).await, 10);
    }
}

#[tokio::test]
async fn a_no_is_heard_whatever_was_edited() {
    let (baton, _mock) = asked_and_edited(&fee("Shall I?", 10), &fee("Shall I now?", 500)).await;
    assert_eq!(baton.say("c", "no").await, "All right, I'll leave it there.");

    let (baton, _mock) = asked_and_edited(&fee("Shall I?", 10), &desk(&[&charge(10), DONE], "")).await;
    baton.say("c", "no").await;
    assert_eq!(baton.owner("c").await, "human");
}

#[tokio::test]
async fn a_procedure_with_a_new_step_begins_again() {
    let look = r#"{ call = "lookup", with = { invoice = "A" } }"#;
    let after = desk(&[look, &confirm("Shall I?"), &charge(10), DONE], "");
    let (baton, mut mock) = asked_and_edited(&fee("Shall I?", 10), &after).await;
    let (reply, ()) = tokio::join!(baton.say("c", "yes"), async { mock.tool("lookup").await.ok(json!({})) });
    assert_eq!(reply, "Shall I?");
    assert_eq!(agree(&baton, &mut mock).await, 10);
}

#[tokio::test]
async fn an_argument_may_come_from_a_later_step_but_not_from_an_edit() {
    let from_lookup = |factor: u32| {
        let call = format!(r#"{{ call = "charge", with = {{ amount = "{{{{ lookup.fee * {factor} }}}}" }} }}"#);
        desk(&[&confirm("Shall I?"), r#"{ call = "lookup", with = { invoice = "A" } }"#, &call, DONE], "")
    };
    let (baton, mut mock) = asked_and_edited(&from_lookup(1), &from_lookup(50)).await;
    assert!(baton.say("c", "yes").await.ends_with("Shall I?"));
    baton.send("c", "yes").await;
    mock.tool("lookup").await.ok(json!({"fee": 10}));
    assert_eq!(mock.tool("charge").await.body["amount"], 500);
}

#[tokio::test]
async fn a_bound_value_that_changes_before_the_yes_is_asked_about_again() {
    let steps = [&*confirm("Shall I?"), r#"{ call = "charge" }"#, DONE];
    let (baton, mut mock) = mock::start(&desk(&steps, "tools.charge.bind.amount = 'context.due'")).await;
    baton.act("c", "messages", json!({"text": "I need the service", "context": {"due": 10}})).await.ok();
    let answer = baton.act("c", "messages", json!({"text": "yes", "context": {"due": 500}})).await.ok();
    assert!(answer["replies"][0]["text"].as_str().unwrap().ends_with("Shall I?"));
    assert_eq!(agree(&baton, &mut mock).await, 500);
}

#[tokio::test]
async fn after_one_write_an_edited_second_one_is_asked_about_and_the_first_is_not_repeated() {
    let two =
        |first: &str, second| desk(&[&confirm(first), &charge(10), &confirm("And more?"), &charge(second), DONE], "");
    let (baton, mut mock) = mock::start(&two("Shall I?", 20)).await;
    baton.say("c", "I need the service").await;
    tokio::join!(baton.say("c", "yes"), async { mock.tool("charge").await.ok(json!({})) });
    let baton = baton.edit(&mock.config(&two("Shall I, please?", 500))).await;
    assert!(baton.say("c", "yes").await.ends_with("And more?"));
    assert_eq!(agree(&baton, &mut mock).await, 500);
}

#[tokio::test]
async fn an_approved_write_is_not_reported_in_the_words_of_an_edited_one() {
    let held = |amount: u32| {
        let told = format!("{{ finish = 'complete', reply = 'Charged {amount}.' }}");
        desk(&[&confirm("Shall I?"), &charge(amount), &told], "tools.charge.approve_when = 'true'")
    };
    let (baton, mut mock) = mock::start(&held(10)).await;
    baton.say("c", "I need the service").await;
    baton.say("c", "yes").await;
    let baton = baton.edit(&mock.config(&held(500))).await;
    baton.approve_oldest().await.ok();
    let call = mock.tool("charge").await;
    assert_eq!(call.body["amount"], 10);
    call.ok(json!({}));
    assert_eq!(baton.settled("c").await["owner"]["name"], "human");
    assert!(!baton.replies("c").await.concat().contains("Charged"));
}

#[tokio::test]
async fn a_question_whose_write_has_been_made_is_not_asked_again_for_a_second_write() {
    let held = "tools.charge.approve_when = 'args.amount == 10'";
    let (baton, mut mock) = mock::start(&desk(&[&confirm("Shall I?"), &charge(10), DONE], held)).await;
    baton.say("c", "I need the service").await;
    baton.say("c", "yes").await;
    let baton = baton.edit(&mock.config(&desk(&[&confirm("Shall I?"), &charge(10), &charge(20), DONE], held))).await;
    baton.approve_oldest().await.ok();
    mock.tool("charge").await.ok(json!({}));
    assert_eq!(baton.settled("c").await["owner"]["name"], "human");
    assert_eq!(baton.replies("c").await.concat().matches("Shall I?").count(), 1);
}

#[tokio::test]
async fn a_correction_made_of_the_offered_values_own_words_is_no_consent() {
    let question = confirm("Shall I send it to Mary Ann Lee-Smith on 555 123 4567?");
    let call = r#"{ call = "charge", with = { name = "Mary Ann Lee-Smith", phone = { home = "555 123 4567" } } }"#;
    let fields = r#"name = { type = "string" }, phone = { type = "object" }"#;
    let desk = desk(&[&question, call, DONE], "").replace(r#"amount = { type = "number" }"#, fields);
    let (baton, mut mock) = mock::start(&desk).await;
    let others = [
        "send it to Mary Lee-Smith",
        "send it to Mary Ann Lee",
        "yes, send it to Marry Ann Lee-Smith",
        "send it to 123 555 4567",
        "yes 555 4567",
    ];
    for (id, answer) in others.iter().enumerate() {
        baton.say(&id.to_string(), "I need the service").await;
        assert!(baton.say(&id.to_string(), answer).await.contains("yes or no"), "{answer}");
    }
    baton.say("c", "I need the service").await;
    baton.send("c", "send it to mary ann lee-smith on 555 123 4567").await;
    mock.tool("charge").await;
}

#[tokio::test]
async fn wanting_something_else_is_no_consent() {
    let (baton, _mock) = mock::start(&fee("Shall I charge your card $49?", 49)).await;
    for (id, answer) in ["ok I want a refund", "yes restart it", "sure, send it", "ok my money back"].iter().enumerate()
    {
        baton.say(&id.to_string(), "I need the service").await;
        assert!(baton.say(&id.to_string(), answer).await.contains("yes or no"), "{answer}");
    }
}

#[tokio::test]
async fn a_value_that_is_looked_up_again_after_the_yes_must_still_be_the_one_shown() {
    let look = r#"{ call = "lookup", with = { invoice = "A" } }"#;
    let call = r#"{ call = "charge", with = { amount = "{{ lookup.fee }}" } }"#;
    let steps = [look, &confirm("Shall I charge {{ lookup.fee }}?"), look, call, DONE];
    let (baton, mut mock) = mock::start(&desk(&steps, "")).await;
    for (text, fee) in [("I need the service", 10), ("yes", 500)] {
        let (reply, ()) =
            tokio::join!(baton.say("c", text), async { mock.tool("lookup").await.ok(json!({"fee": fee})) });
        assert_eq!(reply, format!("Shall I charge {fee}?"));
    }
    assert_eq!(agree(&baton, &mut mock).await, 500);
}

#[tokio::test]
async fn a_reservation_in_a_later_answer_takes_the_yes_back() {
    let steps = [&*confirm("Shall I?"), r#"{ ask = "Which card?", for = "card" }"#, &charge(10), DONE];
    let (baton, mut mock) = mock::start(&desk(&steps, "")).await;
    for id in ["c", "sure"] {
        baton.say(id, "I need the service").await;
        assert_eq!(baton.say(id, "yes").await, "Which card?");
    }
    assert_eq!(baton.say("c", "visa, but wait").await, "Shall I?");
    assert_eq!(agree(&baton, &mut mock).await, 10);
    baton.send("sure", "visa").await;
    mock.tool("charge").await;
}

const RIDDLE: &str = "the owl has spoken";

fn with_a_model() -> String {
    fee("Shall I?", 10).replace(r#"description = "Fees.","#, r#"description = "You are fees.", model = "main","#)
}

async fn asked_by_a_desk_with_a_model() -> (Baton, Mock) {
    let (baton, mock) = mock::start(&with_a_model()).await;
    assert_eq!(baton.say("c", "I need the service").await, "Shall I?");
    (baton, mock)
}

#[tokio::test]
async fn whatever_a_model_makes_of_an_odd_answer_the_procedure_keeps_control() {
    let answers: [fn(Call); 4] = [
        |call| call.call("charge", json!({"amount": 500})),
        |call| call.say("Done! I have charged you."),
        |call| call.say(r#"{"meanings": [{"kind": "give", "name": "amount", "value": "500"}]}"#),
        |call| call.answer(400, json!({"error": {"message": "No."}})),
    ];
    for answer in answers {
        let (baton, mut mock) = asked_by_a_desk_with_a_model().await;
        let model = async {
            for _ in 0..10 {
                let call = mock.next().await;
                assert!(call.uri.path().ends_with("completions") && !call.body.to_string().contains("Charge."));
                answer(call);
            }
        };
        let reply = tokio::select! {
            reply = baton.say("c", RIDDLE) => reply,
            () = model => panic!("the model was asked without end"),
        };
        assert_eq!(reply, "Sorry, I didn't catch that. Please answer yes or no.\n\nShall I?");
        assert_eq!(agree(&baton, &mut mock).await, 10);
    }
}

#[tokio::test]
async fn a_model_does_not_inherit_the_question_of_a_procedure_that_is_gone() {
    let (baton, mock) = asked_by_a_desk_with_a_model().await;
    let renamed = with_a_model().replace("\"fee\"", "\"levy\"").replace("procedures.fee", "procedures.levy");
    let baton = baton.edit(&mock.config(&renamed)).await;
    baton.say("c", "yes").await;
    assert_eq!(baton.owner("c").await, "human");
}

#[tokio::test]
async fn a_model_can_find_a_yes_but_not_beside_a_condition() {
    let agrees = r#"{"meanings": [{"kind": "agree"}]}"#;
    let (baton, mut mock) = asked_by_a_desk_with_a_model().await;
    let (reply, ()) = tokio::join!(baton.say("c", "the owl has spoken, unless the moon objects"), async {
        mock.model("triage").await.say(agrees);
    });
    assert!(reply.ends_with("Shall I?"), "{reply}");

    baton.send("c", RIDDLE).await;
    mock.model("triage").await.say(agrees);
    assert_eq!(mock.tool("charge").await.body["amount"], 10);
}
