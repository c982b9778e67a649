use std::time::Duration;

use serde_json::json;

use super::bench::{Bench, code, from_customer, staff};
use crate::{
    domain::{Escalation, Report, Status},
    engine::{
        Actor,
        commands::{
            owners::{self, HandoffRequest},
            prepared::Incoming,
        },
    },
};

fn courier() -> Actor {
    Actor { specialist: Some("courier".to_owned()), ..Actor::named("courier") }
}

#[test]
fn a_packet_has_only_the_forwarded_context() {
    let mut bench = Bench::new();
    let context = serde_json::from_value(json!({"plan": "pro", "risk": "high"})).unwrap();
    bench.post(&bench.prepare(Incoming { context, ..from_customer("I was charged twice") })).unwrap();
    let triage = bench.work();
    bench.triage_chooses(triage, Some("billing"));
    let handoff = &bench.state.assignment().unwrap().handoff;
    assert_eq!(json!(handoff.packet.context), json!({"plan": "pro"}));
    assert_eq!(handoff.withheld_keys, ["risk"]);
}

#[test]
fn a_models_answer_is_dropped_after_a_takeover() {
    let mut bench = Bench::new();
    let thinking = bench.routed_to("billing", "I was charged twice");
    bench.staff_replies("I will look into it");
    assert!(bench.model_calls(thinking, "finish", json!({"status": "complete", "reply": "Done"})).is_none());
    assert_eq!(bench.replies(), [""; 0]);
    assert_eq!(bench.escalations(), [Escalation::Takeover]);
}

#[test]
fn a_circle_of_handoffs_ends_with_people() {
    let mut bench = Bench::new();
    let billing = bench.routed_to("billing", "Something is wrong");
    let technical = bench.model_calls(billing, "handoff_to_technical", json!({"message": "Yours"}));
    assert_eq!(bench.state.owner_name(), Some("technical"));
    bench.model_calls(technical, "handoff_to_billing", json!({"message": "No, yours"}));
    assert_eq!(bench.escalations(), [Escalation::HandoffLoop]);
}

#[test]
fn an_offer_that_runs_out_goes_to_the_fallback() {
    let mut bench = Bench::new();
    bench.routed_to("courier", "Where is my parcel?");
    let offer = bench.state.handoff_id().unwrap().clone();
    bench.pass(Duration::from_secs(9));
    assert_eq!(bench.state.status, Status::WaitingForOwner);
    bench.pass(Duration::from_secs(1));
    assert_eq!(bench.state.owner_name(), Some("technical"));
    let too_late = bench.run(|change| owners::answer_offer(change, &offer, true, &courier(), None));
    assert_eq!(code(too_late), Some("not_offered"));
}

#[test]
fn only_the_owner_reports() {
    let mut bench = Bench::new();
    bench.routed_to("returns", "Take it back");
    let report = Report { reply: Some("It left today.".to_owned()), ..Report::default() };
    assert_eq!(code(bench.run(|change| owners::report(change, None, &report, &courier()))), Some("not_owner"));
    let request = HandoffRequest { to: "courier".to_owned(), ..HandoffRequest::default() };
    bench.run(|change| owners::hand_off(change, &request, &staff())).unwrap();
    bench.run(|change| owners::report(change, None, &report, &courier())).unwrap();
    assert_eq!(bench.state.status, Status::Resolved);
}

#[test]
fn a_handoff_from_a_stale_screen_is_refused() {
    let mut bench = Bench::new();
    bench.customer_writes("Hello");
    let actor = staff().having_seen(Some(bench.state.version));
    bench.customer_writes("Are you there?");
    let request = HandoffRequest { to: "billing".to_owned(), ..HandoffRequest::default() };
    let handed = bench.run(|change| actor.run(change, |change| owners::hand_off(change, &request, &actor)));
    assert_eq!(code(handed), Some("stale_version"));
}

#[test]
fn idleness_frees_a_worker_but_never_a_person() {
    let mut bench = Bench::new();
    bench.routed_to("returns", "Take it back");
    bench.pass(Duration::from_hours(1));
    assert_eq!(bench.state.owner(), None);
    bench.staff_replies("Can I help?");
    bench.pass(Duration::from_hours(100));
    assert!(bench.state.is_with_people());
}
