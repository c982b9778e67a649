//! What follows when an article did not help.

use super::{Context, Interpreter, add};
use crate::{
    domain::{Lookup, LookupResult, Meaning},
    knowledge::Scope,
    understanding::Reading,
};

impl Interpreter {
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
