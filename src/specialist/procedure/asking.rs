//! Puts a question to the customer, until there is an answer or the procedure gives up.

use super::{Flow, Replay, Step, Written};
use crate::{
    domain::{Approach, Heard, Item, Notice, Question, Report, ReturnStatus, Unparsed},
    expression::Template,
    understanding,
};

const MOST_ASKS: usize = 3;

/// Whether a recorded question can stand for the one that the procedure has reached. Offers are compared apart.
fn is_alike(recorded: Option<&Question>, reached: &Question) -> bool {
    match (recorded, reached) {
        (None, _) | (Some(Question::Confirmation(_)), Question::Confirmation(_)) => true,
        (Some(recorded), _) => recorded == reached,
    }
}

impl<'a> Replay<'a> {
    /// Asks until `understand` makes something of the answer. Before it asks again, it runs `if_unclear` or apologises.
    pub(super) fn question<T>(
        &mut self,
        (question, purpose): (&str, &Question),
        (if_unclear, apology): (Option<&'a [Written]>, Notice),
        understand: impl Fn(&Self, &Heard) -> Flow<Option<T>>,
    ) -> Flow<T> {
        for asked in 1..=MOST_ASKS {
            match self.ahead.split_first() {
                Some((Item::Said { asked, .. }, rest)) if is_alike(asked.as_ref(), purpose) => {
                    self.ahead = rest;
                    self.outbox.clear();
                }
                Some(_) => return Err(self.changed()),
                None => {
                    let (reply, open_questions) = (self.reply(Some(question.to_owned())), vec![question.to_owned()]);
                    let report =
                        Report { status: ReturnStatus::NeedsInput, reply, open_questions, ..Report::default() };
                    return Err(self.run.finish_asking(report, Some(purpose.clone())).into());
                }
            }
            let mut latest = self.take_answer().ok_or_else(|| self.changed())?;
            let mut answer = understand(self, latest)?;
            while let Some(heard) = answer.is_none().then(|| self.take_answer()).flatten() {
                latest = heard;
                answer = understand(self, heard)?;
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

    /// "Visa, but wait" answers the question, and takes back the yes before it.
    fn take_answer(&mut self) -> Option<&'a Heard> {
        let heard = self.take_heard()?;
        if understanding::has_reservation(&heard.text) {
            self.withdraw_yes();
        }
        Some(heard)
    }

    /// Ends the procedure if what the customer wrote instead of an answer is better served another way.
    fn leave_for(&self, heard: &Heard) -> Flow {
        match heard.procedure.as_deref().filter(|name| *name != self.name) {
            _ if heard.elsewhere => Err(self.run.out_of_scope().into()),
            Some(other) => Err(self.begin(other, self.values.details.clone())),
            None if self.run.model_is_up => Err(Step::Record(Item::Began(Approach::Model)).into()),
            None if understanding::declines(&heard.text) => Err(self.dropped()),
            None => Ok(()),
        }
    }

    pub(super) fn ask(&mut self, question: &Template, detail: &str, if_unclear: Option<&'a [Written]>) -> Flow {
        let purpose = Question::Detail(detail.to_owned());
        let value = match self.values.details.get(detail) {
            Some(known) => known.clone(),
            None => {
                let question = self.render(question)?;
                self.question((&question, &purpose), (if_unclear, Notice::NotUnderstood), |replay, heard| {
                    let loosely = || {
                        understanding::answer(replay.run.settings, detail, &heard.text)
                            .filter(|_| !heard.elsewhere && !understanding::declines(&heard.text))
                    };
                    Ok(heard.details.get(detail).cloned().or_else(loosely))
                })?
            }
        };
        self.values.named.insert(detail.to_owned(), Unparsed::of(&value));
        self.values.details.insert(detail.to_owned(), value.clone());
        self.answers.insert(detail.to_owned(), value);
        Ok(())
    }
}
