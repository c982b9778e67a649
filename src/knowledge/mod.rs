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
use self::{ranking::Scores, vectors::Encoding, words::WordIndex};
use crate::{articles::Article, config::Settings, domain::PassageId, embed::Encoder, intake};

/// Up to this many passages, a search takes too little time to be worth another thread.
const SMALL: usize = 3_000;
const MOST_QUERY_BYTES: usize = 2_000;
const LANGUAGE_SAMPLE: usize = 50;

pub struct Knowledge {
    index: Arc<Index>,
    /// For each specialist, the places of its articles in the index.
    shelves: BTreeMap<String, Vec<usize>>,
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
    /// The ids of articles to leave out.
    pub without: &'a [String],
}

impl<'a> Scope<'a> {
    pub fn of(specialist: &'a str) -> Scope<'a> {
        Scope { specialist: Some(specialist), ..Scope::default() }
    }
}

impl Knowledge {
    /// The passages are encoded in the background. Until that is done, searches go by words alone.
    pub async fn open(settings: &Settings, encoder: Option<Arc<Encoder>>) -> Result<Knowledge> {
        let (mut articles, mut places, mut shelves) = (Vec::new(), HashMap::new(), BTreeMap::new());
        for (name, specialist) in &settings.specialists {
            // Specialists that name one folder share its articles.
            let shelf = specialist.articles.iter().chain(&specialist.staff_articles).map(|article| {
                *places.entry(Arc::as_ptr(article).addr()).or_insert_with(|| {
                    articles.push(article.clone());
                    articles.len() - 1
                })
            });
            shelves.insert(name.clone(), shelf.collect());
        }
        let language = language_of(&articles);
        let index = Arc::new(spawn_blocking(move || Index::of(articles, language)).await?);
        let can_read = language == "en" || settings.encoder.multilingual;
        let encoder = encoder.filter(|_| can_read && !index.articles.is_empty());
        let encoding = encoder.map(|encoder| Encoding::start(encoder, index.clone()));
        Ok(Knowledge { index, shelves, encoding })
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
        self.scores(text).await.best_articles(&self.index, &places)
    }

    /// The number of the passage that best answers the question, in one of the specialist's articles.
    pub async fn best_passage(&self, specialist: &str, id: &str, question: &str) -> usize {
        let mut places = self.places(Scope::of(specialist)).into_iter();
        match places.find(|place| self.index.articles[*place].id == id) {
            Some(place) if self.index.articles[place].passages.len() > 1 => {
                self.scores(question).await.best_passage(&self.index, place)
            }
            _ => 0,
        }
    }

    /// The passages that speak of a `follow_up`, among the articles that fit it and the `earlier` question together.
    /// Best first.
    pub async fn follow_up(&self, specialist: &str, earlier: &str, follow_up: &str) -> Vec<PassageId> {
        let (together, alone) = (self.scores(&format!("{earlier} {follow_up}")).await, self.scores(follow_up).await);
        together.passages_about(&alone, &self.index, &self.places(Scope::of(specialist)))
    }

    fn places(&self, scope: Scope<'_>) -> Vec<usize> {
        let mut places = match scope.specialist {
            Some(name) => self.shelves.get(name).cloned().unwrap_or_default(),
            None => (0..self.index.articles.len()).collect(),
        };
        places.retain(|place| {
            let article = &self.index.articles[*place];
            (scope.includes_staff_only || !article.is_staff_only) && !scope.without.contains(&article.id)
        });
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
                words.add([&article.title, &passage.headings, &passage.text]);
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
        *counts.entry(intake::language(&article.passage(0).text).unwrap_or("en")).or_insert(0) += 1;
    }
    counts
        .into_iter()
        .max_by_key(|(language, count)| (*count, *language == "en"))
        .map_or("en", |(language, _)| language)
}
