//! Gets a yes for the very offer that the procedure has reached, and asks again when an earlier yes does not cover it.

use super::{Flow, Replay, Step, Text, Written, repairs::turns_down};
use crate::{
    config::Calling,
    domain::{Effect, Heard, Item, Meaning, Notice, Offer, Question},
    specialist::{consent::MOST_OUTDATED_ASKS, history, plan, results},
};

/// A confirmation that the customer agreed to.
pub(super) struct Yes<'a> {
    template: &'a Text,
    if_no: &'a [Written],
    /// `None` once it no longer stands: the customer has written something else since, or the desk was edited.
    offer: Option<Offer>,
    /// Once a write has followed it, the question is out of date, and so is whatever a no would be told.
    is_acted_on: bool,
}

fn asks(item: &Item, offer: &Offer) -> bool {
    matches!(item, Item::Said { asked: Some(Question::Confirmation(asked)), .. } if asked == offer)
}

impl<'a> Replay<'a> {
    /// Messages that came while no question was open. They give details, but never consent.
    pub(super) fn take_in_interjections(&mut self) -> Flow {
        while let Some(heard) = self.take_heard(None) {
            if !heard.is_only_yes_or_courtesy() {
                self.withdraw_yes();
            }
        }
        self.reopen_if_changed(None)
    }

    /// The next write is then asked about again.
    pub(super) fn withdraw_yes(&mut self) {
        if let Some(yes) = &mut self.last_yes {
            yes.offer = None;
        }
    }

    pub(super) fn note_write(&mut self) {
        if let Some(yes) = &mut self.last_yes {
            yes.is_acted_on = true;
        }
    }

    pub(super) fn confirm(&mut self, template: &'a Text, if_no: &'a [Written]) -> Flow {
        let question = self.render_text(template)?;
        let shown = self.reply(Some(question.clone())).unwrap_or_default();
        let offer = Offer { shown, plan: plan::after_yes(self.run, &self.values, &self.rest) };
        let stands = !self.was_acted_on_in_another_form(&offer);
        if stands {
            self.skip_outdated_questions(&offer)?;
        }
        if !self.get_consent(&question, &Question::Confirmation(offer.clone()), turns_down)? {
            self.last_yes = None;
            self.note_decision();
            return self.block(if_no);
        }
        self.last_yes = Some(Yes { template, if_no, offer: stands.then_some(offer), is_acted_on: false });
        Ok(())
    }

    /// Asks until the customer agrees, or says what `is_a_no`, and journals which it was.
    pub(super) fn get_consent(
        &mut self,
        question: &str,
        purpose: &Question,
        is_a_no: impl Fn(&Heard) -> bool,
    ) -> Flow<bool> {
        let agreed = self.question(question, purpose, None, |replay, heard| {
            if let Some(Item::Consent { given }) = replay.ahead.first() {
                return Ok(Some(*given));
            }
            replay.restart_if_corrected()?;
            let answer = heard.means(&Meaning::Agree).then_some(true).or(is_a_no(heard).then_some(false));
            Ok(answer.filter(|_| !heard.elsewhere))
        })?;
        match self.ahead.split_first() {
            None => return Err(Step::Record(Item::Consent { given: agreed }).into()),
            Some((Item::Consent { .. }, rest)) => self.ahead = rest,
            // Format 1 did not record the answer.
            Some(_) => {}
        }
        Ok(agreed)
    }

    /// Whether a write has already followed this confirmation as it stood before an edit. That cannot be asked again.
    fn was_acted_on_in_another_form(&self, offer: &Offer) -> bool {
        let is_write = |item: &Item| matches!(item, Item::Result(result) if self.run.settings.effect_of(&result.tool) == Some(Effect::Write));
        self.ahead.iter().find(|item| asks(item, offer) || is_write(item)).is_some_and(|first| is_write(first))
    }

    /// Passes over questions that differ from this offer, with their answers: those agree to nothing.
    fn skip_outdated_questions(&mut self, offer: &Offer) -> Flow {
        let (mut skipped, mut latest) = (0, None);
        while let Some((said @ Item::Said { .. }, rest)) = self.ahead.split_first() {
            if asks(said, offer) {
                return Ok(());
            }
            self.ahead = rest;
            skipped += 1;
            while let Some(heard) = self.take_heard(None) {
                latest = Some(heard);
            }
            self.reopen_if_changed(None)?;
            if let Some((Item::Consent { .. }, rest)) = self.ahead.split_first() {
                self.ahead = rest;
            }
        }
        let Some(latest) = latest.filter(|_| self.ahead.is_empty()) else { return Ok(()) };
        self.restart_if_corrected()?;
        if latest.elsewhere {
            return Err(self.run.out_of_scope().into());
        }
        if turns_down(&latest) {
            return Err(self.dropped());
        }
        if skipped >= MOST_OUTDATED_ASKS {
            return Err(self.blocked("What the customer is asked to confirm keeps changing."));
        }
        self.outbox.insert(0, self.run.notice(Notice::AskingAgain).to_owned());
        Ok(())
    }

    /// Before a write that follows a yes: asks again unless that yes still stands, and covers this very call.
    pub(super) fn renew_consent(&mut self, step: &'a Written, Calling { tool, with, .. }: &Calling) -> Flow {
        // A tool that has its own question needs a yes to that instead.
        let writes =
            self.run.settings.tools.get(tool).is_some_and(|it| it.effect() == Effect::Write && it.confirm.is_none());
        while let Some(Yes { template, if_no, offer, is_acted_on, .. }) = self.last_yes.as_ref().filter(|_| writes) {
            if matches!(self.ahead.first(), Some(Item::Result(_) | Item::ToConfirm(_))) {
                break;
            }
            let mut arguments = self.arguments(with)?;
            arguments.extend(self.run.bound_values(tool));
            if offer.as_ref().is_some_and(|offer| offer.covers(tool, &arguments)) {
                break;
            }
            if *is_acted_on {
                return Err(
                    self.blocked(&format!("One write has been made, and the customer's yes does not cover {tool}."))
                );
            }
            let (template, if_no) = (*template, *if_no);
            self.restart_if_corrected()?;
            self.rest.push(std::slice::from_ref(step));
            self.confirm(template, if_no)?;
            self.rest.pop();
            self.take_in_interjections()?;
        }
        Ok(())
    }

    /// "No, I meant the other invoice" is neither a yes nor a no: what was looked up no longer holds.
    pub(super) fn restart_if_corrected(&self) -> Flow {
        if !self.is_corrected() {
            return Ok(());
        }
        let mut successes = results(self.entries).filter(|result| result.outcome.is_ok());
        if successes.any(|result| result.action.as_ref().is_some_and(|action| action.effect == Effect::Write)) {
            return Err(
                self.blocked("The customer has corrected a detail after a write. Starting again could repeat it.")
            );
        }
        Err(history::begin(self.name, self.values.details.clone()).into())
    }
}
