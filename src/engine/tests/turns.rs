use std::time::Duration;

use serde_json::json;

use super::bench::{Bench, english, write_in};
use crate::{
    domain::{Escalation, Notice, Status},
    engine::{Task, commands::timers},
};

#[test]
fn triage_asks_once_and_then_gives_up() {
    let mut bench = Bench::new();
    for text in ["The thing", "You know, the thing"] {
        bench.customer_writes(text);
        let triage = bench.work();
        assert!(bench.triage_chooses(triage, None).is_none());
    }
    assert_eq!(bench.replies(), [english(Notice::Clarify), english(Notice::HandedToPerson)]);
    assert_eq!(bench.escalations(), [Escalation::TriageUnsure]);
}

#[test]
fn a_procedure_writes_only_after_a_yes() {
    let mut bench = Bench::new();
    assert!(bench.routed_to("returns", "Take it back").is_none());
    bench.customer_writes("ORD-7");
    assert!(bench.work().is_none());
    bench.customer_writes("yes");
    let write = bench.work();
    assert_eq!(
        json!(write_in(&write).unwrap().arguments),
        json!({"amount": 10, "order": "ORD-7", "customer_id": "cus_1"})
    );
    assert!(bench.tool_answers(write, Ok(json!({}))).is_none());
    assert_eq!(bench.replies(), ["Which order?", "Shall I refund ORD-7?", "Refunded."]);
    assert_eq!((bench.state.status, &bench.state.lease), (Status::Resolved, &None));
}

#[test]
fn a_message_that_comes_before_the_write_is_read_first() {
    let mut bench = Bench::new();
    let thinking = bench.routed_to("billing", "Refund ORD-7");
    bench.customer_writes("No, wait");
    let next = bench.model_calls(thinking, "refund", json!({"order": "ORD-7", "amount": 10}));
    assert!(matches!(next.unwrap().task, Task::Think { .. }));
    assert!(bench.actions.is_empty());
}

#[test]
fn a_turn_past_its_deadline_goes_to_people() {
    let mut bench = Bench::new();
    bench.routed_to("billing", "I was charged twice");
    bench.pass(Duration::from_secs(59));
    assert_eq!(bench.state.status, Status::Working);
    bench.pass(Duration::from_secs(1));
    assert_eq!(bench.escalations(), [Escalation::Deadline]);
}

#[test]
fn a_model_that_is_down_is_not_asked() {
    let mut bench = Bench::new();
    bench.models_up.clear();
    assert!(bench.routed_to("billing", "I was charged twice").is_none());
    assert_eq!(bench.escalations(), [Escalation::Blocked]);
}

#[test]
fn work_that_keeps_killing_its_process_goes_to_people() {
    let mut bench = Bench::new();
    bench.customer_writes("I was charged twice");
    for _ in 0..5 {
        bench.run(|change| timers::reclaim(change, &"node".into())).unwrap();
    }
    assert_eq!(bench.escalations(), []);
    bench.run(|change| timers::reclaim(change, &"node".into())).unwrap();
    assert_eq!(bench.escalations(), [Escalation::KeptFailing]);
}
