//! Runs a procedure from its first step over the journal, and stops at the first step that has no entry yet.

mod asking;
mod confirming;
mod repairs;

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashSet},
};

use serde_json::{Value, json};

use self::confirming::Yes;
use super::{Run, Step, Transfer, Values, checks};
use crate::{
    config::{self, Ending, Step as Written, Translated},
    domain::{
        ActionState, CallId, CallResult, Effect, Finding, Heard, Item, Map, Notice, Question, Report, ReturnStatus,
        Unparsed, same_arguments,
    },
    expression::{Argument, Template},
    understanding,
};

/// `Err` is the step that the world has to take before the procedure can go on.
type Flow<T = ()> = Result<T, Box<Step>>;

type Text = Translated<Template>;

struct Replay<'a> {
    run: &'a Run<'a>,
    name: &'a str,
    /// The customer's when the procedure began. Its questions must read the same at each replay.
    language: Option<&'a str>,
    /// The procedure's entries that the replay has not yet passed.
    ahead: &'a [&'a Item],
    /// What remains of each block around the present step, outermost first.
    rest: Vec<&'a [Written]>,
    values: Values,
    /// The details that steps have relied on.
    answers: Map,
    /// Paragraphs that go out with the next question or the ending.
    outbox: Vec<String>,
    last_yes: Option<Yes<'a>>,
}

pub(super) fn next<'a>(run: &'a Run<'a>, name: &'a str, details: &Map, since: &'a [&'a Item]) -> Step {
    let procedure = run.settings.procedures.get(name).filter(|_| run.specialist.lists_procedure(name));
    let mut answers = details.clone();
    answers.retain(|detail, _| procedure.is_some_and(|procedure| procedure.about.contains(detail)));
    let before = run.items[..run.items.len() - since.len()].iter().rev();
    let mut languages =
        before.filter_map(|item| if let Item::Heard(heard) = item { Some(&heard.language) } else { None });
    let mut replay = Replay {
        run,
        name,
        language: languages.next().and_then(Option::as_deref),
        ahead: since,
        rest: Vec::new(),
        values: Values { details: details.clone(), ..Values::default() },
        answers,
        outbox: Vec::new(),
        last_yes: None,
    };
    let steps = procedure.map_or(&[][..], |procedure| &procedure.steps);
    *replay.block(steps).err().unwrap_or_else(|| replay.changed())
}

impl<'a> Replay<'a> {
    fn block(&mut self, steps: &'a [Written]) -> Flow {
        let depth = self.rest.len();
        for (index, step) in steps.iter().enumerate() {
            self.rest.push(&steps[index + 1..]);
            self.step(step)?;
            self.rest.truncate(depth);
        }
        Ok(())
    }

    fn step(&mut self, step: &'a Written) -> Flow {
        self.take_in_interjections();
        match step {
            Written::Ask { question, detail, if_unclear } => self.ask(question, detail, if_unclear.as_deref()),
            Written::Confirm { question, if_no } => self.confirm(question, if_no),
            Written::Call { tool, with, name, if_failed } => {
                self.renew_consent(step, tool, with)?;
                self.call(tool, with, name, if_failed.as_deref())
            }
            Written::Consult { specialist, message, name } => {
                let (to, message) = (specialist.clone(), self.render(message)?);
                let result =
                    self.result_of(&format!("consult_{to}"), |call_id| Step::Consult { call_id, to, message })?;
                let packet = result.outcome.clone().map_err(|fault| self.blocked(&fault.message))?;
                self.values.named.insert(name.clone(), packet);
                Ok(())
            }
            Written::If { condition, then, otherwise } => {
                let holds = condition.holds(&self.scope(condition.names())).map_err(|error| self.faulty(&error))?;
                self.block(if holds { then } else { otherwise })
            }
            Written::Verify { check, fix } => self.verify(&self.run.settings.checks[check], fix),
            Written::Reply(text) => {
                self.outbox.push(self.render_text(text)?);
                Ok(())
            }
            Written::HandOff { .. } if !self.ahead.is_empty() => Err(self.changed()),
            Written::HandOff { to, message } => {
                let reason = Some(format!("A step of the procedure `{}`.", self.name));
                let (to, message, reply) = (to.clone(), self.render(message)?, self.reply(None));
                Err(Step::HandOff(Transfer { to, message, reason, reply, ..Transfer::default() }).into())
            }
            Written::Finish(ending) => Err(match self.ahead.first() {
                None => self.finish(ending)?,
                // It ended on an open question, so the answer starts afresh.
                Some(Item::Said { asked: None, .. }) => self.run.choose(Some(self.name)).into(),
                Some(_) => self.changed(),
            }),
        }
    }

    fn scope(&self, names: &HashSet<String>) -> Map {
        self.values.scope(self.run, names)
    }

    fn render(&self, template: &Template) -> Flow<String> {
        template.render(&self.scope(template.names())).map_err(|error| self.faulty(&error))
    }

    fn render_text(&self, text: &Text) -> Flow<String> {
        self.render(text.get(self.language))
    }

    fn reply(&self, last: Option<String>) -> Option<String> {
        let paragraphs: Vec<_> = self.outbox.iter().cloned().chain(last).filter(|text| !text.is_empty()).collect();
        Some(paragraphs.join("\n\n")).filter(|text| !text.is_empty())
    }

    fn blocked(&self, why: &str) -> Box<Step> {
        self.run.finish(Report::blocked(why)).into()
    }

    fn dropped(&self) -> Box<Step> {
        self.run.finish(Report::saying(ReturnStatus::Complete, self.run.notice(Notice::Dropped))).into()
    }

    fn faulty(&self, error: &str) -> Box<Step> {
        self.blocked(&format!("The procedure `{}` has a fault: {error}", self.name))
    }

    /// The journal does not fit the steps, so they have been edited.
    fn changed(&self) -> Box<Step> {
        let blocked = || self.blocked(&format!("The procedure `{}` was changed while it was under way.", self.name));
        self.restart().err().unwrap_or_else(blocked)
    }

    /// Begins again with the latest values, if that is safe.
    fn restart(&self) -> Flow {
        self.run.restart(self.name, &self.values.details).map_or(Ok(()), |step| Err(step.into()))
    }

    /// Whether a detail that a step has relied on now has another value.
    fn is_corrected(&self) -> bool {
        self.answers.iter().any(|(name, used)| self.values.details.get(name).is_some_and(|value| value != used))
    }

    /// `question` is the one that it follows, if any.
    fn take_heard(&mut self, question: Option<&Question>) -> Option<Cow<'a, Heard>> {
        let (Item::Heard(heard), rest) = self.ahead.split_first()? else { return None };
        self.ahead = rest;
        let heard = if heard.meanings.is_empty() {
            Cow::Owned(understanding::with_meanings(self.run.settings, heard, question))
        } else {
            Cow::Borrowed(heard)
        };
        self.values.details.extend(heard.details.clone());
        Some(heard)
    }

    fn result_of(&mut self, tool: &str, step: impl FnOnce(CallId) -> Step) -> Flow<&'a CallResult> {
        self.take_in_interjections();
        match self.ahead.split_first() {
            Some((Item::Result(result), rest)) if result.tool == tool => {
                self.ahead = rest;
                Ok(result)
            }
            Some(_) => Err(self.changed()),
            None => Err(step(format!("step:{}", self.run.items.len()).into()).into()),
        }
    }

    fn arguments(&self, with: &BTreeMap<String, Argument>) -> Flow<Map> {
        let scope = self.scope(&with.values().flat_map(Argument::names).collect());
        let arguments = with.iter().map(|(name, argument)| Ok((name.clone(), argument.value(&scope)?)));
        arguments.collect::<Result<Map, String>>().map_err(|error| self.faulty(&error))
    }

    fn call(
        &mut self,
        tool: &str,
        with: &BTreeMap<String, Argument>,
        name: &str,
        if_failed: Option<&'a [Written]>,
    ) -> Flow {
        let arguments = self.arguments(with)?;
        let step = |call_id| Step::Call { call_id, tool: tool.to_owned(), arguments: arguments.clone() };
        let result = self.result_of(tool, step)?;
        // The steps below would tell of a write that is not the one that was made.
        let write = result.action.as_ref().filter(|action| action.effect == Effect::Write);
        if write.is_some_and(|action| !same_arguments(&action.arguments, &arguments)) {
            return Err(self.changed());
        }
        if write.is_some() && result.outcome.is_ok() {
            self.note_write();
        }
        self.values
            .named
            .insert(name.to_owned(), result.outcome.clone().unwrap_or_else(|_| Unparsed::of(&Value::Null)));
        let Err(fault) = &result.outcome else { return Ok(()) };
        let steps = if_failed.ok_or_else(|| self.blocked(&format!("{tool} did not succeed: {}", fault.message)))?;
        let kind: &str = fault.kind.into();
        let error = json!({"kind": kind, "status": fault.status, "message": fault.message});
        self.values.named.insert("error".to_owned(), Unparsed::of(&error));
        self.block(steps)
    }

    fn verify(&mut self, check: &config::Check, fix: &'a [Written]) -> Flow {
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
        let passed = &self.run.items[..self.run.items.len() - self.ahead.len()];
        passed.rsplit(|item| matches!(item, Item::Began(_))).next().unwrap_or_default()
    }

    fn finish(&self, ending: &Ending) -> Flow<Box<Step>> {
        let optional =
            |template: &Option<Template>| template.as_ref().map(|template| self.render(template)).transpose();
        let error = self.values.named.get("error").map(Unparsed::parse);
        let error = error.as_ref().and_then(|error| error["message"].as_str());
        let usual_summary = || match error.filter(|_| ending.status == ReturnStatus::Blocked) {
            Some(error) => format!("A call of the procedure `{}` failed: {error}", self.name),
            None => self.run.settings.procedures[self.name].description.clone(),
        };
        let finding = ending
            .finding
            .as_ref()
            .map(|(severity, text)| Ok(Finding { severity: *severity, text: self.render(text)? }));
        let succeeded = self.run.actions().into_iter().filter(|action| action.state == ActionState::Succeeded);
        let mut report = Report {
            status: ending.status,
            reply: self.reply(ending.reply.as_ref().map(|text| self.render_text(text)).transpose()?),
            summary: vec![optional(&ending.summary)?.unwrap_or_else(usual_summary)],
            findings: finding.into_iter().collect::<Flow<_>>()?,
            evidence: succeeded.map(|action| action.id.to_string()).collect(),
            remaining_work: optional(&ending.remaining_work)?.into_iter().filter(|text| !text.is_empty()).collect(),
            ..Report::default()
        };
        if report.status == ReturnStatus::Complete && self.run.failed_write().is_some() {
            report.status = ReturnStatus::Blocked;
        }
        // A list that it ends with can be picked from, to begin it again.
        let (settings, reply) = (self.run.settings, report.reply.as_deref().unwrap_or_default());
        let subjects = settings.procedures[self.name].subjects();
        let mut lists = subjects.iter().map(|detail| understanding::listed_choices(settings, detail, reply));
        let choices = lists.find(|choices| !choices.is_empty()).unwrap_or_default();
        Ok(self.run.finish_asking(report, None, choices).into())
    }
}
