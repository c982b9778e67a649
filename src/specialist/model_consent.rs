//! Asks a tool's own question for a model's call. The model is not asked again until the call has an outcome.

use super::{Run, Step, consent::MOST_OUTDATED_ASKS, results};
use crate::domain::{
    CallResult, CallToConfirm, FaultKind, Heard, Item, Map, Meaning, Question, Report, ReturnStatus, same_arguments,
};

/// `None` unless one of the model's calls waits for the customer's answer.
pub(super) fn next(run: &Run<'_>, since: &[&Item]) -> Option<Step> {
    let at = since.iter().rposition(|item| !matches!(item, Item::Heard(_) | Item::Said { .. }))?;
    let Item::ToConfirm(call) = since[at] else { return None };
    let wants_it_repeated = run.means(&Meaning::Repeat) && !run.heard().any(Heard::refuses);
    if wants_it_repeated || !since[at..].iter().any(|item| item.holds_up_a_call()) {
        return Some(ask(run, since, call));
    }
    let mut answers = run.heard();
    let agrees = answers.next().is_some_and(|first| first.means(&Meaning::Agree) && !first.elsewhere);
    Some(if agrees && answers.all(Heard::is_only_yes_or_courtesy) {
        Step::Record(Item::Consent { given: true })
    } else {
        decline(run, call, "Not carried out: the customer was asked, and did not agree.")
    })
}

fn ask(run: &Run<'_>, since: &[&Item], call: &CallToConfirm) -> Step {
    let is_this_call = |result: &CallResult| {
        let was_declined = result.outcome.as_ref().is_err_and(|fault| fault.kind == FaultKind::Declined);
        let arguments = result.refused_arguments.as_deref();
        was_declined && result.tool == call.tool && arguments.is_some_and(|it| same_arguments(it, &unbound(run, call)))
    };
    if run.heard().any(Heard::refuses) && results(run.this_turn()).any(is_this_call) {
        return decline(run, call, "Not carried out: the customer has just said no to this very call.");
    }
    let asks = since.iter().filter(|item| matches!(item, Item::ToConfirm(earlier) if earlier.call_id == call.call_id));
    if asks.count() > MOST_OUTDATED_ASKS {
        return run.finish(Report::blocked("What the customer is asked to confirm keeps changing."));
    }
    let report = Report {
        open_questions: vec![call.question.clone()],
        ..Report::saying(ReturnStatus::NeedsInput, &call.question)
    };
    run.finish_asking(report, Some(Question::Call(call.offer(call.question.clone()))), run.yes_and_no())
}

fn decline(run: &Run<'_>, call: &CallToConfirm, why: &str) -> Step {
    let fault = FaultKind::Declined.because(why);
    Step::Record(Item::Result(CallResult::refused(&call.call_id, &call.tool, unbound(run, call), fault)))
}

/// No model may see a bound value.
fn unbound(run: &Run<'_>, call: &CallToConfirm) -> Map {
    let mut arguments = call.arguments.clone();
    let tool = run.settings.tools.get(&call.tool);
    arguments.retain(|name, _| tool.is_some_and(|tool| !tool.bind.contains_key(name)));
    arguments
}
