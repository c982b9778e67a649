//! The steps that need a result from outside: calls, consults and checks.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Flow, Replay, Step, Written, repairs::turns_down};
use crate::{
    config::{self, Calling},
    domain::{CallId, CallResult, CallToConfirm, Effect, Item, Map, Meaning, Question, same_arguments},
    expression::{Argument, Template},
    specialist::{checks, consent::MOST_OUTDATED_ASKS},
};

impl<'a> Replay<'a> {
    fn result_of(&mut self, tool: &str, step: impl FnOnce(CallId) -> Step) -> Flow<&'a CallResult> {
        self.take_in_interjections()?;
        match self.ahead.split_first() {
            Some((Item::Result(result), rest)) if result.tool == tool => {
                self.ahead = rest;
                Ok(result)
            }
            Some(_) => Err(self.changed()),
            None => Err(step(format!("step:{}", self.run.items.len()).into()).into()),
        }
    }

    pub(super) fn arguments(&self, with: &BTreeMap<String, Argument>) -> Flow<Map> {
        let scope = self.scope(&with.values().flat_map(Argument::names).collect());
        let arguments = with.iter().map(|(name, argument)| Ok((name.clone(), argument.value(&scope)?)));
        arguments.collect::<Result<Map, String>>().map_err(|error| self.faulty(&error))
    }

    pub(super) fn call(&mut self, Calling { tool, with, name, if_failed, if_no }: &'a Calling) -> Flow {
        let arguments = self.arguments(with)?;
        if !self.get_tools_yes(tool, if_no.is_some())? {
            self.note_decision();
            self.values.set(name, &Value::Null);
            return self.block(if_no.as_deref().unwrap_or_default());
        }
        let step = |call_id| Step::Call { call_id, tool: tool.to_owned(), arguments: arguments.clone() };
        let result = self.result_of(tool, step)?;
        // The steps below would tell of a write that is not the one that was made.
        let write = result.action.as_ref().filter(|action| action.effect == Effect::Write);
        if write.is_some_and(|action| !same_arguments(&action.arguments, &arguments)) {
            return Err(self.changed());
        }
        if let Some(write) = write {
            self.note_decision();
            self.values.actions.extend(write.as_done().filter(|_| !result.repeated));
        }
        if write.is_some() && result.outcome.is_ok() {
            self.note_write();
        }
        let fault = match &result.outcome {
            Ok(value) => {
                self.values.named.insert(name.clone(), value.clone());
                return Ok(());
            }
            Err(fault) => fault,
        };
        let steps =
            if_failed.as_ref().ok_or_else(|| self.blocked(&format!("{tool} did not succeed: {}", fault.message)))?;
        let kind: &str = fault.kind.into();
        self.values.set(name, &Value::Null);
        self.values.set("error", &json!({"kind": kind, "status": fault.status, "message": fault.message}));
        self.block(steps)
    }

    /// Asks the tool's own question, as often as the engine has put it in the place of a result. False after a no.
    fn get_tools_yes(&mut self, tool: &str, goes_on_after_a_no: bool) -> Flow<bool> {
        for _ in 0..=MOST_OUTDATED_ASKS {
            self.take_in_interjections()?;
            let Some((Item::ToConfirm(call), rest)) = self.ahead.split_first() else { return Ok(true) };
            if call.tool != tool {
                return Err(self.changed());
            }
            self.ahead = rest;
            // A message that came before the question was sent may have changed what it is about.
            self.take_in_interjections()?;
            if self.ahead.is_empty() {
                self.restart_if_corrected()?;
            }
            if !self.confirm_call(call, goes_on_after_a_no)? {
                return Ok(false);
            }
        }
        Err(self.blocked("What the customer is asked to confirm keeps changing."))
    }

    fn confirm_call(&mut self, call: &CallToConfirm, goes_on_after_a_no: bool) -> Flow<bool> {
        let offer = call.offer(self.reply(Some(call.question.clone())).unwrap_or_default());
        self.get_consent(&call.question, &Question::Call(offer), |heard| {
            // "Forget it" ends the whole request, and a no only this call.
            goes_on_after_a_no
                && turns_down(heard)
                && heard.means(&Meaning::Decline)
                && !heard.means(&Meaning::Withdraw)
        })
    }

    pub(super) fn consult(&mut self, specialist: &str, message: &Template, name: &str) -> Flow {
        let (to, message) = (specialist.to_owned(), self.render(message)?);
        let result = self.result_of(&format!("consult_{to}"), |call_id| Step::Consult { call_id, to, message })?;
        let packet = result.outcome.clone().map_err(|fault| self.blocked(&fault.message))?;
        self.values.named.insert(name.to_owned(), packet);
        Ok(())
    }

    pub(super) fn verify(&mut self, check: &config::Check, fix: &'a [Written]) -> Flow {
        let mut fixes = 0;
        loop {
            let Some(scope) = checks::scope(self.run, self.behind(), check, self.values.details.clone()) else {
                return Ok(());
            };
            let arguments = checks::arguments(check, &scope).map_err(|error| self.faulty(&error))?;
            let tool = check.call.clone();
            let result = self.result_of(&check.call, |call_id| Step::Call { call_id, tool, arguments })?;
            match checks::verdict(check, scope, result) {
                Ok(()) => return Ok(()),
                Err(error) if fixes == checks::MOST_FIXES => {
                    return Err(self.run.finish(checks::give_up(self.run, &error)).into());
                }
                Err(_) => self.block(fix)?,
            }
            fixes += 1;
        }
    }

    /// The procedure's entries that the replay has passed.
    fn behind(&self) -> &'a [&'a Item] {
        &self.entries[..self.entries.len() - self.ahead.len()]
    }
}
