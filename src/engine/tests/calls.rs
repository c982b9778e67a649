use std::time::Duration;

use serde_json::json;

use super::bench::{Bench, Pending, code, english, staff, write_in};
use crate::{
    domain::{ActionState, ApprovalId, Escalation, Notice, Status},
    engine::commands::{
        decisions::{self, ApprovalChoice},
        timers,
    },
    tools::CallError,
};

fn model_refunds(bench: &mut Bench, amount: u32) -> Option<Pending> {
    let thinking = bench.routed_to("billing", "Refund ORD-7");
    bench.model_calls(thinking, "refund", json!({"order": "ORD-7", "amount": amount}))
}

fn timed_out() -> Result<serde_json::Value, CallError> {
    Err(CallError::Unknown { message: "no answer".to_owned() })
}

fn pending_approval(bench: &Bench) -> ApprovalId {
    bench.state.pending_approvals().next().unwrap().id.clone()
}

#[test]
fn a_write_is_in_the_ledger_before_it_is_sent() {
    let mut bench = Bench::new();
    let write = model_refunds(&mut bench, 10);
    let id = &write_in(&write).unwrap().id;
    assert_eq!(bench.actions[id].state, ActionState::Started);
    assert_eq!(bench.once_keys.values().collect::<Vec<_>>(), [id]);
}

#[test]
fn the_same_write_reuses_its_result_and_a_different_one_goes_to_people() {
    let mut bench = Bench::new();
    let write = model_refunds(&mut bench, 10);
    let thinking = bench.tool_answers(write, Ok(json!({"refunded": true})));
    let thinking = bench.model_calls(thinking, "refund", json!({"order": "ORD-7", "amount": 10.0}));
    assert_eq!(bench.count("action.repeated"), 1);
    assert!(bench.model_calls(thinking, "refund", json!({"order": "ord-7", "amount": 20})).is_none());
    assert_eq!((bench.count("action.started"), bench.escalations()), (1, vec![Escalation::ConflictingAction]));
}

#[test]
fn a_rule_stops_a_write() {
    let mut bench = Bench::new();
    assert!(write_in(&model_refunds(&mut bench, 5_000)).is_none());
    assert_eq!((bench.count("action.refused"), bench.actions.len()), (1, 0));
}

#[test]
fn a_write_that_failed_frees_its_key() {
    let mut bench = Bench::new();
    let write = model_refunds(&mut bench, 10);
    bench.tool_answers(write, Err(CallError::failed("no such order")));
    assert!(bench.once_keys.is_empty());
}

#[test]
fn only_an_idempotent_write_is_sent_again() {
    let mut bench = Bench::new();
    let first = model_refunds(&mut bench, 10);
    let id = write_in(&first).unwrap().id.clone();
    let second = bench.tool_answers(first, timed_out());
    assert_eq!(write_in(&second).unwrap().id, id);

    let thinking = bench.tool_answers(second, Ok(json!({})));
    let letter = bench.model_calls(thinking, "send_letter", json!({"text": "Sorry"}));
    let id = write_in(&letter).unwrap().id.clone();
    assert!(bench.tool_answers(letter, timed_out()).is_none());
    assert_eq!(
        (bench.actions[&id].state, bench.escalations()),
        (ActionState::Unknown, vec![Escalation::UnknownOutcome])
    );

    let settle = |bench: &mut Bench| bench.run(|change| decisions::settle(change, &id, true, &staff(), None));
    assert_eq!(settle(&mut bench).unwrap().state, ActionState::Succeeded);
    assert_eq!(code(settle(&mut bench)), Some("not_unknown"));
}

#[test]
fn a_writes_answer_is_recorded_after_a_takeover() {
    let mut bench = Bench::new();
    let write = model_refunds(&mut bench, 10);
    let id = write_in(&write).unwrap().id.clone();
    bench.staff_replies("I will take this");
    assert!(bench.tool_answers(write, Ok(json!({}))).is_none());
    assert_eq!(bench.actions[&id].state, ActionState::Succeeded);
    assert_eq!(bench.replies(), [""; 0]);
}

#[test]
fn an_answer_after_the_lease_is_lost_is_only_evidence() {
    let mut bench = Bench::new();
    let write = model_refunds(&mut bench, 10);
    let id = write_in(&write).unwrap().id.clone();
    bench.run(|change| timers::reclaim(change, &"node".into())).unwrap();
    assert!(bench.tool_answers(write, Ok(json!("paid"))).is_none());
    let action = &bench.actions[&id];
    assert_eq!((action.state, action.late_answer.as_ref().unwrap().text.as_str()), (ActionState::Started, "paid"));
}

#[test]
fn a_held_write_is_sent_once_it_is_approved() {
    let mut bench = Bench::new();
    assert!(model_refunds(&mut bench, 500).is_none());
    assert_eq!(bench.state.status, Status::WaitingForApproval);
    let id = pending_approval(&bench);
    let approve =
        |bench: &mut Bench| bench.run(|change| decisions::decide(change, &id, ApprovalChoice::Approve, &staff(), None));
    approve(&mut bench).unwrap().unwrap();
    assert_eq!(code(approve(&mut bench)), Some("not_pending"));
    assert_eq!(write_in(&bench.work()).unwrap().arguments["amount"], 500);
}

fn about_the_refund(notice: Notice) -> String {
    english(notice).replace("{subject}", "refund (ORD-7, 500)")
}

#[test]
fn an_approval_runs_out_and_the_customer_is_told() {
    let mut bench = Bench::new();
    model_refunds(&mut bench, 500);
    bench.pass(Duration::from_mins(30));
    assert_eq!(bench.replies(), [Notice::WaitingForApproval, Notice::ApprovalExpired].map(about_the_refund));
    assert!(bench.state.calls.is_empty() && bench.actions.is_empty());
}

#[test]
fn a_rejection_is_not_announced_over_a_person() {
    let mut bench = Bench::new();
    model_refunds(&mut bench, 500);
    bench.staff_replies("Let me check");
    let id = pending_approval(&bench);
    bench.run(|change| decisions::decide(change, &id, ApprovalChoice::Reject, &staff(), None)).unwrap().unwrap();
    assert_eq!(bench.replies(), [about_the_refund(Notice::WaitingForApproval)]);
    assert_eq!(bench.state.status, Status::WaitingForOwner);
}
