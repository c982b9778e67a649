//! Reads what a customer writes after an article: a follow-up, the pick of a title, or that it did not help.

use super::{Context, Interpreter, add};
use crate::{
    domain::{Lookup, LookupResult, Meaning, Notice, PassageId},
    knowledge::Scope,
    triage::Fit,
    understanding::{self, Reading},
};

/// Notes that the message is a question, and what the articles have for it.
pub(super) fn ask(question: &str, result: LookupResult, reading: &mut Reading) {
    reading.meanings.retain(|meaning| !matches!(meaning, Meaning::Ask { .. } | Meaning::Unclear));
    reading.meanings.push(Meaning::Ask { question: question.to_owned() });
    reading.lookup = Some(Lookup::new(question, result));
}

impl Interpreter {
    pub(super) fn has_articles(&self, specialist: &str) -> bool {
        self.settings.specialists.get(specialist).is_some_and(|specialist| !specialist.articles.is_empty())
    }

    fn is_page(&self, context: Context<'_>, id: &str) -> bool {
        self.settings.specialists.get(context.specialist).is_some_and(|specialist| specialist.has_page(id))
    }

    /// The reply to an offer of titles, or of a person. `None` if it is about something else.
    pub(super) async fn read_pick_of_a_title(&self, context: Context<'_>, text: &str) -> Option<Reading> {
        let Context { specialist, situation, .. } = context;
        let offer = situation.lookups.last.as_ref().filter(|last| last.passage().is_none())?;
        let (person, titles) = situation.choices.split_last()?;
        let parsed = self.phrasebook.parse(text);
        let only_means = |meaning: Meaning| parsed.rest.is_empty() && parsed.meanings.contains(&meaning);
        let reading = |meaning: Meaning| Reading { meanings: vec![meaning], ..Reading::default() };
        if understanding::pick(&situation.choices, text, "") == [person]
            && understanding::pick(titles, text, "").is_empty()
        {
            return Some(reading(Meaning::WantsPerson));
        }
        let picked = match (understanding::pick(titles, text, "").first(), titles) {
            (Some(picked), _) => picked,
            (None, [only]) if only_means(Meaning::Agree) => only,
            (None, []) => return None,
            (None, _) if only_means(Meaning::Agree) && !only_means(Meaning::Thank) => {
                return Some(Reading { lookup: Some(offer.clone()), ..reading(Meaning::Unclear) });
            }
            (None, _)
                if understanding::picks_none(text) || (only_means(Meaning::Decline) && !only_means(Meaning::Thank)) =>
            {
                return Some(reading(Meaning::NotHelped));
            }
            (None, _) => return None,
        };
        let articles = offer.titles().iter().filter_map(|id| self.settings.specialists.get(specialist)?.article(id));
        let article = articles.into_iter().find(|article| article.title == picked.label)?;
        let number = self.triage.knowledge.best_passage(specialist, &article.id, &offer.question).await;
        let passage = LookupResult::Passage(PassageId { article: article.id.clone(), number });
        Some(Reading {
            lookup: Some(Lookup::new(&offer.question, passage)),
            ..reading(Meaning::Choose { label: picked.label.clone() })
        })
    }

    /// For a few words that name too little by themselves. Tells whether an article answers them.
    pub(super) async fn read_with_what_came_before(
        &self,
        context: Context<'_>,
        text: &str,
        reading: &mut Reading,
    ) -> bool {
        let Some(passage) = self.passage_in_context(context, text).await else { return false };
        reading.reasoning = format!("Read with what came before it, the article {} fits.", passage.article);
        ask(text, LookupResult::Passage(passage.clone()), reading);
        // The next follow-up is still about the first question.
        if let Some(last) = context.situation.lookups.last.as_ref().filter(|_| self.is_page(context, &passage.article))
        {
            reading.lookup = Some(Lookup::new(&last.question, LookupResult::Passage(passage)));
        }
        true
    }

    /// For a longer message that no article surely answers. It may go on from a page, or narrow an offer of titles down.
    pub(super) async fn read_with_the_last_question(&self, context: Context<'_>, text: &str, reading: &mut Reading) {
        let Some(last) = &context.situation.lookups.last else { return };
        if let Some(passage) = last.passage() {
            let goes_on = understanding::points_back(text) && understanding::is_question(text);
            if goes_on && self.is_page(context, &passage.article) && !understanding::leans_on_the_last(text) {
                let is_the_same = |best: &String| *best == passage.article;
                if reading.titles().is_empty() || reading.titles().iter().any(is_the_same) {
                    self.read_with_what_came_before(context, text, reading).await;
                }
            }
            return;
        }
        let together = format!("{} {text}", last.question);
        let passage = self.triage.fit(context.specialist, &together).await.clear.and_then(Fit::passage);
        if let Some(passage) = passage.filter(|passage| last.titles().contains(&passage.article)) {
            reading.reasoning = format!("Read with the question before it, the article {} fits.", passage.article);
            ask(&together, LookupResult::Passage(passage), reading);
        }
    }

    /// After an article, "how long is it?" is about that. After a procedure, it may have an article of its own.
    async fn passage_in_context(&self, context: Context<'_>, text: &str) -> Option<PassageId> {
        let Context { specialist, situation, .. } = context;
        let last = situation.lookups.last_passage();
        if let Some(lookup) = &situation.lookups.last
            && lookup.articles().any(|id| self.is_page(context, id))
        {
            return self.passage_after_a_page(context, lookup, text).await;
        }
        let in_context = format!("{} {text}", situation.request.lines().next().unwrap_or_default());
        let wordings = if last.is_some() && !understanding::names_a_topic(text) {
            [&in_context, text]
        } else {
            [text, &in_context]
        };
        for wording in wordings {
            match self.triage.fit(specialist, wording).await.clear {
                Some(Fit::Article(passage)) => return Some(passage),
                Some(Fit::Procedure(_)) if wording == text && situation.question.is_none() => return None,
                _ => {}
            }
        }
        if last.is_some() {
            return last.cloned().filter(|_| !understanding::names_a_topic(text));
        }
        let procedure = self.present_procedure(context)?;
        for wording in understanding::with_each_subject(text, procedure.title(None)) {
            if let Some(Fit::Article(passage)) = self.triage.fit(specialist, &wording).await.clear {
                return Some(passage);
            }
        }
        None
    }

    /// A passage that the customer has not had comes before one that they have.
    async fn passage_after_a_page(&self, context: Context<'_>, last: &Lookup, text: &str) -> Option<PassageId> {
        let Context { specialist, situation, .. } = context;
        let by_itself = self.triage.fit(specialist, text).await.clear;
        let stands_alone = understanding::names_a_topic(text) && !understanding::points_back(text);
        match by_itself {
            Some(Fit::Procedure(_)) => return None,
            Some(Fit::Article(passage)) if stands_alone => return Some(passage),
            _ => last.passage()?,
        };
        let mut passages = self.triage.knowledge.follow_up(specialist, &last.question, text).await;
        passages.retain(|passage| !situation.lookups.did_not_help(passage));
        passages.iter().take(2).find(|passage| !situation.lookups.sent.contains(passage)).or(passages.first()).cloned()
    }

    /// The passage that answers a question on the side, or else the notice that there is none.
    pub(super) async fn side_answer(&self, context: Context<'_>, question: &str) -> String {
        let (route, passage) = if understanding::leans_on_the_last(question) {
            (context.specialist.to_owned(), self.passage_in_context(context, question).await)
        } else {
            let place = self.place(context, question).await;
            place.map(|place| (place.route, place.fit.and_then(Fit::passage))).unwrap_or_default()
        };
        let passage = passage.filter(|passage| !context.situation.lookups.did_not_help(passage));
        let reply = passage.and_then(|passage| self.settings.specialists.get(&route)?.reply_from(&passage));
        reply.unwrap_or_else(|| {
            self.settings.notices.text(Notice::NoAnswer, context.state.language.as_deref()).to_owned()
        })
    }

    /// What did not help is neither sent nor offered again. After a page, other titles are offered once.
    pub(super) async fn move_on_from_what_did_not_help(&self, context: Context<'_>, reading: &mut Reading) {
        let lookups = &context.situation.lookups;
        let objects = reading.meanings.contains(&Meaning::NotHelped);
        let is_a_repeat = match reading.passage() {
            Some(passage) => lookups.did_not_help(passage) || (objects && lookups.last_passage() == Some(passage)),
            None if reading.meanings == [Meaning::Unclear] => false,
            None => {
                !reading.titles().is_empty() && reading.titles().iter().all(|id| lookups.last_titles().contains(id))
            }
        };
        if is_a_repeat {
            add(&mut reading.meanings, Meaning::NotHelped);
        }
        if !is_a_repeat && (!objects || reading.passage().is_some()) {
            return;
        }
        reading.lookup = None;
        let Some((last, sent)) = lookups.last.as_ref().zip(lookups.last_passage()) else { return };
        if !self.is_page(context, &sent.article) || lookups.unhelpful.iter().any(|it| it.question == last.question) {
            return;
        }
        let tried: Vec<String> = lookups.unhelpful.iter().chain([last]).flat_map(Lookup::articles).cloned().collect();
        let scope = Scope { without: &tried, ..Scope::of(context.specialist) };
        let titles = self.triage.knowledge.search(&last.question, scope).await.titles();
        reading.lookup = (!titles.is_empty()).then(|| Lookup::new(&last.question, LookupResult::Titles(titles)));
    }
}
