//! What the customer is told has happened, and no turn ends in silence.

use serde_json::json;

use crate::{
    consent,
    harness::{Baton, Site},
    mock::{self, Mock},
};

/// The model insists, and the conversation goes to people without its words.
async fn insist_that_it_is_done(baton: &Baton, mock: &mut Mock) {
    for _ in 0..3 {
        mock.model("billing").await.finish("complete", "Cancelled.");
    }
    assert_eq!(baton.settled("c").await["owner"]["name"], "human");
    assert!(!baton.replies("c").await.concat().contains("Cancelled"));
}

#[tokio::test]
async fn a_refused_write_is_not_complete_and_the_packet_lists_it() {
    let (baton, mut mock) = mock::start("tools.send_letter.allow_when = 'args.text == \"A\"'").await;
    baton.send("c", "my invoice").await;
    mock.model("billing")
        .await
        .call_all(&[("send_letter", json!({"text": "B"})), ("send_letter", json!({"text": "A"}))]);
    mock.tool("send_letter").await.ok(json!({}));
    insist_that_it_is_done(&baton, &mut mock).await;
    let packet = baton.its("c", "return-packets").await.remove(0);
    let reason = "It is allowed only when `args.text == \"A\"`.";
    assert_eq!(packet["refused_calls"], json!([{"tool": "send_letter", "arguments": {"text": "B"}, "reason": reason}]));
    assert_eq!(packet["actions"][0]["arguments"]["text"], "A");
}

#[tokio::test]
async fn a_write_that_succeeds_makes_good_only_its_own_failure() {
    let (baton, mut mock) = mock::start("").await;
    for (id, second) in [("again", "A"), ("c", "B")] {
        baton.send(id, "my invoice").await;
        mock.model("billing").await.call("send_letter", json!({"text": "A"}));
        mock.tool("send_letter").await.answer(422, json!({}));
        mock.model("billing").await.call("send_letter", json!({"text": second}));
        mock.tool("send_letter").await.ok(json!({}));
        if id == "again" {
            mock.model("billing").await.finish("complete", "Sent.");
            assert_eq!(baton.settled(id).await["status"], "resolved");
        }
    }
    insist_that_it_is_done(&baton, &mut mock).await;
}

#[tokio::test]
async fn a_write_that_never_ran_is_not_complete_whatever_stopped_it() {
    for (more, arguments) in
        [("", json!({"invoice": "A"})), ("tools.refund.bind.t = 'context.t'", json!({"invoice": "A", "amount": 5}))]
    {
        let (baton, mut mock) = mock::start(more).await;
        baton.send("c", "my invoice").await;
        mock.model("billing").await.call("refund", arguments);
        insist_that_it_is_done(&baton, &mut mock).await;
    }
}

#[tokio::test]
async fn a_transfer_that_a_model_announces_happens() {
    let (baton, mut mock) = mock::start("").await;
    baton.send("plain", "my invoice").await;
    mock.model("billing").await.say("I am transferring you to a person.");
    assert_eq!(baton.settled("plain").await["owner"]["name"], "human");
    for (id, reply, owner) in [
        ("promised", "A colleague will get back to you shortly.", "human"),
        ("offered", "That is all. I can transfer you to a person if you like.", "billing"),
    ] {
        baton.send(id, "my invoice").await;
        mock.model("billing").await.finish("complete", reply);
        assert_eq!(baton.settled(id).await["owner"]["name"], owner);
    }
}

#[tokio::test]
async fn what_a_rule_reads_outlasts_the_trimming_of_the_journal() {
    let rule = "tools.refund.allow_when = 'results.lookup is undefined or results.lookup.invoice == args.invoice'";
    let (baton, mut mock) = mock::start(rule).await;
    baton.send("c", "my invoice").await;
    mock.model("billing").await.call("lookup", json!({"invoice": "MINE"}));
    mock.tool("lookup").await.ok(json!({"invoice": "MINE"}));
    for _ in 0..45 {
        mock.model("billing").await.finish("needs_input", "And?");
        baton.settled("c").await;
        baton.send("c", "more about my invoice").await;
    }
    let forgetful = mock.model("billing").await;
    assert!(!forgetful.has("MINE"), "the journal was not trimmed");
    forgetful.call("refund", json!({"invoice": "THEIRS", "amount": 5}));
    let refused = mock.model("billing").await;
    assert!(refused.last().contains("allowed only when"));
    refused.call("refund", json!({"invoice": "MINE", "amount": 5}));
    assert_eq!(mock.tool("refund").await.body["invoice"], "MINE");
}

#[tokio::test]
async fn check_finds_a_silent_ending_and_the_engine_never_keeps_one() {
    let steps = ["{ reply = 'Hello.' }", "{ ask = 'Which?', for = 'which' }", "{ finish = 'needs_input' }"];
    let (baton, _mock) = mock::start(&consent::desk(&steps, "")).await;
    let checked = baton.site.run(&["check"]).await;
    assert!(!checked.ok && checked.stderr.contains("the customer would get no reply"), "{}", checked.stderr);
    baton.say("c", "I need the service").await;
    assert!(baton.say("c", "the blue").await.contains("a person"));
    assert_eq!(baton.owner("c").await, "human");
}

#[tokio::test]
async fn a_condition_and_an_argument_can_work_on_lists() {
    let total = "(lookup.items + lookup.extras) | map(attribute='price') | sum";
    let charge = format!(r#"{{ call = "charge", with = {{ amount = "{{{{ {total} }}}}" }} }}"#);
    let steps = [
        r#"{ call = "lookup", with = { invoice = "A" } }"#,
        &format!(
            r#"{{ if = "{total} > 100", then = [{}, {charge}] }}"#,
            consent::confirm("Is {{ lookup.note[:3] }} right?")
        ),
        r#"{ finish = "complete", reply = "Done." }"#,
    ];
    let (baton, mut mock) = mock::start(&consent::desk(&steps, "")).await;
    assert!(baton.site.run(&["check"]).await.ok);
    let (question, ()) = tokio::join!(baton.say("c", "I need the service"), async {
        mock.tool("lookup").await.ok(json!({"items": [{"price": 80}], "extras": [{"price": 45}], "note": "allow"}));
    });
    assert_eq!(question, "Is all right?");
    assert_eq!(consent::agree(&baton, &mut mock).await, 125);
}

#[tokio::test]
async fn check_finds_what_can_never_run_wherever_it_is_written() {
    let done = r#"{ finish = "complete", reply = "Done." }"#;
    let (site, mock) = (Site::on_sqlite(), Mock::start().await);
    for (step, more, complaint) in [
        (
            r#"{ if = "details | summ > 1", then = [] }"#,
            "",
            "procedures.fee.steps.0: `details | summ > 1`: there is no filter",
        ),
        (r#"{ reply = "{{ customer.id.upper() }}" }"#, "", "no methods such as `upper()`"),
        (r#"{ call = "charge", with = { amount = "{{ details | total }}" } }"#, "", "no filter named `total`"),
        (r#"{ reply = "a" }"#, "tools.charge.allow_when = 'args.amount is small'", "no test named `small`"),
        (r#"{ reply = "a" }"#, "tools.charge.approve_when = 'args | length'", "never true or false"),
        (r#"{ reply = "a" }"#, "tools.charge.bind.user = 'customer.id | lowercase'", "no filter named `lowercase`"),
    ] {
        site.write("baton.toml", &mock.config(&consent::desk(&[step, done], more)));
        let checked = site.run(&["check"]).await;
        assert!(!checked.ok && checked.stderr.contains(complaint), "{step} {more}: {}", checked.stderr);
    }
}

#[tokio::test]
async fn a_refused_write_is_not_complete_a_turn_later_unless_the_customer_lets_it_rest() {
    let (baton, mut mock) = mock::start("tools.send_letter.allow_when = 'args.text == \"A\"'").await;
    for (id, answer) in [("rests", "no thanks"), ("c", "yes")] {
        baton.send(id, "my invoice").await;
        mock.model("billing").await.call("send_letter", json!({"text": "B"}));
        mock.model("billing").await.finish("needs_input", "Shall I go on?");
        baton.settled(id).await;
        baton.send(id, answer).await;
        if id == "rests" {
            mock.model("billing").await.finish("complete", "Goodbye.");
            assert_eq!(baton.settled(id).await["status"], "resolved");
        }
    }
    insist_that_it_is_done(&baton, &mut mock).await;
}
