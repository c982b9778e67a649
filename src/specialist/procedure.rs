//! Runs a procedure from its first step over the journal, and stops at the first step that has no entry yet.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Run, Step, Transfer, checks};
use crate::{
    config::{self, Argument, Ending, Settings, Step as Written, Template},
    domain::{ActionState, Approach, CallResult, Effect, Finding, Heard, Item, Map, Notice, Report, ReturnStatus},
    intake, triage,
};

const MOST_ASKS: usize = 3;
const MOST_WORDS_BESIDE_A_NUMBER: usize = 4;

/// `Err` is the step that the world has to take before the procedure can go on.
type Flow<T = ()> = Result<T, Box<Step>>;

struct Replay<'a> {
    run: &'a Run<'a>,
    name: &'a str,
    ahead: &'a [&'a Item],
    details: Map,
    /// The details that steps have relied on.
    answers: Map,
    values: Map,
    /// Paragraphs that go out with the next question or the ending.
    outbox: Vec<String>,
    /// The last question that the customer said yes to, and the steps for a no.
    consent: Option<(String, &'a [Written])>,
    /// The customer has written something else since that yes.
    consent_in_doubt: bool,
}

pub(super) fn next<'a>(run: &'a Run<'a>, name: &'a str, details: &Map, since: &'a [&'a Item]) -> Step {
    let (mut answers, values, outbox, details) = (details.clone(), Map::new(), Vec::new(), details.clone());
    answers.retain(|detail, _| run.settings.procedures.get(name).is_some_and(|it| it.about.contains(detail)));
    let mut replay =
        Replay { run, name, ahead: since, details, answers, values, outbox, consent: None, consent_in_doubt: false };
    let steps = run.settings.procedures.get(name).map_or(&[][..], |procedure| &procedure.steps);
    *replay.block(steps).err().unwrap_or_else(|| replay.changed())
}

/// The details that a procedure asks for or is `about`.
fn subjects<'a>(settings: &'a Settings, name: &str) -> impl Iterator<Item = &'a String> {
    let procedure = settings.procedures.get(name).into_iter();
    let asked = procedure.clone().flat_map(|procedure| &procedure.steps).filter_map(|step| match step {
        Written::Ask { detail, .. } => Some(detail),
        _ => None,
    });
    asked.chain(procedure.flat_map(|procedure| &procedure.about))
}

pub(super) fn concerns_any(settings: &Settings, name: &str, details: &Map) -> bool {
    subjects(settings, name).any(|detail| details.contains_key(detail))
}

/// "Sorry, 1003", when the question for it is no longer open. Only numbers count: almost any words could be a name.
pub(super) fn late_answers(settings: &Settings, name: &str, text: &str) -> Map {
    let has_digit = |text: &str| text.contains(|c: char| c.is_ascii_digit());
    let is_bare = text.split_whitespace().filter(|word| !has_digit(word)).count() <= MOST_WORDS_BESIDE_A_NUMBER;
    let declared = subjects(settings, name).filter(|detail| is_bare && settings.details.contains_key(*detail));
    let found = declared.filter_map(|detail| Some((detail.clone(), triage::answer(settings, detail, text)?)));
    found.filter(|(_, value)| has_digit(&value.to_string())).collect()
}

impl<'a> Replay<'a> {
    fn block(&mut self, steps: &'a [Written]) -> Flow {
        steps.iter().try_for_each(|step| self.step(step))
    }

    fn step(&mut self, step: &'a Written) -> Flow {
        self.take_in_interjections();
        match step {
            Written::Ask { question, detail, if_unclear } => self.ask(question, detail, if_unclear.as_deref()),
            Written::Confirm { question, if_no } => self.confirm(self.render(question)?, if_no),
            Written::Call { tool, with, name, if_failed } => self.call(tool, with, name, if_failed.as_deref()),
            Written::Consult { specialist, message, name } => {
                let (to, message) = (specialist.clone(), self.render(message)?);
                let result =
                    self.result_of(&format!("consult_{to}"), |call_id| Step::Consult { call_id, to, message })?;
                let packet = result.outcome.clone().map_err(|fault| self.blocked(&fault.message))?;
                self.values.insert(name.clone(), packet);
                Ok(())
            }
            Written::If { condition, then, otherwise } => {
                let holds = condition.holds(&self.scope()).map_err(|error| self.faulty(&error))?;
                self.block(if holds { then } else { otherwise })
            }
            Written::Verify { check, fix } => self.verify(&self.run.settings.checks[check], fix),
            Written::Reply(text) => {
                self.outbox.push(self.render(text)?);
                Ok(())
            }
            Written::HandOff { to, message } => {
                let reason = Some(format!("A step of the procedure `{}`.", self.name));
                let (to, message, reply) = (to.clone(), self.render(message)?, self.reply(None));
                Err(Step::HandOff(Transfer { to, message, reason, reply, ..Transfer::default() }).into())
            }
            // It ended on an open question, so the answer starts afresh.
            Written::Finish(_) if !self.ahead.is_empty() => Err(self.run.choose(Some(self.name)).into()),
            Written::Finish(ending) => Err(self.finish(ending)?),
        }
    }

    fn scope(&self) -> Map {
        let mut scope = self.run.scope(self.details.clone());
        scope.extend(self.values.clone());
        scope
    }

    fn render(&self, template: &Template) -> Flow<String> {
        template.render(&self.scope()).map_err(|error| self.faulty(&error))
    }

    fn reply(&self, last: Option<String>) -> Option<String> {
        let paragraphs: Vec<_> = self.outbox.iter().cloned().chain(last).filter(|text| !text.is_empty()).collect();
        Some(paragraphs.join("\n\n")).filter(|text| !text.is_empty())
    }

    fn blocked(&self, why: &str) -> Box<Step> {
        self.run.finish(Report::blocked(why)).into()
    }

    fn faulty(&self, error: &str) -> Box<Step> {
        self.blocked(&format!("The procedure `{}` has a fault: {error}", self.name))
    }

    fn changed(&self) -> Box<Step> {
        self.blocked(&format!("The procedure `{}` was changed while it was under way.", self.name))
    }

    fn begin(&self, name: &str, details: Map) -> Box<Step> {
        Step::Record(Item::Began(Approach::Procedure { name: name.to_owned(), details })).into()
    }

    fn take_heard(&mut self) -> Option<&'a Heard> {
        let (Item::Heard(heard), rest) = self.ahead.split_first()? else { return None };
        self.ahead = rest;
        self.details.extend(heard.details.clone());
        Some(heard)
    }

    /// Messages that came while no question was open. They give details, but never consent.
    fn take_in_interjections(&mut self) {
        while let Some(heard) = self.take_heard() {
            let harmless = intake::yes_or_no(&heard.text) == Some(true) || intake::is_courtesy(&heard.text);
            self.consent_in_doubt |= !harmless;
        }
    }

    /// Asks until `understand` makes something of the answer. Before it asks again, it runs `if_unclear` or apologises.
    fn question<T>(
        &mut self,
        question: &str,
        (if_unclear, apology): (Option<&'a [Written]>, Notice),
        understand: impl Fn(&Self, &Heard) -> Flow<Option<T>>,
    ) -> Flow<T> {
        for asked in 1..=MOST_ASKS {
            match self.ahead.split_first() {
                Some((Item::Said { .. }, rest)) => (self.ahead, self.outbox) = (rest, Vec::new()),
                Some(_) => return Err(self.changed()),
                None => {
                    let (reply, open_questions) = (self.reply(Some(question.to_owned())), vec![question.to_owned()]);
                    let status = ReturnStatus::NeedsInput;
                    return Err(self.run.finish(Report { status, reply, open_questions, ..Report::default() }).into());
                }
            }
            let mut latest = self.take_heard().ok_or_else(|| self.changed())?;
            let mut answer = understand(self, latest)?;
            while let Some(heard) = answer.is_none().then(|| self.take_heard()).flatten() {
                (latest, answer) = (heard, understand(self, heard)?);
            }
            if let Some(answer) = answer {
                return Ok(answer);
            }
            if self.ahead.is_empty() {
                self.leave_for(latest)?;
            }
            let aside =
                self.run.specialist.articles.iter().find(|article| Some(&article.id) == latest.article.as_ref());
            match if_unclear.filter(|_| aside.is_none() && asked < MOST_ASKS) {
                Some(steps) => self.block(steps)?,
                None => self.outbox.push(aside.map_or(self.run.notice(apology), |article| &article.body).to_owned()),
            }
        }
        Err(self.blocked(&format!("The customer did not answer: {question}")))
    }

    /// Ends the procedure if what the customer wrote instead of an answer is better served another way.
    fn leave_for(&self, heard: &Heard) -> Flow {
        match heard.procedure.as_deref().filter(|name| *name != self.name) {
            _ if heard.elsewhere => Err(self.run.out_of_scope().into()),
            Some(other) => Err(self.begin(other, self.details.clone())),
            None if self.run.model_is_up => Err(Step::Record(Item::Began(Approach::Model)).into()),
            None if intake::yes_or_no(&heard.text) == Some(false) => {
                Err(self.run.finish(Report::saying(ReturnStatus::Complete, self.run.notice(Notice::Dropped))).into())
            }
            None => Ok(()),
        }
    }

    fn ask(&mut self, question: &Template, detail: &str, if_unclear: Option<&'a [Written]>) -> Flow {
        let value = match self.details.get(detail) {
            Some(known) => known.clone(),
            None => self.question(&self.render(question)?, (if_unclear, Notice::NotUnderstood), |replay, heard| {
                let loosely = || {
                    triage::answer(replay.run.settings, detail, &heard.text)
                        .filter(|_| !heard.elsewhere && intake::yes_or_no(&heard.text) != Some(false))
                };
                Ok(heard.details.get(detail).cloned().or_else(loosely))
            })?,
        };
        self.details.insert(detail.to_owned(), value.clone());
        self.answers.insert(detail.to_owned(), value.clone());
        self.values.insert(detail.to_owned(), value);
        Ok(())
    }

    fn confirm(&mut self, question: String, if_no: &'a [Written]) -> Flow {
        let shown = self.reply(Some(question.clone())).unwrap_or_default();
        let agreed = self.question(&question, (None, Notice::YesOrNo), |replay, heard| {
            replay.restart_if_corrected(Map::new())?;
            if intake::accepts_offer(&heard.text, &question, &shown) {
                return Ok(Some(true));
            }
            if !heard.elsewhere {
                replay.restart_if_corrected(late_answers(replay.run.settings, replay.name, &heard.text))?;
            }
            Ok(intake::yes_or_no(&heard.text).filter(|_| !heard.elsewhere))
        })?;
        if !agreed {
            return self.block(if_no);
        }
        (self.consent, self.consent_in_doubt) = (Some((question, if_no)), false);
        Ok(())
    }

    /// "No, I meant the other invoice" is neither a yes nor a no: what was looked up no longer holds.
    fn restart_if_corrected(&self, latest: Map) -> Flow {
        let details: Map = self.details.clone().into_iter().chain(latest).collect();
        let differs = |(name, value): (&String, &Value)| self.answers.get(name).is_some_and(|used| used != value);
        if details.iter().any(differs) { Err(self.begin(self.name, details)) } else { Ok(()) }
    }

    fn result_of(&mut self, tool: &str, step: impl FnOnce(String) -> Step) -> Flow<&'a CallResult> {
        self.take_in_interjections();
        match self.ahead.split_first() {
            Some((Item::Result(result), rest)) if result.tool == tool => {
                self.ahead = rest;
                Ok(result)
            }
            Some(_) => Err(self.changed()),
            None => Err(step(format!("step:{}", self.run.items.len())).into()),
        }
    }

    fn call(
        &mut self,
        tool: &str,
        with: &BTreeMap<String, Argument>,
        name: &str,
        if_failed: Option<&'a [Written]>,
    ) -> Flow {
        let writes = self.run.settings.tools[tool].effect() == Effect::Write;
        while let Some((question, if_no)) = self.consent.clone().filter(|_| writes && self.consent_in_doubt) {
            self.restart_if_corrected(Map::new())?;
            self.confirm(question, if_no)?;
            self.take_in_interjections();
        }
        let scope = self.scope();
        let arguments = with.iter().map(|(name, argument)| Ok((name.clone(), argument.value(&scope)?)));
        let arguments = arguments.collect::<Result<Map, String>>().map_err(|error| self.faulty(&error))?;
        let result = self.result_of(tool, |call_id| Step::Call { call_id, tool: tool.to_owned(), arguments })?;
        self.values.insert(name.to_owned(), result.outcome.clone().unwrap_or_default());
        let Err(fault) = &result.outcome else { return Ok(()) };
        let steps = if_failed.ok_or_else(|| self.blocked(&format!("{tool} did not succeed: {}", fault.message)))?;
        let kind: &str = fault.kind.into();
        self.values.insert("error".to_owned(), json!({"kind": kind, "status": fault.status, "message": fault.message}));
        self.block(steps)
    }

    fn verify(&mut self, check: &config::Check, fix: &'a [Written]) -> Flow {
        let mut fixes = 0;
        loop {
            let Some(scope) = checks::scope(self.run, self.behind(), check, self.details.clone()) else {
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
        let error = self.values.get("error").and_then(|error| error["message"].as_str());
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
            reply: self.reply(optional(&ending.reply)?),
            summary: vec![optional(&ending.summary)?.unwrap_or_else(usual_summary)],
            findings: finding.into_iter().collect::<Flow<_>>()?,
            evidence: succeeded.map(|action| action.id).collect(),
            remaining_work: optional(&ending.remaining_work)?.into_iter().filter(|text| !text.is_empty()).collect(),
            ..Report::default()
        };
        let silent = report.reply.is_none() && self.run.answers_customer();
        if report.status == ReturnStatus::Complete && (silent || self.run.failed_write().is_some()) {
            report.status = ReturnStatus::Blocked;
        }
        Ok(self.run.finish(report).into())
    }
}
