//! Whether a call may be made: its tool's schema and rules, and the customer's consent.

use std::collections::BTreeMap;

use serde_json::json;

use super::draft::{Draft, Drafted};
use crate::{
    config::ToolSettings,
    domain::{Action, CallFault, Caller, Effect, Entry, FaultKind, Item, Map, OpenCall, too_deep},
    specialist::Consent,
    tools::Tool,
};

/// A call as a procedure or a model proposed it.
pub(super) struct Proposal {
    pub specialist: String,
    pub caller: Caller,
    pub tool: String,
    pub arguments: Map,
    pub read_only: bool,
    pub consent: Consent,
}

/// A call that the rules allow.
pub(super) struct Permit {
    /// As they would be sent.
    pub arguments: Map,
    /// Why a person must approve it first, if one must.
    pub approval_reason: Option<String>,
}

fn allowed(tool: &ToolSettings, scope: &Map) -> Result<(), CallFault> {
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

impl Draft<'_> {
    pub(super) fn permit(&self, tool: &Tool, proposal: &Proposal) -> Drafted<Result<Permit, CallFault>> {
        let arguments = match self.arguments_to_send(tool, proposal) {
            Ok(arguments) => arguments,
            Err(fault) => return Ok(Err(fault)),
        };
        let mut entries = Vec::new();
        if tool.settings.rules_read_results() {
            entries = self.journal()?;
            if let Some(first) = entries.first().filter(|first| !first.opens_run()) {
                entries.splice(..0, self.results_before(first.number)?);
            }
        }
        let scope = self.rule_scope(&arguments, &proposal.caller, &entries);
        let approval_reason = approval_reason(&tool.settings, &scope);
        Ok(allowed(&tool.settings, &scope).map(|()| Permit { arguments, approval_reason }))
    }

    fn arguments_to_send(&self, tool: &Tool, proposal: &Proposal) -> Result<Map, CallFault> {
        let writes = tool.settings.effect() == Effect::Write;
        if proposal.read_only && writes {
            return Err(FaultKind::Refused.because("This work is read-only."));
        }
        if proposal.arguments.values().any(too_deep) {
            return Err(FaultKind::Invalid.because("The arguments are nested too deeply."));
        }
        let mut arguments =
            tool.validate(proposal.arguments.clone()).map_err(|error| FaultKind::Invalid.because(error))?;
        let bound = tool.settings.bound_values(&self.state.bind_scope());
        if let Some((_, source)) = tool.settings.bind.iter().find(|(name, _)| !bound.contains_key(*name)) {
            return Err(FaultKind::NoIdentity.because(format!("It needs `{source}`, which this conversation lacks.")));
        }
        arguments.extend(bound);
        if writes && !proposal.consent.allows(&tool.name, &arguments) {
            return Err(FaultKind::Unconfirmed.because("Not carried out: the customer has not agreed to it."));
        }
        Ok(arguments)
    }

    /// Holds a call that has waited for approval to the desk and the conversation as they are now. `Ok` is its tool's
    /// present name.
    pub(super) fn still_permitted(&self, call: &OpenCall) -> Drafted<Result<String, CallFault>> {
        let Action { tool: name, arguments, bound, effect, .. } = &call.action;
        let refused = |why: &str| Ok(Err(FaultKind::Refused.because(why)));
        let Some(tool) = self.settings.present_name_of(name).and_then(|name| self.desk.tools.get(name)) else {
            return refused("The tool is no longer configured.");
        };
        let alike = tool.settings.bind.keys().eq(bound) && tool.settings.effect() == *effect;
        if !alike || tool.validate(arguments.clone()).is_err() {
            return refused("The tool has been changed, and no longer takes these arguments.");
        }
        let mut entries = Vec::new();
        if tool.settings.rules_read_results() {
            // Format 1 did not note it, and a run writes nothing more while its call waits.
            entries.extend(self.results_before(call.journal_length.unwrap_or(self.stored_journal_length()))?);
        }
        let scope = self.rule_scope(arguments, &call.caller, &entries);
        Ok(allowed(&tool.settings, &scope).map(|()| tool.name.clone()))
    }

    /// `results` is each tool's latest result among the caller's own `entries`.
    fn rule_scope(&self, arguments: &Map, caller: &Caller, entries: &[&Entry]) -> Map {
        let mut latest = BTreeMap::new();
        for entry in entries.iter().filter(|entry| entry.consulted == caller.consulted) {
            if let Item::Result(result) = &entry.item {
                latest.extend(result.of_a_tool().map(|value| (&result.tool, value)));
            }
        }
        let results: Map = latest.into_iter().map(|(tool, value)| (tool.clone(), value.parse())).collect();
        let mut scope = self.state.bind_scope();
        scope.insert("args".to_owned(), json!(arguments));
        scope.insert("results".to_owned(), results.into());
        scope
    }
}
