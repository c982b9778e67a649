use serde_json::json;

use super::bench::{Bench, code, english, from_customer, staff};
use crate::{
    domain::{Customer, Escalation, Map, Notice, State, Status},
    engine::commands::{closing::close, messages::Posted, prepared::Incoming},
};

#[test]
fn a_message_is_stored_with_its_turn_and_its_lease() {
    let mut bench = Bench::new();
    bench.customer_writes("I was charged twice");
    assert_eq!(bench.state.status, Status::Working);
    assert_eq!(bench.state.lease, Some("node".into()));
    assert_eq!(bench.state.unread().len(), 1);
}

#[test]
fn a_repeated_id_changes_nothing_and_a_reused_one_is_refused() {
    let mut bench = Bench::new();
    let named = |text| Incoming { id: Some("m1".into()), ..from_customer(text) };
    let message = bench.prepare(named("Hello"));
    let Ok(Posted::New { number, .. }) = bench.post(&message) else { panic!("it is new") };
    let revision = bench.state.revision;
    assert!(matches!(bench.post(&message), Ok(Posted::Repeat { number: again }) if again == number));
    assert_eq!(code(bench.post(&bench.prepare(named("Other words")))), Some("id_reused"));
    assert_eq!(bench.state.revision, revision);
}

#[test]
fn a_conversation_keeps_its_customer() {
    let mut bench = Bench::new();
    bench.customer_writes("Hello");
    let stranger = Customer { id: "cus_2".into(), attributes: Map::new() };
    let message = bench.prepare(Incoming { customer: Some(stranger), ..from_customer("It is me") });
    assert_eq!(code(bench.post(&message)), Some("customer_mismatch"));
}

#[test]
fn a_request_for_a_person_needs_no_worker() {
    let mut bench = Bench::new();
    bench.customer_writes("I want to talk to a human");
    assert_eq!(bench.escalations(), [Escalation::CustomerAsked]);
    assert_eq!(bench.replies(), [english(Notice::HandedToPerson)]);
    assert_eq!(bench.state.lease, None);
}

#[test]
fn only_mail_that_would_be_answered_counts_against_the_cap() {
    let mut bench = Bench::new();
    bench.mails_left = 1;
    let mut mail = bench.prepare(from_customer("Out of office"));
    mail.cleaned.sender = Some("someone@example.com".to_owned());
    mail.cleaned.automatic = true;
    bench.post(&mail).unwrap();
    assert_eq!((bench.mails_left, bench.state.unread().len()), (1, 0));
    mail.cleaned.automatic = false;
    bench.post(&mail).unwrap();
    bench.post(&mail).unwrap();
    assert_eq!((bench.state.unread().len(), bench.count("message.ignored")), (1, 2));
}

#[test]
fn a_message_after_a_close_opens_a_new_case() {
    let mut bench = Bench::new();
    bench.routed_to("returns", "Take it back");
    bench
        .run(|change| {
            close(change, &staff(), None);
            Ok(())
        })
        .unwrap();
    assert_eq!(bench.state.status, Status::Closed);
    bench.customer_writes("Another matter");
    assert_eq!((bench.count("case.opened"), bench.state.case.subject.as_str()), (2, "Another matter"));
    assert_eq!(bench.state.owner(), None);
}

#[test]
fn the_state_is_stored_under_its_released_names() {
    let mut bench = Bench::new();
    bench.routed_to("returns", "Take it back");
    let mut state = State::clone(&bench.state);
    state.channel_links.insert("some_channel".to_owned(), json!({"number": 7}));
    let mut stored = json!(state);
    assert_eq!(stored["owner"]["name"], stored["assignment"]["handoff"]["to"]);
    assert_eq!(stored["some_channel"]["number"], 7);
    assert_eq!(serde_json::from_value::<State>(stored.clone()).unwrap(), state);
    stored["assignment"].take();
    assert!(serde_json::from_value::<State>(stored).is_err());
}
