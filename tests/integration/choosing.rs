//! The step `choose`, on a desk that says no more of its options than it must.

use serde_json::json;

use crate::{
    consent::{agree, desk},
    harness::{Baton, column, has},
    mock::{self, Mock},
};

const LIST: &str = "Which seat?\n1. aisle, front\n2. window, front\n3. window, rear";

/// The customer has written `request`, and the seats have been looked up.
async fn begin(request: &str) -> (Baton, Mock, String) {
    let steps = [
        r#"{ call = "lookup", with.invoice = "seats", as = "seats" }"#,
        r#"{ choose = "Which seat?", from = "seats", as = "seat", label = "{{ option.side }}, {{ option.part }}", reject_when = "option.part == 'middle'", because = "That one is taken." }"#,
        r#"{ call = "charge", with.amount = "{{ seat.fee }}" }"#,
        r#"{ finish = "complete", reply = "Done." }"#,
    ];
    let (baton, mut mock) =
        mock::start(&desk(&steps, "tools.charge.confirm = 'Shall I charge ${{ args.amount }}?'")).await;
    let seats = [("aisle", "front", 10), ("window", "front", 20), ("window", "rear", 30), ("aisle", "middle", 40)];
    let seats = seats.map(|(side, part, fee)| json!({"side": side, "part": part, "fee": fee}));
    let (reply, ()) = tokio::join!(baton.say("c", request), async { mock.tool("lookup").await.ok(json!(seats)) });
    (baton, mock, reply)
}

#[tokio::test]
async fn the_options_are_listed_and_each_is_a_button() {
    let (baton, mut mock, reply) = begin("I need a seat").await;
    assert_eq!(reply, LIST);
    let choices = baton.its("c", "messages").await.pop().unwrap()["choices"].take();
    let buttons = column(choices.as_array().unwrap(), "text");
    assert_eq!(buttons.len(), 3);
    assert_eq!(baton.say("c", &buttons[2]).await, "Shall I charge $30?");
    assert_eq!(agree(&baton, &mut mock).await, 30);
}

#[tokio::test]
async fn it_narrows_down_and_a_position_is_of_the_latest_list() {
    let (baton, _mock, reply) = begin("I need a window seat").await;
    assert_eq!(reply, "Which seat?\n1. window, front\n2. window, rear");
    let baton = baton.crash_and_restart().await;
    assert_eq!(baton.say("c", "the second").await, "Shall I charge $30?");
}

#[tokio::test]
async fn what_was_said_is_not_asked_and_a_correction_takes_back_the_yes() {
    let (baton, mut mock, reply) = begin("I need a window seat at the front").await;
    assert_eq!(reply, "Shall I charge $20?");
    assert_eq!(baton.say("c", "yes, but in the rear").await, "Shall I charge $30?");
    assert_eq!(agree(&baton, &mut mock).await, 30);
}

#[tokio::test]
async fn a_rejected_option_gets_its_reason() {
    let (baton, _mock, _) = begin("I need a seat").await;
    assert_eq!(baton.say("c", "the middle").await, format!("That one is taken.\n\n{LIST}"));
    has(baton.say("c", "what for?").await, LIST);
}
