//! Questions that were put to the help articles, and what came of them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ConversationId, Time, UnansweredId, clip};

const QUESTION_BYTES: usize = 500;

/// What is sent of one of a specialist's articles.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excerpt {
    pub article: String,
    /// The numbers of the passage that fits best, and then of any that fit nearly as well.
    pub passages: Vec<usize>,
}

impl Excerpt {
    /// Whether it has the best passage of the other.
    pub fn covers(&self, other: &Excerpt) -> bool {
        self.article == other.article && other.passages.first().is_some_and(|best| self.passages.contains(best))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lookup {
    pub question: String,
    pub result: LookupResult,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum LookupResult {
    /// From the article that surely answers.
    Excerpt(Excerpt),
    /// The ids of a few articles that may.
    Titles(Vec<String>),
    Nothing,
}

impl Lookup {
    pub fn new(question: &str, result: LookupResult) -> Lookup {
        Lookup { question: clip(question.trim(), QUESTION_BYTES), result }
    }

    pub fn excerpt(&self) -> Option<&Excerpt> {
        if let LookupResult::Excerpt(excerpt) = &self.result { Some(excerpt) } else { None }
    }

    pub fn titles(&self) -> &[String] {
        if let LookupResult::Titles(ids) = &self.result { ids } else { &[] }
    }

    /// The ids of the articles that it sent or offered.
    pub fn articles(&self) -> impl Iterator<Item = &String> {
        self.excerpt().map(|excerpt| &excerpt.article).into_iter().chain(self.titles())
    }
}

/// A customer's question that no article or procedure answered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UnansweredQuestion {
    pub id: UnansweredId,
    pub conversation_id: ConversationId,
    /// Null if triage found no route for it.
    pub specialist: Option<String>,
    /// Its first 500 bytes.
    pub text: String,
    /// The ids of the articles that were sent or offered, and did not help. Empty if none was found.
    pub articles: Vec<String>,
    pub created_at: Time,
}
