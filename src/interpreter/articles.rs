//! Reads what a customer writes after an article: the pick of a title, a follow-up, or that it did not help.

use super::{Context, Interpreter, add};
use crate::{
    articles::Article,
    domain::{Choice, Excerpt, Lookup, LookupResult, Meaning, Notice},
    knowledge::{FollowUp, Link, Scope},
    triage::Fit,
    understanding::{self, Reading},
};

/// Notes that the message is a question, and what the articles have for it.
pub(super) fn ask(question: &str, result: LookupResult, reading: &mut Reading) {
    reading.meanings.retain(|meaning| !matches!(meaning, Meaning::Ask { .. } | Meaning::Unclear));
    reading.meanings.push(Meaning::Ask { question: question.to_owned() });
    reading.lookup = Some(Lookup::new(question, result));
}

fn meaning_only(meaning: Meaning) -> Reading {
    Reading { meanings: vec![meaning], ..Reading::default() }
}

impl Interpreter {
    pub(super) fn has_articles(&self, specialist: &str) -> bool {
        self.settings.specialists.get(specialist).is_some_and(|specialist| !specialist.articles.is_empty())
    }

    fn article(&self, context: Context<'_>, id: &str) -> Option<&Article> {
        self.settings.specialists.get(context.specialist)?.article(id)
    }

    /// Whether the last reply was from a help centre's page.
    pub(super) fn follows_a_page(&self, context: Context<'_>) -> bool {
        let article = context.situation.lookups.last_excerpt().and_then(|last| self.article(context, &last.article));
        article.is_some_and(|article| !article.is_written_answer)
    }

    /// The pick of an offered title, or "what next?". `None` for any other message.
    pub(super) async fn read_reply_to_articles(&self, context: Context<'_>, text: &str) -> Option<Reading> {
        let last = context.situation.lookups.last.as_ref()?;
        let Some(excerpt) = last.excerpt() else { return self.read_reply_to_an_offer(context, last, text).await };
        let next = excerpt.passages.iter().max()? + 1;
        let has_more = next < self.article(context, &excerpt.article)?.passages.len();
        let rest = LookupResult::Excerpt(Excerpt { article: excerpt.article.clone(), passages: vec![next] });
        (has_more && understanding::asks_for_the_rest(text)).then(|| Reading {
            lookup: Some(Lookup::new(&last.question, rest)),
            ..meaning_only(Meaning::Ask { question: text.to_owned() })
        })
    }

    async fn read_reply_to_an_offer(&self, context: Context<'_>, offer: &Lookup, text: &str) -> Option<Reading> {
        let articles: Vec<&Article> = offer.titles().iter().filter_map(|id| self.article(context, id)).collect();
        let titles: Vec<Choice> = articles.iter().map(|article| Choice::saying(&article.title)).collect();
        let person = self.settings.notices.person_button(context.state.language.as_deref());
        let picked = understanding::pick(&titles, text, "");
        if picked.is_empty()
            && understanding::pick(&[&titles[..], std::slice::from_ref(&person)].concat(), text, "") == [&person]
        {
            return Some(meaning_only(Meaning::WantsPerson));
        }
        let parsed = self.phrasebook.parse(text);
        let only_means = |meaning| parsed.rest.is_empty() && parsed.meanings.contains(&meaning);
        let ruled_out = text
            .to_lowercase()
            .strip_prefix("not ")
            .map(|rest| understanding::pick(&titles, rest, ""))
            .unwrap_or_default();
        let is_wanted = |title: &Choice| match (&picked[..], &ruled_out[..]) {
            ([], []) => only_means(Meaning::Agree) && (titles.len() == 1 || !only_means(Meaning::Thank)),
            ([], _) => !ruled_out.contains(&title),
            ([first, ..], _) => *first == title,
        };
        let wanted: Vec<&Article> =
            articles.into_iter().zip(&titles).filter(|(_, title)| is_wanted(title)).map(|(it, _)| it).collect();
        let refuses = understanding::picks_none(text)
            || !ruled_out.is_empty()
            || (only_means(Meaning::Decline) && !only_means(Meaning::Thank));
        let (meaning, result) = match wanted[..] {
            [] => return (refuses && !titles.is_empty()).then(|| meaning_only(Meaning::NotHelped)),
            [article] => {
                let question = format!("{} {}", offer.question, if text == article.title { "" } else { text });
                let excerpt = self.triage.knowledge.excerpt(context.specialist, &article.id, &question, &[]).await?;
                (Meaning::Choose { label: article.title.clone() }, LookupResult::Excerpt(excerpt))
            }
            _ => (Meaning::Unclear, LookupResult::Titles(wanted.iter().map(|article| article.id.clone()).collect())),
        };
        Some(Reading { lookup: Some(Lookup::new(&offer.question, result)), ..meaning_only(meaning) })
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

    /// The excerpt that answers a question on the side, or else the notice that there is none.
    pub(super) async fn side_answer(&self, context: Context<'_>, question: &str) -> String {
        let (route, excerpt) = if understanding::leans_on_the_last(question) {
            (context.specialist.to_owned(), self.excerpt_in_context(context, question).await)
        } else {
            let place = self.place(context, question).await;
            place.map(|place| (place.route, place.fit.and_then(Fit::excerpt))).unwrap_or_default()
        };
        let excerpt = excerpt.and_then(|excerpt| context.situation.lookups.without_unhelpful(excerpt));
        let reply = excerpt.and_then(|excerpt| self.settings.specialists.get(&route)?.reply_from(&excerpt));
        let no_answer = || self.settings.notices.text(Notice::NoAnswer, context.state.language.as_deref()).to_owned();
        reply.unwrap_or_else(no_answer)
    }

    /// What did not help is neither sent nor offered again.
    pub(super) async fn move_on_from_what_did_not_help(&self, context: Context<'_>, reading: &mut Reading) {
        let mut lookups = context.situation.lookups.clone();
        let repeats_the_offer = reading.meanings != [Meaning::Unclear]
            && !reading.titles().is_empty()
            && reading.titles().iter().all(|id| lookups.last_titles().contains(id));
        if repeats_the_offer {
            add(&mut reading.meanings, Meaning::NotHelped);
        }
        let objects = reading.meanings.contains(&Meaning::NotHelped);
        if objects {
            lookups.unhelpful.extend(lookups.last.clone());
        }
        reading.lookup = reading.lookup.take().and_then(|Lookup { question, result }| match result {
            LookupResult::Excerpt(excerpt) => {
                Some(Lookup { question, result: LookupResult::Excerpt(lookups.without_unhelpful(excerpt)?) })
            }
            _ if objects => None,
            result => Some(Lookup { question, result }),
        });
        if objects && reading.lookup.is_none() {
            reading.lookup = self.second_try(context).await;
        }
    }

    /// After a page that did not help, once: other titles, or else another part of the page that fits.
    async fn second_try(&self, context: Context<'_>) -> Option<Lookup> {
        let (specialist, lookups) = (context.specialist, &context.situation.lookups);
        let last = lookups.last.as_ref().filter(|_| self.follows_a_page(context))?;
        if lookups.unhelpful.iter().any(|earlier| last.question.starts_with(&earlier.question)) {
            return None;
        }
        let tried: Vec<&String> = lookups.unhelpful.iter().chain([last]).flat_map(Lookup::articles).collect();
        let titles = self.triage.knowledge.search(&last.question, Scope::of(specialist)).await.titles_besides(&tried);
        if !titles.is_empty() {
            return Some(Lookup::new(&last.question, LookupResult::Titles(titles)));
        }
        let article = &last.excerpt()?.article;
        let rest =
            self.triage.knowledge.excerpt(specialist, article, &last.question, &lookups.sent_from(article)).await?;
        Some(Lookup::new(&last.question, LookupResult::Excerpt(rest)))
    }
}
