//! Chooses how to deal with words that no procedure is waiting for.

use super::{Run, Standing, Step, history};
use crate::{
    domain::{Approach, Item, Map, Meaning, Notice, Report, ReturnStatus},
    understanding,
};

impl<'a> Run<'a> {
    /// A procedure if one clearly fits, else small talk, else the model, else an article, else nothing.
    pub(super) fn choose(&self, last_procedure: Option<&str>) -> Step {
        if self.heard().any(|heard| heard.elsewhere) {
            return self.out_of_scope();
        }
        if let Some(step) = self.ask_which_one() {
            return step;
        }
        let own = |name: &&String| self.specialist.lists_procedure(name);
        if let Some(name) = self.heard().rev().find_map(|heard| heard.procedure.as_ref().filter(own)) {
            return self.begin(name, last_procedure);
        }
        if let Some(step) = last_procedure.and_then(|name| self.return_to(name)) {
            return step;
        }
        let default = self.specialist.procedures.iter().find(|name| self.settings.procedures[*name].default);
        let default = default.filter(|_| !self.has_an_excerpt());
        let is_parting = self.heard().all(|heard| {
            !heard.opening && heard.meanings.iter().any(Meaning::is_parting) && !heard.means(&Meaning::Unclear)
        });
        if let Some(name) = default.filter(|_| !is_parting) {
            return self.begin(name, None);
        }
        // A model that has been answering reads the next words too.
        let model_spoke_last =
            self.items.iter().any(|item| matches!(item, Item::Began(Approach::Model))) && last_procedure.is_none();
        if let Some(step) = self
            .small_talk()
            .filter(|_| !(self.model_is_up && (model_spoke_last || self.specialist.has_only_a_model())))
        {
            return step;
        }
        if self.model_is_up {
            Step::Record(Item::Began(Approach::Model))
        } else if let Some(step) = self.answer_from_articles() {
            step
        } else if self.means(&Meaning::NotHelped) {
            self.finish(Report::blocked("The answer did not help the customer."))
        } else if self.hears_only_a_remark() {
            let reply = format!("{} {}", self.notice(Notice::NotUnderstood), self.notice(Notice::AnythingElse));
            self.finish(Report::saying(ReturnStatus::NeedsInput, &reply))
        } else if self.heard().all(|heard| heard.unplaced) && !self.keeps_an_unplaced_question() {
            self.out_of_scope()
        } else {
            self.without_model("No procedure or help article fits the request.")
        }
    }

    /// A procedure that has just ended with nothing done keeps what it was told.
    fn begin(&self, name: &str, last_procedure: Option<&str>) -> Step {
        let is_retried = last_procedure == Some(name) && (self.was_turned_down() || self.corrects());
        let mut details = if is_retried && !self.has_written() { self.values_so_far(name) } else { Map::new() };
        details.extend(self.heard().flat_map(|heard| heard.details.clone()));
        history::begin(name, details)
    }

    /// "And INV-7?", "the first one after all", or a yes after a no.
    fn return_to(&self, name: &str) -> Option<Step> {
        let procedure = self.settings.procedures.get(name).filter(|_| self.specialist.lists_procedure(name))?;
        if self.means(&Meaning::GoBack) {
            return self.go_back(name);
        }
        let latest = self.heard().next_back()?;
        let is_about_it = procedure.subjects().into_iter().any(|detail| latest.details.contains_key(detail));
        let is_brief = understanding::is_short_follow_up(&latest.text) || understanding::corrects(&latest.text);
        let follows_up =
            is_about_it && is_brief && !self.has_an_excerpt() && !latest.meanings.iter().any(Meaning::is_parting);
        // "Ok" after a no only takes note of it.
        let agrees = latest.means(&Meaning::Agree) && !latest.means(&Meaning::Thank) && !self.has_an_excerpt();
        let has_second_thoughts =
            agrees && self.was_turned_down() && !self.has_written() && !procedure.acts_unconfirmed(self.settings);
        (follows_up || has_second_thoughts).then(|| self.begin(name, Some(name)))
    }

    /// A remark after a full answer needs no person. If the next message is no clearer, it gets one.
    fn hears_only_a_remark(&self) -> bool {
        matches!(self.last_said(), Some((_, ReturnStatus::Complete)))
            && self.packet.open_requests.is_empty()
            && self.heard().all(|heard| !heard.opening && understanding::is_a_passing_remark(&heard.text))
    }

    fn corrects(&self) -> bool {
        self.heard().flat_map(|heard| &heard.meanings).any(|meaning| matches!(meaning, Meaning::Correct { .. }))
    }

    fn ask_which_one(&self) -> Option<Step> {
        let candidates = &self.heard().next_back()?.candidates;
        let choices = self.settings.procedure_choices(candidates, self.language);
        if choices.len() < 2 || !self.answers_customer() {
            return None;
        }
        let question = self.settings.notices.listing(&choices, Notice::WhichOne, self.language);
        Some(self.finish_asking(Report::saying(ReturnStatus::NeedsInput, &question), None, choices))
    }

    pub(super) fn without_model(&self, why_blocked: &str) -> Step {
        // An article would say nothing of what has just been done.
        if self.writes().next().is_some() {
            return self.finish(Report::blocked(why_blocked));
        }
        if let Some(step) = self.answer_from_articles() {
            return step;
        }
        if self.standing == Standing::ChosenByStaff && self.heard().all(|heard| heard.opening) {
            return self.finish(Report::saying(ReturnStatus::NeedsInput, self.notice(Notice::Clarify)));
        }
        if self.can_say_that_nothing_was_found() {
            return self.say_that_nothing_was_found();
        }
        // A model that is down might have answered.
        let has_no_other_way = self.specialist.model.is_none() && self.answers_customer();
        let unanswered = self.lookup().cloned().or_else(|| has_no_other_way.then(|| self.nothing_found()));
        self.finish(Report::blocked(why_blocked)).leaving_unanswered(unanswered.as_ref()).provisional()
    }

    pub(super) fn out_of_scope(&self) -> Step {
        let summary = vec!["The customer's message belongs to another specialist.".to_owned()];
        self.finish(Report { status: ReturnStatus::OutOfScope, summary, ..Report::default() })
    }
}
