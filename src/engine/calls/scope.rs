//! What a tool's rules and texts can read.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use crate::{
    config::ToolSettings,
    domain::{ActionTaken, CallOrigin, CallResult, Entry, Item, Map, OpenCall, USUAL_LANGUAGE},
    engine::{change::Change, error::Halt},
};

fn reads_results(tool: &ToolSettings) -> bool {
    tool.reads("results") || tool.reads("all_results")
}

/// For a call of the present run.
pub fn of_new_call(
    change: &Change<'_>,
    tool: &ToolSettings,
    arguments: &Map,
    origin: &CallOrigin,
) -> Result<Map, Halt> {
    let mut entries = Vec::new();
    if reads_results(tool) {
        entries = change.journal()?;
        // The start of a long run is forgotten, but its rules must still see what was looked up there.
        if let Some(first) = entries.first().filter(|first| !first.opens_run()) {
            entries.splice(..0, change.results_before(first.number)?);
        }
    }
    Ok(scope(change, tool, arguments, origin, &entries))
}

/// For a call that has waited. Its run may be over.
pub fn of_open_call(change: &Change<'_>, tool: &ToolSettings, call: &OpenCall) -> Result<Map, Halt> {
    let mut entries = Vec::new();
    if reads_results(tool) {
        // Format 1 did not note the length, and a run writes nothing more while its call waits.
        entries.extend(change.results_before(call.journal_length.unwrap_or(change.stored_journal_length()))?);
    }
    Ok(scope(change, tool, &call.action.arguments, &call.origin, &entries))
}

/// `results` has each tool's latest result in the run that made the call, and `all_results` its latest for each set of
/// arguments, oldest first.
fn scope(change: &Change<'_>, tool: &ToolSettings, arguments: &Map, origin: &CallOrigin, entries: &[&Entry]) -> Map {
    let mut by_tool: BTreeMap<&String, Vec<&CallResult>> = BTreeMap::new();
    for entry in entries.iter().filter(|entry| entry.consulted == origin.consulted) {
        if let Item::Result(result) = &entry.item
            && result.of_a_tool().is_some()
        {
            by_tool.entry(&result.tool).or_default().push(result);
        }
    }
    let state = change.state();
    let mut scope = state.bind_scope();
    let latest = by_tool.iter().map(|(tool, results)| (*tool, parsed(results.last().copied())));
    scope.insert("results".to_owned(), latest.collect());
    if tool.reads("all_results") {
        scope
            .insert("all_results".to_owned(), by_tool.iter().map(|(tool, all)| (*tool, latest_of_each(all))).collect());
    }
    if tool.reads("actions") {
        scope.insert("actions".to_owned(), state.case.actions.iter().filter_map(ActionTaken::as_done).collect());
    }
    scope.insert("args".to_owned(), json!(arguments));
    scope.insert("language".to_owned(), state.language.as_deref().unwrap_or(USUAL_LANGUAGE).into());
    scope.insert("now".to_owned(), json!(change.now()));
    scope
}

fn parsed(result: Option<&CallResult>) -> Value {
    result.and_then(CallResult::of_a_tool).map(|value| value.parse()).unwrap_or_default()
}

fn latest_of_each(results: &[&CallResult]) -> Value {
    let mut seen = HashSet::new();
    let mut latest: Vec<_> = results.iter().rev().filter(|result| seen.insert(result.call_signature())).collect();
    latest.reverse();
    latest.into_iter().map(|result| parsed(Some(result))).collect()
}
