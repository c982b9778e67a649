//! From a query's likeness to each passage, to the chance that each article answers it.

use std::{collections::HashSet, sync::Arc};

use super::{Index, vectors::Likeness};
use crate::{
    articles::{Article, LONGEST_PASSAGE},
    domain::Excerpt,
};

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

/// Any two questions on one subject have a higher cosine than a question and its answer.
const QUESTIONS_ARE_NEARER_BY: f32 = 0.15;

const MOST_HITS: usize = 10;
/// The search is sure of an article whose chance is this far ahead of the next one's.
const SURE_LEAD: f64 = 0.3;
const MOST_OFFERED: usize = 3;
/// The least chance that one of the offered articles answers, and the least for each of them.
const WORTH_AN_OFFER: f64 = 0.2;
const WORTH_A_PLACE: f64 = 0.03;
/// The search often cannot tell which of an article's short sections is meant. Those within this of the best one's score
/// go with it, while there is room.
const NEARLY_AS_GOOD: f32 = 1.5;

pub struct Hit {
    pub article: Arc<Article>,
    /// The numbers of its passages that would be sent, best first.
    pub passages: Vec<usize>,
    /// The chance that it is the one that answers.
    pub chance: f64,
}

impl Hit {
    pub fn excerpt(&self) -> Excerpt {
        Excerpt { article: self.article.id.clone(), passages: self.passages.clone() }
    }
}

/// The article's passages that `fit` nearly as well as the best, but for those that it is to be `without`.
pub(super) fn excerpt(article: &Article, fit: &[f32], without: &[usize]) -> Option<Excerpt> {
    let best = fit.iter().copied().fold(f32::MIN, f32::max);
    let mut candidates: Vec<usize> =
        (0..fit.len()).filter(|number| best - fit[*number] < NEARLY_AS_GOOD && !without.contains(number)).collect();
    candidates.sort_by(|a, b| fit[*b].total_cmp(&fit[*a]));
    let (mut passages, mut length) = (Vec::new(), 0);
    for number in candidates {
        let added = article.passages[number].text.chars().count();
        if passages.is_empty() || length + added <= LONGEST_PASSAGE {
            passages.push(number);
            length += added;
        }
    }
    (!passages.is_empty()).then(|| Excerpt { article: article.id.clone(), passages })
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

    pub fn titles(&self) -> Vec<String> {
        with_distinct_titles(self.plausible().iter())
    }

    /// The next best, for a customer whom the articles of these ids did not help.
    pub fn titles_besides(&self, tried: &[&String]) -> Vec<String> {
        let others = self.0.iter().filter(|hit| hit.chance >= WORTH_A_PLACE && !tried.contains(&&hit.article.id));
        with_distinct_titles(others.take(MOST_OFFERED))
    }
}

/// The ids of the articles. A customer could not tell two of one title apart, so the second is left out.
fn with_distinct_titles<'a>(hits: impl Iterator<Item = &'a Hit>) -> Vec<String> {
    let mut seen = HashSet::new();
    hits.filter(|hit| seen.insert(&hit.article.title)).map(|hit| hit.article.id.clone()).collect()
}

/// How well one query fits each entry of the index.
pub(super) struct Scores {
    pub words: Vec<f32>,
    pub meaning: Option<Likeness>,
    pub asks_for_steps: bool,
}

impl Scores {
    /// `favoured` is an article's place, and what to add to its log odds.
    pub fn best_articles(&self, index: &Index, places: &[usize], favoured: Option<(usize, f32)>) -> Found {
        let advantage = |place: usize| favoured.filter(|(favoured, _)| *favoured == place).map_or(0.0, |(_, by)| by);
        let scored = places.iter().filter_map(|&place| Some((place, self.log_odds(index, place)? + advantage(place))));
        let mut scored: Vec<(usize, f32)> = scored.collect();
        scored.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut best: Vec<(usize, f64)> = Vec::new();
        for (place, log_odds) in scored.into_iter().take(MOST_HITS) {
            // Two copies of a page would halve each other's chance.
            let article = &index.articles[place];
            let mut earlier = best.iter().map(|(place, _)| &index.articles[*place]);
            if !earlier.any(|other| other.title == article.title && other.passages == article.passages) {
                best.push((place, f64::from(log_odds).exp()));
            }
        }
        let all_odds = 1.0 + best.iter().map(|(_, odds)| odds).sum::<f64>();
        let hits = best.into_iter().filter_map(|(place, odds)| {
            let article = index.articles[place].clone();
            let Excerpt { passages, .. } = excerpt(&article, &self.of_passages(index, place), &[])?;
            Some(Hit { article, passages, chance: odds / all_odds })
        });
        Found(hits.collect())
    }

    /// How well each of an article's passages fits, on the scale of the log odds.
    pub fn of_passages(&self, index: &Index, place: usize) -> Vec<f32> {
        let scores = index.articles[place].passages.iter().zip(index.entries[place].clone()).map(|(passage, entry)| {
            let for_steps = if self.asks_for_steps && passage.has_steps() { FOR_STEPS } else { 0.0 };
            match &self.meaning {
                Some(meaning) => BY_PASSAGE * meaning.entries[entry] + BY_WORDS * self.words[entry] + for_steps,
                None => BY_WORDS_ALONE * self.words[entry] + for_steps,
            }
        });
        scores.collect()
    }

    /// `None` if it matches in nothing.
    fn log_odds(&self, index: &Index, place: usize) -> Option<f32> {
        let best = |scores: &[f32]| scores.iter().copied().fold(0.0, f32::max);
        let entries = index.entries[place].clone();
        let words = best(&self.words[entries.clone()]);
        let Some(meaning) = &self.meaning else {
            return (words > 0.0).then_some(BY_WORDS_ALONE * words + BIAS_OF_WORDS_ALONE);
        };
        let (passages, questions) = meaning.entries[entries].split_at(index.articles[place].passages.len());
        let nearest = best(passages).max(best(questions) - QUESTIONS_ARE_NEARER_BY);
        Some(BY_PASSAGE * nearest + BY_WHOLE_ARTICLE * meaning.articles[place] + BY_WORDS * words + BIAS)
    }
}
