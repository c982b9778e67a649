//! Reads a question with what came before it: a follow-up, or a question on the side.

use super::{Context, Interpreter};
use crate::{
    articles::Article,
    domain::{Excerpt, Lookup, LookupResult, Meaning, Notice},
    knowledge::{FollowUp, Link},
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

    pub(super) fn article(&self, context: Context<'_>, id: &str) -> Option<&Article> {
        self.settings.specialists.get(context.specialist)?.article(id)
    }

    /// Whether the last reply was from a help centre's page.
    pub(super) fn follows_a_page(&self, context: Context<'_>) -> bool {
        let article = context.situation.lookups.last_excerpt().and_then(|last| self.article(context, &last.article));
        article.is_some_and(|article| !article.is_written_answer)
    }

    /// For a few words that name too little by themselves. Tells whether that settles what they ask.
    pub(super) async fn read_with_what_came_before(
        &self,
        context: Context<'_>,
        text: &str,
        reading: &mut Reading,
    ) -> bool {
        match self.excerpt_in_context(context, text).await {
            Some(excerpt) => self.note_follow_up(context, text, excerpt, reading),
            // By itself, "how long does it take?" would find any article about times.
            None if self.follows_a_page(context) && !understanding::names_a_topic(text) => {
                ask(text, LookupResult::Nothing, reading);
            }
            None => return false,
        }
        true
    }

    /// For a message that no article surely answers by itself. It may go on from a page, or narrow an offer down.
    pub(super) async fn read_with_the_last_question(&self, context: Context<'_>, text: &str, reading: &mut Reading) {
        let Some(last) = &context.situation.lookups.last else { return };
        if let Some(sent) = last.excerpt() {
            let Some(mut excerpt) = self.excerpt_after_a_page(context, text).await else { return };
            // Whoever asks about one of several sections that were just sent gets that one by itself.
            if sent.covers(&excerpt) {
                if sent.passages.len() == 1 || !understanding::is_question(text) {
                    return;
                }
                excerpt.passages.truncate(1);
            }
            return self.note_follow_up(context, text, excerpt, reading);
        }
        if last.titles().is_empty() {
            return;
        }
        let together = format!("{} {text}", last.question);
        let fitting = self.triage.fit(context.specialist, &together).await;
        let adds_a_detail = understanding::is_short_follow_up(text) && !understanding::is_question(text);
        let result = match fitting.clear.and_then(Fit::excerpt) {
            Some(excerpt) if adds_a_detail || last.titles().contains(&excerpt.article) => {
                LookupResult::Excerpt(excerpt)
            }
            None if adds_a_detail && !reading.titles().is_empty() && !fitting.titles.is_empty() => {
                LookupResult::Titles(fitting.titles)
            }
            _ => return,
        };
        reading.reasoning = format!("Read with the question before it. {}", fitting.reasoning);
        ask(&together, result, reading);
    }

    fn note_follow_up(&self, context: Context<'_>, text: &str, excerpt: Excerpt, reading: &mut Reading) {
        reading.reasoning = format!("Read with what came before it, the article {} fits.", excerpt.article);
        let last = context.situation.lookups.last.as_ref();
        let result = LookupResult::Excerpt(excerpt);
        ask(text, result.clone(), reading);
        // The next follow-up, and a lead who reads that it did not help, need the first question too.
        if let Some(last) = last {
            reading.lookup = Some(Lookup::new(&format!("{} {text}", last.question), result));
        }
    }

    /// After an article, "how long is it?" is about that. After a procedure, it may have an article of its own.
    async fn excerpt_in_context(&self, context: Context<'_>, text: &str) -> Option<Excerpt> {
        let Context { specialist, situation, .. } = context;
        if self.follows_a_page(context) {
            let asks_for_a_procedure = matches!(self.triage.fit(specialist, text).await.clear, Some(Fit::Procedure(_)));
            return self.excerpt_after_a_page(context, text).await.filter(|_| !asks_for_a_procedure);
        }
        if !situation.lookups.last_titles().is_empty() {
            return None;
        }
        let last = situation.lookups.last_excerpt();
        let in_context = format!("{} {text}", situation.request.lines().next().unwrap_or_default());
        let wordings = if last.is_some() && !understanding::names_a_topic(text) {
            [&in_context, text]
        } else {
            [text, &in_context]
        };
        for wording in wordings {
            match self.triage.fit(specialist, wording).await.clear {
                Some(Fit::Article(excerpt)) => return Some(excerpt),
                Some(Fit::Procedure(_)) if wording == text && situation.question.is_none() => return None,
                _ => {}
            }
        }
        if last.is_some() {
            return last.cloned().filter(|_| !understanding::names_a_topic(text));
        }
        let procedure = self.present_procedure(context)?;
        for wording in understanding::with_each_subject(text, procedure.title(None)) {
            if let Some(Fit::Article(excerpt)) = self.triage.fit(specialist, &wording).await.clear {
                return Some(excerpt);
            }
        }
        None
    }

    async fn excerpt_after_a_page(&self, context: Context<'_>, text: &str) -> Option<Excerpt> {
        let lookups = &context.situation.lookups;
        let last = lookups.last.as_ref().filter(|_| self.follows_a_page(context))?;
        let article = &last.excerpt()?.article;
        let has_a_pronoun = understanding::points_back(text) && understanding::is_short_follow_up(text);
        let link = if has_a_pronoun || !understanding::names_a_topic(text) {
            Link::Pronoun
        } else if understanding::leans_on_the_last(text) {
            Link::Ellipsis
        } else {
            Link::None
        };
        let follow_up = FollowUp { text, article, question: &last.question, sent: &lookups.sent_from(article), link };
        self.triage.knowledge.follow_up(context.specialist, &follow_up).await
    }

    /// Notes the excerpt that answers a question on the side, or else the notice that there is none.
    pub(super) async fn find_side_answer(&self, context: Context<'_>, question: &str, reading: &mut Reading) {
        let (route, excerpt) = if understanding::leans_on_the_last(question) {
            (context.specialist.to_owned(), self.excerpt_in_context(context, question).await)
        } else {
            let place = self.place(context, question).await;
            place.map(|place| (place.route, place.fit.and_then(Fit::excerpt))).unwrap_or_default()
        };
        let excerpt = excerpt.and_then(|excerpt| context.situation.lookups.without_unhelpful(excerpt));
        let reply = excerpt.as_ref().and_then(|excerpt| self.settings.specialists.get(&route)?.reply_from(excerpt));
        let no_answer = || self.settings.notices.text(Notice::NoAnswer, context.state.language.as_deref()).to_owned();
        reading.side_article = excerpt.map(|excerpt| excerpt.article).filter(|_| reply.is_some());
        reading.side_answer = Some(reply.unwrap_or_else(no_answer));
    }
}
