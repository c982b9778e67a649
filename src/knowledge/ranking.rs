//! From a query's likeness to each passage, to the chance that each article answers it.

use std::{collections::HashSet, sync::Arc};

use super::{Index, vectors::Likeness};
use crate::{articles::Article, domain::PassageId};

/// The log odds of an article against "no article answers it" are a weighted sum. A help centre comes with no
/// questions to learn from, so the weights were fitted once (see docs/articles.md).
const BY_PASSAGE: f32 = 11.5;
const BY_WHOLE_ARTICLE: f32 = 3.5;
const BY_WORDS: f32 = 10.4;
const BIAS: f32 = -8.3;
const BY_WORDS_ALONE: f32 = 22.0;
const BIAS_OF_WORDS_ALONE: f32 = -5.2;
/// An introduction is often nearer to "how do I pay?" than the steps are, which this makes up for.
const FOR_STEPS: f32 = 1.0;

const MOST_HITS: usize = 10;
/// The search is sure of an article whose chance is this far ahead of the next one's.
const SURE_LEAD: f64 = 0.3;
const MOST_OFFERED: usize = 3;
/// The least chance that one of the offered articles answers, and the least for each of them.
const WORTH_AN_OFFER: f64 = 0.2;
const WORTH_A_PLACE: f64 = 0.03;
/// A passage that shares no word with a follow-up speaks of it only from this cosine on.
const NEAR_A_FOLLOW_UP: f32 = 0.3;

pub struct Hit {
    pub article: Arc<Article>,
    /// The number of its passage that fits best.
    pub passage: usize,
    /// The chance that it is the one that answers.
    pub chance: f64,
}

impl Hit {
    pub fn passage_id(&self) -> PassageId {
        PassageId { article: self.article.id.clone(), number: self.passage }
    }
}

/// Best first.
#[derive(Default)]
pub struct Found(pub Vec<Hit>);

impl Found {
    pub fn sure(&self) -> Option<&Hit> {
        let next = self.0.get(1).map_or(0.0, |next| next.chance);
        self.0.first().filter(|best| best.chance - next >= SURE_LEAD)
    }

    /// The few among which the answer may well be, or none.
    pub fn plausible(&self) -> &[Hit] {
        let few = &self.0[..self.0.iter().take(MOST_OFFERED).filter(|hit| hit.chance >= WORTH_A_PLACE).count()];
        if few.iter().map(|hit| hit.chance).sum::<f64>() >= WORTH_AN_OFFER { few } else { &[] }
    }

    /// The ids of the plausible articles. A customer could not tell two of one title apart, so the second is left out.
    pub fn titles(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        let distinct = self.plausible().iter().filter(|hit| seen.insert(&hit.article.title));
        distinct.map(|hit| hit.article.id.clone()).collect()
    }
}

/// How well one query fits each entry of the index.
pub(super) struct Scores {
    pub words: Vec<f32>,
    pub meaning: Option<Likeness>,
    pub asks_for_steps: bool,
}

impl Scores {
    pub fn best_articles(&self, index: &Index, places: &[usize]) -> Found {
        let mut hits: Vec<Hit> = Vec::new();
        for (place, log_odds) in self.ranked(index, places, MOST_HITS) {
            let (article, passage) = (index.articles[place].clone(), self.best_passage(index, place));
            // Two copies of a page would halve each other's chance.
            let is_a_copy = |hit: &Hit| hit.article.title == article.title && hit.article.passages == article.passages;
            if !hits.iter().any(is_a_copy) {
                hits.push(Hit { article, passage, chance: f64::from(log_odds).exp() });
            }
        }
        let all_odds = 1.0 + hits.iter().map(|hit| hit.chance).sum::<f64>();
        for hit in &mut hits {
            hit.chance /= all_odds;
        }
        Found(hits)
    }

    pub fn best_passage(&self, index: &Index, place: usize) -> usize {
        let score = |number: &usize| {
            let has_wanted_steps = self.asks_for_steps && index.articles[place].passages[*number].has_steps();
            self.of_entry(index.entries[place].start + number) + if has_wanted_steps { FOR_STEPS } else { 0.0 }
        };
        // Of equals, the first.
        (0..index.articles[place].passages.len()).rev().max_by(|a, b| score(a).total_cmp(&score(b))).unwrap_or(0)
    }

    /// The passages of this query's best articles that speak of the `follow_up`, best for both first.
    pub fn passages_about(&self, follow_up: &Scores, index: &Index, places: &[usize]) -> Vec<PassageId> {
        let ranked = self.ranked(index, places, MOST_OFFERED);
        let mut passages = Vec::new();
        for (place, _) in ranked.into_iter().filter(|(_, log_odds)| f64::from(*log_odds).exp() >= WORTH_AN_OFFER) {
            let article = &index.articles[place];
            for (number, entry) in (0..article.passages.len()).zip(index.entries[place].clone()) {
                let is_near = follow_up.meaning.as_ref().is_some_and(|it| it.entries[entry] >= NEAR_A_FOLLOW_UP);
                if is_near || follow_up.words[entry] > 0.0 {
                    let score = self.of_entry(entry) + follow_up.of_entry(entry);
                    passages.push((score, PassageId { article: article.id.clone(), number }));
                }
            }
        }
        passages.sort_by(|a, b| b.0.total_cmp(&a.0));
        passages.into_iter().map(|(_, passage)| passage).collect()
    }

    /// The places of the best articles, with their log odds. One that matches in nothing is left out.
    fn ranked(&self, index: &Index, places: &[usize], most: usize) -> Vec<(usize, f32)> {
        let scored = places.iter().filter_map(|&place| {
            let best = |scores: &[f32]| scores[index.entries[place].clone()].iter().copied().fold(0.0, f32::max);
            let words = best(&self.words);
            let log_odds = match &self.meaning {
                Some(Likeness { entries, articles }) => {
                    BY_PASSAGE * best(entries) + BY_WHOLE_ARTICLE * articles[place] + BY_WORDS * words + BIAS
                }
                None if words > 0.0 => BY_WORDS_ALONE * words + BIAS_OF_WORDS_ALONE,
                None => return None,
            };
            Some((place, log_odds))
        });
        let mut scored: Vec<_> = scored.collect();
        scored.sort_by(|a, b| b.1.total_cmp(&a.1));
        scored.truncate(most);
        scored
    }

    fn of_entry(&self, entry: usize) -> f32 {
        BY_WORDS * self.words[entry] + self.meaning.as_ref().map_or(0.0, |meaning| BY_PASSAGE * meaning.entries[entry])
    }
}
