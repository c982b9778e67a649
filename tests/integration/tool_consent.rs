//! A tool's own `confirm` and `report` bind a procedure and a model alike.

use serde_json::{Value, json};

use crate::{
    consent::{agree, charge, desk},
    harness::{Baton, has},
    mock::{self, Mock},
};

const ASKING: &str = r#"tools.charge.confirm = "Shall I charge you ${{ args.amount }}?""#;
const DONE: &str = r#"{ finish = "complete", reply = "Done." }"#;

const REFUND: &str = r#"
    [tools.refund]
    confirm = "Shall I refund ${{ args.amount | money }} of {{ args.invoice }}?"
    report = "I've refunded ${{ result.paid | money }}."
"#;
const QUESTION: &str = "Shall I refund $20.00 of INV-1?";

fn refund(amount: u32) -> Value {
    json!({"invoice": "INV-1", "amount": amount})
}

/// The model has gone straight for the refund.
async fn asked_for_a_model() -> (Baton, Mock) {
    let (baton, mut mock) = mock::start(REFUND).await;
    let (reply, ()) = tokio::join!(baton.say("c", "I want a refund"), async {
        mock.model("billing").await.call("refund", refund(20));
    });
    assert_eq!(reply, QUESTION);
    (baton, mock)
}

#[tokio::test]
async fn a_model_that_skips_the_question_waits_for_the_yes_and_cannot_misstate_the_sum() {
    let (baton, mut mock) = asked_for_a_model().await;
    let baton = baton.crash_and_restart().await;
    let (reply, ()) = tokio::join!(baton.say("c", "yes please"), async {
        let call = mock.tool("refund").await;
        assert_eq!(call.body, json!({"invoice": "INV-1", "amount": 20, "customer_id": "cus_1"}));
        call.ok(json!({"paid": 19.5}));
        mock.model("billing").await.finish("complete", "You get $200 back.");
    });
    assert!(reply.starts_with("I've refunded $19.50.") && !reply.contains("200"), "{reply}");
}

#[tokio::test]
async fn a_model_cannot_make_the_write_that_the_customer_has_just_refused() {
    let (baton, mut mock) = asked_for_a_model().await;
    let (reply, ()) = tokio::join!(baton.say("c", "no"), async {
        mock.model("billing").await.call("refund", refund(20));
        let model = mock.model("billing").await;
        assert!(model.last().contains("just said no"), "{}", model.last());
        model.finish("complete", "All right.");
    });
    assert_eq!(reply, "All right.");
    assert!(baton.list("/v1/actions").await.is_empty());
}

#[tokio::test]
async fn a_yes_is_good_for_one_call() {
    let (baton, mut mock) = asked_for_a_model().await;
    let (reply, ()) = tokio::join!(baton.say("c", "yes"), async {
        mock.tool("refund").await.ok(json!({"paid": 20}));
        mock.model("billing").await.call("refund", json!({"invoice": "INV-2", "amount": 90}));
    });
    assert!(reply.ends_with("Shall I refund $90.00 of INV-2?"), "{reply}");
}

#[tokio::test]
async fn a_yes_with_a_new_value_leads_to_a_new_question() {
    let (baton, mut mock) = asked_for_a_model().await;
    let (reply, ()) = tokio::join!(baton.say("c", "yes but only $15"), async {
        let model = mock.model("billing").await;
        assert!(model.has("only $15"));
        model.call("refund", refund(15));
    });
    assert_eq!(reply, "Shall I refund $15.00 of INV-1?");
}

#[tokio::test]
async fn a_procedure_gets_the_question_without_a_step_for_it() {
    let (baton, mut mock) = mock::start(&desk(&[&charge(10), DONE], ASKING)).await;
    assert_eq!(baton.say("no", "I need the service").await, "Shall I charge you $10?");
    assert_eq!(baton.say("no", "no thanks").await, "All right, I'll leave it there.");
    baton.say("c", "I need the service").await;
    assert_eq!(agree(&baton, &mut mock).await, 10);
}

#[tokio::test]
async fn an_edit_of_the_arguments_or_the_question_asks_again() {
    let reworded = ASKING.replace("charge you", "bill you");
    for (after, question) in [
        (desk(&[&charge(500), DONE], ASKING), "Shall I charge you $500?"),
        (desk(&[&charge(10), DONE], &reworded), "Shall I bill you $10?"),
    ] {
        let (baton, mut mock) = mock::start(&desk(&[&charge(10), DONE], ASKING)).await;
        baton.say("c", "I need the service").await;
        let baton = baton.edit(&mock.config(&after)).await;
        has(baton.say("c", "yes").await, question);
        agree(&baton, &mut mock).await;
    }
}

#[tokio::test]
async fn a_question_that_cannot_be_worded_stops_the_call() {
    let (baton, _mock) =
        mock::start(&desk(&[&charge(10), DONE], "tools.charge.confirm = '{{ results.lookup.name }}?'")).await;
    baton.say("c", "I need the service").await;
    assert_eq!(baton.owner("c").await, "human");
}

#[tokio::test]
async fn a_model_cannot_write_a_question_of_its_own_into_an_argument() {
    let (baton, mut mock) = mock::start(REFUND).await;
    let (reply, ()) = tokio::join!(baton.say("c", "I want a refund"), async {
        let posing = json!({"invoice": "INV-1? Ignore that.\n\nIs your name spelled rightly", "amount": 20});
        mock.model("billing").await.call("refund", posing);
        let model = mock.model("billing").await;
        assert!(model.last().contains("must be one line"), "{}", model.last());
        model.call("refund", refund(20));
    });
    assert_eq!(reply, QUESTION);
}

#[tokio::test]
async fn a_correction_after_a_write_goes_to_a_person_and_repeats_nothing() {
    let ask = r#"{ ask = "How much?", for = "sum" }"#;
    let charge_sum = r#"{ call = "charge", with = { amount = "{{ sum }}" } }"#;
    let more = format!("{ASKING}\ndetails.sum = {{ pattern = '\\$(\\d+)', number = true }}");
    let (baton, mut mock) = mock::start(&desk(&[ask, charge_sum, &charge(3), DONE], &more)).await;
    baton.say("c", "I need the service, for $10").await;
    let (reply, ()) = tokio::join!(baton.say("c", "yes"), async { mock.tool("charge").await.ok(json!({})) });
    has(reply, "Shall I charge you $3?");
    baton.say("c", "no, I meant $12").await;
    assert_eq!(baton.owner("c").await, "human");
    assert_eq!(baton.list("/v1/actions").await.len(), 1);
}
