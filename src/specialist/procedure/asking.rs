//! Puts a question to the customer, until there is an answer or the procedure gives up.

use std::borrow::Cow;

use super::{Flow, Replay, Written, repairs::Repair};
use crate::{
    config::{Asking, Rejection},
    domain::{Choice, Heard, Item, Map, Meaning, Notice, Question, Report, ReturnStatus},
    understanding,
};

/// Only an answer that cannot be used is a failure. Pauses and questions are not, but they end somewhere too.
const MOST_FAILURES: usize = 3;
pub(super) const MOST_ASKS: usize = 15;

/// Whether a recorded question can stand for the one that the procedure has reached. Offers are compared apart.
fn is_alike(recorded: Option<&Question>, reached: &Question) -> bool {
    match (recorded, reached) {
        (None, _)
        | (Some(Question::Confirmation(_)), Question::Confirmation(_))
        | (Some(Question::Call(_)), Question::Call(_)) => true,
        (Some(recorded), _) => recorded == reached,
    }
}

impl<'a> Replay<'a> {
    /// Asks until `understand` makes something of the answer. After a failure it runs `if_unclear`, or apologises.
    pub(super) fn question<T>(
        &mut self,
        question: &str,
        purpose: &Question,
        if_unclear: Option<&'a [Written]>,
        understand: impl Fn(&Self, &Heard) -> Flow<Option<T>>,
    ) -> Flow<T> {
        let mut lead_in = self.outbox.clone();
        let mut choices = self.choices_for(question, purpose);
        let mut failures = 0;
        for _ in 0..MOST_ASKS {
            self.put(question, purpose, &choices)?;
            let mut latest = self.take_answer(purpose)?.ok_or_else(|| self.changed())?;
            let mut answer = understand(self, &latest)?;
            while answer.is_none()
                && let Some(heard) = self.take_answer(purpose)?
            {
                answer = understand(self, &heard)?;
                latest = heard;
            }
            if let Some(answer) = answer {
                return Ok(answer);
            }
            if self.ahead.is_empty() {
                self.leave_for(&latest)?;
            }
            match self.repair(&latest, purpose) {
                Repair::Repeat => self.outbox.clone_from(&lead_in),
                Repair::Say(paragraph) => self.outbox.extend(paragraph),
                Repair::Failure(apology) => {
                    failures += 1;
                    if failures == MOST_FAILURES {
                        break;
                    }
                    match if_unclear {
                        Some(steps) => {
                            self.block(steps)?;
                            lead_in.clone_from(&self.outbox);
                            choices = self.choices_for(question, purpose);
                        }
                        None => self.outbox.push(apology),
                    }
                    choices.retain(|choice| *choice != self.person_choice());
                    choices.extend(purpose.offer().map(|_| self.person_choice()));
                }
            }
        }
        Err(self.blocked(&format!("The customer did not answer: {question}")))
    }

    /// Passes the question's entry, or ends the replay by asking it.
    fn put(&mut self, question: &str, purpose: &Question, choices: &[Choice]) -> Flow {
        match self.ahead.split_first() {
            Some((Item::Said { asked, .. }, rest)) if is_alike(asked.as_ref(), purpose) => {
                self.ahead = rest;
                self.outbox.clear();
                Ok(())
            }
            Some(_) => Err(self.changed()),
            None => {
                let (reply, open_questions) = (self.reply(Some(question.to_owned())), vec![question.to_owned()]);
                let report = Report { status: ReturnStatus::NeedsInput, reply, open_questions, ..Report::default() };
                Err(self.run.finish_asking(report, Some(purpose.clone()), choices.to_vec()).into())
            }
        }
    }

    fn choices_for(&self, question: &str, purpose: &Question) -> Vec<Choice> {
        let name = match purpose {
            Question::Detail(name) => name,
            Question::Choice(_) => return self.listed_buttons(),
            Question::Confirmation(_) | Question::Call(_) => return self.run.yes_and_no(),
            Question::Details(_) | Question::SignIn(_) => return Vec::new(),
        };
        let shown = self.reply(Some(question.to_owned())).unwrap_or_default();
        match understanding::listed_choices(self.run.settings, name, &shown) {
            none if none.is_empty() => understanding::fixed_choices(self.run.settings, name, question),
            listed => listed,
        }
    }

    fn person_choice(&self) -> Choice {
        Choice::saying(self.run.notice(Notice::TalkToPerson))
    }

    /// "Visa, but wait" answers the question, and takes back the yes before it.
    fn take_answer(&mut self, purpose: &Question) -> Flow<Option<Cow<'a, Heard>>> {
        let Some(heard) = self.take_heard(Some(purpose)) else { return Ok(None) };
        self.reopen_if_changed(Some(purpose))?;
        let hesitates =
            |meaning: &Meaning| matches!(meaning, Meaning::Condition { .. } | Meaning::Wait | Meaning::Unclear);
        if heard.refuses() || heard.meanings.iter().any(hesitates) {
            self.withdraw_yes();
        }
        Ok(Some(heard))
    }

    pub(super) fn ask(&mut self, asking: &'a Asking) -> Flow {
        let Asking { details, rejection, .. } = asking;
        for rejections in 1.. {
            self.ask_for_missing(asking)?;
            let values: Map = details
                .iter()
                .filter_map(|name| Some((name.clone(), self.values.details.get(name)?.clone())))
                .collect();
            values.iter().for_each(|(name, value)| self.values.set(name, value));
            let reason = match rejection {
                Some(Rejection { when, reason }) if self.holds(when)? => self.render_text(reason)?,
                _ => {
                    self.answers.extend(values);
                    break;
                }
            };
            if rejections == MOST_FAILURES {
                return Err(self.over_limit(&format!("{MOST_FAILURES} answers were rejected. {reason}")));
            }
            self.outbox.push(reason);
            self.answers.retain(|name, _| !details.contains(name));
            self.ask_for_any(asking, &self.render_text(&asking.question)?, details)?;
        }
        Ok(())
    }

    /// After a part of the answer, it asks only for the rest.
    fn ask_for_missing(&mut self, asking: &'a Asking) -> Flow {
        loop {
            let mut missing = asking.details.clone();
            missing.retain(|name| !self.values.details.contains_key(name));
            let question = match missing.len() {
                0 => return Ok(()),
                count if count == asking.details.len() => self.render_text(&asking.question)?,
                _ => self.run.still_needed(&missing),
            };
            self.ask_for_any(asking, &question, &missing)?;
        }
    }

    fn ask_for_any(&mut self, asking: &'a Asking, question: &str, details: &[String]) -> Flow {
        let purpose = match details {
            [only] => Question::Detail(only.clone()),
            _ => Question::Details(details.to_vec()),
        };
        self.question(question, &purpose, asking.if_unclear.as_deref(), |replay, heard| {
            if replay.ahead.is_empty() && replay.is_corrected() {
                replay.restart()?;
            }
            Ok(details.iter().any(|name| heard.details.contains_key(name)).then_some(()))
        })
    }
}
