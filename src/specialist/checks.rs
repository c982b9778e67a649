//! Declared checks, for procedures and models alike: do, verify, fix at most twice, then give up.

use super::{Run, results};
use crate::{
    config::Check,
    domain::{CallResult, Finding, Item, Map, Priority, Report},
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

pub(super) fn give_up(run: &Run<'_>, error: &str) -> Report {
    let tried: Vec<_> = run.actions().into_iter().map(|action| action.tool).collect();
    let mut report = Report::blocked(error);
    report.summary.push(format!("Tried: {}.", tried.join(", ")));
    report.findings.push(Finding { severity: Priority::High, text: error.to_owned() });
    report
}
