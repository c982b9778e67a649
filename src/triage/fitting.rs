//! Which of a specialist's procedures and articles a text asks for.

use std::ops::Range;

use super::{Fit, Triage, embedding, library::Fitting, requests};
use crate::{
    domain::Excerpt,
    intake::{
        self,
        words::{fold, has_word, words},
    },
    understanding,
};

/// How sure each part must be for a text to count as several requests.
const SURE_OF_A_PART: f64 = 0.7;
const MOST_PARTS: usize = 3;

/// One of several requests in a text.
pub struct Part<'a> {
    /// The words that the procedure or the article fits.
    pub text: &'a str,
    /// Those, and all up to the next request.
    pub with_what_follows: &'a str,
    pub fit: Fit,
}

impl Triage {
    /// Default procedures are not considered.
    pub async fn fit(&self, specialist: &str, text: &str) -> Fitting {
        let by_examples = self.fit_by_examples(specialist, text).await;
        self.with_search(specialist, text, by_examples).await
    }

    /// If nothing fits the text, one of its clauses may fit, or it may have typing slips.
    async fn fit_by_examples(&self, specialist: &str, text: &str) -> Fitting {
        let as_typed = self.fit_wording(specialist, text).await;
        if as_typed.clear.is_some() {
            return as_typed;
        }
        for clause in understanding::possible_requests(text) {
            let fitting = self.fit_wording(specialist, clause).await;
            let stands_for_the_whole = match &fitting.clear {
                Some(Fit::Article(_)) => understanding::is_question(clause),
                // The other clauses may say not to, so the customer must be asked before anything is done.
                Some(Fit::Procedure(name)) => {
                    fitting.confidence >= SURE_OF_A_PART
                        && !self.settings.procedures[name].acts_unconfirmed(&self.settings)
                }
                None => false,
            };
            if stands_for_the_whole {
                return fitting;
            }
        }
        if let Some(respelled) = self.respelled(text) {
            let fitting = self.fit_wording(specialist, &respelled).await;
            if fitting.clear.is_some() {
                return fitting;
            }
        }
        as_typed
    }

    async fn fit_wording(&self, specialist: &str, text: &str) -> Fitting {
        let Some(library) = self.libraries.get(specialist) else { return Fitting::default() };
        let verdict = library.consider(text, &embedding(self.encoder.as_deref(), text).await);
        let language = intake::language(text);
        if !self.configured.understands(text, language, &verdict) {
            let language = language.unwrap_or_default();
            let reasoning =
                format!("Nothing fits: neither the encoder nor the examples know the language ({language}).");
            return Fitting { reasoning, ..Fitting::default() };
        }
        if let Some(fitting) = library.fitting_by_keywords(&self.settings, &verdict, text) {
            return fitting;
        }
        let fitting = library.fitting(&verdict);
        let Some(name) = self.named_by_its_verb(&fitting.rivals, text) else { return fitting };
        let reasoning = format!("{} The text has the verb of {name}.", fitting.reasoning);
        Fitting { clear: Some(Fit::Procedure(name.clone())), rivals: Vec::new(), reasoning, ..fitting }
    }

    /// Of "Check a service" and "Restart a service", "restart it" asks for the second.
    fn named_by_its_verb<'a>(&self, rivals: &'a [String], text: &str) -> Option<&'a String> {
        let text = fold(text);
        let mut named = rivals.iter().filter(|name| {
            let title = fold(self.settings.procedures[*name].title(None));
            words(&title).next().is_some_and(|verb| has_word(&text, verb))
        });
        named.next().filter(|_| named.next().is_none())
    }

    /// Of a text with requests for several routes, this specialist's own.
    pub async fn own_part<'a>(&self, specialist: &str, text: &'a str) -> &'a str {
        if !self.libraries.contains_key(specialist) {
            return text;
        }
        let (router, encoder) = (self.router(), self.encoder.as_deref());
        let requests = requests::split(&router, encoder, text, &router.classify(text, encoder).await).await;
        let own = requests.iter().find(|request| router.routes[request.verdict.best] == specialist);
        own.map_or(text, |request| request.text)
    }

    /// "Change my phone and my email": two or more separate requests for one specialist, in order, or none.
    pub async fn fit_parts<'a>(&self, specialist: &str, text: &'a str) -> Vec<Part<'a>> {
        let spans = requests::joined_parts(text);
        let mut fitted: Vec<(&Range<usize>, Fit)> = Vec::new();
        for span in spans.iter().filter(|_| (2..=MOST_PARTS).contains(&spans.len())) {
            let part = text[span.clone()].trim();
            let fitting = self.fit(specialist, part).await;
            let Some(fit) = fitting.clear else { continue };
            let procedure = fit.clone().procedure().map(|name| &self.settings.procedures[&name]);
            let has_keywords = procedure.is_some_and(|procedure| procedure.keywords.is_some());
            // A request with many values in it fits loosely. Only what would be added to it has to be sure.
            let is_sure = fitting.confidence >= SURE_OF_A_PART || (has_keywords && fitted.is_empty());
            // "I got order 7, and want to return it" does not ask to see the order.
            let only_tells = procedure.is_some_and(|procedure| !procedure.choices().is_empty())
                && !has_keywords
                && !understanding::asks_for_something(part);
            // What a customer tells before a question is its setting, though a page may be about it.
            let is_a_page = |excerpt: Excerpt| self.settings.specialists[specialist].has_page(&excerpt.article);
            let is_a_setting = fit.clone().excerpt().is_some_and(is_a_page) && !understanding::is_question(part);
            if is_sure
                && !only_tells
                && !is_a_setting
                && fitted.iter().all(|(_, earlier)| self.are_separate(earlier, &fit, part))
            {
                fitted.push((span, fit));
            }
        }
        let parts = fitted.iter().enumerate().map(|(at, (span, fit))| {
            let start = if at == 0 { 0 } else { span.start };
            let next = fitted.get(at + 1).map_or(usize::MAX, |(next, _)| next.start);
            let end = spans.iter().rfind(|span| span.start < next).map_or(span.end, |last| last.end);
            Part { text: text[(*span).clone()].trim(), with_what_follows: text[start..end].trim(), fit: fit.clone() }
        });
        if fitted.len() < 2 { Vec::new() } else { parts.collect() }
    }

    /// "Is sync down and can you restart sync?" is one request, though two procedures fit its parts.
    fn are_separate(&self, one: &Fit, other: &Fit, others_words: &str) -> bool {
        let (Fit::Procedure(name), Fit::Procedure(others_name)) = (one, other) else {
            let article = |fit: &Fit| fit.clone().excerpt().map(|excerpt| excerpt.article);
            return article(one) != article(other);
        };
        let (first, second) = (&self.settings.procedures[name], &self.settings.procedures[others_name]);
        // "And pay with my card" is more about the first, if that has choices to make.
        let is_a_request = first.choices().is_empty() || understanding::adds_another_task(others_words, first, second);
        name != others_name && is_a_request && !first.shares_a_subject_with(second)
    }
}
