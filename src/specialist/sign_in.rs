//! Finds out who a visitor is, before a call that needs to know. The caller waits meanwhile, and sees none of it.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Run, Standing, Step, history, procedure::turns_down, small_talk::about_the_bot};
use crate::{
    config::{OneTimeCode, SignIn, SignInWay, ToolSettings},
    domain::{
        CallFault, CallId, CallResult, FaultKind, Item, Map, Meaning, Notice, Question, Report, ReturnStatus,
        SIGN_IN_CALL, SignInOutcome,
    },
    expression::Argument,
};

/// Besides one for each try.
const MOST_ASKS: usize = 6;
const LONGEST_ID: usize = 200;

/// What the typed values allow next.
enum Attempt<'a> {
    SendCode(&'a OneTimeCode, Map),
    AskForCode(&'a OneTimeCode),
    Check(&'a SignInWay, Map),
}

impl<'a> Run<'a> {
    /// What has to happen before this tool can be called, if anything.
    pub(super) fn sign_in_for(&self, tool: &str) -> Option<Step> {
        let sign_in = self.settings.sign_in.as_ref()?;
        let is_needed = self.settings.tools.get(tool).is_some_and(ToolSettings::needs_customer)
            && !self.bind_scope.contains_key("customer")
            && self.standing != Standing::Consulted;
        is_needed.then(|| self.leave_sign_in().unwrap_or_else(|| self.go_on_signing_in(sign_in)))
    }

    fn was_asked_to_sign_in(&self) -> bool {
        self.items.iter().rfind(|item| matches!(item, Item::Said { .. })).is_some_and(|said| said.is_of_sign_in())
    }

    /// If the customer would rather do something else, or nothing.
    fn leave_sign_in(&self) -> Option<Step> {
        let heard = self.heard().next_back().filter(|_| self.was_asked_to_sign_in())?;
        if heard.elsewhere {
            return Some(self.out_of_scope());
        }
        if let Some(other) = heard.procedure.as_deref() {
            return (self.procedure() != Some(other)).then(|| history::begin(other, heard.details.clone()));
        }
        turns_down(heard).then(|| self.finish(Report::saying(ReturnStatus::Complete, self.notice(Notice::Dropped))))
    }

    fn go_on_signing_in(&self, sign_in: &'a SignIn) -> Step {
        let attempt = sign_in.ways.iter().find_map(|way| self.attempt(way));
        let is_out_of_codes =
            matches!(attempt, Some(Attempt::SendCode(..))) && self.sign_in.codes_sent.len() >= sign_in.tries;
        if self.sign_in.failed.len() >= sign_in.tries || is_out_of_codes {
            let why =
                format!("The customer is not signed in, and has had the {} tries of `sign_in.tries`.", sign_in.tries);
            return self
                .finish(Report { reply: Some(self.notice(Notice::SignInFailed).to_owned()), ..Report::blocked(&why) });
        }
        match attempt {
            Some(Attempt::SendCode(code, values)) => {
                self.call_to_sign_in(&code.call, &code.with, values, |values, _| SignInOutcome::CodeSent(values))
            }
            Some(Attempt::Check(way, values)) => {
                self.call_to_sign_in(&way.call, &way.with, values, |values, result| {
                    customer_id(way, result)
                        .map_or(SignInOutcome::Failed(values), |id| SignInOutcome::Identified(id.into()))
                })
            }
            Some(Attempt::AskForCode(code)) => {
                self.ask_to_sign_in(sign_in, code.ask.get(self.language), vec![code.detail.clone()])
            }
            None => {
                let mut details: Vec<String> = sign_in.ways.iter().flat_map(|way| way.details.0.clone()).collect();
                details.sort();
                details.dedup();
                let question = self.rest_of_a_way(sign_in).unwrap_or_else(|| sign_in.ask.get(self.language).clone());
                self.ask_to_sign_in(sign_in, &question, details)
            }
        }
    }

    fn attempt(&self, way: &'a SignInWay) -> Option<Attempt<'a>> {
        let typed = |name: &String| Some((name.clone(), self.sign_in.typed.get(name)?.clone()));
        let is_new = |values: &Map| !self.sign_in.failed.contains(values);
        let mut values = way.details.0.iter().map(typed).collect::<Option<Map>>().filter(is_new)?;
        let Some(code) = &way.code else { return Some(Attempt::Check(way, values)) };
        if !self.sign_in.codes_sent.contains(&values) {
            return Some(Attempt::SendCode(code, values));
        }
        values.extend(typed(&code.detail));
        let has_a_new_code = values.contains_key(&code.detail) && is_new(&values);
        Some(if has_a_new_code { Attempt::Check(way, values) } else { Attempt::AskForCode(code) })
    }

    /// Each outcome changes it, so a result is taken in once.
    fn sign_in_call_id(&self, failures: usize) -> CallId {
        format!("{SIGN_IN_CALL}{failures}:{}", self.sign_in.codes_sent.len()).into()
    }

    fn call_to_sign_in(
        &self,
        tool: &str,
        with: &BTreeMap<String, Argument>,
        values: Map,
        after_success: impl FnOnce(Map, Value) -> SignInOutcome,
    ) -> Step {
        let call_id = self.sign_in_call_id(self.sign_in.failed.len());
        match self.items.last() {
            Some(Item::Result(result)) if result.call_id == call_id && result.tool == tool => match &result.outcome {
                Ok(result) => Step::SignIn(after_success(values, result.parse())),
                Err(fault) if is_a_mismatch(fault) => Step::SignIn(SignInOutcome::Failed(values)),
                Err(fault) => self.finish(Report::blocked(&format!("{tool} did not succeed: {}", fault.message))),
            },
            _ => match with.iter().map(|(name, argument)| Ok((name.clone(), argument.value(&values)?))).collect() {
                Ok(arguments) => Step::Call { call_id, tool: tool.to_owned(), arguments },
                Err::<_, String>(error) => self.finish(Report::blocked(&format!("`sign_in` has a fault: {error}"))),
            },
        }
    }

    fn has_just_given(&self, detail: &str) -> bool {
        let mut meanings = self.heard().flat_map(|heard| &heard.meanings);
        self.was_asked_to_sign_in()
            && meanings.any(|it| matches!(it, Meaning::Give { detail: given, .. } if given == detail))
    }

    /// The question for what is missing, after an answer with a part of one way's details.
    fn rest_of_a_way(&self, sign_in: &SignIn) -> Option<String> {
        let mut begun = sign_in.ways.iter().filter(|way| way.details.0.iter().any(|name| self.has_just_given(name)));
        begun.find_map(|way| {
            let mut missing = way.details.0.clone();
            missing.retain(|name| !self.sign_in.typed.contains_key(name));
            (!missing.is_empty()).then(|| self.still_needed(&missing))
        })
    }

    fn ask_to_sign_in(&self, sign_in: &SignIn, question: &str, details: Vec<String>) -> Step {
        let asks = self.latest_approach().iter().filter(|item| item.is_of_sign_in() && item.holds_up_a_call()).count();
        if asks >= MOST_ASKS + sign_in.tries {
            return self.finish(Report::blocked(&format!(
                "The customer was asked {asks} times to sign in, which is the limit."
            )));
        }
        let last_failure = self.sign_in.failed.len().checked_sub(1).map(|failures| self.sign_in_call_id(failures));
        let is_last_failure = |item: &&Item| matches!(item, Item::Result(CallResult { call_id, .. }) if Some(call_id) == last_failure.as_ref());
        let repeats_a_failure =
            details.iter().any(|name| self.has_just_given(name)) && self.rest_of_a_way(sign_in).is_none();
        let lead_in = if self.this_turn().iter().any(is_last_failure) || repeats_a_failure {
            Some(self.notice(Notice::SignInFailed).to_owned())
        } else {
            self.heard()
                .filter(|_| self.was_asked_to_sign_in())
                .flat_map(|heard| &heard.meanings)
                .find_map(|it| self.repair(it))
        };
        let reply = lead_in.map_or_else(|| question.to_owned(), |lead_in| format!("{lead_in}\n\n{question}"));
        let report =
            Report { open_questions: vec![question.to_owned()], ..Report::saying(ReturnStatus::NeedsInput, &reply) };
        self.finish_asking(report, Some(Question::SignIn(details)), Vec::new())
    }

    fn repair(&self, meaning: &Meaning) -> Option<String> {
        let notice = match meaning {
            Meaning::AboutTheBot => return Some(about_the_bot(self.settings, self.language)),
            Meaning::Wait => Notice::TakeYourTime,
            Meaning::Why | Meaning::Unclear => Notice::WhySigningIn,
            _ => return None,
        };
        Some(self.notice(notice).to_owned())
    }
}

/// The values were wrong, as against the system being down.
fn is_a_mismatch(fault: &CallFault) -> bool {
    fault.kind != FaultKind::Failed || fault.status.is_some_and(|status| (400..500).contains(&status) && status != 429)
}

/// A result that lacks the id is a failed try too.
fn customer_id(way: &SignInWay, result: Value) -> Option<String> {
    let id = match way.id.value(&[("result".to_owned(), result)].into_iter().collect()).ok()? {
        Value::String(id) => id,
        Value::Number(id) => id.to_string(),
        _ => return None,
    };
    (!id.trim().is_empty() && id.len() <= LONGEST_ID).then_some(id)
}
