//! Searches the desk's help articles for the passage that answers a question, by words and by meaning together.

mod ranking;
#[cfg(test)]
mod tests;
mod vectors;
mod words;

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
    sync::Arc,
};

use anyhow::Result;
use tokio::task::spawn_blocking;

pub use self::ranking::{Found, Hit};
use self::{
    ranking::{Scores, excerpt},
    vectors::Encoding,
    words::WordIndex,
};
use crate::{articles::Article, config::Settings, domain::Excerpt, embed::Encoder, intake};

/// Up to this many passages, a search takes too little time to be worth another thread.
const SMALL: usize = 3_000;
const MOST_QUERY_BYTES: usize = 2_000;
/// What is added to the log odds of the article that was just sent, and more for a message that is tied to it.
const FOR_THE_LAST_ARTICLE: f32 = 2.0;
const FOR_A_LINK: f32 = 4.0;
const LANGUAGE_SAMPLE: usize = 50;

pub struct Knowledge {
    index: Arc<Index>,
    /// For each specialist, the places of its articles in the index.
    by_specialist: BTreeMap<String, Vec<usize>>,
    /// `None` without an encoder that knows the articles' language.
    encoding: Option<Encoding>,
}

struct Index {
    articles: Vec<Arc<Article>>,
    /// For each article, the numbers of its entries: its passages, and after them one for its written questions.
    entries: Vec<Range<usize>>,
    words: WordIndex,
}

/// Which articles a search looks at. By default, all that a customer may see.
#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    pub specialist: Option<&'a str>,
    pub includes_staff_only: bool,
}

impl<'a> Scope<'a> {
    pub fn of(specialist: &'a str) -> Scope<'a> {
        Scope { specialist: Some(specialist), ..Scope::default() }
    }
}

/// A message that may go on from an article.
pub struct FollowUp<'a> {
    pub text: &'a str,
    /// The id of that article, the question that it answered, and the numbers of its passages that have been sent.
    pub article: &'a str,
    pub question: &'a str,
    pub sent: &'a [usize],
    pub link: Link,
}

/// How a message's words tie it to what came before.
#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    /// "How do I cancel it?" is about the same thing.
    Pronoun,
    /// "And on Android?" asks the same of another thing.
    Ellipsis,
    None,
}

impl Knowledge {
    /// The passages are encoded in the background. Until that is done, searches go by words alone.
    pub async fn open(settings: &Settings, encoder: Option<Arc<Encoder>>) -> Result<Knowledge> {
        let (mut articles, mut places, mut by_specialist) = (Vec::new(), HashMap::new(), BTreeMap::new());
        for (name, specialist) in &settings.specialists {
            // Specialists that name one folder share its articles.
            let own = specialist.articles.iter().chain(&specialist.staff_articles).map(|article| {
                *places.entry(Arc::as_ptr(article).addr()).or_insert_with(|| {
                    articles.push(article.clone());
                    articles.len() - 1
                })
            });
            by_specialist.insert(name.clone(), own.collect());
        }
        let language = language_of(&articles);
        let index = Arc::new(spawn_blocking(move || Index::of(articles, language)).await?);
        let can_read = language == "en" || settings.encoder.multilingual;
        let encoder = encoder.filter(|_| can_read && !index.articles.is_empty());
        let encoding = encoder.map(|encoder| Encoding::start(encoder, index.clone()));
        Ok(Knowledge { index, by_specialist, encoding })
    }

    pub fn has_encoder(&self) -> bool {
        self.encoding.is_some()
    }

    /// For commands whose results must not depend on how far the encoding has got.
    pub async fn until_encoded(&self) {
        if let Some(encoding) = &self.encoding {
            encoding.until_done().await;
        }
    }

    pub async fn search(&self, text: &str, scope: Scope<'_>) -> Found {
        let places = self.places(scope);
        if places.is_empty() {
            return Found::default();
        }
        self.scores(text).await.best_articles(&self.index, &places, None)
    }

    /// What answers the question in one of the specialist's articles, `without` some passages. `None` if the others
    /// fit much worse than those.
    pub async fn excerpt(&self, specialist: &str, id: &str, question: &str, without: &[usize]) -> Option<Excerpt> {
        let place = self.place_of(specialist, id)?;
        let fits = match self.index.articles[place].passages.len() {
            1 => vec![0.0],
            _ => self.scores(question).await.of_passages(&self.index, place),
        };
        excerpt(&self.index.articles[place], &fits, without)
    }

    /// What surely answers it: a part of the same article, if possible a new one, or a sibling that fits both messages.
    pub async fn follow_up(&self, specialist: &str, follow_up: &FollowUp<'_>) -> Option<Excerpt> {
        let FollowUp { text, article, question, sent, link } = *follow_up;
        let (index, last) = (&*self.index, self.place_of(specialist, article)?);
        let (alone, together) = (self.scores(text).await, self.scores(&format!("{question} {text}")).await);
        let places = if link == Link::Pronoun { vec![last] } else { self.places(Scope::of(specialist)) };
        if link == Link::Ellipsis
            && let Some(sibling) = together.best_articles(index, &places, None).sure()
            && sibling.article.id != article
            && alone
                .best_articles(index, &places, None)
                .0
                .iter()
                .take(3)
                .any(|hit| hit.article.id == sibling.article.id)
        {
            return Some(sibling.excerpt());
        }
        let advantage = if link == Link::None { FOR_THE_LAST_ARTICLE } else { FOR_A_LINK };
        alone
            .best_articles(index, &places, Some((last, advantage)))
            .sure()
            .filter(|best| best.article.id == article)?;
        let both = alone.of_passages(index, last).into_iter().zip(together.of_passages(index, last));
        let fits: Vec<f32> = both.map(|(alone, together)| alone + together / 2.0).collect();
        excerpt(&index.articles[last], &fits, sent).or_else(|| excerpt(&index.articles[last], &fits, &[]))
    }

    fn place_of(&self, specialist: &str, id: &str) -> Option<usize> {
        self.places(Scope::of(specialist)).into_iter().find(|place| self.index.articles[*place].id == id)
    }

    fn places(&self, scope: Scope<'_>) -> Vec<usize> {
        let mut places = match scope.specialist {
            Some(name) => self.by_specialist.get(name).cloned().unwrap_or_default(),
            None => (0..self.index.articles.len()).collect(),
        };
        places.retain(|place| scope.includes_staff_only || !self.index.articles[*place].is_staff_only);
        places
    }

    async fn scores(&self, text: &str) -> Scores {
        let text = &text[..text.floor_char_boundary(MOST_QUERY_BYTES)];
        let query = match &self.encoding {
            Some(encoding) => encoding.query(text).await,
            None => None,
        };
        let score = |index: &Index, text: &str, query: Option<&vectors::Query>| Scores {
            words: index.words.matches(text),
            meaning: query.map(vectors::Query::likeness),
            asks_for_steps: asks_for_steps(text),
        };
        if self.index.words.entries() > SMALL {
            let (index, text, query) = (self.index.clone(), text.to_owned(), query.clone());
            if let Ok(scores) = spawn_blocking(move || score(&index, &text, query.as_ref())).await {
                return scores;
            }
        }
        score(&self.index, text, query.as_ref())
    }
}

impl Index {
    fn of(articles: Vec<Arc<Article>>, language: &str) -> Index {
        let (mut words, mut entries) = (WordIndex::new(language), Vec::new());
        for article in &articles {
            let first = words.entries();
            for passage in &article.passages {
                // The title counts twice.
                words.add([&article.title, &article.title, &passage.headings, &passage.text]);
            }
            if !article.questions.is_empty() {
                words.add(article.questions.iter().chain([&article.title]));
            }
            entries.push(first..words.entries());
        }
        Index { articles, entries, words }
    }
}

fn asks_for_steps(text: &str) -> bool {
    let text = text.to_lowercase();
    ["how do ", "how can ", "how to ", "how would ", "steps"].iter().any(|phrase| text.contains(phrase))
}

/// The one that most of them are in.
fn language_of(articles: &[Arc<Article>]) -> &'static str {
    let mut counts = BTreeMap::new();
    for article in articles.iter().step_by(articles.len().div_ceil(LANGUAGE_SAMPLE).max(1)) {
        *counts.entry(intake::language(&article.passages[0].text).unwrap_or("en")).or_insert(0) += 1;
    }
    counts
        .into_iter()
        .max_by_key(|(language, count)| (*count, *language == "en"))
        .map_or("en", |(language, _)| language)
}
