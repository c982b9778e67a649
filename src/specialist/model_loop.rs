//! Turns what a model proposed into the next step, or into a correction for the model.

use serde_json::Value;

use super::{
    CONSULT, FINISH, HAND_OFF, READ_ARTIFACT, Run, SEARCH_ARTICLES, Standing, Step, Transfer, checks, model_consent,
    results,
};
use crate::{
    domain::{
        CallId, CallResult, FaultKind, HUMAN, Item, Map, Notice, OpenRequest, Report, ReturnStatus, ToolCall, clip,
    },
    model::arguments as decode_arguments,
    understanding,
};

const MOST_REPAIRS: usize = 2;
/// Starts the ids of the calls that checks make. The model never sees those.
pub(super) const CHECK_CALL: &str = "check:";

pub(super) fn unanswered<'a>(items: &[&'a Item]) -> Vec<&'a ToolCall> {
    let Some(at) = items.iter().rposition(|item| matches!(item, Item::Thought(_))) else { return Vec::new() };
    let Item::Thought(completion) = items[at] else { return Vec::new() };
    completion.calls.iter().filter(|call| results(&items[at..]).all(|result| result.call_id != call.id)).collect()
}

pub(super) fn next(run: &Run<'_>, since: &[&Item]) -> Step {
    match since.last() {
        Some(Item::ModelFailed(failure)) => return run.without_model(&format!("The model failed: {failure}.")),
        Some(Item::Thought(completion)) if completion.calls.is_empty() => {
            let text = completion.text.as_deref().unwrap_or_default();
            return deliver(run, Report::saying(ReturnStatus::NeedsInput, text));
        }
        _ if run.specialist.model.is_none() => return run.without_model("The specialist no longer has a model."),
        _ => {}
    }
    if let Some(step) = model_consent::next(run, since) {
        return step;
    }
    let open = unanswered(since);
    let hands_off = |call: &&&ToolCall| destination(run, call).is_some();
    let work = open.iter().find(|call| call.name != FINISH && !hands_off(call));
    let (call, step) = match (work, open.iter().find(hands_off), open.first()) {
        (Some(call), ..) => (call, tool_step(run, call)),
        (None, Some(call), _) => (call, hand_off(run, call, &open)),
        (None, None, Some(call)) => return finish(run, since, call),
        (None, None, None) => return Step::Think,
    };
    step.unwrap_or_else(|error| correct(call, FaultKind::Invalid, error))
}

/// A reply that says that someone else is taking over is made true: the conversation goes to people.
fn deliver(run: &Run<'_>, mut report: Report) -> Step {
    let reaches_customer = match report.status {
        ReturnStatus::Complete => run.answers_customer(),
        ReturnStatus::NeedsInput => run.standing != Standing::Consulted,
        ReturnStatus::Blocked | ReturnStatus::OutOfScope => false,
    };
    if reaches_customer && report.reply.as_deref().is_some_and(understanding::promises_a_transfer) {
        report.status = ReturnStatus::Blocked;
        report.summary.insert(0, "The model told the customer that someone else would take over.".to_owned());
    }
    if reaches_customer && report.reply.as_deref().is_some_and(|reply| contradicts_a_report(run, reply)) {
        report.reply = Some(run.notice(Notice::AnythingElse).to_owned());
        report.summary.insert(0, "The model's reply was not sent: it had a sum that no tool's report has.".to_owned());
    }
    let unanswered = run.cite_sources(&mut report, reaches_customer);
    run.finish(report).leaving_unanswered(unanswered.as_ref())
}

/// Where a tool has told the customer its own result, sums of money come from there alone.
fn contradicts_a_report(run: &Run<'_>, reply: &str) -> bool {
    let reports: Vec<_> = results(run.since_own_answer()).filter_map(|result| result.report.as_deref()).collect();
    let reported = understanding::amounts(&reports.join("\n"));
    !reports.is_empty() && understanding::amounts(reply).iter().any(|amount| !reported.contains(amount))
}

fn correct(call: &ToolCall, kind: FaultKind, error: String) -> Step {
    Step::Record(Item::Result(CallResult::new(&call.id, &call.name, Err(kind.because(error)))))
}

fn text(arguments: &Map, name: &str) -> Option<String> {
    arguments.get(name)?.as_str().map(str::trim).filter(|text| !text.is_empty()).map(|text| clip(text, 4_000))
}

fn required(arguments: &Map, name: &str) -> Result<String, String> {
    text(arguments, name).ok_or_else(|| format!("`{name}` must be a text that is not blank."))
}

fn destination<'a>(run: &Run<'_>, call: &'a ToolCall) -> Option<&'a str> {
    let to = call.name.strip_prefix(HAND_OFF).filter(|_| run.standing != Standing::Consulted)?;
    (to == HUMAN || run.specialist.hands_off_to.iter().any(|allowed| allowed == to)).then_some(to)
}

fn tool_step(run: &Run<'_>, call: &ToolCall) -> Result<Step, String> {
    let (call_id, specialist) = (call.id.clone(), run.specialist);
    let consulted =
        call.name.strip_prefix(CONSULT).filter(|to| specialist.consults.iter().any(|allowed| allowed == to));
    let arguments = decode_arguments(call);
    match (call.name.as_str(), consulted) {
        (_, Some(to)) => Ok(Step::Consult { call_id, to: to.to_owned(), message: required(&arguments?, "message")? }),
        (SEARCH_ARTICLES, _) if !specialist.articles.is_empty() => {
            Ok(Step::Search { call_id, query: required(&arguments?, "query")? })
        }
        (READ_ARTIFACT, _) => {
            let arguments = arguments?;
            let offset = arguments.get("offset").and_then(Value::as_u64).and_then(|at| usize::try_from(at).ok());
            Ok(Step::ReadArtifact { call_id, id: required(&arguments, "id")?.into(), offset: offset.unwrap_or(0) })
        }
        _ if specialist.tools.contains(&call.name) => {
            Ok(Step::Call { call_id, tool: call.name.clone(), arguments: arguments? })
        }
        (name, _) => Err(format!("There is no tool named `{}`.", clip(name, 64))),
    }
}

fn hand_off(run: &Run<'_>, first: &ToolCall, open: &[&ToolCall]) -> Result<Step, String> {
    let (to, arguments) = (destination(run, first).unwrap_or(HUMAN), decode_arguments(first)?);
    let others = open.iter().filter(|call| call.id != first.id).filter_map(|call| {
        let text = text(&decode_arguments(call).ok()?, "message")?;
        Some(OpenRequest::for_route(destination(run, call)?, &text))
    });
    Ok(Step::HandOff(Transfer {
        to: to.to_owned(),
        message: required(&arguments, "message")?,
        summary: text(&arguments, "summary"),
        reason: text(&arguments, "reason"),
        reply: None,
        others: others.collect(),
        changes_topic: run.changes_topic(),
    }))
}

fn finish(run: &Run<'_>, since: &[&Item], call: &ToolCall) -> Step {
    let refusals = |kind: FaultKind| {
        let faults =
            results(since).filter(|result| result.tool == FINISH).filter_map(|result| result.outcome.as_ref().err());
        faults.filter(|fault| fault.kind == kind).count()
    };
    let repairs = refusals(FaultKind::Invalid);
    let report = match acceptable(run, since, call, repairs) {
        Ok(report) => report,
        Err(error) if repairs < MOST_REPAIRS => return correct(call, FaultKind::Invalid, error),
        Err(error) => return run.finish(Report::blocked(&format!("The model's report was refused: {error}"))),
    };
    match verify(run, since, call, &report) {
        Ok(Some(check_call)) => check_call,
        Ok(None) => deliver(run, report).provisional(),
        Err(error) if refusals(FaultKind::CheckFailed) < checks::MOST_FIXES => {
            correct(call, FaultKind::CheckFailed, format!("{error} Fix that and finish again, or finish as `blocked`."))
        }
        Err(error) => run.finish(checks::give_up(run, &error)),
    }
}

fn acceptable(run: &Run<'_>, since: &[&Item], call: &ToolCall, repairs: usize) -> Result<Report, String> {
    let beside = since.iter().rev().find_map(|item| match item {
        Item::Thought(completion) => Some(completion.calls.iter().any(|other| other.name != FINISH)),
        _ => None,
    });
    if beside == Some(true) {
        return Err("Call `finish` on its own, once you have seen the other calls' results.".to_owned());
    }
    let report = decode(decode_arguments(call)?)?;
    let words = report.reply.as_deref().unwrap_or_default().split_whitespace().count();
    let answers = report.status == ReturnStatus::NeedsInput
        || (report.status == ReturnStatus::Complete && run.answers_customer());
    if answers && words == 0 {
        return Err("`reply` is blank. Write what the customer should read.".to_owned());
    }
    run.evidence(&report.evidence).map_err(|error| format!("The evidence is not real: {error}."))?;
    if let Some(page) = run.page_cited_unseen(&report.evidence) {
        return Err(format!("You were not given `{page}`. Cite only what `{SEARCH_ARTICLES}` gave you."));
    }
    // Read-only work was never offered a write, and is complete without one.
    if let Some(undone) =
        run.undone_write().filter(|_| report.status == ReturnStatus::Complete && !run.packet.read_only)
    {
        let what = if undone.action.is_some() { "failed" } else { "was refused" };
        return Err(format!(
            "`{}` {what}, so the work is not `complete`. Tell the customer so, as `needs_input` or `blocked`.",
            undone.tool
        ));
    }
    // A long reply is worth one request for a shorter one, but not a person's time.
    match run.packet.max_reply_words {
        Some(most) if words > most && repairs == 0 => Err(format!("`reply` has {words} words; use at most {most}.")),
        _ => Ok(report),
    }
}

/// Asks little: nulls and unknown fields are dropped, and a lone text stands for a list of one.
fn decode(mut arguments: Map) -> Result<Report, String> {
    const LISTS: [&str; 6] = ["summary", "findings", "evidence", "next_actions", "open_questions", "remaining_work"];
    let claimed = arguments.remove("actions");
    arguments
        .retain(|name, value| !value.is_null() && (matches!(&**name, "status" | "reply") || LISTS.contains(&&**name)));
    for (_, value) in arguments.iter_mut().filter(|(name, value)| LISTS.contains(&name.as_str()) && value.is_string()) {
        *value = Value::Array(Some(value.take()).into_iter().filter(|text| text != "").collect());
    }
    let report = serde_path_to_error::deserialize(Value::Object(arguments));
    let mut report: Report =
        report.map_err(|error| format!("The arguments are not valid: {}.", clip(&error.to_string(), 200)))?;
    // A model has no say in `actions`, but one that claims some is held to them.
    let claimed = claimed.iter().filter_map(Value::as_array).flatten();
    report.evidence.extend(claimed.filter_map(|action| action.as_str().or(action["tool"].as_str())).map(str::to_owned));
    Ok(report)
}

/// The next call that the checks need, if any; `Err` when one fails.
fn verify(run: &Run<'_>, since: &[&Item], call: &ToolCall, report: &Report) -> Result<Option<Step>, String> {
    for name in run.specialist.checks.iter().filter(|_| report.status == ReturnStatus::Complete) {
        let check = &run.settings.checks[name];
        let Some(scope) = checks::scope(run, run.this_request(), check, run.packet.extracted_info.clone()) else {
            continue;
        };
        let call_id = CallId::from(format!("{CHECK_CALL}{}:{name}", call.id));
        match results(since).rfind(|result| result.call_id == call_id) {
            Some(result) => checks::verdict(check, scope, result)?,
            None => {
                return Ok(Some(Step::Call {
                    call_id,
                    tool: check.call.clone(),
                    arguments: checks::arguments(check, &scope)?,
                }));
            }
        }
    }
    Ok(None)
}
