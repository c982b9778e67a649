//! Stands in for every tool, on loopback. A scripted status then means just what a real endpoint's would.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::{
    Router,
    extract::{Path, State},
    http::StatusCode,
    routing::post,
};
use serde_json::{Value, json};

use super::{
    Difference,
    compare::{fits, shown, wanted},
    file::{Call, Json, Name},
};
use crate::{
    config::{Method, Settings},
    domain::Map,
};

/// What the tools are to answer in one turn.
#[derive(Default)]
struct Script {
    /// Where the turn is written.
    at: usize,
    expected: VecDeque<Call>,
    reads: BTreeMap<Name, Json>,
    /// The last call, if it failed in a way that Baton may try again.
    retryable: Option<(Call, Map)>,
    /// The first call out of line. Whatever differs after it is only its consequence.
    stray: Option<Difference>,
}

#[derive(Clone, Default)]
pub struct StandIn(Arc<Mutex<Script>>);

/// Leaves each tool its rules, bindings and effect, and no way to its real system.
pub fn redirect_tools(settings: &mut Settings, base: &str) {
    settings.mcp.clear();
    for (name, tool) in &mut settings.tools {
        if tool.mcp.take().is_some() {
            // Only its server knows the schema.
            tool.parameters.get_or_insert_with(|| json!({"type": "object", "additionalProperties": true}));
        }
        tool.effect = Some(tool.effect());
        tool.method = Method::Post;
        tool.mcp_name = None;
        tool.url = Some(format!("{base}/{name}"));
        tool.headers.clear();
        tool.body = None;
        tool.oauth = None;
    }
}

impl StandIn {
    pub fn router(&self) -> Router {
        let answer = async |State(stand_in): State<StandIn>, Path(tool): Path<String>, axum::Json(arguments)| {
            stand_in.script().answer(&tool, arguments)
        };
        Router::new().route("/{tool}", post(answer)).with_state(self.clone())
    }

    fn script(&self) -> MutexGuard<'_, Script> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn expect(&self, at: usize, calls: &[Call], reads: &BTreeMap<Name, Json>) {
        *self.script() = Script { at, expected: calls.to_vec().into(), reads: reads.clone(), ..Script::default() };
    }

    pub fn stray_call(&self) -> Option<Difference> {
        self.script().stray.take()
    }

    pub fn missing_call(&self) -> Option<Difference> {
        let call = self.script().expected.pop_front()?;
        Some(Difference::new(&call.tool, "a call was not made", wanted(&call.tool, &call.with), "no further call"))
    }
}

impl Script {
    fn answer(&mut self, tool: &str, arguments: Map) -> (StatusCode, String) {
        let is_it = |call: &Call| call.tool.get_ref() == tool && fits(&call.with, &arguments);
        let retried = self.retryable.take().filter(|(call, sent)| is_it(call) && *sent == arguments);
        if let Some(call) = self.expected.pop_front_if(|call| is_it(call)).or(retried.map(|(call, _)| call)) {
            let status = call.fails.as_ref().and_then(|status| StatusCode::from_u16(*status.get_ref()).ok());
            let usual = if status.is_some() { "" } else { "{}" };
            let answer = (status.unwrap_or(StatusCode::OK), call.returns.as_ref().map_or(usual.to_owned(), body));
            if matches!(answer.0.as_u16(), 408 | 409 | 425 | 429 | 500..) {
                self.retryable = Some((call, arguments));
            }
            return answer;
        }
        if let Some(result) = self.reads.get(tool) {
            return (StatusCode::OK, body(result));
        }
        let got = shown(tool, &arguments);
        self.stray.get_or_insert(match self.expected.front() {
            Some(call) => Difference::new(&call.tool, "another call was made", wanted(&call.tool, &call.with), got),
            None => Difference { at: self.at, what: "a call is not scripted", expected: "no further call".into(), got },
        });
        (StatusCode::BAD_REQUEST, "the scenario does not script this call".to_owned())
    }
}

/// A string goes as it is, so it can hold JSON that TOML cannot write, such as null.
fn body(Json(value): &Json) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
