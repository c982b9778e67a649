//! Whether a call needs a person's approval, and why, in words for that person.

use serde_json::Value;

use crate::{
    config::ToolSettings,
    domain::{Assignment, Effect, Map, Speaker, State},
    engine::{change::Change, ownership::order::CORRECTION},
    tools::ToolDefinition,
};

pub struct HoldReason {
    pub words: String,
    /// The tool's `approve_when`, if that is why.
    pub rule: Option<String>,
}

/// `scope` is what the tool's rules can read. `arguments` are those that the specialist chose.
pub fn reason(
    change: &Change<'_>,
    speaker: &Speaker,
    definition: &ToolDefinition,
    arguments: &Map,
    scope: &Map,
) -> Option<HoldReason> {
    let tool = &definition.settings;
    let by_rule = by_rule(tool, scope);
    let by_mode = by_mode(change, speaker, definition);
    let after_staff = after_staff(change.state(), &speaker.specialist, tool, arguments);
    let rule = tool.approve_when.as_ref().filter(|_| by_rule.is_some()).map(ToString::to_string);
    let reasons: Vec<String> = by_rule.into_iter().chain(after_staff).chain(by_mode).collect();
    (!reasons.is_empty()).then(|| HoldReason { words: reasons.join(" "), rule })
}

fn by_rule(tool: &ToolSettings, scope: &Map) -> Option<String> {
    let rule = tool.approve_when.as_ref()?;
    let cause = match rule.holds(scope) {
        Ok(false) => return None,
        Ok(true) => match rule.explain(scope) {
            Some(why) => format!("It needs approval because {why}."),
            None => "The desk's rule for this tool asks for approval.".to_owned(),
        },
        Err(error) => format!("The rule could not be evaluated: {error}"),
    };
    Some(format!("{cause} {}", tool.approval_reason.as_deref().unwrap_or_default()).trim_end().to_owned())
}

/// A consulted specialist's write waits for its owner's mode too. Sending a sign-in's code changes nothing.
fn by_mode(change: &Change<'_>, speaker: &Speaker, tool: &ToolDefinition) -> Option<String> {
    let settings = change.settings();
    let mut speakers = [speaker].into_iter().chain(&change.state().case.speaker);
    let drafter = speakers.find(|speaker| settings.is_in_draft_mode(speaker))?;
    let is_write = tool.settings.effect() == Effect::Write && !settings.signs_in_with(&tool.name);
    is_write.then(|| format!("{} is in draft mode.", drafter.procedure.as_ref().unwrap_or(&drafter.specialist)))
}

/// What staff did by hand is in no ledger, so only they can tell whether a write would repeat it.
fn after_staff(state: &State, specialist: &str, tool: &ToolSettings, arguments: &Map) -> Option<String> {
    let staff = &state.case.staff;
    let is_an_argument =
        |value: &str| arguments.values().filter_map(Value::as_str).any(|text| text.eq_ignore_ascii_case(value));
    let has_their_value = staff.values.iter().any(|(_, value)| is_an_argument(value));
    // They dealt with one invoice, say, and this is for another.
    let is_for_another = staff.values.iter().any(|(detail, _)| {
        state.request.as_ref().and_then(|request| request.details.get(detail)?.as_str()).is_some_and(is_an_argument)
    });
    let is_in_their_area = !staff.replies.is_empty()
        && tool.once_per.is_some()
        && staff.route.as_ref().is_none_or(|route| route == specialist);
    let may_be_done = tool.effect() == Effect::Write && (has_their_value || (is_in_their_area && !is_for_another));
    (may_be_done && !staff_asked_for_it(state)).then(|| match staff.replies.last() {
        Some(said) => {
            format!("Staff have answered in this case, and may have done this by hand. They last wrote: “{said}”")
        }
        None => "Staff answered about this in an earlier case, and may have done it by hand.".to_owned(),
    })
}

/// Whether staff handed this very request to the owner, to carry on with.
fn staff_asked_for_it(state: &State) -> bool {
    state.assignment().zip(state.request.as_ref()).is_some_and(|(Assignment { by_staff, handoff, .. }, request)| {
        *by_staff && handoff.request_id == request.id && handoff.reason.as_deref() != Some(CORRECTION)
    })
}
