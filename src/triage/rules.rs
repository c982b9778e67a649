//! The desk's rules, which come before any guess.

use std::cell::LazyCell;

use serde_json::json;

use super::Input;
use crate::{
    config::Rule,
    domain::{Map, Priority},
};

/// What the rules force, each with the name of the rule that does.
#[derive(Default)]
pub(super) struct Forced<'a> {
    pub route: Option<(&'a str, &'a str)>,
    pub priority: Option<(Priority, &'a str)>,
}

pub(super) fn apply<'a>(rules: &'a [Rule], input: &Input<'_>, details: &Map) -> Forced<'a> {
    let scope = LazyCell::new(|| {
        let customer = input.customer.map_or_else(|| json!({}), |customer| json!(customer));
        let parts = [
            ("text", json!(input.text)),
            ("details", json!(details)),
            ("customer", customer),
            ("context", json!(input.context)),
        ];
        parts.into_iter().map(|(name, value)| (name.to_owned(), value)).collect::<Map>()
    });
    let mut forced = Forced::default();
    for rule in rules {
        let route = rule.route.as_deref().filter(|_| forced.route.is_none());
        let priority = rule.priority.filter(|_| forced.priority.is_none());
        // Most messages lack the detail or the key that a rule asks about, so an error only means "no".
        let fires = (route.is_some() || priority.is_some())
            && rule.matches.as_ref().is_none_or(|pattern| pattern.0.is_match(input.text))
            && rule.when.as_ref().is_none_or(|condition| condition.holds(&scope) == Ok(true));
        if fires {
            forced.route = forced.route.or(route.map(|route| (route, rule.name.as_str())));
            forced.priority = forced.priority.or(priority.map(|priority| (priority, rule.name.as_str())));
        }
    }
    forced
}
