//! Runs a procedure from its first step over the journal, and stops at the first step that has no entry yet.

mod asking;
mod blocks;
mod calling;
mod choosing;
mod confirming;
mod ending;
mod options;
mod repairs;

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashSet},
};

pub(super) use self::repairs::turns_down;
use self::{blocks::Round, confirming::Yes};
use super::{Run, Step, Transfer, Values};
use crate::{
    config::{Procedure, Step as Written, Translated},
    domain::{ActionTaken, Heard, Item, Map, Notice, Pick, Question, Report, ReturnStatus},
    expression::{Expression, Template},
    understanding::{self, Selection},
};

/// Why the replay does not go on with the next step.
enum Stop {
    /// The world has to take this step first.
    Step(Box<Step>),
    /// The customer has changed the selection at this place, so the replay goes back to its step.
    Reopen(usize),
}

impl From<Step> for Stop {
    fn from(step: Step) -> Stop {
        Stop::Step(Box::new(step))
    }
}

type Flow<T = ()> = Result<T, Stop>;

type Text = Translated<Template>;

struct Replay<'a> {
    run: &'a Run<'a>,
    name: &'a str,
    procedure: Option<&'a Procedure>,
    /// The procedure's entries, and those of them that the replay has not yet passed.
    entries: &'a [&'a Item],
    ahead: &'a [&'a Item],
    /// What remains of each block around the present step, outermost first.
    rest: Vec<&'a [Written]>,
    /// The round of each loop around the present step, outermost first.
    rounds: Vec<Round>,
    steps_run: usize,
    values: Values<'a>,
    /// The details that steps have relied on.
    answers: Map,
    /// The latest word on each choice, by its key.
    picks: BTreeMap<String, Pick>,
    /// The `choose` steps that have been reached, as each was left.
    selections: Vec<Selection>,
    /// How many writes have been made or turned down. No correction goes back past one.
    decisions: usize,
    /// Paragraphs that go out with the next question or the ending.
    outbox: Vec<String>,
    last_yes: Option<Yes<'a>>,
}

pub(super) fn next(run: &Run<'_>, name: &str, details: &Map) -> Step {
    replay(run, name, details).0
}

/// The `choose` steps that it has reached.
pub(super) fn selections(run: &Run<'_>, name: &str, details: &Map) -> Vec<Selection> {
    replay(run, name, details).1
}

fn replay(run: &Run<'_>, name: &str, details: &Map) -> (Step, Vec<Selection>) {
    let entries: Vec<&Item> = run.latest_approach().iter().copied().filter(|item| !item.is_of_sign_in()).collect();
    let mut replay = Replay::new(run, name, details, &entries);
    let steps = replay.procedure.map_or(&[][..], |procedure| &procedure.steps);
    match replay.block(steps) {
        Err(Stop::Step(step)) => (*step, replay.selections),
        Ok(()) | Err(Stop::Reopen(_)) => (replay.after_edit(), Vec::new()),
    }
}

impl<'a> Replay<'a> {
    fn new(run: &'a Run<'a>, name: &'a str, details: &Map, entries: &'a [&'a Item]) -> Replay<'a> {
        let procedure = run.settings.procedures.get(name).filter(|_| run.specialist.lists_procedure(name));
        let mut answers = details.clone();
        answers.retain(|detail, _| procedure.is_some_and(|procedure| procedure.about.contains(detail)));
        let before = &run.items[..run.items.len() - run.latest_approach().len()];
        let latest =
            before.iter().rev().find_map(|item| if let Item::Heard(heard) = item { Some(heard) } else { None });
        let is_its_own = |action: &&ActionTaken| {
            super::results(entries)
                .any(|result| !result.repeated && result.action.as_ref().is_some_and(|own| own.id == action.id))
        };
        let values = Values {
            details: details.clone(),
            named: BTreeMap::new(),
            language: latest.and_then(|heard| heard.language.as_deref()),
            now: latest.and_then(|heard| heard.at).unwrap_or(run.now),
            actions: run
                .case_actions
                .iter()
                .filter(|action| !is_its_own(action))
                .filter_map(ActionTaken::as_done)
                .collect(),
        };
        Replay {
            run,
            name,
            procedure,
            entries,
            ahead: entries,
            rest: Vec::new(),
            rounds: Vec::new(),
            steps_run: 0,
            values,
            answers,
            picks: run.picks_of_earlier_tries(name),
            selections: Vec::new(),
            decisions: 0,
            outbox: Vec::new(),
            last_yes: None,
        }
    }

    fn step(&mut self, step: &'a Written) -> Flow {
        self.take_in_interjections()?;
        match step {
            Written::Ask(asking) => self.ask(asking),
            Written::Choose(choosing) => self.choose(choosing),
            Written::Confirm { question, if_no } => self.confirm(question, if_no),
            Written::Call(calling) => {
                self.renew_consent(step, calling)?;
                self.call(calling)
            }
            Written::Consult { specialist, message, name } => self.consult(specialist, message, name),
            Written::If { condition, then, otherwise } => {
                self.block(if self.holds(condition)? { then } else { otherwise })
            }
            Written::ForEach { list, name, steps } => self.for_each(list, name, steps),
            Written::Set(values) => self.set(values),
            Written::Run { steps, .. } => self.block(steps),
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

    fn holds(&self, condition: &Expression) -> Flow<bool> {
        condition.holds(&self.scope(condition.names())).map_err(|error| self.faulty(&error))
    }

    fn render(&self, template: &Template) -> Flow<String> {
        template.render(&self.scope(template.names())).map_err(|error| self.faulty(&error))
    }

    fn render_text(&self, text: &Text) -> Flow<String> {
        self.render(text.get(self.values.language))
    }

    fn reply(&self, last: Option<String>) -> Option<String> {
        let paragraphs: Vec<_> = self.outbox.iter().cloned().chain(last).filter(|text| !text.is_empty()).collect();
        Some(paragraphs.join("\n\n")).filter(|text| !text.is_empty())
    }

    fn blocked(&self, why: &str) -> Stop {
        self.run.finish(Report::blocked(why)).into()
    }

    fn dropped(&self) -> Stop {
        self.run.finish(Report::saying(ReturnStatus::Complete, self.run.notice(Notice::Dropped))).into()
    }

    fn faulty(&self, error: &str) -> Stop {
        self.blocked(&format!("The procedure `{}` has a fault: {error}", self.name))
    }

    fn over_limit(&self, limit: &str) -> Stop {
        self.blocked(&format!("The procedure `{}` has hit a limit: {limit}.", self.name))
    }

    /// The journal does not fit the steps, so they have been edited.
    fn changed(&self) -> Stop {
        self.after_edit().into()
    }

    fn after_edit(&self) -> Step {
        self.run.restart(self.name, &self.values.details).unwrap_or_else(|| {
            self.run
                .finish(Report::blocked(&format!("The procedure `{}` was changed while it was under way.", self.name)))
        })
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
        self.values.now = heard.at.unwrap_or(self.values.now);
        self.picks.extend(heard.picks.iter().map(|pick| (pick.key.clone(), pick.clone())));
        Some(heard)
    }
}
