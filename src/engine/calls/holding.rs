//! Whether a call needs a person's approval, and why, in words for that person.

use serde_json::Value;

use crate::{
    config::ToolSettings,
    domain::{Effect, Map, State},
};

pub struct HoldReason {
    pub words: String,
    /// The tool's `approve_when`, if that is why.
    pub rule: Option<String>,
}

/// `scope` is what the tool's rules can read. `arguments` are those that the specialist chose.
pub fn reason(
    state: &State,
    specialist: &str,
    tool: &ToolSettings,
    arguments: &Map,
    scope: &Map,
) -> Option<HoldReason> {
    let by_rule = by_rule(tool, scope);
    let after_staff = after_staff(state, specialist, tool, arguments);
    let rule = tool.approve_when.as_ref().filter(|_| by_rule.is_some()).map(ToString::to_string);
    let reasons: Vec<String> = by_rule.into_iter().chain(after_staff).collect();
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

/// What staff did by hand is in no ledger, so only they can tell whether a write would repeat it.
fn after_staff(state: &State, specialist: &str, tool: &ToolSettings, arguments: &Map) -> Option<String> {
    let staff = &state.case.staff;
    let said = staff.replies.last().filter(|_| tool.effect() == Effect::Write)?;
    let is_asked_for = state.assignment().is_some_and(|assignment| assignment.by_staff);
    let is_the_same_matter = if staff.values.is_empty() {
        tool.once_per.is_some() && staff.route.as_deref() == Some(specialist)
    } else {
        let mut texts = arguments.values().filter_map(Value::as_str);
        texts.any(|text| staff.values.iter().any(|value| value.eq_ignore_ascii_case(text)))
    };
    (is_the_same_matter && !is_asked_for)
        .then(|| format!("Staff have answered about this, and may have done it by hand. They last wrote: “{said}”"))
}
