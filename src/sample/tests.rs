//! The sample desk as configuration. The integration tests hold conversations with it.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::*;
use crate::config::{self, Settings, Source};

fn desk() -> Settings {
    let variable = |name: &str| (name == OFFICE_VARIABLE).then(|| "http://127.0.0.1:1".to_owned());
    config::load(&Source::embedded(&DESK), &variable).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn triage_has_four_routes_with_their_tools() {
    let desk = desk();
    let routes =
        desk.routes().into_iter().map(|route| (route.name.clone(), json!(desk.specialists[&route.name].tools)));
    let expected = json!({
        "account": ["get_account", "update_account"],
        "billing": ["lookup_invoice", "process_refund"],
        "general": [],
        "technical": ["check_status", "restart_service"],
    });
    assert_eq!(routes.collect::<Value>(), expected);
}

#[test]
fn no_example_is_given_twice() {
    let mut seen = HashSet::new();
    let examples = desk().routes().into_iter().flat_map(|route| route.examples);
    let repeated: Vec<_> = examples.filter(|text| !seen.insert(text.to_lowercase())).collect();
    assert_eq!(repeated, [""; 0]);
}

#[test]
fn only_a_looked_up_duplicate_may_be_refunded() {
    let desk = desk();
    let rule = desk.tools["process_refund"].allow_when.as_ref().unwrap();
    let allows = |results: Value| {
        let scope = json!({"args": {"invoice_id": "INV-1001", "amount": 49}, "results": results});
        rule.holds(scope.as_object().unwrap()).unwrap()
    };
    let found = |id, amount, duplicate| json!({"lookup_invoice": {"id": id, "amount": amount, "duplicate": duplicate}});
    assert!(allows(found("INV-1001", 49.0, true)));
    assert!(!allows(found("INV-1001", 49.0, false)));
    assert!(!allows(found("INV-1001", 48.0, true)));
    assert!(!allows(found("INV-1003", 49.0, true)));
    assert!(!allows(json!({"lookup_invoice": {"invoices": []}})));
    assert!(!allows(json!({})));
}
