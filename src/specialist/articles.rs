//! Answers from the help articles, with no model.

use super::{Run, Step};
use crate::{
    domain::{Choice, Item, Lookup, LookupResult, Meaning, Notice, PassageId, Report, ReturnStatus},
    understanding::{self, Lookups},
};

impl<'a> Run<'a> {
    /// What the articles have for this turn's messages. A passage for any of them comes first.
    pub(super) fn lookup(&self) -> Option<&'a Lookup> {
        let lookups = || self.heard().rev().filter_map(|heard| heard.lookup.as_ref());
        lookups().find(|lookup| lookup.passage().is_some()).or_else(|| lookups().next())
    }

    pub(super) fn has_a_passage(&self) -> bool {
        self.lookup()
            .and_then(Lookup::passage)
            .is_some_and(|passage| self.specialist.article(&passage.article).is_some())
    }

    /// The passage that answers, or else the titles of the articles that may.
    pub(super) fn answer_from_articles(&self) -> Option<Step> {
        let lookup = self.lookup()?;
        let step = match &lookup.result {
            LookupResult::Passage(passage) => self.send(passage)?,
            LookupResult::Titles(ids) => self.offer(ids)?,
            LookupResult::Nothing => return None,
        };
        Some(step.telling_of(lookup).leaving_unanswered(self.unhelpful_lookup()))
    }

    fn send(&self, passage: &PassageId) -> Option<Step> {
        let article = self.specialist.article(&passage.article)?;
        Some(self.finish(Report {
            summary: vec![format!("Answered from the help article \"{}\".", article.title)],
            evidence: vec![article.id.clone()],
            ..Report::saying(ReturnStatus::Complete, &article.reply(passage.number))
        }))
    }

    fn offer(&self, ids: &[String]) -> Option<Step> {
        let articles = ids.iter().filter_map(|id| self.specialist.article(id));
        let mut choices: Vec<Choice> = articles.map(|article| Choice::saying(&article.title)).collect();
        if choices.is_empty() || !self.answers_customer() {
            return None;
        }
        let question = self.settings.notices.listing(&choices, Notice::WhichArticle, self.language);
        choices.push(self.settings.notices.person_button(self.language));
        Some(self.finish_asking(Report::saying(ReturnStatus::NeedsInput, &question), None, choices))
    }

    fn is_a_question_for_pages(&self) -> bool {
        self.lookup().is_some_and(|lookup| understanding::asks_about_a_topic(&lookup.question))
            && self.specialist.has_pages()
            && self.answers_customer()
            && self.packet.open_requests.is_empty()
    }

    fn has_just_found_nothing(&self) -> bool {
        self.last_lookup().is_some_and(|last| last.result == LookupResult::Nothing)
    }

    /// Triage without a model would do no better with it than it has just done.
    pub(super) fn keeps_an_unplaced_question(&self) -> bool {
        self.settings.triage.model_in_use().is_none()
            && (self.is_a_question_for_pages() || self.has_just_found_nothing())
    }

    /// A question to a help centre gets a second try. Any other request that nothing fits is for a person.
    pub(super) fn can_say_that_nothing_was_found(&self) -> bool {
        self.is_a_question_for_pages() && !self.has_just_found_nothing()
    }

    pub(super) fn say_that_nothing_was_found(&self) -> Step {
        let report = Report::saying(ReturnStatus::NeedsInput, self.notice(Notice::NothingFound));
        let step = self.finish_asking(report, None, vec![self.settings.notices.person_button(self.language)]);
        let Some(lookup) = self.lookup() else { return step };
        step.telling_of(lookup).leaving_unanswered(Some(lookup))
    }

    /// The passage or the titles of which the customer has just said that they did not help.
    pub(super) fn unhelpful_lookup(&self) -> Option<&'a Lookup> {
        self.last_lookup().filter(|last| self.means(&Meaning::NotHelped) && last.result != LookupResult::Nothing)
    }

    fn last_lookup(&self) -> Option<&'a Lookup> {
        match self.items.iter().rfind(|item| matches!(item, Item::Said { .. }))? {
            Item::Said { lookup, .. } => lookup.as_ref(),
            _ => None,
        }
    }

    pub(super) fn lookups(&self) -> Lookups {
        let last = self.last_lookup().cloned().or_else(|| self.lookup_of_an_earlier_format());
        let (mut lookups, mut latest) = (Lookups { last, ..Lookups::default() }, None);
        for item in &self.items {
            match item {
                Item::Said { lookup: Some(lookup), .. } => {
                    lookups.sent.extend(lookup.passage().cloned());
                    latest = Some(lookup);
                }
                Item::Heard(heard) if heard.means(&Meaning::NotHelped) => {
                    lookups.unhelpful.extend(latest.take().cloned())
                }
                _ => {}
            }
        }
        lookups
    }

    /// Those noted no lookups, and sent a written answer just as it stands.
    fn lookup_of_an_earlier_format(&self) -> Option<Lookup> {
        let (said, _) = self.last_said()?;
        let article = self.specialist.articles.iter().find(|article| article.passage(0).text == said)?;
        Some(Lookup::new(&article.title, LookupResult::Passage(PassageId { article: article.id.clone(), number: 0 })))
    }
}
