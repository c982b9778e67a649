//! Answers from the help articles, with no model.

use super::{Run, Step};
use crate::{
    domain::{Choice, Excerpt, Item, Lookup, LookupResult, Meaning, Notice, Report, ReturnStatus},
    understanding::{self, Lookups},
};

impl<'a> Run<'a> {
    /// What the articles have for this turn's messages. A passage for any of them comes first.
    pub(super) fn lookup(&self) -> Option<&'a Lookup> {
        let lookups = || self.heard().rev().filter_map(|heard| heard.lookup.as_deref());
        lookups().find(|lookup| lookup.excerpt().is_some()).or_else(|| lookups().next())
    }

    /// The customer's latest words, as a question that nothing answers.
    pub(super) fn nothing_found(&self) -> Lookup {
        let latest = self.heard().next_back().filter(|heard| !heard.opening).map(|heard| &heard.text);
        Lookup::new(latest.unwrap_or(&self.packet.customer_query), LookupResult::Nothing)
    }

    pub(super) fn has_an_excerpt(&self) -> bool {
        self.lookup()
            .and_then(Lookup::excerpt)
            .is_some_and(|excerpt| self.specialist.article(&excerpt.article).is_some())
    }

    /// The passage that answers, or else the titles of the articles that may.
    pub(super) fn answer_from_articles(&self) -> Option<Step> {
        let lookup = self.lookup()?;
        let step = match &lookup.result {
            LookupResult::Excerpt(excerpt) => self.send(excerpt)?,
            LookupResult::Titles(ids) => self.offer(ids)?,
            LookupResult::Nothing => return None,
        };
        Some(step.with_lookup(lookup))
    }

    fn send(&self, excerpt: &Excerpt) -> Option<Step> {
        let article = self.specialist.article(&excerpt.article)?;
        Some(self.finish(Report {
            summary: vec![format!("Answered from the help article \"{}\".", article.title)],
            evidence: vec![article.id.clone()],
            ..Report::saying(ReturnStatus::Complete, &article.reply(&excerpt.passages))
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
        self.lookup().is_some_and(|lookup| {
            understanding::asks_about_a_topic(&lookup.question)
                || (self.last_lookup().is_some() && understanding::is_question(&lookup.question))
        }) && self.specialist.has_pages()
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
        step.with_lookup(lookup).leaving_unanswered(Some(lookup))
    }

    /// The one that the last reply told of. A page's is still the subject after an "ok" or a "wait".
    fn last_lookup(&self) -> Option<&'a Lookup> {
        let is_small_talk =
            |meaning: &Meaning| meaning.is_yes_or_courtesy() || matches!(meaning, Meaning::Wait | Meaning::Repeat);
        let answered = &self.items[..self.items.len() - self.this_turn().len()];
        let mut has_moved_on = false;
        for item in answered.iter().rev() {
            match item {
                Item::Said { lookup: Some(lookup), .. } => {
                    let is_of_pages = lookup.articles().any(|id| self.specialist.has_page(id));
                    return (!has_moved_on || is_of_pages).then_some(lookup);
                }
                Item::Said { .. } => has_moved_on = true,
                Item::Heard(heard) if !heard.meanings.is_empty() && heard.meanings.iter().all(is_small_talk) => {}
                _ => return None,
            }
        }
        None
    }

    /// All but those that did not help, which the case remembers.
    pub(super) fn lookups(&self) -> Lookups {
        let sent = self.items.iter().filter_map(|item| match item {
            Item::Said { lookup, .. } => lookup.as_ref()?.excerpt().cloned(),
            _ => None,
        });
        let last = self.last_lookup().cloned().or_else(|| self.lookup_of_an_earlier_format());
        Lookups { last, sent: sent.collect(), unhelpful: Vec::new() }
    }

    /// Those noted no lookups, and sent a written answer just as it stands.
    fn lookup_of_an_earlier_format(&self) -> Option<Lookup> {
        let (said, _) = self.last_said()?;
        let article = self.specialist.articles.iter().find(|article| article.passages[0].text == said)?;
        Some(Lookup::new(
            &article.title,
            LookupResult::Excerpt(Excerpt { article: article.id.clone(), passages: vec![0] }),
        ))
    }
}
