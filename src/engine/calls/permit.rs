//! Whether a call may be made: its tool's schema and rules, and the customer's consent.

use std::collections::BTreeMap;

use serde_json::json;

use crate::{
    config::ToolSettings,
    domain::{Action, CallFault, CallOrigin, Effect, Entry, FaultKind, Item, Map, OpenCall, State, too_deep},
    engine::{change::Change, error::Halt},
    specialist::Consent,
    tools::ToolDefinition,
};

/// A call as a procedure or a model proposed it.
pub struct Proposal {
    pub specialist: String,
    pub origin: CallOrigin,
    pub tool: String,
    pub arguments: Map,
    pub read_only: bool,
    pub consent: Consent,
    /// What the customer would be told that it is about.
    pub subject: Option<String>,
}

/// A call that the rules allow.
pub struct Permit<'a> {
    pub tool: &'a ToolSettings,
    /// As they would be sent.
    pub arguments: Map,
    /// Why a person must approve it first, if one must.
    pub approval_reason: Option<String>,
}

/// The inner `Err` says why the call may not be made.
pub fn check<'a>(change: &Change<'a>, proposal: &Proposal) -> Result<Result<Permit<'a>, CallFault>, Halt> {
    let Some(tool) = change.setup().tools.get(&proposal.tool) else {
        return Ok(Err(FaultKind::Invalid.because("There is no such tool.")));
    };
    let arguments = match arguments_to_send(change.state(), tool, proposal) {
        Ok(arguments) => arguments,
        Err(fault) => return Ok(Err(fault)),
    };
    let tool = &tool.settings;
    let mut entries = Vec::new();
    if tool.rules_read_results() {
        entries = change.journal()?;
        // The start of a long run is forgotten, but its rules must still see what was looked up there.
        if let Some(first) = entries.first().filter(|first| !first.opens_run()) {
            entries.splice(..0, change.results_before(first.number)?);
        }
    }
    let scope = rule_scope(change.state(), &arguments, &proposal.origin, &entries);
    Ok(require_allowed(tool, &scope).map(|()| Permit {
        tool,
        arguments,
        approval_reason: approval_reason(tool, &scope),
    }))
}

/// Checks a call that has waited for approval against the desk and the conversation as they are now. The inner `Ok` is
/// its tool's present name.
pub fn check_again(change: &Change<'_>, call: &OpenCall) -> Result<Result<String, CallFault>, Halt> {
    let Action { tool: name, arguments, bound, effect, .. } = &call.action;
    let refused = |why: &str| Ok(Err(FaultKind::Refused.because(why)));
    let Some(tool) = change.settings().present_name_of(name).and_then(|name| change.setup().tools.get(name)) else {
        return refused("The tool is no longer configured.");
    };
    let is_alike = tool.settings.bind.keys().eq(bound) && tool.settings.effect() == *effect;
    if !is_alike || tool.validate(arguments.clone()).is_err() {
        return refused("The tool has been changed, and no longer takes these arguments.");
    }
    let mut entries = Vec::new();
    if tool.settings.rules_read_results() {
        // Format 1 did not note the length, and a run writes nothing more while its call waits.
        let journal_length = call.journal_length.unwrap_or(change.stored_journal_length());
        entries.extend(change.results_before(journal_length)?);
    }
    let scope = rule_scope(change.state(), arguments, &call.origin, &entries);
    Ok(require_allowed(&tool.settings, &scope).map(|()| tool.name.clone()))
}

fn arguments_to_send(state: &State, tool: &ToolDefinition, proposal: &Proposal) -> Result<Map, CallFault> {
    let is_write = tool.settings.effect() == Effect::Write;
    if proposal.read_only && is_write {
        return Err(FaultKind::Refused.because("This work is read-only."));
    }
    if proposal.arguments.values().any(too_deep) {
        return Err(FaultKind::Invalid.because("The arguments are nested too deeply."));
    }
    let mut arguments = tool.validate(proposal.arguments.clone()).map_err(|error| FaultKind::Invalid.because(error))?;
    let bound = tool.settings.bound_values(&state.bind_scope());
    if let Some((_, source)) = tool.settings.bind.iter().find(|(name, _)| !bound.contains_key(*name)) {
        return Err(FaultKind::NoIdentity.because(format!("It needs `{source}`, which this conversation lacks.")));
    }
    arguments.extend(bound);
    if is_write && !proposal.consent.allows(&tool.name, &arguments) {
        return Err(FaultKind::Unconfirmed.because("Not carried out: the customer has not agreed to it."));
    }
    Ok(arguments)
}

/// What a rule can read. `results` is each tool's latest result in the run that made the call.
fn rule_scope(state: &State, arguments: &Map, origin: &CallOrigin, entries: &[&Entry]) -> Map {
    let mut latest = BTreeMap::new();
    for entry in entries.iter().filter(|entry| entry.consulted == origin.consulted) {
        if let Item::Result(result) = &entry.item
            && let Some(value) = result.of_a_tool()
        {
            latest.insert(&result.tool, value);
        }
    }
    let results: Map = latest.into_iter().map(|(tool, value)| (tool.clone(), value.parse())).collect();
    let mut scope = state.bind_scope();
    scope.insert("args".to_owned(), json!(arguments));
    scope.insert("results".to_owned(), results.into());
    scope
}

fn require_allowed(tool: &ToolSettings, scope: &Map) -> Result<(), CallFault> {
    let Some(rule) = &tool.allow_when else { return Ok(()) };
    match rule.holds(scope) {
        Ok(true) => Ok(()),
        Ok(false) => Err(FaultKind::Refused.because(format!("It is allowed only when `{rule}`."))),
        Err(error) => Err(FaultKind::Refused.because(format!("Its rule could not be evaluated: {error}"))),
    }
}

fn approval_reason(tool: &ToolSettings, scope: &Map) -> Option<String> {
    let rule = tool.approve_when.as_ref()?;
    match rule.holds(scope) {
        Ok(holds) => holds.then(|| format!("`{rule}` holds.")),
        Err(error) => Some(format!("The rule could not be evaluated: {error}")),
    }
}
