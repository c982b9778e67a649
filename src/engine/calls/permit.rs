//! Whether a call may be made: its tool's schema and rules, and the customer's consent.

use serde_json::Value;

use crate::{
    config::ToolSettings,
    domain::{Action, CallFault, CallOrigin, CallToConfirm, Effect, FaultKind, Map, OpenCall, Speaker, too_deep},
    engine::{
        calls::{
            holding::{self, HoldReason},
            scope,
        },
        change::Change,
        error::Halt,
    },
    specialist::Consent,
    tools::ToolDefinition,
};

const LONGEST_SHOWN_ARGUMENT: usize = 200;

/// A call as a procedure or a model proposed it.
pub struct Proposal {
    pub speaker: Speaker,
    pub origin: CallOrigin,
    pub tool: String,
    pub arguments: Map,
    pub is_a_models: bool,
    pub read_only: bool,
    pub consent: Consent,
    pub agreed_call: Option<CallToConfirm>,
    /// What the customer would be told that it is about.
    pub subject: Option<String>,
}

/// A call that the rules allow.
pub struct Permit<'a> {
    pub tool: &'a ToolSettings,
    /// As they would be sent.
    pub arguments: Map,
    /// What the customer must say yes to first, if anything.
    pub to_confirm: Option<CallToConfirm>,
    /// Why a person must approve it first, if one must.
    pub approval_reason: Option<HoldReason>,
}

/// The inner `Err` says why the call may not be made.
pub fn check<'a>(change: &Change<'a>, proposal: &Proposal) -> Result<Result<Permit<'a>, CallFault>, Halt> {
    let Some(definition) = change.setup().tools.get(&proposal.tool) else {
        return Ok(Err(FaultKind::Invalid.because("There is no such tool.")));
    };
    let arguments = match arguments_to_send(change, definition, proposal) {
        Ok(arguments) => arguments,
        Err(fault) => return Ok(Err(fault)),
    };
    let tool = &definition.settings;
    let scope = scope::of_new_call(change, tool, &arguments, &proposal.origin)?;
    let to_confirm =
        require_allowed(tool, &scope).and_then(|()| to_confirm(change, tool, proposal, &arguments, &scope));
    Ok(to_confirm.map(|to_confirm| Permit {
        tool,
        arguments,
        to_confirm,
        approval_reason: holding::reason(change, &proposal.speaker, definition, &proposal.arguments, &scope),
    }))
}

/// `None` if the tool has no question, or the customer has just said yes to this very one.
fn to_confirm(
    change: &Change<'_>,
    tool: &ToolSettings,
    proposal: &Proposal,
    arguments: &Map,
    scope: &Map,
) -> Result<Option<CallToConfirm>, CallFault> {
    let Some(question) = &tool.confirm else { return Ok(None) };
    if proposal.origin.consulted.is_some() {
        return Err(
            FaultKind::Unconfirmed.because("It needs the customer's yes, and a consulted specialist cannot ask.")
        );
    }
    let question = question.get(change.state().language.as_deref()).render(scope);
    let question = question.and_then(|text| if text.is_empty() { Err("it is blank".to_owned()) } else { Ok(text) });
    let question = question.map_err(|error| {
        FaultKind::Refused
            .because(format!("Its question could not be worded, so look up what that reads first: {error}"))
    })?;
    if proposal.is_a_models && arguments.values().any(|value| could_pose_as_the_question(value, &question)) {
        return Err(FaultKind::Invalid.because(format!(
            "A text that the customer is asked to confirm must be one line of at most {LONGEST_SHOWN_ARGUMENT} \
             characters, with no question mark."
        )));
    }
    let (call_id, tool) = (proposal.origin.call_id.clone(), proposal.tool.clone());
    let call = CallToConfirm { call_id, tool, arguments: arguments.clone(), question };
    Ok(Some(call).filter(|call| !proposal.agreed_call.as_ref().is_some_and(|agreed| agreed.is_same_as(call))))
}

/// Whether the question shows a text of this argument that could bury it, or pass for another question.
fn could_pose_as_the_question(argument: &Value, question: &str) -> bool {
    match argument {
        Value::String(text) => {
            let breaks_out = |c: char| c.is_control() || "?？\u{2028}\u{2029}".contains(c);
            question.contains(text.trim())
                && (text.trim().contains(breaks_out) || text.chars().count() > LONGEST_SHOWN_ARGUMENT)
        }
        Value::Array(items) => items.iter().any(|item| could_pose_as_the_question(item, question)),
        Value::Object(fields) => fields.values().any(|field| could_pose_as_the_question(field, question)),
        _ => false,
    }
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
    let scope = scope::of_open_call(change, &tool.settings, call)?;
    Ok(require_allowed(&tool.settings, &scope).map(|()| tool.name.clone()))
}

fn arguments_to_send(change: &Change<'_>, tool: &ToolDefinition, proposal: &Proposal) -> Result<Map, CallFault> {
    // Sending a code, or checking one, changes nothing that the customer would have to agree to.
    let is_write = tool.settings.effect() == Effect::Write && !change.settings().signs_in_with(&tool.name);
    if proposal.read_only && is_write {
        return Err(FaultKind::Refused.because("This work is read-only."));
    }
    if proposal.arguments.values().any(too_deep) {
        return Err(FaultKind::Invalid.because("The arguments are nested too deeply."));
    }
    let mut arguments = tool.validate(proposal.arguments.clone()).map_err(|error| FaultKind::Invalid.because(error))?;
    let bound = tool.settings.bound_values(&change.state().bind_scope());
    if let Some((_, source)) = tool.settings.bind.iter().find(|(name, _)| !bound.contains_key(*name)) {
        return Err(FaultKind::NoIdentity.because(format!("It needs `{source}`, which this conversation lacks.")));
    }
    arguments.extend(bound);
    // A tool with its own question needs a yes to that instead.
    if is_write && tool.settings.confirm.is_none() && !proposal.consent.allows(&tool.name, &arguments) {
        return Err(FaultKind::Unconfirmed.because("Not carried out: the customer has not agreed to it."));
    }
    Ok(arguments)
}

fn require_allowed(tool: &ToolSettings, scope: &Map) -> Result<(), CallFault> {
    let Some(rule) = &tool.allow_when else { return Ok(()) };
    match rule.holds(scope) {
        Ok(true) => Ok(()),
        Ok(false) => Err(FaultKind::Refused.because(format!("It is allowed only when `{rule}`."))),
        Err(error) => Err(FaultKind::Refused.because(format!("Its rule could not be evaluated: {error}"))),
    }
}
