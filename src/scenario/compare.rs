//! What a turn should have led to, against what it did.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use toml::Spanned;

use super::file::{Json, NOBODY, Name, Turn};
use crate::domain::{Happened, Map, Role, State};

pub struct Difference {
    /// The offset of the expectation in its file.
    pub at: usize,
    pub what: &'static str,
    pub expected: String,
    pub got: String,
}

impl Difference {
    pub fn new<T>(at: &Spanned<T>, what: &'static str, expected: impl ToString, got: impl ToString) -> Difference {
        Difference { at: at.span().start, what, expected: expected.to_string(), got: got.to_string() }
    }
}

/// Arguments that `with` does not name may be anything.
pub fn fits(with: &BTreeMap<Name, Json>, arguments: &Map) -> bool {
    with.iter().all(|(name, value)| arguments.get(name.get_ref()).is_some_and(|sent| same(&value.0, sent)))
}

/// 49 is 49.0, at any depth.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(name, a)| b.get(name).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}

pub fn shown(tool: &str, arguments: &Map) -> String {
    let mut pairs: Vec<_> = arguments.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    pairs.sort();
    format!("{tool}({})", pairs.join(", "))
}

pub fn wanted(tool: &Name, with: &BTreeMap<Name, Json>) -> String {
    shown(tool.get_ref(), &with.iter().map(|(name, value)| (name.get_ref().clone(), value.0.clone())).collect())
}

/// What one turn's events say.
#[derive(Default)]
struct Seen<'a> {
    replies: Vec<&'a str>,
    /// The labels of the last reply's buttons.
    choices: Vec<&'a str>,
    handoffs: Vec<&'a str>,
    procedures: Vec<&'a str>,
    refused: Vec<&'a str>,
}

impl<'a> Seen<'a> {
    fn of(events: &'a [Happened]) -> Seen<'a> {
        let mut seen = Seen::default();
        for event in events {
            match event {
                Happened::MessageCreated(said) if said.role == Role::Assistant => {
                    seen.replies.push(&said.text);
                    seen.choices = said.choices.iter().map(|choice| choice.label.as_str()).collect();
                }
                Happened::HandoffCreated(handoff) => seen.handoffs.push(&handoff.to),
                Happened::ProcedureStarted { procedure, .. } => seen.procedures.push(procedure),
                Happened::ActionRefused { tool, .. } => seen.refused.push(tool),
                _ => {}
            }
        }
        seen
    }
}

fn listed(items: &[impl AsRef<str>]) -> String {
    let items: Vec<_> = items.iter().map(AsRef::as_ref).collect();
    if items.is_empty() { "none".to_owned() } else { items.join(", ") }
}

fn equal<T: serde::Serialize>(what: &'static str, expected: &Option<Spanned<T>>, got: Value) -> Option<Difference> {
    let expected = expected.as_ref()?;
    (json!(expected.get_ref()) != got).then(|| Difference::new(expected, what, json!(expected.get_ref()), got))
}

fn among(what: &'static str, expected: &Option<Name>, got: &[&str]) -> Option<Difference> {
    let name = expected.as_ref().filter(|name| !got.contains(&name.get_ref().as_str()))?;
    Some(Difference::new(name, what, name.get_ref(), listed(got)))
}

/// All but the calls, which the stand-in sees.
pub fn differences(turn: &Turn, events: &[Happened], state: &State) -> Vec<Difference> {
    let seen = Seen::of(events);
    let open = state.open_requests.iter().map(|request| request.category.as_deref().unwrap_or(NOBODY));
    let held = turn.held.as_ref().and_then(|held| {
        let mut pending = state.pending_approvals();
        let found = pending.any(|call| call.tool == *held.tool.get_ref() && fits(&held.with, &call.arguments));
        let got: Vec<_> = state.pending_approvals().map(|call| shown(&call.tool, &call.arguments)).collect();
        (!found).then(|| Difference::new(&held.tool, "held", wanted(&held.tool, &held.with), listed(&got)))
    });
    let found = [
        equal("owner", &turn.owner, state.owner_name().unwrap_or(NOBODY).into()),
        equal("customer", &turn.customer, state.customer.as_ref().map_or(json!(NOBODY), |customer| json!(customer.id))),
        equal("choices", &turn.choices, json!(seen.choices)),
        equal("status", &turn.status, json!(state.status)),
        equal("priority", &turn.priority, json!(state.priority)),
        equal("handoffs", &turn.handoffs, json!(seen.handoffs)),
        equal("open_requests", &turn.open_requests, open.collect()),
        among("procedure", &turn.procedure, &seen.procedures),
        among("refused", &turn.refused, &seen.refused),
        held,
    ];
    let mut found: Vec<_> = found.into_iter().flatten().collect();
    let reply = seen.replies.join("\n\n");
    let texts = [("reply_has", &turn.reply_has, "with"), ("reply_lacks", &turn.reply_lacks, "without")];
    for (what, phrases, relation) in texts {
        let Some(phrases) = phrases else { continue };
        let is_wrong = |phrase: &&String| reply.to_lowercase().contains(&phrase.to_lowercase()) != (relation == "with");
        let wrong = phrases.get_ref().each().iter().filter(is_wrong);
        found.extend(
            wrong.map(|phrase| Difference::new(phrases, what, format!("a reply {relation} {phrase:?}"), json!(reply))),
        );
    }
    found
}
