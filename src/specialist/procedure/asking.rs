//! Puts a question to the customer, until there is an answer or the procedure gives up.

use std::borrow::Cow;

use super::{Flow, Replay, Text, Written, repairs::Repair};
use crate::{
    domain::{Choice, Heard, Item, Meaning, Notice, Question, Report, ReturnStatus, Unparsed},
    understanding,
};

/// Only an answer that cannot be used is a failure. Pauses and questions are not, but they end somewhere too.
const MOST_FAILURES: usize = 3;
const MOST_ASKS: usize = 15;

/// Whether a recorded question can stand for the one that the procedure has reached. Offers are compared apart.
fn is_alike(recorded: Option<&Question>, reached: &Question) -> bool {
    match (recorded, reached) {
        (None, _) | (Some(Question::Confirmation(_)), Question::Confirmation(_)) => true,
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
            let mut latest = self.take_answer(purpose).ok_or_else(|| self.changed())?;
            let mut answer = understand(self, &latest)?;
            while let Some(heard) = answer.is_none().then(|| self.take_answer(purpose)).flatten() {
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
                    choices.extend(matches!(purpose, Question::Confirmation(_)).then(|| self.person_choice()));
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
        let Question::Detail(name) = purpose else {
            return [Notice::Yes, Notice::No].map(|notice| Choice::saying(self.run.notice(notice))).into();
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
    fn take_answer(&mut self, purpose: &Question) -> Option<Cow<'a, Heard>> {
        let heard = self.take_heard(Some(purpose))?;
        let hesitates =
            |meaning: &Meaning| matches!(meaning, Meaning::Condition { .. } | Meaning::Wait | Meaning::Unclear);
        if heard.refuses() || heard.meanings.iter().any(hesitates) {
            self.withdraw_yes();
        }
        Some(heard)
    }

    pub(super) fn ask(&mut self, question: &Text, detail: &str, if_unclear: Option<&'a [Written]>) -> Flow {
        let value = match self.values.details.get(detail) {
            Some(known) => known.clone(),
            None => {
                let (question, purpose) = (self.render_text(question)?, Question::Detail(detail.to_owned()));
                self.question(&question, &purpose, if_unclear, |replay, heard| {
                    if replay.ahead.is_empty() && replay.is_corrected() {
                        replay.restart()?;
                    }
                    Ok(heard.details.get(detail).cloned())
                })?
            }
        };
        self.values.named.insert(detail.to_owned(), Unparsed::of(&value));
        self.values.details.insert(detail.to_owned(), value.clone());
        self.answers.insert(detail.to_owned(), value);
        Ok(())
    }
}
