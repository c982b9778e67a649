//! Loops, variables, routines and what an `ask` accepts.

use serde_json::json;

use crate::{
    consent::desk,
    harness::{Baton, has},
    mock,
};

const DONE: &str = r#"{ finish = "complete", reply = "Done." }"#;

async fn summary(baton: &Baton) -> String {
    assert_eq!(baton.owner("c").await, "human");
    baton.its("c", "return-packets").await.pop().unwrap()["summary"].to_string()
}

#[tokio::test]
async fn a_loop_asks_for_each_write_and_goes_on_after_a_no_and_a_crash() {
    let steps = [
        "{ set.total = 0 }",
        r#"{ for_each = "[5, 7, 9]", as = "fee", do = [{ run = "charge_fee" }] }"#,
        r#"{ finish = "complete", reply = "{{ total }} in {{ actions | length }} charges, in {{ language }}." }"#,
    ];
    let more = r#"
        tools.charge.confirm = "Shall I charge ${{ args.amount }}, after {{ actions | length }} others?"
        routines.charge_fee.steps = [
          { call = "charge", with.amount = "{{ fee }}", if_no = [] },
          { if = "charge != none", then = [{ set.total = "{{ total + fee }}" }] },
        ]"#;
    let (baton, mut mock) = mock::start(&desk(&steps, more)).await;
    assert_eq!(baton.say("c", "I need the service").await, "Shall I charge $5, after 0 others?");
    let (reply, ()) = tokio::join!(baton.say("c", "yes"), async { mock.tool("charge").await.ok(json!({})) });
    assert_eq!(reply, "Shall I charge $7, after 1 others?");
    let baton = baton.crash_and_restart().await;
    assert_eq!(baton.say("c", "no").await, "Shall I charge $9, after 1 others?");
    let (reply, ()) = tokio::join!(baton.say("c", "yes"), async { mock.tool("charge").await.ok(json!({})) });
    assert_eq!(reply, "14 in 2 charges, in en.");
}

#[tokio::test]
async fn a_limit_that_is_hit_is_named() {
    let looped = |list: &str, step: &str| format!("{{ for_each = '{list}', as = 'item', do = [{step}] }}");
    let list = |length: usize| format!("{:?}", (0..length).collect::<Vec<_>>());
    let choice = format!("{{ choose = 'Which?', from = '{}', as = 'it', label = '{{{{ option }}}}' }}", list(201));
    for (step, limit) in [
        (looped(&list(101), "{ set.a = 1 }"), "`for_each` takes 100 items"),
        (looped(&list(100), &looped(&list(100), "{ set.a = 1 }")), "it can run 5000 steps"),
        (looped(&list(30), "{ set.text = '{{ text ~ text }}' }"), "`text` can have 1048576 bytes"),
        (choice, "`choose` takes 200 options"),
    ] {
        let (baton, _mock) = mock::start(&desk(&["{ set.text = 'ab' }", &step, DONE], "")).await;
        baton.say("c", "I need the service").await;
        has(summary(&baton).await, limit);
    }
}

const STAY: &str = r#"{ ask = "When do you arrive, and for how many nights?", for = ["arrival", "nights"], reject_when = "now | days_until(arrival) < 0", because = "{{ arrival }} is past." }"#;
const STAY_DETAILS: &str =
    r#"details = { arrival.type = "date", nights = { pattern = '(\d+) nights?', number = true } }"#;

#[tokio::test]
async fn an_ask_takes_several_details_and_asks_only_for_the_rest() {
    let done = r#"{ finish = "complete", reply = "{{ nights }} from {{ arrival }}." }"#;
    let (baton, _mock) = mock::start(&desk(&[STAY, done], STAY_DETAILS)).await;
    baton.say("whole", "I need a room").await;
    assert_eq!(baton.say("whole", "3 nights from 2099-05-01").await, "3 from 2099-05-01.");

    baton.say("c", "I need a room").await;
    let rest = baton.say("c", "2 nights").await;
    assert!(rest.contains("arrival") && !rest.contains("nights"), "{rest}");
    has(baton.say("c", "2001-05-01").await, "2001-05-01 is past.");
    assert_eq!(baton.say("c", "sorry, 2099-05-01").await, "2 from 2099-05-01.");
}

#[tokio::test]
async fn the_third_rejected_answer_goes_to_a_person() {
    let (baton, _mock) = mock::start(&desk(&[STAY, DONE], STAY_DETAILS)).await;
    for text in ["I need a room", "2 nights from 2001-05-01", "2002-05-01", "2003-05-01"] {
        baton.say("c", text).await;
    }
    has(summary(&baton).await, "3 answers were rejected");
}
