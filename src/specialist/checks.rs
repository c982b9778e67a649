//! Declared checks, for procedures and models alike: do, verify, fix at most twice, then give up.

use super::{Run, results};
use crate::{
    config::Check,
    domain::{ActionTaken, CallResult, Finding, Item, Map, Priority, Report},
};

pub(super) const MOST_FIXES: usize = 2;

/// What a check's expressions can read; `None` if the call that it follows is not among `done`.
pub(super) fn scope(run: &Run<'_>, done: &[&Item], check: &Check, details: Map) -> Option<Map> {
    let arguments = match &check.after {
        Some(tool) => {
            let call = results(done).rfind(|result| result.tool == *tool && result.outcome.is_ok())?;
            call.action.as_ref()?.arguments.clone()
        }
        None => Map::new(),
    };
    let mut scope = run.scope(details);
    scope.insert("args".to_owned(), arguments.into());
    Some(scope)
}

pub(super) fn arguments(check: &Check, scope: &Map) -> Result<Map, String> {
    check.with.iter().map(|(name, argument)| Ok((name.clone(), argument.value(scope)?))).collect()
}

/// `Err` says what was wrong.
pub(super) fn verdict(check: &Check, mut scope: Map, call: &CallResult) -> Result<(), String> {
    let failed = |why: &str| format!("The check \"{}\" failed: {why}", check.description);
    let result = call.outcome.as_ref().map_err(|fault| failed(&fault.message))?;
    scope.insert("result".to_owned(), result.parse());
    match check.expect.holds(&scope) {
        Ok(true) => Ok(()),
        Ok(false) => Err(failed(&format!("`{}` does not hold.", check.expect))),
        Err(error) => Err(failed(&error)),
    }
}

/// Whether a check has passed since the request's last write.
pub(super) fn has_verified_a_write(run: &Run<'_>) -> bool {
    let request = run.this_request();
    let is_write = |result: &CallResult| result.action.as_ref().and_then(ActionTaken::as_done).is_some();
    if !results(request).any(is_write) {
        return false;
    }
    let details = run.procedure().map_or_else(|| run.packet.extracted_info.clone(), |name| run.values_so_far(name));
    run.settings.checks.values().any(|check| {
        let mut since_the_write = results(request).rev().take_while(|result| !is_write(result));
        let call = since_the_write.find(|result| result.tool == check.call);
        let scope = call.and_then(|_| scope(run, request, check, details.clone()));
        call.zip(scope).is_some_and(|(call, scope)| verdict(check, scope, call).is_ok())
    })
}

pub(super) fn give_up(run: &Run<'_>, error: &str) -> Report {
    let tried: Vec<_> = run.actions().into_iter().map(|action| action.tool).collect();
    let mut report = Report::blocked(error);
    report.summary.push(format!("Tried: {}.", tried.join(", ")));
    report.findings.push(Finding { severity: Priority::High, text: error.to_owned() });
    report
}
